"""Polynomials and regions as a paper would print them."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import sympy

from hebbflow.symbolic.conditions.algebra import Scalar, factors, normal, symbols_of
from hebbflow.symbolic.conditions.blocks import S
from hebbflow.symbolic.conditions.notation import (
    bracketed,
    brevity,
    by_powers,
    connected,
    formula,
    joined,
    short,
    summed,
)
from hebbflow.symbolic.conditions.result import Formula
from hebbflow.symbolic.conditions.space import TRUE, Cell, Inequality, Space

ETA = sympy.Symbol("eta")
MOST_POLISHED = 50
"""Terms in an inequality past which no form of it is short."""


@dataclass(frozen=True)
class Writer:
    """`meanings` gives the value of each stand-in, and `names` the LaTeX of each entry of a matrix."""

    space: Space
    meanings: Mapping[Scalar, Scalar]
    names: Mapping[Scalar, str]
    parameters: frozenset[Scalar]
    polished: bool = True
    """Whether to spend time on the form of each inequality."""

    def explicit(self, value: Scalar) -> Scalar:
        """The value with its roots and functions written out."""
        for symbol, radical in reversed(self.space.radicals.items()):
            value = value.xreplace({symbol: sympy.root(radical.radicand, radical.degree)})
        return value.xreplace(self.meanings)

    @functools.cached_property
    def _spelling(self) -> tuple[dict[Scalar, Scalar], dict[Scalar, str]]:
        """Each root as a symbol whose name is its text, which SymPy cannot take apart."""
        values, names = dict(self.meanings), dict(self.names)
        for symbol, radical in self.space.radicals.items():
            power = -1 if radical.radicand.as_numer_denom()[0] == 1 else 1
            inner, degree = formula(short(radical.radicand**power).xreplace(values), names), radical.degree
            root = sympy.Symbol(f"sqrt({inner})" if degree == 2 else f"(({inner})**(1/{degree}))")
            names[root] = r"\sqrt" + f"[{degree}]" * (degree > 2) + f"{{{inner.latex}}}"
            values[symbol] = root**power
        return values, names

    def formula(self, value: Scalar) -> Formula:
        values, names = self._spelling
        return formula(value.xreplace(values), names)

    def polynomial(self, zeros: int, monic: Sequence[Sequence[Scalar]]) -> Formula:
        """A product of monic polynomials, each from its highest power down."""
        parts = [self.formula(S**zeros)] * bool(zeros)
        for factor in dict.fromkeys(monic):
            terms = [short(c) * S**k if k else short(c) for k, c in enumerate(factor[::-1]) if c != 0]
            part, power = summed(map(self.formula, terms[::-1])), monic.count(factor)
            if zeros + len(monic) > 1:
                part = bracketed(part)
            parts.append(Formula(f"{part.text}**{power}", f"{part.latex}^{{{power}}}") if power > 1 else part)
        return joined(parts, "*", " ")

    def domain(self, has_rate: bool) -> Formula:
        eigenvalues = self.space.eigenvalues
        chains = [eigenvalues] * any(value.is_Symbol for value in eigenvalues) + [[ETA]] * has_rate
        parts = [joined([*map(self.formula, chain), Formula("0", "0")], " > ", " > ") for chain in chains]
        return connected(parts, "and")

    def condition(self, cells: Sequence[Cell]) -> Formula:
        """A union of cells, with what they share in front."""
        cells = [cell - {TRUE} for cell in cells]
        if not cells or not all(cells):
            return Formula(str(bool(cells)), rf"\text{{{'always' if cells else 'never'}}}")
        if len(cells) == 1:
            return self._all(cells[0], cells[0])
        # A root follows the inequality that makes it real.
        shared = frozenset(i for i in frozenset.intersection(*cells) if not self._stage(i)[0])
        cases = [(self._all(cell - shared, cell), len(cell - shared) > 1) for cell in cells]
        either = connected(sorted((bracketed(f) if many else f for f, many in cases), key=brevity), "or")
        return connected([self._all(shared, shared), bracketed(either)], "and") if shared else either

    def _stage(self, inequality: Inequality) -> tuple[int, bool]:
        """The last root or function that the inequality holds, and whether it holds the rate."""
        symbols = symbols_of(*inequality.factors)
        order = [*self.meanings, *self.space.radicals]
        return max((order.index(s) + 1 for s in symbols if s in order), default=0), ETA in symbols

    def _all(self, inequalities: Cell, cell: Cell) -> Formula:
        known = frozenset(i for i in cell if not self._stage(i)[1])
        ordered = sorted(inequalities, key=lambda i: (self._stage(i), self.space.cost(i)))
        return connected([self._inequality(i, known) for i in ordered], "and")

    def _inequality(self, inequality: Inequality, known: Cell) -> Formula:
        """Solved for the rate or for its only parameter if it can be, and else in its shortest form."""
        product = sympy.Mul(*inequality.factors)
        if not self.polished or self.space.cost(inequality)[0] > MOST_POLISHED:
            return self._compared(self.formula(product), inequality.sign, sympy.S.Zero)
        if len(inequality.factors) > 1:
            return self._compared(self._short(product), inequality.sign, sympy.S.Zero)
        (poly,), sign = inequality.factors, inequality.sign
        if solved := self._solved(poly, sign, ETA, known):
            return solved
        parameters = [s for s in symbols_of(poly) if s in self.parameters]
        ways = [
            way for v in parameters or symbols_of(poly) if (way := self._solved(poly, sign, v, frozenset()))
        ]
        if ways and len(parameters) == 1:
            return ways[0]
        return min([*ways, *self._balanced(poly, sign)], key=brevity)

    def _solved(self, poly: Scalar, sign: int, variable: Scalar, known: Cell) -> Formula | None:
        """`variable > ...` or `variable < ...`, if every factor of its coefficient has a known sign."""
        if sympy.degree(poly, variable) != 1 or variable in self.space.radicals:
            return None
        if any(self.explicit(s).has(variable) for s in poly.free_symbols - {variable}):
            return None
        slope, rest = sympy.Poly(poly, variable).all_coeffs()
        constant, powers = factors(slope)
        for factor, power in powers:
            rising = self.space.inequality(factor)
            if self.space.implies(known, -rising):
                sign *= (-1) ** power
            elif not self.space.implies(known, rising):
                return None
        return self._compared(self.formula(variable), sign if constant > 0 else -sign, normal(-rest / slope))

    def _balanced(self, poly: Scalar, sign: int) -> Iterator[Formula]:
        """Ways to share the terms between the two sides."""
        terms = poly.as_ordered_terms()
        positive = sympy.Add(*(term for term in terms if not term.could_extract_minus_sign()))
        for left in (positive, *terms[: len(terms) == 2]):
            if left != 0:
                yield self._compared(self._short(left), sign, left - poly)
        for variable in symbols_of(poly):
            if variable == ETA or variable in self.parameters:
                rest = poly.xreplace({variable: sympy.S.Zero})
                rest = sympy.S.Zero if rest.is_positive else rest
                for side in (1, -1)[: 1 if rest.is_Number else 2]:
                    left = summed(map(self.formula, by_powers(side * (poly - rest), variable)))
                    yield self._compared(left, side * sign, -side * rest)

    def _short(self, value: Scalar) -> Formula:
        return min(self.formula(short(value)), self.formula(value), key=brevity)

    def _compared(self, left: Formula, sign: int, right: Scalar) -> Formula:
        relation = " > " if sign > 0 else " < "
        return joined([left, self._short(right)], relation, relation)
