"""Means over one or two normal variables, to 1e-8 whatever their variances.

Gauss-Hermite rules fail here: at a large variance tanh is nearly a jump, and abs and sign have a corner or
a jump at any variance. So the line is cut where the body can change quickly, which is at 0 and at the roots
of its functions' arguments, and each piece takes a trapezoid rule whose nodes crowd towards its ends. Such a
rule converges geometrically, and every second node gives a coarser one to check it against.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging.smoothness import switches as switches
from hebbflow.symbolic.evaluation import CHUNK, Program
from hebbflow.symbolic.tree import Array

REACH = 16.0
"""Standard deviations that are covered."""
STEP = 1 / 8
REFINEMENTS = 4
AGREEMENT = 1e-6
"""Between a rule and its coarser half, relative to the mean of |body|. The error is near its square."""
TAIL = 1e-11
"""The share of the mean that the outermost nodes may hold."""
CANCELLED = 1e-14
"""A mean below this share of the mean of |body| is rounding, which a small variance would magnify."""
PARALLEL = 1e-14
"""A correlation this near to 1 is taken as 1."""
DIFFERENCE_STEP = 1e-3
ESCAPED = 1e30
"""Past this variance an overflow is the state's, and not a sign that the mean does not exist."""


@functools.cache
def half_line(step: float, depth: int) -> tuple[Array, Array]:
    """Nodes z > 0 and weights for the integral over z, evenly spaced in log z down to exp(-depth)."""
    s = step * np.arange(2 * math.floor(-(depth + 3.5) / step / 2), math.log(REACH) / step + 1)
    crowding = np.exp(-(s + depth))
    z = np.exp(s - crowding)
    return z, step * z * (1 + crowding)


@functools.cache
def unit_interval(step: float) -> tuple[Array, Array]:
    """Tanh-sinh nodes and weights on (0, 1)."""
    s = step * np.arange(-2 * round(1.5 / step), 2 * round(1.5 / step) + 1)
    inner = np.pi / 2 * np.sinh(s)
    return 1 / (1 + np.exp(-2 * inner)), step * np.pi / 4 * np.cosh(s) / np.cosh(inner) ** 2


class Integral:
    """The NumPy form of a Quadrature node."""

    def __init__(self, node: op.Quadrature) -> None:
        self._node = node
        self._body = Program([node.body], {})
        self._switches = [Program([expr], {}) for expr in switches(node.body)] if node.variables == 1 else []

    @np.errstate(all="ignore")
    def __call__(self, *args: Array) -> Array:
        spread = np.broadcast_arrays(*args)
        columns = np.stack([arg.ravel() for arg in spread], -1).astype(float)
        size = CHUNK // (512 if self._node.variables == 1 else 32768)
        measure = self._mean if self._node.along is None else self._slope
        means = [measure(columns[start : start + size]) for start in range(0, len(columns), size)]
        return np.concatenate([np.empty(0), *means]).reshape(spread[0].shape)

    def _slope(self, args: Array) -> Array:
        """A difference of fourth order, for a body that jumps."""
        along = self._node.along or 0
        scale = np.abs(args[:, along])
        if along >= self._node.moments:
            scale = np.maximum(scale, np.sqrt(np.abs(args[:, 0])))
        elif along >= self._node.variables:
            scale = np.where(1 - scale < PARALLEL, 0, 1 - scale)
        shift = np.zeros_like(args)
        shift[:, along] = step = DIFFERENCE_STEP * scale
        near, far = (self._mean(args + k * shift) - self._mean(args - k * shift) for k in (1, 2))
        return np.asarray(np.where(step > 0, (8 * near - far) / (12 * step), 0))

    def _mean(self, args: Array) -> Array:
        means = np.full(len(args), np.nan)
        pending = np.flatnonzero(np.isfinite(args).all(-1))
        for refinement in range(REFINEMENTS if self._node.variables == 1 else REFINEMENTS - 1):
            if not len(pending):
                return means
            terms, tail = self._terms(args[pending], STEP / 2**refinement)
            fine, size = terms.sum((1, 2, 3)), np.abs(terms).sum((1, 2, 3))
            halves = terms[:, :, ::2, :] if terms.shape[3] == 1 else 2 * terms[:, :, ::2, ::2]
            unsure = (np.abs(fine - 2 * halves.sum((1, 2, 3))) > AGREEMENT * size) | (tail > TAIL * size)
            unsure |= ~np.isfinite(fine) & (np.abs(args[pending]).max(-1) < ESCAPED)
            means[pending], pending = np.where(np.abs(fine) < CANCELLED * size, 0, fine), pending[unsure]
        if len(pending):
            raise HebbflowError(
                f"the Gaussian mean of {self._node.body} cannot be taken to 1e-8 at a variance of "
                f"{args[pending[0], 0]:.3g}, and may not exist. Give samples instead (--data, or hf.Samples)"
            )
        return means

    def _terms(self, args: Array, step: float) -> tuple[Array, Array]:
        """Weighted values (element, piece, node, second node), and what lies at the edge of the range."""
        given = args.T[:, :, None, None, None]
        sigma = np.sqrt(np.abs(given[: self._node.variables]))
        values = {f"p{k}": constant for k, constant in enumerate(given[self._node.moments :])}
        depth = min(60, 2 + max(0, math.ceil(math.log(max(sigma.max(), 1)))))
        radius, weights = (column[:, None] for column in half_line(step, depth))
        if self._node.variables == 2:
            # In polar coordinates u and v change sign on fixed rays, which part the circle into four arcs.
            angle = np.arccos(np.where(1 - np.abs(given[2]) < PARALLEL, np.sign(given[2]), given[2]))
            cuts = np.concatenate(
                [0 * angle, angle, 0 * angle + np.pi, angle + np.pi, 0 * angle + 2 * np.pi], 1
            )
            nodes, shares = unit_interval(step)
            theta = cuts[:, :-1] + np.diff(cuts, axis=1) * nodes
            values |= {"u": sigma[0] * radius * np.sin(theta), "v": sigma[1] * radius * np.sin(theta - angle)}
            weights = (
                weights * radius * np.exp(-(radius**2) / 2) * np.diff(cuts, axis=1) * shares / (2 * np.pi)
            )
        else:
            z = np.stack([radius, -radius])
            if self._switches:
                cuts = self._cuts(sigma[0], values, depth)
                nodes, shares = (column[:, None] for column in unit_interval(step / 4))
                z, weights = cuts[:, :-1] + np.diff(cuts, axis=1) * nodes, np.diff(cuts, axis=1) * shares
            values["u"] = sigma[0] * z
            weights, radius = weights * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi), np.abs(z)
        (body,) = self._body(values)
        terms = np.where(weights > 0, body * weights, 0) + 0 * given[0]
        return terms, np.where(radius > 0.9 * REACH, np.abs(terms), 0).sum((1, 2, 3))

    def _cuts(self, sigma: Array, constants: dict[str, Array], depth: int) -> Array:
        """The ends of the pieces (element, cut, 1, 1), in standard deviations."""
        positive = np.minimum(half_line(STEP / 4, depth)[0], REACH)
        grid = np.concatenate([-positive[::-1], positive])
        cuts = [np.broadcast_to(np.array([-REACH, 0, REACH])[:, None], (len(sigma), 3, 1))]
        for switch in self._switches:

            def signs(z: Array, switch: Program = switch) -> Array:
                return np.signbit(switch({**constants, "u": sigma * z[..., None]})[0][..., 0])

            changes = np.diff(signs(grid[None, None]), axis=-1)[:, 0]
            # An element with fewer roots than another gets idle cuts, which do no harm.
            cells = np.argsort(~changes, axis=-1, kind="stable")[:, : changes.sum(-1).max(), None]
            low, high = grid[cells], grid[cells + 1]
            for _ in range(7):  # 64**7 parts of a cell reach rounding
                width = (high - low) / 64
                low = low + width * np.diff(signs(low + width * np.arange(65))).argmax(-1, keepdims=True)
                high = low + width
            cuts.append((low + high) / 2)
        return np.sort(np.concatenate(cuts, 1), axis=1)[..., None]
