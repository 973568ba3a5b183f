"""A grid of values for parameters, eigenvalues and the rate, and the model over it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hebbflow.dynamics.model import Model
from hebbflow.dynamics.runs.status import Form, as_form
from hebbflow.dynamics.values import as_numbers, split_entry
from hebbflow.errors import HebbflowError, require_memory
from hebbflow.results import jsonable, optional
from hebbflow.symbolic import printing
from hebbflow.symbolic.declarations import eigenvalue_index
from hebbflow.symbolic.tree import Array

if TYPE_CHECKING:
    import xarray

RATE = "eta"

TIE = 1e-12
"""Eigenvalues that differ by less than this, relative to their size, have met but not passed."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Every combination of some values. Axis i of an array over the grid belongs to `names[i]`."""

    base: Model
    axes: Mapping[str, Array]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def sparse(self) -> dict[str, Array]:
        """Each name's values, shaped to broadcast over the grid."""
        return dict(zip(self.axes, np.meshgrid(*self.axes.values(), indexing="ij", sparse=True), strict=True))

    @cached_property
    def model(self) -> Model:
        """The model with batch axes. The rate is no part of a model, so its axis is left out."""
        return varied(self.base, self.sparse)

    @property
    def eta(self) -> Array | None:
        return self.sparse.get(RATE)

    @cached_property
    def valid(self) -> NDArray[np.bool_]:
        """False where a varied eigenvalue has passed its neighbour, so that its name no longer fits it."""
        values = self.model.eigenvalues
        return np.broadcast_to((values[..., 1:] <= values[..., :-1] * (1 + TIE)).all(-1), self.shape)

    @property
    def starts(self) -> tuple[str, ...]:
        """The names that vary a state's start."""
        states = {state + suffix for state in self.base.layout.names for suffix in ("", "0")}
        return tuple(name for name in self.axes if split_entry(name)[0] in states)

    @property
    def labels(self) -> dict[str, str]:
        return {name: label(self.base, name) for name in self.axes}

    @property
    def notes(self) -> tuple[str, ...]:
        masked = self.size - int(self.valid.sum())
        return (f"{masked} cells are masked, where an eigenvalue has passed its neighbour.",) * bool(masked)

    def point(self, index: tuple[int, ...]) -> dict[str, float]:
        return {name: float(values[i]) for (name, values), i in zip(self.axes.items(), index, strict=True)}

    def at(self, index: tuple[int, ...]) -> Model:
        """The model in one cell."""
        return varied(self.base, self.point(index))

    def columns(self, **values: Any) -> dict[str, Any]:
        """A row for each cell."""
        named = self.sparse | self._apart(values)
        return {name: np.broadcast_to(value, self.shape).ravel() for name, value in named.items()}

    def arrays(self, **values: Any) -> dict[str, Any]:
        return {**self.axes, **self._apart(values)}

    def to_xarray(self, **values: Any) -> xarray.Dataset:
        variables = {
            name: ([*self.axes, *(f"{name}_{i}" for i in range(np.ndim(value) - len(self.axes)))], value)
            for name, value in self._apart(values).items()
        }
        return optional("xarray", "export").Dataset(variables, coords=dict(self.axes))

    def to_dict(self) -> dict[str, Any]:
        return dict(jsonable({"axes": self.axes, "shape": self.shape}))

    def _apart(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """A user's parameter may have the name of a measure, such as rate."""
        return {f"measured {name}" if name in self.axes else name: value for name, value in values.items()}


def grid(model: Model, vary: Mapping[str, ArrayLike], form: Form | str = Form.DCT, eta: Any = None) -> Grid:
    """The grid of these values, once they are seen to make sense for the model in this form."""
    if not isinstance(vary, Mapping) or not vary:
        raise HebbflowError('say what to vary, by name: {"eta": np.linspace(0.01, 0.5, 50)}')
    if model.batch:
        raise HebbflowError("this system is varied already: start from one with one value of each parameter")
    axes: dict[str, Array] = {}
    seen: dict[object, str] = {}
    for given, values in vary.items():
        name = "".join(str(given).split())
        if (identity := _identity(model, name)) in seen:
            raise HebbflowError(f"{seen[identity]} and {name} are the same thing: vary it once")
        seen[identity], axes[name] = name, _axis(name, values)
    if as_form(form) is Form.DCT and (RATE in axes or eta is not None):
        raise HebbflowError('the flow has no rate eta: use the map, with --form ddt or form="ddt"')
    if RATE in axes and eta is not None:
        raise HebbflowError("eta is both varied and given: leave out one of the two")
    if RATE in axes and axes[RATE].min() < 0:
        raise HebbflowError(f"eta is a rate, and cannot be {axes[RATE].min():g}")
    cells = Grid(model, axes)
    require_memory(4 * cells.size * model.layout.size, f"a grid of {cells.size} cells", "use a coarser grid")
    if not cells.valid.any():
        raise HebbflowError(
            f"every value puts the eigenvalues out of order: they start as {model.eigenvalues[:8].tolist()}, "
            "and each must stay between its neighbours"
        )
    return cells


def varied(model: Model, values: Mapping[str, Any]) -> Model:
    """The model at these values, the rate aside."""
    with np.errstate(all="ignore"):
        return model.vary({name: value for name, value in values.items() if name != RATE})


def label(model: Model, name: str) -> str:
    """A varied name in Matplotlib's mathtext."""
    return r"$\eta$" if name == RATE else f"${printing.latex(model.expression(name))}$"


def _identity(model: Model, name: str) -> object:
    """What a name stands for, so that two names for one number are seen to be one."""
    if eigenvalue_index(name) is not None:
        return model.position(name)
    whole, index = split_entry(name)
    entry = model.rule.declared.get(whole)
    if entry is None:
        return whole, index
    labels = entry.kind.labels(whole, model.sizes)
    if index is None and entry.kind.name != "scalar":
        raise HebbflowError(f"{whole} is a {entry.kind}: vary one of its entries, such as {labels[0]}")
    if index and entry.kind.is_symmetric:
        index = (min(index), max(index))
    return whole, index


def _axis(name: str, values: ArrayLike) -> Array:
    axis = as_numbers(values, f"the range of {name}")
    if axis.ndim != 1 or not axis.size:
        raise HebbflowError(f"{name} takes a flat list of one or more values, such as np.linspace(0, 1, 50)")
    steps = np.diff(axis)
    if not ((steps > 0).all() or (steps < 0).all()):
        raise HebbflowError(f"the values of {name} must rise or fall throughout, with none given twice")
    return axis
