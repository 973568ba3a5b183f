"""One path of a flow, by `solve_ivp`: to a given time, or until there is nothing more to see."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.points.flow import DENSE_LIMIT, Flow
from hebbflow.dynamics.runs import options, rest
from hebbflow.dynamics.runs.cycles import flow_cycles
from hebbflow.dynamics.runs.path import Array, Cycle, Ending, Path, Recorder, turns_back
from hebbflow.dynamics.runs.rest import largest
from hebbflow.errors import HebbflowError, require_memory, suggestion

STEP_BUDGET = 100_000
"""LSODA's steps in one run. The other methods do more work in a step, and get a fifth of these."""
RTOL = 1e-10
"""Enough for a path to be right to 1e-6 and for its end to be seen at rest."""

_HORIZON = 1e30  # in units of the fastest time scale: what a run with no set time cannot outlast
_RESCALE = 30.0  # tolerances are set anew when a state's size has changed by this factor
_FAINT = 1e-4  # a coordinate that starts this far below its state's size gets a tolerance of its own
_CHEAP = 100  # the most coordinates at which a look costs no more than a few steps
_STILL = 1e-3  # a run that moves less than this between two looks may be at rest


def integrate(
    flow: Flow,
    start: Array,
    time: float | None = None,
    *,
    method: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    t_eval: ArrayLike | None = None,
    max_step: float = np.inf,
    first_step: float | None = None,
    points: int | None = None,
    budget: int | None = None,
    escape: float | None = None,
    stop: Callable[[float, Array], bool] | None = None,
    backward: bool = False,
) -> Path:
    """Follow a flow until `time`, or without one until it rests, escapes or is seen to oscillate.

    The solver's options are SciPy's. The default method is LSODA, which turns implicit when the flow is
    stiff, or DOP853 when there are too many coordinates for a Jacobian. `stop(t, z)` may end it early.
    """
    start = np.array(start, dtype=float)
    time, times = options.span(time, t_eval, len(start), points)
    method = _method(method, len(start))
    if budget is None:
        budget = STEP_BUDGET if method == "LSODA" else STEP_BUDGET // 5
    flow = _Reversed(flow) if backward else flow
    with np.errstate(all="ignore"):
        options.require_finite(flow.layout, flow.field(start))
        integration = _Integration(
            flow,
            start,
            time,
            method,
            options.tolerance(rtol) or RTOL,
            rtol is None and atol is None,
            options.positive("atol", atol),
            times,
            np.inf if max_step == np.inf else options.positive("max_step", max_step),
            Recorder(start, options.points(points, len(start))),
            options.count("budget", budget),
            rest.ESCAPE * max(float(largest(start)), 1.0) if escape is None else escape,
            stop,
        )
        return integration.run(options.positive("first_step", first_step))


def _method(method: str | None, size: int) -> str:
    if method is None:
        return "LSODA" if size <= DENSE_LIMIT else "DOP853"
    if method not in options.METHODS:
        raise HebbflowError(f"there is no method {method!r}. {suggestion(str(method), options.METHODS)}")
    if method in options.IMPLICIT:
        require_memory(8 * size**2, f"the Jacobian for {method}", "use an explicit method such as DOP853")
    return method


@dataclass(frozen=True)
class _Reversed:
    flow: Flow

    @property
    def layout(self) -> Any:
        return self.flow.layout

    def field(self, z: Array) -> Array:
        return -self.flow.field(z)

    def jacobian(self, z: Array) -> Array:
        return -self.flow.jacobian(z)


@dataclass
class _Integration:
    """A run in legs. Each leg is one call of `solve_ivp`, with tolerances that suit the states' sizes."""

    flow: Flow
    start: Array
    time: float | None
    method: str
    rtol: float
    is_default: bool
    atol: float | None
    times: Array | None
    max_step: float
    recorder: Recorder
    budget: int
    escape: float
    stop: Callable[[float, Array], bool] | None

    def run(self, first_step: float | None) -> Path:
        self.ending: Ending | None = None
        self.cycle: Cycle | None = None
        self.sampled: list[Array] = []
        self.steps, self.next_search = 0, 400
        self.looked_at, self.distance, self.departure = self.start, np.inf, 0.0
        self.first_sizes = rest.state_sizes(self.flow.layout, self.start, self.start)
        if not self.start.any():
            self.first_sizes = self._sizes(self.start)
        self.faint = (self.start != 0) & (len(self.start) <= DENSE_LIMIT)
        self.next_look = self._time_scale(self.start)
        self.end = self.time or _HORIZON * self.next_look
        while self.ending is None:
            self._leg(first_step)
            first_step = None
        return self._path(self.ending)

    def _time_scale(self, z: Array) -> float:
        speed = largest(self.flow.field(z) / self._sizes(z))
        rate = float(max(rest.fastest_rate(self.flow.field, z, rounds=3), speed))
        return 1 / rate if 0 < rate < np.inf else 1.0

    def _sizes(self, z: Array) -> Array:
        """A state that decays while others stay is measured by its start; if all decay, by what is left."""
        now = rest.by_state(self.flow.layout, z)
        if not now.any():
            rate = float(rest.fastest_rate(self.flow.field, z))
            return np.full(len(z), (float(largest(self.flow.field(z))) / rate if rate else 0.0) or 1.0)
        return np.maximum(now, self.first_sizes * np.clip(largest(now / self.first_sizes), 1e-100, 1.0))

    def _tolerances(self, z: Array, time_scale: float) -> Array:
        atol = self.rtol * self.sizes / 10
        self.faint &= np.abs(z) < _FAINT * self.sizes
        if self.faint.any():
            # When such a coordinate grows, it decides when the run leaves a saddle. Follow it as
            # closely as the rounding of its derivative allows.
            noise = 100 * rest.ROUNDING * time_scale * np.abs(self.flow.jacobian(z)) @ np.abs(z)
            own = np.fmax(self.rtol * np.abs(z), np.fmax(noise, 1e-140 * self.sizes))
            atol = np.where(self.faint, np.minimum(atol, own), atol)
        return np.asarray(atol)

    def _leg(self, first_step: float | None) -> None:
        import scipy.integrate

        self.origin, z = self.recorder.t, self.recorder.z
        self.sizes, time_scale, span = self._sizes(z), self._time_scale(z), self.end - self.origin
        settings: dict[str, Any] = {
            "rtol": self.rtol,
            "atol": self.atol or self._tolerances(z, time_scale),
            # Long implicit steps would damp the very mode by which the run is leaving a saddle.
            "max_step": min(self.max_step, 0.5 / self.departure if self.departure else np.inf),
            "first_step": min(first_step or time_scale * (1e-5 if self.method == "LSODA" else 0.05), span),
        }
        if self.method in options.IMPLICIT:
            settings["jac"] = lambda _, z: np.nan_to_num(self.flow.jacobian(z), posinf=0.0, neginf=0.0)
        base = getattr(scipy.integrate, self.method)

        def step(solver: Any) -> Any:
            message = base.step(solver)
            if solver.status == "failed" or not np.isfinite(solver.y).all():
                self.ending, solver.status = Ending.SINGULAR, "failed"
            elif self._leg_is_over(solver):
                solver.status = "finished"
            return message

        watched = type(self.method, (base,), {"step": step})
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="scipy")  # a failure is reported as the ending
            scipy.integrate.solve_ivp(lambda _, z: self.flow.field(z), (0, span), z, watched, [], **settings)

    def _leg_is_over(self, solver: Any) -> bool:
        finished = solver.status == "finished"
        t, z = self.end if finished else self.origin + solver.t, solver.y.copy()
        self.steps += 1
        self._record(solver, t, z)
        departure = self.departure
        if largest(z) > self.escape:
            self.ending = Ending.ESCAPE
        elif finished or t >= self.end:
            self.ending = Ending.TIME
        elif self.stop is not None and self.stop(t, z):
            self.ending = Ending.STOP
        elif solver.t == solver.t_old:
            self.ending = Ending.SINGULAR
        elif self.steps >= self.budget:
            self.ending = Ending.BUDGET
        elif t >= self.next_look and self._has_settled(t, z):
            self.ending = Ending.REST
        elif self.time is None and self.steps >= self.next_search and self._oscillates(z):
            self.ending = Ending.CYCLE
        if self.ending is not None or bool(departure) != bool(self.departure):
            return True
        if self.steps % 8:
            return False
        if self.steps % 1000 == 0 and self._chases_rounding(solver.step_size):
            self.rtol *= 10
            return True
        outgrown = (np.abs(z) > 10 * _FAINT * self.sizes)[self.faint].any()
        return bool(outgrown or largest(np.log(self._sizes(z) / self.sizes)) > np.log(_RESCALE))

    def _chases_rounding(self, step: float) -> bool:
        """Over a long step of a very stiff flow, the field's rounding error alone is past the tolerance."""
        rounding = rest.ROUNDING * step / self._time_scale(self.recorder.z)
        return self.is_default and self.rtol < min(10 * rounding, rest.REST / 20)

    def _record(self, solver: Any, t: float, z: Array) -> None:
        if self.times is not None:
            due = self.times[len(self.sampled) : np.searchsorted(self.times, t, side="right")]
            if len(due):
                self.sampled.extend(solver.dense_output()(due - self.origin).T)
        self.recorder.add(t, z)

    def _has_settled(self, t: float, z: Array) -> bool:
        moved = largest((z - self.looked_at) / np.maximum(self.sizes, self.first_sizes))
        self.looked_at, self.next_look = z, 1.25 * t
        if moved > _STILL:
            self.departure = 0.0
            return False
        if self.time is not None and len(z) > _CHEAP and self.steps < 1000:
            return False  # it is cheaper to go on than to look
        previous, self.distance = self.distance, float(rest.distance_to_rest(self.flow, z, self.start))
        if self.distance > rest.REST:
            return False
        if len(z) <= DENSE_LIMIT:
            self.departure = float(rest.departure_rate(self.flow, z))
        if self.departure:
            return False
        if self.time is not None:
            # The rest of a set time is skipped only if the solver would toil through it.
            return self.distance <= rest.SETTLED and self.steps >= 1000 and self.time > 10 * t
        return self.distance <= rest.SETTLED or self.distance > previous / 2

    def _oscillates(self, z: Array) -> bool:
        self.next_search *= 2
        _, states = self.recorder.arrays()
        if not turns_back(states[len(states) // 2 :]) or self.distance <= rest.REST:
            return False
        cycle = flow_cycles(lambda stack: self.flow.field(stack[0])[None], z[None], chaos=self.steps > 3000)
        self.cycle = cycle if cycle.oscillating[0] else None
        return self.cycle is not None

    def _path(self, ending: Ending) -> Path:
        if ending is Ending.REST and self.time is not None:
            self.recorder.add(self.time, self.recorder.z)
            self.sampled += [self.recorder.z] * (
                0 if self.times is None else len(self.times) - len(self.sampled)
            )
        if self.times is None:
            return Path(*self.recorder.arrays(), ending, cycle=self.cycle)
        t, z = list(self.times[: len(self.sampled)]), self.sampled
        if not t or t[-1] < self.recorder.t:
            t, z = [*t, self.recorder.t], [*z, self.recorder.z]
        return Path(np.array(t), np.array(z), ending)
