"""Matrix inverses in the normal form: an atom X for each matrix M, with M X = X M = I."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from hebbflow.symbolic.proof.functions import UndefinedError, power
from hebbflow.symbolic.proof.monomials import DELTA, FREE, atom
from hebbflow.symbolic.proof.polynomials import ONE, Polynomial, at_least, entry
from hebbflow.symbolic.proof.theory import Theory


def inverse(theory: Theory, matrix: Polynomial, size: str) -> Polynomial:
    i, j = (FREE, 0, size), (FREE, 1, size)
    identity = entry(DELTA, i, j)
    if not (matrix := theory.simplified(matrix)):
        raise UndefinedError
    if theory.is_zero(matrix - identity * matrix):
        return identity * power(theory, matrix.at({j: i}), -1)
    for base, known in theory.inverses[size].items():
        for form, at in (matrix, (i, j)), (matrix.transposed, (j, i)):
            lead = known.terms[known.leading]
            ratio = form.terms.get(known.leading, lead) / lead
            if theory.is_zero(form - known.scaled(ratio)):
                return entry(base, *at).scaled(1 / ratio)
    base = atom(weight=22, random=matrix.random, symmetric=theory.is_zero(matrix - matrix.transposed))
    theory.inverses[size][base] = matrix
    result = entry(base, i, j)
    theory.know_zero(matrix.times(result, size) - identity)
    theory.know_zero(result.times(matrix, size) - identity)
    for side in at_least(i, j, 0), at_least(j, i, 0):
        if theory.is_zero(matrix * (ONE - side)):  # a triangular matrix has a triangular inverse
            theory.know_zero(result - result * side)
            theory.know_zero(result.at({j: i}) - power(theory, matrix.at({j: i}), -1))
    return result


def multiples(theory: Theory, goal: Polynomial) -> Iterator[Polynomial]:
    """The goal times each matrix whose inverse begins or ends one of its terms: zero just when it is."""
    ends = {
        (base, place, index)
        for monomial in goal.terms
        for base, at, _ in monomial
        for place, index in enumerate(at)
        if index[0] == FREE and base in theory.inverses[index[2]]
    }
    for base, place, (_, axis, size) in sorted(ends):
        matrix = theory.inverses[size][base]
        matrix = matrix if place == axis else matrix.transposed
        yield goal.times(matrix, size) if axis else matrix.times(goal, size)


def resolvents(theory: Theory) -> Iterator[Polynomial]:
    """inv(M) - inv(N) - inv(M) (N - M) inv(N), which is zero, for matrices that have a term in common."""
    for size, known in theory.inverses.items():
        at = (FREE, 0, size), (FREE, 1, size)
        for (a, first), (b, second) in itertools.permutations(known.items(), 2):
            if first.terms.keys() & second.terms.keys():
                x, y = entry(a, *at), entry(b, *at)
                yield x - y - x.times(second - first, size).times(y, size)
