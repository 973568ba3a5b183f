"""A rule's fixed points as a result: in order, with copies grouped, and with what qualifies the list."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.points.flow import Array, Spectrum, length
from hebbflow.dynamics.points.point import FixedPoint
from hebbflow.dynamics.points.scales import state_scale
from hebbflow.dynamics.points.symmetry import Eigenbasis, unsigned
from hebbflow.dynamics.points.verdict import Stability
from hebbflow.results import JSON_FORMAT, Result, Summary, Table, jsonable, show

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

ALIKE = 1e-4
"""The relative difference within which two states, or two spectra, are copies in a table."""

_ORDER = (Stability.STABLE, Stability.MIXED, Stability.MARGINAL, Stability.UNSTABLE)
_ROWS = 40


@dataclass(frozen=True, repr=False, eq=False)
class FixedPoints(Result):
    """A sequence of fixed points, the stable ones first."""

    model: Model
    groups: tuple[tuple[FixedPoint, ...], ...]  # copies that differ only by signs or order
    eta: str | None  # the map's rate; None for the flow
    searched: Mapping[str, int]
    doubts: tuple[str, ...]  # reasons to think that some are missing

    @cached_property
    def points(self) -> tuple[FixedPoint, ...]:
        return tuple(point for group in self.groups for point in group)

    def __iter__(self) -> Iterator[FixedPoint]:
        return iter(self.points)

    def __len__(self) -> int:
        return sum(map(len, self.groups))

    def __getitem__(self, index: int) -> FixedPoint:
        return self.points[index]

    @property
    def counts(self) -> dict[str, int]:
        found = [point.stability for point in self]
        return {stability.value: found.count(stability) for stability in _ORDER if stability in found}

    @property
    def notes(self) -> tuple[str, ...]:
        doubts = (
            "; ".join(self.doubts) or "it comes from a search, though nothing suggests that any is missing"
        )
        notes = [f"the list may be incomplete: {doubts}."]
        if not all(point.smooth for point in self):
            notes.append(
                "where the field has no derivative the Jacobian cannot decide, and a point is marginal."
            )
        if any(point.dimension for point in self):
            notes.append("a set is shown by one member, and its stability is judged along the whole set.")
        return tuple(notes)

    def summary(self) -> Summary:
        form = "flow" if self.eta is None else f"map, eta = {self.eta}"
        facts = {
            "found": ", ".join(f"{count} {name}" for name, count in self.counts.items()) or "none",
            "starts": ", ".join(f"{count} {where}" for where, count in self.searched.items()),
        }
        rows = [
            [group[0].stability, group[0].dimension, len(group), self.describe(group[0]), _spectrum(group[0])]
            for group in self.groups[:_ROWS]
        ]
        header = [
            "stability",
            "dimension",
            "copies",
            "state",
            "eigenvalues" if self.eta is None else "multipliers",
        ]
        cut = [f"the table leaves out {len(self.groups) - _ROWS} rows, which the JSON and CSV have."]
        notes = [*self.notes, *(cut if len(self.groups) > _ROWS else ())]
        title = f"Fixed points of {self.model.rule.name} ({form}, {show(dict(self.model.sizes))})"
        return Summary(title.replace(", )", ")"), facts, [Table(header, rows)] if rows else [], notes)

    def describe(self, point: FixedPoint) -> str:
        """The state, with columns in the input's space written in eigenvectors where that is short."""
        layout, scale = self.model.layout, state_scale(self.model, point.z)
        turned, parts = layout.matrices(_rounded(Eigenbasis.of(self.model).enter(point.z), scale)), []
        for name, value in layout.unpack(_rounded(point.z, scale)).items():
            rows, columns = self.model.rule.declared[name].kind.shape
            units, label = (turned[name].T, name) if rows == "n" else (turned[name], f"{name}'")
            if (rows == "n") != (columns == "n") and self.model.source and (units != 0).sum(-1).max() <= 3:
                text = ", ".join(map(_combination, units))
                parts.append(f"{label} = {text}" if len(units) == 1 else f"{label} = ({text})")
            else:
                parts.append(f"{name} = {show(value, 4) if np.any(value) else 0}")
        return ", ".join(parts)

    def to_dict(self) -> dict[str, Any]:
        entries = [
            point.to_dict() | {"group": index} for index, group in enumerate(self.groups) for point in group
        ]
        about = {"rule": self.model.rule.name, "form": "dct" if self.eta is None else "ddt", "eta": self.eta}
        found = {"fixed_points": entries, "counts": self.counts, "starts": self.searched, "notes": self.notes}
        return dict(jsonable({"format": JSON_FORMAT, **about, **self.model.sizes, **found}))

    def columns(self) -> dict[str, Any]:
        z = np.reshape([point.z for point in self], (-1, self.model.layout.size))
        return {
            "point.group": [index for index, group in enumerate(self.groups) for _ in group],
            "point.stability": [point.stability.value for point in self],
            "point.dimension": [point.dimension for point in self],
            "point.growth": [point.growth for point in self],
            **dict(zip(self.model.layout.labels, z.T, strict=True)),
        }

    def arrays(self) -> dict[str, Any]:
        columns = {name: column for name, column in self.columns().items() if name.startswith("point.")}
        z = np.reshape([point.z for point in self], (-1, self.model.layout.size))
        return columns | {
            "point.eigenvalues": [point.eigenvalues for point in self],
            **self.model.layout.unpack(z),
        }


def in_groups(model: Model, points: Sequence[FixedPoint]) -> list[list[int]]:
    """Which points differ only by signs or order. Stable groups come first, and then the least unstable."""
    if not points:
        return []
    z = np.array([point.z for point in points])
    states, scale = unsigned(model, z), state_scale(model, z)
    spectra = np.nan_to_num([np.r_[np.sort(p.eigenvalues.real), np.sort(p.eigenvalues.imag)] for p in points])
    ranks = np.array([(_ORDER.index(p.stability), _ways_out(p), -p.dimension) for p in points])
    groups, left = [], np.ones(len(z), dtype=bool)
    for row in np.lexsort(ranks.T[1::-1]):
        if left[row]:
            slack = ALIKE * np.abs(spectra[row]) + 1e-7 * length(spectra[row])
            alike = np.flatnonzero(left & (np.abs(spectra[:, 0] - spectra[row, 0]) <= slack[0]))
            alike = alike[
                (ranks[alike] == ranks[row]).all(-1)
                & (length((states[alike] - states[row]) / scale[row]) <= ALIKE)
                & (np.abs(spectra[alike] - spectra[row]) <= slack).all(-1)
            ]
            groups.append(alike.tolist())
            left[alike] = False
    return groups


def _ways_out(point: FixedPoint) -> int:
    return int((point.eigenvalues.real > 0).sum())


def _rounded(values: Array, scale: Array) -> Array:
    return np.where(np.abs(values) <= 1e-8 * scale, 0.0, values)


def _combination(column: Array) -> str:
    terms = [
        f"{column[k]:+.4g} v{k + 1}".replace("+1 ", "+").replace("-1 ", "-") for k in np.flatnonzero(column)
    ]
    return " ".join(terms).removeprefix("+").replace(" +", " + ").replace(" -", " - ") or "0"


def _spectrum(point: FixedPoint, most: int = 6) -> str:
    """Those that decide stability first. A defective root's rounding does not show as an imaginary part."""
    values: Spectrum = point.eigenvalues if point.multipliers is None else point.multipliers
    if point.multipliers is not None:
        values = values[np.argsort(-np.abs(values), kind="stable")]
    texts = [
        f"{s.real + 0:.4g}" + (f"{s.imag:+.4g}i" if abs(s.imag) > 1e-4 * abs(s) else "")
        for s in values[:most]
    ]
    return ", ".join(texts + ["..."] * (len(values) > most))
