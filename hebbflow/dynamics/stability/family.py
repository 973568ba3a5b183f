"""A model as a function of one value p. Its points are u = (z, p), a row each."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hebbflow.dynamics.grids import RATE, varied
from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.points.scales import generic
from hebbflow.dynamics.runs import rest
from hebbflow.dynamics.stability.question import Question
from hebbflow.symbolic.declarations import eigenvalue_index

DIFFERENCE = 1e-6
"""The step for the field's slope in p, in units of p's scale. No located value depends on its accuracy."""

_DECADES = np.logspace(-30, 30, 61)


@dataclass(frozen=True, eq=False)
class Family:
    asked: Question

    @property
    def name(self) -> str:
        return self.asked.grid.names[0]

    @cached_property
    def breadth(self) -> float:
        """The widest range about p = 0 that even steps resolve. It is infinite if p has no size of its own.

        That size is the decade in which the terms with p overtake the others, or fall behind them.
        """
        start = self.asked.start
        with np.errstate(all="ignore"):
            slopes = rest.slope(self.at(_DECADES).field, start, generic(len(start)))
            slopes = np.broadcast_to(slopes, (len(_DECADES), len(start)))
            sizes = rest.largest(slopes)
            change = rest.largest(np.diff(slopes, axis=0)) / np.maximum(sizes[:-1], sizes[1:])
        turning = np.abs(np.diff(change)) > 0.1
        return float(1e3 * _DECADES[1:-1][turning].min(initial=np.inf))

    def at(self, p: Array) -> Model:
        """A step may overshoot the range, and must not be refused for that."""
        p = np.nan_to_num(p, posinf=0.0, neginf=0.0)
        is_variance = eigenvalue_index(self.name) is not None
        return varied(self.asked.grid.base, {self.name: np.abs(p) if is_variance else p})

    def field(self, u: Array) -> Array:
        return self.at(u[:, -1]).field(u[:, :-1])

    def jacobian(self, u: Array, unit: float) -> Array:
        """(rows, d, d + 1): the exact slopes in z, and a difference in p, whose scale is `unit`."""
        z, p = u[:, :-1], u[:, -1]
        step = np.maximum(DIFFERENCE * np.clip(1e3 * np.abs(p), unit / 1e3, unit), 1e-11 * np.abs(p))
        # Stay on one side of 0, where a parameter's meaning often ends.
        around = p + step * (np.array([[-1], [1]]) + np.sign(p + (p == 0)) * (np.abs(p) <= step))
        before, after = np.broadcast_to(self.at(around).field(z), (2, *z.shape))
        slope = (after - before) / (around[1] - around[0])[:, None]
        return np.concatenate([self.at(p).jacobian(z), slope[..., None]], axis=-1)

    def eta(self, u: Array) -> Array | None:
        """The map's rate at each point, or None for the flow."""
        return self.asked.eta(self.at(u[:, -1]), u[:, :-1], u[:, -1] if self.name == RATE else None)
