"""`cobweb`: a map of one variable and an orbit of it, or a larger map on an axis that it keeps to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.model import Model
from hebbflow.dynamics.points.flow import Array, length
from hebbflow.dynamics.portraits.axes import choose_axes
from hebbflow.dynamics.portraits.section import Section
from hebbflow.dynamics.runs import defaults, maps, options
from hebbflow.dynamics.runs.rest import ROUNDING, Field, escape_size, fastest_rate
from hebbflow.dynamics.runs.status import Form
from hebbflow.dynamics.starts import START_NORM
from hebbflow.dynamics.values import as_numbers
from hebbflow.errors import HebbflowError
from hebbflow.results import JSON_FORMAT, Result, Summary, Table, jsonable

MOST_STEPS = maps.SHORT
_CURVE = 1001  # points of the map's graph


@dataclass(frozen=True, repr=False, eq=False)
class Cobweb(Result):
    """The graph of a map along one axis, an orbit, and the fixed points with the map's slope at each."""

    model: Model
    axis: str
    eta: str
    x: Array
    image: Array
    orbit: Array
    escaped: bool
    fixed_points: Array
    slopes: Array
    notes: tuple[str, ...]

    def summary(self) -> Summary:
        facts = {"axis": self.axis, "eta": self.eta, "steps": len(self.orbit) - 1, "diverged": self.escaped}
        table = Table(["fixed point", "slope"], list(zip(self.fixed_points, self.slopes, strict=True)))
        title = f"{self.model.rule.name}: cobweb of the averaged map"
        return Summary(title, facts | {"last values": self.orbit[-8:]}, [table], self.notes)

    def to_dict(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name not in ("model", "x", "image")}
        return dict(jsonable({"format": JSON_FORMAT, "rule": self.model.rule.name} | own))

    def columns(self) -> dict[str, Any]:
        return {"k": np.arange(len(self.orbit)), "value": self.orbit}

    def arrays(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("x", "image", "orbit", "fixed_points", "slopes")}


def cobweb(
    model: Model,
    eta: float | str | None = None,
    steps: int = 60,
    *,
    start: float | None = None,
    axis: str | None = None,
    limits: ArrayLike | None = None,
) -> Cobweb:
    """The averaged map along one axis through the origin, such as "v1", and an orbit from `start` on it."""
    _, basis, labels = choose_axes(model, "line", axis)
    line = Section(model, basis, np.zeros(model.layout.size), labels)
    if (steps := options.count("steps", steps)) > MOST_STEPS:
        raise HebbflowError(f"a cobweb draws at most {MOST_STEPS} steps: for a longer orbit, use ddt")
    if start is None:  # a start of the model's own, if that is on the axis
        given = model.start(0)
        along = line.project(given)
        start = along[0] if np.allclose(line.lift(along), given, atol=0) else START_NORM
    first = as_numbers(start, "start").ravel()
    if first.size != 1:
        raise HebbflowError(f"a cobweb starts from one number, the value of {labels[0]}")
    origin = line.lift(first)
    with np.errstate(all="ignore"):
        if not np.isfinite(model.field(origin)).all():
            others = "" if line.is_whole else " and every other coordinate is 0"
            raise HebbflowError(
                f"the rule has no value where {labels[0]} is {first[0]:g}{others}, so no cobweb starts there"
            )
        if not _keeps_to(model, line, abs(first[0]) or 1.0):
            raise HebbflowError(
                f"the map does not keep to the axis {labels[0]}, so it has no cobweb there: "
                "name an axis that it keeps to, or draw a portrait"
            )
    rate = defaults.default_rate(model, Form.DDT, origin, eta)
    if rate.uses_k:
        raise HebbflowError(f"the rate {rate.text} gives another map at each step: give a rate without k")

    def image(x: Array) -> Array:
        return x + rate(model, 1, line.lift(x), origin)[..., None] * line.field(x)

    with np.errstate(all="ignore"):
        rate.require_usable(model, origin)
        # On the axis itself, since across it rounding might grow.
        orbit, bound = [first], float(escape_size(model, origin))
        while len(orbit) <= steps and abs((following := image(orbit[-1]))[0]) <= bound:
            orbit.append(following)
        values, escaped = np.concatenate(orbit), len(orbit) <= steps
        x = np.linspace(*_window(values, escaped, limits), _CURVE)
        graph = image(x[:, None])[:, 0]
        is_line = not (np.abs(graph - x) > 1e-12 * np.ptp(x)).any()
        points = np.empty(0) if is_line else _crossings(x, graph, image)
        step = 1e-6 * np.ptp(x)
        slopes = (image(points[:, None] + step) - image(points[:, None] - step))[:, 0] / (2 * step)
    notes = ["Every point of this axis is fixed."] * is_line
    if len(points) and not line.is_whole:
        notes.append("The slopes are along this axis: across it a point may be unstable.")
    return Cobweb(
        model, labels[0], rate.text, x, graph, values, escaped, points, slopes, (*model.notes, *notes)
    )


def _keeps_to(model: Model, line: Section, size: float) -> bool:
    """Whether the field points along the axis. On a line of fixed points it is only rounding."""
    z = line.lift(size * np.array([[1.0], [0.7], [-0.4]]))
    return line.is_invariant(size) or bool(
        (length(model.field(z)) <= ROUNDING * fastest_rate(model.field, z) * size).all()
    )


def _window(orbit: Array, escaped: bool, limits: ArrayLike | None) -> tuple[float, float]:
    if limits is not None:
        window = as_numbers(limits, "limits")
        if window.shape != (2,) or window[0] >= window[1]:
            raise HebbflowError("limits are (low, high), with low under high")
        return window[0], window[1]
    shown = orbit[np.abs(orbit) <= 8 * abs(orbit[0])] if escaped else orbit
    low, high = min(shown.min(), 0.0), max(shown.max(), 0.0)
    margin = 0.12 * (high - low) or 1.0
    return low - margin, high + margin


def _crossings(x: Array, graph: Array, image: Field) -> Array:
    """Where the graph crosses the diagonal, by bisection. Across a pole it changes sides without crossing."""
    gap = graph - x
    cells = np.flatnonzero((gap[:-1] * gap[1:] < 0) | ((gap[:-1] == 0) & (gap[1:] != 0)))
    low, high = x[cells], x[cells + 1]
    for _ in range(60):
        middle = (low + high) / 2
        is_past = (image(middle[:, None])[:, 0] - middle) * gap[cells] <= 0
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    is_fixed = np.abs(image(low[:, None])[:, 0] - low) <= 1e-9 * np.ptp(x)
    # A multiple root is found to half the digits or fewer, and the origin often is one.
    is_origin = (x[cells] <= 0) & (x[cells + 1] >= 0) & (image(np.zeros((1, 1)))[0, 0] == 0)
    return np.where(is_origin, 0.0, low)[is_fixed]
