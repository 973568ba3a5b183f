"""Dormand and Prince's method of order 8, for any rule, with SciPy's tableau and error estimate."""

from __future__ import annotations

import math

from scipy.integrate import DOP853

from hebbflow.dynamics.engine.block import Block
from hebbflow.dynamics.engine.code import Variable
from hebbflow.dynamics.engine.elementary import sqrt
from hebbflow.dynamics.engine.flow_stepper import GREATEST_SPEED, LEAST_FACTOR, FlowStepper
from hebbflow.dynamics.engine.values import Index, Real, Value, larger, smaller, where
from hebbflow.symbolic.tree import Array

STAGES = DOP853.n_stages
SAFETY, GREATEST_FACTOR = 0.9, 10.0
STABLE_STEP = 4.5
"""The limit on the step times the fastest rate. The region of stability reaches about 6."""


class DormandPrince(FlowStepper):
    def __init__(self, block: Block, watched: int) -> None:
        super().__init__(block, watched)
        code = self.code
        self.y, self.slopes = code.buffer(self.size), code.buffer((STAGES + 1) * self.size)
        for i in code.loop(0, (STAGES + 1) * self.size):
            self.slopes[i] = 0.0
        self.greatest_factor = Variable(code, code.spread(GREATEST_FACTOR))
        # The first step has length 0, and only its last stage is needed: the slope at the start.
        self.first_stage = Variable(code, code.index(STAGES))

    def slope(self, stage: int, i: Index) -> Value:
        return self.slopes[stage * self.size + i]

    def combined(self, weights: Array, i: Index) -> Real:
        terms = (weight * self.slope(stage, i) for stage, weight in enumerate(weights.tolist()) if weight)
        return sum(terms, 0.0)

    def stages(self, dt: Value) -> tuple[Value, Value]:
        """Leave the new state in y. Return its error, and its distance from the stage before it."""
        code, z, y = self.code, self.z, self.y
        error, gap = Variable(code, dt), Variable(code, dt)

        def last(i: Index) -> list[Real]:
            new = z[i] + dt * self.combined(DOP853.B, i)
            moved, y[i] = abs(new - y[i]), new
            weight = dt / self.tolerance(i, larger(abs(z[i]), abs(new)))
            fifth, third = (weight * self.combined(weights, i) for weights in (DOP853.E5, DOP853.E3))
            return [fifth * fifth, third * third, moved]

        for stage in code.loop(self.first_stage.value, STAGES + 1):
            for number in range(1, STAGES):
                with code.when(stage.equals(number)):
                    for i in code.loop(0, self.size):
                        y[i] = z[i] + dt * self.combined(DOP853.A[number], i)
            with code.when(stage.equals(STAGES)):
                fifth, third, gap.value = map(code.spread, code.sums(code.loop(0, self.size), last, 3))
                error.value = where(fifth.equals(0), 0.0, fifth / sqrt((fifth + 0.01 * third) * self.size))
            self.block.evaluate(y, self.slopes.after(stage * self.size))
        self.first_stage.value = code.index(1)
        return error.value, gap.value

    def try_step(self, moving: Value, target: Value) -> None:
        code, h = self.code, self.h.value
        dt = where(moving, smaller(h, target - self.t.value), 0.0)
        error, gap = self.stages(dt)

        def measures(i: Index) -> list[Real]:
            new, square = self.slope(STAGES, i), where(self.is_watched(i), self.y[i] * self.y[i], 0.0)
            return [abs(new), abs(new - self.slope(STAGES - 1, i)), square]

        speed, turn, square = map(code.spread, code.sums(code.loop(0, self.size), measures, 3))
        size, is_first = sqrt(square), h.equals(0)
        accepted = moving & (error <= 1) & (speed < math.inf)
        escaped = (accepted | is_first) & ~((size <= self.bound) & (speed < GREATEST_SPEED))
        taken = accepted & ~escaped
        self.advance(taken, self.y, dt, target)
        for i in code.loop(0, self.size):
            self.slopes[i] = where(taken, self.slope(STAGES, i), self.slopes[i])

        factor = smaller(larger(SAFETY / sqrt(sqrt(sqrt(error))), LEAST_FACTOR), self.greatest_factor.value)
        following = dt * where(accepted | (error > 1), factor, LEAST_FACTOR)
        following = where(accepted & (dt < h), larger(following, h), following)
        # The last two stages are at the same time, so their slopes differ by about the fastest rate.
        following = smaller(larger(LEAST_FACTOR * h, STABLE_STEP * gap / turn), following)
        following = where(is_first, smaller(self.first_step(size, speed), target), following)
        greatest = where(accepted, code.spread(GREATEST_FACTOR), 1.0)  # no growth straight after a failure
        self.greatest_factor.value = where(moving, greatest, self.greatest_factor.value)
        self.settle(moving, following, taken & self.is_at_rest(size, speed), escaped)
