"""`basins`: which start ends where."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.ensembles.attractors import Attractor, attractors
from hebbflow.dynamics.ensembles.batch import Batch
from hebbflow.dynamics.ensembles.settling import Ends, prepare, rate_text, settle, settle_average
from hebbflow.dynamics.points.flow import DENSE_LIMIT, Array, Index
from hebbflow.dynamics.points.scales import membership
from hebbflow.dynamics.runs import options, rest, status
from hebbflow.dynamics.runs.status import Form, Status, as_form
from hebbflow.dynamics.values import as_count, as_generator, as_numbers
from hebbflow.errors import HebbflowError, require_memory
from hebbflow.results import JSON_FORMAT, Result, Summary, Table, jsonable, optional, show

if TYPE_CHECKING:
    import xarray

    from hebbflow.dynamics.model import Model
    from hebbflow.dynamics.portraits.section import Section

RESOLUTION = 128
"""Starts along each axis of a plane, unless told otherwise or the rule is costly."""

_SECONDS, _LEAST_RESOLUTION = 4.0, 32  # what a default plane may cost, by the engine's estimate
_PILOTS = 32  # runs whose ends set the window
_WIDEST = 1e100  # past it, the square of a length soon overflows
_ROWS = 24


@dataclass(frozen=True, repr=False, eq=False)
class Basins(Result):
    """The attractors that some starts end on. Arrays have the plane's shape, or (runs,) for random starts."""

    model: Model
    form: Form
    eta: str | None
    attractors: tuple[Attractor, ...]
    labels: Index
    """The index in `attractors` of where each start ends."""
    starts: Array
    ends: Array
    axes: dict[str, Array]
    """The starts' coordinates along each axis of the plane. Empty for random starts."""
    section: Section | None
    notes: tuple[str, ...]

    @property
    def shares(self) -> dict[str, float]:
        return {attractor.name: attractor.share for attractor in self.attractors}

    @property
    def counts(self) -> dict[str, int]:
        """How many starts end with each status."""
        return status.counts(np.array([attractor.status.code for attractor in self.attractors])[self.labels])

    def summary(self) -> Summary:
        facts: dict[str, object] = {"eta": self.eta} if self.eta else {}
        facts["starts"] = " x ".join(map(str, self.labels.shape)) + ("" if self.axes else ", at random")
        facts |= {name: f"{show(values[0])} to {show(values[-1])}" for name, values in self.axes.items()}
        facts["statuses"] = self.counts
        rows = [(a.name, f"{100 * a.share:.3g}%", a.count, a.status, a.learned) for a in self.attractors]
        caption = f"The {_ROWS} largest of {len(rows)}" * (len(rows) > _ROWS)
        table = Table(["ends on", "share", "starts", "status", "learned"], rows[:_ROWS], caption)
        return Summary(f"{self.model.rule.name}: basins ({self.form.upper()})", facts, [table], self.notes)

    def to_dict(self) -> dict[str, Any]:
        facts = {"format": JSON_FORMAT, "rule": self.model.rule.name, "form": self.form, "eta": self.eta}
        facts |= {"n": self.model.n, "m": self.model.m, "counts": self.counts, "axes": self.axes}
        facts |= {"attractors": [attractor.to_dict() for attractor in self.attractors]}
        return dict(jsonable(facts | {"labels": self.labels, "notes": self.notes}))

    def columns(self) -> dict[str, Any]:
        """A row for each start."""
        names = np.array([attractor.name for attractor in self.attractors])
        places = np.meshgrid(*self.axes.values(), indexing="ij")
        columns: dict[str, Any] = dict(zip(self.axes, places, strict=True))
        columns |= {"attractor index": self.labels, "ends on": names[self.labels]}
        for prefix, z in ("start", self.starts), ("end", self.ends):
            columns |= {f"{prefix} {name}": z[..., i] for i, name in enumerate(self.model.layout.labels)}
        return {name: column.ravel() for name, column in columns.items()}

    def arrays(self) -> dict[str, Any]:
        axes = {f"axis{index}": values for index, values in enumerate(self.axes.values())}
        named = {"names": list(self.shares), "shares": list(self.shares.values())}
        return {"labels": self.labels, "starts": self.starts, "ends": self.ends} | axes | named

    def to_xarray(self) -> xarray.Dataset:
        lead, arrays = list(self.axes) or ["run"], self.arrays()
        variables = {name: ([*lead, "coordinate"], arrays[name]) for name in ("starts", "ends")}
        variables |= {"labels": (lead, self.labels), "shares": (["attractor"], arrays["shares"])}
        coords = self.axes | {"attractor": arrays["names"], "coordinate": list(self.model.layout.labels)}
        return optional("xarray", "export").Dataset(variables, coords=coords)


def basins(
    model: Model,
    *,
    plane: str | Sequence[str] | None = None,
    limits: ArrayLike | None = None,
    resolution: int | None = None,
    through: Any = None,
    runs: int | None = None,
    form: str = "dct",
    eta: float | str | None = None,
    time: float | None = None,
    steps: int | None = None,
    rng: int | np.random.Generator | None = 0,
    executor: Executor | None = None,
) -> Basins:
    """The attractors that a plane of starts ends on, and each one's share; with `runs`, of random starts.

    `plane` names axes as a portrait does, and `limits` is (low, high), for both or for each. The other
    coordinates are those of the state `through`, by default a random start's. With neither `time` nor
    `steps`, each run goes on until it rests, escapes or is seen to oscillate.
    """
    form, generator = as_form(form), as_generator(rng)
    if model.batch or np.asarray(eta).ndim:
        raise HebbflowError("basins needs one value of each parameter and of the rate: use sweep for many")
    if model.layout.size > DENSE_LIMIT:
        raise HebbflowError(
            f"attractors are told apart up to {DENSE_LIMIT} coordinates, and this system has "
            f"{model.layout.size}: use runs= on dct, ddt or sdt, which says what each run found"
        )
    notes, section, axes = list(model.notes), None, dict[str, Array]()
    if runs is not None:
        planar = {"plane": plane, "limits": limits, "resolution": resolution}
        if given := [name for name, value in planar.items() if value is not None]:
            raise HebbflowError(
                f"runs asks for random starts, so {given[0]} has no effect: give one of the two"
            )
        starts = model.start(generator, through, runs)
        if np.array_equal(starts, model.start(generator.spawn(1)[0], through, runs)):
            raise HebbflowError(
                "every state has a set start, so none is left to draw at random: "
                "leave out runs for a plane of starts, or leave a start unset"
            )
    else:
        section = _section(model, plane, through, generator)
        count = (
            _resolution(model, section)
            if resolution is None
            else options.count("resolution", resolution, least=2)
        )
        require_memory(4 * count**section.size * model.layout.size, "the starts", "use a lower resolution")
        window = _window(model, section, limits, generator)
        # At the centres of cells, so that by default no start lies on an axis, which is often a boundary.
        centres = (np.arange(as_count(count, "resolution")) + 0.5) / count
        axes = {
            name: low + centres * (high - low)
            for name, (low, high) in zip(section.labels, window, strict=True)
        }
        starts = section.lift(np.stack(np.meshgrid(*axes.values(), indexing="ij"), axis=-1))
        if not section.is_whole:
            held = "as given" if through is not None else "at those of a random start"
            notes.append(f"The shares are of this window, with the other coordinates held {held}.")

    rows = starts.reshape(-1, starts.shape[-1])
    batch, span = prepare(model, form, rows, generator, eta=eta, time=time, steps=steps)
    ends = settle(batch, span, executor)
    if form is Form.SDT:
        ends = settle_average(ends, executor)
        notes.append(
            "Samples never let a run rest, so each is counted where the averaged flow takes its end."
        )
    found, labels = attractors(ends)
    if running := int((ends.outcome.codes == Status.RUNNING.code).sum()):
        notes.append(f"{running} runs had come to no outcome when they ended: a longer time may tell.")
    shaped = labels.reshape(starts.shape[:-1]), starts, ends.z.reshape(starts.shape)
    return Basins(model, form, rate_text(batch), found, *shaped, axes, section, tuple(notes))


def _section(
    model: Model, plane: str | Sequence[str] | None, through: Any, rng: np.random.Generator
) -> Section:
    from hebbflow.dynamics.portraits.axes import choose_axes
    from hebbflow.dynamics.portraits.section import Section

    view = None if plane is not None else "plane" if model.layout.size > 1 else "line"
    _, basis, labels = choose_axes(model, view, plane)
    if len(labels) > 2:
        raise HebbflowError(f"a plane of starts has one or two axes, not {len(labels)}: for more, give runs")
    if (anchor := model.start(rng, through)).ndim > 1:
        raise HebbflowError("a plane goes through one state, and several are given")
    if through is not None and len(labels) == len(anchor):
        raise HebbflowError("the plane holds every coordinate, so through has no effect: leave it out")
    return Section.through(model, anchor, basis, labels)


def _resolution(model: Model, section: Section) -> int:
    """The default: lower for a rule that is costly, as an average over many rows is."""
    starts = model.start(0, None, 2)
    affordable = (_SECONDS / Batch(model, Form.DCT, starts, starts).job(1.0).cost) ** (1 / section.size)
    return int(np.clip(16 * (affordable // 16), _LEAST_RESOLUTION, RESOLUTION))


def _window(model: Model, section: Section, limits: ArrayLike | None, rng: np.random.Generator) -> Array:
    """(axes, 2). By default twice the size of the fixed points that some runs of the flow come to."""
    if limits is not None:
        window = as_numbers(limits, "limits")
        if window.shape not in ((2,), (1, 2), (section.size, 2)) or (window[..., 0] >= window[..., 1]).any():
            raise HebbflowError("limits are (low, high) with low under high, for all axes or for each")
        if np.abs(window).max() > _WIDEST:
            raise HebbflowError(f"limits must lie within {_WIDEST:g} of 0")
        return np.broadcast_to(window, (section.size, 2))
    starts = model.start(rng, None, _PILOTS)
    pilots: Ends = settle(Batch(model, Form.DCT, starts, starts), None, legs=2)
    resting = pilots.z[pilots.outcome.codes == Status.CONVERGED.code]
    states = (np.abs(section.basis) @ membership(model)).argmax(-1)
    halves: list[float] = []
    for part in (list(model.layout.slices.values())[state] for state in states):
        first = float(rest.state_sizes(model.layout, starts, starts)[:, part].max())
        # The largest entry would change with the basis; the length of a unit's weights does not.
        units = model.layout.shapes[model.layout.names[states[len(halves)]]][1]
        reached = float(np.linalg.norm(resting[:, part], axis=-1).max(initial=0.0)) / units**0.5
        halves.append(float(f"{2 * (reached if reached > rest.REST * first else 1.0):.2g}"))
    return np.multiply.outer(halves, [-1.0, 1.0])
