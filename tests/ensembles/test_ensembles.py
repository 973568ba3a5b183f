"""Many runs at once, against closed forms and against single runs."""

import tracemalloc

import numpy as np
import pytest
from scipy.linalg import expm

import hebbflow as hf
from hebbflow.dynamics.ensembles import paths

HOPF = "u: scalar = 0.1\nv: scalar = 0\nr = 1 - u * u - v * v\ndu = r * u - 2 * v\ndv = r * v + 2 * u"
"""The unit circle attracts, and is gone round in the time pi."""


def rotated(spectrum):
    basis = np.linalg.qr(np.random.default_rng(1).normal(size=(len(spectrum),) * 2))[0]
    Q = basis * spectrum @ basis.T
    return hf.Gaussian((Q + Q.T) / 2)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_flows_follow_ojas_closed_form(scale):
    source = rotated(scale * np.array([3, 2, 1]))
    run = hf.System("oja", source).dct(4 / scale, runs=40, points=9)
    b = np.einsum("tij,rj->rti", [expm(source.Q * t) for t in run.t[0]], run.first)
    exact = b / np.sqrt(1 - 0.25 + (b**2).sum(axis=-1, keepdims=True))
    assert run["w"].shape == (40, 9, 3)
    assert run.t == pytest.approx(np.tile(np.linspace(0, 4 / scale, 9), (40, 1)))
    assert np.abs(run["w"] - exact).max() < 1e-7


@pytest.mark.parametrize(
    ("form", "options", "statuses"),
    [
        ("dct", {"time": 40}, ["converged", "stalled", "stalled", "converged", "converged"]),
        ("dct", {"time": 1}, ["running", "running", "stalled", "running", "running"]),
        ("dct", {"time": 20}, ["converged", "stalled", "stalled", "running", "converged"]),
        ("ddt", {"eta": 0.1, "steps": 700}, ["converged", "stalled", "stalled", "converged", "diverged"]),
        (
            "ddt",
            {"eta": 0.55, "steps": 700},
            ["oscillating", "stalled", "stalled", "oscillating", "diverged"],
        ),
        (
            "ddt",
            {"eta": "1 / (k + 9)", "steps": 50},
            ["running", "running", "stalled", "running", "diverged"],
        ),
    ],
)
def test_each_lane_is_the_single_run_from_its_start(form, options, statuses):
    runs = getattr(hf.System("oja", hf.Gaussian([2, 1])), form)
    starts = np.array([[0.6, 0.3], [0, 0.5], [0, 0], [1e-9, 0.5], [9, 9]])
    many = runs(start=starts, points=11, **options)
    assert many.status.tolist() == statuses
    for index, start in enumerate(starts):
        one, lane = runs(start=start, **options), many.select(index)
        assert one.status == lane.status == statuses[index]
        assert lane.t[-1] == pytest.approx(one.t[-1])
        assert lane.last == pytest.approx(one.last, rel=1e-9, abs=1e-6)
        assert many.learned[index] == one.learned
        if form == "ddt":
            assert lane.k[-1] == one.k[-1]


def test_per_sample_lanes_have_streams_of_their_own_and_the_first_is_the_single_runs():
    system, start = hf.System("oja", hf.Gaussian([2, 1])), [0.6, 0.3]
    many = system.sdt(0.01, 300, start=start, runs=2000, rng=5)
    assert many.statuses == {"running": 2000}
    assert many.last[0] == pytest.approx(system.sdt(0.01, 300, start=start, rng=5).last, abs=1e-12)
    assert len(np.unique(many.last[:, 0])) == 2000

    w, rng = np.tile(start, (2000, 1)), np.random.default_rng(0)
    for x in rng.normal(size=(300, 2000, 2)) * np.sqrt([2, 1]):
        y = (w * x).sum(axis=-1, keepdims=True)
        w = w + 0.01 * y * (x - y * w)
    assert many.last.mean(axis=0) == pytest.approx(w.mean(axis=0), abs=0.015)
    assert many.last[:, 1].std() == pytest.approx(w[:, 1].std(), rel=0.08)


def test_a_lane_that_escapes_keeps_its_path_and_leaves_the_others_unchanged():
    system = hf.System("oja-mca", hf.Gaussian([2, 1]))
    starts = np.random.default_rng(0).uniform(-0.5, 0.5, (9, 2))
    calm = system.dct(1, start=starts, points=21)
    starts[4] = 0, 2
    run = system.dct(1, start=starts, points=21)
    assert run.status[4] == "diverged"
    assert run.t[4] == pytest.approx(np.minimum(np.linspace(0, 1, 21), np.log(4 / 3) / 2), abs=1e-7)
    assert np.isfinite(run.z).all()
    assert np.array_equal(np.delete(run.z, 4, axis=0), np.delete(calm.z, 4, axis=0))


@pytest.mark.parametrize("runs", [5, 400])
def test_runs_on_a_cycle_have_its_period(runs):
    starts = np.random.default_rng(0).uniform(-2, 2, (runs, 2))
    starts[2] = 0
    run = hf.System(HOPF).dct(30, start=starts)
    assert run.statuses == {"stalled": 1, "oscillating": runs - 1}
    assert np.delete(run.period, 2) == pytest.approx(np.pi, rel=1e-6)


def test_runs_still_on_their_way_to_a_cycle_are_not_taken_for_a_torus():
    system, starts = hf.System(HOPF), np.array([[0.9, 0], [0, 1.1]])
    assert (
        system.dct(1, start=starts).statuses == {system.dct(1, start=starts[0]).status: 2} == {"running": 2}
    )


@pytest.mark.parametrize(("runs", "by_solve_ivp"), [(2, 2), (12, 0)])
def test_stiff_lanes_are_finished_by_implicit_solvers(runs, by_solve_ivp, monkeypatch):
    calls, solve_one = [], paths.solve_one
    monkeypatch.setattr(paths, "solve_one", lambda *work: calls.append(work) or solve_one(*work))
    source = rotated([1e7, 2, 1])
    run = hf.System("dw = ones(n) - Q @ w", source).dct(20, runs=runs, points=6)
    rest, basis = np.linalg.solve(source.Q, np.ones(3)), source.eigenvectors
    exact = (
        rest
        + (np.exp(-source.eigenvalues * run.t[..., None]) * ((run.first - rest) @ basis)[:, None]) @ basis.T
    )
    assert len(calls) == by_solve_ivp
    assert np.abs(run["w"] - exact).max() < 1e-6
    assert run.statuses == {"converged": runs}


def test_stiff_lanes_escape_on_time_and_leave_a_saddle():
    rule = "u: scalar\nv: scalar\ndu = u * u\ndv = 1e8 * (u - v)"
    starts = np.column_stack([[0.5, 0.25, 0.2, -1, -2], np.zeros(5)])
    run = hf.System(rule).dct(10, start=starts, points=2)
    assert run.t[:, -1] == pytest.approx([2, 4, 5, 10, 10], rel=1e-6)
    assert run.escaped.tolist() == [True] * 3 + [False] * 2

    rule = "u: scalar\nv: scalar\ndu = u * (1 - u * u)\ndv = 1e8 * (1 + u - v)"
    run = hf.System(rule).dct(200, start=np.column_stack([[1e-20, -1e-20, 0.5, -0.5], np.ones(4)]), points=2)
    assert run.state["u"] == pytest.approx([1, -1, 1, -1])


@pytest.mark.parametrize("form", ["ddt", "sdt"])
def test_memory_does_not_grow_with_the_steps(form):
    def peak(steps):
        tracemalloc.start()
        getattr(hf.System("oja", hf.Gaussian([2, 1])), form)("0.01 + 0 / k", steps, runs=32, points=5)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)
    assert peak(200_000) < 32 * 200_000 * 8 / 5


@pytest.mark.parametrize("form", ["dct", "ddt"])
def test_with_no_length_given_stragglers_get_the_time_that_they_need(form):
    starts = np.tile([0.6, 0.3], (9, 1))
    starts[1, 0] = 1e-30
    assert getattr(hf.System("oja", hf.Gaussian([2, 1])), form)(start=starts).statuses == {"converged": 9}


def test_copies_of_one_run_are_called_so():
    system = hf.System("oja", hf.Gaussian([2, 1]))
    assert "copies of one run" in system.dct(1, start=[1, 2], runs=3).notes[0]
    assert not system.dct(1, runs=3).notes
    assert not system.sdt(0.01, 5, start=[1, 2], runs=3).notes


def test_a_large_ensemble_stores_its_ends_and_says_so():
    run = hf.System("oja", hf.Gaussian([2, 1])).dct(40, runs=5000)
    assert run.z.shape == (5000, 2, 2)
    assert "points" in run.notes[0]
    assert run.statuses == {"converged": 5000}
    assert run.learned.all()
