"""Rotations of the units among themselves, for rules that commute with them, as subspace rules do.

They sweep out a set of fixed points exactly, however sharply it bends.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.points.flow import Array, Index, RateAt, length
from hebbflow.dynamics.points.scales import generic
from hebbflow.dynamics.points.symmetry import commute

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

_ABSENT = 1e-9  # a relative singular value of the units that may be a root's error


@dataclass(frozen=True, eq=False)
class Turns:
    model: Model

    @staticmethod
    def of(model: Model, typical: Array, rate: RateAt | None) -> Turns | None:
        """None unless the rule has this symmetry."""
        if model.m < 2 or not any(state.kind.shape.count("m") == 1 for state in model.layout.states):
            return None
        turns, rotation = Turns(model), _nearest_rotation(generic(model.m, model.m))
        return turns if commute(model, [functools.partial(turns.apply, rotation)], typical, rate)[0] else None

    def apply(self, rotation: Array, z: Array) -> Array:
        layout, matrices = self.model.layout, []
        for state, matrix in zip(layout.states, layout.matrices(z).values(), strict=True):
            rows, columns = state.kind.shape
            turned = rotation.mT @ matrix if rows == "m" else matrix
            matrices.append(turned @ rotation if columns == "m" else turned)
        return layout.flatten(matrices, z.shape[:-1])

    def dimension(self, z: Array) -> Index:
        """The least that the set through each state has: that of SO(m), less what leaves the units still."""
        m = self.model.m
        idle = m - np.linalg.matrix_rank(self._units(z), rtol=_ABSENT)
        return np.asarray((m * (m - 1) - idle * (idle - 1)) // 2)

    def distance(self, z: Array, target: Array) -> Array:
        """How near to the target a rotation brings each state (orthogonal Procrustes)."""
        rotation = _nearest_rotation(self._units(z).mT @ self._units(target))
        return length(self.apply(rotation, z) - target)

    def _units(self, z: Array) -> Array:
        """(..., any, m): the states that have one row or one column a unit."""
        layout = self.model.layout
        parts = [
            matrix.mT if state.kind.shape[0] == "m" else matrix
            for state, matrix in zip(layout.states, layout.matrices(z).values(), strict=True)
            if state.kind.shape.count("m") == 1
        ]
        return np.concatenate(parts, axis=-2)


def _nearest_rotation(matrix: Array) -> Array:
    left, _, right = np.linalg.svd(matrix)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return np.asarray(left @ right)
