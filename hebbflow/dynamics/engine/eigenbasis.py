"""A rule in Q's eigenbasis, where Q is diagonal and a product with it costs O(n m).

That is the same flow only if the rule commutes with rotations of the input: f(V W, V Q V') = V f(W, Q).
The tree shows it when every axis of length n meets only operations that favour no direction.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hebbflow.dynamics.engine.equations import remembered
from hebbflow.dynamics.model import Model
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.evaluation import Program
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.ordering import reorder
from hebbflow.symbolic.tree import Array, Expr, rewrite, substitute, walk

SPECTRUM = op.symbol("the spectrum", Kind.of("vector", "n"))
BASIS = op.symbol("the basis", Kind.of("matrix", "n", "n"))


@dataclass(frozen=True, eq=False)
class Eigenbasis:
    """A model's coordinates along Q's eigenvectors."""

    model: Model
    vectors: Array

    def enter(self, z: Array) -> Array:
        return self._turned(z, self.vectors.T)

    def leave(self, u: Array) -> Array:
        return self._turned(u, self.vectors)

    def field(self, u: Array) -> Array:
        layout = self.model.layout
        return layout.flatten(self._program(layout.matrices(u)), u.shape[:-1])

    def constants(self, exprs: Sequence[Expr], values: dict[str, Array]) -> dict[str, Array]:
        """The values that these expressions need in this basis, with SPECTRUM in the place of Q."""
        turned = {"the spectrum": self.model.eigenvalues[..., None]}
        for node in walk(*exprs):
            if isinstance(node.op, op.Symbol) and node.op.name in values and node is not op.Q:
                turned[node.op.name] = _rotated(node, values[node.op.name], self.vectors.T)
        return turned

    @cached_property
    def _program(self) -> Program:
        model = self.model
        sides = reorder(list(model.averaged.values()), model.sizes)
        scaled = [diagonalised(rewrite(side, _as_scaling)) for side in sides]
        return Program(scaled, model.sizes, self.constants(sides, model.constants))

    def _turned(self, z: Array, rotation: Array) -> Array:
        layout = self.model.layout
        matrices = layout.matrices(z)
        return layout.flatten([_rotated(s.symbol, matrices[s.name], rotation) for s in layout.states])


def eigenbasis(model: Model, *others: Expr) -> Eigenbasis | None:
    """The eigenbasis, if the averaged rule uses Q, and it and the `others` commute with rotations."""
    sides = list(model.averaged.values())
    if model.source is None or not any("Q" in side.symbols for side in sides):
        return None
    states = (state.symbol for state in model.rule.states)
    return Eigenbasis(model, model.source.eigenvectors) if commutes(*states, *sides, *others) else None


@remembered
def commutes(*exprs: Expr) -> bool:
    """Whether rotating every symbol along its axes of length n does just that to these expressions."""
    return all(map(_favours_no_direction, walk(*exprs)))


@remembered
def diagonalised(expr: Expr) -> Expr:
    return substitute(expr, {op.Q: op.diag(SPECTRUM)})


@remembered
def rotation(symbol: Expr) -> Expr:
    """The symbol with BASIS applied along its axes of length n."""
    turned = op.matmul(BASIS, symbol) if symbol.shape[0] == "n" else symbol
    return op.matmul(turned, op.transpose(BASIS)) if symbol.shape[1] == "n" else turned


def _rotated(symbol: Expr, value: Array, rotation: Array) -> Array:
    if symbol.shape[0] == "n":
        value = _times_rows(value.mT, rotation).mT
    return _times_rows(value, rotation) if symbol.shape[1] == "n" else value


def _times_rows(value: Array, rotation: Array) -> Array:
    """value @ rotation', as one product for the whole batch."""
    turned: Array = value.reshape(-1, len(rotation)) @ rotation.T
    return turned.reshape(value.shape)


def _favours_no_direction(node: Expr) -> bool:
    if not any("n" in part.shape for part in (node, *node.args)):
        return True
    match node.op:
        case op.Symbol(name, kind):  # a mean over rows has x in it, and the rows are not rotated
            return name != "x" and kind.name in ("vector", "matrix", "symmetric")
        case op.Add():
            return not any(arg.is_scalar for arg in node.args)
        case op.Mul():
            return any(arg.is_scalar for arg in node.args)
        case op.Div():
            return node.args[1].is_scalar
    return isinstance(node.op, op.MatMul | op.Transpose | op.Inv | op.Trace | op.Norm | op.Eye | op.Zeros)


def _as_scaling(node: Expr) -> Expr:
    """Q @ A as a product by element."""
    if isinstance(node.op, op.MatMul):
        left, right = node.args
        if left is op.Q and right is not op.Q:
            return op.mul(op.matmul(SPECTRUM, op.ones((1, node.shape[1]))), right)
        if right is op.Q and left is not op.Q:
            return op.mul(left, op.matmul(op.ones((node.shape[0], 1)), op.transpose(SPECTRUM)))
    return node
