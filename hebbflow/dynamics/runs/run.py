"""The result of running a rule: one path, or an ensemble of them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.runs import measures, reporting
from hebbflow.dynamics.runs.judge import Outcome, judge
from hebbflow.dynamics.runs.path import Array, Cycle, turns_back
from hebbflow.dynamics.runs.rates import Rate
from hebbflow.dynamics.runs.status import STATUSES, Form, counts
from hebbflow.errors import HebbflowError, require_memory
from hebbflow.results import Result, Summary
from hebbflow.symbolic.tree import dimensions

if TYPE_CHECKING:
    import xarray

    from hebbflow.dynamics.model import Model

_ENOUGH_TO_SEE = 100  # stored states from which a path shows whether it turns back


@dataclass(frozen=True, repr=False, eq=False)
class Run(Result):
    """A run of one form. Arrays are (time, ...), or (runs, time, ...) for an ensemble.

    `run["W"]` is a state over time. The status and the measures are computed when first asked for.
    """

    model: Model
    form: Form
    t: Array
    """The time; for a map, the summed rate."""
    z: Array
    """The states' free entries, in the order of `model.layout.labels`."""
    escaped: NDArray[np.bool_]
    k: NDArray[np.int64] | None = None
    """A map's step."""
    rate: Rate | None = None
    notes: tuple[str, ...] = ()
    start: Array | None = None
    """The flat start, where it is not the first state stored."""
    cycle: Cycle | None = None
    """The oscillation that ended a single run, if one did."""
    suggested_eta: float | None = None
    """For a map that escaped because its rate was too large, a rate at which it does not."""
    measured: tuple[str, ...] = ()
    """Expressions that the summary and the exports hold too."""

    def __getitem__(self, name: str) -> Array:
        return self.model.layout.state(self.z, name)

    @property
    def runs(self) -> int | None:
        """The size of an ensemble; None for a single run."""
        return len(self.z) if self.z.ndim == 3 else None

    @property
    def first(self) -> Array:
        return self.z[..., 0, :] if self.start is None else self.start

    @property
    def last(self) -> Array:
        return self.z[..., -1, :]

    @property
    def state(self) -> dict[str, Array]:
        """The states at the end."""
        return self.model.layout.unpack(self.last)

    def select(self, index: int) -> Run:
        """One run of an ensemble."""
        if self.runs is None or not -self.runs <= index < self.runs:
            raise HebbflowError(f"there is no run {index}: this result holds {self.runs or 'a single one'}")
        t, k = (
            None if axis is None else np.broadcast_to(axis, self.z.shape[:2])[index]
            for axis in (self.t, self.k)
        )
        assert t is not None
        return replace(self, t=t, z=self.z[index], escaped=self.escaped[index], k=k, start=self.first[index])

    @cached_property
    def outcome(self) -> Outcome:
        if self.cycle is not None:
            return Outcome.of(self.cycle)
        stored = self.z.shape[-2]
        return judge(
            self.model,
            self.last,
            self.form,
            eta=self.rate,
            k=1 if self.k is None else self.k[..., -1],
            escaped=self.escaped,
            start=self.first,
            cycles=self.form != Form.DCT or stored < _ENOUGH_TO_SEE or bool(turns_back(self.z).any()),
        )

    @property
    def status(self) -> Any:
        """A `Status`; for an ensemble, an array of their texts."""
        return self.outcome.status if self.runs else STATUSES[int(self.outcome.codes)]

    @property
    def statuses(self) -> dict[str, int]:
        """How many runs have each status."""
        return counts(self.outcome.codes)

    @property
    def period(self) -> Any:
        """The period of a cycle, in time or in steps. None without one (NaN in an ensemble)."""
        period = self._per_run(self.outcome.period)
        return int(period) if isinstance(period, float) and self.form != Form.DCT else period

    @property
    def lyapunov(self) -> Any:
        """An oscillation's largest Lyapunov exponent, per unit of time or per step, where it was measured."""
        return self._per_run(self.outcome.lyapunov)

    @cached_property
    def found(self) -> NDArray[np.int64] | None:
        """The eigenvector that each unit ends nearest: 1 for v1, and 0 for a unit with no direction."""
        return measures.alignment(self.model, self.last).found if measures.has_units(self.model) else None

    @cached_property
    def learned(self) -> Any:
        """Whether the end is what the rule's `learns` names; None if it names nothing."""
        learned = measures.learned(self.model, self.last, self.outcome, self.first)
        return learned if learned is None or self.runs else bool(learned)

    @cached_property
    def direction_cosine(self) -> Array:
        """Each unit against the eigenspace that it ends nearest, or against a subspace rule's target."""
        found = measures.alignment(self.model, self.last).found
        return measures.direction_cosine(self.model, self.z, found[..., None, :])

    @cached_property
    def principal_angles(self) -> Array:
        """Between the units' span and the target subspace, in radians, the smallest first."""
        return measures.principal_angles(self.model, self.z)

    @cached_property
    def norms(self) -> Array:
        """The length of each unit's weights."""
        return measures.norms(self.model, self.z)

    @cached_property
    def output_variances(self) -> Array:
        """w' Q w for each unit's weights."""
        return measures.output_variances(self.model, self.z)

    def measure(self, expression: str) -> Array:
        """An expression of the states, starts, parameters and Q, such as "trace(W.T @ Q @ W)", over time."""
        expr = self.model.expression(expression, "the measure", rate=self.k is not None)
        entries = math.prod(dimensions(expr.shape, self.model.sizes))
        require_memory(math.prod(self.z.shape[:-1]) * entries, "this measure", "store fewer points")
        step = {} if self.k is None else {"k": self.k}
        values = self.model.evaluate(expr, self.z, self.first[..., None, :], **step)
        return np.array(
            values[..., 0, 0] if expr.is_scalar else values[..., 0] if expr.shape[1] == 1 else values
        )

    def with_measures(self, *expressions: str) -> Run:
        """The same run, with these expressions in its summary and exports."""
        return replace(self, measured=(*self.measured, *expressions))

    def _per_run(self, values: Array) -> Array | float | None:
        if self.runs:
            return values
        return None if np.isnan(values) else float(values)

    def summary(self) -> Summary:
        return reporting.summary(self)

    def to_dict(self) -> dict[str, Any]:
        return reporting.as_dict(self)

    def columns(self) -> dict[str, Any]:
        return reporting.columns(self)

    def arrays(self) -> dict[str, Any]:
        return reporting.arrays(self)

    def to_xarray(self) -> xarray.Dataset:
        """The states and measures on labelled axes."""
        return reporting.dataset(self)
