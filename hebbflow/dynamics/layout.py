"""A rule's states as one flat vector of coordinates."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hebbflow.errors import HebbflowError, suggestion
from hebbflow.symbolic.declarations import Declaration
from hebbflow.symbolic.tree import Array, Sizes, dimensions


@dataclass(frozen=True, eq=False)
class Layout:
    """The coordinates are the states' free entries: state after state, row by row."""

    states: tuple[Declaration, ...]
    sizes: Sizes

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(state.name for state in self.states)

    @cached_property
    def entries(self) -> dict[str, tuple[Array, Array]]:
        """The rows and columns of each state's coordinates."""
        return {state.name: state.kind.free_entries(self.sizes) for state in self.states}

    @cached_property
    def shapes(self) -> dict[str, tuple[int, int]]:
        return {state.name: dimensions(state.kind.shape, self.sizes) for state in self.states}

    @cached_property
    def slices(self) -> dict[str, slice]:
        ends = itertools.accumulate((len(rows) for rows, _ in self.entries.values()), initial=0)
        return dict(zip(self.names, itertools.starmap(slice, itertools.pairwise(ends)), strict=True))

    @cached_property
    def size(self) -> int:
        return int(self.slices[self.names[-1]].stop)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Each coordinate as the language indexes it: W[0,1]."""
        return tuple(label for state in self.states for label in state.kind.labels(state.name, self.sizes))

    def matrices(self, z: Array) -> dict[str, Array]:
        """Each state as (..., rows, columns), from coordinates (..., size)."""
        return {
            name: state.kind.fill(z[..., part], self.sizes)
            if state.kind.is_constrained
            else z[..., part].reshape(z.shape[:-1] + self.shapes[name])
            for state, (name, part) in zip(self.states, self.slices.items(), strict=True)
        }

    def unpack(self, z: Array) -> dict[str, Array]:
        """Each state as a user sees it: a scalar is a number, and a vector is flat."""
        views = {"scalar": (..., 0, 0), "vector": (..., 0)}
        matrices = self.matrices(np.asarray(z))
        return {state.name: matrices[state.name][views.get(state.kind.name, ...)] for state in self.states}

    def state(self, z: Array, name: str) -> Array:
        """One state as `unpack` gives it, by a name that the user typed."""
        self.require_state(name)
        return self.unpack(z)[name]

    def require_state(self, name: str) -> None:
        if name not in self.names:
            raise HebbflowError(f"{name} is not a state. {suggestion(str(name), self.names)}")

    def flatten(self, matrices: list[Array], batch: tuple[int, ...] = ()) -> Array:
        """The coordinates of one (..., rows, columns) a state, spread over `batch` at least."""
        if any(matrix.shape[:-2] != batch for matrix in matrices):
            batch = np.broadcast_shapes(batch, *(matrix.shape[:-2] for matrix in matrices))
        z = np.empty((*batch, self.size))
        for state, matrix in zip(self.states, matrices, strict=True):
            part = self.slices[state.name]
            if state.kind.is_constrained:
                z[..., part] = matrix[(..., *self.entries[state.name])]
            else:
                z[..., part] = matrix.reshape(*matrix.shape[:-2], part.stop - part.start)
        return z
