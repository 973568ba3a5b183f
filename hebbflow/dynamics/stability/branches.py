"""A branch: one fixed point followed as a parameter, an eigenvalue or the rate changes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hebbflow.dynamics.grids import RATE, label
from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.census import FixedPoint
from hebbflow.dynamics.points.flow import DENSE_LIMIT, Array, length
from hebbflow.dynamics.points.verdict import Stability, judge
from hebbflow.dynamics.runs.status import Form
from hebbflow.dynamics.stability.beginning import beginning
from hebbflow.dynamics.stability.bifurcations import Bifurcation, bifurcations
from hebbflow.dynamics.stability.continuation import Curve, End, trace
from hebbflow.dynamics.stability.family import Family
from hebbflow.dynamics.stability.question import question
from hebbflow.dynamics.values import as_numbers
from hebbflow.errors import HebbflowError
from hebbflow.results import JSON_FORMAT, Result, Summary, Table, jsonable
from hebbflow.symbolic.tree import describe

NARROWEST = 1e-9
"""The least width of a range, relative to its values."""


@dataclass(frozen=True, repr=False, eq=False)
class Branch(Result):
    """Points along a branch, in the order met. Its bifurcations are among them."""

    family: Family
    values: Array
    z: Array
    stability: NDArray[np.str_]
    growth: Array
    """The largest rate across the set: Re s for the flow, log |multiplier| for the map."""
    dimension: int
    bifurcations: tuple[Bifurcation, ...]
    complete: bool
    """Whether it reached the end of the range."""
    notes: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.family.name

    @property
    def span(self) -> Array:
        """The range that was asked for."""
        return self.family.asked.grid.axes[self.name]

    @property
    def model(self) -> Model:
        return self.family.asked.grid.base

    @property
    def form(self) -> Form:
        return self.family.asked.form

    @property
    def label(self) -> str:
        return label(self.model, self.name)

    @property
    def norms(self) -> Array:
        """(points, units): the length of each unit's weights."""
        return length(self.family.at(self.values).weights(self.z).mT)

    def __getitem__(self, state: str) -> Array:
        if state not in self.model.layout.names:
            raise HebbflowError(
                f"{state} is not a state. The states are: {', '.join(self.model.layout.names)}"
            )
        return self.model.layout.unpack(self.z)[state]

    def measure(self, text: str) -> Array:
        """A scalar expression of the state and the parameters, at each point."""
        expr = self.model.expression(text, "the measure")
        if not expr.is_scalar:
            raise HebbflowError(f"a measure is a scalar, and {text} is {describe(expr.shape)}")
        with np.errstate(all="ignore"):
            return self.family.at(self.values).evaluate(expr, self.z, self.family.asked.start)[..., 0, 0]

    def summary(self) -> Summary:
        facts: dict[str, object] = {
            "sizes": {"n": self.model.n, "m": self.model.m},
            "begins": f"{self.stability[0]} at {self.name} = {self.values[0]:.6g}",
            "ends": f"{self.stability[-1]} at {self.name} = {self.values[-1]:.6g}",
        }
        if self.dimension:
            facts["dimension of the set"] = self.dimension
        facts["bifurcations"] = len(self.bifurcations)
        rows = [
            [f"{point.value:.10g}", point.kind, point.multiplicity, *self._sides(point)]
            for point in self.bifurcations
        ]
        tables = [Table([self.name, "kind", "multiplicity", "before", "after"], rows)] if rows else []
        return Summary(f"A branch of {self.family.asked.subject}", facts, tables, self.notes)

    def to_dict(self) -> dict[str, Any]:
        points = [
            point.to_dict() | dict(zip(("before", "after"), self._sides(point), strict=True))
            for point in self.bifurcations
        ]
        fields = {
            "format": JSON_FORMAT,
            "rule": self.model.rule.name,
            "n": self.model.n,
            "m": self.model.m,
            "form": self.form,
            "parameter": self.name,
            "bifurcations": points,
            "complete": self.complete,
            "dimension": self.dimension,
            "values": self.values,
            "stability": self.stability,
            "growth": self.growth,
            "notes": self.notes,
        }
        return dict(jsonable(fields))

    def columns(self) -> dict[str, Any]:
        kinds: list[list[str]] = [[] for _ in self.values]
        for point in self.bifurcations:
            kinds[self.index(point)].append(point.kind)
        measures = {"stability": self.stability, "growth": self.growth}
        measures["bifurcation"] = np.array([" ".join(names) for names in kinds])
        return (
            {self.name: self.values} | dict(zip(self.model.layout.labels, self.z.T, strict=True)) | measures
        )

    def arrays(self) -> dict[str, Any]:
        columns = {
            name: value for name, value in self.columns().items() if name not in self.model.layout.labels
        }
        return columns | self.model.layout.unpack(self.z)

    def index(self, point: Bifurcation) -> int:
        """Which of the branch's points a bifurcation is."""
        return int(np.lexsort((np.abs(self.values - point.value), length(self.z - point.z)))[0])

    def _sides(self, point: Bifurcation) -> tuple[str, str]:
        at = self.index(point)
        return str(self.stability[max(at - 1, 0)]), str(self.stability[min(at + 1, len(self.values) - 1)])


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
    with np.errstate(all="ignore"):
        first = beginning(family, low, high, start)
        rate = family.eta(np.append(first.z, first.p)[None])
    if family.asked.rate and rate is not None and not 0 < rate[0] < np.inf:
        raise HebbflowError(
            f"the rate {family.asked.rate.text} must be finite and above 0 at {family.name} = {low:g}"
        )
    curve = trace(family, first.z, first.p, high, first.dimension)
    notes = [*model.notes, *first.notes]
    if first.p != low:
        notes.append(
            f"{family.name} = {low:g} is itself a bifurcation, so the branch begins just inside the range."
        )
    return _described(family, curve, first.dimension, high, notes)


def _require_order(family: Family) -> None:
    grid = family.asked.grid
    if not grid.valid.all():
        values, place = grid.base.eigenvalues, grid.base.position(family.name)
        below = f"{values[place + 1]:g}" if place + 1 < len(values) else "0"
        limits = f"between {below} and {values[place - 1]:g}" if place else f"at or above {below}"
        raise HebbflowError(f"{family.name} would pass its neighbour: keep it {limits}")


def _described(family: Family, curve: Curve, dimension: int, goal: float, notes: list[str]) -> Branch:
    points: list[Bifurcation] = []
    u, special = curve.origin[None], np.zeros(1, dtype=bool)
    if curve.pieces:
        s = curve.samples(8 if u.shape[-1] <= 40 else 2)
        points, remarks = bifurcations(family, curve, dimension, s)
        notes += remarks
        # Every stretch between bifurcations gets a point, however short it is.
        places = np.array([point.arclength for point in points])
        apart = np.abs(s[:, None] - places).min(-1, initial=np.inf) > 1e-6
        s = np.unique(np.concatenate([s[apart], places, (places[1:] + places[:-1]) / 2, s[[0, -1]]]))
        u, special = curve(s), np.isin(s, places)
        u[0] = curve.origin
        for end in (curve.origin[-1], goal):
            if abs(u[-1, -1] - end) <= 1e-12 * curve.pieces[-1].scale[-1] + 4 * np.spacing(abs(end)):
                u[-1, -1] = end
    verdict = judge(family.at(u[:, -1]), u[:, :-1], family.eta(u))
    # At a bifurcation rounding alone would decide, unless another eigenvalue does.
    between = np.pad(verdict.unstable, 1, mode="edge")
    stability = np.where(special & ~(between[:-2] & between[2:]), Stability.MARGINAL.value, verdict.stability)
    if curve.end is not End.ARRIVED:
        notes.append(
            f"the branch stops at {family.name} = {u[-1, -1]:.8g}, short of {goal:g}: {curve.end.value}."
        )
    if (stability == Stability.MARGINAL).mean() > 0.5:
        notes.append(
            "the solution is marginal along most of the branch: its eigenvalues do not settle its stability."
        )
    elif len(u) > 1:
        ends = u[[0, -1], -1][
            (stability[[0, -1]] == Stability.MARGINAL) & (stability[[1, -2]] != Stability.MARGINAL)
        ]
        notes += [
            f"the solution is marginal at {family.name} = {end:g}: widen the range to see why."
            for end in ends
            if (family.name, end) != (RATE, 0)
        ]
    complete = curve.end is End.ARRIVED
    return Branch(
        family,
        u[:, -1],
        u[:, :-1],
        stability,
        verdict.growth,
        dimension,
        tuple(points),
        complete,
        tuple(notes),
    )
