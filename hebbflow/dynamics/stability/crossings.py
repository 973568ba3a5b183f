"""Where along a curve of fixed points an eigenvalue crosses the edge of stability.

An eigenvalue's margin is Re s for the flow and (|1 + eta s|^2 - 1)/(2 eta) for the map. Once sorted, the
margins are continuous in the arclength, so no eigenvalue has to be told from another. An interval is split
for as long as a margin is near enough to 0, given its slope, to reach it there and come back.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hebbflow.dynamics.points.flow import Array, Spectrum
from hebbflow.dynamics.stability.continuation import Curve
from hebbflow.dynamics.stability.family import Family
from hebbflow.dynamics.stability.spectrum import transverse_eigenvalues

FINEST = 1e-8
"""The arclength within which crossings are simultaneous."""

ON_SCALE = 1e-9
"""A margin this small beside its values nearby has no sign."""

STRAIGHT = 0.05
"""The relative change of slope over three intervals under which a margin hides no crossing."""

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
        eigenvalues, tolerance = transverse_eigenvalues(self.family.at(u[:, -1]), u[:, :-1], self.dimension)
        values, tolerance = eigenvalues.real, np.broadcast_to(tolerance, eigenvalues.shape)
        with np.errstate(all="ignore"):
            if (eta := self.family.eta(u)) is not None:
                step = eta[:, None] * np.abs(eigenvalues)
                values, tolerance = values + step * np.abs(eigenvalues) / 2, tolerance * (1 + np.abs(step))
            is_neutral = np.abs(values / tolerance).argsort(-1).argsort(-1) < self.neutral
        order = np.where(is_neutral, np.nan, -values).argsort(-1)[:, : values.shape[-1] - self.neutral]
        kept = np.arange(len(s))[:, None], order
        return Margins(eigenvalues[kept], values[kept], tolerance[kept])


@dataclass(frozen=True, eq=False)
class Crossing:
    """The eigenvalues that pass the edge at one place."""

    s: float
    eigenvalues: Spectrum
    drift: Array  # how far each moves in 100 times the finest interval
    is_jump: bool  # they passed the edge without touching it


def crossings(family: Family, curve: Curve, dimension: int, s: Array) -> tuple[list[Crossing], bool]:
    """The crossings in the order met, from samples at `s`; and whether the search was whole."""
    from scipy.ndimage import maximum_filter1d

    spectra = Spectra(family, curve, dimension)
    first = spectra(s)
    if neutral := int((np.abs(first.values) <= 100 * first.tolerance).sum(-1).min()):
        spectra = Spectra(family, curve, dimension, neutral)
        first = spectra(s)
    # Where the whole Jacobian vanishes, the curve's own error sets how well a margin is known.
    coarse, floor = s, ON_SCALE * maximum_filter1d(np.nan_to_num(np.abs(first.values)), 9, axis=0)
    values, tolerance = first.values, np.maximum(first.tolerance, floor)
    while True:
        width = np.diff(s)
        split = np.flatnonzero(_may_cross(s, values, tolerance).any(-1) & (width > FINEST))
        if not len(split) or len(s) > MOST_SAMPLES:
            break
        more = spectra(new := (s[split, None] + width[split, None] * [0.25, 0.5, 0.75]).ravel())
        order = np.argsort(s := np.append(s, new))
        s, values = s[order], np.vstack([values, more.values])[order]
        tolerance = np.vstack([tolerance, np.maximum(more.tolerance, floor[np.searchsorted(coarse, new)])])[
            order
        ]
    places = [
        (place, rank)
        for rank in range(values.shape[-1])
        for place in _zeros(spectra, rank, s, values[:, rank], tolerance[:, rank])
    ]
    groups: list[list[tuple[float, int]]] = []
    for place, rank in sorted(places):
        if not groups or place - groups[-1][-1][0] > FINEST:
            groups.append([])
        groups[-1].append((place, rank))
    return [_crossing(spectra, group) for group in groups], not len(split)


def _may_cross(s: Array, values: Array, tolerance: Array) -> Array:
    """(intervals, margins): whether one bends, and could reach 0 at twice the steepest slope nearby."""
    width, size = np.diff(s)[:, None], np.abs(values)
    with np.errstate(all="ignore"):
        padded = np.pad(np.diff(values, axis=0) / width, ((1, 1), (0, 0)))
        slopes = np.array([padded[:-2], padded[1:-1], padded[2:]])
        steepest = np.fmax.reduce(np.abs(slopes))
        is_straight = np.ptp(slopes, axis=0) < STRAIGHT * steepest
    is_near, is_clear = size[:-1] + size[1:] <= 2 * steepest * width, size > tolerance
    return np.asarray(is_near & ~is_straight & (is_clear[:-1] | is_clear[1:]))


def _zeros(spectra: Spectra, rank: int, s: Array, values: Array, tolerance: Array) -> Iterator[float]:
    """Where one of the sorted margins changes sign, or has a corner at 0, as two pass in opposite ways."""
    from scipy.optimize import brentq

    def margin(place: float) -> float:
        return float(np.nan_to_num(spectra(np.array([place])).values[0, rank]))

    clear = np.flatnonzero(np.abs(values) > tolerance)
    s, values = s[clear], values[clear]
    signs, size = np.sign(values), np.abs(values)
    for i in np.flatnonzero(signs[:-1] != signs[1:]):
        yield float(brentq(margin, s[i], s[i + 1], xtol=1e-13, disp=False))
    dips = (size[1:-1] < size[:-2]) & (size[1:-1] <= size[2:]) & (s[2:] - s[:-2] < 5 * FINEST)
    dips &= size[1:-1] < 0.9 * np.maximum(size[:-2], size[2:])  # not the rounding of one that is far from 0
    for i in 1 + np.flatnonzero(dips & (signs[:-2] == signs[1:-1]) & (signs[2:] == signs[1:-1])):
        near, far = (np.array([margin(s[i] + way * k * FINEST) for way in (-1, 1)]) for k in (100, 1000))
        if (np.abs(far / near - 10) < 1).all():  # straight on both sides, where a mere touch is a parabola
            yield float(s[i] + 100 * FINEST * _corner(near, far))


def _corner(near: Array, far: Array) -> float:
    """Where the lines through the values at -10 and -1, and at 1 and 10, reach 0, on average."""
    return float(np.mean(np.array([-1, 1]) * (1 - 9 * near / (far - near))))


def _crossing(spectra: Spectra, group: list[tuple[float, int]]) -> Crossing:
    s, ranks = float(np.mean([place for place, _ in group])), sorted({rank for _, rank in group})
    # Just past the edge, the crossing eigenvalues cannot be taken for any that always lie on it.
    around = spectra(s + FINEST * np.array([0.5, -100, 100, -3, 3, -1e4, 1e4]))
    eigenvalues, tolerance = around.eigenvalues[0, ranks], around.tolerance[0, ranks]
    drift = np.abs(around.eigenvalues[1:3, :, None] - eigenvalues).min(1).max(0) + 10 * tolerance
    size = np.abs(around.values[:, ranks])
    return Crossing(s, eigenvalues, drift, not (size[3:5].max(0) <= size[5:].max(0) / 2 + tolerance).all())
