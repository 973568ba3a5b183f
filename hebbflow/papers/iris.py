"""The sources' rules side by side, on Fisher's iris measurements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import hebbflow as hf
from hebbflow.figures import figure, new_figure
from hebbflow.papers.claims import Chapter, Picture, Section
from hebbflow.results import Table, show

if TYPE_CHECKING:
    from hebbflow.dynamics.runs import Run

PRINCIPAL = ("gha", "sga", "wsa", "brockett", "apex", "apex-sanger", "nonlinear-pca")
MINOR = ("oja-mca", "ojan", "oja-plus", "luo", "exin", "douglas")


def chapter() -> Chapter:
    iris = hf.Samples("iris")
    return Chapter(
        "The rules on iris", [equations(iris), principal(iris), minor(iris), forms(iris), geometry()]
    )


def equations(iris: hf.Samples) -> Section:
    rows = [(rule.name, f"${rule.averaged.latex()}$") for rule in map(hf.rule, (*PRINCIPAL, *MINOR))]
    return Section(
        "The averaged equations",
        f"Iris has {len(iris.rows)} rows of {iris.n} measurements (Fisher, 1936). Centred, its $Q$ has the "
        f"eigenvalues {show(iris.eigenvalues)}. Each equation is derived from the rule's per-sample text.",
        tables=[Table(("rule", "average"), rows)],
    )


def principal(iris: hf.Samples) -> Section:
    runs = [hf.System(name, iris).dct() for name in PRINCIPAL]
    text = (
        "Two units, from the same start. Each unit's error is taken against the eigenvector that it ends "
        "nearest, which the table names, so a small error alone does not mean that the rule has learned."
    )
    return Section("Principal components", text, [_convergence(runs, "iris-principal")], [_outcomes(runs)])


def minor(iris: hf.Samples) -> Section:
    runs = [hf.System(name, iris).dct() for name in MINOR]
    text = "One unit, from the same start. The adaptive rule of Peng et al. has the flow of OJAn."
    return Section("The minor component", text, [_convergence(runs, "iris-minor")], [_outcomes(runs)])


def forms(iris: hf.Samples) -> Section:
    system = hf.System("gha", iris)
    runs = [system.dct(60), system.ddt(0.1, time=60), system.sdt(0.01, time=60)]
    points = system.fixed_points()
    listing = points.summary()
    caption = r"GHA as a flow, as an averaged map at $\eta = 0.1$, and sample by sample at $\eta = 0.01$."
    return Section(
        "GHA in three forms, and its fixed points",
        f"The search finds these fixed points of the flow: {listing.facts['found']}. Copies differ by signs.",
        [
            Picture("iris-forms", caption, figure(*runs, size=(7.2, 3.8), unit="worst")),
            Picture(
                "iris-spectrum",
                "The Jacobian's eigenvalues at a stable point.",
                figure(points[0], size=(6.4, 3)),
            ),
        ],
        [Table(table.header, table.rows[:8], "The first rows of the list.") for table in listing.tables],
    )


def geometry() -> Section:
    two, three = hf.Samples("iris", columns="0,1"), hf.Samples("iris", columns="0-2")
    views = [
        ("iris-oja", "Oja's rule on the two sepal measurements.", hf.System("oja", two).portrait()),
        (
            "iris-ojan",
            "OJAn on the same data. Its fixed points fill two lines.",
            hf.System("ojan", two).portrait(),
        ),
        (
            "iris-sphere",
            "Oja's rule on three measurements, on the unit sphere.",
            hf.System("oja", three).portrait(view="sphere"),
        ),
    ]
    pictures = [
        Picture(name, caption, figure(portrait, size=(6.8, 4.6))) for name, caption, portrait in views
    ]
    return Section(
        "Phase portraits", "Stream lines, nullclines, paths, and fixed points by their stability.", pictures
    )


def _convergence(runs: Sequence[Run], name: str) -> Picture:
    page = new_figure((7.2, 3.8))
    ax = page.add_subplot()
    for run in runs:
        hf.plot(run, ax=ax, unit="worst", log_time=True)
    return Picture(name, "The averaged flows.", page)


def _outcomes(runs: Sequence[Run]) -> Table:
    rows = [
        (
            run.model.rule.name,
            run.status,
            run.learned,
            run.found,
            run.direction_cosine[-1],
            run.norms[-1].round(4),
        )
        for run in runs
    ]
    return Table(("rule", "status", "learned", "eigenvector found", "direction cosine", "norm"), rows)
