"""The Jacobian's spectrum at fixed points, in the complex plane."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hebbflow.dynamics.points import FixedPoint, FixedPoints
from hebbflow.errors import HebbflowError
from hebbflow.figures.canvas import COLOURS, GREY, SKY, draw, legend, plain

_MARKERS = "osD^vPX"
_WIDE = 1e3  # a spectrum that spans more than this gets a symmetric log scale


@draw.register
def draw_spectra(result: FixedPoints, ax: Axes, most: int = 5) -> None:
    """One spectrum for each of the table's first `most` rows."""
    if not isinstance(most, int) or most < 1:
        raise HebbflowError(f"most must be a whole number, 1 or more: got {most!r:.40}")
    points = [group[0] for group in result.groups[:most]]
    labels = [f"{point.stability}: {_short(result.describe(point))}" for point in points]
    _draw(ax, points, labels, result.eta is not None)
    rest = f" (first {most} of {len(result.groups)})" if len(result.groups) > most else ""
    found = f"spectra at the fixed points{rest}" if points else "no fixed point was found"
    ax.set_title(plain(f"{result.model.rule.name}: {found}"), fontsize="medium")


@draw.register
def draw_spectrum(result: FixedPoint, ax: Axes) -> None:
    _draw(ax, [result], [result.stability.value], result.multipliers is not None)


def _draw(ax: Axes, points: Sequence[FixedPoint], labels: Sequence[str], is_map: bool) -> None:
    spectra = [point.eigenvalues if point.multipliers is None else point.multipliers for point in points]
    styles = itertools.islice(
        zip(itertools.cycle(COLOURS[:-1]), itertools.cycle(_MARKERS)), len(ax.lines), None
    )
    for order, (values, label, (colour, marker)) in enumerate(zip(spectra, labels, styles, strict=False)):
        # Later spectra have larger, open marks, so that shared eigenvalues nest and none is hidden.
        look: dict[str, Any] = {
            "markersize": 5 + 2.5 * (order % 6),
            "markerfacecolor": "none" if order else colour,
        }
        ax.plot(values.real, values.imag, marker, color=colour, label=plain(label), zorder=3, **look)
    shade: dict[str, Any] = {
        "facecolor": (SKY, 0.15),
        "edgecolor": GREY,
        "linewidth": 0.8,
        "label": "contracting",
    }
    values = np.concatenate([[0], *spectra])
    sizes = np.abs(values[np.isfinite(values)])
    if is_map:
        circle = np.exp(2j * np.pi * np.linspace(0, 1, 200))
        ax.fill(circle.real, circle.imag, **shade)
        ax.set_aspect("equal", adjustable="datalim")
    else:
        largest = sizes.max() or 1.0
        least = sizes.min(where=sizes > 1e-12 * largest, initial=largest)
        if largest > _WIDE * least:
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(least)))
            ax.xaxis.get_major_locator().set_params(numticks=7)  # type: ignore[call-arg]
        ax.update_datalim([(0, 0)])
        ax.margins(0.08)
        left, right = ax.get_xlim()
        height = max(1.25 * np.nanmax(np.abs(values.imag)), 0.1 * largest)
        ax.axvspan(min(left, -1e3 * largest), 0, **shade)
        ax.set(xlim=(left, right), ylim=(-height, height))
    symbol = r"(1 + \eta s)" if is_map else "s"
    ax.set(xlabel=rf"$\mathrm{{Re}}\,{symbol}$", ylabel=rf"$\mathrm{{Im}}\,{symbol}$")
    legend(ax, labelspacing=1.0)


def _short(text: str) -> str:
    return text if len(text) <= 30 else f"{text[:27]}..."
