"""Taking E(...): through linear operations first, then by pairing the inputs of each product."""

from __future__ import annotations

import contextlib
import functools
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging.degrees import degree
from hebbflow.symbolic.averaging.integrands import VARIANCE_FLOOR, Integrand, covariance
from hebbflow.symbolic.averaging.networks import Factor, NotAveraged, contract, new_index
from hebbflow.symbolic.averaging.terms import EXPANSION_LIMIT, Leg, Term, TooLarge, affine, expand
from hebbflow.symbolic.ordering import product
from hebbflow.symbolic.tree import Expr, rewrite, substitute


def average(expr: Expr, gaussian: bool = False, numeric: bool = False, by_parts: bool = False) -> Expr:
    """The expression with every E(...) taken as far as it can be.

    For any input, what is at most quadratic in x becomes exact in Q and E(x), and the rest keeps its E(...).
    For `gaussian` input with zero mean, polynomials become exact in Q, and other functions are reduced to
    means over one or two outputs. With `numeric` too, these become Quadrature nodes, and no E(...) is left:
    what cannot be reduced is refused. With `by_parts`, Stein's lemma turns E(y f(y)) into E(f'(y)) too.
    """

    @functools.cache
    def mean(body: Expr) -> Expr:
        random = [arg for arg in body.args if "x" in arg.symbols]
        match body.op:
            case _ if "x" not in body.symbols:
                return body
            case op.Add() | op.Transpose() | op.Mask() | op.Diag() | op.Diagonal() | op.Stack():
                return body.op.build(*map(mean, body.args))
            case op.Trace() | op.Sum() | op.Entry():
                return body.op.build(mean(body.args[0]))
            case op.Mul() if len(random) == 1:
                return op.mul(*map(mean, body.args))
            case op.Div() if "x" not in body.args[1].symbols:
                return op.div(mean(body.args[0]), body.args[1])
            case op.MatMul() if len(random) == 1:
                return product(*map(mean, body.args))
            case op.MatMul() if _starts_fixed(body.args[0]):
                fixed, rest = body.args[0].args
                return product(fixed, mean(op.matmul(rest, body.args[1])))
        if not gaussian and degree(body) > 2:
            return op.mean(body)
        try:
            return _of_product(body, gaussian, numeric, by_parts)
        except (NotAveraged, TooLarge) as error:
            if not numeric:
                return op.mean(body)
            raise HebbflowError(
                f"{_abridged(op.mean(body))} cannot be averaged accurately over Gaussian input: {error}. "
                "Give samples instead (--data, or hf.Samples)"
            ) from None

    return rewrite(expr, lambda node: mean(node.args[0]) if isinstance(node.op, op.Mean) else node)


def as_integrals(expr: Expr) -> Expr:
    """For exact work: each E(...) as Quadrature nodes over Gaussian input, where it can be so written."""

    def integrals(node: Expr) -> Expr:
        if isinstance(node.op, op.Mean):
            with contextlib.suppress(HebbflowError):
                return substitute(average(node, gaussian=True, numeric=True), {VARIANCE_FLOOR: op.ZERO})
        return node

    return rewrite(expr, integrals)


def linear_map(output: Expr) -> Expr | None:
    """The matrix F with output = F.T @ x (plus a constant), or None if the output is not linear in x."""
    if 1 not in output.shape or degree(output) != 1:
        return None
    try:
        return product(op.transpose(affine(output if output.shape[1] == 1 else op.transpose(output))[0]))
    except (NotAveraged, TooLarge):
        return None


def _starts_fixed(expr: Expr) -> bool:
    """Whether this is a fixed matrix times something other than x itself: W @ y, but not y."""
    return isinstance(expr.op, op.MatMul) and "x" not in expr.args[0].symbols and expr.args[1] is not op.X


def _of_product(body: Expr, gaussian: bool, numeric: bool, by_parts: bool) -> Expr:
    row, column = map(new_index, body.shape)
    collected: dict[Expr, Fraction] = {}
    work = 0
    for term in map(Term.merged, expand(body, row, column)):
        for count, moments in _moments(term, gaussian, numeric, by_parts):
            if (work := work + 1) > EXPANSION_LIMIT:
                raise TooLarge
            number, rest = op.coefficient(contract((*term.fixed, *moments), term.summed, row, column))
            collected[rest] = collected.get(rest, Fraction(0)) + count * number
    return op.add(op.zeros(body.shape), *(op.scaled(number, rest) for rest, number in collected.items()))


def _moments(term: Term, gaussian: bool, numeric: bool, by_parts: bool) -> Iterator[tuple[int, list[Factor]]]:
    """The mean of a term's legs and curved factors, as multiples of products of fixed factors."""
    if not gaussian and len(term.legs) == 1:
        (leg,) = term.legs
        yield 1, [Factor(product(leg.loading, op.mean(op.X)), leg.at)]
        return
    integrand = Integrand(term.curved) if term.curved else None
    legs = integrand.absorb(term.legs) if integrand and not by_parts else list(term.legs)
    variables = integrand.legs if integrand else []
    distinct: list[Leg] = list(dict.fromkeys([*variables, *legs]))
    for pairs, count in _pairings(sorted(map(distinct.index, legs)), len(variables)).items():
        moments = [covariance(distinct[a], distinct[b]) for a, b in pairs]
        if integrand:
            orders = [sum(b == variable for _, b in pairs) for variable in range(len(variables))]
            moments.append(integrand.mean(orders, numeric))
        yield count, moments


def _pairings(legs: list[int], variables: int) -> Counter[tuple[tuple[int, int], ...]]:
    """Stein's lemma, E[a G] = sum of cov(a, b) E[dG/db], until no leg is left.

    Each leg pairs with another, or with one of the integrand's variables, which are numbered first.
    With no integrand this is Isserlis' theorem. Pairings that are alike are counted, not listed.
    """
    finished: Counter[tuple[tuple[int, int], ...]] = Counter()
    states = Counter({(tuple(legs), tuple[tuple[int, int], ...]()): 1})
    while states:
        following: Counter[tuple[tuple[int, ...], tuple[tuple[int, int], ...]]] = Counter()
        for (left, pairs), count in states.items():
            if not left:
                finished[pairs] += count
                continue
            a, *rest = left
            choices = [(b, rest[:k] + rest[k + 1 :]) for k, b in enumerate(rest)]
            for b, remaining in [*choices, *((variable, rest) for variable in range(variables))]:
                following[tuple(remaining), tuple(sorted([*pairs, (a, b)]))] += count
            if len(following) > EXPANSION_LIMIT:
                raise TooLarge
        states = following
    return finished


def _abridged(expr: Expr) -> str:
    return written if len(written := repr(expr)) < 100 else f"{written[:100]}..."
