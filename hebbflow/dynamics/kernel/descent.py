"""The potential as a dynamical system, dz/dt = -grad E, run and drawn by the same code as a rule's flow.

The solver works from the data's mean and in units of sigma, so its tolerances suit any data.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.kernel.kernels import Array
from hebbflow.dynamics.kernel.minima import Section, find_minima
from hebbflow.dynamics.kernel.result import Potential
from hebbflow.dynamics.layout import Layout
from hebbflow.dynamics.portraits import Portrait, planar_portrait
from hebbflow.dynamics.runs.flow import integrate
from hebbflow.dynamics.runs.options import positive
from hebbflow.dynamics.runs.path import Path
from hebbflow.dynamics.tables import positions
from hebbflow.errors import HebbflowError
from hebbflow.results import Result, Summary, Table, jsonable
from hebbflow.symbolic.declarations import Declaration
from hebbflow.symbolic.kinds import Kind

NODES = 160
MOST_PATHS, MOST_DIPS = 200, 100
PATH_STEPS = 1000


@dataclass(frozen=True, eq=False)
class Descent:
    """The flow on a section, in coordinates z = origin + sigma u."""

    section: Section
    origin: Array | float = 0.0
    sigma: float = 1.0

    @property
    def layout(self) -> Layout:
        return Layout((Declaration("z", Kind.of("vector", len(self.section.free))),), {})

    def field(self, z: Array) -> Array:
        return -self.section.gradient((z - self.origin) / self.sigma) / self.sigma

    def jacobian(self, z: Array) -> Array:
        return -self.section.hessian((z - self.origin) / self.sigma) / self.sigma**2


@dataclass(frozen=True, repr=False, eq=False)
class Landscape(Result):
    """The potential on the plane of two columns: `heights` at (y, x), and the portrait of its descent."""

    model: Potential
    plane: list[int]
    x: Array
    y: Array
    heights: Array
    portrait: Portrait | None
    minima: Array
    depths: Array
    notes: tuple[str, ...]

    @property
    def labels(self) -> list[str]:
        return [self.model.data.names[i] for i in self.plane]

    @property
    def paths(self) -> tuple[Array, ...]:
        return self.portrait.paths if self.portrait else ()

    def summary(self) -> Summary:
        rows = [[*point, depth] for point, depth in zip(self.minima, self.depths, strict=True)]
        tables = [Table([*self.labels, "potential"], rows, "Minima, lowest first")] if rows else []
        return replace(self.model.summary(), tables=tables, notes=(*self.model.notes, *self.notes))

    def to_dict(self) -> dict[str, Any]:
        return self.model.to_dict() | dict(
            jsonable({"plane": self.labels, "minima": self.minima, "depths": self.depths})
        )

    def arrays(self) -> dict[str, Any]:
        return {"x": self.x, "y": self.y, "heights": self.heights, "minima": self.minima}


def descend(model: Potential, start: ArrayLike, time: float | None) -> Path:
    u, time = model.scaled(start), positive("time", time)
    if u.ndim != 1:
        raise HebbflowError("a descent starts from one point")
    path = _path(Section(model.expansion, u, np.arange(len(u))), u, time and time / model.sigma**2)
    return replace(path, t=path.t * model.sigma**2, z=model.origin + model.sigma * path.z)


def landscape(
    model: Potential,
    plane: str | Sequence[str | int] | None,
    through: ArrayLike | None,
    paths: int,
    covering: Array | None = None,
) -> Landscape:
    names = model.data.names
    free = list(range(min(2, len(names)))) if plane is None else positions(plane, names)
    if len(free) != 2:
        raise HebbflowError(f"a landscape is drawn over two columns, not {len(free)}")
    if paths not in range(MOST_PATHS + 1):
        raise HebbflowError(f"paths is a count from 0 to {MOST_PATHS}, not {paths}")
    held = model.scaled(model.data.values.mean(axis=0) if through is None else through)
    section, origin = Section(model.expansion, held, np.array(free)), model.origin[free]
    notes = (
        []
        if len(names) == 2
        else [f"the other columns are held at {'their means' if through is None else 'the given values'}"]
    )

    shown = model.scaled(model.data.values if covering is None else np.vstack([model.data.values, covering]))[
        :, free
    ]
    margin = np.maximum(0.1 * np.ptp(shown, axis=0), 1)
    ticks = np.linspace(shown.min(axis=0) - margin, shown.max(axis=0) + margin, NODES)
    if (ticks[1] - ticks[0]).max() > 1:
        notes.append("sigma is finer than the picture's grid, so wells may be missing from it")
    grid = np.stack(np.meshgrid(*ticks.T), axis=-1)
    heights = section.value(grid)
    if not np.isfinite(heights).all():
        raise HebbflowError("the potential overflows at a point this far from the data")
    x, y = (origin + model.sigma * ticks).T
    if not paths:
        return Landscape(model, free, x, y, heights, None, np.empty((0, 2)), np.empty(0), tuple(notes))

    courses = [_path(section, u, None, rtol=1e-6, budget=PATH_STEPS).z for u in _starts(grid, heights, paths)]
    minima = find_minima(section, np.vstack([_dips(grid, heights), *(course[-1] for course in courses)]))
    drawn = [origin + model.sigma * course for course in courses]
    portrait = planar_portrait(
        Descent(section, origin, model.sigma), [x[[0, -1]], y[[0, -1]]], paths=drawn, points=[]
    )
    places = origin + model.sigma * minima.points
    return Landscape(model, free, x, y, heights, portrait, places, minima.values, (*notes, *minima.notes))


def _path(section: Section, start: Array, time: float | None, **solver: Any) -> Path:
    """With no set time it also ends on the plateau, where it would creep for ever."""
    stop = None if time else lambda _, u: section.on_plateau(u)
    return integrate(Descent(section), start, time, stop=stop, **solver)


def _starts(grid: Array, heights: Array, count: int) -> Array:
    """Points on the slopes, each as far as can be from those before it."""
    share = (heights - heights.min()) / (np.ptp(heights) or 1)
    slopes = grid[(share > 0.3) & (share < 0.7)]
    candidates = slopes if len(slopes) >= count else grid.reshape(-1, 2)
    distances, starts = np.full(len(candidates), np.inf), []
    for _ in range(count):
        starts.append(candidates[distances.argmax()])
        distances = np.minimum(distances, np.linalg.norm(candidates - starts[-1], axis=1))
    return np.array(starts)


def _dips(grid: Array, heights: Array) -> Array:
    """The lowest nodes that lie below their eight neighbours."""
    around = np.lib.stride_tricks.sliding_window_view(heights, (3, 3))
    inner = heights[1:-1, 1:-1]
    is_dip = (inner == around.min(axis=(2, 3))) & (inner < around.max(axis=(2, 3)))
    dips: Array = grid[1:-1, 1:-1][is_dip][np.argsort(inner[is_dip], kind="stable")[:MOST_DIPS]]
    return dips
