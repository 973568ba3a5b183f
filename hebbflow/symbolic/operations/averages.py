"""The average over the input, and the Gaussian integral that stands for one in numerical work."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from hebbflow.errors import HebbflowError
from hebbflow.symbolic.operations.arithmetic import ByElement, add, div, mul, scaled
from hebbflow.symbolic.operations.atoms import is_zero, symbol, zeros
from hebbflow.symbolic.operations.functions import HALF, sqrt
from hebbflow.symbolic.tree import Array, Expr, Level, Operation, Printed, Printer, Shape, Sizes

NORMALS = (symbol("u"), symbol("v"))
"""The variables of a Quadrature's body."""


@dataclass(frozen=True)
class Mean(Operation):
    """E(...). Its NumPy form is the mean over an input's rows, which `evaluation` supplies."""

    def shape(self, *args: Expr) -> Shape:
        return args[0].shape

    def is_diagonal(self, *args: Expr) -> bool:
        return args[0].is_diagonal

    def symbols(self, *args: Expr) -> frozenset[str]:
        return args[0].symbols - {"x"}

    def build(self, *args: Expr) -> Expr:
        return Expr(self, args) if "x" in args[0].symbols else args[0]

    def sympy(self, node: Expr, sizes: Sizes, *values: Array) -> Array:
        raise HebbflowError(f"{node} has no closed form in Q for every input")

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f"E({p(args[0], Level.OR)})", Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return rf"\,\mathrm{{E}}\left[{p(args[0], Level.OR)}\right]", Level.ATOM


@dataclass(frozen=True)
class Quadrature(ByElement):
    """By element, the mean of a scalar body over one or two centred normal variables, u and v.

    The arguments are u's variance, or else u's and v's variances and their correlation, and then the
    values of the body's constants p0, p1, ... With `along`, this is the derivative by that argument.
    """

    body: Expr
    variables: int
    along: int | None = None

    @property
    def moments(self) -> int:
        """How many of the arguments describe the distribution."""
        return 1 if self.variables == 1 else 3

    def build(self, *args: Expr) -> Expr:
        return zeros(self.shape(*args)) if is_zero(self.body) else Expr(self, args)

    def tangent(self, node: Expr, *d: Expr) -> Expr:
        if self.along is not None:
            raise HebbflowError("the average of a function that jumps has no second derivative here")
        return add(
            *(mul(self._partial(node, i), change) for i, change in enumerate(d) if not is_zero(change))
        )

    def _partial(self, node: Expr, index: int) -> Expr:
        """The derivative by one argument: under the integral, unless the body jumps."""
        from hebbflow.symbolic.averaging.smoothness import smooth_derivative

        body: Expr | None
        if index < self.variables:  # u = sqrt(variance) z
            slope = smooth_derivative(self.body, NORMALS[index])
            body = slope and scaled(HALF, mul(slope, NORMALS[index]))
        elif index < self.moments:  # Price's theorem
            slope = smooth_derivative(self.body, NORMALS[0])
            body = slope and smooth_derivative(slope, NORMALS[1])
        else:
            body = smooth_derivative(self.body, symbol(f"p{index - self.moments}"))
        if body is None:
            return replace(self, along=index).build(*node.args)
        integral = replace(self, body=body).build(*node.args)
        if index < self.variables:
            return div(integral, node.args[index])
        return mul(integral, sqrt(mul(*node.args[:2]))) if index < self.moments else integral

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        from hebbflow.symbolic.averaging.quadrature import Integral

        return Integral(self)

    def sympy(self, node: Expr, sizes: Sizes, *values: Array) -> Array:
        raise HebbflowError(f"the Gaussian mean of {self.body} has no closed form")

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f"normal_mean({', '.join(p(arg, Level.OR) for arg in (self.body, *args))})", Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return Mean().latex(p, self.body)


mean = Mean().build
