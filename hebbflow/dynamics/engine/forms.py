"""Jobs for a model's flow and for its maps."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.engine import eigenbasis
from hebbflow.dynamics.engine.equations import QUADRATURE_POINTS, cheapest, specialise
from hebbflow.dynamics.engine.job import Job, Rotation
from hebbflow.dynamics.engine.lyapunov import with_flow_tangent, with_map_tangent
from hebbflow.dynamics.engine.plans import Form, Plan
from hebbflow.dynamics.engine.recurrence import order_for
from hebbflow.dynamics.engine.stream import colouring
from hebbflow.dynamics.inputs import Samples
from hebbflow.dynamics.model import Model
from hebbflow.errors import HebbflowError, require_memory
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.declarations import ETA, eigenvalue_index
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.tree import Array, Expr, contains, substitute

COLOURING = op.symbol("the colouring", Kind.of("matrix", "n", "n"))

SECONDS_AN_OPERATION = 1e-10
SECONDS_A_DRAW = 1e-8
FLOW_EVALUATIONS = 2000
"""Of the field, in a typical run."""


def flow(
    model: Model,
    start: Array,
    time: ArrayLike,
    *,
    record: ArrayLike = (),
    rtol: ArrayLike = 1e-8,
    atol: ArrayLike = 1e-10,
    rest: ArrayLike = 0.0,
    bound: ArrayLike = 1e100,
    budget: int = 100_000,
    lyapunov: float | None = None,
) -> Job:
    """The averaged flow from each start (..., d). Starts, the model's batch and the options broadcast.

    `record` and `lyapunov`, the transient before an exponent is measured, are fractions of `time`. A lane
    rests once |f(z)| < rest |z|, diverges once |z| > bound, and is unfinished after `budget` steps.
    """
    targets, mark = _targets(np.asarray(record, float), 0, 1, lyapunov)
    options = {"time": time, "rtol": rtol, "atol": atol, "rest": rest if mark is None else 0, "bound": bound}
    sides = cheapest(model.averaged.values(), model.sizes)
    job = _job(model, Form.FLOW, sides, {}, start, options, mark)
    cost = job.cost * (FLOW_EVALUATIONS + 12 * len(targets))
    common = {
        "targets": targets,
        "budget": budget,
        "order of the series": order_for(float(np.asarray(rtol).min())),
    }
    return replace(job, common={**job.common, **common}, cost=cost)


def iterate(
    model: Model,
    start: Array,
    rate: Expr | ArrayLike,
    steps: int,
    *,
    record: ArrayLike = (),
    first: int = 0,
    origin: Array | None = None,
    seeds: ArrayLike | None = None,
    rest: ArrayLike = 0.0,
    bound: ArrayLike = 1e100,
    lyapunov: int | None = None,
) -> Job:
    """Steps first + 1 to first + steps of the averaged map, or given `seeds`, of the per-sample one.

    `record` lists steps, and `lyapunov` counts those before an exponent is measured. `origin` is what a
    rate means by the start. A lane rests once a step moves it by less than rest |z|.
    """
    transient = None if lyapunov is None else first + lyapunov
    targets, mark = _targets(np.asarray(record, np.int64), first, first + steps, transient)
    values: dict[str, Array] = {}
    if not isinstance(rate, Expr):
        rate, values = ETA, {"eta": np.asarray(rate, float)[..., None, None]}
    rate = model.for_input(rate)
    for name, value in model.layout.matrices(start if origin is None else origin).items():
        if f"{name}0" in rate.symbols:
            values[f"{name}0"] = value
    can_rest = mark is None and seeds is None and "k" not in rate.symbols
    options = {"rest": rest if can_rest else 0, "bound": bound}
    form, sides, draws = Form.MAP, cheapest(model.averaged.values(), model.sizes), 0
    if seeds is not None:
        assert model.rule.has_sdt and model.source is not None
        form, sides, draws = Form.MAP_OF_ROWS, cheapest(model.rule.updates.values(), model.sizes), 1
        options["seeds"] = seeds
        if not isinstance(model.source, Samples):
            form, draws = Form.MAP_OF_NOISE, model.n
            sides = tuple(substitute(side, {op.X: op.matmul(COLOURING, op.X)}) for side in sides)
            values["the colouring"] = colouring(model.source.eigenvectors, model.eigenvalues)
        elif model.eigenvalues.ndim > 1:
            raise HebbflowError("a per-sample run on data cannot sweep an eigenvalue: give a spectrum")
    following = [
        op.add(state.symbol, op.mul(rate, side)) for state, side in zip(model.rule.states, sides, strict=True)
    ]
    job = _job(model, form, [*following, rate], values, start, options, mark)
    cost = steps * (job.cost + draws * SECONDS_A_DRAW)
    return replace(job, common={**job.common, "targets": targets, "first": first}, cost=cost)


def _targets(record: Array, first: float, last: float, transient: float | None) -> tuple[Array, int | None]:
    """Where the lanes are carried to in turn, and which of these ends the transient."""
    if record.ndim != 1 or (np.diff(np.concatenate([[first], record, [last]])) < 0).any():
        raise HebbflowError(f"the points to record must rise from {first} to {last}")
    if transient is None:
        return np.append(record, last), None
    if not first <= transient < last:
        raise HebbflowError(
            "the transient leaves nothing to measure a Lyapunov exponent over: run for longer"
        )
    mark = int(np.searchsorted(record, transient))
    return np.append(np.insert(record, mark, transient), last), mark


def _job(
    model: Model,
    form: Form,
    exprs: Sequence[Expr],
    values: Mapping[str, Array],
    start: Array,
    options: Mapping[str, Any],
    transient: int | None,
) -> Job:
    """All that the forms share. The cost is that of one evaluation."""
    names = frozenset[str]().union(*(expr.symbols for expr in exprs))
    spectral = (name for name in names if eigenvalue_index(name) is not None)
    constants = {name: model.eigenvalues[..., model.position(name), None, None] for name in spectral}
    constants |= {**model.constants, **values}
    by_lane = {
        name: np.asarray(v, np.int64 if name == "seeds" else float)[..., None] for name, v in options.items()
    }
    by_lane["start"] = np.asarray(start, float)
    batches = [
        model.batch,
        *(v.shape[:-2] for v in values.values()),
        *(a.shape[:-1] for a in by_lane.values()),
    ]
    shape = np.broadcast_shapes(*batches)
    is_single = math.prod(shape) == 1

    states, rotation = [state.symbol for state in model.rule.states], None
    if not form.is_sampled and _has_dense_moment(model) and (basis := eigenbasis.eigenbasis(model, *exprs)):
        constants = basis.constants(exprs, constants)
        exprs = [eigenbasis.diagonalised(expr) for expr in exprs]
        rotation = _rotation(model, states, basis.vectors, is_single)
    if transient is not None:
        extend, count = with_flow_tangent if form is Form.FLOW else with_map_tangent, len(states)
        states, sides = extend(states, exprs[:count])
        exprs = [*sides, *exprs[count:]]

    source = model.source
    rows = (source.rows, source.probabilities) if isinstance(source, Samples) else None
    equations, shared, own = specialise(states, exprs, model.sizes, constants, rows)
    widths = equations.entries(equations.own) + equations.size
    require_memory(math.prod(shape) * widths, "the runs' states and parameters", "use fewer runs or cells")
    by_lane = {name: _rows(shape, [array]) for name, array in by_lane.items()}
    if own:
        by_lane["own"] = _rows(shape, own)
    has_mean = any(contains(expr, op.Mean) for expr in equations.exprs)
    operations = equations.operations(len(rows[0]) if rows and has_mean else 1, QUADRATURE_POINTS)
    cost = SECONDS_AN_OPERATION * (operations + 4 * equations.size) * (8 if is_single else 1)
    plan = Plan(form, equations, model.layout.size, is_single)
    needed = source if has_mean or form.is_sampled else None
    return Job(plan, shape, by_lane, {"shared": shared}, cost, needed, rotation, transient)


def _has_dense_moment(model: Model) -> bool:
    """Whether the eigenvectors are other than the axes."""
    return model.source is not None and int(np.count_nonzero(model.source.eigenvectors)) > model.n


def _rotation(model: Model, states: Sequence[Expr], vectors: Array, is_single: bool) -> Rotation:
    exprs = [eigenbasis.rotation(state) for state in states]
    (equations, into, _), (_, back, _) = (
        specialise(states, exprs, model.sizes, {"the basis": basis}) for basis in (vectors.T, vectors)
    )
    return Rotation(Plan(Form.TRANSFORM, equations, equations.size, is_single), into, back)


def _rows(shape: tuple[int, ...], arrays: Sequence[Array]) -> Array:
    """Arrays (..., entries) side by side, with a row for each lane, or one if they all have the same."""
    if all(math.prod(array.shape[:-1]) == 1 for array in arrays):
        return np.hstack([array.reshape(1, -1) for array in arrays])
    spread = [np.broadcast_to(array, (*shape, array.shape[-1])) for array in arrays]
    joined = spread[0] if len(spread) == 1 else np.concatenate(spread, -1)
    return joined.reshape(-1, joined.shape[-1])
