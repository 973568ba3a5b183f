"""The stability map: where, over a grid, the learned solution is stable, unstable or absent."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hebbflow.dynamics.grids import Grid
from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.points.verdict import Stability
from hebbflow.dynamics.runs.status import Form
from hebbflow.dynamics.stability.cells import MASKED, NONE, judge_cells
from hebbflow.dynamics.stability.claims import ClaimTest, check_claim, read_claim
from hebbflow.dynamics.stability.question import question
from hebbflow.results import JSON_FORMAT, Result, Summary, Table, jsonable

if TYPE_CHECKING:
    import xarray

VERDICTS = (Stability.STABLE.value, Stability.UNSTABLE.value, Stability.MARGINAL.value, NONE, MASKED)


@dataclass(frozen=True, repr=False, eq=False)
class StabilityMap(Result):
    """The learned solution's stability in each cell. Axis i of each array is that of the i-th varied name."""

    grid: Grid
    form: Form
    subject: str
    stability: NDArray[np.str_]
    rate: Array
    """The slowest rate of convergence, per unit time or per step. Negative where a disturbance grows."""
    z: Array
    claim: ClaimTest | None
    notes: tuple[str, ...]

    @property
    def axes(self) -> Mapping[str, Array]:
        return self.grid.axes

    @property
    def stable(self) -> NDArray[np.bool_]:
        return np.asarray(self.stability == Stability.STABLE)

    @property
    def state(self) -> dict[str, Array]:
        """The solution that each verdict is about, with NaN where there is none."""
        return self.grid.base.layout.unpack(self.z)

    @property
    def counts(self) -> dict[str, int]:
        return {name: count for name in VERDICTS if (count := int((self.stability == name).sum()))}

    @property
    def fastest(self) -> dict[str, float] | None:
        """The cell in which the solution attracts most quickly."""
        if not self.stable.any():
            return None
        best = np.where(self.stable, np.nan_to_num(self.rate), -np.inf).argmax()
        return self.grid.point(tuple(map(int, np.unravel_index(best, self.grid.shape))))

    def summary(self) -> Summary:
        facts = self.grid.base.size_facts
        facts |= {
            f"varied {name}": f"{len(values)} values from {values[0]:g} to {values[-1]:g}"
            for name, values in self.axes.items()
        }
        facts["cells"] = ", ".join(f"{count} {name}" for name, count in self.counts.items())
        if self.fastest:
            facts["fastest at"] = self.fastest
        tables = [self._stretches()] if len(self.axes) == 1 else []
        if self.claim:
            facts |= self.claim.facts()
            tables += self.claim.tables()
        return Summary(f"Stability of the learned solution of {self.subject}", facts, tables, self.notes)

    def to_dict(self) -> dict[str, Any]:
        fields = {
            "format": JSON_FORMAT,
            "rule": self.grid.base.rule.name,
            "n": self.grid.base.n,
            "m": self.grid.base.m,
            "form": self.form,
            "measure": "stability",
            **self.grid.to_dict(),
            "counts": self.counts,
            "stability": self.stability,
            "rate": self.rate,
            "fastest": self.fastest,
            "claim": self.claim.to_dict() if self.claim else None,
            "notes": self.notes,
        }
        return dict(jsonable(fields))

    def columns(self) -> dict[str, Any]:
        return self.grid.columns(**self._measures())

    def arrays(self) -> dict[str, Any]:
        return self.grid.arrays(**self.state | self._measures())

    def to_xarray(self) -> xarray.Dataset:
        return self.grid.to_xarray(**self.state | self._measures())

    def _measures(self) -> dict[str, Any]:
        return {"stability": self.stability, "rate": self.rate} | (
            {"claim": self.claim.holds} if self.claim else {}
        )

    def _stretches(self) -> Table:
        ((name, values),) = self.axes.items()
        changes = np.flatnonzero(self.stability[1:] != self.stability[:-1]) + 1
        stretches = np.split(np.arange(len(values)), changes)
        rows = [[values[cells[0]], values[cells[-1]], self.stability[cells[0]]] for cells in stretches]
        return Table([f"{name} from", "to", "stability"], rows)


def stability_map(
    model: Model,
    vary: Mapping[str, ArrayLike],
    *,
    form: Form | str = Form.DCT,
    eta: float | str | None = None,
    claim: str | None = None,
    start: Any = None,
    rng: Any = 0,
) -> StabilityMap:
    """Judge the learned solution at every combination of the values in `vary`.

    `claim` is a condition, which is tested for being sufficient and for being necessary for stability.
    `start` sets the norm where that is free, and the solution itself for a rule without `learns`.
    """
    asked = question(model, vary, form, eta, start, rng)
    stated = None if claim is None else read_claim(asked, claim)
    cells = judge_cells(asked)
    test = None if stated is None else check_claim(asked, stated, cells)
    notes = (*model.notes, *asked.grid.notes, *cells.notes, *(test.notes if test else ()))
    return StabilityMap(
        asked.grid, asked.form, asked.subject, cells.stability, cells.rate, cells.z, test, notes
    )
