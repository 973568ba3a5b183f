"""A source's claims, the evidence that decides them, and the chapters of the report."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hebbflow.results import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hebbflow.symbolic.proof import Checked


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
    derivation: Checked | None = None
    tables: Sequence[Table] = ()
    equations: Sequence[str] = ()
    """LaTeX, each set on its own line."""


@dataclass(frozen=True, eq=False)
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
        supported = all_of([item.supports for item in self.evidence])
        return Verdict.UNDECIDED if supported is None else Verdict.HOLDS if supported else Verdict.FAILS

    @property
    def methods(self) -> str:
        """The kinds of evidence that decide the verdict."""
        against = [item for item in self.evidence if all_of([item.supports]) is False]
        return ", ".join(dict.fromkeys(item.method for item in against or self.evidence))

    def to_dict(self) -> dict[str, Any]:
        evidence = [
            {"method": item.method.value, "supports": all_of([item.supports]), "finding": item.finding}
            for item in self.evidence
        ]
        correction = self.correction if self.verdict == Verdict.FAILS else None
        about = {"id": self.id, "verdict": self.verdict.value, "statement": self.statement}
        return {**about, "evidence": evidence, "correction": correction}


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
    source: str = ""
    """The document whose equation numbers the claims use."""

    @property
    def claims(self) -> list[Claim]:
        return [part for part in self.parts if isinstance(part, Claim)]


def all_of(findings: Sequence[bool | None]) -> bool | None:
    """False if any finding is, and else None if any cannot tell or there is none."""
    if not all(finding for finding in findings if finding is not None):
        return False
    return True if findings and all(findings) else None
