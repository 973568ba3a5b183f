"""Products in index notation, and the way back from them to matrix expressions.

A network is a product of factors, each a matrix expression with an index for its rows and one for its
columns, summed over every index that is not open. Masks, diagonals and traces are all plain factors here,
so one pairing of the inputs serves every way that a rule can combine them.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.ordering import product
from hebbflow.symbolic.tree import Expr, Size


class NotAveraged(HebbflowError):
    """The average has no closed form here, and no integral that can be taken accurately."""


@dataclass(frozen=True, eq=False)
class Index:
    size: Size


def new_index(size: Size) -> Index | None:
    """An axis of length 1 needs no index."""
    return None if size == 1 else Index(size)


class Factor(NamedTuple):
    expr: Expr
    row: Index | None = None
    column: Index | None = None

    @property
    def indices(self) -> tuple[Index, ...]:
        return tuple(dict.fromkeys(index for index in (self.row, self.column) if index is not None))

    def oriented(self, first: Index | None) -> Expr:
        """The matrix or column whose rows run along `first`."""
        if self.row is self.column and self.row is not None:
            return op.diagonal(self.expr)
        return self.expr if self.row is first else product(op.transpose(self.expr))


def at(expr: Expr, row: Index | None, column: Index | None) -> Factor:
    """A factor. A scalar that broadcasts has no indices."""
    return Factor(expr, None if expr.shape[0] == 1 else row, None if expr.shape[1] == 1 else column)


def contract(
    network: Iterable[Factor], summed: Iterable[Index], row: Index | None, column: Index | None
) -> Expr:
    """The matrix expression for a network, by summing one index at a time."""
    factors, summed = list(network), list(summed)
    while summed:
        index = min(summed, key=lambda index: len(_neighbours(factors, index)))
        summed.remove(index)
        others = _neighbours(factors, index)
        if len(others) > 2:
            raise NotAveraged("its indices are tied in a way that matrix products cannot express")
        weights = _columns(factors, index)
        links = [_link(factors, other, index) for other in others]
        factors = [factor for factor in factors if index not in factor.indices]
        if len(others) == 2:
            summed_out = product(links[0], *map(op.diag, weights), op.transpose(links[1]))
        elif others:
            summed_out = product(links[0], op.mul(*weights) if weights else op.ones((index.size, 1)))
        elif len(weights) > 1:
            summed_out = _inner(weights[0], op.mul(*weights[1:]))
        else:
            summed_out = _total(weights[0]) if weights else op.size_of(index.size)
        factors.append(Factor(summed_out, *others))
    return op.mul(_scalars(factors), _open(factors, row, column))


def _open(factors: Sequence[Factor], row: Index | None, column: Index | None) -> Expr:
    left, right = ([] if index is None else _columns(factors, index) for index in (row, column))
    if row is not None and column in _neighbours(factors, row):
        return product(*map(op.diag, left), _link(factors, row, column), *map(op.diag, right))
    a, b = (
        op.mul(*weights) if weights else op.ones((1 if index is None else index.size, 1))
        for index, weights in ((row, left), (column, right))
    )
    return product(a, op.transpose(b))


def _neighbours(factors: Sequence[Factor], index: Index) -> list[Index]:
    linked = (factor.indices for factor in factors if index in factor.indices)
    return list(dict.fromkeys(other for pair in linked for other in pair if other is not index))


def _columns(factors: Sequence[Factor], index: Index) -> list[Expr]:
    return _powers([factor.oriented(index) for factor in factors if factor.indices == (index,)])


def _link(factors: Sequence[Factor], row: Index, column: Index | None) -> Expr:
    """The product by element of all that joins two indices, with masks applied as masks."""
    masks: list[tuple[int | None, int | None]] = []
    matrices = []
    for factor in factors:
        if set(factor.indices) == {row, column}:
            expr = factor.expr
            if isinstance(expr.op, op.Eye):
                masks.append((0, 0))
            elif isinstance(expr.op, op.Mask) and isinstance(expr.args[0].op, op.Ones):
                low, high = expr.op.low, expr.op.high
                masks.append((low, high) if factor.row is row else (high and -high, low and -low))
            else:
                matrices.append(factor.oriented(row))
    assert column is not None
    link = op.mul(*sorted(matrices, key=repr)) if matrices else op.ones((row.size, column.size))
    if not matrices and (0, 0) in masks and row.size == column.size:
        link = op.eye(row.size)
    return functools.reduce(lambda a, bounds: op.mask(a, *bounds), masks, link)


def _powers(exprs: Sequence[Expr]) -> list[Expr]:
    """Equal factors as powers, in a standard order, so that equal terms are seen to be equal."""
    distinct = sorted(set(exprs), key=lambda expr: (expr.length, repr(expr)))
    return [op.power(expr, op.number(exprs.count(expr))) for expr in distinct]


def _scalars(factors: Sequence[Factor]) -> Expr:
    parts = [op.coefficient(factor.expr) for factor in factors if not factor.indices]
    above = [rest.args[0] if isinstance(rest.op, op.Div) else rest for _, rest in parts]
    below = [rest.args[1] for _, rest in parts if isinstance(rest.op, op.Div)]
    return op.div(
        op.mul(*(op.number(number) for number, _ in parts), *_powers(above)), op.mul(*_powers(below))
    )


def _inner(a: Expr, b: Expr) -> Expr:
    for one, other in (a, b), (b, a):
        if isinstance(one.op, op.Unit):
            return op.entry(other, one.op.index)
    return product(op.transpose(a), b)


def _total(column: Expr) -> Expr:
    if isinstance(column.op, op.Pow) and op.natural_exponent(column) == 2:
        return _inner(column.args[0], column.args[0])
    return op.trace(column.args[0]) if isinstance(column.op, op.Diagonal) else op.total(column)
