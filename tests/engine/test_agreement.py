"""The kernels against NumPy and solve_ivp: every catalogue rule, and every operation of the language."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hebbflow as hf
from hebbflow.dynamics import engine
from hebbflow.dynamics.engine import kernels, machine
from hebbflow.dynamics.engine.stream import Stream
from hebbflow.dynamics.model import Model

RATE = 0.01

EVERY_OPERATION = """
W: matrix(n, m)
S: symmetric(m)
H: hollow_symmetric(m)
L: strictly_lower(m)
D: diagonal(m)
v: vector(2)
s: scalar
P: matrix(m, m) = triu(ones(m, m))
y = inv(eye(m) - L.T) @ W.T @ x
R = inv(S + P + H @ L)
b = exp(-y * y) + log(1 + abs(y)) - maximum(y, 0.1) + sign(y) * (2 + y**2)**(-1.5) + (1 + y * y)**s
dW = x @ tanh(y).T - W @ (diag(y @ y.T) + 2 * triu(y @ b.T, 1)) - W @ tril(b @ y.T) / norm(W) + W @ R
dS = y @ y.T - S + H * H + diag(W.T @ W @ P)
dH = tril(y @ y.T, -1) + triu(y @ y.T, 1) - trace(W.T @ W) * H
dL = tril(tril(y @ b.T, 1) @ R, -1) - L @ sqrt(D)
dD = diag(b / (2 + arange(m))) - inv(D) / n
dv = [[s, 1], [W[0, -1], v[1]]] @ v - [sum(S), sum(inv(D) @ y)]
ds = sum(triu(W, -1) * tril(W, 1)) + trace(R) + sum(inv(S + L) @ y) - s**3
"""

POLYNOMIAL = """
W: matrix(n, m)
S: symmetric(m)
L: strictly_lower(m)
v: vector(2)
s: scalar
c: scalar = 3
dW = Q @ W @ (eye(m) + L) - norm(W)**2 * W @ diag(S) + 0.1 * ones(n, m)
dS = W.T @ Q @ W - S / c
dL = tril(S * S, -1) - s * L
dv = [1, W[0, 0] * s] - v**3
ds = trace(S) - s**5 + sum(v) - sum(S @ S @ S) / 9 + sum(L.T @ L)
"""


def rotated(spectrum, seed=0):
    basis = np.linalg.qr(np.random.default_rng(seed).normal(size=(len(spectrum),) * 2))[0]
    return hf.Gaussian(basis * spectrum @ basis.T)


def rows(n, count=12):
    rng = np.random.default_rng(n)
    weights = rng.uniform(1, 2, count)
    return hf.Samples(rng.normal(size=(count, n)) / np.sqrt(n), weights / weights.sum(), center=False)


def starts(model, runs=3):
    rng = np.random.default_rng(1)
    return model.start(rng, runs=runs) + 0.02 * rng.normal(size=(runs, model.layout.size))


def check_flow(model, z, time):
    def field(_, flat):
        return model.field(flat.reshape(z.shape)).ravel()

    exact = solve_ivp(field, (0, time), z.ravel(), "DOP853", [time / 2, time], rtol=1e-11, atol=1e-12)
    lanes = engine.flow(model, z, time, record=[0, 0.5], rtol=1e-10, atol=1e-11).run()
    assert (lanes.stop == engine.Stop.END).all()
    found = [lanes.path[:, 0], lanes.path[:, 1], lanes.state]
    np.testing.assert_allclose(found, [z, *exact.y.T.reshape(2, *z.shape)], rtol=1e-8, atol=1e-8)


def check_map(model, z, steps, sampled=False):
    seeds = np.arange(len(z)) if sampled else None
    lanes = engine.iterate(model, z, RATE, steps, seeds=seeds).run()
    samples = np.stack([Stream(model.source, seed).draw(steps) for seed in seeds], 1) if sampled else None
    for k in range(steps):
        z = z + RATE * (model.update(z, samples[k]) if sampled else model.field(z))
    assert np.isfinite(z).all()
    np.testing.assert_allclose(lanes.state, z, rtol=1e-9, atol=1e-11)
    np.testing.assert_allclose(lanes.t, RATE * steps)


@pytest.mark.parametrize("name", hf.catalogue())
def test_every_rule_in_every_form(name):
    model = Model(name, rotated([0.9, 0.6, 0.3]))
    z = starts(model)
    check_flow(model, z, 1.0)
    check_map(model, z, 70)
    check_map(model, z, 70, sampled=True)


@pytest.mark.parametrize(("n", "m", "runs"), [(1, 1, 3), (3, 2, 3), (11, 5, 3), (26, 4, 1)])
def test_every_operation_in_loops(n, m, runs):
    model = Model(EVERY_OPERATION, rows(n), m)
    check_map(model, starts(model, runs), 5, sampled=n != 3)


def test_every_operation_unrolled(monkeypatch):
    monkeypatch.setattr(kernels, "UNROLLED_OPERATIONS", 10**6)
    model = Model(EVERY_OPERATION, rows(4), 4)
    check_map(model, starts(model), 5, sampled=True)


@pytest.mark.parametrize(("n", "m"), [(1, 1), (3, 2)])
def test_taylor_steps_on_every_linear_operation(n, m):
    model = Model(POLYNOMIAL, rotated(np.linspace(1, 0.5, n)), m)
    check_flow(model, starts(model), 1.0)


@pytest.mark.parametrize("start", [0.0, 1e-9, -0.3])
def test_a_series_with_gaps_is_not_taken_for_a_polynomial(start):
    check_flow(Model("s: scalar\nds = 1 - s**7"), np.array([[start]]), 3.0)


@pytest.mark.parametrize(
    ("name", "n", "m", "runs"),
    [("gha", 30, 9, 3), ("apex", 13, 6, 1), ("similarity-matching", 9, 9, 3), ("eigengame", 300, 14, 2)],
)
def test_large_sizes(name, n, m, runs):
    model = Model(name, rotated(np.linspace(1, 0.1, n)), m)
    z = starts(model, runs)
    check_flow(model, z, 0.2)
    check_map(model, z, 5, sampled=True)


@pytest.mark.parametrize("name", ["bcm", "nonlinear-pca-tanh"])
def test_means_over_rows(name):
    model = Model(name, rows(3))
    check_flow(model, starts(model), 1.0)


@pytest.mark.parametrize("update", ["x @ maximum(y - 0.2, 0).T - W", "x @ y.T - W @ tanh(y) @ tanh(y).T"])
def test_gaussian_means_that_numpy_takes(update):
    model = Model(f"y = W.T @ x; dW = {update}", rotated([2, 1]))
    check_map(model, starts(model, 2), 2)


def test_gaussian_means_at_any_variance():
    model = Model("y = w.T @ x; dw = x * tanh(y)", hf.Gaussian([1, 0.5]))
    z = np.outer(10.0 ** np.arange(-9, 10), [0.6, 0.8])
    lanes = engine.iterate(model, z, np.maximum(z[:, 0], 1), 1).run()
    np.testing.assert_allclose((lanes.state - z) / np.maximum(z[:, :1], 1), model.field(z), rtol=1e-8)


def test_a_wild_trial_step_is_rejected_and_no_error():
    model = Model("y = w.T @ x; dw = x * tanh(y)", hf.Gaussian([1, 0.5]))
    lanes = engine.iterate(model, np.array([[1e41, 0], [1, 0]]), 1, 1).run()
    assert list(lanes.stop) == [engine.Stop.DIVERGED, engine.Stop.END]


def test_a_rate_with_the_step_the_state_and_the_start():
    model = Model("ojan", rotated([3, 2, 1]))
    origin, z = starts(model), starts(model)[::-1] * 2
    for text in "norm(w0) / norm(w) / (k * lambda1)", "abs(w0[1] * w[0]) / k":
        rate = model.expression(text, rate=True)
        lanes = engine.iterate(model, z, rate, 90, first=7, origin=origin).run()
        w, t = z, 0
        for k in range(8, 98):
            eta = model.evaluate(rate, w, origin, k=k)[..., 0]
            w, t = w + eta * model.field(w), t + eta[:, 0]
        np.testing.assert_allclose(lanes.state, w, rtol=1e-11)
        np.testing.assert_allclose(lanes.t, t, rtol=1e-11)


def test_each_lane_has_its_own_parameters():
    base = Model("wsa", rotated([3, 2, 1]))
    model = base.vary({"lambda1": np.array([3, 4.0])[:, None], "D[1,1]": np.array([1.5, 2, 2.5])})
    z, rates = base.start(0), RATE * np.array([1, 2, 3])
    flows, maps = engine.flow(model, z, 1.0).run(), engine.iterate(model, z, rates, 9, seeds=5).run()
    for lane, (i, j) in enumerate(np.ndindex(2, 3)):
        one = base.vary({"lambda1": 3 + i, "D[1,1]": 1.5 + j / 2})
        exact = solve_ivp(lambda _, z, one=one: one.field(z), (0, 1), z, rtol=1e-10, atol=1e-12).y[:, -1]
        np.testing.assert_allclose(flows.state[lane], exact, atol=1e-7)
        w = z
        for x in Stream(one.source, 5).draw(9):
            w = w + rates[j] * one.update(w, x)
        np.testing.assert_allclose(maps.state[lane], w, rtol=1e-11)


def test_a_processor_with_no_wide_vectors(monkeypatch):
    machine.processor()
    monkeypatch.setattr(machine, "processor", lambda: ("generic", ""))
    monkeypatch.setattr(kernels, "_compiled", kernels._compiled.__wrapped__)
    for model in Model("gha", hf.Gaussian([2, 1])), Model("nonlinear-pca-tanh", rows(2)):
        check_flow(model, starts(model, 5), 1.0)
        check_map(model, starts(model, 5), 9, sampled=True)
