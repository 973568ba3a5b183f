"""Pseudo-arclength continuation of a fixed point, which may be one of a set.

Each step solves for a row of points along the tangent and fits a polynomial through them. It is kept only
if the field vanishes all along that polynomial. So a step cannot jump to a neighbouring branch, and the
curve is known to full accuracy even at a branch point, where Newton's method has only half the digits.
"""

from __future__ import annotations

import enum
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from hebbflow.dynamics.points.dimension import NULL
from hebbflow.dynamics.points.flow import Array, length
from hebbflow.dynamics.points.newton import RESIDUAL, damped_step
from hebbflow.dynamics.points.scales import EPS, linearise, membership
from hebbflow.dynamics.stability.family import Family

DEGREE = 10
ON_CURVE = 1e-11
"""The field, over the size of its terms, that is allowed anywhere along a step."""

LONGEST, SHORTEST = 0.0937, 1e-8
"""Steps, in units of the states' and the parameter's scales. The first is not round, to miss round values."""

MOST_STEPS = 1500
ESCAPE = 1e3
"""The growth of a state past which a branch that no longer moves in p is taken to have no end."""

_NODES, _CHECKS = chebyshev.chebpts1(DEGREE + 4), np.linspace(-1, 1, 2 * DEGREE + 3)


class End(enum.Enum):
    ARRIVED = "it reaches the end of the range"
    RETURNED = "it turns back and leaves the range where it began"
    ESCAPED = "the solution grows without bound"
    STUCK = "the solution ends there, or the rule is not smooth"
    BUDGET = f"it has taken {MOST_STEPS} steps"


@dataclass(frozen=True, eq=False)
class Piece:
    """u as a polynomial in the arclength from `first` to `last`, measured in units of `scale`."""

    first: float
    last: float
    origin: Array
    coefficients: Array  # of u - origin, in Chebyshev's basis over `span` from `first`
    span: float
    scale: Array

    def __call__(self, s: Array | float) -> Array:
        return np.asarray(self.origin + chebyshev.chebval(self._x(s), self.coefficients).T)

    def tangent(self, s: Array | float) -> Array:
        """du/ds, in units of the scale."""
        slope = chebyshev.chebval(self._x(s), chebyshev.chebder(self.coefficients)).T
        return np.asarray(slope * 2 / (self.span * self.scale))

    def _x(self, s: Array | float) -> Array:
        return np.asarray(2 * (s - self.first) / self.span - 1)


@dataclass(frozen=True, eq=False)
class Curve:
    origin: Array
    pieces: tuple[Piece, ...]
    end: End

    def __call__(self, s: Array) -> Array:
        return np.array([self.piece(place)(place) for place in s])

    def piece(self, s: float) -> Piece:
        return next((piece for piece in self.pieces if s <= piece.last), self.pieces[-1])

    @property
    def final(self) -> Array:
        return self.pieces[-1](self.pieces[-1].last) if self.pieces else self.origin

    def samples(self, each: int) -> Array:
        """Arclengths from end to end, with so many in each step."""
        inner = [np.linspace(piece.first, piece.last, each, endpoint=False) for piece in self.pieces]
        return np.concatenate([*inner, [self.pieces[-1].last]])


@dataclass(frozen=True, eq=False)
class _Frame:
    """The units at a point of the curve, and the directions in which a step may not slide along a set."""

    u: Array
    scale: Array
    terms: Array
    matrix: Array  # the field's Jacobian in those units
    gauge: Array  # (dimension, d + 1)


def trace(family: Family, z: Array, begin: float, goal: float, dimension: int) -> Curve:
    """Follow the fixed point z from p = begin until p leaves the range between there and the goal."""
    origin = np.append(z, begin)
    pieces: list[Piece] = []
    with np.errstate(all="ignore"):
        end = _extend(family, origin, goal, dimension, pieces)
    return Curve(origin, tuple(pieces), end)


def _extend(family: Family, origin: Array, goal: float, dimension: int, pieces: list[Piece]) -> End:
    begin, step = origin[-1], LONGEST
    frame = _frame(family, origin, _unit(family, begin, begin, goal), dimension, np.zeros(len(origin) - 1))
    tangent = _first_tangent(frame, goal - begin)
    first_size = length(frame.scale[:-1])
    while len(pieces) < MOST_STEPS:
        ahead = goal if tangent[-1] * (goal - begin) > 0 else begin
        remaining = abs((ahead - frame.u[-1]) / frame.scale[-1])
        step = min(step, max(1.1 * remaining / abs(tangent[-1]), 1e3 * SHORTEST))
        s, tried = pieces[-1].last if pieces else 0.0, step
        while (piece := _step(family, frame, tangent, s, step)) is None:
            if (step := step / 2) < SHORTEST:
                # The rule may have no value at the very end of the range, such as tau = 0.
                return End.ARRIVED if ahead == goal and remaining < 100 * SHORTEST else End.STUCK
        piece, left_by = _within(piece, begin, goal)
        pieces.append(piece)
        if left_by is not None:
            return End.ARRIVED if left_by == goal else End.RETURNED
        u, velocity = piece(piece.last), piece.tangent(piece.last)
        if length(u[:-1]) > ESCAPE * first_size and abs(velocity[-1]) < SHORTEST:
            return End.ESCAPED
        # A state that passes through 0 keeps a scale: as far as it moves while p moves by its own.
        states = membership(family.asked.grid.base)
        speed = np.sqrt(np.square(velocity[:-1]) @ states) @ states.T / abs(velocity[-1])
        floor = frame.scale[:-1] * np.fmin(speed, 1.0)
        frame = _frame(family, u, _unit(family, u[-1], begin, goal), dimension, floor)
        tangent = velocity * piece.scale / frame.scale
        tangent /= length(tangent)
        step = min(LONGEST, step * (1.7 if step == tried else 1.0))
    return End.BUDGET


def _first_tangent(frame: _Frame, way: float) -> Array:
    """The direction in the Jacobian's kernel that moves p the most, the way it is to go."""
    _, singular, right = np.linalg.svd(np.nan_to_num(np.vstack([frame.matrix, frame.gauge])))
    kernel = right[min(int((singular > NULL).sum()), len(right) - 1) :]
    tangent = kernel[:, -1] @ kernel
    tangent = tangent / length(tangent) if length(tangent) > SHORTEST else right[-1]
    return np.asarray(tangent if tangent[-1] * way >= 0 else -tangent)


def _unit(family: Family, p: float, begin: float, goal: float) -> float:
    """The scale of p: the range, or less near 0, so that a range of many decades is taken by ratios."""
    span = abs(goal - begin)
    has_zero = np.sign(begin) != np.sign(goal)
    nearest = min(span, family.breadth) / 50 if has_zero else min(abs(begin), abs(goal))
    return min(span, 4 * max(abs(p), nearest))


def _frame(family: Family, u: Array, unit: float, dimension: int, floor: Array) -> _Frame:
    model = family.at(u[-1:])
    local, states = linearise(model, u[None, :-1]), membership(model)
    scale = np.append(np.maximum(local.scale[0], floor), unit)
    slopes = family.jacobian(u[None], unit)[0] * scale
    terms = np.fmax(local.terms[0], np.sqrt(np.square(slopes).sum(-1) @ states) @ states.T)
    # Over a narrow range far from 0, rounding p moves the field by more than rounding z does.
    terms = np.fmax(terms, np.abs(slopes[:, -1]).max() * abs(u[-1]) / unit * 1e-2)
    matrix = slopes / terms[:, None]
    gauge = np.zeros((dimension, len(u)))
    if dimension:
        kernel = np.linalg.svd(np.nan_to_num(matrix[:, :-1]))[2][-dimension:]
        # Hold the first state still along the set if that pins the point, so that a free norm is kept.
        held = kernel * states[:, 0]
        gauge[:, :-1] = held if np.linalg.svd(held, compute_uv=False).min() > 1e-3 else kernel
    return _Frame(u, scale, terms, matrix, gauge)


def _step(family: Family, frame: _Frame, tangent: Array, s: float, step: float) -> Piece | None:
    """The next piece, or None if the step is too long."""
    predicted = step * (1 + _NODES[:, None]) / 2 * tangent
    if (corrected := _correct(family, frame, predicted, np.vstack([frame.gauge, tangent]))) is None:
        return None
    offsets, weights = corrected
    if not (length(offsets - predicted) <= 0.2 * step).all():
        return None
    coefficients = chebyshev.chebfit(_NODES, offsets, DEGREE, w=weights)
    along: Array = np.asarray(chebyshev.chebval(_CHECKS, coefficients).T, float)
    residual = length(family.field(frame.u + along * frame.scale) / frame.terms)
    if not (residual <= ON_CURVE).all() or length(along[0]) > 1e-3 * step:
        return None
    return Piece(s, s + step, frame.u, coefficients * frame.scale, step, frame.scale)


def _correct(family: Family, frame: _Frame, predicted: Array, fixed: Array) -> tuple[Array, Array] | None:
    """Gauss-Newton steps that keep `fixed` @ offset as predicted; and how well each point is determined."""
    offsets, weights = predicted.copy(), np.ones(len(predicted))
    system, previous = None, np.inf
    for _ in range(10):
        u = frame.u + offsets * frame.scale
        residual = np.hstack([family.field(u) / frame.terms, (offsets - predicted) @ fixed.T])
        error = float(length(residual).max())
        if error <= 4 * EPS or previous / 4 < error <= RESIDUAL:
            break
        matrix = family.jacobian(u, frame.scale[-1]) * (frame.scale / frame.terms[:, None])
        system = np.concatenate([matrix, np.broadcast_to(fixed, (len(u), *fixed.shape))], axis=1)
        if not (error < 2 * previous and np.isfinite(system).all()):
            return None
        offsets += damped_step(system, residual)
        previous = error
    if error > RESIDUAL:
        return None
    if system is not None:  # a point next to a branch point may have slid towards the other branch
        weights = np.linalg.svd(system, compute_uv=False)[:, -1]
        weights = np.maximum(weights / (weights.max() or 1.0), 1e-6)
    return offsets, weights


def _within(piece: Piece, begin: float, goal: float) -> tuple[Piece, float | None]:
    """The piece up to where it leaves the range, and the end by which it does."""
    from scipy.optimize import brentq

    s = np.linspace(piece.first, piece.last, 65)
    p, way = piece(s)[:, -1], np.sign(goal - begin)
    arrived = way * (p - goal) >= 0
    outside = arrived | (way * (p - begin) < -1e-12 * piece.scale[-1])
    if not outside[1:].any():
        return piece, None
    out = 1 + int(outside[1:].argmax())
    bound = goal if arrived[out] else begin
    last = s[out - 1]
    if (piece(last)[-1] - bound) * (piece(s[out])[-1] - bound) <= 0:
        last = brentq(lambda place: piece(place)[-1] - bound, last, s[out], xtol=1e-15)
    return Piece(piece.first, float(last), piece.origin, piece.coefficients, piece.span, piece.scale), bound
