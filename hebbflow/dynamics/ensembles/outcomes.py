"""The statuses of a large batch of runs. A fixed point that many of them share is judged once."""

from __future__ import annotations

from concurrent.futures import Executor

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.engine import Cancel, Stop
from hebbflow.dynamics.ensembles.batch import WORKING, Batch, pieces, spaced
from hebbflow.dynamics.ensembles.oscillations import SAMPLES, on_cycle, oscillations
from hebbflow.dynamics.ensembles.workers import share
from hebbflow.dynamics.points import verdict
from hebbflow.dynamics.points.flow import CHUNK, DENSE_LIMIT, Array, Flags, Index, Spectrum
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.runs import rest
from hebbflow.dynamics.runs.judge import Outcome, judge
from hebbflow.dynamics.runs.status import Form, Status

ALIKE = rest.REST / 10
"""States within this relative distance of each other share a verdict."""

_CROWD, _LEADERS = 256, 32  # of more undecided runs than the first, so many are looked at first


def outcomes(
    batch: Batch, stop: Array, span: float | Array, executor: Executor | None = None, *, thorough: bool = True
) -> Outcome:
    """The status of each lane, where the batch now stands after running for `span`.

    Unless `thorough`, a flow gets only the quick tests for oscillation, since it is to be judged again.
    """
    size = batch.z.shape[-1]
    codes = np.where(stop == Stop.DIVERGED, Status.DIVERGED.code, Status.RUNNING.code).astype(np.int8)
    outcome = Outcome(codes, *np.full((2, len(codes)), np.nan))
    if batch.form is Form.SDT:
        return outcome

    def undecided(among: Flags | bool = True) -> Index:
        return np.flatnonzero((codes == Status.RUNNING.code) & among)

    def look_ahead(lanes: Index) -> None:
        parts = pieces(lanes, min(WORKING // (SAMPLES * size), 8192 if is_map else 256))
        work = [(batch.take(part), np.broadcast_to(span, len(codes))[part], thorough) for part in parts]
        seen = share(oscillations, work, executor, "Looking for cycles")
        for part, cycle in zip(parts, seen, strict=True):
            codes[part[cycle.oscillating]] = Status.OSCILLATING.code
            outcome.period[part], outcome.lyapunov[part] = cycle.period, cycle.lyapunov

    def follow(leaders: Index) -> None:
        """Runs of one flow share its cycles, so each cycle is found once."""
        look_ahead(leaders)
        leaders = leaders[outcome.period[leaders] > 0]
        while len(leaders):
            period, lanes = outcome.period[leaders[0]], np.union1d(undecided(), leaders)
            on = lanes[on_cycle(batch.take(leaders[:1]), period, batch.z.reshape(-1, size)[lanes])]
            codes[on], outcome.period[on] = Status.OSCILLATING.code, period
            leaders = np.setdiff1d(leaders[1:], on)

    is_map = batch.form is Form.DDT
    codes[attracted(batch, undecided(stop == Stop.REST if is_map else True), executor)] = (
        Status.CONVERGED.code
    )
    if is_map and batch.is_steady:  # for a map, a cycle is cheaper to see than rest
        look_ahead(undecided(stop == Stop.END))
    parts = pieces(undecided(), min(CHUNK // size**2, 8192))
    work = [batch.take(part) for part in parts]
    for part, found in zip(
        parts, share(_at_rest, work, executor, "Judging", threads=size <= DENSE_LIMIT), strict=True
    ):
        codes[part] = found
    if not is_map:
        if is_crowd := batch.is_uniform and len(undecided()) > _CROWD:
            follow(spaced(undecided(), _LEADERS))
        if thorough or not is_crowd:
            look_ahead(undecided())
    return outcome


def alike(batch: Batch, lanes: Index) -> tuple[Index, Index]:
    """One lane for each group with the same parameters and all but the same state, and each lane's group."""
    size, cells = batch.z.shape[-1], batch.model.batch
    z = batch.z.reshape(-1, size)[lanes]
    least = rest.state_sizes(batch.model.layout, batch.start, batch.start).reshape(-1, size).min(axis=0)
    # Runs from far starts end on points that are close together only beside those starts.
    least = np.minimum(least, max(float(np.median(rest.largest(z))), rest.TINY**0.5))
    # A state's hash is a random combination of its bins' numbers, in arithmetic modulo 2^64.
    weights = np.random.default_rng(0).integers(2**63, size=size + 1, dtype=np.uint64) * 2 + 1
    bits = (np.rint(z / (ALIKE * least)) + 0.0).view(np.uint64)
    keys = (bits ^ (bits >> 32)) @ weights[1:]
    if cells:
        keys += batch.pick(np.arange(np.prod(cells), dtype=np.uint64).reshape(cells), lanes) * weights[0]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return lanes[first], group


def attracted(batch: Batch, lanes: Index, executor: Executor | None) -> Index:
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
    spectra = share(_spectrum, work, executor, "Judging", threads=size <= DENSE_LIMIT)
    eigenvalues, transverse, tolerance = (np.concatenate(part)[group] for part in zip(*spectra, strict=True))
    eta = batch.eta()
    judged = verdict.Verdict(
        eigenvalues, transverse, tolerance, None if eta is None else batch.pick(eta, lanes)
    )
    return lanes[judged.stable]


def _spectrum(batch: Batch, cancel: Cancel) -> tuple[Spectrum, Flags, Array]:
    """The flow's spectrum at the fixed point that each lane rests on. NaN, which is never stable, if none."""
    still = rest.distance_to_rest(batch.model, batch.z, batch.start) <= rest.REST - ALIKE
    root = newton(batch.model, np.where(still[:, None], batch.z, np.nan))
    is_near = root.converged & (root.distance <= 100 * rest.REST)
    judged = verdict.judge(batch.model, np.where(is_near[:, None], root.z, np.nan))
    return judged.eigenvalues, judged.transverse, judged.tolerance


def _at_rest(batch: Batch, cancel: Cancel) -> NDArray[np.int8]:
    with np.errstate(all="ignore"):
        return judge(batch.model, batch.z, batch.form, eta=batch.eta(), start=batch.start, cycles=False).codes
