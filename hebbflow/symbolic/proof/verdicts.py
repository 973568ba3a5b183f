"""What is concluded about one identity."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy

from hebbflow.symbolic.operations import latex_name
from hebbflow.symbolic.proof.enclosures import Enclosed, midpoint
from hebbflow.symbolic.tree import Array, Sizes

LONGEST_ENTRY = 400
"""Digits in an exact number that is written out. A longer one, like an integral, is rounded, after a ~."""


class Verdict(enum.StrEnum):
    PROVED = "proved"
    """True for every size, wherever both sides are defined."""
    VERIFIED = "verified"
    """Exactly true on every instance tried at the sizes listed, and not proved."""
    REFUTED = "refuted"
    """False on an exact instance that meets every assumption."""
    UNDECIDED = "undecided"
    """None of these."""

    @property
    def holds(self) -> bool:
        return self in (Verdict.PROVED, Verdict.VERIFIED)


@dataclass(frozen=True, repr=False)
class Counterexample:
    """Exact values, as SymPy matrices, on which the two sides differ."""

    sizes: Sizes
    values: Mapping[str, sympy.ImmutableDenseMatrix]
    lhs: sympy.ImmutableDenseMatrix
    rhs: sympy.ImmutableDenseMatrix
    difference: sympy.ImmutableDenseMatrix

    @staticmethod
    def of(sizes: Sizes, values: Mapping[str, Any], lhs: Array, rhs: Array) -> Counterexample:
        matrices = {name: sympy.ImmutableDenseMatrix(values[name].tolist()) for name in sorted(values)}
        sides = (sympy.ImmutableDenseMatrix(side.tolist()) for side in (lhs, rhs, lhs - rhs))
        return Counterexample(dict(sizes), matrices, *sides)

    def given(self) -> str:
        """The sizes and values, in the language."""
        parts = [sizes_text(self.sizes)] if self.sizes else []
        return ", ".join(parts + [f"{name} = {matrix_text(value)}" for name, value in self.values.items()])

    def text(self) -> str:
        rows = {"left": self.lhs, "right": self.rhs, "difference": self.difference}
        lines = [f"{name:<12}{matrix_text(value)}" for name, value in rows.items()]
        return "\n".join([f"{'at':<12}{given}", *lines] if (given := self.given()) else lines)

    __repr__ = text

    def latex(self) -> str:
        """For math mode."""
        given = [f"{latex_name(name)} = {size}" for name, size in self.sizes.items()]
        given += [f"{latex_name(name)} = {_latex(value)}" for name, value in self.values.items()]
        sides = {"left": self.lhs, "right": self.rhs, "difference": self.difference}
        found = [rf"\text{{{name}}} = {_latex(value)}" for name, value in sides.items()]
        lines = [r",\quad ".join(given[start : start + 5]) for start in range(0, len(given), 5)]
        body = r" \\ ".join(f"&{line}" for line in [*lines, r",\quad ".join(found)])
        return rf"\begin{{aligned}} {body} \end{{aligned}}"

    def to_dict(self) -> dict[str, Any]:
        """Each entry is text in the language, so that it stays exact."""
        return {
            "sizes": dict(self.sizes),
            "values": {name: _nested(value) for name, value in self.values.items()},
            "lhs": _nested(self.lhs),
            "rhs": _nested(self.rhs),
            "difference": _nested(self.difference),
        }


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    note: str = ""
    """Why the verdict is no stronger, or what narrows it."""
    sizes: tuple[Sizes, ...] = ()
    counterexample: Counterexample | None = None


def sizes_text(*tried: Sizes) -> str:
    """One set of sizes as n = 2, m = 1, and several as (n, m) = (1, 1), (2, 1)."""
    if len(tried) == 1:
        return ", ".join(f"{name} = {size}" for name, size in tried[0].items())
    rows = [", ".join(map(str, row)) for row in (tried[0], *(sizes.values() for sizes in tried))]
    names, *values = rows if len(tried[0]) == 1 else [f"({row})" for row in rows]
    return f"{names} = {', '.join(values)}"


def _rounded(number: sympy.Expr) -> sympy.Expr | None:
    """The number rounded, if it cannot be written out."""
    if number.has(Enclosed):
        return midpoint(number).evalf(5)
    is_long = any(max(abs(part.p), part.q) > 10**LONGEST_ENTRY for part in number.atoms(sympy.Rational))
    return number.evalf(12) if is_long else None


def _entry(number: sympy.Expr) -> str:
    if (rounded := _rounded(number)) is not None:
        return f"~{rounded}"
    return str(number.xreplace({sympy.E: sympy.Symbol("exp(1)")}))


def _nested(matrix: sympy.ImmutableDenseMatrix) -> Any:
    """A scalar alone, a column as a flat list, and a matrix as a list of rows."""
    rows = [[_entry(number) for number in row] for row in matrix.tolist()]
    return rows if matrix.cols > 1 else [row[0] for row in rows] if matrix.rows > 1 else rows[0][0]


def matrix_text(matrix: sympy.ImmutableDenseMatrix) -> str:
    return str(_nested(matrix)).replace("'", "")


def _latex(matrix: sympy.ImmutableDenseMatrix) -> str:
    def entry(number: sympy.Expr) -> str:
        rounded = _rounded(number)
        return str(sympy.latex(number)) if rounded is None else rf"\approx {sympy.latex(rounded)}"

    rows = [" & ".join(map(entry, row)) for row in matrix.tolist()]
    body = r" \\[2pt] ".join(rows)
    return body if matrix.shape == (1, 1) else rf"\begin{{bmatrix}} {body} \end{{bmatrix}}"
