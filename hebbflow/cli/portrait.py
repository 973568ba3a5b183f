"""`hebbflow portrait`."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from hebbflow.cli import options
from hebbflow.cli.options import Eta, Json, Out, Plot, RuleName, Seed, Setup, Steps, Time, grouped
from hebbflow.cli.output import emit, note
from hebbflow.errors import HebbflowError


@grouped
def command(
    rule: RuleName,
    setup: Setup,
    view: Annotated[str | None, Option(metavar="line|plane|sphere", help="[default: by the size]")] = None,
    plane: Annotated[
        str | None, Option(metavar="AXIS,AXIS", help="Coordinates such as W[0,1], or eigenvectors: v1,v2.")
    ] = None,
    through: Annotated[
        list[str] | None,
        Option(metavar="STATE=VALUE", help="Where the other coordinates are held. [default: as learned]"),
    ] = None,
    limits: Annotated[str | None, Option(metavar="LO:HI[,LO:HI]", help="The window.")] = None,
    start: Annotated[
        list[str] | None, Option(metavar="X,Y", help="Start a path at this place in the picture.")
    ] = None,
    runs: Annotated[
        int | None, Option(help="The number of paths, from starts spread over the window.")
    ] = None,
    form: Annotated[
        str | None, Option(metavar="dct|ddt|sdt", help="Of the paths. [default: ddt with --eta, else dct]")
    ] = None,
    eta: Eta = None,
    time: Time = None,
    steps: Steps = None,
    seed: Seed = 0,
    plot: Plot = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Draw the phase portrait: stream lines, nullclines, fixed points and paths."""
    if start and runs is not None:
        raise HebbflowError("give --start or --runs, not both")
    system = setup.system(rule)
    starts: list[object] = [options.numbers(place, "--start") for place in start or ()]
    if runs is None and any(
        name.split("[")[0] in system.layout.names for name in options.assignments(setup.set)
    ):
        starts.append({})  # the start that --set gives
    ranges = (
        None if limits is None else [options.numbers(part, "--limits", ":") for part in limits.split(",")]
    )
    result = system.portrait(
        view=view,
        plane=plane,
        through=options.assignments(through, "--through") or None,
        limits=ranges[0] if ranges and len(ranges) == 1 else ranges,
        starts=starts or runs,
        form=form,
        eta=eta,
        time=time,
        steps=steps,
        rng=seed,
    )
    emit(result, json, plot, out)
    if plot is None and out is None and not json:
        note("give --plot FILE to draw it.")
