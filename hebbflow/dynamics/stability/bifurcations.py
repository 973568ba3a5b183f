"""The bifurcations on a curve of fixed points, named by how the eigenvalues cross and the curve turns."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.stability.continuation import Curve
from hebbflow.dynamics.stability.crossings import crossings
from hebbflow.dynamics.stability.family import Family
from hebbflow.dynamics.stability.spectrum import critical_rates, transverse_eigenvalues

REAL = 1e-6
"""A relative imaginary part that counts as rounding."""

SAME_PLACE = 1e-5
"""The arclength within which a turn and a zero eigenvalue are one fold."""

SAME_RATE = 1e-9
"""The relative difference within which two modes are lost at one rate."""

UPRIGHT = 1e-9
"""A slope of p along the curve that has no sign."""


class BifurcationKind(enum.StrEnum):
    FOLD = "fold"
    """The solution meets another, and both vanish."""
    BRANCH = "branch"
    """Another branch of fixed points crosses this one, as at a pitchfork."""
    HOPF = "hopf"
    """A complex pair of the flow's eigenvalues crosses the imaginary axis."""
    FLIP = "flip"
    """A multiplier of the map passes -1."""
    NEIMARK_SACKER = "neimark-sacker"
    """A complex pair of the map's multipliers crosses the unit circle."""


@dataclass(frozen=True, eq=False)
class Bifurcation:
    value: float
    kind: BifurcationKind
    multiplicity: int  # real eigenvalues, or complex pairs, that cross here
    eigenvalue: complex  # the crossing one, of the flow's Jacobian
    state: dict[str, Array]
    z: Array
    arclength: float
    turns_back: bool = False  # as at a fold, or at a pitchfork that is met along its side branch

    def to_dict(self) -> dict[str, Any]:
        names = ("value", "kind", "multiplicity", "turns_back", "eigenvalue", "state")
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return f"{self.kind} at {self.value:.10g}"


def bifurcations(
    family: Family, curve: Curve, dimension: int, s: Array
) -> tuple[list[Bifurcation], list[str]]:
    """Those along the curve in the order met, and notes on what could not be named."""
    found, is_whole = crossings(family, curve, dimension, s)
    is_map = family.eta(curve.origin[None]) is not None
    notes = ["too many eigenvalues lie near the edge of stability, so some crossings may be missing."]
    notes = [] if is_whole else notes

    def point(
        place: float, kind: BifurcationKind, count: int, eigenvalue: complex = 0j, turns: bool = False
    ) -> Bifurcation:
        z, layout = curve.piece(place)(place)[:-1], family.asked.grid.base.layout
        return Bifurcation(_value(curve, place), kind, count, eigenvalue, layout.unpack(z), z, place, turns)

    points, turns = [], list(_turns(curve))
    for crossing in found:
        if crossing.is_jump:
            notes.append(
                f"at {family.name} = {_value(curve, crossing.s):.8g} an eigenvalue jumps across the edge of "
                "stability: the rule is not smooth there, so this is no bifurcation with a name."
            )
            continue
        kinds = [_kind(*pair, is_map) for pair in zip(crossing.eigenvalues, crossing.drift, strict=True)]
        for kind in sorted(set(kinds)):
            count, eigenvalue = kinds.count(kind), crossing.eigenvalues[kinds.index(kind)]
            if kind in (BifurcationKind.HOPF, BifurcationKind.NEIMARK_SACKER):
                upper = complex(eigenvalue.real if is_map else 0, abs(eigenvalue.imag))
                points.append(point(crossing.s, kind, (count + 1) // 2, upper))
            elif kind is BifurcationKind.FLIP:
                points.append(point(crossing.s, kind, count, complex(eigenvalue.real)))
            elif near := [turn for turn in turns if abs(turn - crossing.s) < SAME_PLACE]:
                turns.remove(near[0])
                points.append(point(near[0], BifurcationKind.FOLD, count, turns=True))
            else:
                points.append(point(crossing.s, kind, count))
    # A turn at which no eigenvalue changes sign is a pitchfork, met along its side branch.
    inner = [turn for turn in turns if SAME_PLACE < turn < curve.pieces[-1].last - SAME_PLACE]
    points += [point(turn, BifurcationKind.BRANCH, 1, turns=True) for turn in inner]
    return sorted(points, key=lambda item: item.arclength), notes


def rate_bifurcations(model: Model, z: Array, dimension: int, first: float, last: float) -> list[Bifurcation]:
    """Those of the map at a fixed point as the rate goes from `first` to `last`: one for each damped mode."""
    (s,), (tolerance,) = transverse_eigenvalues(model, z[None], dimension)
    s = s[s.real < -100 * tolerance]
    s = s[np.argsort(critical_rates(s))]
    rates, (low, high) = critical_rates(s), sorted((first, last))
    inside = (rates > low * (1 + SAME_RATE)) & (rates < high * (1 - SAME_RATE))
    s, rates = s[inside], rates[inside]
    points = []
    for group in np.split(np.arange(len(s)), 1 + np.flatnonzero(rates[1:] > rates[:-1] * (1 + SAME_RATE))):
        kinds = [map_kind(root) for root in s[group]]
        for kind in sorted(set(kinds)):
            value, root, count = float(rates[group].mean()), s[group][kinds.index(kind)], kinds.count(kind)
            is_pair = kind is BifurcationKind.NEIMARK_SACKER
            upper, count = complex(root.real, abs(root.imag) * is_pair), (count + is_pair) // (1 + is_pair)
            points.append(
                Bifurcation(value, kind, count, upper, model.layout.unpack(z), z, abs(value - first))
            )
    return sorted(points, key=lambda item: item.arclength)


def map_kind(s: complex) -> BifurcationKind:
    """How the multiplier 1 + eta s of a damped mode leaves the unit circle."""
    return BifurcationKind.FLIP if abs(s.imag) <= REAL * abs(s) else BifurcationKind.NEIMARK_SACKER


def _value(curve: Curve, s: float) -> float:
    """p at this arclength. A value of 0 is found only to the rounding of the range."""
    piece = curve.piece(s)
    value = float(piece(s)[-1])
    return value if abs(value) > 1e-11 * piece.scale[-1] else 0.0


def _kind(s: complex, drift: float, is_map: bool) -> BifurcationKind:
    if abs(s) <= drift:
        return BifurcationKind.BRANCH
    return map_kind(s) if is_map else BifurcationKind.HOPF


def _turns(curve: Curve) -> Iterator[float]:
    """The arclengths at which p turns back."""
    from scipy.optimize import brentq

    s = np.array([np.linspace(piece.first, piece.last, 257) for piece in curve.pieces])
    slopes = np.array([piece.tangent(row)[:, -1] for piece, row in zip(curve.pieces, s, strict=True)])
    s, slopes = s[np.abs(slopes) > UPRIGHT], slopes[np.abs(slopes) > UPRIGHT]
    for i in np.flatnonzero(slopes[:-1] * slopes[1:] < 0):
        yield float(brentq(lambda place: curve.piece(place).tangent(place)[-1], s[i], s[i + 1], xtol=1e-14))
