"""Polynomials and regions as a paper would print them, as text in the language and as LaTeX."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from hebbflow.symbolic.conditions.algebra import Scalar, factored, normal, symbols_of
from hebbflow.symbolic.conditions.blocks import S
from hebbflow.symbolic.conditions.result import Formula
from hebbflow.symbolic.conditions.space import FALSE, TRUE, Cell, Inequality, Space
from hebbflow.symbolic.operations import latex_name

ETA = sympy.Symbol("eta")


class _Text(StrPrinter):  # type: ignore[misc]
    def _print_Exp1(self, _: Scalar) -> str:
        return "exp(1)"

    def _print_Abs(self, value: Scalar) -> str:
        return f"abs({self._print(value.args[0])})"

    def _print_Max(self, value: Scalar) -> str:
        return f"maximum({self._print(value.args[0])}, {self._print(sympy.Max(*value.args[1:]))})"

    def _print_MatrixBase(self, matrix: Any) -> str:
        rows = [", ".join(map(self._print, row)) for row in matrix.tolist()]
        return f"[{', '.join(rows if matrix.cols == 1 else (f'[{row}]' for row in rows))}]"


@dataclass(frozen=True)
class Writer:
    """`meanings` gives the value of each stand-in, and `names` the LaTeX of each entry of a matrix."""

    space: Space
    meanings: Mapping[Scalar, Scalar]
    names: Mapping[Scalar, str]
    parameters: frozenset[Scalar]

    def explicit(self, value: Scalar) -> Scalar:
        """The value with its roots and functions written out."""
        for symbol, radical in reversed(self.space.radicals.items()):
            value = value.xreplace({symbol: sympy.root(factored(radical.radicand), radical.degree)})
        return value.xreplace(self.meanings)

    def formula(self, value: Scalar) -> Formula:
        value = self.explicit(value)
        names = {s: self.names.get(s) or latex_name(s.name) for s in value.free_symbols}
        return Formula(_Text().doprint(value), sympy.latex(value, symbol_names=names))

    def polynomial(self, zeros: int, factors: Sequence[Sequence[Scalar]]) -> Formula:
        """A product of monic polynomials, each from its highest power down."""
        parts = [self.formula(S**zeros)] * bool(zeros)
        for factor in dict.fromkeys(factors):
            terms = [factored(c) * S**k for k, c in enumerate(factor[::-1])][::-1]
            part, power = self._sum(terms), factors.count(factor)
            if zeros + len(factors) > 1:
                part = _bracketed(part)
            parts.append(Formula(f"{part.text}**{power}", f"{part.latex}^{{{power}}}") if power > 1 else part)
        return _joined(parts, "*", " ")

    def _sum(self, terms: Iterable[Scalar]) -> Formula:
        joined = _joined([self.formula(term) for term in terms if term != 0], " + ", " + ")
        return Formula(
            joined.text.replace("+ -", "- "), joined.latex.replace("+ - ", "- ").replace("+ -", "- ")
        )

    def domain(self, is_map: bool) -> Formula:
        values = self.space.eigenvalues
        chains = [[*values, sympy.S.Zero]] * any(v.is_Symbol for v in values) + [[ETA, sympy.S.Zero]] * is_map
        return _connected([_joined(list(map(self.formula, chain)), " > ", " > ") for chain in chains], "and")

    def condition(self, cells: Sequence[Cell]) -> Formula:
        """A union of cells, with what they share in front."""
        if not cells or not all(cells):
            return Formula(str(bool(cells)), rf"\text{{{'always' if cells else 'never'}}}")
        if len(cells) == 1:
            return self._all(cells[0], cells[0])
        # A root follows the inequality that makes it real.
        shared = frozenset(i for i in frozenset.intersection(*cells) if not self._has_roots(i))
        cases = [(self._all(cell - shared, cell), len(cell - shared) > 1) for cell in cells]
        either = _connected(sorted((_bracketed(f) if many else f for f, many in cases), key=_brevity), "or")
        return _connected([self._all(shared, shared), _bracketed(either)], "and") if shared else either

    def _has_roots(self, inequality: Inequality) -> bool:
        return any(factor.has(*self.space.radicals) for factor in inequality.factors)

    def _all(self, inequalities: Cell, cell: Cell) -> Formula:
        def place(i: Inequality) -> tuple[Any, ...]:
            return self._has_roots(i), any(f.has(ETA) for f in i.factors), self.space.cost(i)

        known = frozenset(i for i in cell if not any(f.has(ETA) for f in i.factors))
        return _connected([self._inequality(i, known) for i in sorted(inequalities, key=place)], "and")

    def _inequality(self, inequality: Inequality, known: Cell) -> Formula:
        """Solved for the rate or for its only parameter if it can be, and else in its shortest form."""
        if len(inequality.factors) > 1:
            return self._compared(self.formula(sympy.Mul(*inequality.factors)), inequality.sign, sympy.S.Zero)
        (poly,) = inequality.factors
        parameters = [s for s in symbols_of(poly) if s in self.parameters]
        for variable in [ETA, *parameters[: len(parameters) == 1]]:
            if solved := self._solved(
                poly, inequality.sign, variable, known if variable == ETA else frozenset()
            ):
                return solved
        solved_for = (
            self._solved(poly, inequality.sign, v, frozenset()) for v in parameters or symbols_of(poly)
        )
        return min([*filter(None, solved_for), *self._balanced(poly, inequality.sign)], key=_brevity)

    def _solved(self, poly: Scalar, sign: int, variable: Scalar, known: Cell) -> Formula | None:
        if sympy.degree(poly, variable) != 1 or variable in self.space.radicals:
            return None
        if any(self.explicit(s).has(variable) for s in poly.free_symbols - {variable}):
            return None
        slope, rest = sympy.Poly(poly, variable).all_coeffs()
        rising = self.space.inequality(slope)
        for side, opposite in ((1, -rising), (-1, rising)):
            if opposite == FALSE or (opposite != TRUE and self.space.empty(known | {opposite})):
                return self._compared(self.formula(variable), sign * side, normal(-rest / slope))
        return None

    def _balanced(self, poly: Scalar, sign: int) -> Iterator[Formula]:
        """Ways to share the terms between the two sides."""
        terms = poly.as_ordered_terms()
        positive = sympy.Add(*(term for term in terms if not term.could_extract_minus_sign()))
        for left in (positive, *terms[: len(terms) == 2]):
            if left != 0:
                yield self._compared(self._short(left), sign, left - poly)
        if len(terms) > 2:
            for variable in poly.free_symbols & {ETA, *self.parameters}:
                powers = sympy.Poly(poly, variable).terms()
                yield self._compared(
                    self._sum(factored(c) * variable**k for (k,), c in powers), sign, sympy.S.Zero
                )

    def _short(self, value: Scalar) -> Formula:
        return min(self.formula(factored(value)), self.formula(value), key=_brevity)

    def _compared(self, left: Formula, sign: int, right: Scalar) -> Formula:
        relation = " > " if sign > 0 else " < "
        return _joined([left, self._short(right)], relation, relation)


def _brevity(formula: Formula) -> int:
    return len(formula.text)


def _bracketed(formula: Formula) -> Formula:
    return Formula(f"({formula.text})", rf"\left({formula.latex}\right)")


def _joined(parts: Sequence[Formula], text: str, latex: str) -> Formula:
    return Formula(text.join(part.text for part in parts), latex.join(part.latex for part in parts))


def _connected(parts: Sequence[Formula], word: str) -> Formula:
    return _joined(parts, f" {word} ", rf" \quad\text{{{word}}}\quad ")
