"""Newton's method and the verdict, where a sign test on eigenvalues would go wrong."""

import numpy as np
import pytest

import hebbflow as hf
from hebbflow.dynamics.points.newton import newton
from hebbflow.dynamics.points.verdict import judge, map_rate

ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]


def rotated(spectrum):
    return hf.Gaussian(ROTATION * spectrum @ ROTATION.T)


def planar(du, dv):
    return hf.System(f"u: scalar\nv: scalar\ndu = {du}\ndv = {dv}")


@pytest.mark.parametrize("name", ["ojan", "luo", "exin"])
def test_newton_lands_on_a_line_nearby_and_not_at_the_origin(name):
    root = newton(hf.System(name, hf.Gaussian([3, 2, 1])), np.array([0.02, -0.03, 2.0]))
    assert root.converged
    assert abs(root.z[2] - 2) < 0.036  # it moves along the line by less than it was off it
    assert np.abs(root.z[:2]).max() < 1e-12


def test_newton_on_a_batch_marks_the_cells_without_a_root():
    p = np.array([-1, -1e-9, 1e-9, 4, 1e12])
    root = newton(
        hf.System("u: scalar\ndu = p - u**2", params={"p": 1}).vary({"p": p}), np.array([[1.0]] * 4 + [[4e5]])
    )
    assert root.converged.tolist() == [False, False, True, True, True]
    assert root.z[2:, 0] == pytest.approx(np.sqrt(p[2:]), rel=1e-10)


def test_values_that_are_not_finite_are_no_fixed_points():
    system, z = (
        hf.System("ojan", hf.Gaussian([2, 1])),
        np.array([[0, 0], [np.nan, 1], [1e200, 1e200], [0, 1]]),
    )
    assert newton(system, z).converged.tolist() == [False, False, False, True]
    assert judge(system, z).stability.tolist() == ["marginal", "marginal", "marginal", "stable"]


@pytest.mark.parametrize(
    ("du", "dv", "guess", "stability", "dimension"),
    [
        ("-u**3", "-v", [0.3, 0.1], "marginal", 0),
        ("-u**5", "-v", [0.3, 0.1], "marginal", 0),
        ("2*u - 1 - u**2", "-v", [1.2, 0.1], "marginal", 0),  # a fold, approached from its stable side
        ("1 - 3*u + 3*u**2 - u**3", "-v", [1.2, 0.1], "marginal", 0),
        ("1e-10 - (u - 1)**2", "-v", [1.2, 0.1], "stable", 0),
        ("v", "-u", [0.2, 0.1], "marginal", 0),
        ("v - u", "v - u - u**3", [0, 0], "marginal", 0),  # a Jordan block at 0
        ("u*(1 - u**2 - v**2)", "v*(1 - u**2 - v**2)", [0.9, 0.3], "stable", 1),
        ("0*u", "-v**3", [1, 0], "marginal", 1),  # a kernel of 2 holds a set of 1
        ("u*v", "u*v", [0, 0], "marginal", 1),  # two lines cross
        ("(u - 100) * (1 - (u - 100)**2 - v**2)", "v * (1 - (u - 100)**2 - v**2)", [101, 0], "stable", 1),
        ("1 - u", "1e-9*(1 - v)", [0.9, 0.9], "stable", 0),
        ("1e9 - u", "1e-9 - v", [1, 1], "stable", 0),
    ],
)
def test_degenerate_points_are_not_sets(du, dv, guess, stability, dimension):
    system = planar(du, dv)
    root = newton(system, np.array(guess, dtype=float))
    verdict = judge(system, root.z)
    assert (root.converged, verdict.stability, verdict.dimension) == (True, stability, dimension)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize(
    ("name", "dimension"),
    [("apex", 0), ("yuille", 0), ("subspace", 1), ("similarity-matching", 1), ("luo", 1)],
)
def test_the_scale_of_Q_does_not_matter(name, dimension, scale):
    solutions = hf.System(name, rotated(scale * np.array([3, 2, 1]))).learned_solutions()
    verdict = solutions.best()[1]
    assert (len(solutions.z), verdict.stability, verdict.dimension) == (1, "stable", dimension)


@pytest.mark.parametrize(
    ("name", "m", "dimension"), [("gha", 13, 0), ("subspace", 4, 6), ("similarity-matching", 3, 3)]
)
def test_slow_directions_on_wine_are_not_zeros(name, m, dimension):
    wine = hf.Samples.read("wine")
    system = hf.System(name, wine, m=m)
    z, verdict = system.learned_solutions().best()
    assert (verdict.stability, verdict.dimension) == ("stable", dimension)
    if name == "gha":
        assert -verdict.growth == pytest.approx(wine.eigenvalues[-1], rel=1e-6)
        assert newton(system, z + 1e-5 * np.cos(np.arange(len(z)))).z == pytest.approx(z, abs=1e-8)


@pytest.mark.parametrize("name", ["krasulina", "ojan", "exin", "luo"])
def test_a_field_that_is_only_rounding_has_every_state_fixed(name):
    verdict = hf.System(name, rotated(np.full(3, 2.0))).learned_solutions().best()[1]
    assert (verdict.stability, verdict.dimension) == ("marginal", 3)


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1], [2, 1, 0]])
def test_a_sharply_bent_set_keeps_its_dimension(order):
    # W = V L R and M = R' L R for any rotation R, and L spans four decades.
    spectrum = hf.Samples.read("wine").eigenvalues
    system = hf.System("similarity-matching", hf.Gaussian(spectrum), m=3)
    z = system.coordinates({"W": np.eye(13)[:, order] * spectrum[order], "M": np.diag(spectrum[order])})
    verdict = judge(system, z)
    assert (verdict.stability, verdict.dimension) == ("stable", 3)


def test_whitening_on_wine_leaves_a_rotation_free():
    wine = hf.Samples.read("wine")
    system = hf.System("W: matrix(n, n)\ny = W @ x\ndW = (eye(n) - y @ y.T) @ W", wine)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(13, 13)))[0]
    verdict = judge(system, (turn @ (wine.eigenvectors / np.sqrt(wine.eigenvalues)).T).ravel())
    assert (verdict.stability, verdict.dimension) == ("stable", 13 * 12 // 2)


def test_a_pole_is_no_fixed_point():
    system = hf.System("foldiak", rotated([3, 0, 0]))
    W = np.outer(system.source.eigenvectors[:, 0], [1, 1 + 1e-8])
    root = newton(system, system.coordinates({"W": W, "L": (1e-8 - 1) * (1 - np.eye(2))}))
    assert not root.converged or np.abs(system.field(root.z)).max() < 1e-6


def test_a_set_along_a_defective_zero():
    system, c = hf.System("foldiak", rotated([3, 2, 1])), np.linspace(1.5, 20, 50)
    v = system.source.eigenvectors[:, 0]
    z = np.array([np.r_[np.outer(v, [1, each]).ravel(), -each] for each in c])
    assert (judge(system, z).dimension == 1).all()


def test_the_map_flips_at_its_limit():
    verdict = judge(
        hf.System("oja", hf.Gaussian([3, 2, 1])), np.eye(3)[0], np.array([1e-20, 0.333, 1 / 3, 0.334])
    )
    assert verdict.stability.tolist() == ["stable", "stable", "marginal", "unstable"]
    assert verdict.multipliers[1] == pytest.approx(1 - 0.333 * np.array([1, 2, 6]))
    assert verdict.growth[3] == pytest.approx(np.log(6 * 0.334 - 1))


def test_a_rate_may_use_the_state_but_not_the_step():
    system, z = hf.System("ojan-adaptive", hf.Gaussian([5, 2, 1])), np.array([[0, 0, 1.0], [0, 0, 4.0]])
    rate = map_rate(system, None, z, np.eye(3)[0])
    assert rate == pytest.approx([1, 0.25])
    assert judge(system, z, rate).stability.tolist() == ["unstable", "stable"]
    with pytest.raises(hf.HebbflowError, match="step k"):
        map_rate(system, "1/k", z)


def large(rule, m, n=300):
    system = hf.System(rule, hf.Gaussian(1 / np.arange(1, n + 1)), m=m)
    system.jacobian = None  # so that forming it fails
    return system


@pytest.mark.parametrize(
    ("name", "dimension", "rate"), [("gha", 0, 1 / 4 - 1 / 5), ("subspace", 6, 1 / 4 - 1 / 5)]
)
def test_a_large_system_needs_no_jacobian(name, dimension, rate):
    system, z = large(name, 4), np.eye(300, 4).ravel()
    root = newton(system, z + 1e-4 * np.cos(np.arange(len(z))))
    verdict = judge(system, root.z)
    assert (root.converged, verdict.stability, verdict.dimension) == (True, "stable", dimension)
    assert verdict.growth == pytest.approx(-rate)
    assert verdict.at_rate(np.array([0.99, 1.01])).stability.tolist() == ["stable", "unstable"]
    assert judge(system, np.eye(300, 4, -1).ravel()).growth == pytest.approx(1 - 1 / 5)


def test_a_large_system_without_blocks_has_the_ends_of_its_spectrum():
    rule = "A = diag(1 / (1 + arange(n)))\ndW = A @ W - W @ triu(W.T @ A @ W)"
    spread = np.random.default_rng(0).normal(size=(300, 300))
    system = hf.System(rule, hf.Gaussian(spread @ spread.T), m=3)
    verdict = judge(system, np.eye(300, 3).ravel())
    assert (verdict.stability, verdict.growth) == ("stable", pytest.approx(1 / 4 - 1 / 3))
    assert verdict.at_rate(np.array([0.99, 1.01])).stability.tolist() == ["stable", "unstable"]
