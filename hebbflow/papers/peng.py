"""The theory of Peng, Yi, Xiang and Zhang (2012): MCA with an adaptive learning rate."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

import hebbflow as hf
from hebbflow.figures import figure, new_figure
from hebbflow.papers.algebra import algebra
from hebbflow.papers.claims import Chapter, Claim, Evidence, Method, Picture, all_of
from hebbflow.papers.peng_examples import TITLE
from hebbflow.papers.wording import bifurcations, closed_form
from hebbflow.results import Table
from hebbflow.symbolic.catalogue import RuleLike
from hebbflow.symbolic.tree import Array

if TYPE_CHECKING:
    from hebbflow.dynamics.runs import Run

SOURCE = (
    'D. Peng, Z. Yi, Y. Xiang and H. Zhang, "A Globally Convergent MC Algorithm With an Adaptive Learning '
    'Rate", IEEE Transactions on Neural Networks and Learning Systems 23(2), 2012.'
)
SPECTRUM = np.array([4.0, 3, 2, 1])
SCALES = (0.1, 1, 10, 100, 1e3, 1e4)
NEAR_THRESHOLD = (0.1, 0.3, 0.34, 0.36, 0.4, 0.5, 1)
"""Scales at which runs start past the lemma's threshold, cross it on their way, or never reach it."""
RUNS, STEPS = 500, 400
ROUNDING = 1e-12
FOUND = 1e-9
"""A run has found the minor component once 1 - cosine is below this."""


def chapter() -> Chapter:
    norm = Claim("mca.norm", "The norm of $w$ never falls, equation (3).", [algebra("mca.norm")])
    coordinates = Claim(
        "mca.coordinates",
        "In the eigenbasis (4) is (9), and $|z_n|$ never falls, equation (10).",
        [algebra("mca.coordinates")],
    )
    return Chapter(TITLE, [norm, coordinates, lemma(), convergence(), constant_rate()], SOURCE)


def lemma(rule: RuleLike = "ojan-adaptive") -> Claim:
    rows, broken = [], 0
    for scale in NEAR_THRESHOLD:
        run = _system(rule, scale).ddt(steps=STEPS, runs=RUNS, points=STEPS + 1)
        assert run.k is not None
        norms, phi = run.norms[..., 0], _phi(run)
        past = np.logical_or.accumulate(norms >= phi, axis=1)
        factors = 1 - norms[:, :1] / norms * run.measure("lambda1 - (w.T @ Q @ w) / (w.T @ w)")
        first = past.argmax(1)[:, None]
        bound = np.take_along_axis(norms, first, 1) + (run.k - first) * phi
        faults = past & ((factors < -ROUNDING) | (norms > bound * (1 + ROUNDING)))
        broken += int(faults.sum())
        rows.append(
            (f"{scale:g}", past[:, -1].sum(), factors[past].min() if past.any() else None, faults.sum())
        )
    finding = (
        f"The averaged map ran {STEPS} steps from {RUNS} random starts on each multiple of the spectrum "
        "(4, 3, 2, 1). Both inequalities were tested at every step past the threshold. On larger "
        "spectra the norm settles below it, and the lemma says nothing."
    )
    header = (
        "scale",
        "runs that pass the threshold",
        "least factor (13) from then on",
        "steps that break (13) or (14)",
    )
    return Claim(
        "mca.lemma",
        r"Once $\|w\| \ge \|w(0)\| (\lambda_1 - \lambda_n)$, the factors (13) are not negative and the "
        "norm obeys (14).",
        [
            Evidence(
                Method.NUMERICAL,
                not broken if any(row[1] for row in rows) else None,
                finding,
                tables=[Table(header, rows)],
            )
        ],
    )


def convergence(rule: RuleLike = "ojan-adaptive") -> Claim:
    page = new_figure((7.2, 3.8))
    ax = page.add_subplot()
    rows, findings = [], []
    for scale in SCALES:
        system = _system(rule, scale)
        run = system.ddt(steps=100_000, runs=RUNS, points=2)
        second_case = np.sum(run.norms[:, -1] >= _phi(run))
        findings.append(_reaches_minor(run))
        rows.append((f"{scale:g}", RUNS - second_case, second_case, run.learned.sum(), _error(run).max()))
        hf.plot(system.ddt(steps=STEPS // 2), ax=ax, x="k", label=f"scale {scale:g}")
    finding = (
        f"The averaged map ran up to 100,000 steps from {RUNS} random starts on each multiple of the "
        r"spectrum (4, 3, 2, 1). In case 1 the norm stays below $\|w(0)\| (\lambda_1 - \lambda_n)$."
    )
    header = ("scale", "runs in case 1", "in case 2", "that learn $v_n$", r"largest $1 - \cos$")
    return Claim(
        "mca.convergence",
        r"$w / \|w\|$ tends to $\pm v_n$ from any start that is not orthogonal to it, in both of the "
        "paper's cases.",
        [Evidence(Method.NUMERICAL, all_of(findings), finding, tables=[Table(header, rows)])],
        pictures=[Picture("mca-scales", "The adaptive rate needs no knowledge of the data's scale.", page)],
    )


def constant_rate(share: float = 0.99) -> Claim:
    """`share` is the rate as a multiple of the paper's bound."""
    rng = np.random.default_rng(0)
    spectra = [scale * np.sort(np.arange(4) + rng.uniform(0.2, 0.8, 4))[::-1] for scale in SCALES]
    rate = f"{share} / (lambda_max - lambda_min)"
    runs = [
        hf.System("ojan", hf.Gaussian(spectrum)).ddt(rate, 5000, runs=RUNS, points=2) for spectrum in spectra
    ]
    branch = hf.System("ojan", hf.Gaussian(SPECTRUM)).branch("eta", (0.1, 0.9), form="ddt")
    learned = sum(int(run.learned.sum()) for run in runs)
    finding = (
        f"At {share} of the bound, {learned} of {RUNS * len(runs)} runs on {len(runs)} random spectra find "
        "$v_n$. The bound has slack: at $n = 3$ the line through $v_n$ is stable exactly when "
        f"{closed_form(hf.conditions('ojan', n=3, form='ddt'))}. "
        f"Bifurcations on the spectrum (4, 3, 2, 1): {bifurcations(branch)}."
    )
    caption = "How fast a disturbance grows under OJAn's map on that spectrum. The paper's bound is 1/3."
    return Claim(
        "mca.constant-rate",
        r"A constant rate $\eta < 1 / (\lambda_1 - \lambda_n)$ ensures that OJAn converges.",
        [Evidence(Method.NUMERICAL, all_of([_reaches_minor(run) for run in runs]), finding)],
        pictures=[Picture("ojan-rate", caption, figure(branch, measure="growth", size=(6.4, 3.2)))],
    )


def _system(rule: RuleLike, scale: float) -> hf.System:
    return hf.System(rule, hf.Gaussian(scale * SPECTRUM))


def _phi(run: Run) -> Array:
    """The paper's threshold for the norm, (runs, 1)."""
    return run.measure("norm(w0) * (lambda_max - lambda_min)")[:, :1]


def _error(run: Run) -> Array:
    return 1 - run.measure("abs(w[-1]) / norm(w)")[:, -1]


def _reaches_minor(run: Run) -> bool | None:
    """None where some runs are still on their way, and none has ended anywhere else."""
    missed = _error(run) > FOUND
    return (None if np.all(run.status[missed] == "running") else False) if missed.any() else True
