"""One orbit of a rule's map, averaged or per sample: in NumPy while it is short, else by the engine."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.inputs import Samples
from hebbflow.dynamics.points.flow import DENSE_LIMIT
from hebbflow.dynamics.runs import options, rest
from hebbflow.dynamics.runs.cycles import map_cycle
from hebbflow.dynamics.runs.path import Array, Cycle, Ending, Path, turns_back
from hebbflow.dynamics.runs.rates import Rate
from hebbflow.dynamics.runs.status import Form
from hebbflow.symbolic.operations import Mean, Quadrature
from hebbflow.symbolic.tree import contains

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

Steps = NDArray[np.int64]

SHORT = 5000
"""The most steps that NumPy takes: about as long as the engine needs to compile."""
STEP_BUDGET = 2**25
"""The steps of a run with no set length. A large system gets fewer."""

_FIRST_LEG = 32
_WORK = 2**34  # multiplications
_QUADRATURE_TERMS = 2000


def step_budget(model: Model, form: Form | str = Form.DDT) -> int:
    """The steps that a run takes at most by default: some seconds' work, whatever the system's size."""
    terms = max(model.n, 16)  # in each entry of an update
    if form == Form.DDT and any(contains(side, Mean, Quadrature) for side in model.averaged.values()):
        terms += len(model.source.rows) if isinstance(model.source, Samples) else _QUADRATURE_TERMS
    return int(np.clip(_WORK // (model.layout.size * terms), SHORT, STEP_BUDGET))


def iterate(
    model: Model,
    start: Array,
    rate: Rate,
    steps: int | None = None,
    *,
    seed: int | None = None,
    points: int | None = None,
) -> Path:
    """Take `steps` steps, or without a count go on until the orbit rests, escapes or is seen to oscillate.

    With a `seed` each step takes one sample of that seed's stream; without, the average.
    """
    orbit, points = _Orbit(model, start, rate, seed), options.points(points, len(start))
    with np.errstate(all="ignore"):
        if steps is None:
            return _until_settled(orbit, points)
        path = orbit.advance(start, marks(0, steps, points))
        assert path.k is not None
        if path.escaped and len(path.k) < min(path.k[-1], points // 2):
            # It escaped before many stored steps were reached. The same steps again show how.
            path = orbit.advance(start, marks(0, int(path.k[-1]) + 1, points))
        return path


def marks(first: int, last: int, points: int) -> Steps:
    """The steps to store. The stride is odd, or the picture of a 2-cycle would be a flat line."""
    stride = -((first - last) // (points - 1)) | 1
    return np.append(np.arange(first, last, stride), last)


def _until_settled(orbit: _Orbit, points: int) -> Path:
    model, budget = orbit.model, step_budget(orbit.model)
    t, z, k = np.zeros(1), orbit.start[None], np.zeros(1, dtype=np.int64)
    ending, cycle, distance, extent = None, None, np.inf, np.inf
    while ending is None:
        done = int(k[-1])
        last = min(done + max(done // 2, _FIRST_LEG), budget)
        leg = orbit.advance(z[-1], marks(done, last, max(points // 16, 2)))
        assert leg.k is not None
        t, z, k = np.append(t, t[-1] + leg.t[1:]), np.concatenate([z, leg.z[1:]]), np.append(k, leg.k[1:])
        if len(k) > points:
            keep = np.linspace(0, len(k) - 1, points).round().astype(int)
            t, z, k = t[keep], z[keep], k[keep]
        previous, distance = distance, float(rest.distance_to_rest(model, z[-1], orbit.start))
        earlier, extent = extent, float(np.ptp(leg.z, axis=0).max())
        if leg.escaped:
            ending = leg.ending
        elif distance <= rest.REST:
            if (distance <= rest.SETTLED or distance > previous / 2) and not orbit.departs(last, z[-1]):
                ending = Ending.REST
        elif last > 8 * _FIRST_LEG and extent > 0.8 * earlier and (cycle := orbit.cycle(leg)) is not None:
            ending = Ending.CYCLE
        if ending is None and last == budget:
            ending = Ending.REST if distance <= rest.REST else Ending.BUDGET
    return Path(t, z, ending, k, cycle)


@dataclass(frozen=True, eq=False)
class _Orbit:
    model: Model
    start: Array
    rate: Rate
    seed: int | None

    def departs(self, k: int, z: Array) -> bool:
        eta = self.rate(self.model, k, z, self.start)
        return len(z) <= DENSE_LIMIT and bool(rest.departure_rate(self.model, z, eta))

    def cycle(self, leg: Path) -> Cycle | None:
        assert leg.k is not None
        if len(leg.z) > 8 and not turns_back(leg.z):
            return None
        return map_cycle(self.model, self.rate, leg.z[-1], self.start, int(leg.k[-1]))

    def advance(self, z: Array, stored: Steps) -> Path:
        """From `z` at the first of the `stored` steps to the last. `t` is the rate summed from there."""
        bound = float(rest.escape_size(self.model, self.start))
        return (self._in_numpy if stored[-1] <= SHORT else self._in_engine)(z, stored, bound)

    def _in_numpy(self, z: Array, stored: Steps, bound: float) -> Path:
        model, first, last = self.model, int(stored[0]), int(stored[-1])
        steps = np.arange(first + 1, last + 1)
        rates = None if self.rate.uses_state else self.rate(model, steps, z, self.start).tolist()
        if self.seed is not None:
            from hebbflow.dynamics.engine.stream import Stream

            assert model.source is not None
            samples = Stream(model.source, self.seed, first).draw(len(steps))
        t, wanted, kept = 0.0, set(stored.tolist()), [(0.0, z, first)]
        for i, k in enumerate(steps.tolist()):
            eta = float(self.rate(model, k, z, self.start)) if rates is None else rates[i]
            following = z + eta * (model.field(z) if self.seed is None else model.update(z, samples[i]))
            if not following @ following <= bound**2:
                return _path([*kept, (t, z, k - 1)], Ending.ESCAPE)
            t, z = t + eta, following
            if k in wanted:
                kept.append((t, z, k))
        return _path(kept, Ending.TIME)

    def _in_engine(self, z: Array, stored: Steps, bound: float) -> Path:
        from hebbflow.dynamics import engine

        first = int(stored[0])
        lanes = engine.iterate(
            self.model,
            z,
            self.rate.for_engine,
            int(stored[-1]) - first,
            record=stored,
            first=first,
            origin=self.start,
            seeds=self.seed,
            bound=bound,
        ).run()
        kept = list(zip(lanes.path_t[0].tolist(), lanes.path[0], stored.tolist(), strict=True))
        if lanes.stop[0] != engine.Stop.DIVERGED:
            return _path(kept, Ending.TIME)
        last = int(lanes.k[0]) - 1
        reached = [row for row in kept if row[2] <= last]
        return _path([*reached, (float(lanes.t[0]), lanes.state[0], last)], Ending.ESCAPE)


def _path(rows: list[tuple[float, Array, int]], ending: Ending) -> Path:
    if len(rows) > 1 and rows[-1][2] == rows[-2][2]:
        rows = rows[:-1]
    t, z, k = map(np.array, zip(*rows, strict=True))
    return Path(t, z, ending, k)
