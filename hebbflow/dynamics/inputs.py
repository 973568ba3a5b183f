"""What a rule learns from: a zero-mean Gaussian, or samples."""

from __future__ import annotations

import copy
import os
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.tables import read_table
from hebbflow.dynamics.values import as_numbers
from hebbflow.errors import HebbflowError, require_memory
from hebbflow.results import show
from hebbflow.symbolic.tree import Array

ASYMMETRY = 1e-8
"""How far a covariance may be from symmetric, or below 0 in an eigenvalue, relative to its size."""
TIE = 1e-12
"""Eigenvalues this close, relative to the largest, are equal."""
LARGEST = 1e150
"""The limit on Q's entries and, as its inverse, on their smallness: squares must stay finite."""


class Input:
    """A distribution of x, known at least by Q = E[x x'] and its mean."""

    Q: Array
    mean: Array
    notes: tuple[str, ...] = ()

    @property
    def eigenvalues(self) -> Array:
        """In descending order. Those within rounding of 0 are 0."""
        return self._spectrum[0]

    @property
    def eigenvectors(self) -> Array:
        """Columns, each with its largest entry positive."""
        return self._spectrum[1]

    @property
    def n(self) -> int:
        return len(self.Q)

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """Independent samples, as rows."""
        raise NotImplementedError

    def with_eigenvalues(self, eigenvalues: Array) -> Self:
        """The input stretched along its eigenvectors. They keep their order, whatever the new values."""
        other = copy.copy(self)
        other._spectrum, other.Q = (eigenvalues, self.eigenvectors), self.moment_with(eigenvalues)
        return other

    def moment_with(self, eigenvalues: Array) -> Array:
        """Q with other eigenvalues (..., n)."""
        return _symmetric((self.eigenvectors * eigenvalues[..., None, :]) @ self.eigenvectors.T)

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        """Found on first use: centring can leave samples no variance, and a rule may not centre them."""
        Q = self.Q
        size = np.abs(Q).max()
        if size == 0:
            raise HebbflowError("the input has no variance: Q is 0")
        if not 1 / LARGEST < size < LARGEST:
            raise HebbflowError(f"Q's entries reach {size:.3g}, outside 1e-150 to 1e150: rescale the input")
        if np.count_nonzero(Q) == np.count_nonzero(Q.diagonal()):
            order = np.argsort(-Q.diagonal(), kind="stable")
            values, vectors, rounding = Q.diagonal()[order], np.eye(len(Q))[:, order], 0.0
        else:
            values, vectors = (part[..., ::-1] for part in np.linalg.eigh(Q))
            rounding = len(Q) * np.finfo(float).eps * values[0]
        if values[-1] < -ASYMMETRY * size:
            raise HebbflowError(
                f"Q is not positive semidefinite: it has the eigenvalue {values[-1]:.6g}, "
                "and a variance cannot be negative"
            )
        signs = np.sign(vectors[np.abs(vectors).argmax(0), np.arange(len(Q))])
        return np.where(values > rounding, values, 0.0), vectors * signs


class Gaussian(Input):
    """Zero-mean Gaussian input, from a spectrum (Q is then diagonal) or a covariance matrix."""

    def __init__(self, covariance: ArrayLike) -> None:
        Q = as_numbers(covariance, "the spectrum or covariance")
        if Q.ndim <= 1 and Q.size:
            require_memory(4 * Q.size**2, "Q and its eigenvectors", "use fewer inputs")
            if Q.min() < 0:
                raise HebbflowError(f"the spectrum holds {Q.min():.6g}, and a variance cannot be negative")
            Q = np.diag(np.atleast_1d(Q))
        if Q.ndim != 2 or Q.shape[0] != Q.shape[1] or not Q.size:
            raise HebbflowError(
                f"a Gaussian needs a spectrum or a square covariance, and this has the shape {Q.shape}. "
                "For rows of data, use Samples or --data"
            )
        gap = np.abs(Q - Q.T)
        if gap.max() > ASYMMETRY * np.abs(Q).max():
            i, j = np.unravel_index(gap.argmax(), gap.shape)
            raise HebbflowError(f"Q is not symmetric: Q[{i}, {j}] is {Q[i, j]} and Q[{j}, {i}] is {Q[j, i]}")
        self.Q, self.mean = _white_if_tied(_symmetric(Q)), np.zeros(len(Q))
        _ = self.eigenvalues  # refuses at once a Q that is no covariance

    @classmethod
    def read(cls, path: str | os.PathLike[str], **options: Any) -> Gaussian:
        """The Gaussian whose covariance is in a file. The options are those of `Samples.read`."""
        table = read_table(path, **options)
        source = cls(table.values)
        source.notes = table.notes
        return source

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        samples: Array = (
            rng.standard_normal((count, self.n)) @ (self.eigenvectors * np.sqrt(self.eigenvalues)).T
        )
        return samples

    def __repr__(self) -> str:
        return f"Gaussian input with eigenvalues {show(self.eigenvalues)}"


class Samples(Input):
    """Rows of data, equally likely unless `probabilities` are given.

    They are centred unless `center` is False, or it is None and the rule says `center = False`.
    `data` is an array, a DataFrame, a file, or "iris", "wine" or "digits".
    """

    rows: Array
    """As the rule sees them: less their mean, if `centred`."""

    def __init__(
        self, data: Any, probabilities: ArrayLike | None = None, center: bool | None = None, **options: Any
    ) -> None:
        self.table = read_table(data, **options)
        count, n = self.table.values.shape
        require_memory(4 * n**2, "Q and its eigenvectors", "use fewer columns; samples are rows")
        self.center = center
        self.centred = center is not False
        self.is_uniform = probabilities is None
        self.probabilities = _probabilities(probabilities, count)
        self.rows = self.table.values
        with np.errstate(all="ignore"):
            if self.centred:  # from the first row, so that a constant column gives exact zeros
                self.rows = self.rows - self.rows[0]
                self.rows -= self.probabilities @ self.rows
            self.mean = np.zeros(n) if self.centred else self.probabilities @ self.rows
            weighted = (
                self.rows if self.is_uniform else self.rows * np.sqrt(count * self.probabilities)[:, None]
            )
            self.Q = _white_if_tied(weighted.T @ weighted / count)
        centring = "the data are centred" if self.centred else "the data are not centred"
        self.notes = (*self.table.notes, centring)

    @classmethod
    def read(cls, path: str | os.PathLike[str], center: bool | None = None, **options: Any) -> Samples:
        """The rows of a file, or of "iris", "wine" or "digits".

        Options: columns, drop_missing, delimiter, decimal, header, skip, encoding, variable.
        """
        return cls(path, center=center, **options)

    @cached_property
    def uncentred(self) -> Samples:
        return Samples(self.table, None if self.is_uniform else self.probabilities, center=False)

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        return self.rows[rng.choice(len(self.rows), count, p=None if self.is_uniform else self.probabilities)]

    def with_eigenvalues(self, eigenvalues: Array) -> Self:
        moved = eigenvalues != self.eigenvalues
        if (self.eigenvalues[moved] == 0).any():
            raise HebbflowError("the samples have no variance along that eigenvector, so it cannot be varied")
        stretch = self.moment_with(
            np.sqrt(np.divide(eigenvalues, self.eigenvalues, np.ones(self.n), where=moved))
        )
        other = super().with_eigenvalues(eigenvalues)
        other.rows, other.mean, other.center = self.rows @ stretch, self.mean @ stretch, self.centred
        return other

    def __repr__(self) -> str:
        centring = "centred" if self.centred else "not centred"
        return f"{len(self.rows)} samples of {self.rows.shape[1]} values from {self.table.source}, {centring}"


def _symmetric(Q: Array) -> Array:
    return np.asarray(Q / 2 + Q.mT / 2)


def _white_if_tied(Q: Array) -> Array:
    """A multiple of I, if Q is one but for rounding, which a rule would otherwise learn in the end."""
    white = Q[0, 0] * np.eye(len(Q))
    return white if np.abs(Q - white).max() <= TIE / len(Q) * Q[0, 0] else Q


def _probabilities(given: ArrayLike | None, count: int) -> Array:
    if given is None:
        return np.full(count, 1 / count)
    values = as_numbers(given, "the probabilities")
    if values.shape != (count,):
        raise HebbflowError(f"there are {count} rows, and the probabilities have the shape {values.shape}")
    if values.min() < 0 or abs(values.sum() - 1) > 1e-6:
        raise HebbflowError(
            f"probabilities are at least 0 and sum to 1; "
            f"these start from {values.min():.6g} and sum to {values.sum():.6g}"
        )
    return values / float(values.sum())
