"""What is known while one step is proved: equations, signs, and the atoms that stand for function values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from hebbflow.symbolic.proof.factoring import is_sum_of_squares
from hebbflow.symbolic.proof.matching import Equation
from hebbflow.symbolic.proof.monomials import FREE, Atom, Factor, Index, atom
from hebbflow.symbolic.proof.polynomials import Polynomial, cleared
from hebbflow.symbolic.proof.reduction import remainder

QUICK = 150
"""Terms of search for the small questions that come up on the way, such as whether two arguments agree."""


class Theory:
    """Facts that hold wherever the assumptions do and every expression met so far is defined."""

    def __init__(self) -> None:
        self.equations: list[Equation] = []
        self.semidefinite: Atom | None = None
        self.arguments: dict[str, dict[Atom, Polynomial]] = defaultdict(dict)
        """For each function's name, its atoms and their arguments."""
        self.inverses: dict[str, dict[Atom, Polynomial]] = defaultdict(dict)
        """For each size, the atoms that are inverses, and of what."""
        self._bounds: list[tuple[Polynomial, bool]] = []
        """Polynomials that are at least 0, and whether they are above it."""

    def know_zero(self, zero: Polynomial) -> None:
        if (diagonal := zero.diagonal()) is not None:
            zero = diagonal
        for form in zero, cleared(zero):
            if form and Equation(form) not in self.equations:
                self.equations.append(Equation(form))

    def know_bound(self, polynomial: Polynomial, strict: bool) -> None:
        self._bounds.append((polynomial, strict))

    def simplified(self, polynomial: Polynomial) -> Polynomial:
        return remainder(polynomial, self.equations, effort=QUICK)

    def is_zero(self, polynomial: Polynomial) -> bool:
        return not self.simplified(cleared(polynomial))

    def is_nonnegative(self, polynomial: Polynomial) -> bool:
        return any(is_sum_of_squares(rest, self.semidefinite) for rest, _ in self._less_a_bound(polynomial))

    def is_positive(self, polynomial: Polynomial) -> bool:
        return any(
            is_sum_of_squares(rest, self.semidefinite) and (strict or any(map(_is_positive, rest.terms)))
            for rest, strict in self._less_a_bound(polynomial)
        )

    def _less_a_bound(self, polynomial: Polynomial) -> Iterator[tuple[Polynomial, bool]]:
        """The polynomial, and what is left when a positive multiple of a bound cancels one of its terms."""
        yield polynomial, False
        for bound, strict in self._bounds:
            shared = bound.terms.keys() & polynomial.terms.keys()
            for ratio in {polynomial.terms[monomial] / bound.terms[monomial] for monomial in shared}:
                if ratio > 0:
                    yield polynomial - bound.scaled(ratio), strict

    def applied(self, function: str, argument: Polynomial) -> tuple[Atom, tuple[Index, ...]]:
        """The atom for a function of each entry, and its indices. Equal arguments share one atom."""
        at = tuple(argument.free)
        if len(at) == 1:
            argument = argument.at({at[0]: (FREE, 0, at[0][2])})
        forms = [(argument, at), (argument.transposed, at[::-1])] if len(at) == 2 else [(argument, at)]
        for base, known in self.arguments[function].items():
            for form, order in forms:
                if form.free == known.free and self.is_zero(form - known):
                    return base, order
        base = atom(
            weight=20 if at else 6,
            random=argument.random,
            symmetric=len(at) == 2 and at[0][2] == at[1][2] and self.is_zero(argument - forms[1][0]),
        )
        self.arguments[function][base] = argument
        return base, at

    def argument(self, function: str, factor: Factor | None) -> Polynomial | None:
        """What the function was applied to, if this factor is one of its values."""
        if factor is None or (known := self.arguments[function].get(factor[0])) is None:
            return None
        return known.at(dict(zip(known.free, factor[1], strict=True)))


def _is_positive(monomial: tuple[Factor, ...]) -> bool:
    return all(base.nonzero and (base.nonnegative or power % 2 == 0) for base, _, power in monomial)
