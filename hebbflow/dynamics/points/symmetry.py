"""The changes of sign and order that take one fixed point of a learning rule to another."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.points.flow import Array, Flags, Index, RateAt
from hebbflow.dynamics.points.scales import generic, membership, state_scale

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

Change = Callable[[Array], Array]

MOST_COPIES = 256
"""Copies by sign that are kept of one point."""


@dataclass(frozen=True, eq=False)
class Eigenbasis:
    """Flat states with each column that lies in the input's space written in Q's eigenvectors."""

    vectors: Array
    rows: Index  # (n, columns): those columns' coordinates

    @staticmethod
    def of(model: Model) -> Eigenbasis:
        if model.source is None:
            return NO_BASIS
        n, columns = model.source.n, []
        for name, kind in ((state.name, state.kind) for state in model.rule.states):
            index = np.arange(model.layout.size)[model.layout.slices[name]]
            if kind.shape.count("n") == 1:
                columns.append(index.reshape(n, -1) if kind.shape[0] == "n" else index.reshape(-1, n).T)
        return Eigenbasis(model.source.eigenvectors, np.hstack([np.empty((n, 0), dtype=np.intp), *columns]))

    def enter(self, z: Array) -> Array:
        return self._turned(self.vectors.T, z)

    def leave(self, z: Array) -> Array:
        return self._turned(self.vectors, z)

    def _turned(self, rotation: Array, z: Array) -> Array:
        z = z.copy()
        z[..., self.rows] = rotation @ z[..., self.rows]
        return z


NO_BASIS = Eigenbasis(np.empty((0, 0)), np.empty((0, 0), dtype=np.intp))


@dataclass(frozen=True, eq=False)
class Mirrors:
    """Changes of sign in the eigenbasis that commute with the field, and so copy a fixed point exactly."""

    basis: Eigenbasis = NO_BASIS
    signs: Sequence[Array] = ()

    @staticmethod
    def of(model: Model, typical: Array, rate: RateAt | None) -> Mirrors:
        """Of the changes of one state, one unit, one eigenvector or everything, those that the rule has."""
        basis, coordinates = Eigenbasis.of(model), np.arange(model.layout.size)
        parts = [*(coordinates[span] for span in model.layout.slices.values()), *basis.rows]
        flips = [*_unit_flips(model), *(np.isin(coordinates, part) for part in parts)]
        mirrors = Mirrors(basis, list(np.where(flips, -1.0, 1.0)))
        changes = [functools.partial(mirrors.apply, signs) for signs in mirrors.signs]
        kept = commute(model, changes, typical, rate)
        return Mirrors(basis, list(itertools.compress(mirrors.signs, kept)))

    def apply(self, signs: Array, z: Array) -> Array:
        changed = self.basis.leave(self.basis.enter(z) * signs) + 0.0
        return np.where((signs > 0).all(-1, keepdims=True), z, changed)

    def copies(self, z: Array, scale: Array, holds: Callable[[Array], Flags] | None = None) -> Array:
        """The signs that give each distinct copy of z once, or of the set through z that `holds` tests."""
        present = np.abs(self.basis.enter(z)) > 1e-7 * scale
        acting = list({signs[present].tobytes(): signs for signs in self.signs}.values())
        if holds is not None and acting:
            acting = list(itertools.compress(acting, ~holds(self.apply(np.array(acting), z))))
        copies = np.ones((1, len(z)))
        for signs in acting:  # they commute, so each one doubles the copies or adds none
            more = copies * signs
            is_known = (more[:, present] > 0).all(-1).any()
            if not is_known and holds is not None and len(copies) > 1:
                is_known = holds(self.apply(more[1:], z)).any()
            if not is_known and len(copies) < MOST_COPIES:
                copies = np.vstack([copies, more])
        return copies


def other_guesses(model: Model, typical: Array) -> list[Change]:
    """Changes that lead from one fixed point towards another, but are not `Mirrors`.

    These are exchanges of units that the rule treats alike, and changes of sign that it does not have.
    """
    flips = np.unique(np.where(_unit_flips(model), -1.0, 1.0), axis=0)
    negations: list[Change] = [functools.partial(np.multiply, signs) for signs in flips]
    exchanges: list[Change] = [functools.partial(_exchanged, model, unit) for unit in range(model.m - 1)]
    return [
        *itertools.compress(negations, ~commute(model, negations, typical, None)),
        *itertools.compress(exchanges, commute(model, exchanges, typical, None)),
    ]


def next_eigenvector(model: Model) -> list[Change]:
    """What a rule does on one eigenvector it often does on the next."""
    basis = Eigenbasis.of(model)

    def shifted(z: Array) -> Array:
        entries = basis.enter(z)
        entries[..., basis.rows] = entries[..., np.roll(basis.rows, 1, axis=0)]
        return basis.leave(entries)

    return [shifted] if basis.rows.size else []


def commute(model: Model, changes: Sequence[Change], typical: Array, rate: RateAt | None) -> Flags:
    """Whether f(S z) = S f(z), and the rate is the same, at generic states of several sizes."""
    if not changes:
        return np.zeros(0, dtype=bool)
    z = np.logspace(-1.5, 1.5, 8)[:, None] * generic(8, len(typical)) * state_scale(model, typical)
    images, field, states = np.array([change(z) for change in changes]), model.field(z), membership(model)
    gap = np.square(model.field(images) - [change(field) for change in changes]) @ states
    finite = np.isfinite(field).all(-1)
    same = (gap <= 1e-24 * (np.square(field) @ states)).all(-1)
    if rate is not None:
        same &= np.isclose(rate(images), rate(z), rtol=1e-12, atol=0)
    return np.asarray(same[:, finite].all(-1) & finite.any())


def _unit_flips(model: Model) -> list[Flags]:
    """The coordinates that change sign with each unit, and then all of them."""
    flips = []
    for unit in range(model.m):
        by_state = []
        for state in model.layout.states:
            (rows, columns), shape = model.layout.entries[state.name], state.kind.shape
            by_state.append(((rows == unit) & (shape[0] == "m")) ^ ((columns == unit) & (shape[1] == "m")))
        flips.append(np.concatenate(by_state))
    return [*flips, np.ones(model.layout.size, dtype=bool)]


def _exchanged(model: Model, unit: int, z: Array) -> Array:
    """The states with this unit and the next in each other's places."""
    order, matrices = np.r_[:unit, unit + 1, unit, unit + 2 : model.m], []
    for state, matrix in zip(model.layout.states, model.layout.matrices(z).values(), strict=True):
        rows, columns = (order if size == "m" else slice(None) for size in state.kind.shape)
        matrices.append(matrix[..., rows, :][..., columns])
    return model.layout.flatten(matrices, z.shape[:-1])


def unsigned(model: Model, z: Array) -> Array:
    """What is left of each state without the signs and the order of its entries in the eigenbasis."""
    entries = np.abs(Eigenbasis.of(model).enter(z))
    return np.concatenate([np.sort(entries[..., span]) for span in model.layout.slices.values()], axis=-1)
