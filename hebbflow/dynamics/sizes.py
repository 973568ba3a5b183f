"""Settling n and m for a rule and its input."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from hebbflow.dynamics.inputs import Input
from hebbflow.dynamics.values import as_count, as_numbers
from hebbflow.errors import HebbflowError, require_memory
from hebbflow.symbolic.rule import Rule
from hebbflow.symbolic.tree import dimensions


def resolve_sizes(
    rule: Rule, source: Input | None, m: int | None, params: Mapping[str, Any]
) -> dict[str, int]:
    """n is the input's length. m is min(2, n) unless it is given, and 1 for a rule with one unit."""
    if source is None and rule.uses_input:
        raise HebbflowError(
            "the rule needs an input: give --spectrum, --covariance or --data (hf.Gaussian or hf.Samples)"
        )
    n = source.n if source else _length(rule, params)
    units = min(2, n) if "n" in rule.size_names else 2
    units = as_count(m, "m") if m is not None else units if "m" in rule.size_names else 1
    if units != 1 and "m" not in rule.size_names:
        raise HebbflowError(f"the rule does not use m, the number of units, so m cannot be {units}")
    if units > n and rule.learns is not None:
        raise HebbflowError(f"m = {units} units cannot learn {rule.learns} of n = {n} inputs: m is at most n")
    sizes = {"n": n, "m": units}
    for entry in rule.declared.values():
        rows, columns = dimensions(entry.kind.shape, sizes)
        require_memory(8 * rows * columns, f"work on {entry.name}", "use smaller sizes")
    return sizes


def _length(rule: Rule, params: Mapping[str, Any]) -> int:
    """Without an input, n comes from a value that is written out."""
    for name, entry in rule.declared.items():
        given = params.get(name, entry.default)
        if entry.kind.shape[0] == "n" and given is not None:
            given = rule.value(name, given) if isinstance(given, str) else given
            shape = given.shape if hasattr(given, "shape") else np.shape(as_numbers(given, name))
            if shape and isinstance(shape[0], int):
                return shape[0]
    if "n" in rule.size_names:
        raise HebbflowError(
            "the rule has no input, so n is unknown: declare sizes as numbers, as in w: vector(2), "
            "or write a start out, as in --set w=[1,0]"
        )
    return 1
