"""Newton's method for one large system, from products of the Jacobian with vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

from hebbflow.dynamics.points.flow import Array, Flow, length
from hebbflow.dynamics.points.scales import generic, plain_scale


def products(flow: Flow, z: Array, scale: Array, directions: Array) -> Array:
    """The Jacobian at z times each direction, both in units of `scale`."""
    model: Any = flow
    return np.reshape(model.jvp(z, directions * scale) / scale, directions.shape)


def operator(flow: Flow, z: Array, scale: Array) -> Any:
    from scipy.sparse.linalg import LinearOperator

    return LinearOperator((len(z), len(z)), lambda v: products(flow, z, scale, v.ravel()), dtype=float)


def fastest_rate(flow: Flow, z: Array, scale: Array) -> float:
    """The Jacobian's largest rate, roughly, by the power method."""
    direction, rate = generic(len(z)), 0.0
    for _ in range(6):
        image = products(flow, z, scale, direction)
        if not (size := float(length(image))) > 0:
            break
        direction, rate = image / size, max(rate, size)
    return rate


def newton_krylov(flow: Flow, guess: Array, steps: int, tolerance: float) -> tuple[Array, bool]:
    """GMRES builds each step from the field and its images, which lie across a set of fixed points."""
    from scipy.sparse.linalg import gmres

    z, scale = guess.copy(), plain_scale(flow, guess)
    rate, previous = fastest_rate(flow, z, scale), np.inf
    for _ in range(steps):
        field = flow.field(z).ravel() / scale
        error = float(length(field))
        if error <= tolerance * rate or not error < 10 * previous:
            return z, error <= tolerance * rate
        # A step is solved for no more closely than the linearisation holds.
        closely = float(np.clip(error / rate, 1e-6, 1e-2))
        step, _ = gmres(
            operator(flow, z, scale), -field, rtol=closely, atol=tolerance * rate / 10, restart=150, maxiter=4
        )
        z += scale * step / max(1.0, 2 * float(length(step)))
        previous = min(previous, error)
    return z, False
