"""Chains of matrix products: their factors, and the cheapest order to multiply them in."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from hebbflow.symbolic.operations import Inv, MatMul, Symbol, Transpose, matmul, transpose
from hebbflow.symbolic.tree import Expr, Sizes, dimensions, rebuild, walk

LONGEST_CHAIN = 24
"""A longer chain keeps the order that it was written in."""

Chain = tuple[Expr, ...]


def factors(expr: Expr) -> Chain:
    """The factors of a matrix product, with its transposes moved on to them."""
    if isinstance(expr.op, MatMul):
        return tuple(factor for arg in expr.args for factor in factors(arg))
    if isinstance(expr.op, Transpose):
        inner = expr.args[0]
        return flipped(factors(inner)) if isinstance(inner.op, MatMul) else flipped((inner,))
    return (expr,)


def flipped(chain: Chain) -> Chain:
    """The factors of the transposed product."""
    return tuple(factor if _is_symmetric(factor) else transpose(factor) for factor in reversed(chain))


def product(*exprs: Expr) -> Expr:
    """The matrix product in a standard form: one chain, from the left."""
    return matmul(*(factor for expr in exprs for factor in factors(expr)))


def reorder(exprs: Sequence[Expr], sizes: Sizes) -> list[Expr]:
    """The same values, with each chain in its cheapest order at these sizes, and shared parts used again."""
    nodes = list(walk(*exprs))
    outermost = {*exprs, *(arg for node in nodes if not _is_product(node) for arg in node.args)}
    done: dict[Expr, Expr] = {}
    known: dict[Chain, Expr] = {}
    for node in nodes:
        done[node] = rebuild(node, tuple(done[arg] for arg in node.args))
        if node in outermost and _is_product(done[node]):
            chain = factors(done[node])
            if len(chain) <= LONGEST_CHAIN:
                done[node] = _cheapest(chain, sizes, known)
    return [done[expr] for expr in exprs]


def _cheapest(chain: Chain, sizes: Sizes, known: dict[Chain, Expr]) -> Expr:
    """The matrix-chain order, where a product that is `known` costs nothing."""

    @functools.cache
    def best(part: Chain) -> tuple[int, int]:
        """The least number of multiplications, and where to split for it."""
        if len(part) == 1 or part in known:
            return 0, 0
        outer = dimensions(part[0].shape, sizes)[0] * dimensions(part[-1].shape, sizes)[1]
        return min(
            (best(part[:k])[0] + best(part[k:])[0] + outer * dimensions(part[k].shape, sizes)[0], k)
            for k in range(1, len(part))
        )

    def built(part: Chain) -> Expr:
        if len(part) == 1:
            return part[0]
        if part not in known:
            split = best(part)[1]
            known[part] = matmul(built(part[:split]), built(part[split:]))
            known.setdefault(flipped(part), transpose(known[part]))
        return known[part]

    return built(chain)


def _is_product(expr: Expr) -> bool:
    return isinstance((expr.args[0] if isinstance(expr.op, Transpose) else expr).op, MatMul)


def _is_symmetric(expr: Expr) -> bool:
    if isinstance(expr.op, Inv):
        return _is_symmetric(expr.args[0])
    return expr.is_diagonal or (isinstance(expr.op, Symbol) and expr.op.kind.is_symmetric)
