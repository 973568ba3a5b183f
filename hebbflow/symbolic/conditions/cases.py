"""The learned solutions one by one, a case for each choice of signs, with where each exists and is stable."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hebbflow.symbolic.conditions.algebra import Radical, Scalar, normal, require_independent, symbols_of
from hebbflow.symbolic.conditions.blocks import Spectrum, hurwitz, jury, spectra
from hebbflow.symbolic.conditions.learned import Learned
from hebbflow.symbolic.conditions.space import FALSE, Cell, Space


@dataclass(frozen=True)
class Case:
    """One learned solution. `signs` gives its radicals and free norms as positive symbols with a sign."""

    learned: Learned
    signs: Mapping[Scalar, Scalar]
    spectra: Sequence[Spectrum]
    exists: Cell
    stable: Cell
    """Where it exists and no root is unstable, leaving out zero roots and those that make it `marginal`."""
    marginal: bool

    @property
    def zeros(self) -> int:
        return sum(spectrum.zeros for spectrum in self.spectra)


def distinct_cases(solutions: Sequence[Learned], is_map: bool, space: Space) -> list[Case]:
    """One of each set of copies that have the same polynomials."""
    cases: dict[object, Case] = {}
    for learned in solutions:
        blocks = spectra(learned.jacobian, learned.tower)
        polynomials = tuple(dict.fromkeys(factor for block in blocks for factor in block.factors))
        for signs, exists in _signed(learned, polynomials, space):
            key = exists, tuple(tuple(c.xreplace(signs) for c in p) for s in blocks for p in s.factors)
            if FALSE in exists or key in cases:
                continue
            stable, marginal = exists, False
            # A stable map has a stable flow, whose conditions are shorter and often rule the case out.
            for eta in (None, learned.eta)[: 1 + is_map]:
                if not space.empty(stable):
                    values = [v for p in polynomials for v in _criterion(p, eta, learned.tower)]
                    stable |= {space.inequality(value.xreplace(signs)) for value in values if value != 0}
                    marginal |= 0 in values
            cases[key] = Case(learned, signs, blocks, exists, stable, marginal)
    return list(cases.values())


@functools.lru_cache(maxsize=1024)
def _criterion(polynomial: tuple[Scalar, ...], eta: Scalar, tower: tuple[Radical, ...]) -> list[Scalar]:
    """What must be positive for the flow, or for the map if there is a rate."""
    values = [normal(v, tower) for v in (hurwitz(polynomial) if eta is None else jury(polynomial, eta))]
    for value in values:
        require_independent(value.as_numer_denom()[0], tower)
    return values


def _signed(
    learned: Learned, polynomials: Sequence[Sequence[Scalar]], space: Space
) -> Iterator[tuple[dict[Scalar, Scalar], Cell]]:
    """Each choice of the signs that matter, and where that solution exists."""
    tower, positive = learned.tower, [*learned.positive, learned.eta]
    used = symbols_of(*itertools.chain(*polynomials), *positive, *(radical.radicand for radical in tower))
    used += [radical.symbol for radical in tower if radical.degree % 2]
    signed = [*learned.norms, *(radical.symbol for radical in tower)]
    for choice in itertools.product(*((1, -1) if symbol in used else (1,) for symbol in signed)):
        sign = dict(zip(signed, choice, strict=True))
        signs = {symbol: sign[symbol] * norm for symbol, norm in learned.norms.items()}
        radicands = []
        for root in tower:
            radicands.append(normal(sign[root.symbol] ** root.degree * root.radicand.xreplace(signs)))
            signs[root.symbol] = sign[root.symbol] * space.root(root.degree, radicands[-1])
        yield signs, frozenset(space.inequality(value.xreplace(signs)) for value in (*radicands, *positive))
