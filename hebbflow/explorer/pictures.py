"""A recipe carried out: its picture or table for the page, its file, and the way back from a click."""

from __future__ import annotations

import io
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d import proj3d

from hebbflow import figures
from hebbflow.dynamics.points import FixedPoints
from hebbflow.dynamics.portraits import Portrait
from hebbflow.dynamics.runs.run import Run
from hebbflow.explorer.recipes import Call, Recipe
from hebbflow.explorer.scene import Place, Range
from hebbflow.figures.canvas import DPI
from hebbflow.results import show
from hebbflow.symbolic.tree import Array

SIZE = (5.8, 3.9)
"""In inches: a little under a paper's, so that the lettering can be read on a phone."""
DIGITS = 4
"""Of a clicked place, counted from the size of the window."""


@dataclass(frozen=True, eq=False)
class Frame:
    """Where the axes lie in a picture: a place p is drawn at origin + p @ steps, in fractions of its size."""

    origin: Array
    steps: Array  # (axes, 2)
    limits: tuple[Range, ...]
    radius: float
    """The length that a portrait's unit sphere stands for."""

    @property
    def is_sphere(self) -> bool:
        return len(self.limits) == 3

    def place(self, across: float, up: float) -> Place | None:
        """The place that is drawn here, or None outside the axes."""
        place = (np.array([across, up]) - self.origin) @ np.linalg.pinv(self.steps)
        low, high = np.transpose(self.limits)
        if self.is_sphere:
            if place @ place > 1:
                return None
            eye = np.cross(*self.steps.T)  # across x up points at the reader
            place = place + np.sqrt((1 - place @ place) / (eye @ eye)) * eye
        elif not ((low <= place) & (place <= high)).all():
            return None
        decimals = DIGITS - np.ceil(np.log10(self.radius * (high - low))).astype(int)
        return tuple(map(round, (self.radius * place).tolist(), decimals.tolist()))


@dataclass(frozen=True, eq=False)
class Picture:
    recipe: Recipe
    caption: str
    notes: tuple[str, ...]
    png: bytes = b""
    table: str = ""  # HTML
    frame: Frame | None = None


_last: list[tuple[object, Any]] = []
_canvas = FigureCanvasAgg()


def result_of(call: Call) -> Any:
    """The last result is kept, for a moved mark, a click or a download."""
    if not _last or _last[0][0] != call.essence:
        _last[:] = [(call.essence, call.result())]
    return _last[0][1]


def picture(recipe: Recipe) -> Picture:
    result = result_of(recipe.call)
    summary = result.summary()
    shown = Picture(recipe, "", tuple(summary.notes))
    if isinstance(result, FixedPoints):
        table = "".join(table.html() for table in summary.tables)
        return replace(shown, caption=f"Found: {summary.facts['found']}", table=table)
    # On the page a legend need not name the rule.
    brief = {"label": result.form.upper()} if isinstance(result, Run) else {}
    figure = figures.figure(result, size=SIZE, **recipe.drawing, **brief)
    shown = replace(shown, png=_png(figure))
    if isinstance(result, Run):
        facts = (
            f"{name.capitalize()}: {show(summary.facts[name])}"
            for name in ("status", "learned")
            if name in summary.facts
        )
        return replace(shown, caption=". ".join(facts))
    if isinstance(result, Portrait):
        paths = f"{len(result.paths)} path{'s' * (len(result.paths) != 1)}"
        frame = _frame(figure, tuple(map(tuple, result.limits.tolist())), result.radius)
        return replace(shown, caption=paths, frame=frame)
    limits = tuple((axis.low, axis.high) for axis in recipe.call.vary.values())
    return replace(shown, caption=f"The dot: {show(recipe.drawing['mark'])}", frame=_frame(figure, limits))


def figure_file(recipe: Recipe, kind: str) -> bytes:
    """The figure as the recipe's Python saves it."""
    file = io.BytesIO()
    figures.figure(result_of(recipe.call), **recipe.drawing).savefig(file, format=kind, dpi=DPI)
    return file.getvalue()


def start_at(call: Call, place: Place) -> dict[str, str]:
    """The states at a place in a portrait, as values in the language."""
    portrait: Portrait = result_of(call)
    state = portrait.state_at(*np.divide(place, portrait.radius))
    return {name: show(value, most=value.size) for name, value in state.items()}


def _png(figure: Figure) -> bytes:
    """Quicker than `savefig`, which draws twice, and on a new canvas that must typeset each label again."""
    figure.set_dpi(DPI)
    figure.set_canvas(_canvas)
    _canvas.figure = figure
    file = io.BytesIO()
    _canvas.print_png(file, pil_kwargs={"compress_level": 1})
    return file.getvalue()


def _frame(figure: Figure, limits: tuple[Any, ...], radius: float = 1.0) -> Frame:
    """Of a figure that has been drawn, so that its layout is final."""
    ax: Any = figure.axes[0]
    corners = np.vstack([np.zeros(len(limits)), np.eye(len(limits))])
    if ax.name == "3d":
        corners = np.transpose(proj3d.proj_transform(*corners.T, ax.get_proj())[:2])
    corners = np.pad(corners, [(0, 0), (0, 2 - corners.shape[1])])
    origin, *ends = (ax.transData - figure.transFigure).transform(corners)
    return Frame(origin, np.array(ends) - origin, limits, radius)
