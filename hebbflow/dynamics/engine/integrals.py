"""Gaussian means in a kernel, by the nodes and the checks of `symbolic.averaging.quadrature`.

A smooth body in one variable is summed in vector instructions. Any other, and any lane whose sum fails the
checks, is handed back to the NumPy form.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping

import numpy as np

from hebbflow.dynamics.engine.code import Code, Variable
from hebbflow.dynamics.engine.elementary import sqrt
from hebbflow.dynamics.engine.values import Index, Real, Value, where
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging import quadrature
from hebbflow.symbolic.tree import Array, Expr

RULES = ((quadrature.STEP, 4), (quadrature.STEP / 2, 16), (quadrature.STEP / 2, 60))
"""(step, depth), tried in turn. Depth d resolves the body up to a standard deviation of exp(d - 2)."""

Evaluate = Callable[[Expr, Mapping[Expr, Real]], Real]


def is_vectorised(node: op.Quadrature) -> bool:
    return node.variables == 1 and node.along is None and not quadrature.switches(node.body)


def integral(code: Code, node: op.Quadrature, evaluate: Evaluate, *given: Real) -> Value:
    args = [code.spread(arg) for arg in given]
    mean = Variable(code, code.spread(math.nan))
    pending = Variable(code, functools.reduce(Value.__and__, (abs(arg) < math.inf for arg in args)))
    if is_vectorised(node):
        _sum_rules(code, node, evaluate, args, mean, pending)
    with code.when(pending.value.any()):
        numbers, results = code.buffer(len(args)).scalars(), code.buffer(1)
        results[0] = mean.value
        for lane in code.loop(0, code.width):
            with code.when(pending.value.lane(lane)):
                for index, arg in enumerate(args):
                    numbers[index] = arg.lane(lane)
                code.call_back(quadrature.Integral(node), numbers, len(args))
                results.scalars()[lane] = numbers[0]
        mean.value = results[0]
    return mean.value


def _sum_rules(
    code: Code, node: op.Quadrature, evaluate: Evaluate, args: list[Value], mean: Variable, pending: Variable
) -> None:
    sigma = sqrt(abs(args[0]))
    constants = {op.symbol(f"p{index}"): arg for index, arg in enumerate(args[1:])}
    tables = [_nodes(step, depth) for step, depth in RULES]
    nodes = code.table(np.concatenate(tables).ravel())
    starts = code.table(np.cumsum([0, *map(len, tables)]))
    limits = [math.exp(depth - 2) for _, depth in RULES]
    widest = code.table(np.array([*limits[:-1], math.inf]))

    def terms(index: Index) -> list[Real]:
        z, weight, parity, is_tail = (code.spread(nodes[4 * index + column]) for column in range(4))
        term = weight * code.spread(evaluate(node.body, {**constants, op.NORMALS[0]: sigma * z}))
        return [term, parity * term, abs(term), is_tail * abs(term)]

    for rule in code.loop(0, len(RULES)):
        wanted = pending.value & (sigma <= code.spread(widest[rule]))
        with code.when(wanted.any()):
            indices = code.loop(starts[rule].converted(), starts[rule + 1].converted())
            total, disagreement, size, tail = map(code.spread, code.sums(indices, terms, 4))
            unsure = (abs(disagreement) > quadrature.AGREEMENT * size) | (tail > quadrature.TAIL * size)
            mean.value = where(wanted, total, mean.value)
            pending.value = where(wanted, unsure, pending.value)
    # Only a solver's wild trial step gets past the last rule. NaN has it rejected, where NumPy would refuse.
    is_wild = pending.value & (sigma > limits[-1])
    mean.value, pending.value = where(is_wild, math.nan, mean.value), pending.value & ~is_wild


def _nodes(step: float, depth: int) -> Array:
    """Rows of a node, its weight, its sign in the difference from the coarser rule, and whether it is far."""
    z, weights = quadrature.half_line(step, depth)
    weights = weights * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    rest = [weights, (-1.0) ** np.arange(len(z)), z > 0.9 * quadrature.REACH]
    return np.concatenate([np.column_stack([sign * z, *rest]) for sign in (1, -1)])
