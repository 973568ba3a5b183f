"""Masks, diagonals, inverses, reductions, entries and literal matrices."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hebbflow.errors import HebbflowError
from hebbflow.symbolic.operations.arithmetic import Div, div, matmul, mul, neg
from hebbflow.symbolic.operations.atoms import (
    ONE,
    ZERO,
    Eye,
    Ones,
    checked_index,
    eye,
    is_zero,
    latex_index,
    ones,
    zeros,
)
from hebbflow.symbolic.operations.functions import Exp, Log, Pow, Sqrt, absolute, natural_exponent
from hebbflow.symbolic.tree import (
    SCALAR,
    Array,
    Expr,
    Level,
    Operation,
    Printed,
    Printer,
    Shape,
    Sizes,
    describe,
    dimensions,
    extent,
)


def _call(name: str, p: Printer, a: Expr, offset: int = 0) -> Printed:
    return f"{name}({p(a, Level.OR)}{f', {offset}' if offset else ''})", Level.ATOM


def _latex_call(name: str, p: Printer, a: Expr, offset: int = 0) -> Printed:
    index = f"_{{{offset}}}" if offset else ""
    return rf"\,\mathrm{{{name}}}{index}\left({p(a, Level.OR)}\right)", Level.ATOM


def _require_square(name: str, a: Expr) -> None:
    if a.shape[0] != a.shape[1]:
        raise HebbflowError(f"{name} needs a square matrix, and this is {describe(a.shape)}")


@dataclass(frozen=True)
class Mask(Operation):
    """Keeps the entries with low <= column - row <= high: triu, tril, and a matrix's diagonal part."""

    low: int | None
    high: int | None

    def shape(self, *args: Expr) -> Shape:
        return args[0].shape

    def is_diagonal(self, *args: Expr) -> bool:
        return self.low == self.high == 0 or args[0].is_diagonal

    def keeps(self, offset: Array) -> Array:
        above = offset >= (-np.inf if self.low is None else self.low)
        return above & (offset <= (np.inf if self.high is None else self.high))

    def build(self, *args: Expr) -> Expr:
        (a,) = args
        if is_zero(a) or (self.low is not None and self.high is not None and self.low > self.high):
            return zeros(a.shape)
        if a.is_diagonal or a.is_scalar:
            return a if self.keeps(np.array(0)) else zeros(a.shape)
        if isinstance(a.op, Mask):
            low = max((k for k in (self.low, a.op.low) if k is not None), default=None)
            high = min((k for k in (self.high, a.op.high) if k is not None), default=None)
            return mask(a.args[0], low, high)
        return Expr(self, args)

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        rows, columns = np.indices(dimensions(node.shape, sizes))
        kept = self.keeps(columns - rows)
        return lambda a: np.where(kept, a, 0)

    def _printed(self, call: Callable[..., Printed], p: Printer, a: Expr) -> Printed:
        if self.low == self.high == 0 and a.is_square:
            return call("diag", p, a)
        if self.low is None:
            return call("tril", p, a, self.high)
        return call("triu", p, a if self.high is None else mask(a, None, self.high), self.low)

    def text(self, p: Printer, *args: Expr) -> Printed:
        return self._printed(_call, p, args[0])

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return self._printed(_latex_call, p, args[0])


@dataclass(frozen=True)
class Diag(Operation):
    """The diagonal matrix that has a column's entries."""

    def shape(self, *args: Expr) -> Shape:
        return args[0].shape[0], args[0].shape[0]

    def is_diagonal(self, *args: Expr) -> bool:
        return True

    def build(self, *args: Expr) -> Expr:
        (v,) = args
        if is_zero(v):
            return zeros(self.shape(v))
        if isinstance(v.op, Diagonal):
            return mask(v.args[0], 0, 0)
        return v if v.is_scalar else eye(v.shape[0]) if isinstance(v.op, Ones) else Expr(self, args)

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        kept = np.eye(extent(node.shape[0], sizes), dtype=bool)
        return lambda v: np.where(kept, v, 0)

    def _printed(self, call: Callable[..., Printed], p: Printer, v: Expr) -> Printed:
        """A function of a diagonal matrix prints as it is typed: sqrt(D)."""
        on_diagonals = all(arg.is_scalar or isinstance(arg.op, Diagonal) for arg in v.args)
        if isinstance(v.op, Sqrt | Exp | Log | Pow | Div) and on_diagonals:
            return p(Expr(v.op, tuple(map(diag, v.args))), Level.POWER), Level.POWER
        return call("diag", p, v)

    def text(self, p: Printer, *args: Expr) -> Printed:
        return self._printed(_call, p, args[0])

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return self._printed(_latex_call, p, args[0])


@dataclass(frozen=True)
class Diagonal(Operation):
    """A square matrix's diagonal, as a column."""

    def shape(self, *args: Expr) -> Shape:
        return args[0].shape[0], 1

    def build(self, *args: Expr) -> Expr:
        (a,) = args
        if is_zero(a):
            return zeros(self.shape(a))
        if isinstance(a.op, Diag):
            return a.args[0]
        if a.op == Mask(0, 0):
            return diagonal(a.args[0])
        return a if a.is_scalar else ones(self.shape(a)) if isinstance(a.op, Eye) else Expr(self, args)

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return lambda a: a.diagonal(0, -2, -1)[..., None]

    def text(self, p: Printer, *args: Expr) -> Printed:
        return p(matmul(mask(args[0], 0, 0), ones(self.shape(*args))), Level.POWER), Level.ATOM

    latex = text


@dataclass(frozen=True)
class Inv(Operation):
    def shape(self, *args: Expr) -> Shape:
        _require_square("inv", args[0])
        return args[0].shape

    def is_diagonal(self, *args: Expr) -> bool:
        return args[0].is_diagonal

    def build(self, *args: Expr) -> Expr:
        (a,) = args
        return div(ONE, a) if a.is_scalar else a if isinstance(a.op, Eye) else Expr(self, args)

    def tangent(self, node: Expr, *d: Expr) -> Expr:
        return neg(matmul(node, d[0], node))

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return _inverse

    def sympy(self, node: Expr, sizes: Sizes, *values: Array) -> Array:
        import sympy

        try:
            return np.array(sympy.Matrix(values[0]).inv().tolist(), object)
        except ValueError:
            raise ZeroDivisionError("the matrix is singular") from None

    def text(self, p: Printer, *args: Expr) -> Printed:
        return _call("inv", p, args[0])

    def latex(self, p: Printer, *args: Expr) -> Printed:
        (a,) = args
        if isinstance(a.op, Diag) and isinstance(a.args[0].op, Sqrt):
            return f"{p(diag(a.args[0].args[0]), Level.ATOM)}^{{-1/2}}", Level.POWER
        if isinstance(a.op, Diag) and (count := natural_exponent(a.args[0])):
            return f"{p(diag(a.args[0].args[0]), Level.ATOM)}^{{-{count}}}", Level.POWER
        return f"{p(a, Level.ATOM)}^{{-1}}", Level.POWER


@dataclass(frozen=True)
class Reduction(Operation):
    """A linear map from a matrix to a scalar."""

    def shape(self, *args: Expr) -> Shape:
        return SCALAR

    def build(self, *args: Expr) -> Expr:
        (a,) = args
        return ZERO if is_zero(a) else a if a.is_scalar else Expr(self, args)


@dataclass(frozen=True)
class Trace(Reduction):
    def shape(self, *args: Expr) -> Shape:
        _require_square("trace", args[0])
        return SCALAR

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return lambda a: a.diagonal(0, -2, -1).sum(-1, keepdims=True)[..., None]

    def text(self, p: Printer, *args: Expr) -> Printed:
        return _call("trace", p, args[0])

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return _latex_call("tr", p, args[0])


@dataclass(frozen=True)
class Sum(Reduction):
    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return lambda a: a.sum((-2, -1), keepdims=True)

    def text(self, p: Printer, *args: Expr) -> Printed:
        return _call("sum", p, args[0])

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return _latex_call("sum", p, args[0])


@dataclass(frozen=True)
class Entry(Reduction):
    """One entry. A negative index counts from the end."""

    row: int
    column: int

    def build(self, *args: Expr) -> Expr:
        (a,) = args
        row, column = (
            checked_index(index, size) if isinstance(size, int) else index
            for index, size in zip((self.row, self.column), a.shape, strict=True)
        )
        if isinstance(a.op, Stack):
            return a.args[row * a.op.columns + column]
        return Reduction.build(Entry(row, column), a)

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        i, j = map(checked_index, (self.row, self.column), dimensions(node.args[0].shape, sizes))
        return lambda a: a[..., i : i + 1, j : j + 1]

    def text(self, p: Printer, *args: Expr) -> Printed:
        index = self.row if args[0].shape[1] == 1 else f"{self.row}, {self.column}"
        return f"{p(args[0], Level.ATOM)}[{index}]", Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        (a,) = args
        indices = list(map(latex_index, (self.row, self.column), a.shape))
        name = p(a, Level.ATOM)
        name = f"({name})" if "_" in name else name
        return f"{name}_{{{','.join(indices[: 1 if a.shape[1] == 1 else 2])}}}", Level.ATOM


@dataclass(frozen=True)
class Norm(Operation):
    """The root of the sum of the squared entries."""

    def shape(self, *args: Expr) -> Shape:
        return SCALAR

    def build(self, *args: Expr) -> Expr:
        (a,) = args
        return ZERO if is_zero(a) else absolute(a) if a.is_scalar else Expr(self, args)

    def tangent(self, node: Expr, *d: Expr) -> Expr:
        return div(total(mul(node.args[0], d[0])), node)

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return lambda a: np.sqrt((a * a).sum((-2, -1), keepdims=True))

    def sympy(self, node: Expr, sizes: Sizes, *values: Array) -> Array:
        return Sqrt().sympy(node, sizes, (values[0] ** 2).sum(keepdims=True))

    def text(self, p: Printer, *args: Expr) -> Printed:
        return _call("norm", p, args[0])

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return rf"\left\Vert {p(args[0], Level.OR)} \right\Vert", Level.ATOM


@dataclass(frozen=True)
class Stack(Operation):
    """A matrix written out. The arguments are its entries, row by row."""

    rows: int
    columns: int

    def shape(self, *args: Expr) -> Shape:
        return self.rows, self.columns

    def is_diagonal(self, *args: Expr) -> bool:
        return all(is_zero(arg) for index, arg in enumerate(args) if index % (self.columns + 1))

    def build(self, *args: Expr) -> Expr:
        return args[0] if len(args) == 1 else Expr(self, args)

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        def stacked(*entries: Array) -> Array:
            row = np.concatenate(np.broadcast_arrays(*entries), -1)
            return row.reshape(*row.shape[:-2], self.rows, self.columns)

        return stacked

    def _rows(self, p: Printer, args: Sequence[Expr], between: str) -> list[str]:
        entries = [p(arg, Level.OR) for arg in args]
        return [between.join(entries[i : i + self.columns]) for i in range(0, len(args), self.columns)]

    def text(self, p: Printer, *args: Expr) -> Printed:
        rows = self._rows(p, args, ", ")
        return f"[{', '.join(rows if self.columns == 1 else (f'[{row}]' for row in rows))}]", Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        body = r" \\ ".join(self._rows(p, args, " & "))
        return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}", Level.ATOM


def mask(a: Expr, low: int | None, high: int | None) -> Expr:
    return Mask(low, high).build(a)


def entry(a: Expr, row: int, column: int = 0) -> Expr:
    return Entry(row, column).build(a)


def stack(rows: Sequence[Sequence[Expr]]) -> Expr:
    return Stack(len(rows), len(rows[0])).build(*(item for row in rows for item in row))


def _inverse(a: Array) -> Array:
    """NaN for a singular matrix, so that one of them leaves the rest of a batch alone."""
    try:
        return np.linalg.inv(a)
    except np.linalg.LinAlgError:
        inverse = np.full(a.shape, np.nan)
        for index in np.ndindex(a.shape[:-2]):
            with contextlib.suppress(np.linalg.LinAlgError):
                inverse[index] = np.linalg.inv(a[index])
        return inverse


diag = Diag().build
diagonal = Diagonal().build
inv = Inv().build
trace = Trace().build
total = Sum().build
norm = Norm().build
