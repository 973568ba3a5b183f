"""A kernel while it is written: its arguments, memory, loops and branches."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from hebbflow.dynamics.engine.values import INTEGER, REAL, Index, Real, Value, call, integer
from hebbflow.symbolic.tree import Array

ALIGNMENT = 64
"""Bytes in a cache line."""
STACK = 96 * 1024
"""Bytes of buffers that go on the stack, where LLVM can keep them in registers. Threads have small stacks."""


class Memory:
    """An array that a kernel indexes."""

    def __init__(self, code: Code, pointer: Any, element: Any) -> None:
        self.code, self.element = code, element
        self.pointer = code.builder.bitcast(pointer, element.as_pointer())

    def _address(self, index: Index) -> Any:
        return self.code.builder.gep(self.pointer, [integer(index)], inbounds=True)

    def __getitem__(self, index: Index) -> Value:
        return Value(self.code.builder, self.code.builder.load(self._address(index), align=8))

    def __setitem__(self, index: Index, value: Real) -> None:
        raw = Value(None, ir.Constant(self.element, None)).like(value)
        self.code.builder.store(raw, self._address(index), align=8)

    def after(self, offset: Index) -> Memory:
        return Memory(self.code, self._address(offset), self.element)

    def scalars(self) -> Memory:
        """A buffer of lanes as plain numbers: item i of lane l is at i * width + l."""
        return Memory(self.code, self.pointer, REAL)

    def watch(self) -> Value:
        """The first item, which another thread may change."""
        return Value(self.code.builder, self.code.builder.load_atomic(self.pointer, "monotonic", 8))

    def prefetch(self, index: Index) -> None:
        read, keep, data = (ir.Constant(ir.IntType(32), flag) for flag in (0, 3, 1))
        call(self.code.builder, "llvm.prefetch.p0", ir.VoidType(), [self._address(index), read, keep, data])


class Variable:
    """A value that changes as a loop runs."""

    def __init__(self, code: Code, initial: Value) -> None:
        self.builder = code.builder
        self.cell = code.entry.alloca(initial.raw.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(self.builder, self.builder.load(self.cell))

    @value.setter
    def value(self, value: Value) -> None:
        self.builder.store(value.raw, self.cell)


class Code:
    """One function over `width` lanes. Its one argument is a table of integers and addresses, by name."""

    def __init__(self, width: int, unrolled: bool) -> None:
        self.width, self.unrolled = width, unrolled
        self.real = ir.VectorType(REAL, width) if width > 1 else REAL
        self.module = ir.Module()
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [INTEGER.as_pointer()]), "kernel")
        self.entry = ir.IRBuilder(function.append_basic_block())  # for arguments and allocations
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.arguments: dict[str, Value] = {}
        self.callbacks: list[Callable[..., Array]] = []
        self.stack = self.heap = 0

    def finish(self) -> str:
        self.entry.branch(self.entry.function.blocks[1])
        self.builder.ret_void()
        return str(self.module)

    def integer(self, name: str) -> Value:
        if name not in self.arguments:
            slot = self.entry.gep(self.entry.function.args[0], [integer(len(self.arguments))])
            self.arguments[name] = Value(self.builder, self.entry.load(slot))
        return self.arguments[name]

    def array(self, name: str, element: Any = REAL) -> Memory:
        return Memory(self, self.builder.inttoptr(self.integer(name).raw, element.as_pointer()), element)

    def buffer(self, size: int) -> Memory:
        """Room for `size` reals in every lane."""
        lines = -(-8 * self.width * max(size, 1) // ALIGNMENT)
        if self.stack + lines * ALIGNMENT <= STACK:
            self.stack += lines * ALIGNMENT
            cell = self.entry.alloca(ir.ArrayType(self.real, max(size, 1)))
            cell.align = ALIGNMENT
            return Memory(self, cell, self.real)
        offset, self.heap = self.heap, self.heap + lines * ALIGNMENT // 8
        return Memory(self, self.array("heap").after(offset).pointer, self.real)

    def table(self, numbers: Array) -> Memory:
        """Reals that are part of the code."""
        data = bytearray(np.asarray(numbers, float).tobytes())
        kind = ir.ArrayType(ir.IntType(8), len(data))
        table = ir.GlobalVariable(self.module, kind, self.module.get_unique_name("table"))
        table.initializer, table.global_constant = ir.Constant(kind, data), True
        table.linkage, table.align = "private", ALIGNMENT
        return Memory(self, table, REAL)

    def call_back(self, function: Callable[..., Array], numbers: Memory, count: int) -> None:
        """Call a NumPy function on `count` numbers. Its result takes the place of the first."""
        kind = ir.FunctionType(ir.VoidType(), [INTEGER, numbers.pointer.type, INTEGER])
        address = self.builder.inttoptr(self.integer("callback").raw, kind.as_pointer())
        self.builder.call(address, [integer(len(self.callbacks)), numbers.pointer, integer(count)])
        self.callbacks.append(function)

    def scratch(self, size: int) -> Any:
        """Like a buffer, for use within `range` loops alone. Unrolled, it is a list, and zeros still fold."""
        return [0.0] * size if self.unrolled else self.buffer(size)

    def spread(self, value: Real) -> Value:
        """The same real in every lane."""
        if not isinstance(value, Value):
            return Value(self.builder, Value(None, ir.Constant(self.real, None)).like(value))
        if value.raw.type == self.real:
            return value
        first = self.builder.insert_element(ir.Constant(self.real, None), value.raw, integer(0))
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), self.width), None)
        return Value(self.builder, self.builder.shuffle_vector(first, first, zeros))

    def index(self, value: Index) -> Value:
        return Value(self.builder, integer(value))

    def is_wanted(self) -> Value:
        """Whether nobody has cancelled the call."""
        return self.array("cancelled", INTEGER).watch().equals(0)

    def disguised(self, index: Value) -> Value:
        """The same index, though LLVM cannot tell. It then loads again what it would hold and spill."""
        kind = ir.FunctionType(INTEGER, [INTEGER])
        return Value(self.builder, self.builder.asm(kind, "", "=r,0", [index.raw], side_effect=False))

    @contextlib.contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self.builder.if_then(condition.raw):
            yield

    @contextlib.contextmanager
    def repeat(self, condition: Callable[[], Value]) -> Iterator[None]:
        """A while loop."""
        test, body, done = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(condition().raw, body, done)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test)
        self.builder.position_at_end(done)

    def loop(self, start: Index, stop: Index, step: int = 1, can_cancel: bool = False) -> Iterator[Value]:
        """A loop in the kernel: the Python body runs once, to write it."""
        counter = Variable(self, self.index(start))
        with self.repeat(lambda: (counter.value < stop) & (self.is_wanted() if can_cancel else True)):
            yield counter.value
            counter.value += step

    def range(self, start: Index, stop: Index, step: int = 1) -> Iterator[Index]:
        """A loop over a matrix's indices, written out in full if the rule is small."""
        if isinstance(start, int) and isinstance(stop, int) and (self.unrolled or stop - start <= step):
            return iter(range(start, stop, step))
        return self.loop(start, stop, step)

    def sums(
        self, indices: Iterator[Index], terms: Callable[[Index], Sequence[Real]], count: int
    ) -> Sequence[Real]:
        """`count` sums over one loop. They overlap in the processor, where one alone would wait on itself."""
        if not isinstance(indices, Generator):  # written out in full
            rows = [terms(index) for index in indices]
            return [sum((row[column] for row in rows), 0.0) for column in range(count)]
        totals = [Variable(self, self.spread(0.0)) for _ in range(count)]
        flags = ("reassoc", "nsz") if self.width == 1 else ()  # so that LLVM may vectorise along the sum
        for index in indices:
            for total, term in zip(totals, terms(index), strict=True):
                total.value = total.value.operate("+", total.value, term, *flags)
        return [total.value for total in totals]

    def sum(self, indices: Iterator[Index], term: Callable[[Index], Real]) -> Real:
        return self.sums(indices, lambda index: [term(index)], 1)[0]
