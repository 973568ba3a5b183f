"""The normal form: a sum of canonical monomials with rational coefficients, for symbolic sizes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from hebbflow.symbolic.proof.monomials import (
    DELTA,
    FIXED,
    FREE,
    SIZE,
    SUMMED,
    Atom,
    Exponent,
    Factor,
    Index,
    Monomial,
    bracket,
    components,
    identify,
    indices,
    joined,
    moved,
    order,
    weight,
)

MOST_TERMS = 20_000


class TooLargeError(Exception):
    """An expansion is past what the prover takes on."""


@dataclass(frozen=True)
class Polynomial:
    """One entry of a matrix, as a function of its free indices: 0 for the row and 1 for the column."""

    terms: Mapping[Monomial, Fraction]

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Polynomial) -> Polynomial:
        return total([self, other])

    def __neg__(self) -> Polynomial:
        return self.scaled(-1)

    def __sub__(self, other: Polynomial) -> Polynomial:
        return total([self, -other])

    def __mul__(self, other: Polynomial) -> Polynomial:
        return self.times(other)

    def __pow__(self, power: int) -> Polynomial:
        if power < 2:
            return self if power else ONE
        half = self ** (power // 2)
        return half * half * self if power % 2 else half * half

    def scaled(self, factor: Exponent) -> Polynomial:
        return Polynomial({m: c * factor for m, c in self.terms.items()} if factor else {})

    def times(self, other: Polynomial, inner: str | None = None) -> Polynomial:
        """The product by element or, given the inner size, the matrix product."""
        if len(self.terms) * len(other.terms) > 10 * MOST_TERMS:
            raise TooLargeError
        left, right, summed = {}, {}, []
        if inner is not None:
            summed = [(SUMMED, -1, inner)]
            left, right = {(FREE, 1, inner): summed[0]}, {(FREE, 0, inner): summed[0]}
        return total(other.within(moved(m, left), right, summed, c) for m, c in self.terms.items())

    def within(
        self,
        context: Sequence[Factor],
        mapping: Mapping[Index, Index],
        summed: Iterable[Index] = (),
        coefficient: Exponent = 1,
    ) -> Polynomial:
        """The product with `context`, with the free indices placed by `mapping`, summed over `summed`."""
        outer = {*summed, *indices(context, SUMMED)}
        offset = 1 + max((index[1] for index in outer), default=0)
        parts = []
        for monomial, value in self.terms.items():
            apart = {i: (SUMMED, i[1] + offset, i[2]) for i in indices(monomial, SUMMED)}
            parts.append(term([*context, *moved(monomial, {**mapping, **apart})], value * coefficient, outer))
        return total(parts)

    def at(self, mapping: Mapping[Index, Index]) -> Polynomial:
        """With the free indices renamed. Those renamed to summed ones are summed over."""
        return self.within((), mapping, [index for index in mapping.values() if index[0] == SUMMED])

    @property
    def free(self) -> list[Index]:
        return sorted({index for monomial in self.terms for index in indices(monomial, FREE)})

    @property
    def transposed(self) -> Polynomial:
        return self.at({i: (FREE, 1 - i[1], i[2]) for i in self.free})

    @property
    def leading(self) -> Monomial:
        return max(self.terms, key=rank)

    @property
    def number(self) -> Fraction | None:
        """The value, if it is a constant."""
        return None if any(self.terms) else self.terms.get((), Fraction(0))

    @property
    def random(self) -> bool:
        return any(base.random for monomial in self.terms for base, _, _ in monomial)

    def diagonal(self) -> Polynomial | None:
        """Entry (i, i), if every term is seen to vanish off the diagonal."""
        free = self.free
        if len(free) == 2 and all((DELTA, (*free,), 1) in monomial for monomial in self.terms):
            return self.at({free[1]: free[0]})
        return None


ZERO = Polynomial({})
ONE = Polynomial({(): Fraction(1)})


def rank(monomial: Monomial) -> tuple[float, Monomial]:
    return weight(monomial), monomial


def total(parts: Iterable[Polynomial]) -> Polynomial:
    terms: dict[Monomial, Fraction] = {}
    for part in parts:
        for monomial, value in part.terms.items():
            terms[monomial] = terms[monomial] + value if monomial in terms else value
        if len(terms) > MOST_TERMS:
            raise TooLargeError
    return Polynomial({monomial: value for monomial, value in terms.items() if value})


def term(factors: Iterable[Factor], coefficient: Exponent = 1, summed: Iterable[Index] = ()) -> Polynomial:
    """The normal form of one product, summed over its own summed indices and those in `summed`."""
    factors = list(factors)
    summed = {*summed, *indices(factors, SUMMED)}
    if (factors_left := identify(factors, summed)) is None:
        return ZERO
    brackets = [factor for factor in factors_left if factor[0].gap]
    if (ordering := order(brackets) if brackets else []) is None:
        return ZERO
    merged = _merged(factor for factor in factors_left if not factor[0].gap) + ordering
    for place, (base, at, power) in enumerate(merged):
        if base.value is not None and power >= 1:
            merged[place] = (base, at, power % 1)
            placing = dict(zip(base.value.free, at, strict=True))
            return (base.value ** math.floor(power)).within(merged, placing, summed, coefficient)
    # A sum over an index that nothing depends on counts its terms.
    if idle := [size for _, _, size in summed - indices(merged, SUMMED)]:
        coefficient *= math.prod(int(size) for size in idle if size.isdigit())
        merged = _merged([*merged, *((SIZE, ((FIXED, 0, s),), 1) for s in idle if not s.isdigit())])
    return Polynomial({joined(components(merged)): Fraction(coefficient)})


def _merged(factors: Iterable[Factor]) -> list[Factor]:
    powers: dict[tuple[Atom, tuple[Index, ...]], Exponent] = {}
    for base, at, power in factors:
        key = base, (*sorted(at),) if base.symmetric else at
        powers[key] = powers.get(key, 0) + power
    return [(*key, p.numerator if p.denominator == 1 else p) for key, p in powers.items() if p]


def entry(base: Atom, *at: Index, power: Exponent = 1) -> Polynomial:
    return term([(base, at, power)])


def axes(rows: int | str, columns: int | str) -> tuple[Index, Index]:
    """The row and column indices of a matrix. An axis of length 1 has only the position 0."""
    return (
        (FIXED, 0, "1") if rows == 1 else (FREE, 0, str(rows)),
        (FIXED, 0, "1") if columns == 1 else (FREE, 1, str(columns)),
    )


def at_least(i: Index, j: Index, gap: int) -> Polynomial:
    """[j - i >= gap]."""
    if gap > 0:
        return entry(bracket(gap), i, j)
    if gap == 0 and i[2] == j[2]:
        return entry(DELTA, i, j) + entry(bracket(1), i, j)
    return ONE - entry(bracket(1 - gap), j, i)


def band(i: Index, j: Index, low: int | None, high: int | None) -> Polynomial:
    """[low <= j - i <= high]."""
    return (ONE if low is None else at_least(i, j, low)) * (ONE if high is None else at_least(j, i, -high))


def cleared(polynomial: Polynomial) -> Polynomial:
    """The polynomial times those of its denominators that stand outside every sum: zero just when it is."""
    while True:
        below = [
            (base, at, -math.floor(power))
            for monomial in polynomial.terms
            for base, at, power in monomial
            if power < 0 and base.value is not None and all(index[0] != SUMMED for index in at)
        ]
        if not below:
            return polynomial
        # The newest atom first: its value may hold older denominators, but never the reverse.
        polynomial = polynomial.within([max(below)], {})
