"""The kernel for maps, averaged or per sample.

Steps go in bursts with no test between them. If a lane has escaped by the end of one, the burst is taken
again a step at a time, by the same instructions, so the other lanes get the same bits either way.
"""

from __future__ import annotations

from hebbflow.dynamics.engine.block import Block
from hebbflow.dynamics.engine.code import ALIGNMENT, Memory, Variable
from hebbflow.dynamics.engine.lanes import BURST, Stop
from hebbflow.dynamics.engine.matrices import Matrix, in_memory, scalar
from hebbflow.dynamics.engine.plans import Form
from hebbflow.dynamics.engine.values import INTEGER, Index, Real, Value, larger, smaller, where
from hebbflow.symbolic.declarations import STEP
from hebbflow.symbolic.operations import X

LEAST_SIZE = 1e-100
"""A state that decays to 0 is at rest from about this size."""
LOOK_AHEAD = 8
"""Steps before its use that a row of a large table is fetched from memory."""


def write_map(block: Block, watched: int, form: Form) -> None:
    """Carry a block to each recorded step, then to its end. The first `watched` coordinates are the state."""
    code, orbit = block.code, _Orbit(block, watched, form)
    records = code.integer("records")
    for slot in code.loop(0, records + 1):
        target = code.array("targets", INTEGER)[slot]
        with code.repeat(lambda target=target: block.goes_on(orbit.active()) & (orbit.k.value < target)):  # type: ignore[misc]
            orbit.burst(target)
        with code.when(slot < records):
            rested = code.spread(target.converted()) - orbit.last.value
            t = orbit.t.value + orbit.rate.value * rested
            block.record(code.integer("recorded") + slot, orbit.kept, t, orbit.stop.value)
    block.finish(orbit.kept, orbit.t.value, orbit.last.value, orbit.stop.value)


class _Orbit:
    def __init__(self, block: Block, watched: int, form: Form) -> None:
        self.block, self.code, self.watched, self.form = block, block.code, watched, form
        code, self.size = self.code, block.equations.size
        self.kept = block.read("start", self.size, is_state=True)
        self.rest, self.bound = block.number("rest"), block.number("bound")
        self.k, self.careful_until = (Variable(code, code.integer("first")) for _ in range(2))
        self.rate = Variable(code, code.spread(0.0))
        if form.is_sampled:  # the samples come in batches, and each call goes on from the one before
            before = [block.number(name) for name in ("t", "k", "stop")]
        else:
            before = [self.rate.value, code.spread(self.k.value.converted()), self.rate.value]
        self.t, self.last, self.stop = (Variable(code, value) for value in before)
        self.suspects = Variable(code, self.active())

    def active(self) -> Value:
        return self.stop.value.equals(Stop.END)

    def burst(self, target: Value) -> None:
        code, k, kept = self.code, self.k.value, self.kept
        # Every BURST-th step is taken alone, to see whether it still moves the state.
        is_careful, single = k < self.careful_until.value, k | (BURST - 1)
        until = where(is_careful | k.equals(single), k + 1, smaller(single, target))
        z, t, rate = self.steps(k, until)

        def measures(i: Index) -> list[Real]:
            growth = larger(abs(z[i]) - (1 + self.rest) * abs(kept[i]), 0.0)
            return [z[i] * z[i], (z[i] - kept[i]) * (z[i] - kept[i]), growth]

        size, moved, growth = map(code.spread, code.sums(code.range(0, self.watched), measures, 3))
        escaped = self.active() & ~(size < self.bound * self.bound)
        escaped = where(is_careful, escaped & self.suspects.value, escaped)
        again = escaped.any() & (until > k + 1)
        with code.when(again):
            self.careful_until.value, self.suspects.value = until, escaped
        with code.when(~again):
            taken = self.active() & ~escaped
            for i in code.range(0, self.size):
                kept[i] = where(taken, z[i], kept[i])
            self.t.value = where(taken, t, self.t.value)
            self.rate.value = where(taken, rate, self.rate.value)
            self.last.value = where(self.active(), code.spread(until.converted()), self.last.value)
            # Beside a saddle the step is small too, but some small coordinate grows.
            resting = taken & growth.equals(0) & (moved < self.rest * self.rest * (size + LEAST_SIZE**2))
            stop = where(k.equals(single), where(resting, Stop.REST, self.stop.value), self.stop.value)
            self.stop.value = where(escaped, Stop.DIVERGED, stop)
            self.k.value = until

    def steps(self, first: Value, until: Value) -> tuple[Memory, Value, Value]:
        """The state, the summed rate and the last rate, after the steps from first + 1 to until."""
        code = self.code
        z = code.buffer(self.size)
        t, rate = Variable(code, self.t.value), Variable(code, self.rate.value)
        for i in code.range(0, self.size):
            z[i] = self.kept[i]
        # A burst of a large rule is too long for Ctrl-C to wait for.
        for k in code.loop(first, until, can_cancel=not code.unrolled):
            symbols = {STEP: scalar(code, code.spread((k + 1).converted()))}
            if self.form.is_sampled:
                symbols[X] = self.sample(k - code.integer("first"))
            (eta,) = self.block.update(z, symbols)
            rate.value = code.spread(eta[0, 0])
            t.value += rate.value
        return z, t.value, rate.value

    def sample(self, draw: Value) -> Matrix:
        """Each lane's next draw: its own noise, or the row of the table that it picked."""
        code, n = self.code, self.block.equations.sizes["n"]
        x = code.buffer(n)
        for lane, row in self.block.lanes():
            place = row * code.integer("draws a lane") + draw
            if self.form is Form.MAP_OF_NOISE:
                source = code.array("draws").after(place * n)
            else:
                picks, table = code.array("draws", INTEGER), code.array("rows")
                source = table.after(picks[place] * n)
                if code.width == 1:
                    ahead = smaller(draw + LOOK_AHEAD, code.integer("draws a lane") - 1) - draw
                    for i in code.range(0, n + ALIGNMENT // 8 - 1, ALIGNMENT // 8):
                        table.prefetch(picks[place + ahead] * n + smaller(i, n - 1))
            for i in code.range(0, n):
                x.scalars()[i * code.width + lane] = source[i]
        return in_memory(code, n, 1, x)
