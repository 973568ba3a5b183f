"""The lengths of aligned units as the roots of polynomials, for rules where they are.

If a rule has one state and its field is a sum of homogeneous parts f_k(c W) = c^k f_k(W), and aligned
units do not feel one another, then unit i is at rest where sum_k a_ik c^k = 0. That finds every solution
at once, however near a fold and whatever its size.
"""

from __future__ import annotations

import functools
import itertools
import math
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.points.aligned import Axes
from hebbflow.dynamics.points.flow import Array, length
from hebbflow.dynamics.points.scales import generic, term_size
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.tree import Expr, walk

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

Parts = dict[Fraction, Expr]

CANCELLED = 1e-14
"""A coefficient this small beside its part's size is rounding."""

DOUBLE_ROOT = 1e-7
"""The relative distance within which rounding cannot tell two roots apart."""

_HIGHEST_DEGREE = 24
_LINEAR = (op.Transpose, op.Mask, op.Diag, op.Diagonal, op.Trace, op.Sum, op.Entry, op.Mean)
_POWER_OF: dict[type, Fraction | int] = {
    op.Sqrt: Fraction(1, 2),
    op.Norm: 1,
    op.Abs: 1,
    op.Sign: 0,
    op.Inv: -1,
}


def unit_lengths(model: Model, frame: Axes, free: Array) -> Array | None:
    """(roots, *batch, units): each unit's lengths, least first and then NaN; None if the rule is not so.

    A unit that is at rest at any length takes its entry of `free`.
    """
    if len(model.layout.names) != 1 or len(frame.lead) != frame.size:
        return None
    parts = homogeneous_parts(*next(iter(model.averaged.items())))
    if not parts or any(degree.denominator != 1 for degree in parts):
        return None
    forward, backward = (_coefficients(model, frame, parts, sign) for sign in (1.0, -1.0))
    if forward is None or backward is None:
        return None
    degrees = [int(degree) for degree in parts]
    roots = _positive_roots(forward, degrees, free)
    if not np.allclose(backward, -forward, rtol=1e-9, atol=0, equal_nan=True):
        roots = np.concatenate([roots, -_positive_roots(backward, degrees, free)])
    roots = np.take_along_axis(roots, np.abs(roots).argsort(0), 0)
    return roots[: max(1, np.isfinite(roots).sum(0).max())]


def homogeneous_parts(state: str, expr: Expr) -> Parts | None:
    """The expression as a sum of parts by their degree in the state, if it is one."""
    done: dict[Expr, Parts] = {}
    for node in walk(expr, skip=lambda node: state not in node.symbols):
        if state not in node.symbols or not node.args:
            done[node] = {Fraction(state in node.symbols): node}
            continue
        parts = _parts(node, [done[arg] for arg in node.args])
        if parts is None or max(map(abs, parts)) > _HIGHEST_DEGREE:
            return None
        done[node] = parts
    return done[expr]


def _parts(node: Expr, args: list[Parts]) -> Parts | None:
    first, exponent = args[0], op.value_of(node.args[-1])
    degree = next(iter(first)) if len(first) == 1 else None
    match node.op:
        case op.Add():
            return _collected([(k, op.broadcast(a, node.shape)) for parts in args for k, a in parts.items()])
        case op.Mul() | op.MatMul():
            return _product(node.op, *args)
        case op.Div() if len(args[1]) == 1:
            return {k - next(iter(args[1])): op.div(a, node.args[1]) for k, a in first.items()}
        case op.Pow() if exponent is not None and degree is not None:
            return {degree * exponent: node}
        case op.Pow() if exponent is not None and exponent.denominator == 1 and 0 < exponent <= 8:
            return functools.reduce(functools.partial(_product, op.Mul()), [first] * int(exponent))
        case linear if isinstance(linear, _LINEAR):
            return {k: linear.build(a) for k, a in first.items()}
        case function if type(function) in _POWER_OF and degree is not None:
            return {degree * _POWER_OF[type(function)]: node}
    return None


def _product(times: op.Mul | op.MatMul, left: Parts, right: Parts) -> Parts:
    return _collected([(j + k, times.build(a, b)) for j, a in left.items() for k, b in right.items()])


def _collected(terms: list[tuple[Fraction, Expr]]) -> Parts:
    return {k: op.add(*(term for j, term in terms if j == k)) for k in sorted({k for k, _ in terms})}


def _coefficients(model: Model, frame: Axes, parts: Parts, sign: float) -> Array | None:
    """(*batch, units, parts), or None if the units pull one another or leave their eigenvectors."""
    rows, columns = model.layout.entries[model.layout.names[0]]
    trial = 1 + generic(frame.size) / 2
    points = [sign * frame.patterns.sum(0), sign * trial @ frame.patterns, generic(model.layout.size)]
    z = np.reshape(points, (3, *[1] * len(model.batch), -1))
    coefficients = []
    for degree, part in parts.items():
        value = model.evaluate(part, z)[..., rows, columns]
        at_one, at_trial, elsewhere = np.broadcast_to(value, (3, *model.batch, model.layout.size))
        size = np.fmax(term_size(model, part, z[0]), length(elsewhere))
        coefficient = at_one @ frame.inverse
        expected = (coefficient * trial ** float(degree)) @ frame.patterns
        if (length(at_trial - expected) > 1e-12 * np.fmax(size, length(at_trial))).any():
            return None
        coefficients.append(np.where(np.abs(coefficient) <= CANCELLED * size[..., None], 0.0, coefficient))
    return np.stack(coefficients, axis=-1)


def _positive_roots(coefficients: Array, degrees: list[int], free: Array) -> Array:
    """The roots c > 0 of sum_k a_k c^degree_k, as a polynomial in t = c^stride."""
    powers = np.subtract(degrees, min(degrees))
    stride = math.gcd(*powers.tolist()) or 1
    top = int(powers.max()) // stride
    polynomials = np.zeros((math.prod(coefficients.shape[:-1]), top + 1))
    polynomials[:, powers // stride] = coefficients.reshape(len(polynomials), -1)
    roots = np.full((len(polynomials), max(top, 1)), np.nan)
    present = (polynomials != 0) & np.isfinite(polynomials).all(-1, keepdims=True)
    lowest, highest = present.argmax(-1), np.where(present.any(-1), top - present[:, ::-1].argmax(-1), 0)
    for low, high in itertools.combinations(range(top + 1), 2):
        if len(rows := np.flatnonzero((lowest == low) & (highest == high))):
            roots[rows, : high - low] = _real_roots(polynomials[rows, low : high + 1])
    roots = np.sort(np.where(roots > 0, roots, np.nan)) ** (1 / stride)
    roots[:, 1:][np.diff(roots) <= DOUBLE_ROOT * roots[:, 1:]] = np.nan
    roots = np.moveaxis(roots.reshape(*coefficients.shape[:-1], -1), -1, 0)
    roots[0] = np.where(coefficients.any(-1), roots[0], free)
    return np.asarray(roots)


def _real_roots(polynomials: Array) -> Array:
    """By the companion matrix, and then Newton's method, which restores a small root's own digits."""
    degree = polynomials.shape[-1] - 1
    companion = np.tile(np.eye(degree, k=-1), (len(polynomials), 1, 1))
    companion[:, 0] = np.nan_to_num(-polynomials[:, -2::-1] / polynomials[:, -1:])
    found = np.linalg.eigvals(companion) if degree > 1 else companion[:, 0]
    roots: Array = np.where(np.abs(found.imag) <= DOUBLE_ROOT * np.abs(found), found.real, np.nan)
    series, polyval = polynomials.T[..., None], np.polynomial.polynomial.polyval
    slope = np.polynomial.polynomial.polyder(series)
    for _ in range(2):
        value = polyval(roots, series, tensor=False)
        better = roots - value / polyval(roots, slope, tensor=False)
        roots = np.where(np.abs(polyval(better, series, tensor=False)) < np.abs(value), better, roots)
    return roots
