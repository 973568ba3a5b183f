"""From a question to its field: Q is diagonal, and what has not been set is a symbol."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy

from hebbflow.errors import HebbflowError
from hebbflow.symbolic.averaging import as_integrals
from hebbflow.symbolic.conditions.algebra import NoClosedForm, Scalar
from hebbflow.symbolic.conditions.field import Field, coordinates_of
from hebbflow.symbolic.conditions.moments import MEAN_SIZE, integrated
from hebbflow.symbolic.conditions.question import Question
from hebbflow.symbolic.declarations import eigenvalue_index
from hebbflow.symbolic.evaluation import exact
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.operations import Mean, Quadrature
from hebbflow.symbolic.rule import Rule
from hebbflow.symbolic.tree import Expr, Sizes, contains, dimensions, rewrite


def eigenvalues_of(question: Question) -> list[Scalar]:
    return [
        sympy.Symbol(f"lambda{i}") if value is None else sympy.Rational(value)
        for i, value in enumerate(question.eigenvalues, 1)
    ]


def needs_gaussian(rule: Rule) -> bool:
    return any(contains(side, Mean) for side in rule.averaged.values())


def _gaussian(side: Expr) -> Expr:
    return rewrite(as_integrals(side), integrated)


def field_of(question: Question) -> Field:
    rule = question.rule
    updates = {
        name: _gaussian(side) if contains(side, Mean) else side for name, side in rule.averaged.items()
    }
    constants = _constants(question, [*updates.values(), rule.weights])
    if any(contains(update, Mean, Quadrature) for update in updates.values()):
        raise NoClosedForm(
            "the rule's average is an integral, even for Gaussian input; "
            "expand its nonlinearity with series, or map its stability with sweep"
        )
    states = {state.name: state.kind for state in rule.states}
    if unknown := {name for update in updates.values() for name in update.symbols} - {*states, *constants}:
        raise NoClosedForm(f"the rule's average depends on {min(unknown)}")
    return Field(states, updates, constants, question.sizes)


def _constants(question: Question, uses: list[Expr]) -> dict[str, Any]:
    """Q, its eigenvalues, the parameters and the rate. A value that was set may use the others."""
    sizes, eigenvalues = question.sizes, eigenvalues_of(question)
    constants = {"Q": sympy.diag(*eigenvalues), MEAN_SIZE.name: sympy.Matrix([MEAN_SIZE])}
    for name in {name for expr in (*uses, *question.fixed.values()) for name in expr.symbols}:
        if (index := eigenvalue_index(name)) is not None:
            if index >= len(eigenvalues):
                raise HebbflowError(f"there is no {name} when n = {len(eigenvalues)}")
            constants[name] = sympy.Matrix([eigenvalues[index]])
    kinds = {entry.name: entry.kind for entry in question.rule.parameters} | {"eta": Kind.of("scalar")}
    for name, kind in kinds.items():
        entries = np.array([c.symbol for c in coordinates_of(name, kind, sizes)], object)
        constants[name] = sympy.Matrix(kind.fill(entries, sizes))
    settings: dict[Scalar, Scalar] = {}
    named = set(_settings(question.fixed, kinds, constants, constants, sizes))
    for _ in range(len(named) + 1):  # a chain of values is no longer than this
        known = {name: value.xreplace(settings) for name, value in constants.items()}
        settings = _settings(question.fixed, kinds, constants, known, sizes)
        if not (waiting := [symbol for symbol in named if settings.get(symbol, symbol).has(*named)]):
            break
    else:
        raise HebbflowError(f"the value of {min(waiting, key=str)} depends on itself")
    for symbol, value in settings.items():
        if value.has(sympy.zoo, sympy.nan, sympy.I):
            raise HebbflowError(f"the value of {symbol} is not a real number")
    return {name: value.xreplace(settings) for name, value in constants.items()}


def _settings(
    fixed: Mapping[str, Expr],
    kinds: Mapping[str, Kind],
    constants: Mapping[str, Any],
    known: Mapping[str, Any],
    sizes: Sizes,
) -> dict[Scalar, Scalar]:
    """Each entry that was set, given the values `known` so far. One set alone wins over its matrix."""
    try:
        values = dict(zip(fixed, exact(list(fixed.values()), sizes, known), strict=True))
    except ZeroDivisionError:
        raise HebbflowError("a value that was set inverts a singular matrix") from None
    settings: dict[Scalar, Scalar] = {}
    for name, kind in kinds.items():
        coordinates = coordinates_of(name, kind, sizes)
        if (value := values.get(name)) is not None:
            rows, columns = dimensions(kind.shape, sizes)
            if value.shape != (rows, columns):
                raise HebbflowError(
                    f"{name} is {rows} x {columns}, and its value is {value.rows} x {value.cols}"
                )
            entries = {c.symbol: value[c.row, c.column] for c in coordinates}
            if constants[name].xreplace(entries) != value:
                raise HebbflowError(f"the value of {name} is not {kind}")
            settings |= entries
        labelled = zip(coordinates, kind.labels(name, sizes), strict=True)
        settings |= {c.symbol: values[label][0] for c, label in labelled if label in values}
    return {symbol: value for symbol, value in settings.items() if symbol != value}
