"""Carrying a batch through a set time or number of steps: by the engine, unless a lane is stiff."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.engine import Cancel, Lanes, Stop
from hebbflow.dynamics.engine.forms import FLOW_EVALUATIONS
from hebbflow.dynamics.ensembles.batch import RTOL, Batch, pieces, run_job
from hebbflow.dynamics.ensembles.outcomes import attracted
from hebbflow.dynamics.ensembles.stiff import Unfinished, solve_one, solve_together
from hebbflow.dynamics.ensembles.workers import share
from hebbflow.dynamics.points.flow import CHUNK, DENSE_LIMIT, Array, Flags, Index, length
from hebbflow.dynamics.runs import rest
from hebbflow.dynamics.runs.status import Form

STILL = 1e-15
"""A map rests once a step moves it by this share of its size, which is rounding."""
DRIFT = 1e-10
"""A flow rests once, at its present speed, it would move by this share of its size in all its time."""

_FEW_STEPS = 1000  # a flow that needs no more is not worth stopping early
_SOLVER_SECONDS = 0.2  # what solve_ivp takes for a stiff lane
_FEW_LANES, _SMALL = 3, 64  # more stiff lanes than that, of at most so many coordinates, are solved together
_LEAST_BUDGET = 20_000
_SHRUNK = 1e-6  # an absolute tolerance past this share of the final state has been too coarse for it


def advance(
    batch: Batch, span: float | Array, record: ArrayLike = (), executor: Executor | None = None
) -> Lanes:
    """The runs after `span` steps or, for a flow, that time. A flow's `record` holds fractions of it.

    A lane is unfinished only if the implicit solvers ran out of steps as well.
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
    size, span = batch.z.shape[-1], np.broadcast_to(time, batch.size)
    # The engine may spend on a lane what an implicit method would.
    seconds = _SOLVER_SECONDS * (min(size / _SMALL + 0.05, 1) ** 2 if len(long) > _FEW_LANES else 1)
    seconds_a_step = 12 * job.cost / (FLOW_EVALUATIONS + 12 * np.size(record))
    budget = max(int(seconds / seconds_a_step), _LEAST_BUDGET) + 2 * np.size(record)

    def again(index: Index, drift: float) -> None:
        if len(index):
            job = batch.take(index).job(span[index], record=record, rest=drift / span[index], budget=budget)
            _put(lanes, index, run_job(replace(job, cost=10 * job.cost), executor))

    again(long, DRIFT if size <= DENSE_LIMIT else 0.0)
    again(_leaving(batch.moved(lanes.state), np.flatnonzero(lanes.stop == Stop.REST), executor), 0.0)
    lanes.t[:] = np.where(lanes.stop == Stop.REST, time, lanes.t)
    _finish_stiff(batch, lanes, span, np.asarray(record, float), executor)
    return lanes


def _finish_stiff(batch: Batch, lanes: Lanes, time: Array, record: Array, executor: Executor | None) -> None:
    def solve(method: Callable[[Unfinished, Cancel], Lanes], parts: list[Index], threads: bool) -> None:
        work = [Unfinished(batch.take(part), _lane(lanes, part), time[part], record) for part in parts]
        for part, done in zip(
            parts, share(method, work, executor, "Stiff runs", threads=threads), strict=True
        ):
            _put(lanes, part, done)

    stiff, size = np.flatnonzero(lanes.stop == Stop.UNFINISHED), batch.z.shape[-1]
    if len(stiff) > _FEW_LANES and size <= _SMALL:
        before = _lane(lanes, stiff)
        solve(solve_together, pieces(stiff, min(CHUNK // (8 * size**2), 1024)), threads=True)
        # Long implicit steps damp the faint mode by which a run should leave a saddle.
        ended = stiff[lanes.stop[stiff] == Stop.END]
        held = _leaving(batch.moved(lanes.state), ended, executor)
        _put(lanes, held, _lane(before, np.searchsorted(stiff, held)))
    left = np.flatnonzero(lanes.stop == Stop.UNFINISHED)[:, None]
    solve(solve_one, list(left[:1]), threads=False)
    # To run out of steps takes solve_ivp many seconds, and is not worth seeing for each of many lanes.
    if len(left) <= _FEW_LANES or lanes.stop[left[0, 0]] != Stop.UNFINISHED:
        solve(solve_one, list(left[1:]), threads=False)


def _leaving(batch: Batch, lanes: Index, executor: Executor | None) -> Index:
    """Those of the lanes that seem to rest, and are only passing a saddle."""
    lanes = np.setdiff1d(lanes, attracted(batch, lanes, executor))
    parts = pieces(lanes, CHUNK // batch.z.shape[-1] ** 2)
    departs = share(_departs, [batch.take(part) for part in parts], executor, "Checking rest")
    return lanes[np.concatenate(departs)] if parts else lanes


def _departs(batch: Batch, cancel: Cancel) -> Flags:
    return rest.departure_rate(batch.model, batch.z) > 0


def _of(span: float | Array, lanes: Index) -> float | Array:
    return span[lanes] if isinstance(span, np.ndarray) else span


_FIELDS = ("stop", "state", "t", "k", "path", "path_t")


def _lane(lanes: Lanes, index: Index) -> Lanes:
    return Lanes(*(getattr(lanes, name)[index] for name in _FIELDS))


def _put(lanes: Lanes, index: Index, part: Lanes) -> None:
    for name in _FIELDS:
        getattr(lanes, name)[index] = getattr(part, name)
