"""The learned solutions of rules with extra states, on grids, and of rules outside the catalogue."""

import numpy as np
import pytest

import hebbflow as hf

INPUT = hf.Gaussian([3, 2, 1])
PCA = 'learns = "principal components"\n'
# A second state keeps the same equations from being solved as polynomials.
WITH_STATE = (
    PCA + "s: scalar\nds = 1 - s\ny = W.T @ x\ndW = s * x @ y.T - W @ y @ (alpha1 * y + alpha3 * y**3).T"
)


@pytest.mark.parametrize(("rule", "count"), [("nonlinear-pca", 200), (WITH_STATE, 24)])
def test_the_alpha_plane(rule, count):
    a1, a3 = np.linspace(-1, 4, count)[:, None], np.linspace(-0.5, 0.1, count)
    system = hf.System(rule, INPUT, params={"alpha1": 1, "alpha3": 0})
    solutions = system.vary({"alpha1": a1, "alpha3": a3}).learned_solutions()
    inside = (a1 > 0) & (a3 < 0) & (a1**2 > -36 * a3)
    assert (solutions.exists.sum(0) == np.where(inside, 4, a3 > 0)).all()
    assert (solutions.best()[1].stable == inside).all()


def test_both_sides_of_the_fold_however_close():
    a3 = -1 / 36 * np.array([1 + 1e-9, 1, 1 - 1e-9, 1e-8])
    solutions = hf.System("nonlinear-pca", INPUT, m=1).vary({"alpha3": a3}).learned_solutions()
    assert solutions.exists.sum(0).tolist() == [0, 1, 2, 2]
    d = (1 + np.sqrt(1 + 36 * a3[2:])) / 2
    assert solutions.z[:, 2:, 0] == pytest.approx(np.array([d, -9 * a3[2:] / d]) ** -0.5, rel=1e-9)
    verdict = solutions.best()[1]
    assert verdict.stability[1:].tolist() == ["marginal", "stable", "stable"]
    assert not verdict.dimension.any()


def test_the_norms_under_tanh():
    (state,) = hf.System("nonlinear-pca-tanh", INPUT).learned_solutions().states
    assert np.linalg.norm(state["W"], axis=0) == pytest.approx([2.2290166, 1.8708336], abs=1e-7)


def test_bounds_on_grids_with_extra_states():
    l1, p = np.linspace(2.1, 8, 23)[:, None], np.linspace(0.05, 3, 21)
    apex = hf.System("apex", INPUT).vary({"lambda1": l1, "mu": p}).learned_solutions()
    assert (apex.best()[1].stable == (p > (l1 - 2) / (l1 + 2))).all()
    matching = hf.System("similarity-matching", INPUT).vary({"lambda1": l1, "tau": p}).learned_solutions()
    assert (matching.best()[1].stable == (p < (l1**2 + 4) / (2 * (l1 - 2) ** 2))).all()


def test_a_rate_adds_axes_and_picks_among_solutions():
    rule = (
        PCA + "dw = Q @ w - w * (w.T @ Q @ w) / (w.T @ w) - w * (w.T @ w - 1) * (w.T @ w - 8) * (w.T @ w - 9)"
    )
    solutions = hf.System(rule, INPUT).learned_solutions()
    assert solutions.z[:, 0] == pytest.approx(np.sqrt([1, 8, 9]))
    z, verdict = solutions.best(np.array([0.01, 0.1]))  # the radial rates are -112, +112 and -144
    assert verdict.stability.tolist() == ["stable", "unstable"]
    assert z[:, 0] == pytest.approx([1, 1])


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_states_of_different_scales(scale):
    coupled = PCA + "l: scalar\ny = w.T @ x\ndw = (y * x - y**2 * w) / l\ndl = y**2 - l * (w.T @ w)"
    solutions = hf.System(coupled, hf.Gaussian(scale * np.array([3, 2, 1]))).learned_solutions()
    z, verdict = solutions.best()
    assert z / [scale, 1, 1, 1] == pytest.approx([3, 1, 0, 0])
    assert verdict.eigenvalues == pytest.approx([-1 / 3, -2 / 3, -1, -2])


def test_a_free_length_is_the_starts():
    autoencoder = (
        'learns = "principal subspace"\nA: matrix(m, n)\nB: matrix(n, m)\n'
        "y = A @ x\ne = x - B @ y\ndA = B.T @ e @ x.T\ndB = e @ y.T"
    )
    solutions = hf.System(autoencoder, INPUT).learned_solutions(start={"A": [[0, 2, 0], [0, 0, 4]]})
    (state,) = solutions.states
    assert state["A"] == pytest.approx(np.eye(2, 3) * [[2], [4]])
    assert state["B"] == pytest.approx(np.eye(3, 2) / [2, 4])
    assert solutions.best()[1].dimension == 4


def test_units_written_one_by_one():
    rule = PCA + (
        "a: vector(n)\nb: vector(n)\ny = [a.T @ x, b.T @ x]\n"
        "da = y[0] * (x - y[0] * a)\ndb = y[1] * (x - y[0] * a - y[1] * b)"
    )
    z, verdict = hf.System(rule, INPUT).learned_solutions().best()
    assert (z, verdict.stability) == (pytest.approx([1, 0, 0, 0, 1, 0]), "stable")


def test_a_solution_may_point_against_its_eigenvector():
    rule = PCA + "dw = Q @ w - w * (w.T @ Q @ w) / (w.T @ w) - w * (w[0] + 2)"
    assert hf.System(rule, INPUT).learned_solutions().z == pytest.approx(np.array([[-2, 0, 0]]))


def test_samples_bend_a_nonlinear_rules_solution_a_little():
    rows = np.random.default_rng(0).normal(size=(400, 3)) * [2, 1, 0.5]
    system = hf.System("nonlinear-pca-tanh", hf.Samples(rows), m=2)
    solutions = system.learned_solutions()
    assert np.abs(system.field(solutions.z[0])).max() < 1e-12
    assert "cosine" in solutions.notes[0]


def test_tanh_on_large_data_is_nearly_a_step():
    wine = hf.Samples.read("wine")
    (state,) = hf.System("nonlinear-pca-tanh", wine).learned_solutions().states
    # Then w = E[x y] / E|y|, whose length is l / E|v'x|.
    lengths = wine.eigenvalues[:2] / np.abs(wine.rows @ wine.eigenvectors[:, :2]).mean(0)
    assert np.linalg.norm(state["W"], axis=0) == pytest.approx(lengths, rel=1e-2)


@pytest.mark.parametrize("count", [4, 12])
def test_without_learns_it_is_where_the_flow_goes(count):
    p = np.linspace(-1, 1, count)
    solutions = hf.System("z: scalar = 1\np: scalar = 1\ndz = p - z**2").vary({"p": p}).learned_solutions()
    assert (solutions.exists[0] == (p > 0)).all()
    assert solutions.z[0, p > 0, 0] == pytest.approx(np.sqrt(p[p > 0]))


def test_the_result_reads_and_exports():
    solutions = hf.System("nonlinear-pca", INPUT).learned_solutions()
    assert [entry["stability"] for entry in solutions.to_dict()["solutions"]] == ["stable"] + ["unstable"] * 3
    assert "stable" in repr(solutions)
    assert solutions.arrays()["W"].shape == (4, 3, 2)
