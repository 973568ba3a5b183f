"""Gauss-Newton steps to the nearest fixed point, for many points at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hebbflow.dynamics.points.flow import DENSE_LIMIT, Array, Flags, Flow, chunks, flatten, length, take
from hebbflow.dynamics.points.scales import EPS, Local, linearise, plain_scale

RESIDUAL = 1e-13
"""The field, over the size of its terms, at which a point is fixed."""

SETTLED = 1e-11
"""A relative step after which there is nothing left to gain."""

LEAST_DAMPING = 1e-11
"""Singular values under this are zeros, so that rounding does not push a point along its set."""

_FIRM = 1e-4  # a damping that keeps the normal equations well conditioned


@dataclass(frozen=True)
class Root:
    z: Array
    converged: Flags
    distance: Array  # from the guess, in units of the states' sizes


def newton(flow: Flow, z: Array, *, steps: int = 60) -> Root:
    """The fixed point nearest each guess. One that is not found is marked so, and raises nothing."""
    guesses, shape = flatten(flow, z)
    roots, converged = guesses.copy(), np.zeros(len(guesses), dtype=bool)
    scale = np.ones_like(roots)
    solve = _dense if guesses.shape[-1] <= DENSE_LIMIT else _matrix_free
    with np.errstate(all="ignore"):
        for index, part in chunks(flow, guesses, shape):
            roots[index], converged[index], scale[index] = solve(part, guesses[index], steps)
        distance = np.where(converged, length((roots - guesses) / scale), np.inf)
    return Root(roots.reshape(*shape, guesses.shape[-1]), converged.reshape(shape), distance.reshape(shape))


def is_fixed(flow: Flow, z: Array) -> Flags:
    """Which states are fixed as they stand."""
    states, shape = flatten(flow, z)
    fixed = np.zeros(len(states), dtype=bool)
    with np.errstate(all="ignore"):
        for index, part in chunks(flow, states, shape):
            fixed[index] = _at_rest(linearise(part, states[index]))
    return fixed.reshape(shape)


def _at_rest(local: Local) -> Flags:
    small = (length(local.residual) <= RESIDUAL) & np.isfinite(local.terms).all(-1)
    return np.asarray(small | ~local.field.any(-1))


def damped_step(matrix: Array, residual: Array) -> Array:
    """The step that minimises |A step + r|^2 + |r|^2 |step|^2, which is never longer than 1/2.

    With this damping the convergence is quadratic also towards a set of fixed points, and the step is
    across the set.
    """
    size = np.maximum(1, np.abs(matrix).max((-2, -1)))
    damping = np.maximum(length(residual), LEAST_DAMPING * size)
    firm, step = damping > _FIRM * size, np.empty((len(matrix), matrix.shape[-1]))
    for rows, solve in (firm, _by_normal_equations), (~firm, _by_augmented_system):
        if rows.any():
            step[rows] = solve(matrix[rows], residual[rows], damping[rows])
    return step


def _by_normal_equations(matrix: Array, residual: Array, damping: Array) -> Array:
    system = matrix.mT @ matrix + damping[:, None, None] ** 2 * np.eye(matrix.shape[-1])
    return np.asarray(np.linalg.solve(system, -matrix.mT @ residual[..., None])[..., 0], dtype=float)


def _by_augmented_system(matrix: Array, residual: Array, damping: Array) -> Array:
    """Twice the size, but it has the condition of A, which the normal equations square."""
    rows, columns = matrix.shape[-2:]
    system = np.zeros((len(matrix), rows + columns, rows + columns))
    system[:, :rows, rows:], system[:, rows:, :rows] = matrix, matrix.mT
    diagonal = np.arange(rows + columns)
    system[:, diagonal, diagonal] = damping[:, None] * np.where(diagonal < rows, 1, -1)
    right = np.concatenate([-residual, np.zeros((len(matrix), columns))], axis=-1)
    step: Array = np.linalg.solve(system, right[..., None])[:, rows:, 0]
    return step


def _dense(flow: Flow, guesses: Array, steps: int) -> tuple[Array, Flags, Array]:
    z, scale = guesses.copy(), np.ones_like(guesses)
    converged, previous = np.zeros(len(z), dtype=bool), np.full(len(z), np.inf)
    active = np.arange(len(z))
    for _ in range(steps):
        local = linearise(take(flow, active), z[active])
        matrix, residual = local.matrix, local.residual
        error = length(residual)
        converged[active] = _at_rest(local)
        scale[active] = local.scale
        moving = (error > EPS / 4) & np.isfinite(error + matrix.sum((-2, -1)))
        previous[active[~moving]] = 0
        active, error = active[moving], error[moving]
        if not len(active):
            break
        step = damped_step(matrix[moving], residual[moving])
        z[active] += step * scale[active]
        size = length(step)
        # A small residual is not enough: along a slow direction the point may still be far off.
        finished = converged[active] & ((size <= SETTLED) | (size >= 0.9 * previous[active]))
        stuck = size < 1e-4 * error  # at a minimum of |field| that is not a zero
        previous[active] = size
        active = active[~(finished | stuck)]
        if not len(active):
            break
    # A field with no linear part has no size of its own, so its origin is only ever approached.
    unsettled = ~converged | (previous > 1e-6)
    if len(shrunk := np.flatnonzero(unsettled & (length(z) < 1e-5 * length(guesses)))):
        shrunk = shrunk[~take(flow, shrunk).field(np.zeros_like(z[shrunk])).any(-1)]
        z[shrunk], converged[shrunk], scale[shrunk] = 0.0, True, plain_scale(flow, guesses[shrunk])
    return z, converged, scale


def _matrix_free(flow: Flow, guesses: Array, steps: int) -> tuple[Array, Flags, Array]:
    from hebbflow.dynamics.points.krylov import newton_krylov

    z, converged = newton_krylov(flow, guesses[0], steps, RESIDUAL)
    return z[None], np.array([converged]), plain_scale(flow, guesses)
