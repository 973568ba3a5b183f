"""Exact instances that meet an identity's kinds and assumptions, and the sizes to try them at."""

from __future__ import annotations

import itertools
import random
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import sympy

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.proof.drawing import Drawing, Style
from hebbflow.symbolic.proof.solving import solve_for
from hebbflow.symbolic.proof.statements import Identity, comparisons
from hebbflow.symbolic.proof.values import (
    NoValueError,
    UnsettledError,
    Values,
    exactly,
    holds,
    sign_of,
    signs,
)
from hebbflow.symbolic.tree import Array, Expr, Sizes, dimensions, extent, walk

SMALL_SIZES = 3
"""Each size runs over this many values from its least, in every combination."""
MOST_COMBINATIONS = 27
MOST_ENTRIES = 5000
"""Entries in the largest matrix that is evaluated exactly."""


@dataclass(frozen=True)
class Instance:
    sizes: Sizes
    values: Values
    trivial: bool
    """Whether it meets an equation only because a symbol is zero, and so shows little if the sides agree."""


def size_grid(identity: Identity, rng: random.Random) -> tuple[list[Sizes], list[Sizes]]:
    """Small sizes, smallest first, and then a few larger ones: past every index and every mask's offset."""
    least = dict.fromkeys(identity.sizes, 1)
    if identity.eigenvalues:
        least["n"] = max(1, 1 + max(identity.eigenvalues.values()))
    reach = {4} if identity.equations else {4, 5}  # equations are slow to solve
    for node in identity.nodes:
        match node.op:
            case op.Entry(row, column):
                positions = list(zip(node.args[0].shape, (row, column), strict=True))
            case op.Unit(size, index):
                positions = [(size, index)]
            case _:
                positions = []
        for size, index in positions:
            if isinstance(size, str):
                least[size] = max(least[size], index + 1, -index)
        if isinstance(node.op, op.Mask):
            reach |= {abs(offset) + 2 for offset in (node.op.low, node.op.high) if offset}
    for condition in identity.assumptions:
        if not condition.symbols:  # one on the sizes alone
            reach |= {int(v) + up for part in walk(condition) if (v := op.value_of(part)) for up in (0, 1)}
    count = len(least)
    if SMALL_SIZES**count <= MOST_COMBINATIONS:
        small = list(itertools.product(range(SMALL_SIZES), repeat=count))
    else:
        small = [(step,) * count for step in range(SMALL_SIZES)]
        small += [tuple(rng.choices(range(SMALL_SIZES), k=count)) for _ in range(MOST_COMBINATIONS)]
    large = []
    for top in sorted(top - 1 for top in reach if top > SMALL_SIZES):
        large += [(top,) * count, *(((top, 1) * count)[start : start + count] for start in (0, 1))]

    def usable(steps: list[tuple[int, ...]]) -> list[Sizes]:
        grid = [{name: least[name] + up for name, up in zip(least, ups, strict=True)} for ups in steps]
        return [sizes for sizes in grid if _fits(identity, sizes)]

    small = sorted(set(small), key=lambda steps: (sum(steps), steps))
    return usable(small), usable([steps for steps in dict.fromkeys(large) if steps not in small])


def _fits(identity: Identity, sizes: Sizes) -> bool:
    if identity.eigenvalues and sizes["n"] ** 2 > MOST_ENTRIES:
        return False
    for node in identity.nodes:
        rows, columns = dimensions(node.shape, sizes)
        frame = isinstance(node.op, op.Symbol) and node.op.kind.name == "orthonormal"
        if rows * columns > MOST_ENTRIES or (frame and (columns > rows or rows**2 > MOST_ENTRIES)):
            return False
    try:
        return all(holds(condition, sizes, {}) for condition in identity.assumptions if not condition.symbols)
    except (NoValueError, UnsettledError):
        return False


def draw(identity: Identity, sizes: Sizes, style: Style, rng: random.Random) -> Instance | None:
    """One try at an instance. Every assumption has been checked on one that is returned."""
    landmarks = sorted({abs(value) for node in identity.nodes if (value := op.value_of(node))})
    drawing = Drawing(rng, sizes, style, landmarks or [Fraction(1)])
    equations = identity.equations
    tied = frozenset().union(*(a.symbols | b.symbols for a, b in equations))
    positive = {
        name
        for _, a, b in comparisons(identity.assumptions, ">", ">=")
        if len(a.symbols) == 1 and not b.symbols and all(map(_keeps_sign, walk(a, b)))
        for name in a.symbols
        if style is not Style.EDGE
    }
    structured = rng.random() < 0.7
    values: dict[str, Array] = {}
    for name, node in identity.symbols.items():
        assert isinstance(node.op, op.Symbol)
        special = name in tied and structured and name not in positive
        if node is op.Q:
            size = extent(node.shape[0], sizes)
            values[name] = drawing.spectral(size, semidefinite=True) if special else drawing.covariance(size)
        elif special and rng.random() < 0.85:
            values[name] = drawing.special(node.op.kind)
        else:
            values[name] = drawing.plain(node.op.kind, name in positive)
    if identity.eigenvalues:
        spectrum = np.sort(abs(drawing.numbers(sizes["n"])))[::-1]
        values |= {name: exactly([[spectrum[place]]]) for name, place in identity.eigenvalues.items()}
        values["Q"] = drawing.with_spectrum(spectrum)
    try:
        met = all(_meet(identity, equations[: count + 1], values, drawing) for count in range(len(equations)))
        if met and all(holds(condition, sizes, values) for condition in identity.assumptions):
            return Instance(sizes, values, any(_is_null(identity.symbols[name], values) for name in tied))
    except (NoValueError, UnsettledError):
        pass
    return None


def _keeps_sign(node: Expr) -> bool:
    selects = isinstance(node.op, op.Symbol | op.Diagonal | op.Mask | op.Add | op.Constant)
    return selects and (op.value_of(node) or 0) >= 0


def _is_null(node: Expr, values: Values) -> bool:
    (name,) = node.symbols
    return not node.is_scalar and signs(values[name]) == {0}


def _meet(
    identity: Identity, equations: list[tuple[Expr, Expr]], values: dict[str, Array], drawing: Drawing
) -> bool:
    """Change one value so that the last equation holds as well as those before it."""

    def met(pairs: list[tuple[Expr, Expr]], trial: Values) -> bool:
        try:
            return all(holds(Expr(op.Compare("=="), pair), drawing.sizes, trial) for pair in pairs)
        except NoValueError:
            return False

    if met(equations[-1:], values):
        return True
    names = sorted(equations[-1][0].symbols | equations[-1][1].symbols)
    fallback = None
    # Q comes last: few of its solutions are semidefinite.
    for name in sorted(drawing.rng.sample(names, len(names)), key=lambda name: name == "Q"):
        node = identity.symbols[name]
        if not isinstance(node.op, op.Symbol) or node.op.kind.name == "orthonormal":
            continue
        own = [(a, b) for a, b in equations if name in a.symbols | b.symbols]
        value = solve_for(node.op, own, values, drawing)
        if value is None or (node is op.Q and not _is_semidefinite(value)):
            continue
        if met(own, trial := {**values, name: value}):
            if not _is_null(node, trial):
                values[name] = value
                return True
            fallback = trial
    values.update(fallback or {})
    return fallback is not None


def _is_semidefinite(matrix: Array) -> bool:
    """A symmetric matrix is so just when the coefficients of its characteristic polynomial alternate."""
    coefficients = sympy.Matrix(matrix).charpoly().all_coeffs()
    return all(sign_of(value) * (-1) ** k >= 0 for k, value in enumerate(coefficients))
