"""Rational functions of the parameters and of a tower of radicals: normal form, factors and zeros."""

from __future__ import annotations

import functools
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy
from sympy.polys.fields import FracField
from sympy.polys.rings import PolyRing

Scalar: TypeAlias = Any
"""A SymPy expression."""


class NoClosedForm(Exception):
    """The derivation cannot go on. The message says why."""


@dataclass(frozen=True)
class Radical:
    """`symbol**degree == radicand`. In a tower, a radicand may hold the radicals before it."""

    symbol: Scalar
    degree: int
    radicand: Scalar


@functools.lru_cache(maxsize=4096)
def symbols_in(value: Scalar) -> frozenset[Scalar]:
    return frozenset(value.free_symbols)


def symbols_of(*values: Scalar) -> list[Scalar]:
    """The symbols in them all, in the order of their names."""
    return sorted(set().union(*map(symbols_in, values)), key=lambda symbol: symbol.name)


@functools.lru_cache(maxsize=4096)
def polynomial(value: Scalar) -> Any:
    """The value in a sparse ring of its own symbols."""
    return PolyRing(symbols_of(value), sympy.QQ).from_expr(value)


@functools.lru_cache(maxsize=4096)
def normal(value: Scalar, tower: tuple[Radical, ...] = ()) -> Scalar:
    """The value in lowest terms, with each radical below its degree. Zero comes out as 0."""
    if value.is_Rational:
        return value
    while tower and tower[-1].symbol not in symbols_in(value):
        tower = tower[:-1]
    field = FracField(symbols_of(value, *(r.symbol + r.radicand for r in tower)), sympy.QQ)
    ratio = field.from_expr(value)
    for radical in reversed(tower):
        ratio = _reduced(ratio.numer, radical, field) / _reduced(ratio.denom, radical, field)
    return ratio.as_expr()


def _reduced(poly: Any, radical: Radical, field: Any) -> Any:
    root = field.ring(radical.symbol)
    top = max(poly.degree(root), 0) // radical.degree
    if not top:
        return field.raw_new(poly, field.ring.one)
    radicand = field.from_expr(radical.radicand)
    total = field.ring.zero
    for power in range(poly.degree(root) + 1):
        times, rest = divmod(power, radical.degree)
        scale = radicand.numer**times * radicand.denom ** (top - times)
        total += poly.coeff_wrt(root, power) * root**rest * scale
    return field.new(total, radicand.denom**top)


def numerator(value: Scalar, tower: tuple[Radical, ...] = ()) -> Scalar:
    return normal(value, tower).as_numer_denom()[0]


@functools.lru_cache(maxsize=4096)
def factors(value: Scalar) -> tuple[Scalar, tuple[tuple[Scalar, int], ...]]:
    """A rational function as a number times powers of irreducible polynomials, each in one fixed form."""
    if value.is_Rational:
        return value, ()
    ratio = FracField(symbols_of(value), sympy.QQ).from_expr(value)
    constant, powers = sympy.S.One, []
    for part, side in ((ratio.numer, 1), (ratio.denom, -1)):
        part = polynomial(part.as_expr())  # factoring is dense, so each unused symbol costs
        if part.is_ground:
            constant *= part.as_expr() ** side
            continue
        content, found = part.factor_list()
        constant *= sympy.QQ.to_sympy(content) ** side
        powers += [(factor.as_expr(), side * power) for factor, power in found]
    return constant, tuple(powers)


@functools.lru_cache(maxsize=4096)
def size(value: Scalar) -> tuple[int, int, str]:
    """A key that puts short polynomials first."""
    poly = polynomial(value)
    monomials = poly.monoms()
    return len(monomials), sum(map(sum, monomials)), f"{symbols_of(value)}{poly.terms()}"


def require_independent(value: Scalar, tower: Sequence[Radical]) -> None:
    """Refuse a polynomial that is not 0 in normal form, yet vanishes for some signs of the radicals.

    That takes one radical to be a rational function of the others. The product over all signs is a
    resultant, and one point at which it is not zero clears the polynomial.
    """
    roots = {radical.symbol for radical in tower}
    if not value.free_symbols & roots or value.is_Symbol:
        return
    rng = random.Random(0)
    others = [s for s in symbols_of(value, *(r.radicand for r in tower)) if s not in roots]
    point = {symbol: sympy.Integer(rng.randrange(1000, 10**6)) for symbol in others}
    product = value.xreplace(point)
    for radical in reversed(tower):
        if product.has(radical.symbol):
            relation = numerator(radical.symbol**radical.degree - radical.radicand.xreplace(point))
            product = sympy.resultant(product, relation, radical.symbol)
    if product == 0:
        raise NoClosedForm("the learned solution holds roots that depend on one another")
