"""Sweeps of runs: maps of outcomes and of numbers, and the orbit diagram."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, TwoSlopeNorm, to_rgba_array
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from hebbflow.dynamics.runs.status import Form
from hebbflow.dynamics.sweeps.result import (
    CHAOTIC,
    LYAPUNOV,
    MASKED,
    NO_PERIOD,
    NOT_LEARNED,
    ORBIT,
    OUTCOME,
    Sweep,
)
from hebbflow.errors import HebbflowError
from hebbflow.figures import canvas
from hebbflow.figures.canvas import draw, legend, plain
from hebbflow.figures.labels import formula
from hebbflow.figures.marks import axis_label
from hebbflow.figures.stability_map import axis_scale, cell_edges

NO_VALUE = "#D9D9D9"
_LONGER = "other periods"
KINDS = {
    "converged": canvas.BLUE,
    NOT_LEARNED: canvas.SKY,
    "stalled": canvas.YELLOW,
    "oscillating": canvas.ORANGE,
    "period 2": canvas.GREEN,
    "period 4": canvas.ORANGE,
    _LONGER: canvas.PURPLE,
    NO_PERIOD: "#7A4A00",
    CHAOTIC: canvas.VERMILION,
    "running": canvas.BLACK,
    "diverged": NO_VALUE,
    MASKED: canvas.GREY,
}
_WORDS = {MASKED: "eigenvalues out of order"}


@draw.register
def _draw_sweep(result: Sweep, ax: Axes, *, colorbar: bool = True, label: str | None = None) -> None:
    """`label` names the curve of a sweep along one value. Over two, an orbit is drawn as its periods."""
    grid = result.grid
    if len(grid.names) > 2:
        raise HebbflowError(f"a figure shows one or two varied values, and this sweep has {len(grid.names)}")
    axes, labels = list(grid.axes.values()), list(grid.labels.values())
    ax.set(xlabel=labels[0], xscale=axis_scale(axes[0]))
    if len(axes) == 2:
        ax.set(ylabel=labels[1], yscale=axis_scale(axes[1]))
        if result.measure in (OUTCOME, ORBIT):
            regions(ax, cell_edges(axes[0]), cell_edges(axes[1]), _kinds(result), KINDS)
            legend(ax)
        else:
            _numbers(result, ax, colorbar)
        return
    if result.measure == OUTCOME:
        _steps(result, ax)
    else:
        (_orbit if result.measure == ORBIT else _curve)(result, ax, label)
        _shade_gaps(result, ax)
        legend(ax)
    ax.set_xlim(*np.sort(cell_edges(axes[0])[[0, -1]]))


def regions(
    ax: Axes,
    x: NDArray[np.float64],
    y: NDArray[np.float64],
    names: NDArray[np.str_],
    colours: Mapping[str, str],
) -> None:
    """Cells between these edges, coloured by name, with a legend entry for each name that occurs."""
    image = np.zeros((*names.shape, 4))
    for name, colour in colours.items():
        if (cells := names == name).any():
            image[cells] = to_rgba_array(colour)
            ax.fill(
                [], [], facecolor=colour, edgecolor=canvas.GREY, linewidth=0.4, label=_WORDS.get(name, name)
            )
    ax.pcolormesh(x, y, image.swapaxes(0, 1), rasterized=True)
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))


def _kinds(result: Sweep) -> NDArray[np.str_]:
    return np.where(np.isin(result.kinds, list(KINDS)), result.kinds, _LONGER)


def _name(result: Sweep) -> str:
    if result.measure == LYAPUNOV:
        return "Lyapunov exponent" + ("" if result.form is Form.DCT else "\nper step")
    text = result.observed or result.measure
    return axis_label(text) if result.expr is None else formula(result.expr, text, result.grid.base.rule)


def _numbers(result: Sweep, ax: Axes, colorbar: bool) -> None:
    values, edges = result.values, [cell_edges(axis) for axis in result.axes.values()]
    gaps = {name: KINDS[name] for name in ("diverged", MASKED)}
    regions(ax, edges[0], edges[1], np.where(np.isnan(values), result.status, ""), gaps)
    if len(known := values[np.isfinite(values)]):
        low, high = known.min(), known.max()
        norm, colours = Normalize(low, high), "viridis"
        if result.measure == LYAPUNOV and low < 0 < high:
            # The exponent falls without bound where a cycle is superstable, which would take all the colours.
            low = np.quantile(known[known < 0], 0.02)
            norm, colours = TwoSlopeNorm(0, low, high), "RdBu_r"
        mesh = ax.pcolormesh(*edges, np.clip(values, low, high).T, cmap=colours, norm=norm, rasterized=True)
        if colorbar:
            bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.025, 0, 0.03, 1)), label=_name(result))
            bar.ax.set_yscale("linear")
    below = ax.transAxes + ScaledTranslation(0, -0.55, ax.figure.dpi_scale_trans)
    legend(ax, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=2)


def _steps(result: Sweep, ax: Axes) -> None:
    """Each outcome on a row of its own."""
    (values,), kinds = result.axes.values(), _kinds(result)
    edges, present = cell_edges(values), [name for name in KINDS if name in kinds]
    for row, name in enumerate(present):
        style: dict[str, Any] = {
            "facecolor": KINDS[name] if name != "diverged" else canvas.GREY,
            "linewidth": 0,
        }
        cells = np.repeat(kinds == name, 2).tolist()
        ax.fill_between(np.repeat(edges, 2)[1:-1], row - 0.2, row + 0.2, where=cells, **style)
    ax.set_yticks(range(len(present)), [_WORDS.get(name, name) for name in present])
    ax.set_ylim(len(present) - 0.4, -0.6)
    ax.grid(axis="y", linewidth=0.4, color=NO_VALUE)
    ax.set_axisbelow(True)


def _curve(result: Sweep, ax: Axes, label: str | None) -> None:
    (values,) = result.axes.values()
    drawn = sum(line.get_gid() == __name__ for line in ax.lines)
    colour, marker = canvas.COLOURS[drawn % len(canvas.COLOURS)], "." if len(values) < 40 else ""
    ax.plot(
        values,
        result.values,
        color=colour,
        marker=marker,
        linewidth=1.1,
        label=label and plain(label),
        gid=__name__,
    )
    ax.set_ylabel(_name(result))
    if result.measure == LYAPUNOV:
        ax.axhline(0, color=canvas.GREY, linewidth=0.6, zorder=1)


def _orbit(result: Sweep, ax: Axes, label: str | None) -> None:
    (values,), kinds = result.axes.values(), _kinds(result)
    for name, colour in KINDS.items():
        orbits = result.values[kinds == name]
        if np.isfinite(orbits).any():
            is_cloud = name in (CHAOTIC, NO_PERIOD, "running")
            size = (0.7 if is_cloud else 1.6) * (1 if len(values) > 150 else 2)
            style: dict[str, Any] = {
                "linestyle": "",
                "marker": "o",
                "markersize": size,
                "markeredgewidth": 0,
                "rasterized": True,
            }
            words = name if label is None else f"{plain(label)}: {name}"
            x = np.repeat(values[kinds == name], orbits.shape[1])
            ax.plot(x, orbits.ravel(), color=colour, **style)
            ax.plot([], [], linestyle="", marker="o", markersize=4, color=colour, label=words)
    ax.set_ylabel(_name(result) + (", at its peaks" if result.form is Form.DCT else ""))


def _shade_gaps(result: Sweep, ax: Axes) -> None:
    (values,) = result.axes.values()
    sides, across = np.repeat(cell_edges(values), 2)[1:-1], ax.get_xaxis_transform()
    for name in ("diverged", MASKED):
        if name in result.counts:
            cells, words = np.repeat(result.status == name, 2).tolist(), _WORDS.get(name, name)
            ax.fill_between(
                sides, 0, 1, where=cells, transform=across, color=KINDS[name], linewidth=0, label=words
            )
