"""Where a portrait looks unless told: the state that its section passes through, and its window."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.points.aligned import slowest_state
from hebbflow.dynamics.points.flow import Array, length
from hebbflow.dynamics.points.learned import learned_solutions
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.points.point import FixedPoint
from hebbflow.dynamics.points.scales import generic
from hebbflow.dynamics.portraits.section import Section
from hebbflow.dynamics.portraits.sphere import spread_directions
from hebbflow.dynamics.runs.flow import integrate
from hebbflow.dynamics.runs.path import Ending
from hebbflow.errors import HebbflowError

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

NEAR = 3.2
"""The window holds the fixed points up to this many times as far out as the typical state."""


def typical_states(model: Model, start: Array) -> Array:
    """First what the rule learns, or else where the flow goes; then the oscillation about it, if any."""
    if model.rule.learns is None:
        # With an input the data set the sizes. Without one, the start is all that the user has said of them.
        return np.vstack([_destination(model, start), *[start] * (model.source is None)])
    try:
        solutions = learned_solutions(model, start=start)
    except HebbflowError:  # it has no weights to put on eigenvectors, and still has a portrait
        return start[None]
    return (solutions.best()[0] if solutions.exists.any() else slowest_state(model, start))[None]


def _destination(model: Model, start: Array) -> Array:
    if not np.isfinite(model.field(start)).all():
        return start[None]
    path = integrate(model, start, rtol=1e-5, budget=600)
    if path.ending not in (Ending.REST, Ending.CYCLE, Ending.BUDGET):
        return start[None]
    late = path.z[-1:] if path.ending == Ending.REST else path.z[len(path.z) // 2 :]
    root = newton(model, late[:: 1 + len(late) // 8])
    distance = np.where(root.converged, length(root.z - late.mean(0)), np.inf)
    centre = root.z[distance.argmin()] if root.converged.any() else late[-1]
    if length(centre) < 1e-6 * length(start) and length(late).max() < length(start) / 10:
        return np.array([0 * start, start])  # a run that dies away says nothing about sizes
    return np.vstack([centre, late])


def ring_seeds(section: Section, anchor: Array, size: Array) -> Array:
    """The typical state, its opposite and the origin; then rings of points on the axes and between them."""
    between = (
        spread_directions(14) if section.size == 3 else generic(10, section.size) * [1, 0.7][: section.size]
    )
    directions = np.vstack([np.eye(section.size), np.ones(section.size), between])
    rings = np.multiply.outer([1, 0.3, 2, 5], np.vstack([directions, -directions]) * size)
    return np.vstack([section.project(anchor), -section.project(anchor), np.zeros(section.size), *rings])


def default_window(section: Section, points: Sequence[FixedPoint], typical: Array, size: Array) -> Array:
    """A box about the origin, the typical states and the fixed points near them."""
    bounded = [c for point in points if np.abs((c := section.project(point.members)) / size).max() < 100]
    places = np.vstack([np.zeros(section.size), *bounded])
    distance = np.abs(places / size).max(-1)
    nearest = np.min(distance, where=distance > 1e-6, initial=np.inf)
    places = np.vstack([places[distance <= NEAR * max(1, nearest)], section.project(typical)])
    if len(section.slices) == 1:
        return np.outer(np.full(section.size, np.abs(places).max() or size[0]), [-1.5, 1.5])
    low, high = places.min(0), places.max(0)
    margin = 0.3 * np.maximum(high - low, size)
    return np.column_stack([low - margin, high + margin])


def spread_places(window: Array, count: int) -> Array:
    """Starts round the window, far out and near the middle by turns, and off its axes."""
    turn = np.arange(count)
    angle = 1.2 + 2 * np.pi * turn / max(count, 1) - 0.9 * (turn % 4 == 1) - 0.85 * (turn % 4 == 2)
    ring = np.where(turn % 2, 0.3, 0.92) * np.array([np.cos(angle), np.sin(angle)])
    places: Array = window.mean(-1) + ring.T[:, : len(window)] * np.ptp(window, axis=-1) / 2
    return places


def facing_directions(count: int) -> Array:
    """Starts on a ring about (1, 1, 1), which faces the reader."""
    angle = 0.35 + 2 * np.pi * np.arange(count)[:, None] / max(count, 1)
    ring = 1 + 2.1 * np.cos(angle + 2 * np.pi * np.arange(3) / 3)
    directions: Array = ring / length(ring)[:, None]
    return directions
