"""The kernels and their derivatives in the first argument, on points that are measured in units of sigma."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

EXPANDABLE = 1e4
"""Up to this |y|^2, writing |z - y|^2 as |z|^2 - 2 z.y + |y|^2 costs no more than 1e-12."""

LOWEST_EXPONENT = -300.0
"""Below it a Gaussian is 0 to any purpose, and subnormal numbers would slow every product."""


@dataclass(frozen=True)
class GaussianKernel:
    """k(z, y) = exp(-|z - y|^2 / 2)."""

    def __str__(self) -> str:
        return "Gaussian"

    def matrix(self, z: Array, y: Array) -> Array:
        z2, y2 = _squares(z), _squares(y)
        if y2.max() > EXPANDABLE:
            from scipy.spatial.distance import cdist

            exponent: Array = -0.5 * cdist(z, y, "sqeuclidean")
        else:  # one product gives the whole exponent
            left = np.column_stack([z, -z2 / 2, np.ones(len(z))])
            exponent = left @ np.column_stack([y, np.ones(len(y)), -y2 / 2]).T
        if z2.max() + y2.max() > -LOWEST_EXPONENT:
            np.maximum(exponent, LOWEST_EXPONENT, out=exponent)
        return np.exp(exponent, out=exponent)

    def diagonal(self, z: Array) -> Array:
        return np.ones(len(z))

    def gradient(self, z: Array, y: Array, k: Array, c: Array) -> Array:
        """The gradient of k(z, z) + sum_i c_i k(z, y_i) with c held, at each row of z."""
        weights = c * k
        gradient: Array = weights @ y - weights.sum(axis=1, keepdims=True) * z
        return gradient

    def curvature(self, z: Array, y: Array, k: Array, c: Array) -> tuple[Array, Array]:
        """At one point: the Hessian of that sum, and the gradient of each k(z, y_i)."""
        gradients = k[:, None] * (y - z)
        return (c[:, None] * gradients).T @ (y - z) - (c @ k) * np.eye(len(z)), gradients


@dataclass(frozen=True)
class PolynomialKernel:
    """k(z, y) = (z.y + coef0)^degree."""

    degree: int
    coef0: float

    def __str__(self) -> str:
        return f"polynomial of degree {self.degree}, coef0 = {self.coef0:g}"

    def matrix(self, z: Array, y: Array) -> Array:
        return self._power(z @ y.T, 0)

    def diagonal(self, z: Array) -> Array:
        return self._power(_squares(z), 0)

    def gradient(self, z: Array, y: Array, k: Array, c: Array) -> Array:
        return np.asarray((c * self._power(z @ y.T, 1)) @ y + 2 * self._power(_squares(z), 1)[:, None] * z)

    def curvature(self, z: Array, y: Array, k: Array, c: Array) -> tuple[Array, Array]:
        square = _squares(z[None])
        own = 4 * self._power(square, 2) * np.outer(z, z) + 2 * self._power(square, 1) * np.eye(len(z))
        return own + (c * self._power(y @ z, 2) * y.T) @ y, self._power(y @ z, 1)[:, None] * y

    def _power(self, product: Array, order: int) -> Array:
        """The derivative of this order of (product + coef0)^degree."""
        base = product + self.coef0
        result = np.full_like(base, np.prod(self.degree - np.arange(order)))
        for _ in range(self.degree - order):  # many times faster than pow
            result *= base
        return result


Kernel = GaussianKernel | PolynomialKernel


def _squares(points: Array) -> Array:
    squares: Array = np.einsum("ij,ij->i", points, points)
    return squares
