"""The time, rate and steps of a run that is given none. They are read off a rough run of the flow."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.points.flow import DENSE_LIMIT
from hebbflow.dynamics.runs import options, rest
from hebbflow.dynamics.runs.flow import integrate
from hebbflow.dynamics.runs.maps import SHORT, step_budget
from hebbflow.dynamics.runs.path import Array, Ending, Path
from hebbflow.dynamics.runs.rates import Rate, as_rate
from hebbflow.dynamics.runs.rest import TINY, largest
from hebbflow.dynamics.runs.status import Form
from hebbflow.errors import HebbflowError

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

SPREAD = 2e-3
"""The variance about the average, relative to the state's squared size, that SDT's default rate allows."""
DRIFT = 0.25
"""The relative growth of a free squared norm, over the whole run, that SDT's default rate allows."""

_PILOTS = 4  # runs of a batch that stand for all of it
_NEAR = 1e-3  # how close to its end a flow is once it has done its learning
_SAMPLES = 256
_EXACT = 200  # the most coordinates for which eigenvalues are worth their cost


def default_time(model: Model, start: Array) -> float:
    """A time by which the flow is at rest, with a margin for other starts."""
    return max(pilot.resting_time for pilot in pilots(model, start))


def default_rate(
    model: Model,
    form: Form | str,
    start: Array,
    eta: float | str | Rate | None = None,
    steps: int | None = None,
    time: float | None = None,
) -> Rate:
    """`eta` if it is given, else what `time` and `steps` imply, else the rule's own, else a safe constant."""
    if time is not None and steps is not None:
        if eta is not None:
            raise HebbflowError("time is eta summed over the steps: give two of eta, steps and time at most")
        return as_rate(model, time / steps)
    if eta is not None:
        return as_rate(model, eta)
    if model.rule.rate is not None:
        return as_rate(model, model.rule.rate)
    return as_rate(model, min(pilot.safe_rate(form, steps) for pilot in pilots(model, start)))


def default_steps(model: Model, form: Form | str, start: Array, rate: Rate, time: float | None = None) -> int:
    """The steps at which the rate sums to `time`, or else to what the flow needs."""
    if time is not None:
        return _steps_to_reach(model, start, rate, time)
    trials = pilots(model, start)
    time = max(2 * pilot.learning_time if form == Form.SDT else pilot.resting_time for pilot in trials)
    budget = step_budget(model, form)
    if not rate.constant:
        # A rate that falls may never sum to that time, and one that follows the state cannot be foreseen.
        budget = min(budget, 40 * SHORT)
    slowest = min(float(rate(pilot.model, budget, pilot.path.z[-1], pilot.start)) for pilot in trials)
    return int(
        np.clip(np.ceil(time / max(slowest, time / budget)), SHORT if form == Form.SDT else 100, budget)
    )


def _steps_to_reach(model: Model, start: Array, rate: Rate, time: float) -> int:
    if rate.uses_state:
        raise HebbflowError(f"the rate {rate.text} follows the state, so its sum is not known: give steps")
    first = start.reshape(-1, start.shape[-1])[0]
    time *= 1 - 1e-12  # so that rounding adds no step
    if rate.constant:
        steps = time / float(np.min(rate(model, 1, start, start)))
        return options.count("time / eta, the number of steps,", max(np.ceil(steps).item(), 1))
    done, total, most = 0, 0.0, step_budget(model)
    while done < most:
        steps_ahead = np.arange(done + 1, done + 1 + 2**16)
        sums = total + np.cumsum(rate(model.select(0), steps_ahead, first, first))
        if sums[-1] >= time:
            return done + 1 + int(np.argmax(sums >= time))
        done, total = done + len(sums), sums[-1]
    raise HebbflowError(f"the rate {rate.text} sums to {total:.3g} in {done} steps, not {time:g}: give steps")


def pilots(model: Model, start: Array) -> list[Pilot]:
    """Rough runs of the flow for a few members of a batch."""
    shape = np.broadcast_shapes(model.batch, start.shape[:-1])
    cells = np.broadcast_to(np.arange(math.prod(model.batch)).reshape(model.batch), shape)
    starts = np.broadcast_to(start, (*shape, start.shape[-1]))
    lanes = np.unique(np.linspace(0, math.prod(shape) - 1, _PILOTS).astype(int))
    places = (np.unravel_index(lane, shape) for lane in lanes)
    return [_pilot(model, int(cells[place]), starts[place].tobytes()) for place in places]


@functools.lru_cache(_PILOTS)
def _pilot(model: Model, cell: int, start: bytes) -> Pilot:
    """Remembered, since the rate, the steps and the notes of one run all ask for it."""
    member, first = model.select(cell), np.frombuffer(start)
    escape = float(rest.escape_size(member, first))
    return Pilot(member, integrate(member, first, rtol=1e-8, budget=5000, escape=escape))


@dataclass(frozen=True, eq=False)
class Pilot:
    model: Model
    path: Path

    @property
    def start(self) -> Array:
        return np.asarray(self.path.z[0])

    @functools.cached_property
    def learning_time(self) -> float:
        t, z, layout = self.path.t, self.path.z, self.model.layout
        sizes = rest.state_sizes(layout, z[-1], self.start)
        # A state that rests far below its start, but not at 0, does its learning down there.
        end = np.where(rest.by_state(layout, self.start) > 0, z[-1], 0.0)
        own = rest.state_sizes(layout, end, end)
        if (own < sizes / 100).any() and rest.distance_to_rest(self.model, z[-1], end) < _NEAR:
            sizes = own
        away = t[1:][largest((z[:-1] - z[-1]) / sizes) > _NEAR]
        # A flow that never moves has no time of its own, and takes the input's.
        return float(away[-1] if len(away) else 10 * t[-1]) or 1 / (
            float(largest(self.model.eigenvalues)) or 1.0
        )

    @property
    def resting_time(self) -> float:
        # The approach to a degenerate point takes for ever; there is nothing to see in most of it.
        exact = 1.5 * self.path.t[-1] if self.path.ending is Ending.REST else 0.0
        return float(np.clip(exact, 3 * self.learning_time, 30 * self.learning_time))

    def safe_rate(self, form: Form | str, steps: int | None = None) -> float:
        """A constant rate at which the map follows this path, to two digits."""
        rate = min(self._averaged_limit(), self.learning_time)
        if form == Form.SDT:
            rate = min(
                rate, self._sample_limit(), self._drift_limit(), 2 * self.learning_time / (steps or SHORT)
            )
            rate = rate if steps else min(rate, self._noise_limit())
        return float(f"{rate:.2g}")

    def _landmarks(self) -> Array:
        """States spread evenly along the path; of one that escapes, along its beginning."""
        z = self.path.z
        if self.path.escaped:
            z = z[: max(1, int(np.argmax(largest(z) > 2 * largest(self.start))))]
        along = np.append(0, np.linalg.norm(np.diff(z, axis=0), axis=-1).cumsum())
        return np.asarray(z[np.append(np.searchsorted(along, np.linspace(0, along[-1], 8)[:-1]), -1)])

    def _averaged_limit(self) -> float:
        """A quarter of the stability limit 2/|s| along the way, and half of 2 |Re s|/|s|^2 at the end."""
        z = self._landmarks()
        if z.shape[-1] > _EXACT:
            fastest = float(rest.fastest_rate(self.model.field, z).max())
            return 0.5 / fastest if fastest else self.learning_time / 100
        with np.errstate(all="ignore"):
            rates = np.linalg.eigvals(np.nan_to_num(self.model.jacobian(z), posinf=0.0, neginf=0.0))
        fastest = float(np.abs(rates).max())
        if self.path.ending is not Ending.REST or not fastest:
            # With no point to settle on, the map has only to stay near the path.
            return min(0.05 / (fastest + TINY), self.learning_time / 100)
        damped = rates[-1][rates[-1].real < -rest.REST * fastest]
        return float(np.min(-damped.real / np.abs(damped) ** 2, initial=0.5 / fastest))

    def _samples(self) -> Array:
        assert self.model.source is not None
        return self.model.source.draw(np.random.default_rng(0), _SAMPLES)

    def _sample_limit(self) -> float:
        """No sample, not even the largest, may throw the state."""
        samples = self._samples()
        rows = getattr(self.model.source, "rows", samples)
        x = np.concatenate([samples[:24], rows[np.argsort(np.einsum("ij,ij->i", rows, rows))[-8:]]])
        z = np.repeat(self._landmarks()[:, None], len(x), axis=1)
        return 0.25 / (float(rest.fastest_rate(lambda z: self.model.update(z, x), z).max()) + math.sqrt(TINY))

    def _drift_limit(self) -> float:
        """Where nothing holds the norm, each step adds eta^2 |f|^2 to its square, and the rates change."""
        z, field = self.path.z[-1], self.model.field
        with np.errstate(all="ignore"):
            held = largest(rest.slope(field, z, z)) > _NEAR * rest.fastest_rate(field, z) * largest(z)
            if self.path.ending is not Ending.REST or (held and len(self.path.t) > 1):
                return math.inf
            t = np.linspace(0, 2 * self.learning_time, 33)
            states = self.path.z[np.minimum(np.searchsorted(self.path.t, t), len(self.path.t) - 1)]
            kicks = self.model.update(states[:, None], self._samples()[:32])
            growth = np.trapezoid(np.square(kicks).sum(-1).mean(-1) / np.square(states).sum(-1), t)
        return float(DRIFT / growth) if 0 < growth < math.inf else math.inf

    def _noise_limit(self) -> float:
        """At the end the state's covariance is eta S, where J S + S J' + E[f f'] = 0."""
        from scipy.linalg import solve_continuous_lyapunov

        z, layout = self.path.z[-1], self.model.layout
        if self.path.ending is not Ending.REST or len(z) > DENSE_LIMIT:
            return math.inf
        sizes = np.ones(len(z))
        for part in layout.slices.values():
            sizes[part] = (np.linalg.norm(z[part]) if self.start[part].any() else 0.0) or 1.0
        with np.errstate(all="ignore"):
            kicks = self.model.update(z, self._samples()) / sizes
            jacobian = np.nan_to_num(self.model.jacobian(z) * sizes / sizes[:, None], posinf=0.0, neginf=0.0)
        # Along a set of fixed points nothing pulls back, and the noise gathers for as long as the run lasts.
        damped = jacobian * self.learning_time - np.eye(len(z)) / 4
        noise = np.nan_to_num(kicks.T @ kicks, posinf=0.0, neginf=0.0) * self.learning_time / len(kicks)
        variance = abs(float(np.trace(solve_continuous_lyapunov(damped, -noise))))
        # Less noise is not worth more steps than the run may take.
        return max(
            SPREAD / variance if variance else math.inf,
            2 * self.learning_time / step_budget(self.model, Form.SDT),
        )
