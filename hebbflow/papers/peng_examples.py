"""The two examples of Peng, Yi, Xiang and Zhang (2012), over many seeds, and Pearson's line."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

import hebbflow as hf
from hebbflow.figures import figure, new_figure
from hebbflow.figures.canvas import BLACK, BLUE, GREEN, VERMILION, legend
from hebbflow.papers.claims import Chapter, Claim, Evidence, Method, Picture, Section
from hebbflow.results import Table
from hebbflow.symbolic.tree import Array

TITLE = "Peng, Yi, Xiang and Zhang (2012): adaptive-rate MCA"

DATA_SETS, RUNS = 8, 25
LINE_NORMAL, PRINTED_WEIGHTS = np.array([8.0, -1]), np.array([1.6178, -0.2153])
LEEWAY = 3
"""The paper prints one run, whose error is one draw from a wide distribution."""
ELLIPSOID = np.array([2, 0.5, 1])
SURFACE_NOISE, SURFACE_STEPS, CLOSE = 0.05, 5000, 0.99
ADAPTIVE = "norm(w0)/norm(w)"
RATES = {ADAPTIVE: (r"$\eta = \|w(0)\|/\|w(k)\|$", BLUE), "0.01": (r"$\eta = 0.01$", VERMILION)}
RATES["1/k"] = (r"$\eta = 1/k$", GREEN)

PEARSON = np.array(
    [[0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4], [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5]]
).T


def chapter() -> Chapter:
    return Chapter(TITLE, [line(), surface(), pearson()])


def line() -> Claim:
    sets = []
    for seed in range(DATA_SETS):
        rng = np.random.default_rng(seed)
        sets.append(rng.uniform(-20, 20, (500, 1)) * [1, 8] + rng.normal(size=(500, 2)))
    weights = _weights(sets, ADAPTIVE, 200)
    cosines = _cosine(weights, LINE_NORMAL)
    low, median = np.quantile(cosines[:, -1], [0.05, 0.5])
    printed = float(_cosine(PRINTED_WEIGHTS, LINE_NORMAL))
    reproduced = bool(1 - median < LEEWAY * (1 - printed) and low > CLOSE)
    finding = (
        f"After 200 steps the median cosine with the true normal is {median:.5f}, over {len(cosines)} runs "
        f"on {DATA_SETS} data sets, and 95% of the runs are above {low:.4f}. The paper's weights give "
        f"{printed:.5f}. It states no noise level or start: here $x$ is uniform in $[-20, 20]$, both "
        "coordinates have unit Gaussian noise, and each start is random with norm 1/2. The example counts "
        rf"as reproduced if the median $1 - \cos$ is under {LEEWAY} times the paper's, and 95% of the runs "
        f"are above {CLOSE}."
    )

    page = new_figure((9, 3.8))
    left, right = page.subplots(1, 2)
    typical = weights[np.argsort(cosines[:RUNS, -1])[RUNS // 2], -1]
    left.plot(*sets[0].T, "o", ms=2.5, mew=0, color=BLUE, alpha=0.6, label="data")
    centre = sets[0].mean(axis=0)
    left.axline(
        centre, slope=-typical[0] / typical[1], color=VERMILION, lw=1.2, label="fit of the median run"
    )
    left.axline((0, 0), slope=8, color=BLACK, lw=0.8, ls="--", label="$y = 8x$")
    left.set(xlabel="$x$", ylabel="$y$")
    left.legend(frameon=False, fontsize="small", loc="upper left")
    _band(right, 1 - cosines, None, BLUE)
    right.set(yscale="log", xlabel="step $k$", ylabel=r"$1 -$ direction cosine")
    caption = "The paper's figures 1 and 2: the fitted line, and the median with the middle half of the runs."
    return Claim(
        "mca.line",
        "Example 1: on 500 noisy points of $y = 8x$, 200 steps of the adaptive rule find the line.",
        [Evidence(Method.NUMERICAL, reproduced, finding)],
        pictures=[Picture("mca-line", caption, page)],
    )


def surface() -> Claim:
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.arange(-1.5, 1.5, 0.08)] * 2))
    height = 1 - ELLIPSOID[0] * x**2 - ELLIPSOID[1] * y**2
    upper = np.column_stack([x, y, np.sqrt(np.abs(height))])[height > 0]
    exact = np.vstack([upper, upper * [1, 1, -1]])
    sets = [np.random.default_rng(seed).normal(exact, SURFACE_NOISE) for seed in range(DATA_SETS)]

    page = new_figure()
    ax = page.add_subplot()
    needed, final, rows = {}, {}, []
    for rate, (label, colour) in RATES.items():
        cosines = _cosine(_weights([points**2 for points in sets], rate, SURFACE_STEPS), ELLIPSOID)
        reached = cosines >= CLOSE
        needed[rate] = np.median(np.where(reached.any(axis=1), reached.argmax(axis=1), np.inf))
        final[rate] = np.median(cosines[:, -1])
        steps = f"{needed[rate]:,.0f}" if np.isfinite(needed[rate]) else f"over {SURFACE_STEPS:,}"
        rows.append([rate, steps, f"{final[rate]:.4f}"])
        _band(ax, cosines, label, colour)
    ax.set(xscale="log", xlabel="step $k$", ylabel="direction cosine", ylim=(0, 1.02))
    legend(ax)

    fastest = all(needed[ADAPTIVE] < steps for rate, steps in needed.items() if rate != ADAPTIVE)
    finding = (
        f"The table has the medians of {DATA_SETS * RUNS} runs of each rate, from the same starts, on "
        f"{DATA_SETS} data sets. The paper states no noise level or start: here {len(exact):,} points lie "
        f"over a square grid in $(x, y)$, each coordinate has Gaussian noise of {SURFACE_NOISE}, and each "
        "start is random with norm 1/2."
    )
    table = Table(["rate", f"steps to cosine {CLOSE}", f"cosine at step {SURFACE_STEPS:,}"], rows)
    fitted = figure(hf.fit(sets[0], "x**2, y**2, z**2"), size=(6.4, 5))
    return Claim(
        "mca.surface",
        r"Example 2: the rule fits the ellipsoid $2x^2 + 0.5y^2 + z^2 = 1$, and the adaptive rate is faster "
        r"than $\eta = 0.01$ and $\eta = 1/k$.",
        [Evidence(Method.NUMERICAL, bool(fastest and final[ADAPTIVE] > CLOSE), finding, tables=[table])],
        pictures=[
            Picture(
                "mca-surface", "The paper's figure 3: the noisy points, with the averaged rule's fit.", fitted
            ),
            Picture(
                "mca-surface-rates", "The paper's figure 4: medians, with the middle half of the runs.", page
            ),
        ],
    )


def pearson() -> Section:
    fit = hf.fit(PEARSON)
    text = (
        "Pearson (1901) fitted ten points by their perpendicular distances from a line. The averaged "
        f"adaptive rule gives ${fit.solved}$, at an rms distance of {fit.residual:.4f}."
    )
    caption = "Pearson's ten points and their total least squares line."
    return Section("Pearson's line", text, [Picture("pearson-line", caption, figure(fit))])


def _weights(sets: list[Array], rate: str, steps: int) -> Array:
    """OJAn on each data set, one sample at a time: (runs, steps + 1, n)."""
    systems = [hf.System(hf.rule("ojan"), hf.Samples(points)) for points in sets]
    runs = [
        system.sdt(rate, steps, runs=RUNS, rng=seed, points=steps + 1) for seed, system in enumerate(systems)
    ]
    return np.concatenate([run["w"] for run in runs])


def _cosine(weights: Array, normal: Array) -> Array:
    cosine: Array = np.abs(weights @ normal) / np.linalg.norm(weights, axis=-1) / np.linalg.norm(normal)
    return cosine


def _band(ax: Axes, values: Array, label: str | None, colour: str) -> None:
    steps = np.unique(np.geomspace(1, values.shape[1] - 1, 400).astype(int))
    low, median, high = np.quantile(values[:, steps], [0.25, 0.5, 0.75], axis=0)
    ax.fill_between(steps, low, high, color=colour, alpha=0.13, lw=0)
    ax.plot(steps, median, color=colour, lw=1.2, label=label)
