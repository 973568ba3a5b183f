"""A batch of runs that is ready for its kernel. It can be cut into chunks and sent to other processes."""

from __future__ import annotations

import concurrent.futures
import contextlib
import math
import queue
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.engine.lanes import BURST, Cancel, Cancelled, Lanes, Stop
from hebbflow.dynamics.engine.lyapunov import tangent_start
from hebbflow.dynamics.engine.plans import Form, Plan
from hebbflow.dynamics.engine.stream import Stream
from hebbflow.dynamics.inputs import Input, Samples
from hebbflow.errors import require_memory
from hebbflow.symbolic.tree import Array

if TYPE_CHECKING:
    from hebbflow.dynamics.engine.machine import Kernel

SAMPLED_LANES = 16
"""Per-sample runs that take their draws together."""
DRAWS_AT_ONCE = 2**17
"""Numbers that are drawn for them between calls of the kernel."""
WAKE = 0.1
"""Seconds between the main thread's looks for Ctrl-C, where a wait cannot be interrupted."""


@dataclass(frozen=True, eq=False)
class Rotation:
    """Into Q's eigenbasis and back, by a kernel: BLAS's rounding would vary with the chunk."""

    plan: Plan
    into: Array
    back: Array

    def apply(self, constants: Array, z: Array, out: Array) -> Array:
        size = self.plan.equations.size
        arguments = {"start": z, "state": out, "start stride": size, "state stride": size}
        order = self.plan.equations.order
        _kernel(self.plan)(arguments | {"lanes": z.size // size, "shared": constants, "order": order})
        return out


@dataclass(frozen=True, eq=False)
class Job:
    """Runs of one system. A lane's result does not depend on the other lanes, nor on how a job is cut up."""

    plan: Plan
    shape: tuple[int, ...]
    by_lane: Mapping[str, Array]
    """The kernel's arrays that have a row for each lane, or one row for all."""
    common: Mapping[str, Any]
    """Its other arguments."""
    cost: float
    """Roughly, the seconds that a lane takes."""
    source: Input | None = None
    """Where x comes from, if the kernel needs it."""
    rotation: Rotation | None = None
    transient: int | None = None
    """Which record, added for the purpose, marks where a Lyapunov exponent's measure begins."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def take(self, lanes: slice | Array) -> Job:
        """Some of the lanes, counted along the flattened batch."""
        count = len(range(self.size)[lanes]) if isinstance(lanes, slice) else np.arange(self.size)[lanes].size
        rows = {name: array if len(array) == 1 else array[lanes] for name, array in self.by_lane.items()}
        return replace(self, shape=(count,), by_lane=rows)

    def compile(self) -> None:
        """Do now what the first run in this process would wait for."""
        for plan in self.plan, self.rotation and self.rotation.plan:
            if plan:
                _kernel(plan)

    def run(self, cancel: Cancel | None = None) -> Lanes:
        """Run every lane, on one core. Ctrl-C stops it, or on another thread than the main one, `cancel`."""
        if threading.current_thread() is not threading.main_thread():
            return self._run(cancel or Cancel())
        # Python handles a signal only on the main thread, and only while that is not in a kernel.
        cancel, done = cancel or Cancel(), queue.SimpleQueue[concurrent.futures.Future[Lanes]]()
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            try:
                pool.submit(self._run, cancel).add_done_callback(done.put)
                while True:  # not `futures.wait`, whose lock Ctrl-C can leave held
                    with contextlib.suppress(queue.Empty):
                        return done.get(timeout=WAKE).result()
            except BaseException:
                cancel.set()
                raise

    def _run(self, cancel: Cancel) -> Lanes:
        count, size, watched = self.size, self.plan.equations.size, self.plan.watched
        records = len(self.common["targets"]) - 1
        require_memory(count * (records + 1) * (size + 1), "the runs' paths", "use fewer runs or points")
        out = {name: np.empty(count) for name in ("t", "k", "stop")}
        out |= {"path": np.empty((count, records, size)), "path_t": np.empty((count, records))}
        out["state"] = np.empty((count, size))
        start = np.ascontiguousarray(self.by_lane["start"])
        if self.rotation:  # a block has read its starts before it writes its states, so they may share
            room = out["state"] if start.shape == (count, size) else np.empty_like(start)
            start = self.rotation.apply(self.rotation.into, start, room)
        if size > watched:
            start = np.hstack([start, np.tile(tangent_start(watched), (len(start), 1))])
        common = {**self.common, "order": self.plan.equations.order, "cancelled": cancel.flag}
        if isinstance(self.source, Samples):
            common |= {"rows": np.ascontiguousarray(self.source.rows), "row count": len(self.source.rows)}
            common |= {"probabilities": np.ascontiguousarray(self.source.probabilities)}
        given = {name: np.ascontiguousarray(array) for name, array in self.by_lane.items()} | {"start": start}
        if self.plan.form.is_sampled:
            self._run_sampled(given, out, common, cancel)
        else:
            self._call(given | out, common | {"records": records, "recorded": 0})
        if cancel.is_set():
            raise Cancelled
        return self._lanes(out)

    def _call(self, by_lane: Mapping[str, Array], common: Mapping[str, Any]) -> None:
        strides = {f"{name} stride": a[0].size if len(a) > 1 else 0 for name, a in by_lane.items()}
        _kernel(self.plan)({**by_lane, **strides, **common, "lanes": len(by_lane["state"])})

    def _run_sampled(
        self, given: Mapping[str, Array], out: Mapping[str, Array], common: Mapping[str, Any], cancel: Cancel
    ) -> None:
        """A few lanes and a batch of draws at a time, so that memory does not grow with the steps."""
        assert self.source is not None
        targets, first = common["targets"], common["first"]
        out["state"][:], out["t"][:], out["k"][:], out["stop"][:] = given["start"], 0, first, Stop.END
        out["path"][:] = out["path_t"][:] = np.nan
        seeds = np.broadcast_to(given["seeds"][:, 0], self.size)
        numbers = self.source.n if self.plan.form is Form.MAP_OF_NOISE else 1
        for low in range(0, self.size, SAMPLED_LANES):
            lanes = slice(low, low + SAMPLED_LANES)
            arrays = {name: a if len(a) == 1 else a[lanes] for name, a in {**given, **out}.items()}
            streams = [Stream(self.source, seed, first) for seed in seeds[lanes]]
            # A batch ends where a burst does, so its length has no effect on the result.
            length = BURST * max(1, DRAWS_AT_ONCE // (BURST * len(streams) * numbers))
            k, recorded = first, 0
            while not cancel.is_set():
                end = min(targets[-1], (k // length + 1) * length)
                reached = int(np.searchsorted(targets[:-1], end, side="right"))
                draws = np.stack([stream.raw(end - k) for stream in streams])
                batch = {"first": k, "targets": np.append(targets[recorded:reached], end), "draws": draws}
                batch |= {"records": reached - recorded, "recorded": recorded, "draws a lane": end - k}
                self._call(arrays | {"start": arrays["state"]}, {**common, **batch})
                k, recorded = end, reached
                if k == targets[-1] or (arrays["stop"] == Stop.DIVERGED).all():
                    break

    def _lanes(self, out: dict[str, Array]) -> Lanes:
        stop, state, path, path_t = out["stop"].astype(np.int8), out["state"], out["path"], out["path_t"]
        exponent = None
        if (mark := self.transient) is not None:
            targets = self.common["targets"]
            span = out["t"] - path_t[:, mark] if self.plan.form is Form.FLOW else targets[-1] - targets[mark]
            with np.errstate(all="ignore"):
                growth = np.where(state[:, -1] == -np.inf, -np.inf, state[:, -1] - path[:, mark, -1])
                exponent = np.where(stop == Stop.END, growth / span, np.nan)
            state = state[:, : self.plan.watched].copy()
            path = np.ascontiguousarray(np.delete(path[..., : self.plan.watched], mark, axis=1))
            path_t = np.delete(path_t, mark, axis=1)
        if self.rotation:
            for states in state, path:
                self.rotation.apply(self.rotation.back, states, states)
        return Lanes(stop, state, out["t"], out["k"].astype(np.int64), path, path_t, exponent)


def _kernel(plan: Plan) -> Kernel:
    from hebbflow.dynamics.engine.kernels import kernel  # it loads LLVM

    return kernel(plan)
