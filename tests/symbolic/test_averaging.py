import math

import numpy as np
import pytest
import sympy
from scipy import integrate, special, stats

import hebbflow as hf
from hebbflow.symbolic.operations import Mean
from hebbflow.symbolic.tree import walk


def scalar_mean(body, variance):
    system = hf.System(f"w: vector(n)\ny = w.T @ x\ndw = ({body}) * ones(n)", hf.Gaussian([variance]))
    return system.field([1.0])[0]


def test_gha_prints_as_a_paper_would(cli):
    assert "dW/dt = Q W - W triu(W' Q W)" in cli("show", "gha").out
    assert cli("show", "gha", "--json").json["averaged"] == "dW = Q @ W - W @ triu(W.T @ Q @ W)"
    assert (
        r"\frac{dW}{dt} = Q W - W \,\mathrm{triu}\left(W^{\top} Q W\right)"
        in cli("show", "gha", "--latex").out
    )


def test_only_a_gaussian_average_drops_the_higher_moments(cli):
    assert "E(" in cli("show", "nonlinear-pca", "--json").json["averaged"]
    shown = cli("show", "nonlinear-pca", "--json", "--gaussian")
    assert "E(" not in shown.json["averaged"]
    assert "Gaussian" in shown.err


def test_the_catalogue_is_listed(cli):
    assert [entry["name"] for entry in cli("rules", "--json").json["rules"]] == hf.catalogue()
    assert "Sanger" in cli("rules").out


@pytest.mark.parametrize("variance", [1e-9, 1, 15, 1e5, 1e12])
def test_tanh_at_any_variance(variance):
    sigma = math.sqrt(variance)
    expected, _ = integrate.quad(
        lambda u: 2 * stats.norm.pdf(u, 0, sigma) / np.cosh(u) ** 2,
        0,
        min(30, 12 * sigma),
        epsabs=0,
        epsrel=1e-12,
    )
    system = hf.System("nonlinear-pca-tanh", hf.Gaussian([variance]))
    np.testing.assert_allclose(1 - system.field([[1.0]]) / variance, expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("abs(y)", 2 * math.sqrt(2 / math.pi)),
        ("sign(y - 1)", -special.erf(0.5 / math.sqrt(2))),
        ("maximum(abs(y) - 1, 0)", 4 * stats.norm.pdf(0.5) - 2 * stats.norm.sf(0.5)),
        ("exp(y)", math.exp(2)),
        ("exp(-(y - 3)**2 / 2)", math.exp(-0.9) / math.sqrt(5)),
        ("1 / (1 + exp(-50 * y))", 0.5),
        ("log(abs(y))", math.log(2) - (np.euler_gamma + math.log(2)) / 2),
        ("y**12", 10395 * 4**6),
        ("sign(y) * x[0]**3", 16 * math.sqrt(2 / math.pi)),
    ],
)
def test_means_with_closed_forms(body, expected):
    np.testing.assert_allclose(scalar_mean(body, 4), expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("body", "w"),
    [
        ("maximum(y, 0)**2", [0.7, -1.2]),
        ("maximum(y, a * y) * x[0]", [0.7, -1.2]),
        ("sign(a * y) * y**3 - abs(y) * x[1]**2", [0.7, -1.2]),
        ("y * exp(-y**2) + tanh(y) * abs(y) + 1", [0.7, -1.2]),
        ("(1 + sign(y))**2 * (y - a)", [0.7, -1.2]),
        ("(1 + sign(y))**2 * (y - a)", [0, 0]),
    ],
)
def test_means_by_symmetry_agree_with_a_grid(body, w):
    """The grid is in the frame of w, with Gauss-Legendre nodes on each side of the corner."""
    rule = hf.rule(f"a: scalar = -0.3\ny = w.T @ x\ndw = ({body}) * ones(n)")
    closed = rule.averaged_gaussian.text()
    assert "E(" not in closed.replace("E(abs(w.T @ x))", "")
    nodes, weights = np.polynomial.legendre.leggauss(50)
    z = np.concatenate([5 * nodes - 5, 5 * nodes + 5])
    share = np.tile(weights, 2) * stats.norm.pdf(z)
    frame = np.array([[0.7, -1.2], [1.2, 0.7]]) / math.hypot(0.7, 1.2)
    rows = np.stack(np.meshgrid(z, z), -1).reshape(-1, 2) @ frame
    grid = hf.Samples(rows, np.outer(share, share).ravel() / share.sum() ** 2)
    np.testing.assert_allclose(hf.System(closed, grid).field(w), hf.System(rule, grid).field(w), atol=1e-8)


@pytest.mark.parametrize(
    "update",
    [
        "W @ exp(y / 3) @ sqrt(1 + y**2).T",
        "x @ (y.T @ exp(-y**2)) @ log(2 + y**2).T",
        "x @ y.T @ tanh(y @ y.T / 9)",
    ],
)
def test_a_gaussian_average_over_two_outputs_reads_back(update):
    rule = hf.rule(f"y = W.T @ x\ndW = {update}")
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    rows = np.stack(np.meshgrid(nodes, nodes), -1).reshape(-1, 2)
    grid = hf.Samples(rows, np.outer(weights, weights).ravel() / weights.sum() ** 2)
    state = [[0.3, -0.2], [0.1, 0.4]]
    ours, theirs = (hf.System(one, grid).field(state) for one in (rule.averaged_gaussian.text(), rule))
    np.testing.assert_allclose(ours, theirs, atol=1e-8)


@pytest.mark.parametrize(
    ("written", "function"),
    [
        ("y / abs(y)", np.sign),
        ("y / sqrt(c + y**2)", np.sign),
        ("y * (y**2)**-0.5", np.sign),
        ("y / maximum(abs(y), c)", np.sign),
        ("tanh(y) / norm(y)", lambda y: np.tanh(y) / abs(y)),
        ("tanh(1 / y)", lambda y: np.tanh(1 / y)),
        ("sqrt(y**2) * x[0]", lambda y: abs(y) * y),
        ("y / (1 + abs(y))", lambda y: y / (1 + abs(y))),
    ],
)
def test_a_jump_that_no_sign_shows_is_not_lost(written, function):
    """Each function is odd, so the mean over y > 0 is half of the whole."""
    system = hf.System(f"c: scalar = 0\ny = w.T @ x\ndw = ({written}) * x", hf.Gaussian([1]))
    half, _ = integrate.quad(lambda z: function(z) * z * stats.norm.pdf(z), 0, 12, epsabs=1e-12)
    np.testing.assert_allclose(system.field([1.0]), 2 * half, rtol=1e-8)
    slope = (system.field([1 + 1e-4]) - system.field([1 - 1e-4])) / 2e-4
    np.testing.assert_allclose(system.jacobian([1.0])[0], slope, atol=1e-6)


@pytest.mark.parametrize("rho", [-0.999999, -0.3, 0, 0.9])
def test_two_outputs_by_the_arcsine_law(rho):
    system = hf.System("y = W.T @ x\ndW = W @ sign(y) @ sign(y).T", hf.Gaussian([[1, rho], [rho, 1]]))
    off = 2 / math.pi * math.asin(rho)
    np.testing.assert_allclose(system.field(np.eye(2)), [[1, off], [off, 1]], atol=1e-9)


@pytest.mark.parametrize("body", ["1 / y**2", "exp(y**2)", "tanh(norm(x))"])
def test_what_cannot_be_averaged_is_refused_with_the_remedy(body):
    with pytest.raises(hf.HebbflowError, match="Give samples"):
        scalar_mean(body, 4)


def test_a_nonlinear_rule_is_smooth_at_the_origin():
    system = hf.System("nonlinear-pca-tanh", hf.Gaussian([3, 2, 1]))
    np.testing.assert_allclose(system.jacobian(np.zeros(6)), np.diag([3, 3, 2, 2, 1, 1]), atol=1e-12)


def test_a_squared_norm_is_smooth_at_the_origin():
    system = hf.System("dw = Q @ w - norm(w)**2 * w", hf.Gaussian([2, 1]))
    np.testing.assert_array_equal(system.jacobian([0, 0]), np.diag([2, 1]))


def test_a_quadratic_rule_does_not_visit_the_rows():
    rows = np.random.default_rng(0).normal(size=(50, 3)) + 1
    system = hf.System("y = w.T @ x\ndw = (y - 1) * (x - w)", hf.Samples(rows, center=False))
    assert "E(x)" in system.averaged["w"].symbols
    assert not any(isinstance(node.op, Mean) for node in walk(system.averaged["w"]))


def test_cubic_tanh_is_nonlinear_pca_with_a_third(cli):
    source, state = hf.Gaussian([3, 2, 1]), np.random.default_rng(0).normal(size=6)
    cubic = hf.System(hf.rule("nonlinear-pca-tanh").series(3), source)
    named = hf.System("nonlinear-pca", source, params={"alpha1": 1, "alpha3": "-1/3"})
    np.testing.assert_allclose(cubic.field(state), named.field(state))
    assert "f = y - 1/3 * y**3" in cli("show", "nonlinear-pca-tanh", "--series", 3).out


@pytest.mark.parametrize(
    "function",
    ["tanh(2 * y)", "y / sqrt(1 + y**2)", "log(1 + y) * exp(-y**2)", "1 / (1 + exp(-y))", "(2 + y)**1.5"],
)
def test_series_against_sympy(function):
    header = "w: vector(1)\ny = 2 * w\n"
    expanded = hf.rule(f"{header}f = {function}\ndw = f").series(7).averaged.to_sympy(n=1)["w"][0]
    called = hf.rule(f"{header}f = {function}\ndw = series(f, y, 7)").averaged.to_sympy(n=1)["w"][0]
    whole = hf.rule(f"{header}dw = {function}").averaged.to_sympy(n=1)["w"][0]
    expected = sympy.series(whole, *whole.free_symbols, 0, 8).removeO()
    assert sympy.expand(expanded - expected) == sympy.expand(called - expected) == 0


def test_series_of_a_function_inside_an_update():
    rule = hf.rule("y = W.T @ x\nu = 3 * y\ndW = x @ tanh(u).T - W").series(1)
    assert rule.averaged.text() == "dW = 3 * Q @ W - W"


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("u = w.T @ x; y = tanh(u); dw = y * x", "u = w.T @ x; dw = (u - u**3 / 3) * x"),
        ("dw = tanh(w.T @ x) * x", "u = w.T @ x; dw = (u - u**3 / 3) * x"),
        ("y = w.T @ x; dw = E(y**2) * tanh(y) * x", "y = w.T @ x; dw = (w.T @ Q @ w) * (y - y**3 / 3) * x"),
        ("y = w.T @ x; dw = E(y * tanh(y)) * y * x", "y = w.T @ x; dw = E(y**2 - y**4 / 3) * y * x"),
        ("y = w.T @ x; dw = y * x / norm(x)", "y = w.T @ x; dw = y * x / norm(x)"),
    ],
)
def test_series_finds_the_output_and_keeps_averages_whole(text, expanded):
    source = hf.Samples(np.random.default_rng(0).normal(size=(7, 2)))
    ours, theirs = (hf.System(rule, source) for rule in (hf.rule(text).series(3), expanded))
    np.testing.assert_allclose(ours.field([0.5, -0.8]), theirs.field([0.5, -0.8]))


@pytest.mark.parametrize(
    ("text", "order", "words"),
    [
        ("oja", 2.5, "whole number"),
        ("oja", 16, "0 to 15"),
        ("dw = tanh(w.T @ x + w.T @ Q @ x) * x", 3, "one output"),
    ],
)
def test_a_series_that_is_refused(text, order, words):
    with pytest.raises(hf.HebbflowError, match=words):
        hf.rule(text).series(order)


def test_a_threshold_out_of_reach_leaves_only_the_decay():
    # The field is (2 phi(1/s) / s) Q w - w with s^2 = w'Qw, and 2 u phi(u) < 1/2, so only 0 is at rest.
    system = hf.System("y = w.T @ x; dw = sign(y - 1) * x - w", hf.Gaussian([2, 1]))
    np.testing.assert_allclose(system.jacobian(np.zeros(2)), -np.eye(2), atol=1e-8)
    assert system.fixed_points().counts == {"stable": 1}
