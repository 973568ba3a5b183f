"""Flows that are too stiff for the engine: one by `solve_ivp`, or many together by an implicit method.

The method for many is extrapolation of the linearly implicit Euler step (I - h J) dz = h f(z). Each lane
has its own step size, so it does not depend on the others.
"""

from __future__ import annotations

import copy
import threading
from dataclasses import dataclass

import numpy as np

from hebbflow.dynamics.engine import Cancel, Cancelled, Lanes, Stop
from hebbflow.dynamics.ensembles.batch import RTOL, Batch
from hebbflow.dynamics.points.flow import Array, length, times
from hebbflow.dynamics.points.scales import EPS
from hebbflow.dynamics.runs.flow import integrate
from hebbflow.dynamics.runs.path import Ending

SUBSTEPS = np.array([1, 2, 3, 5, 8, 12])
"""Into which a step is cut. They grow fast, so that extrapolation amplifies little rounding."""
STEP_BUDGET = 1500
"""The steps that a lane takes with others, before it is left to `solve_ivp`."""

_SOLVER = threading.Lock()  # in some versions of SciPy, LSODA keeps its state in globals
_MOST_ROUNDING = 1e-7  # the relative error of a step that may be put down to the field's rounding


@dataclass(frozen=True, eq=False)
class Unfinished:
    """A row of flows, how far they have come, when they end, and the fractions of that time to record."""

    batch: Batch
    lanes: Lanes
    time: Array
    record: Array


def solve_one(work: Unfinished, cancel: Cancel) -> Lanes:
    """Finish a single lane."""
    batch, lane, time, record = work.batch, work.lanes, float(work.time[0]), work.record
    origin = float(lane.t[0])
    due = np.flatnonzero(record * time > origin)
    wanted = np.union1d(record[due] * time - origin, [time - origin])
    with _SOLVER:
        path = integrate(
            batch.model.select(0),
            lane.state[0],
            time - origin,
            t_eval=wanted,
            rtol=batch.rtol,
            atol=batch.atol if isinstance(batch.atol, float) else None,  # only a caller's: it adapts its own
            escape=float(batch.bound.max()),
            stop=lambda t, z: cancel.is_set(),
        )
    if cancel.is_set():
        raise Cancelled
    stop = Stop.DIVERGED if path.escaped else Stop.UNFINISHED if path.ending is Ending.BUDGET else Stop.END
    reached = due[: np.searchsorted(wanted, path.t[-1], side="right")]
    states, stamps = lane.path.copy(), lane.path_t.copy()
    states[0, reached], stamps[0, reached] = path.z[: len(reached)], record[reached] * time
    end = time if stop is Stop.END else origin + path.t[-1]
    return Lanes(np.array([stop], np.int8), path.z[-1:], np.array([end]), lane.k, states, stamps)


@np.errstate(all="ignore")
def solve_together(work: Unfinished, cancel: Cancel) -> Lanes:
    """Finish the lanes, or leave them unfinished further on."""
    lanes, targets = copy.deepcopy(work.lanes), np.outer(work.time, np.append(work.record, 1.0))
    z, t, records = lanes.state, lanes.t, len(work.record)
    slot = (targets[:, :-1] <= t[:, None]).sum(axis=1)
    h, going = work.batch.moved(z).time_scale(), np.arange(len(z))
    part = work.batch
    for _ in range(STEP_BUDGET + records):
        if cancel.is_set():
            raise Cancelled
        target = targets[going, slot[going]]
        step = np.minimum(h[going], target - t[going])
        new, error = _step(part, z[going], step)
        good, escaped = error <= 1, (error <= 1) & (length(new) > part.bound)
        arrived = good & ~escaped & (step >= target - t[going])
        factor = np.clip(0.8 * np.nan_to_num(error, nan=np.inf) ** (-1 / len(SUBSTEPS)), 0.1, 10)
        h[going] = np.where(arrived, np.maximum(h[going], step * factor), step * factor)
        taken = good & ~escaped
        z[going[taken]], t[going[taken]] = new[taken], np.where(arrived, target, t[going] + step)[taken]
        recorded = going[arrived & (slot[going] < records)]
        lanes.path[recorded, slot[recorded]], lanes.path_t[recorded, slot[recorded]] = (
            z[recorded],
            t[recorded],
        )
        slot[going[arrived]] += 1
        lanes.stop[going[escaped]], lanes.stop[slot > records] = Stop.DIVERGED, Stop.END
        goes_on = (lanes.stop[going] == Stop.UNFINISHED) & (h[going] > EPS * t[going])
        if not goes_on.any():
            break
        if not goes_on.all():
            going = going[goes_on]
            part = work.batch.take(going)
    return lanes


def _step(batch: Batch, z: Array, h: Array) -> tuple[Array, Array]:
    """The states after one step, and its error in units of the tolerance."""
    jacobian = np.nan_to_num(batch.model.jacobian(z), posinf=0.0, neginf=0.0)
    substep = (h / SUBSTEPS[:, None])[..., None]
    try:
        damped = np.linalg.inv(np.eye(z.shape[-1]) - substep[..., None] * jacobian) * substep[..., None]
    except np.linalg.LinAlgError:
        return z, np.full(len(z), np.inf)
    field, noise = batch.model.field(z), 4 * EPS * times(np.abs(jacobian), np.abs(z))
    change = times(damped, field)
    for done in range(1, SUBSTEPS[-1]):
        rest = slice(np.searchsorted(SUBSTEPS, done, side="right"), None)
        change[rest] += times(damped[rest], batch.model.field(z + change[rest]))
    for order in range(1, len(SUBSTEPS)):  # Aitken and Neville's scheme
        correction = np.diff(change, axis=0) / (SUBSTEPS[order:] / SUBSTEPS[:-order] - 1)[:, None, None]
        change = change[1:] + correction
    # Over a long step, the field's rounding error alone may be past the tolerance.
    rounding = np.minimum(h * length(noise), _MOST_ROUNDING * length(z))
    tolerance = (batch.tolerance + rounding)[:, None] + (batch.rtol or RTOL) * np.abs(z)
    return z + change[0], np.abs(correction[0] / tolerance).max(axis=-1)
