"""Forward derivatives of expressions, as expressions."""

from __future__ import annotations

from collections.abc import Mapping

from hebbflow.symbolic.operations import ONE, broadcast, is_zero, zeros
from hebbflow.symbolic.tree import Expr, walk


def tangent(expr: Expr, directions: Mapping[Expr, Expr]) -> Expr:
    """The derivative of `expr` as each symbol moves in its direction."""
    d = dict(directions)
    for node in walk(expr):
        if node not in d:
            changes = [d[arg] for arg in node.args]
            moves = not all(map(is_zero, changes))
            d[node] = broadcast(node.op.tangent(node, *changes), node.shape) if moves else zeros(node.shape)
    return d[expr]


def derivative(expr: Expr, variable: Expr) -> Expr:
    """The derivative by a scalar symbol."""
    return tangent(expr, {variable: ONE})
