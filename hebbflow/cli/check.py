"""hebbflow check"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import hebbflow as hf
from hebbflow.cli.formulas import require_one_format
from hebbflow.cli.options import Json, Latex, Seed
from hebbflow.cli.output import print_json, printable

NOT_SHOWN = 1
"""The exit status when a step is refuted or undecided."""


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="A derivation.")],
    time_limit: Annotated[float, Option(metavar="SECONDS", help="The time for each step.")] = 10.0,
    seed: Seed = 0,
    latex: Latex = False,
    json: Json = False,
) -> None:
    """Check each step of a derivation, for every matrix size."""
    require_one_format(latex, json)
    checked = hf.check(file, time_limit=time_limit, rng=seed)
    if json:
        print_json(checked.to_dict())
    else:
        print(printable(checked.latex() if latex else repr(checked)))
    if not checked.holds:
        raise Exit(NOT_SHOWN)
