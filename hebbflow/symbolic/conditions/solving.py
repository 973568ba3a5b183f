"""All solutions of a polynomial system by radicals, for parameters in general position.

Pseudo-division makes the system triangular, with a case for each factor and for each leading
coefficient that may vanish. Then each unknown is solved for in turn, from the last one eliminated.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import sympy

from hebbflow.symbolic.conditions.algebra import (
    NoClosedForm,
    Radical,
    Scalar,
    factors,
    normal,
    numerator,
    require_independent,
    size,
)

Chain = tuple[tuple[Scalar, Scalar], ...]
"""Unknowns, each with the polynomial that gives it once those after it are known."""


@dataclass(frozen=True)
class Root:
    """Solutions that differ only by the signs of the radicals. An unknown with no value is free."""

    values: Mapping[Scalar, Scalar]
    tower: tuple[Radical, ...]

    def at(self, value: Scalar) -> Scalar:
        """The value there, in normal form. A pole raises ZeroDivisionError."""
        value = value.xreplace(self.values)
        if value.has(sympy.zoo, sympy.nan):
            raise ZeroDivisionError
        return normal(value, self.tower)


def solve(equations: Sequence[Scalar], nonzero: Sequence[Scalar], unknowns: Sequence[Scalar]) -> list[Root]:
    """The solutions at which no `nonzero` value vanishes. If an unknown is free, it is a late one."""
    values = [normal(value) for value in (*equations, *nonzero)]
    if 0 in values[len(equations) :]:
        return []
    excluded = {f for value in values[len(equations) :] for f, _ in factors(value)[1]}
    excluded |= {f for value in values for f, power in factors(value)[1] if power < 0}
    found: list[tuple[Root, Chain]] = []
    for chain, assumed in _triangular(values[: len(equations)], frozenset(excluded), unknowns, None):
        found += [(root, chain) for root in _substituted(chain, assumed, Root({}, ()))]
    return [root for root, _ in found if not any(_is_member(root, chain) for _, chain in found)]


def _is_member(root: Root, chain: Chain) -> bool:
    """Whether the root is one member of a larger family, the chain's."""
    return len(chain) < len(root.values) and all(
        root.at(equation) == 0 and root.at(sympy.LC(equation, x)) != 0 for x, equation in chain
    )


def _triangular(
    equations: Sequence[Scalar], nonzero: frozenset[Scalar], unknowns: Sequence[Scalar], x: Scalar
) -> Iterator[tuple[Chain, frozenset[Scalar]]]:
    """Triangular systems that share out the solutions. `x` is the unknown being eliminated."""
    choices = {
        tuple(f for f, power in factors(value)[1] if power > 0 and f.has(*unknowns) and f not in nonzero)
        for value in equations
        if value != 0
    }
    if not choices:
        yield (), nonzero
        return
    ordered = sorted(choices, key=lambda choice: (len(choice), str(choice)))
    if len(ordered[-1]) > 1 or not ordered[0]:
        split = next(choice for choice in ordered if len(choice) != 1)
        rest = [sympy.Mul(*choice) for choice in ordered if choice != split]
        for i, factor in enumerate(split):
            yield from _triangular([*rest, factor], nonzero | set(split[:i]), unknowns, x)
        return

    polynomials = [factor for (factor,) in ordered]
    candidates = [x] if x is not None and any(p.has(x) for p in polynomials) else unknowns
    x, pivot = min(
        ((u, p) for u in candidates for p in polynomials if p.has(u)),
        key=lambda pair: _effort(pair[0], pair[1], unknowns, nonzero),
    )
    others = [p for p in polynomials if p != pivot]
    lead, degree = sympy.LC(pivot, x), sympy.degree(pivot, x)
    assumed = nonzero | {f for f, _ in factors(lead)[1]}
    remainders = [sympy.prem(p, pivot, x) if sympy.degree(p, x) >= degree else p for p in others]
    if any(p.has(x) for p in remainders):
        yield from _triangular([pivot, *remainders], assumed, unknowns, x)
    else:
        for chain, last in _triangular(remainders, assumed, unknowns, None):
            yield ((x, pivot), *chain), last
    if _may_vanish(lead, unknowns, nonzero):
        lower = sympy.expand(pivot - lead * x**degree)
        yield from _triangular([*others, lead, lower], nonzero, unknowns, None)


def _may_vanish(value: Scalar, unknowns: Sequence[Scalar], nonzero: frozenset[Scalar]) -> bool:
    return any(f.has(*unknowns) and f not in nonzero for f, _ in factors(value)[1])


def _effort(x: Scalar, p: Scalar, unknowns: Sequence[Scalar], nonzero: frozenset[Scalar]) -> tuple[int, ...]:
    poly = sympy.Poly(p, x)
    return poly.degree(), _may_vanish(poly.LC(), unknowns, nonzero), unknowns.index(x), size(p)[0]


def _substituted(chain: Chain, nonzero: frozenset[Scalar], root: Root) -> Iterator[Root]:
    """Extend a solution of the later unknowns through the chain."""
    waiting = [x for x, _ in chain]
    known = {value for value in nonzero if not value.has(*waiting)}
    try:
        values = [root.at(value) for value in known]
    except ZeroDivisionError:
        return
    if 0 in values:
        return
    for value in values:
        require_independent(numerator(value), root.tower)
    if not chain:
        yield root
        return
    x, equation = chain[-1]
    for factor, power in factors(root.at(equation))[1]:
        if power > 0 and factor.has(x) and factor not in nonzero:
            for value, tower in _radicals(sympy.Poly(factor, x), x.name, root.tower):
                yield from _substituted(chain[:-1], nonzero - known, Root({**root.values, x: value}, tower))


def _radicals(
    poly: sympy.Poly, name: str, tower: tuple[Radical, ...]
) -> Iterator[tuple[Scalar, tuple[Radical, ...]]]:
    """The roots of a polynomial that is linear or quadratic in a power of its unknown."""
    power = math.gcd(*(exponent for (exponent,) in poly.monoms()))
    match poly.all_coeffs()[::power]:
        case [a, b]:
            powers = [(-b / a, tower)]
        case [a, b, c]:
            powers = [((s - b) / (2 * a), taller) for s, taller in _roots(b**2 - 4 * a * c, 2, tower)]
        case _:
            raise NoClosedForm(
                f"{name} at the learned solution is a root of a polynomial of degree {poly.degree()}"
            )
    for value, taller in powers:
        yield from _roots(value, power, taller)


def _roots(
    value: Scalar, degree: int, tower: tuple[Radical, ...]
) -> list[tuple[Scalar, tuple[Radical, ...]]]:
    """The real roots of this degree: by the radicals at hand if they serve, else by a new one."""
    value = normal(value, tower)
    if degree == 1 or value == 0:
        return [(value, tower)]
    if degree % 2 == 0 and degree > 2:
        return [root for s, taller in _roots(value, 2, tower) for root in _roots(s, degree // 2, taller)]
    known = [(r.symbol, r.radicand) for r in tower if r.degree == degree]
    for symbol, radicand in [(1, 1), *known]:
        constant, powers = factors(normal(value / radicand, tower))
        number = sympy.real_root(constant, degree)
        if number.is_Rational and all(power % degree == 0 for _, power in powers):
            root = number * symbol * sympy.Mul(*(f ** (power // degree) for f, power in powers))
            return [(normal(sign * root, tower), tower) for sign in ((1,) if degree % 2 else (1, -1))]
    constant, powers = factors(value)
    above, below = (sympy.root(abs(part), degree).as_coeff_Mul()[0] for part in constant.as_numer_denom())
    outside = above / below * sympy.Mul(*(f ** int(power / degree) for f, power in powers))
    symbol = sympy.Symbol(f"root {len(tower)}")  # no name in the language has a space
    return [(outside * symbol, (*tower, Radical(symbol, degree, normal(value / outside**degree))))]
