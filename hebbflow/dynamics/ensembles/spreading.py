"""`spread`: how good is the average? Per-sample runs from one start, about the averaged flow's path."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.ensembles.stationary import Stationary, eigenbasis_labels, stationary
from hebbflow.dynamics.points.flow import Array
from hebbflow.dynamics.points.symmetry import Eigenbasis
from hebbflow.dynamics.runs import forms, measures, options
from hebbflow.dynamics.runs.reporting import MEASURES
from hebbflow.dynamics.runs.run import Run
from hebbflow.dynamics.values import as_generator
from hebbflow.errors import HebbflowError
from hebbflow.results import JSON_FORMAT, Result, Summary, Table, jsonable

if TYPE_CHECKING:
    from hebbflow.dynamics.model import Model

QUANTILES = (0.1, 0.5, 0.9)
"""A band's lower edge, middle and upper edge."""

_ROWS = 24


@dataclass(frozen=True, eq=False)
class Band:
    """Some curves over time, each (time, curves): the runs' quantiles, and the averaged flow's value."""

    names: tuple[str, ...]
    t: Array
    low: Array
    median: Array
    high: Array
    average: Array


@dataclass(frozen=True, repr=False, eq=False)
class Spread(Result):
    """An ensemble of per-sample runs beside the averaged flow from the same start."""

    sdt: Run
    dct: Run
    t: Array
    """The summed rate at each stored step. Where it differs between runs, their median."""
    stationary: Stationary | None
    """None where there is no such thing; the notes say why."""
    notes: tuple[str, ...]

    def band(self, measure: str | None = None) -> Band:
        """Of the coordinates in Q's eigenbasis, an expression, or a measure such as direction_cosine."""
        model = self.sdt.model
        if measure is None:
            runs, flow = (Eigenbasis.of(model).enter(run.z) for run in (self.sdt, self.dct))
            names = eigenbasis_labels(model)
        else:
            runs, flow = (
                getattr(run, measure) if measure in MEASURES else run.measure(measure)
                for run in (self.sdt, self.dct)
            )
            entries = np.ndindex(flow.shape[1:])
            names = tuple(f"unit {e[0] + 1}" if measure in MEASURES else f"{list(e) or ''}" for e in entries)
        runs = runs.reshape(*runs.shape[:2], -1)
        average = np.full(runs.shape[1:], np.nan)
        reached = len(flow) - bool(self.dct.escaped)
        average[:reached] = flow.reshape(len(flow), -1)[:reached]
        kept = self.sdt.escaped.all() | ~self.sdt.escaped
        low, median, high = np.quantile(runs[kept], QUANTILES, axis=0)
        return Band(names, self.t, low, median, high, average)

    @cached_property
    def coverage(self) -> float:
        """The share of times and coordinates at which the averaged path is inside the band."""
        band = self.band()
        slack = 1e-9 * np.abs(band.median).max()
        return float(((band.low - slack <= band.average) & (band.average <= band.high + slack))[1:].mean())

    def summary(self) -> Summary:
        sdt, found = self.sdt, self.stationary
        assert sdt.rate is not None and sdt.k is not None
        facts: dict[str, object] = {"eta": sdt.rate.text, "steps": int(sdt.k.max()), "t": self.t[-1]}
        facts |= {"runs": sdt.runs, "diverged": int(sdt.escaped.sum())}
        facts["average inside the band"] = f"{self.coverage:.0%} of the time"
        tables = []
        if found is not None:
            facts["total variance"] = {"predicted": found.predicted.sum(), "measured": found.measured.sum()}
            shown = np.sort(np.argsort(-found.measured, kind="stable")[:_ROWS])
            columns = found.small_rate, found.predicted, found.measured, found.error
            rows = [(found.labels[i], *(f"{column[i]:.3g}" for column in columns)) for i in shown]
            caption = "Stationary variances" + f", the {_ROWS} largest" * (len(found.labels) > _ROWS)
            tables.append(
                Table(["of", "small rate", "predicted", "measured", "standard error"], rows, caption)
            )
        return Summary(
            f"{sdt.model.rule.name}: per-sample runs about their average", facts, tables, self.notes
        )

    def to_dict(self) -> dict[str, Any]:
        sdt, model = self.sdt, self.sdt.model
        assert sdt.rate is not None and sdt.k is not None
        facts: dict[str, Any] = {"format": JSON_FORMAT, "rule": model.rule.name, "n": model.n, "m": model.m}
        facts |= {"eta": sdt.rate.value or sdt.rate.text, "k": sdt.k.max(), "t": self.t[-1], "runs": sdt.runs}
        facts |= {"statuses": sdt.statuses, "coverage": self.coverage, "notes": self.notes}
        found = self.stationary and {
            name: v for name, v in vars(self.stationary).items() if name != "covariance"
        }
        return dict(jsonable(facts | {"stationary": found}))

    def columns(self) -> dict[str, Any]:
        """The band, a row for each stored time."""
        band = self.band()
        return {"t": band.t} | {
            f"{name} {edge}": getattr(band, edge)[:, index]
            for index, name in enumerate(band.names)
            for edge in ("average", "low", "median", "high")
        }

    def arrays(self) -> dict[str, Any]:
        return vars(self.band()) | (vars(self.stationary) if self.stationary else {})


def spread(
    model: Model,
    eta: float | str | None = None,
    steps: int | None = None,
    *,
    time: float | None = None,
    start: Any = None,
    runs: int = 200,
    rng: int | np.random.Generator | None = 0,
    points: int = 201,
    executor: Executor | None = None,
) -> Spread:
    """Run the rule itself many times from one start, and compare that with its average.

    The result has a band about the averaged path, and the variance that the runs settle to beside the one
    that the Jacobian and the noise's covariance predict. The options are those of `sdt`.
    """
    options.require_samples(model)
    generator, runs = as_generator(rng), options.count("runs", runs, least=2)
    if (z := model.start(generator, start)).ndim > 1:
        raise HebbflowError("the runs of a spread share one start, and several are given")
    sdt = forms.sdt(
        model,
        eta,
        steps,
        time=time,
        start=model.layout.unpack(z),
        runs=runs,
        rng=generator,
        points=points,
        executor=executor,
    )
    t = np.median(sdt.t[~sdt.escaped], axis=0) if not sdt.escaped.all() else sdt.t[sdt.t[:, -1].argmax()]
    times, back = np.unique(t, return_inverse=True)
    if len(times) < 2:
        raise HebbflowError("every run diverged at its first step: use a smaller eta")
    dct = forms.dct(model, start=model.layout.unpack(z), t_eval=times)
    if not dct.escaped and len(dct.t) == len(times):
        dct = Run(model, dct.form, dct.t[back], dct.z[back], dct.escaped)
    found, notes = stationary(sdt, dct, executor)
    if sdt.escaped.any() and not sdt.escaped.all():
        notes.insert(0, f"{sdt.escaped.sum()} runs diverged, and are left out of the band.")
    if dct.escaped:
        notes.insert(0, f"The averaged flow escapes at t = {dct.t[-1]:.4g}.")
    if measures.has_units(model):
        notes += measures.tie_notes(model, measures.alignment(model, dct.last).found)
    return Spread(sdt, dct, t, found, (*model.notes, *notes))
