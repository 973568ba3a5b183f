"""The bifurcation diagram: a branch, solid where it is stable, with its bifurcations marked."""

from __future__ import annotations

import itertools

import numpy as np
from matplotlib.axes import Axes

from hebbflow.dynamics.grids import label
from hebbflow.dynamics.stability import BifurcationKind, Branch
from hebbflow.figures.canvas import BLACK, COLOURS, GREY, draw, legend
from hebbflow.figures.labels import formula
from hebbflow.symbolic.tree import Array

LINES = {"stable": "-", "unstable": "--", "marginal": ":"}
MARKERS = dict(zip(BifurcationKind, "osD^p", strict=True))
NAMES = {"branch": "branch point", "hopf": "Hopf", "neimark-sacker": "Neimark-Sacker"}
MOST_NAMED = 8
"""Units, or bifurcations, past which the legend does not list each."""


@draw.register
def _draw_branch(result: Branch, ax: Axes, measure: str | None = None) -> None:
    """`measure` is an expression of the state, or "growth". The default is the norms, or the state."""
    curves, ylabel = _curves(result, measure)
    # A segment that ends at a bifurcation has the stability of its other end.
    before, after = result.stability[:-1], result.stability[1:]
    segments = np.where(before == "marginal", after, before)
    drawn = sum(line.get_gid() == "curve" for line in ax.lines)
    for (name, values), colour in zip(
        curves.items(), itertools.islice(itertools.cycle(COLOURS[:6]), drawn, None), strict=False
    ):
        ax.plot([], [], color=colour, gid="curve", label=name if 1 < len(curves) <= MOST_NAMED else None)
        for stability, group in itertools.groupby(range(len(segments)), key=segments.__getitem__):
            cells = list(group)
            part = slice(cells[0], cells[-1] + 2)
            ax.plot(result.values[part], values[part], LINES[stability], color=colour, linewidth=1.8)
    for stability, style in LINES.items():
        if stability in segments:
            ax.plot([], [], style, color=BLACK, label=stability)
    for point in result.bifurcations:
        heights = [values[result.index(point)] for values in curves.values()]
        where = f" at {point.value:.6g}" if len(result.bifurcations) <= MOST_NAMED else ""
        ax.axvline(point.value, color=GREY, linewidth=0.5, zorder=0)
        ax.plot(
            [point.value] * len(heights),
            heights,
            MARKERS[point.kind],
            color="white",
            markeredgecolor=BLACK,
            markeredgewidth=1.2,
            zorder=5,
            label=NAMES.get(point.kind, point.kind) + where,
        )
    if measure == "growth":
        ax.axhline(0, color=GREY, linewidth=0.5, zorder=0)
    _frame(ax, result.span, np.array(list(curves.values())))
    ax.set(xlabel=result.label, ylabel=ylabel)
    legend(ax)


def _curves(result: Branch, measure: str | None) -> tuple[dict[str, Array], str]:
    model = result.model
    if measure == "growth" and measure not in model.rule.names:
        return {"": result.growth}, "growth rate" + (" per step" if result.form == "ddt" else "")
    if measure is not None:
        return {"": result.measure(measure)}, formula(model.expression(measure), measure, model.rule)
    if model.rule.learns is None and model.layout.size <= MOST_NAMED:
        names = [label(model, entry) for entry in model.layout.labels]
        return dict(zip(names, result.z.T, strict=True)), names[0] if len(names) == 1 else "state"
    return {f"unit {unit + 1}": norms for unit, norms in enumerate(result.norms.T)}, "norm of the weights"


def _frame(ax: Axes, span: Array, heights: Array) -> None:
    """The whole range, logarithmic axes over many decades, and no magnified rounding."""
    if span.min() > 0 and span.max() > 300 * span.min():
        ax.set_xscale("log")
    elif ax.get_xscale() == "linear":
        ax.locator_params(axis="x", nbins=5)
    if not (heights := heights[np.isfinite(heights)]).size:
        return
    low, high = heights.min(), heights.max()
    if low > 0 and high > 100 * low and np.median(heights) < high / 5:
        ax.set_yscale("log")
    elif high - low <= 1e-6 * abs(high) or np.abs(heights).max() < 1e-14:
        reach = abs(high) / 2 if abs(high) >= 1e-14 else 1.0
        low, high = low - reach, high + reach
    ax.update_datalim([(span[0], low), (span[1], high)])
    ax.autoscale_view()
