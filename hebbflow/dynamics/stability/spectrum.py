"""The Jacobian's eigenvalues across a set of fixed points, with full accuracy at repeated ones."""

from __future__ import annotations

import numpy as np

from hebbflow.dynamics.points.flow import Array, Flow, Spectrum, chunks
from hebbflow.dynamics.points.scales import generic, linearise
from hebbflow.dynamics.points.verdict import ZERO

SPLIT = 1e-2
"""The most by which rounding parts a repeated eigenvalue, relative to the fastest rate."""


def transverse_eigenvalues(flow: Flow, z: Array, dimension: int) -> tuple[Spectrum, Array]:
    """(rows, d - dimension), NaN where there is no Jacobian; and each row's tolerance (rows, 1)."""
    eigenvalues = np.full((len(z), z.shape[-1] - dimension), np.nan, dtype=complex)
    tolerance = np.full((len(z), 1), np.nan)
    with np.errstate(all="ignore"):
        for rows, part in chunks(flow, z, (len(z),)):
            local = linearise(part, z[rows])
            finite = np.flatnonzero(np.isfinite(local.matrix.sum((-2, -1))))
            local, rows = local[finite], rows[finite]
            jacobian = local.jacobian * (local.scale[:, None, :] / local.scale[:, :, None])
            if dimension:
                # Take out the set's own zeros first: beside them a crossing one may be defective.
                across = np.linalg.svd(local.matrix)[2][:, :-dimension]
                jacobian = across @ jacobian @ across.mT
            fastest = (local.terms / local.scale).max(-1, keepdims=True)
            eigenvalues[rows], tolerance[rows] = _rejoined(jacobian, fastest), ZERO * fastest
    return eigenvalues, tolerance


def critical_rates(s: Spectrum) -> Array:
    """|1 + eta s| < 1 while eta < -2 Re s / |s|^2."""
    return np.asarray(-2 * (1 / s).real)


def _rejoined(jacobian: Array, fastest: Array) -> Spectrum:
    """Rounding parts a defective eigenvalue into a ring of k, of radius eps^(1/k). Their mean is exact.

    Such a ring is told from true neighbours by how far it moves when the Jacobian changes by its own error.
    """
    s = np.linalg.eigvals(jacobian).astype(complex)
    gaps = np.abs(s[:, :, None] - s[:, None, :])
    close = (gaps > ZERO * fastest[..., None]) & (gaps < SPLIT * fastest[..., None])
    if len(rows := np.flatnonzero(close.any((-2, -1)))):
        error = ZERO * fastest[rows, None] * generic(*jacobian.shape[1:])
        moved = np.abs(s[rows, :, None] - np.linalg.eigvals(jacobian[rows] + error)[:, None, :]).min(-1)
        ring = gaps[rows] <= 4 * np.minimum(moved[:, :, None], moved[:, None, :])
        s[rows] = (ring * s[rows, None, :]).sum(-1) / ring.sum(-1)
    return s
