"""The closed form, the branch and the map must agree with one another and with the known answer."""

import numpy as np
import pytest

import hebbflow as hf
from hebbflow.dynamics.stability import stability_map

CASES = {
    "nonlinear-pca": (
        "dct",
        {"alpha3": (-0.01, -0.05), "alpha1": (1, -0.5), "lambda1": (3, 6)},
        "alpha1 > 0 and alpha3 < 0 and alpha1**2 > -12 * alpha3 * lambda1",
        ("fold", -1 / 36),
    ),
    "apex-sanger": (
        "dct",
        {"lambda1": (2.1, 7), "mu": (1, 0.2)},
        "lambda1 < (1 + mu) * lambda2",
        ("hopf", 4),
    ),
    "apex": (
        "dct",
        {"mu": (0.9, 0.02), "lambda1": (3, 9)},
        "mu > (lambda1 - lambda2) / (lambda1 + lambda2)",
        ("hopf", 1 / 5),
    ),
    "oja": ("ddt", {"eta": (0.02, 0.6), "lambda1": (3, 7)}, "eta < 1 / lambda1", ("flip", 1 / 3)),
    "ojan": ("ddt", {"eta": (0.1, 1.7), "lambda3": (1, 0.1)}, "eta < 2 / (lambda1 - lambda3)", ("flip", 1)),
    "wsa": ("dct", {"D[0,0]": (0.4, 3.3), "D[1,1]": (2, -0.9)}, "0 < D[0, 0] < D[1, 1]", ("branch", 2)),
    "brockett": (
        "dct",
        {"N[0,0]": (1.3, 0.1), "N[1,1]": (0.5, -0.4)},
        "N[0, 0] > N[1, 1] > 0",
        ("branch", 1 / 2),
    ),
    "similarity-matching": (
        "dct",
        {"tau": (0.3, 9), "lambda1": (3, 8)},
        "tau < (lambda1**2 + lambda2**2) / (2 * (lambda1 - lambda2)**2)",
        ("branch", 13 / 2),
    ),
    "oja-plus": ("dct", {"lambda3": (0.2, 1.9), "lambda1": (3, 5)}, "lambda3 < 1", ("branch", 1)),
}


@pytest.mark.parametrize("rule", CASES)
def test_three_ways_agree(rule):
    form, spans, known, (kind, value) = CASES[rule]
    system = hf.System(rule, hf.Gaussian([3, 2, 1]))
    vary = {name: np.linspace(*span, 14) for name, span in spans.items()}
    for claim in (known, hf.conditions(rule, n=3, form=form, time_limit=120).condition):
        result = stability_map(system, vary, form=form, claim=claim)
        assert result.claim.sufficient and result.claim.necessary, claim
    assert 0 < result.counts["stable"] < result.grid.size

    # The grid's first line has the rule's defaults for all but the first name.
    name, line = next(iter(vary)), result.stable.reshape(14, -1)[:, 0]
    (point,) = system.branch(name, spans[name], form=form).bifurcations
    assert (point.kind, point.value) == (kind, pytest.approx(value, rel=1e-9))
    assert (line == ((vary[name] - point.value) * (vary[name][0] - point.value) > 0)).all()
