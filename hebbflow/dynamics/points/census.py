"""The distinct fixed points and sets of them that some guesses lead to, for any flow."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.points import sets
from hebbflow.dynamics.points.flow import Array, Flags, Flow, Index, Spectrum, length
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.points.scales import PROBE, generic, linearise, state_scale
from hebbflow.dynamics.points.verdict import Stability, judge
from hebbflow.results import jsonable, show

RateAt = Callable[[Array], Array]

SAME, SAME_IF_DEGENERATE = 1e-7, 1e-2
"""Relative distances within which two points are one. A multiple root has only a few good digits."""

MOST_POINTS, MOST_SETS = 1000, 48

_NOWHERE = -2


@dataclass(frozen=True, repr=False, eq=False)
class FixedPoint:
    """A fixed point or, if `dimension` is positive, one member of a set of them."""

    state: dict[str, Array]
    z: Array
    stability: Stability  # across the whole set
    dimension: int
    eigenvalues: Spectrum  # of the field's Jacobian at this member
    multipliers: Spectrum | None  # of the map
    growth: float
    members: Array  # (count, d): a sample of the set, in order along a curve
    member_stability: NDArray[np.str_]
    smooth: bool  # whether the field has a derivative here

    def to_dict(self) -> dict[str, Any]:
        keys = ["state", "stability", "dimension", "eigenvalues", "growth"]
        keys += ["multipliers"] * (self.multipliers is not None)
        return {key: jsonable(getattr(self, key)) for key in keys}

    def __repr__(self) -> str:
        what = f"set of dimension {self.dimension} through" if self.dimension else "point"
        return f"<{self.stability} {what} {show(self.state)}>"


@dataclass(frozen=True, eq=False)
class Place:
    """Where a point or a set is, before its stability is asked."""

    z: Array
    scale: Array
    dimension: int
    members: Array
    radius: float = SAME

    def holds(self, flow: Flow, points: Array) -> Flags:
        if self.dimension and len(self.members) > 1:
            return sets.lie_on(flow, points, self.members, self.scale, self.dimension)
        return np.asarray(length((points - self.z) / self.scale) <= self.radius)


@dataclass
class Census:
    flow: Flow
    places: list[Place] = field(default_factory=list)
    overflowed: bool = False

    @np.errstate(all="ignore")
    def add(self, guesses: Array) -> Index:
        """The index of the place that each guess leads to, or -1. The first to arrive stands for a set."""
        root = newton(self.flow, guesses)
        owner = np.full(len(guesses), -1)
        if not len(found := np.flatnonzero(root.converged)):
            return owner
        found = found[np.argsort(root.distance[found] > SAME, kind="stable")]  # an exact guess is tidiest
        scale = state_scale(self.flow, root.z[found])
        z = np.where(np.abs(root.z[found]) <= 1e-14 * scale, 0.0, root.z[found])
        first = _first_alike(z, scale)
        distinct = np.flatnonzero(first == np.arange(len(z)))
        owners = np.full(len(z), -1)
        owners[distinct] = self._place(z[distinct], scale[distinct])
        owner[found] = owners[first]
        return owner

    def _place(self, z: Array, scale: Array) -> Index:
        verdict = judge(self.flow, z)
        dimension, at_origin = verdict.dimension, ~z.any(-1)
        degenerate = (verdict.transverse & (np.abs(verdict.eigenvalues) <= verdict.tolerance)).any(-1)
        # Sets often cross at the origin, which then belongs to no one of them.
        crossing = at_origin & degenerate
        # Where the field has a pole, as when a matrix that it inverts is singular, nothing is fixed.
        steep, kinked = _irregular(self.flow, z)
        is_pole = steep & (kinked | degenerate)
        owner = np.where(is_pole | ~np.isfinite(self.flow.field(z)).all(-1), _NOWHERE, -1)

        def claim(index: int) -> None:
            place = self.places[index]
            alike = (owner == -1) & (dimension == place.dimension)
            alike &= crossing == (len(place.members) == 1) if place.dimension else True
            if len(rows := np.flatnonzero(alike)):
                owner[rows[place.holds(self.flow, z[rows])]] = index

        for index in range(len(self.places)):
            claim(index)
        for row in np.argsort(at_origin & (dimension > 0), kind="stable"):
            if owner[row] != -1:
                continue
            if self._is_full(dimension[row] > 0):
                self.overflowed = True
                continue
            is_set = dimension[row] > 0 and not crossing[row]
            sample = sets.members(self.flow, z[row], scale[row], dimension[row]) if is_set else z[row, None]
            radius = SAME_IF_DEGENERATE if degenerate[row] else SAME
            if degenerate[row] and not is_set:
                sample = _snapped(self.flow, z[row], scale[row])[None]
            self.places.append(
                Place(z[row] if is_set else sample[0], scale[row], int(dimension[row]), sample, radius)
            )
            owner[row] = len(self.places) - 1
            claim(owner[row])
        return np.maximum(owner, -1)

    def _is_full(self, for_sets: bool) -> bool:
        if for_sets and sum(place.dimension > 0 for place in self.places) >= MOST_SETS:
            return True
        return len(self.places) >= MOST_POINTS


def find_points(flow: Flow, seeds: Array, rate: RateAt | None = None) -> tuple[FixedPoint, ...]:
    """The distinct points and sets that the seeds (count, d) lead to; with a rate, judged under the map."""
    census = Census(flow)
    census.add(seeds)
    return classify(
        flow, [place.z for place in census.places], [place.members for place in census.places], rate
    )


@np.errstate(all="ignore")
def classify(
    flow: Flow, points: list[Array], samples: list[Array], rate: RateAt | None
) -> tuple[FixedPoint, ...]:
    """Judge each point, and its set by a sample of the members."""
    if not points:
        return ()
    z = np.concatenate([points, *samples])
    ends = np.cumsum([len(points), *map(len, samples)])
    distinct, back = np.unique(z, axis=0, return_inverse=True)
    verdict = judge(flow, distinct, None if rate is None else np.broadcast_to(rate(distinct), len(distinct)))
    back, kinked = back.ravel(), _irregular(flow, distinct)[1]
    stability = np.where(kinked, Stability.MARGINAL.value, verdict.stability)[back]
    multipliers, growth, dimension = (
        None if rate is None else verdict.multipliers,
        verdict.growth,
        verdict.dimension,
    )
    layout: Any = flow.layout
    return tuple(
        FixedPoint(
            layout.unpack(point),
            point,
            _across(stability[start:end][dimension[back[start:end]] == dimension[row]]),
            int(dimension[row]),
            verdict.eigenvalues[row],
            None if multipliers is None else multipliers[row],
            float(growth[row]),
            sample,
            stability[start:end],
            not kinked[row],
        )
        for point, sample, row, start, end in zip(points, samples, back, ends, ends[1:], strict=False)
    )


def _across(stability: NDArray[np.str_]) -> Stability:
    """A set's stability. Marginal members are where it changes, or ends, and do not count on their own."""
    seen = set(map(Stability, stability)) - {Stability.MARGINAL}
    return Stability.MIXED if len(seen) > 1 else next(iter(seen), Stability.MARGINAL)


def _snapped(flow: Flow, z: Array, scale: Array) -> Array:
    """A multiple root is found to a few digits, so small entries are zeros if the point stays fixed."""
    tidy = np.where(np.abs(z) <= 1e-3 * scale, 0.0, z)
    return tidy if newton(flow, tidy, steps=1).converged else z


def _first_alike(z: Array, scale: Array) -> Index:
    first = np.full(len(z), -1)
    for row in range(len(z)):
        if first[row] < 0:
            first[(first < 0) & (length((z - z[row]) / scale[row]) <= SAME)] = row
            first[row] = row
    return first


def _irregular(flow: Flow, z: Array) -> tuple[Flags, Flags]:
    """Where the Jacobian is far larger than a little way off, and where it jumps."""
    local = linearise(flow, z)
    steps = np.array([PROBE, 1e-10, -1e-10])[:, None, None] * local.scale * generic(z.shape[-1])
    away, *beside = flow.jacobian(z + steps) * (local.scale[:, None] / local.terms[..., None])
    steep = np.abs(local.matrix).max((-2, -1)) > 1e3 * np.abs(away).max((-2, -1))
    return steep, ~(np.abs(beside - local.matrix).max((0, -2, -1)) < 1e-2)
