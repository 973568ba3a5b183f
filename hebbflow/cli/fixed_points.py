"""`hebbflow fixed-points`."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from hebbflow.cli.options import Eta, Json, Out, Plot, RuleName, Seed, Setup, grouped
from hebbflow.cli.output import emit


@grouped
def command(
    rule: RuleName,
    setup: Setup,
    form: Annotated[
        str | None, Option(metavar="dct|ddt", help="The flow or the map. [default: ddt with --eta, else dct]")
    ] = None,
    eta: Eta = None,
    starts: Annotated[int | None, Option(help="The number of random starts of the search.")] = None,
    seed: Seed = 0,
    plot: Plot = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Find a rule's fixed points, and their stability.

    Each set of fixed points is listed once. --plot draws the Jacobian's spectra.
    """
    emit(setup.system(rule).fixed_points(form=form, eta=eta, starts=starts, rng=seed), json, plot, out)
