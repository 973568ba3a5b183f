"""The Jacobian's diagonal blocks, their polynomials, and the criteria of Routh-Hurwitz and Jury."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from sympy.polys.matrices import DomainMatrix

from hebbflow.symbolic.conditions.algebra import Radical, Scalar, factors, normal, symbols_of

S = sympy.Symbol("the root")


@dataclass(frozen=True)
class Spectrum:
    """One block's polynomial: s**zeros times the factors, which are monic, highest coefficient first."""

    coordinates: tuple[int, ...]
    zeros: int
    factors: tuple[tuple[Scalar, ...], ...]


def spectra(jacobian: sympy.Matrix, tower: tuple[Radical, ...]) -> list[Spectrum]:
    """The blocks of a Jacobian whose entries are in normal form."""
    blocks = sorted(map(sorted, jacobian.strongly_connected_components()))
    return [
        Spectrum(tuple(block), *_factored(jacobian[block, block].as_immutable(), tower)) for block in blocks
    ]


@functools.lru_cache(maxsize=4096)  # solutions that differ by signs share most of their blocks
def _factored(block: sympy.Matrix, tower: tuple[Radical, ...]) -> tuple[int, tuple[tuple[Scalar, ...], ...]]:
    # Berkowitz's method needs no division, so with the denominators cleared it takes no gcd either.
    field = sympy.QQ.frac_field(*symbols_of(*block), S)
    denominator, cleared = DomainMatrix.from_Matrix(block).convert_to(field).clear_denoms(convert=True)
    coefficients = [
        normal(cleared.domain.to_sympy(c) / denominator.to_sympy() ** k, tower)
        for k, c in enumerate(cleared.charpoly_berk())
    ]
    while coefficients[-1] == 0:
        coefficients.pop()
    found = []
    for factor, power in factors(sympy.Add(*(c * S**k for k, c in enumerate(coefficients[::-1]))))[1]:
        if factor.has(S):
            terms = sympy.Poly(factor, S).all_coeffs()
            found += [tuple(normal(term / terms[0], tower) for term in terms)] * power
    return block.rows + 1 - len(coefficients), tuple(sorted(found, key=len))


def hurwitz(coefficients: Sequence[Scalar]) -> list[Scalar]:
    """Values that are all positive exactly when every root has a negative real part.

    This is the form of Lienard and Chipart, for a positive leading coefficient: every other coefficient
    from the last, and every other Hurwitz determinant from the last but one.
    """
    degree = len(coefficients) - 1
    a = sympy.symbols(f"a:{degree + 1}", cls=sympy.Dummy)
    matrix = sympy.Matrix(
        degree, degree, lambda i, j: a[2 * j - i + 1] if 0 <= 2 * j - i + 1 <= degree else 0
    )
    determinants = [matrix[:k, :k].det(method="berkowitz") for k in range(degree - 1, 0, -2)]
    # The remaining coefficients follow from these, but they are short and often show a sign at once.
    return [*coefficients, *(d.xreplace(dict(zip(a, coefficients, strict=True))) for d in determinants)]


def jury(coefficients: Sequence[Scalar], eta: Scalar) -> list[Scalar]:
    """Values that are all positive exactly when |1 + eta s| < 1 for every root s of a monic polynomial.

    With 1 + eta s = (1 + w)/(1 - w) the unit disc is the half plane Re w < 0. The new polynomial's last
    coefficient has the sign of p(0), which must be positive; so must all the others then.
    """
    w, degree = sympy.Dummy("w"), len(coefficients) - 1
    a = sympy.symbols(f"a:{degree + 1}", cls=sympy.Dummy)
    moved = sympy.Add(*(a[k] * (2 * w) ** (degree - k) * (1 - w) ** k for k in range(degree + 1)))
    scaled = {a[k]: c * eta**k for k, c in enumerate(coefficients)}
    return [value.xreplace(scaled) for value in hurwitz(sympy.Poly(moved, w).all_coeffs())]
