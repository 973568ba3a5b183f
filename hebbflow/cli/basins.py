"""`hebbflow basins`: which start ends where."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from hebbflow.cli import options
from hebbflow.cli.options import (
    Eta,
    Form,
    Json,
    Out,
    Plot,
    RuleName,
    Scheduler,
    Seed,
    Setup,
    Steps,
    Time,
    grouped,
)
from hebbflow.cli.output import emit


@grouped
def command(
    rule: RuleName,
    setup: Setup,
    plane: Annotated[
        str | None,
        Option(
            metavar="AXIS,AXIS",
            help="Coordinates such as W[0,1], or eigenvectors: v1,v2, or v1:1,v2:1 for column 1.",
        ),
    ] = None,
    through: Annotated[
        list[str] | None,
        Option(metavar="STATE=VALUE", help="Where the other coordinates are held. [default: a random start]"),
    ] = None,
    limits: Annotated[str | None, Option(metavar="LO:HI[,LO:HI]", help="The window of starts.")] = None,
    resolution: Annotated[int | None, Option(help="Starts along each axis. [default: up to 128]")] = None,
    runs: Annotated[int | None, Option(help="This many random starts, in place of a plane.")] = None,
    form: Form = "dct",
    eta: Eta = None,
    time: Time = None,
    steps: Steps = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    plot: Plot = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Find which start ends where, and each attractor's share."""
    from hebbflow.dynamics.ensembles import basins, cluster

    system = setup.system(rule)
    window = (
        None if limits is None else [options.numbers(part, "--limits", ":") for part in limits.split(",")]
    )
    with cluster(scheduler) as executor:
        result = basins(
            system,
            plane=plane,
            limits=window,
            resolution=resolution,
            through=options.assignments(through, "--through") or None,
            runs=runs,
            form=form,
            eta=eta,
            time=time,
            steps=steps,
            rng=seed,
            executor=executor,
        )
    emit(result, json, plot, out)
