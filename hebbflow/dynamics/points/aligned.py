"""The states whose units lie along eigenvectors of Q, and the flow among them.

Changing the signs of unit i and of its eigenvector leaves most rules as they are. The states that this
leaves alone are diagonal in the eigenbasis, so they have a few coordinates a unit, whatever n is.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.points.flow import Array, Flags, Index, length, take
from hebbflow.dynamics.points.scales import generic

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model


@dataclass(frozen=True, eq=False)
class Axes:
    """The coordinates c of aligned states: z = c @ patterns."""

    patterns: Array  # (coordinates, d)
    inverse: Array  # c = z @ inverse
    state: Index  # the position of each coordinate's state in the layout
    unit: Index  # each coordinate's unit; a scalar's is the first
    directed: Flags  # whether it multiplies an eigenvector, so that its sign is arbitrary
    lead: Index  # for each unit, the coordinate that is the length of its weights

    @property
    def size(self) -> int:
        return len(self.patterns)

    @property
    def slices(self) -> dict[str, slice]:
        """Each coordinate has a scale of its own, as units may differ by as much as their eigenvalues."""
        return {str(index): slice(index, index + 1) for index in range(self.size)}


def learned_order(model: Model) -> range:
    """The eigenvectors in the order in which units take them."""
    return range(model.n)[:: -1 if model.rule.learns == "minor components" else 1]


def axes(model: Model, order: Sequence[int]) -> Axes:
    """The states that have unit i along eigenvector `order[i]`. The order lists all n."""
    assert model.source is not None
    vectors, layout = model.source.eigenvectors[:, list(order)], model.layout
    patterns, states, units, directed = [], [], [], []
    for position, name in enumerate(layout.names):
        rows, columns = layout.entries[name]
        for unit, matrix, along in _patterns(model, name, vectors):
            if matrix[rows, columns].any():
                patterns.append(np.zeros(layout.size))
                patterns[-1][layout.slices[name]] = matrix[rows, columns]
                states.append(position)
                units.append(unit)
                directed.append(along)
    lead: dict[int, int] = {}
    for index in np.flatnonzero(directed):
        lead.setdefault(units[index], int(index))
    basis = np.reshape(patterns, (-1, layout.size))
    return Axes(
        basis,
        np.asarray(np.linalg.pinv(basis), dtype=float),
        np.array(states, dtype=np.intp),
        np.array(units, dtype=np.intp),
        np.array(directed, dtype=bool),
        np.array(list(lead.values()), dtype=np.intp),
    )


def _patterns(model: Model, name: str, vectors: Array) -> Iterator[tuple[int, Array, bool]]:
    shape = model.rule.declared[name].kind.shape
    counts = zip(shape, model.layout.shapes[name], strict=True)
    left, right = (vectors if size == "n" else np.eye(count) for size, count in counts)
    if shape == ("n", 1):
        unit = _unit_moved(model, name)
        yield unit, vectors[:, unit, None], True
    elif "n" in shape or shape[0] == shape[1]:
        for unit in range(min(len(left), len(right))):
            yield unit, np.outer(left[:, unit], right[:, unit]), "n" in shape
    else:
        for row, column in np.ndindex(len(left), len(right)):
            yield min(max(row, column), len(vectors) - 1), np.outer(left[row], right[column]), False


def _unit_moved(model: Model, name: str) -> int:
    """The first unit whose weights depend on this state, for rules that write their units out one by one."""
    z = np.tile(generic(model.layout.size), (2, 1))
    z[1, model.layout.slices[name]] += 0.3
    before, after = model.select(0).weights(z)
    return min(int((before != after).any(0).argmax()), model.n - 1)


@dataclass(frozen=True, eq=False)
class AlignedFlow:
    """The field on aligned states. A unit's own equation is divided by its length, to remove the root 0."""

    model: Model
    layout: Axes
    held: Array | None = None  # where this is not NaN, the coordinate keeps that value

    @property
    def batch(self) -> tuple[int, ...]:
        return self.model.batch

    def take(self, shape: tuple[int, ...], index: Index) -> AlignedFlow:
        return dataclasses.replace(self, model=take(self.model, index, shape))

    def hold(self, c: Array) -> Array:
        return c if self.held is None else np.where(np.isnan(self.held), c, self.held)

    def field(self, c: Array) -> Array:
        c = self.hold(c)
        z: Array = c @ self.layout.patterns
        field: Array = self.model.field(z) @ self.layout.inverse
        field[..., self.layout.lead] /= c[..., self.layout.lead]
        return field

    def jacobian(self, c: Array) -> Array:
        c, lead, patterns = self.hold(c), self.layout.lead, self.layout.patterns
        directions = patterns.reshape(len(patterns), *[1] * (c.ndim - 1), -1)
        columns = self.model.jvp(c @ patterns, directions) @ self.layout.inverse
        jacobian = np.moveaxis(np.broadcast_to(columns, (len(patterns), *c.shape)), 0, -1).copy()
        jacobian[..., lead, lead] -= self.field(c)[..., lead]
        jacobian[..., lead, :] /= c[..., lead, None]
        return jacobian if self.held is None else jacobian * np.isnan(self.held)

    def is_invariant(self) -> bool:
        """Whether the rule's own field keeps aligned states aligned."""
        z: Array = (1 + generic(self.layout.size) / 2) @ self.layout.patterns
        field = self.model.field(z)
        stray = field - field @ self.layout.inverse @ self.layout.patterns
        return not (length(stray) > 1e-12 * length(field)).any()


def start_lengths(model: Model, frame: Axes, start: Array) -> Array:
    """The length of each unit's weights at the start, which a solution takes where its own is free."""
    matrices, lengths = model.layout.matrices(start), []
    for coordinate in frame.lead:
        name = model.layout.names[frame.state[coordinate]]
        columns = matrices[name] if model.rule.declared[name].kind.shape[0] == "n" else matrices[name].T
        lengths.append(np.linalg.norm(columns[:, min(frame.unit[coordinate], columns.shape[1] - 1)]) or 1.0)
    return np.array(lengths)


def slowest_state(model: Model, start: Array) -> Array:
    """Each unit on its eigenvector, at the least length where its growth is nil, or nearest to nil.

    Just past a fold this is where the learned solution was.
    """
    frame = axes(model, learned_order(model))
    flow, lead, units = AlignedFlow(model, frame), frame.lead, np.arange(len(frame.lead))
    c, lengths = start @ frame.inverse, start_lengths(model, frame, start)
    for decades in 6 / 50.0 ** np.arange(6):
        trials = np.tile(c, (101, 1))
        trials[:, lead] = lengths * 10 ** np.linspace(-decades, decades, 101)[:, None]
        growth = np.abs(flow.field(trials)[:, lead])
        dips = (growth[1:-1] < growth[:-2] * (1 - 1e-9)) & (growth[1:-1] <= growth[2:])
        lengths = np.where(dips.any(0), trials[1:-1, lead][dips.argmax(0), units], lengths)
    c[lead] = lengths
    return np.asarray(c @ frame.patterns)
