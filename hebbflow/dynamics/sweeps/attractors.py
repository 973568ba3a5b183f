"""What runs keep doing once they have ended: their orbits, and their largest Lyapunov exponents."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.engine import Cancel, Stop
from hebbflow.dynamics.ensembles.batch import WORKING, Batch, pieces, run_job
from hebbflow.dynamics.ensembles.oscillations import look_time
from hebbflow.dynamics.ensembles.settling import Ends
from hebbflow.dynamics.ensembles.workers import share
from hebbflow.dynamics.points import verdict
from hebbflow.dynamics.points.flow import CHUNK, Array, Index
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.runs import measures
from hebbflow.dynamics.runs.status import Form, Status
from hebbflow.symbolic.tree import Expr

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

POINTS = 128
"""The values of an orbit that are kept, unless told otherwise."""
EXPONENT_STEPS = 8192
"""The fewest steps of a map over which an exponent is averaged."""

_SAMPLES, _TURNS = 2048, 8  # a flow's cycle is sampled so often, over so many periods


@dataclass(frozen=True)
class Observable:
    """One number for a state. By default, unit 1's weights along the eigenvector that it should learn."""

    expr: Expr | None
    text: str | None

    def name(self, model: Model) -> str:
        if self.text is not None or not measures.has_units(model):
            return self.text or model.layout.labels[0]
        state = model.rule.states[0]
        if model.rule.weights is not state.symbol:
            return f"unit 1 along v{self._target(model) + 1}"
        return f"v{self._target(model) + 1}' {state.name}" + "[:,0]" * (state.kind.name == "matrix")

    def __call__(self, batch: Batch, z: Array) -> Array:
        model = batch.model
        with np.errstate(all="ignore"):
            if self.expr is not None:
                return model.evaluate(self.expr, z, batch.start)[..., 0, 0]
            if not measures.has_units(model):
                return z[..., 0]
            assert model.source is not None
            return np.asarray(model.weights(z)[..., 0] @ model.source.eigenvectors[:, self._target(model)])

    def final(self, ends: Ends) -> Array:
        """Its value at the end of each run; NaN for one that diverged."""
        return np.where(ends.stop == Stop.DIVERGED, np.nan, self(ends.batch, ends.batch.z).ravel())

    @staticmethod
    def _target(model: Model) -> int:
        return model.n - 1 if model.rule.learns == "minor components" else 0


def orbits(ends: Ends, observable: Observable, count: int, executor: Executor | None) -> Array:
    """(lanes, count): a map's next values, or a flow's next peaks. NaN stands where there are no more."""
    batch, values = ends.batch, np.full((ends.batch.size, count), np.nan)
    resting, moving = _resting_and_moving(ends)
    values[resting] = observable.final(ends)[resting, None]
    stored = max(_SAMPLES, 16 * count) if batch.form is Form.DCT else count
    parts = pieces(moving, min(WORKING // (stored * batch.z.shape[-1]), 4096))
    spans = np.broadcast_to(ends.span, batch.size)
    work = [
        (batch.take(part), observable, count, stored, spans[part], ends.outcome.period[part])
        for part in parts
    ]
    for part, found in zip(parts, share(_orbit, work, executor, "Following orbits"), strict=True):
        values[part] = found
    return values


def exponents(ends: Ends, executor: Executor | None) -> Array:
    """Per step or unit of time: the Jacobian's at rest, and elsewhere that of a tangent carried on."""
    batch, values = ends.batch, np.full(ends.batch.size, np.nan)
    resting, moving = _resting_and_moving(ends)
    if not batch.is_steady:
        resting, moving = resting[:0], np.union1d(resting, moving)
    parts = pieces(resting, min(CHUNK // batch.z.shape[-1] ** 2, 8192))
    work = [batch.take(part) for part in parts]
    for part, found in zip(parts, share(_growth, work, executor, "Exponents at rest"), strict=True):
        values[part] = found
    if len(moving):
        rest, span = batch.take(moving), np.broadcast_to(ends.span, batch.size)[moving]
        if batch.form is Form.DCT:
            job = rest.job(8 * look_time(rest, span), lyapunov=1 / 8)
        else:
            steps = max(EXPONENT_STEPS, 0 if np.ndim(ends.span) else int(ends.span))
            job = rest.job(steps + steps // 8, lyapunov=steps // 8)
        values[moving] = run_job(job, executor, "Measuring exponents").exponent
    return values


def _resting_and_moving(ends: Ends) -> tuple[Index, Index]:
    codes = ends.outcome.codes
    is_resting = (codes == Status.CONVERGED.code) | (codes == Status.STALLED.code)
    return np.flatnonzero(is_resting), np.flatnonzero(~is_resting & (codes != Status.DIVERGED.code))


def _growth(batch: Batch, cancel: Cancel) -> Array:
    root = newton(batch.model, batch.z)
    judged = verdict.judge(batch.model, np.where(root.converged[:, None], root.z, batch.z), batch.eta())
    # Along a set of fixed points a displacement neither grows nor decays.
    return np.where(judged.dimension > 0, np.fmax(judged.growth, 0.0), judged.growth)


def _orbit(work: tuple[Batch, Observable, int, int, Array, Array], cancel: Cancel) -> Array:
    batch, observable, count, stored, span, period = work
    if batch.form is Form.DCT:
        # About 16 samples to the fastest swing, where no period is known.
        time = np.where(period > 0, _TURNS * period, np.minimum(span, stored / 4 * batch.time_scale()))
        job = batch.job(time, record=np.linspace(0, 1, stored))
    else:
        job = batch.job(count, record=batch.k + np.arange(1, count + 1))
    values = observable(batch, job.run(cancel).path.swapaxes(0, 1)).T
    return _peaks(values, count) if batch.form is Form.DCT else values


def _peaks(values: Array, count: int) -> Array:
    """Each row's first maxima, by the parabola through three samples. With none, its first value."""
    before, at, after = values[:, :-2], values[:, 1:-1], values[:, 2:]
    is_peak = (at > before) & (at >= after)
    rank = is_peak.cumsum(axis=1) - 1
    row, column = np.nonzero(is_peak & (rank < count))
    a, b, c = before[row, column], at[row, column], after[row, column]
    peaks = np.full((len(values), count), np.nan)
    peaks[:, 0] = values[:, 0]
    peaks[row, rank[row, column]] = b + (c - a) ** 2 / (8 * ((b - a) + (b - c)))
    return peaks
