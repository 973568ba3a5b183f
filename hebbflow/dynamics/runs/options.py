"""Checks on the options of a run, each with a message that names the option."""

from __future__ import annotations

import math
import numbers
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.runs.path import POINTS, Array
from hebbflow.errors import HebbflowError, require_memory

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

MOST_STEPS = 10**10
"""The steps that one run of a map may be asked for."""

IMPLICIT = ("LSODA", "Radau", "BDF")
METHODS = (*IMPLICIT, "DOP853", "RK45", "RK23")

_STORED = 2**20  # the numbers that a run stores unless told otherwise
_LEAST_RTOL = 1e-13


@overload
def positive(name: str, value: float) -> float: ...
@overload
def positive(name: str, value: float | None) -> float | None: ...
def positive(name: str, value: float | None) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < value < math.inf:
        raise HebbflowError(f"{name} must be a finite number above 0, not {value!r}")
    return float(value)


def count(name: str, value: float, least: int = 1) -> int:
    whole = isinstance(value, numbers.Real) and not isinstance(value, bool) and value % 1 == 0
    if not whole or not least <= value <= MOST_STEPS:
        raise HebbflowError(f"{name} must be a whole number from {least} to {MOST_STEPS:.0e}, not {value!r}")
    return int(value)


def tolerance(rtol: float | None) -> float | None:
    if rtol is not None and not _LEAST_RTOL <= positive("rtol", rtol) < 1:
        raise HebbflowError(f"rtol must be at least {_LEAST_RTOL:g} and below 1, not {rtol!r}")
    return rtol


def points(wanted: int | None, size: int) -> int:
    """How many states of `size` coordinates a run may store."""
    if wanted is None:
        return int(np.clip(_STORED // size, 16, POINTS))
    wanted = count("points", wanted, least=2)
    require_memory(wanted * size, f"a path of {wanted} points", "ask for fewer points")
    return wanted


def span(
    time: float | None, t_eval: ArrayLike | None, size: int, points: int | None
) -> tuple[float | None, Array | None]:
    """The time that a flow runs for, and the times to store."""
    time = positive("time", time)
    if t_eval is None:
        return time, None
    if points is not None:
        raise HebbflowError("give t_eval or points, not both")
    try:
        times = np.array(t_eval, dtype=float)
    except (TypeError, ValueError):
        raise HebbflowError("t_eval must be a list of times") from None
    if times.ndim != 1 or not len(times) or not (times[0] >= 0 and (np.diff(times) > 0).all()):
        raise HebbflowError("t_eval must be a list of times that rise from 0 or later")
    if time is not None and times[-1] > time:
        raise HebbflowError(f"t_eval goes on to {times[-1]:g}, past the run's time of {time:g}")
    require_memory(len(times) * size, f"a path at {len(times)} times", "give fewer times in t_eval")
    return time or positive("the last time in t_eval", float(times[-1])), times


def require_samples(model: Model) -> None:
    if model.source is None or not model.rule.has_sdt:
        raise HebbflowError(
            "the rule is an average already, or takes no samples, so it has no SDT form: use ddt"
        )


def require_finite(layout: object, update: Array) -> None:
    """Refuse a start at which the rule has no value: no solver could take a step from it."""
    if not np.isfinite(update).all():
        where = np.argwhere(~np.isfinite(update))[0]
        label = layout.labels[where[-1]] if hasattr(layout, "labels") else f"coordinate {where[-1]}"
        raise HebbflowError(
            f"the update of {label} is {update[tuple(where)]} at the start: "
            "the rule divides by zero, overflows or leaves a function's domain there, so choose another start"
        )
