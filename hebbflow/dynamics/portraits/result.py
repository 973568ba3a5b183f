"""A phase portrait, as arrays in the coordinates of its picture."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.points.flow import Array, length
from hebbflow.dynamics.points.point import FixedPoint
from hebbflow.dynamics.points.verdict import Stability
from hebbflow.dynamics.portraits.section import Section
from hebbflow.dynamics.values import as_numbers
from hebbflow.errors import HebbflowError
from hebbflow.results import JSON_FORMAT, Result, Summary, Table, jsonable


@dataclass(frozen=True, eq=False)
class Mark:
    """Where a fixed point, or a set of them, appears in the picture."""

    positions: Array  # (count, axes)
    stability: NDArray[np.str_]  # at each position
    is_curve: bool  # whether the positions are to be joined
    point: FixedPoint

    @staticmethod
    def filling(positions: Array, members: Array, point: FixedPoint, is_curve: bool) -> Mark:
        """Even positions over a set whose members are scattered. Each has the nearest member's stability."""
        nearest = np.nanargmin(length(positions[:, None] - members), axis=-1)
        stability = point.member_stability[nearest]
        if point.stability != Stability.MIXED:
            stability = np.full(len(positions), point.stability.value)
        return Mark(positions, stability, is_curve, point)


@dataclass(frozen=True, repr=False, eq=False)
class Portrait(Result):
    title: str
    view: str  # "line", "plane" or "sphere"
    section: Section
    limits: Array  # (axes, 2)
    grid: Array  # (..., axes): where the field was sampled
    field: Array  # (..., axes)
    marks: tuple[Mark, ...]
    paths: tuple[Array, ...]  # each (time, axes)
    streams: tuple[Array, ...] = ()
    nullclines: tuple[tuple[Array, ...], ...] = ()  # for each axis, the curves on which it is at rest
    discrete: bool = False  # whether the paths are a map's
    radius: float = 1.0  # of the weights that the unit sphere stands for
    notes: tuple[str, ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        return self.section.labels

    @property
    def fixed_points(self) -> tuple[FixedPoint, ...]:
        return tuple(mark.point for mark in self.marks)

    def state_at(self, *coordinates: float) -> dict[str, Array]:
        """The state at a place in the picture, to start a run from."""
        place = as_numbers(coordinates, "a place in the portrait")
        if place.shape != (len(self.labels),):
            raise HebbflowError(f"a place in this portrait has the coordinates {', '.join(self.labels)}")
        layout: Any = self.section.flow.layout
        return dict(layout.unpack(self.section.lift(self.radius * place)))

    def summary(self) -> Summary:
        facts: dict[str, object] = {"view": self.view, **dict(zip(self.labels, self.limits, strict=True))}
        facts["paths"] = len(self.paths)
        rows: list[Sequence[object]] = [
            [point.stability, point.dimension, *_tidy(self.section.project(point.z))]
            for point in self.fixed_points
        ]
        tables = [Table(["stability", "dimension", *self.labels], rows)] if rows else []
        return Summary(f"Phase portrait of {self.title}", facts, tables, self.notes)

    def to_dict(self) -> dict[str, Any]:
        points = [mark.point.to_dict() | {"positions": mark.positions} for mark in self.marks]
        keys = ("view", "labels", "limits", "paths", "nullclines", "notes")
        return dict(
            jsonable({"format": JSON_FORMAT, "fixed_points": points} | {k: getattr(self, k) for k in keys})
        )

    def columns(self) -> dict[str, Any]:
        """The field on the grid."""
        grid, field = (values.reshape(-1, len(self.labels)).T for values in (self.grid, self.field))
        return dict(
            zip([*self.labels, *(f"d({label})/dt" for label in self.labels)], [*grid, *field], strict=True)
        )

    def arrays(self) -> dict[str, Any]:
        paths = {f"path{index}": path for index, path in enumerate(self.paths)}
        return {"labels": self.labels, "grid": self.grid, "field": self.field, **paths}


def _tidy(coordinates: Array) -> Array:
    return np.where(np.abs(coordinates) <= 1e-12 * np.abs(coordinates).max(), 0.0, coordinates)
