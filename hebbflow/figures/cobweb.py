"""The cobweb: a map's graph, the diagonal, and an orbit as the stairs between them."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from hebbflow.dynamics.ensembles.cobwebs import Cobweb
from hebbflow.figures.canvas import BLUE, GREY, ORANGE, draw, legend
from hebbflow.figures.marks import POINTS, axis_label


@draw.register
def _draw_cobweb(result: Cobweb, ax: Axes) -> None:
    x, name = result.x, axis_label(result.axis)
    ax.plot(x, x, color=GREY, linewidth=0.8, label="diagonal")
    ax.plot(x, result.image, color=BLUE, linewidth=1.8, label="the map")
    corners = np.repeat(result.orbit, 2)
    ax.plot(corners[:-1], corners[1:], color=ORANGE, linewidth=0.8, label="orbit")
    ax.plot(corners[0], corners[0], "s", color=ORANGE, markersize=5, label="start")
    for point, slope in zip(result.fixed_points, np.abs(result.slopes), strict=True):
        stability = "marginal" if abs(slope - 1) < 1e-7 else "stable" if slope < 1 else "unstable"
        ax.plot(point, point, linestyle="", markersize=7, zorder=5, label=stability, **POINTS[stability])
    window = x[0], x[-1]
    ax.set(
        xlim=window,
        ylim=window,
        aspect="equal",
        xlabel=f"{name} at step $k$",
        ylabel=f"{name} at step $k + 1$",
    )
    legend(ax)
