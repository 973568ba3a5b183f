"""The page's first answer: whether the learned solution exists and is stable."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from hebbflow.dynamics.points.verdict import map_rate
from hebbflow.explorer.scene import Setup
from hebbflow.results import show


@dataclass(frozen=True)
class Finding:
    stability: str
    """stable, unstable, marginal or none, as in a cell of the stability map."""
    headline: str
    details: tuple[str, ...]
    notes: tuple[str, ...] = ()


def find(setup: Setup, form: str, judged: str, eta: float | None) -> Finding:
    """`form` is the one chosen, and `judged` the one that stands for it."""
    system = setup.system()
    solutions, learns = system.learned_solutions(), system.rule.learns
    if not solutions.exists.any():
        if learns is None:
            return Finding("none", "No fixed point is reached from this start", (), solutions.notes)
        missing = f"No fixed point was found that has the units along the {learns.split()[0]} eigenvectors."
        return Finding("none", "No learned solution", (missing,), solutions.notes)

    rate = None if judged == "dct" else functools.partial(map_rate, system, eta, start=system.start())
    z, verdict = solutions.best(rate)
    stability, growth = str(verdict.stability), float(verdict.growth)
    subject = "The learned solution" if learns else "The fixed point that the flow reaches"
    pace = f"at the rate {abs(growth):.4g}{' a step' * (judged == 'ddt')}"
    behaviour = {
        "stable": f"The slowest disturbance dies away {pace}.",
        "unstable": f"A disturbance grows {pace}.",
        "marginal": "The Jacobian cannot tell whether it attracts.",
    }
    details = [f"{show(system.layout.unpack(z), 4)}.", behaviour[stability]]
    if verdict.dimension:
        details.append(f"It lies on a set of dimension {verdict.dimension}, whose other members may differ.")
    if judged == "dct" != form:
        details.append("The rate changes with the step k, so stability and fixed points are the flow's.")
    elif form == "sdt":
        details.append("A run on samples never rests, so stability and fixed points are its average's.")
    under = "" if form == "dct" else f" under the averaged {'flow' if judged == 'dct' else 'map'}"
    return Finding(stability, f"{subject} is {stability}{under}", tuple(details), solutions.notes)
