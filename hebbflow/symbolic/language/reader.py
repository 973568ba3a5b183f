"""From Python's syntax tree to the typed expression tree."""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction

import numpy as np

from hebbflow.errors import HebbflowError, nearest, suggestion
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.declarations import EIGENVALUES, eigenvalue
from hebbflow.symbolic.kinds import ARITY, Kind
from hebbflow.symbolic.language import notation
from hebbflow.symbolic.language.calls import FUNCTIONS, call
from hebbflow.symbolic.language.source import NESTING_LIMIT, Source
from hebbflow.symbolic.tree import Expr, Size, describe

LENGTH_LIMIT = 100_000
"""Nodes in an expression once its definitions are written out."""
SIZE_LIMIT = 100_000
ENTRY_LIMIT = 4_000_000
"""Entries in a name that is declared with numbers for its sizes."""
SIMPLE_DENOMINATOR = 1000
"""A float that is the nearest to a fraction with a denominator up to this stands for that fraction."""

_BINARY: dict[type[ast.operator], Callable[[Expr, Expr], Expr]] = {
    ast.Mult: notation.times,
    ast.MatMult: notation.matrix_times,
    ast.Div: notation.over,
    ast.Pow: notation.to_the,
}
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}

Unknown = Callable[[ast.Name], Expr | None]
"""Gives a meaning to a name that has none yet, or None to refuse it."""


class Reader:
    """Reads the expressions of one source, with the names and sizes known so far."""

    def __init__(
        self,
        source: Source,
        names: Mapping[str, Expr],
        sizes: tuple[str, ...] = ("n", "m"),
        unknown: Unknown | None = None,
    ) -> None:
        self.source = source
        self.names = dict(names)
        self.sizes = list(sizes)
        self.unknown = unknown
        self.used: set[str] = set()
        self.definitions: dict[str, ast.expr] = {}
        self._depth = 0
        self._work: Iterator[int] = itertools.count()

    def define(self, name: str, node: ast.expr) -> Expr:
        self.names[name] = self.expression(node)
        self.definitions[name] = node
        return self.names[name]

    def with_name(self, name: str, value: Expr) -> Reader:
        """A reader in which `name` means something else, in the definitions that use it too."""
        later = [other for other in self.definitions if other != name]
        names = {other: known for other, known in self.names.items() if other not in later}
        reader = Reader(self.source, {**names, name: value}, tuple(self.sizes), self.expression)
        reader.definitions = {other: self.definitions[other] for other in later}
        reader.used, reader._depth, reader._work = self.used, self._depth, self._work
        return reader

    def expression(self, node: ast.expr) -> Expr:
        self._depth += 1
        try:
            if self._depth > NESTING_LIMIT:
                raise HebbflowError(f"this is past the limit of {NESTING_LIMIT} levels of nesting")
            expr = self._read(node)
            if expr.depth > 2 * NESTING_LIMIT:  # a level of text can take two of the tree, as sqrt(D) does
                raise HebbflowError(f"with its definitions, this is past {NESTING_LIMIT} levels of nesting")
            if max(expr.length, next(self._work)) > LENGTH_LIMIT:
                raise HebbflowError(f"written out, this is past the limit of {LENGTH_LIMIT} terms")
        except notation.Ambiguous as error:
            raise self.source.error(node, str(error), error.mend) from None
        except HebbflowError:
            with self.source.pointing_at(node):
                raise
        finally:
            self._depth -= 1
        return expr

    def condition(self, node: ast.expr, depth: int = 0) -> Expr:
        """A comparison, which on matrices must hold for every entry, or a combination of them."""
        if depth > NESTING_LIMIT:
            raise self.source.error(node, f"this is past the limit of {NESTING_LIMIT} levels of nesting")
        match node:
            case ast.Constant(value=bool() as value):
                return Expr(op.Truth(value))
            case ast.UnaryOp(op=ast.Not()):
                return Expr(op.Not(), (self.condition(node.operand, depth + 1),))
            case ast.BoolOp():
                parts = tuple(self.condition(value, depth + 1) for value in node.values)
                return Expr(op.And() if isinstance(node.op, ast.And) else op.Or(), parts)
            case ast.Compare() if all(type(relation) in _RELATIONS for relation in node.ops):
                sides = itertools.pairwise(map(self.expression, [node.left, *node.comparators]))
                with self.source.pointing_at(node):
                    parts = tuple(
                        Expr(op.Compare(_RELATIONS[type(relation)]), pair)
                        for relation, pair in zip(node.ops, sides, strict=True)
                    )
                return parts[0] if len(parts) == 1 else Expr(op.And(), parts)
        raise self.source.error(
            node, "a condition is expected here", "compare with <, >, and join by and, or"
        )

    def kind(self, node: ast.expr, new_sizes: bool = False) -> Kind:
        """A declaration's kind. With `new_sizes`, any unused name inside it becomes a size."""
        head, args = (node.func, node.args) if isinstance(node, ast.Call) else (node, [])
        if not isinstance(head, ast.Name) or head.id not in ARITY:
            raise self.source.error(head, "this is not a kind", suggestion(self.source.segment(head), ARITY))
        if len(args) != ARITY[head.id] or getattr(node, "keywords", None):
            example = Kind.of(head.id, *("n", "m")[: ARITY[head.id]])
            raise self.source.error(node, f"{head.id} takes {ARITY[head.id]} sizes", f"write {example}")
        for arg in args:
            if new_sizes and isinstance(arg, ast.Name) and arg.id not in [*self.sizes, *self.names]:
                self.sizes.append(arg.id)
        kind = Kind.of(head.id, *map(self.size, args))
        if math.prod(size for size in kind.shape if isinstance(size, int)) > ENTRY_LIMIT:
            raise self.source.error(node, f"this is past the limit of {ENTRY_LIMIT:,} entries")
        return kind

    def size(self, node: ast.expr) -> Size:
        if isinstance(node, ast.Name) and node.id in self.sizes:
            return node.id
        if isinstance(node, ast.Constant) and type(node.value) is int and 1 <= node.value <= SIZE_LIMIT:
            return node.value
        raise self.source.error(node, f"a size is {', '.join(self.sizes)} or a number from 1 to {SIZE_LIMIT}")

    def integer(self, node: ast.expr, what: str) -> int:
        value = op.value_of(self.expression(node))
        if value is None or value.denominator != 1 or abs(value) > SIZE_LIMIT:
            raise self.source.error(node, f"{what} must be a whole number, at most {SIZE_LIMIT} in size")
        return int(value)

    def _read(self, node: ast.expr) -> Expr:
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                return op.number(value if isinstance(value, int) else _exact(self.source.segment(node)))
            case ast.Name():
                return self._name(node)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                return op.scaled(-1 if isinstance(node.op, ast.USub) else 1, self.expression(node.operand))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self._sum(node)
            case ast.BinOp(op=ast.BitXor()):
                raise notation.Ambiguous("^ is not a power here", "write ** for a power, or .T for ^T")
            case ast.BinOp() if type(node.op) in _BINARY:
                return _BINARY[type(node.op)](self.expression(node.left), self.expression(node.right))
            case ast.Attribute(attr="T"):
                return op.transpose(self.expression(node.value))
            case ast.Attribute():
                raise notation.Ambiguous("the only attribute is .T", "call a function by its bare name")
            case ast.Subscript():
                return self._index(node)
            case ast.List():
                return self._literal(node)
            case ast.Call():
                return call(self, node)
            case ast.Compare() | ast.BoolOp():
                raise notation.Ambiguous("a condition is not a number", "use sign(...) or maximum(...)")
            case ast.Tuple():
                raise notation.Ambiguous("a comma is not expected", "write a column as [1, 2], a half as 0.5")
        raise HebbflowError("this is not part of the language")

    def _name(self, node: ast.Name) -> Expr:
        self.used.add(node.id)
        if node.id in self.names:
            return self.names[node.id]
        if node.id in self.sizes:
            return op.size_of(node.id)
        if node.id in self.definitions:  # another name means something else here, so it is read again
            return self.define(node.id, self.definitions[node.id])
        if node.id == "I":
            raise notation.Ambiguous("I is not declared", "write eye(n) or eye(m) for the identity")
        if node.id in FUNCTIONS:
            raise notation.Ambiguous(f"{node.id} is a function", f"write {node.id}(...), or declare the name")
        if self.unknown and (meaning := self.unknown(node)) is not None:
            return meaning
        match = nearest(node.id, [*self.names, *(EIGENVALUES if self.unknown is eigenvalue else ())])
        raise self.source.error(node, f"{node.id} has no meaning here", match and f"did you mean {match}?")

    def _sum(self, node: ast.expr) -> Expr:
        """A long sum is one level of nesting, however Python groups it."""
        signed = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            signed.append((-1 if isinstance(node.op, ast.Sub) else 1, node.right))
            node = node.left
        terms = [(1, node), *reversed(signed)]
        return notation.plus([op.scaled(sign, self.expression(term)) for sign, term in terms])

    def _index(self, node: ast.Subscript) -> Expr:
        a = self.expression(node.value)
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        indices = [None if _is_colon(part) else self.integer(part, "an index") for part in parts]
        match indices:
            case [int() as i] if 1 in a.shape:
                return op.entry(a, i, 0) if a.shape[1] == 1 else op.entry(a, 0, i)
            case [int() as i, int() as j]:
                return op.entry(a, i, j)
            case [None, int() as j]:
                return op.matmul(a, op.unit(a.shape[1], j))
            case [int() as i, None]:
                return op.matmul(op.transpose(op.unit(a.shape[0], i)), a)
        raise notation.Ambiguous(
            f"this index does not fit {describe(a.shape)}", "write v[i], A[i, j], A[:, j] or A[i, :]"
        )

    def _literal(self, node: ast.List) -> Expr:
        rows = [row.elts if isinstance(row, ast.List) else [row] for row in node.elts]
        if not rows or not rows[0] or any(len(row) != len(rows[0]) for row in rows):
            raise HebbflowError("a matrix needs rows of one length, and at least one entry")
        entries = [[self.expression(item) for item in row] for row in rows]
        for item, expr in zip(itertools.chain(*rows), itertools.chain(*entries), strict=True):
            if not expr.is_scalar:
                raise self.source.error(item, f"an entry must be a scalar, not {describe(expr.shape)}")
        return op.stack(entries)


def read_expression(
    text: str, names: Mapping[str, Expr], origin: str = "", unknown: Unknown | None = None
) -> Expr:
    """One expression over these names, with the sizes n and m."""
    source = Source(text, origin)
    return Reader(source, names, unknown=unknown).expression(source.expression())


def read_condition(
    text: str, names: Mapping[str, Expr], origin: str = "", unknown: Unknown | None = None
) -> Expr:
    """One condition over these names, with the sizes n and m."""
    source = Source(text, origin)
    return Reader(source, names, unknown=unknown).condition(source.expression())


def typed(name: str, value: object) -> str:
    """A value from Python as the language writes it: 0.1 means one tenth, and 1/3 one third."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"[{', '.join(typed(name, item) for item in value)}]"
    if isinstance(value, float) and math.isfinite(value):
        fraction = Fraction(value).limit_denominator(SIMPLE_DENOMINATOR)
        return str(fraction if float(fraction) == value and abs(value) < SIMPLE_DENOMINATOR else value)
    if isinstance(value, str | Fraction | int):
        return str(value)
    raise HebbflowError(f"{name} needs a finite number, an array of them or a text, not {value!r:.80}")


def _exact(literal: str) -> Fraction:
    mantissa, _, exponent = literal.lower().partition("e")
    if len(literal) > 400 or abs(int(exponent or 0)) > 300:
        raise HebbflowError("this number is past the limits of 400 digits and an exponent of 300")
    return Fraction(Decimal(mantissa)) * Fraction(10) ** int(exponent or 0)


def _is_colon(node: ast.expr) -> bool:
    return isinstance(node, ast.Slice) and node.lower is node.upper is node.step is None
