"""hebbflow beside its peers, at matched accuracy: python benchmarks/run.py [A B C D E F G]

Each contender is first tuned: for each of its variants, the loosest tolerance that meets the workload's
error is found, and the fastest variant is kept. It is then timed in a new process. A peer that is not
installed is left out. docs/performance.md has the method.
"""

from __future__ import annotations

import importlib.util
import itertools
import math
import multiprocessing
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import contenders
import numpy as np
import problems
from problems import Array, Contender

TOLERANCES = [10 ** (-half / 2) for half in range(8, 27)]
WARM_SECONDS, LEAST_REPEATS = 1.5, 3

Setting = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    name: str
    module: str
    make: Callable[..., Contender]
    variants: Mapping[str, Sequence[Any]]
    """The values to try for each option. Tolerances go from loose to tight."""


@dataclass(frozen=True)
class Workload:
    key: str
    title: str
    problem: Callable[[], Any]
    error: float
    entries: Sequence[Entry]
    """hebbflow is first."""


def flow_entries(runs: int) -> list[Entry]:
    tolerances = {"tolerance": TOLERANCES}
    ours = Entry("hebbflow", "hebbflow", contenders.hebbflow_flows, {**tolerances, "floor": [1, 0.1, 0.01]})
    methods = {**tolerances, "method": ["DOP853", "RK45"] if runs == 1 else ["DOP853"]}
    scipy = Entry("solve_ivp" + ", stacked" * (runs > 1), "scipy", contenders.scipy_flows, methods)
    if runs == 1:
        solvers = {**tolerances, "solver": ["Dopri8", "Tsit5"], "chunk": [1]}
        return [ours, Entry("diffrax", "diffrax", contenders.diffrax_flows, solvers), scipy]
    batches = {**tolerances, "batch": [8, 16]}
    chunks = {**tolerances, "solver": ["Dopri8"], "chunk": [50, 250]}
    return [
        ours,
        Entry("heyoka", "heyoka", contenders.heyoka_flows, batches),
        Entry("heyoka, in the eigenbasis by hand", "heyoka", contenders.heyoka_rotated, batches),
        Entry("diffrax", "diffrax", contenders.diffrax_flows, chunks),
        scipy,
    ]


def flow_workload(key: str, rule: str, spectrum: Array, m: int, runs: int, until: float = 20) -> Workload:
    title = f"{rule} flow, n = {len(spectrum)}, m = {m}, {runs:,} start{'s' * (runs > 1)}, t = {until}"
    return Workload(
        key, title, lambda: problems.flows(rule, spectrum, m, runs, until), 1e-7, flow_entries(runs)
    )


WORKLOADS = [
    flow_workload("A", "gha", np.linspace(2, 0.5, 4), 2, 10_000),
    flow_workload("A", "gha", np.linspace(2, 0.5, 10), 3, 2000),
    Workload(
        "B",
        "oja map, n = 3, 512 x 512 values of (lambda1, eta), 2,000 steps",
        problems.oja_maps,
        1e-7,
        [
            Entry("hebbflow", "hebbflow", contenders.hebbflow_maps, {}),
            Entry("JAX", "jax", contenders.jax_maps, {"chunk": [512, 2048], "unroll": [1, 4, 16]}),
        ],
    ),
    Workload(
        "C",
        "gha per sample, n = 64, m = 8, 200,000 samples",
        problems.sampled_gha,
        1e-7,
        [
            Entry("hebbflow", "hebbflow", contenders.hebbflow_samples, {}),
            Entry("JAX", "jax", contenders.jax_samples, {"form": ["triangle", "residual"], "unroll": [1, 4]}),
        ],
    ),
    flow_workload("D", "gha", 1 / np.arange(1, 785), 16, 1, 200),
    # The engine was not tuned on these two. The second is no polynomial, and so takes the other method.
    flow_workload("F", "brockett", np.linspace(3, 0.5, 6), 3, 4000),
    flow_workload("G", "ojan", np.linspace(3, 0.5, 7), 1, 8000),
]


def error_of(result: Array, answer: Array) -> float:
    """The largest, over every coordinate of every run that has an answer."""
    known = ~np.isnan(answer)
    return float(np.nan_to_num(abs(np.reshape(result, answer.shape) - answer)[known], nan=math.inf).max())


def warm_time(solve: Contender, seconds: float) -> float:
    times: list[float] = []
    while len(times) < LEAST_REPEATS or sum(times) < seconds:
        began = time.perf_counter()
        solve()
        times.append(time.perf_counter() - began)
    return min(times)


def tuned(entry: Entry, problem: Any, answer: Array, error: float) -> Setting | None:
    options = dict(entry.variants)
    ladder = [{"tolerance": value} for value in options.pop("tolerance", [])] or [{}]
    found = []
    for values in itertools.product(*options.values()):
        variant, rung = dict(zip(options, values, strict=True)), 0
        while rung < len(ladder):
            solve = entry.make(problem, **variant, **ladder[rung])
            excess = error_of(solve(), answer) / error
            if excess <= 1:
                found.append((warm_time(solve, WARM_SECONDS / 5), variant | ladder[rung]))
                break
            rung += 2 if excess > 100 else 1
    return min(found, key=lambda pair: pair[0])[1] if found else None


def timed(entry: Entry, problem: Any, answer: Array, setting: Setting) -> tuple[float, float, float]:
    """Seconds from before the import to the first result, the least seconds after that, and the error."""
    began = time.perf_counter()
    solve = entry.make(problem, **setting)
    result = solve()
    cold = time.perf_counter() - began
    return cold, warm_time(solve, WARM_SECONDS), error_of(result, answer)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report(workload: Workload) -> None:
    problem = workload.problem()
    answer, ours = problem.answer(), (math.nan, math.nan)
    row(f"**{workload.key}: {workload.title}**", *[""] * 6)
    for entry in workload.entries:
        if not importlib.util.find_spec(entry.module):
            row(entry.name, "not installed", *[""] * 5)
        elif (setting := in_new_process(tuned, entry, problem, answer, workload.error)) is None:
            row(entry.name, f"does not reach {workload.error:g}", *[""] * 5)
        else:
            cold, warm, error = in_new_process(timed, entry, problem, answer, setting)
            if entry is workload.entries[0]:
                ours, ratios = (warm, cold), ["", ""]
            else:
                ratios = [f"{warm / ours[0]:.1f}x", f"{cold / ours[1]:.1f}x"]
            chosen = ", ".join(f"{k} {v:.0e}" if k == "tolerance" else f"{k} {v}" for k, v in setting.items())
            row(
                entry.name, f"{1000 * warm:,.1f}", ratios[0], f"{cold:.2f}", ratios[1], f"{error:.0e}", chosen
            )


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main(keys: Sequence[str]) -> None:
    known = sorted({"E", *(workload.key for workload in WORKLOADS)})
    if unknown := set(keys) - set(known):
        sys.exit(f"there is no workload {min(unknown)}. Choose from: {' '.join(known)}")
    print(f"{contenders.CORES} cores. A ratio is the peer's time over hebbflow's.\n")
    row("", "Warm, ms", "Ratio", "Cold, s", "Ratio", "Error", "Best setting")
    row("---", *["---:"] * 5, "---")
    for workload in WORKLOADS:
        if workload.key in (keys or known):
            report(workload)
    if "E" in (keys or known):
        import potential

        print(flush=True)
        in_new_process(potential.main)


if __name__ == "__main__":
    main(sys.argv[1:])
