"""A rule's expressions, made ready for NumPy for one kind of input and one pair of sizes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from hebbflow.dynamics.inputs import Input, Samples
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging import average
from hebbflow.symbolic.derivative import tangent
from hebbflow.symbolic.evaluation import INPUT_MEAN, Program
from hebbflow.symbolic.ordering import reorder
from hebbflow.symbolic.rule import Rule
from hebbflow.symbolic.tree import Expr, Sizes, contains, substitute

CACHED = 64
"""Programs for users' expressions that are kept."""


class Programs:
    """Shared by all the models that differ only in their values."""

    def __init__(self, rule: Rule, source: Input | None, sizes: Sizes) -> None:
        self.rule, self.source, self.sizes = rule, source, sizes
        self.averaged = {name: self.for_input(op.mean(update)) for name, update in rule.updates.items()}
        self.needs_rows = any(
            contains(side, op.Mean) or "E(x)" in side.symbols for side in self.averaged.values()
        )
        self._others: dict[Expr, Program] = {}

    def for_input(self, expr: Expr) -> Expr:
        """The expression with its averages taken for this input."""
        if not isinstance(self.source, Samples):
            return average(expr, gaussian=True, numeric=True)
        mean = op.zeros(op.X.shape) if self.source.centred else INPUT_MEAN
        return substitute(average(expr), {op.mean(op.X): mean})

    @cached_property
    def field(self) -> Program:
        return self._program(list(self.averaged.values()))

    @cached_property
    def tangent(self) -> Program:
        """The field's derivative, as each state moves along the value called "d NAME"."""
        directions = {state.symbol: op.symbol(f"d {state.name}", state.kind) for state in self.rule.states}
        sides = reorder(list(self.averaged.values()), self.sizes)
        return self._program([tangent(side, directions) for side in sides], reordered=True)

    @cached_property
    def update(self) -> Program:
        return self._program(list(self.rule.updates.values()))

    def other(self, expr: Expr) -> Program:
        if (program := self._others.get(expr)) is None:
            if len(self._others) >= CACHED:
                self._others.clear()
            program = self._others[expr] = self._program([self.for_input(expr)])
        return program

    def _program(self, exprs: Sequence[Expr], reordered: bool = False) -> Program:
        rows = (self.source.rows, self.source.probabilities) if isinstance(self.source, Samples) else None
        return Program(exprs if reordered else reorder(exprs, self.sizes), self.sizes, rows=rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Programs, (self.rule, self.source, self.sizes)
