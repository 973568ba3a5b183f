"""Functions of each entry in the normal form: powers, signs, exponentials and logarithms.

Using one adds what its being defined implies: no denominator is zero, and no root's argument is negative.
"""

from __future__ import annotations

import math
from fractions import Fraction

import sympy

from hebbflow.symbolic.proof.factoring import factored
from hebbflow.symbolic.proof.monomials import FREE, SUMMED, Exponent, Factor, indices
from hebbflow.symbolic.proof.polynomials import ONE, ZERO, Polynomial, entry, term, total
from hebbflow.symbolic.proof.theory import Theory

LARGEST_TRIAL_DIVISOR = 10_000


class UndefinedError(Exception):
    """An expression has a value nowhere."""


def power(theory: Theory, base: Polynomial, exponent: Exponent) -> Polynomial:
    if exponent.denominator == 1 and exponent >= 0:
        return base ** int(exponent)
    number, factors = _factors(theory, base)
    if not number:
        if exponent < 0:
            raise UndefinedError
        return ZERO
    if exponent.denominator == 1:
        raised = (_raised(theory, factor, times * exponent) for factor, times in factors)
        return math.prod(raised, start=ONE.scaled(number ** int(exponent)))
    # A real root's argument is its own absolute value, which splits over the factors.
    require_sign(theory, base, strict=exponent < 0)
    parts = [(ONE.scaled(prime), times) for prime, times in _primes(number)] + factors
    return math.prod((_size_raised(theory, factor, times * exponent) for factor, times in parts), start=ONE)


def require_sign(theory: Theory, polynomial: Polynomial, strict: bool) -> None:
    """Record that every entry is at least 0, or above it, and what follows for the factors."""
    number, factors = _factors(theory, polynomial)
    if strict:
        for factor, _ in factors:
            _raised(theory, factor, -1)
    unknown = []
    for factor, times in factors:
        if theory.is_positive(-factor) and times % 2:
            number = -number
        elif not (theory.is_positive(factor) or (times % 2 == 0 and _is_nonzero(theory, factor))):
            unknown.append((factor, times))
    if len(unknown) == 1 and unknown[0][1] % 2 == 1:
        theory.know_bound(unknown[0][0].scaled(number), strict)
    elif unknown:
        theory.know_zero(polynomial - absolute(theory, polynomial))
    theory.know_bound(polynomial, strict)
    for monomial in (monomial for factor, _ in factors for monomial in factor.terms):
        part = Polynomial({monomial: Fraction(1)})
        if (lone := _lone(part)) and _is_general(lone):
            lone[0].nonzero |= theory.is_positive(part)
            lone[0].nonnegative |= theory.is_nonnegative(part)


def absolute(theory: Theory, polynomial: Polynomial) -> Polynomial:
    number, factors = _factors(theory, polynomial)
    sizes = (_size_raised(theory, factor, times) for factor, times in factors)
    return math.prod(sizes, start=ONE.scaled(abs(number)))


def sign(theory: Theory, polynomial: Polynomial) -> Polynomial:
    number, factors = _factors(theory, polynomial)
    signs = (_sign(theory, factor) ** (1 if times % 2 else 2) for factor, times in factors)
    return math.prod(signs, start=ONE.scaled((number > 0) - (number < 0)))


def exp(theory: Theory, polynomial: Polynomial) -> Polynomial:
    result = ONE
    for monomial, value in theory.simplified(polynomial).terms.items():
        part = Polynomial({monomial: Fraction(1)})
        if (inner := theory.argument("log", _lone(part))) is not None:
            result *= power(theory, inner, value)
        else:
            base, at = theory.applied("exp", part)
            base.nonzero = base.nonnegative = True
            result *= entry(base, *at, power=value)
    return result


def log(theory: Theory, polynomial: Polynomial) -> Polynomial:
    number, factors = _factors(theory, polynomial)
    if not number:
        raise UndefinedError
    require_sign(theory, polynomial, strict=True)
    terms = []
    for factor, times in [(ONE.scaled(prime), times) for prime, times in _primes(number)] + factors:
        if (value := theory.argument("exp", _lone(factor))) is None:
            base, at = theory.applied("log", _size_raised(theory, factor, 1))
            value = entry(base, *at)
        terms.append(value.scaled(times))
    return total(terms)


def tanh(theory: Theory, polynomial: Polynomial) -> Polynomial:
    if not (polynomial := theory.simplified(polynomial)):
        return ZERO
    side = 1 if polynomial.terms[polynomial.leading] > 0 else -1
    base, at = theory.applied("tanh", polynomial.scaled(side))
    return entry(base, *at).scaled(side)


def _factors(theory: Theory, polynomial: Polynomial) -> tuple[Fraction, list[tuple[Polynomial, Exponent]]]:
    polynomial = theory.simplified(polynomial)
    return factored(polynomial) if polynomial else (Fraction(0), [])


def _primes(number: Fraction) -> list[tuple[int, int]]:
    return [
        (int(prime), side * int(times))
        for side, part in ((1, abs(number.numerator)), (-1, number.denominator))
        for prime, times in sympy.factorint(part, limit=LARGEST_TRIAL_DIVISOR).items()
    ]


def _lone(polynomial: Polynomial) -> Factor | None:
    """The factor, if the polynomial is just one entry of an atom."""
    match list(polynomial.terms.items()):
        case [((factor,), 1)] if factor[2] == 1 and not indices([factor], SUMMED) and factor[0].gap is None:
            return factor
    return None


def _is_general(factor: Factor) -> bool:
    """Whether the factor runs over every entry of its atom, so that what holds for it holds for the atom."""
    return len(indices([factor], FREE)) == len(factor[1])


def _is_nonzero(theory: Theory, factor: Polynomial) -> bool:
    if (lone := _lone(factor)) and lone[0].nonzero:
        return True
    return any(base.nonzero and known == factor for base, known in theory.arguments["value"].items())


def _raised(theory: Theory, factor: Polynomial, exponent: Exponent) -> Polynomial:
    """A factor's power. The caller knows that the factor is not zero, or not negative, if that is needed."""
    whole, below = exponent.denominator == 1, exponent < 0
    lone = _lone(factor)
    if not lone and whole and not below:
        return factor ** int(exponent)
    if lone and (_is_general(lone) or ((whole or lone[0].nonnegative) and (lone[0].nonzero or not below))):
        base, at, _ = lone
    else:
        base, at = theory.applied("value", term([lone]) if lone else factor)
        base.value = theory.arguments["value"][base]
    base.nonzero |= below
    base.nonnegative |= not whole or (base.value is not None and theory.is_nonnegative(base.value))
    if base.value is not None:
        if number := base.value.number:
            base.nonzero = True
            return entry(base, power=exponent % 1).scaled(number ** math.floor(exponent))
        if below:
            theory.know_zero(base.value * entry(base, *base.value.free, power=-1) - ONE)
    return entry(base, *at, power=exponent)


def _size_raised(theory: Theory, factor: Polynomial, exponent: Exponent) -> Polynomial:
    """|factor| ** exponent."""
    if exponent % 2 == 0 or theory.is_nonnegative(factor):
        return _raised(theory, factor, exponent)
    if exponent.denominator == 1:
        return _sign(theory, factor) * _raised(theory, factor, exponent)
    return _raised(theory, _sign(theory, factor) * factor, exponent)


def _sign(theory: Theory, factor: Polynomial) -> Polynomial:
    nonzero = _is_nonzero(theory, factor)
    for side in 1, -1:
        if theory.is_positive(factor.scaled(side)) or (
            nonzero and theory.is_nonnegative(factor.scaled(side))
        ):
            return ONE.scaled(side)
    if theory.argument("sign", _lone(factor)) is not None:
        return factor
    factor = factor.at({})
    base, at = theory.applied("sign", factor)
    base.nonzero |= nonzero
    value = entry(base, *at)
    theory.know_bound(value * factor, strict=False)
    theory.know_zero(value**2 - ONE if nonzero else value**3 - value)
    theory.know_zero(value**2 * factor - factor)
    for side in 1, -1:
        if theory.is_nonnegative(factor.scaled(side)):
            theory.know_zero(value * factor - factor.scaled(side))
    return value
