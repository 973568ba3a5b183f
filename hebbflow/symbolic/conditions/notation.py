"""Rational functions in a short form, as text in the language and as LaTeX."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from hebbflow.symbolic.conditions.algebra import Scalar, factors, symbols_of
from hebbflow.symbolic.conditions.result import Formula
from hebbflow.symbolic.declarations import eigenvalue_index
from hebbflow.symbolic.operations import latex_name

MOST_GROUPED = 24
"""Terms in a polynomial that is worth grouping in every way to find the shortest."""


class _PositiveFirst:
    """b - a, not -a + b."""

    def _as_ordered_terms(self, value: Scalar, order: object = None) -> list[Scalar]:
        terms = value.as_ordered_terms()
        first = min(terms, key=lambda term: term.could_extract_minus_sign())
        return [first, *(term for term in terms if term is not first)]


class _Latex(_PositiveFirst, LatexPrinter):  # type: ignore[misc]
    pass


class _Text(_PositiveFirst, StrPrinter):  # type: ignore[misc]
    def _print_Exp1(self, _: Scalar) -> str:
        return "exp(1)"

    def _print_Abs(self, value: Scalar) -> str:
        return f"abs({self._print(value.args[0])})"

    def _print_Max(self, value: Scalar) -> str:
        return f"maximum({self._print(value.args[0])}, {self._print(sympy.Max(*value.args[1:]))})"

    def _print_MatrixBase(self, matrix: Any) -> str:
        rows = [", ".join(map(self._print, row)) for row in matrix.tolist()]
        return f"[{', '.join(rows if matrix.cols == 1 else (f'[{row}]' for row in rows))}]"


def formula(value: Scalar, names: Mapping[Scalar, str]) -> Formula:
    """`names` gives the LaTeX of symbols that are not plain names."""
    known = {symbol: names.get(symbol) or latex_name(symbol.name) for symbol in value.free_symbols}
    return Formula(_Text().doprint(value), _Latex({"symbol_names": known}).doprint(value))


def short(value: Scalar) -> Scalar:
    """A rational function in factors, each grouped, with no minus in front if a factor can take it."""
    constant, powers = factors(value)
    parts = dict(powers)
    sums = [factor for factor, power in powers if power % 2 and factor.is_Add]
    mixed = [factor for factor in sums if any(term.could_extract_minus_sign() for term in factor.args)]
    if constant < 0 and mixed:
        # lambda1 - lambda2 is the last to turn, as it is positive the way it stands.
        turned = min(mixed, key=lambda f: all(eigenvalue_index(s.name) is not None for s in f.free_symbols))
        constant, parts[-turned] = -constant, parts.pop(turned)
    product = sympy.Mul(*(_grouped(factor) ** power for factor, power in parts.items()))
    # A number times one sum would be multiplied out again.
    unevaluated = product.is_Add and abs(constant) != 1
    return sympy.Mul(constant, product, evaluate=False) if unevaluated else constant * product


def by_powers(poly: Scalar, variable: Scalar) -> list[Scalar]:
    """The terms in one variable, highest first."""
    return [short(c) * variable**k if k else short(c) for (k,), c in sympy.Poly(poly, variable).terms()]


@functools.lru_cache(maxsize=1024)
def _grouped(poly: Scalar) -> Scalar:
    if not poly.is_Add or not 2 < len(poly.args) <= MOST_GROUPED:
        return poly
    shared = [s for s in symbols_of(poly) if sum(term.has(s) for term in poly.args) > 1]
    shared = sorted(shared, key=lambda s: (sympy.degree(poly, s), -sum(t.has(s) for t in poly.args)))[:2]
    return min([poly, *(sympy.Add(*by_powers(poly, s)) for s in shared)], key=lambda form: len(str(form)))


def summed(terms: Iterable[Formula]) -> Formula:
    total = joined(list(terms), " + ", " + ")
    return Formula(total.text.replace("+ -", "- "), total.latex.replace("+ - ", "- ").replace("+ -", "- "))


def bracketed(part: Formula) -> Formula:
    return Formula(f"({part.text})", rf"\left({part.latex}\right)")


def joined(parts: Sequence[Formula], text: str, latex: str) -> Formula:
    return Formula(text.join(part.text for part in parts), latex.join(part.latex for part in parts))


def connected(parts: Sequence[Formula], word: str) -> Formula:
    return joined(parts, f" {word} ", rf" \quad\text{{{word}}}\quad ")


def brevity(part: Formula) -> int:
    return len(part.text)
