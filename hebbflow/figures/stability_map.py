"""The stability map: its regions, the rate of convergence, the boundary, and a claim drawn over them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from contourpy import LineType, contour_generator
from matplotlib import patheffects, ticker, transforms
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, LogNorm
from numpy.typing import NDArray

from hebbflow.dynamics.stability import StabilityMap
from hebbflow.errors import HebbflowError
from hebbflow.figures.canvas import BLACK, BLUE, GREY, VERMILION, YELLOW, draw, legend, plain
from hebbflow.figures.labels import formula
from hebbflow.symbolic.tree import Array

Point = Mapping[str, float]

SPEEDS = LinearSegmentedColormap.from_list("speeds", ["#DCEEF9", "#9CCFEF", "#4BA3D9", BLUE, "#06416B"])
REGIONS = {
    "stable": ("#9CCFEF", "stable"),
    "unstable": ("#FBE3BF", "unstable"),
    "marginal": (YELLOW, "marginal"),
    "none": ("#EBEBEB", "no such solution"),
    "masked": ("#A9A9A9", "eigenvalues out of order"),
}
_HALO = [patheffects.withStroke(linewidth=3, foreground="white")]


@draw.register
def _draw_map(
    result: StabilityMap,
    ax: Axes,
    mark: Point | Sequence[Point] | Mapping[str, Point] | None = None,
    claim_label: str | None = None,
    boundary_label: str = "edge of stability",
    colorbar: bool = True,
) -> None:
    """`mark` is a point {name: value}, a list of them, or {label: point}. The two labels may be mathtext."""
    grid = result.grid
    if len(grid.names) > 2:
        raise HebbflowError(f"a figure shows one or two varied values, and this map has {len(grid.names)}")
    marks = _marks(mark, grid.names)
    for name, (colour, words) in REGIONS.items():
        if name in result.counts:
            ax.fill([], [], facecolor=colour, edgecolor=GREY, linewidth=0.4, label=words)
    claimed = ""
    if claim := result.claim:
        claimed = claim_label or f"claim: {formula(claim.condition, claim.text, grid.base.rule)}"
    ax.set_xlabel(grid.labels[grid.names[0]])
    if len(grid.names) == 1:
        _line(result, ax, claimed)
    else:
        _plane(result, ax, claimed, boundary_label, colorbar)

    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", nbins=7)

    def place(point: Point) -> tuple[list[float], list[float]]:
        return [point[grid.names[0]]], [point[grid.names[1]] if len(grid.names) == 2 else 0.0]

    dot: dict[str, Any] = {
        "linestyle": "",
        "markeredgewidth": 1.1,
        "zorder": 6,
        "scalex": False,
        "scaley": False,
    }
    for example in result.claim.counterexamples if result.claim else ():
        shape = "X" if example.refutes == "sufficient" else "D"
        style: dict[str, Any] = {
            "marker": shape,
            "markersize": 10 if shape == "X" else 7,
            "markeredgecolor": "white",
        }
        ax.plot(*place(example.point), color=VERMILION, label=f"not {example.refutes}", **style, **dot)
    for words, point in marks:
        x, y = place(point)
        ax.plot(x, y, marker="o", markersize=8, color="white", markeredgecolor=BLACK, **dot)
        ax.plot(x, y, marker=".", markersize=4, color=BLACK, **dot)
        offset: dict[str, Any] = {"xytext": (7, 5), "textcoords": "offset points", "path_effects": _HALO}
        ax.annotate(plain(words), (x[0], y[0]), fontsize="small", zorder=7, **offset)
    below = ax.transAxes + transforms.ScaledTranslation(0, -0.55, ax.figure.dpi_scale_trans)
    is_wide = ax.bbox.width / ax.figure.dpi > 4.5 and len(claimed) < 90
    placing = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    legend(ax, ncols=3 if is_wide else 2, columnspacing=1.4, **placing)


def _plane(result: StabilityMap, ax: Axes, claimed: str, boundary_label: str, colorbar: bool) -> None:
    grid = result.grid
    x, y = map(cell_edges, grid.axes.values())
    ax.set(xscale=axis_scale(grid.axes[grid.names[0]]), yscale=axis_scale(grid.axes[grid.names[1]]))
    codes = sum(code * (result.stability == name) for code, name in enumerate(REGIONS))
    colours = ListedColormap([colour for colour, _ in REGIONS.values()])
    ax.pcolormesh(
        x, y, np.transpose(codes), cmap=colours, vmin=-0.5, vmax=len(REGIONS) - 0.5, rasterized=True
    )
    speeds = np.where(result.stable & (result.rate > 0), result.rate, np.nan)
    if np.isfinite(speeds).any():
        # The rate falls to 0 at the boundary, which would take all the colours.
        high = float(np.nanmax(speeds))
        low = min(max(float(np.nanquantile(speeds, 0.04)), high / 1e4), high / 2)
        mesh = ax.pcolormesh(x, y, speeds.T, cmap=SPEEDS, norm=LogNorm(low, high), rasterized=True)
        if colorbar:
            bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.025, 0, 0.03, 1)), label=_rate_label(result))
            decades = ticker.LogLocator(subs=(1,) if high > 1000 * low else (1, 2, 5))
            bar.set_ticks(decades if high > 8 * low else ticker.MaxNLocator(4))
            bar.ax.yaxis.set_major_formatter("{x:g}")
            bar.minorticks_off()
    if boundary := _outline(result.stable, grid.valid, x, y):
        ax.add_collection(
            LineCollection(boundary, colors=BLACK, linewidths=1.6, label=boundary_label, zorder=4)
        )
    if result.claim:
        style: dict[str, Any] = {"edgecolor": VERMILION, "facecolor": "none", "hatch": "///"}
        ax.fill([], [], label=claimed, linestyle="--", **style)
        padded = np.pad(result.claim.holds, 1, mode="edge").T.astype(float)
        centres = [
            np.r_[edges[0], values, edges[-1]]
            for edges, values in zip((x, y), grid.axes.values(), strict=True)
        ]
        if padded.any():
            hatching = ax.contourf(*centres, padded, [0.5, 1.5], colors="none", hatches=["//"])
            hatching.set(edgecolor=(VERMILION, 0.35), linewidth=0)
        edge = _outline(result.claim.holds, grid.valid, x, y)
        ax.add_collection(LineCollection(edge, colors=VERMILION, linewidths=1.8, linestyles="--", zorder=5))
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()), ylabel=grid.labels[grid.names[1]])


def _line(result: StabilityMap, ax: Axes, claimed: str) -> None:
    (values,) = result.axes.values()
    edges, across = cell_edges(values), ax.get_xaxis_transform()
    ax.set_xscale(axis_scale(values))

    def band(cells: NDArray[np.bool_], height: float, **style: Any) -> None:
        sides = np.repeat(edges, 2)[1:-1]
        ax.fill_between(
            sides, 0, height, where=np.repeat(cells, 2).tolist(), transform=across, linewidth=0, **style
        )

    for name, (colour, _) in REGIONS.items():
        band(result.stability == name, 1, facecolor=colour, alpha=0.55 if name == "stable" else 1)
    for change in np.flatnonzero(np.diff(result.stable) & result.grid.valid[1:] & result.grid.valid[:-1]):
        ax.axvline(edges[change + 1], color=BLACK, linewidth=1.2)
    if result.claim:
        band(result.claim.holds, 0.06, facecolor="none", edgecolor=VERMILION, hatch="////", label=claimed)
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.plot(values, result.rate, color="#06416B", marker="." if len(values) < 30 else "")
    ax.set(xlim=(edges.min(), edges.max()), ylabel=_rate_label(result))
    if not (result.stable | (result.stability == "unstable")).any():  # any rate there is rounding
        ax.set_ylim(-1, 1)


def _outline(inside: NDArray[np.bool_], valid: NDArray[np.bool_], x: Array, y: Array) -> list[Array]:
    """The edge of a region, smoothed by no more than half a cell, which is as well as the grid knows it."""
    field = np.ma.masked_array(np.pad(inside, 1, mode="edge"), ~np.pad(valid, 1, mode="edge")).T
    lines: Any = contour_generator(z=field.astype(float), line_type=LineType.Separate).lines(0.5)
    outlines = []
    for line in lines:
        smooth = line.copy()
        for _ in range(60):
            smooth[1:-1] = (smooth[:-2] + 2 * smooth[1:-1] + smooth[2:]) / 4
            smooth = np.clip(smooth, line - 0.4, line + 0.4)
        places = [
            np.interp(smooth[:, i] - 0.5, np.arange(len(edges)), edges) for i, edges in enumerate((x, y))
        ]
        outlines.append(np.column_stack(places))
    return outlines


def axis_scale(values: Array) -> str:
    """Logarithmic for values that are spaced by a constant ratio."""
    if len(values) < 3 or values.min() <= 0 or values.max() < 5 * values.min():
        return "linear"
    return "log" if np.allclose(values[1:] / values[:-1], values[1] / values[0], rtol=1e-3) else "linear"


def cell_edges(values: Array) -> Array:
    """The cells' edges. The outer ones are the range's own ends."""
    if len(values) == 1:
        return np.asarray(values + 0.05 * (abs(values[0]) or 1) * np.array([-1, 1]))
    middles = (
        np.sqrt(values[1:] * values[:-1]) if axis_scale(values) == "log" else (values[1:] + values[:-1]) / 2
    )
    return np.concatenate([values[:1], middles, values[-1:]])


def _rate_label(result: StabilityMap) -> str:
    return "convergence rate" + (" per step" if result.form == "ddt" else "")


def _marks(mark: Any, names: tuple[str, ...]) -> list[tuple[str, Point]]:
    if isinstance(mark, Mapping):
        is_labelled = all(isinstance(point, Mapping) for point in mark.values())
        marks = list(mark.items()) if is_labelled else [("", mark)]
    else:
        marks = [("", point) for point in mark or ()]
    for _, point in marks:
        if not isinstance(point, Mapping) or not set(names) <= set(point):
            raise HebbflowError(f"a mark gives a value for each of {', '.join(names)}, by name")
    return marks
