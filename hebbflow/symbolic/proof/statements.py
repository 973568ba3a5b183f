"""An identity to decide, with its assumptions, and what can be read off its tree."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hebbflow.symbolic import operations as op
from hebbflow.symbolic.averaging import as_integrals
from hebbflow.symbolic.declarations import eigenvalue_index
from hebbflow.symbolic.tree import Expr, walk

LARGEST_DEGREE = 20_000
"""Past this, a single product of exact numbers could outlast any time limit."""


@dataclass(frozen=True)
class Identity:
    """lhs == rhs, wherever both are defined and the assumptions hold. Averages are already worked out."""

    lhs: Expr
    rhs: Expr
    assumptions: tuple[Expr, ...] = ()
    gaussian: bool = True
    """Whether an E(...) that is left is over Gaussian input. Else it has no value on an instance."""
    spectral: bool = False
    """Whether lambda1, lambda2, ... are Q's eigenvalues, as in a rule, and not ordinary names."""

    def integrated(self) -> Identity:
        """The same, with its averages in the form that instances can evaluate."""
        if not (self.gaussian and self.has_integrals):
            return self
        lhs, rhs, *assumptions = map(as_integrals, (self.lhs, self.rhs, *self.assumptions))
        return replace(self, lhs=lhs, rhs=rhs, assumptions=tuple(assumptions))

    @functools.cached_property
    def eigenvalues(self) -> dict[str, int]:
        """The names that stand for eigenvalues of Q, each with its place."""
        places = {name: eigenvalue_index(name) for name in self.symbols if self.spectral}
        return {name: place for name, place in places.items() if place is not None}

    @functools.cached_property
    def nodes(self) -> list[Expr]:
        return list(walk(*self.assumptions, self.lhs, self.rhs))

    @functools.cached_property
    def symbols(self) -> dict[str, Expr]:
        return {node.op.name: node for node in self.nodes if isinstance(node.op, op.Symbol)}

    @functools.cached_property
    def sizes(self) -> list[str]:
        """The names of the sizes, n first."""
        names = {size for node in self.nodes for size in node.shape if isinstance(size, str)}
        names |= {node.op.name for node in self.nodes if isinstance(node.op, op.SizeOf)}
        names |= {"n"} if self.eigenvalues else set()
        return sorted(names, key=lambda name: (name != "n", name))

    @functools.cached_property
    def equations(self) -> list[tuple[Expr, Expr]]:
        """The sides of the equations that are assumed, those in the fewest symbols first."""
        pairs = ((a, b) for _, a, b in comparisons(self.assumptions, "=="))
        return sorted(pairs, key=lambda sides: len(sides[0].symbols | sides[1].symbols))

    @property
    def has_integrals(self) -> bool:
        return any(isinstance(node.op, op.Mean | op.Quadrature) for node in self.nodes)

    @property
    def is_too_large(self) -> bool:
        degree: dict[Expr, float] = {}
        for node in self.nodes:
            parts = [degree[arg] for arg in node.args] or [1]
            if (value := op.value_of(node)) is not None:
                degree[node] = (value.numerator * value.denominator).bit_length() / 16
            elif isinstance(node.op, op.Pow):
                degree[node] = parts[0] * max(1, abs(float(op.value_of(node.args[1]) or 1)))
            elif isinstance(node.op, op.Mul | op.MatMul | op.Div):
                degree[node] = sum(parts)
            else:
                degree[node] = max(parts)
            if degree[node] > LARGEST_DEGREE:
                return True
        return False


def conjuncts(conditions: Sequence[Expr]) -> Iterator[Expr]:
    for condition in conditions:
        yield from conjuncts(condition.args) if isinstance(condition.op, op.And) else [condition]


def comparisons(conditions: Sequence[Expr], *relations: str) -> Iterator[tuple[str, Expr, Expr]]:
    """The comparisons of these kinds that must all hold, with `<` and `<=` turned round."""
    for condition in conjuncts(conditions):
        if isinstance(condition.op, op.Compare):
            relation, (a, b) = condition.op.relation, condition.args
            if "<" in relation:
                relation, a, b = relation.replace("<", ">"), b, a
            if relation in relations:
                yield relation, a, b


def inverted(*exprs: Expr) -> list[Expr]:
    """The matrices that are inverted and the quantities that are divided by."""
    found = []
    for node in walk(*exprs):
        if isinstance(node.op, op.Inv | op.Div):
            found.append(node.args[-1])
        elif isinstance(node.op, op.Pow) and (op.value_of(node.args[1]) or 0) < 0:
            found.append(node.args[0])
    return _as_typed([_base(part) for part in found])


def _base(part: Expr) -> Expr:
    """D for sqrt(D), inv(D) or D**2, which are invertible just when it is."""
    inner = part.args[0] if isinstance(part.op, op.Diag | op.Diagonal) else part
    return _base(inner.args[0]) if isinstance(inner.op, op.Inv | op.Sqrt | op.Pow) else part


def assumed_positive(conditions: Sequence[Expr]) -> list[Expr]:
    """The scalars, columns and diagonal matrices that are assumed to be above 0."""
    above = (a for _, a, b in comparisons(conditions, ">") if b is op.ZERO and 1 in a.shape)
    return _as_typed(list(above))


def under_roots(*exprs: Expr) -> list[Expr]:
    """The quantities whose root or logarithm is taken."""
    return _as_typed(
        [
            node.args[0]
            for node in walk(*exprs)
            if isinstance(node.op, op.Sqrt | op.Log)
            or (isinstance(node.op, op.Pow) and (op.value_of(node.args[1]) or 0.5) % 1)
        ]
    )


def _as_typed(parts: list[Expr]) -> list[Expr]:
    whole = (op.diag(part) if isinstance(part.op, op.Diagonal) else part for part in parts)
    return list(dict.fromkeys(part for part in whole if part.symbols))
