"""The page's passages of HTML. Every word that could be a user's is escaped here."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from html import escape

from hebbflow.explorer.outline import RuleOutline
from hebbflow.explorer.verdict import Finding
from hebbflow.explorer.views import View

INVITATION = (
    '<p class="notes">Drag &alpha;<sub>3</sub> to the left: at the fold the learned solution vanishes.</p>'
)
"""Under the sliders of the rule that the page opens on."""


def equations(rule: RuleOutline) -> str:
    parts = (("The rule", rule.written), (rule.averaged_for, rule.averaged))
    blocks = "".join(f'<div><p class="label">{label}</p>{math}</div>' for label, math in parts)
    return f'<div class="typeset">{blocks}</div>'


def verdict(view: View[Finding], is_editing: bool) -> str:
    waiting = Finding("", "There is no verdict", (view.problem,)) if view.problem else Finding("", "…", ())
    finding, busy = view.answer or waiting, "true" if view.busy or is_editing else "false"
    return (
        f'<div class="verdict {finding.stability}" role="status" aria-busy="{busy}">'
        f"<p><strong>{escape(finding.headline)}</strong></p>"
        f"<p>{escape(' '.join([*finding.details, *map(note, finding.notes)]))}</p></div>"
    )


def error(message: str) -> str:
    """Sentences wrap, while an indented line and the carets under it keep their columns."""
    groups = itertools.groupby(escape(message).splitlines(), lambda line: "pre" if line[:1] == " " else "p")
    body = "".join(f"<{tag}>" + "\n".join(lines) + f"</{tag}>" for tag, lines in groups)
    return body and f'<div class="error" role="alert">{body}</div>'


def notes(remarks: Iterable[str]) -> str:
    return "".join(f'<p class="notes">{escape(note(words))}</p>' for words in remarks)


def note(words: str) -> str:
    return f"Note: {words.removesuffix('.')}."
