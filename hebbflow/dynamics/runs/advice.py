"""Notes that say why a run ended short of an answer, and what would do."""

from __future__ import annotations

from dataclasses import replace

from hebbflow.dynamics.runs import defaults, maps
from hebbflow.dynamics.runs.path import Ending, Path
from hebbflow.dynamics.runs.rates import as_rate
from hebbflow.dynamics.runs.rest import largest
from hebbflow.dynamics.runs.run import Run


def about_solver(path: Path, is_open: bool) -> tuple[str, ...]:
    """Why a flow's solver gave up, if it did. A run `is_open` if it was given no time."""
    match path.ending:
        case Ending.TIME if is_open:
            return (
                f"The state still moves at t = {path.t[-1]:.3g}, more slowly than any exponential, "
                "as near a degenerate fixed point. Give a time to see its beginning.",
            )
        case Ending.SINGULAR if largest(path.z[-1]) < 1e3 * largest(path.z[0]):
            return (
                "The solver could not go on: the rule has no value, or no smooth one, just past this state.",
            )
        case Ending.CRAWL:
            return (
                f"The solver made no headway past t = {path.t[-1]:.6g}: the rule has a jump there, "
                "or its rates are too far apart for floating point.",
            )
        case Ending.BUDGET:
            return (f"The run used up its steps at t = {path.t[-1]:.6g}: raise budget to go further.",)
    return ()


def with_shortfall(run: Run, exhausted: bool = False) -> Run:
    """Say so if a map of no set length stopped sooner than its flow learns, or `exhausted` its steps."""
    assert run.k is not None
    reached, steps = float(run.t.max()), int(run.k.max())
    pilot = defaults.pilots(run.model, run.first)[0]
    needed = pilot.resting_time if exhausted else pilot.learning_time
    stopped = f"The run stopped at t = {reached:.4g}, after the {steps} steps that it takes unasked"
    if pilot.path.ending is Ending.REST and reached < needed and not run.escaped.all():
        note = (
            f"{stopped}, and the flow needs about t = {needed:.2g}. The rate is too small for the slowest "
            "mode: give steps or a larger eta, rescale the data, or run the flow (dct)."
        )
    elif exhausted:
        note = f"{stopped}: give steps, or a larger eta, to go further."
    else:
        return run
    return replace(run, notes=(*run.notes, note))


def with_remedy(run: Run, steps: int | None, seed: int | None) -> Run:
    """Say whether the rate is to blame for an escape, and name one that was seen to do."""
    model, start = run.model, run.z[0]
    assert run.rate is not None and run.k is not None
    (pilot,) = defaults.pilots(model, start)
    if pilot.path.escaped:
        note = f"The flow escapes too, at t = {pilot.path.t[-1]:.4g}, so a smaller rate would only delay it."
        return replace(run, notes=(*run.notes, note))
    used = float(run.rate(model, 1, start, start))
    eta = min(pilot.safe_rate(run.form), used / 2)
    for _ in range(3):
        trial = as_rate(model, eta := float(f"{eta:.2g}"))
        length = min(max(steps or 0, 10 * int(run.k[-1]), 1000), 200 * maps.SHORT)
        if not maps.iterate(model, start, trial, length, seed=seed, points=2).escaped:
            note = f"The rate is too large: with eta = {eta:g} the same run stays finite for {length} steps."
            return replace(run, notes=(*run.notes, note), suggested_eta=eta)
        eta /= 10
    return run
