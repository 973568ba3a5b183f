"""Whether a state is at rest, judged in a way that no choice of units can change."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.points.flow import DENSE_LIMIT, Array, Coordinates, Flow, times
from hebbflow.dynamics.points.newton import damped_step
from hebbflow.dynamics.points.scales import generic

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

Field = Callable[[Array], Array]

REST = 1e-6
"""A run is at rest within this relative distance of a fixed point."""
SETTLED = 1e-9
"""A run with no set length goes on until it is this close, or comes no closer."""
ESCAPE = 1e12
"""A state has escaped at this multiple of any size that its start or its input could explain."""
ROUNDING = 32 * float(np.finfo(float).eps)
"""The relative error that evaluating a field may have."""
TINY = float(np.finfo(float).tiny)

_MOVING = 1e-4  # a residual this large, relative to the fastest rate, needs no closer look
_ALONG_SET = 1e3  # near a set of fixed points, singular values up to this many residuals lie along it
_PROBE = 1e-7  # the relative step of a difference quotient


def largest(z: Array) -> Array:
    return np.asarray(np.abs(z).max(axis=-1, initial=0.0))


def by_state(layout: Coordinates, values: Array) -> Array:
    """At each coordinate, the largest magnitude in its state. States may differ in their units."""
    result = np.empty(values.shape)
    for part in layout.slices.values():
        result[..., part] = largest(values[..., part])[..., None]
    return result


def state_sizes(layout: Coordinates, z: Array, start: Array | None = None) -> Array:
    """What each coordinate is measured against: its state's size, now or at the start.

    A state that starts at 0 beside others that do not, as lateral weights do, counts as of size 1.
    """
    now = by_state(layout, z)
    if start is None:
        return np.maximum(now, 1.0)
    first = by_state(layout, start)
    unit = np.where(start.any(axis=-1) | ~z.any(axis=-1), 1.0, largest(z))[..., None]
    return np.maximum(now, np.where(first > 0, first, unit))


def escape_size(model: Model, start: Array) -> Array:
    """The largest entry that a run from here may reach before it counts as escaped."""
    top = largest(model.eigenvalues)
    size = np.maximum(largest(start), np.maximum(top, 1 / np.where(top > 0, top, 1.0)))
    for value in model.params.values():
        size = np.maximum(size, largest(largest(value)))
    return np.asarray(np.minimum(ESCAPE * size, 1e150))


def slope(field: Field, z: Array, direction: Array) -> Array:
    """The Jacobian times a direction, by central differences."""
    size = largest(z)
    step = (_PROBE * np.where(size > 0, size, 1.0) / (largest(direction) + TINY**0.5))[..., None]
    return np.asarray((field(z + step * direction) - field(z - step * direction)) / (2 * step))


def fastest_rate(field: Field, z: Array, rounds: int = 12) -> Array:
    """The Jacobian's spectral radius, roughly, by power iteration."""
    direction: Array = np.random.default_rng(0).standard_normal(z.shape[-1:])
    growths = []
    with np.errstate(all="ignore"):
        for _ in range(rounds):
            direction = np.nan_to_num(slope(field, z, direction), nan=0.0, posinf=0.0, neginf=0.0)
            growths.append(largest(direction))
            direction = direction / (growths[-1][..., None] + TINY)
    # Two rounds, since the growth swings from one to the next when the eigenvalues are complex.
    return np.asarray(np.sqrt(growths[-1]) * np.sqrt(growths[-2]))


def is_void(flow: Flow, z: Array) -> bool:
    """Whether the field is only rounding, at z and well away from it, as a normalised rule's is for Q = I."""
    nudges = 1 + ROUNDING * generic(len(z), 8).T
    for point in z, z + state_sizes(flow.layout, z, z) * generic(len(z)) / 10:
        values = flow.field(point * nudges)
        if not np.abs(values).max() <= 4 * np.ptp(values, axis=0).max():
            return False
    return True


def distance_to_rest(flow: Flow, z: Array, start: Array | None = None) -> Array:
    """How far states (..., d) are from a fixed point, relative to their size; inf if none is near.

    A small field is not enough, since it is small in a slow passage too. So this is the larger of
    Newton's step and the share of the field that is left after that step.
    """
    with np.errstate(all="ignore"):
        sizes = state_sizes(flow.layout, z, start)
        if z.shape[-1] > DENSE_LIMIT:
            rows = zip(z.reshape(-1, z.shape[-1]), sizes.reshape(-1, z.shape[-1]), strict=True)
            distance = np.reshape([_matrix_free_distance(flow.field, *row) for row in rows], z.shape[:-1])
        else:
            distance = _dense_distance(flow, z, sizes)
    return np.where(np.isnan(distance), np.inf, distance)


def _dense_distance(flow: Flow, z: Array, sizes: Array) -> Array:
    field, jacobian = flow.field(z), flow.jacobian(z)
    rows = by_state(flow.layout, times(np.abs(jacobian), sizes)) + TINY
    noise = largest(by_state(flow.layout, _rounding(flow.field, jacobian, z, field)) / rows)
    residual = largest(field / rows)
    distance = np.where((largest(field) == 0) | (residual <= noise), 0.0, np.inf)
    near = (distance > 0) & (residual < _MOVING) & np.isfinite(rows).all(axis=-1)
    if not near.any():
        return distance
    # Newton's step, damped more than usual, or rounding would send it a long way along a set.
    matrix, step = (jacobian * sizes[..., None, :] / rows[..., None])[near], np.zeros(field.shape)
    step[near] = -damped_step(matrix, _ALONG_SET * (field / rows)[near]) / _ALONG_SET
    remainder = largest(flow.field(z - step * sizes) / rows)
    share = np.maximum(remainder - noise * z.shape[-1] ** 0.5, 0.0) / residual
    return np.where(near, np.maximum(largest(step), share), distance)


def _rounding(field: Field, jacobian: Array, z: Array, value: Array) -> Array:
    """The field's rounding error. The probe sees terms that cancel in the Jacobian as well."""
    nudge = np.random.default_rng(0).uniform(-ROUNDING, ROUNDING, z.shape[-1]) / 4
    probe = np.maximum(np.abs(field(z * (1 + nudge)) - value), np.abs(field(z * (1 - nudge)) - value))
    return np.asarray(ROUNDING * times(np.abs(jacobian), np.abs(z)) + 4 * probe)


def _matrix_free_distance(field: Field, z: Array, sizes: Array) -> float:
    from scipy.sparse.linalg import LinearOperator, gmres

    value = field(z)
    if not value.any():
        return 0.0
    rows = fastest_rate(field, z, rounds=4) * sizes
    residual, noise = float(largest(value / rows)), ROUNDING * len(z) ** 0.5
    if not noise < residual < REST:
        return 0.0 if residual <= noise else np.inf
    jacobian = LinearOperator((len(z),) * 2, lambda v: slope(field, z, v * sizes) / rows, dtype=float)
    step, _ = gmres(jacobian, value / rows, rtol=REST / 10, atol=noise, restart=150, maxiter=4)
    remainder = largest(field(z - step * sizes) / rows)
    return float(max(largest(step), (remainder - noise) / residual))


def departure_rate(flow: Flow, z: Array, eta: Array | None = None) -> Array:
    """For states at rest, the rate of the fastest growing mode that holds more than rounding; else 0.

    A run that passes a saddle at a distance of 1e-12 is as still as one that has stopped there.
    With `eta` the modes are those of the map.
    """
    with np.errstate(all="ignore"):
        field, jacobian = flow.field(z), np.nan_to_num(flow.jacobian(z), posinf=0.0, neginf=0.0)

        def growth(rates: NDArray[Any]) -> Array:
            real = rates.real if eta is None else (np.abs(1 + eta[..., None] * rates) - 1) / eta[..., None]
            # Next to a set of fixed points, the zero eigenvalues are as large as the distance to it.
            least = ROUNDING * largest(rates) + _ALONG_SET * _relative(field, z)
            return np.where(real > least[..., None], real, 0.0)

        if not growth(np.linalg.eigvals(jacobian)).any():
            return np.zeros(field.shape[:-1])
        rates, modes = np.linalg.eig(jacobian)
        duals = np.linalg.pinv(modes)
        noise = times(np.abs(duals), ROUNDING * times(np.abs(jacobian), np.abs(z)))
        present = np.abs(duals @ field[..., None])[..., 0] > noise
        return largest(present * growth(rates))


def _relative(field: Array, z: Array) -> Array:
    """The field as a rate; states that decay to the origin count as having size 1."""
    return np.asarray(largest(field) / np.where(largest(z) > REST, largest(z), 1.0))
