"""What states have learned: each unit against the eigenvectors of Q. States are flat, (..., d)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.inputs import TIE
from hebbflow.dynamics.runs import rest
from hebbflow.dynamics.runs.path import Array
from hebbflow.dynamics.runs.status import Status
from hebbflow.errors import HebbflowError
from hebbflow.symbolic.tree import extent

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model
    from hebbflow.dynamics.runs.judge import Outcome

LEARNED = 0.99
"""The direction cosine from which a unit counts as having learned."""

_INDEPENDENT = 1e-6  # unit vectors with a smaller singular value do not span one direction each


@dataclass(frozen=True, eq=False)
class Alignment:
    found: NDArray[np.int64]
    """(..., units): the eigenvector that each unit lies nearest, 1 for v1; 0 for a unit with no direction."""
    cosine: Array
    """(..., units): against that eigenvector's eigenspace, or a subspace rule's target."""
    learned: NDArray[np.bool_] | None
    """(...): whether that is what the rule's `learns` names."""


def has_units(model: Model) -> bool:
    """Whether the rule has weights on its input, without which there is no direction to measure."""
    return model.source is not None and extent(model.rule.weights.shape[0], model.sizes) == model.n


def alignment(model: Model, z: Array) -> Alignment:
    directions, values = _directions(model, z), model.eigenvalues
    tied, units = _tied(values), directions.shape[-1]
    nearest = _shares(directions, tied).argmax(axis=-2)
    found = np.where(directions.any(axis=-2), _numbered(model, nearest, tied), 0)
    cosine = _cosine(model, directions, found)
    if model.rule.learns is None:
        return Alignment(found, cosine, None)
    learned = (cosine >= LEARNED).all(axis=-1)
    if units > 1:
        learned &= np.cos(_angles(model, directions)[..., -1]) >= LEARNED
    if not _is_subspace(model):
        # In any order: `found` shows which unit took which.
        learned &= (np.sort(found, axis=-1) == _target(model, units)[0] + 1 + np.arange(units)).all(axis=-1)
    return Alignment(found, cosine, np.asarray(learned))


def learned(model: Model, z: Array, outcome: Outcome, start: Array | None = None) -> NDArray[np.bool_] | None:
    """Whether runs that end here have learned: the directions are right, and the weights are there."""
    if model.rule.learns is None or not has_units(model):
        return None
    aligned = alignment(model, z).learned
    assert aligned is not None
    return np.asarray(aligned & (outcome.codes != Status.DIVERGED.code) & ~collapsed(model, z, start))


def collapsed(model: Model, z: Array, start: Array | None = None) -> NDArray[np.bool_]:
    """Whether some unit is all but zero and still shrinking. Its direction may be right all the same."""
    lengths = norms(model, z)
    faint = lengths <= 10 * rest.REST * (1.0 if start is None else norms(model, start))
    if not faint.any():
        return np.asarray(faint.any(axis=-1))
    with np.errstate(all="ignore"):
        growth = _growth(model, z)
        decays = faint & ~(growth > -rest.REST * rest.fastest_rate(model.field, z)[..., None])
        # On stiff data a decay is as slow as the last approach to a small norm. Only a decay keeps its rate.
        if (slow := faint & ~decays & (growth < 0)).any():
            half_life = 0.5 / np.where(slow, -growth, 0.0).max(axis=-1, keepdims=True)
            later = _growth(model, z + half_life * model.field(z))
            decays |= slow & (np.abs(later / growth - 1) < 0.5)
    return np.asarray(decays.any(axis=-1))


def _growth(model: Model, z: Array) -> Array:
    """The relative rate at which each unit's length changes."""
    return np.asarray(rest.slope(lambda z: norms(model, z), z, model.field(z)) / norms(model, z))


def direction_cosine(model: Model, z: Array, found: NDArray[np.int64]) -> Array:
    """Each unit against the eigenspace of its entry in `found`, or against a subspace rule's target."""
    return _cosine(model, _directions(model, z), found)


def principal_angles(model: Model, z: Array) -> Array:
    """Between the units' span and the target subspace, in radians, the smallest first."""
    return _angles(model, _directions(model, z))


def norms(model: Model, z: Array) -> Array:
    """The length of each unit's weights."""
    with np.errstate(all="ignore"):
        return np.asarray(np.linalg.norm(model.weights(z), axis=-2))


def output_variances(model: Model, z: Array) -> Array:
    """w' Q w for each unit's weights."""
    weights = _weights(model, z)
    with np.errstate(all="ignore"):
        return np.asarray((weights * (model.constants["Q"] @ weights)).sum(axis=-2))


def tie_notes(model: Model, found: NDArray[np.int64]) -> list[str]:
    """Say where equal eigenvalues leave what was learned open."""
    values = model.eigenvalues
    tied, units = _tied(values), found.shape[-1]
    if _is_subspace(model):
        edge = min(units, model.n) - 1
        taken, what = [edge] if tied[edge, units:].any() else [], "subspace"
    else:
        taken, what = np.unique(found[found > 0] - 1).tolist(), "direction"
    groups = {tuple(np.flatnonzero(tied[index])[[0, -1]].tolist()) for index in taken}
    return [
        f"lambda{first + 1} {'and' if last == first + 1 else 'to'} lambda{last + 1} are equal "
        f"({values[first] * (values[first] > TIE * values[0]):.6g}), so the {what} is not unique: "
        "the cosine is taken against their whole eigenspace."
        for first, last in sorted(groups)
        if last > first
    ]


def _is_subspace(model: Model) -> bool:
    return model.rule.learns == "principal subspace"


def _is_minor(model: Model) -> bool:
    return model.rule.learns == "minor components"


def _target(model: Model, units: int) -> tuple[int, int]:
    """The range of eigenvectors that so many units should take."""
    units = min(units, model.n)
    return (model.n - units, model.n) if _is_minor(model) else (0, units)


def _weights(model: Model, z: Array) -> Array:
    if not has_units(model):
        raise HebbflowError("this rule has no weights on an input, so no direction: use measure(expression)")
    with np.errstate(all="ignore"):
        return model.weights(z)


def _directions(model: Model, z: Array) -> Array:
    """Each unit's weights at length 1, in the eigenbasis; zeros if they have no direction."""
    weights = _weights(model, z)
    assert model.source is not None
    with np.errstate(all="ignore"):
        weights = weights / np.abs(weights).max(axis=-2, keepdims=True)
        weights = weights / np.linalg.norm(weights, axis=-2, keepdims=True)
    weights = np.where(np.isfinite(weights).all(axis=-2, keepdims=True), weights, 0.0)
    rotated = np.tensordot(weights, model.source.eigenvectors, axes=(-2, 0)).mT
    return np.broadcast_to(rotated, np.broadcast_shapes(rotated.shape, (*model.batch, 1, 1)))


def _tied(values: Array) -> NDArray[np.bool_]:
    return np.asarray(
        np.abs(values[..., None] - values[..., None, :]) <= TIE * values.max(axis=-1)[..., None, None]
    )


def _shares(directions: Array, tied: NDArray[np.bool_]) -> Array:
    """The squared cosine of each unit with each eigenvalue's eigenspace."""
    return directions**2 if (tied.sum(axis=-1) == 1).all() else tied.astype(float) @ directions**2


def _numbered(model: Model, nearest: NDArray[np.intp], tied: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Units in one eigenspace take its numbers in turn, since any basis of it would do."""
    first, size = (
        np.take_along_axis(np.broadcast_to(part, (*nearest.shape[:-1], model.n)), nearest, axis=-1)
        for part in (tied.argmax(axis=-1), tied.sum(axis=-1))
    )
    turn = np.minimum(np.tril(first[..., None] == first[..., None, :], -1).sum(axis=-1), size - 1)
    return np.asarray(1 + first + (size - 1 - turn if _is_minor(model) else turn), dtype=np.int64)


def _bounds(model: Model, units: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The eigenvectors that every target subspace holds, and those that some does. Ties make them differ."""
    low, high = _target(model, units)
    tied, wanted = _tied(model.eigenvalues), np.isin(np.arange(model.n), range(low, high))
    return np.asarray(~tied[..., ~wanted].any(axis=-1)), np.asarray(tied[..., wanted].any(axis=-1))


def _cosine(model: Model, directions: Array, found: NDArray[np.int64]) -> Array:
    if _is_subspace(model):
        square = (directions**2 * _bounds(model, directions.shape[-1])[1][..., None]).sum(axis=-2)
    else:
        shares = _shares(directions, _tied(model.eigenvalues))
        index = np.broadcast_to(found, (*shares.shape[:-2], shares.shape[-1]))
        square = np.take_along_axis(shares, index[..., None, :] - 1, axis=-2)[..., 0, :] * (index > 0)
    return np.asarray(np.sqrt(np.minimum(square, 1.0)))


def _angles(model: Model, directions: Array) -> Array:
    """By sines, which keep the small angles that cosines round away."""
    basis, singular, _ = np.linalg.svd(directions, full_matrices=False)
    spans = singular > _INDEPENDENT
    basis = basis * spans[..., None, :]
    inner, outer = _bounds(model, directions.shape[-1])
    target = slice(*_target(model, directions.shape[-1]))
    # What the span has outside the largest target, and what it lacks of the smallest.
    stray = np.linalg.svdvals(basis * ~outer[..., None])
    lacking = (np.eye(model.n)[:, target] - basis @ basis[..., target, :].mT) * inner[..., None, target]
    sines = np.maximum(np.maximum(stray, np.linalg.svdvals(lacking))[..., ::-1], ~spans)
    return np.asarray(np.arcsin(np.minimum(sines, 1.0)))
