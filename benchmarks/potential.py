"""Workload E: the kernel potential of 5,000 x 9 rows with q = 50, at 100,000 points, beside PyOD.

Run it alone with `python benchmarks/potential.py`. PyOD is not a dependency: install it to see the ratio.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import hebbflow as hf

ROWS, COLUMNS, Q, POINTS, SIGMA = 5000, 9, 50, 100_000, 2.0
PEER_BATCH = 2000
"""PyOD holds whole Gram matrices, 4 GB each for all the points at once, so it is given batches."""


def timed(function: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def main() -> None:
    rng = np.random.default_rng(0)
    data, points = rng.normal(size=(ROWS, COLUMNS)), rng.normal(size=(POINTS, COLUMNS))
    training, potential = timed(lambda: hf.potential(data, SIGMA, Q))
    scoring, scores = timed(lambda: potential(points), repeats=3)
    print(f"E  hebbflow: training {training:.2f} s, scoring {scoring:.2f} s")

    reduced = potential.reduce(ROWS // 10)
    seconds, rough = timed(lambda: reduced(points), repeats=3)
    error = np.sqrt(np.mean((rough - scores) ** 2))
    print(
        f"   reduced to {ROWS // 10}: scoring {seconds:.3f} s, {scoring / seconds:.1f}x as fast, "
        f"rms error {error:.1e} where the potential spreads by {scores.std():.1e}"
    )

    try:
        from pyod.models.kpca import KPCA
    except ImportError:
        print("   PyOD is not installed")
        return
    peer = KPCA(n_components=Q, gamma=1 / (2 * SIGMA**2), eigen_solver="arpack", random_state=0)
    training, _ = timed(lambda: peer.fit(data))
    batches = np.split(points, POINTS // PEER_BATCH)
    seconds, theirs = timed(lambda: np.concatenate([peer.decision_function(batch) for batch in batches]))
    print(
        f"   PyOD: training {training:.2f} s, scoring {seconds:.1f} s; "
        f"hebbflow scores {seconds / scoring:.0f}x as fast "
        f"(target 30x), and differs by at most {np.abs(theirs - scores).max():.0e}"
    )


if __name__ == "__main__":
    main()
