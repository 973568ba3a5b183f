"""hebbflow conditions"""

from __future__ import annotations

from typing import Annotated

from typer import Option

import hebbflow as hf
from hebbflow.cli.formulas import emit_formula, require_one_format
from hebbflow.cli.options import Json, Latex, RuleName, Units, assignments, numbers
from hebbflow.errors import HebbflowError


def command(
    rule: RuleName,
    n: Annotated[int | None, Option("-n", help="The input's length. [default: 3]")] = None,
    m: Units = None,
    form: Annotated[str, Option(metavar="dct|ddt", help="The averaged flow or the averaged map.")] = "dct",
    set: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Fix a parameter, an entry or an eigenvalue."),
    ] = None,
    spectrum: Annotated[str | None, Option(metavar="3,2,1", help="Fix every eigenvalue.")] = None,
    eta: Annotated[str | None, Option(metavar="RATE", help="Fix the map's rate.")] = None,
    learns: Annotated[
        str | None, Option(help="'principal components', 'principal subspace' or 'minor components'.")
    ] = None,
    series: Annotated[
        int | None, Option(metavar="K", help="First expand the nonlinearities in y to order K.")
    ] = None,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="How long to seek a closed form.")] = 30.0,
    latex: Latex = False,
    json: Json = False,
) -> None:
    """Derive, in closed form, when the learned solution is stable."""
    require_one_format(latex, json)
    settings = list(set or ())
    if eta is not None:
        settings.append(f"eta={eta}")
    if spectrum is not None:
        eigenvalues = sorted(numbers(spectrum, "--spectrum"), reverse=True)
        if n not in (None, len(eigenvalues)):
            raise HebbflowError(f"--spectrum has {len(eigenvalues)} eigenvalues, and -n is {n}")
        n = len(eigenvalues)
        settings += [f"lambda{i}={value}" for i, value in enumerate(eigenvalues, 1)]
    result = hf.conditions(
        hf.rule(rule) if series is None else hf.rule(rule).series(series),
        3 if n is None else n,
        m,
        form=form,
        params=assignments(settings),
        learns=learns,
        time_limit=time_limit,
    )
    emit_formula(result, latex, json)
