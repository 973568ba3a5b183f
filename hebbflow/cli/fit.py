"""`hebbflow fit`: total least squares."""

from __future__ import annotations

from typing import Annotated

from typer import Option

import hebbflow as hf
from hebbflow.cli.options import Json, Out, Plot, Reading, Seed, Steps, grouped
from hebbflow.cli.output import emit


@grouped
def command(
    *,
    data: Annotated[str, Option(metavar="FILE", help="Points, as rows: a file, iris, wine or digits.")],
    terms: Annotated[
        str | None,
        Option(metavar="x**2,y**2", help="Functions of the columns to fit. [default: the columns]"),
    ] = None,
    form: Annotated[
        str | None, Option(metavar="ddt|sdt|dct", help="The averaged map (default), online, or the flow.")
    ] = None,
    steps: Steps = None,
    center: Annotated[bool, Option("--center/--no-center", help="Without centring the offset is 0.")] = True,
    reading: Reading,
    seed: Seed = 0,
    plot: Plot = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Fit a line, plane or surface by total least squares, with the minor component."""
    result = hf.fit(data, terms, form=form, steps=steps, center=center, rng=seed, **vars(reading))
    emit(result, as_json, plot, out)
