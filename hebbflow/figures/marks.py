"""How fixed points and their sets are marked by stability, and how coordinates are labelled."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.portraits import Mark
from hebbflow.figures.canvas import BLACK, GREY, PURPLE, VERMILION, plain

POINTS: dict[str, dict[str, Any]] = {
    "stable": {"marker": "o", "markerfacecolor": BLACK, "markeredgecolor": BLACK},
    "unstable": {"marker": "o", "markerfacecolor": "white", "markeredgecolor": VERMILION},
    "marginal": {"marker": "D", "markerfacecolor": GREY, "markeredgecolor": BLACK},
    "mixed": {"marker": "o", "fillstyle": "left", "markerfacecoloralt": "white", "color": PURPLE},
}
CURVES: dict[str, dict[str, Any]] = {
    "stable": {"color": BLACK, "linestyle": "-"},
    "unstable": {"color": VERMILION, "linestyle": (0, (2.5, 1.2))},
    "marginal": {"color": PURPLE, "linestyle": ":"},
}

_LABEL = re.compile(r"(?:v(\d+)' )?([A-Za-z][A-Za-z0-9]*)(?:\[([\d,:]+)\])?")
_GREEK = (
    "alpha",
    "beta",
    "gamma",
    "delta",
    "theta",
    "kappa",
    "mu",
    "nu",
    "rho",
    "sigma",
    "tau",
    "phi",
    "psi",
)


def draw_marks(
    ax: Axes, marks: Sequence[Mark], place: Callable[[Array], Array] = np.asarray, **style: Any
) -> None:
    """Filled or solid for stable, open or dashed for unstable. `place` maps positions to the axes."""
    for mark in marks:
        places, first = place(mark.positions), 0
        for stability, run in itertools.groupby(mark.stability.tolist()):
            last = first + len(list(run))
            if mark.is_curve:
                look: dict[str, Any] = {
                    "linewidth": 2.6,
                    "zorder": 4,
                    "label": f"{stability} set",
                    **CURVES[stability],
                }
                if stability != "marginal" or last - first > 2:
                    ax.plot(*places[max(first - 1, 0) : last].T, **look | style)
            else:
                size = 7 if len(places) <= 2 else 3
                name = f"{stability} set" if len(places) > 2 else stability
                look = {"linestyle": "none", "markersize": size, "markeredgewidth": size / 5, "zorder": 5}
                look |= POINTS[stability] | {"label": name}
                ax.plot(*places[first:last].T, **look | style)
            first = last


def axis_label(label: str) -> str:
    return f"${math}$" if (math := _mathematics(label)) else plain(label)


def rate_label(label: str) -> str:
    if not (math := _mathematics(label)):
        return plain(f"d({label})/dt")
    return f"$d({math})/dt$" if " " in label else f"$d{math}/dt$"


def _mathematics(label: str) -> str | None:
    """Only letters and digits are set as mathematics, so a user's name cannot be a command.

    Subscripts count from 1, as in the equations: W[0,1] is W_{1,2}.
    """
    if not (found := _LABEL.fullmatch(label)):
        return None
    vector, name, index = found.groups()
    symbol = name if len(name) == 1 else f"\\{name} " if name in _GREEK else rf"\mathrm{{{name}}}"
    index = index and re.sub(r"\d+", lambda number: str(int(number[0]) + 1), index)
    return (rf"v_{{{vector}}}^\top " if vector else "") + symbol + (f"_{{{index}}}" if index else "")
