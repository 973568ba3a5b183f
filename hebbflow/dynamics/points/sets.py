"""Walking along a set of fixed points, to sample it and to tell whether another point lies on it."""

from __future__ import annotations

import numpy as np

from hebbflow.dynamics.points.dimension import is_null, neighbours
from hebbflow.dynamics.points.flow import Array, Flags, Flow, length, times
from hebbflow.dynamics.points.newton import is_fixed, newton
from hebbflow.dynamics.points.scales import generic, linearise

STRIDE = 0.23
"""The longest step along a set, relative to the states' sizes."""

ON_CURVE = 0.015
"""The relative distance within which a point lies on a traced curve. The chords leave it by less."""

FARTHEST = 300.0
"""A set is followed until it is this many times larger than at its first point."""

_SMALL = 20  # coordinates up to which a large set is sampled in full


def members(flow: Flow, z: Array, scale: Array, dimension: int) -> Array:
    """Points of the set through z. Those of a curve are in order, and a closed one ends where it began."""
    multiples = _straight(flow, 0 * z, z)
    if dimension > 1:
        walkers, steps = (12, 14) if len(z) <= _SMALL else (6, 6)
        headings = _headings(flow, z, scale, dimension, generic(walkers, len(z)))
        return np.concatenate([*_walk(flow, z, scale, dimension, headings, steps), multiples])
    if len(multiples):
        return multiples
    tangent = _curve_tangent(flow, z, scale)
    line = _straight(flow, z, tangent * scale)
    if len(np.unique(np.sign((line - z) / scale @ tangent))) > 1:  # both rays
        return line
    ahead, behind = _walk(flow, z, scale, 1, np.array([tangent, -tangent]), steps=48)
    curve = np.concatenate([behind[::-1], ahead[1:]])
    if not _have_met(list(ahead), list(behind), scale):
        return curve
    bridge = newton(flow, np.linspace(curve[-1], curve[0], 4)[1:-1])
    return np.concatenate([curve, bridge.z[bridge.converged], curve[:1]])


def is_ordered(sample: Array) -> bool:
    """Whether these members are a curve's. The trails over a larger set each begin at its first point."""
    return len(sample) > 1 and bool((sample[1:-1] != sample[0]).any(-1).all())


def spread_out(sample: Array, scale: Array, count: int = 6) -> Array:
    """A few members, no two of them close, and none so far out that parallel sets look like one."""
    sample = sample[np.abs(sample / scale).max(-1) <= max(10, np.abs(sample / scale).max(-1).min())]
    chosen: list[Array] = []
    for member in sample[np.linspace(0, len(sample) - 1, count + 2).astype(int)[1:-1]]:
        if all(length((member - other) / units_at(member, scale)) > STRIDE for other in chosen):
            chosen.append(member)
    return np.array(chosen)


def lie_on(flow: Flow, points: Array, sample: Array, scale: Array, dimension: int) -> Flags:
    """Which fixed points belong to the set that has this sample of members."""
    on = _within_span(points / units_at(points, scale), sample / units_at(sample, scale), dimension)
    if on.any():
        on[on] = _lie_on(flow, points[on], sample, scale, dimension)
    return on


def _within_span(points: Array, sample: Array, dimension: int) -> Flags:
    """A quick way to rule points out, if the sample's second quarter adds nothing to its span."""
    rest = np.delete(sample, np.s_[len(sample) // 4 : len(sample) // 2], axis=0)
    _, singular, right = np.linalg.svd(rest, full_matrices=False)
    span = right[singular > 1e-4]
    if len(span) < dimension or length(sample - sample @ span.T @ span).max() > 1e-3:
        return np.ones(len(points), dtype=bool)
    return np.asarray(length(points - points @ span.T @ span) <= 2 * ON_CURVE)


def _lie_on(flow: Flow, points: Array, sample: Array, scale: Array, dimension: int) -> Flags:
    if dimension > 1:  # far out a set's folds lie close together, so the points first come in along theirs
        inward = points * scale / units_at(points, scale)
        points = _approach(flow, points, inward, scale, dimension)[0]
    units = units_at(points, scale)
    offsets = (points[:, None] - sample) / units[:, None]
    if dimension > 1:
        return _approach(flow, sample[length(offsets).argmin(-1)], points, scale, dimension)[1]
    chords = np.diff(sample, axis=0, append=sample[-1:]) / units[:, None]
    along = np.clip(np.nan_to_num((offsets * chords).sum(-1) / length(chords) ** 2), 0, 1)
    on: Flags = length(offsets - along[..., None] * chords).min(-1) <= ON_CURVE
    return on


def units_at(z: Array, scale: Array) -> Array:
    """The scale of a set's first point, enlarged for points that lie farther out."""
    return np.asarray(scale * np.maximum(1, np.abs(z / scale).max(-1, keepdims=True)))


def _straight(flow: Flow, origin: Array, direction: Array) -> Array:
    """Those of the two rays from `origin` that are fixed over twelve decades.

    A rule that keeps its norm has such lines, and so has one in which a unit can fall silent.
    """
    powers = np.linspace(-6, 6, 49 if len(origin) <= _SMALL else 9)
    rays = np.array([origin + sign * 10 ** powers[::sign, None] * direction for sign in (-1, 1)])
    near = np.abs(powers) == 1.5
    if not (direction.any() and is_fixed(flow, rays[:, near]).all(-1).any()):
        return np.empty((0, len(origin)))
    # A pole may puncture the line, and far out rounding may hide it.
    fixed = is_fixed(flow, rays)
    return np.asarray(rays[fixed & (fixed.mean(-1, keepdims=True) > 0.9)])


def _curve_tangent(flow: Flow, z: Array, scale: Array) -> Array:
    """Where curves cross, or the curve is a multiple root, the kernel holds more than its tangent."""
    kernel = _tangents(flow, z[None], scale[None], 1)
    if kernel.shape[1] > 1:
        offsets = neighbours(flow, linearise(flow, z[None]), kernel)[:, 0]
        kernel = np.concatenate([offsets[np.isfinite(offsets).all(-1)], kernel[0]])[None]
    tangent = np.where(np.abs(kernel[0, 0]) > 1e-13, kernel[0, 0], 0.0)
    return np.asarray(tangent / length(tangent))


def _headings(flow: Flow, z: Array, scale: Array, dimension: int, wishes: Array) -> Array:
    """Directions along the set, each near one of the wishes."""
    (kernel,) = _tangents(flow, z[None], scale[None], dimension)
    headings: Array = wishes @ kernel.T @ kernel
    if len(kernel) > dimension:
        offsets = neighbours(flow, linearise(flow, z[None]), kernel[None])[:, 0]
        if len(offsets := offsets[np.isfinite(offsets).all(-1)]):
            headings = generic(len(wishes), len(offsets)) @ offsets
    return headings


def _tangents(flow: Flow, z: Array, units: Array, dimension: int) -> Array:
    """(points, count, d): the Jacobian's kernel, orthonormal in these units, and then rows of zeros."""
    local = linearise(flow, z)
    _, singular, right = np.linalg.svd(np.nan_to_num(local.matrix))
    counts = np.maximum(is_null(singular, local).sum(-1), dimension)
    kernel = right[:, ::-1][:, : counts.max()]
    tangents: Array = np.linalg.qr((kernel * (local.scale / units)[:, None]).mT)[0].mT
    return np.where((np.arange(counts.max()) < counts[:, None])[..., None], tangents, 0.0)


def _advance(flow: Flow, z: Array, step: Array, units: Array) -> tuple[Array, Flags]:
    """Step along the tangent and return to the set. A long way back means that the step cut a corner."""
    guess = z + step * units
    root = newton(flow, guess, steps=20)
    good = root.converged & (length((root.z - guess) / units) <= 0.2 * length(step))
    return np.where(good[:, None], root.z, z), good


def _walk(flow: Flow, z: Array, scale: Array, dimension: int, headings: Array, steps: int) -> list[Array]:
    trails = [[z] for _ in headings]
    here, stride = np.tile(z, (len(headings), 1)), np.full(len(headings), STRIDE)
    for _ in range(steps):
        units = units_at(here, scale)
        tangents = _tangents(flow, here, units, dimension)
        headings = times(tangents.mT, times(tangents, headings))
        headings /= np.maximum(length(headings), 1e-300)[:, None]
        there, good = _advance(flow, here, stride[:, None] * headings, units)
        here, headings = there, np.where(good[:, None], (there - here) / units, headings)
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


def _approach(flow: Flow, here: Array, targets: Array, scale: Array, dimension: int) -> tuple[Array, Flags]:
    """Walk towards each target while the set leads nearer: where each walk ends, and whether it arrived."""
    here, stride = here.copy(), np.full(len(here), STRIDE)
    arrived = length((targets - here) / scale) <= ON_CURVE / 5
    active = np.flatnonzero(~arrived)
    for _ in range(60 if len(active) else 0):
        units = units_at(here[active], scale)
        gap = (targets[active] - here[active]) / units
        tangents = _tangents(flow, here[active], units, dimension)
        step = times(tangents.mT, times(tangents, gap))
        arrived[active] = length(gap) <= ON_CURVE / 5
        going = (
            ~arrived[active]
            & (length(step) > 0.2 * length(gap))
            & (stride[active] > np.minimum(length(gap), 1) / 100)
        )
        active, step = active[going], step[going]
        if not len(active):
            break
        step *= np.minimum(1, stride[active] / length(step))[:, None]
        here[active], good = _advance(flow, here[active], step, units[going])
        stride[active] = np.where(good, np.minimum(1.5 * stride[active], STRIDE), stride[active] / 3)
    return here, arrived
