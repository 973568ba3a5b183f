"""The fixed point from which a branch sets out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from hebbflow.dynamics.grids import RATE
from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.points.learned import learned_solutions
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.points.verdict import judge
from hebbflow.dynamics.runs.status import Form
from hebbflow.dynamics.stability.continuation import End, trace
from hebbflow.dynamics.stability.family import Family
from hebbflow.errors import HebbflowError

NEAR = 0.05
"""The relative distance within which a given start names a fixed point, as one typed to two digits does."""

INSIDE = (1e-6, 1e-4, 1e-2)
"""How far into the range a branch may begin, as shares of it, if its first point is a bifurcation."""


@dataclass(frozen=True, eq=False)
class Beginning:
    z: Array
    p: float
    dimension: int
    is_degenerate: bool
    notes: tuple[str, ...]


def beginning(family: Family, low: float, high: float, start: Any) -> Beginning:
    """The fixed point that `start` names, or else the learned solution, at the first value."""
    named = None if start is None else _named(family, low)
    z, notes = _learned(family, low) if named is None else (named, ())
    if z is None:
        raise HebbflowError(_absent(family, low, high))
    if start is not None and named is None:
        notes = ("the start is not at a fixed point, so this is the branch of the learned solution.", *notes)
    first = _judged(family, z, low, notes)
    if not first.is_degenerate or family.name == RATE:
        return first
    # At a bifurcation neither the way on nor the dimension of the set is that of the branch.
    widest = max(family.breadth, abs(low))
    for p in low + np.array(INSIDE) * np.clip(high - low, -widest, widest):
        root = newton(family.at(np.array([p])), z[None])
        inner = root.z[0] if root.distance[0] <= NEAR else None
        if named is None and (learned := _learned(family, p)[0]) is not None:
            inner = learned
        note = (
            f"{family.name} = {low:g} is itself a bifurcation, so the branch begins just inside, at {p:.8g}."
        )
        if (
            inner is None
            or (second := _judged(family, inner, float(p), (*notes, note))).dimension == first.dimension != 0
        ):
            return first
        if second.dimension or not second.is_degenerate:
            return second if first.dimension or not second.is_degenerate else first
    return first


def _judged(family: Family, z: Array, p: float, notes: tuple[str, ...]) -> Beginning:
    verdict = judge(family.at(np.array([p])), z[None])
    is_singular = ~(np.abs(verdict.eigenvalues) > verdict.tolerance)
    return Beginning(z, p, int(verdict.dimension[0]), bool(is_singular.any()), notes)


def _learned(family: Family, p: float) -> tuple[Array | None, tuple[str, ...]]:
    model = family.at(np.array([p]))
    solutions = learned_solutions(model, start=family.asked.start)
    if not solutions.exists.any():
        return None, ()
    is_map = family.asked.form is Form.DDT
    z, verdict = solutions.best((lambda z: np.asarray(family.eta(np.append(z, p)[None]))) if is_map else None)
    if not verdict.stable.all():  # past a flip, the solution that the flow keeps is still the one to follow
        z = solutions.best()[0]
    return z.ravel(), solutions.notes


def _named(family: Family, p: float) -> Array | None:
    """The fixed point at the start: at the first value, or at the system's own and followed from there."""
    base, start = family.asked.grid.base, family.asked.start
    there, here = newton(family.at(np.array([p])), start[None]), newton(base, start)
    if family.name == RATE or here.distance > NEAR or there.distance[0] <= here.distance + 1e-9:
        return there.z[0] if there.distance[0] <= NEAR else None
    own = float(base.evaluate(base.expression(family.name), start).flat[0])
    first = _judged(family, here.z, own, ())
    curve = trace(family, first.z, own, p, first.dimension)
    if curve.end is not End.ARRIVED:
        raise HebbflowError(
            f"the start is a fixed point at {family.name} = {own:g}, but its branch does not reach {p:g}: "
            f"begin the range at {own:g}"
        )
    return np.asarray(curve.final[:-1])


def _absent(family: Family, low: float, high: float) -> str:
    values = np.linspace(low, high, 33)
    found = learned_solutions(family.at(values), start=family.asked.start).exists.any(0)
    problem = (
        "there is no learned solution"
        if family.asked.grid.base.rule.learns
        else "the flow reaches no fixed point from its start"
    )
    if not found.any():
        return (
            f"{problem} at {family.name} = {low:g}, nor at 32 other values up to {high:g}: "
            "choose another range, or give a fixed point as the start"
        )
    last = values[np.broadcast_to(found, values.shape)][-1]
    mend = f"begin the range there, as in {last:g}:{low:g}"
    return f"{problem} at {family.name} = {low:g}. There is one at {last:g}: {mend}"
