"""A run's measures over time. Runs drawn on one axes differ by colour, and their units by line style."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hebbflow.dynamics.grids import label as label_of
from hebbflow.dynamics.runs.measures import LEARNED
from hebbflow.dynamics.runs.path import Array
from hebbflow.dynamics.runs.rest import largest
from hebbflow.dynamics.runs.run import Run
from hebbflow.dynamics.runs.status import Status
from hebbflow.errors import HebbflowError
from hebbflow.figures.canvas import COLOURS, draw, legend, plain
from hebbflow.figures.labels import formula

_STYLES: tuple[Any, ...] = ("-", "--", ":", "-.")
_MOST_LINES = 64
_ESCAPE_SHOWN = 1e3
_FLOOR = 1e-15  # an error under this is rounding
_MARK = "hebbflow-run"  # begins the id of a run's first line, which then names its form, measure and rule

_LABELS = {
    "error": r"$1 - \cos$ (direction error)",
    "direction_cosine": "direction cosine",
    "principal_angles": "principal angle (rad)",
    "norms": r"$\|w_i\|$",
    "output_variances": r"$w_i^\top Q\, w_i$",
    "state": "entries of the state",
}


@dataclass(frozen=True)
class _Curves:
    values: Array
    """(..., time, curves)"""
    names: list[str]
    axis: str
    is_error: bool = False


@draw.register
def _draw_run(
    run: Run,
    ax: Axes,
    *,
    measure: str | None = None,
    unit: int | str | None = None,
    x: str = "t",
    log_time: bool | None = None,
    label: str | None = None,
    color: Any = None,
) -> None:
    """`measure` is the run's own, "error", "state" or an expression. `unit` is "worst" or from 1."""
    earlier = [mark.split(" ", 3) for line in ax.lines if (mark := str(line.get_gid())).startswith(_MARK)]
    measure = measure or (earlier[-1][2] if earlier and earlier[-1][2] in _LABELS else _telling(run, unit))
    curves = _chosen(_curves(run, measure), unit)
    if x not in ("t", "k") or (x == "k" and run.k is None):
        raise HebbflowError(f'x must be "t", or "k" for a map, not {x!r}')
    times = np.broadcast_to(getattr(run, x), run.z.shape[:-1])
    style: dict[str, Any] = {"color": COLOURS[len(earlier) % len(COLOURS)] if color is None else color}
    repeats = sum(mark[1::2] == [run.form, run.model.rule.name] for mark in earlier)
    name = _name(run, repeats) if label is None else plain(label)
    values = np.maximum(curves.values, _FLOOR) if curves.is_error else curves.values
    if run.runs:
        kept = ~run.escaped if not run.escaped.all() else run.escaped
        times = times[kept].max(axis=0)
        low, values, high = np.quantile(values[kept], [0.1, 0.5, 0.9], axis=0)
        for below, above in zip(low.T[: len(_STYLES)], high.T, strict=False):
            ax.fill_between(times, below, above, alpha=0.18, linewidth=0, **style)
    elif run.escaped:
        # The last decades of an escape would flatten all that led up to it.
        shown = max(2, int((largest(run.z) <= _ESCAPE_SHOWN * largest(run.first)).sum()) + 1)
        times, values = times[:shown], values[:shown]
        style |= {"marker": "x", "markevery": [-1], "markersize": 7, "markeredgewidth": 1.5}
    # A rule's forms nearly agree, so each is thinner than the last, and all can be seen.
    twins = sum(mark[3] == run.model.rule.name and mark[1] != run.form for mark in earlier)
    style["linewidth"] = 0.7 if run.form == "sdt" and not run.runs else 1.0 if twins else 1.8
    lines = _draw_lines(ax, times, values[:, :_MOST_LINES], name, curves.names, style)
    lines[0].set_gid(f"{_MARK} {run.form} {measure if measure in _LABELS else 'other'} {run.model.rule.name}")

    onset = _onset(run, times)
    if log_time or (
        log_time is None and (onset < times[-1] / 5000 or (earlier and ax.get_xscale() == "log"))
    ):
        left = min(onset, ax.get_xlim()[0]) if ax.get_xscale() == "log" else onset
        ax.set_xscale("log", nonpositive="mask")
        ax.set_xlim(left, 1.5 * ax.dataLim.x1)
    if curves.is_error or (run.escaped.any() and (values > 0).all() and values.max() > 100 * values.min()):
        ax.set_yscale("log")
    only_flows = run.form == "dct" and "eta" not in ax.get_xlabel()
    ax.set_xlabel(
        "step $k$" if x == "k" else "time $t$" if only_flows else r"time $t$ (for a map, $\Sigma\,\eta$)"
    )
    ax.set_ylabel(curves.axis)
    legend(ax)


def _name(run: Run, repeats: int) -> str:
    """The rule and the form, and what the curves alone would hide. A legend merges equal names."""
    name = plain(f"{run.model.rule.name}, {run.form.upper()}") + (f" ({repeats + 1})" if repeats else "")
    if run.runs:
        return f"{name}\nmedian of {(~run.escaped).sum() or run.runs}"
    if run.escaped:
        return f"{name}\ndiverges"
    is_misled = run.learned is False and run.status in (Status.CONVERGED, Status.STALLED)
    return f"{name}\ndoes not learn" if is_misled else name


def _telling(run: Run, unit: int | str | None) -> str:
    """The default measure. The error often falls as the weights escape, which looks like convergence."""
    if run.found is None:
        return "state"
    if run.escaped.all() and unit != "worst":
        return "norms"
    # A rule that names no goal and turns to no eigenvector, as in BCM or whitening, has no error to show.
    first, last = (run.direction_cosine[..., end, :] for end in (0, -1))
    turns = ((last >= LEARNED) & (last > first + _FLOOR)).any()
    return "error" if run.model.rule.learns or turns or unit is not None else "state"


def _curves(run: Run, measure: str) -> _Curves:
    if measure == "state":
        names = [label_of(run.model, entry) for entry in run.model.layout.labels[:_MOST_LINES]]
        return _Curves(run.z[..., :_MOST_LINES], names, _LABELS[measure])
    if measure not in _LABELS:
        values = np.asarray(run.measure(measure), dtype=float)
        entries = list(np.ndindex(values.shape[run.z.ndim - 1 :]))
        names = [f"entry {', '.join(str(i + 1) for i in entry)}" if entry else "" for entry in entries]
        axis = formula(run.model.expression(measure, rate=True), measure, run.model.rule)
        return _Curves(values.reshape(*run.z.shape[:-1], -1), names, axis)
    values = 1 - run.direction_cosine if measure == "error" else getattr(run, measure)
    count = values.shape[-1]
    word = "angle" if measure == "principal_angles" else "unit"
    names = [f"{word} {index + 1}" if count > 1 else "" for index in range(count)]
    if measure in ("error", "direction_cosine") and not run.runs and run.found is not None:
        subspace = run.model.rule.learns == "principal subspace"
        targets = ["" if subspace or not number else rf" $\to v_{{{number}}}$" for number in run.found]
        names = [(name + target).strip() for name, target in zip(names, targets, strict=True)]
    return _Curves(values, names, _LABELS[measure], measure in ("error", "principal_angles"))


def _chosen(curves: _Curves, unit: int | str | None) -> _Curves:
    if unit is None:
        return curves
    if unit == "worst" and curves.is_error:
        return _Curves(curves.values.max(axis=-1, keepdims=True), [""], f"largest {curves.axis}", True)
    if not isinstance(unit, int) or not 1 <= unit <= len(curves.names):
        raise HebbflowError(
            f'unit must be from 1 to {len(curves.names)}, or "worst" for an error, not {unit!r}'
        )
    return _Curves(
        curves.values[..., unit - 1 : unit], [curves.names[unit - 1]], curves.axis, curves.is_error
    )


def _draw_lines(
    ax: Axes, times: Array, values: Array, run: str, names: list[str], style: dict[str, Any]
) -> list[Line2D]:
    """A few curves differ by style. Many fade from the first to the last, and those two are named."""
    count, lines = values.shape[1], []
    for index, curve in enumerate(values.T):
        own: dict[str, Any] = (
            {"linestyle": _STYLES[index]}
            if count <= len(_STYLES)
            else {"alpha": 1 - 0.75 * index / (count - 1), "linewidth": min(style["linewidth"], 1.2)}
        )
        if count <= len(_STYLES) or index in (0, count - 1):
            own["label"] = ": ".join(filter(None, [run, names[index]]))
        lines += ax.plot(times, curve, **style | own)
    return lines


def _onset(run: Run, times: Array) -> float:
    """When the state begins to move. If that is decades before the end, time needs a log scale."""
    if run.runs or run.escaped or len(times) < 3:
        return float(times[-1] / 1000) or 1.0
    way = np.linalg.norm(run.z[1:] - run.z[0], axis=-1)
    return float(times[1 + np.argmax(way >= way.max() / 10)] / 4)
