"""Stability conditions in closed form: for which parameters, or which rate, does a rule learn?"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hebbflow.symbolic.catalogue import RuleLike
from hebbflow.symbolic.catalogue import rule as find_rule
from hebbflow.symbolic.conditions.deriving import derive
from hebbflow.symbolic.conditions.question import question
from hebbflow.symbolic.conditions.result import Block, Conditions, Formula, Solution
from hebbflow.symbolic.deadline import Clock

__all__ = ["Block", "Conditions", "Formula", "Solution", "conditions"]


def conditions(
    rule: RuleLike,
    n: int = 3,
    m: int | None = None,
    *,
    form: str = "dct",
    params: Mapping[str, Any] | None = None,
    learns: str | None = None,
    time_limit: float = 30.0,
) -> Conditions:
    """When the rule's learned solution exists and is stable, given lambda1 > ... > lambdan > 0.

    `form` is "dct" for the flow or "ddt" for the map. Parameters, eigenvalues and the rate stay symbols
    unless `params` sets them. `learns` stands in for the rule's own setting. If no closed form is found
    in `time_limit` seconds, the result's `condition` is None and its `reason` says why.
    """
    clock = Clock(time_limit)
    asked = question(find_rule(rule), n, m, form, {} if params is None else params, learns, clock.seconds)
    results = [asked.unanswered("averaging the rule")]
    clock.run(lambda: results.extend(derive(asked)))
    return results[-1]
