"""Kernel PCA by scikit-learn, and how many of its components can be used."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.kernel.kernels import Array
from hebbflow.errors import HebbflowError

DEFAULT_SHARE = 0.95
"""The default q is the fewest components that hold this share of the variance in feature space."""

DEFAULT_TRIALS = (64, 256)
DENSE_ROWS = 1200
TIE = 1e-8
"""Eigenvalues closer than this, relative to their size, leave their eigenvectors undetermined."""


@dataclass(frozen=True)
class Components:
    alphas: Array
    """Unit eigenvectors of the centred Gram matrix over the roots of their eigenvalues."""
    eigenvalues: Array
    trace: float
    notes: tuple[str, ...]


def components(gram: Array, q: int | None) -> Components:
    """The first q components. One at least is left over, for otherwise E is 0 on all the data."""
    n = len(gram)
    trace = float(np.trace(gram) - gram.sum() / n)
    rounding = 10 * n * float(np.finfo(float).eps * max(gram.max(), -gram.min()))
    if q is not None and q >= n - 1:
        _require_usable(gram, q, rounding)

    notes = []
    for count in DEFAULT_TRIALS if q is None else (q,):
        values, vectors = _leading(gram, count + 1, rounding, refuse=q is not None)
        if len(values) <= count or values[:-1].sum() >= DEFAULT_SHARE * trace:
            break
    if q is None:
        q = _default(values, trace, rounding)
        if values[:q].sum() < DEFAULT_SHARE * trace:
            notes.append(f"the default q = {q} holds less than {DEFAULT_SHARE:.0%} of the variance")
    elif values[q] < 4 * _floor(values, rounding):
        _require_usable(gram, q, rounding)
    if q and _tied(values, rounding)[q - 1]:
        notes.append(f"components {q} and {q + 1} have equal variance, so E is not unique: choose another q")
    # An eigenvector sums to 0. Rounding in that sum would be magnified by a small eigenvalue.
    vectors = vectors[:, :q] - vectors[:, :q].mean(axis=0)
    return Components(vectors / np.sqrt(values[:q]), values[:q], trace, tuple(notes))


def _leading(gram: Array, count: int, rounding: float, refuse: bool) -> tuple[Array, Array]:
    from scipy.sparse.linalg import ArpackError
    from sklearn.decomposition import KernelPCA

    n = len(gram)
    count = min(count, n)
    if n > DENSE_ROWS and 10 * count < n:
        try:
            pca = KernelPCA(count, kernel="precomputed", eigen_solver="arpack", max_iter=50, random_state=0)
            pca.fit(gram)
            if len(pca.eigenvalues_) == count:
                return pca.eigenvalues_, pca.eigenvectors_
        except (ArpackError, ValueError):
            pass  # clustered or negative eigenvalues: the dense solver settles both
    try:
        pca = KernelPCA(count, kernel="precomputed", eigen_solver="dense").fit(gram)
    except ValueError:  # scikit-learn refuses to take the root of a negative eigenvalue
        if refuse:
            _require_usable(gram, count - 1, rounding)
        rank = _rank(gram, rounding)
        if not 0 < rank < count:
            return np.zeros(1), np.zeros((n, 1))
        return _leading(gram, rank, rounding, refuse)
    return pca.eigenvalues_, pca.eigenvectors_


def _floor(values: Array, rounding: float) -> float:
    """Eigenvalues below this are rounding. scikit-learn itself zeroes those under 1e-12 of the largest."""
    return max(rounding, 2e-12 * float(values.max()))


def _tied(values: Array, rounding: float) -> NDArray[np.bool_]:
    return np.less_equal(-np.diff(values), TIE * values[1:] + rounding / 10)


def _default(values: Array, trace: float, rounding: float) -> int:
    most = max(0, int(np.sum(values > _floor(values, rounding))) - 1)
    wanted = min(most, 1 + int(np.sum(np.cumsum(values) < DEFAULT_SHARE * trace)))
    clear = [0, *(np.flatnonzero(~_tied(values, rounding)[:most]) + 1).tolist()]  # never split a tie
    return int(next((q for q in clear if q >= wanted), clear[-1]))


def _rank(gram: Array, rounding: float) -> int:
    means = gram.mean(axis=0)
    values = np.linalg.eigvalsh(gram - means - means[:, None] + means.mean())
    return int(np.sum(values > _floor(values, rounding)))


def _require_usable(gram: Array, q: int, rounding: float) -> None:
    rank = _rank(gram, rounding)
    if q >= rank:
        raise HebbflowError(
            f"the largest usable q is {max(rank - 1, 0)}, not {q}: only {rank} of the centred Gram matrix's "
            "eigenvalues are clearly positive, and with all of them kept the data's potential is 0"
        )
