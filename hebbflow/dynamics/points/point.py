"""A fixed point, or a set of them, with its verdict."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.points.flaws import flaws
from hebbflow.dynamics.points.flow import Array, Flow, RateAt, Spectrum
from hebbflow.dynamics.points.verdict import Stability, Verdict, judge
from hebbflow.results import jsonable, show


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


@np.errstate(all="ignore")
def classify(
    flow: Flow,
    points: list[Array],
    samples: list[Array],
    rate: RateAt | None,
    dimensions: list[int] | None = None,
) -> tuple[FixedPoint, ...]:
    """Judge each point, and its set by a sample of the members. `dimensions` are the sets', if known."""
    if not points:
        return ()
    z = np.concatenate([points, *samples])
    ends = np.cumsum([len(points), *map(len, samples)])
    distinct, first, back = np.unique(z, axis=0, return_index=True, return_inverse=True)
    known = None if dimensions is None else np.r_[dimensions, np.repeat(dimensions, np.diff(ends))][first]
    eta = None if rate is None else np.broadcast_to(rate(distinct), len(distinct))
    verdict = _tidied(judge(flow, distinct, eta, known))
    back, kinked = back.ravel(), flaws(flow, distinct).kinked
    stability = np.where(kinked, Stability.MARGINAL.value, verdict.stability)[back]
    multipliers = None if rate is None else verdict.multipliers
    growth, dimension = verdict.growth, verdict.dimension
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


def _tidied(verdict: Verdict) -> Verdict:
    """A real or imaginary part that cannot be told from zero is given as zero."""
    parts = verdict.eigenvalues.real, verdict.eigenvalues.imag
    real, imaginary = (np.where(np.abs(part) <= verdict.tolerance, 0.0, part) for part in parts)
    return dataclasses.replace(verdict, eigenvalues=real + 1j * imaginary)
