"""The averaged and the per-sample map: their steps, rates and statuses."""

import numpy as np
import pytest

import hebbflow as hf
from hebbflow.dynamics.runs import maps
from hebbflow.dynamics.runs.judge import judge

SPECTRUM = np.array([3.0, 2.0, 1.0])
START = np.array([0.3, 0.2, -0.4])
OJA = hf.System("oja", hf.Gaussian(SPECTRUM))
WIDE = hf.Samples(np.random.default_rng(0).uniform(-1, 1, (500, 2)) * [1, 36])


@pytest.mark.parametrize(
    ("eta", "rate"),
    [
        (0.1, lambda k, w: 0.1),
        ("0.3 / k", lambda k, w: 0.3 / k),
        ("0.5 / lambda1", lambda k, w: 0.5 / 3),
        ("0.1 * norm(w0) / norm(w)", lambda k, w: 0.1 * np.linalg.norm(START) / np.linalg.norm(w)),
    ],
)
def test_the_map_takes_the_steps_that_its_rate_says(eta, rate):
    w, t = START, 0.0
    for k in range(1, 21):
        w, t = w + rate(k, w) * (SPECTRUM * w - (SPECTRUM @ w**2) * w), t + rate(k, w)
    run = OJA.ddt(eta, 20, start=START)
    assert run.k.tolist() == list(range(21))
    assert run.state["w"] == pytest.approx(w, abs=1e-14) and run.t[-1] == pytest.approx(t)


def test_the_rules_own_rate_is_the_default():
    own = hf.System("ojan-adaptive", hf.Gaussian(SPECTRUM)).ddt(steps=30)
    given = hf.System("ojan", hf.Gaussian(SPECTRUM)).ddt("norm(w0) / norm(w)", 30)
    assert own.z == pytest.approx(given.z)


def test_time_is_the_summed_rate():
    assert OJA.ddt(0.1, time=3).k[-1] == 30
    assert OJA.sdt(steps=100, time=2).rate.value == 0.02
    assert OJA.ddt("0.1 / sqrt(k)", time=1).k[-1] == 33


def test_the_three_forms_meet_as_the_rate_falls():
    flow = OJA.dct(2, start=START).state["w"]
    errors = [np.abs(OJA.ddt(eta, time=2, start=START).state["w"] - flow).max() for eta in (0.02, 0.002)]
    assert errors[0] / errors[1] == pytest.approx(10, rel=0.05)
    assert np.abs(OJA.sdt(5e-4, time=2, start=START).state["w"] - flow).max() < 0.1


@pytest.mark.parametrize("steps", [None, 3000])
@pytest.mark.parametrize(
    ("u", "status", "period"),
    [
        (0.9, "converged", None),
        (1.05, "oscillating", 2),
        (1.25, "oscillating", 4),
        (1.5, "oscillating", None),
        (2.1, "diverged", None),
    ],
)
def test_ojas_map_from_rest_to_escape(u, status, period, steps):
    run = OJA.ddt(u / 3, steps, start=[0.4, 0, 0])
    assert (run.status, run.period) == (status, period)
    if u == 1.5:
        assert run.lyapunov == pytest.approx(0.49, abs=0.04)


def test_period_two_from_a_random_start():
    run = OJA.ddt(0.35)
    assert (run.status, run.period) == ("oscillating", 2)


def test_a_point_that_only_the_flow_attracts_to_is_stalled():
    assert OJA.ddt(0.35, 10, start=[1, 0, 0]).status == "stalled"


def test_the_map_passes_a_saddle():
    assert OJA.ddt(start=[1e-30, 0.5, 0]).found.tolist() == [1]
    assert OJA.ddt(start=[0, 0.5, 0]).status == "stalled"


def test_a_closed_curve_oscillates_and_a_slow_spiral_does_not():
    rule = "a: scalar = 0.1; b: scalar = 0; g = mu - a*a - b*b; da = g*a - 2*b; db = g*b + 2*a"
    edge = (np.sqrt(1 - 0.2**2) - 1) / 0.1  # where |1 + eta (mu + 2i)| = 1
    curve = hf.System(rule, params={"mu": edge + 0.3}).ddt(0.1, 1000)
    assert (curve.status, curve.period) == ("oscillating", None) and abs(curve.lyapunov) < 1e-3
    assert hf.System(rule, params={"mu": edge - 1e-3}).ddt(0.1, 1000).status == "running"


def test_wide_samples_are_safe_at_the_default_rate():
    run = hf.System("oja", WIDE).sdt()
    assert (run.status, run.learned) == ("running", True)
    assert run.direction_cosine[-1, 0] > 0.999


def test_a_rate_that_is_too_large_is_answered_with_one_that_does():
    system = hf.System("oja", WIDE)
    run = system.sdt(0.05)
    assert run.status == "diverged" and np.isfinite(run.z).all()
    assert f"diverged at step {run.k[-1] + 1}" in repr(run) and run.k.tolist() == list(range(len(run.k)))
    assert system.sdt(run.suggested_eta, 3000).learned


def test_no_rate_is_offered_when_the_flow_escapes_too():
    run = hf.System("hebb", hf.Gaussian(SPECTRUM)).ddt(0.1)
    assert (run.status, run.suggested_eta) == ("diverged", None) and "flow escapes too" in repr(run)


@pytest.mark.parametrize("form", ["ddt", "sdt"])
def test_the_engine_takes_the_same_steps_as_numpy(form, monkeypatch):
    system = hf.System("gha", hf.Gaussian(SPECTRUM))
    plain = getattr(system, form)("0.2 / (k + 10)", 300, rng=5, points=30)
    monkeypatch.setattr(maps, "SHORT", 0)
    compiled = getattr(system, form)("0.2 / (k + 10)", 300, rng=5, points=30)
    assert compiled.k.tolist() == plain.k.tolist()
    assert compiled.z == pytest.approx(plain.z, abs=1e-12) and compiled.t == pytest.approx(plain.t)


def test_a_long_run_is_thinned_and_has_the_known_variance():
    run = OJA.sdt(0.002, 2_000_000, start=[1, 0, 0])
    assert len(run.t) <= 2000 and run.k[-1] == 2_000_000
    assert run["w"][:, 1:].var(axis=0) == pytest.approx(
        0.002 * 3 * SPECTRUM[1:] / (2 * (3 - SPECTRUM[1:])), rel=0.15
    )


def test_the_seed_decides_the_samples():
    first, again, other = (OJA.sdt(0.01, 50, start=START, rng=seed).z for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize(
    "options",
    [
        {"eta": 0},
        {"eta": "-1 / k"},
        {"eta": "1 / (k - 1)"},
        {"eta": "0.1 - k / 100", "steps": 100},
        {"eta": "w"},
        {"eta": "y"},
        {"steps": 2.5},
        {"steps": 10**12},
        {"eta": 1e-300, "time": 1},
        {"eta": 0.1, "steps": 5, "time": 1},
        {"eta": "1 / norm(w)", "time": 1},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(hf.HebbflowError):
        OJA.ddt(**options)


def test_an_averaged_rule_has_no_sdt():
    with pytest.raises(hf.HebbflowError, match="no SDT form"):
        hf.System("dw = Q @ w - w", hf.Gaussian(SPECTRUM)).sdt()


def test_a_batch_is_judged_cell_by_cell():
    batch = OJA.vary({"lambda1": np.array([[3.0], [6.0]])})
    z = np.array([[1.0, 0, 0], [0, 1, 0], [0.5, 0.1, 0], [np.nan, 0, 0]])
    assert judge(batch, z, "ddt", eta=0.2).status.tolist() == [
        ["converged", "stalled", "running", "diverged"],
        ["stalled", "stalled", "running", "diverged"],
    ]


def test_a_closed_curve_of_many_steps_a_turn_is_seen():
    run = hf.System("apex-sanger", hf.Gaussian([4.2, 2, 0.7])).ddt()
    assert (run.status, run.period) == ("oscillating", None)


def test_the_default_rate_keeps_a_free_norm_from_running_away():
    run = hf.System("luo", hf.Samples.read("iris")).sdt()
    assert run.learned and run.norms[-1, 0] < 0.6


def test_the_default_rate_holds_a_spiral_that_is_barely_damped():
    run = hf.System("u: scalar = 1; v: scalar = 0; du = v; dv = -u - 0.01 * v").ddt()
    assert run.status == "converged" and run.rate.value < 0.01
