"""Watching `solve_ivp` step by step: which tolerances suit a flow, and when it has ended."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hebbflow.dynamics.points.flow import DENSE_LIMIT, Flow
from hebbflow.dynamics.runs import options, rest
from hebbflow.dynamics.runs.cycles import flow_cycle
from hebbflow.dynamics.runs.path import Array, Cycle, Ending, Path, Recorder, turns_back
from hebbflow.dynamics.runs.rest import largest

RTOL = 1e-10
"""Enough for a path to be right to 1e-6 and for its end to be seen at rest."""

_HORIZON = 1e30  # in units of the fastest time scale: what a run with no set time cannot outlast
_RESCALE = 30.0  # tolerances are set anew when a state's size has changed by this factor
_FAINT = 1e-4  # a coordinate that starts this far below its state's size gets a tolerance of its own
_CHEAP = 100  # the most coordinates at which a look costs no more than a few steps
_STILL = 1e-3  # a run that moves less than this between two looks may be at rest
_STINT = 1000  # steps after which the solver's headway is reviewed
_CRAWL = 1e-3  # the share of the time that a stint must add
_STIFFEST = 1e13  # in fastest time scales: past this, rounding holds a solver back for good
_POLE = 1e6  # how many times steeper than at the start the field is beside a pole


@dataclass(frozen=True)
class Solver:
    """The options of `solve_ivp`, and its budget of steps. What is None is chosen as the run goes."""

    method: str | None
    rtol: float | None
    atol: float | None
    max_step: float | None
    first_step: float | None
    budget: int


def default_method(size: int) -> str:
    return "LSODA" if size <= DENSE_LIMIT else "DOP853"


class Integration:
    """A run in legs. Each leg is one call of `solve_ivp`, with tolerances that suit the states' sizes."""

    def __init__(
        self,
        flow: Flow,
        recorder: Recorder,
        time: float | None,
        times: Array | None,
        solver: Solver,
        escape: float,
        stop: Callable[[float, Array], bool] | None,
    ) -> None:
        self.flow, self.recorder, self.start = flow, recorder, recorder.z
        self.time, self.times, self.asked, self.escape, self.stop = time, times, solver, escape, stop
        self.method, self.rtol = solver.method or default_method(len(self.start)), solver.rtol or RTOL
        self.ending = Ending.REST if rest.is_void(flow, self.start) else None
        self.cycle: Cycle | None = None
        self.sampled: list[Array] = []
        self.steps, self.next_search = 0, 400
        self.looked_at, self.distance, self.departure = self.start, np.inf, 0.0
        self.stint = 0.0, self.start, 0.0
        self.first_sizes = rest.state_sizes(flow.layout, self.start, self.start)
        if not self.start.any():
            self.first_sizes = self._sizes(self.start)
        self.faint = (self.start != 0) & (len(self.start) <= DENSE_LIMIT)
        self.sizes, self.origin = self.first_sizes, 0.0
        self.next_look = self.first_time_scale = self._time_scale(self.start)
        self.end = time or _HORIZON * self.first_time_scale

    def run(self) -> Path:
        while self.ending is None:
            self._leg()
        if self.ending is Ending.REST and self.time is not None:
            self.recorder.add(self.time, self.recorder.z)
            self.sampled += [self.recorder.z] * (
                0 if self.times is None else len(self.times) - len(self.sampled)
            )
        if self.times is None:
            return Path(*self.recorder.arrays(), self.ending, cycle=self.cycle)
        t, z = list(self.times[: len(self.sampled)]), self.sampled
        if not t or t[-1] < self.recorder.t:
            t, z = [*t, self.recorder.t], [*z, self.recorder.z]
        return Path(np.array(t), np.array(z), self.ending)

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

    def _moved(self, z: Array, since: Array) -> float:
        return float(largest((z - since) / np.maximum(self.sizes, self.first_sizes)))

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

    def _leg(self) -> None:
        import scipy.integrate

        self.origin, z = self.recorder.t, self.recorder.z
        self.sizes, time_scale, span = self._sizes(z), self._time_scale(z), self.end - self.origin
        first_step = None if self.steps else self.asked.first_step
        settings: dict[str, Any] = {
            "rtol": self.rtol,
            "atol": self.asked.atol or self._tolerances(z, time_scale),
            # Long implicit steps would damp the very mode by which the run is leaving a saddle.
            "max_step": min(
                self.asked.max_step or np.inf, 0.5 / self.departure if self.departure else np.inf
            ),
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
            scipy.integrate.solve_ivp(
                lambda _, z: self.flow.field(z), (0, span), z, method=watched, t_eval=[], **settings
            )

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
        elif self.steps >= self.asked.budget:
            self.ending = Ending.BUDGET
        elif t >= self.next_look and self._has_settled(t, z):
            self.ending = Ending.REST
        elif self.time is None and self.steps >= self.next_search and self._swings():
            self._search(z)
            return True  # the search has a solver of its own, and older LSODAs share their memory
        if self.ending is not None or bool(departure) != bool(self.departure):
            return True
        if self.steps % 8:
            return False
        if self.steps % _STINT == 0 and self._is_held_back(solver.step_size, t, z):
            return True
        outgrown = (np.abs(z) > 10 * _FAINT * self.sizes)[self.faint].any()
        return bool(outgrown or largest(np.log(self._sizes(z) / self.sizes)) > np.log(_RESCALE))

    def _is_held_back(self, step: float, t: float, z: Array) -> bool:
        """Whether the last stint shows that the solver needs another tolerance or method, or must give up."""
        time_scale, speed = self._time_scale(z), float(largest(self.flow.field(z)))
        (then, there, former), self.stint = self.stint, (t, z, speed)
        # Over a long step of a very stiff flow, the field's rounding error alone is past the tolerance.
        rounding = rest.ROUNDING * step / time_scale
        if not (self.asked.rtol or self.asked.atol) and self.rtol < min(10 * rounding, rest.REST / 20):
            self.rtol *= 10
            return True
        if self._moved(z, there) > _STILL or step > (self.asked.max_step or np.inf) / 2:
            return False
        # On a path that is smooth to rounding LSODA can miss the stiffness, and keep to its stability limit.
        if self.asked.method is None and self.method == "LSODA" and 0.4 < step / time_scale < 4:
            self.method = "Radau"
            return True
        # A path that gathers speed is running into a pole, and will end there by itself.
        if t - then < (_CRAWL if t < _STIFFEST * time_scale else 0.5) * t and speed < 2 * former:
            self.ending = Ending.SINGULAR if self._is_at_pole(z) else Ending.CRAWL
        return self.ending is not None

    def _is_at_pole(self, z: Array) -> bool:
        if len(z) > DENSE_LIMIT:
            return False
        steepest = np.abs(self.flow.jacobian(z) * self.sizes / self.sizes[:, None]).max()
        return not steepest * self.first_time_scale < _POLE

    def _record(self, solver: Any, t: float, z: Array) -> None:
        if self.times is not None:
            due = self.times[len(self.sampled) : np.searchsorted(self.times, t, side="right")]
            if len(due):
                self.sampled.extend(solver.dense_output()(due - self.origin).T)
        self.recorder.add(t, z)

    def _has_settled(self, t: float, z: Array) -> bool:
        moved, is_cheap = self._moved(z, self.looked_at), len(z) <= _CHEAP
        self.looked_at, self.next_look = z, 1.25 * t
        # A look at a large system costs hundreds of steps, so it waits until one is likely to be enough.
        if moved > (_STILL if is_cheap else np.clip(100 * self.rtol, rest.REST, _STILL)):
            self.departure = 0.0
            return False
        if self.time is not None and not is_cheap and self.steps < _STINT:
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
            return self.distance <= rest.SETTLED and self.steps >= _STINT and self.time > 10 * t
        return self.distance <= rest.SETTLED or self.distance > previous / 2

    def _swings(self) -> bool:
        self.next_search *= 2
        _, states = self.recorder.arrays()
        return bool(turns_back(states[len(states) // 2 :])) and self.distance > rest.REST

    def _search(self, z: Array) -> None:
        self.cycle = flow_cycle(self.flow, z, chaos=self.steps > 3 * _STINT)
        self.ending = None if self.cycle is None else Ending.CYCLE
