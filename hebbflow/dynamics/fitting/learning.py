"""Learning a fit's normal with the adaptive-rate MCA rule, and judging what was learned."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hebbflow.dynamics.fitting.result import CONVERGED, Fit, FitStatus
from hebbflow.dynamics.fitting.scatter import Array, Scatter
from hebbflow.dynamics.fitting.terms import Terms
from hebbflow.dynamics.inputs import Gaussian, Samples
from hebbflow.dynamics.runs.run import Run
from hebbflow.dynamics.runs.status import Form, as_form
from hebbflow.dynamics.system import System
from hebbflow.dynamics.tables import Source, read_table
from hebbflow.errors import HebbflowError
from hebbflow.symbolic.catalogue import rule

RULE = "ojan-adaptive"
MOST_TERMS = 500

ONLINE_AIM, ONLINE_LIMIT = 0.002, 0.05
"""The error that an online fit works towards, and the most that it may have, as shares of the spread along
the next axis. Each bounds the angle to the exact normal too."""

SLOW = 100
"""The ratio of the largest eigenvalue to the last gap past which the spectrum is compressed."""

NEAR_TIE = 1e-3
"""A relative gap below which the map would crawl, so that by default the flow is integrated."""

AVERAGED_STEPS = [4**i for i in range(3, 10)]
ONLINE_STEPS = [1000 * 4**i for i in range(1, 8)]
ONLINE_WORK = 2**26
"""Steps times terms that an online fit takes at most by default."""

UNCERTAIN = 0.2
"""A standard error of the normal, in radians, that earns a note."""


def fit(
    data: Source,
    terms: str | Sequence[str] | None = None,
    *,
    form: str | None = None,
    steps: int | None = None,
    center: bool = True,
    rng: int | np.random.Generator | None = 0,
    **reading: Any,
) -> Fit:
    """Fit normal . p = offset by total least squares, where p is a row's columns or `terms` of them.

    The normal is learned by OJAn at the rate |w(0)|/|w(k)|: by its averaged map, or with `form="sdt"` one
    row at a time. It runs for `steps`, or until it agrees with the exact minor eigenvector. Without `center`
    the offset is 0. Other options go to `read_table`.
    """
    table = read_table(data, **reading)
    features = Terms.of(terms, table)
    if not 2 <= len(features.names) <= MOST_TERMS:
        raise HebbflowError(f"a fit needs from 2 to {MOST_TERMS} columns or terms, not {len(features.names)}")
    scatter = Scatter.of(features.finite(table.values), center)
    notes = [
        *table.notes,
        "the data were centred" if center else "the data were not centred: the offset is 0",
    ]

    gap = scatter.next_spread**2 - scatter.spreads[-1] ** 2
    relative_gap = 1 - (scatter.spreads[-1] / scatter.next_spread) ** 2
    crawls = 0 < relative_gap < NEAR_TIE and steps is None
    chosen = as_form(form or ("dct" if crawls else "ddt"))
    if chosen is Form.DCT and steps is not None:
        raise HebbflowError("the flow takes no steps: leave out --steps, or use --form ddt")
    source: Gaussian | Samples
    if chosen is Form.SDT:
        source = Samples(scatter.rows, center=False)
    elif scatter.spreads[0] ** 2 > SLOW * gap > 0:
        source = Gaussian(scatter.compressed())
        notes.append(
            "the data are ill conditioned: the rule ran on 2 I - c inv(Q + d I), which has Q's eigenvectors"
        )
    else:  # the rate starts at 1, so the data are put in units that suit it
        source = Gaussian(scatter.factor.T @ scatter.factor / scatter.spreads[0] ** 2)

    system = System(rule(RULE), source)
    for run in _attempts(system, chosen, steps, rng):
        direction = _direction(run)
        error = scatter.along(scatter.error(direction)) / scatter.next_spread
        if _has_converged(scatter, direction) or (chosen is Form.SDT and error <= ONLINE_AIM):
            break

    status = FitStatus.UNCONVERGED
    if _has_converged(scatter, direction):
        status = FitStatus.CONVERGED
    elif chosen is Form.SDT and error <= ONLINE_LIMIT:
        status = FitStatus.APPROXIMATE
    if scatter.ties > 1:
        status = FitStatus.NOT_UNIQUE
    elif scatter.spreads[-1] <= scatter.rounding(scatter.normal):
        notes.append("the fit is exact to rounding: check that no column or term merely restates others")
    elif (
        angle := scatter.spreads[-1] / scatter.next_spread / relative_gap / len(scatter.rows) ** 0.5
    ) > UNCERTAIN:
        notes.append(
            f"the data hardly prefer this direction: its standard error is {min(angle, 1.6):.1g} radians"
        )
    return Fit(table, features, scatter, _signed(direction, scatter), status, run, tuple(notes))


def _attempts(system: System, form: Form, steps: int | None, rng: Any) -> Iterator[Run]:
    """Ever longer runs, or the one that the user asked for."""
    if form is Form.DCT:
        run = system.dct(rng=rng)
        yield run
        yield system.dct(4 * run.t[-1] or 1, start=run.z[0], rtol=1e-12)
        return
    online = [count for count in ONLINE_STEPS if count * system.layout.size <= ONLINE_WORK]
    counts, advance = (online, system.sdt) if form is Form.SDT else (AVERAGED_STEPS, system.ddt)
    for count in counts if steps is None else [steps]:
        yield advance(steps=count, rng=rng)


def _direction(run: Run) -> Array:
    """The last direction. Online it jitters, so the mean over the last half of the run is taken."""
    path = run.z[len(run.z) // 2 :] if run.form is Form.SDT else run.z[-1:]
    units = path / np.linalg.norm(path, axis=1, keepdims=True)
    mean: Array = np.where(units @ units[-1] < 0, -1, 1) @ units
    return mean / np.linalg.norm(mean)


def _has_converged(scatter: Scatter, direction: Array) -> bool:
    """The angle is not enough: along a wide axis, a tiny one could still swamp the residual."""
    error = scatter.error(direction)
    allowed = CONVERGED * scatter.next_spread + scatter.rounding(direction)
    return bool(np.linalg.norm(error) <= CONVERGED and scatter.along(error) <= allowed)


def _signed(direction: Array, scatter: Scatter) -> Array:
    """The sign that makes the offset positive or, if that is nothing, the largest coefficient."""
    offset = direction @ scatter.mean
    decider = offset if abs(offset) > CONVERGED * scatter.unit else direction[np.abs(direction).argmax()]
    return direction if decider > 0 else -direction
