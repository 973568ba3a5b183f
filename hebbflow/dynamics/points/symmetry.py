"""The changes of sign that take one fixed point of a learning rule to another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.points.flow import Array, Index

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model


@dataclass(frozen=True, eq=False)
class Eigenbasis:
    """Flat states with each column that lies in the input's space written in Q's eigenvectors."""

    vectors: Array
    rows: Index  # (n, columns): those columns' coordinates

    @staticmethod
    def of(model: Model) -> Eigenbasis:
        if model.source is None:
            return Eigenbasis(np.empty((0, 0)), np.empty((0, 0), dtype=np.intp))
        n, columns = model.source.n, []
        for name, kind in ((state.name, state.kind) for state in model.rule.states):
            index = np.arange(model.layout.size)[model.layout.slices[name]]
            if kind.shape.count("n") == 1:
                columns.append(index.reshape(n, -1) if kind.shape[0] == "n" else index.reshape(-1, n).T)
        return Eigenbasis(model.source.eigenvectors, np.hstack([np.empty((n, 0), dtype=np.intp), *columns]))

    def enter(self, z: Array) -> Array:
        return self._turned(self.vectors.T, z)

    def leave(self, z: Array) -> Array:
        return self._turned(self.vectors, z)

    def _turned(self, rotation: Array, z: Array) -> Array:
        z = z.copy()
        z[..., self.rows] = rotation @ z[..., self.rows]
        return z


def mirror_images(model: Model, z: Array) -> Array:
    """The rows of z with the sign of one state, one unit or one eigenvector changed: guesses, no more."""
    layout, basis = model.layout, Eigenbasis.of(model)
    coordinates = np.arange(layout.size)
    flips = [np.isin(coordinates, coordinates[span]) for span in layout.slices.values()]
    flips += [np.isin(coordinates, row) for row in basis.rows[:16]]
    for unit in range(model.sizes.get("m", 0)):
        by_state = []
        for kind in (state.kind for state in layout.states):
            rows, columns = kind.free_entries(model.sizes)
            by_state.append(
                ((rows == unit) & (kind.shape[0] == "m")) ^ ((columns == unit) & (kind.shape[1] == "m"))
            )
        flips.append(np.concatenate(by_state))
    signs = np.unique(np.where([*flips, coordinates >= 0], -1.0, 1.0), axis=0)
    return basis.leave(basis.enter(z)[:, None] * signs).reshape(-1, layout.size)


def unsigned(model: Model, z: Array) -> Array:
    """What is left of each state without the signs and the order of its entries in the eigenbasis."""
    entries = np.abs(Eigenbasis.of(model).enter(z))
    return np.concatenate([np.sort(entries[..., span]) for span in model.layout.slices.values()], axis=-1)
