"""Gaussian means that have a closed form: those of sign, abs and maximum(y, 0), times powers of y."""

from __future__ import annotations

import math
from fractions import Fraction

import sympy

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.evaluation import exact
from hebbflow.symbolic.tree import Expr

MEAN_SIZE = sympy.Symbol(repr(math.sqrt(2 / math.pi)))
"""E|z| for a standard normal z. The language has no pi, so its digits are its name."""


def integrated(node: Expr) -> Expr:
    """A Quadrature in closed form, if its body is a polynomial on each side of 0. Else the node itself."""
    if not isinstance(node.op, op.Quadrature) or node.op.variables != 1 or node.op.along is not None:
        return node
    variance, *constants = node.args
    size, unknowns = sympy.Dummy(positive=True), sympy.symbols(f"p:{len(constants)}")
    values = {unknown.name: unknown for unknown in unknowns}
    sides = [exact([node.op.body], {}, {"u": side * size, **values})[0][0] for side in (1, -1)]
    trees = dict(zip(unknowns, constants, strict=True))
    terms = []
    for term in sympy.Add.make_args(sympy.expand((sides[0] + sides[1]) / 2)):
        c, monomial = term.as_coeff_Mul()
        powers = {base: power for base, power in monomial.as_powers_dict().items() if base != 1}
        k = powers.pop(size, sympy.S.Zero)
        if powers.keys() - trees.keys() or not all(p.is_Integer for p in (k, *powers.values())) or k < 0:
            return node
        # E|u|^k = (k - 1)!! variance^(k/2), times E|z| if k is odd
        bases = [(variance, Fraction(int(k), 2)), (op.symbol(MEAN_SIZE.name), Fraction(int(k) % 2))]
        bases += [(trees[base], Fraction(int(power))) for base, power in powers.items()]
        number = op.number(Fraction(c.p, c.q) * math.prod(range(k - 1, 0, -2)))
        terms.append(op.mul(number, *(op.power(base, op.number(power)) for base, power in bases)))
    return op.broadcast(op.add(*terms), node.shape)
