"""What all figures share: the dispatch by result, colours, legends, and saving."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hebbflow.errors import HebbflowError
from hebbflow.files import replacing

BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK, YELLOW = COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#F0E442",
)  # fmt: skip
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
GREY = "#8C8C8C"

SIZE = (6.4, 4.2)
DPI = 150
FORMATS = (".png", ".pdf", ".svg")


@functools.singledispatch
def draw(result: object, ax: Axes, **options: Any) -> None:
    """Add a result's picture to the axes. Each figure's module registers its own."""
    raise HebbflowError(f"there is no figure for a {type(result).__name__}")


@functools.singledispatch
def axes_kind(result: object) -> str:
    """Whether the result is drawn on "2d" or "3d" axes."""
    return "2d"


def plain(words: object) -> str:
    """A user's words, so that Matplotlib sets them as they are and reads no mathematics into them."""
    shown = "".join(character if character.isprintable() else " " for character in str(words))
    # A legend drops a label that starts with an underscore.
    return " " * shown.startswith("_") + shown.replace("$", r"\$")


def legend(ax: Axes, **options: Any) -> None:
    """A legend beside the axes, clear of the data, with each label once."""
    handles, labels = ax.get_legend_handles_labels()
    distinct = dict(zip(labels, handles, strict=True))
    if distinct:
        place = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "borderaxespad": 0}
        ax.legend(distinct.values(), distinct, **{**place, "frameon": False, "fontsize": "small", **options})


def new_figure(size: tuple[float, float] = SIZE) -> Figure:
    """A figure that pyplot does not know of, so that it needs no window and no closing."""
    return Figure(size, layout="constrained")


def require_format(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise HebbflowError(f"cannot write {path}: a figure's name must end in {', '.join(FORMATS)}")


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write the figure, whole or not at all."""
    require_format(path)
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=DPI)
