"""Whether one field is another times a positive rate for each column."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.deadline import Clock
from hebbflow.symbolic.declarations import Declaration, eigenvalue_index
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.proof.decision import decide
from hebbflow.symbolic.proof.statements import Identity
from hebbflow.symbolic.proof.values import evaluate
from hebbflow.symbolic.proof.verdicts import Counterexample, Decision, Verdict
from hebbflow.symbolic.proof.writing import collected, column_ratio
from hebbflow.symbolic.tree import Expr, contains


class Relation(enum.StrEnum):
    SAME = "same"
    RESCALED = "rescaled"
    DIFFERENT = "different"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Match:
    """One state's two averages, and the decision that their relation rests on."""

    first: Expr
    second: Expr
    relation: Relation
    decision: Decision
    rate: Expr = op.ONE
    remainder: Expr = op.ZERO
    signs: tuple[str, ...] = ()
    """The parameters' signs that make the rate positive."""


def relate(first: Expr, second: Expr, parameters: Sequence[Declaration], clock: Clock, seed: int) -> Match:
    """A scalar or diagonal parameter counts as positive, unless its default is a negative number."""
    signs = {entry.name: _sign(entry) for entry in parameters if entry.kind.name in ("scalar", "diagonal")}
    signs |= {
        name: _sign(Declaration(name, Kind.of("scalar")))
        for name in first.symbols | second.symbols
        if eigenvalue_index(name) is not None
    }

    def decided(lhs: Expr, rhs: Expr, signed: bool = False) -> Decision:
        names = sorted(signs.keys() & (lhs.symbols | rhs.symbols)) if signed else []
        return decide(Identity(lhs, rhs, tuple(signs[name][1] for name in names)), clock, seed)

    equal = decided(first, second)
    if equal.verdict.holds:
        return Match(first, second, Relation.SAME, equal)
    difference = op.sub(first, second)
    remainder = clock.run(lambda: collected(difference), share=0.3) or difference
    rate = clock.run(lambda: column_ratio(first, second), share=0.3)
    if rate and not contains(
        rate, op.Sign
    ):  # a rate such as maximum(w[0], 0) stops the flow in a whole region
        related = decided(first, op.matmul(second, rate))
        if related.verdict.holds and decided(op.absolute(rate), rate, signed=True).verdict is Verdict.PROVED:
            used = tuple(signs[name][0] for name in sorted(signs.keys() & rate.symbols))
            return Match(first, second, Relation.RESCALED, related, rate, remainder, used)
    unsettled = Match(first, second, Relation.UNDECIDED, equal, remainder=remainder)
    if equal.verdict is not Verdict.REFUTED:
        return unsettled
    if any(op.is_zero(clock.run(partial(collected, side), share=0.3) or side) for side in (first, second)):
        return replace(unsettled, relation=Relation.DIFFERENT)
    # A column f is a positive multiple of g just when f'g |f'g| = f'f g'g (Cauchy and Schwarz).
    pairs = (first, first), (first, second), (second, second)
    ff, fg, gg = (op.diagonal(op.matmul(op.transpose(a), b)) for a, b in pairs)
    aligned = decided(op.mul(fg, op.absolute(fg)), op.mul(ff, gg), signed=True)
    if found := aligned.counterexample:
        done = evaluate([first, second], found.sizes, {k: np.array(v) for k, v in found.values.items()})
        shown = Counterexample.of(found.sizes, found.values, done[first], done[second])
        return replace(
            unsettled, relation=Relation.DIFFERENT, decision=replace(aligned, counterexample=shown)
        )
    note = "they are not equal, but no positive rate was found or ruled out"
    return replace(unsettled, decision=Decision(Verdict.UNDECIDED, note))


def _sign(parameter: Declaration) -> tuple[str, Expr]:
    """The sign that a parameter is taken to have, as text and as a condition."""
    relation = "<" if parameter.default and op.coefficient(parameter.default)[0] < 0 else ">"
    condition = Expr(op.Compare(relation), (op.diagonal(parameter.symbol), op.ZERO))
    return f"{parameter.name} {relation} 0", condition
