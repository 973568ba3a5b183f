"""Completing a pattern: hold its known coordinates, and descend the potential in the others."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hebbflow.dynamics.kernel.kernels import Array
from hebbflow.dynamics.kernel.minima import Section, search
from hebbflow.dynamics.kernel.result import Potential
from hebbflow.errors import HebbflowError
from hebbflow.results import Result, Summary, Table, jsonable

Pattern = str | Sequence[float | None] | Array

TYPICAL = 0.99
"""A completion is like the data if its potential is within twice this quantile of theirs."""


@dataclass(frozen=True, repr=False, eq=False)
class Recall(Result):
    """`recalled` has a completed pattern a row, best first. `pattern` is NaN where it was unknown."""

    model: Potential
    pattern: Array
    recalled: Array
    potential: Array
    like_data: NDArray[np.bool_]
    notes: tuple[str, ...]

    def summary(self) -> Summary:
        names, unknown = self.model.data.names, np.isnan(self.pattern)
        table = Table(
            [*np.array(names)[unknown].tolist(), "potential", "like the data"],
            [
                [*(f"{value:.{self._digits()}g}" for value in point[unknown]), value, like]
                for point, value, like in zip(self.recalled, self.potential, self.like_data, strict=True)
            ],
            "Minima, best first",
        )
        known = {
            name: value for name, value in zip(names, self.pattern, strict=True) if not math.isnan(value)
        }
        facts = {**self.model.facts(), "known": known or "nothing"}
        return Summary(f"Recall from {self.model.data.source}", facts, [table] * bool(table.rows), self.notes)

    def _digits(self) -> int:
        """Enough to show a thousandth of sigma, however far the data lie from the origin."""
        return min(16, max(6, 4 + int(np.log10(1 + np.abs(self.recalled).max() / self.model.sigma))))

    def to_dict(self) -> dict[str, Any]:
        answer = {
            "pattern": self.pattern,
            "recalled": self.recalled,
            "potential": self.potential,
            "like_data": self.like_data,
            "notes": self.notes,
        }
        return {**self.model.to_dict(), **jsonable(answer)}

    def columns(self) -> dict[str, Any]:
        return self.model.data.beside("potential", self.potential, self.recalled)


def recall(model: Potential, pattern: Pattern) -> Recall:
    given = _read(pattern, len(model.origin))
    unknown = np.isnan(given)
    held = np.where(unknown, model.origin, given)
    x = model.scaled(model.data.values)
    minima = search(Section(model.expansion, model.scaled(held), np.flatnonzero(unknown)), x)
    recalled = np.tile(held, (len(minima.points), 1))
    recalled[:, unknown] += model.sigma * minima.points

    usual = model.expansion.value(x[:: 1 + len(x) // 2000])
    like_data = minima.values <= 2 * np.quantile(usual, TYPICAL) - usual.min()
    notes = [*model.notes, *minima.notes]
    if not len(recalled):
        notes.append("no minimum was found: the known coordinates lie too far from the data for this sigma")
    elif not like_data.any():
        notes.append("every minimum is higher than the data's own potential: the pattern is unlike the data")
    return Recall(model, given, recalled, minima.values, like_data, tuple(notes))


def _read(pattern: Pattern, width: int) -> Array:
    items: Sequence[Any] = pattern.split(",") if isinstance(pattern, str) else list(pattern)
    try:
        values = np.array([math.nan if x is None or str(x).strip() == "?" else float(x) for x in items])
    except (TypeError, ValueError):
        raise HebbflowError(
            'a pattern is numbers and question marks between commas, such as "1.5,?"'
        ) from None
    if len(values) != width:
        raise HebbflowError(f"the pattern needs {width} entries, one for each column, not {len(values)}")
    if not np.isnan(values).any():
        raise HebbflowError("the pattern has nothing to recall: write ? for each unknown coordinate")
    return values
