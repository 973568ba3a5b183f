"""The degree of an expression as a polynomial in one name."""

from __future__ import annotations

import math

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.tree import Expr, walk


def degree(expr: Expr, name: str = "x") -> float:
    """An upper bound, from the structure. It is infinite for what is not a polynomial."""
    found: dict[Expr, float] = {}
    for node in walk(expr, skip=lambda node: name not in node.symbols):
        found[node] = _degree(node, found) if name in node.symbols else 0
    return found[expr]


def squared_norm(node: Expr) -> Expr | None:
    """An even power of a norm or an absolute value, written as the polynomial that it is."""
    count = op.natural_exponent(node)
    if count is None or count % 2 or not isinstance(node.args[0].op, op.Norm | op.Abs):
        return None
    (a,) = node.args[0].args
    square = op.mul(a, a)
    return op.power(op.total(square) if node.is_scalar else square, op.number(count // 2))


def _degree(node: Expr, found: dict[Expr, float]) -> float:
    degrees = [found[arg] for arg in node.args]
    match node.op:
        case op.Symbol():
            return 1
        case op.Mul() | op.MatMul():
            return sum(degrees)
        case op.Div() if degrees[1] == 0:
            return degrees[0]
        case op.Pow() if count := op.natural_exponent(node):
            return count * (found[node.args[0].args[0]] if squared_norm(node) else degrees[0])
        case op.Div() | op.Pow() | op.Function() | op.Norm() | op.Inv():
            return math.inf
    return max(degrees)
