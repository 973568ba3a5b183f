"""The flow against closed forms, and its statuses where they are easy to get wrong."""

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import brentq

import hebbflow as hf

ROTATION = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
Q = ROTATION @ np.diag([3.0, 2.0, 1.0]) @ ROTATION.T
W0 = np.array([[0.3, -0.2], [0.1, 0.4], [-0.5, 0.2]])
SCALES = [1e-9, 1.0, 1e9]
HOPF = "a: scalar = 0.1; b: scalar = 0; g = mu - a*a - b*b; da = g*a - 2*b; db = g*b + 2*a"
LORENZ = """
a: scalar = 1; b: scalar = 1; c: scalar = 20
da = 10 * (b - a); db = a * (28 - c) - b; dc = a * b - 8 / 3 * c
"""


def plane(rule):
    return hf.System(rule, hf.Gaussian([2, 1]))


def oja_path(w0, covariance, t):
    b = expm(covariance * t) @ w0
    return b / np.sqrt(1 - w0 @ w0 + b @ b)


@pytest.mark.parametrize("scale", SCALES)
def test_oja_follows_its_closed_form(scale):
    run = hf.System("oja", hf.Gaussian(scale * Q)).dct(start=W0[:, 0])
    exact = [oja_path(W0[:, 0], Q, scale * t) for t in run.t]
    assert np.abs(run["w"] - exact).max() < 1e-6
    assert (run.status, run.learned, run.found.tolist()) == ("converged", True, [1])


def test_the_subspace_rule_follows_its_closed_form():
    run = hf.System("subspace", hf.Gaussian(Q)).dct(time=4, start=W0)
    assert run.t[-1] == 4
    for t, W in zip(run.t, run["W"], strict=True):
        B = expm(Q * t) @ W0
        assert np.abs(W @ W.T - B @ np.linalg.inv(np.eye(2) - W0.T @ W0 + B.T @ B) @ B.T).max() < 1e-6


def test_ojan_follows_its_closed_form_to_a_line_of_fixed_points():
    w0 = 3 * W0[:, 0]
    run = hf.System("ojan", hf.Gaussian(Q)).dct(start=w0)
    b = np.array([expm(-Q * t) @ w0 for t in run.t])
    assert np.abs(run["w"] - np.linalg.norm(w0) * b / np.linalg.norm(b, axis=1)[:, None]).max() < 1e-6
    assert (run.status, run.learned, run.found.tolist()) == ("converged", True, [3])


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("w0", [[0, 2], [1, 0.5]])
def test_the_escape_time_of_oja_mca(w0, scale):
    w0, spectrum = np.array(w0), np.array([2, 1])
    escape = brentq(lambda t: w0**2 @ np.exp(-2 * spectrum * t) - (w0 @ w0 - 1), 0, 10, xtol=1e-14)
    run = hf.System("oja-mca", hf.Gaussian(scale * spectrum)).dct(start=w0)
    assert (run.status, run.learned) == ("diverged", False)
    assert scale * run.t[-1] == pytest.approx(escape, rel=1e-6)
    assert len(run.t) > 20 and np.isfinite(run.z).all() and (np.diff(run.t) > 0).all()


@pytest.mark.parametrize("method", [None, "RK45", "DOP853", "Radau"])
def test_an_escape_before_the_first_output_time_is_kept(method):
    run = plane("oja-mca").dct(start=[0, 2], t_eval=[1, 2], method=method, rtol=1e-6)
    assert run.status == "diverged"
    assert run.t[-1] == pytest.approx(0.1438, abs=1e-4)


@pytest.mark.parametrize("offset", [1e-12, 1e-40])
def test_a_saddle_is_passed_on_time(offset):
    w0 = np.array([offset, 0.5])
    run = plane("oja").dct(start=w0)
    assert (run.status, run.found.tolist()) == ("converged", [1])
    assert np.abs(run["w"] - [oja_path(w0, np.diag([2.0, 1]), t) for t in run.t]).max() < 1e-6


def test_a_run_that_is_leaving_a_saddle_is_not_at_rest():
    assert plane("oja").dct(time=10, start=[1e-12, 0.5]).status == "running"


def test_a_saddle_is_left_when_no_coordinate_shows_the_offset():
    run = hf.System("oja", hf.Gaussian(Q)).dct(start=ROTATION @ [1e-12, 1, 0])
    assert (run.status, run.found.tolist()) == ("converged", [1])


@pytest.mark.parametrize("time", [None, 50, 1e12])
@pytest.mark.parametrize(
    ("start", "status", "end"),
    [
        ([0.6, 0.3], "converged", [1, 0]),
        ([1, 0], "converged", [1, 0]),
        ([0, 0.5], "stalled", [0, 1]),
        ([0, 0], "stalled", [0, 0]),
    ],
)
def test_rest(start, status, end, time):
    run = plane("oja").dct(time, start=start)
    assert (run.status, run.learned) == (status, status == "converged")
    assert np.abs(run.state["w"] - end).max() < 1e-8
    assert time is None or run.t[-1] == time


def test_a_slow_passage_past_a_fold_is_not_rest():
    ghost = hf.System("a: scalar = -1; da = 1e-10 + a * a")
    assert ghost.dct(time=1.5e5).status == "running"
    run = ghost.dct()
    assert run.status == "diverged"
    assert run.t[-1] == pytest.approx(np.pi * 1e5, rel=1e-4)


def test_nonlinear_pca_on_either_side_of_its_fold():
    def run(factor):
        params = {"alpha3": -factor / 36}  # the fold is at alpha1^2 = -12 alpha3 lambda1
        return hf.System("nonlinear-pca", hf.Gaussian([3, 2, 1]), params=params).dct(start=0.5 * np.eye(3, 2))

    assert run(1 - 1e-6).status == "converged"
    assert run(1 + 1e-9).status == "diverged"


def test_decay_to_zero_converges_and_learns_nothing():
    run = plane("oja-mca").dct(start=[0.3, 0.3])
    assert (run.status, run.learned, run.found.tolist()) == ("converged", False, [2])
    assert "decayed to zero" in repr(run)


def test_a_degenerate_point_is_not_confirmed():
    assert hf.System("a: scalar = 1; da = -a * a * a").dct().status != "converged"


def test_a_start_where_the_rule_has_no_value_is_named():
    for form in ("dct", "ddt", "sdt"):
        with pytest.raises(hf.HebbflowError, match=r"w\[0\] is nan at the start"):
            getattr(plane("ojan"), form)(start=[0, 0])


def test_a_path_into_a_singularity_ends_with_a_reason():
    run = hf.System("a: scalar = 1; da = -1 / sqrt(a)").dct()
    assert run.status == "diverged" and "could not go on" in repr(run)
    assert run.t[-1] == pytest.approx(2 / 3, rel=1e-6)


@pytest.mark.parametrize("time", [None, 40])
def test_a_cycle_has_its_period(time):
    run = hf.System(HOPF, params={"mu": 1}).dct(time)
    assert run.status == "oscillating"
    assert run.period == pytest.approx(np.pi, rel=1e-6)


def test_a_slow_spiral_is_no_cycle():
    assert hf.System(HOPF, params={"mu": -1e-3}).dct(time=100).status == "running"


def test_chaos_has_its_exponent():
    run = hf.System(LORENZ).dct()
    assert (run.status, run.period) == ("oscillating", None)
    assert run.lyapunov == pytest.approx(0.906, abs=0.1)


def test_stiff_data_take_few_steps():
    run = hf.System("gha", hf.Samples.read("wine"), m=13).dct(budget=20_000)
    assert (run.status, run.found.tolist()) == ("converged", list(range(1, 14)))


def test_states_far_smaller_than_their_start_are_resolved():
    run = hf.System("yuille", hf.Gaussian(1e-12 * Q)).dct()
    assert (run.status, run.learned) == ("converged", True)
    assert run.norms[-1, 0] == pytest.approx(np.sqrt(3e-12), rel=1e-6)


def test_every_solver_option_has_its_effect():
    system, start = plane("oja"), np.array([0.1, 0.5])
    exact = oja_path(start, np.diag([2.0, 1]), 3)

    def run(**options):
        return system.dct(3, start=start, **options)

    def error(**options):
        return np.abs(run(**options).state["w"] - exact).max()

    assert error() < 1e-8 < error(rtol=1e-3) < 1e-1
    assert error(atol=1e-3) > 1e-8
    assert len(run(method="DOP853").t) < len(run().t) / 2
    assert np.diff(run(max_step=0.01).t).max() < 0.01001
    assert run(first_step=1e-9).t[1] == 1e-9
    assert len(run(points=10).t) <= 10 and run(points=2).t.tolist() == [0, 3]
    sampled = system.dct(start=start, t_eval=[1, 3])
    assert sampled.t.tolist() == [1, 3] and np.abs(sampled["w"][1] - exact).max() < 1e-8
    short = run(budget=5)
    assert short.status == "running" and short.t[-1] < 3 and "budget" in repr(short)


@pytest.mark.parametrize(
    "options",
    [
        {"time": 0},
        {"time": np.nan},
        {"time": "long"},
        {"method": "Euler"},
        {"rtol": 1e-20},
        {"atol": -1},
        {"t_eval": [2, 1]},
        {"t_eval": [1, 2], "time": 1},
        {"t_eval": [1, 2], "points": 5},
        {"points": 1},
        {"points": 10**10},
        {"rng": -1},
        {"runs": 2, "method": "RK45"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(hf.HebbflowError):
        plane("oja").dct(**options)


def test_a_large_flow_needs_no_jacobian(monkeypatch):
    n, m = 300, 4
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(n, n)))[0]
    covariance = rotation / np.arange(1, n + 1) @ rotation.T
    monkeypatch.setattr(hf.System, "jacobian", lambda *_: pytest.fail("a dense Jacobian was formed"))
    system = hf.System("gha", hf.Gaussian(covariance), m=m)
    early = system.dct(time=5)
    assert early.status == "running"
    assert np.abs(early["W"][-1, :, 0] - oja_path(early["W"][0, :, 0], covariance, 5)).max() < 1e-8
    run = system.dct()
    assert (run.status, run.found.tolist()) == ("converged", [1, 2, 3, 4])
    assert system.dct(start=rotation[:, [0, 1, 2, 4]], time=1).status == "stalled"


def test_a_torus_has_no_period_and_no_exponent():
    second = "c: scalar = 1; d: scalar = 0; h = 1 - c*c - d*d; dc = h*c - sqrt(7)*d; dd = h*d + sqrt(7)*c"
    run = hf.System(f"{HOPF}; {second}", params={"mu": 1}).dct(time=20)
    assert (run.status, run.period) == ("oscillating", None) and abs(run.lyapunov) < 0.02


def test_a_run_from_zero_takes_its_scale_from_the_field():
    run = hf.System("a: scalar = 0; da = 1e-20 - a").dct()
    assert run.status == "converged" and run.state["a"] == pytest.approx(1e-20, rel=1e-8, abs=0)


def test_a_pole_is_not_rest():
    rank_one = hf.Gaussian(3 * np.outer(ROTATION[:, 0], ROTATION[:, 0]))
    run = hf.System("foldiak", rank_one).dct()
    assert run.status == "diverged" and abs(run.state["L"][0, 1]) == pytest.approx(1, abs=1e-6)


def test_a_jump_in_the_field_ends_the_run_with_its_reason():
    run = hf.System("a: scalar = 1; da = -sign(a)").dct()
    assert run.status == "running" and run.t[-1] == pytest.approx(1) and "no headway" in run.notes[0]


def test_stiffness_that_grows_without_bound_does_not_use_up_the_budget():
    run = hf.System("bcm", hf.Gaussian(ROTATION * [3, 2, 0.5] @ ROTATION.T)).dct(budget=20_000)
    assert run.status == "running" and run.t[-1] > 1e20 and "degenerate" in run.notes[0]
