"""Every rule of the catalogue, and rules from outside it, through the search and the portrait."""

import collections
import itertools

import numpy as np
import pytest

import hebbflow as hf

NAMES = list(hf.catalogue())
HAVE_A_SCALE = {"nonlinear-pca", "nonlinear-pca-tanh", "oja-plus"}  # their parameters are in Q's units


def rotated(spectrum, scale=1.0):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(len(spectrum),) * 2))[0]
    return hf.Gaussian(scale * turn * spectrum @ turn.T)


def tally(points):
    return dict(collections.Counter((point.stability, point.dimension) for point in points))


def scalars(**updates):
    lines = [f"{name}: scalar" for name in updates] + [f"d{name} = {text}" for name, text in updates.items()]
    return hf.System("\n".join(lines))


@pytest.mark.parametrize(("name", "scale"), list(zip(NAMES, itertools.cycle([1e-9, 1e9]))))
def test_rotating_and_scaling_Q_changes_nothing(name, scale):
    plain = hf.System(name, hf.Gaussian([1.5, 1]))
    other = hf.System(name, rotated([1.5, 1], 1 if name in HAVE_A_SCALE else scale))
    points = plain.fixed_points(starts=8)
    assert max(np.abs(plain.field(point.z)).max() for point in points) < 1e-11
    attracting = [point for point in points if point.stability == "stable"]
    assert tally(p for p in other.fixed_points(starts=8) if p.stability == "stable") == tally(attracting)
    marked = other.portrait(starts=0).fixed_points
    assert marked
    assert {p.dimension for p in marked if p.stability == "stable"} == {p.dimension for p in attracting}


@pytest.mark.parametrize(
    ("name", "spectrum", "m", "expected"),
    [
        # With one input there is no direction to turn in, and these fields are only rounding.
        ("krasulina", [2], 1, {("marginal", 1): 1}),
        ("exin", [2], 1, {("marginal", 1): 1}),
        ("oja-plus", [1, 1], 1, {("marginal", 2): 1}),
        ("gha", [2], 1, {("stable", 0): 2, ("unstable", 0): 1}),
        # Each unit is 0 or on an eigenvector of its own: 1 + 3 * 6 + 3 * 24 + 48 ways.
        ("gha", [3, 2, 1], 3, {("stable", 0): 8, ("unstable", 0): 131}),
        # W = v1 u' + v3 c' with c at right angles to u, the same with v2, and v3 c' alone.
        ("subspace", [3, 2, 0], 2, {("stable", 1): 2, ("unstable", 2): 3}),
        ("ojan", [3, 1, 1], 1, {("stable", 2): 1, ("unstable", 1): 1}),
        ("douglas", [3, 2, 0], 1, {("stable", 1): 1, ("unstable", 0): 4}),
        # dw = -theta Q w and theta tends to w'Qw, so w dies away as a cube.
        ("bcm", [2, 1], 1, {("marginal", 0): 1}),
        # Unit 2 is silent along W = (v, c v), L = -c. So is unit 1, and W = 0 leaves L free.
        ("apex", [2, 1], 2, {("stable", 0): 4, ("unstable", 0): 8, ("unstable", 1): 5}),
        ("foldiak", [2, 1], 2, {("stable", 1): 2, ("unstable", 1): 9}),
    ],
)
def test_edges_ties_and_zeros(name, spectrum, m, expected):
    system = hf.System(name, rotated(spectrum), m=m)
    assert tally(system.fixed_points(starts=40)) == expected


def test_a_flat_set_with_more_dimensions_than_walks_is_listed_once():
    # Both units may lie anywhere among 9 directions that have no variance.
    points = hf.System("gha", hf.Gaussian([2, 1] + [0] * 9), m=2).fixed_points(starts=0)
    assert tally(points)["unstable", 18] == 1


def test_weight_decay_leaves_the_eigenvectors_above_it():
    rule = "y = w.T @ x\ndw = y * x - w / 2 - y**2 * w"
    points = hf.System(rule, rotated([3, 2, 0.2])).fixed_points()
    assert [point.z @ point.z for point in points] == pytest.approx([5 / 6, 5 / 6, 3 / 4, 3 / 4, 0])
    assert points.counts == {"stable": 2, "unstable": 3}


def test_ica_rests_on_the_sources():
    sources = np.array(list(itertools.product([-1.0, 1.0], repeat=2)))
    mixing = np.array([[2, 1], [0.5, 1]])
    rule = "B: matrix(n, n)\ny = B @ x\ndB = (eye(n) - y**3 @ y.T) @ B"
    points = hf.System(rule, hf.Samples(sources @ mixing.T)).fixed_points(starts=40)
    unmixed = {tuple(np.round(p.state["B"] @ mixing, 9).ravel()) for p in points if p.stability == "stable"}
    signs = list(itertools.product([-1, 1], repeat=2))
    assert unmixed == {(a, 0, 0, b) for a, b in signs} | {(0, a, b, 0) for a, b in signs}


@pytest.mark.parametrize("scale", [1, 1e9])
def test_a_coupled_eigenvalue_rule(scale):
    rule = "l: scalar\ny = w.T @ x\ndw = (y * x - y**2 * w) / l\ndl = y**2 - l * (w.T @ w)"
    points = hf.System(rule, rotated([3, 2], scale)).fixed_points(starts=40)
    assert tally(points) == {
        ("stable", 0): 2,
        ("unstable", 0): 2,
        ("mixed", 1): 1,
    }  # w = 0 attracts for l < 0
    assert points.describe(points[0]) == f"l = {3 * scale:g}, w = v1"


def test_whitening_has_every_square_root_of_Q():
    source = rotated([4, 2, 1])
    points = hf.System("M: symmetric(n)\ny = inv(M) @ x\ndM = y @ y.T - eye(n)", source).fixed_points()
    assert points.counts == {"stable": 1, "unstable": 7}
    assert np.linalg.eigvalsh(points[0].state["M"]).min() > 0
    for point in points:
        assert point.state["M"] @ point.state["M"] == pytest.approx(source.Q)


def test_an_autoencoder_has_two_hyperbolas_an_eigenvector():
    rule = "A: matrix(m, n)\nB: matrix(n, m)\ny = A @ x\ne = x - B @ y\ndA = B.T @ e @ x.T\ndB = e @ y.T"
    points = hf.System(rule, rotated([3, 2]), m=1).fixed_points(starts=40)
    assert tally(points) == {("stable", 1): 2, ("unstable", 1): 2, ("unstable", 0): 1}


def test_bcm_answers_to_one_pattern():
    # It may answer to any k of the 3 patterns, with y = 3 / k.
    patterns = np.array([[1, 0.3, 0], [0.2, 1, 0.1], [0, 0.4, 1]])
    points = hf.System("bcm", hf.Samples(patterns)).fixed_points()
    answers = {tuple(np.round(patterns @ point.state["w"], 9)): point.stability for point in points}
    assert answers == {
        tuple(3 * np.array(chosen) / max(sum(chosen), 1)): ["marginal", "stable", "unstable"][
            min(sum(chosen), 2)
        ]
        for chosen in itertools.product([0, 1], repeat=3)
    }


def test_lorenz():
    points = scalars(a="10 * (b - a)", b="a * (28 - c) - b", c="a * b - 8 / 3 * c").fixed_points()
    r = np.sqrt(72)
    assert np.array(sorted(point.z.tolist() for point in points)) == pytest.approx(
        np.array([[-r, -r, 27], [0, 0, 0], [r, r, 27]])
    )
    assert points.counts == {"unstable": 3}


@pytest.mark.parametrize(
    ("updates", "expected"),
    [
        ({"u": "-2 * u * v", "v": "2 * u * v - v"}, {("mixed", 1): 1}),  # an epidemic
        ({"u": "u - u * v", "v": "u * v - v"}, {("marginal", 0): 1, ("unstable", 0): 1}),  # a centre
        ({"u": "(u - 1000) * (u - 1001) * (u + 5)"}, {("stable", 0): 1, ("unstable", 0): 2}),
        ({"u": "sqrt(u) - u"}, {("stable", 0): 1, ("marginal", 0): 1}),
        ({"u": "(u - 1) * (2 - u)", "v": "0 * v"}, {("stable", 1): 1, ("unstable", 1): 1}),  # parallel lines
        ({"u": "1", "v": "1 + v**2"}, {}),
    ],
)
def test_systems_without_an_input(updates, expected):
    assert tally(scalars(**updates).fixed_points()) == expected
