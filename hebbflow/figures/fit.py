"""A fit among its data: a curve in the plane, a surface in space, or else the residuals."""

from __future__ import annotations

import re
from typing import Any

import contourpy
import numpy as np
from matplotlib.axes import Axes
from matplotlib.mathtext import MathTextParser

from hebbflow.dynamics.fitting.result import Fit
from hebbflow.figures.canvas import BLUE, VERMILION, axes_kind, draw, legend, plain
from hebbflow.symbolic.operations import Add
from hebbflow.symbolic.printing import latex

MOST_POINTS = 5000
SECTIONS, RESOLUTION = 9, 201
DIGITS = 4
TITLE_WIDTH, TITLE_LINES = 60, 3


@axes_kind.register
def _kind(fit: Fit) -> str:
    return "3d" if len(fit.terms.used) == 3 else "2d"


@draw.register
def _draw(fit: Fit, ax: Axes) -> None:
    used, stride = fit.terms.used, 1 + len(fit.data.values) // MOST_POINTS
    dots: dict[str, Any] = {"ls": "", "marker": "o", "mew": 0, "color": BLUE, "label": "data"}
    dots |= {"ms": 5} if len(fit.data.values) < 100 else {"ms": 2.5, "alpha": 0.6}
    if len(used) in (2, 3):
        points = fit.data.values[::stride, used]
        ax.plot(*points.T, **dots)
        ax.set(**{f"{axis}label": plain(fit.data.names[i]) for axis, i in zip("xyz", used, strict=False)})
        if fit.found:
            _level_set(fit, ax, points)
        if len(used) == 3:
            ax.locator_params(nbins=4)
            spans = np.ptp(np.reshape(ax.axis(), (3, 2)), axis=1)
            box: Any = ax  # the layout leaves no room for the labels of a box that fills its axes
            box.set_box_aspect(spans if spans.max() < 3 * spans.min() else None, zoom=0.8)
    else:
        if fit.found:
            position = fit.scatter.unit * fit.scatter.rows[::stride] @ fit.scatter.axes[:, 0]
            ax.plot(position, fit.residuals()[::stride], **dots)
            ax.axhline(0, color=VERMILION, label="fit")
        ax.set(xlabel="position along the widest axis", ylabel="distance from the fit")
    ax.set_title(_title(fit), fontsize="medium")
    legend(ax, **({"bbox_to_anchor": (1.12, 1)} if len(used) == 3 else {}))


def _title(fit: Fit) -> str:
    if not fit.found:
        return f"No fit: {fit.status}"

    def number(value: float) -> str:
        mantissa, _, exponent = f"{value:.{DIGITS + fit.spare_digits}g}".partition("e")
        return rf"${mantissa} \times 10^{{{int(exponent)}}}$" if exponent else mantissa

    names = [_term(fit, index) for index in range(len(fit.terms.names))]
    lines = [""]
    for piece in fit.equations[-1].pieces(names, number, minus="\u2212"):
        if lines[-1] and len(re.sub(r"\\[a-z]+|[${}^\\]", "", lines[-1] + piece)) > TITLE_WIDTH:
            lines.append("")
        lines[-1] += f"{piece} "
    return "\n".join(map(str.strip, lines[:TITLE_LINES])) + " \u2026" * (len(lines) > TITLE_LINES)


def _term(fit: Fit, index: int) -> str:
    """As mathematics, with its columns' names as text. What Matplotlib cannot set stays as typed."""
    expr, typed = fit.terms.exprs[index], plain(fit.terms.factors[index])
    source = latex(expr)
    for column, name in zip(fit.terms.columns, fit.data.names, strict=True):
        if column.symbols <= expr.symbols:
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
                return typed
            word = name if len(name) == 1 else r"\mathrm{" + name.replace("_", r"\_") + "}"
            source = source.replace(latex(column), f"{{{word}}}")
    is_sum = isinstance(expr.op, Add) or not source.startswith(("{", "\\"))
    source = rf"$\left({source}\right)$" if is_sum else f"${source}$"
    try:
        MathTextParser("path").parse(source)
    except ValueError:
        return typed
    return source


def _level_set(fit: Fit, ax: Axes, points: Any) -> None:
    """Where the residual is 0: one curve, or in space a mesh of sections across each axis."""
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.05 * np.where(high > low, high - low, (high - low).max())
    ticks = np.linspace(low - margin, high + margin, RESOLUTION).T
    if len(ticks) == 2:
        sheets, width = [np.stack(np.meshgrid(*ticks), axis=-1)], 1.6
    else:
        sheets, width = [], 0.5
        for axis in range(3):
            sheet = np.stack(np.meshgrid(*np.delete(ticks, axis, axis=0)[:, ::2]), axis=-1)
            levels = np.linspace(low[axis], high[axis], SECTIONS) if high[axis] > low[axis] else ()
            sheets += [np.insert(sheet, axis, level, axis=-1) for level in levels]
    for sheet in sheets:
        full = np.zeros((*sheet.shape[:2], len(fit.data.names)))
        full[..., fit.terms.used] = sheet
        steps = np.array([sheet[0, 1] - sheet[0, 0], sheet[1, 0] - sheet[0, 0]])
        for line in contourpy.contour_generator(z=fit.residuals(full)).lines(0):
            curve = sheet[0, 0] + np.asarray(line) @ steps
            ax.plot(*curve.T, color=VERMILION, lw=width, label="fit")
