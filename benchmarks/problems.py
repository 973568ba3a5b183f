"""The problems that every contender is given, and their answers by NumPy and SciPy alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any
Contender = Callable[[], Array]
"""Solves the problem once, and returns the final states."""


@dataclass(frozen=True)
class Flows:
    """One averaged flow from each start (runs, n, m)."""

    rule: str
    Q: Array
    starts: Array
    time: float

    def field(self, W: Array, Q: Array, times: Callable[[Array, Array], Array] = lambda a, b: a @ b) -> Array:
        """Written by hand, for the peers' kinds of array."""
        m, QW = W.shape[-1], times(Q, W)
        Wt = W.swapaxes(-1, -2)
        if self.rule == "gha":
            return QW - times(W, times(Wt, QW) * np.triu(np.ones((m, m))))
        if self.rule == "brockett":
            N = 1 / np.arange(1, m + 1)
            return QW * N - times(W * N, times(Wt, QW))
        assert self.rule == "ojan"
        return W * (times(Wt, QW) / times(Wt, W)) - QW

    def answer(self) -> Array:
        from scipy.integrate import solve_ivp

        def field(_: float, z: Array) -> Array:
            return self.field(z.reshape(self.starts.shape), self.Q).ravel()

        span, z = (0, self.time), self.starts.ravel()
        path = solve_ivp(field, span, z, "DOP853", [self.time], rtol=1e-13, atol=1e-14)
        return path.y.reshape(self.starts.shape)


@dataclass(frozen=True)
class OjaMaps:
    """Oja's map for each rate and each first eigenvalue. The result is w[0], (eigenvalues, rates)."""

    spectrum: Array
    eigenvalues: Array
    rates: Array
    start: Array
    steps: int

    def answer(self) -> Array:
        """Every fourth row and column. NaN where a run escapes, or is chaotic and so has no one answer."""

        def ends(start: Array) -> Array:
            spectrum = np.stack(np.broadcast_arrays(self.eigenvalues[::4, None], *self.spectrum[1:]))
            w = start[:, None, None]
            with np.errstate(all="ignore"):
                for _ in range(self.steps):
                    w = w + self.rates[::4] * (spectrum - (spectrum * w * w).sum(0)) * w
            return w[0]

        values = np.full((len(self.eigenvalues), len(self.rates)), np.nan)
        first, second = ends(self.start), ends(self.start * (1 + 1e-10))
        with np.errstate(invalid="ignore"):
            values[::4, ::4] = np.where(abs(first - second) < 1e-11, first, np.nan)
        return values


@dataclass(frozen=True)
class SampledGha:
    """GHA on samples drawn from `rows`. `picks` are the rows that hebbflow draws with rng=0."""

    rows: Array
    picks: Array
    start: Array
    rate: float

    def answer(self) -> Array:
        W = self.start
        for x in self.rows[self.picks]:
            y = x @ W
            W = W + self.rate * (x[:, None] - np.cumsum(W * y, axis=1)) * y
        return W


@dataclass(frozen=True)
class Scores:
    """The potential of `rows`, with a Gaussian kernel and q components, at `points`."""

    rows: Array
    points: Array
    sigma: float
    q: int

    def answer(self) -> Array:
        """At every hundredth point, and NaN at the others."""
        from scipy.sparse.linalg import eigsh
        from scipy.spatial.distance import cdist

        K, k = (
            np.exp(-cdist(z, self.rows, "sqeuclidean") / (2 * self.sigma**2))
            for z in (self.rows, self.points[::100])
        )
        means = K.mean(axis=0)

        def centred(k: Array) -> Array:
            return k - k.mean(axis=1, keepdims=True) - means + means.mean()

        variances, vectors = eigsh(centred(K), self.q)
        kept = ((centred(k) @ vectors) ** 2 / variances).sum(axis=1)
        values = np.full(len(self.points), np.nan)
        values[::100] = 1 - 2 * k.mean(axis=1) + means.mean() - kept
        return values


def flows(rule: str, spectrum: Array, m: int, runs: int, time: float) -> Flows:
    rng, n = np.random.default_rng(0), len(spectrum)
    basis = np.linalg.qr(rng.normal(size=(n, n)))[0]
    Q = basis * spectrum @ basis.T
    return Flows(rule, (Q + Q.T) / 2, _columns(rng, runs, n, m), time)


def oja_maps() -> OjaMaps:
    start = _columns(np.random.default_rng(0), 1, 3, 1).ravel()
    return OjaMaps(np.array([3.5, 2, 1]), np.linspace(3.5, 8, 512), np.linspace(0.01, 0.5, 512), start, 2000)


def sampled_gha(n: int = 64, m: int = 8, steps: int = 200_000) -> SampledGha:
    import hebbflow as hf
    from hebbflow.dynamics.engine.stream import Stream, seeds

    rng = np.random.default_rng(1)
    rows = rng.normal(size=(steps, n)) / np.sqrt(np.arange(1, n + 1))
    picks = Stream(hf.Samples(rows), seeds(np.random.default_rng(0), 1)[0]).raw(steps)
    return SampledGha(rows, picks, _columns(rng, 1, n, m)[0], 1e-3)


def scores() -> Scores:
    rng = np.random.default_rng(0)
    return Scores(rng.normal(size=(5000, 9)), rng.normal(size=(100_000, 9)), 2.0, 50)


def _columns(rng: np.random.Generator, runs: int, n: int, m: int) -> Array:
    """Random columns of norm 1/2."""
    W = rng.normal(size=(runs, n, m))
    return W / (2 * np.linalg.norm(W, axis=1, keepdims=True))
