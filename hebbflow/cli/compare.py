"""hebbflow compare"""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Option

import hebbflow as hf
from hebbflow.cli.formulas import emit_formula, require_one_format
from hebbflow.cli.options import Json, Latex, Seed, assignments

_RULE = "A catalogue name, a file, or the rule's text."


def command(
    first: Annotated[str, Argument(metavar="A", help=_RULE)],
    second: Annotated[str, Argument(metavar="B", help=_RULE)],
    substitute: Annotated[
        str | None, Option(metavar="TEXT", help="Change A's variables first, as in 'W = V @ inv(sqrt(D))'.")
    ] = None,
    set: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Fix a parameter, or tie it: N=inv(D).")
    ] = None,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="The time for the comparison.")] = 10.0,
    seed: Seed = 0,
    latex: Latex = False,
    json: Json = False,
) -> None:
    """Compare two rules' averages: the same, rescaled or different."""
    require_one_format(latex, json)
    rule = hf.rule(first) if substitute is None else hf.rule(first).substitute(substitute)
    comparison = hf.compare(rule, second, assignments(set), time_limit=time_limit, rng=seed)
    emit_formula(comparison, latex, json)
