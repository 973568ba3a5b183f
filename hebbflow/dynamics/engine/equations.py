"""What a kernel computes, apart from the numbers that it is given. Equal equations share one kernel."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.evaluation import Program, Rows
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.ordering import reorder
from hebbflow.symbolic.tree import Array, Expr, Sizes, dimensions, rewrite, substitute, walk

FUNCTION_COST = 25
"""Operations in exp, log or tanh."""
QUADRATURE_POINTS = 200
"""A typical number of points for each variable of a Gaussian integral."""

Extents = tuple[tuple[str, int], ...]

remembered = functools.lru_cache(maxsize=128)
"""For functions of expressions alone. Rewriting a rule takes as long as thousands of its runs."""


@dataclass(frozen=True)
class Equations:
    """Expressions in the states, the step k, the sample x and constants."""

    states: tuple[Expr, ...]
    exprs: tuple[Expr, ...]
    shared: tuple[Expr, ...]
    """The constants that all lanes share."""
    own: tuple[Expr, ...]
    """The constants that each lane has for itself."""
    extents: Extents

    @property
    def sizes(self) -> Sizes:
        return dict(self.extents)

    def entries(self, symbols: Sequence[Expr]) -> int:
        return sum(free_count(kind_of(symbol), self.sizes) for symbol in symbols)

    @functools.cached_property
    def size(self) -> int:
        return self.entries(self.states)

    @functools.cached_property
    def order(self) -> Array:
        """For each of a kernel's coordinates, which go by columns, its place in a flat state."""
        order, offset = np.empty(self.size, np.int64), 0
        for kind in map(kind_of, self.states):
            rows, columns = kind.free_entries(self.sizes)
            places = position(kind, dimensions(kind.shape, self.sizes)[0], rows, columns)
            order[offset + places] = offset + np.arange(len(rows))
            offset += len(rows)
        return order

    def operations(self, rows: int = 1, points: int = 1) -> int:
        """About how many one evaluation takes, with this many rows in a mean and points in an integral."""
        count = 0
        for node in walk(*self.exprs):
            height, width = dimensions(node.shape, self.sizes)
            each = 1
            match node.op:
                case op.Symbol() | op.Transpose() | op.Mask() | op.Diag() | op.Number():
                    continue
                case op.MatMul() if not any(arg.is_diagonal for arg in node.args):
                    each = dimensions(node.args[0].shape, self.sizes)[1]
                case op.Inv() if not node.is_diagonal:
                    each = 4 * height
                case op.Exp() | op.Log() | op.Tanh():
                    each = FUNCTION_COST
                case op.Quadrature(body, variables):
                    each = (FUNCTION_COST * body.length + 200) * points**variables
                case op.Trace() | op.Sum() | op.Norm():
                    each = math.prod(dimensions(node.args[0].shape, self.sizes))
            repeats = rows if "x" in node.symbols else 1
            count += each * repeats * (height if node.is_diagonal else height * width)
        return count


def kind_of(symbol: Expr) -> Kind:
    assert isinstance(symbol.op, op.Symbol)
    return symbol.op.kind


def free_count(kind: Kind, sizes: Sizes) -> int:
    rows, columns = dimensions(kind.shape, sizes)
    return int(position(kind, rows, rows - 1, columns - 1 - is_hollow(kind))) + 1


def is_hollow(kind: Kind) -> bool:
    return kind.name in ("strictly_lower", "hollow_symmetric")


def position(kind: Kind, rows: int, i: Any, j: Any) -> Any:
    """Where a kernel keeps the free entry (i, j) of a matrix of this kind."""
    if not kind.is_constrained:
        return j * rows + i
    if kind.name == "diagonal":
        return i
    return i * (i - 1 if is_hollow(kind) else i + 1) // 2 + j


def specialise(
    states: Sequence[Expr],
    exprs: Sequence[Expr],
    sizes: Sizes,
    constants: Mapping[str, Array],
    rows: Rows | None = None,
) -> tuple[Equations, Array, list[Array]]:
    """The equations, their shared constants (count,), and their own ones, each (..., entries).

    Every largest part that stays the same through a run is computed here, once, and one that turns out
    to be a diagonal matrix is treated as such.
    """
    parts = _constant_parts(tuple(states), tuple(exprs))
    forms, shared, own = [], [np.zeros(0)], list[Array]()
    for part, value in zip(parts, Program(parts, sizes, constants, rows)({}), strict=True):
        if part.is_square and np.count_nonzero(value) == np.count_nonzero(value.diagonal(0, -2, -1)):
            kind, entries = Kind("diagonal", part.shape), value.diagonal(0, -2, -1)
        else:
            kind, entries = Kind.general(part.shape), value.mT.reshape(*value.shape[:-2], -1)
        forms.append((kind, entries.ndim == 1))
        (shared if entries.ndim == 1 else own).append(entries)
    return _equations(tuple(states), tuple(exprs), tuple(forms), _extents(sizes)), np.concatenate(shared), own


def cheapest(exprs: Iterable[Expr], sizes: Sizes) -> tuple[Expr, ...]:
    """The same values, with products in their best order and triangular masks laid bare."""
    return _cheapest(tuple(exprs), _extents(sizes))


def _extents(sizes: Sizes) -> Extents:
    return tuple(sorted(sizes.items()))


@remembered
def _cheapest(exprs: tuple[Expr, ...], extents: Extents) -> tuple[Expr, ...]:
    return tuple(rewrite(expr, _distributed) for expr in reorder(exprs, dict(extents)))


@remembered
def _constant_parts(states: tuple[Expr, ...], exprs: tuple[Expr, ...]) -> tuple[Expr, ...]:
    moving = {"k", "x"}.union(*(state.symbols for state in states))

    def is_constant(node: Expr) -> bool:
        return moving.isdisjoint(node.symbols)

    return tuple(
        node
        for node in walk(*exprs, skip=is_constant)
        if is_constant(node) and not isinstance(node.op, op.Number | op.Zeros | op.Ones | op.Eye)
    )


@remembered
def _equations(
    states: tuple[Expr, ...], exprs: tuple[Expr, ...], forms: tuple[tuple[Kind, bool], ...], extents: Extents
) -> Equations:
    """With a symbol for each constant part, given its kind and whether the lanes share it."""
    symbols = [op.symbol(f"constant {index}", kind) for index, (kind, _) in enumerate(forms)]
    stand_ins = dict(zip(_constant_parts(states, exprs), symbols, strict=True))
    shared = tuple(symbol for symbol, (_, is_shared) in zip(symbols, forms, strict=True) if is_shared)
    own = tuple(symbol for symbol in symbols if symbol not in shared)
    return Equations(states, tuple(substitute(expr, stand_ins) for expr in exprs), shared, own, extents)


def is_masked_outer(node: Expr) -> bool:
    """Whether this is triu(u v') or tril(u v'). A product with it is a running sum."""
    if not isinstance(node.op, op.Mask) or (node.op.low is None) == (node.op.high is None):
        return False
    (inner,) = node.args
    return isinstance(inner.op, op.MatMul) and inner.args[0].shape[1] == 1


def _distributed(node: Expr) -> Expr:
    """A @ (D + c triu(u v')) as A @ D + c A @ triu(u v'), where D is diagonal."""
    if not isinstance(node.op, op.MatMul):
        return node
    terms = op.summands(node.args[1])
    dense = [term for term in terms if not term.is_diagonal]
    if dense and all(is_masked_outer(op.coefficient(term)[1]) for term in dense):
        return op.add(*(op.matmul(node.args[0], term) for term in terms))
    return node
