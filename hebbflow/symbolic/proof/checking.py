"""Checking a derivation, step by step."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from hebbflow.errors import HebbflowError
from hebbflow.files import read_text
from hebbflow.symbolic import operations as op
from hebbflow.symbolic import printing
from hebbflow.symbolic.averaging import average
from hebbflow.symbolic.deadline import Clock
from hebbflow.symbolic.language import Source
from hebbflow.symbolic.proof.decision import TIME_LIMIT, decide, expired, seed_from
from hebbflow.symbolic.proof.derivation import Assertion, Assumption, Derivation
from hebbflow.symbolic.proof.prover import attempts, contradictory
from hebbflow.symbolic.proof.results import Checked, Step
from hebbflow.symbolic.proof.statements import Identity, assumed_positive, inverted, under_roots
from hebbflow.symbolic.tree import Expr, contains, walk


def check(
    source: str | os.PathLike[str],
    *,
    time_limit: float = TIME_LIMIT,
    rng: int | np.random.Generator | None = 0,
) -> Checked:
    """Give each step of a derivation, a file or its text, a verdict. `time_limit` is in seconds a step."""
    derivation = Derivation(_source(source))
    seed = seed_from(rng)
    _require_consistent(derivation, time_limit)
    steps = tuple(_step(assertion, Clock(time_limit), seed) for assertion in derivation.assertions)
    return Checked(derivation.title, derivation.source.text, steps, _definitions(derivation))


def _source(source: str | os.PathLike[str]) -> Source:
    if not isinstance(source, str | os.PathLike):
        raise HebbflowError(f"a derivation is a path or a text, not {type(source).__name__}")
    if isinstance(source, str) and not os.path.isfile(source) and re.search(r"=|\n|: ", source):
        return Source(source)
    return Source(read_text(source), os.fspath(source))


def _require_consistent(derivation: Derivation, time_limit: float) -> None:
    """Point at the first assumption that is seen to contradict the kinds and those before it."""
    clock = Clock(time_limit)

    def clash(assumptions: Sequence[Assumption]) -> bool:
        conditions = tuple(_averaged(known.condition) for known in assumptions)
        return not Identity(op.ZERO, op.ZERO, conditions).is_too_large and contradictory(conditions)

    for count, last in enumerate(derivation.assumptions, 1):
        if clock.run(partial(clash, derivation.assumptions[:count])):
            alone = count == 1 or clock.run(partial(clash, [last]))
            problem = "can never hold" if alone else "contradicts the ones before it"
            raise derivation.source.error(
                last.node, f"this assumption {problem}", "remove or change it: anything would follow from it"
            )


def _averaged(expr: Expr) -> Expr:
    return average(expr, gaussian=True) if contains(expr, op.Mean) else expr


def _by_parts(identity: Identity, exprs: Sequence[Expr], clock: Clock) -> Identity | None:
    """The step with Stein's lemma applied to the outputs too, if that is seen to prove it."""

    def attempt() -> Identity | None:
        lhs, rhs, *conditions = (average(expr, gaussian=True, by_parts=True) for expr in exprs)
        other = Identity(lhs, rhs, tuple(conditions))
        return other if other != identity and not other.is_too_large and next(attempts(other)) else None

    return clock.run(attempt, share=0.2) if identity.has_integrals else None


def _needs_gaussian(expr: Expr) -> bool:
    left = walk(average(expr)) if contains(expr, op.Mean) else ()
    return any(isinstance(node.op, op.Mean) and node.args[0] is not op.X for node in left)


def _step(assertion: Assertion, clock: Clock, seed: int) -> Step:
    exprs = [*assertion.sides, *(known.condition for known in assertion.assumptions)]
    decision, gaussian = expired(clock), False
    if worked_out := clock.run(lambda: ([*map(_averaged, exprs)], any(map(_needs_gaussian, exprs)))):
        (lhs, rhs, *conditions), gaussian = worked_out
        identity = Identity(lhs, rhs, tuple(conditions))
        decision = decide(_by_parts(identity, exprs, clock) or identity, clock, seed)
    lhs_latex, rhs_latex = map(printing.latex, assertion.sides, assertion.names)
    return Step(
        assertion.label,
        assertion.line,
        *assertion.typed,
        lhs_latex=lhs_latex,
        rhs_latex=rhs_latex,
        assumptions=tuple(known.text for known in assertion.assumptions),
        verdict=decision.verdict,
        invertible=tuple(map(printing.text, inverted(*exprs))),
        nonnegative=tuple(map(printing.text, under_roots(*exprs))),
        positive=tuple(map(printing.text, assumed_positive(exprs[2:]))),
        gaussian=gaussian,
        sizes=decision.sizes,
        counterexample=decision.counterexample,
        note=decision.note,
    )


def _definitions(derivation: Derivation) -> tuple[tuple[str, str], ...]:
    return tuple(
        (op.latex_name(name), printing.latex(value, names))
        for name, (value, names) in derivation.definitions.items()
    )
