"""The three forms of a rule, and the ways that a run of one can end."""

from __future__ import annotations

import enum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hebbflow.errors import HebbflowError, suggestion


class Form(enum.StrEnum):
    DCT = "dct"
    """The averaged flow, dW/dt = E[f(W, x)]."""
    DDT = "ddt"
    """The averaged map, W += eta E[f(W, x)]."""
    SDT = "sdt"
    """The per-sample map, W += eta f(W, x)."""


class Status(enum.StrEnum):
    CONVERGED = "converged"
    """At rest on an attracting fixed point or set of them, confirmed by the Jacobian."""
    STALLED = "stalled"
    """At rest on one that is not shown to attract."""
    OSCILLATING = "oscillating"
    """On a cycle or a torus, or chaotic."""
    DIVERGED = "diverged"
    """Escaped, or ran into a point where the rule is not defined."""
    RUNNING = "running"
    """None of these when time ran out."""

    @property
    def code(self) -> int:
        return STATUSES.index(self)


STATUSES = tuple(Status)


def as_form(text: str) -> Form:
    try:
        return Form(str(text).lower())
    except ValueError:
        raise HebbflowError(f"there is no form {text!r}. {suggestion(str(text), Form)}") from None


def names(codes: ArrayLike) -> NDArray[np.str_]:
    """The statuses that these codes stand for, as text."""
    return np.asarray(np.array([status.value for status in STATUSES])[np.asarray(codes)])


def counts(codes: ArrayLike) -> dict[str, int]:
    """How many runs have each status that occurs."""
    totals = np.bincount(np.ravel(codes), minlength=len(STATUSES))
    return {status.value: int(total) for status, total in zip(STATUSES, totals, strict=True) if total}
