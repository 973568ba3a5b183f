"""Where the averaged flow stops telling the truth about Oja's rule: large rates, and noise."""

from __future__ import annotations

import numpy as np

import hebbflow as hf
from hebbflow.figures import figure, new_figure
from hebbflow.papers.claims import Chapter, Picture, Section
from hebbflow.papers.wording import closed_form

CHAOTIC = 0.01
"""A Lyapunov exponent above this is clear of the noise in its estimate."""


def chapter() -> Chapter:
    return Chapter("Oja's rule beyond its average", [chaos(), noise()])


def chaos() -> Section:
    system = hf.System("oja", hf.Gaussian([1, 0.5]))
    rates = {"eta": np.linspace(0.8, 1.98, 1181)}
    start = [0.7, 0]
    orbit = hf.sweep(system, rates, form="ddt", measure="orbit", start=start, observe="w[0]")
    exponents = hf.sweep(system, rates, form="ddt", measure="lyapunov", start=start)
    page = new_figure((7.2, 6))
    above, below = page.subplots(2, sharex=True, height_ratios=(2, 1))
    hf.plot(orbit, ax=above)
    hf.plot(exponents, ax=below)
    above.set_xlabel("")
    below.set_ylabel("Lyapunov exponent")
    firsts = [rates["eta"][where.argmax()] for where in (orbit.period == 4, exponents.values > CHAOTIC)]
    cobweb = system.cobweb(1.28, start=0.3, axis="v1")
    return Section(
        "From a flip to chaos",
        "Under the flow $v_1$ is always stable, but under the averaged map only when "
        f"{closed_form(hf.conditions('oja', n=3, form='ddt'))}. "
        r"With $\lambda_1 = 1$ and a start on the $v_1$ axis, on a grid of step 0.001, period 4 first "
        rf"appears at $\eta = {firsts[0]:.3f}$ and chaos at {firsts[1]:.3f}.",
        [
            Picture("oja-orbits", "The orbit diagram and its largest Lyapunov exponent.", page),
            Picture("oja-cobweb", r"The map on that axis at $\eta = 1.28$.", figure(cobweb, size=(6.4, 4.2))),
        ],
    )


def noise() -> Section:
    spread = hf.System("oja", hf.Gaussian([3, 2, 1])).spread(0.005, time=12, runs=400)
    return Section(
        "How good is the average?",
        r"400 per-sample runs at $\eta = 0.005$ on the spectrum (3, 2, 1), around the averaged flow. "
        "At rest, the noise's covariance and the Jacobian predict the spread through a Lyapunov equation.",
        [Picture("oja-band", "The runs as a band around the flow.", figure(spread, size=(7.2, 3.8)))],
        spread.summary().tables,
    )
