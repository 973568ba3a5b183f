"""The kernel for a set of equations: how wide, whether unrolled, and compiled once in each process.

Nothing is kept on disk. A kernel is found again by the equations themselves, so it cannot be stale.
"""

from __future__ import annotations

import functools
import threading

from hebbflow.dynamics.engine.block import Block, blocks
from hebbflow.dynamics.engine.code import Code
from hebbflow.dynamics.engine.equations import Equations
from hebbflow.dynamics.engine.flow_stepper import FlowStepper
from hebbflow.dynamics.engine.integrals import is_vectorised
from hebbflow.dynamics.engine.machine import Kernel, flushing_subnormals, register_width
from hebbflow.dynamics.engine.map_stepper import write_map
from hebbflow.dynamics.engine.plans import Form, Plan
from hebbflow.dynamics.engine.recurrence import recurrence
from hebbflow.dynamics.engine.taylor import Taylor
from hebbflow.symbolic.operations import Quadrature
from hebbflow.symbolic.tree import walk

UNROLLED_OPERATIONS = 700
"""A larger rule keeps its loops: it would take long to compile, and no longer fit the registers."""
TAYLOR_PRODUCTS = 12
"""Multiplications a coordinate up to which Taylor steps, which repeat them for each pair of orders, win."""
LONG_INPUT = 24
"""From this n on, a per-sample run fills the vectors by itself, and need not gather its samples by lane."""
LARGE_STATE = 4096
"""Coordinates from which a block of lanes falls out of the cache."""

_compiling = threading.Lock()


def kernel(plan: Plan) -> Kernel:
    with _compiling:
        return _compiled(plan)


@functools.lru_cache(maxsize=128)
def _compiled(plan: Plan) -> Kernel:
    equations, width = plan.equations, _width(plan)
    # With one lane, LLVM vectorises the loops along a long input, and could not if they were unrolled.
    is_long = width == 1 and equations.sizes["n"] >= LONG_INPUT
    is_small = equations.operations() <= UNROLLED_OPERATIONS
    code = Code(width, unrolled=is_small and not is_long and plan.form is not Form.TRANSFORM)
    with flushing_subnormals(code):
        for block in blocks(code, equations):
            if plan.form is Form.FLOW:
                _flow_stepper(block, plan).write()
            elif plan.form is Form.TRANSFORM:
                image = code.buffer(equations.size)
                block.evaluate(block.read("start", equations.size, is_state=True), image)
                block.write("state", image, equations.size, is_state=True)
            else:
                write_map(block, plan.watched, plan.form)
    return Kernel(code)


def _flow_stepper(block: Block, plan: Plan) -> FlowStepper:
    series = recurrence(plan.equations) if block.code.unrolled else None
    if series and series.multiplications <= TAYLOR_PRODUCTS * plan.equations.size:
        return Taylor(block, plan.watched, series)
    from hebbflow.dynamics.engine.dop853 import DormandPrince  # it imports SciPy

    return DormandPrince(block, plan.watched)


def _width(plan: Plan) -> int:
    """Lanes in a block. A small rule takes several registers of them, so that operations overlap."""
    equations = plan.equations
    is_long = plan.form.is_sampled and equations.sizes["n"] >= LONG_INPUT
    if plan.is_single or is_long or equations.size > LARGE_STATE or _calls_numpy(equations):
        return 1
    registers = 1
    if plan.form is Form.MAP:
        registers = 4 if equations.size <= 4 else 2 if equations.size <= 8 else 1
    elif plan.form is Form.FLOW:
        registers = 2 if equations.size <= 12 else 1
    return max(4, registers * register_width())


def _calls_numpy(equations: Equations) -> bool:
    nodes = walk(*equations.exprs)
    return any(isinstance(node.op, Quadrature) and not is_vectorised(node.op) for node in nodes)
