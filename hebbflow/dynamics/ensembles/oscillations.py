"""Whether many runs oscillate. The tests are a single run's, and the engine does the looking ahead."""

from __future__ import annotations

import numpy as np

from hebbflow.dynamics.engine import Cancel
from hebbflow.dynamics.ensembles.batch import WORKING, Batch, pieces
from hebbflow.dynamics.points.flow import Array, Flags, Index, length
from hebbflow.dynamics.runs import cycles, rest
from hebbflow.dynamics.runs.path import Cycle, turns_back
from hebbflow.dynamics.runs.status import Form

CHAOS = 40.0
"""A tangent that stretches by e to this power has outgrown anything that leaving a saddle could give it."""
SAMPLES = 32
"""Of a flow's path, to see whether it swings at all; and the most states a lane holds in a first look."""

_SHORT_PERIOD = 4
_TRANSIENT, _CHAOS_STEPS = 128, 1024
_SHORTEST_LOOK, _LONGEST_LOOK = 400.0, 20_000.0  # in a flow's fastest time scale
_FLOW_WINDOW, _LOOP = 1024, 8192  # samples of a path that may close, and of a cycle
_LONGEST_STRIDE = 63
_RETURNS = 8  # crossings of a flow's section that may close its cycle
_CLOSED = 1e-5  # a return closes it if it is this near, relative to the path's extent


def look_time(batch: Batch, span: float | Array) -> Array:
    """How long to watch flows that have run for `span`, to see what they keep doing."""
    scale = batch.time_scale()
    return np.asarray(np.clip(span, _SHORTEST_LOOK * scale, _LONGEST_LOOK * scale))


@np.errstate(all="ignore")
def oscillations(work: tuple[Batch, Array, bool], cancel: Cancel) -> Cycle:
    """How a row of runs goes on, each having run for its span. The flag asks for a flow's chaos and tori."""
    batch, span, thorough = work
    if batch.form is Form.DCT:
        return _of_flows(batch, span, thorough, cancel)
    return _of_maps(batch, int(span.max()), cancel)


def on_cycle(leader: Batch, period: float, z: Array) -> Flags:
    """Which states lie on the cycle of this one run of a flow."""
    from scipy.spatial import KDTree

    loop = leader.job(period, record=np.linspace(0, 1, _LOOP)).run().path[0]
    extent, reach = length(loop - loop[0]).max(), length(np.diff(loop, axis=0)).max()
    nearest = KDTree(loop).query(z, distance_upper_bound=reach)[1] % _LOOP
    offset, along = z - loop[nearest], leader.model.field(loop)[nearest]
    across = offset - along * ((offset * along).sum(axis=-1) / length(along) ** 2)[:, None]
    return np.asarray((length(offset) <= reach) & (length(across) < _CLOSED * extent))


def _of_maps(batch: Batch, span: int, cancel: Cancel) -> Cycle:
    """Short cycles, plain chaos, long cycles, and only for what is left the window that tells all."""
    cycle, size = Cycle.none(batch.size), batch.z.shape[-1]
    orbit = _orbit(batch, 2 * _SHORT_PERIOD, cancel)
    _note_periods(cycle, np.arange(batch.size), cycles.map_period(orbit))
    moves = length(orbit[:, -1] - orbit[:, -2]) > rest.ROUNDING * length(batch.z)
    if not len(left := np.flatnonzero(~cycle.oscillating & moves)):
        return cycle
    ahead = batch.take(left).job(_CHAOS_STEPS, lyapunov=_TRANSIENT).run(cancel)
    assert ahead.exponent is not None
    stays = ~np.isnan(ahead.exponent) & (
        length(ahead.state) < 1e3 * length(orbit[left].reshape(len(left), -1))
    )
    stretch = ahead.exponent * (_CHAOS_STEPS - _TRANSIENT)
    chaotic = stays & (stretch > CHAOS)
    cycle.oscillating[left[chaotic]], cycle.lyapunov[left[chaotic]] = True, ahead.exponent[chaotic]

    later = batch.take(left).moved(ahead.state)
    calm = np.flatnonzero(stays & ~chaotic)
    for part in pieces(calm, WORKING // (2 * cycles.LONGEST_PERIOD * size)):
        orbit = _orbit(later.take(part), 2 * cycles.LONGEST_PERIOD, cancel)
        _note_periods(cycle, left[part], cycles.map_period(orbit))
    # What contracts is on its way to a point or a cycle, and will be seen there.
    unexplained = calm[~cycle.oscillating[left[calm]] & (stretch[calm] > -cycles.STRETCHED)]
    # At a small rate one turn takes many steps, so a long run gets a long window.
    steps = cycles.WINDOW * (min(span // (4 * cycles.WINDOW), _LONGEST_STRIDE) | 1)
    for part in pieces(unexplained, WORKING // (cycles.WINDOW * size)):
        window, record = later.take(part), batch.k + np.arange(0, steps, steps // cycles.WINDOW)
        whole = window.job(steps, record=record, lyapunov=0).run(cancel)
        late = window.job(steps, lyapunov=steps // 2).run(cancel)
        _note_wandering(cycle, left[part], whole.path, whole.exponent, late.exponent, steps)
    return cycle


def _of_flows(batch: Batch, span: Array, thorough: bool, cancel: Cancel) -> Cycle:
    cycle, time = Cycle.none(batch.size), look_time(batch, span)
    # At uneven times, so that no period can hide between them.
    record = np.sort(np.random.default_rng(0).random(SAMPLES))
    path = batch.job(time, record=record, rest=rest.REST / time).run(cancel).path
    late = length(path[:, SAMPLES // 2 :] - path[:, -1:]).max(axis=1)
    swinging = np.flatnonzero(late > rest.REST * length(batch.z))
    swinging = swinging[turns_back(path[swinging], by=1.5)]
    for part in pieces(swinging, WORKING // (_FLOW_WINDOW * batch.z.shape[-1])):
        path, period = _window(batch.take(part), time[part], _CLOSED, cancel)
        _note_periods(cycle, part, period)
        if not thorough or not len(left := part[np.isnan(period)]):
            continue
        whole, late_half = (batch.take(left).job(time[left], lyapunov=at).run(cancel) for at in (0.0, 0.5))
        path = path[np.isnan(period)]
        _note_wandering(cycle, left, path, whole.exponent, late_half.exponent, time[left], CHAOS / 4)
        # A path on its way to a cycle keeps its spread and does not stretch, as one on a torus does.
        if (calm := cycle.lyapunov[left] == 0).any():
            later = batch.take(left[calm]).moved(whole.state[calm])
            arriving = left[calm][_window(later, time[left[calm]], 1e3 * _CLOSED, cancel)[1] > 0]
            cycle.oscillating[arriving], cycle.lyapunov[arriving] = False, np.nan
    return cycle


def _window(batch: Batch, time: Array, closed: float, cancel: Cancel) -> tuple[Array, Array]:
    """The flows' paths at even times, and the periods of those that close."""
    path = batch.job(time, record=np.linspace(0, 1, _FLOW_WINDOW)).run(cancel).path
    return path, _flow_period(batch, path, time / (_FLOW_WINDOW - 1), closed, cancel)


def _orbit(batch: Batch, steps: int, cancel: Cancel) -> Array:
    return batch.job(steps, record=batch.k + np.arange(steps + 1)).run(cancel).path


def _note_periods(cycle: Cycle, lanes: Index, period: Array) -> None:
    cycle.oscillating[lanes], cycle.period[lanes] = period > 0, period


def _note_wandering(
    cycle: Cycle,
    lanes: Index,
    path: Array,
    whole: Array | None,
    late: Array | None,
    span: Array | int,
    least: float = 0.0,
) -> None:
    """Tori and weak chaos, from the exponents of a whole window and of its later half. A torus's is 0.

    A half that stretches by under e to the `least` is not called chaotic: a tangent to a flow's cycle
    grows and shrinks with the speed along it.
    """
    assert whole is not None and late is not None
    stretch = np.zeros(path.shape[:2])
    stretch[:, -1] = whole * span
    halfway = stretch[:, -1] - late * span / 2
    is_chaotic = np.minimum(halfway, late * span / 2) > max(least, cycles.STRETCHED)
    stretch[:, path.shape[1] // 2] = np.where(is_chaotic, halfway, 0.0)
    seen = cycles.with_wandering(Cycle.none(len(lanes)), turns_back(path), path, stretch, span)
    cycle.oscillating[lanes] = seen.oscillating
    cycle.lyapunov[lanes] = np.where(seen.oscillating & ~is_chaotic, 0.0, seen.lyapunov)


def _flow_period(batch: Batch, path: Array, interval: Array, closed: float, cancel: Cancel) -> Array:
    """The time of the first return to the start, on the section across the flow there; NaN if none closes."""
    period, normal = np.full(batch.size, np.nan), batch.model.field(batch.z)
    offsets = path - batch.z[:, None]
    height, extent = np.einsum("ltd,ld->lt", offsets, normal), length(offsets).max(axis=1)
    rises = (height[:, :-1] < 0) & (height[:, 1:] >= 0)
    rises[:, 0] = False
    lane, sample = np.nonzero(rises & (rises.cumsum(axis=1) <= _RETURNS))
    if not len(lane):
        return period
    # Newton's method on the time from the sample before each crossing, kept inside a shrinking bracket.
    crossing = batch.take(lane).moved(path[lane, sample])
    low, high = np.zeros(len(lane)), interval[lane]
    delay = high * height[lane, sample] / (height[lane, sample] - height[lane, sample + 1])
    for _ in range(12):
        point = crossing.job(delay).run(cancel).state
        above = ((point - batch.z[lane]) * normal[lane]).sum(axis=-1)
        if not (np.abs(above) > closed / 100 * extent[lane] * length(normal[lane])).any():
            break
        low, high = np.where(above < 0, delay, low), np.where(above < 0, high, delay)
        delay = delay - above / (crossing.model.field(point) * normal[lane]).sum(axis=-1)
        delay = np.where((delay >= low) & (delay <= high), delay, (low + high) / 2)
    miss = length(point - batch.z[lane]) / extent[lane]
    # A path that nears a cycle from alternate sides closes over two turns before it does over one.
    closes = np.isin(lane, lane[miss < closed]) & (miss < 100 * closed)
    np.fmin.at(period, lane[closes], (sample * interval[lane] + delay)[closes])
    return period
