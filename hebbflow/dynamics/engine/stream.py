"""The samples that a per-sample run sees: one stream a seed, shared by NumPy and the kernels."""

from __future__ import annotations

import numpy as np

from hebbflow.dynamics.inputs import Input, Samples
from hebbflow.symbolic.tree import Array

SKIPPED_AT_ONCE = 2**14


def seeds(rng: np.random.Generator, count: int) -> Array:
    """One seed for each of `count` runs."""
    return rng.integers(2**63, size=count, dtype=np.int64)


def colouring(eigenvectors: Array, eigenvalues: Array) -> Array:
    """F with F F' = Q, so that x = F e is a Gaussian sample when e is white noise."""
    factor: Array = eigenvectors * np.sqrt(eigenvalues)[..., None, :]
    return factor


class Stream:
    """Independent draws from a source. They do not depend on how many are asked for at a time."""

    def __init__(self, source: Input, seed: int, first: int = 0) -> None:
        self.source = source
        self.rng = np.random.default_rng(int(seed))
        for done in range(0, first, SKIPPED_AT_ONCE):
            self.raw(min(SKIPPED_AT_ONCE, first - done))

    def raw(self, count: int) -> Array:
        """Row numbers (count,) for samples, and white noise (count, n) for a Gaussian."""
        source = self.source
        if not isinstance(source, Samples):
            return self.rng.standard_normal((count, source.n))
        if source.is_uniform:
            return self.rng.integers(len(source.rows), size=count, dtype=np.int64)
        return self.rng.choice(len(source.rows), count, p=source.probabilities).astype(np.int64)

    def draw(self, count: int) -> Array:
        """The next samples, one a row."""
        source, raw = self.source, self.raw(count)
        if isinstance(source, Samples):
            return np.asarray(source.rows[raw])
        return np.asarray(raw @ colouring(source.eigenvectors, source.eigenvalues).T)
