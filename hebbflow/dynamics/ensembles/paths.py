"""Carrying a batch through a set time or number of steps: by the engine, and stiff lanes by `solve_ivp`."""

from __future__ import annotations

import threading
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.engine import Cancel, Cancelled, Lanes, Stop
from hebbflow.dynamics.engine.forms import FLOW_EVALUATIONS
from hebbflow.dynamics.ensembles.batch import RTOL, Batch, pieces, run_job
from hebbflow.dynamics.ensembles.outcomes import attracted
from hebbflow.dynamics.ensembles.workers import share
from hebbflow.dynamics.points.flow import CHUNK, DENSE_LIMIT, Array, Flags, Index, length
from hebbflow.dynamics.runs import rest
from hebbflow.dynamics.runs.flow import integrate
from hebbflow.dynamics.runs.path import Ending
from hebbflow.dynamics.runs.status import Form

STILL = 1e-15
"""A map rests once a step moves it by this share of its size, which is rounding."""
DRIFT = 1e-10
"""A flow rests once, at its present speed, it would move by this share of its size in all its time."""

_SOLVER = threading.Lock()  # in some versions of SciPy, LSODA keeps its state in globals
_FEW_STEPS = 1000  # a flow that needs no more is not worth stopping early
_SOLVER_SECONDS = 0.2  # what solve_ivp takes for a stiff lane, and so what the engine may spend on it first
_LEAST_BUDGET = 20_000
_SHRUNK = 1e-6  # an absolute tolerance past this share of the final state has been too coarse for it


def advance(
    batch: Batch, span: float | Array, record: ArrayLike = (), executor: Executor | None = None
) -> Lanes:
    """The runs after `span` steps or, for a flow, that time. A flow's `record` holds fractions of it.

    A lane is unfinished only if `solve_ivp` ran out of steps as well.
    """
    if batch.form is not Form.DCT:
        return run_job(batch.job(span, record=record, rest=STILL), executor)
    lanes = _flow(batch, span, record, executor)
    if batch.atol is None:
        size = length(lanes.state).reshape(batch.shape)
        if len(again := np.flatnonzero(batch.tolerance > _SHRUNK * size)):
            finer = (batch.rtol or RTOL) * np.maximum(size, 1e-100 * batch.tolerance)
            part = replace(batch, atol=finer).take(again)
            _put(lanes, again, _flow(part, _of(span, again), record, executor))
    return lanes


def _flow(batch: Batch, time: float | Array, record: ArrayLike, executor: Executor | None) -> Lanes:
    job = batch.job(time, record=record, budget=_FEW_STEPS + 2 * np.size(record))
    lanes = run_job(job, executor)
    if not len(long := np.flatnonzero(lanes.stop == Stop.UNFINISHED)):
        return lanes
    seconds_a_step = 12 * job.cost / (FLOW_EVALUATIONS + 12 * np.size(record))
    budget = max(int(_SOLVER_SECONDS / seconds_a_step), _LEAST_BUDGET) + 2 * np.size(record)

    def again(index: Index, drift: float) -> None:
        if len(index):
            span = _of(time, index)
            job = batch.take(index).job(span, record=record, rest=drift / span, budget=budget)
            _put(lanes, index, run_job(replace(job, cost=10 * job.cost), executor))

    again(long, DRIFT if batch.z.shape[-1] <= DENSE_LIMIT else 0.0)
    again(_leaving(batch.moved(lanes.state), np.flatnonzero(lanes.stop == Stop.REST), executor), 0.0)
    lanes.t[:] = np.where(lanes.stop == Stop.REST, time, lanes.t)
    stiff = np.flatnonzero(lanes.stop == Stop.UNFINISHED)
    work = [
        (batch.take(lane), _lane(lanes, lane), float(np.max(_of(time, lane))), np.asarray(record, float))
        for lane in stiff[:, None]
    ]
    for lane, done in zip(stiff, share(_solve, work, executor, "Stiff runs", threads=False), strict=True):
        _put(lanes, np.array([lane]), done)
    return lanes


def _leaving(batch: Batch, lanes: Index, executor: Executor | None) -> Index:
    """Those of the lanes at rest that are only passing a saddle."""
    lanes = np.setdiff1d(lanes, attracted(batch, lanes, executor))
    parts = pieces(lanes, CHUNK // batch.z.shape[-1] ** 2)
    departs = share(_departs, [batch.take(part) for part in parts], executor, "Checking rest")
    return lanes[np.concatenate(departs)] if parts else lanes


def _departs(batch: Batch, cancel: Cancel) -> Flags:
    return rest.departure_rate(batch.model, batch.z) > 0


def _solve(work: tuple[Batch, Lanes, float, Array], cancel: Cancel) -> Lanes:
    """Finish one lane from where the engine left it."""
    batch, lane, time, record = work
    model, origin, state = batch.model.select(0), float(lane.t[0]), lane.state[0]
    due = np.flatnonzero(record * time > origin)
    times = np.union1d(record[due] * time - origin, [time - origin])
    with _SOLVER:
        path = integrate(
            model,
            state,
            time - origin,
            t_eval=times,
            rtol=batch.rtol,
            atol=None if batch.atol is None else float(batch.tolerance.max()),
            escape=float(batch.bound.max()),
            stop=lambda t, z: cancel.is_set(),
        )
    if cancel.is_set():
        raise Cancelled
    stop = Stop.DIVERGED if path.escaped else Stop.UNFINISHED if path.ending is Ending.BUDGET else Stop.END
    reached = due[: np.searchsorted(times, path.t[-1], side="right")]
    states, stamps = lane.path.copy(), lane.path_t.copy()
    states[0, reached], stamps[0, reached] = path.z[: len(reached)], record[reached] * time
    end = time if stop is Stop.END else origin + path.t[-1]
    return Lanes(np.array([stop], np.int8), path.z[-1:], np.array([end]), lane.k, states, stamps)


def _of(span: float | Array, lanes: Index) -> float | Array:
    return span[lanes] if isinstance(span, np.ndarray) else span


_FIELDS = ("stop", "state", "t", "k", "path", "path_t")


def _lane(lanes: Lanes, index: Index) -> Lanes:
    return Lanes(*(getattr(lanes, name)[index] for name in _FIELDS))


def _put(lanes: Lanes, index: Index, part: Lanes) -> None:
    for name in _FIELDS:
        getattr(lanes, name)[index] = getattr(part, name)
