"""Declared states and parameters, the values they accept, and the names that are reserved."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.printing import text
from hebbflow.symbolic.tree import Expr, describe

RESERVED = {
    "x": "the input",
    "Q": "the input's second moment",
    "n": "the input's length",
    "m": "the number of units",
    "k": "the step",
    "eta": "the rate",
    "E": "the average",
}
STEP = op.symbol("k")
ETA = op.symbol("eta")

EIGENVALUES = (*(f"lambda{number}" for number in range(1, 10)), "lambda_max", "lambda_min")
"""The usual names of Q's eigenvalues, to suggest for a slip."""


def eigenvalue_index(name: str) -> int | None:
    """Which of Q's eigenvalues a name stands for, from 0 for the largest; -1 for lambda_min."""
    if numbered := re.fullmatch(r"lambda([1-9][0-9]{0,5})", name):
        return int(numbered[1]) - 1
    return {"lambda_max": 0, "lambda_min": -1}.get(name)


def eigenvalue(node: ast.Name) -> Expr | None:
    """A reader's `unknown`, for texts that may name Q's eigenvalues."""
    return None if eigenvalue_index(node.id) is None else op.symbol(node.id)


@dataclass(frozen=True)
class Declaration:
    """A state or a parameter. `default` is its start or its value, if the rule gives one."""

    name: str
    kind: Kind
    default: Expr | None = None

    @property
    def symbol(self) -> Expr:
        return op.symbol(self.name, self.kind)

    @property
    def start(self) -> Expr:
        """The symbol for a state's start, such as w0."""
        return op.symbol(f"{self.name}0", self.kind)

    def fitted(self, value: Expr) -> Expr:
        """A typed value in the declared shape: a number fills it, and a column fills a diagonal.

        A matrix that is written out keeps its own sizes, which are checked once n and m are known.
        """
        shape = self.kind.shape
        if op.is_zero(value):
            return op.zeros(shape) if value.is_scalar else value
        if self.kind.name == "diagonal" and value.shape[1] == 1:
            value = op.mul(value, op.eye(shape[0])) if value.is_scalar else op.diag(value)
        if value.is_scalar:
            self.refuse_number()
            return op.broadcast(value, shape)
        if any(a != b and type(a) is type(b) for a, b in zip(value.shape, shape, strict=True)):
            raise HebbflowError(
                f"{self.name} is {describe(shape)}, and this value is {describe(value.shape)}"
            )
        return value

    def refuse_number(self) -> None:
        """A number other than 0 is no value for a square kind."""
        rows, columns = self.kind.shape
        if rows == columns != 1:
            raise HebbflowError(
                f"a number has two meanings as the value of {self}: multiply it by eye({rows}) "
                f"for the identity, or by ones({rows}, {rows}) for every entry"
            )

    def text(self) -> str:
        """The declaration's line."""
        if self.default is None:
            return str(self)
        return f"{self} = {'0' if op.is_zero(self.default) else text(self.default)}"

    def __str__(self) -> str:
        return f"{self.name}: {self.kind}"


IMPLICIT_STATES = {
    "w": Declaration("w", Kind.of("vector", "n")),
    "W": Declaration("W", Kind.of("matrix", "n", "m")),
}
