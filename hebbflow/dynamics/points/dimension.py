"""The dimension of the set of fixed points through a point.

A singular Jacobian only suggests a set: a fold has one too. So we step along its kernel and look.
"""

from __future__ import annotations

import numpy as np

from hebbflow.dynamics.points.flow import Array, Flags, Flow, Index, length, take, times
from hebbflow.dynamics.points.newton import RESIDUAL, damped_step
from hebbflow.dynamics.points.scales import EPS, Local, generic, linearise

NULL = 1e-12
"""A singular value of the scaled Jacobian that may be a zero."""

STEP = 0.02
"""The relative step along the kernel."""

SUDDEN = 1e-8
"""A greater fall of the residual, at a tenth of the distance, than a root of order 7 or less can have."""

_RADII = 0.05 / 10.0 ** np.arange(4)  # a set may be far smaller than its distance from the origin
_PATIENCE = 4  # steps without progress after which a residual is taken to be at its least


def set_dimension(flow: Flow, local: Local) -> Index:
    """For each fixed point, the dimension of the set through it."""
    left, singular, right = np.linalg.svd(np.nan_to_num(local.matrix))
    null = is_null(singular, local)
    dimension: Index = np.count_nonzero(null, axis=-1)
    if len(rows := np.flatnonzero(dimension)):
        inverse = (right[rows].mT / np.where(null[rows], np.inf, singular[rows])[:, None, :]) @ left[rows].mT
        along = times(right[rows].mT, null[rows] * generic(null.shape[-1]))
        rows = rows[~_whole_kernel(take(flow, rows), local[rows], inverse, along / length(along)[:, None])]
    for nullity in np.unique(dimension[rows]):
        alike = rows[null[rows].sum(-1) == nullity]
        dimension[alike] = _part_of_kernel(take(flow, alike), local[alike], right[alike, -nullity:])
    return dimension


def is_null(singular: Array, local: Local) -> Flags:
    """Which singular values are zeros, for a point that is off its set by as much as its residual says."""
    null: Flags = singular <= np.clip(100 * length(local.residual), NULL, 1e-6)[:, None]
    return null


def neighbours(flow: Flow, local: Local, kernel: Array) -> Array:
    """(tries, points, d): offsets to other fixed points, in units of the scale. NaN where a try fails.

    Each try keeps its distance along the kernel (points, nullity, d), so it cannot slide back to the point.
    """
    nullity = kernel.shape[1]
    directions = np.concatenate([generic(min(nullity, 3), nullity), -generic(1, nullity)])
    offsets, rows = np.full((len(directions), *local.z.shape), np.nan), np.arange(len(kernel))
    before = np.full(len(rows), np.inf)
    for radius in _RADII:
        goal = np.minimum(RESIDUAL, SUDDEN * before)
        first = radius * np.einsum("tk,pkd->tpd", directions, kernel[rows])
        last, error = _descend(take(flow, rows), local[rows], first, goal / 100, 40, kernel[rows], radius)
        offsets[:, rows] = np.where((error <= goal)[..., None], last, np.nan)
        least = error.min(0)
        # From afar a small set looks like a double root. What falls faster is a multiple root.
        going = (least > goal) & ((least > 3e-3 * before) | np.isinf(before))
        rows, before = rows[going], least[going]
        if not len(rows):
            break
    return offsets


def _whole_kernel(flow: Flow, local: Local, inverse: Array, along: Array) -> Flags:
    """Is there a fixed point a step away in a generic direction of the kernel?

    The corrections lie across the kernel (Lyapunov-Schmidt), so they cannot undo the step.
    """
    offset, previous = STEP * along, np.full(len(along), np.inf)
    for _ in range(16):
        residual = flow.field(local.z + offset * local.scale) / local.terms
        error = length(residual)
        fixed: Flags = (error <= RESIDUAL / 10) & (length(offset) < 2 * STEP)
        corrected = offset - times(inverse, residual)
        if not (going := ~fixed & (error < 0.9 * previous) & (length(corrected) < 1)).any():
            break
        offset, previous = np.where(going[:, None], corrected, offset), error
    return fixed


def _part_of_kernel(flow: Flow, local: Local, kernel: Array) -> Index:
    """Where the corrections fail: the set is sharply curved, or fills a part of the kernel, or none."""
    offsets = neighbours(flow, local, kernel)
    distance = np.nan_to_num(length(offsets))
    dimension = np.array(distance.any(0), dtype=np.intp)
    if kernel.shape[1] > 1 and len(rows := np.flatnonzero(dimension)):
        # The neighbour is off any crossing, so the set is smooth there.
        offset, flow = offsets[(distance > 0).argmax(0)[rows], rows], take(flow, rows)
        there = linearise(flow, local.z[rows] + offset * local.scale[rows])
        # A set that was lost at the first radius bends sharply, and may still do so at this one.
        share = np.where(length(offset) > _RADII[0] / 2, 1 / 5, 1 / 50)
        step = (share * length(offset * local.scale[rows] / there.scale))[:, None]
        dimension[rows] = np.maximum(1, _steps_kept(flow, there, kernel.shape[1], step))
    return dimension


def _steps_kept(flow: Flow, local: Local, count: int, step: Array) -> Index:
    """Of the `count` directions nearest the kernel, how many have steps that Newton's does not undo."""
    kernel = np.linalg.svd(np.nan_to_num(local.matrix))[2][:, -count:]

    def kept(rows: Index, directions: Array) -> Array:
        first = step[rows] * np.einsum("tk,pkd->tpd", directions, kernel[rows])
        last, _ = _descend(take(flow, rows), local[rows], first, np.full(len(rows), EPS), 8, kernel[rows, :0])
        return np.nan_to_num(times(kernel[rows], last / step[rows])).swapaxes(0, 1)

    # One generic step that is kept whole answers for all: undoing any direction would cost it more than this.
    mixture = generic(1, count) / 3
    lost = length(kept(np.arange(len(step)), mixture) - mixture)[:, 0]
    dimension = np.full(len(step), count)
    if len(rows := np.flatnonzero(lost > np.abs(mixture).min() / 4)):
        dimension[rows] = (np.linalg.svd(kept(rows, np.eye(count)), compute_uv=False) > 0.6).sum(-1)
    return dimension


def _descend(
    flow: Flow, local: Local, offsets: Array, goal: Array, steps: int, kernel: Array, radius: float = 0.0
) -> tuple[Array, Array]:
    """Gauss-Newton on the field, keeping |kernel @ offset| = radius: the best offsets, and their residuals.

    The units stay those of the point, where `newton` would shrink them with the state.
    """
    shape = offsets.shape
    offsets, point = offsets.reshape(-1, shape[-1]).copy(), np.tile(np.arange(shape[1]), shape[0])
    best, least, reach = offsets.copy(), np.full(len(offsets), np.inf), length(offsets)
    active, idle = np.arange(len(offsets)), np.zeros(len(offsets), dtype=np.intp)
    previous = least.copy()
    for _ in range(steps):
        rows = point[active]
        scale, terms, offset = local.scale[rows], local.terms[rows], offsets[active]
        z, along = local.z[rows] + offset * scale, times(kernel[rows], offset)
        residual = np.column_stack([take(flow, rows).field(z) / terms, np.zeros(len(z))])
        error = np.where(length(offset) < 3 * reach[active], length(residual), np.inf)
        idle[active] += error >= 0.8 * previous[active]
        previous[active] = error
        better = error < least[active]
        best[active[better]], least[active[better]] = offset[better], error[better]
        going = np.isfinite(error) & (error > goal[rows]) & (idle[active] < _PATIENCE)
        if not len(active := active[going]):
            break
        rows, outward = rows[going], along[going] / np.maximum(length(along[going]), EPS)[:, None]
        matrix = take(flow, rows).jacobian(z[going]) * (scale[going, None, :] / terms[going, :, None])
        matrix = np.concatenate([np.nan_to_num(matrix), outward[:, None] @ kernel[rows]], axis=1)
        step = damped_step(matrix, residual[going])
        offsets[active] += step * np.minimum(1, reach[active] / 2 / length(step))[:, None]
        if radius:  # a step along the sphere's tangent leaves the sphere
            offsets[active] *= radius / length(times(kernel[rows], offsets[active]))[:, None]
    return best.reshape(shape), least.reshape(shape[:-1])
