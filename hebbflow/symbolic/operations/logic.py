"""Comparisons and connectives. A truth value is a boolean array of shape (..., 1, 1)."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hebbflow.symbolic.operations.arithmetic import ByElement
from hebbflow.symbolic.tree import SCALAR, Array, Expr, Level, Operation, Printed, Printer, Shape, Sizes

_RELATIONS: dict[str, tuple[Callable[[Array, Array], Any], str]] = {
    "<": (operator.lt, "<"),
    "<=": (operator.le, r"\le"),
    ">": (operator.gt, ">"),
    ">=": (operator.ge, r"\ge"),
    "==": (operator.eq, "="),
    "!=": (operator.ne, r"\ne"),
}


@dataclass(frozen=True)
class Logical(Operation):
    def shape(self, *args: Expr) -> Shape:
        return SCALAR


@dataclass(frozen=True)
class Truth(Logical):
    value: bool

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return lambda: np.array([[self.value]])

    def sympy(self, node: Expr, sizes: Sizes, *values: Array) -> Array:
        import sympy

        return np.array([[sympy.true if self.value else sympy.false]], object)

    def text(self, p: Printer, *args: Expr) -> Printed:
        return str(self.value), Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return rf"\text{{{str(self.value).lower()}}}", Level.ATOM


@dataclass(frozen=True)
class Compare(Logical):
    """True if the relation holds for every entry."""

    relation: str

    def shape(self, *args: Expr) -> Shape:
        ByElement().shape(*args)
        return SCALAR

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        holds = _RELATIONS[self.relation][0]
        return lambda a, b: holds(a, b).all((-2, -1), keepdims=True)

    def sympy(self, node: Expr, sizes: Sizes, *values: Array) -> Array:
        import sympy

        pairs = np.broadcast(*values)
        return np.array([[sympy.And(*(sympy.Rel(a, b, self.relation) for a, b in pairs))]], object)

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f" {self.relation} ".join(p(arg, Level.SUM) for arg in args), Level.COMPARISON

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return f" {_RELATIONS[self.relation][1]} ".join(p(arg, Level.SUM) for arg in args), Level.COMPARISON


@dataclass(frozen=True)
class Connective(Logical):
    word: ClassVar[str]
    level: ClassVar[Level]

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return lambda *values: functools.reduce(getattr(np, f"logical_{self.word}"), values)

    def sympy(self, node: Expr, sizes: Sizes, *values: Array) -> Array:
        import sympy

        return np.array([[getattr(sympy, self.word.title())(*(value[0, 0] for value in values))]], object)

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f" {self.word} ".join(p(arg, Level.NOT) for arg in args), self.level

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return rf" \quad\text{{{self.word}}}\quad ".join(p(arg, Level.NOT) for arg in args), self.level


@dataclass(frozen=True)
class And(Connective):
    word, level = "and", Level.AND


@dataclass(frozen=True)
class Or(Connective):
    word, level = "or", Level.OR


@dataclass(frozen=True)
class Not(Connective):
    word, level = "not", Level.NOT

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return np.logical_not

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f"not {p(args[0], Level.NOT)}", self.level

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return rf"\neg {p(args[0], Level.ATOM)}", self.level
