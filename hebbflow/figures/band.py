"""Per-sample runs as a band about the averaged path, and their stationary spread beside the prediction."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from hebbflow.dynamics.ensembles.spreading import QUANTILES, Spread
from hebbflow.dynamics.runs.reporting import MEASURES
from hebbflow.errors import HebbflowError
from hebbflow.figures.canvas import BLACK, BLUE, COLOURS, GREY, VERMILION, draw, legend
from hebbflow.figures.labels import formula
from hebbflow.figures.marks import axis_label

VIEWS = ("band", "stationary")
_CURVES, _VARIANCES = 6, 16


@draw.register
def _draw_spread(result: Spread, ax: Axes, *, view: str = "band", measure: str | None = None) -> None:
    """`view` is "band" or "stationary". A band is of the coordinates that move most, or of `measure`."""
    if view not in VIEWS:
        raise HebbflowError(f"there is no view {view!r:.40}: choose from {', '.join(VIEWS)}")
    if view == "band":
        _band(result, ax, measure)
    elif measure is not None:
        raise HebbflowError("measure chooses a band's curves, and has no effect on the stationary view")
    else:
        _variances(result, ax)
    legend(ax)


def _band(result: Spread, ax: Axes, measure: str | None) -> None:
    band = result.band(measure)
    shown = np.sort(np.argsort(-np.ptp(band.median, axis=0), kind="stable")[:_CURVES])
    for colour, index in zip(COLOURS, shown, strict=False):
        name = axis_label(band.names[index]) if band.names[index] else None
        ax.fill_between(band.t, band.low[:, index], band.high[:, index], color=colour, alpha=0.3, linewidth=0)
        ax.plot(band.t, band.median[:, index], color=colour, linewidth=1.3, label=name)
        ax.plot(band.t, band.average[:, index], color=BLACK, linewidth=1.0, linestyle="--")
    low, high, kept = QUANTILES[0], QUANTILES[-1], (~result.sdt.escaped).sum() or result.sdt.runs
    ax.plot([], [], color=GREY, linewidth=1.3, label=f"median of {kept} runs")
    ax.fill([], [], color=GREY, alpha=0.3, linewidth=0, label=f"{low:.0%} to {high:.0%}")
    ax.plot([], [], color=BLACK, linewidth=1.0, linestyle="--", label="averaged flow")
    if measure is None or measure in MEASURES:
        words = (measure or "coordinates in the eigenbasis").replace("_", " ")
    else:
        words = formula(result.sdt.model.expression(measure, rate=True), measure, result.sdt.model.rule)
    ax.set(xlabel="time $t$ (the summed rate)", ylabel=words, xlim=(band.t[0], band.t[-1]))


def _variances(result: Spread, ax: Axes) -> None:
    if (found := result.stationary) is None:
        raise HebbflowError(f"there is no stationary spread to draw. {' '.join(result.notes)}")
    shown = np.sort(np.argsort(-found.measured, kind="stable")[:_VARIANCES])
    places = np.arange(len(shown))
    ax.bar(places, found.predicted[shown], 0.6, color=BLUE, alpha=0.35, label="predicted")
    ax.hlines(
        found.small_rate[shown], places - 0.3, places + 0.3, color=BLUE, label=r"to first order in $\eta$"
    )
    error = 2 * found.error[shown]
    ax.errorbar(
        places,
        found.measured[shown],
        error,
        fmt="o",
        color=VERMILION,
        capsize=3,
        label=r"measured $\pm$ 2 s.e.",
    )
    ax.set_xticks(
        places, [axis_label(found.labels[index]) for index in shown], rotation=90 * (len(shown) > 6)
    )
    ax.set_ylabel("stationary variance")
    ax.use_sticky_edges = False
