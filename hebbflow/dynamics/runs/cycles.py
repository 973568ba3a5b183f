"""Looking ahead from the ends of runs, to see whether they are on a cycle, on a torus or chaotic.

Every function takes a stack of states (lanes, d), and a flow or map that acts on such a stack.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import Flow, batch_shape, length
from hebbflow.dynamics.runs.path import Array, Cycle, turns_back
from hebbflow.dynamics.runs.rest import REST, TINY, Field, fastest_rate, largest, slope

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


def map_cycles(step: Field, z: Array) -> Cycle:
    """How the orbits of a map go on from here."""
    with np.errstate(all="ignore"):
        orbit, stretch = _map_orbit(step, z, 2 * LONGEST_PERIOD + 1)
        period = map_period(orbit)
        closed = period > 0
        # Whole periods, and the last ones, by when the tangent has turned to its fastest direction.
        span = np.where(closed, period * (LONGEST_PERIOD // period), 1).astype(int)
        lyapunov = (stretch[:, -1] - stretch[np.arange(len(z)), -1 - span]) / span
        cycle = Cycle(closed, period, np.where(closed, lyapunov, np.nan))
        early, late = (largest(np.ptp(half, axis=1)) for half in np.array_split(orbit, 2, axis=1))
        if (unexplained := ~closed & _wide(orbit) & turns_back(orbit) & (late > early / 3)).any():
            return with_wandering(cycle, unexplained, *_map_orbit(step, z, WINDOW), WINDOW)
    return cycle


def flow_cycles(flow: Flow, z: Array, chaos: bool = True) -> Cycle:
    """How the paths of a flow go on from here. Cycles are quick to see; `chaos` needs the engine."""
    field = flow.field if len(z) > 1 or batch_shape(flow) else lambda stack: flow.field(stack[0])[None]
    with np.errstate(all="ignore"):
        period, turn = _flow_period(field, z)
        cycle = Cycle(period > 0, period, np.full(len(z), np.nan))
        unexplained = ~cycle.oscillating & (turn > 0)
        if not (chaos and isinstance(flow, Model) and unexplained.any()):
            return cycle
        lanes, span = np.flatnonzero(unexplained), _LOOPS * turn
        orbit, stretch = np.full((len(z), WINDOW, z.shape[-1]), np.nan), np.zeros((len(z), WINDOW))
        orbit[lanes], stretch[lanes] = _flow_orbit(flow.select(lanes), z[lanes], span[lanes])
        # A path on its way to a cycle keeps its spread and does not stretch, as one on a torus does.
        end = np.where(np.isfinite(orbit[:, -1]), orbit[:, -1], z)
        if (calm := unexplained & (stretch[:, -1] - stretch[:, WINDOW // 2] < STRETCHED)).any():
            unexplained &= ~(calm & (_flow_period(field, end, closed_within=1e3 * _CLOSED)[0] > 0))
        return with_wandering(cycle, unexplained, orbit, stretch, span)


def _wide(orbit: Array) -> NDArray[np.bool_]:
    """Whether orbits move by more than a state at rest may."""
    return np.asarray(largest(np.ptp(orbit, axis=1)) > REST * largest(orbit[:, 0]))


def _unit(v: Array) -> Array:
    return np.asarray(v / (np.linalg.norm(v, axis=-1, keepdims=True) + TINY))


def _any_direction(z: Array) -> Array:
    return np.broadcast_to(_unit(np.random.default_rng(0).standard_normal(z.shape[-1:])), z.shape)


def _map_orbit(step: Field, z: Array, count: int) -> tuple[Array, Array]:
    """States (lanes, count, d), and the log of how far a tangent has stretched by each."""
    orbit, growth = np.empty((len(z), count, z.shape[-1])), np.empty((len(z), count))
    tangent = _any_direction(z)
    for k in range(count):
        orbit[:, k], tangent = z, slope(step, z, tangent)
        growth[:, k] = np.linalg.norm(tangent, axis=-1)
        z, tangent = step(z), _unit(tangent)
    return orbit, np.log(growth + TINY).cumsum(axis=1)


def map_period(orbit: Array) -> Array:
    """The period of orbits (lanes, count, d) that close twice within their length; NaN for the others."""
    periods = np.arange(1, (orbit.shape[1] - 1) // 2 + 1)
    extent = largest(np.ptp(orbit, axis=1))[:, None]
    miss = largest(orbit[:, periods] - orbit[:, :1]) / extent
    closes = (miss < _CLOSED) & (largest(orbit[:, 2 * periods] - orbit[:, :1]) < _CLOSED * extent)
    # An orbit that nears a cycle from alternate sides closes over two turns before it does over one.
    first = periods[closes.argmax(axis=1), None]
    shortest = periods[((first % periods == 0) & (miss < 100 * _CLOSED)).argmax(axis=1)]
    return np.where(closes.any(axis=1) & _wide(orbit) & (shortest > 1), shortest, np.nan)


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


def _steps(field: Field, z: Array) -> Iterator[Any]:
    """The solver after each step on all lanes. A lane that escapes is held, to spare the others."""
    from scipy.integrate import LSODA, RK45

    sizes = largest(z)[:, None] + TINY

    def stacked(_: float, flat: Array) -> Array:
        states = flat.reshape(z.shape)
        value = field(states) / (1 + (largest(states)[:, None] / (10 * _ROOM * sizes)) ** 8)
        return np.where(np.isfinite(value), value, 0.0).ravel()

    method = LSODA if len(z) == 1 and z.size < 200 else RK45
    atol = np.repeat(_SEARCH_RTOL * sizes / 10, z.shape[1])
    solver = method(stacked, 0.0, z.ravel(), 1e12, rtol=_SEARCH_RTOL, atol=atol)
    for _ in range(_SEARCH_STEPS):
        if solver.status != "running" or solver.step() is not None:
            return
        yield solver


def _flow_period(field: Field, start: Array, closed_within: float = _CLOSED) -> tuple[Array, Array]:
    """The time to return to the start; and, for paths whose returns never settle, the time of one turn."""
    unit = 1 / (fastest_rate(field, start) + TINY)

    def scaled(z: Array) -> Array:
        return np.asarray(unit[:, None] * field(z))

    normal, first_speed = _unit(scaled(start)), largest(scaled(start))
    period, turn, extent = np.zeros((3, len(start)))
    crossings, active = np.zeros(len(start), dtype=int), np.ones(len(start), dtype=bool)
    returns = np.repeat(start[:, None], _RETURNS + 1, axis=1)
    s0, z0 = 0.0, start
    for solver in _steps(scaled, start):
        s1, z1 = solver.t, solver.y.reshape(start.shape).copy()
        extent = np.maximum(extent, largest(z1 - start))
        below, above = (((z - start) * normal).sum(axis=-1) for z in (z0, z1))
        if (crossed := active & (below < 0) & (above >= 0)).any():
            share, point = _crossing(z0, z1, (s1 - s0) * scaled(z0), (s1 - s0) * scaled(z1), start, normal)
            time = unit * (s0 + share * (s1 - s0))
            closed = (largest(point - start) < closed_within * extent) & (extent > REST * largest(start))
            period = np.where(crossed & closed, time, period)
            crossings += crossed
            returns[crossed, crossings[crossed]] = point[crossed]
            turn = np.where(crossed, time / crossings, turn)
            active &= ~(crossed & closed) & (crossings < _RETURNS)
        moving = largest(z1 - z0) > 10 * REST * first_speed * (s1 - s0)
        active &= moving & (extent < _ROOM * largest(start))
        if not active.any():
            break
        s0, z0 = s1, z1
    # The returns of a spiral, or of a path that nears a cycle, draw together or keep to one direction.
    hops = np.diff(returns, axis=1)
    early, late = (largest(largest(half)) for half in np.array_split(hops, 2, axis=1))
    wanders = (crossings == _RETURNS) & (late > early / 4) & turns_back(returns, by=1.2)
    return np.where(period > 0, period, np.nan), np.where(wanders, turn, 0.0)


def _crossing(
    z0: Array, z1: Array, v0: Array, v1: Array, origin: Array, normal: Array
) -> tuple[Array, Array]:
    """Where in a step the cubic through its ends meets the section: the share of the step, and the point."""
    cubic = np.stack([z0 - origin, v0, 3 * (z1 - z0) - 2 * v0 - v1, 2 * (z0 - z1) + v0 + v1])
    a, b, c, d = (cubic * normal).sum(axis=-1)
    s = -a / (b + c + d)
    for _ in range(4):
        s = s - (a + s * (b + s * (c + s * d))) / (b + s * (2 * c + 3 * s * d))
    return s, origin + sum(s[:, None] ** power * term for power, term in enumerate(cubic))


def _flow_orbit(model: Model, start: Array, span: Array) -> tuple[Array, Array]:
    """As `_map_orbit`, at even times over each lane's span. The stretch is given at the middle and end."""
    from hebbflow.dynamics import engine

    size = largest(start)
    options: dict[str, Any] = {"atol": 1e-9 * size, "bound": _ROOM * length(start)}
    whole, late = (
        engine.flow(model, start, span, record=np.arange(WINDOW) / WINDOW, lyapunov=skipped, **options).run()
        for skipped in (0.0, 0.5)
    )
    assert whole.exponent is not None and late.exponent is not None
    stretch = np.zeros((len(start), WINDOW))
    stretch[:, -1] = whole.exponent * span
    stretch[:, WINDOW // 2] = stretch[:, -1] - late.exponent * span / 2
    return whole.path, stretch
