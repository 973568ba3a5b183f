"""Exact values at concrete sizes: only real ones, and with signs that are settled and never rounded."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sympy
from sympy.core.evalf import PrecisionExhausted

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.proof.enclosures import Enclosed, bounds, enclosed, midpoint
from hebbflow.symbolic.tree import Array, Expr, Sizes, walk

Values = Mapping[str, Array]

LARGEST_EXPONENT = 1000
"""An instance that would raise e, or anything else, past this is passed over."""
DIGITS = 30

_rational = np.frompyfunc(lambda v: v if isinstance(v, sympy.Basic) else sympy.Rational(v), 1, 1)
_expanded = np.frompyfunc(lambda v: v if v.is_Rational else sympy.expand_mul(v), 1, 1)
_ACCEPTED = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}


class NoValueError(Exception):
    """An expression has no real value on this instance."""


class UnsettledError(Exception):
    """A number could not be told from zero, nor shown to be zero."""


def exactly(array: Any) -> Array:
    """An array of SymPy numbers."""
    result: Array = _rational(np.asarray(array).astype(object))
    return result


def unknowns(kind: Kind, sizes: Sizes) -> Array:
    """A real symbol for each free entry."""
    return np.array([sympy.Dummy(real=True) for _ in kind.free_entries(sizes)[0]], object)


def sign_of(number: sympy.Expr) -> int:
    if number.is_Rational:
        return int(number.p > 0) - int(number.p < 0)
    if number.has(Enclosed):
        return _sign_between_bounds(sympy.expand(number))
    try:
        rough, fine = (number.evalf(digits, strict=True) for digits in (DIGITS, 2 * DIGITS))
        if fine.is_Float and fine and abs(rough / fine - 1) < 10.0 ** (5 - DIGITS):
            return 1 if fine > 0 else -1
    except PrecisionExhausted:
        pass
    numerator = sympy.together(sympy.expand_log(number, factor=True).rewrite(sympy.tanh, sympy.exp))
    numerator = sympy.expand(sympy.numer(numerator))
    if numerator == 0 or (not numerator.has(sympy.Function) and _is_algebraic_zero(numerator)):
        return 0
    raise UnsettledError


def _sign_between_bounds(number: sympy.Expr) -> int:
    found = bounds(number)
    if not found or (low := sign_of(found[0])) != sign_of(found[1]):
        raise UnsettledError
    return low


def _is_algebraic_zero(number: sympy.Expr) -> bool:
    try:
        return bool(sympy.minimal_polynomial(number).is_Symbol)
    except (sympy.polys.polyerrors.NotAlgebraic, NotImplementedError):
        return False


def signs(array: Array) -> set[int]:
    return {sign_of(number) for number in array.flat}


def is_nonzero(array: Array) -> bool:
    """One entry that is seen not to be 0 is enough, whether or not the others can be settled."""
    unsettled = False
    for number in array.flat:
        try:
            if sign_of(number):
                return True
        except UnsettledError:
            unsettled = True
    if unsettled:
        raise UnsettledError
    return False


def evaluate(exprs: Iterable[Expr], sizes: Sizes, values: Values) -> dict[Expr, Array]:
    """The value of every node, but for an E(...) and whatever holds one.

    Every entry of every part must be defined, even one that a mask then hides.
    """
    done: dict[Expr, Array] = {}
    for node in walk(*exprs):
        if isinstance(node.op, op.Symbol):
            done[node] = values[node.op.name]
        elif not isinstance(node.op, op.Mean) and all(arg in done for arg in node.args):
            done[node] = _value(node, sizes, [done[arg] for arg in node.args])
    return done


def holds(condition: Expr, sizes: Sizes, values: Values) -> bool:
    value = evaluate([condition], sizes, values).get(condition)
    return value is not None and bool(value[0, 0])


def _value(node: Expr, sizes: Sizes, args: list[Array]) -> Array:
    match node.op:
        case op.Compare(relation):
            return np.array([[signs(args[0] - args[1]) <= _ACCEPTED[relation]]])
        case op.Logical():
            return node.op.numpy(node, sizes)(*args)
        case op.Quadrature():
            if (means := enclosed(node.op, args)) is None:
                raise UnsettledError
            return means
        case op.Abs() | op.Sign():
            sides = exactly(np.frompyfunc(sign_of, 1, 1)(args[0]))
            return sides * args[0] if isinstance(node.op, op.Abs) else sides
        case op.Maximum():
            return np.where(np.frompyfunc(sign_of, 1, 1)(args[0] - args[1]).astype(int) > 0, *args)
    if not _is_defined(node, args):
        raise NoValueError
    try:
        result: Array = _expanded(exactly(node.op.sympy(node, sizes, *args)))
    except ZeroDivisionError:
        raise NoValueError from None
    except ValueError:  # SymPy 1.14 fails on the roots of some large numbers
        raise UnsettledError from None
    return result


def _is_defined(node: Expr, args: list[Array]) -> bool:
    match node.op:
        case op.Div():
            return 0 not in signs(args[1])
        case op.Sqrt():
            return -1 not in signs(args[0])
        case op.Log():
            return signs(args[0]) == {1}
        case op.Exp() | op.Tanh():
            return all(abs(midpoint(number).evalf()) < LARGEST_EXPONENT for number in args[0].flat)
        case op.Pow():
            return all(_has_power(base, exponent) for base, exponent in np.broadcast(*args))
        case op.Inv() if not all(number.is_Rational for number in args[0].flat):
            return sign_of(sympy.expand(sympy.Matrix(args[0]).det(method="berkowitz"))) != 0
    return True


def _has_power(base: sympy.Expr, exponent: sympy.Expr) -> bool:
    if exponent.is_Integer and 0 <= exponent.p < LARGEST_EXPONENT:
        return True
    if abs(midpoint(exponent).evalf()) >= LARGEST_EXPONENT:
        return False
    side = sign_of(base)
    return side > 0 or (sign_of(exponent) > 0 if side == 0 else bool(exponent.is_Integer))
