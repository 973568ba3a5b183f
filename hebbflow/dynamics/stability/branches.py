"""A branch: one fixed point followed as a parameter, an eigenvalue or the rate changes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.grids import label
from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import Array, length
from hebbflow.dynamics.runs.status import Form
from hebbflow.dynamics.stability.bifurcations import Bifurcation
from hebbflow.dynamics.stability.family import Family
from hebbflow.errors import HebbflowError
from hebbflow.results import JSON_FORMAT, Result, Summary, Table, jsonable
from hebbflow.symbolic.tree import describe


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
        return self.model.layout.state(self.z, state)

    def measure(self, text: str) -> Array:
        """A scalar expression of the state and the parameters, at each point."""
        expr = self.model.expression(text, "the measure")
        if not expr.is_scalar:
            raise HebbflowError(f"a measure is a scalar, and {text} is {describe(expr.shape)}")
        with np.errstate(all="ignore"):
            return self.family.at(self.values).evaluate(expr, self.z, self.family.asked.start)[..., 0, 0]

    def summary(self) -> Summary:
        facts: dict[str, object] = {
            **self.model.size_facts,
            "begins": f"{self.stability[0]} at {self.name} = {self.values[0]:.6g}",
            "ends": f"{self.stability[-1]} at {self.name} = {self.values[-1]:.6g}",
        }
        if not self.complete:
            facts["found for"] = f"{self.name} from {self.values.min():.6g} to {self.values.max():.6g}"
        if self.dimension:
            facts["dimension of the set"] = self.dimension
        facts["bifurcations"] = len(self.bifurcations)
        rows = [
            [
                f"{point.value:.10g}",
                point.kind,
                point.multiplicity,
                before,
                f"turns back, {after}" if point.turns_back else after,
            ]
            for point in self.bifurcations
            for before, after in [self._sides(point)]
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
