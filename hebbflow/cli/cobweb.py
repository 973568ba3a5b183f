"""`hebbflow cobweb`: the averaged map along one axis."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from hebbflow.cli.options import Eta, Json, Out, Plot, RuleName, Setup, grouped, numbers
from hebbflow.cli.output import emit


@grouped
def command(
    rule: RuleName,
    setup: Setup,
    eta: Eta = None,
    steps: Annotated[int, Option(help="The orbit's number of steps.")] = 60,
    axis: Annotated[str | None, Option(help="An axis that the map keeps to, such as v1 or w[0].")] = None,
    start: Annotated[float | None, Option(help="Where on the axis the orbit starts.")] = None,
    limits: Annotated[str | None, Option(metavar="LO:HI", help="The window.")] = None,
    plot: Plot = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Draw the cobweb of a map of one variable, or of a larger map along an invariant axis."""
    from hebbflow.dynamics.ensembles import cobweb

    window = None if limits is None else numbers(limits, "--limits", ":")
    emit(cobweb(setup.system(rule), eta, steps, start=start, axis=axis, limits=window), json, plot, out)
