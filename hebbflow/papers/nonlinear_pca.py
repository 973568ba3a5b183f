"""The end of Sanger's note on WSA (1993): nonlinear PCA as a weighted subspace algorithm."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

import hebbflow as hf
from hebbflow.dynamics.stability import ClaimTest, StabilityMap
from hebbflow.figures import figure, new_figure
from hebbflow.papers.algebra import algebra
from hebbflow.papers.claims import Chapter, Claim, Evidence, Method, Picture, Section, all_of
from hebbflow.papers.wording import ANSWERS, ENDINGS, bifurcations, closed_form
from hebbflow.papers.wsa import TITLE
from hebbflow.results import Table, show
from hebbflow.symbolic.catalogue import RuleLike
from hebbflow.symbolic.tree import Array

RULE = "nonlinear-pca"
SPECTRUM = [3, 2, 1]
GRID = {"alpha1": np.linspace(0.12, 24, 200), "alpha3": np.linspace(-8, 1.5, 200)}
NOTE = "alpha3 < 0 and alpha1 > -alpha3 * lambda_max"
REGIONS = {"A": (16, -2), "B": (7, -1.8), "C": (19, -7.2), "D": (6, -5), "E": (12, 0.8)}
"""A point (alpha1, alpha3) in each region that the note's line and the true boundary make."""
D_ENTRIES = "alpha1 * ones(m) + 3 * alpha3 * diag(W.T @ Q @ W) @ ones(m)"
STARTS = 1000


def chapter() -> Chapter:
    taylor = Claim(
        "nlpca.taylor",
        r"A cubic $f = \alpha_1 y + \alpha_3 y^3$ gives equation (10).",
        [algebra("nlpca.taylor")],
    )
    average = Claim(
        "nlpca.average",
        r"The average is like WSA with $D = \alpha_1 I + \alpha_3 \,\mathrm{diag}\, E[y_i^2]$.",
        [algebra("nlpca.average")],
        r"For Gaussian input it is exactly WSA with $D = \mathrm{diag}\, E[f'(y_i)]$, which is "
        r"$\alpha_1 I + 3 \alpha_3 \,\mathrm{diag}\, E[y_i^2]$.",
    )
    return Chapter(
        TITLE, [taylor, average, alpha3_sign(), alpha1_bound(), order_only(), variance_order(), truncation()]
    )


def alpha3_sign(rule: RuleLike = RULE) -> Claim:
    grid = {"alpha1": np.linspace(-24, 24, 60), "alpha3": np.linspace(-8, 8, 60)}
    found, test = _tested("alpha3 < 0", grid, rule)
    stable = found.stability == "stable"
    run = _system(1, 0.05, rule=rule).dct()
    finding = (
        r"On a 60 by 60 grid with $\alpha_1$ within $\pm 24$ and $\alpha_3$ within $\pm 8$, at $m = 2$, the "
        rf"eigenvectors are stable in {stable.sum()} cells, and {np.sum(stable & ~test.holds)} of these "
        rf"have $\alpha_3 > 0$. At $(\alpha_1, \alpha_3) = (1, 0.05)$ a run {ENDINGS[run.status]}, with "
        f"direction cosines {show(run.direction_cosine[-1])} and output variances "
        f"{show(run.output_variances[-1])}."
    )
    needed = Evidence(Method.NUMERICAL, test.necessary if stable.any() else None, finding)
    return Claim("nlpca.alpha3-sign", r"With two units or more, $\alpha_3 < 0$ is needed.", [needed])


def alpha1_bound(claim: str = NOTE) -> Claim:
    found, test = _tested(claim, GRID)
    rows = [(show(item.point), item.refutes, item.stability, item.outcome) for item in test.counterexamples]
    on_grid = Evidence(
        Method.NUMERICAL,
        all_of([test.sufficient, test.necessary]),
        "On the spectrum (3, 2, 1) at $m = 2$, over the grid of the figure. "
        f"Sufficient: {ANSWERS[test.sufficient]}. Necessary: {ANSWERS[test.necessary]}. "
        "Each counterexample is confirmed by a run.",
        tables=[Table(("counterexample", "so it is not", "learned solution", "run"), rows)] if rows else [],
    )

    derived = hf.conditions(RULE, n=3, m=2)
    _, agreeing = _tested(derived.condition or "False", GRID)
    differing = np.sum(agreeing.holds != (found.stability == "stable"))
    fold = _system().branch("alpha3", (-0.008, -0.032))
    exact = Evidence(
        Method.EXACT,
        bool(np.array_equal(agreeing.holds, test.holds)) if derived.condition else None,
        f"At $n = 3$ and $m = 2$ the eigenvectors are stable exactly when {closed_form(derived)}. "
        f"This differs from the numerical map in {differing} of its {agreeing.holds.size:,} cells. "
        rf"Bifurcations at $\alpha_1 = 1$: {bifurcations(fold)}.",
    )

    marks = {name: dict(zip(GRID, point, strict=True)) for name, point in REGIONS.items()}
    chart = figure(
        found,
        size=(7.6, 5),
        mark=marks,
        claim_label=r"the note: $\alpha_1 = -\alpha_3 \lambda_1$",
        boundary_label="true boundary",
    )
    return Claim(
        "nlpca.alpha1-bound",
        r"With $\alpha_3 < 0$, the rule learns when $\alpha_1 > -\alpha_3 \lambda_{\max}$.",
        [exact, on_grid],
        r"For $m \ge 2$ the eigenvectors are stable exactly when $\alpha_1 > 0$, $\alpha_3 < 0$ and "
        r"$\alpha_1^2 > -12 \alpha_3 \lambda_{\max}$. At that parabola they vanish in a fold.",
        [
            Picture(
                "alpha-map",
                "Where nonlinear PCA learns on the spectrum (3, 2, 1), and the note's line.",
                chart,
            ),
            _region_runs(),
            Picture(
                "alpha-fold",
                r"The learned solution at $\alpha_1 = 1$, followed round its fold.",
                figure(fold),
            ),
        ],
    )


def order_only(alpha3: float = -0.1) -> Claim:
    run = _system(1, alpha3).dct(start=0.3 * np.eye(3, 2) + 0.01)
    d = run.measure(D_ENTRIES)
    ordered = bool(np.all(d[:, 0] < d[:, 1]))
    finding = (
        rf"At $(\alpha_1, \alpha_3) = (1, {alpha3})$, from near $0.3 [v_1, v_2]$, the entries of $D$ are in "
        f"WSA's order {'at every stored time' if ordered else 'only at times'}, and the run "
        f"{ENDINGS[run.status]} at $t = {run.t[-1]:.3f}$, with $d_1$ "
        f"{'below' if d[-1, 0] < 0 else 'above'} zero. For WSA itself the eigenvectors are stable "
        f"exactly when {closed_form(hf.conditions('wsa', n=3, m=2))}."
    )
    return Claim(
        "nlpca.order-only",
        "Only the order of the entries of $D$ matters for convergence.",
        [Evidence(Method.NUMERICAL, bool(run.learned) if ordered else None, finding)],
        "The order decides which eigenvector a unit takes, but $D$ must also stay positive.",
    )


def variance_order() -> Claim:
    system = _system()
    run = system.dct(start=0.5 * np.eye(3, 2) + 0.01)
    variances, d = run.output_variances[-1], run.measure(D_ENTRIES)[-1]
    assert run.found is not None
    by_eigenvalue = np.argsort(run.found)
    falls = Evidence(
        Method.NUMERICAL,
        bool(np.diff(variances[by_eigenvalue])[0] > 0) if run.learned else None,
        r"At $(\alpha_1, \alpha_3) = (1, -0.01)$, which meets both the note's bound and the true one, a run "
        "comes to rest at these values.",
        tables=[
            Table(
                (r"$\lambda_i$", "$d_i$", "output variance"),
                list(zip(system.eigenvalues[run.found - 1], d, variances, strict=True)),
            )
        ],
    )
    starts = np.linalg.qr(np.random.default_rng(0).normal(size=(STARTS, 3, 2))).Q
    runs = system.dct(start=starts, points=2)
    assert runs.found is not None
    least = runs.output_variances[:, 0].argmin(-1)
    takes = np.sum(runs.found[np.arange(STARTS), least] == 1)
    wins = Evidence(
        Method.NUMERICAL,
        bool(takes == STARTS) if runs.learned.all() else None,
        f"Of {STARTS} random orthonormal starts, {runs.learned.sum()} learn the eigenvectors, and the "
        f"unit that starts with the least variance takes $v_1$ in {takes}.",
    )
    return Claim(
        "nlpca.variance-order",
        r"The output variance falls with $\lambda_i$, and the unit that starts with the least takes $v_1$.",
        [falls, wins],
        r"It is $d_i = (\alpha_1 + \sqrt{\alpha_1^2 + 12 \alpha_3 \lambda_i})/2$ that falls with "
        r"$\lambda_i$. The variance $\lambda_i / d_i$ rises, and the start's variances do not decide which "
        "unit takes $v_1$.",
    )


def truncation() -> Section:
    tanh = hf.rule("nonlinear-pca-tanh")
    cubic = tanh.series(3)
    runs = [hf.System(rule, hf.Gaussian(SPECTRUM)).dct(8) for rule in (tanh, cubic)]
    whole = hf.System(tanh, hf.Gaussian(SPECTRUM)).dct()
    page = new_figure((7.2, 3.6))
    ax = page.add_subplot()
    for run, label in zip(runs, ("tanh", "its cubic"), strict=True):
        hf.plot(run, ax=ax, measure="norms", label=label)
    return Section(
        "The cubic is no stand-in for tanh",
        r"The Taylor series of tanh has $\alpha_1 = 1$ and $\alpha_3 = -1/3$. On the spectrum (3, 2, 1) "
        f"the rule with tanh {ENDINGS[whole.status]}, with norms {show(whole.norms[-1])}. With the cubic it "
        f"{ENDINGS[runs[1].status]} at $t = {runs[1].t[-1]:.3f}$. For Gaussian input the two averages are:",
        [Picture("tanh-and-cubic", "The norm of each unit, from the same start.", page)],
        equations=[tanh.averaged_gaussian.latex(), cubic.averaged_gaussian.latex()],
    )


def _system(*alphas: float, rule: RuleLike = RULE) -> hf.System:
    return hf.System(rule, hf.Gaussian(SPECTRUM), params=dict(zip(GRID, alphas, strict=False)))


def _tested(claim: str, grid: Mapping[str, Array], rule: RuleLike = RULE) -> tuple[StabilityMap, ClaimTest]:
    found = hf.sweep(_system(rule=rule), grid, claim=claim)
    assert found.claim is not None
    return found, found.claim


def _region_runs() -> Picture:
    page = new_figure((7.2, 3.8))
    ax = page.add_subplot()
    for name, point in REGIONS.items():
        system = _system(*point)
        run = system.dct(start=system.start(0) / 5)
        outcome = "learned" if run.learned else "not learned" if run.status == "converged" else run.status
        hf.plot(run, ax=ax, unit="worst", label=f"{name} {point}: {outcome}")
    ax.set_xlim(left=0.1)
    return Picture("alpha-runs", "A run from each marked point, from columns of norm 0.1.", page)
