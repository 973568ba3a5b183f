"""A rule's portrait, from a user's options."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.points.flow import Array, length
from hebbflow.dynamics.points.learned import one_start
from hebbflow.dynamics.points.scales import state_scale
from hebbflow.dynamics.points.search import rate_of, require_small
from hebbflow.dynamics.portraits import framing
from hebbflow.dynamics.portraits.axes import choose_axes
from hebbflow.dynamics.portraits.flat import as_limits, flat_portrait, window_seeds
from hebbflow.dynamics.portraits.result import Portrait
from hebbflow.dynamics.portraits.section import Section
from hebbflow.dynamics.portraits.sphere import sphere_portrait
from hebbflow.dynamics.runs.flow import integrate
from hebbflow.dynamics.runs.forms import ddt, sdt
from hebbflow.dynamics.runs.status import Form, as_form
from hebbflow.dynamics.values import as_generator, as_numbers
from hebbflow.errors import HebbflowError

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

MOST_PATHS = 200
_PATHS = {"line": 0, "plane": 4, "sphere": 4}
_STEPS = {Form.DDT: 200, Form.SDT: 1500}
_GONE = 5  # a path ends this many times as far out as the window, the typical states and its start


def portrait(
    model: Model,
    *,
    view: str | None = None,
    plane: str | Sequence[str] | None = None,
    through: Any = None,
    limits: Any = None,
    starts: int | Sequence[Any] | Array | None = None,
    form: str | None = None,
    eta: float | str | None = None,
    time: float | None = None,
    steps: int | None = None,
    rng: Any = 0,
) -> Portrait:
    """The phase portrait on a "line", a "plane" or a "sphere".

    `plane` names the axes: coordinates such as "W[0,1]", or eigenvectors such as "v1" ("v1:2" for column
    2). The other coordinates are held at `through`, by default the learned solution. `starts` is a count,
    or a list of states by name or of places in the picture. `form`, `eta`, `time` and `steps` are the paths'.
    """
    require_small(model, "a portrait")
    view, basis, labels = choose_axes(model, view, plane)
    form, generator = as_form(("dct" if eta is None else "ddt") if form is None else form), as_generator(rng)
    if form == Form.DCT and steps is not None:
        raise HebbflowError("the flow has no steps: give a time, or use the form ddt or sdt")
    if view == "sphere" and limits is not None:
        raise HebbflowError("the sphere has no limits: leave them out, or use the view plane")
    if through is not None and view != "sphere" and len(basis) == model.layout.size:
        raise HebbflowError("the portrait shows every coordinate, so there is none for `through` to hold")
    first = one_start(model, through, generator)
    rate, rate_text = (None, None) if form == Form.SDT else rate_of(model, form, eta, first)

    with np.errstate(all="ignore"):
        typical = framing.typical_states(model, first) if through is None else first[None]
        anchor = typical[0]
        section = Section.through(model, anchor, basis, labels)
        size = length(basis * state_scale(model, typical[length(typical).argmax()]))
        seeds = framing.ring_seeds(section, anchor, size)
        if view == "sphere":
            radius = float(length(section.project(anchor)) or size[0])
            points = section.fixed_points(seeds, rate)
            places = radius * framing.facing_directions(_count(starts, view))
            window = np.tile([-radius, radius], (3, 1))
        else:
            if limits is None:
                points = section.fixed_points(seeds, rate)
                window = framing.default_window(section, points, typical, size)
            else:
                window = as_limits(limits, len(basis))
                points = section.fixed_points(np.vstack([seeds, window_seeds(window)]), rate)
            places = framing.spread_places(window, _count(starts, view))
        chosen = _given_starts(model, section, starts, generator) + list(section.lift(places))
        if not chosen and (time is not None or steps is not None or form == Form.SDT):
            raise HebbflowError("there are no paths for time, steps or the form sdt to apply to: give starts")
        paths = [
            _path(
                model, max(np.abs(window).max(), np.abs(typical).max()), z, form, eta, time, steps, generator
            )
            for z in chosen
        ]
        notes = _notes(section, size)

    title = model.rule.name + (f", eta = {rate_text}" if rate_text else "")
    if view == "sphere":
        result = sphere_portrait(section, radius, points, paths, title)
    else:
        result = flat_portrait(section, window, points, paths, title)
    return dataclasses.replace(result, discrete=form == Form.DDT, notes=(*result.notes, *notes))


def _count(starts: Any, view: str) -> int:
    """How many starts are ours to choose."""
    is_count = isinstance(starts, int | np.integer) and not isinstance(starts, bool)
    is_list = isinstance(starts, list | tuple) or (isinstance(starts, np.ndarray) and starts.ndim > 0)
    if starts is not None and not (
        (is_count or is_list) and 0 <= (starts if is_count else len(starts)) <= MOST_PATHS
    ):
        raise HebbflowError(
            f"a portrait takes a count of paths from 0 to {MOST_PATHS}, or their starts: got {starts!r:.80}"
        )
    return _PATHS[view] if starts is None else int(starts) if is_count else 0


def _given_starts(model: Model, section: Section, starts: Any, rng: np.random.Generator) -> list[Array]:
    def coordinates(start: Any) -> Array:
        if not isinstance(start, Mapping | str):
            place = np.atleast_1d(as_numbers(start, "a start"))
            if place.shape == (section.size,):
                return section.lift(place)
            if place.ndim == 1 and place.size != model.layout.size:
                raise HebbflowError(
                    f"a start in this portrait has the coordinates {', '.join(section.labels)}, "
                    f"and this one has {place.size}"
                )
        return one_start(model, start, rng)

    return [] if starts is None or isinstance(starts, int | np.integer) else list(map(coordinates, starts))


def _path(
    model: Model,
    extent: float,
    start: Array,
    form: Form,
    eta: float | str | None,
    time: float | None,
    steps: int | None,
    rng: np.random.Generator,
) -> Array:
    if form != Form.DCT:
        count = _STEPS[form] if steps is None and time is None else steps
        return (ddt if form == Form.DDT else sdt)(model, eta, count, time=time, start=start, rng=rng).z
    if not np.isfinite(model.field(start)).all():
        return start[None]
    reach = _GONE * max(extent, np.abs(start).max())

    def is_gone(t: float, z: Array) -> bool:
        return bool(np.abs(z).max() > reach)

    return integrate(model, start, time, rtol=1e-6, stop=is_gone, budget=1000 if time is None else 50_000).z


def _notes(section: Section, size: Array) -> list[str]:
    if section.is_whole:
        return []
    notes = ["only fixed points on this section are marked, each with its stability in the whole system."]
    if not section.is_invariant(size):
        notes.append(
            "the flow leaves this section, so paths are projections and need not follow the stream lines."
        )
    return notes
