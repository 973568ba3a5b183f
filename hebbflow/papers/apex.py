"""Sanger (1993), "Relation Between the APEX Algorithm and GHA"."""

from __future__ import annotations

import numpy as np

import hebbflow as hf
from hebbflow.figures import figure
from hebbflow.papers.algebra import algebra
from hebbflow.papers.claims import Chapter, Claim, Evidence, Method, Picture
from hebbflow.papers.wording import bifurcations, closed_form
from hebbflow.results import Table
from hebbflow.symbolic.catalogue import RuleLike

SOURCE = 'T. Sanger, "Relation Between the APEX Algorithm and GHA", a note of 16 November 1993.'


def chapter() -> Chapter:
    claims = [
        Claim("apex.lms", "APEX's lateral rule (5) is the LMS rule (9)-(10).", [algebra("apex.lms")]),
        Claim(
            "apex.lateral-limit",
            r"The lateral weights tend to $a = -W^\top w / \|w\|$, equation (12).",
            [algebra("apex.lateral-limit")],
            r"The limit is $a = -W^\top Q w / (w^\top Q w)$. The two agree for white input and unit norm.",
        ),
        Claim(
            "apex.output",
            r"With $a = -W^\top w$ the corrected output is $w^\top \tilde{x}$, equations (13)-(15).",
            [algebra("apex.output")],
        ),
        Claim(
            "apex.hebbian-term",
            "APEX's (16) is GHA's (8) but for the order of terms and the normalising output.",
            [algebra("apex.hebbian-term")],
        ),
        stable_points(),
    ]
    return Chapter("Sanger (1993): APEX and GHA", claims, SOURCE)


def stable_points(apex: RuleLike = "apex-sanger") -> Claim:
    """`apex` is the rule as the note prints it, with equal rates for both kinds of weight."""
    ours, theirs = hf.conditions(apex, n=3, m=2, params={"mu": 1}), hf.conditions("gha", n=3, m=2)
    published = hf.conditions("apex", n=3, m=2, params={"mu": 1})
    exact = Evidence(
        Method.EXACT,
        None if None in (ours.condition, theirs.condition) else ours.condition == theirs.condition,
        "At $n = 3$, $m = 2$ and the note's equal rates, the eigenvectors' stability has these conditions.",
        tables=[
            Table(
                ("rule", "stable when"),
                [
                    ("GHA", closed_form(theirs)),
                    ("APEX as in the note", closed_form(ours)),
                    ("APEX as published", closed_form(published)),
                ],
            )
        ],
    )

    iris = hf.Samples("iris")
    runs = [hf.System(rule, iris).dct() for rule in ("gha", apex)]
    at_rest = all(run.status == "converged" for run in runs)
    numerical = Evidence(
        Method.NUMERICAL,
        bool(np.all(runs[0].found == runs[1].found)) if at_rest else None,
        rf"On iris, where $\lambda_1 / \lambda_2 = {iris.eigenvalues[0] / iris.eigenvalues[1]:.1f}$, "
        "the two flows end as follows.",
        tables=[
            Table(
                ("rule", "status", "eigenvector of each unit", "norm of each column of $W$"),
                [
                    (run.model.rule.name, run.status, run.found, np.linalg.norm(run.state["W"], axis=0))
                    for run in runs
                ],
            )
        ],
    )

    branch = hf.System(apex, hf.Gaussian([3, 2, 1])).branch("lambda1", (2.2, 6))
    near = hf.System(apex, hf.Gaussian([3.9, 2, 1]))
    basins = near.basins(
        plane=("W[0,1]", "W[1,1]"), through={"W": np.eye(3, 2)}, limits=((-2, 2), (-2, 2)), resolution=96
    )
    return Claim(
        "apex.stable-points",
        "APEX and GHA have the same stable points.",
        [exact, numerical],
        "With the note's lateral rule, which uses the uncorrected output, the eigenvectors lose stability "
        r"at $\lambda_1 = 2 \lambda_m$, and unit 2 then copies unit 1. Published APEX, at equal rates, "
        "keeps them on every spectrum.",
        [
            Picture(
                "apex-branch",
                r"How fast a disturbance of the eigenvectors grows under the note's APEX, with "
                rf"$\lambda_2 = 2$. Bifurcations: {bifurcations(branch)}.",
                figure(branch, measure="growth", size=(6.4, 3.2)),
            ),
            Picture(
                "apex-basins",
                r"Where the note's APEX ends just before that, on the spectrum (3.9, 2, 1), by the start of "
                r"unit 2. Unit 1 starts on $v_1$. The eigenvectors are stable here, but not every start "
                "reaches them.",
                figure(basins, size=(7.6, 4.4)),
            ),
        ],
    )
