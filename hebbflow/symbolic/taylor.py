"""Taylor expansions of functions that act on each element."""

from __future__ import annotations

import functools
from fractions import Fraction

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.derivative import derivative
from hebbflow.symbolic.tree import Expr, substitute, walk

ORDER_LIMIT = 15


def acts_by_element(function: Expr, variable: Expr) -> bool:
    """Whether each entry of `function` uses only the matching entry of `variable`."""
    users = (node for node in walk(function) if variable.symbols <= node.symbols)
    return all(node is variable or node.op.by_element for node in users)


def taylor(function: Expr, variable: Expr, order: int) -> Expr:
    """The expansion about `variable` = 0, up to and including that order."""
    if not 0 <= order <= ORDER_LIMIT:
        raise HebbflowError(f"the order of a series runs from 0 to {ORDER_LIMIT}")
    if not acts_by_element(function, variable):
        raise HebbflowError("a series needs a function that acts on each element by itself")
    t = op.symbol("the variable of a series")

    @functools.cache
    def coefficient(node: Expr, k: int) -> Expr:
        if not t.symbols <= node.symbols:
            return op.ZERO if k else node
        if node is t:
            return op.ONE if k == 1 else op.ZERO
        match node.op, node.args:
            case op.Add(), terms:
                return op.add(*(coefficient(term, k) for term in terms))
            case op.Mul(), (a, b):
                return op.add(*(op.mul(coefficient(a, j), coefficient(b, k - j)) for j in range(k + 1)))
            case op.Div(), (a, b):  # from a = node * b
                known = (op.mul(coefficient(node, j), coefficient(b, k - j)) for j in range(k))
                return op.div(op.add(coefficient(a, k), *map(op.neg, known)), coefficient(b, 0))
            case op.Abs() | op.Sign() | op.Maximum(), (a, *b) if coefficient(a, 0) is (
                coefficient(b[0], 0) if b else op.ZERO
            ):
                raise HebbflowError("it has a corner or a jump there")
        if k == 0:
            return node.op.build(*(coefficient(arg, 0) for arg in node.args))
        coefficient(node, 0)  # refuses a singular point, whatever the derivative does there
        return op.scaled(Fraction(1, k), coefficient(derivative(node, t), k - 1))

    scalar = substitute(function, {variable: t})
    try:
        for k in range(order + 1):  # in this order, so that depth costs no stack
            for node in walk(scalar):
                coefficient(node, k)
    except HebbflowError as error:
        raise HebbflowError(f"the function has no Taylor series at 0: {error}") from None
    terms = [op.mul(coefficient(scalar, k), op.power(variable, op.number(k))) for k in range(1, order + 1)]
    return op.broadcast(op.add(coefficient(scalar, 0), *terms), function.shape)
