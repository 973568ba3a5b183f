"""Aligned fixed points of any rule: a wide search in a few cells of a grid, and continuation to the rest."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hebbflow.dynamics.points.aligned import AlignedFlow, Axes
from hebbflow.dynamics.points.dimension import is_null
from hebbflow.dynamics.points.flow import Array, Index, length, take
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.points.reached import reached_point
from hebbflow.dynamics.points.scales import linearise
from hebbflow.errors import require_memory

ALIGNED = 0.99
"""The cosine from which a unit lies along its eigenvector, where the input lets none do so exactly."""

SAME = 1e-6
"""The relative distance within which two solutions are one."""

MOST = 64
"""Solutions kept in a cell."""

_ANCHORS = 24  # cells that get the wide search
_UNSOLVED = 4
_STRETCH = 100.0
_POWERS = (0.0, 0.5, 1.0, -0.5, -1.0)  # a state's size is often such a power of its eigenvalue


def aligned_points(flow: AlignedFlow, order: Sequence[int], free: Array, *, by_flow: bool = False) -> Array:
    """(solutions, *batch, d), with NaN where a cell has fewer. A free length is taken from `free`.

    `by_flow` follows the flow of a single system on which Newton's method finds none.
    """
    shape = flow.batch or (1,)
    search = _Search(
        flow,
        order,
        free,
        flow.is_invariant(),
        by_flow and not flow.batch,
        np.empty((0, math.prod(shape), flow.model.layout.size)),
    )
    stride = 1
    while _every(stride, shape).size > _ANCHORS and stride < max(shape):
        stride *= 2
    search.widely(_every(stride, shape).ravel())
    while stride:
        search.spread(_every(stride, shape))
        stride //= 2
    while search.stretch(_every(1, shape)):
        search.spread(_every(1, shape))
    return search.found.reshape(len(search.found), *flow.batch, flow.model.layout.size)


def seeds(frame: Axes, values: Array, free: Array) -> Array:
    """(seeds, cells, coordinates): guesses of all sizes, given each cell's eigenvalues (cells, n)."""
    rng, largest = np.random.default_rng(0), np.abs(values).max(-1, keepdims=True)
    base = np.where(values > 1e-14 * largest, values, np.where(largest > 0, largest, 1.0))[:, frame.unit]
    states, state = np.unique(frame.state, return_inverse=True)
    powers = np.array(list(itertools.islice(itertools.product(_POWERS, repeat=len(states)), 125)))
    natural = base ** powers[:, None, state]
    is_lead = np.isin(np.arange(frame.size), frame.lead)
    first = natural[:1].copy()
    first[..., frame.lead] = free
    ladder = natural[0] * np.where(is_lead, 10.0 ** np.arange(-5, 5.5, 0.5)[:, None, None], 1.0)
    scatter = rng.choice([-1, 1, 1], (16, 1, frame.size)) * np.exp(rng.normal(size=(16, 1, frame.size)))
    return np.concatenate([first, natural, ladder, natural[rng.integers(len(natural), size=16)] * scatter])


def _worth_trying(roots: Array, guesses: Array) -> Array:
    """For the whole system, which costs far more: each aligned root once, and a few guesses that had none."""
    tries = np.where(np.isnan(roots) & (np.arange(len(roots)) < _UNSOLVED)[:, None, None], guesses, roots)
    for index in range(1, len(roots)):
        gaps = length(np.abs(roots[:index]) - np.abs(roots[index]))
        tries[index, (gaps <= SAME * length(roots[index])).any(0)] = np.nan
    return tries


def _every(stride: int, shape: tuple[int, ...]) -> Index:
    """The cells of a coarser grid with the same corners."""
    lines = [np.unique(np.r_[0:count:stride, count - 1]) for count in shape]
    return np.asarray(np.arange(math.prod(shape)).reshape(shape)[np.ix_(*lines)])


def _sides(grid: Index) -> list[Index]:
    """The grid seen along each axis both ways, so that side[:-1] and side[1:] are neighbours."""
    return [np.moveaxis(grid, axis, 0)[::way] for way in (1, -1) for axis in range(grid.ndim)]


@dataclass
class _Search:
    flow: AlignedFlow
    order: Sequence[int]
    free: Array
    invariant: bool
    by_flow: bool
    found: Array  # (solutions, cells, d), filled from the front

    def widely(self, cells: Index) -> None:
        frame, model = self.flow.layout, take(self.flow.model, cells)
        values = np.broadcast_to(model.eigenvalues[..., list(self.order)], (len(cells), model.n))
        self.settle(seeds(frame, values, self.free) @ frame.patterns, cells, steps=60)
        self.cross(cells)

    def cross(self, cells: Index) -> None:
        """Units often choose among their own solutions independently, so combine those found."""
        frame = self.flow.layout
        for unit in np.unique(frame.unit) if len(frame.lead) > 1 else ():
            if len(known := self.found[:8, cells] @ frame.inverse) > 1:
                crossed = np.where(frame.unit == unit, known[:, None], known[None, :])
                self.settle(crossed.reshape(-1, *known.shape[1:]) @ frame.patterns, cells)

    def spread(self, grid: Index) -> None:
        """Offer each cell the solutions of a neighbour that has more, until none gains any."""
        sides = _sides(grid)
        offered = [np.zeros(side[1:].size, dtype=np.intp) for side in sides]
        while True:
            before = self.counts().sum()
            for side, seen in zip(sides, offered, strict=True):
                givers, takers, counts = side[:-1].ravel(), side[1:].ravel(), self.counts()
                if (new := (counts[givers] > counts[takers]) & (counts[givers] > seen)).any():
                    seen[new] = counts[givers[new]]
                    self.settle(self.found[:, givers[new]], takers[new])
            if self.counts().sum() == before:
                return

    def stretch(self, grid: Index) -> bool:
        """Whether any cell gains from a richer neighbour's extreme solutions, taken further still.

        A solution that runs off to infinity, or to 0, outruns continuation in its last cells.
        """
        frame, counts, sides = self.flow.layout, self.counts(), _sides(grid)
        givers, takers = (np.concatenate([side[part].ravel() for side in sides]) for part in np.s_[:-1, 1:])
        richer = counts[givers] > counts[takers]
        takers, first = np.unique(takers[richer], return_index=True)
        if not len(takers):
            return False
        known, cells = self.found[:, givers[richer][first]] @ frame.inverse, np.arange(len(takers))
        sizes = length(known[..., frame.lead])
        guesses = np.stack([known[np.nanargmax(sizes, 0), cells], known[np.nanargmin(sizes, 0), cells]])
        guesses[..., frame.lead] *= np.array([_STRETCH, 1 / _STRETCH])[:, None, None]
        self.settle(guesses @ frame.patterns, takers, steps=45)
        if len(gained := np.flatnonzero(self.counts() > counts)):
            self.cross(gained)
        return bool(len(gained))

    def counts(self) -> Index:
        counts: Index = np.isfinite(self.found[..., 0]).sum(0)
        return counts

    def settle(self, guesses: Array, cells: Index, steps: int = 30) -> None:
        """Solve from guesses (any, cells, d), and keep what is new."""
        flow, frame = take(self.flow, cells), self.flow.layout
        root = newton(flow, guesses @ frame.inverse, steps=steps)
        z = (
            self._with_free_lengths(np.where(root.converged[..., None], root.z, np.nan), cells)
            @ frame.patterns
        )
        if self.invariant:
            self._keep_aligned(z, cells)
            return
        root = newton(flow.model, _worth_trying(z, guesses), steps=steps)
        self._keep_aligned(np.where(root.converged[..., None], root.z, np.nan), cells)
        # Where the field is nearly a step, as tanh is on large data, the flow is surer than Newton's method.
        if self.by_flow and not len(self.found) and np.isfinite(z).any():
            self._keep_aligned(reached_point(flow.model, z[np.nanargmin(length(z)), 0])[None, None], cells)

    def _keep_aligned(self, z: Array, cells: Index) -> None:
        model = take(self.flow.model, cells)
        assert model.source is not None
        weights = model.weights(z)
        targets = model.source.eigenvectors[:, self.order[: weights.shape[-1]]]
        aligned = (np.abs((targets * weights).sum(-2)) > ALIGNED * length(weights.mT)).all(-1)
        for candidates, good in zip(z, aligned, strict=True):
            if good.any():
                self._keep(candidates[good], cells[good])

    def _with_free_lengths(self, c: Array, cells: Index) -> Array:
        """Where solutions come in a family, the member whose units have the start's lengths."""
        seed, cell = np.nonzero(np.isfinite(c).all(-1))
        if not len(seed):
            return c
        flow, lead = take(self.flow, cells[cell]), self.flow.layout.lead
        local = linearise(flow, c[seed, cell])
        _, singular, right = np.linalg.svd(np.nan_to_num(local.matrix))
        null = is_null(singular, local)
        loose = length((right * null[..., None]).mT)[:, lead] > 1e-3
        loose &= loose.cumsum(-1) <= null.sum(-1, keepdims=True)
        pinned_in, unpinned = np.zeros(len(cells), dtype=bool), np.asarray(loose.any(-1))
        for pattern in np.unique(loose[loose.any(-1)], axis=0):
            rows, held = np.flatnonzero((loose == pattern).all(-1)), np.full(c.shape[-1], np.nan)
            held[lead[pattern]] = self.free[pattern]
            pinned = dataclasses.replace(take(flow, rows), held=held)
            root = newton(pinned, pinned.hold(local.z[rows]))
            c[seed[rows], cell[rows]] = np.where(root.converged[:, None], pinned.hold(root.z), local.z[rows])
            pinned_in[cell[rows[root.converged]]], unpinned[rows] = True, ~root.converged
        # One that could not be moved is at a fold, or else far along a family that has its member.
        unpinned &= pinned_in[cell]
        c[seed[unpinned], cell[unpinned]] = np.nan
        return c

    def _keep(self, z: Array, cells: Index) -> None:
        frame = self.flow.layout
        new, known = (points @ frame.inverse for points in (z, self.found[:, cells]))
        new, known = (np.where(frame.directed, np.abs(c), c) for c in (new, known))
        # A coordinate that should be 0 is only known to rounding, beside the others.
        slack = SAME * np.abs(new) + 1e-14 * length(new)[:, None]
        slot = np.isfinite(known[..., 0]).sum(0)
        fresh = ~(np.abs(known - new) <= slack).all(-1).any(0) & (slot < MOST)
        if (slot[fresh] == len(self.found)).any():
            require_memory(
                2 * (len(self.found) + 1) * math.prod(self.found.shape[1:]),
                "the solutions",
                "use a coarser grid",
            )
            self.found = np.concatenate([self.found, np.full((1, *self.found.shape[1:]), np.nan)])
        self.found[slot[fresh], cells[fresh]] = z[fresh]
