"""hebbflow show"""

from __future__ import annotations

import textwrap
from typing import Annotated

from typer import Option

import hebbflow as hf
from hebbflow.cli.options import Json, Latex, RuleName
from hebbflow.cli.output import note, print_json, printable


def command(
    rule: RuleName,
    latex: Latex = False,
    gaussian: Annotated[bool, Option("--gaussian", help="Average over zero-mean Gaussian input.")] = False,
    series: Annotated[
        int | None, Option(metavar="K", help="Expand the nonlinearities in y to order K.")
    ] = None,
    json: Json = False,
) -> None:
    """Show a rule and derive its average."""
    shown = hf.rule(rule) if series is None else hf.rule(rule).series(series)
    average = shown.averaged_gaussian if gaussian else shown.averaged
    if gaussian:
        note("the average assumes zero-mean Gaussian input")
    elif average.text() != shown.averaged_gaussian.text() and "E(" in average.text():
        note("E(...) depends on more than Q; --gaussian takes it for Gaussian input")
    if json:
        fields = {"name": shown.name, "title": shown.title, "text": shown.text, "learns": shown.learns}
        print_json(fields | {"averaged": average.text(), "latex": average.latex(), "gaussian": gaussian})
    elif latex:
        print(f"\\[ {shown.latex()} \\]\n\\[ {average.latex()} \\]")
    else:
        heading = "Averaged over Gaussian input:" if gaussian else "Averaged, with Q = E[x x']:"
        print(printable(f"{shown!r}\n\n{heading}\n\n{textwrap.indent(average.paper(), '    ')}"))
