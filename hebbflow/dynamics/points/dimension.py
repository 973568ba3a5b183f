"""The dimension of the set of fixed points through a point.

A singular Jacobian only suggests a set: a fold has one too. So we step along its kernel and look.
"""

from __future__ import annotations

import numpy as np

from hebbflow.dynamics.points.flow import Array, Flags, Flow, Index, length, take, times
from hebbflow.dynamics.points.newton import RESIDUAL, newton
from hebbflow.dynamics.points.scales import Local, generic, linearise

NULL = 1e-12
"""A singular value of the scaled Jacobian that may be a zero."""

STEP = 0.02
"""The relative step along the kernel."""


def set_dimension(flow: Flow, local: Local) -> Index:
    """For each fixed point, the dimension of the set through it."""
    left, singular, right = np.linalg.svd(np.nan_to_num(local.matrix))
    null = is_null(singular, local)
    dimension: Index = null.sum(-1)
    if len(rows := np.flatnonzero(dimension)):
        inverse = (right[rows].mT / np.where(null[rows], np.inf, singular[rows])[:, None, :]) @ left[rows].mT
        along = times(right[rows].mT, null[rows] * generic(null.shape[-1]))
        rows = rows[~_whole_kernel(take(flow, rows), local[rows], inverse, along / length(along)[:, None])]
    for nullity in np.unique(dimension[rows]):
        alike = rows[null[rows].sum(-1) == nullity]
        dimension[alike] = _by_newton(take(flow, alike), local[alike], right[alike, -nullity:])
    return dimension


def is_null(singular: Array, local: Local) -> Flags:
    """Which singular values are zeros, for a point that is off its set by as much as its residual says."""
    null: Flags = singular <= np.clip(100 * length(local.residual), NULL, 1e-6)[:, None]
    return null


def _whole_kernel(flow: Flow, local: Local, inverse: Array, along: Array) -> Flags:
    """Is there a fixed point a step away in a generic direction of the kernel?

    The corrections lie across the kernel (Lyapunov-Schmidt), so they cannot undo the step.
    """
    offset = STEP * along
    for _ in range(16):
        residual = flow.field(local.z + offset * local.scale) / local.terms
        fixed: Flags = (length(residual) <= RESIDUAL / 10) & (length(offset) < 2 * STEP)
        if fixed.all():
            break
        offset -= times(inverse, residual)
    return fixed


def _by_newton(flow: Flow, local: Local, kernel: Array) -> Index:
    """Where the corrections fail: the set is sharply curved, or fills a part of the kernel, or none."""
    nullity = kernel.shape[1]
    dimension, rows = np.zeros(len(kernel), dtype=np.intp), np.arange(len(kernel))
    for step in STEP / np.array([1, 10, 100, 1000]):
        kept = _steps_kept(take(flow, rows), local[rows], kernel[rows], generic(1, nullity), step)[1][0]
        whole, lost = length(kept - generic(1, nullity)) < 0.02, np.isnan(kept).any(-1)
        dimension[rows[whole]] = nullity
        if len(part := rows[~whole & ~lost]):
            dimension[part] = _part_of_kernel(take(flow, part), local[part], kernel[part], step)
        if not len(rows := rows[lost]):
            break
    return dimension


def _part_of_kernel(flow: Flow, local: Local, kernel: Array, step: float) -> Index:
    """Move onto the set if there is one, off any crossing, and count the steps that it does not undo."""
    nullity = kernel.shape[1]
    turn = np.linalg.qr(generic(nullity, nullity) + np.eye(nullity) / 7)[0]
    both_ways = np.concatenate([turn, -turn])
    landed, kept = _steps_kept(flow, local, kernel, both_ways, step)
    distance, dimension = np.nan_to_num(length(kept)), np.zeros(len(kernel), dtype=np.intp)
    if len(rows := np.flatnonzero(distance.max(0) > 0.25)):
        flow = take(flow, rows)
        there = linearise(flow, landed[distance.argmax(0)[rows], rows])
        kernel = np.linalg.svd(np.nan_to_num(there.matrix))[2][:, -nullity:]
        kept = np.nan_to_num(_steps_kept(flow, there, kernel, both_ways, step / 3)[1])
        # The singular values are sqrt(2) along the set, and 0 across it.
        dimension[rows] = (np.linalg.svd(kept.swapaxes(0, 1), compute_uv=False) > 0.7).sum(-1)
    return dimension


def _steps_kept(
    flow: Flow, local: Local, kernel: Array, directions: Array, step: float
) -> tuple[Array, Array]:
    """Where Newton's method lands from steps in the kernel, and what remains of each: NaN if it strays."""
    root = newton(flow, local.z + step * np.einsum("pk,nkd->pnd", directions, kernel) * local.scale, steps=40)
    moved = (root.z - local.z) / (step * local.scale)
    near = root.converged & (length(moved) < 3)
    return root.z, np.where(near[..., None], times(kernel, moved), np.nan)
