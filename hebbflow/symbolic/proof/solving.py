"""Changing one symbol's value so that equations hold exactly. The caller checks whatever comes back."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import sympy

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging.degrees import degree
from hebbflow.symbolic.evaluation import exact
from hebbflow.symbolic.proof.drawing import Drawing
from hebbflow.symbolic.proof.values import Values, exactly, unknowns
from hebbflow.symbolic.tree import Array, Expr, dimensions, walk

MOST_UNKNOWNS = 40
MOST_STEEP_UNKNOWNS = 2
"""For equations of degree 3 or more, which a line through more unknowns seldom meets."""
LARGEST_INVERSE = 2
"""The size of a full matrix of unknowns that is still quick to invert."""

Solution = dict[sympy.Symbol, sympy.Expr]


def solve_for(
    symbol: op.Symbol, equations: Sequence[tuple[Expr, Expr]], values: Values, drawing: Drawing
) -> Array | None:
    """A random solution: of linear equations at once, and of others column by column, as in Gram-Schmidt."""
    sizes, kind = drawing.sizes, symbol.kind
    entries = unknowns(kind, sizes)
    differences = [_without_roots(a, b) for a, b in equations]
    steep = any(2 < degree(difference, symbol.name) < math.inf for difference in differences)
    if len(entries) > (MOST_STEEP_UNKNOWNS if steep and not kind.is_constrained else MOST_UNKNOWNS) or any(
        isinstance(node.op, op.Mean | op.Quadrature)
        or (
            isinstance(node.op, op.Inv)
            and symbol.name in node.symbols
            and not node.is_diagonal
            and dimensions(node.shape, sizes)[0] > LARGEST_INVERSE
        )
        for node in walk(*differences)
    ):
        return None
    try:
        matrices = exact(differences, sizes, {**values, symbol.name: kind.fill(entries, sizes)})
    except (ZeroDivisionError, ValueError):
        return None
    residuals = list(dict.fromkeys(_numerator(entry) for matrix in matrices for entry in matrix))
    columns = kind.free_entries(sizes)[1]
    linear = all(map(_is_linear, residuals))
    solution: Solution = {}
    for block in [entries] if linear else [entries[columns == column] for column in np.unique(columns)]:
        allowed = {*block, *solution}
        ready = [
            sympy.expand(r.xreplace(solution)) if solution else r
            for r in residuals
            if r.free_symbols <= allowed
        ]
        residuals = [r for r in residuals if not r.free_symbols <= allowed]
        if (part := _solve_block(list(block), [r for r in ready if r != 0], drawing)) is None:
            return None
        solution |= part
    return exactly(kind.fill(np.array([solution[entry] for entry in entries], object), sizes))


def _solve_block(block: list[sympy.Symbol], residuals: list[sympy.Expr], drawing: Drawing) -> Solution | None:
    """Meet the linear equations, then move along a random line within them to meet one more."""
    linear = [residual for residual in residuals if _is_linear(residual)]
    curved = [residual for residual in residuals if residual not in linear]
    if any(not residual.free_symbols or residual.has(sympy.zoo, sympy.nan) for residual in residuals):
        return None
    general = next(iter(sympy.linsolve(linear, block)), None) if linear else block
    if general is None:
        return None
    step = sympy.Dummy(real=True) if curved else 1
    line = {unknown: step * sympy.Rational(drawing.number()) for unknown in block}
    point = {unknown: value.xreplace(line) for unknown, value in zip(block, general, strict=True)}
    for residual in curved:
        if (along := sympy.expand(residual.xreplace(point))) != 0:
            if not (roots := _real_roots(along, step)):
                return None
            root = drawing.rng.choice([root for root in roots if root != 0] or roots)
            return {unknown: sympy.expand(value.xreplace({step: root})) for unknown, value in point.items()}
    return {unknown: value.subs(step, 1) for unknown, value in point.items()} if curved else point


def _real_roots(residual: sympy.Expr, unknown: sympy.Symbol) -> list[sympy.Expr]:
    if not residual.has(unknown):
        return []
    if residual.is_polynomial(unknown):
        roots = list(sympy.roots(residual, unknown, cubics=False, quartics=False))
    elif len(residual.atoms(sympy.Function, sympy.Pow)) <= 2:
        try:
            roots = sympy.solve(residual, unknown)
        except NotImplementedError:
            return []
    else:
        return []
    return sorted((root for root in roots if root.is_number and root.is_real), key=sympy.default_sort_key)


def _without_roots(a: Expr, b: Expr) -> Expr:
    """a - b, or the difference of their squares if one is a root."""
    if any(isinstance(op.coefficient(side)[1].op, op.Norm | op.Sqrt | op.Abs) for side in (a, b)):
        a, b = (op.power(side, op.number(2)) for side in (a, b))
    return op.sub(a, b)


def _numerator(entry: sympy.Expr) -> sympy.Expr:
    if any(power.exp.is_negative for power in entry.atoms(sympy.Pow)):
        entry = sympy.numer(sympy.together(entry))
    return entry if _is_linear(entry) else sympy.expand(entry)


def _is_linear(expanded: sympy.Expr) -> bool:
    for term in sympy.Add.make_args(expanded):
        varying = [factor for factor in sympy.Mul.make_args(term) if not factor.is_number]
        if len(varying) > 1 or not all(factor.is_Symbol for factor in varying):
            return False
    return True
