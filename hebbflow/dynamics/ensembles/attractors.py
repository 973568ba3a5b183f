"""Telling apart the attractors that runs of one system end on."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.ensembles.batch import pieces
from hebbflow.dynamics.ensembles.oscillations import look_time
from hebbflow.dynamics.ensembles.outcomes import alike
from hebbflow.dynamics.ensembles.settling import Ends
from hebbflow.dynamics.points.census import Census
from hebbflow.dynamics.points.flow import Array, Index, length
from hebbflow.dynamics.runs import measures, rest
from hebbflow.dynamics.runs.status import STATUSES, Form, Status
from hebbflow.results import jsonable

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

MOST_OSCILLATIONS = 16
"""Those that are told apart. A rule that conserves something has a different cycle for every start."""
ALONG = 0.9999
"""The cosine from which a unit is named by an eigenvector."""

_CLOUD = 8192  # states that stand for an oscillation
_NEAR = 1e-3  # of its extent: a run this close to a cycle is on it


class Kind(enum.StrEnum):
    POINT = "point"
    SET = "set"
    """Of fixed points, such as a circle of them."""
    CYCLE = "cycle"
    APERIODIC = "aperiodic"
    """Chaos, a torus, or a cycle too long to be seen."""
    INFINITY = "infinity"
    OTHER = "other"
    """Runs that were still under way, or whose ends were too many to tell apart."""


@dataclass(frozen=True, eq=False)
class Attractor:
    """Where some of the starts end. With the status `stalled` it is not shown to attract."""

    name: str
    kind: Kind
    status: Status
    count: int
    share: float
    state: dict[str, Array] | None = None
    """One state on it."""
    dimension: int | None = None
    period: float | None = None
    lyapunov: float | None = None
    learned: bool | None = None
    """Whether every run that ends here has learned."""
    found: Array | None = None
    members: Array | None = None
    """Flat states on it, (count, d)."""

    def to_dict(self) -> dict[str, Any]:
        return {name: jsonable(value) for name, value in vars(self).items() if name != "members"}


def attractors(ends: Ends) -> tuple[tuple[Attractor, ...], Index]:
    """The attractors, the one with the largest share first, and the index of each lane's."""
    groups = [group for group in (*_at_rest(ends), *_oscillating(ends), *_elsewhere(ends)) if len(group[0])]
    groups.sort(key=lambda group: -len(group[0]))
    labels, names = np.empty(ends.batch.size, np.intp), [attractor.name for _, attractor in groups]
    for index, (lanes, attractor) in enumerate(groups):
        labels[lanes] = index
        if names.count(attractor.name) > 1:
            number = names[: index + 1].count(attractor.name)
            groups[index] = lanes, replace(attractor, name=f"{attractor.name} ({number})")
    return tuple(attractor for _, attractor in groups), labels


Group = tuple[Index, Attractor]


def _group(ends: Ends, lanes: Index, name: str, kind: Kind, status: Status, **more: Any) -> Group:
    model, count = ends.batch.model, len(lanes)
    if count and ends.learned is not None:
        more["learned"] = bool(ends.learned[lanes].all())
    if "members" in more:
        more["state"] = model.layout.unpack(more["members"][0])
        if kind is Kind.POINT and measures.has_units(model):
            more["found"] = measures.alignment(model, more["members"][0]).found
    return lanes, Attractor(name, kind, status, count, count / ends.batch.size, **more)


def _at_rest(ends: Ends) -> Iterator[Group]:
    model, codes = ends.batch.model, ends.outcome.codes
    lanes = np.flatnonzero((codes == Status.CONVERGED.code) | (codes == Status.STALLED.code))
    if not len(lanes):
        return
    census, (first, group) = Census(model), alike(ends.batch, lanes)
    places = np.concatenate([census.add(ends.z[part]) for part in pieces(first, 256)])[group]
    for index, code in np.unique(np.column_stack([places, codes[lanes]]), axis=0):
        own, status = lanes[(places == index) & (codes[lanes] == code)], STATUSES[code]
        if index < 0:
            yield _group(ends, own, f"other {status} runs", Kind.OTHER, status)
            continue
        place = census.places[index]
        z = ends.z[own[0]] if place.dimension else place.z
        name = _name(model, z)
        if place.dimension:
            name = f"set of dimension {place.dimension}" + _shared_directions(model, ends.z[own[:64]])
        kind, members = Kind.SET if place.dimension else Kind.POINT, np.vstack([z, place.members])
        name = name if status is Status.CONVERGED else f"stalled at {name}"
        yield _group(ends, own, name, kind, status, dimension=place.dimension, members=members)


def _oscillating(ends: Ends) -> Iterator[Group]:
    """Each oscillation is a cloud of states, and a run is on it if it ends among them."""
    left = np.flatnonzero(ends.outcome.codes == Status.OSCILLATING.code)
    if not len(left):
        return
    from scipy.spatial import KDTree

    found: list[tuple[Any, float, Array, Index]] = []
    for _ in range(4 * MOST_OSCILLATIONS):
        if not len(left) or len(found) == MOST_OSCILLATIONS:
            break
        cloud = _cloud(ends, left[:1])
        distinct = np.unique(cloud, axis=0)
        # One half of the cloud shows how far from the other a state on the attractor can be.
        halves = cloud[np.random.default_rng(0).permutation(len(cloud))].reshape(2, -1, cloud.shape[-1])
        gaps = KDTree(np.unique(halves[0], axis=0)).query(halves[1])[0]
        tree, reach = KDTree(distinct), max(gaps.max(), _NEAR * float(length(np.ptp(cloud, axis=0))))
        is_on = tree.query(ends.z[left], distance_upper_bound=reach)[0] <= reach
        is_on[0] = True
        for index, (other, other_reach, states, lanes) in enumerate(found):
            if np.median(other.query(cloud[-64:])[0]) <= other_reach:  # a seldom visited part of that one
                found[index] = other, other_reach, states, np.append(lanes, left[is_on])
                break
        else:
            found.append((tree, reach, cloud, left[is_on]))
        left = left[~is_on]
    for _, _, cloud, lanes in found:
        period, exponents = float(ends.outcome.period[lanes[0]]), ends.outcome.lyapunov[lanes]
        name = f"period {period:.4g}" if period > 0 else "aperiodic"
        more = {"period": period if period > 0 else None, "members": cloud[:1024]}
        more["lyapunov"] = None if np.isnan(exponents).all() else float(np.nanmean(exponents))
        if around := _directions(ends.batch.model, cloud.mean(axis=0), cloud[0], 0.99):
            name += f" about {', '.join(around)}"
        yield _group(
            ends, lanes, name, Kind.CYCLE if period > 0 else Kind.APERIODIC, Status.OSCILLATING, **more
        )
    yield _group(ends, left, "other oscillations", Kind.OTHER, Status.OSCILLATING)


def _elsewhere(ends: Ends) -> Iterator[Group]:
    for status, kind in (Status.DIVERGED, Kind.INFINITY), (Status.RUNNING, Kind.OTHER):
        yield _group(ends, np.flatnonzero(ends.outcome.codes == status.code), status.value, kind, status)


def _cloud(ends: Ends, lane: Index) -> Array:
    batch, period = ends.batch.take(lane), ends.outcome.period[lane]
    if batch.form is Form.DCT:
        time = (
            period if period[0] > 0 else 4 * look_time(batch, np.broadcast_to(ends.span, len(ends.z))[lane])
        )
        job = batch.job(time, record=np.linspace(0, 1, _CLOUD))
    else:  # past the stretch in which its cycle was sought, so that the run has arrived
        job = batch.job(2 * _CLOUD, record=batch.k + np.arange(_CLOUD, 2 * _CLOUD))
    path = job.run().path[0]
    return np.where(np.isfinite(path), path, batch.z)


def _name(model: Model, z: Array) -> str:
    """A fixed point in a few words: each unit as a multiple of an eigenvector, or else its coordinates."""
    if not z.any():
        return "the origin"
    if names := _directions(model, z, z, ALONG, lengths=True):
        return ", ".join(names)
    shown = np.where(np.abs(z) > rest.REST * rest.largest(z), z, 0.0)[:6]
    return f"({', '.join([f'{value:.3g}' for value in shown] + ['...'] * (len(z) > 6))})"


def _directions(model: Model, z: Array, beside: Array, cosine: float, lengths: bool = False) -> list[str]:
    """Each unit as +v1 or -v2, if all lie along eigenvectors and none is small beside the other state's."""
    if model.source is None or not measures.has_units(model):
        return []
    with np.errstate(all="ignore"):
        parts = model.weights(z).T @ model.source.eigenvectors
    nearest = np.abs(parts).argmax(axis=1)
    along = parts[np.arange(len(parts)), nearest]
    if not (np.abs(along) > np.maximum(cosine * length(parts), 0.1 * measures.norms(model, beside))).all():
        return []
    sizes = [f"{abs(value):.3g} " if lengths and abs(abs(value) - 1) > 1e-3 else "" for value in along]
    return [f"{'+-'[int(a < 0)]}{size}v{i + 1}" for a, size, i in zip(along, sizes, nearest, strict=True)]


def _shared_directions(model: Model, states: Array) -> str:
    """The eigenvectors that these members of a set keep to, if they are not all of them."""
    if model.source is None or not measures.has_units(model):
        return ""
    parts = np.abs(model.weights(states).mT @ model.source.eigenvectors).max(axis=(0, 1))
    used = np.flatnonzero(parts > 1e-3 * parts.max())
    if not 0 < len(used) < min(model.n, 5):
        return ""
    return f" {'along' if len(used) == 1 else 'in'} {', '.join(f'v{i + 1}' for i in used)}"
