"""The stability of fixed points, of the flow and of the map, from the Jacobian's eigenvalues."""

from __future__ import annotations

import dataclasses
import enum
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.points.dimension import set_dimension
from hebbflow.dynamics.points.flow import (
    DENSE_LIMIT,
    Array,
    Flags,
    Flow,
    Index,
    Spectrum,
    chunks,
    flatten,
    length,
    take,
)
from hebbflow.dynamics.points.newton import damped_step
from hebbflow.dynamics.points.scales import EPS, Local, field_noise, generic, linearise
from hebbflow.errors import HebbflowError, require_memory

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model
    from hebbflow.dynamics.runs.rates import Rate

ZERO = 1e-13
"""No eigenvalue is known better than this, relative to the fastest rate."""

ALONG_SET = 1e-10
"""A relative eigenvalue under which a set of fixed points is looked for."""

DOUBTFUL = 1e-4
"""A relative real part under which an eigenvalue's own accuracy is measured."""


class Stability(enum.StrEnum):
    STABLE = "stable"
    UNSTABLE = "unstable"
    MARGINAL = "marginal"
    MIXED = "mixed"


@dataclass(frozen=True, eq=False)
class Verdict:
    """The linearisation at a batch of fixed points, of the flow or, with `eta`, of the map."""

    eigenvalues: Spectrum  # of the flow's Jacobian, largest real part first
    transverse: Flags  # false for the zeros along a set of fixed points
    tolerance: (
        Array  # how well each is known; infinite for those in the middle of a large spectrum, left as NaN
    )
    eta: Array | None = None

    def at_rate(self, eta: Array | float | None) -> Verdict:
        """The same points under the map z + eta f(z). As f = 0 there, a rate's own derivative drops out."""
        return dataclasses.replace(self, eta=None if eta is None else np.asarray(eta, dtype=float))

    @property
    def multipliers(self) -> Spectrum:
        if self.eta is None:
            raise HebbflowError("a flow has no multipliers: give a rate eta")
        return 1 + self.eta[..., None] * self.eigenvalues

    @property
    def dimension(self) -> Index:
        return np.broadcast_to((~self.transverse).sum(-1), self._rates[0].shape[:-1])

    @property
    def growth(self) -> Array:
        """The largest transverse rate: Re s for the flow, log |1 + eta s| a step for the map."""
        rates = np.where(self.transverse, self._rates[0], np.nan)
        return np.asarray(np.fmax.reduce(rates, axis=-1))

    @property
    def unstable(self) -> Flags:
        rates, slack = self._rates
        return np.asarray((self.transverse & (rates > slack)).any(-1))

    @property
    def stable(self) -> Flags:
        """Every direction across the set contracts. Where all states are fixed, nothing attracts."""
        rates, slack = self._rates
        sought = self.transverse & np.isfinite(self.tolerance)
        return np.asarray((~sought | (rates < -slack)).all(-1) & sought.any(-1))

    @property
    def marginal(self) -> Flags:
        return np.asarray(~(self.stable | self.unstable))

    @property
    def stability(self) -> NDArray[np.str_]:
        names = np.array([Stability.MARGINAL.value, Stability.STABLE.value, Stability.UNSTABLE.value])
        return np.asarray(names[self.stable + 2 * self.unstable])

    @cached_property
    def _rates(self) -> tuple[Array, Array]:
        if self.eta is None:
            return self.eigenvalues.real, self.tolerance
        with np.errstate(all="ignore"):
            step = self.eta[..., None] * self.eigenvalues
            # |1 + step|^2 - 1, written so that a small rate is not lost beside the 1.
            excess = np.maximum(2 * step.real + np.abs(step) ** 2, EPS - 1)
            return np.log1p(excess) / 2, np.abs(self.eta[..., None]) * self.tolerance


def judge(flow: Flow, z: Array, eta: Array | float | None = None, dimension: Index | None = None) -> Verdict:
    """The verdict at each fixed point in z. It is marginal where the Jacobian is not finite.

    `dimension` saves the search for a set through each point, if that is known.
    """
    points, shape = flatten(flow, z)
    require_memory(4 * points.size, "the eigenvalues", "use a coarser grid")
    eigenvalues = np.full(points.shape, np.nan, dtype=complex)
    transverse, tolerance = np.ones(points.shape, dtype=bool), np.zeros(points.shape)
    with np.errstate(all="ignore"):
        for index, part in chunks(flow, points, shape):
            eigenvalues[index], transverse[index], tolerance[index] = (
                _dense(part, points[index], None if dimension is None else dimension.ravel()[index])
                if points.shape[-1] <= DENSE_LIMIT
                else _matrix_free(part, points[index])
            )
    eigenvalues[~transverse] = 0
    order = np.argsort(-eigenvalues, axis=-1)
    full = (*shape, points.shape[-1])
    return Verdict(
        np.take_along_axis(eigenvalues, order, -1).reshape(full),
        np.take_along_axis(transverse, order, -1).reshape(full),
        np.take_along_axis(tolerance, order, -1).reshape(full),
    ).at_rate(eta)


def map_rate(model: Model, eta: float | str | Rate | None, z: Array, start: Array | None = None) -> Array:
    """The map's rate at the states z: `eta`, or else the rule's own."""
    rate = steady_rate(model, eta)
    with np.errstate(all="ignore"):
        return np.asarray(rate(model, 1, z, z if start is None else start), dtype=float)


def steady_rate(model: Model, eta: float | str | Rate | None) -> Rate:
    """A rate under which the map is the same at every step, as its stability needs."""
    from hebbflow.dynamics.runs.rates import as_rate

    given = model.rule.rate if eta is None else eta
    if given is None:
        raise HebbflowError("the map's stability depends on its rate: give eta, as in --eta 0.1")
    rate = as_rate(model, given)
    if rate.uses_k:
        raise HebbflowError(
            f"the rate {rate.text} changes with the step k, so the map has no stability: "
            "give a rate without k, or use the flow"
        )
    return rate


def _dense(flow: Flow, z: Array, dimension: Index | None) -> tuple[Spectrum, Flags, Array]:
    local = linearise(flow, z)
    eigenvalues = _eigenvalues(local.jacobian)
    sizes, fastest = np.abs(eigenvalues), (local.terms / local.scale).max(-1, keepdims=True)
    tolerance = np.broadcast_to(ZERO * fastest, z.shape).copy()
    transverse = np.ones(z.shape, dtype=bool)

    error = np.clip(1e3 * length(local.residual), ALONG_SET, 1e-6)[:, None] * fastest
    split = _split_zeros(eigenvalues, error, DOUBTFUL * fastest)
    tiny = split | (sizes <= error)
    if len(rows := np.flatnonzero(tiny.any(-1))):
        count = set_dimension(take(flow, rows), local[rows]) if dimension is None else dimension[rows]
        transverse[rows] = ~tiny[rows] | (sizes[rows].argsort(-1).argsort(-1) >= count[:, None])
    doubtful = np.where(transverse, np.abs(eigenvalues.real) <= DOUBTFUL * fastest, sizes > tolerance)
    if len(rows := np.flatnonzero(doubtful.any(-1))):
        tolerance[rows] += 10 * _uncertainty(take(flow, rows), local[rows], eigenvalues[rows])
    # A set needs a zero. If none of these is one, they are all one zero that rounding has split.
    hides_zero = (split & ~transverse & (sizes > tolerance)).any(-1, keepdims=True)
    tolerance = np.where(split & hides_zero, np.maximum(tolerance, 2 * sizes), tolerance)
    # An eigenvalue that is known not to be zero always counts, however like a set its direction looks.
    return eigenvalues, transverse | (sizes > tolerance), tolerance


def _split_zeros(eigenvalues: Spectrum, error: Array, largest: Array) -> Flags:
    """Rounding e splits a defective zero into k roots of size e^(1/k), whose sum is still as small as e."""
    sizes = np.abs(eigenvalues)
    split = np.zeros(sizes.shape, dtype=bool)
    if len(rows := np.flatnonzero((sizes <= largest).sum(-1) > 1)):
        least = np.take_along_axis(eigenvalues[rows], sizes[rows].argsort(-1), -1)
        cancel = np.abs(least.cumsum(-1)) < np.minimum(error[rows], 1e-3 * np.abs(least))
        edge = np.where(cancel & (np.abs(least) <= largest[rows]), np.abs(least), -1).max(-1, keepdims=True)
        split[rows] = sizes[rows] <= edge
    return split


def _uncertainty(flow: Flow, local: Local, eigenvalues: Spectrum) -> Array:
    """How far each eigenvalue moves when the point and the Jacobian change by their own errors.

    At a fold the point, and at a defective root the eigenvalue, has only half the digits.
    """
    size = local.z.shape[-1]
    noise = np.maximum(field_noise(flow, local) / local.terms, 4 * EPS * np.abs(generic(size)))
    error = local.residual + noise * np.sign(np.where(local.residual == 0, generic(size), local.residual))
    step = damped_step(np.nan_to_num(local.matrix), error)
    jacobian = flow.jacobian(local.z + step * local.scale) * (1 + 2 * EPS * np.sign(generic(size, size)))
    moved: Array = np.abs(eigenvalues[:, :, None] - _eigenvalues(jacobian)[:, None, :]).min(-1)
    return moved


def _eigenvalues(jacobians: Array) -> Spectrum:
    finite = np.isfinite(jacobians.sum((-2, -1)))
    eigenvalues = np.full(jacobians.shape[:-1], np.nan, dtype=complex)
    eigenvalues[finite] = np.linalg.eigvals(jacobians[finite])
    return eigenvalues


def _matrix_free(flow: Flow, z: Array) -> tuple[Spectrum, Flags, Array]:
    from hebbflow.dynamics.points.large import large_spectrum

    eigenvalues, transverse, tolerance = large_spectrum(flow, z[0])
    return eigenvalues[None], transverse[None], tolerance[None]
