"""How a batch of runs ended, and the means to stop one early."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hebbflow.symbolic.tree import Array

BURST = 64
"""Steps of a map between tests for escape and for rest. A power of 2."""


class Stop(enum.IntEnum):
    """Why a lane stopped. Coming to rest is no verdict on the point that it rests at."""

    END = 0
    REST = 1
    DIVERGED = 2
    UNFINISHED = 3
    """Out of steps: stiff or singular, and so a case for solve_ivp."""


@dataclass(frozen=True, eq=False)
class Lanes:
    """The results of a job. Every array has the lanes first."""

    stop: Array
    state: Array
    """The last state, and for a diverged lane the last one within the bound."""
    t: Array
    k: Array
    """For a map, the step that the lane stopped or escaped at. For a flow, the steps that it tried."""
    path: Array
    """(lanes, records, coordinates). A resting state is repeated; NaN follows any other early stop."""
    path_t: Array
    exponent: Array | None = None

    @staticmethod
    def join(parts: Sequence[Lanes]) -> Lanes:
        if len(parts) == 1:
            return parts[0]
        joined: dict[str, Any] = {}
        for field in dataclasses.fields(Lanes):
            pieces = [getattr(part, field.name) for part in parts]
            joined[field.name] = None if pieces[0] is None else np.concatenate(pieces)
        return Lanes(**joined)


class Cancelled(Exception):
    """A job was stopped from another thread."""


class Cancel:
    """A flag that running kernels watch."""

    def __init__(self) -> None:
        self.flag = np.zeros(1, np.int64)

    def set(self) -> None:
        self.flag[0] = 1

    def is_set(self) -> bool:
        return bool(self.flag[0])
