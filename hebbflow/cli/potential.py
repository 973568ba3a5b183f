"""`hebbflow potential`: the kernel potential, at points or to complete a pattern."""

from __future__ import annotations

from typing import Annotated

from typer import Option

import hebbflow as hf
from hebbflow.cli.options import Json, Out, Plot, Reading, grouped
from hebbflow.cli.output import emit
from hebbflow.errors import HebbflowError


@grouped
def command(
    *,
    data: Annotated[str, Option(metavar="FILE", help="Points, as rows: a file, iris, wine or digits.")],
    sigma: Annotated[float | None, Option(help="The kernel's length. [default: from the data]")] = None,
    q: Annotated[
        int | None, Option("-q", help="Kernel components; 0 is spherical. [default: 95% of the variance]")
    ] = None,
    at: Annotated[str | None, Option(metavar="FILE", help="Points to score. [default: the data]")] = None,
    recall: Annotated[str | None, Option(metavar="1.5,?", help="A pattern to complete.")] = None,
    reduced: Annotated[int | None, Option(metavar="M", help="Score with a reduced set of M points.")] = None,
    kernel: Annotated[str, Option(metavar="gaussian|polynomial", help="The kernel.")] = "gaussian",
    degree: Annotated[int | None, Option(help="The polynomial's degree. [default: 2]")] = None,
    coef0: Annotated[float | None, Option(help="The polynomial's constant. [default: 1]")] = None,
    center: Annotated[
        bool, Option("--center/--no-center", help="Whether the polynomial measures points from their mean.")
    ] = True,
    plane: Annotated[
        str | None, Option(metavar="x,y", help="The two columns that --plot shows. [default: the first two]")
    ] = None,
    reading: Reading,
    plot: Plot = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Score points by the kernel potential of the data, or complete a pattern by descending it.

    The options for reading a file apply to both --data and --at.
    """
    from hebbflow.dynamics.tables import applicable

    if plane is not None and plot is None:
        raise HebbflowError("--plane chooses what --plot draws")
    if at is not None and recall is not None:
        raise HebbflowError("give --at or --recall, not both")
    own, theirs = applicable(data, vars(reading)), applicable(at or data, vars(reading))
    own |= {name: value for name, value in vars(reading).items() if name not in theirs}
    model = hf.potential(
        data, sigma, q, kernel=kernel, degree=degree, coef0=coef0, center=center, reduced=reduced, **own
    )
    result = model.score(at, **theirs) if recall is None else model.recall(recall)
    emit(result, as_json, plot, out, plane=plane)
