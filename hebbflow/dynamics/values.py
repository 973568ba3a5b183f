"""Numbers from a caller, checked and put in the shape that a declaration asks for."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from hebbflow.errors import HebbflowError
from hebbflow.symbolic.declarations import Declaration
from hebbflow.symbolic.operations.atoms import checked_index
from hebbflow.symbolic.tree import Array, Sizes, dimensions


def as_numbers(value: Any, what: str, copy: bool = True) -> Array:
    """The value in floating point, every entry finite."""
    try:
        if value is None or np.iscomplexobj(value):
            raise TypeError
        array = np.array(value, dtype=float, copy=copy or None)
    except (TypeError, ValueError, OverflowError):
        raise HebbflowError(
            f"{what} must be real numbers, in rows of one length: got {value!r:.80}"
        ) from None
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0]
        place = f" at {index.tolist()}" if array.ndim else ""
        bad = array[tuple(index)]
        raise HebbflowError(
            f"{what} holds {'NaN' if np.isnan(bad) else bad}{place}: every value must be finite"
        )
    return array


def as_generator(rng: Any) -> np.random.Generator:
    """A generator from a seed or a generator. With neither, the seed is 0, so that results repeat."""
    try:
        return np.random.default_rng(0 if rng is None else rng)
    except (TypeError, ValueError):
        raise HebbflowError(f"a seed is a whole number, 0 or more: got {rng!r:.80}") from None


def as_count(value: Any, what: str) -> int:
    """A whole number, 1 or more."""
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float | np.integer)
        or not value >= 1
        or value % 1
    ):
        raise HebbflowError(f"{what} must be a whole number, 1 or more: got {value!r:.80}")
    return int(value)


def as_matrices(entry: Declaration, value: Any, sizes: Sizes) -> Array:
    """A value as (..., rows, columns): a vector may be flat, and a diagonal matrix given by its entries."""
    array = as_numbers(value, entry.name)
    rows, columns = shape = dimensions(entry.kind.shape, sizes)
    if entry.kind.name == "scalar":
        return array if array.shape[-2:] == shape else array[..., None, None]
    if array.ndim == 0:
        if entry.kind.name == "diagonal":
            return array * np.eye(rows)
        if array:
            entry.refuse_number()
        array = np.full(shape, array)
    elif entry.kind.name == "diagonal" and array.shape == (rows,):
        array = np.diag(array)
    elif array.shape[-2:] != shape and 1 in shape and array.shape[-1] == rows * columns:
        array = array.reshape(*array.shape[:-1], *shape)
    return checked(entry, array, sizes)


def checked(entry: Declaration, matrices: Array, sizes: Sizes) -> Array:
    """The matrices, if they have the declared shape and kind."""
    shape = dimensions(entry.kind.shape, sizes)
    if matrices.shape[-2:] != shape:
        used = ", ".join(f"{size} = {sizes[size]}" for size in sizes if size in entry.kind.shape)
        given = "a list of " * (matrices.ndim == 1) + " x ".join(map(str, matrices.shape[-2:]))
        raise HebbflowError(
            f"{entry} is {shape[0]} x {shape[1]}{used and f' at {used}'}, and its value is {given}"
        )
    if entry.kind.excludes(matrices, sizes):
        raise HebbflowError(f"{entry.name} is declared {entry.kind}, and its value is not of that kind")
    return matrices


def split_entry(key: str) -> tuple[str, tuple[int, ...] | None]:
    """The name and the indices in "D[0, 1]". A plain name has none."""
    found = re.fullmatch(r"\s*(\w+)\s*(?:\[\s*(-?\d{1,6})\s*(?:,\s*(-?\d{1,6})\s*)?\])?\s*", str(key))
    if not found:
        raise HebbflowError(f"{key!r:.80} is not a name, or an entry such as D[0, 0]")
    return found[1], tuple(int(index) for index in found.groups()[1:] if index) or None


def with_entry(
    entry: Declaration, matrices: Array, index: tuple[int, ...], value: Array, sizes: Sizes
) -> Array:
    """The matrices with one free entry set, and its mirror image if the kind is symmetric."""
    shape = dimensions(entry.kind.shape, sizes)
    if len(index) == 1 and not (1 in entry.kind.shape or entry.kind.name == "diagonal"):
        raise HebbflowError(f"{entry.name} is a matrix: name an entry as {entry.name}[i, j]")
    if len(index) == 1:
        index = (0 if entry.kind.shape[0] == 1 else index[0], 0 if entry.kind.shape[1] == 1 else index[0])
    i, j = map(checked_index, index, shape)
    place = np.zeros(shape, bool)
    place[i, j] = True
    place = place | place.T if entry.kind.is_symmetric else place
    if entry.kind.excludes(place.astype(float), sizes):
        raise HebbflowError(f"{entry.name}[{i}, {j}] is always 0, as {entry.name} is {entry.kind}")
    return np.where(place, value[..., None, None], matrices)
