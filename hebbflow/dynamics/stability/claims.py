"""A stated condition against the stability map: is it sufficient, and is it necessary?"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hebbflow.dynamics.grids import RATE, varied
from hebbflow.dynamics.points.flow import Array, Flags, length
from hebbflow.dynamics.points.verdict import Stability
from hebbflow.dynamics.runs.run import Run
from hebbflow.dynamics.runs.status import Form, Status
from hebbflow.dynamics.stability.cells import NONE, Cells
from hebbflow.dynamics.stability.confirmation import Cell, confirming_run
from hebbflow.dynamics.stability.question import Question
from hebbflow.errors import HebbflowError
from hebbflow.results import Table
from hebbflow.symbolic.declarations import ETA
from hebbflow.symbolic.operations import symbol
from hebbflow.symbolic.tree import Expr

EDGE = 1e-10
"""A cell lies on the claim's own boundary if a relative change of this size in its values can turn it."""

CLEAR = 2
"""The depth in cells from which a counterexample is well inside its region."""

MOST = 3
"""Counterexamples of each kind."""

TRIES = 6
"""Cells of each kind that are given a run."""


@dataclass(frozen=True, eq=False)
class Counterexample:
    """A cell where the claim is wrong, and the run that bears that out."""

    point: Mapping[str, float]
    refutes: str  # "sufficient" or "necessary"
    stability: str
    clearance: float  # cells to the nearest where the claim is right, or to the grid's edge
    run: Run

    @property
    def outcome(self) -> str:
        """What the run did, in words."""
        if self.stability == Stability.STABLE:
            return "returned to it"
        ending = {Status.CONVERGED: "settled elsewhere", Status.RUNNING: "moved away"}
        return ending.get(Status(str(self.run.status)), str(self.run.status))

    def to_dict(self) -> dict[str, Any]:
        run = {
            "outcome": self.outcome,
            "status": self.run.status,
            "learned": self.run.learned,
            "t": self.run.t[-1],
        }
        return {
            "point": self.point,
            "refutes": self.refutes,
            "stability": self.stability,
            "clearance": self.clearance,
            "run": run | {"start": self.run.model.layout.unpack(self.run.z[0])},
        }


@dataclass(frozen=True, eq=False)
class ClaimTest:
    """`sufficient` and `necessary` speak of the grid alone, and are None where it cannot tell."""

    text: str
    condition: Expr
    holds: Flags
    sufficient: bool | None
    necessary: bool | None
    counterexamples: tuple[Counterexample, ...]
    notes: tuple[str, ...]

    def facts(self) -> dict[str, object]:
        words = {True: "yes, on this grid", False: "no", None: "cannot tell"}
        return {"claim": self.text, "sufficient": words[self.sufficient], "necessary": words[self.necessary]}

    def tables(self) -> list[Table]:
        rows = [
            [item.refutes, *item.point.values(), item.stability, item.outcome]
            for item in self.counterexamples
        ]
        if not rows:
            return []
        return [
            Table(
                ["not", *self.counterexamples[0].point, "solution", "a run from near it"],
                rows,
                "Counterexamples",
            )
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "sufficient": self.sufficient,
            "necessary": self.necessary,
            "counterexamples": [item.to_dict() for item in self.counterexamples],
        }


@dataclass(frozen=True)
class Claim:
    text: str
    condition: Expr
    norms: Mapping[str, int]  # the names that stand for a unit's norm, and that unit


def read_claim(asked: Question, text: str) -> Claim:
    """A condition on the parameters, eigenvalues, eta and solution. As in `conditions`, r is a norm."""
    if not isinstance(text, str):
        raise HebbflowError('a claim is a condition as text, such as "alpha3 < 0"')
    model = asked.grid.base
    norms = {"r": 0} | {f"r{unit + 1}": unit for unit in range(model.weights(asked.start).shape[-1])}
    norms = {name: unit for name, unit in norms.items() if name not in model.rule.names}
    names = {name: symbol(name) for name in norms} | {RATE: ETA}
    condition = model.expression(text, "the claim", condition=True, names=names)
    if RATE in condition.symbols and asked.form is Form.DCT:
        raise HebbflowError('the claim uses eta, and the flow has no rate: use --form ddt or form="ddt"')
    return Claim(text.strip(), condition, {name: norms[name] for name in condition.symbols & norms.keys()})


def check_claim(asked: Question, claim: Claim, cells: Cells) -> ClaimTest:
    from scipy import ndimage

    grid = asked.grid
    holds = _holds(asked, claim, cells.z, grid.sparse)
    judged = grid.valid.copy()
    for name, shift in itertools.product(grid.names, (-EDGE, EDGE)):
        moved = {**grid.sparse, name: grid.sparse[name] * (1 + shift)}
        judged &= _holds(asked, claim, cells.z, moved) == holds
    stable, marginal = (cells.stability == name for name in (Stability.STABLE, Stability.MARGINAL))
    # A line of marginal cells is the true boundary. A patch of them is a region with no verdict.
    block = np.ones(np.minimum(grid.shape, 2), dtype=bool)
    undecided = ndimage.binary_opening(marginal, block) & judged

    notes, found = [], []
    verdicts: dict[str, bool | None] = {}
    for refutes, side, wrong in ("sufficient", holds, ~stable), ("necessary", ~holds, stable):
        against = side & wrong & judged & ~marginal
        examples = list(itertools.islice(_counterexamples(asked, cells, against, refutes), MOST))
        found += examples
        verdicts[refutes] = False if examples else None if (against | side & undecided).any() else True
        if against.any() and not examples:
            notes.append(
                f"in {against.sum()} cells the eigenvalues say that the claim is not {refutes}, "
                "but no run bore that out."
            )
        elif examples and max(item.clearance for item in examples) < CLEAR:
            notes.append(
                f"the claim fails to be {refutes} only in a thin strip: look there with a finer grid."
            )
        elif verdicts[refutes] is None:
            notes.append(f"the solution is marginal in a whole region, so the claim may not be {refutes}.")
    if not (holds & grid.valid).any():
        notes.append("the claim holds in no cell of this grid, so it is sufficient there for want of a test.")
    if not stable.any():
        notes.append("no cell of this grid is stable, so no claim can fail to be necessary there.")
    return ClaimTest(
        claim.text,
        claim.condition,
        holds & grid.valid,
        verdicts["sufficient"],
        verdicts["necessary"],
        tuple(found),
        tuple(notes),
    )


def _holds(asked: Question, claim: Claim, z: Array, values: Mapping[str, Array]) -> Flags:
    model = varied(asked.grid.base, values)
    with np.errstate(all="ignore"):
        others = {name: length(model.weights(z)[..., unit]) for name, unit in claim.norms.items()}
        if (eta := asked.eta(model, z, values.get(RATE))) is not None:
            others[RATE] = eta
        truth = model.evaluate(claim.condition, z, asked.start, **others)[..., 0, 0]
    return np.broadcast_to(truth, asked.grid.shape).astype(bool)


def _counterexamples(asked: Question, cells: Cells, against: Flags, refutes: str) -> Iterator[Counterexample]:
    """One from each region where the claim fails in its own way, as far inside it as a run confirms."""
    from scipy import ndimage

    regions = []
    for stability in (Stability.STABLE, NONE, Stability.UNSTABLE):
        labels, _ = ndimage.label(against & (cells.stability == stability), np.ones([3] * against.ndim))
        largest = np.argsort(-np.bincount(labels.ravel())[1:], kind="stable")[:MOST] + 1
        regions += [_inmost(labels == label) for label in largest]
    regions.sort(key=lambda region: -region[0][1])
    # Slivers add nothing beside a broad region.
    waiting = [region for region in regions if region[0][1] >= min(CLEAR, regions[0][0][1])]
    for _ in range(TRIES):
        if not waiting:
            return
        (cell, clearance), *others = waiting.pop(0)
        if (run := confirming_run(asked, cells, cell)) is not None:
            yield Counterexample(asked.grid.point(cell), refutes, str(cells.stability[cell]), clearance, run)
        elif others:
            waiting.append(others)


def _inmost(region: Flags) -> list[tuple[Cell, float]]:
    """A few cells of a region with their clearances: the inmost, then each the inmost of what is left."""
    from scipy import ndimage

    def depths(inside: Flags) -> Array:
        margins = [(int(count > 1),) * 2 for count in inside.shape]
        padded = ndimage.distance_transform_edt(np.pad(inside, margins))
        return np.asarray(padded[tuple(slice(1, -1) if a else slice(None) for a, _ in margins)])

    clearance, left = depths(region), region.copy()
    chosen: list[tuple[Cell, float]] = []
    while left.any() and len(chosen) < TRIES:
        ties = np.flatnonzero((depth := depths(left)) == depth.max())
        cell = tuple(map(int, np.unravel_index(ties[len(ties) // 2], region.shape)))
        chosen.append((cell, float(clearance[cell])))
        left[cell] = False
    return chosen
