"""The error that bad input raises, and the limits that are refused before any work is done."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

MEMORY_LIMIT = 4 * 2**30
"""Bytes that one result or working array may take."""


class HebbflowError(ValueError):
    """Input that hebbflow cannot use. The message names the cause and, where there is one, the mend."""


def require_memory(numbers: float, what: str, remedy: str) -> None:
    """Refuse an array of this many float64 values if it is past the limit."""
    if 8 * numbers > MEMORY_LIMIT:
        raise HebbflowError(
            f"{what} would take {8 * numbers / 2**30:.3g} GiB, "
            f"past the limit of {MEMORY_LIMIT // 2**30} GiB: {remedy}"
        )


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a slip for."""
    by_lower = {candidate.lower(): candidate for candidate in known if candidate != name}
    matches = difflib.get_close_matches(name[:100].lower(), by_lower, n=1)
    return by_lower[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence to end a message with: the nearest name, or else all of them."""
    known = list(known)
    if match := nearest(name, known):
        return f"Did you mean {match}?"
    return f"Choose from: {', '.join(known)}." if known else "There is none to choose from."
