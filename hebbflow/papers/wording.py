"""Results as words, for the report's prose."""

from __future__ import annotations

from hebbflow.dynamics.stability import Branch
from hebbflow.figures.branch import NAMES
from hebbflow.symbolic.conditions import Conditions
from hebbflow.symbolic.operations import latex_name

ANSWERS = {True: "yes", False: "no", None: "cannot tell"}
ENDINGS = {
    "converged": "converges",
    "stalled": "stalls",
    "oscillating": "oscillates",
    "diverged": "diverges",
    "running": "is still moving",
}


def closed_form(found: Conditions) -> str:
    words = {None: "a condition that has no closed form here holds", "True": "always", "False": "never"}
    return words.get(found.condition) or f"${found.condition_latex}$"


def bifurcations(branch: Branch) -> str:
    name = latex_name(branch.name)
    met = (
        f"{NAMES.get(point.kind, point.kind)} at ${name} = {point.value:.8f}$"
        for point in branch.bifurcations
    )
    return ", then ".join(met) or "none"
