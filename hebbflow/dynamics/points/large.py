"""The spectrum at a fixed point of one large system, with no dense Jacobian."""

from __future__ import annotations

from typing import Any

import numpy as np

from hebbflow.dynamics.points.dimension import STEP
from hebbflow.dynamics.points.flow import Array, Flags, Flow, Spectrum, length
from hebbflow.dynamics.points.krylov import fastest_rate, newton_krylov, operator, products
from hebbflow.dynamics.points.newton import RESIDUAL
from hebbflow.dynamics.points.scales import generic, plain_scale
from hebbflow.dynamics.points.symmetry import Eigenbasis

ZERO = 1e-10
"""How well an eigenvalue is known here, relative to the fastest rate."""

_LARGEST_BLOCK = 2500
_LEADING = 6  # eigenvalues sought at each end of a spectrum that has no blocks


def large_spectrum(flow: Flow, z: Array) -> tuple[Spectrum, Flags, Array]:
    """Eigenvalues, which of them are transverse, and their tolerances.

    Where only the ends of the spectrum are found, the rest are NaN with an infinite tolerance.
    """
    scale = plain_scale(flow, z)
    zero = ZERO * fastest_rate(flow, z, scale)
    eigenvalues, tolerance = np.full(len(z), np.nan, dtype=complex), np.full(len(z), zero)
    transverse = np.ones(len(z), dtype=bool)
    found = _by_blocks(flow, z, scale, zero) or _by_arnoldi(flow, z, scale, zero)
    if found is not None:
        values, kernel = found
        eigenvalues[: len(values)], tolerance[len(values) :] = values, np.inf
        if (zeros := np.abs(eigenvalues) <= zero).any() and kernel.any():
            step = STEP * kernel / length(kernel)
            there, fixed = newton_krylov(flow, z + step * scale, 12, RESIDUAL)
            transverse[zeros] = not (fixed and length((there - z) / scale - step) < STEP / 3)
    return eigenvalues, transverse, tolerance


def _by_blocks(flow: Any, z: Array, scale: Array, zero: float) -> tuple[Spectrum, Array] | None:
    """The whole spectrum and a generic null vector, if the weights lie among a few eigenvectors of Q.

    A rule that commutes with rotations then moves the weights' parts along any other eigenvector among
    themselves. So one product a unit gives all those blocks, and one a coordinate gives the block left.
    """
    if getattr(flow, "source", None) is None:
        return None
    basis = Eigenbasis.of(flow)
    used = length(basis.enter(z / scale)[basis.rows]) > 1e-7
    outer = basis.rows[~used]
    inner = np.setdiff1d(np.arange(len(z)), outer)
    if len(inner) > _LARGEST_BLOCK or not outer.size:
        return None

    def image(coordinates: Any) -> Array:
        direction = np.zeros(len(z))
        direction[coordinates] = 1
        return basis.enter(products(flow, z, scale, basis.leave(direction)))

    blocks = np.stack([image(column)[outer] for column in outer.T], axis=-1)
    core = np.reshape([image(coordinate)[inner] for coordinate in inner], (1, len(inner), len(inner))).mT
    trial, kernel, values = generic(len(z)), np.zeros(len(z)), []
    mismatch = basis.enter(products(flow, z, scale, basis.leave(trial)))
    for matrices, where in (blocks, outer), (core, inner[None]):
        mismatch[where] -= (matrices @ trial[where][..., None])[..., 0]
    if not length(mismatch) <= zero:
        return None
    for matrices, where in (blocks, outer), (core, inner[None]):
        values.append(np.linalg.eigvals(matrices).ravel())
        if (np.abs(values[-1]) <= zero).any():
            _, singular, right = np.linalg.svd(matrices)
            kernel[where] = (right.mT @ (trial[where] * (singular <= zero))[..., None])[..., 0]
    return np.concatenate(values).astype(complex), basis.leave(kernel)


def _by_arnoldi(flow: Flow, z: Array, scale: Array, zero: float) -> tuple[Spectrum, Array] | None:
    """The rightmost eigenvalues, which decide the flow, and the largest, which limit the map's rate."""
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigs

    jacobian, shift = operator(flow, z, scale), zero / ZERO
    # ARPACK's test is relative to each eigenvalue, and so could never accept a zero.
    shifted = LinearOperator(jacobian.shape, lambda v: jacobian @ v + 2 * shift * v, dtype=float)
    options = {"v0": generic(len(z)), "ncv": 60, "maxiter": 200, "tol": ZERO / 100}
    try:
        right, vectors = eigs(shifted, _LEADING, which="LR", **options)
        largest = eigs(jacobian, 2, which="LM", return_eigenvectors=False, **options)
    except ArpackError:
        return None
    right -= 2 * shift
    values = np.concatenate([right, largest[largest.real < right.real.min() - zero]])
    return values, vectors[:, np.abs(right) <= zero].real.sum(-1)
