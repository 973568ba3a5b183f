"""The kinds that a name can be declared as, and which of their entries are free."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from hebbflow.symbolic.tree import SCALAR, Array, Shape, Size, Sizes, dimensions

ARITY = {
    "scalar": 0,
    "vector": 1,
    "matrix": 2,
    "symmetric": 1,
    "diagonal": 1,
    "strictly_lower": 1,
    "hollow_symmetric": 1,
    "orthonormal": 2,
}
"""How many sizes each kind takes."""

_FREE: dict[str, np.ufunc] = {
    "symmetric": np.greater_equal,
    "diagonal": np.equal,
    "strictly_lower": np.greater,
    "hollow_symmetric": np.greater,
}
"""For the kinds that tie or zero some entries: the test on (row, column) that the free ones pass."""

ROUNDING = 1e-10
"""How far, relative to its largest entry, a value may lie from its kind."""


@dataclass(frozen=True)
class Kind:
    name: str
    shape: Shape

    @staticmethod
    def of(name: str, *sizes: Size) -> Kind:
        if not sizes:
            return Kind(name, SCALAR)
        return Kind(name, (sizes[0], 1 if name == "vector" else sizes[-1]))

    @staticmethod
    def general(shape: Shape) -> Kind:
        """The kind of this shape that has every entry free."""
        return Kind("scalar" if shape == SCALAR else "vector" if shape[1] == 1 else "matrix", shape)

    @property
    def is_symmetric(self) -> bool:
        return self.name in ("symmetric", "hollow_symmetric", "diagonal")

    @property
    def is_constrained(self) -> bool:
        return self.name in _FREE

    def free_entries(self, sizes: Sizes) -> tuple[Array, Array]:
        """The rows and columns of the free entries, row by row. A symmetric kind's are the lower ones."""
        return _free_entries(self.name, dimensions(self.shape, sizes))

    def labels(self, name: str, sizes: Sizes) -> list[str]:
        """The free entries as the language indexes them."""
        if self.shape == SCALAR:
            return [name]
        pairs = zip(*self.free_entries(sizes), strict=True)
        return [f"{name}[{i}]" if self.shape[1] == 1 else f"{name}[{i},{j}]" for i, j in pairs]

    def fill(self, entries: Array, sizes: Sizes) -> Array:
        """The matrices (..., rows, columns) that have these free entries (..., count)."""
        shape = entries.shape[:-1] + dimensions(self.shape, sizes)
        if not self.is_constrained:
            return entries.reshape(shape)
        rows, columns = self.free_entries(sizes)
        matrix = np.zeros(shape, entries.dtype)
        matrix[..., rows, columns] = entries
        if self.is_symmetric:
            matrix[..., columns, rows] = entries
        return matrix

    def excludes(self, matrix: Array, sizes: Sizes) -> bool:
        """Whether a value of the right shape is seen to break the kind's structure."""
        if not self.is_constrained:
            return False
        nearest = self.fill(matrix[(..., *self.free_entries(sizes))], sizes)
        return bool(np.abs(matrix - nearest).max() > ROUNDING * np.abs(matrix).max())

    def __str__(self) -> str:
        sizes = self.shape[: ARITY[self.name]]
        return f"{self.name}({', '.join(map(str, sizes))})" if sizes else self.name


@functools.lru_cache(maxsize=32)
def _free_entries(kind: str, shape: tuple[int, int]) -> tuple[Array, Array]:
    places = np.indices(shape).reshape(2, -1)
    if kind in _FREE:
        places = places.compress(_FREE[kind](*places), axis=1)
    places.flags.writeable = False  # every caller shares them
    return places[0], places[1]
