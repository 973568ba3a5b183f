"""hebbflow beside its peers, at matched accuracy. docs/performance.md has the method.

Every variant of every contender runs in a new process, its result is checked, and the best times are
shown. A peer that is not installed is left out.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import math
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import contenders
import numpy as np
from problems import Array
from workloads import WORKLOADS, Entry, Setting, Workload

ERROR = 1e-7
"""Allowed in any coordinate of any result."""
LADDER = [float(f"{10 ** (-quarter / 4):.2g}") for quarter in range(16, 53)]
TOLERANCES = Path(__file__).with_name("tolerances.json")
"""For each variant of an adaptive solver, the loosest tolerance on the ladder that meets the error.
Delete the file to have them found again."""
WARM_SECONDS = 1.0
ONCE_SECONDS = 10.0
"""A call that takes longer is not repeated."""
HEADINGS = ("", "Warm, ms", "Ratio", "Cold, s", "Ratio", "Error", "Best setting")


@dataclass(frozen=True)
class Timing:
    setting: Setting
    cold: float
    """Seconds from before the library's import to the first result."""
    warm: float
    """The least seconds for one result."""
    error: float


def error_of(result: Array, answer: Array) -> float:
    """The largest, over every coordinate of every run that has an answer."""
    known = ~np.isnan(answer)
    return float(np.nan_to_num(abs(np.reshape(result, answer.shape) - answer)[known], nan=math.inf).max())


def loosest(entry: Entry, variant: Setting, problem: Any, answer: Array) -> float:
    rung = 0
    while rung < len(LADDER) - 1:
        excess = error_of(entry.make(problem, **variant, tolerance=LADDER[rung])(), answer) / ERROR
        if excess <= 1:
            break
        rung += 4 if excess > 300 else 1
    return LADDER[min(rung, len(LADDER) - 1)]


def timed(entry: Entry, setting: Setting, problem: Any, answer: Array) -> Timing:
    began = time.perf_counter()
    solve = entry.make(problem, **setting)
    ticks = [time.perf_counter()]
    result = solve()
    ticks.append(time.perf_counter())
    while ticks[-1] - ticks[1] < WARM_SECONDS and ticks[1] - ticks[0] < ONCE_SECONDS:
        solve()
        ticks.append(time.perf_counter())
    return Timing(setting, ticks[1] - began, float(np.diff(ticks).min()), error_of(result, answer))


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timings(workload: Workload, entry: Entry, problem: Any, answer: Array) -> Iterator[Timing]:
    """Of each variant. A tolerance that is not on record is found first."""
    known = json.loads(TOLERANCES.read_text()) if TOLERANCES.exists() else {}
    for variant in entry.variants:
        if not workload.has_tolerance:
            yield in_new_process(timed, entry, variant, problem, answer)
            continue
        key = f"{workload.key}: {entry.name}: {described(variant)}"
        if key not in known:
            known[key] = in_new_process(loosest, entry, variant, problem, answer)
            TOLERANCES.write_text(json.dumps(known, indent=1, sort_keys=True) + "\n")
        yield in_new_process(timed, entry, variant | {"tolerance": known[key]}, problem, answer)


def report(workload: Workload) -> None:
    problem = workload.problem()
    answer, ours = problem.answer(), (math.nan, math.nan)
    row(f"**{workload.key}: {workload.title}**")
    for entry in workload.entries:
        if not importlib.util.find_spec(entry.module):
            row(entry.name, "not installed")
            continue
        tried = list(timings(workload, entry, problem, answer))
        if not (right := [one for one in tried if one.error <= ERROR or entry.is_approximate]):
            row(entry.name, f"misses {ERROR:g}: {min(one.error for one in tried):.0e}")
            continue
        best, cold = min(right, key=lambda one: one.warm), min(one.cold for one in right)
        if entry is workload.entries[0]:
            ours, ratios = (best.warm, cold), ["", ""]
        else:
            ratios = [f"{best.warm / ours[0]:.2f}", f"{cold / ours[1]:.2f}"]
        times = f"{1000 * best.warm:,.1f}", ratios[0], f"{cold:.2f}", ratios[1]
        row(entry.name, *times, f"{best.error:.0e}", described(best.setting))


def described(setting: Setting) -> str:
    return ", ".join(f"{name} {value}" for name, value in setting.items())


def row(*cells: str) -> None:
    print(f"| {' | '.join([*cells, *[''] * (len(HEADINGS) - len(cells))])} |", flush=True)


def main() -> None:
    keys = [workload.key for workload in WORKLOADS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"some of {' '.join(keys)}, or A for both; default: all")
    wanted = tuple(parser.parse_args().workloads or keys)
    if unknown := set(wanted) - {*keys, "A"}:
        parser.error(f"there is no workload {min(unknown)}")
    print(f"{contenders.CORES} cores. A ratio is that row's time over hebbflow's.\n")
    row(*HEADINGS)
    row("---", *["---:"] * 5, "---")
    for workload in WORKLOADS:
        if workload.key.startswith(wanted):
            report(workload)


if __name__ == "__main__":
    main()
