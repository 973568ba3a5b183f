"""Whether one field is another times a positive rate for each column."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging import as_integrals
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


def relate(
    first: Expr, second: Expr, parameters: Sequence[Declaration], gaussian: bool, clock: Clock, seed: int
) -> Match:
    """A scalar or diagonal parameter counts as positive, unless its default is a negative number."""
    signs = {entry.name: _sign(entry) for entry in parameters if entry.kind.name in ("scalar", "diagonal")}
    signs |= {
        name: _sign(Declaration(name, Kind.of("scalar")))
        for name in first.symbols | second.symbols
        if eigenvalue_index(name) is not None
    }

    def decided(lhs: Expr, rhs: Expr, signed: bool = False) -> Decision:
        names = sorted(signs.keys() & (lhs.symbols | rhs.symbols)) if signed else []
        assumptions = tuple(signs[name][1] for name in names)
        return decide(Identity(lhs, rhs, assumptions, gaussian, spectral=True), clock, seed)

    def tidy(expr: Expr) -> Expr:
        return clock.run(lambda: collected(expr), share=0.2) or expr

    equal = decided(first, second)
    sides = tidy(first), tidy(second)
    if equal.verdict.holds:
        return Match(*sides, Relation.SAME, equal)
    remainder = tidy(op.sub(first, second))
    rate = clock.run(lambda: column_ratio(first, second), share=0.3)
    # A rate such as maximum(w[0], 0) stops the flow in a whole region.
    if rate and not contains(rate, op.Sign):
        related = decided(first, op.matmul(second, rate))
        if related.verdict.holds and decided(op.absolute(rate), rate, signed=True).verdict is Verdict.PROVED:
            used = tuple(signs[name][0] for name in sorted(signs.keys() & rate.symbols))
            return Match(*sides, Relation.RESCALED, related, rate, remainder, used)
    unsettled = Match(*sides, Relation.UNDECIDED, equal, remainder=remainder)
    if equal.verdict is not Verdict.REFUTED:
        return unsettled
    if any(map(op.is_zero, sides)):
        return replace(unsettled, relation=Relation.DIFFERENT)
    # A column f is a positive multiple of g just when f'g |f'g| = f'f g'g (Cauchy and Schwarz).
    pairs = (first, first), (first, second), (second, second)
    ff, fg, gg = (op.diagonal(op.matmul(op.transpose(a), b)) for a, b in pairs)
    aligned = decided(op.mul(fg, op.absolute(fg)), op.mul(ff, gg), signed=True)
    if found := aligned.counterexample:
        a, b = as_integrals(first), as_integrals(second)
        done = evaluate([a, b], found.sizes, {k: np.array(v) for k, v in found.values.items()})
        shown = Counterexample.of(found.sizes, found.values, done[a], done[b])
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
