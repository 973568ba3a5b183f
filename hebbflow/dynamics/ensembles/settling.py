"""Where the runs of a batch end: after a set length, or once each has come to an outcome."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.engine import Stop, stream
from hebbflow.dynamics.ensembles.batch import Batch, require_affordable, spaced
from hebbflow.dynamics.ensembles.outcomes import outcomes
from hebbflow.dynamics.ensembles.paths import advance
from hebbflow.dynamics.points.flow import Array, Flags, Index
from hebbflow.dynamics.runs import defaults, measures, options
from hebbflow.dynamics.runs.judge import Outcome
from hebbflow.dynamics.runs.rates import Rate
from hebbflow.dynamics.runs.status import Form, Status
from hebbflow.errors import HebbflowError

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

GROWTH = 4
"""Each leg of a run with no set length is this many times as long as the one before."""

_FIRST_STEPS, _MAP_LEGS = 1024, 7  # 5.6 million steps in all
_FIRST_TIME, _FLOW_LEGS = 200.0, 5  # in the fastest time scale
_PATIENT_LEGS = 3
_LEG_SECONDS = 10.0  # a later leg of a map is left out if it is estimated to take longer


@dataclass(frozen=True, eq=False)
class Ends:
    """The runs of a batch at their ends. Arrays have one entry a lane."""

    batch: Batch
    """It stands at the final states."""
    stop: Array
    span: float | Array
    """The time or the steps that the runs were given."""
    judged: Outcome | None = None

    @property
    def z(self) -> Array:
        return self.batch.z.reshape(self.batch.size, -1)

    @cached_property
    def outcome(self) -> Outcome:
        return self.judged or outcomes(self.batch, self.stop, self.span)

    @cached_property
    def learned(self) -> Flags | None:
        batch, outcome = self.batch, self.outcome
        shaped = replace(outcome, codes=outcome.codes.reshape(batch.shape))
        learned = measures.learned(batch.model, batch.z, shaped, batch.start)
        return None if learned is None else learned.ravel()


def prepare(
    model: Model,
    form: Form,
    start: Array,
    rng: np.random.Generator,
    *,
    eta: Any = None,
    time: float | None = None,
    steps: int | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> tuple[Batch, float | None]:
    """The batch for a caller's options, and its time or steps: None if runs go on until they are decided.

    `eta` is a rate for all, or an array with a constant for each run.
    """
    foreign = {"eta": eta, "steps": steps} if form is Form.DCT else {"rtol": rtol, "atol": atol}
    if unused := [name for name, value in foreign.items() if value is not None]:
        other = "ddt or sdt" if form is Form.DCT else "dct"
        raise HebbflowError(f"{unused[0]} has no effect on {form}: leave it out, or use the form {other}")
    if form is Form.SDT:
        options.require_samples(model)
    time, steps = options.positive("time", time), None if steps is None else options.count("steps", steps)
    batch = Batch(
        model, form, start, start, rtol=options.tolerance(rtol), atol=options.positive("atol", atol)
    )
    with np.errstate(all="ignore"):
        update = model.field(start)
    if not len(usable := np.flatnonzero(np.isfinite(update.sum(axis=-1)))):
        options.require_finite(model.layout, update)
    if form is Form.DCT:
        return batch, time

    few, is_open = batch.take(spaced(usable)) if batch.shape else batch, steps is None and time is None
    if isinstance(eta, np.ndarray):
        if time is not None:
            raise HebbflowError(
                "with eta varied, one time is another number of steps in each cell: give steps"
            )
        if steps is None and form is Form.SDT:
            raise HebbflowError(
                "per-sample runs never rest, and with eta varied no length suits all: give steps"
            )
        batch = replace(batch, rate=eta)
    else:
        rate = defaults.default_rate(few.model, form, few.z, eta, steps, time)
        rate.require_usable(few.model, few.z, steps)
        batch = replace(batch, rate=rate)
        if steps is None and (time is not None or not batch.is_steady):
            if time is not None and np.ptp(rate(few.model, 1, few.z, few.z)):
                raise HebbflowError(
                    f"the rate {rate.text} differs between cells, so its sum does: give steps"
                )
            steps = defaults.default_steps(few.model, form, few.z, rate, time)
    if form is Form.SDT:
        batch = replace(batch, seeds=stream.seeds(rng, batch.size).reshape(batch.shape))
    if is_open and steps is not None:
        require_affordable(batch, steps)
    return batch, steps


def settle(
    batch: Batch,
    span: float | None,
    executor: Executor | None = None,
    *,
    lazily: bool = False,
    legs: int | None = None,
) -> Ends:
    """Run for `span`, or without one in ever longer legs, each for the lanes that have no outcome yet.

    With `lazily`, runs of a set length are judged only once their outcome is asked for, and on this machine.
    """
    if span is not None:
        lanes = advance(batch, span, (), executor)
        batch = batch.moved(lanes.state, span)
        return Ends(batch, lanes.stop, span, None if lazily else outcomes(batch, lanes.stop, span, executor))

    z = np.empty((batch.size, batch.z.shape[-1]))
    stop: Any = np.zeros(batch.size, np.int8)
    total, outcome = np.zeros(batch.size), Outcome(np.zeros_like(stop), *np.zeros((2, batch.size)))
    part, lanes_left = batch, np.arange(batch.size)
    for leg in range(legs or (_FLOW_LEGS + 1 if batch.form is Form.DCT else _MAP_LEGS)):
        if (length := _leg_length(part, leg)) is None:
            break
        lanes = advance(part, length, (), executor)
        part = part.moved(lanes.state)
        found = outcomes(part, lanes.stop, length, executor, thorough=leg > 0)
        z[lanes_left], stop[lanes_left] = lanes.state, lanes.stop
        total[lanes_left] += length
        _put(outcome, lanes_left, found)
        is_open = found.codes == Status.RUNNING.code
        if leg < _PATIENT_LEGS:  # what looks like a torus may only be slow to reach its cycle
            is_open |= found.lyapunov == 0
        if leg == 0:  # chaos is often a transient
            is_open |= found.lyapunov > 0
        going = np.flatnonzero(is_open & (lanes.stop != Stop.UNFINISHED))
        if not len(going):
            break
        part, lanes_left = part.take(going), lanes_left[going]
    return Ends(batch.moved(z), stop, total, outcome)


def settle_average(ends: Ends, executor: Executor | None = None) -> Ends:
    """Where the averaged flow takes a row of per-sample runs from their ends. Those that diverged stay so."""
    batch = replace(ends.batch, form=Form.DCT, rate=None, seeds=None)
    z, stop, span = ends.z.copy(), ends.stop.copy(), np.zeros(batch.size)
    outcome = Outcome(*(values.copy() for values in vars(ends.outcome).values()))
    if len(kept := np.flatnonzero(stop != Stop.DIVERGED)):
        further = settle(batch.take(kept), None, executor)
        z[kept], stop[kept], span[kept] = further.z, further.stop, further.span
        _put(outcome, kept, further.outcome)
    return Ends(batch.moved(z), stop, span, outcome)


def _put(outcome: Outcome, lanes: Index, part: Outcome) -> None:
    outcome.codes[lanes], outcome.period[lanes], outcome.lyapunov[lanes] = (
        part.codes,
        part.period,
        part.lyapunov,
    )


def rate_text(batch: Batch) -> str | None:
    """The rate, if all the runs have the same one."""
    return batch.rate.text if isinstance(batch.rate, Rate) else None


def _leg_length(batch: Batch, leg: int) -> float | Array | None:
    if batch.form is not Form.DCT:
        steps = _FIRST_STEPS * GROWTH**leg
        return steps if leg < 2 or batch.job(steps).cost * batch.size < _LEG_SECONDS else None
    if leg < _FLOW_LEGS:
        return np.asarray(_FIRST_TIME * GROWTH**leg * batch.time_scale())
    # What is left is stiff, or never rests. A few runs by an implicit solver tell how long it needs.
    few = batch.take(spaced(np.arange(batch.size)))
    return defaults.default_time(few.model, few.z)
