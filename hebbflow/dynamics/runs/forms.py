"""The three forms of a rule: `dct`, `ddt` and `sdt`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from hebbflow.dynamics.points.flow import DENSE_LIMIT
from hebbflow.dynamics.runs import advice, defaults, maps, options, rest
from hebbflow.dynamics.runs.flow import integrate
from hebbflow.dynamics.runs.path import Array, Ending, Path
from hebbflow.dynamics.runs.rates import Rate, as_rate
from hebbflow.dynamics.runs.run import Run
from hebbflow.dynamics.runs.status import Form
from hebbflow.dynamics.values import as_generator
from hebbflow.errors import HebbflowError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from hebbflow.dynamics.layout import Layout
    from hebbflow.dynamics.model import Model

Seed = int | np.random.Generator | None


def dct(
    model: Model,
    time: float | None = None,
    *,
    start: Any = None,
    runs: int | None = None,
    rng: Seed = 0,
    points: int | None = None,
    t_eval: ArrayLike | None = None,
    method: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    max_step: float | None = None,
    first_step: float | None = None,
    budget: int | None = None,
    executor: Executor | None = None,
) -> Run:
    """Integrate the averaged flow dW/dt = E[f(W, x)].

    It runs to `time`, or without one until it rests, escapes or is seen to oscillate. `start` gives
    states by name, and the others are drawn with `rng`. `runs` asks for an ensemble. At most `points`
    states are stored, or those at `t_eval`. `budget` bounds the solver's steps, and its other options
    are those of `scipy.integrate.solve_ivp`.
    """
    generator, z = _starts(model, start, runs, rng, executor)
    solver: dict[str, Any] = {
        "method": method,
        "max_step": max_step,
        "first_step": first_step,
        "budget": budget,
    }
    solver = {name: value for name, value in solver.items() if value is not None}
    if z.ndim > 1:
        from hebbflow.dynamics.ensembles import ensemble

        if solver:
            raise HebbflowError(
                f"an ensemble has a solver of its own: leave out {', '.join(solver)}, or runs"
            )
        time, times = options.span(time, t_eval, z.size, points)
        return ensemble(
            model,
            Form.DCT,
            z,
            time=time or defaults.default_time(model, z),
            patient=time is None,
            t_eval=times,
            points=_ensemble_points(points, z),
            rtol=options.tolerance(rtol),
            atol=options.positive("atol", atol),
            rng=generator,
            executor=executor,
        )
    solver |= {"rtol": rtol, "atol": atol, "t_eval": t_eval, "points": points}
    path = _flow_path(model, z, time, solver)
    notes = advice.about_solver(path, time is None and t_eval is None)
    return Run(
        model, Form.DCT, path.t, path.z, np.array(path.escaped), notes=notes, start=z, cycle=path.cycle
    )


def ddt(
    model: Model,
    eta: float | str | None = None,
    steps: int | None = None,
    *,
    time: float | None = None,
    start: Any = None,
    runs: int | None = None,
    rng: Seed = 0,
    points: int | None = None,
    executor: Executor | None = None,
) -> Run:
    """Iterate the averaged map W += eta E[f(W, x)].

    `eta` is a number or an expression such as "1/k". It defaults to the rule's own rate, else to one
    well inside the stability limit. With neither `steps` nor `time` (the summed rate) it goes on until
    it rests, escapes or is seen to oscillate. The other options are those of `dct`.
    """
    return _map(model, Form.DDT, eta, steps, time, start, runs, rng, points, executor)


def sdt(
    model: Model,
    eta: float | str | None = None,
    steps: int | None = None,
    *,
    time: float | None = None,
    start: Any = None,
    runs: int | None = None,
    rng: Seed = 0,
    points: int | None = None,
    executor: Executor | None = None,
) -> Run:
    """Apply the rule itself, W += eta f(W, x), to samples drawn with `rng`.

    By default the rate is safe for the largest sample and leaves little noise, and the steps are
    enough for the average to learn. The options are those of `ddt`.
    """
    return _map(model, Form.SDT, eta, steps, time, start, runs, rng, points, executor)


def _starts(
    model: Model, start: Any, runs: int | None, rng: Seed, executor: Executor | None
) -> tuple[np.random.Generator, Array]:
    generator = as_generator(rng)
    if model.batch:
        raise HebbflowError("a run needs one value of each parameter: use sweep for many")
    z = model.start(generator, start, runs)
    if z.ndim > 2:
        raise HebbflowError(f"starts are stacked along one axis, and these lie along {z.ndim - 1}")
    if z.ndim == 1 and executor is not None:
        raise HebbflowError("an executor shares out the runs of an ensemble: give runs, or leave it out")
    return generator, z


def _ensemble_points(points: int | None, z: Array) -> int | None:
    return None if points is None else options.points(points, z.size)


@dataclass(frozen=True)
class _Rotated:
    """A model's flow in Q's eigenbasis, for a solver that needs no Jacobian."""

    layout: Layout
    field: Callable[[Array], Array]

    def jacobian(self, z: Array) -> Array:
        return rest.slope(self.field, np.broadcast_to(z, (len(z), len(z))), np.eye(len(z))).T


def _flow_path(model: Model, z: Array, time: float | None, solver: dict[str, Any]) -> Path:
    escape = float(rest.escape_size(model, z))
    if len(z) > DENSE_LIMIT and solver.get("method") not in options.IMPLICIT:
        from hebbflow.dynamics.engine.eigenbasis import eigenbasis

        if (basis := eigenbasis(model)) is not None:
            path = integrate(
                _Rotated(model.layout, basis.field), basis.enter(z), time, escape=escape, **solver
            )
            return replace(path, z=basis.leave(path.z))
    return integrate(model, z, time, escape=escape, **solver)


def _map(
    model: Model,
    form: Form,
    eta: float | str | None,
    steps: int | None,
    time: float | None,
    start: Any,
    runs: int | None,
    rng: Seed,
    points: int | None,
    executor: Executor | None,
) -> Run:
    generator, z = _starts(model, start, runs, rng, executor)
    steps, time = None if steps is None else options.count("steps", steps), options.positive("time", time)
    if form is Form.SDT:
        options.require_samples(model)
    with np.errstate(all="ignore"):
        options.require_finite(model.layout, model.field(z))
    rate = defaults.default_rate(model, form, z, eta, steps, time)
    rate.require_usable(model, z, steps)
    is_open = steps is None and time is None

    def length(rate: Rate) -> int | None:
        if steps is None and (time is not None or form is Form.SDT or z.ndim > 1):
            return defaults.default_steps(model, form, z, rate, time)
        return steps

    if z.ndim > 1:
        from hebbflow.dynamics.ensembles import ensemble

        stored = _ensemble_points(points, z)
        run = ensemble(
            model,
            form,
            z,
            rate=rate,
            steps=length(rate),
            patient=is_open,
            points=stored,
            rng=generator,
            executor=executor,
        )
        return advice.with_shortfall(run) if is_open else run
    seed = None
    if form is Form.SDT:
        from hebbflow.dynamics.engine.stream import seeds

        seed = int(seeds(generator, 1)[0])

    def orbit(rate: Rate) -> Run:
        count = length(rate)
        path = maps.iterate(model, z, rate, count, seed=seed, points=points)
        run = Run(
            model, form, path.t, path.z, np.array(path.escaped), path.k, rate, start=z, cycle=path.cycle
        )
        if path.escaped:
            return advice.with_remedy(run, count, seed)
        if path.ending is Ending.BUDGET or (is_open and form is Form.SDT):
            return advice.with_shortfall(run, exhausted=form is Form.DDT)
        return run

    run = orbit(rate)
    is_ours = eta is None and model.rule.rate is None and (steps is None or time is None)
    return orbit(as_rate(model, run.suggested_eta)) if is_ours and run.suggested_eta else run
