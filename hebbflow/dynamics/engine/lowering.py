"""From the expression tree to a kernel's instructions. Only its structure and numbers get there, no name."""

from __future__ import annotations

import collections
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from hebbflow.dynamics.engine import elementary, matrices
from hebbflow.dynamics.engine.code import Code
from hebbflow.dynamics.engine.equations import is_masked_outer
from hebbflow.dynamics.engine.integrals import integral
from hebbflow.dynamics.engine.matrices import DIAGONAL, FAR, FULL, Band, Matrix, scalar
from hebbflow.dynamics.engine.values import Index, Real
from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.operations.atoms import checked_index
from hebbflow.symbolic.tree import Expr, Sizes, dimensions, extent, walk

FUSED_DEPTH = 24
"""Levels of the tree that one recipe may span. Python's stack follows it down."""
SHORTEST_RUNNING = 4
"""Columns from which a running sum is cheaper than a triangular product."""

_FUNCTIONS: dict[type, Callable[..., Real]] = {
    op.Pow: elementary.power,
    op.Sqrt: elementary.sqrt,
    op.Exp: elementary.exp,
    op.Log: elementary.log,
    op.Tanh: elementary.tanh,
    op.Abs: abs,
    op.Sign: elementary.sign,
    op.Maximum: elementary.maximum,
}


def lower(
    code: Code,
    exprs: Sequence[Expr],
    sizes: Sizes,
    symbols: Mapping[Expr, Matrix],
    whole: Sequence[Expr] = (),
) -> list[Matrix]:
    """Write the code for these expressions, given a matrix for each symbol.

    Of those in `whole`, the caller will read every entry once, column after column.
    """
    lowering = Lowering(code, exprs, sizes)
    lowering.stream(whole)
    known = dict(symbols)
    lowering.extend(known, exprs)
    return [known[expr] for expr in exprs]


def sample(code: Code, n: int, row: Index) -> Matrix:
    """A row of the input's table, as x in every lane."""
    table = code.array("rows").after(row * n)
    return Matrix(code, n, 1, lambda i, j: code.spread(table[i]), is_stored=True)


class Lowering:
    """With `fuse`, a node that only one other needs part of is never formed whole."""

    def __init__(self, code: Code, exprs: Sequence[Expr], sizes: Sizes, fuse: bool = True) -> None:
        self.code, self.sizes, self.fuse = code, sizes, fuse
        self.streamed: set[Expr] = set()
        nodes = list(walk(*exprs))
        self.uses = collections.Counter([*exprs, *(arg for node in nodes for arg in node.args)])
        parts = (node.args[0] for node in nodes if fuse and _absorbs(node))
        self.absorbed = {part for part in parts if self.uses[part] == 1}

    def stream(self, nodes: Sequence[Expr]) -> None:
        """Note the nodes that are read in order because these are: the terms of their sums."""
        for node in walk(*nodes, skip=lambda node: self.uses[node] > 1 or not _is_combination(node)):
            if self.uses[node] == 1:
                self.streamed.add(node)

    def extend(self, known: dict[Expr, Matrix], exprs: Sequence[Expr]) -> None:
        for node in walk(*exprs, skip=lambda node: node in known or isinstance(node.op, op.Mean)):
            if node not in known and node not in self.absorbed:
                matrix = self._matrix(node, known)
                keep = node.is_scalar or self.uses[node] > 1 or node.depth % FUSED_DEPTH == 0
                known[node] = matrix.stored() if keep else matrix

    def _matrix(self, node: Expr, known: dict[Expr, Matrix]) -> Matrix:
        code, (rows, columns) = self.code, dimensions(node.shape, self.sizes)
        if isinstance(node.op, op.Mean):
            return self._mean(node.args[0], known)
        if isinstance(node.op, op.MatMul):
            return self._product(node, known)
        if node.args and node.args[0] in self.absorbed:
            args = [matrices.product_diagonal(*(known[arg] for arg in node.args[0].args))]
        else:
            args = [known[arg] for arg in node.args]
        if node.op.by_element:
            return self._by_element(node, args)
        a = args[0] if args else scalar(code, 0.0)
        match node.op:
            case op.Number(value):
                return scalar(code, float(value))
            case op.Zeros() | op.Ones() | op.Eye():
                fill, band = float(not op.is_zero(node)), DIAGONAL if node.is_diagonal else FULL
                return Matrix(code, rows, columns, lambda i, j: fill, band, is_stored=True)
            case op.Transpose():
                return a.T
            case op.Mask():
                return a.masked(_band(node.op))
            case op.Diag():
                return replace(a, columns=rows, entry=lambda i, j: a[i, 0], band=DIAGONAL)
            case op.Diagonal():
                return replace(a, columns=1, entry=lambda i, j: a[i, i], band=FULL, by_rows=False)
            case op.Inv():
                return matrices.solve(a, Matrix(code, rows, rows, lambda i, j: 1.0, DIAGONAL))
            case op.Trace():
                return scalar(code, a.masked(DIAGONAL).total())
            case op.Sum():
                return scalar(code, a.total())
            case op.Norm():
                squares = replace(a, entry=lambda i, j: elementary.power(code.spread(a.entry(i, j)), 2))
                return scalar(code, elementary.sqrt(code.spread(squares.total())))
            case op.Entry(i, j):
                return scalar(code, a[checked_index(i, a.rows), checked_index(j, a.columns)])
            case op.Stack():
                return matrices.stacked(code, rows, columns, [arg[0, 0] for arg in args])
        raise HebbflowError(f"{node} is not a number that a run can use")

    def _product(self, node: Expr, known: dict[Expr, Matrix]) -> Matrix:
        left, right = node.args
        if left in self.absorbed:
            return matrices.solve(known[left.args[0]], known[right])
        if self.fuse and extent(left.shape[1], self.sizes) >= SHORTEST_RUNNING:
            if is_masked_outer(right):
                u, v = (known[arg] for arg in right.args[0].args)
                band = _band(right.op)
                if node in self.streamed and right.is_square and band in ((0, FAR), (1, FAR)):
                    return matrices.streamed_product(known[left], u, v.T, is_strict=band[0] == 1)
                return matrices.running_product(known[left], u, v.T, band)
            if is_masked_outer(left):
                u, v = (known[arg] for arg in left.args[0].args)
                low, high = _band(left.op)
                return matrices.running_product(known[right].T, v.T, u, (-high, -low)).T
        return matrices.product(known[left], known[right])

    def _by_element(self, node: Expr, args: Sequence[Matrix]) -> Matrix:
        code, (rows, columns) = self.code, dimensions(node.shape, self.sizes)
        if isinstance(node.op, op.Div) and node.args[1].is_scalar and not node.args[0].is_scalar:
            return args[0].times(1 / code.spread(args[1][0, 0]))  # one division, not one an entry
        args = [
            Matrix(code, rows, columns, lambda i, j, value=a[0, 0]: value) if arg.is_scalar else a  # type: ignore[misc]
            for arg, a in zip(node.args, args, strict=True)
        ]
        band = FULL
        function: Callable[..., Real]
        match node.op:
            case op.Add():
                band = matrices.covering(*(a.band for a in args))
                function = lambda *terms: functools.reduce(operator.add, terms)  # noqa: E731
            case op.Mul():
                band, function = matrices.common(*(a.band for a in args)), operator.mul
            case op.Div():
                function = lambda a, b: a / code.spread(b)  # noqa: E731
            case op.Quadrature():
                function = functools.partial(integral, code, node.op, self._scalar)
            case other:
                function = lambda a, *rest: _FUNCTIONS[type(other)](code.spread(a), *rest)  # noqa: E731

        def entry(i: Index, j: Index) -> Real:
            inside = (matrices.covering(a.band, band) == a.band for a in args)
            return function(*(a.entry(i, j) if ok else a[i, j] for a, ok in zip(args, inside, strict=True)))

        return Matrix(code, rows, columns, entry, band)

    def _scalar(self, expr: Expr, values: Mapping[Expr, Real]) -> Real:
        symbols = {symbol: scalar(self.code, value) for symbol, value in values.items()}
        return lower(self.code, [expr], self.sizes, symbols)[0][0, 0]

    def _mean(self, body: Expr, known: dict[Expr, Matrix]) -> Matrix:
        """The weighted sum over the table's rows. What does not depend on x is computed before it."""
        code, (rows, columns) = self.code, dimensions(body.shape, self.sizes)
        fixed = [node for node in walk(body, skip=_is_fixed) if _is_fixed(node)]
        self.absorbed -= set(fixed)
        self.extend(known, fixed)
        sums = code.buffer(rows * columns)
        for index in code.range(0, rows * columns):
            sums[index] = 0.0
        for row in code.loop(0, code.integer("row count"), can_cancel=True):
            inner = {**known, op.X: sample(code, self.sizes["n"], row)}
            self.extend(inner, [body])
            weight = code.spread(code.array("probabilities")[row])
            for i, j in inner[body].indices():
                sums[j * rows + i] += weight * inner[body].entry(i, j)
        return matrices.in_memory(code, rows, columns, sums)


def _absorbs(node: Expr) -> bool:
    """Whether a node needs less than the whole of its first argument: inv(A) @ B, and diag(A @ B)."""
    if isinstance(node.op, op.MatMul):
        return isinstance(node.args[0].op, op.Inv)
    on_diagonal = isinstance(node.op, op.Diagonal | op.Trace) or node.op == op.Mask(0, 0)
    if not on_diagonal or not isinstance(node.args[0].op, op.MatMul):
        return False
    return not isinstance(node.args[0].args[0].op, op.Inv)


def _is_combination(node: Expr) -> bool:
    """Whether a matrix is a sum of others, or a multiple of one."""
    is_multiple = isinstance(node.op, op.Mul) and node.args[0].is_scalar
    return not node.is_scalar and (is_multiple or isinstance(node.op, op.Add))


def _band(mask: object) -> Band:
    assert isinstance(mask, op.Mask)
    low, high = -FAR if mask.low is None else mask.low, FAR if mask.high is None else mask.high
    return min(max(low, -FAR), FAR - 1), max(min(high, FAR), 1 - FAR)


def _is_fixed(node: Expr) -> bool:
    return "x" not in node.symbols
