"""A rule's averaged field in Q's eigenbasis, at fixed sizes, as SymPy expressions of its coordinates."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from hebbflow.symbolic.conditions.algebra import Scalar
from hebbflow.symbolic.derivative import tangent
from hebbflow.symbolic.evaluation import Program, exact
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.operations import entry, symbol
from hebbflow.symbolic.tree import Array, Expr, Shape, Sizes, dimensions

ROTATION_TOLERANCE = 1e-8
"""How far, relative to its size, the field of a rotated system may lie from the rotated field."""


@dataclass(frozen=True)
class Coordinate:
    """A free entry of a state or a parameter."""

    name: str
    kind: Kind
    row: int
    column: int

    @property
    def expr(self) -> Expr:
        return entry(symbol(self.name, self.kind), self.row, self.column)

    @property
    def symbol(self) -> Scalar:
        return sympy.Symbol(repr(self.expr))

    @property
    def unit(self) -> int:
        """The index along the side that is not the input's."""
        return self.column if self.kind.shape[0] == "n" else self.row


def coordinates_of(name: str, kind: Kind, sizes: Sizes) -> list[Coordinate]:
    return [Coordinate(name, kind, int(i), int(j)) for i, j in zip(*kind.free_entries(sizes), strict=True)]


@dataclass(frozen=True)
class Field:
    """`constants` holds Q and each parameter as a SymPy matrix."""

    states: Mapping[str, Kind]
    updates: Mapping[str, Expr]
    constants: Mapping[str, Any]
    sizes: Sizes

    @functools.cached_property
    def coordinates(self) -> list[Coordinate]:
        return [c for name, kind in self.states.items() for c in coordinates_of(name, kind, self.sizes)]

    def unused(self, name: str) -> Scalar:
        """A symbol with this name, or one like it if the rule has taken that."""
        while name in self.constants or name in self.states:
            name += "_"
        return sympy.Symbol(name)

    def matrices(self, z: Sequence[Scalar]) -> dict[str, Array]:
        """The states that have these coordinates."""
        pairs = list(zip(self.coordinates, z, strict=True))
        return {
            name: kind.fill(np.array([value for c, value in pairs if c.name == name], object), self.sizes)
            for name, kind in self.states.items()
        }

    def evaluate(self, exprs: Sequence[Expr], z: Sequence[Scalar]) -> list[Any]:
        return exact(exprs, self.sizes, {**self.constants, **self.matrices(z)})

    def __call__(self, z: Sequence[Scalar]) -> list[Scalar]:
        return self._flat(self.evaluate([self.updates[name] for name in self.states], z))

    def jacobian(self, z: Sequence[Scalar]) -> sympy.Matrix:
        """The derivative is taken on the tree, so the zeros of z are in place before any algebra."""
        steps = [sympy.Dummy() for _ in z]
        along = {symbol(name, kind): symbol(f"d {name}", kind) for name, kind in self.states.items()}
        values = {f"d {name}": value for name, value in self.matrices(steps).items()}
        changes = [tangent(self.updates[name], along) for name in self.states]
        rows = self._flat(exact(changes, self.sizes, {**self.constants, **self.matrices(z), **values}))
        still = dict.fromkeys(steps, sympy.S.Zero)
        return sympy.Matrix(
            [
                [row.xreplace(still | {step: sympy.S.One}) if row.has(step) else 0 for step in steps]
                for row in rows
            ]
        )

    def _flat(self, matrices: Sequence[Any]) -> list[Scalar]:
        named = dict(zip(self.states, matrices, strict=True))
        return [named[c.name][c.row, c.column] for c in self.coordinates]

    @functools.cached_property
    @np.errstate(all="ignore")
    def commutes_with_rotations(self) -> bool:
        """Whether rotating Q and the states rotates the field, as far as a few random points show."""
        rng, n = np.random.default_rng(0), self.sizes["n"]
        program = Program([self.updates[name] for name in self.states], self.sizes)
        unset = sorted({s for value in self.constants.values() for s in value.free_symbols}, key=str)
        seen = False
        for scale in (1, 1, 0.1, 10):  # a root or a logarithm may not be real at every size
            point = {s: sympy.Float(rng.uniform(0.3, 0.9)) for s in unset}
            values = {}
            for name, constant in self.constants.items():
                # Each is brought near 1, so that no term hides below the rounding of another.
                value = np.array(constant.xreplace(point), complex).real
                values[name] = rng.uniform(0.3, 0.9) * value / (np.abs(value).max() or 1)
            values["Q"] = np.diag(rng.uniform(0.3, 0.9, n))
            for name, kind in self.states.items():
                values[name] = kind.fill(
                    scale * rng.uniform(0.1, 1, len(kind.free_entries(self.sizes)[0])), self.sizes
                )
            rotation = np.linalg.qr(rng.normal(size=(n, n)))[0]
            rotation[:, 0] *= np.sign(np.linalg.det(rotation))
            turned = {name: self._turned(values[name], k.shape, rotation) for name, k in self.states.items()}
            if any(kind.excludes(turned[name], self.sizes) for name, kind in self.states.items()):
                return False
            turned["Q"] = rotation @ values["Q"] @ rotation.T
            for kind, a, b in zip(
                self.states.values(), program(values), program(values | turned), strict=True
            ):
                error = float(np.abs(self._turned(a, kind.shape, rotation) - b).max(initial=0))
                if error > ROTATION_TOLERANCE * np.abs(a).max(initial=0):
                    return False
                seen |= math.isfinite(error)
        return seen

    def _turned(self, value: Array, shape: Shape, rotation: Array) -> Array:
        value = np.broadcast_to(value, dimensions(shape, self.sizes))
        value = rotation @ value if shape[0] == "n" else value
        return value @ rotation.T if shape[1] == "n" else value
