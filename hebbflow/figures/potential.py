"""A potential's contours, with its descent paths and minima, scored points, or a recalled pattern."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.ticker import MaxNLocator

from hebbflow.dynamics.kernel.descent import Landscape
from hebbflow.dynamics.kernel.kernels import Array
from hebbflow.dynamics.kernel.recall import Recall
from hebbflow.dynamics.kernel.result import Potential, Scores
from hebbflow.figures.canvas import BLACK, BLUE, GREEN, VERMILION, draw, legend, plain

Plane = str | Sequence[str | int] | None

LEVELS, DEEPEST = 14, 1e-4
MOST_POINTS = 5000


@draw.register
def _draw_landscape(landscape: Landscape, ax: Axes, key: bool = True) -> None:
    """`key=False` leaves out the legend."""
    low, high = landscape.heights.min(), landscape.heights.max()
    if high - low > 1e-12 * abs(high):
        levels = _levels(low, high)
        shades = ListedColormap(colormaps["Greys"](np.linspace(0, 0.5, len(levels) - 1)))
        grid = landscape.x, landscape.y, np.maximum(landscape.heights, levels[0])
        filled = ax.contourf(*grid, levels, cmap=shades, norm=BoundaryNorm(levels, shades.N), zorder=0)
        bar = ax.inset_axes((1.04, 0, 0.035, 0.5 if key else 1))
        decades = np.intersect1d(levels, 10.0 ** np.arange(-300, 300))
        ticks = decades if levels[0] > 0 and len(decades) > 1 else levels[:: 1 + len(levels) // 5]
        ax.figure.colorbar(filled, cax=bar, ticks=list(ticks), format="%.12g", label="potential $E$")
        bar.minorticks_off()
    data = landscape.model.data.values
    data = data[:: 1 + len(data) // MOST_POINTS, landscape.plane]
    ax.plot(*data.T, "o", ms=2, mew=0, color=VERMILION, label="data", zorder=1)
    if landscape.portrait is not None:
        draw(landscape.portrait, ax, nullclines=False, streams=False)
        ax.plot(
            *landscape.minima.T, "o", ms=3.5, color=BLACK, mec="white", mew=0.5, label="minimum", zorder=5
        )
    ax.set(xlabel=plain(landscape.labels[0]), ylabel=plain(landscape.labels[1]))
    ax.set(xlim=landscape.x[[0, -1]], ylim=landscape.y[[0, -1]])
    if 1 / 3 <= np.ptp(landscape.x) / np.ptp(landscape.y) <= 3:
        ax.set_aspect("equal")
    model = landscape.model
    ax.set_title(
        "\n".join([rf"$\sigma = {model.sigma:.3g}$, $q = {model.q}$", *landscape.notes]), fontsize="medium"
    )
    if key:
        legend(ax)
    elif (shown := ax.get_legend()) is not None:
        shown.remove()


def _levels(low: float, high: float) -> Array:
    """Round numbers that span the heights: in ratios, where the valleys lie far below the plateau."""
    floor = max(low, DEEPEST * high)
    if not (0 < 10 * floor < high and low > -floor):
        return np.asarray(MaxNLocator(LEVELS, steps=[1, 2, 5, 10]).tick_values(low, high))
    powers = 10.0 ** np.arange(np.floor(np.log10(floor)), np.log10(high) + 1)
    levels = np.outer(powers, [1, 2, 5] if high > 200 * floor else [1, 1.5, 2, 3, 5, 7]).ravel()
    return levels[np.searchsorted(levels, floor, side="right") - 1 : np.searchsorted(levels, high) + 1]


@draw.register
def _draw_potential(
    model: Potential, ax: Axes, plane: Plane = None, paths: int = 12, key: bool = True
) -> None:
    _draw_landscape(model.landscape(plane=plane, paths=paths), ax, key)


@draw.register
def _draw_scores(scores: Scores, ax: Axes, plane: Plane = None, paths: int = 12) -> None:
    points = scores.points.values[:: 1 + len(scores.potential) // MOST_POINTS]
    if points.shape[1] == 1:
        ax.plot(scores.points.values[:, 0], scores.potential, "o", ms=3, color=BLUE)
        ax.set(xlabel=plain(scores.points.names[0]), ylabel="potential $E$")
        return
    landscape = scores.model.landscape(plane=plane, paths=paths, covering=points)
    _draw_landscape(landscape, ax)
    if scores.points is not scores.model.data:
        ax.plot(*points[:, landscape.plane].T, "x", ms=4, color=GREEN, label="scored")
        legend(ax)


@draw.register
def _draw_recall(recall: Recall, ax: Axes, plane: Plane = None) -> None:
    """By default the plane shows the unknown coordinates, and passes through the best completion."""
    unknown = np.isnan(recall.pattern)
    best = (
        recall.recalled[0] if len(recall.recalled) else np.where(unknown, recall.model.origin, recall.pattern)
    )
    plane = plane or sorted(np.argsort(~unknown, kind="stable")[:2].tolist())
    covering = np.vstack([best, recall.recalled])
    landscape = recall.model.landscape(plane=plane, through=best, paths=0, covering=covering)
    _draw_landscape(landscape, ax)
    for line, column in zip((ax.axvline, ax.axhline), landscape.plane, strict=True):
        if not unknown[column]:
            line(recall.pattern[column], color=BLUE, lw=1, ls="--", label="known")
    for like, face, label in (True, BLUE, "recalled"), (False, "white", "unlike the data"):
        if len(points := recall.recalled[recall.like_data == like][:, landscape.plane]):
            ax.plot(*points.T, "o", ms=7, mfc=face, mec=BLACK, label=label, zorder=4)
    legend(ax)
