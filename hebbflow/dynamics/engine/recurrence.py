"""The recurrence for the Taylor coefficients of a polynomial flow, at the level of its matrices.

If z(t) is the sum of z_k t^k, then z_(k+1) = f_k/(k + 1). A linear operation acts on each order by itself,
a constant has order 0 alone, and a product's coefficient is the sum of a_l b_(k-l).
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from hebbflow.dynamics.engine.equations import Equations
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.ordering import factors, flipped
from hebbflow.symbolic.tree import Expr, dimensions, rewrite, walk

AT_ZERO = op.symbol("whether the order is 0")

ORDERS = range(6, 21)
LINEAR = (op.Add, op.Transpose, op.Mask, op.Diag, op.Diagonal, op.Trace, op.Sum, op.Entry, op.Stack)


@dataclass(frozen=True)
class Recurrence:
    equations: Equations
    """Read order by order, they give f_k."""
    products: tuple[Expr, ...]
    """The nodes whose factors both vary, inner ones first."""
    mirrored: frozenset[Expr]
    """Those, like W'QW and w * w, in which a_j b_l is the mirror image of a_l b_j: half the terms do."""

    @property
    def multiplications(self) -> int:
        """In one term of every product."""
        sizes, count = self.equations.sizes, 0
        for node in self.products:
            rows, columns = dimensions(node.shape, sizes)
            is_full = isinstance(node.op, op.MatMul) and not any(arg.is_diagonal for arg in node.args)
            count += rows * columns * (dimensions(node.args[0].shape, sizes)[1] if is_full else 1)
        return count


def order_for(rtol: float) -> int:
    """The order that reaches a tolerance with about the least work."""
    return min(max(round(2 - math.log10(rtol)), ORDERS[0]), ORDERS[-1])


def recurrence(equations: Equations) -> Recurrence | None:
    """The recurrence, if the expressions are polynomials in the states."""
    names = frozenset[str]().union(*(state.symbols for state in equations.states))

    def varies(node: Expr) -> bool:
        return not names.isdisjoint(node.symbols)

    def by_order(node: Expr) -> Expr:
        return node if varies(node) else op.mul(AT_ZERO, node)

    def with_constants_marked(node: Expr) -> Expr:
        is_affine = isinstance(node.op, op.Add | op.Stack) and varies(node)
        return node.op.build(*map(by_order, node.args)) if is_affine else node

    exprs = [rewrite(expr, _as_products) for expr in equations.exprs]
    for node in filter(varies, walk(*exprs)):
        is_scaling = isinstance(node.op, op.Div) and not varies(node.args[1])
        if not (is_scaling or isinstance(node.op, (op.Symbol, op.Mul, op.MatMul, *LINEAR))):
            return None
    exprs = [by_order(rewrite(expr, with_constants_marked)) for expr in exprs]
    products = (node for node in walk(*exprs) if isinstance(node.op, op.Mul | op.MatMul))
    both_vary = tuple(node for node in products if all(map(varies, node.args)))

    def is_mirrored(node: Expr) -> bool:
        if isinstance(node.op, op.Mul):
            return node.args[0] is node.args[1]
        left, right = map(factors, node.args)
        return flipped(left + right) == left + right and sum(map(varies, left)) == sum(map(varies, right))

    mirrored = frozenset(filter(is_mirrored, both_vary))
    return Recurrence(replace(equations, exprs=tuple(exprs)), both_vary, mirrored)


def _as_products(node: Expr) -> Expr:
    """Whole powers, and even powers of a norm, by repeated squaring."""
    count = op.natural_exponent(node)
    if count is None:
        return node
    base = node.args[0]
    if isinstance(base.op, op.Norm) and count % 2 == 0:
        base, count = op.total(op.mul(base.args[0], base.args[0])), count // 2
    result = base
    for bit in f"{count:b}"[1:]:
        result = op.mul(result, result, *[base] * int(bit))
    return result
