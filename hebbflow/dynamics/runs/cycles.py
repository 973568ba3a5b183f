"""Looking ahead from the end of a run, to see whether it is on a cycle, on a torus or chaotic.

`map_period` and `with_wandering` judge stacks of orbits (lanes, count, d), and serve ensembles too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import DENSE_LIMIT, Flow, length
from hebbflow.dynamics.points.scales import generic
from hebbflow.dynamics.runs.path import Array, Cycle, turns_back
from hebbflow.dynamics.runs.rates import Rate
from hebbflow.dynamics.runs.rest import REST, TINY, Field, fastest_rate, largest, slope

if TYPE_CHECKING:
    from hebbflow.dynamics.engine import Job

LONGEST_PERIOD = 64
"""The longest cycle of a map that is named, in steps."""
WINDOW = 2048
"""The states on which chaos is judged."""
STRETCHED = 5.0
"""Chaos must stretch a tangent by e to this power in each half of the window."""

_CLOSED = 1e-5  # an orbit closes if it returns this near, relative to its extent
_RETURNS = 10  # crossings of a flow's section that are looked at
_LOOPS = 100  # turns of a flow that the window spans
_ROOM = 1e3  # a path that goes this many times its size away is escaping
_SEARCH_STEPS, _SEARCH_RTOL = 10_000, 1e-9
_LONGEST_STRIDE = 255


@np.errstate(all="ignore")
def map_cycle(model: Model, rate: Rate, z: Array, start: Array, steps: int) -> Cycle | None:
    """The oscillation that the averaged map is on at z, after so many steps from the start, if any."""
    if rate.uses_k or len(z) > DENSE_LIMIT:
        return None

    def step(z: Array) -> Array:
        return np.asarray(z + rate(model, 1, z, start)[..., None] * model.field(z))

    orbit, stretch = _map_orbit(step, z, 2 * LONGEST_PERIOD + 1)
    if (period := map_period(orbit[None]))[0] > 0:
        # Whole periods, and the last ones, by when the tangent has turned to its fastest direction.
        span = int(period[0] * (LONGEST_PERIOD // period[0]))
        return Cycle(period > 0, period, np.array([stretch[-1] - stretch[-1 - span]]) / span)
    # At a small rate one turn takes many steps, so a long run is given a long window.
    if (stride := min(steps // (4 * WINDOW), _LONGEST_STRIDE) | 1) > 1:
        from hebbflow.dynamics import engine

        span = stride * WINDOW
        options: dict[str, Any] = {
            "record": stride * np.arange(WINDOW),
            "origin": start,
            "bound": _ROOM * length(z),
        }
        orbit, stretch = _window(
            lambda skipped: engine.iterate(
                model, z, rate.for_engine, span, lyapunov=int(skipped * span), **options
            ),
            span,
        )
        return _wandering(orbit, stretch, span)
    early, late = (np.ptp(half, axis=0).max() for half in np.array_split(orbit, 2))
    if _wide(orbit[None])[0] and turns_back(orbit) and late > early / 3:
        return _wandering(*_map_orbit(step, z, WINDOW), WINDOW)
    return None


@np.errstate(all="ignore")
def flow_cycle(flow: Flow, z: Array, chaos: bool = True) -> Cycle | None:
    """The oscillation that a flow is on at z, if any. Cycles are quick to see; `chaos` needs the engine."""
    if len(z) > DENSE_LIMIT:
        return None
    period, turn = _flow_period(flow.field, z, _CLOSED)
    if period:
        return Cycle(np.array([True]), np.array([period]), np.array([np.nan]))
    if not (turn and chaos and isinstance(flow, Model)):
        return None
    from hebbflow.dynamics import engine

    span = _LOOPS * turn
    options: dict[str, Any] = {
        "record": np.arange(WINDOW) / WINDOW,
        "atol": 1e-9 * largest(z),
        "bound": _ROOM * length(z),
    }
    orbit, stretch = _window(lambda skipped: engine.flow(flow, z, span, lyapunov=skipped, **options), span)
    cycle = _wandering(orbit, stretch, span)
    # A path on its way to a cycle keeps its spread and does not stretch, as one on a torus does.
    is_calm = cycle is not None and stretch[-1] - stretch[WINDOW // 2] < STRETCHED
    return None if is_calm and _flow_period(flow.field, orbit[-1], 1e3 * _CLOSED)[0] else cycle


def map_period(orbit: Array) -> Array:
    """The period of orbits (lanes, count, d) that close twice within their length; NaN for the others."""
    periods = np.arange(1, (orbit.shape[1] - 1) // 2 + 1)
    extent = largest(np.ptp(orbit, axis=1))[:, None]
    miss = largest(orbit[:, periods] - orbit[:, :1]) / extent
    closes = (miss < _CLOSED) & (largest(orbit[:, 2 * periods] - orbit[:, :1]) < _CLOSED * extent)
    # An orbit that nears a cycle from alternate sides closes over two turns before it does over one.
    first = periods[closes.argmax(axis=1), None]
    shortest = periods[((first % periods == 0) & (miss < 100 * _CLOSED)).argmax(axis=1)]
    return np.asarray(np.where(closes.any(axis=1) & _wide(orbit) & (shortest > 1), shortest, np.nan))


def with_wandering(
    cycle: Cycle, lanes: NDArray[np.bool_], orbit: Array, stretch: Array, span: Array | int
) -> Cycle:
    """Add the lanes that never close, but keep their spread: chaos, and tori."""
    half = orbit.shape[1] // 2
    # With these weights, averages on a torus converge faster than any power of the length.
    s = np.linspace(0, 1, half + 2)[1:-1]
    weights = np.exp(-1 / (s * (1 - s)))
    weights /= weights.sum()
    early, late = (
        ((part - (weights @ part)[:, None]) ** 2).sum(axis=-1) @ weights
        for part in (orbit[:, :half], orbit[:, half:])
    )
    drift = np.abs(np.log(early / late))
    stretched = np.minimum(stretch[:, half] - stretch[:, 0], stretch[:, -1] - stretch[:, half])
    chaotic = (stretched > STRETCHED) & (drift < 1)
    torus = (drift < 10 * _CLOSED) & (np.abs(stretch[:, -1] - stretch[:, half]) < STRETCHED)
    found = lanes & (chaotic | torus) & _wide(orbit[:, -half // 8 :])
    lyapunov = np.where(found, (stretch[:, -1] - stretch[:, 0]) / span, cycle.lyapunov)
    return Cycle(cycle.oscillating | found, cycle.period, lyapunov)


def _wandering(orbit: Array, stretch: Array, span: float) -> Cycle | None:
    cycle = with_wandering(Cycle.none(1), turns_back(orbit[None]), orbit[None], stretch[None], np.array(span))
    return cycle if cycle.oscillating[0] else None


def _wide(orbit: Array) -> NDArray[np.bool_]:
    """Whether orbits move by more than a state at rest may."""
    return np.asarray(largest(np.ptp(orbit, axis=1)) > REST * largest(orbit[:, 0]))


def _map_orbit(step: Field, z: Array, count: int) -> tuple[Array, Array]:
    """States (count, d), and the log of how far a tangent has stretched by each."""
    orbit, growth, tangent = np.empty((count, len(z))), np.empty(count), generic(len(z))
    for k in range(count):
        orbit[k], tangent = z, slope(step, z, tangent)
        growth[k] = length(tangent) + TINY
        z, tangent = step(z), tangent / growth[k]
    return orbit, np.log(growth).cumsum()


def _window(job: Callable[[float], Job], span: float) -> tuple[Array, Array]:
    """As `_map_orbit`, by the engine, with the stretch at the middle and the end alone.

    `job` measures the exponent once a given share of the span has passed.
    """
    whole, late = job(0.0).run(), job(0.5).run()
    assert whole.exponent is not None and late.exponent is not None
    stretch = np.zeros(WINDOW)
    stretch[-1] = whole.exponent[0] * span
    stretch[WINDOW // 2] = stretch[-1] - late.exponent[0] * span / 2
    return whole.path[0], stretch


def _flow_period(field: Field, start: Array, closed_within: float) -> tuple[float, float]:
    """The time to return to the start; else, if the returns never settle, that of one turn. 0 for none."""
    returns = [start]
    for time, point, extent in _returns(field, start):
        if largest(point - start) < closed_within * extent and extent > REST * largest(start):
            return time, 0.0
        returns.append(point)
        if len(returns) > _RETURNS:
            # The returns of a spiral, or of a path that nears a cycle, draw together or keep one direction.
            early, late = (np.abs(half).max() for half in np.array_split(np.diff(returns, axis=0), 2))
            wanders = late > early / 4 and turns_back(np.array(returns), by=1.2)
            return 0.0, time / _RETURNS if wanders else 0.0
    return 0.0, 0.0


def _returns(field: Field, start: Array) -> Iterator[tuple[float, Array, float]]:
    """When and where a path crosses the section across the flow at its start, and how far it has strayed."""
    from scipy.integrate import LSODA, RK45

    normal, size = field(start), float(largest(start)) + TINY
    end = 1e12 / (float(fastest_rate(field, start)) or 1.0)
    method = LSODA if len(start) < 200 else RK45
    solver = method(lambda _, z: field(z), 0.0, start, end, rtol=_SEARCH_RTOL, atol=_SEARCH_RTOL * size / 10)
    before, extent = start, 0.0
    for _ in range(_SEARCH_STEPS):
        if solver.status != "running" or solver.step() is not None:
            return
        z = solver.y.copy()
        extent = max(extent, float(largest(z - start)))
        if (before - start) @ normal < 0 <= (z - start) @ normal:
            yield *_crossing(solver.dense_output(), start, normal), extent
        is_moving = largest(z - before) > 10 * REST * largest(normal) * solver.step_size
        if not (is_moving and extent < _ROOM * size):
            return
        before = z


def _crossing(step: Any, origin: Array, normal: Array) -> tuple[float, Array]:
    """When and where one step's dense output meets the section. Rounding may put that at an end."""
    from scipy.optimize import brentq

    def height(t: float) -> float:
        return float((step(t) - origin) @ normal)

    time = min(step.t_min, step.t_max, key=lambda t: abs(height(t)))
    if height(step.t_min) < 0 < height(step.t_max):
        time = brentq(height, step.t_min, step.t_max, xtol=1e-12 * step.t_max)
    return float(time), step(time)
