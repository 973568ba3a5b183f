"""A stability condition, with the solutions and polynomials that it comes from."""

from __future__ import annotations

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hebbflow.results import Result, Summary, Table
from hebbflow.symbolic.operations import latex_name
from hebbflow.symbolic.printing import latex_text


@dataclass(frozen=True)
class Formula:
    """One expression, as text in the language and as LaTeX."""

    text: str
    latex: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Block:
    """A diagonal block of the flow's Jacobian, and its characteristic polynomial."""

    coordinates: tuple[Formula, ...]
    polynomial: Formula


@dataclass(frozen=True)
class Solution:
    """A learned solution in Q's eigenbasis. `dimension` is that of the set of fixed points through it."""

    state: Mapping[str, Formula]
    blocks: tuple[Block, ...]
    dimension: int | None
    condition: Formula | None = None
    """When this one is stable, if the answer is made of several."""


@dataclass(frozen=True, repr=False, eq=False)
class Conditions(Result):
    """When a rule's learned solution exists and is stable. If `condition` is None, `reason` says why."""

    rule: str
    n: int
    m: int
    form: str
    learns: str
    condition: str | None = None
    condition_latex: str | None = None
    reason: str | None = None
    assumptions: str = ""
    assumptions_latex: str = ""
    gaussian: bool = False
    solutions: tuple[Solution, ...] = ()
    symbols: Mapping[str, str] = field(default_factory=dict)
    """The meaning of each name that is not the rule's own, such as a free norm."""
    notes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        kind = "flow" if self.form == "dct" else "map"
        return f"{self.rule}: when the averaged {kind} learns the {self.learns} (n = {self.n}, m = {self.m})"

    def summary(self) -> Summary:
        answer = {"stable when": self.condition} if self.condition else {"no closed form": self.reason}
        tables = []
        for index, solution in enumerate(self.solutions, 1):
            number = f" {index}" * (len(self.solutions) > 1)
            states = [(name, value.text) for name, value in solution.state.items()]
            blocks = [(" ".join(map(str, b.coordinates)), b.polynomial.text) for b in solution.blocks]
            caption = f"Learned solution{number}, in Q's eigenbasis"
            caption += f", on a set of dimension {solution.dimension}" * bool(solution.dimension)
            caption += f", stable when {solution.condition}" * bool(solution.condition)
            tables.append(Table(("state", "value"), states, caption))
            tables += [Table(("block", "polynomial"), blocks, "The flow's Jacobian there")] * bool(blocks)
        given = {"given": self.assumptions} if self.assumptions else {}
        return Summary(self.title, {**answer, **given, **self.symbols}, tables, self.notes)

    def to_dict(self) -> dict[str, Any]:
        plain = "rule", "n", "m", "form", "learns", "condition", "reason", "assumptions", "gaussian"
        solutions = [
            {
                "state": {name: value.text for name, value in solution.state.items()},
                "dimension": solution.dimension,
                "condition": solution.condition and solution.condition.text,
                "blocks": [
                    {"coordinates": list(map(str, block.coordinates)), "polynomial": block.polynomial.text}
                    for block in solution.blocks
                ],
            }
            for solution in self.solutions
        ]
        return {
            **{name: getattr(self, name) for name in plain},
            "symbols": dict(self.symbols),
            "solutions": solutions,
            "latex": self.condition_latex,
            "notes": list(self.notes),
        }

    def latex(self) -> str:
        """The derivation, for math mode with amsmath."""
        lines = []
        for solution in self.solutions:
            state = r", \quad ".join(f"{latex_name(name)} = {v.latex}" for name, v in solution.state.items())
            lines.append(rf"\text{{solution:}} \quad & {state}")
            for block in solution.blocks:
                names = ", ".join(coordinate.latex for coordinate in block.coordinates)
                lines.append(rf"{names}: \quad & {block.polynomial.latex}")
            if solution.condition:
                lines.append(rf"\text{{this one when:}} \quad & {solution.condition.latex}")
        if self.assumptions:
            lines.append(rf"\text{{given:}} \quad & {self.assumptions_latex}")
        if self.condition:
            lines.append(rf"\text{{stable when:}} \quad & {self.condition_latex}")
        else:
            lines.append(rf"\text{{no closed form:}} \quad & \text{{{latex_text(self.reason or '')}}}")
        return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"

    def _repr_html_(self) -> str:
        # A notebook typesets this part, and leaves the summary, which may hold a user's words, alone.
        words = Summary("", self.symbols, notes=self.notes).html()
        return f"{Summary(self.title).html()}<div>$${html.escape(self.latex())}$$</div>{words}"
