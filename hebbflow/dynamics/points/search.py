"""The search for all of a rule's fixed points."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.points.census import MOST_POINTS, MOST_SETS, Census, RateAt, classify
from hebbflow.dynamics.points.flow import DENSE_LIMIT, Array
from hebbflow.dynamics.points.learned import one_start
from hebbflow.dynamics.points.listing import FixedPoints, listed
from hebbflow.dynamics.points.seeds import eigenvector_seeds, random_seeds
from hebbflow.dynamics.points.symmetry import mirror_images, unsigned
from hebbflow.dynamics.points.verdict import map_rate, steady_rate
from hebbflow.dynamics.values import as_generator
from hebbflow.errors import HebbflowError

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

MOST_STARTS = 20_000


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
    rate, rate_text = rate_of(model, form, eta, None if start is None else first)
    budget, census = int(np.clip(2e6 / size**2, 12, 2000)), Census(model)

    with np.errstate(all="ignore"):
        aligned, possible = eigenvector_seeds(model, first, budget, generator)
        census.add(np.vstack([aligned, np.zeros(size), first]))
        mirrored = _add_mirror_images(model, census, 0, 4 * budget)
        expected = len(census.places)
        owners = census.add(random_seeds(model, aligned[0] if len(aligned) else first, starts, generator))
        mirrored &= _add_mirror_images(model, census, expected, 4 * budget)
    points = classify(
        model, [place.z for place in census.places], [place.members for place in census.places], rate
    )

    doubts = [
        (
            len(aligned) < possible,
            f"only {len(aligned)} of the {possible} ways to put units on eigenvectors were tried",
        ),
        (not mirrored, "not every change of signs was tried"),
        (census.overflowed, f"it stops at {MOST_POINTS} entries or {MOST_SETS} sets"),
        (
            _any_lone(model, [census.places[owner].z for owner in owners[owners >= expected]]),
            "some were reached from one random start only, so more starts may find more",
        ),
        (not starts, "no random start was tried"),
    ]
    searched = {"on eigenvectors": len(aligned), "at random": int(starts)}
    return listed(model, points, rate_text, searched, [reason for holds, reason in doubts if holds])


def rate_of(
    model: Model, form: str | None, eta: float | str | None, start: Array | None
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


def _any_lone(model: Model, reached: list[Array]) -> bool:
    """Whether some point, with its copies, was reached just once: the sign that others were not at all."""
    if not reached:
        return False
    states = unsigned(model, np.array(reached))
    keys = np.round(states / np.median(states.max(-1)), 3)
    return bool((np.unique(keys, axis=0, return_counts=True)[1] == 1).any())


def _add_mirror_images(model: Model, census: Census, known: int, budget: int) -> bool:
    """Try the images of new places until there are no more, and say whether the budget allowed it."""
    while new := census.places[known:]:
        known = len(census.places)
        images = mirror_images(model, np.array([place.z for place in new]))
        census.add(images[:budget])
        if (budget := budget - len(images)) < 0:
            return False
    return True
