"""The stationary spread of per-sample runs about a stable point, as the linearised rule predicts it.

Near a fixed point z*, the deviation obeys e' = (I + eta J) e + eta f(z*, x). With S the covariance of
f(z*, x), its own covariance C solves J C + C J' + eta J C J' + eta S = 0. For a small rate the third term
drops out.
"""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.ensembles.batch import WORKING
from hebbflow.dynamics.inputs import Samples
from hebbflow.dynamics.points.flow import Array

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

NODES = 2**16
"""The most values of a Gaussian input that the noise is averaged over."""

_LEAST_ORDER, _MOST_ORDER = 6, 64


def inputs(model: Model) -> tuple[Array, Array]:
    """Values of x and their weights: the rows themselves, Gauss and Hermite's, or for a large n Sobol's."""
    source = model.source
    assert source is not None
    if isinstance(source, Samples):
        return source.rows, source.probabilities
    colouring = (source.eigenvectors * np.sqrt(source.eigenvalues))[:, source.eigenvalues > 0]
    rank = colouring.shape[1]
    if (order := min(int(NODES ** (1 / rank) + 1e-9), _MOST_ORDER)) >= _LEAST_ORDER:
        nodes, weights = np.polynomial.hermite_e.hermegauss(order)
        index = np.indices([order] * rank).reshape(rank, -1).T
        return nodes[index] @ colouring.T, (weights / weights.sum())[index].prod(axis=-1)
    from scipy.stats import qmc

    white = qmc.MultivariateNormalQMC(np.zeros(rank), seed=0).random(NODES)
    return white @ colouring.T, np.full(NODES, 1 / NODES)


def noise_covariance(model: Model, z: Array, x: Array, weights: Array) -> Array:
    """Of the update for one sample, at the state z."""
    total, mean, count = np.zeros((len(z), len(z))), model.field(z), max(1, WORKING // len(z))
    for first in range(0, len(x), count):
        kicks = model.update(z, x[first : first + count]) - mean
        total += kicks.T @ (weights[first : first + count, None] * kicks)
    return total


def stationary_covariance(jacobian: Array, noise: Array, eta: float, dimension: int) -> tuple[Array, Array]:
    """C at this rate, and to first order in it.

    Along a set of fixed points, of this dimension, runs diffuse and have no stationary spread. So the noise
    is projected onto the modes that decay, and the zero eigenvalues are moved where they do no harm.
    """
    from scipy.linalg import solve_continuous_lyapunov

    identity = np.eye(len(jacobian))
    if dimension:
        left, _, right = np.linalg.svd(jacobian)
        tangents, duals = right[-dimension:].T, left[:, -dimension:].T
        along = tangents @ np.linalg.solve(duals @ tangents, duals)
        noise = (identity - along) @ noise @ (identity - along).T
        jacobian = jacobian - along * min(np.abs(jacobian).max(), 1 / eta)
    # With B = inv(I + eta J/2), the equation at a finite rate is (B J) C + C (B J)' + eta B S B' = 0.
    damping = np.linalg.inv(identity + eta / 2 * jacobian)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # SciPy perturbs a pair of rates that sum to rounding, and says so
        finite = solve_continuous_lyapunov(damping @ jacobian, -eta * damping @ noise @ damping.T)
        return finite, solve_continuous_lyapunov(jacobian, -eta * noise)
