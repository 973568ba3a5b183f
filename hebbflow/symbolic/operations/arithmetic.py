"""Sums, products, quotients and transposes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from hebbflow.errors import HebbflowError
from hebbflow.symbolic.operations.atoms import ONE, Eye, Ones, is_zero, number, ones, value_of, zeros
from hebbflow.symbolic.tree import (
    SCALAR,
    Array,
    Expr,
    Level,
    Operation,
    Printed,
    Printer,
    Shape,
    Sizes,
    describe,
)


@dataclass(frozen=True)
class ByElement(Operation):
    """An operation on matching entries of its arguments. Only scalars broadcast."""

    by_element = True

    def shape(self, *args: Expr) -> Shape:
        shapes = list(dict.fromkeys(arg.shape for arg in args if not arg.is_scalar))
        if len(shapes) > 1:
            raise HebbflowError(
                f"the shapes {describe(shapes[0])} and {describe(shapes[1])} do not match, "
                "and only scalars broadcast"
            )
        return shapes[0] if shapes else SCALAR


@dataclass(frozen=True)
class Add(ByElement):
    def is_diagonal(self, *args: Expr) -> bool:
        return all(arg.is_diagonal for arg in args)

    def build(self, *args: Expr) -> Expr:
        shape = self.shape(*args)
        terms = [term for arg in args for term in summands(arg) if not is_zero(term)]
        numbers = [value for term in terms if (value := value_of(term)) is not None]
        if len(numbers) > 1:
            terms = [term for term in terms if value_of(term) is None]
            terms += [number(total)] if (total := sum(numbers)) else []
        if not terms:
            return zeros(shape)
        return broadcast(terms[0] if len(terms) == 1 else Expr(self, tuple(terms)), shape)

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return operator.add if len(node.args) == 2 else lambda *terms: functools.reduce(operator.add, terms)

    def text(self, p: Printer, *args: Expr) -> Printed:
        parts = [p(args[0], Level.SUM)]
        for term in args[1:]:
            negative = coefficient(term)[0] < 0
            parts += ["-" if negative else "+", p(neg(term) if negative else term, Level.PRODUCT)]
        return " ".join(parts), Level.SUM

    latex = text


@dataclass(frozen=True)
class Mul(ByElement):
    """The product by element. A number, if there is one, is the first argument of the outermost product."""

    def is_diagonal(self, *args: Expr) -> bool:
        return any(arg.is_diagonal for arg in args)

    def build(self, *args: Expr) -> Expr:
        shape = self.shape(*args)
        (p, a), (q, b) = map(coefficient, args)
        if is_zero(a) or is_zero(b) or p * q == 0:
            return zeros(shape)
        if b.is_scalar and not a.is_scalar:
            a, b = b, a
        for one, other in (a, b), (b, a):
            if one is ONE or (isinstance(one.op, Ones) and other.shape == shape):
                return scaled(p * q, other)
            if isinstance(one.op, Div) and one.args[0] is ONE:
                return scaled(p * q, div(other, one.args[1]))
        return scaled(p * q, Expr(self, (a, b)))

    def tangent(self, node: Expr, *d: Expr) -> Expr:
        a, b = node.args
        return add(mul(d[0], b), mul(a, d[1]))

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return operator.mul

    def _printed(self, p: Printer, a: Expr, b: Expr, times: str) -> Printed:
        if (value := value_of(a)) is not None and value < 0:
            return f"-{p(scaled(-value, b), Level.PRODUCT)}", Level.SUM
        # s * A @ B needs no brackets, since a scalar moves through any product.
        open_right = a.is_scalar and not (b.is_scalar and isinstance(b.op, MatMul))
        left = p(a, Level.POWER if isinstance(a.op, MatMul) else Level.PRODUCT)
        return f"{left}{times}{p(b, Level.PRODUCT if open_right else Level.POWER)}", Level.PRODUCT

    def text(self, p: Printer, *args: Expr) -> Printed:
        return self._printed(p, args[0], args[1], " * ")

    def paper(self, p: Printer, *args: Expr) -> Printed:
        a, b = args
        is_plain = a.is_scalar and "/" not in p(a, Level.PRODUCT)
        return self._printed(p, a, b, " " if is_plain and not p(b, Level.PRODUCT)[0].isdigit() else " * ")

    def latex(self, p: Printer, *args: Expr) -> Printed:
        a, b = args
        digits_meet = a.is_scalar and p(b, Level.PRODUCT)[0].isdigit()
        return self._printed(p, a, b, r" \cdot " if digits_meet else r" \, " if a.is_scalar else r" \odot ")


@dataclass(frozen=True)
class Div(ByElement):
    def is_diagonal(self, *args: Expr) -> bool:
        return args[0].is_diagonal

    def build(self, *args: Expr) -> Expr:
        shape = self.shape(*args)
        (p, a), (q, b) = map(coefficient, args)
        if q == 0 or is_zero(b):
            raise HebbflowError("this divides by zero")
        if p == 0 or is_zero(a):
            return zeros(shape)
        return scaled(p / q, a if b is ONE else Expr(self, (a, b)))

    def tangent(self, node: Expr, *d: Expr) -> Expr:
        return div(sub(d[0], mul(node, d[1])), node.args[1])

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return operator.truediv

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f"{p(args[0], Level.PRODUCT)} / {p(args[1], Level.POWER)}", Level.PRODUCT

    def latex(self, p: Printer, *args: Expr) -> Printed:
        if not args[1].is_scalar and not args[0].is_scalar:
            return rf"{p(args[0], Level.POWER)} \oslash {p(args[1], Level.POWER)}", Level.PRODUCT
        return rf"\frac{{{p(args[0], Level.OR)}}}{{{p(args[1], Level.OR)}}}", Level.PRODUCT


@dataclass(frozen=True)
class MatMul(Operation):
    def shape(self, *args: Expr) -> Shape:
        a, b = args
        if a.shape[1] != b.shape[0]:
            raise HebbflowError(f"{describe(a.shape)} @ {describe(b.shape)}: the inner sizes differ")
        return a.shape[0], b.shape[1]

    def is_diagonal(self, *args: Expr) -> bool:
        return all(arg.is_diagonal for arg in args)

    def build(self, *args: Expr) -> Expr:
        if any(arg.is_scalar for arg in args):
            return mul(*args)
        shape = self.shape(*args)
        (p, a), (q, b) = map(coefficient, args)
        if is_zero(a) or is_zero(b):
            return zeros(shape)
        return scaled(
            p * q, b if isinstance(a.op, Eye) else a if isinstance(b.op, Eye) else Expr(self, (a, b))
        )

    def tangent(self, node: Expr, *d: Expr) -> Expr:
        a, b = node.args
        return add(matmul(d[0], b), matmul(a, d[1]))

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        if node.args[0].shape[1] == 1:
            return operator.mul
        return _times_columns if node.shape[1] == 1 else operator.matmul

    def _printed(self, p: Printer, args: tuple[Expr, ...], times: str) -> Printed:
        a, b = args
        left = p(a, Level.POWER if isinstance(a.op, Mul) and not a.args[0].is_scalar else Level.PRODUCT)
        return f"{left}{times}{p(b, Level.PRODUCT if _is_chain(b) else Level.POWER)}", Level.PRODUCT

    def text(self, p: Printer, *args: Expr) -> Printed:
        return self._printed(p, args, " @ ")

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return self._printed(p, args, " ")

    paper = latex


@dataclass(frozen=True)
class Transpose(Operation):
    def shape(self, *args: Expr) -> Shape:
        return args[0].shape[1], args[0].shape[0]

    def is_diagonal(self, *args: Expr) -> bool:
        return args[0].is_diagonal

    def build(self, *args: Expr) -> Expr:
        p, a = coefficient(args[0])
        if a.is_scalar or isinstance(a.op, Eye):
            return args[0]
        if is_zero(a):
            return zeros(self.shape(a))
        if isinstance(a.op, Ones):
            return scaled(p, ones(self.shape(a)))
        return scaled(p, a.args[0] if isinstance(a.op, Transpose) else Expr(self, (a,)))

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return operator.attrgetter("mT")

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f"{p(args[0], Level.ATOM)}.T", Level.ATOM

    def paper(self, p: Printer, *args: Expr) -> Printed:
        return f"{p(args[0], Level.ATOM)}'", Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        from hebbflow.symbolic.operations.matrices import Inv

        (a,) = args
        base, minus = (a.args[0], "-") if isinstance(a.op, Inv) else (a, "")
        return rf"{p(base, Level.ATOM)}^{{{minus}\top}}", Level.POWER


def add(*terms: Expr) -> Expr:
    return Add().build(*terms)


def neg(a: Expr) -> Expr:
    return scaled(-1, a)


def sub(a: Expr, b: Expr) -> Expr:
    return add(a, neg(b))


def mul(*factors: Expr) -> Expr:
    return functools.reduce(Mul().build, factors) if factors else ONE


def div(a: Expr, b: Expr) -> Expr:
    return Div().build(a, b)


def matmul(*factors: Expr) -> Expr:
    return functools.reduce(MatMul().build, factors)


def transpose(a: Expr) -> Expr:
    return Transpose().build(a)


def summands(expr: Expr) -> tuple[Expr, ...]:
    return expr.args if isinstance(expr.op, Add) else (expr,)


def coefficient(expr: Expr) -> tuple[Fraction, Expr]:
    """The expression as a number times the rest."""
    if (value := value_of(expr)) is not None:
        return value, ONE
    if isinstance(expr.op, Mul) and (value := value_of(expr.args[0])) is not None:
        return value, expr.args[1]
    return Fraction(1), expr


def scaled(factor: int | Fraction, expr: Expr) -> Expr:
    """A number times an expression."""
    own, rest = coefficient(expr)
    factor = factor * own
    if factor == 0 or is_zero(rest):
        return zeros(expr.shape)
    if rest is ONE:
        return number(factor)
    return rest if factor == 1 else Expr(Mul(), (number(factor), rest))


def broadcast(expr: Expr, shape: Shape) -> Expr:
    """A scalar spread over a shape. Anything that has the shape already stays as it is."""
    return expr if expr.shape == shape else mul(expr, ones(shape))


def _is_chain(expr: Expr) -> bool:
    """Whether the expression prints as matrix products alone, so that it needs no brackets within one."""
    while isinstance(expr.op, MatMul):
        expr = expr.args[0]
    return not isinstance(expr.op, Mul | Div)


def _times_columns(a: Array, b: Array) -> Array:
    """a @ b for columns b. A leading axis that only b has becomes one large product, not many small ones."""
    product: Array = (a @ b.swapaxes(0, -1)[0])[None].swapaxes(0, -1) if b.ndim > a.ndim else a @ b
    return product
