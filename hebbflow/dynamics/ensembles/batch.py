"""A batch of runs of one form, and the engine's jobs for it."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics import engine
from hebbflow.dynamics.ensembles.workers import cores, share
from hebbflow.dynamics.points.flow import Array, Index, length
from hebbflow.dynamics.runs import rest
from hebbflow.dynamics.runs.rates import Rate
from hebbflow.dynamics.runs.status import Form
from hebbflow.errors import HebbflowError, require_memory

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

RTOL = 1e-8
"""Enough for a path to be right to 1e-6."""

WORKING = 2**21
"""Numbers in one working array."""

_SHORTEST_CHUNK, _LONGEST_CHUNK = 1e-3, 1.0  # in estimated seconds
_LONGEST_UNASKED = 600.0  # estimated seconds of one core
_REMOTE_CHUNKS, _MOST_CHUNKS = 64, 2048
_BLOCK = 32  # lanes that a kernel takes together, at most


@dataclass(frozen=True, eq=False)
class Batch:
    """Runs that differ in their starts, parameters, rates or seeds, all of which broadcast to `shape`.

    A lane is a place in that shape, once it is flattened.
    """

    model: Model
    form: Form
    z: Array
    """Where the runs stand, (..., d)."""
    start: Array
    """Where they began."""
    rate: Rate | Array | None = None
    """A map's rate: one for all, or a constant for each run."""
    seeds: Array | None = None
    k: int = 0
    """The steps taken so far, as far as a rate or a stream of samples has to know."""
    rtol: float | None = None
    atol: float | Array | None = None

    @cached_property
    def shape(self) -> tuple[int, ...]:
        own = (value.shape for value in (self.rate, self.seeds) if isinstance(value, np.ndarray))
        return np.broadcast_shapes(self.model.batch, self.z.shape[:-1], *own)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_steady(self) -> bool:
        """Whether the same state always has the same future."""
        return self.form is not Form.SDT and not (isinstance(self.rate, Rate) and self.rate.uses_k)

    @property
    def is_uniform(self) -> bool:
        """Whether all the runs obey the same equations."""
        return not self.model.batch and not isinstance(self.rate, np.ndarray)

    def pick(self, values: ArrayLike, lanes: Index, *tail: int) -> Array:
        """These lanes' entries of an array that broadcasts to the batch."""
        spread = np.broadcast_to(values, (*self.shape, *tail))
        return np.asarray(spread[lanes if len(self.shape) == 1 else np.unravel_index(lanes, self.shape)])

    def take(self, lanes: Index) -> Batch:
        """Some lanes, in one row."""
        own: dict[str, Any] = {
            name: self.pick(value, lanes)
            for name in ("rate", "seeds", "atol")
            if isinstance(value := getattr(self, name), np.ndarray)
        }
        own |= {name: self.pick(getattr(self, name), lanes, self.z.shape[-1]) for name in ("z", "start")}
        return replace(self, model=self.model.take(self.shape, lanes), **own)

    def moved(self, z: Array, span: float = 0) -> Batch:
        """The same runs, once they have come to these states, one a lane, in a time or a number of steps."""
        steps = 0 if self.form is Form.DCT else int(span)
        return replace(self, z=z.reshape(*self.shape, -1), k=self.k + steps)

    def eta(self) -> Array | None:
        """The rate of each run's next step. A flow has none."""
        if isinstance(self.rate, Rate):
            with np.errstate(all="ignore"):
                return self.rate(self.model, self.k + 1, self.z, self.start)
        return self.rate

    def time_scale(self) -> Array:
        """How long each flow takes to change appreciably from where it stands, as one row."""
        z = np.broadcast_to(self.z, (*self.shape, self.z.shape[-1]))
        with np.errstate(all="ignore"):
            speed = length(self.model.field(z) / rest.state_sizes(self.model.layout, z, self.start))
            rate = np.fmax(rest.fastest_rate(self.model.field, z, rounds=4), speed).ravel()
            return np.where((rate > rest.TINY) & (rate < np.inf), 1 / rate, 1.0)

    @cached_property
    def bound(self) -> Array:
        """The length at which a state has escaped."""
        return rest.escape_size(self.model, length(self.start)[..., None])

    @cached_property
    def tolerance(self) -> Array:
        """A flow's absolute tolerance. By default it suits the smallest state that does not start at 0."""
        if self.atol is not None:
            return np.asarray(self.atol)
        size = np.ones(self.start.shape[:-1])
        for part in self.model.layout.slices.values():
            own = length(self.start[..., part])
            size = np.where(own > 0, np.minimum(size, own), size)
        return (self.rtol or RTOL) / 10 * size

    def job(self, span: Any, **options: Any) -> engine.Job:
        """The next `span` steps of a map. For a flow it is a time, for all lanes or for each."""
        if self.form is Form.DCT:
            span, options["rest"] = (
                np.reshape(value, self.shape) if np.ndim(value) else value
                for value in (span, options.get("rest", 0.0))
            )
            options |= {"rtol": self.rtol or RTOL, "atol": self.tolerance}
            return engine.flow(self.model, self.z, span, bound=self.bound, **options)
        rate: Any = self.rate
        if isinstance(rate, Rate):
            rate = rate.expr if rate.value is None else rate.value
        options |= {"first": self.k, "origin": self.start, "seeds": self.seeds}
        return engine.iterate(self.model, self.z, rate, int(span), bound=self.bound, **options)


def require_affordable(batch: Batch, steps: int) -> None:
    """Refuse a default length of a map that suits one run, and would take all of these very long."""
    if batch.size * batch.job(steps).cost > _LONGEST_UNASKED:
        raise HebbflowError(
            f"by default each of these {batch.size} runs would take {steps} steps, which is very long "
            "for so many: give steps, or ask for fewer runs"
        )


def run_job(job: engine.Job, executor: Executor | None = None, title: str = "Running") -> engine.Lanes:
    """A job's lanes, from all cores or from an executor's workers. No lane depends on how they are cut."""
    numbers = job.size * len(job.common["targets"]) * (job.plan.equations.size + 1)
    require_memory(numbers, "the runs' paths", "use fewer runs or points")
    seconds = job.size * job.cost
    wanted = min(2 * cores() if executor is None else _REMOTE_CHUNKS, seconds / _SHORTEST_CHUNK)
    step = math.ceil(job.size / np.clip(max(wanted, seconds / _LONGEST_CHUNK), 1, _MOST_CHUNKS))
    # A block that is not full costs as much as one that is, so lanes are spread thin only to fill the cores.
    step = min(_BLOCK * math.ceil(step / _BLOCK), max(step, math.ceil(job.size / cores())))
    chunks = [job.take(slice(first, first + step)) for first in range(0, job.size, step)]
    return engine.Lanes.join(share(engine.Job.run, chunks, executor, title, blas=False))


def spaced(lanes: Index, count: int = 4) -> Index:
    """A few lanes that stand for all."""
    return np.unique(lanes[np.linspace(0, len(lanes) - 1, count).astype(int)])


def pieces(lanes: Index, most: int) -> list[Index]:
    """Lanes in equal pieces. They depend on the problem alone, since NumPy's rounding may depend on them."""
    return np.array_split(lanes, math.ceil(len(lanes) / max(most, 1))) if len(lanes) else []
