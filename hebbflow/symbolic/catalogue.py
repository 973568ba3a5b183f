"""Finding a rule: by its name in the catalogue, in a file, or in its own text."""

from __future__ import annotations

import functools
import os
from pathlib import Path

from hebbflow.errors import HebbflowError, nearest
from hebbflow.files import read_text
from hebbflow.symbolic.language.rules import read_rule
from hebbflow.symbolic.rule import Rule

_FOLDER = Path(__file__).parent.parent / "rules"

RuleLike = Rule | str | os.PathLike[str]


def catalogue() -> list[str]:
    """The names of the built-in rules."""
    return sorted(path.stem for path in _FOLDER.glob("*.rule"))


def rule(source: RuleLike) -> Rule:
    """The rule that has this catalogue name, is in this file, or has this text."""
    if isinstance(source, Rule):
        return source
    if not isinstance(source, str | os.PathLike):
        raise HebbflowError(f"a rule is a name, a path or a text, not {type(source).__name__}")
    if isinstance(source, str) and source in catalogue():
        return _built_in(source)
    if not isinstance(source, str) or os.path.isfile(source):
        return read_rule(read_text(source), Path(source).stem, os.fspath(source))
    if "=" in source or "\n" in source:
        return read_rule(source)
    match = nearest(source, catalogue())
    raise HebbflowError(
        f"{source[:200]!r} is not in the catalogue, a file, or a rule's text. "
        + (f"Did you mean {match}?" if match else "`hebbflow rules` lists the catalogue.")
    )


@functools.cache
def _built_in(name: str) -> Rule:
    return read_rule(read_text(_FOLDER / f"{name}.rule"), name, name)
