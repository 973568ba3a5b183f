"""Linear algebra in a kernel. A matrix is a recipe for its entries, so that chains of operations fuse."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hebbflow.dynamics.engine.code import Code
from hebbflow.dynamics.engine.values import Index, Real, Value, larger, smaller, where

Band = tuple[int, int]
"""The entries with low <= column - row <= high."""
FAR = 2**31
FULL: Band = (-FAR, FAR)
DIAGONAL: Band = (0, 0)

TILE = 8
"""Rows of a product that are summed at once."""


@dataclass(frozen=True)
class Matrix:
    code: Code
    rows: int
    columns: int
    entry: Callable[[Index, Index], Real]
    """Right within the band; outside it the matrix is 0 and this is anything."""
    band: Band = FULL
    is_stored: bool = False
    """Whether an entry costs only a load."""
    by_rows: bool = False
    """Whether a row, and not a column, is contiguous in memory."""

    def __getitem__(self, index: tuple[Index, Index]) -> Real:
        i, j = index
        low, high = self.band
        inside: Any = True
        if low > 1 - self.rows:
            inside = inside & (j - i >= low)
        if high < self.columns - 1:
            inside = inside & (j - i <= high)
        if not isinstance(inside, Value):
            return self.entry(i, j) if inside else 0.0
        masked: Value = where(inside, self.code.spread(self.entry(i, j)), 0.0)
        return masked

    @property
    def T(self) -> Matrix:
        band = (-self.band[1], -self.band[0])
        flipped = replace(self, rows=self.columns, columns=self.rows, band=band, by_rows=not self.by_rows)
        return replace(flipped, entry=lambda i, j: self.entry(j, i))

    def times(self, factor: Real) -> Matrix:
        return replace(self, entry=lambda i, j: self.entry(i, j) * factor, is_stored=False)

    def masked(self, band: Band) -> Matrix:
        return replace(self, band=common(self.band, band))

    def rows_in(self, j: Index) -> tuple[Index, Index]:
        """From which row to which, in column j, the band reaches."""
        low, high = self.band
        first = larger(j - high, 0) if high < self.columns - 1 else 0
        return first, smaller(j - low + 1, self.rows) if low > 1 - self.rows else self.rows

    def indices(self) -> Iterator[tuple[Index, Index]]:
        """Loops over the band."""
        if self.band == DIAGONAL:
            yield from ((i, i) for i in self.code.range(0, min(self.rows, self.columns)))
        else:
            for j in self.code.range(0, self.columns):
                yield from ((i, j) for i in self.code.range(*self.rows_in(j)))

    def stored(self) -> Matrix:
        """The same matrix, with each entry computed once."""
        if self.is_stored:
            return self
        if self.rows == 1 < self.columns:
            return self.T.stored().T
        if self.rows == self.columns == 1:
            return scalar(self.code, self[0, 0])
        stride = 0 if self.band == DIAGONAL else self.rows
        memory = self.code.scratch(self.rows + stride * (self.columns - 1))
        for i, j in self.indices():
            memory[j * stride + i] = self.entry(i, j)
        return replace(self, entry=lambda i, j: memory[j * stride + i], is_stored=True, by_rows=False)

    def total(self) -> Real:
        code = self.code
        if self.band == DIAGONAL:
            return code.sum(code.range(0, min(self.rows, self.columns)), lambda i: self.entry(i, i))
        return code.sum(
            code.range(0, self.columns),
            lambda j: code.sum(code.range(*self.rows_in(j)), lambda i: self.entry(i, j)),
        )


def common(*bands: Band) -> Band:
    return max(low for low, _ in bands), min(high for _, high in bands)


def covering(*bands: Band) -> Band:
    return min(low for low, _ in bands), max(high for _, high in bands)


def scalar(code: Code, value: Real) -> Matrix:
    return Matrix(code, 1, 1, lambda i, j: value, is_stored=True)


def in_memory(code: Code, rows: int, columns: int, memory: Any) -> Matrix:
    return Matrix(code, rows, columns, lambda i, j: memory[j * rows + i], is_stored=True)


def product(a: Matrix, b: Matrix) -> Matrix:
    code, rows, columns = a.code, a.rows, b.columns
    band = common(FULL, (a.band[0] + b.band[0], a.band[1] + b.band[1]))
    if a.band == DIAGONAL and a.rows == a.columns:
        a = a.stored()
        return Matrix(code, rows, columns, lambda i, j: a.entry(i, i) * b.entry(i, j), b.band)
    if b.band == DIAGONAL and b.rows == b.columns:
        b = b.stored()
        return Matrix(code, rows, columns, lambda i, j: a.entry(i, j) * b.entry(j, j), a.band)
    a, b = a.stored(), b.stored()
    if a.columns == 1:
        return Matrix(code, rows, columns, lambda i, j: a[i, 0] * b[0, j])
    if rows == 1 < columns:
        return product(b.T, a.T).T
    memory = code.scratch(rows * columns)
    by_columns = code.width == 1 and not a.by_rows and not code.unrolled and rows > TILE
    for j in code.range(0, columns):
        (_add_columns if by_columns else _dot_rows)(a, b, j, memory)
    return replace(in_memory(code, rows, columns, memory), band=band)


def _dot_rows(a: Matrix, b: Matrix, j: Index, memory: Any) -> None:
    """Column j of a @ b, a tile of rows at a time. The last tile overlaps the one before."""
    code = a.code
    tiles = -(-a.rows // TILE)
    tile = 1 if code.unrolled else -(-a.rows // tiles)
    for start in code.range(0, a.rows, tile):
        first = smaller(start, a.rows - tile)

        def terms(k: Index, first: Index = first) -> list[Real]:
            factor = b.entry(k, j)
            return [a[first + row, k] * factor for row in range(tile)]

        for row, total in enumerate(code.sums(code.range(*b.rows_in(j)), terms, tile)):
            memory[j * a.rows + first + row] = total


def _add_columns(a: Matrix, b: Matrix, j: Index, memory: Any) -> None:
    """Column j of a @ b as a sum of a's columns, which vectorises within one lane."""
    code = a.code
    for i in code.range(0, a.rows):
        memory[j * a.rows + i] = 0.0
    for k in code.range(*b.rows_in(j)):
        factor = b.entry(k, j)
        for i in code.range(*a.rows_in(k)):
            memory[j * a.rows + i] += a.entry(i, k) * factor


def running_product(a: Matrix, u: Matrix, v: Matrix, band: Band) -> Matrix:
    """a @ mask(u v') for a triangular mask, in O(rows x columns).

    Column j is v_j times the sum of u_k a_k over the k that the mask keeps: one more term for each j.
    """
    code, rows, columns = a.code, a.rows, v.rows
    a, u, v = a.stored(), u.stored(), v.stored()
    upper = band[1] >= FAR
    sums, running = code.scratch(rows * a.columns), code.scratch(rows)
    for i in code.range(0, rows):
        running[i] = 0.0
    for count in code.range(0, a.columns):
        k = count if upper else a.columns - 1 - count
        factor = u[k, 0]
        for i in code.range(0, rows):
            sums[k * rows + i] = running[i] = running[i] + a[i, k] * factor

    def entry(i: Index, j: Index) -> Real:
        k = j - band[0 if upper else 1]
        if (band[0] if upper else band[1]) == 0 and a.columns == columns:
            return sums[k * rows + i] * v[j, 0]  # type: ignore[no-any-return]
        weight = where(k >= 0 if upper else k < a.columns, code.spread(v[j, 0]), 0.0)
        return sums[larger(smaller(k, a.columns - 1), 0) * rows + i] * weight  # type: ignore[no-any-return]

    return Matrix(code, rows, columns, entry)


def streamed_product(a: Matrix, u: Matrix, v: Matrix, is_strict: bool) -> Matrix:
    """`running_product` for a square upper triangle, with no sums stored but the running one.

    Every entry must be asked for exactly once, column after column.
    """
    code, running = a.code, a.code.scratch(a.rows)
    a, u, v = a.stored(), u.stored(), v.stored()
    for i in code.range(0, a.rows):
        running[i] = 0.0

    def entry(i: Index, j: Index) -> Real:
        before: Real = running[i]
        running[i] = after = before + a[i, j] * u[j, 0]
        return (before if is_strict else after) * v[j, 0]

    return Matrix(code, a.rows, a.columns, entry)


def solve(a: Matrix, b: Matrix) -> Matrix:
    """inv(a) @ b by elimination. Each lane pivots by itself; a singular one gets inf or NaN."""
    code, size = a.code, a.rows
    if a.band == DIAGONAL:
        return product(Matrix(code, size, size, lambda i, j: 1 / code.spread(a.entry(i, i)), DIAGONAL), b)
    if a.band[1] <= 0:  # lower triangular: reversed, it is upper triangular
        return _reversed(solve(_reversed(a, both=True), _reversed(b)))
    width = size + b.columns
    system = code.scratch(size * width)  # [a b], by rows
    for i in code.range(0, size):
        for offset, part in (0, a), (size, b):
            for j in code.range(0, part.columns):
                system[i * width + offset + j] = part[i, j]
    if a.band[0] < 0:
        _eliminate(code, system, size, width)
    memory = code.scratch(size * b.columns)
    for count in code.range(0, size):
        i = size - 1 - count
        pivot = system[i * width + i]
        reciprocal = 1.0 if not isinstance(pivot, Value) and pivot == 1 else 1 / code.spread(pivot)
        for j in code.range(0, b.columns):

            def term(k: Index, i: Index = i, j: Index = j) -> Any:
                return system[i * width + k] * memory[j * size + k]

            known = code.sum(code.range(i + 1, size), term)
            memory[j * size + i] = (system[i * width + size + j] - known) * reciprocal
    return in_memory(code, size, b.columns, memory)


def _eliminate(code: Code, system: Any, size: int, width: int) -> None:
    """Clear what is below the diagonal. Of each pair of rows, the larger in the column is the pivot."""
    for k in code.range(0, size):
        for i in code.range(k + 1, size):
            top, low = code.spread(system[k * width + k]), code.spread(system[i * width + k])
            swap = abs(low) > abs(top)
            system[k * width + k] = pivot = where(swap, low, top)
            ratio = where(pivot.equals(0), 0.0, where(swap, top, low) / pivot)
            for j in code.range(k + 1, width):
                top, low = code.spread(system[k * width + j]), code.spread(system[i * width + j])
                system[k * width + j] = kept = where(swap, low, top)
                system[i * width + j] = where(swap, top, low) - ratio * kept


def _reversed(a: Matrix, both: bool = False) -> Matrix:
    """The rows in reverse order, or both rows and columns of a square matrix."""
    last = a.rows - 1
    if both:
        return replace(a, entry=lambda i, j: a.entry(last - i, last - j), band=a.T.band)
    return replace(a, entry=lambda i, j: a[last - i, j], band=FULL)


def stacked(code: Code, rows: int, columns: int, entries: Sequence[Real]) -> Matrix:
    """The matrix with these entries, row by row."""
    memory = code.scratch(len(entries))
    for index, value in enumerate(entries):
        memory[index] = value
    return in_memory(code, columns, rows, memory).T


def product_diagonal(a: Matrix, b: Matrix) -> Matrix:
    """The diagonal part of a @ b, without the rest."""
    code = a.code

    def entry(i: Index, _: Index) -> Real:
        return code.sum(code.range(*b.rows_in(i)), lambda k: a[i, k] * b.entry(k, i))

    return Matrix(code, a.rows, b.columns, entry, DIAGONAL).stored()
