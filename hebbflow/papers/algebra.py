"""A claim's derivation file, checked and taken as evidence."""

from __future__ import annotations

from pathlib import Path

import hebbflow as hf
from hebbflow.papers.claims import Evidence, Method

FOLDER = Path(__file__).parent / "derivations"


def algebra(claim: str) -> Evidence:
    """The source's steps decide. They support it if none is refuted or undecided."""
    derivation = hf.check(FOLDER / f"{claim}.derivation")
    printed = [step for step in derivation.steps if not step.is_correction]
    verdicts = {str(step.verdict) for step in printed}
    if "refuted" in verdicts:
        finding = "A step as printed has an exact counterexample."
        return Evidence(Method.EXACT, False, finding, derivation)
    if verdicts == {"proved"}:
        return Evidence(Method.PROOF, True, "Every step is proved, for every size.", derivation)
    if verdicts and "undecided" not in verdicts:
        return Evidence(
            Method.EXACT, True, "Every step is proved, or exactly true at small sizes.", derivation
        )
    return Evidence(Method.EXACT, None, "A step could be neither proved nor refuted.", derivation)
