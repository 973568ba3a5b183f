"""Splitting a polynomial into factors, and seeing that one is never negative."""

from __future__ import annotations

import math
from collections import Counter
from fractions import Fraction

import sympy

from hebbflow.symbolic.proof.monomials import (
    FREE,
    SUMMED,
    Atom,
    Exponent,
    Factor,
    Monomial,
    atom,
    components,
    indices,
    joined,
    moved,
)
from hebbflow.symbolic.proof.polynomials import Polynomial, term, total

MOST_FACTORED = 60
"""Terms in a polynomial that is still worth factoring."""

_GRAM_ROOT = atom()


def factored(polynomial: Polynomial) -> tuple[Fraction, list[tuple[Polynomial, Exponent]]]:
    """A number and powers of irreducible polynomials, whose product is this one, which is not zero.

    An exponent is negative or fractional only on an atom that already had one.
    """
    rows = [(_powers(monomial), value) for monomial, value in polynomial.terms.items()]
    parts = sorted({part for powers, _ in rows for part in powers})
    common = {part: min(powers.get(part, 0) for powers, _ in rows) for part in parts}
    factors = [(Polynomial({part: Fraction(1)}), power) for part, power in common.items() if power]
    if len(rows) == 1:
        return rows[0][1], factors
    rest = total(
        _product({part: powers.get(part, 0) - common[part] for part in parts}, value)
        for powers, value in rows
    )
    if not rest:
        return Fraction(0), []
    if any(power < 0 for power in common.values()):
        number, more = factored(rest)
    else:
        number, more = _irreducible(rest)
    return number, factors + more


def _irreducible(polynomial: Polynomial) -> tuple[Fraction, list[tuple[Polynomial, Exponent]]]:
    rows = [(_powers(monomial), value) for monomial, value in polynomial.terms.items()]
    parts = sorted({part for powers, _ in rows for part in powers})
    if not parts or len(rows) > MOST_FACTORED:
        lead = polynomial.terms[polynomial.leading]
        return lead, [(polynomial.scaled(1 / lead), 1)] if parts else []
    # SymPy's generator for a part is its deepest root, so that every exponent is whole.
    depth = {part: math.lcm(*(powers.get(part, 0).denominator for powers, _ in rows)) for part in parts}
    ring = sympy.ring([f"g{place}" for place in range(len(parts))], sympy.QQ)[0]
    number, found = ring(
        {
            tuple(int(powers.get(part, 0) * depth[part]) for part in parts): sympy.Rational(value)
            for powers, value in rows
        }
    ).factor_list()
    factors: list[tuple[Polynomial, Exponent]] = []
    for factor, power in found:
        terms = (
            _product({p: Fraction(e, depth[p]) for p, e in zip(parts, row, strict=True)}, _fraction(value))
            for row, value in factor.terms()
        )
        factors.append((total(terms), power))
    return _fraction(number), factors


def _fraction(number: sympy.Rational) -> Fraction:
    return Fraction(int(number.numerator), int(number.denominator))


def _powers(monomial: Monomial) -> dict[Monomial, Exponent]:
    """The monomial as powers of its components."""
    powers: dict[Monomial, Exponent] = {}
    for part in components(monomial):
        base, at, power = part[0]
        key, power = (part, 1) if indices(part, SUMMED) else (((base, at, 1),), power)
        powers[key] = powers.get(key, 0) + power
    return powers


def _product(powers: dict[Monomial, Exponent], coefficient: Fraction) -> Polynomial:
    parts: list[Monomial] = []
    for part, power in powers.items():
        if indices(part, SUMMED):
            parts += [part] * int(power)
        elif power:
            parts.append(((*part[0][:2], power),))
    return term(joined(parts), coefficient)


def is_sum_of_squares(polynomial: Polynomial, semidefinite: Atom | None) -> bool:
    """Whether every term is seen to be at least 0, as w' w, trace(W' Q W) and a**2 are."""
    return all(
        value > 0 and _is_square(_with_roots(monomial, semidefinite), depth=2)
        for monomial, value in polynomial.terms.items()
    )


def _with_roots(monomial: Monomial, semidefinite: Atom | None) -> list[Factor]:
    """The product with Q written as R R'."""
    factors: list[Factor] = []
    for base, at, power in monomial:
        if base is semidefinite and power == 1:
            inner = (SUMMED, -1 - len(factors), "rank")
            factors += [(_GRAM_ROOT, (index, inner), 1) for index in at]
        else:
            factors.append((base, at, power))
    return factors


def _is_square(factors: list[Factor], depth: int) -> bool:
    """A sum of products is not negative if, with up to `depth` indices held, its parts pair off."""
    signed = [factor for factor in factors if not (factor[0].nonnegative or factor[2] % 2 == 0)]
    if not signed:
        return True
    for part, count in Counter(components(factors)).items():
        held = [{index: (FREE, 1 + depth, index[2])} for index in indices(part, SUMMED)] if depth else []
        plain = all(base.nonnegative or power % 2 == 0 for base, _, power in part)
        if count % 2 and not plain and not any(_is_square(moved(part, one), depth - 1) for one in held):
            return False
    return True
