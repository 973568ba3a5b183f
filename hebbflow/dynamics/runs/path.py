"""The states that one run passed through, and why it ended."""

from __future__ import annotations

import enum
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

POINTS = 2000
"""The most states that a single run stores, unless told otherwise."""


class Ending(enum.StrEnum):
    TIME = "time"
    REST = "rest"
    ESCAPE = "escape"
    SINGULAR = "singular"
    CYCLE = "cycle"
    BUDGET = "budget"
    CRAWL = "crawl"
    STOP = "stop"


@dataclass(frozen=True, eq=False)
class Cycle:
    """How runs oscillate, if they do. What a run does not have is NaN."""

    oscillating: NDArray[np.bool_]
    period: Array
    lyapunov: Array
    """The largest exponent: per unit of time for a flow, per step for a map."""

    @staticmethod
    def none(shape: int | tuple[int, ...] = ()) -> Cycle:
        return Cycle(np.zeros(shape, dtype=bool), np.full(shape, np.nan), np.full(shape, np.nan))


@dataclass(frozen=True, eq=False)
class Path:
    """Times and flat states, from the start to the last finite state."""

    t: Array
    z: Array
    ending: Ending
    k: NDArray[np.int64] | None = None
    cycle: Cycle | None = None

    @property
    def escaped(self) -> bool:
        return self.ending in (Ending.ESCAPE, Ending.SINGULAR)


class Recorder:
    """Keeps evenly thinned states of a path whose length is not known, in bounded memory."""

    def __init__(self, start: Array, points: int) -> None:
        self._points, self._stride, self._seen = points, 1, 0
        self._kept = [(0.0, start)]
        self.t, self.z = 0.0, start

    def add(self, t: float, z: Array) -> None:
        # Close to a blow-up the steps are too short to change t; the latest state stands for them all.
        if t > self.t and self._seen:
            if self._seen % self._stride == 0:
                self._kept.append((self.t, self.z))
            if len(self._kept) >= self._points:
                self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._seen += t > self.t
        self.t, self.z = t, z

    def arrays(self) -> tuple[Array, Array]:
        times, states = zip(*self._kept, *([(self.t, self.z)] if self._seen else []), strict=True)
        return np.array(times), np.array(states)


def turns_back(z: Array, by: float = 2.5) -> NDArray[np.bool_]:
    """Whether paths (..., time, d) are long for the room that they take, as an oscillation's is."""
    length = np.abs(np.diff(z, axis=-2)).sum(axis=-2).max(axis=-1)
    return np.asarray(length > by * np.ptp(z, axis=-2).max(axis=-1))
