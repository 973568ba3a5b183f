"""The option --vary, which `branch` and `sweep` share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import hebbflow as hf
from hebbflow.cli.options import Setup, assignments, numbers
from hebbflow.errors import HebbflowError

if TYPE_CHECKING:
    from hebbflow.dynamics.system import System


def ranges(given: list[str] | None, parts: int) -> dict[str, list[float]]:
    """The numbers in each P=LO:HI, or in each P=LO:HI:COUNT if there are three parts."""
    shape = ":".join(["P=LO", "HI", "COUNT"][:parts])
    if not given:
        raise HebbflowError(f"say what to vary, with --vary {shape}")
    found = {name: numbers(text, "--vary", ":") for name, text in assignments(given, "--vary").items()}
    for name, values in found.items():
        if len(values) != parts:
            raise HebbflowError(f"--vary takes {shape}, and {name} has {len(values)} numbers")
    return found


def varied_system(setup: Setup, rule: str, first: Mapping[str, float]) -> System:
    """The system, in which a varied parameter that has no default takes its first value."""
    parsed, given = hf.rule(rule), assignments(setup.set)
    if both := {"".join(name.split()) for name in given} & {"".join(name.split()) for name in first}:
        raise HebbflowError(f"{min(both)} is both varied and set: leave out its --set")
    unset = {entry.name for entry in parsed.parameters if entry.default is None}
    params = {name: value for name, value in first.items() if name in unset} | given
    return hf.System(parsed, setup.source(), m=setup.m, params=params)
