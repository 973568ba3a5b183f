"""Weighted sums of Gaussians in one pass, on the engine: each lane holds a point.

With few dimensions and few components, BLAS spends its time moving thin matrices in and out of the cache.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from hebbflow.dynamics.engine.code import Code, Memory
from hebbflow.dynamics.engine.elementary import exp
from hebbflow.dynamics.engine.machine import Kernel, flushing_subnormals, register_width
from hebbflow.dynamics.engine.values import Index, Real
from hebbflow.dynamics.kernel.kernels import Array

TILE, TOGETHER = 64, 4
"""Centres whose kernel values are held at once, and those whose distances overlap in the processor."""


class GaussianSums:
    """sum_i exp(-|z - y_i|^2 / 2) weights[i], at each row of z."""

    def __init__(self, centres: Array, weights: Array) -> None:
        self.columns = weights.shape[1]
        most = 13 if register_width() == 8 else 6  # sums that fit the registers, at two registers each
        groups = math.ceil(self.columns / most)
        group = math.ceil(self.columns / groups)
        self.width = 2 * register_width()
        self.centres = _padded(centres, TILE, 1)
        self.weights = _padded(weights, TILE, group)  # so a centre that only fills a tile adds nothing
        self.kernel = _compiled(self.width, centres.shape[1], groups * group, group)

    def __call__(self, z: Array) -> Array:
        points = _padded(z, self.width, 1).reshape(-1, self.width, z.shape[1]).transpose(0, 2, 1).copy()
        sums = np.zeros((len(points), self.weights.shape[1], self.width))
        arrays = {"points": points, "centres": self.centres, "weights": self.weights, "sums": sums}
        self.kernel({**arrays, "blocks": len(points), "count": len(self.centres)})
        return sums.transpose(0, 2, 1).reshape(-1, self.weights.shape[1])[: len(z), : self.columns]


def _padded(matrix: Array, rows: int, columns: int) -> Array:
    """With zeros, to multiples of these sizes."""
    return np.ascontiguousarray(np.pad(matrix, [(0, -len(matrix) % rows), (0, -matrix.shape[1] % columns)]))


@functools.lru_cache(maxsize=16)
def _compiled(width: int, dimension: int, columns: int, group: int) -> Kernel:
    code = Code(width, unrolled=False)
    k = code.buffer(TILE)

    def fill(z: Memory, y: Memory, first: Index) -> None:
        def squares(j: Index) -> list[Real]:
            gaps = (z[j] - code.spread(y[(first + i) * dimension + j]) for i in range(TOGETHER))
            return [gap * gap for gap in gaps]

        for i, distance in enumerate(code.sums(code.loop(0, dimension), squares, TOGETHER)):
            k[first + i] = exp(code.spread(-0.5 * distance))

    def add(sums: Memory, weights: Memory) -> None:
        def terms(i: Index) -> list[Real]:
            return [k[i] * code.spread(weights[i * columns + column]) for column in range(group)]

        for column, total in enumerate(code.sums(code.loop(0, TILE), terms, group)):
            sums[column] += total

    with flushing_subnormals(code):
        for block in code.loop(0, code.integer("blocks")):
            z = code.array("points", code.real).after(block * dimension)
            sums = code.array("sums", code.real).after(block * columns)
            for tile in code.loop(0, code.integer("count"), TILE):
                for first in code.loop(0, TILE, TOGETHER):
                    fill(z, code.array("centres").after(tile * dimension), first)
                for column in code.loop(0, columns, group):
                    add(sums.after(column), code.array("weights").after(tile * columns + column))
    return Kernel(code)
