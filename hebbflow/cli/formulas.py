"""The output of the commands whose answer is a formula."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hebbflow.cli.output import emit, note
from hebbflow.errors import HebbflowError

if TYPE_CHECKING:
    from hebbflow.symbolic.comparison import Comparison
    from hebbflow.symbolic.conditions import Conditions


def require_one_format(latex: bool, json: bool) -> None:
    if latex and json:
        raise HebbflowError("give --latex or --json, not both")


def emit_formula(result: Comparison | Conditions, latex: bool, json: bool) -> None:
    if not latex:
        emit(result, json)
        return
    for words in result.notes:
        note(words)
    print(f"\\[ {result.latex()} \\]")
