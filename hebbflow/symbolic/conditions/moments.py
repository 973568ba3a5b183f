"""Gaussian means that have a closed form: those of sign, abs and maximum(y, 0), times powers of y."""

from __future__ import annotations

import math

import sympy

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging.symmetry import is_odd, piecewise_mean
from hebbflow.symbolic.tree import Expr, substitute

MEAN_SIZE = sympy.Symbol(repr(math.sqrt(2 / math.pi)))
"""E|z| for a standard normal z. The language has no pi, so its digits are its name."""

_VARIANCE = op.symbol("the variance")


def integrated(node: Expr) -> Expr:
    """A Quadrature in closed form, if it has one. Else the node itself."""
    if not isinstance(node.op, op.Quadrature) or node.op.along is not None:
        return node
    if is_odd(node.op.body):
        return op.zeros(node.shape)
    if node.op.variables != 1 or not (parts := piecewise_mean(node.op.body, _VARIANCE)):
        return node
    mean = op.add(parts[0], op.mul(parts[1], op.symbol(MEAN_SIZE.name), op.sqrt(_VARIANCE)))
    variance, *constants = node.args
    values = {_VARIANCE: variance, **{op.symbol(f"p{k}"): value for k, value in enumerate(constants)}}
    return op.broadcast(substitute(mean, values), node.shape)
