"""An expression in x as a sum of networks, with the input's part of each kept apart."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging.degrees import degree, squared_norm
from hebbflow.symbolic.averaging.networks import Factor, Index, at, contract, new_index
from hebbflow.symbolic.ordering import product
from hebbflow.symbolic.tree import Expr

EXPANSION_LIMIT = 5_000
"""Terms in an expansion."""


class TooLarge(HebbflowError):
    def __init__(self) -> None:
        super().__init__(f"its expansion is past the limit of {EXPANSION_LIMIT} terms")


class Leg(NamedTuple):
    """One entry of `loading @ x`."""

    loading: Expr
    at: Index | None


@dataclass(frozen=True)
class Term:
    """A product of fixed factors, of legs, and of factors that are not polynomials in x."""

    fixed: tuple[Factor, ...] = ()
    legs: tuple[Leg, ...] = ()
    curved: tuple[Factor, ...] = ()
    summed: tuple[Index, ...] = ()

    def __mul__(self, other: Term) -> Term:
        return Term(
            self.fixed + other.fixed,
            self.legs + other.legs,
            self.curved + other.curved,
            self.summed + other.summed,
        )

    def merged(self) -> Term:
        """The same term, with each summed index that an identity ties to another replaced by it."""
        for position, (expr, a, b) in enumerate(self.fixed):
            if isinstance(expr.op, op.Eye) and a is not b and (a in self.summed or b in self.summed):
                old, new = (a, b) if a in self.summed else (b, a)
                renamed = {old: new}

                def moved(factor: Factor, renamed: dict[Index | None, Index | None] = renamed) -> Factor:
                    return Factor(factor.expr, *(renamed.get(index, index) for index in factor[1:]))

                return Term(
                    tuple(map(moved, self.fixed[:position] + self.fixed[position + 1 :])),
                    tuple(Leg(leg.loading, renamed.get(leg.at, leg.at)) for leg in self.legs),
                    tuple(map(moved, self.curved)),
                    tuple(index for index in self.summed if index is not old),
                ).merged()
        return self


def expand(expr: Expr, row: Index | None, column: Index | None, whole_legs: bool = True) -> list[Term]:
    """The terms of expr[row, column]. With `whole_legs`, a linear map of x such as y is one leg."""
    _, i, j = here = at(expr, row, column)
    if "x" not in expr.symbols:
        return [Term(fixed=(here,))]
    if expr is op.X:
        return [Term(legs=(Leg(op.eye("n"), i),))]
    if whole_legs and isinstance(expr.op, op.MatMul) and expr.shape[1] == 1 and degree(expr) == 1:
        loading, offset = affine(expr)
        return [Term(legs=(Leg(loading, i),))] + ([] if op.is_zero(offset) else [Term((Factor(offset, i),))])

    def part(arg: Expr, a: Index | None = i, b: Index | None = j) -> list[Term]:
        return expand(arg, a, b, whole_legs)

    def given(*factors: Factor, summed: Iterable[Index | None] = ()) -> list[Term]:
        kept = tuple(at(*factor) for factor in factors if factor.expr is not op.ONE)
        return [Term(kept, summed=tuple(filter(None, summed)))]

    a, b = expr.args[0], expr.args[-1]
    p, q = map(new_index, a.shape)
    match expr.op:
        case op.Add():
            return _bounded(term for arg in expr.args for term in part(arg))
        case op.Mul():
            return _times(part(a), part(b))
        case op.Div() if "x" not in b.symbols:
            return _times(part(a), given(Factor(op.div(op.ONE, b), i, j)))
        case op.Div() if "x" in a.symbols or not a.is_scalar:
            return _times(part(a), [Term(curved=(at(op.div(op.ONE, b), i, j),))])
        case op.Pow() if (polynomial := squared_norm(expr)) is not None:
            return part(polynomial)
        case op.Pow() if count := op.natural_exponent(expr):
            return _times(*(part(a) for _ in range(count)))
        case op.MatMul():
            return _times(part(a, i, q), part(b, q, j), given(summed=[q]))
        case op.Transpose():
            return part(a, j, i)
        case op.Mask(low, high):
            pattern = (
                op.eye(a.shape[0])
                if low == high == 0 and a.is_square
                else op.mask(op.ones(a.shape), low, high)
            )
            return _times(part(a), given(Factor(pattern, i, j)))
        case op.Diag():
            return _times(part(a), given(Factor(op.eye(a.shape[0]), i, j)))
        case op.Diagonal():
            return part(a, i, i)
        case op.Trace():
            return _times(part(a, p, p), given(summed=[p]))
        case op.Sum():
            return _times(part(a, p, q), given(summed=[p, q]))
        case op.Entry(r, c):
            picks = Factor(op.unit(a.shape[0], r), p), Factor(op.unit(a.shape[1], c), q)
            return _times(part(a, p, q), given(*picks, summed=[p, q]))
        case op.Stack(rows, columns):
            places = (
                given(Factor(op.unit(rows, r), i), Factor(op.unit(columns, c), j))
                for r, c in itertools.product(range(rows), range(columns))
            )
            return _bounded(
                term
                for arg, place in zip(expr.args, places, strict=True)
                for term in _times(part(arg), place)
            )
    return [Term(curved=(here,))]


@functools.lru_cache(maxsize=256)
def affine(expr: Expr) -> tuple[Expr, Expr]:
    """L and c with expr = L @ x + c, for a column or scalar of degree at most 1."""
    if isinstance(expr.op, op.MatMul) and expr.args[1] is op.X and "x" not in expr.args[0].symbols:
        return product(expr.args[0]), op.zeros(expr.shape)
    row, column = new_index(expr.shape[0]), Index("n")
    loadings, offsets = [op.zeros((expr.shape[0], "n"))], [op.zeros(expr.shape)]
    for term in expand(expr, row, None, whole_legs=False):
        opened = Term(tuple(Factor(op.eye("n"), leg.at, column) for leg in term.legs))
        whole = (Term(term.fixed, summed=term.summed) * opened).merged()
        (loadings if term.legs else offsets).append(
            contract(whole.fixed, whole.summed, row, column if term.legs else None)
        )
    return op.add(*loadings), op.add(*offsets)


def _times(*sums: list[Term]) -> list[Term]:
    return _bounded(functools.reduce(Term.__mul__, choice) for choice in itertools.product(*sums))


def _bounded(terms: Iterable[Term]) -> list[Term]:
    kept = list(itertools.islice(terms, EXPANSION_LIMIT + 1))
    if len(kept) > EXPANSION_LIMIT or any(len(term.fixed) + len(term.legs) > 200 for term in kept):
        raise TooLarge
    return kept
