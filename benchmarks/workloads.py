"""The workloads, and who takes part in each with which options."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import contenders
import numpy as np
import problems
from problems import Array, Contender

Setting = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    name: str
    module: str
    make: Callable[..., Contender]
    options: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    is_approximate: bool = False
    """Whether it trades accuracy for speed, so that its error is shown and not held to the workload's."""

    @property
    def variants(self) -> list[Setting]:
        choices = itertools.product(*self.options.values())
        return [dict(zip(self.options, values, strict=True)) for values in choices]


@dataclass(frozen=True)
class Workload:
    key: str
    title: str
    problem: Callable[[], Any]
    entries: Sequence[Entry]
    """hebbflow is first."""
    has_tolerance: bool = False


def flows(key: str, rule: str, spectrum: Array, m: int, runs: int, until: float = 20) -> Workload:
    ours = Entry("hebbflow", "hebbflow", contenders.hebbflow_flows, {"floor": [1, 0.1]})
    if runs == 1:
        others = [
            Entry("hebbflow, runs=1", "hebbflow", contenders.hebbflow_flows, {"floor": [0.1], "runs": [1]}),
            Entry("diffrax", "diffrax", contenders.diffrax_flows, {"solver": ["Dopri8", "Tsit5"]}),
            Entry("solve_ivp", "scipy", contenders.scipy_flows, {"method": ["DOP853", "RK45"]}),
        ]
    else:
        others = [
            Entry("heyoka", "heyoka", contenders.heyoka_flows, {"batch": [8, 16]}),
            Entry("heyoka, rotated by hand", "heyoka", contenders.heyoka_rotated, {"batch": [8, 16]}),
            Entry("diffrax", "diffrax", contenders.diffrax_flows, {"solver": ["Dopri8"], "chunk": [50, 250]}),
        ]
    title = f"{rule} flow, n = {len(spectrum)}, m = {m}, {runs:,} start{'s' * (runs > 1)}, t = {until}"
    return Workload(key, title, lambda: problems.flows(rule, spectrum, m, runs, until), [ours, *others], True)


WORKLOADS = [
    flows("A1", "gha", np.linspace(2, 0.5, 4), 2, 10_000),
    flows("A2", "gha", np.linspace(2, 0.5, 10), 3, 2000),
    Workload(
        "B",
        "oja map, n = 3, 512 x 512 values of (lambda1, eta), 2,000 steps",
        problems.oja_maps,
        [
            Entry("hebbflow", "hebbflow", contenders.hebbflow_maps),
            Entry("JAX", "jax", contenders.jax_maps, {"chunk": [512, 2048], "unroll": [1, 4, 16]}),
        ],
    ),
    Workload(
        "C",
        "gha per sample, n = 64, m = 8, 200,000 samples",
        problems.sampled_gha,
        [
            Entry("hebbflow", "hebbflow", contenders.hebbflow_samples),
            Entry("JAX", "jax", contenders.jax_samples, {"form": ["triangle", "residual"], "unroll": [1, 4]}),
        ],
    ),
    flows("D", "gha", 1 / np.arange(1, 785), 16, 1, 200),
    Workload(
        "E",
        "kernel potential of 5,000 x 9 rows, q = 50, at 100,000 points",
        problems.scores,
        [
            Entry("hebbflow", "hebbflow", contenders.hebbflow_scores),
            Entry("hebbflow, reduced", "hebbflow", contenders.hebbflow_scores, {"reduced": [500]}, True),
            Entry("PyOD", "pyod", contenders.pyod_scores, {"batch": [400]}),
        ],
    ),
    # The engine was not tuned on these two. The second is no polynomial, and so takes the other method.
    flows("F", "brockett", np.linspace(3, 0.5, 6), 3, 4000),
    flows("G", "ojan", np.linspace(3, 0.5, 7), 1, 8000),
]
