"""A run that bears out the verdict in one cell of a stability map, with no use of the eigenvalues."""

from __future__ import annotations

import numpy as np

from hebbflow.dynamics.grids import RATE
from hebbflow.dynamics.points.flow import Array, length
from hebbflow.dynamics.points.scales import generic, state_scale
from hebbflow.dynamics.points.verdict import Stability
from hebbflow.dynamics.runs import dct, ddt
from hebbflow.dynamics.runs.run import Run
from hebbflow.dynamics.runs.status import Form, Status
from hebbflow.dynamics.stability.cells import NONE, Cells
from hebbflow.dynamics.stability.question import Question
from hebbflow.errors import HebbflowError

Cell = tuple[int, ...]

KICKS = (1e-3, 1e-5)
"""How far from the solution a run starts, relative to its size. The second is for a small basin."""

AWAY = 10
"""A run that ends this many kicks from the solution has left it."""


def confirming_run(asked: Question, cells: Cells, cell: Cell) -> Run | None:
    """A run from near the solution, or from where it vanished, if it does as the verdict says."""
    z, stability = _nearest_solution(asked, cells, cell), cells.stability[cell]
    scale = state_scale(asked.grid.at(cell), z)
    for kick in KICKS:
        if (run := _run(asked, cell, z, z + kick * scale * generic(len(z)))) is None:
            return None
        if stability == NONE:
            settled = run.status is Status.CONVERGED and run.learned is not False
            return None if settled or (run.status is Status.RUNNING and run.learned is not False) else run
        left = run.status is Status.DIVERGED or length((run.z[-1] - z) / scale) > AWAY * kick
        if left if stability == Stability.UNSTABLE else run.status is Status.CONVERGED and not left:
            return run
    return None


def _nearest_solution(asked: Question, cells: Cells, cell: Cell) -> Array:
    """The cell's own, or else that of the nearest cell where one is stable, or exists at all."""
    exists = np.isfinite(cells.z[..., 0])
    if exists[cell]:
        return np.asarray(cells.z[cell])
    for found in (cells.stability == Stability.STABLE, exists):
        if len(others := np.argwhere(found)):
            return np.asarray(cells.z[tuple(others[np.square(others - cell).sum(-1).argmin()])])
    return asked.start


def _run(asked: Question, cell: Cell, z: Array, start: Array) -> Run | None:
    model = asked.grid.at(cell)
    state = model.layout.matrices(start)
    try:
        if asked.form is Form.DCT:
            return dct(model, start=state)
        # A rate such as norm(w0)/norm(w) speaks of the map's start, which is not this run's.
        eta = asked.grid.point(cell)[RATE] if asked.rate is None else asked.eta(model, z, None)
        return ddt(model, float(np.asarray(eta)), start=state)
    except HebbflowError:  # the rule or its rate has no value in this cell
        return None
