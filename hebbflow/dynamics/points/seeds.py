"""Where the search for a rule's fixed points starts: on Q's eigenvectors, and at random."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.points.aligned import AlignedFlow, axes, learned_order, start_lengths
from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.points.lengths import unit_lengths
from hebbflow.dynamics.points.scales import generic, membership, state_scale
from hebbflow.dynamics.points.spreading import aligned_points

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model
    from hebbflow.dynamics.points.census import Place

_SOLVED = 6  # eigenvectors on which a unit's length is searched for, where no polynomial gives it


def eigenvector_seeds(model: Model, start: Array, most: int, rng: np.random.Generator) -> tuple[Array, int]:
    """States in which each unit is zero or at rest along an eigenvector, and how many there are in all."""
    options = _options(model, start)
    total = math.prod(map(len, options))
    if not options:
        return np.empty((0, len(start))), 0
    if total <= most:
        choices = np.array(list(itertools.product(*map(range, map(len, options)))))
    else:
        # Each unit's options begin at its own eigenvector, so these favour what the rule learns.
        drawn = np.column_stack([rng.geometric(3 / (3 + len(own)), most) % len(own) for own in options])
        choices = np.unique(np.vstack([np.zeros(len(options), dtype=int), drawn]), axis=0)
    seeds = sum(np.array(own)[choice] for own, choice in zip(options, choices.T, strict=True))
    return np.asarray(seeds), total


def random_seeds(model: Model, typical: Array, count: int, rng: np.random.Generator) -> Array:
    """Normal draws in which each state is within a few decades of its size at `typical`."""
    states = membership(model)
    spread = np.exp(rng.normal(0, 1.2, (count, 1)) + rng.normal(0, 0.4, (count, states.shape[1])))
    spread *= rng.random(spread.shape) > 0.1 * (states.shape[1] > 1)  # many fixed points have a state at 0
    sizes = (spread / np.sqrt(states.sum(0))) @ states.T
    return np.asarray(state_scale(model, typical) * sizes * rng.normal(size=sizes.shape))


def partner_seeds(places: Sequence[Place]) -> Array:
    """To either side of each simple point. Near a fold it has a partner, which it hides from one side."""
    simple = (place for place in places if not (place.dimension or place.degenerate))
    return np.array([p.z + side * p.scale * generic(len(p.z)) for p in simple for side in (0.1, -0.1)])


def _options(model: Model, start: Array) -> list[list[Array]]:
    """For each unit, its own part of the states in which it may be at rest."""
    if model.source is None:
        return []
    natural = learned_order(model)
    options: list[list[Array]] = []
    for shift in range(model.n):
        order = np.roll(natural, -shift).tolist()
        frame = axes(model, order)
        if not len(frame.lead):
            return []
        free = start_lengths(model, frame, start)
        found = unit_lengths(model, frame, free)
        if found is None and shift < _SOLVED and model.weights(start).shape[-1] <= model.n:
            found = aligned_points(AlignedFlow(model, frame), order, free) @ frame.inverse
        units = frame.unit[frame.lead]
        options = options or [[] for _ in units]
        for own, unit in zip(options, units, strict=True):
            mine = np.where(np.isin(frame.unit, units), frame.unit, units[0]) == unit
            values = np.empty((0, frame.size)) if found is None else np.where(mine, found, 0.0)
            values = values[np.isfinite(values).all(-1)]
            distinct = np.sort(np.unique(values.astype(np.float32), axis=0, return_index=True)[1])
            own.extend((values[distinct] if len(values) else mine[None] * 1.0) @ frame.patterns)
            if shift == model.n - 1:
                own.append((start @ frame.inverse * (mine & ~frame.directed)) @ frame.patterns)
    return options
