"""Powers, and the functions that act on each element."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from hebbflow.errors import HebbflowError
from hebbflow.symbolic.operations.arithmetic import (
    ByElement,
    Div,
    add,
    broadcast,
    coefficient,
    div,
    mul,
    scaled,
    sub,
)
from hebbflow.symbolic.operations.atoms import ONE, ZERO, is_zero, number, ones, value_of
from hebbflow.symbolic.tree import Array, Expr, Level, Printed, Printer, Sizes

EXPONENT_LIMIT = 100
HALF = Fraction(1, 2)


@dataclass(frozen=True)
class Pow(ByElement):
    def build(self, *args: Expr) -> Expr:
        shape = self.shape(*args)
        base, exponent = map(value_of, args)
        if exponent is not None and abs(exponent) > EXPONENT_LIMIT:
            raise HebbflowError(f"this exponent is past the limit of {EXPONENT_LIMIT}")
        if exponent == 0 or base == 1:
            return ones(shape)
        if exponent == 1:
            return args[0]
        if base is not None and exponent is not None:
            if base == 0:
                return ZERO if exponent > 0 else div(ONE, ZERO)
            if exponent.denominator == 1:
                return number(base ** int(exponent))
            if base < 0:
                raise HebbflowError("a fractional power of a negative number is not real")
        return Expr(self, args)

    def tangent(self, node: Expr, *d: Expr) -> Expr:
        a, b = node.args
        factor, quotient = coefficient(d[0])
        if isinstance(quotient.op, Div) and quotient.args[1] is a:
            # The derivative of a norm or a root has `a` below it: cancel, so that norm(w)**2 is smooth at 0.
            along_base = mul(b, power(a, sub(b, number(2))), scaled(factor, quotient.args[0]))
        else:
            along_base = mul(b, power(a, sub(b, ONE)), d[0])
        return along_base if is_zero(d[1]) else add(along_base, mul(node, log(a), d[1]))

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        count = natural_exponent(node)
        if count is not None and count <= 8:  # far quicker than np.power
            return lambda a, _: functools.reduce(operator.mul, [a] * count)
        return operator.pow

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f"{p(args[0], Level.ATOM)}**{p(args[1], Level.ATOM)}", Level.POWER

    def latex(self, p: Printer, *args: Expr) -> Printed:
        a, b = args
        mark = "" if 1 in a.shape or a.is_diagonal else r"\odot "
        return f"{p(a, Level.ATOM)}^{{{mark}{p(b, Level.OR)}}}", Level.POWER


@dataclass(frozen=True)
class Function(ByElement):
    """A function of one element."""

    name: ClassVar[str]
    sympy_name: ClassVar[str]
    template: ClassVar[str]

    def exactly(self, value: Fraction) -> Fraction | int | None:
        """The value at a number, if it is rational."""
        raise NotImplementedError

    def slope(self, node: Expr) -> Expr:
        raise NotImplementedError

    def build(self, *args: Expr) -> Expr:
        value = Fraction(0) if is_zero(args[0]) else value_of(args[0])
        result = None if value is None else self.exactly(value)
        return Expr(self, args) if result is None else broadcast(number(result), args[0].shape)

    def tangent(self, node: Expr, *d: Expr) -> Expr:
        return mul(self.slope(node), d[0])

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        function: np.ufunc = getattr(np, self.name)
        return function

    def sympy(self, node: Expr, sizes: Sizes, *values: Array) -> Array:
        import sympy

        result: Array = np.frompyfunc(getattr(sympy, self.sympy_name), len(values), 1)(*values)
        return result

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f"{self.name}({', '.join(p(arg, Level.OR) for arg in args)})", Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return self.template % ", ".join(p(arg, Level.OR) for arg in args), Level.ATOM


@dataclass(frozen=True)
class Sqrt(Function):
    name = sympy_name = "sqrt"
    template = r"\sqrt{%s}"

    def exactly(self, value: Fraction) -> Fraction | None:
        if value < 0:
            raise HebbflowError("the root of a negative number is not real")
        root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
        return root if root * root == value else None

    def slope(self, node: Expr) -> Expr:
        return div(number(HALF), node)


@dataclass(frozen=True)
class Exp(Function):
    name = sympy_name = "exp"
    template = r"\exp\left(%s\right)"

    def exactly(self, value: Fraction) -> int | None:
        return 1 if value == 0 else None

    def slope(self, node: Expr) -> Expr:
        return node


@dataclass(frozen=True)
class Log(Function):
    name = sympy_name = "log"
    template = r"\log\left(%s\right)"

    def exactly(self, value: Fraction) -> int | None:
        if value <= 0:
            raise HebbflowError(f"the logarithm of {value} is not a real number")
        return 0 if value == 1 else None

    def slope(self, node: Expr) -> Expr:
        return div(ONE, node.args[0])


@dataclass(frozen=True)
class Tanh(Function):
    name = sympy_name = "tanh"
    template = r"\tanh\left(%s\right)"

    def exactly(self, value: Fraction) -> int | None:
        return 0 if value == 0 else None

    def slope(self, node: Expr) -> Expr:
        return sub(ONE, power(node, number(2)))


@dataclass(frozen=True)
class Abs(Function):
    name, sympy_name = "abs", "Abs"
    template = r"\left|%s\right|"

    def exactly(self, value: Fraction) -> Fraction:
        return abs(value)

    def slope(self, node: Expr) -> Expr:
        return sign(node.args[0])


@dataclass(frozen=True)
class Sign(Function):
    name = sympy_name = "sign"
    template = r"\mathrm{sign}\left(%s\right)"

    def exactly(self, value: Fraction) -> int:
        return (value > 0) - (value < 0)

    def slope(self, node: Expr) -> Expr:
        return ZERO


@dataclass(frozen=True)
class Maximum(Function):
    name, sympy_name = "maximum", "Max"
    template = r"\max\left(%s\right)"

    def build(self, *args: Expr) -> Expr:
        a, b = map(value_of, args)
        return Expr(self, args) if a is None or b is None else number(max(a, b))

    def tangent(self, node: Expr, *d: Expr) -> Expr:
        # max(a, b) = (a + b + |a - b|)/2
        side = sign(sub(*node.args))
        return scaled(HALF, add(mul(add(ONE, side), d[0]), mul(sub(ONE, side), d[1])))


def power(base: Expr, exponent: Expr) -> Expr:
    return Pow().build(base, exponent)


def natural_exponent(expr: Expr) -> int | None:
    """k, if the expression is a power with a whole exponent k > 0."""
    exponent: Any = value_of(expr.args[1]) if isinstance(expr.op, Pow) else None
    return int(exponent) if exponent is not None and exponent > 0 and exponent.denominator == 1 else None


sqrt = Sqrt().build
exp = Exp().build
log = Log().build
tanh = Tanh().build
absolute = Abs().build
sign = Sign().build
maximum = Maximum().build
