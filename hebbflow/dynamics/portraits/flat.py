"""The portrait on a line or a plane, of any flow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from hebbflow.dynamics.points.flow import Array, Flow
from hebbflow.dynamics.points.point import FixedPoint
from hebbflow.dynamics.points.sets import is_ordered
from hebbflow.dynamics.portraits import curves
from hebbflow.dynamics.portraits.result import Mark, Portrait
from hebbflow.dynamics.portraits.section import Section
from hebbflow.dynamics.values import as_numbers
from hebbflow.errors import HebbflowError

NODES = 96
"""Along each axis of a plane. An even count keeps them off the axes of a window about the origin."""

FARTHEST = 1e100


def planar_portrait(
    flow: Flow,
    limits: Any,
    *,
    paths: Sequence[Array] = (),
    points: Sequence[FixedPoint] | None = None,
    title: str = "",
) -> Portrait:
    """The portrait of a flow that has two coordinates. Without `points`, the window is searched for them."""
    layout: Any = flow.layout
    if layout.size != 2:
        raise HebbflowError(f"a planar portrait needs two coordinates, and this flow has {layout.size}")
    section, window = Section(flow, np.eye(2), np.zeros(2), tuple(layout.labels)), as_limits(limits, 2)
    found = section.fixed_points(window_seeds(window), None) if points is None else points
    return flat_portrait(section, window, found, paths, title)


@np.errstate(all="ignore")
def flat_portrait(
    section: Section, limits: Array, points: Sequence[FixedPoint], paths: Sequence[Array], title: str
) -> Portrait:
    """`paths` are in the flow's own coordinates, and are projected."""
    marks = tuple(mark for point in points if (mark := _mark(section, limits, point)))
    shown = tuple(section.project(path) for path in paths)
    if section.size == 1:
        grid = np.linspace(limits[:, 0], limits[:, 1], 400)
        return Portrait(title, "line", section, limits, grid, section.field(grid), marks, shown)

    x, y = np.linspace(limits[:, 0], limits[:, 1], NODES).T
    grid = np.stack(np.meshgrid(x, y), axis=-1)
    field = np.concatenate(
        [section.field(rows) for rows in np.array_split(grid, 1 + len(section.origin) // 32)]
    )
    size = np.nan_to_num(np.abs(field / np.ptp(limits, axis=-1)), posinf=0.0).max((0, 1))
    still = size <= 1e-14 * size.max()
    nullclines = tuple(() if still[i] else curves.nullclines(section.field, x, y, field, i) for i in range(2))
    notes = tuple(
        f"{label} does not change anywhere on this plane, so it has no nullcline."
        for label, is_still in zip(section.labels, still, strict=True)
        if is_still
    )
    streams = _streams(field, limits)
    return Portrait(
        title, "plane", section, limits, grid, field, marks, shown, streams, nullclines, notes=notes
    )


def as_limits(limits: Any, axes: int) -> Array:
    """(axes, 2), from one range for each axis or one for all."""
    window = as_numbers(limits, "the limits")
    if np.abs(window).max(initial=0) > FARTHEST:
        raise HebbflowError(f"the limits must lie within {FARTHEST:g} of 0, or the field would overflow")
    if window.shape not in ((2,), (axes, 2)) or not (np.diff(window) > 0).all():
        raise HebbflowError(
            f"the limits are (low, high) with low < high, or {axes} such pairs: got {window.tolist()}"
        )
    return np.broadcast_to(window, (axes, 2))


def window_seeds(limits: Array, side: int = 8) -> Array:
    """The origin and a lattice over the window."""
    lines = np.linspace(limits[:, 0], limits[:, 1], side if len(limits) > 1 else 40).T
    return np.vstack([np.zeros(len(limits)), np.stack(np.meshgrid(*lines), -1).reshape(-1, len(limits))])


def _mark(section: Section, limits: Array, point: FixedPoint) -> Mark | None:
    positions = section.project(point.members)
    overlaps = (positions.max(0) >= limits[:, 0]) & (positions.min(0) <= limits[:, 1])
    is_curve = len(positions) > 1 and (section.size == 1 or is_ordered(point.members))
    if len(positions) > 1 and not is_curve:  # the set fills the plane
        return Mark.filling(window_seeds(limits, 24)[1:], positions, point, False)
    return Mark(positions, point.member_stability, is_curve, point) if overlaps.all() else None


def _streams(field: Array, limits: Array) -> tuple[Array, ...]:
    centre, half = limits.mean(-1), np.ptp(limits, axis=-1) / 2
    velocity = field / half
    velocity /= np.nan_to_num(np.abs(velocity), posinf=0.0).max()

    def interpolated(at: Array) -> Array:
        place = np.clip((np.nan_to_num(at) + 1) * (NODES - 1) / 2, 0, NODES - 1.001)
        (column, row), (u, v) = (
            np.moveaxis(place.astype(int), -1, 0),
            np.moveaxis(place % 1, -1, 0)[..., None],
        )
        below, above = ((1 - u) * velocity[r, column] + u * velocity[r, column + 1] for r in (row, row + 1))
        between: Array = (1 - v) * below + v * above
        return between

    seeds = np.stack(np.meshgrid(*[np.linspace(-0.96, 0.96, 18)] * 2), -1).reshape(-1, 2)
    return tuple(centre + half * line for line in curves.stream_lines(interpolated, seeds))
