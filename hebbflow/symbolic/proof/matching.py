"""Where a known equation can be applied to a product.

Matching only proposes. An equation times any context is true, so a poor match cannot make a false proof.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hebbflow.symbolic.proof.monomials import (
    DELTA,
    FIXED,
    FREE,
    SUMMED,
    Atom,
    Exponent,
    Factor,
    Index,
    Monomial,
    indices,
    moved,
    weight,
)
from hebbflow.symbolic.proof.polynomials import ONE, Polynomial, at_least

Placing = dict[Index, Index]


@dataclass(frozen=True)
class Instance:
    """An equation `zero` = 0, placed in a context and not yet multiplied out."""

    zero: Polynomial
    context: Sequence[Factor]
    placing: Placing
    summed: set[Index]

    def expand(self) -> Polynomial:
        return self.zero.within(self.context, self.placing, self.summed)


@dataclass(frozen=True)
class Equation:
    """A polynomial that is zero for all values of its free indices."""

    zero: Polynomial

    @functools.cached_property
    def weight(self) -> float:
        return weight(self.zero.leading)

    @functools.cached_property
    def patterns(self) -> list[tuple[list[Factor], Placing]]:
        """Each term that fixes all the free indices, with the indices that its [i = j] ties."""
        patterns = []
        for monomial in self.zero.terms:
            ties = {at[1]: at[0] for base, at, _ in monomial if base is DELTA and at[1][0] == FREE}
            factors = [factor for factor in monomial if factor[0] is not DELTA]
            if factors and indices(factors, FREE) | ties.keys() >= set(self.zero.free):
                patterns.append((connected(factors, set()), ties))
        return patterns

    def instances(self, target: Monomial) -> Iterator[Instance]:
        for pattern, ties in self.patterns:
            for context, placing in embeddings(pattern, target):
                used = {image for index, image in placing.items() if index[0] == SUMMED}
                free = {i: image for i, image in placing.items() if i[0] == FREE}
                free |= {index: free.get(tie, tie) for index, tie in ties.items()}
                yield Instance(self.zero, context, free, indices(target, SUMMED) - used)


def connected(factors: Sequence[Factor], reached: set[Index]) -> list[Factor]:
    """The factors in an order in which each touches an earlier one if it can, and brackets come last."""
    left, ordered = list(factors), []
    while left:
        best = min(left, key=lambda f: (f[0].gap is not None, reached.isdisjoint(f[1]), -len(f[1])))
        left.remove(best)
        ordered.append(best)
        reached = reached.union(best[1])
    return ordered


def embeddings(pattern: Sequence[Factor], target: Monomial) -> Iterator[tuple[list[Factor], Placing]]:
    """The ways to write `target` as `pattern` times a context.

    A bracket of the pattern may be absent, and so may a factor that can be divided by.
    """
    present = {base for base, _, _ in target}
    if all(base not in present for base, _, _ in pattern) or any(
        base not in present and not base.nonzero and not base.gap for base, _, _ in pattern
    ):
        return
    left: dict[tuple[Atom, tuple[Index, ...]], Exponent] = {(base, at): p for base, at, p in target}

    def extend(done: int, placing: Placing, absent: list[Factor]) -> Iterator[tuple[list[Factor], Placing]]:
        if done == len(pattern):
            inner = [image for index, image in placing.items() if index[0] == SUMMED]
            outer = [image for index, image in placing.items() if index[0] == FREE]
            if len(absent) < done and indices(absent, FREE) | indices(absent, SUMMED) <= placing.keys():
                context = [(*key, power) for key, power in left.items() if power]
                context += moved(((base, at, -p) for base, at, p in absent if base.nonzero), placing)
                if set(inner).isdisjoint([*outer, *indices(context, SUMMED)]):
                    yield context, placing
            return
        base, at, power = pattern[done]
        found = False
        for key, held in list(left.items()):
            if key[0] is not base or held * power <= 0 or (held * held < power * power and not base.nonzero):
                continue
            for images in sorted({key[1], key[1][::-1]}) if base.symmetric else [key[1]]:
                if (further := _unified(at, images, placing)) is not None:
                    found = True
                    left[key] = held - power
                    yield from extend(done + 1, further, absent)
                    left[key] = held
        if not found and (base.nonzero or base.gap):
            yield from extend(done + 1, placing, [*absent, pattern[done]])

    yield from extend(0, {}, [])


def _unified(at: Sequence[Index], images: Sequence[Index], placing: Placing) -> Placing | None:
    for index, image in zip(at, images, strict=True):
        if index[0] == FIXED or index in placing:
            if placing.get(index, index) != image:
                return None
        elif index[2] != image[2] or (
            index[0] == SUMMED and (image[0] != SUMMED or image in placing.values())
        ):
            return None
        else:
            placing = {**placing, index: image}
    return placing


def case_splits(target: Monomial) -> Iterator[Instance]:
    """[i < j] + [i = j] + [i > j] = 1, for each pair that a bracket orders or that two leave unordered."""
    summed = indices(target, SUMMED)
    brackets = [factor for factor in target if factor[0].gap]
    splits = [([f for f in target if f != factor], factor[1]) for factor in brackets if factor[0].gap == 1]
    for (_, first, _), (_, second, _) in itertools.combinations(brackets, 2):
        splits += [(list(target), (first[e], second[e])) for e in (0, 1) if first[1 - e] == second[1 - e]]
    for context, (i, j) in splits:
        if i[2] == j[2]:
            row, column = (FREE, 0, i[2]), (FREE, 1, i[2])
            yield Instance(_trichotomy(row, column), context, {row: i, column: j}, summed)


@functools.cache
def _trichotomy(i: Index, j: Index) -> Polynomial:
    return at_least(i, j, 0) + at_least(j, i, 1) - ONE


def overlaps(first: Monomial, second: Monomial) -> Iterator[list[Factor]]:
    """Products that begin with `first` and end with `second`, sharing some factors: A B C from A B, B C."""
    for end in sorted(indices(second, FREE)):
        ordered = connected(second, {end})
        for cut in range(1, len(ordered)):
            head, tail = ordered[:cut], ordered[cut:]
            joints = {index for role in (FREE, SUMMED) for index in indices(head, role) & indices(tail, role)}
            if len(joints) != 1:
                continue
            (joint,) = joints
            loose = (FREE, 2, joint[2])
            for _, placing in embeddings(moved(head, {joint: loose}), first):
                if (meeting := placing.get(loose, joint))[0] == FREE:
                    new = (SUMMED, -1, joint[2]) if joint[0] == SUMMED else meeting
                    apart = {i: (SUMMED, -2 - i[1], i[2]) for i in indices(tail, SUMMED)}
                    apart |= {i: (FREE, meeting[1], i[2]) for i in indices(tail, FREE)}
                    yield moved(first, {meeting: new}) + moved(tail, {**apart, joint: new})
