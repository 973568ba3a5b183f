"""The axes of a portrait: coordinates such as W[0,1], or a unit's components along eigenvectors."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.points.symmetry import Eigenbasis
from hebbflow.errors import HebbflowError, nearest

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

VIEWS = {"line": 1, "plane": 2, "sphere": 3}

_COMPONENT = re.compile(r"v(\d{1,6})(?::(\d{1,6}))?")


def choose_axes(
    model: Model, view: str | None, plane: str | Sequence[str] | None
) -> tuple[str, Array, tuple[str, ...]]:
    """The view, its orthonormal directions (axes, d), and their labels."""
    if view is not None and view not in VIEWS:
        raise HebbflowError(f"there is no view {view!r:.40}: choose from {', '.join(VIEWS)}")
    names = _default_names(model, view) if plane is None else _split(plane)
    if len(names) not in VIEWS.values() or (view is not None and len(names) != VIEWS[view]):
        wanted = f"a {view} takes {VIEWS[view]}" if view else "a portrait takes 1, 2 or 3"
        raise HebbflowError(
            f"{wanted} axes, and {len(names)} are {'given' if plane is not None else 'there'}"
        )
    directions, labels = zip(*(_axis(model, name) for name in names), strict=True)
    basis = np.array(directions)
    if not np.allclose(basis @ basis.T, np.eye(len(basis)), atol=1e-9):
        raise HebbflowError(f"the axes {', '.join(names)} are not at right angles: choose others")
    return list(VIEWS)[len(names) - 1], basis, labels


def _split(plane: str | Sequence[str]) -> list[str]:
    names = re.split(r",(?![^\[]*\])", plane) if isinstance(plane, str) else np.ravel(plane).tolist()
    return [str(name).replace(" ", "") for name in names]


def _default_names(model: Model, view: str | None) -> list[str]:
    labels, rows = list(model.layout.labels), Eigenbasis.of(model).rows
    if view == "sphere" or (view is None and rows.shape == (3, 1) and len(labels) == 3):
        if rows.size and len(rows) != 3:
            raise HebbflowError(
                f"the sphere needs n = 3, and n is {len(rows)}: name three axes, such as v1,v2,v3"
            )
        return [labels[row] for row in rows[:, 0]] if rows.size else labels[:3]
    count = min(2, len(labels)) if view is None else VIEWS[view]
    if len(labels) <= count or not rows.size or len(rows) < count:
        return labels[:count]
    last = model.rule.learns == "minor components"
    return [f"v{len(rows) - axis if last else axis + 1}" for axis in range(count)]


def _axis(model: Model, name: str) -> tuple[Array, str]:
    labels, direction = model.layout.labels, np.zeros(model.layout.size)
    if name in labels:
        direction[labels.index(name)] = 1
        return direction, name
    basis, found = Eigenbasis.of(model), _COMPONENT.fullmatch(name)
    if not (found and basis.rows.size):
        slip = f" Did you mean {match}?" if (match := nearest(name, labels)) else ""
        others = ", or an eigenvector such as v1" * bool(basis.rows.size)
        raise HebbflowError(
            f"there is no axis {name!r:.40}: name a coordinate such as {labels[0]}{others}.{slip}"
        )
    vector, column = int(found[1]), int(found[2] or 0)
    if not (1 <= vector <= len(basis.rows) and column < basis.rows.shape[1]):
        raise HebbflowError(
            f"there is no axis {name}: the eigenvectors are v1 to v{len(basis.rows)}, "
            f"and the columns 0 to {basis.rows.shape[1] - 1}"
        )
    direction[basis.rows[:, column]] = basis.vectors[:, vector - 1]
    first, last = (re.findall(r"\w+", labels[row]) for row in basis.rows[[0, -1], column])
    index = ",".join(a if a == b else ":" for a, b in zip(first[1:], last[1:], strict=True))
    return direction, f"v{vector}' {first[0]}" + f"[{index}]" * (len(first) > 2)
