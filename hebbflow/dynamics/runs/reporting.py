"""A run in words, as JSON, and as columns and arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from hebbflow.dynamics.runs import measures, rest
from hebbflow.dynamics.runs.path import Array
from hebbflow.dynamics.runs.status import Form, Status
from hebbflow.errors import require_memory
from hebbflow.results import JSON_FORMAT, Summary, Table, jsonable, optional

if TYPE_CHECKING:
    import xarray

    from hebbflow.dynamics.runs.run import Run

MEASURES = ("direction_cosine", "principal_angles", "norms", "output_variances")
"""What a run measures over time, one value a unit."""

DRAWN = ("error", "state", *MEASURES)
"""What the convergence figure can show, besides an expression."""

_FORMS = {Form.DCT: "averaged flow (DCT)", Form.DDT: "averaged map (DDT)", Form.SDT: "per sample (SDT)"}


def summary(run: Run) -> Summary:
    model = run.model
    facts: dict[str, object] = model.size_facts | {"eta": run.rate and run.rate.text}
    if run.runs:
        facts |= {"runs": run.runs, "statuses": run.statuses, "t": run.t.max()}
        facts["learned"] = None if run.learned is None else f"{run.learned.sum()} of {run.runs}"
    else:
        facts |= {"status": _status_line(run), "t": run.t[-1], "learned": run.learned}
    facts["steps"] = None if run.k is None else int(run.k.max())
    if not run.runs:
        facts |= run.state
    for text, values in _expressions(run).items():
        facts[f"median {text}" if run.runs else text] = (
            np.median(values[:, -1], axis=0) if run.runs else values[-1]
        )
    tables = [_unit_table(run)] if measures.has_units(model) else []
    facts = {name: value for name, value in facts.items() if value is not None}
    return Summary(f"{model.rule.name}: {_FORMS[run.form]}", facts, tables, notes(run))


def _status_line(run: Run) -> str:
    match run.status:
        case Status.STALLED:
            return "stalled, at rest on a point that is not shown to attract"
        case Status.OSCILLATING if run.period is not None:
            return f"oscillating, with period {run.period:.6g}"
        case Status.OSCILLATING:
            return f"oscillating, with no period and a Lyapunov exponent of {run.lyapunov:.2g}"
        case Status.DIVERGED if run.k is not None:
            return f"diverged at step {run.k[-1] + 1}"
        case Status.RUNNING if run.form == Form.SDT:
            return "running (samples never let a run rest)"
    return str(run.status)


def _unit_table(run: Run) -> Table:
    model, z = run.model, run.last
    aligned = measures.alignment(model, z)
    values = [aligned.cosine, measures.norms(model, z), measures.output_variances(model, z)]
    header = ["unit", "found", "cosine", "norm", "output variance"]
    units = range(1, aligned.found.shape[-1] + 1)
    if not run.runs:
        return Table(header, list(zip(units, map(_eigenvector, aligned.found), *values, strict=True)))
    kept = ~run.escaped if not run.escaped.all() else run.escaped
    shares = [np.bincount(column) for column in aligned.found[kept].T]
    usual = [f"{_eigenvector(share.argmax())} in {share.max()}" for share in shares]
    medians = (np.median(value[kept], axis=0) for value in values)
    caption = "Medians" if kept.all() else "Medians of the runs that did not diverge"
    return Table(header, list(zip(units, usual, *medians, strict=True)), caption)


def _eigenvector(number: int | np.integer[Any]) -> str:
    return f"v{number}" if number else "none"


def notes(run: Run) -> list[str]:
    """All that qualifies the answer: about the input, the run, and what was learned."""
    model, lines = run.model, [*run.model.notes, *run.notes]
    if _is_held_up(run):
        lines.append(
            "The state has all but stopped, but not at a fixed point that holds it: it is passing a saddle, "
            "or nearing a point where the rule has no value, such as a singular matrix in inv(...)."
        )
    if run.found is None:
        return lines
    lines += measures.tie_notes(model, run.found)
    if run.runs or run.status == Status.DIVERGED:
        return lines
    if measures.collapsed(model, run.last, run.first):
        lines.append("Weights have decayed to zero, so their direction is of no use.")
    elif run.learned and model.rule.learns != "principal subspace":
        step = -1 if model.rule.learns == "minor components" else 1
        if (np.diff(run.found) != step).any():
            lines.append("The units took the eigenvectors out of order.")
    return lines


def _is_held_up(run: Run) -> bool:
    """Whether an averaged run is as still as one at rest, and is `running` all the same."""
    if run.runs or run.notes or run.form == Form.SDT or run.status != Status.RUNNING:
        return False
    return bool(rest.distance_to_rest(run.model, run.last, run.first) <= rest.REST)


def as_dict(run: Run) -> dict[str, Any]:
    """The end of the run. In an ensemble, what differs between runs is a list with one item a run."""
    model, units = run.model, measures.has_units(run.model)
    facts = {
        "format": JSON_FORMAT,
        "rule": model.rule.name,
        "form": run.form,
        "n": model.n,
        "m": model.m,
        "status": run.status,
        "learned": run.learned,
        "found": run.found,
        "t": run.t[..., -1],
        "state": run.state,
        "direction_cosine": measures.alignment(model, run.last).cosine if units else None,
        **{name: getattr(measures, name)(model, run.last) if units else None for name in MEASURES[1:]},
        "period": run.period,
        "lyapunov": run.lyapunov,
        "centred": getattr(model.source, "centred", None),
        "notes": notes(run),
    }
    if run.measured:
        facts["measures"] = {
            text: values.take(-1, run.z.ndim - 2) for text, values in _expressions(run).items()
        }
    if run.k is not None and run.rate is not None:
        eta = run.rate.text if run.rate.value is None else run.rate.value
        facts |= {"k": run.k[..., -1], "eta": eta, "suggested_eta": run.suggested_eta}
    if run.runs:
        facts |= {"runs": run.runs, "statuses": run.statuses}
    return dict(jsonable(facts))


def _axes(run: Run) -> dict[str, Any]:
    axes = {"t": run.t} if run.k is None else {"k": run.k, "t": run.t}
    return {name: np.broadcast_to(values, run.z.shape[:-1]) for name, values in axes.items()}


def _measures(run: Run) -> dict[str, Array]:
    return {name: getattr(run, name) for name in MEASURES} if measures.has_units(run.model) else {}


def _expressions(run: Run) -> dict[str, Array]:
    return {text: run.measure(text) for text in run.measured}


def _merged(states: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """A state may be called `t` or `norms`. It then gives way, as `state.t`."""
    taken = before.keys() | after.keys()
    return (
        before | {f"state.{name}" if name in taken else name: value for name, value in states.items()} | after
    )


def columns(run: Run) -> dict[str, Any]:
    """One row for each stored time of each run."""
    require_memory(4 * run.z.size, "a table of this run", "store fewer points, or write .npz")
    index = {"run": np.indices(run.z.shape[:2])[0]} if run.runs else {}
    states = dict(zip(run.model.layout.labels, np.moveaxis(run.z, -1, 0), strict=True))
    measured = {
        name + (str(list(entry)).replace(" ", "") if entry else ""): values[(..., *entry)]
        for name, values in (_measures(run) | _expressions(run)).items()
        for entry in np.ndindex(values.shape[run.z.ndim - 1 :])
    }
    return {name: np.ravel(column) for name, column in _merged(states, index | _axes(run), measured).items()}


def arrays(run: Run) -> dict[str, Any]:
    ends = {"status": run.outcome.status, "found": run.found, "learned": run.learned}
    # An expression is no name for a member of an archive, so they are numbered.
    expressions = {f"measure.{index}": values for index, values in enumerate(_expressions(run).values())}
    known = {name: value for name, value in ends.items() if value is not None}
    return _merged(run.model.layout.unpack(run.z), _axes(run), _measures(run) | known | expressions)


def dataset(run: Run) -> xarray.Dataset:
    lead = ("run", "time")[-(run.z.ndim - 1) :]
    states = {
        name: ((*lead, *(f"{name}_row", f"{name}_column")[: values.ndim - len(lead)]), values)
        for name, values in run.model.layout.unpack(run.z).items()
    }
    measured: dict[str, Any] = {
        name: ((*lead, "angle" if name == "principal_angles" else "unit"), values)
        for name, values in _measures(run).items()
    }
    for index, (text, values) in enumerate(_expressions(run).items()):
        own = (f"measure{index}_row", f"measure{index}_column")[: values.ndim - len(lead)]
        measured[text] = ((*lead, *own), values)
    measured["status"] = (lead[:-1], run.outcome.status)
    if run.found is not None:
        measured["found"] = ((*lead[:-1], "unit"), run.found)
    if run.learned is not None:
        measured["learned"] = (lead[:-1], run.learned)
    axes = {name: (lead, values) for name, values in _axes(run).items()}
    attributes = {"rule": run.model.rule.name, "form": run.form.value}
    data = optional("xarray", "export").Dataset(_merged(states, axes, measured), attrs=attributes)
    return data.set_coords(list(axes))
