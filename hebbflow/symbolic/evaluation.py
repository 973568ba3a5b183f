"""The value of expressions, in floating point and exactly, by interpreting the tree."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from hebbflow.errors import HebbflowError, require_memory
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.operations import Exp, MatMul, Mean, Mul, Pow, Symbol, X, mean, symbol, transpose
from hebbflow.symbolic.tree import Array, Expr, Sizes, dimensions, substitute, walk

Rows = tuple[Array, Array]
"""Samples (count, n) and their probabilities (count,)."""

CHUNK = 2**19
"""Numbers in the largest array while a mean is taken over rows."""
SYMBOLIC_SIZE_LIMIT = 32
POWER_LIMIT = 5000
"""The degree of an exact power. Sixteen bits of a number count as one."""
INPUT_MEAN = symbol("E(x)", Kind.general(X.shape))


class Program:
    """Expressions made ready for NumPy. Values are arrays (..., rows, columns), batch axes in front.

    What depends only on `constants` is computed once. `rows` are what E(...) averages over.
    Overflow and invalid operations give inf and NaN without a warning.
    """

    def __init__(
        self,
        exprs: Sequence[Expr],
        sizes: Sizes,
        constants: Mapping[str, Array] | None = None,
        rows: Rows | None = None,
    ) -> None:
        constants = constants or {}
        slots: dict[Expr, int] = {}
        self._values: list[Any] = []
        self._inputs: list[tuple[int, str]] = []
        self._steps: list[tuple[int, Callable[..., Array], list[int]]] = []
        self.largest = 1
        """Entries in the largest matrix that one member of a batch needs."""
        for node in _nodes(exprs):
            slot = slots[node] = len(slots)
            self._values.append(None)
            entries = math.prod(dimensions(node.shape, sizes))
            require_memory(entries, "one of the matrices", "use smaller sizes")
            if isinstance(node.op, Symbol):
                if node.op.name in constants:
                    self._values[slot] = constants[node.op.name]
                else:
                    self._inputs.append((slot, node.op.name))
                    self.largest = max(self.largest, entries)
                continue
            is_mean = isinstance(node.op, Mean)
            function = _RowMean(node, sizes, rows) if is_mean else node.op.numpy(node, sizes)
            args = [slots[arg] for arg in _operands(node)]
            if all(self._values[arg] is not None for arg in args):
                with np.errstate(all="ignore"):
                    self._values[slot] = function(*(self._values[arg] for arg in args))
            else:
                self._steps.append((slot, function, args))
                self.largest = max(self.largest, entries)
        self._outputs = [slots[expr] for expr in exprs]

    @np.errstate(all="ignore")
    def __call__(self, values: Mapping[str, Array]) -> list[Array]:
        """The expressions' values. One that depends on no batch has no batch axes."""
        slots = self._values.copy()
        for slot, name in self._inputs:
            slots[slot] = values[name]
        for slot, function, args in self._steps:
            if len(args) == 2:
                slots[slot] = function(slots[args[0]], slots[args[1]])
            else:
                slots[slot] = function(*[slots[arg] for arg in args])
        return [slots[slot] for slot in self._outputs]


def exact(exprs: Sequence[Expr], sizes: Sizes, values: Mapping[str, Any]) -> list[Any]:
    """The expressions as SymPy matrices, given each symbol as a SymPy matrix, or an array of exact numbers.

    The inverse of a singular matrix raises ZeroDivisionError; a quotient by zero gives SymPy's zoo or nan.
    """
    import sympy

    as_sympy = np.frompyfunc(lambda v: sympy.Rational(v) if isinstance(v, int | Fraction) else v, 1, 1)
    done: dict[Expr, Array] = {}
    for node in walk(*exprs, skip=lambda node: isinstance(node.op, Mean)):
        if isinstance(node.op, Symbol):
            value = np.array(values[node.op.name], object).reshape(dimensions(node.shape, sizes))
        else:
            args = [done[arg] for arg in node.args if arg in done]
            if isinstance(node.op, Pow | Exp) and _degree_of_power(*args) > POWER_LIMIT:
                raise HebbflowError(f"a power is past the limit of degree {POWER_LIMIT} for exact algebra")
            value = node.op.sympy(node, sizes, *args)
        done[node] = as_sympy(value)
    return [sympy.ImmutableDenseMatrix(done[expr].tolist()) for expr in exprs]


def _degree_of_power(*args: Array) -> Any:
    """A bound, found before the power is taken: no time limit can interrupt one power of an integer."""
    import sympy

    *base, exponent = (sympy.Tuple(*arg.flat) for arg in args)
    if not base and not exponent.has(sympy.log):  # exp(k log(a)) is a**k
        return 0
    numbers, powers = (sympy.Tuple(*base).atoms(kind) for kind in (sympy.Rational, sympy.Pow))
    degrees = [(number.p * number.q).bit_length() // 16 for number in numbers]
    degrees += [abs(power.exp) for power in powers if power.exp.is_Rational]
    return max([1, *degrees]) * max(map(abs, exponent.atoms(sympy.Rational)), default=1)


def in_symbols(exprs: Sequence[Expr], sizes: Sizes) -> list[Any]:
    """The expressions as SymPy matrices, with a real symbol for each free entry, and E(x)[i] for the mean."""
    import sympy

    if not all(isinstance(size, int) and 1 <= size <= SYMBOLIC_SIZE_LIMIT for size in sizes.values()):
        raise HebbflowError(f"sizes run from 1 to {SYMBOLIC_SIZE_LIMIT} for matrices of symbols")
    exprs = [substitute(expr, {mean(X): INPUT_MEAN}) for expr in exprs]
    values = {}
    for node in walk(*exprs):
        if isinstance(node.op, Symbol):
            labels = node.op.kind.labels(node.op.name, sizes)
            values[node.op.name] = node.op.kind.fill(
                np.array([sympy.Symbol(label, real=True) for label in labels], object), sizes
            )
    return exact(exprs, sizes, values)


def _operands(node: Expr) -> Sequence[Expr]:
    """What must be known before a node is computed. For a mean, that is its largest parts without x."""
    if not isinstance(node.op, Mean):
        return node.args
    return [part for part in walk(*node.args, skip=_is_fixed) if _is_fixed(part)]


def _is_fixed(node: Expr) -> bool:
    return "x" not in node.symbols


def _nodes(exprs: Sequence[Expr]) -> list[Expr]:
    """The nodes that are computed outside any mean, operands first."""
    nodes: dict[Expr, None] = {}
    for node in walk(*exprs, skip=lambda node: isinstance(node.op, Mean)):
        if isinstance(node.op, Mean):
            nodes.update(dict.fromkeys(_nodes(_operands(node))))
        nodes[node] = None
    return list(nodes)


class _RowMean:
    """E(...) over rows, which lie along a new first axis, a chunk at a time."""

    def __init__(self, node: Expr, sizes: Sizes, rows: Rows | None) -> None:
        if rows is None:
            raise HebbflowError(f"{node} needs samples to average over")
        self._rows = rows
        operands = _operands(node)
        self._names = [f"operand {index}" for index in range(len(operands))]
        stand_ins = [
            symbol(name, Kind.general(part.shape)) for name, part in zip(self._names, operands, strict=True)
        ]
        body = node.args[0]
        # The mean of a column times a row is one matrix product.
        factors = body.args
        if isinstance(body.op, Mul) and factors[0].is_scalar and body.shape[1] == 1:
            factors = factors[::-1]
        elif not (isinstance(body.op, MatMul) and factors[0].shape[1] == 1):
            factors = (body,)
        if any(map(_is_fixed, factors)):
            factors = (body,)
        replacements = {
            part: new for part, new in zip(operands, stand_ins, strict=True) if part.args or part.symbols
        }
        parts = [substitute(factor, replacements) for factor in factors]
        self._program = Program([parts[0], *map(transpose, parts[1:]), X], sizes)

    def __call__(self, *operands: Array) -> Array:
        samples, probabilities = self._rows
        batch = np.broadcast_shapes(*(operand.shape[:-2] for operand in operands))
        values = dict(zip(self._names, operands, strict=True))
        step = max(1, CHUNK // max(1, math.prod(batch) * self._program.largest))
        total: Any = 0.0
        for start in range(0, len(samples), step):
            chunk, weights = samples[start : start + step], probabilities[start : start + step]
            values["x"] = chunk.reshape(len(chunk), *[1] * len(batch), -1, 1)
            *factors, _ = self._program(values)
            if len(factors) == 1:
                total = total + np.tensordot(weights, factors[0], 1)
            else:
                left, right = (np.moveaxis(factor[..., 0], 0, -1) for factor in factors)
                total = total + left @ (right * weights).mT
        return np.asarray(total)
