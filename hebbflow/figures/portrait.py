"""The phase portrait on a plane, and the phase line."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba

from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.portraits import Portrait
from hebbflow.figures import marks, sphere
from hebbflow.figures.canvas import BLACK, BLUE, GREEN, GREY, ORANGE, axes_kind, draw, legend, plain


@axes_kind.register
def _kind(result: Portrait) -> str:
    return "3d" if result.view == "sphere" else "2d"


@draw.register
def draw_portrait(result: Portrait, ax: Axes, nullclines: bool = True, streams: bool = True) -> None:
    """`nullclines` and `streams` can each be left out."""
    if result.view == "sphere":
        sphere.draw_sphere(result, ax, streams)
    elif result.view == "line":
        _draw_line(result, ax, streams)
    else:
        _draw_plane(result, ax, nullclines, streams)
    if result.view != "sphere":
        ax.ticklabel_format(scilimits=(-3, 4), useMathText=True)
    if result.title:
        ax.set_title(
            plain(result.title).replace(", eta = ", r", $\eta$ = "),
            loc="left" if result.view == "sphere" else "center",
        )
    legend(ax)


def _draw_plane(result: Portrait, ax: Axes, nullclines: bool, streams: bool) -> None:
    if streams and result.streams:
        ax.add_collection(
            LineCollection(result.streams, colors=[to_rgba(GREY, 0.65)], linewidths=0.6, zorder=1)
        )
        middles = np.array([line[len(line) // 2 :][:2] for line in result.streams])
        _arrow_heads(ax, middles[:, 0], middles[:, 1] - middles[:, 0], GREY, 5)
    for label, lines, colour in zip(result.labels, result.nullclines, (ORANGE, GREEN), strict=True):
        if nullclines and lines:
            joined = np.vstack([np.vstack([line, [np.nan, np.nan]]) for line in lines])
            width = 1.9 if colour == ORANGE else 1.0  # both show where they coincide
            ax.plot(
                *joined.T, color=colour, linewidth=width, zorder=2, label=f"{marks.rate_label(label)} = 0"
            )
    span = np.ptp(result.limits, axis=-1)
    for path in result.paths:
        dots: dict[str, Any] = {"marker": ".", "markersize": 4, "linewidth": 0.6} if result.discrete else {}
        ax.plot(*path.T, color=BLUE, zorder=3, label="path", **{"linewidth": 1.5, **dots})
        ax.plot(*path[0], "s", color=BLUE, markersize=4, zorder=3, label="start")
        moved = np.flatnonzero(np.linalg.norm((path - path[0]) / span, axis=-1) > 0.07)
        if len(moved) and not result.discrete:
            _arrow_heads(ax, path[moved[:1]], path[moved[:1]] - path[moved[:1] - 1], BLUE, 8)
    marks.draw_marks(ax, result.marks)
    ax.set(xlim=result.limits[0], ylim=result.limits[1])
    ax.set(xlabel=marks.axis_label(result.labels[0]), ylabel=marks.axis_label(result.labels[1]))
    if len(result.section.slices) == 1 and 1 / 3 <= span[0] / span[1] <= 3:
        ax.set_aspect("equal")


def _draw_line(result: Portrait, ax: Axes, streams: bool) -> None:
    x, speed = result.grid[:, 0], result.field[:, 0]
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.plot(x, speed, color=BLACK, linewidth=1.5, label="field")
    if streams and (shown := np.flatnonzero(np.nan_to_num(speed))[12::25]).size:
        _arrow_heads(ax, result.grid[shown] * [1, 0], np.sign(result.field[shown]) * [1, 0], GREY, 7)
    for path in result.paths:
        ax.plot(path[:, 0], np.zeros(len(path)), ".-" if result.discrete else "-", color=BLUE, label="path")
        ax.plot(path[0, 0], 0, "s", color=BLUE, markersize=4, label="start")
    marks.draw_marks(ax, result.marks, lambda places: places * [1, 0])
    ax.set(
        xlim=result.limits[0],
        xlabel=marks.axis_label(result.labels[0]),
        ylabel=marks.rate_label(result.labels[0]),
    )


def _arrow_heads(ax: Axes, places: Array, headings: Array, colour: str, points: float) -> None:
    """Heads with no shafts, of one size on the page."""
    unit = headings / np.linalg.norm(headings, axis=-1, keepdims=True)
    page: dict[str, Any] = {
        "units": "inches",
        "scale_units": "inches",
        "scale": 72 / points,
        "width": points / 360,
    }
    head: dict[str, Any] = {"headwidth": 3.6, "headlength": 5, "headaxislength": 4.2, "minlength": 0}
    ax.quiver(
        *places.T,
        *unit.T,
        angles="xy",
        pivot="mid",
        color=colour,
        zorder=1 + (colour != GREY) * 2,
        **page,
        **head,
    )
