"""Every rule of the catalogue through runs, branches, stability maps and rate limits."""

import numpy as np
import pytest

import hebbflow as hf

SPECTRUM = np.array([3, 2, 0.5])
LEARNERS = [name for name in hf.catalogue() if name not in ("hebb", "oja-mca", "bcm")]
FREE_NORM = ["krasulina", "ojan", "ojan-adaptive", "luo", "exin"]
NOT_HOMOGENEOUS = ["yuille", "oja-plus", "nonlinear-pca", "nonlinear-pca-tanh", "similarity-matching"]
HOMOGENEOUS = [name for name in LEARNERS if name not in NOT_HOMOGENEOUS]


def rotated(spectrum):
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(len(spectrum),) * 2))[0]
    return hf.Gaussian(turn * spectrum @ turn.T)


@pytest.mark.parametrize("rule", LEARNERS)
def test_each_form_learns_with_the_defaults(rule):
    system = hf.System(rule, rotated(SPECTRUM))
    ends = [(run.status, run.learned) for run in (system.dct(), system.ddt(), system.sdt())]
    assert ends == [("converged", True), ("converged", True), ("running", True)]


@pytest.mark.parametrize("form", ["dct", "ddt", "sdt"])
def test_the_rules_that_cannot_learn(form):
    hebb, mca = (getattr(hf.System(rule, rotated(SPECTRUM)), form)() for rule in ("hebb", "oja-mca"))
    assert hebb.status == "diverged" and mca.learned is False


@pytest.mark.parametrize("rule", LEARNERS)
def test_the_rate_limit_the_branch_the_map_and_runs_agree(rule):
    system = hf.System(rule, rotated(SPECTRUM))
    limits = system.rate_limits()
    below, above = rates = limits.largest * np.array([0.9, 1.1])
    point = system.branch("eta", rates, form="ddt").bifurcations[0]
    assert point.value == pytest.approx(limits.largest, rel=1e-9)
    assert hf.sweep(system, {"eta": rates}, form="ddt").stability.tolist() == ["stable", "unstable"]
    near = limits.z + 1e-7 * np.random.default_rng(0).normal(size=limits.z.shape)
    moved = [np.abs(system.ddt(eta, 1500, start=near).z - limits.z).max() for eta in (below, above)]
    assert moved[0] < 1e-5 and moved[1] > 1e-3


@pytest.mark.parametrize("rule", HOMOGENEOUS)
def test_rotation_and_units_change_only_the_time(rule):
    plain = hf.System(rule, hf.Gaussian(SPECTRUM))
    region = hf.sweep(plain, {"lambda1": [2.5, 5]})
    for scale in 1e-9, 1e9:
        system = hf.System(rule, rotated(scale * SPECTRUM))
        run = system.dct()
        assert (run.status, run.learned) == ("converged", True)
        assert scale * system.rate_limits().largest == pytest.approx(plain.rate_limits().largest, rel=1e-9)
        scaled = hf.sweep(system, {"lambda1": scale * np.array([2.5, 5])})
        assert (scaled.stability == region.stability).all()


@pytest.mark.parametrize(("spectrum", "m"), [([0.5], 1), ([2, 2, 0.5], 2), ([3, 2, 0], 2), ([3, 2], 2)])
@pytest.mark.parametrize("rule", LEARNERS)
def test_one_input_ties_a_zero_and_as_many_units_as_inputs(rule, spectrum, m):
    spectrum = np.array(spectrum) / (4 if rule == "oja-plus" else 1)  # it needs lambda_min < 1
    run = hf.System(rule, rotated(spectrum), m=m if "m" in hf.rule(rule).size_names else 1).dct()
    never_moves = rule in FREE_NORM and len(spectrum) == 1
    assert (run.status, run.learned) == ("stalled" if never_moves else "converged", True)


@pytest.mark.parametrize("rule", FREE_NORM)
def test_a_field_that_is_only_rounding_stays_where_it_is(rule):
    system = hf.System(rule, rotated([0.5, 0.5, 0.5]))
    for run in system.dct(), system.dct(1e20), system.ddt(0.1):
        assert run.status == "stalled" and run.last == pytest.approx(run.first, abs=1e-12)
    assert system.sdt().status == "running"


@pytest.mark.parametrize("form", ["ddt", "sdt"])
def test_a_map_that_cannot_finish_says_what_the_flow_needs(form, monkeypatch):
    monkeypatch.setattr("hebbflow.dynamics.runs.maps.STEP_BUDGET", 5000)
    system = hf.System("yuille", rotated(1e-9 * SPECTRUM))
    run = getattr(system, form)()
    assert run.status == "running" and "the flow needs" in run.notes[-1]
    assert system.dct().learned
