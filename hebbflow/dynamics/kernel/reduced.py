"""The reduced set: a few centres that stand in for all the data (Hoffmann's appendix B.2)."""

from __future__ import annotations

import time
from dataclasses import dataclass

import numpy as np

from hebbflow.dynamics.kernel.expansion import Expansion
from hebbflow.dynamics.kernel.kernels import Array

INDEPENDENT = 1e-11
"""A point whose squared distance from the span of the chosen is below this share of k(y, y) adds nothing."""

COARSE = 0.1
"""An rms error above this share of the potential's spread earns a note."""

TIMED_VALUES = 2**23


@dataclass(frozen=True)
class Reduction:
    """A reduced set against the full potential, on the data and as many points scattered about them."""

    size: int
    largest_error: float
    rms_error: float
    spread: float
    """The standard deviation of the full potential on those points, to judge the errors by."""
    speed_up: float


def reduce(full: Expansion, size: int) -> Expansion:
    """Choose each centre from the data to remove the most residual of the mean and the components.

    This is a Cholesky factorisation K ~ L L' with that choice of pivot. It keeps each point's squared
    distance from the span so far, and its products with the residuals, so each choice allows for the refit.
    """
    from scipy.linalg import solve_triangular

    x = full.centres
    lengths = full.kernel.diagonal(x)
    distances, products = lengths.copy(), full.sums(x)
    factor = np.zeros((size, len(x)))
    coordinates = np.zeros((size, full.weights.shape[1]))
    chosen: list[int] = []
    for j in range(size):
        free = distances > INDEPENDENT * lengths.max()
        if not free.any():
            break
        gains = np.einsum("ij,ij->i", products, products) / np.where(free, distances, np.inf)
        best = int(np.argmax(np.where(free, gains, -1)))
        column = full.kernel.matrix(x[[best]], x)[0] - factor[:j, best] @ factor[:j]
        factor[j] = column / np.sqrt(distances[best])
        coordinates[j] = products[best] / np.sqrt(distances[best])
        products -= np.outer(factor[j], coordinates[j])
        distances -= factor[j] ** 2
        distances[best] = 0
        chosen.append(best)
    if not chosen:  # every point is the origin of feature space
        return full
    count = len(chosen)
    betas = solve_triangular(factor[:count, chosen], coordinates[:count])  # inv(K_yy) K_yx alpha
    return Expansion.of(full.kernel, x[chosen], betas[:, 0], betas[:, 1:])


def measure(full: Expansion, reduced: Expansion) -> Reduction:
    x = full.centres
    scatter = np.random.default_rng(0).normal(size=x.shape) / np.sqrt(x.shape[1])  # about one sigma long
    points = np.vstack([x, x + scatter])
    exact = full.value(points)
    errors = np.abs(reduced.value(points) - exact)
    timed = np.resize(points, (int(np.clip(TIMED_VALUES // len(x) - 1, 1, 20_000)), x.shape[1]))
    return Reduction(
        len(reduced.centres),
        float(errors.max()),
        float(np.sqrt(np.mean(errors**2))),
        float(exact.std()),
        _seconds(full, timed) / _seconds(reduced, timed),
    )


def _seconds(expansion: Expansion, points: Array) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        expansion.value(points)
        times.append(time.perf_counter() - start)
    return min(times)
