"""`hebbflow sweep`: a measure over a grid of parameters."""

from __future__ import annotations

import math
from typing import Annotated

from typer import Option

import hebbflow as hf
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
    assignments,
    grouped,
    numbers,
)
from hebbflow.cli.output import emit
from hebbflow.cli.varying import ranges, varied_system
from hebbflow.errors import HebbflowError, require_memory


@grouped
def command(
    rule: RuleName,
    setup: Setup,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="P=LO:HI:COUNT",
            help="A parameter, an entry, an eigenvalue or eta. Give one for each axis.",
        ),
    ] = None,
    measure: Annotated[
        str, Option(help="stability, outcome, lyapunov, orbit, or an expression of the final state.")
    ] = "stability",
    claim: Annotated[
        str | None,
        Option(metavar="CONDITION", help="A claimed condition for stability, to test on the grid."),
    ] = None,
    mark: Annotated[
        list[str] | None,
        Option(metavar="P=VALUE", help="A point to mark on a stability map. Give one for each axis."),
    ] = None,
    form: Form = "dct",
    eta: Eta = None,
    time: Time = None,
    steps: Steps = None,
    seed: Seed = 0,
    observe: Annotated[
        str | None, Option(metavar="EXPRESSION", help="What an orbit's values are of.")
    ] = None,
    points: Annotated[int | None, Option(help="The values to keep of each orbit. [default: 128]")] = None,
    scheduler: Scheduler = None,
    plot: Plot = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Map stability, outcomes, Lyapunov exponents or orbits over parameters."""
    import numpy as np

    from hebbflow.dynamics.ensembles import cluster
    from hebbflow.dynamics.values import as_count, as_numbers

    given = ranges(vary, parts=3)
    counts = {name: as_count(parts[2], f"the count in --vary {name}") for name, parts in given.items()}
    require_memory(4 * math.prod(map(float, counts.values())), "the grid", "use smaller counts in --vary")
    ends = {name: as_numbers(parts[:2], f"the range of {name}") for name, parts in given.items()}
    axes = {name: np.linspace(low, high, counts[name]) for name, (low, high) in ends.items()}
    if plot is not None and len(axes) > (most := 1 if measure == "orbit" and form != "ddt" else 2):
        raise HebbflowError(f"this figure takes at most {most} of --vary: for more, write --out FILE")
    if mark and (plot is None or measure != "stability"):
        raise HebbflowError("--mark is drawn on a map of the measure stability: give that, and --plot FILE")
    point = {
        "".join(name.split()): numbers(text, "--mark") for name, text in assignments(mark, "--mark").items()
    }
    if mark and ({*point} != {"".join(name.split()) for name in axes} or {*map(len, point.values())} != {1}):
        raise HebbflowError(f"--mark takes one value for each of {', '.join(axes)}")
    drawing = {"mark": {name: value for name, (value,) in point.items()}} if mark else {}
    system = varied_system(setup, rule, {name: parts[0] for name, parts in given.items()})
    with cluster(scheduler) as executor:
        result = hf.sweep(
            system,
            axes,
            measure,
            form=form,
            eta=eta,
            time=time,
            steps=steps,
            rng=seed,
            claim=claim,
            observe=observe,
            points=points,
            executor=executor,
        )
    emit(result, json, plot, out, **drawing)
