"""The portrait of a unit's direction, on the sphere in three dimensions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hebbflow.dynamics.points.flow import Array, length
from hebbflow.dynamics.points.point import FixedPoint
from hebbflow.dynamics.points.sets import is_ordered
from hebbflow.dynamics.portraits.curves import stream_lines
from hebbflow.dynamics.portraits.result import Mark, Portrait
from hebbflow.dynamics.portraits.section import Section


@np.errstate(all="ignore")
def sphere_portrait(
    section: Section, radius: float, points: Sequence[FixedPoint], paths: Sequence[Array], title: str
) -> Portrait:
    """The field's tangent part at this radius. Fixed points and paths are shown by their directions."""

    def tangent(at: Array) -> Array:
        direction = _unit(at)
        field = section.field(radius * direction)
        along: Array = field - direction * (field * direction).sum(-1, keepdims=True)
        return along

    grid = spread_directions(400)
    field = tangent(grid)
    turns = np.nanmax(length(field), initial=0) > 1e-12 * np.nanmax(
        length(section.field(2 * radius * grid)), initial=0
    )
    streams = tuple(map(_unit, stream_lines(tangent, spread_directions(250), spacing=0.12))) if turns else ()
    marks = tuple(mark for point in points if (mark := _mark(section, point, None if turns else grid)))
    shown = tuple(_unit(section.project(path)) for path in paths)
    notes = (f"the sphere shows directions only; its stream lines are the field's at length {radius:.4g}.",)
    limits = np.tile([-1.0, 1.0], (3, 1))
    return Portrait(
        title, "sphere", section, limits, grid, field, marks, shown, streams, radius=radius, notes=notes
    )


def spread_directions(count: int) -> Array:
    """Points spread evenly over the sphere, on a spiral of golden angles."""
    height, angle = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.column_stack(
        [np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height]
    )


def _unit(vectors: Array) -> Array:
    return vectors / length(vectors)[..., None]


def _mark(section: Section, point: FixedPoint, resting: Array | None) -> Mark | None:
    """`resting` are directions all over the sphere, if none of them turns."""
    places = section.project(point.members)
    directions = _unit(places)
    if not len(rows := np.flatnonzero(length(places) > 1e-9 * np.median(length(places)))):
        return None
    ends = rows[np.unique(np.round(directions[rows], 4) + 0.0, axis=0, return_index=True)[1]]
    if len(ends) <= 2:  # a point, or a line through the origin
        return Mark(directions[ends], np.full(len(ends), point.stability.value), False, point)
    if is_ordered(point.members):
        return Mark(directions[rows], point.member_stability[rows], True, point)
    _, singular, right = np.linalg.svd(directions[rows], full_matrices=False)
    if singular[2] < 1e-6:  # a plane through the origin
        angle = np.linspace(0, 2 * np.pi, 181)
        return Mark.filling(
            np.column_stack([np.cos(angle), np.sin(angle)]) @ right[:2], directions, point, True
        )
    return Mark.filling(directions[rows] if resting is None else resting, directions, point, False)
