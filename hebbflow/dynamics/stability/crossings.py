"""Where along a curve of fixed points an eigenvalue crosses the edge of stability.

An eigenvalue's margin is Re s for the flow and (|1 + eta s|^2 - 1)/(2 eta) for the map. Once sorted, the
margins are continuous in the arclength, so no eigenvalue has to be told from another. An interval is split
for as long as a margin is near enough to 0, given its slope, to reach it there and come back.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hebbflow.dynamics.points.flow import Array, Spectrum, chunks
from hebbflow.dynamics.points.scales import linearise
from hebbflow.dynamics.points.verdict import ZERO
from hebbflow.dynamics.stability.continuation import Curve
from hebbflow.dynamics.stability.family import Family

FINEST = 1e-8
"""The arclength within which crossings are simultaneous."""

MOST_SAMPLES = 6000


@dataclass(frozen=True, eq=False)
class Margins:
    """The eigenvalues across the set of fixed points, a row for each arclength, least stable first."""

    eigenvalues: Spectrum
    values: Array
    tolerance: Array


@dataclass(frozen=True, eq=False)
class Spectra:
    family: Family
    curve: Curve
    dimension: int
    neutral: int = 0  # eigenvalues that lie on the edge all along the curve

    def __call__(self, s: Array) -> Margins:
        u = self.curve(s)
        eigenvalues = np.full((len(s), u.shape[-1] - 1 - self.dimension), np.nan, dtype=complex)
        fastest = np.full((len(s), 1), np.nan)
        with np.errstate(all="ignore"):
            for rows, model in chunks(self.family.at(u[:, -1]), u[:, :-1], (len(s),)):
                local = linearise(model, u[rows, :-1])
                finite = np.isfinite(local.matrix.sum((-2, -1)))
                local, rows = local[np.flatnonzero(finite)], rows[finite]
                jacobian = local.jacobian * (local.scale[:, None, :] / local.scale[:, :, None])
                if self.dimension:
                    # Take out the set's own zeros first: beside them a crossing one may be defective.
                    across = np.linalg.svd(local.matrix)[2][:, : -self.dimension]
                    jacobian = across @ jacobian @ across.mT
                eigenvalues[rows] = np.linalg.eigvals(jacobian)
                fastest[rows, 0] = (local.terms / local.scale).max(-1)
            values, tolerance = eigenvalues.real, np.broadcast_to(ZERO * fastest, eigenvalues.shape)
            if (eta := self.family.eta(u)) is not None:
                step = eta[:, None] * np.abs(eigenvalues)
                values, tolerance = values + step * np.abs(eigenvalues) / 2, tolerance * (1 + np.abs(step))
        is_neutral = np.abs(values / tolerance).argsort(-1).argsort(-1) < self.neutral
        order = np.where(is_neutral, np.nan, -values).argsort(-1)[:, : values.shape[-1] - self.neutral]
        return Margins(*(np.take_along_axis(part, order, -1) for part in (eigenvalues, values, tolerance)))


@dataclass(frozen=True)
class Crossing:
    s: float
    eigenvalue: complex
    drift: float  # how far the eigenvalue moves in 100 times the finest interval
    is_jump: bool  # it passed the edge without touching it


def crossings(family: Family, curve: Curve, dimension: int, s: Array) -> tuple[list[Crossing], bool]:
    """Each eigenvalue's crossings in the order met, from samples at `s`; and whether the search was whole."""
    spectra = Spectra(family, curve, dimension)
    first = spectra(s)
    if neutral := int((np.abs(first.values) <= 100 * first.tolerance).sum(-1).min()):
        spectra = Spectra(family, curve, dimension, neutral)
        first = spectra(s)
    values, tolerance = first.values, first.tolerance
    while True:
        width = np.diff(s)
        split = np.flatnonzero(_may_cross(s, values, tolerance).any(-1) & (width > FINEST))
        if not len(split) or len(s) > MOST_SAMPLES:
            break
        more = spectra(new := (s[split, None] + width[split, None] * [0.25, 0.5, 0.75]).ravel())
        order = np.argsort(s := np.append(s, new))
        s, values = s[order], np.vstack([values, more.values])[order]
        tolerance = np.vstack([tolerance, more.tolerance])[order]
    places = [
        (place, rank)
        for rank in range(values.shape[-1])
        for place in _zeros(spectra, rank, s, values[:, rank], tolerance[:, rank])
    ]
    return [_crossing(spectra, place, rank) for place, rank in sorted(places)], not len(split)


def _may_cross(s: Array, values: Array, tolerance: Array) -> Array:
    """(intervals, margins): whether the margin could reach 0, at twice the steepest slope nearby."""
    width, size = np.diff(s)[:, None], np.abs(values)
    with np.errstate(all="ignore"):
        slopes = np.pad(np.abs(np.diff(values, axis=0)) / width, ((1, 1), (0, 0)))
    steepest = np.fmax.reduce([slopes[:-2], slopes[1:-1], slopes[2:]])
    is_clear = size > tolerance
    return np.asarray((size[:-1] + size[1:] <= 2 * steepest * width) & (is_clear[:-1] | is_clear[1:]))


def _zeros(spectra: Spectra, rank: int, s: Array, values: Array, tolerance: Array) -> Iterator[float]:
    """Where one of the sorted margins changes sign, or has a corner at 0, as two pass in opposite ways."""
    from scipy.optimize import brentq

    def margin(place: float) -> float:
        return float(np.nan_to_num(spectra(np.array([place])).values[0, rank]))

    clear = np.flatnonzero(np.abs(values) > tolerance)
    s, values = s[clear], values[clear]
    signs, size = np.sign(values), np.abs(values)
    for i in np.flatnonzero(signs[:-1] != signs[1:]):
        if s[i + 1] - s[i] <= 3 * FINEST:
            yield float(s[i] + (s[i + 1] - s[i]) * size[i] / (size[i] + size[i + 1]))
        else:
            yield float(brentq(margin, s[i], s[i + 1], xtol=1e-13, disp=False))
    dips = (size[1:-1] < size[:-2]) & (size[1:-1] <= size[2:]) & (s[2:] - s[:-2] < 5 * FINEST)
    for i in 1 + np.flatnonzero(dips & (signs[:-2] == signs[1:-1]) & (signs[2:] == signs[1:-1])):
        near, far = (np.array([margin(s[i] + way * k * FINEST) for way in (-1, 1)]) for k in (100, 1000))
        if (np.abs(far / near - 10) < 1).all():  # straight on both sides, where a mere touch is a parabola
            yield float(s[i] + 100 * FINEST * _corner(near, far))


def _corner(near: Array, far: Array) -> float:
    """Where the lines through the values at -10 and -1, and at 1 and 10, reach 0, on average."""
    return float(np.mean(np.array([-1, 1]) * (1 - 9 * near / (far - near))))


def _crossing(spectra: Spectra, s: float, rank: int) -> Crossing:
    around = spectra(s + FINEST * np.array([0.0, -100, 100, -3, 3, -1e4, 1e4]))
    eigenvalue, size = around.eigenvalues[0, rank], np.abs(around.values[:, rank])
    drift = np.abs(around.eigenvalues[1:3] - eigenvalue).min(-1).max() + 10 * around.tolerance[0, rank]
    is_jump = not size[3:5].max() <= size[5:].max() / 2 + around.tolerance[0, rank]
    return Crossing(s, complex(eigenvalue), float(drift), is_jump)
