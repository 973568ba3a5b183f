"""Walking along a set of fixed points, to sample it and to tell whether another point lies on it."""

from __future__ import annotations

import numpy as np

from hebbflow.dynamics.points.flow import Array, Flags, Flow, length, times
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.points.scales import generic, linearise

STRIDE = 0.23
"""The longest step along a set, relative to the states' sizes."""

ON_CURVE = 0.015
"""The relative distance within which a point lies on a traced curve. The chords leave it by less."""

FARTHEST = 300.0
"""A set is followed until it is this many times larger than at its first point."""

_MULTIPLES = 10.0 ** np.arange(-6, 6.1, 0.25)


def members(flow: Flow, z: Array, scale: Array, dimension: int) -> Array:
    """Points of the set through z. Those of a curve are in order, and a closed one ends where it began."""
    multiples = _multiples(flow, z)
    if dimension == 1 and len(multiples):
        return multiples
    if dimension > 1:
        trails = _walk(flow, z, scale, dimension, generic(12, len(z)), steps=14)
        return np.concatenate([*trails, multiples])
    tangent = _tangents(flow, z[None], scale[None], 1)[0]
    ahead, behind = _walk(flow, z, scale, 1, np.concatenate([tangent, -tangent]), steps=48)
    curve = np.concatenate([behind[::-1], ahead[1:]])
    if not _have_met(list(ahead), list(behind), scale):
        return curve
    bridge = newton(flow, np.linspace(curve[-1], curve[0], 4)[1:-1])
    return np.concatenate([curve, bridge.z[bridge.converged], curve[:1]])


def is_ordered(sample: Array) -> bool:
    """Whether these members are a curve's. The trails over a larger set each begin at its first point."""
    return len(sample) > 1 and bool((sample[1:-1] != sample[0]).any(-1).all())


def lie_on(flow: Flow, points: Array, sample: Array, scale: Array, dimension: int) -> Flags:
    """Which fixed points belong to the set that has this sample of members."""
    units = _units(points, scale)
    offsets = (points[:, None] - sample) / units[:, None]
    if dimension > 1:
        return _can_reach(flow, sample[length(offsets).argmin(-1)], points, scale, dimension)
    chords = np.diff(sample, axis=0, append=sample[-1:]) / units[:, None]
    along = np.clip(np.nan_to_num((offsets * chords).sum(-1) / length(chords) ** 2), 0, 1)
    on: Flags = length(offsets - along[..., None] * chords).min(-1) <= ON_CURVE
    return on


def _units(z: Array, scale: Array) -> Array:
    """The scale of a set's first point, enlarged for points that lie farther out."""
    return scale * np.maximum(1, np.abs(z / scale).max(-1, keepdims=True))


def _multiples(flow: Flow, z: Array) -> Array:
    """Multiples of z over twelve decades, if all are fixed: a rule that keeps its norm has such lines."""
    rays = [sign * _MULTIPLES[::sign, None] * z for sign in (-1, 1)]
    fixed = [ray for ray in rays if z.any() and newton(flow, ray, steps=1).converged.all()]
    return np.concatenate([np.empty((0, len(z))), *fixed])


def _tangents(flow: Flow, z: Array, units: Array, dimension: int) -> Array:
    """(points, dimension, d): orthonormal in these units."""
    local = linearise(flow, z)
    kernel = np.linalg.svd(np.nan_to_num(local.matrix))[2][:, -dimension:]
    tangents: Array = np.linalg.qr((kernel * (local.scale / units)[:, None]).mT)[0].mT
    return tangents


def _advance(flow: Flow, z: Array, step: Array, units: Array) -> tuple[Array, Flags]:
    """Step along the tangent and return to the set. A long way back means that the step cut a corner."""
    guess = z + step * units
    root = newton(flow, guess, steps=12)
    good = root.converged & (length((root.z - guess) / units) <= 0.2 * length(step))
    return np.where(good[:, None], root.z, z), good


def _walk(flow: Flow, z: Array, scale: Array, dimension: int, headings: Array, steps: int) -> list[Array]:
    trails = [[z] for _ in headings]
    here, stride = np.tile(z, (len(headings), 1)), np.full(len(headings), STRIDE)
    for _ in range(steps):
        units = _units(here, scale)
        tangents = _tangents(flow, here, units, dimension)
        headings = times(tangents.mT, times(tangents, headings))
        headings /= np.maximum(length(headings), 1e-300)[:, None]
        here, good = _advance(flow, here, stride[:, None] * headings, units)
        far = (units / scale)[:, 0]
        stride = np.where(good, np.minimum(1.5 * stride, np.where(far > 3, 1.0, STRIDE)), stride / 3)
        for walker in np.flatnonzero(good & (far < FARTHEST)):
            trails[walker].append(here[walker])
        ended = (stride < 1e-3) | (far >= FARTHEST)
        if ended.all() or (dimension == 1 and _have_met(trails[0], trails[1], scale)):
            break
    return [np.array(trail) for trail in trails]


def _have_met(ahead: list[Array], behind: list[Array], scale: Array) -> bool:
    """Whether two walkers that set out in opposite directions are face to face."""
    if min(len(ahead), len(behind)) < 4:
        return False
    gap, last, other = ((a - b) / scale for a, b in [(behind[-1], ahead[-1]), ahead[:-3:-1], behind[:-3:-1]])
    return bool(
        length(gap) <= 1.05 * (length(last) + length(other)) and last @ other < 0 <= gap @ last + 1e-12
    )


def _can_reach(flow: Flow, here: Array, targets: Array, scale: Array, dimension: int) -> Flags:
    """Walk towards each target until it is reached, or the set leads no nearer."""
    here, stride = here.copy(), np.full(len(here), STRIDE)
    arrived, active = np.zeros(len(here), dtype=bool), np.arange(len(here))
    for _ in range(60):
        units = _units(here[active], scale)
        gap = (targets[active] - here[active]) / units
        tangents = _tangents(flow, here[active], units, dimension)
        step = times(tangents.mT, times(tangents, gap))
        arrived[active] = length(gap) <= ON_CURVE / 5
        going = ~arrived[active] & (length(step) > 0.2 * length(gap)) & (stride[active] > 1e-4)
        active, step = active[going], step[going]
        if not len(active):
            break
        step *= np.minimum(1, stride[active] / length(step))[:, None]
        here[active], good = _advance(flow, here[active], step, units[going])
        stride[active] = np.where(good, np.minimum(1.5 * stride[active], STRIDE), stride[active] / 3)
    return arrived
