"""hebbflow beside its peers, at matched accuracy. docs/performance.md has the method.

Every variant of every contender runs in a new process, its result is checked, and the best times are
shown. A peer that is not installed is left out.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import json
import math
import multiprocessing
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import contenders
import numpy as np
from problems import Array, Contender
from workloads import WORKLOADS, Entry, Setting, Workload

ERROR = 1e-7
"""Allowed in any coordinate of any result."""
LADDER = [float(f"{10 ** (-quarter / 4):.2g}") for quarter in range(16, 53)]
TOLERANCES = Path(__file__).with_name("tolerances.json")
"""For each variant of an adaptive solver, the loosest tolerance on the ladder that meets the error.
Delete the file to have them found again."""
TURNS, TURN_SECONDS = 4, 0.3
ONCE_SECONDS = 20.0
"""A call that takes longer is not repeated."""
HEADINGS = ("", "Warm, ms", "Ratio", "Cold, s", "Ratio", "Error", "Best setting")


@dataclass
class Trial:
    """One variant of a contender, in a process of its own."""

    entry: Entry
    setting: Setting
    process: Executor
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


_solve: Contender
"""What a trial's process runs."""


def first_run(entry: Entry, setting: Setting, problem: Any, answer: Array) -> tuple[float, float, float]:
    global _solve
    np.empty(2**24, np.uint8)  # hebbflow does this to make glibc keep freed memory, so every peer gets it too
    began = time.perf_counter()
    _solve = entry.make(problem, **setting)
    ready = time.perf_counter()
    result = _solve()
    ended = time.perf_counter()
    return ended - began, ended - ready, error_of(result, answer)


def turn() -> float:
    """The least seconds for a result, over one turn."""
    ticks = [time.perf_counter()]
    while ticks[-1] - ticks[0] < TURN_SECONDS:
        _solve()
        ticks.append(time.perf_counter())
    return float(np.diff(ticks).min())


def new_process() -> Executor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def with_tolerance(
    workload: Workload, entry: Entry, variant: Setting, problem: Any, answer: Array
) -> Setting:
    """The one on record. If there is none, it is found first."""
    known = json.loads(TOLERANCES.read_text()) if TOLERANCES.exists() else {}
    key = f"{workload.key}: {entry.name}: {described(variant)}"
    if key not in known:
        with new_process() as process:
            known[key] = process.submit(loosest, entry, variant, problem, answer).result()
        TOLERANCES.write_text(json.dumps(known, indent=1, sort_keys=True) + "\n")
    return variant | {"tolerance": known[key]}


def trials(workload: Workload) -> list[Trial]:
    """They take turns, so that a drift in the machine's speed favours none."""
    problem, found = workload.problem(), []
    answer = problem.answer()
    with contextlib.ExitStack() as stack:
        for entry in workload.entries:
            for setting in entry.variants if importlib.util.find_spec(entry.module) else ():
                if workload.has_tolerance:
                    setting = with_tolerance(workload, entry, setting, problem, answer)
                process = stack.enter_context(new_process())
                measured = process.submit(first_run, entry, setting, problem, answer).result()
                found.append(Trial(entry, setting, process, *measured))
        for trial in found * TURNS:
            if trial.warm < ONCE_SECONDS:
                trial.warm = min(trial.warm, trial.process.submit(turn).result())
    return found


def report(workload: Workload) -> None:
    row(f"**{workload.key}: {workload.title}**")
    found, ours = trials(workload), (math.nan, math.nan)
    for entry in workload.entries:
        tried = [trial for trial in found if trial.entry is entry]
        if not (right := [trial for trial in tried if trial.error <= ERROR or entry.is_approximate]):
            row(
                entry.name, f"errs by {min(trial.error for trial in tried):.0e}" if tried else "not installed"
            )
            continue
        best, cold = min(right, key=lambda trial: trial.warm), min(trial.cold for trial in right)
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
