"""`hebbflow branch`."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from hebbflow.cli.options import Eta, Json, Out, Plot, RuleName, Seed, Setup, assignments, grouped
from hebbflow.cli.output import emit
from hebbflow.cli.varying import ranges, varied_system
from hebbflow.errors import HebbflowError


@grouped
def command(
    rule: RuleName,
    setup: Setup,
    vary: Annotated[
        list[str] | None,
        Option(metavar="P=LO:HI", help="A parameter, an entry, an eigenvalue or eta, and its range."),
    ] = None,
    form: Annotated[str, Option(metavar="dct|ddt", help="The averaged flow, or the averaged map.")] = "dct",
    eta: Eta = None,
    start: Annotated[
        list[str] | None,
        Option(metavar="STATE=VALUE", help="Follow the fixed point here. [default: the learned solution]"),
    ] = None,
    measure: Annotated[
        str | None,
        Option(metavar="EXPRESSION", help="What --plot draws: an expression of the state, or growth."),
    ] = None,
    seed: Seed = 0,
    plot: Plot = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Follow a fixed point as one value changes, and locate its bifurcations."""
    (name, span), *others = ranges(vary, 2).items()
    if others:
        raise HebbflowError("a branch follows one value: give --vary once, or use sweep")
    if measure is not None and plot is None:
        raise HebbflowError("--measure chooses what is drawn: give --plot too")
    system = varied_system(setup, rule, {name: span[0]})
    state = assignments(start, "--start") or None
    emit(
        system.branch(name, span, form=form, eta=eta, start=state, rng=seed), json, plot, out, measure=measure
    )
