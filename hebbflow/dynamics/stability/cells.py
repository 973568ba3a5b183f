"""The verdict on the learned solution in every cell of a grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.points.learned import learned_solutions
from hebbflow.dynamics.stability.question import Question
from hebbflow.errors import HebbflowError

NONE, MASKED = "none", "masked"


@dataclass(frozen=True, eq=False)
class Cells:
    stability: NDArray[np.str_]
    rate: Array  # at which a disturbance dies away, per unit time or per step
    z: Array  # NaN where there is no solution
    notes: tuple[str, ...]


def judge_cells(asked: Question) -> Cells:
    grid = asked.grid
    solutions = learned_solutions(grid.model, start=asked.start)
    z, verdict = solutions.best(grid.eta if asked.rate is None else lambda z: _rates(asked, z))
    z = np.where(grid.valid[..., None], z, np.nan)
    exists = np.isfinite(z).all(-1)
    stability = np.where(exists, verdict.stability, np.where(grid.valid, NONE, MASKED))
    return Cells(stability, np.where(exists, -verdict.growth, np.nan), z, solutions.notes)


def _rates(asked: Question, z: Array) -> Array:
    eta = np.asarray(asked.eta(asked.grid.model, z, None))
    # An infinite rate comes of dividing by a varied value of 0: the verdict there is marginal.
    if asked.rate and ((eta < 0) & asked.grid.valid).any():
        raise HebbflowError(
            f"the rate {asked.rate.text} is {np.nanmin(eta):g} on this grid: it must be above 0"
        )
    return np.where(np.isfinite(eta), eta, np.nan)
