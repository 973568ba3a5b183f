"""The fixed point that the flow reaches from a start, in each cell of a varied model."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.points.flow import Array, Index, length, take
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.points.scales import linearise
from hebbflow.dynamics.points.verdict import judge

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

ARRIVED = 1e-4
"""The relative distance within which a run has reached a fixed point."""

_ONE_BY_ONE = 8  # cells that are quicker to integrate than to compile for
_STIFF = 200  # cells that are integrated one by one after the engine has left them
_BUDGET = 4000  # a solver's steps
_LEGS = 7  # each ten times as long as the last


def reached_points(model: Model, start: Array) -> tuple[Array, int]:
    """(*batch, d), NaN where the flow escapes or does not rest; and the number of cells left undecided."""
    count = math.prod(model.batch)
    points, z = np.full((count, len(start)), np.nan), np.tile(start, (count, 1))
    undecided = np.arange(count)
    if count > _ONE_BY_ONE:
        undecided = _together(model, z, points)
    left = len(undecided)
    for cell in undecided[:_STIFF]:
        points[cell], left = reached_point(model.select(cell), z[cell]), left - 1
        # The engine leaves stiff runs, which this settles, and oscillating ones, which nothing would.
        if count > _ONE_BY_ONE and np.isnan(points[cell]).any():
            break
    return points.reshape(*model.batch, -1), left


def reached_point(model: Model, start: Array) -> Array:
    """Where one run comes to rest, or NaN."""
    from hebbflow.dynamics.runs.flow import integrate

    path = integrate(model, start, rtol=1e-7, budget=_BUDGET)
    root = newton(model, path.z[-1])
    return np.where((root.distance <= ARRIVED) & (not path.escaped), root.z, np.nan)


def _together(model: Model, z: Array, points: Array) -> Index:
    """Advance z and fill in `points`, and return the cells that neither rested nor escaped."""
    from hebbflow.dynamics import engine

    active, spent = np.arange(len(z)), []
    local = linearise(take(model, active), z)
    time, size = 100 / (local.terms / local.scale).max(-1), length(local.scale)
    for leg in range(_LEGS):
        part = take(model, active)
        lanes = engine.flow(
            part, z[active], time[active] * 10.0**leg, rtol=1e-7, atol=1e-10 * size[active], budget=_BUDGET
        ).run()
        z[active] = lanes.state
        root = newton(part, lanes.state, steps=6)
        near = np.where((root.distance <= ARRIVED)[:, None], root.z, np.nan)
        # A run that is near a saddle may only be passing it.
        last = (lanes.stop == engine.Stop.UNFINISHED) | (leg == _LEGS - 1)
        escaped = lanes.stop == engine.Stop.DIVERGED
        arrived = ~escaped & (root.distance <= ARRIVED) & (last | ~judge(part, near).unstable)
        points[active[arrived]] = near[arrived]
        going = ~arrived & ~escaped
        spent.append(active[going & last])
        if not len(active := active[going & ~last]):
            break
    return np.concatenate(spent)
