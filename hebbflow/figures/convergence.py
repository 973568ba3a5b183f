"""A run's measures over time. Runs drawn on one axes differ by colour, and their units by line style."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hebbflow.dynamics.runs.path import Array
from hebbflow.dynamics.runs.run import Run
from hebbflow.errors import HebbflowError
from hebbflow.figures.canvas import COLOURS, draw, legend, plain

_STYLES: tuple[Any, ...] = ("-", "--", ":", "-.")
_MOST_LINES = 64
_FLOOR = 1e-16  # an error under this is rounding
_MARK = "hebbflow run"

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
    """`measure` is one of the run's own, "error", "state" or an expression. `unit` is one, from 1, or "worst"."""
    curves = _chosen(_curves(run, measure or ("state" if run.found is None else "error")), unit)
    if x not in ("t", "k") or (x == "k" and run.k is None):
        raise HebbflowError(f'x must be "t", or "k" for a map, not {x!r}')
    times = np.broadcast_to(getattr(run, x), run.z.shape[:-1])
    drawn = sum(line.get_gid() == _MARK for line in ax.lines)
    color = COLOURS[drawn % len(COLOURS)] if color is None else color
    name = plain(f"{run.model.rule.name}, {run.form.upper()}" if label is None else label)
    values = np.maximum(curves.values, _FLOOR) if curves.is_error else curves.values
    if run.runs:
        kept = ~run.escaped if not run.escaped.all() else run.escaped
        times, name = times[kept].max(axis=0), f"{name}, median of {kept.sum()}"
        low, values, high = np.quantile(values[kept], [0.1, 0.5, 0.9], axis=0)
        for below, above in zip(low.T[: len(_STYLES)], high.T, strict=False):
            ax.fill_between(times, below, above, color=color, alpha=0.18, linewidth=0)

    named = len(curves.names) <= len(_STYLES)
    width = 0.9 if run.form == "sdt" and not run.runs else 1.5
    for index, curve in enumerate(values.T[:_MOST_LINES]):
        parts = [name, curves.names[index]] if named else [name] * (index == 0)
        ax.plot(
            times,
            curve,
            color=color,
            linestyle=_STYLES[index] if named else "-",
            linewidth=width if named else 0.8,
            label=": ".join(filter(None, parts)) or None,
            gid=None if index else _MARK,
        )
    if not run.runs and run.escaped:
        ends = values[-1, :_MOST_LINES]
        ax.plot(np.full(len(ends), times[-1]), ends, "x", color=color, label=f"{name}: diverged")

    if log_time or (log_time is None and _spans_decades(run, times)):
        ax.set_xscale("log", nonpositive="mask")
    elif log_time is not None:
        ax.set_xscale("linear")
    if curves.is_error or (run.escaped.any() and (values > 0).all() and values.max() > 1e3 * values.min()):
        ax.set_yscale("log")
    only_flows = run.form == "dct" and "eta" not in ax.get_xlabel()
    ax.set_xlabel(
        "step $k$" if x == "k" else "time $t$" if only_flows else r"time $t$ (for a map, $\sum \eta$)"
    )
    ax.set_ylabel(curves.axis)
    legend(ax)


def _curves(run: Run, measure: str) -> _Curves:
    if measure == "state":
        return _Curves(run.z, [plain(label) for label in run.model.layout.labels], _LABELS[measure])
    if measure not in _LABELS:
        values = np.asarray(run.measure(measure), dtype=float)
        entries = list(np.ndindex(values.shape[run.z.ndim - 1 :]))
        names = [str(list(entry)) if entry else "" for entry in entries]
        return _Curves(values.reshape(*run.z.shape[:-1], -1), names, plain(measure))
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


def _spans_decades(run: Run, times: Array) -> bool:
    """Whether a third of the way is covered so early that a linear axis would not show it."""
    if run.runs or run.escaped or len(times) < 3:
        return False
    way = np.linalg.norm(run.z - run.z[0], axis=-1)
    return bool(way.max() > 0 and times[np.argmax(way >= way.max() / 3)] < times[-1] / 500)
