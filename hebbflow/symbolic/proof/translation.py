"""From the expression tree to the normal form."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from fractions import Fraction

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.ordering import factors
from hebbflow.symbolic.proof import functions
from hebbflow.symbolic.proof.inverses import inverse
from hebbflow.symbolic.proof.monomials import (
    DELTA,
    FIXED,
    FREE,
    SIZE,
    SUMMED,
    Atom,
    Index,
    atom,
    bracket,
    indices,
)
from hebbflow.symbolic.proof.polynomials import ONE, ZERO, Polynomial, axes, band, entry, term, total
from hebbflow.symbolic.proof.theory import Theory
from hebbflow.symbolic.tree import Expr, Operation, Shape, substitute, walk

_HALF = Fraction(1, 2)
_DRAWN = op.symbol("x inside E", Kind.of("vector", "n"))
"""The variable that E(...) averages over, which is not the x of the line around it."""

_BY_ELEMENT: dict[type[Operation], Callable[[Theory, Polynomial], Polynomial]] = {
    op.Abs: functions.absolute,
    op.Sign: functions.sign,
    op.Exp: functions.exp,
    op.Log: functions.log,
    op.Tanh: functions.tanh,
}


class Translator:
    """Gives an expression's entry (i, j), and tells the theory what the kinds and functions imply."""

    def __init__(self) -> None:
        self.theory = Theory()
        self.atoms: dict[Hashable, Atom] = {}
        self._done: dict[Expr, Polynomial] = {}

    def __call__(self, expr: Expr) -> Polynomial:
        for node in walk(expr, skip=lambda node: node in self._done or isinstance(node.op, op.Mean | op.Inv)):
            if node not in self._done:
                self._done[node] = self._node(node)
        return self._done[expr]

    def forget(self) -> None:
        """Translate afresh from now on, with the signs that have been learned since."""
        self._done.clear()

    def _node(self, node: Expr) -> Polynomial:
        theory, (i, j) = self.theory, axes(*node.shape)
        if isinstance(node.op, op.Inv):
            return self._inverse(node.args[0])
        if isinstance(node.op, op.Mean):
            closed = {inner: inner for inner in walk(*node.args) if isinstance(inner.op, op.Mean)}
            return self._mean(self(substitute(node.args[0], {**closed, op.X: _DRAWN})))
        args = [self._done[arg] for arg in node.args]
        row, column = axes(*node.args[0].shape) if args else (i, j)
        match node.op:
            case op.Number(value):
                return ONE.scaled(value)
            case op.SizeOf(name):
                return entry(SIZE, (FIXED, 0, name))
            case op.Symbol(kind=kind):
                return self._symbol(node, kind.name)
            case op.Zeros():
                return ZERO
            case op.Ones():
                return ONE
            case op.Eye():
                return entry(DELTA, i, j)
            case op.Arange():
                return entry(bracket(1), (SUMMED, 0, i[2]), i)  # i is the number of indices below it
            case op.Unit(index=index):
                return entry(DELTA, i, _fixed(i, index))
            case op.Stack(columns=columns):
                return total(
                    value * entry(DELTA, i, _fixed(i, k // columns)) * entry(DELTA, j, _fixed(j, k % columns))
                    for k, value in enumerate(args)
                )
            case op.Entry(row=r, column=c):
                return _placed(args[0], {row: _fixed(row, r), column: _fixed(column, c)})
            case op.Add():
                return total(args)
            case op.Mul():
                return math.prod(args[1:], start=args[0])
            case op.Div():
                return args[0] * functions.power(theory, args[1], -1)
            case op.Pow() if (exponent := args[1].number) is not None:
                return functions.power(theory, args[0], exponent)
            case op.Pow() if theory.is_positive(args[0]):
                return functions.exp(theory, args[1] * functions.log(theory, args[0]))
            case op.MatMul():
                return args[0].times(args[1], column[2])
            case op.Transpose():
                return args[0].transposed
            case op.Mask(low, high):
                return args[0] * band(i, j, low, high)
            case op.Diag():
                return args[0] * entry(DELTA, i, j)
            case op.Diagonal():
                return args[0].at({column: row})
            case op.Trace():
                return args[0].at(dict.fromkeys((row, column), (SUMMED, -1, row[2])))
            case op.Sum():
                return _summed(args[0], row, column)
            case op.Norm():
                return functions.power(theory, _summed(args[0] ** 2, row, column), _HALF)
            case op.Sqrt():
                return functions.power(theory, args[0], _HALF)
            case op.Maximum():
                return (args[0] + args[1] + functions.absolute(theory, args[0] - args[1])).scaled(_HALF)
            case function if type(function) in _BY_ELEMENT:
                return _BY_ELEMENT[type(function)](theory, args[0])
        return self._opaque(node, node.shape, random=bool(_DRAWN.symbols & node.symbols))

    def _opaque(self, key: Hashable, shape: Shape, **properties: bool) -> Polynomial:
        at = [index for index in axes(*shape) if index[0] == FREE]
        return entry(self._atom(key, weight=20 if at else 6, **properties), *at)

    def _atom(self, key: Hashable, **properties: object) -> Atom:
        if key not in self.atoms:
            self.atoms[key] = atom(**properties)
        return self.atoms[key]

    def _symbol(self, node: Expr, kind: str) -> Polynomial:
        (i, j), (rows, columns) = axes(*node.shape), node.shape
        if kind == "diagonal":
            return self._opaque(node, (rows, 1)) * entry(DELTA, i, j)
        symmetric = kind in ("symmetric", "hollow_symmetric")
        value = self._opaque(node, node.shape, symmetric=symmetric, random=node is _DRAWN)
        if node is op.Q:
            self.theory.semidefinite = self.atoms[node]
        elif kind == "strictly_lower":
            self.theory.know_zero(value - value * band(i, j, None, -1))
        elif kind == "hollow_symmetric":
            self.theory.know_zero(value * entry(DELTA, i, j))
        elif kind == "orthonormal":
            self.theory.know_zero(value.transposed.times(value, i[2]) - entry(DELTA, *axes(columns, columns)))
            if rows == columns:
                self.theory.know_zero(value.times(value.transposed, j[2]) - entry(DELTA, i, j))
        return value

    def _inverse(self, matrix: Expr) -> Polynomial:
        """A product is invertible only if its scalar and square factors are, so it is split into them."""
        size = str(matrix.shape[0])
        if isinstance(matrix.op, op.Inv):
            self(matrix)
            return self(matrix.args[0])
        if isinstance(matrix.op, op.Transpose):
            return self(op.inv(matrix.args[0])).transposed
        if isinstance(matrix.op, op.Mul) and matrix.args[0].is_scalar:
            return self(op.div(op.inv(matrix.args[1]), matrix.args[0]))
        if isinstance(matrix.op, op.Div) and matrix.args[1].is_scalar:
            self(matrix)
            return self(op.mul(matrix.args[1], op.inv(matrix.args[0])))
        chain = factors(matrix)
        for cut in range(1, len(chain)):
            if chain[cut].shape[0] == matrix.shape[0]:
                return self(op.matmul(op.inv(op.matmul(*chain[cut:])), op.inv(op.matmul(*chain[:cut]))))
        return inverse(self.theory, self(matrix), size)

    def _mean(self, body: Polynomial) -> Polynomial:
        """An average with no closed form is linear, and passes every factor that does not depend on x."""
        terms = []
        for monomial, value in body.terms.items():
            varying = sorted((f for f in monomial if f[0].random), key=lambda f: (f[0], f[2]))
            steady = [factor for factor in monomial if not factor[0].random]
            at = list(dict.fromkeys(index for _, own, _ in varying for index in own))
            key = tuple((base, tuple(map(at.index, own)), power) for base, own, power in varying)
            averaged = [(self._atom(key), tuple(at), 1)] if varying else []
            terms.append(term([*steady, *averaged], value, indices(monomial, SUMMED)))
        return total(terms)


def _fixed(axis: Index, position: int) -> Index:
    return FIXED, position, axis[2]


def _placed(polynomial: Polynomial, mapping: dict[Index, Index]) -> Polynomial:
    return polynomial.at({index: image for index, image in mapping.items() if index[0] == FREE})


def _summed(polynomial: Polynomial, *over: Index) -> Polynomial:
    return _placed(polynomial, {index: (SUMMED, -1 - index[1], index[2]) for index in over})
