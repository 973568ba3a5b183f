"""The largest constant rate at which the averaged map keeps the learned solution, and the fastest."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import DENSE_LIMIT, Array, Spectrum
from hebbflow.dynamics.points.learned import learned_solutions
from hebbflow.dynamics.points.verdict import judge
from hebbflow.dynamics.stability.bifurcations import BifurcationKind, map_kind
from hebbflow.dynamics.stability.spectrum import critical_rates, transverse_eigenvalues
from hebbflow.errors import HebbflowError
from hebbflow.results import JSON_FORMAT, Result, Summary, jsonable


@dataclass(frozen=True, repr=False, eq=False)
class RateLimits(Result):
    """Rates for the map near the learned solution. They are None if no rate is shown to be stable."""

    model: Model
    largest: float | None = None
    """Every constant rate below this is stable."""
    kind: BifurcationKind | None = None
    """What happens at that rate."""
    fastest: float | None = None
    contraction: float | None = None
    """The factor by which the slowest disturbance shrinks in a step at the fastest rate."""
    z: Array | None = None
    notes: tuple[str, ...] = ()

    @property
    def state(self) -> dict[str, Array] | None:
        return None if self.z is None else self.model.layout.unpack(self.z)

    def summary(self) -> Summary:
        facts = self.model.size_facts
        if self.contraction is None:
            facts["stable rates"] = "none found"
        else:
            facts |= {
                "largest stable rate": f"{self.largest:.9g} ({self.kind})",
                "fastest rate": f"{self.fastest:.9g}",
                "error after a step": f"{self.contraction:.9g} of what it was, at the fastest rate",
            }
        return Summary(f"Constant rates for {self.model.rule.name}'s map", facts, notes=self.notes)

    def to_dict(self) -> dict[str, Any]:
        names = ("largest", "kind", "fastest", "contraction", "state", "notes")
        about = {"format": JSON_FORMAT, "rule": self.model.rule.name, "n": self.model.n, "m": self.model.m}
        return dict(jsonable(about | {name: getattr(self, name) for name in names}))


def rate_limits(model: Model, *, start: Any = None, rng: Any = 0) -> RateLimits:
    """The largest stable constant rate of the averaged map, and the rate at which it converges fastest.

    Both are local, so a far start or single samples may need less. `start` sets a norm that is free.
    """
    if model.batch:
        raise HebbflowError("the rates need one value of each parameter: use sweep for many")
    solutions = learned_solutions(model, start=start, rng=rng)
    notes = [*model.notes, *solutions.notes]
    if not solutions.exists.any():
        return RateLimits(model, notes=(*notes, "there is no learned solution, so no rate can keep it."))
    verdict = judge(model, solutions.z)
    if not (stable := np.flatnonzero(verdict.stable & solutions.exists)).size:
        reason = (
            "the learned solution is marginal for the flow, so its eigenvalues cannot tell."
            if (verdict.marginal & solutions.exists).any()
            else "the learned solution is unstable for the flow, and so for the map at every rate."
        )
        return RateLimits(model, notes=(*notes, reason))

    known = verdict.transverse & np.isfinite(verdict.eigenvalues)
    best = max(stable, key=lambda index: critical_rates(verdict.eigenvalues[index, known[index]]).min())
    s = verdict.eigenvalues[best, known[best]]
    if model.layout.size <= DENSE_LIMIT:
        s = transverse_eigenvalues(model, solutions.z[best, None], int(verdict.dimension[best]))[0][0]
    largest, critical = float(critical_rates(s).min()), s[critical_rates(s).argmin()]
    fastest = _fastest(s, largest)
    if verdict.dimension[best]:
        notes.append("the solution is one of a set, and the rates may differ along it, as with the norm.")
    if not np.isfinite(verdict.eigenvalues[best]).all():
        notes.append("the system is large, so only the ends of the Jacobian's spectrum were found.")
    return RateLimits(
        model,
        largest,
        map_kind(critical),
        fastest,
        float(np.abs(1 + fastest * s).max()),
        solutions.z[best],
        tuple(notes),
    )


def _fastest(s: Spectrum, largest: float) -> float:
    """The least of max |1 + eta s|, which is convex in eta: bisect on the slope of the largest."""
    low, high = 0.0, largest
    while high - low > 4 * math.ulp(high):
        eta = (low + high) / 2
        slowest = s[(2 * s.real + eta * np.abs(s) ** 2).argmax()]
        low, high = (eta, high) if slowest.real + eta * abs(slowest) ** 2 < 0 else (low, eta)
    return high
