"""hebbflow reproduce"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import hebbflow as hf
from hebbflow.cli.options import Json
from hebbflow.cli.output import emit


def command(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for index.html and the figures.")] = Path(
        "report"
    ),
    json: Json = False,
) -> None:
    """Check every claim of the sources, and write the report."""
    emit(hf.reproduce(out, progress=lambda title: print(f"Checked: {title}", file=sys.stderr)), json)
