"""From data to their potential."""

from __future__ import annotations

import math
import numbers
from typing import Any

import numpy as np

from hebbflow.dynamics.kernel.components import components
from hebbflow.dynamics.kernel.expansion import Expansion
from hebbflow.dynamics.kernel.kernels import Array, GaussianKernel, Kernel, PolynomialKernel
from hebbflow.dynamics.kernel.result import Potential
from hebbflow.dynamics.tables import Source, read_table
from hebbflow.errors import HebbflowError, require_memory, suggestion

NEIGHBOUR_SHARE = 0.05
"""The default sigma of a Gaussian kernel is the distance within which this share of the pairs lie."""

HIGHEST_DEGREE = 20
MOST_ROWS = 100_000
"""Even the spherical potential sums over all pairs."""

WIDEST_RANGE = 1e100
FAINT = 1e-10
"""A mean potential below this share of k(x, x) has fewer than six good digits."""

UNEVEN_SPREAD = 100
"""Columns whose spreads differ by more than this factor earn a note: one sigma cannot suit both."""


def potential(
    data: Source,
    sigma: float | None = None,
    q: int | None = None,
    *,
    kernel: str = "gaussian",
    degree: int | None = None,
    coef0: float | None = None,
    center: bool = True,
    reduced: int | None = None,
    **reading: Any,
) -> Potential:
    """Hoffmann's potential of the data: spherical for q = 0, and cylindrical along q kernel components.

    The Gaussian kernel is exp(-|x - y|^2 / (2 sigma^2)). The polynomial is (x.y / sigma^2 + coef0)^degree,
    by default with degree 2 and coef0 = 1, with x and y measured from the data's mean if `center`.
    `reduced` scores with that many centres in place of all the rows. Other options go to `read_table`.
    """
    function = _kernel(kernel, degree, coef0, center)
    if q is not None and not (isinstance(q, numbers.Integral) and q >= 0):
        raise HebbflowError(f"q counts components, so it is a whole number from 0, not {q}")
    if sigma is not None and not (isinstance(sigma, numbers.Real) and 0 < sigma < math.inf):
        raise HebbflowError(f"sigma is a length, so it must be positive and finite, not {sigma}")
    table = read_table(data, **reading)
    n = len(table.values)
    if n > MOST_ROWS:
        raise HebbflowError(f"a potential trains on at most {MOST_ROWS:,} rows: score the others with --at")
    if q != 0:
        require_memory(
            3 * n**2, f"kernel PCA of {n:,} rows", "train on a sample of them, and score all with --at"
        )

    notes = list(table.notes)
    with np.errstate(over="ignore", invalid="ignore"):
        origin = table.values.mean(axis=0) if center else np.zeros(len(table.names))
        x = table.values - origin
        if not np.abs(x).max() < WIDEST_RANGE * min(1, sigma or 1):
            raise HebbflowError(
                f"the data span over {WIDEST_RANGE:g}, in their units or in sigmas: rescale them"
            )
    sigma = float(sigma or _default_sigma(function, x))
    x /= sigma
    spreads = x.std(axis=0)
    if spreads.any() and spreads.max() > UNEVEN_SPREAD * np.quantile(
        spreads[spreads > 0], 0.25, method="lower"
    ):
        widest = table.names[int(spreads.argmax())]
        notes.append(
            f"{widest} spreads over {UNEVEN_SPREAD} times as far as other columns: consider rescaling"
        )
    if isinstance(function, PolynomialKernel):
        notes.append(f"the kernel measures points from {'the mean' if center else 'the origin'}")
        if function.degree * math.log10(1 + abs(function.coef0) + np.square(x).sum(axis=1).max()) > 100:
            raise HebbflowError("the polynomial kernel overflows: raise sigma or lower the degree")
        if function.coef0 < 0:
            notes.append("with coef0 < 0 the kernel can be indefinite: E is then no squared distance")

    mean = np.full(n, 1 / n)
    if q == 0:  # needs no Gram matrix
        alphas, eigenvalues, explained = np.empty((n, 0)), np.empty(0), 0.0
    else:
        found = components(function.matrix(x, x), None if q is None else int(q))
        alphas, eigenvalues = found.alphas, found.eigenvalues
        explained = float(eigenvalues.sum() / found.trace) if len(eigenvalues) else 0.0
        notes += found.notes
    expansion = Expansion.of(function, x, mean, alphas)
    lengths = function.diagonal(x)
    if n > 1 and abs(lengths.mean() - expansion.at_mean[0] - eigenvalues.sum() / n) < FAINT * lengths.max():
        notes.append("the data's own potential is so small that rounding blurs it: lower q or sigma")
    result = Potential(table, expansion, origin, sigma, eigenvalues, explained, tuple(notes))
    return result if reduced is None else result.reduce(reduced)


def _kernel(name: str, degree: int | None, coef0: float | None, center: bool) -> Kernel:
    if name in ("gaussian", "rbf"):
        if degree is not None or coef0 is not None or not center:
            raise HebbflowError("--degree, --coef0 and --no-center apply only to --kernel polynomial")
        return GaussianKernel()
    if name not in ("polynomial", "poly"):
        raise HebbflowError(f"there is no kernel {name!r}. {suggestion(name, ['gaussian', 'polynomial'])}")
    degree, coef0 = 2 if degree is None else degree, 1.0 if coef0 is None else coef0
    if degree not in range(1, HIGHEST_DEGREE + 1) or not math.isfinite(coef0):
        raise HebbflowError(f"the degree must be a whole number from 1 to {HIGHEST_DEGREE}, and coef0 finite")
    return PolynomialKernel(int(degree), float(coef0))


def _default_sigma(kernel: Kernel, x: Array) -> float:
    from scipy.spatial.distance import pdist

    points = np.unique(x, axis=0)  # sorted, so that the order of the rows does not matter
    if len(points) < 2:
        raise HebbflowError("the data are one point, which sets no length: give --sigma")
    size = float(np.abs(points).max())
    if isinstance(kernel, PolynomialKernel):
        return size * float(np.sqrt(np.square(x / size).sum(axis=1).mean()))
    sample = np.random.default_rng(0).permutation(points)[:2000]
    return size * float(np.quantile(pdist(sample / size), max(NEIGHBOUR_SHARE, 2 / len(sample))))
