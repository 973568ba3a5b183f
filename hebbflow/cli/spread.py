"""`hebbflow spread`: how good is the average?"""

from __future__ import annotations

from typing import Annotated

from typer import Option

from hebbflow.cli.options import Eta, Json, Out, Plot, RuleName, Scheduler, Seed, Setup, Steps, Time, grouped
from hebbflow.cli.output import emit
from hebbflow.errors import HebbflowError


@grouped
def command(
    rule: RuleName,
    setup: Setup,
    eta: Eta = None,
    time: Time = None,
    steps: Steps = None,
    runs: Annotated[int, Option(help="The number of runs, all from one start.")] = 200,
    seed: Seed = 0,
    view: Annotated[
        str | None, Option(metavar="band|stationary", help="What to draw. [default: band]")
    ] = None,
    measure: Annotated[
        str | None, Option(metavar="EXPRESSION", help="What to draw a band of, such as direction_cosine.")
    ] = None,
    scheduler: Scheduler = None,
    plot: Plot = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Compare per-sample runs with their average: a band, and the stationary spread."""
    from hebbflow.dynamics.ensembles import cluster, spread

    drawing = {name: value for name, value in {"view": view, "measure": measure}.items() if value is not None}
    if drawing and plot is None:
        raise HebbflowError(f"--{min(drawing)} chooses what to draw: give --plot FILE")
    system = setup.system(rule)
    with cluster(scheduler) as executor:
        result = spread(system, eta, steps, time=time, runs=runs, rng=seed, executor=executor)
    emit(result, json, plot, out, **drawing)
