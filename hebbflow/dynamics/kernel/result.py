"""A trained potential, in the data's own coordinates, and its values at given points."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.kernel import reduced
from hebbflow.dynamics.kernel.expansion import Expansion
from hebbflow.dynamics.kernel.kernels import Array, PolynomialKernel
from hebbflow.dynamics.kernel.reduced import Reduction
from hebbflow.dynamics.tables import Dataset, NoSuchColumn, Source, read_table
from hebbflow.errors import HebbflowError, require_memory
from hebbflow.results import Result, Summary, Table, jsonable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from hebbflow.dynamics.kernel.descent import Landscape
    from hebbflow.dynamics.kernel.recall import Pattern, Recall
    from hebbflow.dynamics.runs.path import Path

FARTHEST = 1e150
"""Sigmas from the data past which a square would overflow."""

ROWS_SHOWN = 10


@dataclass(frozen=True, repr=False, eq=False)
class Potential(Result):
    """E(z): z's squared distance, in feature space, from the data's first q components. Call it on points."""

    data: Dataset
    expansion: Expansion
    origin: Array
    sigma: float
    eigenvalues: Array
    """Those of the centred Gram matrix that are kept."""
    explained: float
    """Their share of the variance in feature space."""
    notes: tuple[str, ...] = ()
    reduction: Reduction | None = None

    @property
    def q(self) -> int:
        return len(self.eigenvalues)

    def __call__(self, points: ArrayLike) -> Array:
        """E at points of shape (..., columns)."""
        z = self.scaled(points)
        return _finite(self.expansion.value(z.reshape(-1, z.shape[-1]))).reshape(z.shape[:-1])

    def gradient(self, points: ArrayLike) -> Array:
        z = self.scaled(points)
        return _finite(self.expansion.gradient(z.reshape(-1, z.shape[-1])) / self.sigma).reshape(z.shape)

    def projections(self, points: ArrayLike) -> Array:
        """The q kernel components f_l of each point."""
        z = self.scaled(points)
        require_memory(z[..., 0].size * (self.q + 1), "the projections", "take fewer points at a time")
        return _finite(self.expansion.projections(z.reshape(-1, z.shape[-1]))).reshape(*z.shape[:-1], self.q)

    def scaled(self, points: ArrayLike) -> Array:
        """Points as the kernel sees them: from the origin, in units of sigma."""
        width = len(self.origin)
        try:
            z = np.atleast_1d(np.asarray(points, dtype=float))
        except (TypeError, ValueError):
            raise HebbflowError("points must be an array of numbers: for a file, use score()") from None
        if z.shape[-1] != width:
            raise HebbflowError(f"each point needs {width} coordinates, like the data, not {z.shape[-1]}")
        if not np.isfinite(z).all():
            raise HebbflowError(f"a point has the coordinate {z[~np.isfinite(z)][0]}")
        with np.errstate(over="ignore"):
            return np.asarray(np.clip((z - self.origin) / self.sigma, -FARTHEST, FARTHEST))

    def score(self, points: Source | None = None, **reading: Any) -> Scores:
        """E at the rows of any table, by default the data. Named columns are matched by name."""
        if points is None:
            return Scores(self, self.data, self(self.data.values))
        names = self.data.names
        try:
            table = read_table(points, **reading)
        except NoSuchColumn:  # the choice was made for the data, and these points have just those columns
            reading["columns"] = None
            table = read_table(points, **reading)
        if table.named and self.data.named and table.names != names:
            present = {name.casefold() for name in table.names}
            if absent := [name for name in names if name.casefold() not in present]:
                raise HebbflowError(f"{table.source} has no column {absent[0]}: name them as in the data")
            table = read_table(table, columns=names)
        return Scores(self, table, self(table.values))

    def reduce(self, size: int) -> Potential:
        """The potential over `size` well-chosen centres, with its measured error and speed-up."""
        rows, kernel = len(self.data.values), self.expansion.kernel
        if self.reduction is not None:
            raise HebbflowError("this potential is reduced already: reduce the full one")
        if not (isinstance(size, numbers.Integral) and 1 <= size <= rows):
            raise HebbflowError(f"a reduced set has from 1 to {rows} points, the data's rows, not {size}")
        if isinstance(kernel, PolynomialKernel) and kernel.coef0 < 0:
            raise HebbflowError("a reduced set needs a positive kernel: use coef0 >= 0")
        require_memory(size * rows, "choosing the reduced set", "ask for fewer points")
        expansion = reduced.reduce(self.expansion, int(size))
        reduction = reduced.measure(self.expansion, expansion)
        notes = list(self.notes)
        if reduction.size < size:
            notes.append(f"{reduction.size} points already span the data in feature space")
        if reduction.rms_error > reduced.COARSE * reduction.spread:
            notes.append("the reduced set is coarse beside the potential's own spread: use more points")
        return replace(self, expansion=expansion, reduction=reduction, notes=tuple(notes))

    def recall(self, pattern: Pattern) -> Recall:
        """Every distinct completion of a pattern such as "1.5,?" or [1.5, None], best first."""
        from hebbflow.dynamics.kernel.recall import recall

        return recall(self, pattern)

    def descend(self, start: ArrayLike, time: float | None = None) -> Path:
        """The path of dz/dt = -grad E from `start`: for `time`, or until it rests or leaves the data."""
        from hebbflow.dynamics.kernel.descent import descend

        return descend(self, start, time)

    def landscape(
        self,
        *,
        plane: str | Sequence[str | int] | None = None,
        through: ArrayLike | None = None,
        paths: int = 12,
        covering: Array | None = None,
    ) -> Landscape:
        """Contours, descent paths and minima on the plane of two columns, the rest held at `through`.

        With no paths it has only the contours. Its window holds the data and the points of `covering`.
        """
        from hebbflow.dynamics.kernel.descent import landscape

        return landscape(self, plane, through, paths, covering)

    def facts(self) -> dict[str, object]:
        facts: dict[str, object] = {
            "kernel": f"{self.expansion.kernel}, sigma = {self.sigma:.6g}",
            "components": f"q = {self.q}, with {self.explained:.3%} of the variance" if self.q else "q = 0",
        }
        if (r := self.reduction) is not None:
            facts["reduced set"] = f"{r.size} points, measured {r.speed_up:.1f} times as fast"
            facts["its error"] = (
                f"{r.rms_error:.2g} rms, {r.largest_error:.2g} at most; E spreads by {r.spread:.2g}"
            )
        return facts

    def summary(self) -> Summary:
        title = f"{'Cylindrical' if self.q else 'Spherical'} potential of {self.data.source}"
        return Summary(title, self.facts(), notes=self.notes)

    def to_dict(self) -> dict[str, Any]:
        kernel = self.expansion.kernel
        answer = {
            "kernel": "polynomial" if isinstance(kernel, PolynomialKernel) else "gaussian",
            **asdict(kernel),
            "sigma": self.sigma,
            "q": self.q,
            "explained": self.explained,
            "reduced": self.reduction and asdict(self.reduction),
            "data": self.data.to_dict(),
            "notes": self.notes,
        }
        return dict(jsonable(answer))


@dataclass(frozen=True, repr=False, eq=False)
class Scores(Result):
    """The potential at the rows of a table."""

    model: Potential
    points: Dataset
    potential: Array

    @property
    def notes(self) -> tuple[str, ...]:
        return self.model.notes + (() if self.points is self.model.data else self.points.notes)

    def summary(self) -> Summary:
        values = self.potential
        few = len(values) <= ROWS_SHOWN
        shown = np.arange(len(values)) if few else np.argsort(-values, kind="stable")[:ROWS_SHOWN]
        table = Table(
            ["point", *self.points.names[:6], "potential"],
            [[int(row) + 1, *self.points.values[row, :6], values[row]] for row in shown],
            "" if few else f"The {ROWS_SHOWN} points least like the data (--out saves all {len(values):,})",
        )
        spread = f"{values.min():.6g} to {values.max():.6g}, mean {values.mean():.6g}"
        return Summary(
            self.model.summary().title, {**self.model.facts(), "potential": spread}, [table], self.notes
        )

    def to_dict(self) -> dict[str, Any]:
        return {**self.model.to_dict(), "potential": self.potential.tolist(), "notes": list(self.notes)}

    def columns(self) -> dict[str, Any]:
        return self.points.beside("potential", self.potential)


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise HebbflowError("the potential overflows at a point this far from the data")
    return values
