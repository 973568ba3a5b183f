"""The largest Lyapunov exponent, as more states of the same system.

A unit tangent v moves with the state and is kept at length 1. One more state sums the logarithm of the
growth that this takes out.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hebbflow.dynamics.engine.equations import kind_of
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.derivative import tangent
from hebbflow.symbolic.tree import Array, Expr

GROWTH = op.symbol("the growth")

System = tuple[list[Expr], list[Expr]]
"""States, and an expression for each."""


def with_flow_tangent(states: Sequence[Expr], sides: Sequence[Expr]) -> System:
    """dv/dt = J v - g v, and the growth rate is g = v'J v / v'v."""
    v, Jv = _tangents(states, sides)
    rate = op.div(_dot(v, Jv), _dot(v, v))
    turning = [op.sub(image, op.mul(rate, part)) for part, image in zip(v, Jv, strict=True)]
    return [*states, *v, GROWTH], [*sides, *turning, rate]


def with_map_tangent(states: Sequence[Expr], following: Sequence[Expr]) -> System:
    """v becomes J v / |J v|. Once J v is 0 it stays so, and the growth is minus infinity."""
    v, Jv = _tangents(states, following)
    length = op.sqrt(_dot(Jv, Jv))
    divisor = op.add(length, op.sub(op.ONE, op.sign(length)))
    turned = [op.div(image, divisor) for image in Jv]
    return [*states, *v, GROWTH], [*following, *turned, op.add(GROWTH, op.log(length))]


def tangent_start(size: int) -> Array:
    """A direction that no symmetry of a rule favours, and no growth yet."""
    direction = np.random.default_rng(0).standard_normal(size)
    return np.append(direction / np.linalg.norm(direction), 0.0)


def _tangents(states: Sequence[Expr], exprs: Sequence[Expr]) -> System:
    v = [op.symbol(f"tangent {index}", kind_of(state)) for index, state in enumerate(states)]
    return v, [tangent(expr, dict(zip(states, v, strict=True))) for expr in exprs]


def _dot(a: Sequence[Expr], b: Sequence[Expr]) -> Expr:
    return op.add(*(op.total(op.mul(left, right)) for left, right in zip(a, b, strict=True)))
