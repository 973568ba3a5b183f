"""For every rule, built in or not: the average is the updates' mean, and the Jacobian a derivative."""

import itertools
import pickle

import numpy as np
import pytest

import hebbflow as hf

OUTSIDE = {
    "weight decay": "gamma: scalar = 0.3\ny = w.T @ x\ndw = y * x - gamma * norm(w)**2 * w",
    "coupled eigenvalue": (
        "w: vector(n)\nl: scalar = 1\ny = w.T @ x\n"
        "dw = (y * x - y**2 * w) / l + (w.T @ w - 1) * w / 2\ndl = y**2 - l * (w.T @ w)"
    ),
    "whitening": "A: matrix(n, n) = eye(n)\ny = A @ x\ndA = (eye(n) - y @ y.T) @ A",
    "autoencoder": (
        "W: matrix(n, m)\nV: matrix(n, m)\ny = W.T @ x\ne = x - V @ y\ndV = e @ y.T\ndW = x @ e.T @ V"
    ),
    "information criterion": "dW = Q @ W @ inv(W.T @ Q @ W) - W",
    "metric": "B: symmetric(n) = eye(n) + ones(n, n) / 9\ny = W.T @ x\ndW = x @ y.T - B @ W @ triu(y @ y.T)",
    "kurtosis": "y = W.T @ x\ndW = x @ (y**3).T - W @ (y @ (y**3).T + diag(y * y) @ tril(y @ y.T))",
    "gains": (
        "W: matrix(n, m)\nG: diagonal(m)\ny = sqrt(G) @ W.T @ x\n"
        "dW = x @ y.T - sum(y**2) * W\ndG = diag(y**2) - G**2"
    ),
    "symmetric lateral": "M: symmetric(n)\ndM = x @ x.T @ M + M @ x @ x.T - 2 * (x.T @ M @ x) * M",
    "entries": "y = W.T @ x\ndW = y[0] * y[1]**2 * x @ ones(m).T + norm(x)**2 * x[0] * x[-1] * W",
    "robust": "y = W.T @ x\ng = tanh(y)\ndW = (x - W @ g) @ g.T",
    "signs": "y = W.T @ x\ndW = (x - W @ sign(y)) @ sign(y).T",
    "threshold": (
        "w: vector(n)\nb: scalar = 0.2\ny = maximum(w.T @ x - b, 0)\n"
        "dw = y * (x - y * w)\ndb = sign(w.T @ x - b)"
    ),
    "bump": "y = W.T @ x\ndW = x @ (y * exp(-y**2 / 2)).T - W @ diag(abs(y))",
    "natural gradient": "A: matrix(n, n) = eye(n)\ny = A @ x\ndA = (eye(n) - tanh(y) @ y.T) @ A",
}
RULES = {**{name: name for name in hf.catalogue()}, **OUTSIDE}
ROOT = np.array([[1.0, 0.3, -0.2], [0.1, 0.8, 0.4], [-0.3, 0.2, 0.5]])


def system_and_state(name, source):
    system = hf.System(RULES[name], source)
    rng = np.random.default_rng(1)
    return system, system.start(rng) + 0.1 * rng.normal(size=system.layout.size)


def test_the_catalogue_is_complete():
    assert len(hf.catalogue()) == 26
    assert all(hf.rule(name).title for name in hf.catalogue())


@pytest.mark.parametrize("name", RULES)
def test_gaussian_average_against_monte_carlo(name):
    system, z = system_and_state(name, hf.Gaussian(ROOT @ ROOT.T))
    values = system.update(z, np.random.default_rng(2).normal(size=(100_000, 3)) @ ROOT.T)
    error = values.std(0) / np.sqrt(len(values))
    assert np.all(np.abs(system.field(z) - values.mean(0)) <= 5 * error + 1e-11)


@pytest.mark.parametrize(
    "name", [name for name in RULES if "E(" not in hf.rule(RULES[name]).averaged_gaussian.text()]
)
def test_polynomial_average_against_gauss_hermite(name):
    system, z = system_and_state(name, hf.Gaussian(ROOT @ ROOT.T))
    nodes, weights = np.polynomial.hermite_e.hermegauss(4)
    rows = np.array(list(itertools.product(nodes, repeat=3))) @ ROOT.T
    shares = np.prod(list(itertools.product(weights / weights.sum(), repeat=3)), axis=1)
    np.testing.assert_allclose(system.field(z), shares @ system.update(z, rows), atol=1e-12)


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("name", RULES)
def test_sample_average_is_the_mean_over_rows(name, center):
    rng = np.random.default_rng(3)
    rows, shares = rng.exponential(size=(20, 3)), rng.dirichlet(np.ones(20))
    system, z = system_and_state(name, hf.Samples(rows, shares, center=center))
    seen = rows - center * (shares @ rows)
    np.testing.assert_allclose(system.field(z), shares @ system.update(z, seen), atol=1e-11)


@pytest.mark.parametrize("samples", [False, True])
@pytest.mark.parametrize("name", RULES)
def test_jacobian_against_differences(name, samples):
    source = (
        hf.Samples(np.random.default_rng(4).normal(size=(9, 3))) if samples else hf.Gaussian(ROOT @ ROOT.T)
    )
    system, z = system_and_state(name, source)
    steps = 1e-5 * np.eye(len(z))
    differences = (system.field(z + steps) - system.field(z - steps)).T / 2e-5
    np.testing.assert_allclose(system.jacobian(z), differences, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", RULES)
def test_printed_averages_read_back_as_the_same_field(name):
    system, z = system_and_state(name, hf.Gaussian(ROOT @ ROOT.T))
    for equations in system.rule.averaged, system.rule.averaged_gaussian:
        again = pickle.loads(pickle.dumps(hf.System(equations.text(), system.source)))
        np.testing.assert_allclose(again.field(z), system.field(z), atol=1e-9)
