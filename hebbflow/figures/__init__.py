"""Pictures of results. Nothing is computed here."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hebbflow.errors import HebbflowError, suggestion
from hebbflow.figures.canvas import SIZE, axes_kind, draw, new_figure, save

__all__ = ["figure", "new_figure", "plot", "save"]

for _module in pkgutil.iter_modules(__path__):  # each registers its pictures with `draw`
    importlib.import_module(f"{__name__}.{_module.name}")


def plot(result: object, *more: object, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw results on one axes, a new pyplot one unless `ax` is given, and return it.

    Each option goes to the results whose picture has it. Nothing is shown, and no global style changes.
    """
    results = (result, *more)
    accepted = [_options_of(item) for item in results]
    for name in options:
        if not any(name in names for names in accepted):
            known = sorted(set[str]().union(*accepted))
            raise HebbflowError(f"this figure has no option {name}. {suggestion(name, known)}")
    if ax is None:
        from matplotlib import pyplot

        ax = _axes(pyplot.figure(figsize=SIZE, layout="constrained"), result)
    elif not isinstance(ax, Axes):
        raise HebbflowError(f"ax must be one Matplotlib axes, and is of the type {type(ax).__name__}")
    across = set()
    for item, names in zip(results, accepted, strict=True):
        if (axes_kind(item) == "3d") != (ax.name == "3d"):
            raise HebbflowError(
                f"this {type(item).__name__} is drawn on {axes_kind(item)} axes, and these are not"
            )
        draw(item, ax, **{name: value for name, value in options.items() if name in names})
        across.add(ax.get_xlabel().partition(" (")[0])  # a remark in brackets does not change the quantity
    if len(across) > 1:
        raise HebbflowError(
            f"these results have different horizontal axes, {' and '.join(sorted(across))}: "
            "draw each on its own with ax="
        )
    return ax


def figure(result: object, *more: object, size: tuple[float, float] = SIZE, **options: Any) -> Figure:
    """The same as `plot`, on a figure of its own that pyplot does not know of."""
    page = new_figure(size)
    plot(result, *more, ax=_axes(page, result), **options)
    return page


def _axes(page: Figure, result: object) -> Axes:
    return page.add_subplot(projection="3d" if axes_kind(result) == "3d" else None)


def _options_of(result: object) -> list[str]:
    return list(inspect.signature(draw.dispatch(type(result))).parameters)[2:]
