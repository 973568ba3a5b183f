"""One block of lanes inside a kernel: moving its numbers in and out, and evaluating its equations."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from hebbflow.dynamics.engine.code import Code, Memory
from hebbflow.dynamics.engine.equations import Equations, free_count, is_hollow, kind_of, position
from hebbflow.dynamics.engine.lanes import Stop
from hebbflow.dynamics.engine.lowering import lower
from hebbflow.dynamics.engine.matrices import DIAGONAL, FAR, FULL, Band, Matrix
from hebbflow.dynamics.engine.values import INTEGER, Index, Real, Value, larger, smaller, where
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.tree import Expr, dimensions


def blocks(code: Code, equations: Equations) -> Iterator[Block]:
    """The kernel's outer loop."""
    for first in code.loop(0, code.integer("lanes"), code.width):
        yield Block(code, equations, first)


class Block:
    """Arrays outside have a row for each lane, or one for all. Buffers inside have the lanes innermost."""

    def __init__(self, code: Code, equations: Equations, first: Value) -> None:
        self.code, self.equations, self.first = code, equations, first
        shared = code.array("shared")
        self.constants = self._matrices(equations.shared, lambda index: code.spread(shared[index]))
        if equations.own:
            own = self.read("own", equations.entries(equations.own))
            self.constants |= self._matrices(equations.own, own.__getitem__)

    def lanes(self) -> Iterator[tuple[Value, Value]]:
        """Each lane, and its row outside. The last block is filled up with copies of the last row."""
        for lane in self.code.loop(0, self.code.width):
            yield lane, smaller(self.first + lane, self.code.integer("lanes") - 1)

    def read(self, name: str, size: int, is_state: bool = False) -> Memory:
        code, buffer = self.code, self.code.buffer(size)
        for lane, row in self.lanes():
            source = code.array(name).after(row * code.integer(f"{name} stride"))
            for i, place in self._places(size, is_state):
                buffer.scalars()[i * code.width + lane] = source[place]
        return buffer

    def number(self, name: str) -> Value:
        return self.read(name, 1)[0]

    def write(self, name: str, buffer: Memory, size: int, slot: Index = 0, is_state: bool = False) -> None:
        code = self.code
        for lane, row in self.lanes():
            target = code.array(name).after(row * code.integer(f"{name} stride") + slot * size)
            for i, place in self._places(size, is_state):
                target[place] = buffer.scalars()[i * code.width + lane]

    def write_number(self, name: str, value: Value, slot: Index = 0) -> None:
        for lane, row in self.lanes():
            self.code.array(name)[row * self.code.integer(f"{name} stride") + slot] = value.lane(lane)

    def record(self, slot: Index, z: Memory, t: Value, stop: Value) -> None:
        """One point of the path. It is NaN for a lane that did not get this far, unless that lane rests."""
        known, size = stop <= Stop.REST, self.equations.size
        shown = self.code.buffer(size)
        for i in self.code.loop(0, size):
            shown[i] = where(known, z[i], math.nan)
        self.write("path", shown, size, slot, is_state=True)
        self.write_number("path_t", where(known, t, math.nan), slot)

    def finish(self, z: Memory, t: Value, k: Value, stop: Value) -> None:
        self.write("state", z, self.equations.size, is_state=True)
        for name, value in ("t", t), ("k", k), ("stop", stop):
            self.write_number(name, value)

    def _places(self, size: int, is_state: bool) -> Iterator[tuple[Index, Index]]:
        for i in self.code.loop(0, size) if size > 1 else [0]:
            yield i, self.code.array("order", INTEGER)[i] if is_state else i

    def goes_on(self, active: Value) -> Value:
        return active.any() & self.code.is_wanted()

    def states(self, z: Memory) -> dict[Expr, Matrix]:
        return self._matrices(self.equations.states, z.__getitem__)

    def evaluate(self, z: Memory, out: Memory) -> None:
        """Write the expressions, one for each state, to `out`."""
        self.assign(out, self._lower(self.states(z)))

    def assign(self, out: Memory, results: Sequence[Matrix]) -> None:
        """Write a matrix for each state, as coordinates."""
        for state, result in zip(self.equations.states, results, strict=True):
            for i, j, place in self._coordinates(state):
                out[place] = result[i, j]

    def update(self, z: Memory, more: Mapping[Expr, Matrix]) -> list[Matrix]:
        """Replace each state by its expression, all at once, and return the expressions that are left.

        The largest state is written in place, if each new entry needs no old one of it but its own.
        """
        equations, states, new = self.equations, self.states(z), self.code.buffer(self.equations.size)
        *others, largest = sorted(states, key=lambda state: equations.entries([state]))
        old, reads = states[largest], list[tuple[Index, Index]]()

        def noted(i: Index, j: Index) -> Real:
            reads.append((i, j))
            return old.entry(i, j)

        results = self._lower({**states, largest: replace(old, entry=noted), **more})
        following, copied = dict(zip(states, results, strict=False)), set()
        for state in *others, largest:
            for i, j, place in self._coordinates(state):
                reads.clear()
                value = following[state][i, j]
                if self.code.unrolled or state in others or any(r is not i or c is not j for r, c in reads):
                    copied.add(state)
                (new if state in copied else z)[place] = value
        for state in filter(copied.__contains__, states):
            for _, _, place in self._coordinates(state):
                z[place] = new[place]
        return results[len(states) :]

    def _lower(self, symbols: Mapping[Expr, Matrix]) -> list[Matrix]:
        equations = self.equations
        sides = zip(equations.states, equations.exprs, strict=False)
        whole = [side for state, side in sides if not kind_of(state).is_constrained]
        return lower(self.code, equations.exprs, equations.sizes, {**self.constants, **symbols}, whole)

    def _coordinates(self, state: Expr) -> Iterator[tuple[Index, Index, Index]]:
        """Loops over a state's free entries: the row, the column, and the place among all coordinates."""
        equations, kind = self.equations, kind_of(state)
        offset = equations.entries(equations.states[: equations.states.index(state)])
        rows, columns = dimensions(kind.shape, equations.sizes)
        for i, j in Matrix(self.code, rows, columns, lambda i, j: 0.0, _free_band(kind)).indices():
            yield i, j, offset + position(kind, rows, i, j)

    def _matrices(self, symbols: Sequence[Expr], load: Callable[[Index], Value]) -> dict[Expr, Matrix]:
        found, offset = {}, 0
        for symbol in symbols:
            found[symbol] = self._matrix(kind_of(symbol), load, offset)
            offset += free_count(kind_of(symbol), self.equations.sizes)
        return found

    def _matrix(self, kind: Kind, load: Callable[[Index], Value], offset: int) -> Matrix:
        rows, columns = dimensions(kind.shape, self.equations.sizes)
        mirrored = kind.is_symmetric and kind.name != "diagonal"

        def entry(i: Index, j: Index) -> Real:
            if mirrored:
                i, j = larger(i, j), smaller(i, j)
            if not is_hollow(kind):
                return load(offset + position(kind, rows, i, j))
            if (free := i > j) is False or rows == 1:
                return 0.0
            value: Value = where(free, load(offset + where(free, position(kind, rows, i, j), 0)), 0.0)
            return value

        return Matrix(self.code, rows, columns, entry, FULL if mirrored else _free_band(kind), is_stored=True)


def _free_band(kind: Kind) -> Band:
    if kind.name == "diagonal":
        return DIAGONAL
    return (-FAR, -1 if is_hollow(kind) else 0) if kind.is_constrained else FULL
