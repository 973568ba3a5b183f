"""Per-sample runs about their average, against variances that are known."""

import numpy as np
import pandas
import pytest

import hebbflow as hf
from hebbflow.figures import figure

OJA = hf.System("oja", hf.Gaussian([3, 2, 1]))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_ojas_stationary_variance(scale):
    basis, spectrum = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0], np.array([3, 2, 1])
    system = hf.System("oja", hf.Gaussian(scale * (basis * spectrum @ basis.T)))
    found = system.spread(0.002 / scale, time=20 / scale, runs=200).stationary
    known = 0.002 * 3 * spectrum[1:] / (2 * (3 - spectrum[1:]))
    assert found.labels == ("v1' w", "v2' w", "v3' w")
    assert found.small_rate == pytest.approx([0, *known], rel=1e-8)
    assert (np.abs(found.measured[1:] - known) < 4 * found.error[1:]).all()
    assert (found.error[1:] < 0.06 * known).all()


def test_the_prediction_is_exact_for_a_linear_rule_at_a_large_rate():
    rows = np.array([[1.0], [3.0], [8.0]])
    found = hf.System("center = False\ndw = x - w", hf.Samples(rows)).spread(0.5, 300, runs=1000).stationary
    assert found.small_rate == pytest.approx([0.5 * rows.var() / 2])
    assert found.predicted == pytest.approx([0.5 * rows.var() / (2 - 0.5)])
    assert found.measured == pytest.approx(found.predicted, rel=0.04)


def test_across_a_set_of_fixed_points():
    result = hf.System("ojan", hf.Gaussian([3, 2, 1])).spread(0.002, time=20, runs=100)
    assert result.stationary.measured[:2] == pytest.approx(result.stationary.predicted[:2], rel=0.2)
    assert any("along a set" in note for note in result.notes)


def test_the_band_holds_the_average_and_narrows_as_the_root_of_the_rate():
    coarse, fine = (OJA.spread(eta, time=8, runs=300, start=[0.3, 0.3, 0.3]) for eta in (0.004, 0.001))
    band = fine.band()
    b = 0.3 * np.exp(np.outer(band.t, [3, 2, 1]))
    assert band.average == pytest.approx(b / np.sqrt(0.73 + (b**2).sum(axis=1, keepdims=True)), abs=1e-7)
    assert fine.coverage > 0.95
    widths = [(each.high - each.low)[-50:, 2].mean() for each in (coarse.band(), band)]
    assert widths[0] / widths[1] == pytest.approx(2, rel=0.1)
    assert fine.band("w.T @ Q @ w").average[-1] == pytest.approx([3])
    assert fine.band("direction_cosine").low[-1] > 0.99


@pytest.mark.parametrize(
    ("rule", "options", "reason"),
    [
        ("oja", {"eta": "0.1 / k", "steps": 100}, "changes with the step"),
        ("oja", {"eta": 0.9, "steps": 500}, "diverged"),
        ("hebb", {"eta": 0.01, "steps": 100}, "no stable point"),
    ],
)
def test_it_says_why_there_is_no_stationary_spread(rule, options, reason):
    result = hf.System(rule, hf.Gaussian([3, 2, 1])).spread(runs=20, **options)
    assert result.stationary is None
    assert reason in " ".join(result.notes)
    assert figure(result).axes[0].lines
    with pytest.raises(hf.HebbflowError, match=reason):
        figure(result, view="stationary")


def test_a_full_basis_is_a_fixed_point_of_every_sample():
    result = hf.System("subspace", hf.Gaussian([2, 1])).spread(0.01, time=30, runs=20)
    assert not result.stationary.predicted.any()
    assert result.stationary.measured.max() < 1e-12
    assert "noise vanishes" in " ".join(result.notes)


def test_short_runs_are_not_passed_off_as_stationary():
    assert "too short" in " ".join(OJA.spread(0.002, time=2, runs=20).notes)


def test_the_command(cli, tmp_path):
    command = "spread", "oja", "--spectrum", "2,1", "--eta", 0.01, "--time", 15, "--runs", 30
    files = "--plot", tmp_path / "s.svg", "--view", "stationary", "--out", tmp_path / "s.csv"
    found = cli(*command, *files, "--json").json
    assert (found["runs"], found["k"]) == (30, 1500)
    assert found["stationary"]["small_rate"] == pytest.approx([0, 0.01])
    assert abs(pandas.read_csv(tmp_path / "s.csv")["v1' w average"].iloc[-1]) == pytest.approx(1)
    assert "stationary variance" in (tmp_path / "s.svg").read_text()
    assert "give --plot" in cli(*command, "--view", "band").err
    assert "no SDT form" in cli("spread", "dw = Q @ w - w", "--spectrum", "2,1").err
