"""Basins of attraction on a plane of starts, or the attractors' shares of random starts."""

from __future__ import annotations

import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb

from hebbflow.dynamics.ensembles.attractors import Attractor, Kind
from hebbflow.dynamics.ensembles.basins_of_attraction import Basins
from hebbflow.dynamics.points.flow import length
from hebbflow.dynamics.runs.status import Status
from hebbflow.figures import canvas
from hebbflow.figures.canvas import draw, legend
from hebbflow.figures.marks import axis_label
from hebbflow.figures.sweep import NO_VALUE, regions

_HUES = (canvas.BLUE, canvas.ORANGE, canvas.GREEN, canvas.PURPLE, canvas.SKY, canvas.VERMILION, canvas.YELLOW)
_MOST = 14  # attractors that get a colour of their own
_OTHERS = "#5A5A5A"


@draw.register
def _draw_basins(result: Basins, ax: Axes, *, marks: bool = True) -> None:
    """With `marks`, the attractors that lie in the plane are drawn on it."""
    names, colours = _palette(result.attractors)
    if not result.axes:
        _shares(result, ax, names)
        return
    edges = [
        np.append(values - (values[1] - values[0]) / 2, 1.5 * values[-1] - values[-2] / 2)
        for values in result.axes.values()
    ]
    cells, labels = np.array(names)[result.labels], [axis_label(name) for name in result.axes]
    if len(edges) == 1:
        regions(ax, edges[0], np.array([-1.0, 1.0]), cells[:, None], colours)
        ax.set(xlabel=f"start {labels[0]}", yticks=[])
    else:
        regions(ax, edges[0], edges[1], cells, colours)
        ax.set(xlabel=f"start {labels[0]}", ylabel=f"start {labels[1]}")
    for attractor in result.attractors[:_MOST] if marks else ():
        _mark(result, attractor, ax)
    legend(ax)


def _palette(attractors: tuple[Attractor, ...]) -> tuple[list[str], dict[str, str]]:
    """Each attractor's words in the legend, and the colour of each."""
    tints = [to_hex((0.4 * np.array(to_rgb(hue)) + 0.6).tolist()) for hue in _HUES]
    hues, names, colours = iter([*_HUES, *tints]), [], {}
    others = f"others: {_percent(sum(attractor.share for attractor in attractors[_MOST:]))}"
    for index, attractor in enumerate(attractors):
        typeset = re.sub(r"([+-]?(?:[\d.]+ )?)v(\d+)", r"$\1v_{\2}$", attractor.name)
        names.append(f"{typeset}: {_percent(attractor.share)}" if index < _MOST else others)
        special = {Status.DIVERGED: NO_VALUE, Status.RUNNING: canvas.BLACK}.get(attractor.status)
        colours[names[-1]] = _OTHERS if index >= _MOST else special or next(hues)
    return names, colours


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%" if share > 0.01 else f"{100 * share:.1g}%"


def _shares(result: Basins, ax: Axes, names: list[str]) -> None:
    totals, count = dict.fromkeys(names, 0.0), result.labels.size
    for name, attractor in zip(names, result.attractors, strict=True):
        totals[name] += attractor.share
    words, texts = zip(*(name.rsplit(": ", 1) for name in totals), strict=True)
    shares = np.array(list(totals.values()))
    errors = 2 * np.sqrt(shares * np.maximum(1 - shares, 0) / count)
    bars = ax.barh(range(len(totals)), 100 * shares, 0.6, xerr=100 * errors, color=canvas.SKY, capsize=3)
    ax.bar_label(bars, texts, padding=4, fontsize="small")
    ax.set_yticks(range(len(totals)), words)
    ax.set_xlabel(rf"share of {count} random starts (%), $\pm$ 2 s.e.")
    ax.set(xlim=(0, 115 * (shares + errors).max()), ylim=(len(totals) - 0.4, -0.6))


def _mark(result: Basins, attractor: Attractor, ax: Axes) -> None:
    section, members = result.section, attractor.members
    if section is None or members is None:
        return
    places = section.project(members)
    places = places[length(section.lift(places) - members) <= 1e-5 * length(members).max()]
    x, y = places[:, 0], places[:, 1] if section.size == 2 else np.zeros(len(places))
    if attractor.kind is Kind.SET and section.is_whole and attractor.dimension == 1:
        ax.plot(x[1:], y[1:], color=canvas.BLACK, linewidth=1.8, scalex=False, scaley=False)
        return
    is_few = attractor.kind is Kind.POINT or (attractor.kind is Kind.CYCLE and result.form != "dct")
    fill = "white" if attractor.status is Status.STALLED else canvas.BLACK
    edge, size = ("white" if fill != "white" else canvas.BLACK, 7.0) if is_few else ("none", 2.0)
    ax.plot(
        x, y, "o", markersize=size, markerfacecolor=fill, markeredgecolor=edge, scalex=False, scaley=False
    )
