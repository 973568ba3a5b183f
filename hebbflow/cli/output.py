"""Results go to standard output, and notes to standard error."""

from __future__ import annotations

import dataclasses
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hebbflow.results import JSON_FORMAT, Result, jsonable


def emit(
    result: Result, as_json: bool = False, plot: Path | None = None, out: Path | None = None, **options: Any
) -> None:
    """Write the files that were asked for, and print the result. `options` go to its figure."""
    if plot is not None:  # first, so that a figure that is refused leaves no file at all
        from hebbflow import figures

        figures.save(figures.figure(result, **options), plot)
    if out is not None:
        result.save(out)
    summary = result.summary()
    for words in summary.notes:
        note(words)
    if as_json:
        print_json(result.to_dict())
    else:
        print(printable(dataclasses.replace(summary, notes=()).text()))


def note(words: str) -> None:
    print(printable(f"Note: {words}"), file=sys.stderr)


def print_json(fields: Mapping[str, Any]) -> None:
    print(json.dumps({"format": JSON_FORMAT, **jsonable(fields)}, allow_nan=False))


def printable(text: str) -> str:
    """A user's words cannot send the terminal a control code."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)
