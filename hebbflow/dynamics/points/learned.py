"""The learned solutions: the fixed points whose unit i lies along eigenvector i."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.points.aligned import AlignedFlow, axes, learned_order, start_lengths
from hebbflow.dynamics.points.flow import Array, Flags, length
from hebbflow.dynamics.points.lengths import unit_lengths
from hebbflow.dynamics.points.reached import reached_points
from hebbflow.dynamics.points.spreading import ALIGNED, MOST, aligned_points
from hebbflow.dynamics.points.verdict import Verdict, judge
from hebbflow.errors import HebbflowError, require_memory
from hebbflow.results import JSON_FORMAT, Result, Summary, Table, jsonable

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

RateOf = Array | float | Callable[[Array], Array] | None


@dataclass(frozen=True, repr=False, eq=False)
class Solutions(Result):
    """The learned solutions in each cell of a model's batch, smallest first, without copies by sign."""

    model: Model
    z: Array  # (solutions, *batch, d), NaN where a cell has fewer
    notes: tuple[str, ...] = ()

    @property
    def exists(self) -> Flags:
        return np.asarray(np.isfinite(self.z).all(-1))

    @property
    def states(self) -> list[dict[str, Array]]:
        """Each solution as {state: value}, which serves as a start."""
        return [
            self.model.layout.unpack(z) for z, there in zip(self.z, self.exists, strict=True) if there.any()
        ]

    def best(self, eta: RateOf = None) -> tuple[Array, Verdict]:
        """In each cell a stable solution, or else a marginal one, or else the least unstable.

        With `eta` that is under the map. It may be a function of the state, and may add axes to the batch.
        """
        best, verdict = self._judged(self.z[0], eta)
        for z, exists in zip(self.z[1:], self.exists[1:], strict=True):
            unsettled = _any_along_new_axes(~verdict.stable, exists.shape)
            if (exists & unsettled).any():
                other, rival = self._judged(np.where(unsettled[..., None], z, np.nan), eta)
                weaker = verdict.unstable & (~rival.unstable | (rival.growth < verdict.growth))
                wins = exists & ~verdict.stable & (rival.stable | weaker)
                best, verdict = np.where(wins[..., None], other, best), _either(wins, rival, verdict)
        return best, verdict

    def _judged(self, z: Array, eta: RateOf) -> tuple[Array, Verdict]:
        return z, judge(self.model, z, eta(z) if callable(eta) else eta)

    def summary(self) -> Summary:
        title = f"Learned solutions of {self.model.rule.name}"
        if self.model.batch:
            facts = {"cells": math.prod(self.model.batch), "with a solution": int(self.exists[0].sum())}
            return Summary(title, facts, notes=self.notes)
        rows = [
            [entry[key] for key in ("stability", "dimension", "growth", "state")] for entry in self._entries()
        ]
        tables = [Table(["flow", "dimension", "growth rate", "state"], rows)] if rows else []
        return Summary(title, {"solutions": len(rows)}, tables, self.notes)

    def to_dict(self) -> dict[str, Any]:
        return dict(jsonable({"format": JSON_FORMAT, "solutions": self._entries(), "notes": self.notes}))

    def arrays(self) -> dict[str, Any]:
        return dict(self.model.layout.unpack(self.z))

    def _entries(self) -> list[dict[str, Any]]:
        verdict = judge(self.model, self.z)
        return [
            {
                "state": state,
                "stability": np.where(self.exists[index], verdict.stability[index], "none"),
                "dimension": verdict.dimension[index],
                "growth": verdict.growth[index],
                "eigenvalues": verdict.eigenvalues[index],
            }
            for index, state in enumerate(self.states)
        ]


def learned_solutions(model: Model, *, start: Any = None, rng: Any = 0) -> Solutions:
    """The fixed points that the rule is meant to learn. Where a unit's length is free it is the start's.

    For a rule that does not say what it learns, this is the point that the flow reaches from the start.
    """
    first = one_start(model, start, rng)
    with np.errstate(all="ignore"):
        if model.rule.learns is None:
            z, undecided = reached_points(model, first)
            notes = ["the rule does not say what it learns, so this is the point that the flow reaches."]
            if undecided:
                notes.append(f"in {undecided} cells the flow was still moving when its steps ran out.")
            return Solutions(model, z[None], tuple(notes))
        if model.source is None:
            raise HebbflowError(f"a rule that learns {model.rule.learns} needs an input to learn them from")
        return solutions_along(model, learned_order(model), first)


def one_start(model: Model, start: Any, rng: Any) -> Array:
    """The start's coordinates. A start that depends on what is varied is taken from the first cell."""
    first = model.select(0).start(rng, start)
    if first.ndim > 1:
        raise HebbflowError(f"give one start, not {len(first)}")
    return first


def solutions_along(model: Model, order: Sequence[int], start: Array) -> Solutions:
    """The fixed points that have unit i along eigenvector `order[i]`."""
    shape = model.weights(start).shape[-2:]
    frame = axes(model, order)
    if shape[0] != model.n or not len(frame.lead):
        raise HebbflowError("this rule has no weights on its input, so leave out its line learns = ...")
    if shape[1] > model.n:
        raise HebbflowError(f"{shape[1]} units cannot each take one of {model.n} eigenvectors: lower m")
    free, notes = start_lengths(model, frame, start), []
    if (lengths := unit_lengths(model, frame, free)) is not None:
        choices = _choices(len(lengths), frame.size)
        require_memory(
            3 * len(choices) * math.prod(model.batch) * len(start), "the solutions", "use a coarser grid"
        )
        z = np.stack([np.choose(choice, lengths) for choice in choices]) @ frame.patterns
        cut = len(choices) < len(lengths) ** frame.size
    else:
        flow = AlignedFlow(model, frame)
        z = aligned_points(flow, order, free, by_flow=True)
        cut = len(z) == MOST
        if not flow.is_invariant():
            notes.append(
                "this rule and input do not keep units exactly along eigenvectors, "
                f"so they count from a cosine of {ALIGNED}."
            )
    if cut:
        notes.append(f"the units' lengths combine in too many ways, so only {len(z)} solutions are listed.")
    z = np.take_along_axis(z, length(z).argsort(0, kind="stable")[..., None], 0)
    z = z[: np.isfinite(z).all(-1).sum(0).max()]
    return Solutions(model, z if len(z) else np.full((1, *z.shape[1:]), np.nan), tuple(notes))


def _choices(roots: int, units: int) -> list[tuple[int, ...]]:
    """Which of its lengths each unit takes: all ways, or if they are too many, those that change once."""
    if roots**units <= MOST:
        return list(itertools.product(range(roots), repeat=units))
    pairs = itertools.product(range(roots), repeat=2)
    return sorted({(a,) * cut + (b,) * (units - cut) for a, b in pairs for cut in range(units)})


def _any_along_new_axes(flags: Flags, shape: tuple[int, ...]) -> Flags:
    """Reduce flags on a broadcast of `shape` back to it."""
    flags = np.asarray(flags.any(tuple(range(flags.ndim - len(shape)))))
    return np.asarray(flags.any(tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True))


def _either(choice: Flags, first: Verdict, second: Verdict) -> Verdict:
    return Verdict(
        np.where(choice[..., None], first.eigenvalues, second.eigenvalues),
        np.where(choice[..., None], first.transverse, second.transverse),
        np.where(choice[..., None], first.tolerance, second.tolerance),
        None if first.eta is None or second.eta is None else np.where(choice, first.eta, second.eta),
    )
