"""The space of eigenvalues and parameters, and whether inequalities can hold together in it.

Random points show quickly that a region is not empty. That it is empty takes a proof, from z3's
decision procedure for real polynomials. When neither comes, the region is not taken to be empty.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
import z3
from numpy.typing import NDArray
from sympy.polys.rings import PolyRing

from hebbflow.symbolic.conditions.algebra import (
    Radical,
    Scalar,
    factors,
    normal,
    polynomial,
    size,
    symbols_in,
)

POINTS = 6000
SHORT = 8
"""Terms in a polynomial that is worth squaring to rid it of a root."""
ROOT_TERMS = 10
"""How many terms a root counts for in the length of an inequality."""
CANCELLATION = 1e-9
"""A sum below this share of its terms' sizes has no sign that floating point can tell."""
ROUNDING = 1e-12
"""How far, relative to its size, an irrational number may lie from its floating-point value."""
PROOF_STEPS = 400_000
PROOF_SECONDS = 2.0
"""What one proof may take. The steps usually end first, and they are the same on every machine."""


@dataclass(frozen=True)
class Inequality:
    """sign * product(factors) > 0."""

    sign: int
    factors: frozenset[Scalar]

    def __neg__(self) -> Inequality:
        return Inequality(-self.sign, self.factors)


TRUE, FALSE = Inequality(1, frozenset()), Inequality(-1, frozenset())
Cell = frozenset[Inequality]
"""Where all of these hold."""


class Space:
    """Falling positive eigenvalues, other positive symbols, irrational numbers, and real parameters.

    A radical is a symbol too: the positive root where its radicand is positive, and any positive number
    elsewhere, so that nothing can be deduced from a root that does not exist.
    """

    def __init__(
        self,
        eigenvalues: Sequence[Scalar],
        positive: Iterable[Scalar],
        numbers: Mapping[Scalar, float],
        deadline: float,
    ) -> None:
        self.eigenvalues, self.numbers, self.deadline = eigenvalues, numbers, deadline
        self.gave_up = False
        self.positive = {*positive, *(value for value in eigenvalues if value.is_Symbol)}
        self.radicals: dict[Scalar, Radical] = {}
        self._rng = np.random.default_rng(0)
        self._points: dict[Scalar, NDArray[np.float64]] = {s: np.full(POINTS, v) for s, v in numbers.items()}
        self._signs: dict[Scalar, NDArray[np.int8]] = {}
        self._known: dict[Scalar, int] = {}
        self._terms: dict[Scalar, Any] = {}
        self._proofs: dict[tuple[Cell, frozenset[Cell]], bool] = {}
        self._context = z3.Context()  # one context must not serve two threads
        self._draw_eigenvalues()

    def root(self, degree: int, radicand: Scalar) -> Scalar:
        """The symbol for a positive root."""
        for symbol, radical in self.radicals.items():
            if (radical.degree, radical.radicand) == (degree, radicand):
                return symbol
        symbol = sympy.Symbol(f"positive root {len(self.radicals):03}")
        self.radicals[symbol] = Radical(symbol, degree, radicand)
        self.positive.add(symbol)
        return symbol

    def inequality(self, value: Scalar) -> Inequality:
        """`value > 0` off the zeros of its factors, less the factors whose sign is the same everywhere."""
        constant, powers = factors(value)
        sign, kept = 1 if constant > 0 else -1, set()
        for factor, power in powers:
            if power % 2 and (known := self.sign(factor)):
                sign *= known
            elif power % 2:
                kept.add(factor)
        return Inequality(sign, frozenset(kept))

    def sign(self, poly: Scalar) -> int:
        """The sign that a polynomial is proved to have everywhere, or 0."""
        if poly not in self._known:
            signs = set(self._sampled(poly).tolist()) - {0}
            sign = signs.pop() if len(signs) == 1 else 0
            opposite = Inequality(-sign, frozenset([poly]))
            proved = sign and (self._plainly(sign * poly) or self.empty(frozenset([opposite])))
            self._known[poly] = sign if proved else 0
        return self._known[poly]

    def rationalised(self, poly: Scalar) -> list[Scalar]:
        """For a short a + b*root, polynomials without the root whose signs give its sign."""
        roots = self._roots(poly)
        if len(roots) != 1 or size(poly)[0] > SHORT or sympy.degree(poly, *roots) != 1:
            return []
        radical = self.radicals[roots.pop()]
        b, a = sympy.Poly(poly, radical.symbol).all_coeffs()
        parts = a, b, a**radical.degree - (-b) ** radical.degree * radical.radicand
        return [factor for part in parts for factor, _ in factors(normal(part))[1] if not self.sign(factor)]

    def cost(self, inequality: Inequality) -> tuple[int, int, list[str], int]:
        """A key that puts first what is short to print and quick to reason about."""
        sizes = [size(factor) for factor in inequality.factors]
        roots = sum(len(self._roots(factor)) for factor in inequality.factors)
        terms, degrees = sum(s[0] for s in sizes), sum(s[1] for s in sizes)
        return terms + ROOT_TERMS * roots, degrees, sorted(s[2] for s in sizes), inequality.sign

    def holds(self, cell: Iterable[Inequality]) -> NDArray[np.bool_]:
        """Which of the random points lie in the cell."""
        inside = np.ones(POINTS, bool)
        for inequality in cell:
            signs = np.full(POINTS, inequality.sign, np.int8)
            for factor in inequality.factors:
                signs *= self._sampled(factor)
            inside &= signs > 0
        return inside

    def implies(self, cell: Cell, inequality: Inequality) -> bool:
        """Whether the inequality is proved to hold throughout the cell."""
        if not inequality.factors:
            return inequality == TRUE
        own = self._symbols([inequality])
        # A proof from the inequalities in the same symbols is far quicker, and is usually there.
        near = frozenset(i for i in cell if self._symbols([i]) <= own)
        nearby = frozenset(i for i in cell if self._symbols([i]) <= own | {*self.eigenvalues})
        return any(self.empty(part, [frozenset([inequality])]) for part in (near, nearby, cell))

    def empty(self, cell: Cell, outside: Collection[Cell] = ()) -> bool:
        """Whether it is proved that the cell has no point outside those others, but on their borders."""
        if FALSE in cell or any(-i in cell for i in cell) or any(other <= cell for other in outside):
            return True
        left = self.holds(cell)
        for other in outside:
            left &= np.any([self.holds([-i]) for i in other], axis=0)
        if left.any():
            return False
        key = cell, frozenset(outside)
        if key not in self._proofs:
            breaks = [sorted((-i for i in other - cell), key=self.cost) for other in outside]
            self._proofs[key] = self._refuted([*breaks, *([i] for i in sorted(cell, key=self.cost))])
        return self._proofs[key]

    def points(self, symbol: Scalar) -> NDArray[np.float64]:
        """The symbol's value at each random point."""
        if symbol not in self._points:
            values = self._magnitudes()
            if radical := self.radicals.get(symbol):
                top, bottom = (self._sum(part)[0] for part in radical.radicand.as_numer_denom())
                with np.errstate(all="ignore"):
                    values = np.where(top * bottom > 0, (top / bottom) ** (1 / radical.degree), values)
            elif symbol not in self.positive:
                values *= self._rng.choice([1, -1], POINTS, p=[0.7, 0.3])
            self._points[symbol] = values
        return self._points[symbol]

    def _magnitudes(self) -> NDArray[np.float64]:
        return self._rng.lognormal(0, self._rng.choice([0.5, 1.5, 4], POINTS), POINTS)

    def _draw_eigenvalues(self) -> None:
        below = np.zeros(POINTS)
        for i, value in reversed(list(enumerate(self.eigenvalues))):
            if not value.is_Symbol:
                below = np.full(POINTS, float(value))
                continue
            gap = self._magnitudes()
            if fixed := [float(above) for above in self.eigenvalues[:i] if not above.is_Symbol]:
                gap = (fixed[-1] - below) * gap / (1 + gap)
            self._points[value] = below = below + gap

    def _sum(self, value: Scalar) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """A polynomial at the random points, and the sum of its terms' sizes."""
        poly = polynomial(value)
        columns = [self.points(symbol) for symbol in poly.ring.symbols]
        total, scale = np.zeros(POINTS), np.zeros(POINTS)
        with np.errstate(all="ignore"):
            powers = [np.vander(c, d + 1, True).T for c, d in zip(columns, poly.degrees(), strict=True)]
            for monomial, coefficient in poly.terms():
                term = np.full(POINTS, float(sympy.QQ.to_sympy(coefficient)))
                for table, power in zip(powers, monomial, strict=True):
                    term *= table[power]
                total += term
                scale += abs(term)
        return total, scale

    @np.errstate(all="ignore")
    def _sampled(self, poly: Scalar) -> NDArray[np.int8]:
        if poly not in self._signs:
            total, scale = self._sum(poly)
            self._signs[poly] = np.where(abs(total) > CANCELLATION * scale, np.sign(total), 0).astype(np.int8)
        return self._signs[poly]

    def _plainly(self, poly: Scalar) -> bool:
        """Whether every term is positive, once each eigenvalue is the next one plus a gap."""
        ring = PolyRing(sorted(poly.free_symbols | self.positive, key=str), sympy.QQ)
        shifted = ring.from_expr(poly)
        for upper, lower in itertools.pairwise(self.eigenvalues):
            if upper.is_Symbol:
                shifted = shifted.compose(ring(upper), ring(upper + lower))
        signed = [i for i, symbol in enumerate(ring.symbols) if symbol not in self.positive]
        return all(c > 0 and not any(monomial[i] % 2 for i in signed) for monomial, c in shifted.terms())

    def _roots(self, poly: Scalar) -> set[Scalar]:
        """The roots in it that are more than a number."""
        return {s for s in self.radicals.keys() & symbols_in(poly) if not self.radicals[s].radicand.is_Number}

    def _symbols(self, inequalities: Iterable[Inequality]) -> set[Scalar]:
        """The symbols that they depend on, also through a root."""
        symbols = {s for inequality in inequalities for f in inequality.factors for s in symbols_in(f)}
        for symbol, radical in reversed(self.radicals.items()):
            if symbol in symbols:
                symbols |= symbols_in(radical.radicand)
        return symbols

    def _refuted(self, clauses: list[list[Inequality]]) -> bool:
        """Whether no point meets one inequality of each clause.

        The cost of a proof grows steeply with the polynomials in it, so a clause joins only once the
        point found without it breaks it.
        """
        symbols = self._symbols(itertools.chain(*clauses))
        facts = [self._term(symbol) > 0 for symbol in sorted(symbols & self.positive, key=str)]
        chain = [value for value in self.eigenvalues if value in symbols or not value.is_Symbol]
        facts += [self._term(upper) > self._term(lower) for upper, lower in itertools.pairwise(chain)]
        for symbol in sorted(symbols & self.numbers.keys(), key=str):
            low, high = sorted(sympy.Rational(self.numbers[symbol] * (1 + e)) for e in (-ROUNDING, ROUNDING))
            facts += [self._term(low) < self._term(symbol), self._term(symbol) < self._term(high)]
        waiting = [self._clause(clause) for clause in clauses]
        while (seconds := min(PROOF_SECONDS, self.deadline - time.monotonic())) > 0:
            solver = z3.Tactic("qfnra-nlsat", self._context).solver()
            solver.set(rlimit=PROOF_STEPS, timeout=1 + int(1000 * seconds), ctrl_c=False)
            solver.add(facts)
            if (outcome := solver.check()) == z3.unsat:
                return True
            if outcome != z3.sat:
                break
            model = solver.model()
            broken = next((i for i, f in enumerate(waiting) if not z3.is_true(model.eval(f, True))), None)
            if broken is None:
                return False
            facts.append(waiting.pop(broken))
        self.gave_up = True
        return False

    def _clause(self, clause: Sequence[Inequality]) -> Any:
        """One of these holds, and their roots are what they stand for."""
        if (key := tuple(clause)) not in self._terms:
            symbols = self._symbols(clause)
            roots = [self._definition(r) for symbol, r in self.radicals.items() if symbol in symbols]
            self._terms[key] = z3.And(z3.Or(*map(self._formula, clause), self._context), *roots)
        return self._terms[key]

    def _definition(self, radical: Radical) -> Any:
        top, bottom = map(self._term, radical.radicand.as_numer_denom())
        return z3.Implies(top * bottom > 0, self._term(radical.symbol**radical.degree) * bottom == top)

    def _formula(self, inequality: Inequality) -> Any:
        terms = [self._term(factor) for factor in sorted(inequality.factors, key=size)]
        return z3.Product([z3.RealVal(inequality.sign, self._context), *terms]) > 0

    def _term(self, value: Scalar) -> Any:
        if value not in self._terms:
            if value.is_Symbol:
                term = z3.Real(f"x{len(self._terms)}", self._context)
            elif value.is_Rational:
                term = z3.Q(value.p, value.q, self._context)
            elif value.is_Pow:
                term = z3.Product([self._term(value.base)] * int(value.exp))
            else:
                term = (z3.Sum if value.is_Add else z3.Product)([self._term(arg) for arg in value.args])
            self._terms[value] = term
        return self._terms[value]
