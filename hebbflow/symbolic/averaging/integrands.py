"""The part of a term that is no polynomial, as a scalar function of one or two normal variables."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging.degrees import degree
from hebbflow.symbolic.averaging.networks import Factor, Index, NotAveraged, at
from hebbflow.symbolic.averaging.smoothness import smooth_derivative, switches
from hebbflow.symbolic.averaging.symmetry import is_odd, piecewise_mean
from hebbflow.symbolic.averaging.terms import Leg, affine
from hebbflow.symbolic.derivative import derivative
from hebbflow.symbolic.ordering import product
from hebbflow.symbolic.tree import Expr, substitute, walk

VARIANCE_FLOOR = op.number(Fraction(1, 10**100))
"""Added to a variance in numerical work, so that the quotients by it have their limits at the origin."""


def covariance(a: Leg, b: Leg) -> Factor:
    return Factor(product(a.loading, op.Q, op.transpose(b.loading)), a.at, b.at)


class Integrand:
    """The product of curved factors, over the symbols u, v (its `legs`) and p0, p1, ... (its constants)."""

    def __init__(self, curved: Sequence[Factor]) -> None:
        self.legs: list[Leg] = []
        self._constants: list[Factor] = []
        self._scalars: dict[Factor, Expr] = {}
        self.body = op.mul(*(self._scalar(factor) for factor in curved))
        self._indices = list(dict.fromkeys(index for factor in curved for index in factor.indices))
        if len(self._indices) > 2:
            raise NotAveraged("it needs an integral over more than two outputs")
        if len(self.legs) > 1 and switches(self.body, corners_only=True):
            raise NotAveraged("it needs a double integral across a corner away from 0")

    def absorb(self, legs: Sequence[Leg]) -> list[Leg]:
        """Take in the legs that are the integrand's own variables, and return the others."""
        own = [op.NORMALS[self.legs.index(leg)] for leg in legs if leg in self.legs]
        self.body = op.mul(*own, self.body)
        return [leg for leg in legs if leg not in self.legs]

    def mean(self, orders: Sequence[int], numeric: bool) -> Factor:
        """The mean of the body's derivative of these orders: an E(...), or else its Quadrature."""
        body = self.body
        variances = [self._variance(leg, numeric) for leg in self.legs]
        for variable, variance, order in zip(op.NORMALS, variances, orders, strict=False):
            while order and (slope := smooth_derivative(body, variable)) is not None:
                body, order = slope, order - 1
            if order and len(self.legs) > 1:
                raise NotAveraged("it needs the derivative of a jump under a double integral")
            # Across a jump, E[g'(u)] = E[g(u) u/variance], and so on by Hermite's polynomials.
            hermite = op.ONE
            for _ in range(order):
                score = op.div(variable, self._constant(variance))
                hermite = op.sub(op.mul(score, hermite), derivative(hermite, variable))
            body = op.mul(body, hermite)
            if order and is_odd(body):  # near the origin its rounding would be divided by the variance
                body = op.ZERO
        if not numeric:
            return Factor(self._by_symmetry(body, variances) or op.mean(self._in_x(body)), *self._indices)
        moments = [self._spread(variance) for variance in variances]
        if len(moments) == 2:
            moments.append(op.div(self._spread(covariance(*self.legs)), op.sqrt(op.mul(*moments))))
        integral = op.Quadrature(body, len(self.legs)).build(*moments, *map(self._spread, self._constants))
        return at(integral, *self._axes())

    def _by_symmetry(self, body: Expr, variances: Sequence[Factor]) -> Expr | None:
        if is_odd(body):
            return self._in_x(op.ZERO)
        if len(variances) > 1 or not (parts := piecewise_mean(body, self._constant(variances[0]))):
            return None
        size = op.mean(self._in_x(op.absolute(op.NORMALS[0])))
        return op.add(self._in_x(parts[0]), op.mul(self._in_x(parts[1]), size))

    def _variance(self, leg: Leg, numeric: bool) -> Factor:
        variance = covariance(leg, leg).oriented(leg.at)
        return Factor(op.add(variance, VARIANCE_FLOOR) if numeric else variance, leg.at)

    def _axes(self) -> tuple[Index | None, Index | None]:
        row, column, *_ = (*self._indices, None, None)
        return row, column

    def _scalar(self, factor: Factor) -> Expr:
        if factor not in self._scalars:
            self._scalars[factor] = self._read(*factor)
        return self._scalars[factor]

    def _read(self, expr: Expr, i: Index | None, j: Index | None) -> Expr:
        if "x" not in expr.symbols:
            return expr if op.value_of(expr) is not None else self._constant(Factor(expr, i, j))
        if isinstance(expr.op, op.Transpose):
            return self._scalar(at(expr.args[0], j, i))
        if isinstance(expr.op, op.MatMul) and expr.args[0].shape[1] == 1:
            return op.mul(*(self._scalar(at(arg, i, j)) for arg in expr.args))
        is_leg = 1 in expr.shape and degree(expr) == 1
        # 2 y and y - theta keep y as their variable; a sum of two maps of x is a new one.
        if expr.op.by_element and not (is_leg and _mixes(expr)):
            return expr.op.build(*(self._scalar(at(arg, i, j)) for arg in expr.args))
        if not is_leg:
            raise NotAveraged("it has a function of more than single outputs")
        loading, offset = affine(expr if j is None else op.transpose(expr))
        leg = Leg(loading, i or j)
        if leg not in self.legs:
            self.legs.append(leg)
        if len(self.legs) > len(op.NORMALS):
            raise NotAveraged("it needs an integral over more than two outputs")
        shift = op.ZERO if op.is_zero(offset) else self._constant(Factor(offset, leg.at))
        return op.add(op.NORMALS[self.legs.index(leg)], shift)

    def _constant(self, factor: Factor) -> Expr:
        if factor not in self._constants:
            self._constants.append(factor)
        return op.symbol(f"p{self._constants.index(factor)}")

    def _spread(self, factor: Factor) -> Expr:
        """A factor in the shape of the integrand's indices. A scalar stays one."""
        if not factor.indices:
            return factor.expr
        row, column = self._axes()
        if row is None or column is None or len(factor.indices) == 2:
            return factor.oriented(row)
        if factor.indices == (row,):
            return op.matmul(factor.oriented(row), op.ones((1, column.size)))
        return op.matmul(op.ones((row.size, 1)), op.transpose(factor.oriented(column)))

    def _in_x(self, body: Expr) -> Expr:
        """The body as a matrix expression in x."""
        parts = {op.symbol(f"p{number}"): factor for number, factor in enumerate(self._constants)}
        for variable, leg in zip(op.NORMALS, self.legs, strict=False):
            parts[variable] = Factor(op.matmul(leg.loading, op.X), leg.at)
        columns = {
            name: part.oriented(part.indices[0]) if part.indices else part.expr
            for name, part in parts.items()
        }

        def written(node: Expr) -> Factor:
            """What runs along one index stays a column: the language has no exp or root of a full matrix."""
            along = {index for inner in walk(node) if inner in parts for index in parts[inner].indices}
            if len(along) < 2:
                return Factor(substitute(node, columns), *along)
            if node in parts:
                return parts[node]
            if (count := op.natural_exponent(node)) is not None:
                return Factor(op.mul(*[self._spread(written(node.args[0]))] * count), *self._indices)
            args = [written(arg) for arg in node.args]
            if isinstance(node.op, op.Mul) and all(len(arg.indices) == 1 for arg in args):
                left, right = sorted(args, key=lambda arg: self._indices.index(arg.indices[0]))
                return Factor(op.matmul(left.expr, op.transpose(right.expr)), *self._indices)
            spread = [self._spread(arg) for arg in args]
            if isinstance(node.op, op.Add | op.Div):  # nor has it a scalar plus a matrix, or over one
                spread = [op.broadcast(arg, shape) for arg in spread]
            return Factor(node.op.build(*spread), *self._indices)

        row, column = self._axes()
        shape = (row.size if row else 1, column.size if column else 1)
        return op.broadcast(self._spread(written(body)), shape)


def _mixes(expr: Expr) -> bool:
    """Whether an expression of degree 1 combines more than one map of x."""

    def is_leaf(node: Expr) -> bool:
        return not node.op.by_element

    return sum(is_leaf(node) and "x" in node.symbols for node in walk(expr, skip=is_leaf)) > 1
