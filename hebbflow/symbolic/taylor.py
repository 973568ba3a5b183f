"""Taylor expansions: of functions that act on each element, and of anything in a scalar."""

from __future__ import annotations

import functools
import numbers
from dataclasses import dataclass
from fractions import Fraction

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.derivative import derivative
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.tree import Expr, substitute, walk

ORDER_LIMIT = 15
LENGTH_LIMIT = 100_000
"""Nodes in one coefficient."""


@dataclass(frozen=True)
class _Random(op.Symbol):
    """A name for something that depends on x, so that E(...) keeps its hold on it."""

    def symbols(self, *args: Expr) -> frozenset[str]:
        return frozenset({self.name, "x"})


def stand_in(name: str, value: Expr) -> Expr:
    """A symbol to expand in, in place of this value."""
    return Expr((_Random if "x" in value.symbols else op.Symbol)(name, Kind.general(value.shape)))


def varying(function: Expr, variable: Expr) -> list[Expr]:
    """The parts that change with the variable. An average does not change with a sample's output."""
    found: dict[Expr, None] = {}
    for node in walk(function, skip=lambda node: node is variable or not variable.symbols <= node.symbols):
        if node is variable or (variable.symbols <= node.symbols and not found.keys().isdisjoint(node.args)):
            found[node] = None
    return list(found)


def acts_by_element(function: Expr, variable: Expr) -> bool:
    """Whether each entry of `function` uses only the matching entry of `variable`."""
    return all(node is variable or node.op.by_element for node in varying(function, variable))


def require_order(order: int) -> None:
    if isinstance(order, bool) or not isinstance(order, numbers.Integral) or not 0 <= order <= ORDER_LIMIT:
        raise HebbflowError(f"the order of a series is a whole number from 0 to {ORDER_LIMIT}")


def taylor(function: Expr, variable: Expr, order: int) -> Expr:
    """The expansion about `variable` = 0, up to and including that order."""
    require_order(order)
    if not (variable.is_scalar or acts_by_element(function, variable)):
        raise HebbflowError(
            "a series needs a function that acts on each element by itself, or a scalar variable"
        )
    t = op.symbol("the variable of a series")

    @functools.cache
    def coefficient(node: Expr, k: int) -> Expr:
        found = op.broadcast(term(node, k), node.shape)
        if found.length > LENGTH_LIMIT:
            raise HebbflowError(f"its coefficient of order {k} is past the limit of {LENGTH_LIMIT} terms")
        return found

    def term(node: Expr, k: int) -> Expr:
        if not t.symbols <= node.symbols:
            return op.ZERO if k else node
        if node is t:
            return op.ONE if k == 1 else op.ZERO
        match node.op, node.args:
            case op.Mul() | op.MatMul(), (a, b):
                return op.add(
                    *(node.op.build(coefficient(a, j), coefficient(b, k - j)) for j in range(k + 1))
                )
            case op.Div(), (a, b):  # from a = node * b
                known = (op.mul(coefficient(node, j), coefficient(b, k - j)) for j in range(k))
                return op.div(op.add(coefficient(a, k), *map(op.neg, known)), coefficient(b, 0))
            case op.Abs() | op.Sign() | op.Norm(), (a,) if op.is_zero(coefficient(a, 0)):
                raise HebbflowError("it has a corner or a jump there")
            case op.Maximum(), (a, b) if _are_equal(coefficient(a, 0), coefficient(b, 0)):
                raise HebbflowError("it has a corner there")
        if k == 0 or not isinstance(node.op, op.Function | op.Pow | op.Norm | op.Inv):  # the rest are linear
            return node.op.build(*(coefficient(arg, k) for arg in node.args))
        coefficient(node, 0)  # refuses a singular point, whatever the derivative does there
        return op.scaled(Fraction(1, k), coefficient(derivative(node, t), k - 1))

    moving = set(varying(function, variable))
    fixed = {arg: arg for node in moving for arg in node.args if arg not in moving}
    in_t = substitute(function, fixed | {variable: t}) if moving else function
    try:
        for k in range(order + 1):  # in this order, so that depth costs no stack
            for node in walk(in_t):
                coefficient(node, k)
    except HebbflowError as error:
        raise HebbflowError(f"the function has no Taylor series at 0: {error}") from None
    terms = [op.mul(coefficient(in_t, k), op.power(variable, op.number(k))) for k in range(1, order + 1)]
    return op.broadcast(op.add(coefficient(in_t, 0), *terms), function.shape)


def _are_equal(a: Expr, b: Expr) -> bool:
    return a is b or (op.is_zero(a) and op.is_zero(b))
