"""The minima of a potential over some of its coordinates. Lengths here are in units of sigma."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.kernel.expansion import Expansion
from hebbflow.dynamics.kernel.kernels import Array, GaussianKernel

REACH = 5.0
"""Past this distance from every centre a Gaussian potential is a plateau, whose dents mean nothing."""

SCAN_STEP, SCAN_POINTS = 1 / 32, 2**17
START_SPACING, MOST_STARTS = 0.3, 100
SAME_POINT = 1e-3
FLAT = 1e-9
"""A slope or curvature below this share of k(z, z) is rounding."""


@dataclass(frozen=True, eq=False)
class Section:
    """The potential as a function of the `free` coordinates, with the others as in `held`."""

    expansion: Expansion
    held: Array
    free: NDArray[np.intp]

    def complete(self, u: Array) -> Array:
        z = np.tile(self.held, (u[..., 0].size, 1))
        z[:, self.free] = u.reshape(len(z), len(self.free))
        return z

    def value(self, u: Array) -> Array:
        return self.expansion.value(self.complete(u)).reshape(u.shape[:-1])

    def gradient(self, u: Array) -> Array:
        return self.expansion.gradient(self.complete(u))[:, self.free].reshape(u.shape)

    def hessian(self, u: Array) -> Array:
        blocks = [self.expansion.hessian(z)[np.ix_(self.free, self.free)] for z in self.complete(u)]
        return np.reshape(blocks, (*u.shape, u.shape[-1]))

    def on_plateau(self, u: Array) -> bool:
        if not isinstance(self.expansion.kernel, GaussianKernel):
            return False
        return bool(
            self.expansion.kernel.matrix(self.complete(u), self.expansion.centres).max()
            < np.exp(-(REACH**2) / 2)
        )


@dataclass(frozen=True)
class Minima:
    points: Array
    values: Array
    notes: tuple[str, ...]


def search(section: Section, data: Array) -> Minima:
    """The minima, from starts that the data suggest."""
    starts, complete = (_dips if len(section.free) == 1 else _spread_starts)(section, data)
    minima = find_minima(section, starts)
    doubt = f"the search took {len(starts)} starts, so there may be other minima"
    return minima if complete else replace(minima, notes=(doubt, *minima.notes))


def find_minima(section: Section, starts: Array) -> Minima:
    """Descend from each start, and keep each distinct end at which the Hessian shows a minimum."""
    found: list[Array] = []
    flat = False
    for start in starts:
        u = _descend(section, start)
        if section.on_plateau(u) or any(np.linalg.norm(u - other) < SAME_POINT for other in found):
            continue
        rounding = FLAT * max(1.0, abs(section.expansion.kernel.diagonal(section.complete(u))[0]))
        curvature = np.linalg.eigvalsh(section.hessian(u))[0]
        if np.linalg.norm(section.gradient(u)) > max(rounding, 1e-6 * curvature) or curvature < -rounding:
            continue
        if curvature < rounding:
            if flat:
                continue
            flat = True
        found.append(u)
    points = np.reshape(found, (len(found), len(section.free)))
    values = section.value(points)
    order = np.argsort(values, kind="stable")
    note = "the potential is flat at a minimum, which is then not unique: one such point is listed"
    return Minima(points[order], values[order], (note,) * flat)


def _dips(section: Section, data: Array) -> tuple[Array, bool]:
    """Along one coordinate a fine scan of the slope brackets each minimum."""
    own = np.append(data[:, section.free[0]], section.held[section.free])
    margin = REACH
    if not isinstance(section.expansion.kernel, GaussianKernel):  # it has no length of its own
        margin = max(margin, 2 * np.abs(own).max(), 2 * float(np.linalg.norm(section.held)))
    cells = np.unique(np.floor(own / margin)[:, None] + [-1, 0, 1])  # skips the gaps between far clusters
    wanted = int(min(margin / SCAN_STEP, 4096))
    count = max(2, min(wanted, SCAN_POINTS // len(cells)))
    grid = margin * (cells[:, None] + np.arange(count) / count).reshape(-1, 1)
    slope = section.gradient(grid)[:, 0]
    dips = np.flatnonzero((slope[:-1] < 0) & (slope[1:] >= 0))
    starts = np.array([u for u in (grid[dips] + grid[dips + 1]) / 2 if not section.on_plateau(u)]).reshape(
        -1, 1
    )
    lowest = np.argsort(section.value(starts), kind="stable")[: 4 * MOST_STARTS]
    return starts[lowest], count == wanted and len(lowest) == len(starts)


def _spread_starts(section: Section, data: Array) -> tuple[Array, bool]:
    """The data's own values of the free coordinates: the lowest first, and well apart."""
    candidates = data[:, section.free]
    candidates = candidates[np.argsort(section.value(candidates), kind="stable")]
    spacing = START_SPACING
    while True:
        starts: list[Array] = []
        left = candidates
        while len(left) and len(starts) < MOST_STARTS:
            starts.append(left[0])
            left = left[np.linalg.norm(left - left[0], axis=1) > spacing]
        if not len(left) or spacing > REACH / 2:
            return np.array(starts), False
        spacing *= 1.5


def _descend(section: Section, start: Array) -> Array:
    """Steps no longer than half a sigma cannot jump a valley. Newton's then finish below the noise in E."""
    from scipy.optimize import minimize

    with np.errstate(all="ignore"):
        options = {"initial_trust_radius": SCAN_STEP, "max_trust_radius": 0.5, "gtol": FLAT, "maxiter": 200}
        u: Array = minimize(
            lambda u: float(section.value(u)),
            start,
            method="trust-exact",
            jac=section.gradient,
            hess=section.hessian,
            options=options,
        ).x
        for _ in range(2):
            step = np.linalg.lstsq(section.hessian(u), section.gradient(u), rcond=FLAT)[0]
            if np.linalg.norm(step) < SCAN_STEP:
                u = u - step
    return u
