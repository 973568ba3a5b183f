"""The Jacobian's spectrum at fixed points: in the complex plane, or a row a point if all are real."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hebbflow.dynamics.points import FixedPoint, FixedPoints
from hebbflow.dynamics.points.flow import Array, Spectrum
from hebbflow.errors import HebbflowError
from hebbflow.figures.canvas import COLOURS, GREY, SKY, draw, legend, plain
from hebbflow.figures.marks import POINTS

_MARKERS = "osD^vPX"
_WIDE = 1e3  # a spectrum that spans more than this gets a symmetric log scale
_SAME = 5e-8  # the relative distance within which eigenvalues are one multiple root
_SHADE: dict[str, Any] = {
    "facecolor": (SKY, 0.15),
    "edgecolor": GREY,
    "linewidth": 0.8,
    "label": "contracting",
}
_ROWS = "rows of spectra"  # the id of axes whose height is no imaginary part


@draw.register
def draw_spectra(result: FixedPoints, ax: Axes, most: int | None = None, rows: bool = True) -> None:
    """The spectra of the table's first `most` rows. Without `rows`, real ones are in the plane too."""
    if most is not None and (not isinstance(most, int) or most < 1):
        raise HebbflowError(f"most must be a whole number, 1 or more: got {most!r:.40}")
    points = [group[0] for group in result.groups[: most or 10]]
    rows = rows and bool(points) and not ax.has_data() and all(_is_real(_values(point)) for point in points)
    points = points if rows or most else points[:5]
    states = [_typeset(result.describe(point)) for point in points]
    if rows:
        _draw_rows(ax, points, states, result.eta is not None)
    else:
        labels = [f"{point.stability}: {state}" for point, state in zip(points, states, strict=True)]
        _draw_plane(ax, points, labels, result.eta is not None)
    rest = f" (first {len(points)} of {len(result.groups)})" if len(result.groups) > len(points) else ""
    found = f"spectra at the fixed points{rest}" if points else "no fixed point was found"
    ax.set_title(plain(f"{result.model.rule.name}: {found}"), fontsize="medium")


@draw.register
def draw_spectrum(result: FixedPoint, ax: Axes) -> None:
    _draw_plane(ax, [result], [result.stability.value], result.multipliers is not None)


def _draw_rows(ax: Axes, points: Sequence[FixedPoint], labels: Sequence[str], is_map: bool) -> None:
    for row, point in enumerate(points):
        values = np.sort(_values(point).real)
        firsts = np.flatnonzero(np.r_[True, np.diff(values) > _SAME * np.abs(values[1:])])
        look = {
            "linestyle": "none",
            "markersize": 6,
            "label": point.stability.value,
            **POINTS[point.stability],
        }
        ax.plot(values, np.full(len(values), row), zorder=3, **look)
        for value, count in zip(values[firsts], np.diff(firsts, append=len(values)), strict=True):
            if count > 1:
                ax.annotate(str(count), (value, row), (4, 3), textcoords="offset points", fontsize="x-small")
    if is_map:
        ax.axvspan(-1, 1, **_SHADE)
    else:
        _shade_left_half(ax, np.concatenate([point.eigenvalues for point in points]))
    ax.set_yticks(range(len(points)), labels)
    ax.set(ylim=(len(points) - 0.5, -0.5), gid=_ROWS)
    ax.set_xlabel(r"multiplier $1 + \eta s$" if is_map else "eigenvalue $s$")
    ax.grid(axis="y", color=GREY, alpha=0.25, linewidth=0.6)
    legend(ax)


def _draw_plane(ax: Axes, points: Sequence[FixedPoint], labels: Sequence[str], is_map: bool) -> None:
    if ax.get_gid() == _ROWS:
        raise HebbflowError("spectra share axes only in the complex plane: give rows=False")
    spectra = [_values(point) for point in points]
    for values, label in zip(spectra, labels, strict=True):
        order = len(ax.lines)
        colour, marker = COLOURS[order % len(_MARKERS)], _MARKERS[order % len(_MARKERS)]
        # Later spectra have larger, open marks, so that shared eigenvalues nest and none is hidden.
        look: dict[str, Any] = {
            "markersize": 5 + 2 * (order % 6),
            "markerfacecolor": "none" if order else colour,
        }
        ax.plot(values.real, values.imag, marker, color=colour, label=label, zorder=3, **look)
    if is_map:
        circle = np.exp(2j * np.pi * np.linspace(0, 1, 200))
        ax.fill(circle.real, circle.imag, **_SHADE)
        ax.set_aspect("equal", adjustable="datalim")
    else:
        values = np.concatenate([[0], *(np.asarray(line.get_xydata()) @ [1, 1j] for line in ax.lines)])
        _shade_left_half(ax, values)
        height = max(1.25 * np.nanmax(np.abs(values.imag)), 0.1 * _sizes(values).max()) or 1.0
        ax.set_ylim(-height, height)
    symbol = r"(1 + \eta s)" if is_map else "s"
    ax.set(xlabel=rf"$\mathrm{{Re}}\,{symbol}$", ylabel=rf"$\mathrm{{Im}}\,{symbol}$")
    legend(ax, labelspacing=1.0)


def _shade_left_half(ax: Axes, values: Spectrum) -> None:
    sizes = _sizes(values)
    largest = sizes.max() or 1.0
    least = sizes.min(where=sizes > 1e-12 * largest, initial=largest)
    if largest > _WIDE * least:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(least)), linscale=1.5)
        ax.xaxis.get_major_locator().set_params(numticks=7)  # type: ignore[call-arg]
    scale = ax.xaxis.get_transform()
    ends = scale.transform(np.array([np.nanmin(values.real, initial=0), np.nanmax(values.real, initial=0)]))
    left, right = scale.inverted().transform(ends + np.array([-0.08, 0.08]) * (np.ptp(ends) or largest))
    ax.axvspan(min(left, -1e3 * largest), 0, **_SHADE)
    ax.set_xlim(left, right)


def _values(point: FixedPoint) -> Spectrum:
    return point.eigenvalues if point.multipliers is None else point.multipliers


def _sizes(values: Spectrum) -> Array:
    return np.asarray(np.nan_to_num(np.abs(values)))


def _is_real(values: Spectrum) -> bool:
    """A defective root's rounding does not count as an imaginary part."""
    return bool((np.abs(values.imag) <= 1e-6 * np.abs(values)).all())


def _typeset(state: str) -> str:
    short = state if len(state) <= 30 else f"{state[:27]}..."
    return re.sub(r"\bv(\d+)\b", r"$v_{\1}$", plain(short))
