"""Reducing a polynomial by known equations: assumptions, kinds, and what defines an inverse or a root.

Instances of the equations are gathered around the polynomial's terms and eliminated over the rationals.
No step divides by a symbol unless it is known not to be zero.
"""

from __future__ import annotations

import functools
import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from hebbflow.symbolic.proof.matching import Equation, Instance, case_splits, overlaps
from hebbflow.symbolic.proof.monomials import Monomial, weight
from hebbflow.symbolic.proof.polynomials import Polynomial, rank, term

DOWNHILL = 4.0
"""A ceiling on added weight that lets a search add a few brackets, but no matrix."""

MOST_LEMMAS = 40
MOST_LEMMA_TERMS = 12


def remainder(
    goal: Polynomial, equations: Sequence[Equation], *, effort: int, ceiling: float = DOWNHILL
) -> Polynomial:
    """An equal polynomial, as light as `effort` terms of search can make it. Zero is a proof.

    The search may pass through terms that are heavier than the goal's by up to `ceiling`. At 0 it only
    rewrites the leading term of an instance.
    """
    pivots: dict[Monomial, dict[Monomial, Fraction]] = {}
    ranked = functools.cache(rank)
    rest = dict(goal.terms)
    cost = dict.fromkeys(rest, 0.0)
    visited: set[Monomial] = set()
    queue: list[tuple[float, int, Monomial | Instance]] = []
    ticket = itertools.count()

    def eliminate(terms: dict[Monomial, Fraction]) -> None:
        while known := [monomial for monomial in terms if monomial in pivots]:
            lead = max(known, key=ranked)
            factor = terms[lead]
            for monomial, value in pivots[lead].items():
                terms[monomial] = terms.get(monomial, 0) - factor * value
                if not terms[monomial]:
                    del terms[monomial]

    def apply(instance: Instance, spent: float) -> None:
        nonlocal effort
        effort -= len(instance.zero.terms)
        row = dict(instance.expand().terms)
        if row and not ceiling and max(row, key=ranked) != item:
            return
        for monomial in row:
            if monomial not in cost:
                cost[monomial] = spent
                heapq.heappush(queue, (spent, next(ticket), monomial))
        eliminate(row)
        if row:
            lead = max(row, key=ranked)
            pivots[lead] = {monomial: value / row[lead] for monomial, value in row.items()}
            eliminate(rest)

    while rest and effort > 0:
        # The remainder's own terms come first, which makes the easy cases plain rewriting.
        if waiting := [monomial for monomial in rest if monomial not in visited]:
            item: Monomial | Instance = max(waiting, key=ranked)
        elif queue:
            spent, _, item = heapq.heappop(queue)
        else:
            break
        if isinstance(item, Instance):
            apply(item, spent)
        elif item not in visited:
            visited.add(item)
            for rise, instance in _moves(item, equations):
                effort -= 1
                if rise <= 0:
                    apply(instance, cost[item])
                elif cost[item] + rise <= ceiling:
                    heapq.heappush(queue, (cost[item] + rise, next(ticket), instance))
                if effort <= 0 or not rest:
                    break
    return Polynomial(rest)


def _moves(monomial: Monomial, equations: Sequence[Equation]) -> Iterator[tuple[float, Instance]]:
    """The instances that hold this term, each with the weight by which its heaviest term exceeds it."""
    own = weight(monomial)
    for equation in equations:
        for instance in equation.instances(monomial):
            yield weight(instance.context) + equation.weight - own, instance
    for instance in case_splits(monomial):
        yield 0, instance


def completed(equations: Sequence[Equation], *, effort: int) -> list[Equation]:
    """The equations and some that follow where two overlap, as in Buchberger's algorithm.

    From inv(Q) Q = I and Q w = c w, the product inv(Q) Q w gives w = c inv(Q) w.
    """
    known = list(equations)
    seen: set[Monomial] = set()
    for count, newer in enumerate(known):  # the list grows as it is read
        for product in (p for older in known[: count + 1] for p in _meetings(older, newer)):
            if product in seen:
                continue
            seen.add(product)
            rows = [instance.expand() for rise, instance in _moves(product, known) if rise <= 0]
            monic = [row.scaled(1 / row.terms[product]) for row in rows if product in row.terms]
            for one, other in itertools.combinations(monic, 2):
                lemma = remainder(one - other, known, effort=100, ceiling=0)
                effort -= 8
                if 0 < len(lemma.terms) <= MOST_LEMMA_TERMS:
                    known.append(Equation(lemma))
                if effort <= 0 or len(known) >= len(equations) + MOST_LEMMAS:
                    return known
    return known


def _meetings(one: Equation, other: Equation) -> Iterator[Monomial]:
    for first, second in itertools.product(_heaviest(one), _heaviest(other)):
        for factors in itertools.chain(overlaps(first, second), overlaps(second, first)):
            yield from term(factors).terms


def _heaviest(equation: Equation) -> list[Monomial]:
    return [m for m in equation.zero.terms if math.isclose(weight(m), equation.weight, abs_tol=DOWNHILL)]
