"""A rule with its input, sizes and parameters: the vector field that every analysis works on."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from typing import Any, Self, overload

import numpy as np

from hebbflow.dynamics.inputs import Input, Samples
from hebbflow.dynamics.layout import Layout
from hebbflow.dynamics.programs import Programs
from hebbflow.dynamics.settings import Settings
from hebbflow.dynamics.sizes import resolve_sizes
from hebbflow.dynamics.starts import default_starts
from hebbflow.dynamics.values import as_count, as_numbers
from hebbflow.errors import HebbflowError, require_memory
from hebbflow.results import Summary
from hebbflow.symbolic import catalogue
from hebbflow.symbolic.declarations import STEP, eigenvalue, eigenvalue_index
from hebbflow.symbolic.language import read_condition, read_expression
from hebbflow.symbolic.tree import Array, Expr

JACOBIAN_CHUNK = 2**21
"""Numbers in the largest working array while a Jacobian is formed."""


class Model:
    """A rule on an input. Its coordinates z are flat (..., d), with any batch axes in front.

    `params` sets parameters and starts, by name or by entry ("D[0, 0]"), as numbers or as text.
    """

    def __init__(
        self,
        rule: catalogue.RuleLike,
        source: Input | None = None,
        m: int | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        self.rule = catalogue.rule(rule)
        if not isinstance(source, Input | None):
            raise HebbflowError("the input must be hf.Gaussian(spectrum or covariance) or hf.Samples(rows)")
        if not isinstance(params, Mapping | None):
            raise HebbflowError('params gives values by name, as in {"mu": 0.5}')
        if isinstance(source, Samples) and source.center is None and not self.rule.center:
            source = source.uncentred
        self.source = source
        self.sizes = resolve_sizes(self.rule, source, m, params or {})
        self.n, self.m = self.sizes["n"], self.sizes["m"]
        self.layout = Layout(self.rule.states, self.sizes)
        if not self.layout.size:
            raise HebbflowError(f"the rule's states have no free entries at n = {self.n}, m = {self.m}")
        self.notes = source.notes if source else ()
        if source and "n" not in self.rule.size_names and not self.rule.uses_input:
            self.notes = ("the rule does not use the input",)
        self.eigenvalues = source.eigenvalues if source else np.empty(0)
        """Q's, (..., n). They differ from the source's where they are varied over a batch."""
        self._programs = Programs(self.rule, source, self.sizes)
        self._settle(Settings.of(self.rule, self.sizes).updated(params or {}))
        if self.batch or any(getattr(value, "ndim", 0) > 2 for value in self._settings.wholes.values()):
            raise HebbflowError("params takes one value for each name: sweep and runs= take many")
        _ = self.start(), self._programs.field  # so that a bad start or index is refused here

    @property
    def averaged(self) -> Mapping[str, Expr]:
        """Each state's field for this input. Mean is left only for samples, Quadrature for a Gaussian."""
        return self._programs.averaged

    def for_input(self, expr: Expr) -> Expr:
        """The expression with its averages taken for this input."""
        return self._programs.for_input(expr)

    @overload
    def field(self, state: Mapping[str, Any]) -> dict[str, Array]: ...
    @overload
    def field(self, state: Array) -> Array: ...
    def field(self, state: Mapping[str, Any] | Array) -> dict[str, Array] | Array:
        """The averaged update, in the form that the state is given in: by name, flat, or as its matrix."""
        z = self.coordinates(state)
        rates = self.layout.flatten(self._programs.field(self._values(z)), self._batch_of(z))
        if isinstance(state, Mapping):
            return self.layout.unpack(rates)
        return rates if z is state else rates.reshape(*self.batch, *np.shape(state))

    def jacobian(self, state: Mapping[str, Any] | Array) -> Array:
        """The field's exact derivative (..., d, d), over the coordinates that `layout.labels` names."""
        z, d = self.coordinates(state), self.layout.size
        batch = self._batch_of(z)
        require_memory(math.prod(batch) * d * d, "the Jacobian", "use fewer inputs, units or cells")
        step = max(1, JACOBIAN_CHUNK // max(1, math.prod(batch) * self._programs.tangent.largest))
        basis = (np.eye(min(step, d - first), d, first) for first in range(0, d, step))
        columns = [self.jvp(z, part.reshape(-1, *[1] * len(batch), d)) for part in basis]
        return np.moveaxis(np.concatenate(columns), 0, -1)

    def jvp(self, z: Array, direction: Array) -> Array:
        """The Jacobian times a direction, without the Jacobian."""
        moves = {f"d {name}": value for name, value in self.layout.matrices(direction).items()}
        return self.layout.flatten(
            self._programs.tangent(self._values(z) | moves), self._batch_of(z, direction)
        )

    def update(self, z: Array, x: Array) -> Array:
        """The update for the samples x (..., n), before the rate."""
        values = self._values(z) | {"x": x[..., None]}
        return self.layout.flatten(self._programs.update(values), self._batch_of(z, x))

    def coordinates(self, state: Any) -> Array:
        """z, from a state by name, from flat coordinates, or from the matrix of a rule that has one state."""
        if type(state) is np.ndarray and state.dtype == float and state.shape[-1:] == (self.layout.size,):
            return state
        given = self._named(state)
        if missing := [name for name in self.layout.names if name not in given]:
            raise HebbflowError(f"the state lacks {', '.join(missing)}")
        return self.start(None, given)

    def start(self, rng: Any = None, start: Any = None, runs: int | None = None) -> Array:
        """Starting coordinates: (d,), or (runs, d) given `runs` or a stack of starts.

        `start` is a state by name, the first state's value, or flat coordinates. What it leaves out comes
        from `params`, then from the rule, and then from the default for its kind.
        """
        settings = self._settings if start is None else self._settings.updated(self._named(start))
        shape = () if runs is None else (as_count(runs, "runs"),)
        require_memory(math.prod(shape) * self.layout.size, "the starts", "use fewer runs")
        unset = [state for state in self.rule.states if state.name not in settings.wholes]
        defaults = default_starts(unset, self.layout, rng, shape)
        values = settings.values(list(self.layout.names), self._constant, self.params | defaults)
        try:
            return self.layout.flatten([values[name] for name in self.layout.names], shape)
        except ValueError:
            counts = {name: values[name].shape[:-2] for name in self.layout.names} | {"runs": shape}
            found = ", ".join(f"{count[0]} for {name}" for name, count in counts.items() if count)
            raise HebbflowError(f"the numbers of starts differ: {found}") from None

    def expression(
        self,
        text: str,
        origin: str = "",
        *,
        rate: bool = False,
        condition: bool = False,
        names: Mapping[str, Expr] | None = None,
    ) -> Expr:
        """A text about this model: its states, starts, parameters, definitions, Q and Q's eigenvalues.

        A `rate` may use k too, and `names` adds others, whose values `evaluate` then needs.
        """
        known = self.rule.names | {f"{state.name}0": state.start for state in self.rule.states}
        known |= ({"k": STEP} if rate else {}) | dict(names or {})
        expr = (read_condition if condition else read_expression)(text, known, origin, eigenvalue)
        if "x" in expr.symbols:
            raise HebbflowError(f"{origin or text} depends on the sample x: average it with E(...)")
        self._from_input(expr.symbols)
        return expr

    def evaluate(self, expr: Expr, z: Array, start: Array | None = None, **others: Any) -> Array:
        """An expression's value (..., rows, columns) at z. `others` are scalars (...), such as k and eta."""
        values = self._values(z) | self._from_input(expr.symbols - self.constants.keys())
        values |= {
            f"{name}0": value for name, value in self.layout.matrices(z if start is None else start).items()
        }
        values |= {name: np.asarray(value, float)[..., None, None] for name, value in others.items()}
        (value,) = self._programs.other(expr)(values)
        return np.broadcast_to(value, np.broadcast_shapes((*self._batch_of(z), 1, 1), value.shape))

    def weights(self, z: Array) -> Array:
        """The value (..., n, units) of `rule.weights`: what has been learned."""
        return self.evaluate(self.rule.weights, z)

    def vary(self, changes: Mapping[str, Any]) -> Self:
        """The model with other values for parameters, their entries, or eigenvalues such as "lambda1".

        Arrays give the model batch axes. The eigenvectors stay, even if an eigenvalue passes another.
        """
        other = copy.copy(self)
        spectral = {name: value for name, value in changes.items() if eigenvalue_index(name) is not None}
        for name, value in spectral.items():
            values = as_numbers(value, name)
            if (values < 0).any():
                raise HebbflowError(f"{name} is a variance, and cannot be {values.min():g}")
            other.eigenvalues = np.where(
                np.arange(self.n) == self.position(name), values[..., None], other.eigenvalues
            )
        if spectral and other.eigenvalues.ndim > 1 and self._programs.needs_rows:
            raise HebbflowError(
                f"the average needs the rows themselves, so {min(spectral)} cannot be swept: give a spectrum"
            )
        rest = {name: self._varied(name, value) for name, value in changes.items() if name not in spectral}
        other._settle(self._settings.updated(rest))
        return other

    def take(self, shape: tuple[int, ...], index: Any) -> Self:
        """The model for some cells of its batch, once that is spread over `shape` and flattened."""
        if not self.batch:
            return self
        cells = np.unravel_index(index, shape)

        def pick(value: Array, own: int) -> Array:
            tail = value.shape[value.ndim - own :]
            return value if value.ndim == own else np.asarray(np.broadcast_to(value, shape + tail)[cells])

        other = copy.copy(self)
        other.eigenvalues = pick(self.eigenvalues, 1)
        other._settle(self._settings.mapped(pick))
        return other

    def select(self, index: Any) -> Self:
        """The model for some cells of its flattened batch."""
        return self.take(self.batch, index)

    def position(self, name: str) -> int:
        """Where the eigenvalue of this name, such as lambda_min, stands among Q's."""
        index = eigenvalue_index(name)
        if self.source is None or index is None or index >= self.n:
            raise HebbflowError(f"there is no {name}: the input has {len(self.eigenvalues.T)} eigenvalues")
        return index % self.n

    @property
    def size_facts(self) -> dict[str, object]:
        """n and m, for a result's summary. A size that the rule does not have is left out."""
        used = self.rule.size_names | ({"n"} if self.source else set())
        return {"sizes": {name: size for name, size in self.sizes.items() if name in used}} if used else {}

    def summary(self) -> Summary:
        facts: dict[str, object] = {"input": self.source, "n": self.n, "m": self.m}
        facts |= {name: np.squeeze(value) for name, value in self.params.items()}
        return Summary(f"The system of {self.rule.name}", facts, notes=self.notes)

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()

    def _varied(self, name: str, value: Any) -> Any:
        """Values for one scalar, whose every axis is a batch axis."""
        entry = self.rule.declared.get(name)
        if entry is None or isinstance(value, str):
            return value
        if entry.kind.name == "scalar":
            return as_numbers(value, name)[..., None, None]
        if np.ndim(value) in (1, 2) and np.size(value) > 1:
            example = entry.kind.labels(name, self.sizes)[0]
            raise HebbflowError(f"{name} has several entries: vary one of them, such as {example}")
        return value

    def _settle(self, settings: Settings) -> None:
        """Work out the constants, once the eigenvalues and the settings are known."""
        self._settings = settings
        self.constants: dict[str, Array] = {}
        """Every value that the field needs besides the states, each (..., rows, columns)."""
        if self.source is not None:
            is_same = self.eigenvalues is self.source.eigenvalues
            if not is_same and self.eigenvalues.ndim == 1:
                self.source = self.source.with_eigenvalues(self.eigenvalues)
                if isinstance(self.source, Samples):
                    self._programs = Programs(self.rule, self.source, self.sizes)
            if self.eigenvalues.ndim > 1:
                require_memory(self.eigenvalues.size * self.n, "Q for each cell", "use a coarser grid")
            Q = self.source.Q if self.eigenvalues.ndim == 1 else self.source.moment_with(self.eigenvalues)
            self.constants = {"Q": Q, "E(x)": self.source.mean[:, None]}
        self.params = settings.values([entry.name for entry in self.rule.parameters], self._constant, {})
        used = (expr.symbols for expr in (*self.averaged.values(), self.rule.rate) if expr is not None)
        self.constants |= self.params | self._from_input(frozenset[str]().union(*used))
        self.batch = np.broadcast_shapes(*(value.shape[:-2] for value in self.constants.values()))

    def _from_input(self, names: frozenset[str]) -> dict[str, Array]:
        """The eigenvalues among these names."""
        if self.source is None and names & {"x", "Q"}:
            raise HebbflowError("this needs an input: give --spectrum, --covariance or --data")
        spectral = (name for name in names if eigenvalue_index(name) is not None)
        return {name: self.eigenvalues[..., self.position(name), None, None] for name in spectral}

    def _constant(self, expr: Expr, params: Mapping[str, Array]) -> Array:
        return self._programs.other(expr)({**self.constants, **self._from_input(expr.symbols), **params})[0]

    def _values(self, z: Array) -> dict[str, Array]:
        return self.constants | self.layout.matrices(z)

    def _batch_of(self, *arrays: Array) -> tuple[int, ...]:
        shapes = {self.batch, *(array.shape[:-1] for array in arrays)} - {()}
        return np.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ())

    def _named(self, state: Any) -> Mapping[str, Any]:
        """A state by name, from any of the forms that a caller may give it in."""
        if isinstance(state, Mapping):
            for name in state:
                self.layout.require_state(name)
            return state
        first = self.rule.states[0]
        if isinstance(state, str):
            return {first.name: state}
        array = as_numbers(state, f"the state {first.name}", copy=False)
        if array.shape[-1:] == (self.layout.size,) and array.shape != self.layout.shapes[first.name]:
            return self.layout.matrices(array)
        return {first.name: array}
