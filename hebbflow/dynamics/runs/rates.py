"""A map's learning rate: a number, or an expression in the step, the states and their starts."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.runs import options
from hebbflow.dynamics.runs.path import Array
from hebbflow.errors import HebbflowError
from hebbflow.symbolic.operations import number
from hebbflow.symbolic.tree import Expr, describe

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model


@dataclass(frozen=True)
class Rate:
    text: str
    expr: Expr
    value: float | None
    """The rate, if it is a plain number."""
    uses_k: bool = False
    uses_state: bool = False

    @property
    def constant(self) -> bool:
        """Whether it stays the same through a run."""
        return not (self.uses_k or self.uses_state)

    @property
    def for_engine(self) -> Expr | float:
        """A number where it is one, so that another rate needs no other kernel."""
        return self.expr if self.value is None else self.value

    def __call__(self, model: Model, k: ArrayLike, z: Array, start: Array | None) -> Array:
        """The rate of step `k`, counted from 1, that is taken from the state `z`."""
        shape = np.broadcast_shapes(np.shape(k), z.shape[:-1], model.batch)
        if self.value is not None:
            return np.full(shape, self.value)
        values = model.evaluate(self.expr, z, start, k=k)[..., 0, 0]
        return np.broadcast_to(values, np.broadcast_shapes(shape, values.shape))

    def require_usable(self, model: Model, start: Array, steps: int | None = None) -> None:
        """Refuse a rate that is not positive at the first step, or that the step alone makes negative."""
        last = steps if steps and self.uses_k and not self.uses_state else 1
        for k in np.unique(np.geomspace(1, last, 50).round()):
            values = self(model, k, start, start)
            if (bad := ~(np.isfinite(values) & (values > 0 if k == 1 else values >= 0))).any():
                raise HebbflowError(
                    f"the rate {self.text} is {values[bad].flat[0]:g} at step {k:.0f}: "
                    "it must be finite and above 0"
                )


def as_rate(model: Model, eta: float | str | Expr | Rate) -> Rate:
    if isinstance(eta, Rate):
        return eta
    if not isinstance(eta, str | Expr):
        if callable(eta):
            raise HebbflowError('a rate that changes is given as text, such as eta="1/k", not as a function')
        value = options.positive("eta", eta)
        return Rate(f"{value:.12g}", number(Fraction(value)), value)
    expr = model.expression(eta, "eta", rate=True) if isinstance(eta, str) else eta
    if not expr.is_scalar:
        raise HebbflowError(f"a rate is a scalar, and {eta} is {describe(expr.shape)}")
    text = eta.strip() if isinstance(eta, str) else repr(expr)
    if expr.symbols:
        return Rate(text, expr, None, "k" in expr.symbols, not expr.symbols.isdisjoint(model.layout.names))
    value = float(model.evaluate(expr, np.zeros(model.layout.size)).flat[0])
    return Rate(text, expr, options.positive("eta", value))
