"""Where a scalar function of u and v can change sign or jump, as far as its structure shows.

A derivative under an integral misses a jump, and y/abs(y) has one as surely as sign(y).
"""

from __future__ import annotations

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.derivative import derivative
from hebbflow.symbolic.tree import Expr, walk

_NORMALS = frozenset({"u", "v"})
_UNKNOWN, _NOT_NEGATIVE, _POSITIVE = range(3)


def smooth_derivative(body: Expr, variable: Expr) -> Expr | None:
    """The derivative, or None if the body may jump as the variable changes."""
    if any(variable.symbols <= node.symbols and _may_jump(node, variable) for node in walk(body)):
        return None
    return derivative(body, variable)


def switches(body: Expr, corners_only: bool = False) -> list[Expr]:
    """Expressions whose roots, away from u = 0 and v = 0, are where the body can change quickly."""
    found: dict[Expr, None] = {}
    kinds = (op.Abs, op.Sign, op.Maximum) if corners_only else (op.Function, op.Pow)
    for node in walk(body):
        if isinstance(node.op, kinds):
            argument = op.sub(*node.args) if isinstance(node.op, op.Maximum) else node.args[0]
            if not _keeps_sign(argument):
                found[argument] = None
    return list(found)


def _may_jump(node: Expr, variable: Expr) -> bool:
    match node.op:
        case op.Div():
            divisor = node.args[1]
        case op.Log():
            divisor = node.args[0]
        case op.Pow() if (op.value_of(node.args[1]) or 0) <= 0:
            divisor = node.args[0]
        case _:
            return isinstance(node.op, op.Sign)
    if not (variable.symbols <= divisor.symbols and divisor.symbols & _NORMALS):
        return False
    # u/sqrt(c + u**2) jumps when c is 0. With no root or corner, such a zero is a pole, which has no mean.
    has_roots = any(
        part.symbols & _NORMALS
        and isinstance(part.op, op.Abs | op.Maximum | op.Sqrt | op.Pow)
        and not op.natural_exponent(part)
        for part in walk(node if isinstance(node.op, op.Pow) else divisor)
    )
    return _lower_bound(divisor, _UNKNOWN if has_roots else _POSITIVE) != _POSITIVE


def _keeps_sign(expr: Expr) -> bool:
    """Whether an expression has no root but at u = 0 or v = 0."""
    if not expr.symbols & _NORMALS or not expr.args or isinstance(expr.op, op.Exp):
        return True
    if isinstance(expr.op, op.Mul | op.Div | op.Pow | op.Tanh | op.Abs | op.Sign | op.Sqrt) and all(
        map(_keeps_sign, expr.args)
    ):
        return True
    return _lower_bound(expr, _UNKNOWN) != _UNKNOWN


def _lower_bound(expr: Expr, constants: int) -> int:
    """What is known of the sign of a sum such as 1 + u**2, given what is taken of its constants' signs."""
    known: dict[Expr, int] = {}
    for node in walk(expr):
        parts = [known[arg] for arg in node.args]
        match node.op:
            case op.Number(value):
                known[node] = _POSITIVE if value > 0 else _UNKNOWN if value else _NOT_NEGATIVE
            case op.Symbol():
                known[node] = _UNKNOWN if node in op.NORMALS else constants
            case op.Exp():
                known[node] = _POSITIVE
            case op.Add():
                known[node] = min(parts) and max(parts)
            case op.Mul() | op.Div() | op.Tanh() | op.Sign():
                known[node] = min(parts)
            case op.Maximum():
                known[node] = max(parts)
            case op.Pow() if (op.natural_exponent(node) or 1) % 2:
                known[node] = parts[0]
            case op.Pow() | op.Abs() | op.Sqrt():
                known[node] = max(parts[0], _NOT_NEGATIVE)
            case _:
                known[node] = _UNKNOWN
    return known[expr]
