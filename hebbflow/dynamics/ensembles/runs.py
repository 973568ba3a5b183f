"""An ensemble: many runs of one system, each from its own start and, per sample, on its own stream."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.engine import Stop, stream
from hebbflow.dynamics.ensembles.batch import Batch, require_affordable
from hebbflow.dynamics.ensembles.paths import advance
from hebbflow.dynamics.ensembles.settling import Ends, settle
from hebbflow.dynamics.runs import maps, options
from hebbflow.dynamics.runs.judge import Outcome
from hebbflow.dynamics.runs.path import Array
from hebbflow.dynamics.runs.rates import Rate
from hebbflow.dynamics.runs.run import Run
from hebbflow.dynamics.runs.status import Form, Status

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

POINTS = 201
"""The states that each run stores, unless told otherwise."""
MANY_RUNS = 1000
"""An ensemble with more is wanted for its ends, and by default stores only those and its starts."""


@dataclass(frozen=True, repr=False, eq=False)
class Ensemble(Run):
    """A `Run` of many, which are judged together and with the engine's help."""

    ends: Ends = field(kw_only=True)

    @cached_property
    def outcome(self) -> Outcome:
        return self.ends.outcome if self.runs else super().outcome


def ensemble(
    model: Model,
    form: Form,
    starts: Array,
    *,
    rng: np.random.Generator,
    time: float | None = None,
    t_eval: Array | None = None,
    rate: Rate | None = None,
    steps: int | None = None,
    points: int | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    executor: Executor | None = None,
    patient: bool = False,
) -> Run:
    """A run from each of the starts (runs, d): a flow for `time`, or a map for `steps` at `rate`.

    A run that escapes holds its last finite state, and the time of that, from then on. If `patient`, the
    length is only an estimate, and grows if that lets the slowest runs come to an outcome too.
    """
    notes = []
    if points is None and t_eval is None and len(starts) > MANY_RUNS:
        points = 2
        notes.append("Only the start and the end of each run are stored: give points for more.")
    if form is not Form.SDT and len(starts) > 1 and all(np.array_equal(z, starts[0]) for z in starts):
        notes.append("All the runs have the same start, so they are copies of one run: give other starts.")
    points = points or min(POINTS, options.points(None, starts.size))
    seeds = stream.seeds(rng, len(starts)) if form is Form.SDT else None
    batch = Batch(model, form, starts, starts, rate, seeds, rtol=rtol, atol=atol)
    span = time if form is Form.DCT else steps
    assert span is not None
    if patient and steps is not None:
        require_affordable(batch, steps)
    run = _for(batch, span, points, t_eval, notes, executor)
    if patient and batch.is_steady and (factor := _patience(run.ends, executor)) > 1:
        return _for(batch, factor * span, points, t_eval, notes, executor)
    return run


def _patience(ends: Ends, executor: Executor | None) -> int:
    """How many times as long the runs must be to decide as many of the stragglers as can be."""
    late = np.flatnonzero(ends.outcome.codes == Status.RUNNING.code)
    if not 0 < len(late) < ends.batch.size:
        return 1
    batch, span, best, left = ends.batch.take(late), float(np.max(ends.span)), 1, len(late)
    for factor in 2, 4, 8:
        further = settle(batch, span * factor / 2, executor)
        batch, undecided = further.batch, int((further.outcome.codes == Status.RUNNING.code).sum())
        best, left = (factor, undecided) if undecided < left else (best, left)
        if not left:
            break
    return best


def _for(
    batch: Batch, span: float, points: int, t_eval: Array | None, notes: list[str], executor: Executor | None
) -> Ensemble:
    form, starts = batch.form, batch.start
    marks: NDArray[Any]
    if form is Form.DCT:
        marks = np.linspace(0, span, points) if t_eval is None else np.union1d(t_eval, [span])
    else:
        marks = maps.marks(0, int(span), points)
    # The start and the end are known without being recorded.
    skipped = int(marks[0] == 0)
    inner = marks[skipped:-1]
    lanes = advance(batch, span, inner / span if form is Form.DCT else inner, executor)

    ends = Ends(batch.moved(lanes.state, span), lanes.stop, span)
    escaped, unfinished = lanes.stop == Stop.DIVERGED, lanes.stop == Stop.UNFINISHED
    z = np.concatenate([starts[:, None]] * skipped + [lanes.path, lanes.state[:, None]], axis=1)
    t, k = np.broadcast_to(marks, z.shape[:2]), None
    if form is not Form.DCT:
        t, k = np.column_stack([np.zeros((len(z), skipped)), lanes.path_t, lanes.t]), t
        if len(rested := np.flatnonzero(lanes.stop == Stop.REST)):
            t[rested, -1] += (span - lanes.k[rested]) * np.asarray(ends.batch.take(rested).eta())
    if (early := escaped | unfinished).any():
        missing = np.isnan(z[..., 0])
        missing[:, -1] = early
        z[missing], t = lanes.state[np.nonzero(missing)[0]], np.where(missing, lanes.t[:, None], t)
        k = None if k is None else np.where(missing, lanes.k[:, None] - 1, k)
    if unfinished.any():
        notes = [*notes, f"{unfinished.sum()} runs used up the solver's steps before the end: t says where."]
    rate = batch.rate if isinstance(batch.rate, Rate) else None
    return Ensemble(batch.model, form, t, z, escaped, k, rate, tuple(notes), starts, ends=ends)
