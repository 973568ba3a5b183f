"""The search for all of a rule's fixed points."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.points.census import MOST_SETS, Census, Place
from hebbflow.dynamics.points.diagonal import Diagonal, diagonal
from hebbflow.dynamics.points.faint import has_faint_term
from hebbflow.dynamics.points.flow import DENSE_LIMIT, Array, RateAt
from hebbflow.dynamics.points.learned import one_start
from hebbflow.dynamics.points.listing import ALIKE, FixedPoints, in_groups
from hebbflow.dynamics.points.point import FixedPoint
from hebbflow.dynamics.points.seeds import eigenvector_seeds, partner_seeds, random_seeds
from hebbflow.dynamics.points.symmetry import (
    MOST_COPIES,
    Change,
    Mirrors,
    next_eigenvector,
    other_guesses,
    unsigned,
)
from hebbflow.dynamics.points.turns import Turns
from hebbflow.dynamics.points.verdict import map_rate, steady_rate
from hebbflow.dynamics.threads import ONE_THREAD
from hebbflow.dynamics.values import as_generator
from hebbflow.errors import HebbflowError

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

MOST_STARTS = 20_000
MOST_LISTED = 5000

_RUNS = 6  # of the flow, from random starts


def fixed_points(
    model: Model,
    *,
    form: str | None = None,
    eta: float | str | None = None,
    starts: int | None = None,
    start: Any = None,
    rng: Any = 0,
) -> FixedPoints:
    """The fixed points, each set of them once, with their stability under the flow or the map.

    `form` is "dct" or "ddt"; an `eta` alone means the map. The search starts from the origin, from `start`,
    from Q's eigenvectors and from `starts` random states.
    """
    require_small(model, "a search for all fixed points")
    size, generator = model.layout.size, as_generator(rng)
    starts = int(np.clip(3e4 / size**2, 4, 200)) if starts is None else starts
    if isinstance(starts, bool) or not isinstance(starts, int | np.integer) or not 0 <= starts <= MOST_STARTS:
        raise HebbflowError(f"starts must be a whole number from 0 to {MOST_STARTS}, not {starts!r}")
    first = one_start(model, start, generator)
    rate, rate_text = rate_of(model, form, eta, first)
    frame = diagonal(model)
    turned_rate = None if rate is None else lambda z: rate(frame.leave(z))
    with np.errstate(all="ignore"), ONE_THREAD:
        census, searched, doubts = _search(
            frame.model, frame.enter(first), turned_rate, int(starts), generator
        )
        groups, left_out = _with_copies(frame, census, turned_rate)
    if left_out:
        doubts.append(f"the last {left_out} that were found are left out, to keep it to {MOST_LISTED}")
    return FixedPoints(model, groups, rate_text, searched, tuple(doubts))


def _search(
    model: Model, first: Array, rate: RateAt | None, starts: int, rng: np.random.Generator
) -> tuple[Census, dict[str, int], list[str]]:
    """What is found, the number of starts of each kind, and the reasons to think that some are missing."""
    size = model.layout.size
    budget, walks = int(np.clip(4e5 / size**2, 8, 2000)), int(np.clip(8e3 / size**2, 2, MOST_SETS))
    aligned, possible = eigenvector_seeds(model, first, budget, rng)
    typical = aligned[0] if len(aligned) else first
    census = Census(model, Mirrors.of(model, typical, rate), walks, Turns.of(model, typical, rate))
    changes = other_guesses(model, typical)
    seeded = census.add(np.vstack([aligned, np.zeros(size), first]))[:-1]
    changed, expected = _add_changed(census, changes, 0, budget), len(census.places)

    # Among many saddles, Newton's method may miss what attracts. The flow does not.
    if starts and not any(place.attracts for place in census.places):
        census.add(_ends(model, first[None]))
    # Random starts take their size from a point that has one: not the origin, nor a creep towards it.
    sized = sorted((p for p in census.places if p.z.any()), key=lambda place: not place.attracts)
    scattered = random_seeds(model, sized[0].z if sized else first, starts, rng)
    owners = census.add(scattered)
    lone = _any_lone(model, [census.places[owner].z for owner in owners[owners >= expected]])
    if lone:
        census.add(_ends(model, scattered[:_RUNS]))
    census.add(partner_seeds(census.places[expected if len(aligned) else 0 :])[:starts].reshape(-1, size))
    changed &= _add_changed(census, [*changes, *next_eigenvector(model)], expected, budget)
    # Along a flat direction a root stops anywhere, unless symmetry holds it on eigenvectors.
    held = {census.places[owner] for owner in seeded if owner >= 0 and not census.places[owner].dimension}
    delicate = {place for place in census.places if _is_delicate(model, place)}
    census.places = [place for place in census.places if place in held or place not in delicate]

    doubts = {
        "a term of the rule is too faint beside the others for double precision to tell sets from isolated "
        "points, so all that it cannot settle is left out": bool(delicate),
        f"some states are left out {' or '.join(sorted(census.refusals))}": bool(census.refusals),
        f"only {len(aligned)} of the {possible} ways to put units on eigenvectors were tried": (
            len(aligned) < possible
        ),
        "not every change of signs or order was tried": (
            not changed or any(len(place.copies) >= MOST_COPIES for place in census.places)
        ),
        "there are more sets or points than the search has room for": census.overflowed,
        "some sets bend too sharply to be followed, so one may be listed many times or judged in part": any(
            place.is_lost for place in census.places
        ),
        "some were reached from one random start only, so more starts may find more": lone,
        "no random start was tried": not starts,
    }
    searched = {"on eigenvectors": len(aligned), "at random": starts}
    return census, searched, [words for words, holds in doubts.items() if holds]


def rate_of(
    model: Model, form: str | None, eta: float | str | None, start: Array
) -> tuple[RateAt | None, str | None]:
    """The map's rate as a function of the state, and as text. The flow has neither."""
    from hebbflow.dynamics.runs.status import Form, as_form

    match as_form(("dct" if eta is None else "ddt") if form is None else form):
        case Form.SDT:
            raise HebbflowError(
                "a per-sample run never rests, so it has no fixed points: use the form dct or ddt"
            )
        case Form.DCT if eta is not None:
            raise HebbflowError("the flow has no rate: leave out eta, or use the form ddt")
        case Form.DCT:
            return None, None
    rate = steady_rate(model, eta)
    return functools.partial(map_rate, model, rate, start=start), rate.text


def require_small(model: Model, what: str) -> None:
    if model.batch:
        raise HebbflowError(f"{what} needs one system, not a grid of them: use sweep")
    if model.layout.size > DENSE_LIMIT:
        raise HebbflowError(
            f"{what} takes at most {DENSE_LIMIT} coordinates, and this system has {model.layout.size}: "
            "lower m, use fewer columns, or ask for learned_solutions()"
        )


def _is_delicate(model: Model, place: Place) -> bool:
    """Whether the field all but vanishes along some direction here, where a faint term would decide."""
    is_flat = place.dimension > 0 or place.degenerate or place.blur > ALIKE
    return is_flat and has_faint_term(model, place.z, place.scale)


def _any_lone(model: Model, reached: list[Array]) -> bool:
    """Whether some point, with its copies, was reached just once: the sign that others were not at all."""
    if not reached:
        return False
    states = unsigned(model, np.array(reached))
    keys = np.round(states / np.median(states.max(-1)), 3)
    return bool((np.unique(keys, axis=0, return_counts=True)[1] == 1).any())


def _add_changed(census: Census, changes: Sequence[Change], known: int, budget: int) -> bool:
    """Try the changes on new places until there are no more, and say whether the budget allowed it."""
    while changes and (new := census.places[known:]):
        known = len(census.places)
        z = np.array([place.z for place in sorted(new, key=lambda place: not place.attracts)])
        guesses = np.stack([change(z) for change in changes], axis=1).reshape(-1, z.shape[-1])
        census.add(guesses[:budget])
        if (budget := budget - len(guesses)) < 0:
            return False
    return True


def _ends(model: Model, starts: Array) -> Array:
    """Where short runs of the flow end."""
    from hebbflow.dynamics.runs.flow import integrate

    starts = starts[np.isfinite(model.field(starts)).all(-1)]
    ends = [integrate(model, start, rtol=1e-4, budget=300).z[-1] for start in starts]
    return np.reshape(ends, starts.shape)


def _with_copies(
    frame: Diagonal, census: Census, rate: RateAt | None
) -> tuple[tuple[tuple[FixedPoint, ...], ...], int]:
    """The groups to list, and how many points do not fit. A copy shares its original's verdict."""
    model, places = frame.model, census.places
    points = census.classify(rate)

    def copies(index: int) -> Iterator[FixedPoint]:
        point, signs = points[index], places[index].copies[:, None]
        for z in frame.leave(census.mirrors.apply(signs, np.vstack([point.z, point.members]))):
            yield dataclasses.replace(point, state=model.layout.unpack(z[0]), z=z[0], members=z[1:])

    groups, room = [], MOST_LISTED
    for group in in_groups(model, points):
        if room > 0:
            groups.append(tuple(itertools.islice(itertools.chain(*map(copies, group)), room)))
            room -= len(groups[-1])
    return tuple(groups), sum(len(place.copies) for place in places) - (MOST_LISTED - room)
