"""How points scatter about their mean: the exact answer that a learned direction is held against.

It works on a triangular factor R, with Q = R'R, since forming Q would square the condition number.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hebbflow.errors import HebbflowError

Array = NDArray[np.float64]

ROUNDING = 16 * float(np.finfo(float).eps)
TIE = 1e-9
"""Spreads that agree to this share cannot say which direction is the least."""

LARGEST_VALUE = 1e150


@dataclass(frozen=True, eq=False)
class Scatter:
    mean: Array
    unit: float
    """The rms distance from the mean. The fields below are in this unit."""
    rows: Array
    factor: Array
    spreads: Array
    """The standard deviations along the axes, largest first."""
    axes: Array
    magnitudes: Array
    """Each column's size before centring, which sets its rounding error."""

    @classmethod
    def of(cls, points: Array, center: bool) -> Scatter:
        from scipy.linalg.lapack import dgejsv

        count, n = points.shape
        magnitudes = np.abs(points).max(axis=0)
        if magnitudes.max() > LARGEST_VALUE:
            raise HebbflowError(f"the values reach {magnitudes.max():.3g}, too large to square: rescale them")
        mean = np.zeros(n)
        for _ in range(2 * center):  # the second pass removes the first one's rounding
            mean += (points - mean).mean(axis=0)
        rows = points - mean
        largest = float(np.abs(rows).max())
        if largest == 0:
            raise HebbflowError("all the rows are one point, and every line passes through a point")
        unit = largest * float(np.linalg.norm(rows / largest) / np.sqrt(count))
        rows /= unit
        factor = np.zeros((n, n))
        factor[: min(count, n)] = np.linalg.qr(rows, mode="r") / np.sqrt(count)
        # Jacobi's method keeps small singular values accurate when the columns differ in their units.
        values, _, axes, work, _, _ = dgejsv(factor, joba=0, jobu=0, jobv=0, jobr=0, jobp=0)
        return cls(mean, unit, rows, factor, values * work[0] / work[1], axes, magnitudes / unit)

    @property
    def normal(self) -> Array:
        return self.axes[:, -1]

    def along(self, direction: Array) -> float:
        return float(np.linalg.norm(self.factor @ direction))

    def rounding(self, direction: Array) -> float:
        """The spread along a direction that rounding in the data could account for."""
        return ROUNDING * float(self.magnitudes @ np.abs(direction))

    @property
    def ties(self) -> int:
        """How many axes share the least spread."""
        noise = ROUNDING * self.magnitudes @ np.abs(self.axes)
        return int(np.sum(self.spreads - self.spreads[-1] <= TIE * self.spreads + noise + noise[-1]))

    @property
    def next_spread(self) -> float:
        """The least spread that is not tied with the smallest."""
        return float(self.spreads[max(0, len(self.spreads) - self.ties - 1)])

    def error(self, direction: Array) -> Array:
        """The part of a unit vector that lies outside the best directions."""
        best = self.axes[:, -self.ties :]
        error: Array = direction - best @ (best.T @ direction)
        return error

    def compressed(self) -> Array:
        """2 I - c inv(Q + d I): Q's eigenvectors in their order, with the eigenvalues drawn into [1, 2]."""
        from scipy.linalg import solve_triangular

        identity, shift = np.eye(len(self.factor)), self.next_spread / 4
        shifted = np.linalg.qr(np.vstack([self.factor, shift * identity]), mode="r")
        root = solve_triangular(shifted, identity) * np.hypot(self.spreads[-1], shift)
        compressed: Array = 2 * identity - root @ root.T
        return compressed
