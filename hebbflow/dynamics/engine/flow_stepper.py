"""The kernel for flows: each lane has its own time, step size and reason to stop.

Both methods, `dop853` and `taylor`, hold the step inside their region of stability. Error control alone
lets it hover on the edge, where a run never comes to rest.
"""

from __future__ import annotations

from hebbflow.dynamics.engine.block import Block
from hebbflow.dynamics.engine.code import Memory, Variable
from hebbflow.dynamics.engine.lanes import Stop
from hebbflow.dynamics.engine.values import Index, Value, larger, where

FIRST_CHANGE = 0.1
"""The share of its size by which the first step may move a state."""
LEAST_FACTOR = 0.2
"""By which a step shrinks at most, for the sake of stability."""
SMALLEST_STEP, GREATEST_SPEED = 1e-290, 1e250


class FlowStepper:
    """What the methods share. The first `watched` coordinates are the rule's state."""

    def __init__(self, block: Block, watched: int) -> None:
        self.block, self.code, self.size, self.watched = block, block.code, block.equations.size, watched
        self.z = block.read("start", self.size, is_state=True)
        self.rtol, self.atol, self.rest, self.bound = map(block.number, ("rtol", "atol", "rest", "bound"))
        self.t, self.h, self.tries, self.stop = (Variable(self.code, self.code.spread(0.0)) for _ in range(4))

    def try_step(self, moving: Value, target: Value) -> None:
        """One step of the lanes that are moving, which does not pass the target. At first, h is 0."""
        raise NotImplementedError

    def write(self) -> None:
        """Carry the block to each recorded time, then to its end."""
        block, code = self.block, self.code
        time, records = block.number("time"), code.integer("records")
        for slot in code.loop(0, records + 1):
            target = time * code.spread(code.array("targets")[slot])

            def moving(target: Value = target) -> Value:
                return self.stop.value.equals(Stop.END) & (self.t.value < target)

            with code.repeat(lambda: block.goes_on(moving())):
                self.try_step(moving(), target)
            with code.when(slot < records):
                block.record(slot, self.z, target, self.stop.value)
        block.finish(self.z, self.t.value, self.tries.value, self.stop.value)

    def tolerance(self, i: Index, magnitude: Value) -> Value:
        """The error allowed in a coordinate. Those of a tangent have no units."""
        allowed: Value = where(self.is_watched(i), self.atol, self.rtol) + self.rtol * magnitude
        return allowed

    def is_watched(self, i: Index) -> Value | bool:
        return self.watched == self.size or i < self.watched

    def first_step(self, size: Value, speed: Value) -> Value:
        step: Value = FIRST_CHANGE * larger(size, self.atol) / speed
        return step

    def is_at_rest(self, size: Value, speed: Value) -> Value:
        least: Value = self.rest * larger(size, self.atol)
        return speed < least

    def advance(self, taken: Value, new: Memory, dt: Value, target: Value) -> None:
        for i in self.code.loop(0, self.size):
            self.z[i] = where(taken, new[i], self.z[i])
        t = self.t.value
        self.t.value = where(taken, where(dt >= target - t, target, t + dt), t)

    def settle(self, moving: Value, h: Value, resting: Value, escaped: Value) -> None:
        """Count the try, keep the next step's size, and stop the lanes that should."""
        self.h.value = where(moving, h, self.h.value)
        self.tries.value = where(moving, self.tries.value + 1, self.tries.value)
        budget = self.code.spread(self.code.integer("budget").converted())
        stop = where((self.tries.value > budget) | ~(h > SMALLEST_STEP), Stop.UNFINISHED, self.stop.value)
        stop = where(escaped, Stop.DIVERGED, where(resting, Stop.REST, stop))
        self.stop.value = where(moving, stop, self.stop.value)
