"""Operators as a paper means them. What a paper and NumPy would read differently is refused."""

from __future__ import annotations

from collections.abc import Callable

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.tree import Expr, describe


class Ambiguous(HebbflowError):
    def __init__(self, problem: str, mend: str) -> None:
        super().__init__(problem)
        self.mend = mend


def plus(terms: list[Expr]) -> Expr:
    square = next((term for term in terms if term.is_square), None)
    if square is not None and any(term.is_scalar and not op.is_zero(term) for term in terms):
        size = square.shape[0]
        raise Ambiguous(
            f"this adds a scalar to a square matrix ({describe(square.shape)}), which has two meanings",
            f"multiply the scalar by eye({size}) for the identity, or ones({size}, {size}) for every entry",
        )
    return op.add(*terms)


def times(a: Expr, b: Expr) -> Expr:
    if not (a.is_scalar or b.is_scalar or a.shape == b.shape):
        fits = a.shape[1] == b.shape[0]
        raise Ambiguous(
            f"* works by element, and these are {describe(a.shape)} and {describe(b.shape)}",
            "write @ for the matrix product" if fits else "to scale rows or columns, use @ with diag(...)",
        )
    return op.mul(a, b)


def matrix_times(a: Expr, b: Expr) -> Expr:
    if not (a.is_scalar or b.is_scalar or a.shape[1] == b.shape[0]):
        if a.shape[0] == b.shape[0] and a.shape[1] == b.shape[1] == 1:
            mend = "a vector is a column: write a.T @ b for the inner product, or a @ b.T for the outer"
        elif a.shape[0] == b.shape[0] or a.shape[1] == b.shape[1]:
            mend = f"transpose the {'left' if a.shape[0] == b.shape[0] else 'right'} factor with .T"
        else:
            mend = "check the order of the factors, and declare each with the sizes n and m"
        raise Ambiguous(f"the inner sizes differ in ({describe(a.shape)}) @ ({describe(b.shape)})", mend)
    return op.matmul(a, b)


def over(a: Expr, b: Expr) -> Expr:
    if b.is_diagonal and (a.is_scalar or a.is_diagonal):
        return op.diag(op.div(op.diagonal(a), op.diagonal(b)))
    if b.is_square and (b.is_diagonal or a.shape != b.shape):
        size = b.shape[0]
        raise Ambiguous(
            f"/ works by element, and this divides {describe(a.shape)} by a square matrix",
            "write inv(B) for the inverse" + ("" if b.is_diagonal else f", or ones({size}, {size}) / B"),
        )
    return op.div(a, b)


def to_the(a: Expr, b: Expr) -> Expr:
    if a.is_diagonal and (b.is_scalar or b.is_diagonal):
        return op.diag(op.power(op.diagonal(a), op.diagonal(b)))
    if a.is_square or b.is_square:
        raise Ambiguous(
            "a power of a square matrix that is not diagonal has two meanings",
            "write A @ A for the matrix product, A * A for the entries' squares, or inv(A)",
        )
    return op.power(a, b)


def on_diagonal(name: str, function: Callable[[Expr], Expr]) -> Callable[[Expr], Expr]:
    """A function that papers also apply to whole matrices. On a diagonal one the meanings agree."""

    def apply(a: Expr) -> Expr:
        if a.is_diagonal:
            return op.diag(function(op.diagonal(a)))
        if a.is_square:
            raise Ambiguous(
                f"{name} of a square matrix that is not diagonal has two meanings",
                f"write A @ A or A * A for a square, or {name}(diag(A)) for the diagonal; "
                "the language has no matrix functions",
            )
        return function(a)

    return apply


def diag(a: Expr) -> Expr:
    """Always a diagonal matrix: a matrix's diagonal part, or a vector's entries."""
    if 1 in a.shape:
        return op.diag(a if a.shape[1] == 1 else op.transpose(a))
    if not a.is_square:
        raise HebbflowError(f"diag needs a vector or a square matrix, and this is {describe(a.shape)}")
    return op.mask(a, 0, 0)
