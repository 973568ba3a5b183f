"""The typed expression tree that rules, derivations, rates and conditions share."""

from __future__ import annotations

import enum
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = Any

Size = int | str
Shape = tuple[Size, Size]
Sizes = Mapping[str, int]
SCALAR: Shape = (1, 1)


class Level(enum.IntEnum):
    """How tightly a printed form binds."""

    OR = enum.auto()
    AND = enum.auto()
    NOT = enum.auto()
    COMPARISON = enum.auto()
    SUM = enum.auto()
    PRODUCT = enum.auto()
    POWER = enum.auto()
    ATOM = enum.auto()


Printed = tuple[str, Level]
Printer = Callable[["Expr", Level], str]
"""Prints an expression, in brackets if it binds less tightly than the level."""


@dataclass(frozen=True)
class Operation:
    """One operation of the language: its shape, its derivative, and its NumPy, SymPy and printed forms.

    Values are arrays (..., rows, columns), with any batch axes in front.
    """

    by_element: ClassVar[bool] = False

    def shape(self, *args: Expr) -> Shape:
        raise NotImplementedError

    def is_diagonal(self, *args: Expr) -> bool:
        """Whether the structure alone shows that the result is a diagonal matrix."""
        return False

    def symbols(self, *args: Expr) -> frozenset[str]:
        return frozenset().union(*(arg.symbols for arg in args))

    def build(self, *args: Expr) -> Expr:
        """The operation applied to these arguments, with zeros, ones and numbers folded."""
        return Expr(self, args)

    def tangent(self, node: Expr, *d: Expr) -> Expr:
        """The node's derivative, given those of its arguments. This one serves linear operations."""
        return self.build(*d)

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        raise NotImplementedError

    def sympy(self, node: Expr, sizes: Sizes, *values: Array) -> Array:
        """The value on arrays of SymPy expressions. NumPy's form serves where it only adds and multiplies."""
        return self.numpy(node, sizes)(*values)

    def text(self, p: Printer, *args: Expr) -> Printed:
        raise NotImplementedError

    def paper(self, p: Printer, *args: Expr) -> Printed:
        """Plain text in a paper's notation."""
        return self.text(p, *args)

    def latex(self, p: Printer, *args: Expr) -> Printed:
        raise NotImplementedError


class Expr:
    """A node of the tree. Equal expressions are one object, so a shared part is computed once."""

    __slots__ = ("__weakref__", "args", "depth", "is_diagonal", "length", "op", "shape", "symbols")
    _interned: ClassVar[MutableMapping[object, Expr]] = weakref.WeakValueDictionary()
    _lock: ClassVar[threading.Lock] = threading.Lock()

    op: Operation
    args: tuple[Expr, ...]
    shape: Shape
    is_diagonal: bool
    symbols: frozenset[str]
    """The names that the value depends on. An average does not depend on x."""
    depth: int
    length: int
    """The number of nodes once shared parts are written out."""

    def __new__(cls, op: Operation, args: tuple[Expr, ...] = ()) -> Expr:
        if (known := cls._interned.get((op, args))) is not None:
            return known
        node = super().__new__(cls)
        node.op, node.args, node.shape = op, args, op.shape(*args)
        node.is_diagonal = node.is_square and op.is_diagonal(*args)
        node.symbols = op.symbols(*args)
        node.depth = 1 + max((arg.depth for arg in args), default=0)
        node.length = 1 + sum(arg.length for arg in args)
        with cls._lock:
            return cls._interned.setdefault((op, args), node)

    @property
    def is_scalar(self) -> bool:
        return self.shape == SCALAR

    @property
    def is_square(self) -> bool:
        """Whether this is a square matrix, which a scalar is not."""
        return self.shape[0] == self.shape[1] != 1

    def __reduce__(self) -> tuple[type[Expr], tuple[Operation, tuple[Expr, ...]]]:
        return Expr, (self.op, self.args)

    def __repr__(self) -> str:
        from hebbflow.symbolic.printing import text

        return text(self)


def walk(*roots: Expr, skip: Callable[[Expr], bool] | None = None) -> Iterator[Expr]:
    """Each node once, arguments first. The arguments of a node that `skip` picks are left out."""
    seen: set[Expr] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            if not (skip and skip(node)):
                stack.extend((arg, False) for arg in reversed(node.args))


def rebuild(node: Expr, args: tuple[Expr, ...]) -> Expr:
    return node if args == node.args else node.op.build(*args)


def rewrite(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every node, from the leaves up."""
    done: dict[Expr, Expr] = {}
    for node in walk(expr):
        done[node] = change(rebuild(node, tuple(done[arg] for arg in node.args)))
    return done[expr]


def substitute(expr: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """Replace these nodes, all at once."""
    done = dict(replacements)
    for node in walk(expr, skip=replacements.__contains__):
        if node not in done:
            done[node] = rebuild(node, tuple(done[arg] for arg in node.args))
    return done[expr]


def contains(expr: Expr, *kinds: type[Operation]) -> bool:
    return any(isinstance(node.op, kinds) for node in walk(expr))


def extent(size: Size, sizes: Sizes) -> int:
    return sizes[size] if isinstance(size, str) else size


def dimensions(shape: Shape, sizes: Sizes) -> tuple[int, int]:
    return extent(shape[0], sizes), extent(shape[1], sizes)


def describe(shape: Shape) -> str:
    """A shape as an error message gives it."""
    return "a scalar" if shape == SCALAR else f"{shape[0]} x {shape[1]}"
