"""A learning rule, and the equations that are derived from it."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hebbflow.errors import HebbflowError
from hebbflow.symbolic import operations as op
from hebbflow.symbolic import printing
from hebbflow.symbolic.averaging import average, linear_map
from hebbflow.symbolic.declarations import IMPLICIT_STATES, Declaration, eigenvalue, eigenvalue_index
from hebbflow.symbolic.evaluation import in_symbols
from hebbflow.symbolic.language import read_expression
from hebbflow.symbolic.tree import Expr, contains, walk


class Learns(enum.StrEnum):
    PRINCIPAL_COMPONENTS = "principal components"
    PRINCIPAL_SUBSPACE = "principal subspace"
    MINOR_COMPONENTS = "minor components"


@dataclass(frozen=True, eq=False, repr=False)
class Equations(Mapping[str, Expr]):
    """The right-hand side of each state's averaged equation, by the state's name."""

    declarations: tuple[Declaration, ...]
    sides: Mapping[str, Expr]

    def __getitem__(self, state: str) -> Expr:
        return self.sides[state]

    def __iter__(self) -> Iterator[str]:
        return iter(self.sides)

    def __len__(self) -> int:
        return len(self.sides)

    def text(self) -> str:
        """The equations in the language, with their declarations: a rule of its own."""
        implicit = IMPLICIT_STATES.values() if len(self) == 1 else ()
        lines = [entry.text() for entry in self.declarations if entry not in implicit]
        return "\n".join([*lines, *(f"d{state} = {printing.text(side)}" for state, side in self.items())])

    def paper(self) -> str:
        """The equations in plain text, as a paper would print them."""
        return "\n".join(f"d{state}/dt = {printing.paper(side)}" for state, side in self.items())

    def latex(self) -> str:
        return printing.aligned(
            [(rf"\frac{{d{op.latex_name(name)}}}{{dt}}", printing.latex(side)) for name, side in self.items()]
        )

    def to_sympy(self, n: int, m: int | None = None) -> dict[str, Any]:
        """Each right-hand side as a SymPy matrix, over symbols such as W[0,1], Q[1,0] and alpha."""
        sizes = {"n": n, "m": min(2, n) if m is None else m}
        return dict(zip(self, in_symbols(list(self.values()), sizes), strict=True))

    __repr__ = text

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """A rule as it was written. `updates` have their definitions written out."""

    name: str
    title: str
    text: str
    states: tuple[Declaration, ...]
    parameters: tuple[Declaration, ...]
    definitions: Mapping[str, Expr]
    updates: Mapping[str, Expr]
    learns: Learns | None
    center: bool
    rate: Expr | None

    @property
    def output(self) -> Expr | None:
        """y, if the rule defines it."""
        return self.definitions.get("y")

    @cached_property
    def declared(self) -> dict[str, Declaration]:
        """Parameters, then states: a start may use a parameter."""
        return {entry.name: entry for entry in (*self.parameters, *self.states)}

    @cached_property
    def names(self) -> dict[str, Expr]:
        """What each of the rule's names means, for texts that speak about the rule."""
        symbols = {name: entry.symbol for name, entry in self.declared.items()}
        return {"x": op.X, "Q": op.Q, **symbols, **self.definitions}

    @cached_property
    def weights(self) -> Expr:
        """What is learned, a column a unit: the map from x to y if that is linear, else the first state."""
        linear = self.output and linear_map(average(self.output))
        if linear is not None and linear.symbols & self.updates.keys():
            return linear
        first = self.states[0].symbol
        return op.transpose(first) if first.shape[0] != "n" == first.shape[1] else first

    @cached_property
    def uses_input(self) -> bool:
        nodes = walk(*self.updates.values())
        names = (node.op.name for node in nodes if isinstance(node.op, op.Symbol))
        return any(name in ("x", "Q") or eigenvalue_index(name) is not None for name in names)

    @cached_property
    def has_sdt(self) -> bool:
        """Whether the updates need one sample, and no average."""
        updates = self.updates.values()
        averaged = any("Q" in update.symbols or contains(update, op.Mean) for update in updates)
        return not averaged and any("x" in update.symbols for update in updates)

    @cached_property
    def size_names(self) -> frozenset[str]:
        """Which of n and m the rule uses."""
        entries = self.declared.values()
        roots = [*self.updates.values(), *self.definitions.values(), *(entry.symbol for entry in entries)]
        nodes = list(walk(*roots, *filter(None, [self.rate, *(entry.default for entry in entries)])))
        in_shapes = {size for node in nodes for size in node.shape if isinstance(size, str)}
        return frozenset(in_shapes | {node.op.name for node in nodes if isinstance(node.op, op.SizeOf)})

    @cached_property
    def averaged(self) -> Equations:
        """The average for every input. It keeps any E(...) that depends on more than Q."""
        return self._average(gaussian=False)

    @cached_property
    def averaged_gaussian(self) -> Equations:
        """The average for zero-mean Gaussian input."""
        return self._average(gaussian=True)

    def _average(self, gaussian: bool) -> Equations:
        sides = {name: average(op.mean(update), gaussian=gaussian) for name, update in self.updates.items()}
        return Equations(tuple(self.declared.values()), sides)

    def value(self, name: str, text: str, whole: bool = True) -> Expr:
        """A typed value for a parameter or a start, or else for one entry of it."""
        names = {"Q": op.Q} | {entry.name: entry.symbol for entry in self.parameters}
        value = read_expression(text, names, f"the value of {name}", eigenvalue)
        if not whole and not value.is_scalar:
            raise HebbflowError(f"an entry of {name} is a scalar, and {text} is not")
        return self.declared[name].fitted(value) if whole else value

    def series(self, order: int) -> Rule:
        """A new rule, with its nonlinearities expanded in y up to this order."""
        from hebbflow.symbolic.series import expand_rule

        return expand_rule(self, order)

    def substitute(self, text: str) -> Rule:
        """A new rule in other variables. `text` gives an old state in terms of a new one: "W = V @ D"."""
        from hebbflow.symbolic.substitution import substitute

        return substitute(self, text)

    def latex(self) -> str:
        """The rule as written: its definitions, then its updates."""
        lines: list[tuple[str, str]] = []
        earlier: dict[str, Expr] = {}
        for name, value in self.definitions.items():
            lines.append((op.latex_name(name), printing.latex(value, earlier)))
            earlier[name] = value
        for name, update in self.updates.items():
            change = printing.latex(op.mul(op.symbol("eta"), update), earlier)
            lines.append((rf"\Delta {op.latex_name(name)}", change))
        if self.rate is not None:
            lines.append((r"\eta", printing.latex(self.rate, earlier)))
        return printing.aligned(lines)

    def __repr__(self) -> str:
        return self.text.strip()

    def _repr_markdown_(self) -> str:
        # Entities keep Markdown and MathJax from reading anything into the title.
        title = "".join(c if c.isalnum() or c == " " else f"&#{ord(c)};" for c in self.title or self.name)
        heading = f'<strong class="tex2jax_ignore mathjax_ignore">{title}</strong>'
        return f"{heading}\n\n$${self.latex()}$$\n\nOn average,\n\n$${self.averaged.latex()}$$"
