"""A Gaussian mean with no closed form, as a number that is known to lie between two bounds."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np
import sympy

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging.quadrature import Integral
from hebbflow.symbolic.tree import Array

MARGIN = 1e-5
"""The bounds' distance from the quadrature, relative to the body's root mean square: 1000 times its error."""
ROUNDING = 1e-9
"""Added to it, for a body such as 1 - tanh(u + 15)**2 whose own value has lost its digits."""

Enclosed = sympy.Function("enclosed", real=True)
"""Enclosed(low, high, name). The name tells apart two means that floating point does not."""
_MONOTONE = (sympy.Pow, sympy.log)
"""In each argument, on either side of 0."""


def enclosed(integral: op.Quadrature, args: list[Array]) -> Array | None:
    """The means at these exact arguments, or None if the quadrature cannot take them."""
    if any(number.has(Enclosed) for arg in args for number in arg.flat):
        return None
    floats = [arg.astype(float) for arg in args]
    squared = replace(integral, body=op.mul(integral.body, integral.body))
    try:
        means, margins = Integral(integral)(*floats), MARGIN * np.sqrt(Integral(squared)(*floats)) + ROUNDING
    except HebbflowError:
        return None
    if not np.isfinite(margins).all():
        return None

    def one(mean: float, margin: float, *given: sympy.Expr) -> sympy.Expr:
        name = sympy.Symbol(repr((integral.body, given)))
        return Enclosed(sympy.Rational(mean - margin), sympy.Rational(mean + margin), name)

    result: Array = np.frompyfunc(one, 2 + len(args), 1)(means, margins, *args)
    return result


def bounds(number: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr] | None:
    """By interval arithmetic, on sums, products, powers and rising functions. None if there is more to it."""
    if not number.has(Enclosed):
        return number, number
    if number.func == Enclosed:
        return number.args[0], number.args[1]
    parts = [part for arg in number.args if (part := bounds(arg))]
    if len(parts) < len(number.args):
        return None
    if number.is_Add:
        return sympy.Add(*(low for low, _ in parts)), sympy.Add(*(high for _, high in parts))
    one_sided = all(low.is_positive or high.is_negative for low, high in parts)
    if number.is_Mul or number.func in (sympy.exp, sympy.tanh) or (number.func in _MONOTONE and one_sided):
        corners = [number.func(*corner) for corner in itertools.product(*map(set, parts))]
        if all(corner.is_real for corner in corners):
            return min(corners), max(corners)
    return None


def midpoint(number: sympy.Expr) -> sympy.Expr:
    return number.replace(Enclosed, lambda low, high, _: (low + high) / 2)
