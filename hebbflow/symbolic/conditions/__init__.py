"""Stability conditions in closed form: for which parameters, or which rate, does a rule learn?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from hebbflow.symbolic.catalogue import RuleLike
from hebbflow.symbolic.catalogue import rule as find_rule
from hebbflow.symbolic.conditions.deadline import latest
from hebbflow.symbolic.conditions.question import Question, question
from hebbflow.symbolic.conditions.result import Block, Conditions, Formula, Solution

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
    asked = question(find_rule(rule), n, m, form, {} if params is None else params, learns, time_limit)
    return latest(_derive, (asked,), asked.time_limit) or asked.unanswered("averaging the rule")


def _derive(asked: Question) -> Iterator[Conditions]:
    """Only the process that does the work imports SymPy and z3."""
    from hebbflow.symbolic.conditions.deriving import derive

    return derive(asked)
