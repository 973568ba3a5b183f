"""Reading a derivation: declarations, definitions, assumptions and steps."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from hebbflow.errors import HebbflowError, nearest
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.declarations import RESERVED
from hebbflow.symbolic.language import Reader, Source
from hebbflow.symbolic.tree import Expr, contains, describe, rewrite

_FORMS = 'a line is NAME: KIND, NAME = ..., assume(...) or assert lhs == rhs, "label"'


@dataclass(frozen=True)
class Assumption:
    node: ast.expr
    text: str
    condition: Expr


@dataclass(frozen=True)
class Assertion:
    label: str
    line: int
    typed: tuple[str, str]
    sides: tuple[Expr, Expr]
    assumptions: tuple[Assumption, ...]
    names: tuple[Mapping[str, Expr], Mapping[str, Expr]]
    """The definitions that each side uses by name."""


class Derivation:
    """A derivation's lines, read in order. An assumption holds from its line on."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.title = ""
        self.assumptions: list[Assumption] = []
        self.assertions: list[Assertion] = []
        self.definitions: dict[str, tuple[Expr, Mapping[str, Expr]]] = {}
        """Each one's value, and the earlier ones that it uses by name."""
        self._reader = Reader(source, {"x": op.X, "Q": op.Q}, unknown=self._undeclared)
        for index, statement in enumerate(source.statements()):
            self._read(statement, first=index == 0)
        if not self.assertions:
            raise HebbflowError(
                f"{source.origin or 'the derivation'} has no step: it needs a line such as assert lhs == rhs"
            )

    def _read(self, statement: ast.stmt, first: bool) -> None:
        reader, error = self._reader, self.source.error
        match statement:
            case ast.Expr(value=ast.Constant(value=str() as title)):
                self.title = _plain(title) if first else self.title
            case ast.AnnAssign(target=ast.Name() as target, value=None):
                self._declare(target, statement.annotation)
            case ast.AnnAssign(value=ast.expr() as value):
                raise error(value, "a declaration here takes no value", "to fix one, write NAME = ... alone")
            case ast.Assign(targets=[ast.Name() as target]):
                self._claim(target)
                names = self._names_in(statement.value)
                self.definitions[target.id] = reader.define(target.id, statement.value), names
            case ast.Expr(value=ast.Call(func=ast.Name(id="assume"), args=[_, *_] as nodes, keywords=[])):
                self.assumptions += [Assumption(n, self._typed(n), self._condition(n)) for n in nodes]
            case ast.Assert():
                self._assert(statement)
            case ast.Expr(value=ast.Compare()):
                raise error(statement, "this is neither a step nor an assumption", "write assert before it")
            case _:
                raise error(statement, "this is not part of a derivation", _FORMS)

    def _claim(self, target: ast.Name) -> None:
        name = target.id
        if name in ("x", "Q", "n", "m", "E"):
            raise self.source.error(target, f"{name} is reserved for {RESERVED[name]}", "choose another name")
        if name in self._reader.sizes:
            raise self.source.error(target, f"{name} is a size", "choose another name")
        if name in self._reader.names:
            raise self.source.error(target, f"{name} is assigned twice", "give each value a name of its own")

    def _declare(self, target: ast.Name, annotation: ast.expr) -> None:
        kind = self._reader.kind(annotation, new_sizes=True)
        symbol = op.symbol(target.id, kind)
        if symbol not in (op.X, op.Q):
            self._claim(target)
        rows, columns = kind.shape
        if (
            kind.name == "orthonormal"
            and isinstance(rows, int)
            and isinstance(columns, int)
            and columns > rows
        ):
            raise self.source.error(annotation, f"{columns} columns of length {rows} cannot be orthonormal")
        self._reader.names[target.id] = symbol

    def _undeclared(self, node: ast.Name) -> Expr:
        match = nearest(node.id, self._reader.names)
        mend = f"declare it above, as in {node.id}: scalar or {node.id}: matrix(n, m)"
        raise self.source.error(
            node, f"{node.id} is not declared", f"did you mean {match}? If not, {mend}" if match else mend
        )

    def _condition(self, node: ast.expr) -> Expr:
        def as_meant(part: Expr) -> Expr:
            if not isinstance(part.op, op.Compare):
                return part
            if part.op.relation == "==":
                self._require_comparable(node, *part.args)
                return part
            return Expr(part.op, self._free_entries(node, part.op.relation, *part.args))

        return rewrite(self._reader.condition(node), as_meant)

    def _free_entries(self, node: ast.expr, relation: str, a: Expr, b: Expr) -> tuple[Expr, Expr]:
        """An inequality speaks of the free entries: D > 0 says nothing of the zeros off the diagonal."""
        if all(side.is_diagonal or side.is_scalar for side in (a, b)):
            return op.diagonal(a), op.diagonal(b)
        if relation == "!=":
            raise self.source.error(
                node, "!= on a matrix has two meanings", "write norm(A) > 0, or abs(A) > 0 for every entry"
            )
        for side, other, sign in (a, b, 1), (b, a, -1):
            kind = side.op.kind.name if isinstance(side.op, op.Symbol) else None
            if other.is_scalar and kind in ("strictly_lower", "hollow_symmetric"):
                passing = op.scaled(sign if ">" in relation else -sign, op.ones(side.shape))
                excess = op.add(op.mask(op.sub(side, other), None, -1), op.mask(passing, 0, None))
                return (excess, op.ZERO) if sign > 0 else (op.ZERO, excess)
        return a, b

    def _require_comparable(self, node: ast.expr, a: Expr, b: Expr) -> None:
        if a.shape == b.shape or op.ZERO in (a, b):
            return
        other = b if a.is_scalar else a
        problem = f"the left side is {describe(a.shape)}, and the right is {describe(b.shape)}"
        if not (a.is_scalar or b.is_scalar):
            raise self.source.error(node, problem, "transpose one" if a.shape == b.shape[::-1] else None)
        if other.is_square:
            size = other.shape[0]
            mend = f"multiply the scalar by eye({size}) for the identity, or by ones({size}, {size})"
            raise self.source.error(node, problem, mend)

    def _assert(self, statement: ast.Assert) -> None:
        test, message = statement.test, statement.msg
        if not (isinstance(test, ast.Compare) and all(isinstance(sign, ast.Eq) for sign in test.ops)):
            raise self.source.error(test, "a step is an equation", 'write assert lhs == rhs, "label"')
        if message and not (isinstance(message, ast.Constant) and isinstance(message.value, str)):
            raise self.source.error(message, "a label is text", "put it in quotes")
        label = _plain(str(ast.literal_eval(message))) if message else ""
        links = list(itertools.pairwise([test.left, *test.comparators]))
        for count, (left, right) in enumerate(links, 1):
            a, b = self._reader.expression(left), self._reader.expression(right)
            self._require_comparable(test, a, b)
            self._require_gaussian(test, a, b)
            self.assertions.append(
                Assertion(
                    (label or f"line {statement.lineno}") + (f" ({count})" if len(links) > 1 else ""),
                    statement.lineno,
                    (self._typed(left), self._typed(right)),
                    (a, b),
                    tuple(self.assumptions),
                    (self._names_in(left), self._names_in(right)),
                )
            )

    def _require_gaussian(self, node: ast.expr, *sides: Expr) -> None:
        about_x = next((known for known in self.assumptions if "x" in known.condition.symbols), None)
        if about_x and any(contains(side, op.Mean) for side in sides):
            raise self.source.error(
                node,
                f"E(...) takes x as Gaussian, but line {about_x.node.lineno} assumes something of x",
                "move this step above that line, or declare another vector for the one sample",
            )

    def _names_in(self, node: ast.expr) -> dict[str, Expr]:
        used = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
        return {name: value for name, (value, _) in self.definitions.items() if name in used}

    def _typed(self, node: ast.expr) -> str:
        one_line = node.lineno == node.end_lineno
        return self.source.segment(node) if one_line else ast.unparse(node)


def _plain(words: str) -> str:
    """One line of printable text."""
    return " ".join("".join(c if c.isprintable() else " " for c in words).split())
