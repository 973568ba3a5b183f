"""The learned solutions one by one, a case for each choice of signs, with where each exists and is stable."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import sympy

from hebbflow.symbolic.conditions.algebra import Scalar, normal, numerator, require_independent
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
    """Where it exists and no root is unstable. Zero roots, and those that make it `marginal`, are left out."""
    marginal: bool

    @property
    def zeros(self) -> int:
        return sum(spectrum.zeros for spectrum in self.spectra)


def cases_of(learned: Learned, norms: Mapping[Scalar, Scalar], eta: Scalar, space: Space) -> Iterator[Case]:
    """`norms` names the free coordinates that are a unit's norm. `eta` is None for the flow."""
    blocks, tower = spectra(learned.jacobian, learned.tower), learned.tower
    polynomials = dict.fromkeys(factor for block in blocks for factor in block.factors)
    tests = (hurwitz(p) if eta is None else jury(p, eta) for p in polynomials)
    values = list(dict.fromkeys(normal(value, tower) for test in tests for value in test))
    for value in values:
        require_independent(numerator(value), tower)
    positive = [*learned.positive, *([] if eta is None else [eta])]
    used = sympy.Tuple(*values, *positive, *(radical.radicand for radical in tower)).free_symbols
    signed = [*norms, *(radical.symbol for radical in tower)]
    odd = {radical.symbol for radical in tower if radical.degree % 2}
    seen = set()
    for choice in itertools.product(*((1, -1) if s in used or s in odd else (1,) for s in signed)):
        sign = dict(zip(signed, choice, strict=True))
        signs = {symbol: sign[symbol] * norm for symbol, norm in norms.items()}
        radicands = []
        for radical in tower:
            radicands.append(
                normal(sign[radical.symbol] ** radical.degree * radical.radicand.xreplace(signs))
            )
            signs[radical.symbol] = sign[radical.symbol] * space.root(radical.degree, radicands[-1])
        exists = frozenset(space.inequality(value.xreplace(signs)) for value in (*radicands, *positive))
        stable = exists | {space.inequality(value.xreplace(signs)) for value in values if value != 0}
        key = exists, tuple(c.xreplace(signs) for p in polynomials for c in p)
        if FALSE not in exists and key not in seen:
            seen.add(key)
            yield Case(learned, signs, blocks, exists, stable, 0 in values)
