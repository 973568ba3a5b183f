"""From a kernel's code to a function that runs on this processor."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import platform
from collections.abc import Iterator, Mapping
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from hebbflow.dynamics.engine.code import ALIGNMENT, Code
from hebbflow.dynamics.engine.values import call

FLUSH_TO_ZERO = 0x8040
"""The bits of x86's control register that read and write subnormal numbers as 0."""

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.POINTER(ctypes.c_double), ctypes.c_int64)


# glibc hands freed memory back to the system until it has once freed a large block. Faulting a job's arrays
# in again on each call can take a sixth of its time. This block is never touched, and so costs nothing.
np.empty(2**24, np.uint8)


@functools.cache
def processor() -> tuple[str, str]:
    """The name of this processor, and its features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    try:
        return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot read the features on every system
        return "generic", ""


def register_width() -> int:
    """How many reals a vector register holds."""
    features = processor()[1].split(",")
    return 8 if "+avx512f" in features else 4 if "+avx" in features else 2


@contextlib.contextmanager
def flushing_subnormals(code: Code) -> Iterator[None]:
    """Decaying coordinates pass below 1e-308, where x86 processors can be many times slower."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        yield
        return
    builder, word = code.builder, ir.IntType(32)
    before, during = code.entry.alloca(word), code.entry.alloca(word)
    call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), [before])
    builder.store(builder.or_(builder.load(before), word(FLUSH_TO_ZERO)), during)
    call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), [during])
    yield
    call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), [before])


class Kernel:
    """Machine code. A call releases the GIL, and any number of threads may call at once."""

    def __init__(self, code: Code) -> None:
        name, features = processor()
        target = llvm.Target.from_triple(llvm.get_process_triple())
        machine = target.create_target_machine(name, features, opt=2, jit=True)
        code.module.triple, code.module.data_layout = machine.triple, str(machine.target_data)
        self.context = llvm.create_context()  # its own, so that its constants are freed with it
        module = llvm.parse_assembly(code.finish(), self.context)
        module.verify()
        # Lanes are vectors already. One lane is left to LLVM, to vectorise along the input.
        tuning = llvm.create_pipeline_tuning_options(speed_level=2 if code.width == 1 else 1)
        tuning.loop_vectorization = tuning.loop_unrolling = code.width == 1
        tuning.slp_vectorization = False
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
        self.engine = llvm.create_mcjit_compiler(module, machine)
        self.engine.finalize_object()
        self.function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.engine.get_function_address("kernel"))
        self.names, self.heap, self.callbacks = tuple(code.arguments), code.heap, code.callbacks

    def __call__(self, arguments: Mapping[str, Any]) -> None:
        """Run it on integers and on contiguous arrays of 8-byte numbers."""
        errors: list[Exception] = []

        def call_back(index: int, numbers: Any, count: int) -> None:
            given, numbers[0] = np.array(numbers[:count])[:, None], math.nan
            if not errors and not arguments["cancelled"][0]:
                try:
                    with np.errstate(all="ignore"):
                        numbers[0] = self.callbacks[index](*given).item()
                except Exception as error:  # it cannot pass through the machine code
                    errors.append(error)

        heap = np.empty(self.heap + ALIGNMENT // 8)
        given = {**arguments, "heap": heap[-heap.ctypes.data % ALIGNMENT // 8 :]}
        if self.callbacks:
            callback = _Callback(call_back)
            given["callback"] = ctypes.cast(callback, ctypes.c_void_p).value
        table = np.array([_word(given[name]) for name in self.names], dtype=np.int64)
        self.function(table.ctypes.data)
        if errors:
            raise errors[0]


def _word(argument: Any) -> int:
    if not isinstance(argument, np.ndarray):
        return int(argument)
    assert argument.flags.c_contiguous and argument.itemsize == 8
    return int(argument.ctypes.data)
