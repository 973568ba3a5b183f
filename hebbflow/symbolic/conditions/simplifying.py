"""Shortening a union of cells. Each step is proved to keep the region, but for its borders."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hebbflow.symbolic.conditions.space import FALSE, TRUE, Cell, Inequality, Space

MOST_CASES = 16
"""Into how many cases the signs of a cell's products are split, in search of a shorter form."""


def simplify(cells: Iterable[Cell], space: Space) -> list[Cell]:
    """The same region in few short inequalities. No cell means nowhere, and an empty cell everywhere."""
    tidy = [_tidied(cell, space) for cell in dict.fromkeys(cells) if not space.empty(cell)]
    whole = _merged([cell for cell in tidy if FALSE not in cell], space)
    cases = [case for cell in whole for case in _cases(cell, space, MOST_CASES)]
    if cases == whole:
        return whole
    return min(_merged(cases, space), whole, key=lambda union: _length(union, space))


def _length(cells: Sequence[Cell], space: Space) -> int:
    shared = frozenset.intersection(*cells) if cells else frozenset()
    return sum(space.cost(i)[0] + 1 for cell in (shared, *(c - shared for c in cells)) for i in cell)


def _given(cell: Cell, known: Inequality) -> Cell:
    """The cell where one factor has a known sign, which then leaves every product."""
    rest = (
        Inequality(i.sign * known.sign, i.factors - known.factors) if known.factors <= i.factors else i
        for i in cell
    )
    return frozenset({known, *rest} - {TRUE})


def _tidied(cell: Cell, space: Space) -> Cell:
    """Take out of the products each factor whose sign is forced, then drop what the rest implies."""
    cell -= {TRUE}
    factors = {factor for i in cell for factor in i.factors}
    # The parameters' own signs are tried too, since they may imply something longer.
    factors |= {symbol for factor in factors for symbol in factor.free_symbols} - space.positive
    factors |= {other for factor in factors for other in space.rationalised(factor)}
    undecided = {Inequality(1, frozenset([factor])) for factor in factors}
    while undecided and FALSE not in cell:
        factor = min(undecided, key=lambda i: (i not in cell and -i not in cell, space.cost(i)))
        undecided.remove(factor)
        for known in (factor, -factor):
            if space.implies(cell, known):
                cell = _given(cell, known)
                break
    if FALSE in cell:
        return frozenset([FALSE])
    for inequality in sorted(cell, key=space.cost, reverse=True):
        if space.implies(cell - {inequality}, inequality):
            cell -= {inequality}
    return cell


def _cases(cell: Cell, space: Space, most: int) -> list[Cell]:
    """The cell split by the signs of its products' factors."""
    factors = [Inequality(1, frozenset([f])) for i in cell if len(i.factors) > 1 for f in i.factors]
    if not factors or most == 1:
        return [cell]
    factor = min(factors, key=space.cost)
    halves = [half for known in (factor, -factor) if not space.empty(half := _given(cell, known))]
    return [case for half in halves for case in _cases(_tidied(half, space), space, most // 2)]


def _merged(cells: Sequence[Cell], space: Space) -> list[Cell]:
    """Grow each cell as far as the union allows, then drop the cells that lie in another."""
    cells = list(dict.fromkeys(cells))
    if len(cells) < 2:
        return cells
    for k, cell in enumerate(cells):
        # What holds in the whole union may say in one inequality what this cell says in several.
        others = {i for other in cells for i in other} - cell
        cell |= {i for i in sorted(others, key=space.cost) if space.implies(cell, i)}
        shared = {i for other in cells[:k] for i in other}
        for inequality in sorted(cell, key=lambda i: (i not in shared, space.cost(i)), reverse=True):
            if space.empty(cell - {inequality} | {-inequality}, cells):
                cell -= {inequality}
        cells[k] = cell
    cells = list(dict.fromkeys(cells))
    for cell in sorted(cells, key=lambda cell: _length([cell], space), reverse=True):
        # One that only several others cover together is kept: it may hold the wall between them.
        if any(other != cell and space.empty(cell, [other]) for other in cells):
            cells.remove(cell)
    return cells
