"""`hebbflow run`: one form of a rule, from one start or many."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Annotated, Any

from typer import Option

import hebbflow as hf
from hebbflow.cli.options import (
    Eta,
    Form,
    Json,
    Out,
    Plot,
    RuleName,
    Runs,
    Scheduler,
    Seed,
    Setup,
    Steps,
    Time,
    grouped,
)
from hebbflow.cli.output import emit
from hebbflow.errors import HebbflowError

DRAWN_POINTS = 51
"""The states stored for a figure of an ensemble so large that it would keep only its ends."""


@grouped
def command(
    rule: RuleName,
    setup: Setup,
    form: Form = "dct",
    eta: Eta = None,
    time: Time = None,
    steps: Steps = None,
    runs: Runs = None,
    seed: Seed = 0,
    measure: Annotated[
        str | None,
        Option(
            metavar="EXPRESSION",
            help="An expression to report and draw, such as 'trace(W.T @ Q @ W)'; or what to draw: "
            "error, direction_cosine, principal_angles, norms, output_variances or state.",
        ),
    ] = None,
    points: Annotated[int | None, Option(help="The most states to store.")] = None,
    method: Annotated[str | None, Option(help="The flow's solver, by its name in solve_ivp.")] = None,
    rtol: Annotated[float | None, Option(help="The flow's relative tolerance.")] = None,
    atol: Annotated[float | None, Option(help="The flow's absolute tolerance.")] = None,
    budget: Annotated[int | None, Option(help="The most steps that the flow's solver may take.")] = None,
    scheduler: Scheduler = None,
    plot: Plot = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Run a rule, and say how it ended and what it learned."""
    from hebbflow.dynamics.runs.reporting import DRAWN
    from hebbflow.dynamics.runs.status import as_form

    form = as_form(form)
    of_flow: dict[str, Any] = {"method": method, "rtol": rtol, "atol": atol, "budget": budget}
    of_map: dict[str, Any] = {"eta": eta, "steps": steps}
    own, foreign = (of_flow, of_map) if form == "dct" else (of_map, of_flow)
    for name, value in foreign.items():
        if value is not None:
            wanted = "--form ddt or --form sdt" if form == "dct" else "--form dct"
            raise HebbflowError(f"--{name} has no effect on {form}: leave it out, or give {wanted}")
    if measure in DRAWN and plot is None:
        raise HebbflowError(f"--measure {measure} chooses what to draw: give --plot FILE")
    if scheduler is not None and runs is None:
        raise HebbflowError("--scheduler shares out the runs of an ensemble: give --runs")
    if plot is not None and runs is not None and points is None:
        from hebbflow.dynamics.ensembles.runs import MANY_RUNS

        points = DRAWN_POINTS if runs > MANY_RUNS else None

    system = setup.system(rule)
    expressions = [] if measure is None or measure in DRAWN else [measure]
    for text in expressions:  # a slip in it should not cost a run
        system.expression(text, "--measure", rate=form != "dct")
    with nullcontext() if scheduler is None else hf.cluster(scheduler) as executor:
        run = getattr(system, form)(time=time, runs=runs, rng=seed, points=points, executor=executor, **own)
    emit(run.with_measures(*expressions), json, plot, out, measure=measure)
