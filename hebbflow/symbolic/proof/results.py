"""A checked derivation, for the terminal, JSON, a notebook and a paper."""

from __future__ import annotations

import html
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hebbflow.errors import HebbflowError, suggestion
from hebbflow.results import Result, Summary, Table
from hebbflow.symbolic.printing import aligned, latex_text
from hebbflow.symbolic.proof.verdicts import Counterexample, Verdict, sizes_text
from hebbflow.symbolic.tree import Sizes

CORRECTION = "corrected:"
"""A label that starts so marks a step that replaces a wrong one."""


@dataclass(frozen=True, repr=False)
class Step:
    """One equation of a derivation, and its verdict."""

    label: str
    line: int
    lhs: str
    rhs: str
    lhs_latex: str
    rhs_latex: str
    assumptions: tuple[str, ...]
    verdict: Verdict
    invertible: tuple[str, ...]
    """The matrices that it inverts and the quantities that it divides by."""
    nonnegative: tuple[str, ...]
    """The quantities whose root or logarithm it takes."""
    positive: tuple[str, ...]
    """The quantities that are assumed to be above 0."""
    gaussian: bool
    """Whether an average needed more than the second moment."""
    sizes: tuple[Sizes, ...]
    """Where it was verified."""
    counterexample: Counterexample | None
    note: str

    @property
    def holds(self) -> bool:
        return self.verdict.holds

    @property
    def is_correction(self) -> bool:
        return self.label.startswith(CORRECTION)

    @property
    def evidence(self) -> str:
        """What the verdict rests on, as a sentence."""
        invertible, nonnegative = (
            [part for part in parts if part not in self.positive]
            for parts in (self.invertible, self.nonnegative)
        )
        provisos = [
            f"taking {_listed(invertible)} as invertible" if invertible else "",
            f"taking {_listed(nonnegative)} as not negative" if nonnegative else "",
            f"assuming {_listed(self.assumptions)}" if self.assumptions else "",
        ]
        match self.verdict:
            case Verdict.PROVED:
                parts = ["True for every size", *provisos]
            case Verdict.VERIFIED:
                where = f" at {sizes_text(*self.sizes)}" if self.sizes[0] else ""
                parts = [f"Not proved, but exactly true on every instance tried{where}", provisos[2]]
            case Verdict.REFUTED:
                parts = ["False on an exact instance" + (" that meets the assumptions" * bool(provisos[2]))]
            case Verdict.UNDECIDED:
                return f"Not decided: {self.note}."
        clauses = [
            ", ".join(filter(None, parts)),
            "it takes x as Gaussian, beyond the second moment" if self.gaussian else "",
            self.note,
        ]
        return "; ".join(filter(None, clauses)) + "."

    def text(self) -> str:
        details = [f"{self.lhs} == {self.rhs}", self.evidence]
        details += [self.counterexample.text()] if self.counterexample else []
        return f"{self.verdict:<11}{self.label}\n" + textwrap.indent("\n".join(details), " " * 11)

    __repr__ = text

    def equation(self) -> str:
        """The step for math mode, with the stroke of "not equal" if it is refuted."""
        sign = {Verdict.REFUTED: r"\ne", Verdict.UNDECIDED: r"\stackrel{?}{=}"}.get(self.verdict, "=")
        return f"{self.lhs_latex} {sign} {self.rhs_latex}"

    def latex(self) -> str:
        heading = (
            rf"\noindent\textbf{{{latex_text(self.label)}}} ({self.verdict}). {latex_text(self.evidence)}"
        )
        return "\n".join([heading, *(rf"\[ {display} \]" for display in self._displays())])

    def _displays(self) -> list[str]:
        return [self.equation(), *([self.counterexample.latex()] if self.counterexample else [])]

    def _repr_html_(self) -> str:
        words = f"<strong>{self.verdict}</strong>: {html.escape(self.label)}. {html.escape(self.evidence)}"
        displays = "".join(f"<div>$${html.escape(display)}$$</div>" for display in self._displays())
        return f"{_as_text(words)}{displays}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "verdict": self.verdict.value,
            "line": self.line,
            "lhs": self.lhs,
            "rhs": self.rhs,
            "latex": self.equation(),
            "assumptions": list(self.assumptions),
            "invertible": list(self.invertible),
            "nonnegative": list(self.nonnegative),
            "gaussian": self.gaussian,
            "sizes": [dict(sizes) for sizes in self.sizes],
            "counterexample": self.counterexample and self.counterexample.to_dict(),
            "evidence": self.evidence,
        }


@dataclass(frozen=True, repr=False, eq=False)
class Checked(Result):
    """A derivation with a verdict for each step."""

    title: str
    text: str
    steps: tuple[Step, ...]
    defined: tuple[tuple[str, str], ...]
    """The name and the value of each definition, in LaTeX."""

    @property
    def holds(self) -> bool:
        """Whether every step is proved or verified."""
        return all(step.holds for step in self.steps)

    def __getitem__(self, key: str | int) -> Step:
        """The step with this label, or at this position."""
        if isinstance(key, int):
            return self.steps[key]
        for step in self.steps:
            if step.label == key:
                return step
        labels = [step.label for step in self.steps]
        raise HebbflowError(f"no step has the label {key!r}. {suggestion(str(key), labels)}")

    def tally(self) -> str:
        counts = Counter(step.verdict for step in self.steps)
        found = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
        return f"{len(self.steps)} step{'s' * (len(self.steps) != 1)}: {found}"

    def summary(self) -> Summary:
        rows = [(step.label, step.verdict.value, step.evidence) for step in self.steps]
        return Summary(self.title or self.tally(), tables=[Table(("step", "verdict", "evidence"), rows)])

    def columns(self) -> dict[str, Any]:
        steps = [step.to_dict() for step in self.steps]
        return {
            key: [step[key] for step in steps]
            for key in ("label", "line", "verdict", "lhs", "rhs", "evidence")
        }

    def to_dict(self) -> dict[str, Any]:
        return {"title": self.title, "holds": self.holds, "steps": [step.to_dict() for step in self.steps]}

    def definitions(self) -> str:
        """The definitions for math mode, or "" if there is none."""
        return aligned(self.defined) if self.defined else ""

    def latex(self) -> str:
        """Paragraphs and displays to paste into a document that loads amsmath."""
        given = [rf"\[ {self.definitions()} \]"] if self.defined else []
        return "\n\n".join([*given, *(step.latex() for step in self.steps)])

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, [self.title, *map(Step.text, self.steps), self.tally()]))

    def _repr_html_(self) -> str:
        heading = _as_text(f"<strong>{html.escape(self.title)}</strong> {self.tally()}")
        heading += f"<div>$${html.escape(self.definitions())}$$</div>" * bool(self.defined)
        return f'<div class="hebbflow">{heading}{"".join(step._repr_html_() for step in self.steps)}</div>'


def _as_text(markup: str) -> str:
    """A paragraph in which a notebook does not typeset a dollar sign."""
    return f'<p class="tex2jax_ignore mathjax_ignore">{markup}</p>'


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
