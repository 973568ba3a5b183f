"""One path of a flow, by `solve_ivp`: to a given time, or until there is nothing more to see."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.points.flow import Flow
from hebbflow.dynamics.runs import options, rest
from hebbflow.dynamics.runs.integration import Integration, Solver, default_method
from hebbflow.dynamics.runs.path import Array, Path, Recorder
from hebbflow.dynamics.runs.rest import largest
from hebbflow.errors import HebbflowError, require_memory, suggestion

STEP_BUDGET = 100_000
"""LSODA's steps in one run. The other methods do more work in a step, and get a fifth of these."""


def integrate(
    flow: Flow,
    start: Array,
    time: float | None = None,
    *,
    method: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    t_eval: ArrayLike | None = None,
    max_step: float = np.inf,
    first_step: float | None = None,
    points: int | None = None,
    budget: int | None = None,
    escape: float | None = None,
    stop: Callable[[float, Array], bool] | None = None,
) -> Path:
    """Follow a flow until `time`, or without one until it rests, escapes or is seen to oscillate.

    The solver's options are SciPy's. The default method is LSODA, which turns implicit when the flow is
    stiff, or DOP853 when there are too many coordinates for a Jacobian. `stop(t, z)` may end it early.
    """
    start = np.array(start, dtype=float)
    time, times = options.span(time, t_eval, len(start), points)
    if method is not None:
        _require_method(method, len(start))
    if budget is None:
        budget = STEP_BUDGET if (method or default_method(len(start))) == "LSODA" else STEP_BUDGET // 5
    solver = Solver(
        method,
        options.tolerance(rtol),
        options.positive("atol", atol),
        None if max_step == np.inf else options.positive("max_step", max_step),
        options.positive("first_step", first_step),
        options.count("budget", budget),
    )
    recorder = Recorder(start, options.points(points, len(start)))
    escape = rest.ESCAPE * max(float(largest(start)), 1.0) if escape is None else escape
    with np.errstate(all="ignore"):
        options.require_finite(flow.layout, flow.field(start))
        return Integration(flow, recorder, time, times, solver, escape, stop).run()


def _require_method(method: str, size: int) -> None:
    if method not in options.METHODS:
        raise HebbflowError(f"there is no method {method!r}. {suggestion(str(method), options.METHODS)}")
    if method in options.IMPLICIT:
        require_memory(8 * size**2, f"the Jacobian for {method}", "use an explicit method such as DOP853")
