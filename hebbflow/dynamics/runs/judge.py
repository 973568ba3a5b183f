"""The status of runs, from their final states. It works on any batch of them at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hebbflow.dynamics.points import verdict
from hebbflow.dynamics.points.flow import DENSE_LIMIT
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.runs import rest
from hebbflow.dynamics.runs.cycles import flow_cycle, map_cycle
from hebbflow.dynamics.runs.path import Array, Cycle
from hebbflow.dynamics.runs.rates import Rate, as_rate
from hebbflow.dynamics.runs.status import Form, Status, names

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

Lanes = NDArray[np.intp]

_CHUNK = 2**22  # numbers in one working array


@dataclass(frozen=True, eq=False)
class Outcome:
    codes: NDArray[np.int8]
    """Indices into `STATUSES`."""
    period: Array
    """In time for a flow and steps for a map; NaN if there is none."""
    lyapunov: Array
    """Per unit of time for a flow and per step for a map; NaN if it was not measured."""

    @staticmethod
    def of(cycle: Cycle) -> Outcome:
        """That of a single run that was seen to oscillate."""
        code = np.array(Status.OSCILLATING.code, dtype=np.int8)
        return Outcome(code, cycle.period.reshape(()), cycle.lyapunov.reshape(()))

    @property
    def status(self) -> NDArray[np.str_]:
        return names(self.codes)


def judge(
    model: Model,
    z: Array,
    form: Form | str,
    *,
    eta: ArrayLike | Rate | None = None,
    k: ArrayLike = 1,
    escaped: ArrayLike = False,
    start: Array | None = None,
    cycles: bool = True,
) -> Outcome:
    """The status of runs that end at `z`. A map needs `eta`: the last rate, or the `Rate` and the step `k`.

    With `cycles`, a single run that is not at rest is followed further, to see if it oscillates.
    """
    size = model.layout.size
    start = z if start is None and isinstance(eta, Rate) else start
    last_rate = (
        eta(model, k, z, start) if isinstance(eta, Rate) else np.asarray(np.nan if eta is None else eta)
    )
    shape = np.broadcast_shapes(z.shape[:-1], model.batch, last_rate.shape, np.shape(escaped))

    def flat(value: ArrayLike, *tail: int) -> Array:
        return np.broadcast_to(np.asarray(value, dtype=float), (*shape, *tail)).reshape(-1, *tail)

    lanes = _Lanes(
        model,
        flat(np.arange(np.prod(model.batch)).reshape(model.batch)).astype(np.intp),
        flat(z, size),
        flat(1.0 if start is None else start, size),
        flat(last_rate) if form == Form.DDT else None,
    )
    gone = (flat(escaped) > 0) | ~np.isfinite(lanes.z).all(axis=-1)
    codes = np.where(gone, Status.DIVERGED.code, Status.RUNNING.code).astype(np.int8)
    moving = np.zeros(len(codes), dtype=bool)
    for part in _chunks(~gone & (form != Form.SDT), size**2):
        codes[part], moving[part] = lanes.at_rest(part)
    if cycles and not shape and moving[0]:
        if form == Form.DCT:
            cycle = flow_cycle(model, z)
        else:
            rate = eta if isinstance(eta, Rate) else as_rate(model, float(last_rate))
            cycle = map_cycle(model, rate, z, lanes.start[0], int(np.asarray(k).max()))
        if cycle is not None:
            return Outcome.of(cycle)
    return Outcome(codes.reshape(shape), np.full(shape, np.nan), np.full(shape, np.nan))


def _chunks(wanted: NDArray[np.bool_], numbers_each: int) -> Iterator[Lanes]:
    lanes, count = np.flatnonzero(wanted), max(1, _CHUNK // numbers_each)
    return (lanes[first : first + count] for first in range(0, len(lanes), count))


@dataclass(frozen=True, eq=False)
class _Lanes:
    """A batch of runs in one row, so that each test sees only the runs that need it."""

    model: Model
    cells: Lanes
    z: Array
    start: Array
    eta: Array | None

    def model_of(self, lanes: Lanes) -> Model:
        return self.model.select(self.cells[lanes])

    def at_rest(self, lanes: Lanes) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
        """The status of these runs as far as rest decides it, and which of them are not at rest."""
        still = rest.distance_to_rest(self.model_of(lanes), self.z[lanes], self.start[lanes]) <= rest.REST
        codes = np.full(len(lanes), Status.RUNNING.code, dtype=np.int8)
        if still.any():
            codes[still] = self._attraction(lanes[still])
        return codes, ~still

    def _attraction(self, lanes: Lanes) -> NDArray[np.int8]:
        model, z = self.model_of(lanes), self.z[lanes]
        root = newton(model, z)
        near = rest.largest((root.z - z) / rest.state_sizes(model.layout, z, self.start[lanes]))
        is_there = root.converged & (near <= 100 * rest.REST)
        points = np.where(is_there[:, None], root.z, z)
        judged = verdict.judge(model, points, None if self.eta is None else self.eta[lanes])
        # Beside a pole the Jacobian is so large that any field looks small, and no fixed point is there.
        unproved = np.where(is_there, Status.STALLED.code, Status.RUNNING.code)
        codes = np.where(judged.stable, Status.CONVERGED.code, unproved).astype(np.int8)
        if (saddles := np.flatnonzero(judged.unstable)).size and z.shape[-1] <= DENSE_LIMIT:
            eta = None if self.eta is None else self.eta[lanes[saddles]]
            leaving = rest.departure_rate(self.model_of(lanes[saddles]), z[saddles], eta) > 0
            codes[saddles[leaving]] = Status.RUNNING.code
        return codes
