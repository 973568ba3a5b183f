"""The potential as sums of kernels, with its exact derivatives.

With the mean and the components of feature space written over centres y_i, as sum_i b_i phi(y_i) and
sum_i B_il phi(y_i), and k the row of k(z, y_i):

    f(z) = k B - b'K B        E(z) = k(z, z) - 2 k b + b'K b - |f(z)|^2

Over the data these are Hoffmann's (5.6) and (5.8). Over a reduced set they are (5.9), corrected.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from hebbflow.dynamics.kernel.kernels import Array, GaussianKernel, Kernel
from hebbflow.dynamics.threads import ONE_THREAD

TILE_POINTS, TILE_CENTRES = 512, 256
"""A tile of kernel values stays in the processor's cache between its product, its exp and its sum."""

ROW_BLOCK = 2**18
"""Kernel values held at once where whole rows are needed."""

WORTH_THREADS = 2**23
"""Kernel values past which threads repay their start."""

WORTH_COMPILING = 2**25
"""Kernel values past which the engine repays its compiler."""

THIN = 32, 128
"""Dimensions and components past which BLAS does as well as the engine."""


@dataclass(frozen=True, eq=False)
class Expansion:
    kernel: Kernel
    centres: Array
    weights: Array
    """[b, B]: the mean's coefficients, then each component's."""
    at_mean: Array
    """b'K [b, B]."""

    @classmethod
    def of(cls, kernel: Kernel, centres: Array, mean: Array, components: Array) -> Expansion:
        weights = np.column_stack([mean, components])
        sums = cls(kernel, centres, weights, np.zeros(weights.shape[1])).sums(centres)
        return cls(kernel, centres, weights, mean @ sums)

    def sums(self, z: Array) -> Array:
        """k [b, B] at each row of z."""
        return self._by_blocks(self._summing(len(z)), z, TILE_POINTS, self.weights.shape[1:])

    def projections(self, z: Array) -> Array:
        return self.sums(z)[:, 1:] - self.at_mean[1:]

    def value(self, z: Array) -> Array:
        sums = self._summing(len(z))
        return self._by_blocks(lambda block: self._value(block, sums(block)), z, TILE_POINTS, ())

    def gradient(self, z: Array) -> Array:
        return self._by_blocks(self._gradient, z, max(1, ROW_BLOCK // len(self.centres)), z.shape[1:])

    def hessian(self, z: Array) -> Array:
        """At one point."""
        k = self.kernel.matrix(z[None], self.centres)
        curvature, gradients = self.kernel.curvature(z, self.centres, k[0], self._sensitivity(k)[0])
        slopes = self.weights[:, 1:].T @ gradients
        return np.asarray(curvature - 2 * slopes.T @ slopes)

    def _summing(self, points: int) -> Callable[[Array], Array]:
        is_thin = self.centres.shape[1] <= THIN[0] and self.weights.shape[1] <= THIN[1]
        is_long = points * len(self.centres) >= WORTH_COMPILING
        if not (isinstance(self.kernel, GaussianKernel) and is_thin and is_long):
            return self._sums
        from hebbflow.dynamics.kernel.compiled import GaussianSums

        return GaussianSums(self.centres, self.weights)

    def _sums(self, z: Array) -> Array:
        total = np.zeros((len(z), self.weights.shape[1]))
        size = TILE_POINTS * TILE_CENTRES // len(z)
        for first in range(0, len(self.centres), size):
            tile = slice(first, first + size)
            total += self.kernel.matrix(z, self.centres[tile]) @ self.weights[tile]
        return total

    def _value(self, z: Array, sums: Array) -> Array:
        spherical = self.kernel.diagonal(z) - 2 * sums[:, 0] + self.at_mean[0]
        f = sums[:, 1:] - self.at_mean[1:]
        value: Array = spherical - np.einsum("ij,ij->i", f, f)
        return value

    def _sensitivity(self, k: Array) -> Array:
        """dE/dk = -2 b - 2 B f."""
        factors = k @ self.weights - self.at_mean
        factors[:, 0] = 1
        return np.asarray(-2 * factors @ self.weights.T)

    def _gradient(self, z: Array) -> Array:
        k = self.kernel.matrix(z, self.centres)
        return self.kernel.gradient(z, self.centres, k, self._sensitivity(k))

    def _by_blocks(
        self, function: Callable[[Array], Array], z: Array, rows: int, shape: tuple[int, ...]
    ) -> Array:
        """Apply a function to blocks of rows, on as many threads as BLAS would have taken."""
        result = np.empty((len(z), *shape))

        def fill(first: int) -> None:
            with np.errstate(over="ignore", invalid="ignore"):  # callers check that the result is finite
                result[first : first + rows] = function(z[first : first + rows])

        blocks = range(0, len(z), rows)
        if len(z) * len(self.centres) < WORTH_THREADS:
            for first in blocks:
                fill(first)
            return result

        blas = ONE_THREAD.libraries.select(user_api="blas")
        threads = max((library["num_threads"] for library in blas.info()), default=1)
        with ONE_THREAD, ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, blocks))
        return result
