"""The natural sizes of a flow's states and of its field near a point.

Every tolerance in this package is taken in these units, so no answer depends on the data's.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from hebbflow.dynamics.points.flow import (
    DENSE_LIMIT,
    Array,
    Flags,
    Flow,
    Index,
    chunks,
    flatten,
    length,
    take,
    times,
)
from hebbflow.symbolic.operations import coefficient, summands
from hebbflow.symbolic.tree import Expr

EPS = float(np.finfo(float).eps)

PROBE = 0.02
"""The relative step at which the field is compared with its linearisation."""

LINEAR, ROUGH = 1e-4, 0.5
"""Relative mismatches at that step: under the first a state is smaller than its natural size, and over
the second the Jacobian says little about the field."""

STEEP = 1e3
"""How many times the Jacobian may outdo the field's change over that step."""

_RUNGS = 10.0 ** np.arange(-15, 16)


@dataclass(frozen=True)
class Local:
    """A flow at some points, one a row."""

    z: Array
    field: Array
    jacobian: Array
    scale: Array  # the size of each coordinate's state
    terms: Array  # the size of the terms that add up to each entry of the field

    @property
    def residual(self) -> Array:
        return self.field / self.terms

    @property
    def matrix(self) -> Array:
        """The residual's Jacobian with respect to z / scale."""
        return self.jacobian * (self.scale[:, None, :] / self.terms[:, :, None])

    def __getitem__(self, rows: Index) -> Local:
        return Local(self.z[rows], self.field[rows], self.jacobian[rows], self.scale[rows], self.terms[rows])


@np.errstate(all="ignore")
def linearise(flow: Flow, z: Array) -> Local:
    """The field, the Jacobian and their units at each row of z."""
    states = membership(flow)
    field, jacobian = flow.field(z), flow.jacobian(z)
    coupling = np.sqrt(
        states.T @ (np.square(jacobian).reshape(-1, len(states)) @ states).reshape(*z.shape, -1)
    )
    norms, speeds = _norms(z, states), _norms(field, states)
    size = np.where(norms > 0, norms, 1.0)
    if states.shape[1] > 1:
        # (rows, states, states): the size of each state's field less what is linear in each state.
        excess = _norms((field[..., None] - (jacobian * z[:, None, :]) @ states).mT, states).mT
        size = _sizes(norms, speeds, coupling, excess)
    response, mismatch = _probe(flow, z, field, jacobian, size)

    # A state may be 1 beside another of 1e9. Then it is at rest by its own measure, or exactly 0.
    overblown = (size > 10 * norms) & (speeds <= coupling.diagonal(0, -2, -1) * norms / 10)
    if len(rows := np.flatnonzero(overblown.any(-1) & _bends(mismatch, ROUGH))):
        least = np.where(overblown[rows], norms[rows], size[rows])
        size[rows], response[rows], mismatch[rows] = _shrunk(
            take(flow, rows), z[rows], field[rows], jacobian[rows], size[rows], least
        )

    is_linear = np.fmax.reduce(mismatch, axis=-1) < LINEAR
    small = np.flatnonzero(is_linear | (~z.any(-1) & jacobian.any((-2, -1))))
    if len(small):
        size[small] = _grown(take(flow, small), z[small], field[small], jacobian[small], size[small])
        response[small], mismatch[small] = _probe(
            take(flow, small), z[small], field[small], jacobian[small], size[small]
        )
    scale = size @ states.T
    # Beside a pole the Jacobian is far larger than any change of the field, and would hide a residual.
    linear = times(coupling, size)
    is_steep = (linear > STEEP * response) & (response > 0)
    terms = np.maximum(np.maximum(np.where(is_steep, STEEP * response, linear), speeds), response)

    pace = _pace(flow, terms / size)
    if len(rough := np.flatnonzero((~(mismatch < ROUGH) | (response == 0)).any(-1) | (pace < 1e-4))):
        noise = _rounding(take(flow, rough), z[rough], field[rough], jacobian[rough])
        terms[rough] = np.fmax(terms[rough], ~is_steep[rough] * _norms(noise, states) / EPS)
    if len(faint := np.flatnonzero(pace < 1e-10)):
        off_origin = np.where(z.any(-1, keepdims=True), z, scale * generic(len(states)))[faint]
        terms[faint] = np.fmax(terms[faint], _summed(take(flow, faint), off_origin))
    return Local(z, field, jacobian, scale, np.where(terms > 0, terms, EPS**4) @ states.T)


def state_scale(flow: Flow, z: Array) -> Array:
    """The natural size of each coordinate's state at z. It is positive where a state is zero too."""
    rows, shape = flatten(flow, z)
    scale = plain_scale(flow, rows)
    if rows.shape[-1] <= DENSE_LIMIT:
        with np.errstate(all="ignore"):
            for index, part in chunks(flow, rows, shape):
                scale[index] = linearise(part, rows[index]).scale
    return scale.reshape(*shape, -1)


def plain_scale(flow: Flow, z: Array) -> Array:
    """Each state's norm, or the largest state's where it is next to nothing. This needs no Jacobian."""
    states = membership(flow)
    size = _norms(z, states)
    largest = size.max(-1, keepdims=True)
    return np.asarray(np.where(size > 1e-6 * largest, size, np.where(largest > 0, largest, 1.0)) @ states.T)


def membership(flow: Flow) -> Array:
    """(coordinates, states): 1 where the coordinate is the state's."""
    spans = [span for span in flow.layout.slices.values() if span.stop > span.start]
    return np.repeat(np.eye(len(spans)), [span.stop - span.start for span in spans], axis=0)


@functools.cache
def generic(*shape: int) -> Array:
    """Fixed directions of unit length along the last axis, with no symmetry and no small entry."""
    rng = np.random.default_rng(shape)
    directions: Array = rng.uniform(0.4, 1, shape) * rng.choice([-1.0, 1.0], shape)
    directions /= length(directions)[..., None]
    directions.flags.writeable = False
    return directions


def _pace(flow: Flow, rates: Array) -> Array:
    """A rule's rates beside Q's. If they are far under, its terms may be cancelling, as they do for Q = I."""
    largest = np.max(getattr(flow, "eigenvalues", ()), axis=-1, initial=0)
    return np.asarray(rates.min(-1) / largest)


def _summed(model: Any, z: Array) -> Array:
    """For each state, the sum of the sizes of its update's terms."""
    names = [name for name, span in model.layout.slices.items() if span.stop > span.start]
    return np.stack([term_size(model, model.averaged[name], z) for name in names], axis=-1)


def term_size(model: Any, expr: Expr, z: Array) -> Array:
    """The sum of the sizes of an expression's terms, which its rounding error is in proportion to."""
    factor, rest = coefficient(expr)
    sizes = [length(length(model.evaluate(term, z))) for term in summands(rest)]
    return np.asarray(abs(float(factor)) * np.sum(sizes, 0))


def field_noise(flow: Flow, local: Local) -> Array:
    """The rounding error in each entry of the field, from fourth differences, which a smooth one lacks."""
    steps = np.arange(-4, 5)[:, None, None] * 1e-6 * local.z * generic(local.z.shape[-1])
    differences = np.diff(flow.field(local.z + steps), 4, axis=0)
    return np.asarray(np.nan_to_num(np.abs(differences).max(0), posinf=0.0) / 8)


def _norms(values: Array, states: Array) -> Array:
    norms: Array = np.sqrt(np.square(values) @ states)
    return norms


def _sizes(norms: Array, speeds: Array, coupling: Array, excess: Array) -> Array:
    """A state is as large as its norm, or as it must be to move another state as much as the rest do."""
    largest = norms.max(-1, keepdims=True)
    largest = np.where(largest > 0, largest, 1.0)
    others = 1 - np.eye(norms.shape[-1])
    rest = (coupling * norms[:, None, :]) @ others
    # A field that is a multiple of a state cannot tell that state's size.
    tells = (others * coupling > 0) & (rest > 0) & (excess >= speeds[..., None] / 100)
    influence = np.where(tells, rest / coupling, np.inf).min(-2)
    is_told = influence <= 10 * np.maximum(largest, 1)
    size = np.maximum(norms, np.where(is_told, influence, largest))
    # Failing that, a state that the others drive is as large as they make it.
    drive, decay = times(others * coupling, size), coupling.diagonal(0, -2, -1)
    is_driven = ~is_told & (drive > 0) & (excess.diagonal(0, -2, -1) > drive / 100)
    size = np.where(is_driven, np.clip(drive / decay, norms, size), size)
    # States of like size share a unit. If each had its own, Newton's steps on u v = 0 would shrink both.
    return np.where(size > largest / 10, np.maximum(size, largest), size)


def _probe(flow: Flow, z: Array, field: Array, jacobian: Array, size: Array) -> tuple[Array, Array]:
    """How much each state's field changes over one `size`, and how far from linearly."""
    states = membership(flow)
    step = PROBE * (size @ states.T) * generic(len(states))
    change, predicted = flow.field(z + step) - field, times(jacobian, step)
    linear = _norms(times(np.abs(jacobian), np.abs(step)), states) + PROBE * _norms(field, states)
    response = _norms(change, states) / PROBE
    return np.where(np.isfinite(response), response, 0.0), _norms(change - predicted, states) / linear


def _bends(mismatch: Array, by: float) -> Flags:
    """A state with no linear part bends at every size, and so tells of none."""
    return np.asarray(((mismatch >= by) & np.isfinite(mismatch)).any(-1))


def _shrunk(
    flow: Flow, z: Array, field: Array, jacobian: Array, size: Array, least: Array
) -> tuple[Array, Array, Array]:
    """The largest size, down to `least`, at which the field is nearly linear, if any, and the probe there."""
    trials = np.maximum(least, size * _RUNGS[15:2:-1, None, None])
    response, mismatch = _probe(flow, z, field, jacobian, trials)
    chosen = (~_bends(mismatch, ROUGH / 10)).argmax(0), np.arange(len(z))
    return trials[chosen], response[chosen], mismatch[chosen]


def _grown(flow: Flow, z: Array, field: Array, jacobian: Array, size: Array) -> Array:
    """The least size at which the field bends. A linear field has none, so it takes 1 or its root's."""
    size = size * z.any(-1, keepdims=True)
    trials = np.maximum(size, _RUNGS[:, None, None])
    bends = _bends(_probe(flow, z, field, jacobian, trials)[1], LINEAR)
    root = np.nan_to_num(length(field) / length(length(jacobian)), posinf=0.0)
    linear = np.maximum(size, np.maximum(root, 1.0)[:, None])
    return np.where(bends.any(0, keepdims=True).T, trials[bends.argmax(0), np.arange(len(z))], linear)


def _rounding(flow: Flow, z: Array, field: Array, jacobian: Array) -> Array:
    """The field's rounding error, which shows how large its terms are when they cancel."""
    steps = 1e-12 * z * generic(12, 1, z.shape[-1]) * np.linspace(0.3, 1, 12)[:, None, None]
    noise: Array = np.abs(flow.field(z + steps) - field - times(jacobian, steps)).max(0)
    return np.where(np.isfinite(noise), noise, 0.0)
