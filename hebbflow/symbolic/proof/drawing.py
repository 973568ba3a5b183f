"""Random exact matrices of each kind, plain or built on a common basis of eigenvectors."""

from __future__ import annotations

import enum
import itertools
import random
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.proof.values import exactly
from hebbflow.symbolic.tree import Array, Sizes, dimensions


class Style(enum.Enum):
    """What the entries are like."""

    SMALL = "small whole numbers of either sign"
    POSITIVE = "small and positive, so that roots exist"
    EDGE = "zeros, ties, and the neighbourhood of the numbers in the step, where abs, sign and maximum turn"
    WIDE = "so varied that a rational function which is not zero will hardly vanish"
    WIDE_POSITIVE = "as varied, and positive"


class Drawing:
    """The draws for one instance. They share a style, and one orthogonal basis for each size."""

    def __init__(self, rng: random.Random, sizes: Sizes, style: Style, landmarks: Sequence[Fraction]) -> None:
        self.rng, self.sizes, self.style = rng, sizes, style
        self._edges = [0, 0, 1, -1] + [
            side * mark * scale for mark in landmarks for side in (1, -1) for scale in (1, 2, Fraction(1, 2))
        ]
        self._edges += [
            side * (a + b) / 2 for a, b in itertools.pairwise(landmarks) for side in (1, 1, 1, -1)
        ]
        self._bases: dict[int, Array] = {}
        self._dealt: dict[int, list[int]] = {}

    def number(self, positive: bool = False) -> Fraction:
        rng = self.rng
        match self.style:
            case Style.SMALL:
                value = Fraction(rng.choice((-2, -1, -1, 0, 1, 1, 2, 2, 3)))
            case Style.POSITIVE:
                value = Fraction(rng.choice((1, 1, 2, 3, 4)))
            case Style.EDGE:
                value = Fraction(rng.choice(self._edges[:4] if rng.random() < 0.5 else self._edges))
            case _:
                value = Fraction(rng.choice((-1, 1)) * rng.randint(1, 99), rng.choice((1, 1, 1, 7, 100)))
        return abs(value) or Fraction(1) if positive or self.style is Style.WIDE_POSITIVE else value

    def numbers(self, *shape: int, positive: bool = False) -> Array:
        return np.array([self.number(positive) for _ in np.ndindex(shape)], object).reshape(shape)

    def plain(self, kind: Kind, positive: bool = False) -> Array:
        rows, columns = dimensions(kind.shape, self.sizes)
        if kind.name == "orthonormal":
            return exactly(self._rotation(rows)[:, :columns])
        count = len(kind.free_entries(self.sizes)[0])
        return exactly(kind.fill(self.numbers(count, positive=positive), self.sizes))

    def covariance(self, size: int) -> Array:
        """A positive semidefinite matrix."""
        if self.style is Style.POSITIVE and self.rng.random() < 0.5:
            return exactly(np.diag(self.numbers(size)))
        root = self.numbers(size, size)
        return exactly(root @ root.T)

    def spectral(self, size: int, semidefinite: bool) -> Array:
        """A symmetric matrix whose eigenvectors are the common basis."""
        spectrum = self.numbers(size)
        return self.with_spectrum(abs(spectrum) if semidefinite else spectrum)

    def with_spectrum(self, spectrum: Array) -> Array:
        basis = self._basis(len(spectrum))
        return exactly(basis * spectrum @ basis.T)

    def special(self, kind: Kind) -> Array:
        """A value with structure that equations often ask for, and that a plain draw never has."""
        rows, columns = dimensions(kind.shape, self.sizes)
        if kind.name == "symmetric":
            return self.spectral(rows, semidefinite=False)
        if kind.is_constrained or kind.name == "scalar" or columns > rows:
            return self.plain(kind)
        choice = self.rng.random()
        if kind.name == "matrix" and kind.shape[0] == kind.shape[1] and choice < 0.3:
            shear = np.outer(*self.numbers(2, rows) * (np.arange(rows) % 2 == [[0], [1]]))  # its square is 0
            identity = np.eye(rows, dtype=int)
            return exactly((identity + shear) @ self.spectral(rows, False) @ (identity - shear))
        frame = self._rotation(rows)[:, :columns] if choice > 0.8 else self._eigenvectors(rows, columns)
        if kind.name != "orthonormal" and self.rng.random() < 0.4:
            frame = frame * self.numbers(columns)
        if self.rng.random() < 0.25:
            mixing = self._rotation(columns) if kind.name == "orthonormal" else self.numbers(columns, columns)
            frame = frame @ (mixing if self.rng.random() < 0.5 else self._rotation(columns))
        return exactly(frame)

    def _eigenvectors(self, rows: int, columns: int) -> Array:
        """Columns of the common basis: more often than not, ones that no earlier draw took."""
        left = self._dealt.get(rows, [])
        if len(left) < columns or self.rng.random() < 0.3:
            left = self.rng.sample(range(rows), rows)
        self._dealt[rows] = left[columns:]
        return self._basis(rows)[:, left[:columns]]

    def _basis(self, size: int) -> Array:
        if size not in self._bases:
            self._bases[size] = self._rotation(size)
        return self._bases[size]

    def _rotation(self, size: int) -> Array:
        """A rational orthogonal matrix: a signed permutation times reflections."""
        rng = self.rng
        matrix: Array = np.eye(size, dtype=int)[rng.sample(range(size), size)].astype(object) * Fraction(1)
        matrix = matrix * [rng.choice((1, 1, -1)) for _ in range(size)]
        wide = self.style in (Style.WIDE, Style.WIDE_POSITIVE)
        for _ in range(2 if wide else rng.randint(0, 1)):
            v = np.array(
                [rng.choice((-1, 1)) * rng.randint(1, 4 if wide else 2) for _ in range(size)], object
            )
            matrix = matrix - np.outer(matrix @ v, v) * Fraction(2, v @ v)
        return matrix
