"""Gaussian means that follow from symmetry: those of odd functions, and of polynomials on each side of 0."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.tree import Expr, substitute, walk

MOST_TERMS = 40

_U = op.NORMALS[0]
_HALF = Fraction(1, 2)

Powers = dict[int, Expr]
"""A polynomial in |u|, as the coefficient of each power."""


def is_odd(body: Expr) -> bool:
    """Whether the structure shows that the body changes sign when u and v do, so that its mean is 0."""
    parity: dict[Expr, int] = {}  # 1 for even, -1 for odd, and 0 for neither
    for node in walk(body):
        parts = [parity[arg] for arg in node.args]
        if all(part == 1 for part in parts):
            parity[node] = -1 if node in op.NORMALS else 1
            continue
        match node.op:
            case op.Add() | op.Tanh() | op.Sign() if len(set(parts)) == 1:
                parity[node] = parts[0]
            case op.Mul() | op.Div():
                parity[node] = math.prod(parts)
            case op.Pow() if count := op.natural_exponent(node):
                parity[node] = parts[0] ** count
            case _:
                parity[node] = abs(parts[0]) if isinstance(node.op, op.Abs) else 0
    try:  # 1/u has no mean
        return parity[body] == -1 and bool(substitute(body, dict.fromkeys(op.NORMALS, op.ZERO)))
    except HebbflowError:
        return False


def piecewise_mean(body: Expr, variance: Expr) -> tuple[Expr, Expr] | None:
    """a and b with E[body] = a + b E|u|, if the body is a polynomial on each side of u = 0."""
    above, below = _on_side(body, 1), _on_side(body, -1)
    if above is None or below is None:
        return None
    even = _collected((k, op.scaled(_HALF, c)) for side in (above, below) for k, c in side.items())
    # With no variance u is 0, where sign(u) has neither side's value.
    at_zero = substitute(body, {_U: op.ZERO})
    jump = _collected([(0, even.pop(0, op.ZERO)), (0, op.neg(at_zero))]).get(0, op.ZERO)
    terms = [at_zero, op.mul(jump, op.sign(variance))], [op.ZERO]
    for k, c in even.items():  # E|u|^k = (k - 1)!! variance^(k // 2), times E|u| if k is odd
        moment = op.scaled(math.prod(range(k - 1, 0, -2)), op.power(variance, op.number(k // 2)))
        terms[k % 2].append(op.mul(c, moment))
    return op.add(*terms[0]), op.add(*terms[1])


def _on_side(body: Expr, side: int) -> Powers | None:
    done: dict[Expr, Powers] = {}
    for node in walk(body, skip=lambda node: "u" not in node.symbols):
        if "u" not in node.symbols:
            found: Powers | None = _collected([(0, node)])
        else:
            found = {1: op.number(side)} if node is _U else _combined(node, [done[arg] for arg in node.args])
        if found is None or len(found) > MOST_TERMS or max(found, default=0) > MOST_TERMS:
            return None
        done[node] = found
    return done[body]


def _combined(node: Expr, parts: list[Powers]) -> Powers | None:
    match node.op, parts:
        case op.Add(), _:
            return _collected(term for part in parts for term in part.items())
        case op.Mul(), [a, b]:
            return _times(a, b)
        case op.Div(), [a, _] if "u" not in node.args[1].symbols:
            return {k: op.div(c, node.args[1]) for k, c in a.items()}
        case op.Pow(), [a, _] if (count := op.natural_exponent(node)) and (len(a) < 2 or count < 4):
            power = a
            for _ in range(count - 1):
                power = _times(power, a)
            return power
        case op.Abs(), [a] if len(a) < 2:
            return {k: op.absolute(c) for k, c in a.items()}
        case op.Sign(), [a] if len(a) < 2:
            return _collected((0, op.sign(c)) for c in a.values())
        case op.Maximum(), [a, b] if len(a | b) < 2:
            return _collected((k, op.maximum(a.get(k, op.ZERO), b.get(k, op.ZERO))) for k in a | b)
    return None


def _times(a: Powers, b: Powers) -> Powers:
    return _collected((j + k, op.mul(c, d)) for (j, c), (k, d) in itertools.product(a.items(), b.items()))


def _collected(terms: Iterable[tuple[int, Expr]]) -> Powers:
    """The sum of these terms, with those that cancel left out."""
    counts: dict[tuple[int, Expr], Fraction] = defaultdict(Fraction)
    for k, c in terms:
        for number, rest in map(op.coefficient, op.summands(c)):
            counts[k, rest] += number
    total: Powers = {}
    for (k, rest), count in counts.items():
        if count:
            total[k] = op.add(total.get(k, op.ZERO), op.scaled(count, rest))
    return total
