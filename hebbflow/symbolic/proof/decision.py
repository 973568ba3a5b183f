"""Deciding one identity: the prover and the refuter take turns, within a time limit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from hebbflow.errors import HebbflowError
from hebbflow.symbolic.deadline import Clock
from hebbflow.symbolic.proof.prover import attempts
from hebbflow.symbolic.proof.refuter import Refuter
from hebbflow.symbolic.proof.statements import Identity, inverted, under_roots
from hebbflow.symbolic.proof.verdicts import Decision, Verdict

TIME_LIMIT = 10.0
"""Seconds for one identity, unless the user says otherwise."""


def seed_from(rng: int | np.random.Generator | None) -> int:
    try:
        return int(np.random.default_rng(0 if rng is None else rng).integers(2**62))
    except (TypeError, ValueError):
        raise HebbflowError(f"a seed is a whole number, 0 or more: got {rng!r:.80}") from None


def expired(clock: Clock) -> Decision:
    return Decision(Verdict.UNDECIDED, f"the time limit of {clock.seconds:g} s passed")


def decide(identity: Identity, clock: Clock, seed: int) -> Decision:
    if identity.is_too_large:
        return Decision(Verdict.UNDECIDED, "its powers are too high to work out")
    if (refuter := clock.run(lambda: Refuter(identity.integrated(), seed))) is None:
        return expired(clock)
    proofs = attempts(identity)
    proved = clock.run(lambda: next(proofs), share=0.4)
    if not proved:
        clock.run(refuter.glance, share=0.5)
        proved = not refuter.counterexample and clock.run(lambda: any(proofs), share=0.5)
    sides = identity.lhs, identity.rhs
    if proved and not (identity.assumptions or inverted(*sides) or under_roots(*sides)):
        return Decision(Verdict.PROVED)
    # Anything follows from assumptions that nothing meets, so even a proof needs one instance.
    clock.run(refuter.witness if proved else refuter.search, share=0.8 if proved else 1)
    if refuter.counterexample:
        return Decision(Verdict.REFUTED, counterexample=refuter.counterexample)
    if proved and refuter.witnesses:
        degenerate = not identity.equations and all(1 in sizes.values() for sizes in refuter.witnesses)
        return Decision(
            Verdict.PROVED,
            "but both sides were found to be defined only where a size is 1" if degenerate else "",
        )
    if (
        proved
        and identity.assumptions
        and decide(replace(identity, assumptions=()), clock, seed).verdict is Verdict.PROVED
    ):
        return Decision(Verdict.PROVED, "it does not need the assumptions, and no instance of them was found")
    if refuter.covered and refuter.agreed:
        return Decision(Verdict.VERIFIED, sizes=tuple(refuter.agreed))
    if clock.left <= 0:
        return expired(clock)
    return Decision(Verdict.UNDECIDED, _obstacle(identity, refuter))


def _obstacle(identity: Identity, refuter: Refuter) -> str:
    if identity.has_integrals:
        return "no proof was found, and an average in it has no closed form that would settle it on instances"
    if refuter.witnesses:
        return "no proof was found, and no general instance could be compared exactly"
    if not refuter.has_sizes:
        return "no proof was found, and it has no sizes that are small enough to try"
    if identity.assumptions:
        return "no instance was found that meets the assumptions and on which both sides are defined"
    return "no small instance was found on which both sides are defined"
