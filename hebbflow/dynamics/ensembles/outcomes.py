"""The statuses of a large batch. What many runs share is judged once, and the engine does the looking ahead."""

from __future__ import annotations

from concurrent.futures import Executor

import numpy as np

from hebbflow.dynamics.engine import Cancel, Stop
from hebbflow.dynamics.ensembles.batch import Batch, pieces
from hebbflow.dynamics.ensembles.paths import SOLVER
from hebbflow.dynamics.ensembles.workers import share
from hebbflow.dynamics.points import verdict
from hebbflow.dynamics.points.flow import CHUNK, DENSE_LIMIT, Array, Flags, Index, length
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.runs import cycles, rest
from hebbflow.dynamics.runs.judge import Outcome, judge
from hebbflow.dynamics.runs.path import Cycle, turns_back
from hebbflow.dynamics.runs.status import Form, Status

ALIKE = rest.REST / 10
"""States within this relative distance of each other share a verdict."""
CHAOS = 40.0
"""A tangent that stretches by e to this power has outgrown anything that leaving a saddle could give it."""

_PIECE = 2**21  # numbers in a working array
_SHORT_PERIOD = 4
_TRANSIENT, _CHAOS_STEPS = 128, 1024
_SAMPLES = 64  # of a flow's path, to see whether it swings with a steady amplitude
_SHORTEST_LOOK, _LONGEST_LOOK = 400.0, 20_000.0  # in a flow's fastest time scale


def outcomes(batch: Batch, stop: Array, span: float | Array, executor: Executor | None = None) -> Outcome:
    """The status of each lane, where the batch now stands after running for `span`."""
    size = batch.z.shape[-1]
    codes = np.where(stop == Stop.DIVERGED, Status.DIVERGED.code, Status.RUNNING.code).astype(np.int8)
    outcome = Outcome(codes, *np.full((2, len(codes)), np.nan))
    if batch.form is Form.SDT:
        return outcome

    def undecided(among: Flags | bool = True) -> Index:
        return np.flatnonzero((codes == Status.RUNNING.code) & among)

    def look_ahead(lanes: Index) -> None:
        parts = pieces(
            lanes, _PIECE // (16 * size) if batch.form is Form.DDT else _PIECE // (_SAMPLES * size)
        )
        if batch.form is Form.DDT:
            seen = share(_map_cycles, [batch.take(part) for part in parts], executor, "Looking for cycles")
        else:
            work = [(batch.take(part), np.broadcast_to(span, len(codes))[part]) for part in parts]
            seen = share(_flow_cycles, work, executor, "Looking for cycles", threads=False)
        for part, cycle in zip(parts, seen, strict=True):
            codes[part[cycle.oscillating]] = Status.OSCILLATING.code
            outcome.period[part], outcome.lyapunov[part] = cycle.period, cycle.lyapunov

    is_map = batch.form is Form.DDT
    codes[_attracted(batch, undecided(stop == Stop.REST if is_map else True), executor)] = (
        Status.CONVERGED.code
    )
    if is_map and batch.is_steady:  # for a map, a cycle is cheaper to see than rest
        look_ahead(undecided(stop == Stop.END))
    parts = pieces(undecided(), min(CHUNK // size**2, 8192))
    work = [batch.take(part) for part in parts]
    for part, found in zip(parts, share(_at_rest, work, executor, "Judging", threads=size < 64), strict=True):
        codes[part] = found
    if not is_map:
        look_ahead(undecided())
    return outcome


def alike(batch: Batch, lanes: Index) -> tuple[Index, Index]:
    """One lane for each group with the same parameters and all but the same state, and each lane's group."""
    size, cells = batch.z.shape[-1], batch.model.batch
    z = batch.z.reshape(-1, size)[lanes]
    least = rest.state_sizes(batch.model.layout, batch.start, batch.start).reshape(-1, size).min(axis=0)
    # A state's hash is a random combination of its bins' numbers, in arithmetic modulo 2^64.
    weights = np.random.default_rng(0).integers(2**63, size=size + 1, dtype=np.uint64) * 2 + 1
    bits = (np.rint(z / (ALIKE * least)) + 0.0).view(np.uint64)
    keys = (bits ^ (bits >> 32)) @ weights[1:]
    if cells:
        keys += batch.pick(np.arange(np.prod(cells), dtype=np.uint64).reshape(cells), lanes) * weights[0]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return lanes[first], group


def _attracted(batch: Batch, lanes: Index, executor: Executor | None) -> Index:
    """The lanes that rest together with others on a stable point. Any other is judged by itself."""
    size = batch.z.shape[-1]
    if not len(lanes):
        return lanes
    first, group = alike(batch, lanes)
    is_shared = np.bincount(group) > 1
    if not is_shared.any():
        return lanes[:0]
    lanes, group = lanes[is_shared[group]], (np.cumsum(is_shared) - 1)[group[is_shared[group]]]
    work = [batch.take(part) for part in pieces(first[is_shared], CHUNK // size**2)]
    spectra = share(_spectrum, work, executor, "Judging", threads=size < 64)
    eigenvalues, transverse, tolerance = (np.concatenate(part)[group] for part in zip(*spectra, strict=True))
    eta = batch.eta()
    judged = verdict.Verdict(
        eigenvalues, transverse, tolerance, None if eta is None else batch.pick(eta, lanes)
    )
    return lanes[judged.stable]


def _spectrum(batch: Batch, cancel: Cancel) -> tuple[Array, Flags, Array]:
    """The flow's spectrum at the fixed point that each lane rests on. NaN, which is never stable, if none."""
    still = rest.distance_to_rest(batch.model, batch.z, batch.start) <= rest.REST - ALIKE
    root = newton(batch.model, np.where(still[:, None], batch.z, np.nan))
    is_near = root.converged & (root.distance <= 100 * rest.REST)
    judged = verdict.judge(batch.model, np.where(is_near[:, None], root.z, np.nan))
    return judged.eigenvalues, judged.transverse, judged.tolerance


def _at_rest(batch: Batch, cancel: Cancel) -> Array:
    with np.errstate(all="ignore"):
        return judge(batch.model, batch.z, batch.form, eta=batch.eta(), start=batch.start, cycles=False).codes


def _map_cycles(batch: Batch, cancel: Cancel) -> Cycle:
    """Short cycles first, then plain chaos, and only for what is left the long window that tells all."""
    cycle = Cycle.none(batch.size)
    with np.errstate(all="ignore"):
        orbit = (
            batch.job(2 * _SHORT_PERIOD, record=batch.k + np.arange(2 * _SHORT_PERIOD + 1)).run(cancel).path
        )
        cycle.period[:] = cycles.map_period(orbit)
        cycle.oscillating[:] = cycle.period > 0
        step = length(orbit[:, -1] - orbit[:, -2])
        if not len(left := np.flatnonzero(~cycle.oscillating & (step > rest.ROUNDING * length(batch.z)))):
            return cycle
        tail = batch.k + np.arange(_CHAOS_STEPS - 15, _CHAOS_STEPS + 1)
        ahead = batch.take(left).job(_CHAOS_STEPS, record=tail, lyapunov=_TRANSIENT).run(cancel)
        assert ahead.exponent is not None
        stays = length(ahead.state) < 1e3 * length(orbit[left].reshape(len(left), -1))
        chaotic = (ahead.exponent * (_CHAOS_STEPS - _TRANSIENT) > CHAOS) & stays
        cycle.oscillating[left[chaotic]], cycle.lyapunov[left[chaotic]] = True, ahead.exponent[chaotic]
        moves = length(ahead.state - ahead.path[:, -2]) > rest.REST / 100 * length(ahead.state)
        for part in pieces(left[~chaotic & stays & moves], _PIECE // (cycles.WINDOW * batch.z.shape[-1])):
            seen = _window(batch.take(part), cancel)
            cycle.oscillating[part], cycle.period[part] = seen.oscillating, seen.period
            cycle.lyapunov[part] = seen.lyapunov
    return cycle


def _window(batch: Batch, cancel: Cancel) -> Cycle:
    """Long cycles, tori and weak chaos, by the tests that a single run gets."""
    window, half = cycles.WINDOW, cycles.WINDOW // 2
    whole = batch.job(window, record=batch.k + np.arange(window), lyapunov=0).run(cancel)
    late = batch.job(window, lyapunov=half).run(cancel)
    assert whole.exponent is not None and late.exponent is not None
    stretch = np.zeros((batch.size, window))
    stretch[:, -1] = whole.exponent * window
    stretch[:, half] = stretch[:, -1] - late.exponent * half
    period = cycles.map_period(whole.path[:, : 2 * cycles.LONGEST_PERIOD + 1])
    cycle = Cycle(period > 0, period, np.where(period > 0, late.exponent, np.nan))
    return cycles.with_wandering(
        cycle, ~cycle.oscillating & turns_back(whole.path), whole.path, stretch, window
    )


def look_time(batch: Batch, span: float | Array) -> Array:
    """How long to watch flows that have run for `span`, to see what they keep doing."""
    scale = batch.time_scale()
    return np.asarray(np.clip(span, _SHORTEST_LOOK * scale, _LONGEST_LOOK * scale))


def _flow_cycles(work: tuple[Batch, Array], cancel: Cancel) -> Cycle:
    """The engine picks the lanes that swing with a steady amplitude. Only those need their period sought."""
    batch, span = work
    cycle, time = Cycle.none(batch.size), look_time(batch, span)
    # At uneven times, so that no period can hide between them.
    record = np.sort(np.random.default_rng(0).random(_SAMPLES))
    with np.errstate(all="ignore"):
        path = batch.job(time, record=record).run(cancel).path
        early, late = (rest.largest(np.ptp(half, axis=1)) for half in np.split(path, 2, axis=1))
        swings = (np.abs(np.log(early / late)) < 0.7) & (late > rest.REST * rest.largest(batch.z))
        if not len(left := np.flatnonzero(swings & turns_back(path))):
            return cycle
        exponent = batch.take(left).job(2 * time[left], lyapunov=0.1).run(cancel).exponent
        assert exponent is not None
        chaotic = exponent * 1.8 * time[left] > CHAOS
        cycle.oscillating[left[chaotic]], cycle.lyapunov[left[chaotic]] = True, exponent[chaotic]
        size = batch.z.shape[-1]
        for part in (
            pieces(left[~chaotic], 8 * _PIECE // (cycles.WINDOW * size)) if size <= DENSE_LIMIT else ()
        ):
            with SOLVER:
                seen = cycles.flow_cycles(batch.take(part).model.field, batch.z[part])
            cycle.oscillating[part], cycle.period[part] = seen.oscillating, seen.period
            cycle.lyapunov[part] = seen.lyapunov
    return cycle
