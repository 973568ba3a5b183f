"""The list of all fixed points, and its command."""

import collections

import numpy as np
import pytest

import hebbflow as hf
from hebbflow.dynamics.points.census import Census
from hebbflow.dynamics.points.symmetry import Mirrors

INPUT = hf.Gaussian([3, 2, 1])
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]


def tally(points):
    return dict(collections.Counter((point.stability, point.dimension) for point in points))


@pytest.mark.parametrize(("scale", "turn"), [(1, np.eye(3)), (1e-9, ROTATION), (1e9, ROTATION)])
def test_subspace_has_the_origin_and_nine_circles(scale, turn):
    points = hf.System("subspace", hf.Gaussian(scale * turn * [3, 2, 1] @ turn.T), m=2).fixed_points()
    assert tally(points) == {("stable", 1): 2, ("unstable", 1): 7, ("unstable", 0): 1}
    assert sorted(map(len, points.groups)) == [1, 1, 1, 1, 2, 2, 2]


def test_larger_sets_are_listed_once():
    # W is a rotation or a reflection (two sets), has rank 2 (three) or 1 (three), or is 0.
    points = hf.System("subspace", INPUT, m=3).fixed_points(starts=20)
    assert tally(points) == {("stable", 3): 2, ("unstable", 3): 3, ("unstable", 2): 3, ("unstable", 0): 1}


def test_ties_and_zero_eigenvalues_make_sets():
    points = hf.System("oja", hf.Gaussian(ROTATION * [2, 2, 0] @ ROTATION.T)).fixed_points()
    assert tally(points) == {("stable", 1): 1, ("unstable", 1): 1}


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_saddles_and_the_origin(scale):
    points = hf.System("yuille", hf.Gaussian(scale * np.array([3, 2, 1]))).fixed_points()
    assert sorted(point.z @ point.z / scale for point in points) == pytest.approx([0, 1, 1, 2, 2, 3, 3])
    assert points.counts == {"stable": 2, "unstable": 5}


def test_multiple_roots_are_listed_once_and_exactly():
    points = hf.System("gha", hf.Samples.read("iris"), m=2).fixed_points()
    # Each unit is 0 or has one of 8 directions, and the two are not on one eigenvector.
    assert tally(points) == {("stable", 0): 4, ("unstable", 0): 9 * 9 - 16 - 4}
    lengths = np.array([np.linalg.norm(point.state["W"], axis=0) for point in points])
    assert np.abs(lengths - np.round(lengths)).max() < 1e-12


def test_a_triple_root_is_exact_from_any_guess():
    # (v1, d v1) has a residual of d^3, so Newton's method alone stops near d = 1e-5, and on wine near 1e-3.
    for data, k in ("iris", 0), ("wine", 12):
        system = hf.System("gha", hf.Samples.read(data), m=2)
        v = system.source.eigenvectors[:, k]
        census = Census(system, Mirrors.of(system, system.start(), None))
        census.add(np.outer(v, [1, 0.3]).reshape(1, -1))
        (place,) = census.places
        assert place.dimension == 0
        assert place.z == pytest.approx(np.outer(v, [1, 0]).ravel(), abs=1e-8)


def test_copies_by_sign_need_the_rate_to_be_even_too():
    points = hf.System("oja", hf.Gaussian([2, 1])).fixed_points(eta="0.4 + 0.2 * w[0]")
    assert [point.z.tolist() for point in points if point.stability == "stable"] == [[-1, 0]]


def test_a_rate_that_uses_the_start_takes_the_systems():
    # The multiplier across the line is 1 - |w0| / |w| (l1 - l2).
    system = hf.System("ojan-adaptive", hf.Gaussian([2, 1]), params={"w": [3, 4]})
    line = system.fixed_points(form="ddt")[0]
    clear = line.member_stability != "marginal"
    assert ((line.member_stability == "stable") == (np.linalg.norm(line.members, axis=1) > 2.5))[clear].all()


def test_a_line_under_the_map_is_mixed():
    system = hf.System("luo", INPUT)
    assert tally(system.fixed_points())["stable", 1] == 1
    (line,) = (point for point in system.fixed_points(form="ddt", eta=0.2) if point.stability == "mixed")
    norms = np.linalg.norm(line.members, axis=1)
    assert ((line.member_stability == "stable") == (norms**2 < 5)).all()
    assert line.multipliers.real.min() == pytest.approx(1 - 0.4 * line.z @ line.z)


def test_stability_varies_round_a_circle():
    rule = "u: scalar\nv: scalar\ng = (1 - u**2 - v**2) * (2 * u + 1)\ndu = g * u\ndv = g * v"
    circle = [p for p in hf.System(rule).fixed_points() if np.abs(p.members).max() < 1.01 and p.dimension]
    assert [point.stability for point in circle] == ["mixed"]


def test_a_second_unit_can_copy_the_first():
    points = hf.System("apex-sanger", hf.Gaussian([5, 2])).fixed_points()
    stable = [point.state for point in points if point.stability == "stable"]
    assert len(stable) == 4
    for state in stable:
        assert np.abs(state["W"]) == pytest.approx(np.array([[1, np.sqrt(2)], [0, 0]]))
        assert abs(state["L"][1, 0]) == pytest.approx(np.sqrt(0.5))


def test_a_singular_inverse_is_no_fixed_point():
    points = hf.System("similarity-matching", hf.Gaussian([3, 2])).fixed_points(starts=60)
    assert tally(points) == {("stable", 1): 2}


def test_a_kink_is_not_judged_by_one_side():
    points = hf.System("u: scalar\ndu = 2 * maximum(u, 0) - u").fixed_points()
    assert tally(points) == {("marginal", 0): 1}
    assert "no derivative" in " ".join(points.notes)


def test_it_says_why_the_list_may_be_incomplete():
    assert not hf.System("oja", INPUT).fixed_points().doubts
    assert "no random start" in hf.System("oja", INPUT).fixed_points(starts=0).notes[0]
    square = "W: matrix(n, n); M: symmetric(n) = eye(n); y = inv(M) @ W.T @ x; dW = x @ y.T - W"
    bent = hf.System(f"{square}; dM = y @ y.T - M", hf.Gaussian([1e5, 1])).fixed_points(
        start={"W": np.diag([1e5, 1]), "M": np.diag([1e5, 1])}, starts=0
    )
    assert "bend too sharply" in bent.notes[0]
    many = hf.System("gha", hf.Gaussian(np.arange(12.0, 0, -1)), m=5).fixed_points()
    assert "ways to put units on eigenvectors" in many.notes[0]
    assert many.counts["stable"] == 2**5


def test_sets_that_rotations_sweep_out_are_listed_once():
    # Three eigenvectors give W = V L R and M = R'L R, with R a rotation or a reflection: two sets.
    points = hf.System("similarity-matching", hf.Gaussian([1e5, 170, 9, 0.04]), m=3).fixed_points(starts=8)
    assert points.counts["stable"] == 2
    assert {point.dimension for point in points} == {3}
    sides = collections.defaultdict(list)
    for W in (point.state["W"] for point in points):
        used = np.linalg.norm(W, axis=1) > 1e-3
        sides[tuple(used)].append(np.sign(np.linalg.det(W[used])))
    assert all(sorted(signs) == [-1, 1] for signs in sides.values())


@pytest.mark.parametrize(
    ("rule", "scale"), [("nonlinear-pca", 1e-9), ("nonlinear-pca", 1e-13), ("nonlinear-pca-tanh", 1e-13)]
)
def test_a_faint_term_makes_no_false_sets_or_copies(rule, scale):
    points = hf.System(rule, hf.Gaussian(scale * np.array([3, 2, 1]))).fixed_points(starts=40, rng=1)
    assert not any(point.dimension for point in points)
    assert "too faint" in points.to_dict()["notes"][0]
    # Where the subspace rule has circles, the points are at multiples of 45 degrees.
    near = np.array([point.z for point in points if np.abs(point.z).max() < 2])
    assert np.abs(np.abs(near)[..., None] - np.sqrt([0, 0.5, 1])).min(-1).max() < 1e-4
    assert len(np.unique(near.round(2) + 0, axis=0)) == len(near)


@pytest.mark.parametrize("rule", ["nonlinear-pca", "nonlinear-pca-tanh"])
def test_a_faint_term_is_seen_within_a_mean_over_samples(rule):
    rows = 1e-6 * np.random.default_rng(0).normal(size=(20, 2)) * [2, 1]
    points = hf.System(rule, hf.Samples(rows), m=2).fixed_points(starts=0)
    assert not any(point.dimension for point in points)
    assert "too faint" in points.notes[0]


@pytest.mark.parametrize("rule", ["nonlinear-pca-tanh", "dw = Q @ w / (norm(w) + 1e-14) - w"])
def test_a_guard_is_no_faint_term(rule):
    points = hf.System(rule, hf.Gaussian([2, 2, 1]), m=1).fixed_points(starts=20)
    assert tally(points)["stable", 1] == 1


def test_a_narrow_smooth_rise_is_no_pole():
    # tanh is all but a step here. With one unit silent, the other has length sqrt(pi l / 2).
    spectrum = 1e9 * np.array([3, 2, 1])
    points = hf.System("nonlinear-pca-tanh", hf.Gaussian(spectrum)).fixed_points(starts=0)
    silent = [point for point in points if np.count_nonzero(point.z) == 1]
    assert tally(silent) == {("unstable", 0): 12}
    assert sorted(p.z @ p.z for p in silent) == pytest.approx(np.repeat(np.pi * spectrum[::-1] / 2, 4))


def test_what_may_be_a_pole_is_not_left_out_in_silence():
    points = hf.System("nonlinear-pca-tanh", hf.Gaussian([2e20, 1e20])).fixed_points(starts=0)
    assert "too steep" in points.notes[0]


def test_the_command(cli, tmp_path):
    arguments = ["fixed-points", "oja", "--spectrum", "2,1"]
    listed = cli(*arguments, "--json", "--plot", tmp_path / "s.png", "--out", tmp_path / "p.csv").json
    first = listed["fixed_points"][0]
    assert (first["state"], first["stability"], first["dimension"]) == ({"w": [1, 0]}, "stable", 0)
    assert first["eigenvalues"] == [[-1, 0], [-4, 0]]
    assert len((tmp_path / "p.csv").read_text().splitlines()) == 6
    assert (tmp_path / "s.png").stat().st_size
    assert cli(*arguments, "--eta", "0.6", "--json").json["counts"] == {"unstable": 5}
    assert cli(*arguments, "--starts", "7", "--json").json["starts"]["at random"] == 7
    cli(*arguments, "--out", tmp_path / "p.npz")
    with np.load(tmp_path / "p.npz") as saved:
        assert (saved["w"][0].tolist(), saved["point.eigenvalues"][0].tolist()) == ([1, 0], [-1, -4])
    assert "w = v1" in cli(*arguments).out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--form", "sdt"], "never rests"),
        (["--form", "ddt"], "give eta"),
        (["--form", "dct", "--eta", "0.1"], "has no rate"),
        (["--eta", "1/k"], "step k"),
        (["--starts", "-1"], "whole number"),
    ],
)
def test_refusals(cli, options, words):
    finished = cli("fixed-points", "oja", "--spectrum", "2,1", *options)
    assert finished.code == 2
    assert words in finished.err
