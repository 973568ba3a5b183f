"""The Jacobian's eigenvalues across a set of fixed points, with full accuracy at repeated ones."""

from __future__ import annotations

import numpy as np

from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import Array, Index, Spectrum, chunks
from hebbflow.dynamics.points.scales import generic, linearise
from hebbflow.dynamics.points.verdict import ZERO

SPLIT = 1e-2
"""The most by which rounding parts a repeated eigenvalue, relative to the fastest rate."""

WHOLE = 24
"""The most coordinates at which it does not pay to split the Jacobian into blocks."""


def transverse_eigenvalues(model: Model, z: Array, dimension: int) -> tuple[Spectrum, Array]:
    """(rows, d - dimension), NaN where there is no Jacobian; and each row's tolerance (rows, 1)."""
    eigenvalues = np.full((len(z), z.shape[-1] - dimension), np.nan, dtype=complex)
    tolerance = np.full((len(z), 1), np.nan)
    with np.errstate(all="ignore"):
        for rows, part in chunks(model, z, (len(z),)):
            local = linearise(part, z[rows])
            finite = np.flatnonzero(np.isfinite(local.matrix.sum((-2, -1))))
            local, rows = local[finite], rows[finite]
            jacobian = local.jacobian * (local.scale[:, None, :] / local.scale[:, :, None])
            rates = local.terms / local.scale
            if len(rows):
                eigenvalues[rows] = _by_blocks(_in_eigenbasis(model, jacobian), rates, dimension)
            tolerance[rows] = ZERO * rates.max(-1, keepdims=True)
    return eigenvalues, tolerance


def _in_eigenbasis(model: Model, jacobian: Array) -> Array:
    """A similar matrix. If the rule commutes with rotations, few modes of a solution couple there."""
    if jacobian.shape[-1] <= WHOLE:
        return jacobian
    from hebbflow.dynamics.engine.eigenbasis import eigenbasis

    if (basis := eigenbasis(model)) is None:
        return jacobian
    # The turn is orthogonal once a coordinate that fills two entries of a symmetric state counts twice.
    matrices = model.layout.matrices(np.eye(jacobian.shape[-1]))
    entries = sum(np.square(matrix).sum((-2, -1)) for matrix in matrices.values())
    return basis.enter(basis.enter(jacobian.mT).mT / entries) * entries


def _by_blocks(jacobian: Array, rates: Array, dimension: int) -> Spectrum:
    """The eigenvalues but for a set's zeros, block by block. `rates` are the sizes of the rows."""
    fastest, blocks = rates.max(-1, keepdims=True), _blocks(jacobian, rates)

    def parts(matrix: Array, index: Index) -> Array:
        return matrix[:, index[..., :, None], index[..., None, :]]

    spectra = []
    if dimension:
        # Take out the set's own zeros first: beside them a crossing one may be defective.
        balanced, singular = jacobian / rates[..., None], np.empty(rates.shape)
        for index in blocks:
            singular[:, index] = np.linalg.svd(parts(balanced, index), compute_uv=False)
        least = np.argsort(singular)[:, :dimension]
        holds = [np.isin(index, least).any(-1) for index in blocks]
        along = np.concatenate([index[held].ravel() for index, held in zip(blocks, holds, strict=True)])
        blocks = [index[~held] for index, held in zip(blocks, holds, strict=True) if not held.all()]
        across = np.linalg.svd(parts(balanced, along))[2][:, :-dimension]
        spectra.append(_rejoined(across @ parts(jacobian, along) @ across.mT, fastest))
    for index in blocks:
        count, size = index.shape
        stack = parts(jacobian, index).reshape(-1, size, size)
        spectra.append(_rejoined(stack, fastest.repeat(count, axis=0)).reshape(len(jacobian), -1))
    return np.hstack(spectra)


def _blocks(jacobian: Array, rates: Array) -> list[Index]:
    """The coordinates that are coupled by more than rounding: one array (blocks, size) for each size."""
    if jacobian.shape[-1] <= WHOLE:
        return [np.arange(jacobian.shape[-1])[None]]
    from scipy.sparse.csgraph import connected_components

    labels = connected_components((np.abs(jacobian) > ZERO * rates[..., None]).any(0), directed=False)[1]
    order = np.argsort(labels, kind="stable")
    sizes = np.bincount(labels)[labels[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]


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
