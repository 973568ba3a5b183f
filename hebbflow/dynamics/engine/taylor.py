"""Taylor steps, for small polynomial rules. The step follows from the coefficients, so none is wasted.

Time is measured in units of h, the step before, which keeps the coefficients near 1 in any units.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from hebbflow.dynamics.engine.block import Block
from hebbflow.dynamics.engine.code import Variable
from hebbflow.dynamics.engine.elementary import rough_exp2, rough_log2, sqrt
from hebbflow.dynamics.engine.flow_stepper import LEAST_FACTOR, FlowStepper
from hebbflow.dynamics.engine.lowering import Lowering
from hebbflow.dynamics.engine.matrices import Matrix, scalar
from hebbflow.dynamics.engine.recurrence import AT_ZERO, ORDERS, Recurrence
from hebbflow.dynamics.engine.values import Index, Real, Value, larger, smaller, where
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.tree import Expr, dimensions

GREATEST_FACTOR = 4.0
"""A series can have gaps, so that its last terms say too little. Slow growth keeps that harmless."""
LAST_BUT_ONE = 8.0
"""How many times the tolerance the term before the last may be."""
AFTER_OVERFLOW = 1e-6
"""The factor on a unit of time in which the coefficients were too large."""
SUMS_AT_ONCE = 12
"""Entries of a product that are summed in registers."""

Series = Callable[[Index], Matrix]


class Taylor(FlowStepper):
    def __init__(self, block: Block, watched: int, recurrence: Recurrence) -> None:
        super().__init__(block, watched)
        self.recurrence, self.order = recurrence, self.code.integer("order of the series")
        self.terms = self.code.buffer((ORDERS[-1] + 1) * self.size)
        self.z, start = self.terms, self.z
        for i in self.code.loop(0, self.size):
            self.z[i] = start[i]

    def term(self, k: Index, i: Index) -> Value:
        return self.terms[k * self.size + i]

    def expand(self, unit: Value) -> None:
        """Fill in the terms from order 1 on."""
        code, block, equations = self.code, self.block, self.recurrence.equations

        def states(k: Index) -> dict[Expr, Matrix]:
            return block.states(self.terms.after(k * self.size))

        series: dict[Expr, Series] = {state: lambda k, s=state: states(k)[s] for state in equations.states}  # type: ignore[misc]
        lowering = Lowering(code, equations.exprs, equations.sizes, fuse=False)
        for k in code.loop(0, self.order):
            known = {**block.constants, **states(k)}
            known[AT_ZERO] = scalar(code, where(k.equals(0), code.spread(1.0), 0.0))
            for node in self.recurrence.products:
                lowering.extend(known, node.args)
                a, b = (self.series(arg, series, known, k) for arg in node.args)
                known[node] = self.convolution(node, a, b, k)
            lowering.extend(known, equations.exprs)
            factor = unit * code.spread(1 / (k + 1).converted())
            scaled = [known[expr].times(factor) for expr in equations.exprs]
            block.assign(self.terms.after((k + 1) * self.size), scaled)

    def series(self, node: Expr, series: dict[Expr, Series], known: dict[Expr, Matrix], k: Value) -> Series:
        """A node's coefficient of any order up to k. The code to keep the newest is written once."""
        if isinstance(node.op, op.Transpose):
            inner = self.series(node.args[0], series, known, k)
            return lambda order: inner(order).T
        if node not in series:
            newest = known[node]
            places = {index: place for place, index in enumerate(newest.indices())}
            memory = self.code.buffer(ORDERS[-1] * len(places))

            def coefficient(order: Index) -> Matrix:
                kept = memory.after(order * len(places))
                return replace(newest, entry=lambda i, j: kept[places[i, j]], is_stored=True)

            kept = memory.after(k * len(places))
            for (i, j), place in places.items():
                kept[place] = newest.entry(i, j)
            series[node], known[node] = coefficient, coefficient(self.code.disguised(k))
        return series[node]

    def convolution(self, node: Expr, a: Series, b: Series, k: Value) -> Matrix:
        """The sum of a_l b_(k-l), a few rows at a time. Entries that nothing reads are dropped by LLVM."""
        code, sizes = self.code, self.recurrence.equations.sizes
        (rows, columns), is_product = dimensions(node.shape, sizes), isinstance(node.op, op.MatMul)

        def terms(tile: Sequence[tuple[int, int]], order: Index) -> list[Real]:
            left, right = (functools.cache(factor.__getitem__) for factor in (a(order), b(k - order)))
            if is_product:
                inner = range(dimensions(node.args[0].shape, sizes)[1])
                return [sum((left((i, r)) * right((r, j)) for r in inner), 0.0) for i, j in tile]
            places = [[(0, 0) if arg.is_scalar else index for arg in node.args] for index in tile]
            return [left(one) * right(other) for one, other in places]

        def sums(tile: Sequence[tuple[int, int]]) -> Sequence[Real]:
            if node not in self.recurrence.mirrored:
                return code.sums(code.loop(0, k + 1), functools.partial(terms, tile), len(tile))
            # For even k the middle term is its own mirror image.
            share = where((k & 1).equals(0), code.spread(0.5), 1.0)
            outer = code.sums(code.loop(0, k >> 1), functools.partial(terms, tile), len(tile))
            return [total + share * middle for total, middle in zip(outer, terms(tile, k >> 1), strict=True)]

        indices = [(i, j) for i in range(rows) for j in range(columns)]
        at_once = math.ceil(len(indices) / math.ceil(len(indices) / SUMS_AT_ONCE))
        entries: dict[tuple[Index, Index], Real] = {}
        for first in range(0, len(indices), at_once):
            tile = indices[first : first + at_once]
            entries.update(zip(tile, sums(tile), strict=True))
        if node in self.recurrence.mirrored:
            entries = {
                (i, j): half + entries[(j, i) if is_product else (i, j)] for (i, j), half in entries.items()
            }
        return Matrix(code, rows, columns, lambda i, j: entries[i, j], is_stored=True)

    def try_step(self, moving: Value, target: Value) -> None:
        code, remaining, is_first = self.code, target - self.t.value, self.h.value.equals(0)
        unit = where(is_first, remaining, self.h.value)
        self.expand(unit)

        def measures(i: Index) -> list[Real]:
            z = self.z[i]
            weight = 1 / self.tolerance(i, abs(z))
            last = [abs(self.term(self.order - back, i)) * weight for back in (0, 1)]
            return [*last, abs(self.term(1, i)), where(self.is_watched(i), z * z, 0.0)]

        last, before, speed, square = map(code.spread, code.sums(code.loop(0, self.size), measures, 4))
        size, speed, order = sqrt(square), speed / unit, code.spread(self.order.converted())
        accurate = smaller(
            rough_log2(last) * (-1 / order), rough_log2(before / LAST_BUT_ONE) * (1 / (1 - order))
        )
        # last/before is about the fastest rate over the order, and the region of stability grows with that.
        stable = (1 / 3 + 1 / order) * before / last
        stable = where(is_first, self.first_step(size, speed) / unit, larger(LEAST_FACTOR, stable))
        is_usable, resting = last + before < math.inf, self.is_at_rest(size, speed)
        h = unit * smaller(stable, smaller(rough_exp2(accurate), GREATEST_FACTOR))
        dt = smaller(h, remaining)

        new, ratio = self.terms.after(self.size), dt / unit
        square = self.evaluate(ratio)
        escaped = where(is_usable, ~(sqrt(square) <= self.bound), ~(speed < math.inf))
        self.advance(moving & is_usable & ~escaped & ~resting, new, dt, target)
        self.settle(moving, where(is_usable, h, AFTER_OVERFLOW * unit), resting, escaped & ~resting)

    def evaluate(self, ratio: Value) -> Value:
        """Horner's rule. The new state takes the place of the first-order term; return its squared size."""
        code, square = self.code, self.code.spread(0.0)
        for first in range(0, self.size, SUMS_AT_ONCE):
            tile = range(first, min(first + SUMS_AT_ONCE, self.size))
            sums = [Variable(code, self.term(self.order, i)) for i in tile]
            for back in code.loop(1, self.order + 1):
                terms = self.terms.after((self.order - back) * self.size)
                for i, total in zip(tile, sums, strict=True):
                    total.value = total.value * ratio + terms[i]
            for i, total in zip(tile, sums, strict=True):
                self.terms[self.size + i] = new = total.value
                square = square + (new * new if i < self.watched else 0.0)
        return square
