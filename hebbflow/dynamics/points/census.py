"""The distinct fixed points and sets of them that some guesses lead to, for any flow."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field

import numpy as np

from hebbflow.dynamics.points import sets
from hebbflow.dynamics.points.flaws import flaws
from hebbflow.dynamics.points.flow import Array, Flags, Flow, Index, RateAt, chunks, length
from hebbflow.dynamics.points.newton import RESIDUAL, newton
from hebbflow.dynamics.points.point import FixedPoint, classify
from hebbflow.dynamics.points.scales import generic, linearise
from hebbflow.dynamics.points.symmetry import Mirrors
from hebbflow.dynamics.points.turns import Turns
from hebbflow.dynamics.points.verdict import judge

SAME, SAME_IF_DEGENERATE = 1e-7, 2e-2
"""Relative distances within which two points are one. A multiple root has only a few good digits."""

MOST_POINTS, MOST_SETS = 2000, 64
"""Places that a census holds, each with its copies by sign."""

_FAR = 1e3  # times the size of the largest attractor, or 1
_UNCLAIMED, _NOWHERE = -1, -2


@dataclass(eq=False)
class Place:
    """Where a point or a set is, before its stability is asked."""

    z: Array
    scale: Array
    dimension: int
    members: Array
    copies: Array  # (count, d): the signs that make each, the first being the place itself
    attracts: bool  # under the flow, at z
    degenerate: bool
    blur: float  # the relative distance from z within which the residual cannot place the root
    is_orbit: bool  # whether this is a set that rotations of the units sweep out
    extensions: list[Array] = field(default_factory=list)  # samples of the set from beyond `members`

    @property
    def is_set(self) -> bool:
        return self.is_orbit or len(self.members) > 1

    @property
    def is_lost(self) -> bool:
        """Whether this is a set that the walks could hardly follow."""
        is_closed = self.dimension == 1 and self.is_set and (self.members[0] == self.members[-1]).all()
        reach = length((self.members - self.z) / self.scale).max()
        is_known = is_closed or self.is_orbit
        return bool(self.dimension and self.z.any() and not is_known and reach < sets.STRIDE / 2)

    @functools.cached_property
    def is_line(self) -> bool:
        return bool(np.linalg.matrix_rank((self.members - self.z) / self.scale, rtol=1e-9) == 1)


@dataclass
class Census:
    """With `mirrors`, a place stands for all its copies."""

    flow: Flow
    mirrors: Mirrors = field(default_factory=Mirrors)
    most_walks: int = MOST_SETS  # along sets other than lines, which are cheap
    turns: Turns | None = None
    places: list[Place] = field(default_factory=list)
    overflowed: bool = False
    refusals: set[str] = field(default_factory=set)  # where roots were left out that may be true ones

    @np.errstate(all="ignore")
    def add(self, guesses: Array) -> Index:
        """The index of the place that each guess leads to, or -1. The first to arrive stands for a set."""
        root = newton(self.flow, guesses)
        owner = np.full(len(guesses), -1)
        if not len(found := np.flatnonzero(root.converged)):
            return owner
        found = found[np.argsort(root.distance[found] > SAME, kind="stable")]  # an exact guess is tidiest
        z, scale = self._sharpened(root.z[found])
        first = _first_alike(z, scale)
        distinct = np.flatnonzero(first == np.arange(len(z)))
        owners = np.full(len(z), -1)
        owners[distinct] = self._place(z[distinct], scale[distinct])
        owner[found] = owners[first]
        return owner

    def classify(self, rate: RateAt | None) -> tuple[FixedPoint, ...]:
        """Each place with its stability, under the map if there is a rate."""
        points, samples = [place.z for place in self.places], [place.members for place in self.places]
        return classify(self.flow, points, samples, rate, [place.dimension for place in self.places])

    def _sharpened(self, z: Array) -> tuple[Array, Array]:
        """The roots and their scales. An entry that is within a root's own error of 0 is tried at 0.

        That error is the residual over the least singular value: 1e-5 or more at a triple root.
        """
        basis, (scale, singular) = self.mirrors.basis, self._conditioning(z)
        error = np.minimum(100 * RESIDUAL / singular[:, :1], SAME_IF_DEGENERATE)
        entries = basis.enter(z)
        doubtful = np.abs(entries) <= error * scale
        if len(rows := np.flatnonzero((doubtful & (np.abs(entries) > 1e-14 * scale)).any(-1))):
            root = newton(self.flow, basis.leave(np.where(doubtful, 0.0, entries)[rows]), steps=8)
            near = np.abs(basis.enter(root.z - z[rows]) / scale[rows]).max(-1) <= 2 * error[rows, 0]
            z[rows[near & root.converged]] = root.z[near & root.converged]
        return np.where(np.abs(z) <= 1e-14 * scale, 0.0, z), scale

    def _conditioning(self, z: Array) -> tuple[Array, Array]:
        """Each root's scale, and the singular values of its scaled Jacobian, least first."""
        scale, singular = np.ones_like(z), np.ones_like(z)
        for rows, _ in chunks(self.flow, z, (len(z),)):
            local = linearise(self.flow, z[rows])
            scale[rows] = local.scale
            singular[rows] = np.linalg.svd(np.nan_to_num(local.matrix), compute_uv=False)[:, ::-1]
        return scale, singular

    def _place(self, z: Array, scale: Array) -> Index:
        owner, keys = np.full(len(z), _UNCLAIMED), self._key(z)
        for index, place in enumerate(self.places):
            if not place.is_set:
                owner[self._at(place, z, keys, SAME)] = index
        if len(rows := np.flatnonzero(owner == _UNCLAIMED)):
            owner[rows] = self._judge_and_place(z[rows], scale[rows], keys[rows])
        return owner

    def _judge_and_place(self, z: Array, scale: Array, keys: Array) -> Index:
        verdict = judge(self.flow, z)
        dimension, attracts, at_origin = verdict.dimension, verdict.stable, np.asarray(~z.any(-1))
        singular = verdict.transverse & (np.abs(verdict.eigenvalues) <= verdict.tolerance)
        degenerate = np.asarray(singular.any(-1))
        # Sets often cross at the origin, which then belongs to no one of them.
        is_set = (dimension > 0) & ~(at_origin & degenerate)
        # Where the field has a pole, as when a matrix that it inverts is singular, nothing is fixed.
        moving, steep, kinked, loose = flaws(self.flow, z)
        is_pole = steep & (kinked | degenerate) | loose & (degenerate | is_set)
        # A field that dies away at infinity seems to have singular points out there.
        sizes = [
            *length(z[attracts & ~moving]),
            *(length(place.z) for place in self.places if place.attracts),
        ]
        is_astray = (
            (degenerate | is_set) & ~attracts & (length(z) > _FAR * (max(1, *sizes) if sizes else np.inf))
        )
        swept = np.zeros_like(dimension) if self.turns is None else self.turns.dimension(z / scale)
        owner = np.where(moving, _NOWHERE, _UNCLAIMED)
        for where, refused in {
            "where the field is too steep to tell a fixed point from a pole": is_pole,
            "far out, where a singular point cannot be told from a field that dies away": is_astray,
            "where rounding hides the set that rotations of the units sweep out": dimension < swept,
        }.items():
            if (refused & (owner == _UNCLAIMED)).any():
                self.refusals.add(where)
            owner[refused] = _NOWHERE
        across = self._conditioning(z)[1][np.arange(len(z)), np.minimum(dimension, z.shape[-1] - 1)]
        blur = np.clip(RESIDUAL / across, SAME, SAME_IF_DEGENERATE)

        def claim(index: int) -> None:
            place, free = self.places[index], owner == _UNCLAIMED
            if place.is_set:
                rows = np.flatnonzero(free & is_set & (dimension == place.dimension))
                owner[rows[self._on(place, z[rows])]] = index
                return
            rows = self._at(place, z, keys, np.where(is_set, SAME, np.minimum(blur, place.blur)))
            if place.degenerate:
                near = self._at(place, z, keys, SAME_IF_DEGENERATE)
                rows = np.union1d(rows, near[degenerate[near] & ~is_set[near]])
            owner[rows[free[rows]]] = index

        for index, place in enumerate(self.places):
            if place.is_set or place.degenerate or place.blur > SAME:
                claim(index)
        for row in np.lexsort([verdict.unstable, at_origin & (dimension > 0)]):
            if owner[row] != _UNCLAIMED:
                continue
            if dimension[row] and not is_set[row] and len(through := self._sets_through(z[row])) == 1:
                owner[row] = through[0]
                continue
            if not at_origin[row] and self._is_full(is_set[row], attracts[row]):
                self.overflowed = True
                continue
            sample = z[row, None]
            if is_set[row]:
                sample = sets.members(self.flow, z[row], scale[row], dimension[row])
            place = Place(
                z[row],
                scale[row],
                int(dimension[row]),
                sample,
                copies=np.ones((1, z.shape[-1])),
                attracts=attracts[row],
                degenerate=degenerate[row],
                blur=blur[row],
                is_orbit=bool(0 < swept[row] == dimension[row]),
            )
            owner[row] = self._enter(place)
            claim(owner[row])
        return np.maximum(owner, -1)

    def _enter(self, place: Place) -> int:
        """Add the place with its copies, unless it is more of a set that is known."""
        if not place.is_set:
            place.copies = self.mirrors.copies(place.z, place.scale)
        else:
            spread = place.z[None] if place.is_orbit else sets.spread_out(place.members, place.scale)
            for index, known in enumerate(self.places):
                # Sets that only cross share one of these at most.
                if known.is_set and known.dimension == place.dimension and self._on(known, spread).sum() > 1:
                    known.extensions.append(place.members)
                    return index
            # The first point may be where the set crosses its own copy.
            ordinary = spread[min(1, len(spread) - 1)]
            place.copies = self.mirrors.copies(ordinary, place.scale, functools.partial(self._on, place))
        self.places.append(place)
        return len(self.places) - 1

    def _sets_through(self, z: Array) -> list[int]:
        """The places whose sets hold z, once for each copy."""
        holders = [i for i, place in enumerate(self.places) if place.is_set and self._on(place, z[None])[0]]
        return [index for index in holders for _ in self.places[index].copies]

    def _key(self, z: Array) -> Array:
        """A number that copies share, and that changes by no more than the state does."""
        return np.asarray(np.abs(self.mirrors.basis.enter(z)) @ np.abs(generic(z.shape[-1])))

    def _at(self, place: Place, z: Array, keys: Array, radius: Array | float) -> Index:
        """The rows of z that are this point or a copy."""
        rows = np.flatnonzero(np.abs(keys - self._key(place.z)) <= radius * place.scale.max())
        if not len(rows):
            return rows
        offsets = z[rows, None] - self.mirrors.apply(place.copies, place.z)
        return np.asarray(
            rows[length(offsets / place.scale).min(-1) <= np.broadcast_to(radius, len(z))[rows]]
        )

    def _on(self, place: Place, z: Array) -> Flags:
        """Which rows of z lie on this set or a copy."""
        if place.is_orbit and self.turns is not None:
            images = self.mirrors.apply(place.copies[:, None], z) / place.scale
            return np.asarray((self.turns.distance(images, place.z / place.scale) <= place.blur).any(0))
        on, enter = np.zeros(len(z), dtype=bool), self.mirrors.basis.enter
        # An entry that is 0 all over the set rules most points out, with no walk.
        absent = (np.abs(enter(place.members)) <= 1e-12 * place.scale).all(0)
        units = sets.units_at(z, place.scale) * (SAME_IF_DEGENERATE if place.degenerate else 10 * SAME)
        possible = (np.abs(enter(z)) <= units)[:, absent].all(-1)
        for sample in place.members, *place.extensions:
            if len(rows := np.flatnonzero(possible & ~on)):
                images = self.mirrors.apply(place.copies[:, None], z[rows]).reshape(-1, z.shape[-1])
                held = sets.lie_on(self.flow, images, sample, place.scale, place.dimension)
                on[rows] = held.reshape(-1, len(rows)).any(0)
        return on

    def _is_full(self, for_sets: bool, attracts: bool) -> bool:
        """What attracts has room of its own, so that saddles cannot crowd it out."""
        if not for_sets and len(self.places) < MOST_POINTS:
            return False
        rivals = [place for place in self.places if place.attracts == attracts and place.is_set == for_sets]
        if for_sets:
            walks = sum((not place.is_line) + len(place.extensions) for place in rivals)
            return walks >= self.most_walks or len(rivals) >= MOST_SETS
        return len(rivals) >= MOST_POINTS


def _first_alike(z: Array, scale: Array) -> Index:
    first, keys = np.full(len(z), -1), z @ generic(z.shape[-1])
    for row, reach in enumerate(SAME * scale.max(-1)):
        if first[row] < 0:
            near = np.flatnonzero((first < 0) & (np.abs(keys - keys[row]) <= reach))
            first[near[length((z[near] - z[row]) / scale[row]) <= SAME]] = row
            first[row] = row
    return first
