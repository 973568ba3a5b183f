"""The kernel for flows: Dormand and Prince's method of order 8, with a step size for each lane.

The error estimate and the step control are those of SciPy's DOP853. The step is also held inside the
region of stability. Error control alone lets it hover on the edge, where a run never comes to rest.
"""

from __future__ import annotations

import math

from scipy.integrate import DOP853

from hebbflow.dynamics.engine.block import Block
from hebbflow.dynamics.engine.code import Variable
from hebbflow.dynamics.engine.elementary import sqrt
from hebbflow.dynamics.engine.lanes import Stop
from hebbflow.dynamics.engine.values import Index, Real, Value, larger, smaller, where

STAGES = DOP853.n_stages
SAFETY, LEAST_FACTOR, GREATEST_FACTOR = 0.9, 0.2, 10.0
STABLE_STEP = 5.0
"""The limit on the step times the fastest rate. The region of stability reaches about 6."""
FIRST_CHANGE = 0.1
"""The share of its size by which the first step may move a state."""
SMALLEST_STEP, GREATEST_SPEED = 1e-290, 1e250


def write_flow(block: Block, watched: int) -> None:
    """Carry a block to each recorded time, then to its end. The first `watched` coordinates are the state."""
    code, flow = block.code, _Flow(block, watched)
    time, records = block.number("time"), code.integer("records")
    for slot in code.loop(0, records + 1):
        target = time * code.spread(code.array("targets")[slot])

        def moving(target: Value = target) -> Value:
            return flow.stop.value.equals(Stop.END) & (flow.t.value < target)

        with code.repeat(lambda: block.goes_on(moving())):
            flow.try_step(moving(), target)
        with code.when(slot < records):
            block.record(slot, flow.z, target, flow.stop.value)
    block.finish(flow.z, flow.t.value, flow.tries.value, flow.stop.value)


class _Flow:
    def __init__(self, block: Block, watched: int) -> None:
        self.block, self.code, self.size, self.watched = block, block.code, block.equations.size, watched
        code = self.code
        self.z, self.y = block.read("start", self.size, is_state=True), code.buffer(self.size)
        self.slopes = code.buffer((STAGES + 1) * self.size)
        for i in code.loop(0, (STAGES + 1) * self.size):
            self.slopes[i] = 0.0
        self.rtol, self.atol, self.rest, self.bound = map(block.number, ("rtol", "atol", "rest", "bound"))
        self.t, self.h, self.tries, self.stop = (Variable(code, code.spread(0.0)) for _ in range(4))
        self.greatest_factor = Variable(code, code.spread(GREATEST_FACTOR))
        # The first step has length 0, and only its last stage is needed: the slope at the start.
        self.first_stage = Variable(code, code.index(STAGES))

    def slope(self, stage: int, i: Index) -> Value:
        return self.slopes[stage * self.size + i]

    def combined(self, weights: list[float], i: Index) -> Real:
        return sum((weight * self.slope(stage, i) for stage, weight in enumerate(weights) if weight), 0.0)

    def stages(self, dt: Value) -> tuple[Value, Value]:
        """Leave the new state in y. Return its error, and its distance from the stage before it."""
        code, z, y = self.code, self.z, self.y
        error, gap = Variable(code, dt), Variable(code, dt)

        def last(i: Index) -> list[Real]:
            new = z[i] + dt * self.combined(DOP853.B.tolist(), i)
            moved, y[i] = abs(new - y[i]), new
            atol = self.atol if self.watched == self.size else where(i < self.watched, self.atol, self.rtol)
            weight = dt / (atol + self.rtol * larger(abs(z[i]), abs(new)))
            fifth, third = (weight * self.combined(row.tolist(), i) for row in (DOP853.E5, DOP853.E3))
            return [fifth * fifth, third * third, moved]

        for stage in code.loop(self.first_stage.value, STAGES + 1):
            for number in range(1, STAGES):
                with code.when(stage.equals(number)):
                    for i in code.loop(0, self.size):
                        y[i] = z[i] + dt * self.combined(DOP853.A[number].tolist(), i)
            with code.when(stage.equals(STAGES)):
                fifth, third, gap.value = map(code.spread, code.sums(code.loop(0, self.size), last, 3))
                error.value = where(fifth.equals(0), 0.0, fifth / sqrt((fifth + 0.01 * third) * self.size))
            self.block.evaluate(y, self.slopes.after(stage * self.size))
        self.first_stage.value = code.index(1)
        return error.value, gap.value

    def try_step(self, moving: Value, target: Value) -> None:
        code, t, h = self.code, self.t.value, self.h.value
        lands = h >= target - t
        dt = where(moving, smaller(h, target - t), 0.0)
        error, gap = self.stages(dt)

        def measures(i: Index) -> list[Real]:
            new = self.slope(STAGES, i)
            square = where(self.watched == self.size or i < self.watched, self.y[i] * self.y[i], 0.0)
            return [abs(new), abs(new - self.slope(STAGES - 1, i)), square]

        speed, turn, square = map(code.spread, code.sums(code.loop(0, self.size), measures, 3))
        size, is_first = sqrt(square), h.equals(0)
        accepted = moving & (error <= 1) & (speed < math.inf)
        escaped = (accepted | (moving & is_first)) & ~((size <= self.bound) & (speed < GREATEST_SPEED))
        taken = accepted & ~escaped
        for i in code.loop(0, self.size):
            self.z[i] = where(taken, self.y[i], self.z[i])
            self.slopes[i] = where(taken, self.slope(STAGES, i), self.slopes[i])
        self.t.value = where(taken, where(lands, target, t + dt), t)

        factor = larger(SAFETY / sqrt(sqrt(sqrt(error))), LEAST_FACTOR)
        factor = where(accepted, smaller(factor, self.greatest_factor.value), factor)
        proposed = dt * where(accepted | (error > 1), factor, LEAST_FACTOR)
        proposed = where(accepted & lands, larger(proposed, h), proposed)
        proposed = smaller(larger(LEAST_FACTOR * h, STABLE_STEP * gap / turn), proposed)
        size = larger(size, self.atol)
        proposed = where(is_first, smaller(FIRST_CHANGE * size / speed, target), proposed)
        self.h.value = where(moving, proposed, h)
        greatest = where(accepted, code.spread(GREATEST_FACTOR), 1.0)  # no growth straight after a failure
        self.greatest_factor.value = where(moving, greatest, self.greatest_factor.value)

        self.tries.value = where(moving & ~is_first, self.tries.value + 1, self.tries.value)
        budget = code.spread(code.integer("budget").converted())
        spent = moving & ((self.tries.value > budget) | ~(proposed > SMALLEST_STEP))
        stop = where(spent, Stop.UNFINISHED, self.stop.value)
        stop = where(taken & (speed < self.rest * size), Stop.REST, stop)
        self.stop.value = where(escaped, Stop.DIVERGED, stop)
