"""The result of a sweep that takes a run in each cell."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.ensembles.settling import Ends, rate_text
from hebbflow.dynamics.grids import Grid
from hebbflow.dynamics.points.flow import Array, Flags
from hebbflow.dynamics.runs import status
from hebbflow.dynamics.runs.status import Form, Status
from hebbflow.errors import require_memory
from hebbflow.results import JSON_FORMAT, Result, Summary, Table, jsonable, show
from hebbflow.symbolic.tree import Expr

if TYPE_CHECKING:
    import xarray

OUTCOME, LYAPUNOV, ORBIT = "outcome", "lyapunov", "orbit"
MASKED, NOT_LEARNED = "masked", "converged, not learned"
NO_PERIOD, CHAOTIC = "oscillating, no period found", "chaotic"

_ROWS, _COMMON = 30, 12


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Result):
    """A measure over a grid. Axis i of every array belongs to the i-th varied name."""

    grid: Grid
    measure: str
    ends: Ends
    numbers: Array | None
    observed: str | None
    """What an orbit's values are of."""
    expr: Expr | None
    """The expression that is measured or observed, if one was given."""

    @property
    def form(self) -> Form:
        return self.ends.batch.form

    @property
    def axes(self) -> dict[str, Array]:
        return dict(self.grid.axes)

    @property
    def values(self) -> NDArray[Any]:
        """The measure in each cell: NaN where the run diverged. An orbit's points are one more axis."""
        return self.status if self.numbers is None else self.numbers

    @cached_property
    def status(self) -> NDArray[np.str_]:
        return np.where(self.grid.valid, self._shaped(self.ends.outcome.status), MASKED)

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many cells have each status."""
        valid = self.grid.valid
        masked = {} if valid.all() else {MASKED: int((~valid).sum())}
        return status.counts(self._shaped(self.ends.outcome.codes)[valid]) | masked

    @cached_property
    def period(self) -> Array:
        """Of a cycle, in steps or in time, and 1 for a map at rest. NaN if there is none."""
        period = np.where(self.grid.valid, self._shaped(self.ends.outcome.period), np.nan)
        at_rest = np.isin(self.status, [Status.CONVERGED.value, Status.STALLED.value])
        return np.where(at_rest & (self.form is Form.DDT), 1.0, period)

    @cached_property
    def learned(self) -> Flags | None:
        """Whether each run ends on what the rule's `learns` names; None if it names nothing."""
        return None if self.ends.learned is None else self._shaped(self.ends.learned) & self.grid.valid

    @property
    def state(self) -> dict[str, Array]:
        """The final states. For a run that diverged, the last finite ones."""
        return self.grid.base.layout.unpack(self._final)

    @cached_property
    def kinds(self) -> NDArray[np.str_]:
        """The statuses told apart further: by what was learned, and by a map's period."""
        table = np.array([*(item.value for item in Status), MASKED, NOT_LEARNED, NO_PERIOD, CHAOTIC])
        index = np.where(self.grid.valid, self._shaped(self.ends.outcome.codes), len(Status)).astype(int)
        if self.learned is not None:
            index[(index == Status.CONVERGED.code) & ~self.learned] = len(Status) + 1
        index[(index == Status.OSCILLATING.code) & np.isnan(self.period)] = len(Status) + 2
        index[(index == len(Status) + 2) & (self._shaped(self.ends.outcome.lyapunov) > 0)] = len(Status) + 3
        if self.form is Form.DDT:
            periods, which = np.unique(self.period[self.period > 1], return_inverse=True)
            index[self.period > 1] = len(table) + which
            table = np.append(table, [f"period {period:.0f}" for period in periods])
        return np.asarray(table[index], dtype=str)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*self.grid.base.notes, *self.grid.notes]
        if (running := self.counts.get(Status.RUNNING)) and self.form is not Form.SDT:
            length = "a longer time" if self.form is Form.DCT else "more steps"
            notes.append(f"The runs ended with no outcome in {running} of the cells: {length} may tell.")
        if self.measure not in (OUTCOME, ORBIT) and Status.DIVERGED in self.counts:
            notes.append("A cell whose run diverged has no value.")
        if self.measure not in (OUTCOME, ORBIT, LYAPUNOV) and Status.OSCILLATING in self.counts:
            notes.append("Where a run oscillates, the value is one of many: the measure orbit gives more.")
        return tuple(notes)

    def summary(self) -> Summary:
        model, span = self.grid.base, self.ends.span
        facts = model.size_facts
        for name, values in self.grid.axes.items():
            facts[f"{name} varied"] = f"{show(values[0])} to {show(values[-1])}, {len(values)} values"
        facts["eta"] = rate_text(self.ends.batch)
        facts["time" if self.form is Form.DCT else "steps"] = (
            "until each run is decided" if np.ndim(span) else span
        )
        facts |= {"observed": self.observed, "cells": self.counts}
        if self.learned is not None:
            facts["learned"] = f"{self.learned.sum()} of {self.grid.valid.sum()}"
        if self.numbers is not None and len(known := self.numbers[~np.isnan(self.numbers)]):
            facts["values"] = f"{show(known.min())} to {show(known.max())}"
        facts = {name: value for name, value in facts.items() if value is not None}
        title = f"{model.rule.name}: sweep of {self.measure} ({self.form.upper()})"
        return Summary(title, facts, [self._table()], self.notes)

    def to_dict(self) -> dict[str, Any]:
        model = self.grid.base
        facts = {
            "format": JSON_FORMAT,
            "rule": model.rule.name,
            "form": self.form,
            "n": model.n,
            "m": model.m,
        }
        facts |= {"measure": self.measure, "observed": self.observed, "eta": rate_text(self.ends.batch)}
        facts |= {**self.grid.to_dict(), "counts": self.counts, "values": self.values, "learned": None}
        return dict(jsonable(facts | self._by_cell() | {"notes": self.notes}))

    def columns(self) -> dict[str, Any]:
        """A row for each cell; for an orbit, for each of its points."""
        if self.measure != ORBIT:
            labels = zip(self.grid.base.layout.labels, np.moveaxis(self._final, -1, 0), strict=True)
            return self.grid.columns(**self._with_states(dict(labels)))
        assert self.numbers is not None
        require_memory(8 * self.numbers.size, "a table of these orbits", "keep fewer points, or write .npz")
        count = self.numbers.shape[-1]
        columns = self.grid.columns(**self._by_cell() | {"point": 0, "values": 0})
        *rest, point, values = columns
        repeated = {name: np.repeat(columns[name], count) for name in rest}
        return repeated | {point: np.tile(np.arange(count), self.grid.size), values: self.numbers.ravel()}

    def arrays(self) -> dict[str, Any]:
        return self.grid.arrays(**self._with_states(self.state))

    def to_xarray(self) -> xarray.Dataset:
        """The measure, the outcomes and the final states, on the varied names as axes."""
        data = self.grid.to_xarray(**self._with_states(self.state))
        return data.assign_attrs(rule=self.grid.base.rule.name, form=self.form.value, measure=self.measure)

    @property
    def _final(self) -> Array:
        return np.where(self.grid.valid[..., None], self.ends.batch.z, np.nan)

    def _shaped(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.reshape(self.grid.shape)

    def _by_cell(self) -> dict[str, Any]:
        learned = {} if self.learned is None else {"learned": self.learned}
        return {"status": self.status, "period": self.period} | learned

    def _with_states(self, states: dict[str, Array]) -> dict[str, Any]:
        own = ({} if self.numbers is None else {"values": self.numbers}) | self._by_cell()
        return own | {f"state.{name}" if name in own else name: value for name, value in states.items()}

    def _table(self) -> Table:
        """Along one name, the stretches with the same outcome. Otherwise, how many cells have each."""
        kinds = self.kinds
        if kinds.ndim == 1:
            ((name, values),) = self.grid.axes.items()
            firsts = np.append(0, np.flatnonzero(kinds[1:] != kinds[:-1]) + 1)
            if len(firsts) <= _ROWS:
                lasts = np.append(firsts[1:], len(kinds)) - 1
                rows = [
                    (values[i], values[j], kinds[i], j - i + 1) for i, j in zip(firsts, lasts, strict=True)
                ]
                return Table([f"{name} from", "to", "outcome", "cells"], rows)
        names, totals = np.unique(kinds, return_counts=True)
        caption = f"The {_COMMON} commonest of {len(names)}" * (len(names) > _COMMON)
        order = np.argsort(-totals, kind="stable")[:_COMMON]
        return Table(["outcome", "cells"], [(names[i], totals[i]) for i in order], caption)
