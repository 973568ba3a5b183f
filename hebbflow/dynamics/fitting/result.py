"""A fitted line, plane or surface, with the evidence that it is the best one."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.fitting.equation import Equation
from hebbflow.dynamics.fitting.scatter import Array, Scatter
from hebbflow.dynamics.fitting.terms import Terms
from hebbflow.dynamics.tables import Dataset
from hebbflow.errors import HebbflowError
from hebbflow.results import Result, Summary, jsonable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from hebbflow.dynamics.runs.run import Run

DIGITS = 7
CONVERGED = 1e-8
"""The angle to the exact normal, and the residual's relative error, within which a fit has converged."""


class FitStatus(enum.StrEnum):
    CONVERGED = "converged"
    APPROXIMATE = "approximate"
    """Learned online, and near the exact normal."""
    UNCONVERGED = "unconverged"
    NOT_UNIQUE = "not-unique"


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Result):
    """normal . p = offset. Both are None unless the rule reached the one best fit."""

    data: Dataset
    terms: Terms
    scatter: Scatter
    direction: Array
    """Where the rule ended, whether or not that is a fit."""
    status: FitStatus
    run: Run
    remarks: tuple[str, ...]

    @property
    def found(self) -> bool:
        return self.status in (FitStatus.CONVERGED, FitStatus.APPROXIMATE)

    @property
    def normal(self) -> Array | None:
        return self.direction if self.found else None

    @property
    def offset(self) -> float | None:
        return float(self.direction @ self.scatter.mean) if self.found else None

    @property
    def residual(self) -> float:
        """The rms distance from the fit, in the space of the terms."""
        return self.scatter.unit * self.scatter.along(self.direction)

    @property
    def least_residual(self) -> float:
        return self.scatter.unit * float(self.scatter.spreads[-1])

    @property
    def direction_cosine(self) -> float:
        """Against the exact minor eigenvector, or its eigenspace."""
        return float(np.sqrt(max(0, 1 - np.sum(self.scatter.error(self.direction) ** 2))))

    def residuals(self, points: ArrayLike | None = None) -> Array:
        """normal . p - offset at the data, or at other points (..., columns)."""
        if not self.found:
            raise HebbflowError(f"there is no fit: {self.notes[0]}")
        values = self.data.values if points is None else np.asarray(points, dtype=float)
        with np.errstate(invalid="ignore"):
            return np.asarray((self.terms(values) - self.scatter.mean) @ self.direction)

    @property
    def equations(self) -> list[Equation]:
        """normal . p = offset. Then that, solved for the last plain column, or else scaled to end in = 1."""
        if not self.found:
            return []
        normal, offset = self._significant()
        equations = [Equation([(c, i) for i, c in enumerate(normal)], [(offset, None)])]
        if plain := [i for i in self.terms.plain if normal[i]]:
            subject = plain[-1]
            others = [(-c, i) for i, c in enumerate(normal / normal[subject]) if i != subject]
            equations.append(Equation(subject, [(offset / normal[subject], None), *others]))
        elif offset:
            equations.append(Equation([(c, i) for i, c in enumerate(normal / offset)], [(1, None)]))
        return equations

    @property
    def equation(self) -> str | None:
        return self._text(0)

    @property
    def solved(self) -> str | None:
        return self._text(1)

    @property
    def spare_digits(self) -> int:
        """Far from the origin the terms cancel, so the coefficients need more digits to say as much."""
        variation = max(self._effects.sum(), CONVERGED * self.scatter.next_spread)
        cancelled = np.abs(self.direction) @ np.abs(self.scatter.mean) / self.scatter.unit / variation
        return min(16 - DIGITS, int(np.log10(max(1, cancelled / 10))))

    @property
    def notes(self) -> tuple[str, ...]:
        online = self.run.form == "sdt"
        verdict = {
            FitStatus.CONVERGED: (),
            FitStatus.APPROXIMATE: ("an online fit keeps some noise: the averaged form gives the exact one",),
            FitStatus.UNCONVERGED: (
                "the rule has not reached the best fit: "
                + (
                    "leave out --form sdt, or give more --steps" if online else "leave out --form and --steps"
                ),
            ),
            FitStatus.NOT_UNIQUE: (
                f"the best fit is not unique: {self.scatter.ties} independent directions do equally well. "
                "Use more rows, or fewer columns or terms",
            ),
        }
        return (*verdict[self.status], *self.remarks)

    def summary(self) -> Summary:
        steps = "" if self.run.k is None else f", {self.run.k[-1]:,} steps"
        facts = {
            "equation": self.equation,
            "that is": self.solved,
            "status": f"{self.status} ({self.run.form}{steps})",
            "residual": f"{self.residual:.6g} rms (the least possible is {self.least_residual:.6g})",
            "cosine": f"{self.direction_cosine:.9f} against the exact eigenvector",
        }
        title = f"{'Total' if self.found else 'No total'} least squares fit to {self.data.source}"
        return Summary(title, {name: fact for name, fact in facts.items() if fact}, notes=self.notes)

    def to_dict(self) -> dict[str, Any]:
        answer = {
            "status": self.status,
            "converged": self.status is FitStatus.CONVERGED,
            "terms": self.terms.names,
            "normal": self.normal,
            "offset": self.offset,
            "equation": self.equation,
            "residual": self.residual,
            "least_residual": self.least_residual,
            "direction": self.direction,
            "direction_cosine": self.direction_cosine,
            "form": self.run.form,
            "steps": None if self.run.k is None else self.run.k[-1],
            "data": self.data.to_dict(),
            "notes": self.notes,
        }
        return dict(jsonable(answer))

    def columns(self) -> dict[str, Any]:
        return self.data.beside("residual", self.residuals())

    def arrays(self) -> dict[str, Any]:
        return {"residuals": self.residuals(), "normal": self.normal, "offset": self.offset}

    @property
    def _effects(self) -> Array:
        """How far each summand of normal . p spreads over the data."""
        return np.asarray(np.abs(self.direction) * np.linalg.norm(self.scatter.factor, axis=0))

    def _significant(self) -> tuple[Array, float]:
        """The normal and the offset, with 0 for what is only the rule's last error."""
        error = CONVERGED * self.scatter.next_spread
        normal = np.where((np.abs(self.direction) > CONVERGED) | (self._effects > error), self.direction, 0)
        offset = float(normal @ self.scatter.mean)
        return normal, offset if abs(offset) > error * self.scatter.unit else 0.0

    def _text(self, index: int) -> str | None:
        if index >= len(equations := self.equations):
            return None
        digits = DIGITS + self.spare_digits
        return " ".join(equations[index].pieces(self.terms.factors, lambda value: f"{value:.{digits}g}"))
