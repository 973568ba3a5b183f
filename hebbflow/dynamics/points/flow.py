"""What the search for fixed points needs of a flow, and how it picks cells out of a batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Flags = NDArray[np.bool_]
Index = NDArray[np.intp]
Spectrum = NDArray[np.complex128]
RateAt = Callable[[Array], Array]
"""A map's rate, as a function of the state."""

DENSE_LIMIT = 800
"""Coordinates past which no Jacobian is formed."""

CHUNK = 2**19
"""Entries of Jacobians that are held at once."""


class Coordinates(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def slices(self) -> Mapping[str, slice]: ...


class Flow(Protocol):
    """dz/dt = field(z) on flat coordinates (..., d).

    A flow whose constants vary over a grid also has that grid's shape as `batch`, and `take(shape, index)`.
    """

    @property
    def layout(self) -> Coordinates: ...

    def field(self, z: Array, /) -> Array: ...

    def jacobian(self, z: Array, /) -> Array: ...


F = TypeVar("F", bound=Flow)


def batch_shape(flow: Flow) -> tuple[int, ...]:
    return tuple(getattr(flow, "batch", ()))


def take(flow: F, index: Index, shape: tuple[int, ...] | None = None) -> F:
    """The flow at some cells of its batch, once that is broadcast to `shape` and flattened."""
    if not batch_shape(flow):
        return flow
    varied: Any = flow
    taken: F = varied.take(batch_shape(flow) if shape is None else shape, index)
    return taken


def flatten(flow: Flow, z: Array) -> tuple[Array, tuple[int, ...]]:
    """One row a cell, and the shape of the batch that the states and the flow's constants span."""
    z = np.asarray(z, dtype=float)
    shape = np.broadcast_shapes(z.shape[:-1], batch_shape(flow))
    return np.broadcast_to(z, (*shape, z.shape[-1])).reshape(-1, z.shape[-1]), shape


def chunks(flow: F, z: Array, shape: tuple[int, ...]) -> Iterator[tuple[Index, F]]:
    """The finite rows of a flattened batch, few enough at a time for their Jacobians to stay in cache."""
    finite = np.flatnonzero(np.isfinite(z).all(-1))
    count = max(1, CHUNK // z.shape[-1] ** 2)
    for first in range(0, len(finite), count):
        index = finite[first : first + count]
        yield index, take(flow, index, shape)


def times(matrices: Array, vectors: Array) -> Array:
    product: Array = np.einsum("...ij,...j->...i", matrices, vectors)
    return product


def length(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return lengths
