"""Whether the zero roots at a fixed point all belong to a set of fixed points through it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import sympy

from hebbflow.symbolic.conditions.algebra import Scalar
from hebbflow.symbolic.conditions.field import Field

DIGITS = 120
STEP = 1e-6
"""How far to move along the Jacobian's kernel, relative to the point's size."""
AT_REST = 1e-100
"""A drift of order p along the kernel leaves STEP**p, so this tells a set from a drift up to order 16."""
SINGULAR = 1e-11
"""A singular value below this share of the largest is zero."""
CHORD_STEPS = 60


def lies_on_a_set(
    field: Field, point: Sequence[Scalar], jacobian: sympy.Matrix, zeros: int, values: Mapping[Scalar, Scalar]
) -> bool:
    """Step along a random direction of the kernel, and seek a fixed point there to a hundred digits.

    `values` are random parameters at which the point exists. That a set passes through the point is an
    algebraic identity in them, so it holds for all if it holds for these.
    """
    constants = {name: value.xreplace(values).evalf(DIGITS) for name, value in field.constants.items()}
    numeric = replace(field, constants=constants)
    z = sympy.Matrix(point).xreplace(values).evalf(DIGITS)
    sizes = {name: np.abs(matrix.astype(float)).max(initial=0) for name, matrix in field.matrices(z).items()}
    columns = np.array([sizes[c.name] or 1.0 for c in field.coordinates])
    slope = np.array(jacobian.xreplace(values).evalf(DIGITS), float) * columns
    rows = np.abs(slope).max(1)
    rows[rows == 0] = rows.max() or 1.0
    left, singular, right = np.linalg.svd(slope / rows[:, None])
    rank = int((singular > SINGULAR * singular[0]).sum())
    if len(z) - rank != zeros:  # a defective zero root makes nearby states drift along the set
        return False
    inverse = right[:rank].T @ (left[:, :rank] / singular[:rank]).T
    move, before = STEP * np.random.default_rng(0).normal(size=zeros) @ right[rank:], np.inf
    for _ in range(CHORD_STEPS):
        z += sympy.Matrix([sympy.Float(float(value), DIGITS) for value in move * columns])
        residual = np.array([complex(value) for value in numeric(z)]).real / rows
        if not AT_REST < (now := float(np.abs(residual).max())) < before / 2:
            return now <= AT_REST
        move, before = -inverse @ residual, now
    return False
