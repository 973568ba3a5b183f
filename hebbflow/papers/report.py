"""The main job: every claim of the sources, checked, and the page that shows how."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hebbflow.errors import HebbflowError
from hebbflow.papers import apex, hoffmann, iris, nonlinear_pca, oja, peng, peng_examples, wsa
from hebbflow.papers.claims import Chapter, Claim
from hebbflow.papers.page import write_page
from hebbflow.results import Result, Summary, Table

SOURCES = (apex, wsa, nonlinear_pca, peng, peng_examples, hoffmann, iris, oja)


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """The verdicts, and where the page was written."""

    path: Path
    claims: tuple[Claim, ...]

    def summary(self) -> Summary:
        counts = Counter(claim.verdict.value for claim in self.claims)
        rows = [(claim.id, claim.verdict, claim.methods) for claim in self.claims]
        facts = {**counts, "report": self.path}
        return Summary(
            f"{len(rows)} claims of four sources", facts, [Table(("claim", "verdict", "evidence"), rows)]
        )

    def to_dict(self) -> dict[str, Any]:
        return {"report": str(self.path), "claims": [claim.to_dict() for claim in self.claims]}


def reproduce(
    out: str | os.PathLike[str] = "report", progress: Callable[[str], None] | None = None
) -> Report:
    """Check every claim and write `out`/index.html, beside its figures as PNG and PDF.

    `progress` is told of each part as it is finished.
    """
    folder = Path(out)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HebbflowError(f"cannot make the folder {folder}: {error.strerror}") from None
    joined: dict[str, Chapter] = {}
    for source in SOURCES:
        chapter = source.chapter()
        before = joined.get(chapter.title)
        joined[chapter.title] = replace(before, parts=[*before.parts, *chapter.parts]) if before else chapter
        if progress:
            progress(", ".join(claim.id for claim in chapter.claims) or chapter.title)
    chapters = list(joined.values())
    claims = tuple(claim for chapter in chapters for claim in chapter.claims)
    return Report(write_page(chapters, folder), claims)
