"""Following a fixed point through a range of one value, to make a `Branch`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.grids import RATE
from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import DENSE_LIMIT, Array, Flags
from hebbflow.dynamics.points.point import FixedPoint
from hebbflow.dynamics.points.verdict import DOUBTFUL, Stability, Verdict, judge
from hebbflow.dynamics.runs.status import Form
from hebbflow.dynamics.stability.beginning import Beginning, beginning
from hebbflow.dynamics.stability.bifurcations import Bifurcation, bifurcations, rate_bifurcations
from hebbflow.dynamics.stability.branches import Branch
from hebbflow.dynamics.stability.continuation import End, trace
from hebbflow.dynamics.stability.family import Family
from hebbflow.dynamics.stability.question import question
from hebbflow.dynamics.threads import ONE_THREAD
from hebbflow.dynamics.values import as_numbers
from hebbflow.errors import HebbflowError

NARROWEST = 1e-9
"""The least width of a range, relative to its values."""

RATES = 200
"""The points of a branch in the rate, besides its bifurcations."""


def branch(
    model: Model,
    name: str,
    span: ArrayLike,
    *,
    form: Form | str = Form.DCT,
    eta: float | str | None = None,
    start: Any = None,
    rng: Any = 0,
) -> Branch:
    """Follow a fixed point as `name` goes from `span[0]` to `span[1]`, and locate its bifurcations.

    `name` is a parameter, an entry such as "D[0, 0]", an eigenvalue such as "lambda1", or "eta". The branch
    is that of the learned solution, a stable one if there is one, unless `start` is at another fixed point.
    """
    ends = as_numbers(span, f"the range of {name}")
    if ends.shape != (2,) or not abs(ends[1] - ends[0]) > NARROWEST * np.abs(ends).max():
        raise HebbflowError(f"the range of {name} is two different numbers, the first and the last")
    if model.layout.size > DENSE_LIMIT:
        raise HebbflowError(
            f"a branch needs the whole Jacobian, and {model.layout.size} coordinates are past the limit of "
            f"{DENSE_LIMIT}: use fewer inputs or units, or sweep"
        )
    start = start.state if isinstance(start, FixedPoint | Bifurcation) else start
    family = Family(question(model, {name: ends}, form, eta, start, rng))
    low, high = map(float, ends)
    _require_order(family)
    with np.errstate(all="ignore"), ONE_THREAD:
        first = beginning(family, low, high, start)
        rate = family.eta(np.append(first.z, first.p)[None])
    if family.asked.rate and rate is not None and not 0 < rate[0] < np.inf:
        raise HebbflowError(
            f"the rate {family.asked.rate.text} must be finite and above 0 at {family.name} = {low:g}"
        )
    with ONE_THREAD:
        return (_through_rates if family.name == RATE else _along_curve)(family, first, high)


def _require_order(family: Family) -> None:
    grid = family.asked.grid
    if not grid.valid.all():
        values, place = grid.base.eigenvalues, grid.base.position(family.name)
        below = f"{values[place + 1]:g}" if place + 1 < len(values) else "0"
        limits = f"between {below} and {values[place - 1]:g}" if place else f"at or above {below}"
        raise HebbflowError(f"{family.name} would pass its neighbour: keep it {limits}")


def _through_rates(family: Family, first: Beginning, goal: float) -> Branch:
    """The rate moves neither the point nor its Jacobian, so one spectrum gives the whole branch."""
    points = rate_bifurcations(family.asked.grid.base, first.z, first.dimension, first.p, goal)
    places = np.array([point.value for point in points])
    spaced: Any = np.geomspace if min(first.p, goal) > 0 else np.linspace
    values = _among(spaced(min(first.p, goal), max(first.p, goal), RATES), places, 1e-6 * places)
    values = values if goal > first.p else values[::-1]
    u = np.column_stack([np.tile(first.z, (len(values), 1)), values])
    verdict = judge(family.asked.grid.base, first.z, values)
    return _described(family, first, u, verdict, points, np.isin(values, places), End.ARRIVED, [])


def _along_curve(family: Family, first: Beginning, goal: float) -> Branch:
    curve = trace(family, first.z, first.p, goal, first.dimension)
    points: list[Bifurcation] = []
    notes: list[str] = []
    u, special = curve.origin[None], np.zeros(1, dtype=bool)
    if curve.pieces:
        s = curve.samples(8 if u.shape[-1] <= 40 else 2)
        points, notes = bifurcations(family, curve, first.dimension, s)
        places = np.array([point.arclength for point in points])
        s = _among(s, places, 1e-6)
        u, special = curve(s), np.isin(s, places)
        u[0] = curve.origin
        for end in (curve.origin[-1], goal):
            if abs(u[-1, -1] - end) <= 1e-12 * curve.pieces[-1].scale[-1] + 4 * np.spacing(abs(end)):
                u[-1, -1] = end
    verdict = judge(family.at(u[:, -1]), u[:, :-1], family.eta(u))
    _require_set(family.name, first, u[:, -1], verdict)
    if curve.end is not End.ARRIVED:
        notes.append(_shortfall(family.name, u[:, -1], points, goal, curve.end))
    return _described(family, first, u, verdict, points, special, curve.end, notes)


def _require_set(name: str, first: Beginning, values: Array, verdict: Verdict) -> None:
    """A mode that is slower than rounding at the first value was taken for a set, if it speeds up later."""
    sizes = np.abs(verdict.eigenvalues)
    lost = (sizes > DOUBTFUL * sizes.max(-1, keepdims=True)).sum(-1) > sizes.shape[-1] - first.dimension
    if lost.sum() > 2:
        raise HebbflowError(
            f"at {name} = {first.p:g} the solution cannot be told from a set of fixed points, which it is "
            f"not further on: begin the range nearer {values[lost][0]:.3g}"
        )


def _among(samples: Array, places: Array, gap: Array | float) -> Array:
    """The samples and the bifurcations' places in rising order, with a point in each stretch between."""
    apart = (np.abs(samples[:, None] - places) > gap).all(-1)
    knots = np.unique(np.concatenate([samples[[0, -1]], places]))
    return np.unique(np.concatenate([samples[apart], knots, (knots[1:] + knots[:-1]) / 2]))


def _shortfall(name: str, values: Array, points: list[Bifurcation], goal: float, end: End) -> str:
    if end is not End.RETURNED:
        return f"the branch stops at {name} = {values[-1]:.8g}, short of {goal:g}: {end.value}."
    turns = [point.value for point in points if point.turns_back] or values.tolist()
    furthest = min(turns, key=lambda value: abs(value - goal))
    side = "above" if goal > values[0] else "below"
    return (
        f"the branch turns back at {name} = {furthest:.8g}: this solution does not exist {side} that value."
    )


def _described(
    family: Family,
    first: Beginning,
    u: Array,
    verdict: Verdict,
    points: list[Bifurcation],
    special: Flags,
    end: End,
    remarks: list[str],
) -> Branch:
    values, notes = u[:, -1], [*family.asked.grid.base.notes, *first.notes, *remarks]
    # At a bifurcation rounding alone would decide, unless another eigenvalue does.
    between = np.pad(verdict.unstable, 1, mode="edge")
    stability = np.where(special & ~(between[:-2] & between[2:]), Stability.MARGINAL.value, verdict.stability)
    marginal = stability == Stability.MARGINAL
    if marginal.mean() > 0.5:
        notes.append(
            "the solution is marginal along most of the branch: its eigenvalues do not settle its stability."
        )
    elif len(u) > 1:
        notes += [
            f"the solution is marginal at {family.name} = {value:g}: widen the range to see why."
            for value in values[[0, -1]][marginal[[0, -1]] & ~marginal[[1, -2]]]
            if (family.name, value) != (RATE, 0)
        ]
    return Branch(
        family,
        values,
        u[:, :-1],
        stability,
        verdict.growth,
        first.dimension,
        tuple(points),
        end is End.ARRIVED,
        tuple(notes),
    )
