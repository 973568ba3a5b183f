"""`sweep`: one run in each cell of a grid, every one from a fresh start."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.engine import Cancel
from hebbflow.dynamics.ensembles.settling import prepare, settle
from hebbflow.dynamics.ensembles.workers import share
from hebbflow.dynamics.grids import Grid, grid
from hebbflow.dynamics.model import Model
from hebbflow.dynamics.runs import options
from hebbflow.dynamics.runs.status import as_form
from hebbflow.dynamics.sweeps import attractors
from hebbflow.dynamics.sweeps.result import LYAPUNOV, ORBIT, OUTCOME, Sweep
from hebbflow.dynamics.values import as_generator
from hebbflow.errors import HebbflowError, nearest, require_memory
from hebbflow.symbolic.tree import Array, Expr, describe

if TYPE_CHECKING:
    from hebbflow.dynamics.stability import StabilityMap

STABILITY = "stability"
MEASURES = (STABILITY, OUTCOME, LYAPUNOV, ORBIT)


class _OfStability(TypedDict, total=False):
    form: str
    eta: float | str | None
    start: Any
    rng: int | np.random.Generator | None
    claim: str | None
    executor: Executor | None


class _OfAny(_OfStability, total=False):
    time: float | None
    steps: int | None
    observe: str | None
    points: int | None
    rtol: float | None
    atol: float | None


@overload
def sweep(  # type: ignore[overload-overlap]  # no type stands for any text but "stability"
    system: Model,
    vary: Mapping[str, ArrayLike],
    measure: Literal["stability"] = ...,
    **options: Unpack[_OfStability],
) -> StabilityMap: ...
@overload
def sweep(system: Model, vary: Mapping[str, ArrayLike], measure: str, **options: Unpack[_OfAny]) -> Sweep: ...
def sweep(
    system: Model,
    vary: Mapping[str, ArrayLike],
    measure: str = STABILITY,
    *,
    form: str = "dct",
    eta: float | str | None = None,
    time: float | None = None,
    steps: int | None = None,
    start: Any = None,
    rng: int | np.random.Generator | None = 0,
    claim: str | None = None,
    observe: str | None = None,
    points: int | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    executor: Executor | None = None,
) -> Sweep | StabilityMap:
    """A measure at every combination of some values, such as {"eta": np.linspace(0.01, 0.5, 256)}.

    "stability" is that of the learned solution, and `claim` tests a condition for it. The other measures
    take a run in each cell: its "outcome", its largest "lyapunov" exponent, its "orbit" (the last
    `points` values of the expression `observe`), or a scalar expression of its final state. With neither
    `time` nor `steps`, each run goes on until it rests, escapes or is seen to oscillate.
    """
    if not isinstance(system, Model):
        raise HebbflowError(
            f"sweep takes a system first, as hf.System(rule, input) gives: got {system!r:.80}"
        )
    if not isinstance(measure, str):
        raise HebbflowError(f"measure is one of {', '.join(MEASURES)}, or an expression as text")
    if measure != ORBIT:
        _refuse("applies only to the measure orbit", observe=observe, points=points)
    if measure == STABILITY:
        from hebbflow.dynamics.stability import stability_map

        why = "has no effect on the measure stability, which takes no runs: leave it out, or measure outcome"
        _refuse(why, time=time, steps=steps, rtol=rtol, atol=atol)
        whole = functools.partial(
            stability_map, system, vary, form=form, eta=eta, claim=claim, start=start, rng=rng
        )
        # Solutions are carried from cell to cell, so the map is one piece of work.
        return share(_call, [whole], executor, threads=False)[0]
    _refuse("is tested against the measure stability, and no other", claim=claim)

    cells, generator = grid(system, vary, form, eta), as_generator(rng)
    if np.asarray(eta).ndim:
        raise HebbflowError('eta is one rate: for many, vary it, as in {"eta": values}')
    text = observe if measure == ORBIT else None if measure in MEASURES else measure
    expr = None if text is None else _scalar(system, text)
    count = attractors.POINTS if points is None else options.count("points", points)
    if measure == ORBIT:
        require_memory(cells.size * count, "the orbits", "use a coarser grid, or fewer points")
    batch, span = prepare(
        cells.model,
        as_form(form),
        _start(cells, generator, start),
        generator,
        eta=eta if cells.eta is None else cells.eta,
        time=time,
        steps=steps,
        rtol=rtol,
        atol=atol,
    )
    ends = settle(batch, span, executor, lazily=measure not in MEASURES and executor is None)
    observable = attractors.Observable(expr, text)
    values: Array | None
    if measure == ORBIT:
        values = attractors.orbits(ends, observable, count, executor)
    elif measure == LYAPUNOV:
        values = attractors.exponents(ends, executor)
    else:
        values = None if expr is None else observable.final(ends)
    if values is not None:
        values = values.reshape(cells.shape + values.shape[1:])
        values[~cells.valid] = np.nan
    return Sweep(cells, measure, ends, values, observable.name(system) if measure == ORBIT else None, expr)


def _call(work: Callable[[], StabilityMap], cancel: Cancel) -> StabilityMap:
    return work()


def _refuse(why: str, **given: object) -> None:
    if names := [name for name, value in given.items() if value is not None]:
        raise HebbflowError(f"{names[0]} {why}")


def _scalar(model: Model, text: str) -> Expr:
    try:
        expr = model.expression(text, "the measure")
    except HebbflowError:
        if text.isidentifier() and (match := nearest(text, MEASURES)):
            raise HebbflowError(f"there is no measure {text}. Did you mean {match}?") from None
        raise
    if not expr.is_scalar:
        raise HebbflowError(
            f"a cell holds one number, and {text} is {describe(expr.shape)}: "
            "take an entry, its norm or its trace"
        )
    return expr


def _start(cells: Grid, generator: np.random.Generator, start: Any) -> Array:
    """One start for all cells, unless it is varied itself, with axes that span the grid with the rest."""
    if cells.starts and start is not None:
        raise HebbflowError(f"{cells.starts[0]} is a start that is varied: give the rest of it in params")
    if start is not None and cells.base.start(0, start).ndim > 1:
        raise HebbflowError("a sweep takes one start, for every cell: basins takes many")
    z = cells.model.start(generator, start)
    spanned = np.broadcast_shapes(z.shape[:-1], cells.model.batch, np.asarray(cells.eta).shape)
    return z if spanned == cells.shape else np.broadcast_to(z, (*cells.shape, z.shape[-1]))
