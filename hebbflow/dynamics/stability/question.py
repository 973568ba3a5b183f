"""What a branch and a stability map are both asked: what varies, and whether of the flow or of the map."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.grids import Grid, grid
from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.points.verdict import map_rate, steady_rate
from hebbflow.dynamics.runs.rates import Rate
from hebbflow.dynamics.runs.status import Form, as_form
from hebbflow.errors import HebbflowError


@dataclass(frozen=True, eq=False)
class Question:
    grid: Grid
    form: Form
    rate: Rate | None  # None for the flow, and where the rate is what varies
    start: Array

    def eta(self, model: Model, z: Array, varied: Array | None) -> Array | None:
        """The map's rate at the states z, given the values of eta if that is varied."""
        return varied if self.rate is None else map_rate(model, self.rate, z, self.start)

    @property
    def subject(self) -> str:
        form = "flow" if self.form is Form.DCT else "map"
        return f"{self.grid.base.rule.name}'s {form}" + (f" at eta = {self.rate.text}" if self.rate else "")


def question(
    model: Model,
    vary: Mapping[str, ArrayLike],
    form: Form | str,
    eta: float | str | None,
    start: Any,
    rng: Any,
) -> Question:
    if (form := as_form(form)) is Form.SDT:
        raise HebbflowError("the per-sample form has no fixed points: ask about its average, ddt")
    cells = grid(model, vary, form, eta)
    if cells.starts:
        raise HebbflowError(
            f"{cells.starts[0]} is a state's start, not a parameter: vary a parameter, an eigenvalue or eta, "
            "or sweep the measure outcome"
        )
    rate = steady_rate(model, eta) if form is Form.DDT and cells.eta is None else None
    first = model.start(rng, start)
    if np.ndim(first) > 1:
        raise HebbflowError(f"give one start, not {len(first)}")
    return Question(cells, form, rate, first)
