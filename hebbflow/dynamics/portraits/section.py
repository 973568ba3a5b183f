"""A line, plane or three-dimensional space within a system's states, and the flow seen on it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hebbflow.dynamics.points.census import Census
from hebbflow.dynamics.points.flow import Array, Flags, Flow, RateAt, length, times
from hebbflow.dynamics.points.newton import is_fixed, newton
from hebbflow.dynamics.points.point import FixedPoint, classify
from hebbflow.dynamics.points.scales import generic, membership, plain_scale
from hebbflow.dynamics.points.sets import is_ordered
from hebbflow.dynamics.points.verdict import Stability

ON_SECTION = 1e-6
"""The relative distance within which a fixed point lies on the section."""

_LIKELY = 3  # the first seeds, which are the likeliest to be fixed as they stand


@dataclass(frozen=True, eq=False)
class Section:
    """The states origin + c @ basis. As a flow in c, it has the part of the field that lies along it."""

    flow: Flow
    basis: Array  # (axes, d), orthonormal
    origin: Array  # orthogonal to the basis
    labels: tuple[str, ...]

    @staticmethod
    def through(flow: Flow, z: Array, basis: Array, labels: tuple[str, ...]) -> Section:
        origin = z - z @ basis.T @ basis
        return Section(
            flow, basis, np.where(np.abs(origin) <= 1e-14 * plain_scale(flow, z), 0.0, origin), labels
        )

    @property
    def layout(self) -> Section:
        return self

    @property
    def size(self) -> int:
        return len(self.basis)

    @cached_property
    def slices(self) -> dict[str, slice]:
        """Axes of one state share a scale."""
        states = (np.abs(self.basis) @ membership(self.flow)).argmax(-1)
        if (states == states[0]).all():
            return {"all": slice(0, self.size)}
        return {label: slice(axis, axis + 1) for axis, label in enumerate(self.labels)}

    @property
    def is_whole(self) -> bool:
        return self.size == len(self.origin)

    def lift(self, c: Array) -> Array:
        return np.asarray(self.origin + c @ self.basis)

    def project(self, z: Array) -> Array:
        return np.asarray(z @ self.basis.T)

    def field(self, c: Array) -> Array:
        return self.project(self.flow.field(self.lift(c)))

    def jacobian(self, c: Array) -> Array:
        if not hasattr(self.flow, "jvp"):
            return np.asarray(self.basis @ self.flow.jacobian(self.lift(c)) @ self.basis.T)
        model: Any = self.flow
        columns = model.jvp(self.lift(c), self.basis.reshape(self.size, *[1] * (c.ndim - 1), -1))
        return np.moveaxis(self.project(columns), 0, -1)

    def is_invariant(self, size: Array | float) -> bool:
        """Whether runs that start on the section stay on it."""
        field = np.nan_to_num(self.flow.field(self.lift(size * generic(8, self.size))))
        return bool(
            (length(field - times(self.basis.T, self.project(field))) <= 1e-9 * length(field).max()).all()
        )

    def fixed_points(self, seeds: Array, rate: RateAt | None) -> tuple[FixedPoint, ...]:
        """The whole system's fixed points on the section, with their stability in the whole system."""
        if self.is_whole:
            census = Census(self.flow)
            census.add(self.lift(seeds))
            found = [(place.z, place.members) for place in census.places]
        else:
            found = self._places(seeds)
        return self._judged([point for point, _ in found], [sample for _, sample in found], rate)

    def _places(self, seeds: Array) -> list[tuple[Array, Array]]:
        """Each point or set at which the section's own flow rests, as far as the whole system rests too."""
        census, kept = Census(self), []
        census.add(seeds)
        for place in census.places:
            roots, fixed = self._polished(self.lift(np.vstack([place.z, place.members])))
            if fixed[0] and fixed.mean() > 0.9:
                kept.append((roots[0], roots[1:][fixed[1:]]))
            else:  # the whole system rests only here and there
                kept += [(root, root[None]) for root in np.unique(roots[fixed], axis=0)]
        # Where the field along the section is only rounding, that search can lose a seed that was fixed.
        lifted = self.lift(seeds[:_LIKELY])
        for z in lifted[is_fixed(self.flow, lifted)]:
            if all(
                len(sample) == 1 and length(point - z) > ON_SECTION * length(lifted).max()
                for point, sample in kept
            ):
                kept.append((z, z[None]))
        return kept

    def _judged(
        self, points: list[Array], samples: list[Array], rate: RateAt | None
    ) -> tuple[FixedPoint, ...]:
        """Sample a curve more finely where its stability changes, so that the picture shows the place."""
        found = classify(self.flow, points, samples, rate)
        for index, point in enumerate(found):
            if point.stability == Stability.MIXED and is_ordered(members := point.members):
                changes = np.flatnonzero(point.member_stability[1:] != point.member_stability[:-1])
                between = np.linspace(members[changes], members[changes + 1], 100, axis=1)[:, 1:-1]
                root = newton(self.flow, between.reshape(-1, members.shape[-1]))
                places = np.repeat(changes + 1, between.shape[1])[root.converged]
                samples[index] = np.insert(members, places, root.z[root.converged], axis=0)
        is_finer = any(sample is not point.members for sample, point in zip(samples, found, strict=True))
        return classify(self.flow, points, samples, rate) if is_finer else found

    def _polished(self, z: Array) -> tuple[Array, Flags]:
        root = newton(self.flow, z, steps=3)
        return root.z, root.distance <= ON_SECTION
