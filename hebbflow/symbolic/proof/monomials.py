"""Products of indexed factors, and the one way of writing each.

The prover works in index notation, where entry (i, j) of `W @ triu(A)` is the sum over k of
W(i, k) A(k, j) [k <= j]. Transposes, traces, diagonal factors and products by element then need no laws of
their own: they are all the renaming of summed indices.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hebbflow.symbolic.proof.polynomials import Polynomial

FIXED, FREE, SUMMED = range(3)

Index = tuple[int, int, str]
"""A role, a number, and the size that the index runs over.

A FIXED index's number is its position. A negative one counts from the end, so it may equal any other.
"""

_serial = itertools.count(1)


class Atom(int):
    """An array that the prover does not look into. It is an int so that products sort and hash quickly.

    `nonzero` and `nonnegative` hold for every entry. They license negative and fractional exponents.
    """

    weight = 20
    symmetric = False
    nonzero = False
    nonnegative = False
    random = False
    """Whether it depends on the input that an enclosing E(...) averages over."""
    value: Polynomial | None = None
    """What it stands for. Such an atom is kept only under an exponent below 1."""
    gap: int | None = None
    """For a bracket: 0 is [i = j], and k > 0 is [j - i >= k]."""


def atom(**properties: object) -> Atom:
    new = Atom(next(_serial))
    vars(new).update(properties)
    return new


@functools.cache
def bracket(gap: int) -> Atom:
    new = Atom(-1 - gap)
    vars(new).update(gap=gap, weight=1, nonnegative=True)
    return new


DELTA = bracket(0)
SIZE = atom(weight=6, nonzero=True, nonnegative=True)
"""The size that its one fixed index runs over."""

Exponent = int | Fraction
Factor = tuple[Atom, tuple[Index, ...], Exponent]
Monomial = tuple[Factor, ...]


def indices(factors: Iterable[Factor], role: int) -> set[Index]:
    return {index for _, at, _ in factors for index in at if index[0] == role}


def moved(factors: Iterable[Factor], mapping: Mapping[Index, Index]) -> list[Factor]:
    return [(base, tuple([mapping.get(i, i) for i in at]), power) for base, at, power in factors]


def weight(factors: Iterable[Factor]) -> float:
    """How complicated a product is. Rewriting heads for the lightest."""
    return sum(base.weight * math.fabs(power) for base, _, power in factors)


def components(factors: Sequence[Factor]) -> list[Monomial]:
    """The parts that share no summed index, each in its canonical form."""
    groups: list[tuple[set[Index], list[Factor]]] = []
    for factor in factors:
        summed, members = {index for index in factor[1] if index[0] == SUMMED}, [factor]
        if summed:
            for group in [group for group in groups if not summed.isdisjoint(group[0])]:
                groups.remove(group)
                summed |= group[0]
                members += group[1]
        groups.append((summed, members))
    return sorted(_labelled(tuple(sorted(members))) if summed else (*members,) for summed, members in groups)


def joined(parts: Iterable[Monomial]) -> Monomial:
    """The product of components, whose summed indices are numbered apart."""
    factors: list[Factor] = []
    offset = 0
    for part in parts:
        summed = indices(part, SUMMED)
        factors += moved(part, {i: (SUMMED, i[1] + offset, i[2]) for i in summed}) if offset else part
        offset += len(summed)
    return tuple(factors)


@functools.lru_cache(maxsize=2**14)
def _labelled(factors: Monomial) -> Monomial:
    """Number the summed indices by their place in the graph of factors (colour refinement).

    Any numbering is a valid renaming, so a tie broken badly can lose a proof but cannot make one.
    """
    touching: dict[Index, list[tuple[Atom, Exponent, int, tuple[Index, ...]]]] = defaultdict(list)
    for base, at, power in factors:
        for place, index in enumerate(at):
            if index[0] == SUMMED:
                others = at[:place] + at[place + 1 :]
                touching[index].append((base, power, 0 if base.symmetric else place, others))
    colour: dict[Index, Index] = {index: (SUMMED, 0, index[2]) for index in touching}
    count = 0
    while count < len(colour):
        views = {
            index: (colour[index], sorted((*e[:3], [colour.get(i, i) for i in e[3]]) for e in edges))
            for index, edges in touching.items()
        }
        ranked = sorted(views.values())
        colour = {index: (SUMMED, ranked.index(view), index[2]) for index, view in views.items()}
        before, count = count, len(set(colour.values()))
        if count == before:
            tied = next(view for view, after in itertools.pairwise(ranked) if view == after)
            first = next(index for index, view in views.items() if view == tied)
            colour[first] = (SUMMED, -1, first[2])
    renamed = moved(factors, colour)
    return tuple(sorted((base, (*sorted(at),) if base.symmetric else at, p) for base, at, p in renamed))


def identify(factors: list[Factor], summed: set[Index]) -> list[Factor] | None:
    """Use each [i = j] to replace one index by the other. None if the product is zero.

    A summed index that is replaced is taken out of `summed`.
    """
    classes: list[set[Index]] = []
    for base, at, _ in factors:
        if base is DELTA:
            met = [known for known in classes if not known.isdisjoint(at)]
            classes = [known for known in classes if known not in met] + [set(at).union(*met)]
    if not classes:
        return factors
    mapping: dict[Index, Index] = {}
    kept: list[Factor] = []
    for first, *others in map(sorted, classes):
        for other in others:
            if other[0] == FIXED and (other[1] < 0) == (first[1] < 0):
                return None
            mapping[other] = first
            if other[0] != SUMMED:
                kept.append((DELTA, (first, other), 1))
            summed.discard(other)
    return moved((factor for factor in factors if factor[0] is not DELTA), mapping) + kept


def order(brackets: Sequence[Factor]) -> list[Factor] | None:
    """The brackets [j - i >= k] that the others do not imply. None if they cannot all hold."""
    stated: dict[tuple[Index, ...], int] = {}
    for base, (i, j), _ in brackets:
        gap = base.gap or 0
        lowest = i[1] if i[0] == FIXED and i[1] >= 0 else None
        highest = j[1] if j[0] == FIXED and j[1] >= 0 else None
        if highest is not None and highest - (lowest or 0) < gap:
            return None
        if lowest is None or highest is None:
            stated[i, j] = max(gap, stated.get((i, j), 0))
    longest = dict(stated)
    implied: dict[tuple[Index, ...], int] = {}
    for middle in {index for pair in stated for index in pair}:
        before = [(i, gap) for (i, j), gap in longest.items() if j == middle]
        after = [(j, gap) for (i, j), gap in longest.items() if i == middle]
        for (i, first), (j, second) in itertools.product(before, after):
            implied[i, j] = max(first + second, implied.get((i, j), 0))
            longest[i, j] = max(first + second, longest.get((i, j), 0))
    if any(i == j for i, j in longest):
        return None
    return [(bracket(gap), pair, 1) for pair, gap in stated.items() if gap > implied.get(pair, 0)]
