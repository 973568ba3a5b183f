"""A source's claims, the evidence that decides them, and the chapters of the report."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hebbflow.results import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hebbflow.symbolic.proof import Derivation


class Verdict(enum.StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNDECIDED = "undecided"


class Method(enum.StrEnum):
    PROOF = "proof"
    EXACT = "exact check"
    NUMERICAL = "numerical experiment"


@dataclass(frozen=True)
class Picture:
    """A figure of the report. It is saved as NAME.png and NAME.pdf."""

    name: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Evidence:
    """A computed finding. `supports` is True for the claim, False against it, None if it cannot tell."""

    method: Method
    supports: bool | None
    finding: str
    derivation: Derivation | None = None
    tables: Sequence[Table] = ()
    equations: Sequence[str] = ()
    """LaTeX, each set on its own line."""


@dataclass(frozen=True)
class Claim:
    """A statement as its source makes it. In prose, mathematics stands between dollar signs, as LaTeX."""

    id: str
    statement: str
    evidence: Sequence[Evidence]
    correction: str = ""
    """The corrected statement, which is shown if the claim fails."""
    pictures: Sequence[Picture] = ()

    @property
    def verdict(self) -> Verdict:
        """One finding against a claim refutes it; it holds only if every finding supports it."""
        findings = [None if item.supports is None else bool(item.supports) for item in self.evidence]
        if False in findings:
            return Verdict.FAILS
        return Verdict.HOLDS if findings and None not in findings else Verdict.UNDECIDED


@dataclass(frozen=True)
class Section:
    """A part of the report that shows something and claims nothing."""

    title: str
    text: str
    pictures: Sequence[Picture] = ()
    tables: Sequence[Table] = ()
    equations: Sequence[str] = ()


@dataclass(frozen=True)
class Chapter:
    """What a module here returns from `chapter()`. Chapters that share a title are joined."""

    title: str
    parts: Sequence[Claim | Section]
