"""The spread that per-sample runs settle to, measured and set beside the prediction."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.ensembles import noise
from hebbflow.dynamics.ensembles.batch import Batch, spaced
from hebbflow.dynamics.ensembles.outcomes import alike
from hebbflow.dynamics.ensembles.settling import settle
from hebbflow.dynamics.points import verdict
from hebbflow.dynamics.points.flow import DENSE_LIMIT, Array, length
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.points.symmetry import Eigenbasis
from hebbflow.dynamics.runs.run import Run
from hebbflow.dynamics.runs.status import Form, Status

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

MOMENTS = 12
"""The stored times, from the last third of each run, at which the spread is measured."""
ANCHORS = 32
"""The fixed points that the prediction is averaged over, where runs settle about many."""

_RELAXED = 3.0  # slowest time constants: by then a variance is within 0.3% of its limit
_LINEAR = 0.1  # a variance past this share of the state's squared size is no small deviation


@dataclass(frozen=True, eq=False)
class Stationary:
    """Variances about the fixed point that the averaged flow takes each state to, in Q's eigenbasis."""

    labels: tuple[str, ...]
    predicted: Array
    small_rate: Array
    """The prediction to first order in the rate."""
    measured: Array
    error: Array
    """The measured variances' standard error."""
    covariance: Array
    """The whole prediction, of which `predicted` is the diagonal."""


def stationary(sdt: Run, dct: Run, executor: Executor | None) -> tuple[Stationary | None, list[str]]:
    """The spread at the end of an ensemble, and what qualifies it; or None, and the reason."""
    model, rate, size = sdt.model, sdt.rate, sdt.model.layout.size
    assert rate is not None
    if rate.uses_k:
        return None, [f"The rate {rate.text} changes with the step, so there is no stationary spread."]
    if size > DENSE_LIMIT:
        return None, [
            f"The stationary spread needs the whole Jacobian, which stops at {DENSE_LIMIT} coordinates."
        ]
    if (kept := ~sdt.escaped).sum() < 2:
        return None, ["The runs diverged, so there is no stationary spread."]
    stored = sdt.z.shape[1]
    moments = np.unique(np.linspace(np.ceil(2 / 3 * (stored - 1)), stored - 1, MOMENTS).astype(int))
    z = sdt.z[kept][:, moments].reshape(-1, size)
    starts = np.repeat(sdt.first[kept], len(moments), axis=0)
    ends = settle(Batch(model, Form.DCT, z, starts), None, executor)
    attracted = (ends.outcome.codes == Status.CONVERGED.code).reshape(-1, len(moments)).all(axis=1)
    if attracted.sum() < max(2, len(attracted) / 2):
        return None, [
            "The averaged flow has no stable point where the runs end, so there is no stationary spread."
        ]
    lanes = np.flatnonzero(np.repeat(attracted, len(moments)))

    first, group = alike(ends.batch, lanes)
    counts = np.bincount(group)
    if len(first) > ANCHORS:
        first, counts = spaced(lanes, ANCHORS), np.ones(ANCHORS, int)
    anchors = newton(model, ends.z[first]).z
    eta = rate(model, 1, anchors, starts[first])
    judged = verdict.judge(model, anchors, eta)
    if not judged.stable.all():
        return None, ["At this rate the averaged map is not stable, so no stationary spread is predicted."]
    basis, x = Eigenbasis.of(model), noise.inputs(model)
    both = np.zeros((2, size, size))
    for anchor, step, dimension, count in zip(anchors, eta, judged.dimension, counts, strict=True):
        kicks = noise.noise_covariance(model, anchor, *x)
        both += count * np.array(noise.stationary_covariance(model.jacobian(anchor), kicks, step, dimension))
    finite, small = basis.enter(basis.enter(both / counts.sum()).mT)
    # Runs are independent, and the moments of one run are not.
    squares = (basis.enter(z[lanes] - ends.z[lanes]) ** 2).reshape(-1, len(moments), size).mean(axis=1)
    error = squares.std(axis=0, ddof=1) / len(squares) ** 0.5
    floor = 1e-12 * max(np.abs(finite).max(), 1e-12 * (anchors**2).max())
    predicted, leading = (np.where(c.diagonal() > floor, c.diagonal(), 0.0) for c in (finite, small))
    result = Stationary(eigenbasis_labels(model), predicted, leading, squares.mean(axis=0), error, finite)

    notes = []
    if lost := len(kept) - int(attracted.sum()):
        notes.append(f"{lost} runs diverged or were near no stable point, and are left out of the spread.")
    if judged.dimension.any():
        notes.append("Runs diffuse along a set of fixed points: the spread is that across the set.")
    assert sdt.k is not None
    since = dct.z[min(moments[0], len(dct.z) - 1)]
    remaining = length(since - newton(model, since).z) ** 2
    is_early = -judged.growth.max() * sdt.k[kept][0, moments[0]] < _RELAXED
    if not predicted.any():
        notes.append("The noise vanishes at the fixed point, so runs that stay near it draw together.")
    elif is_early or not remaining <= 0.05 * predicted.sum() + 1e-12 * length(since) ** 2:
        notes.append("The runs are too short for their spread to be stationary: give more steps.")
    if predicted.sum() > _LINEAR * (length(anchors) ** 2).mean() > 0:
        notes.append("The spread is too wide for a linear prediction to be good: use a smaller rate.")
    if predicted.any() and not predicted.all():
        notes.append("Where 0 is predicted, the noise enters only at a higher order in the rate.")
    return result, notes


def eigenbasis_labels(model: Model) -> tuple[str, ...]:
    """The coordinates that `Eigenbasis.enter` gives, such as v2' w."""
    from hebbflow.dynamics.portraits.axes import choose_axes

    labels, rows = list(model.layout.labels), Eigenbasis.of(model).rows
    for (vector, column), place in np.ndenumerate(rows):
        (labels[place],) = choose_axes(model, "line", [f"v{vector + 1}:{column}"])[2]
    return tuple(labels)
