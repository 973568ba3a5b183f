"""Rules from outside the catalogue, against ends and bifurcations that are known in closed form."""

import itertools

import numpy as np
import pytest

import hebbflow as hf

PCA, SUBSPACE = 'learns = "principal components"\n', 'learns = "principal subspace"\n'
RULES = {
    "decay": PCA + "gamma: scalar = 1; y = w.T @ x; dw = y * (x - y * w) - gamma * w",
    "coupled": PCA + "l: scalar; tau: scalar = 1; y = w.T @ x\n"
    "dw = (y * x - y * y * w) / l + (w.T @ w - 1) * w / 2; dl = (y * y - l * (w.T @ w)) / tau",
    "whitening": "M: symmetric(n); y = inv(M) @ x; dM = y @ y.T - eye(n)",
    "autoencoder": SUBSPACE + "V: matrix(n, m); c: scalar = 0.5; y = W.T @ x; e = x - V @ y\n"
    "dW = x @ e.T @ V - c * W; dV = e @ y.T - c * V",
    "natural gradient": "B: matrix(n, n) = eye(n); y = B @ x; dB = (eye(n) - y @ y.T) @ B",
    "generalised": "B: diagonal(n) = diag([1, 4, 1]); y = w.T @ x; dw = y * x - y * y * B @ w",
    "inverse": "P: matrix(n, n) = 0; dP = eye(n) - x @ x.T @ P",
    "regression": "a: vector(n) = [1, 2, 3]; dw = (a.T @ x - w.T @ x) * x - w",
    "gain": "g: scalar; y = g * (w.T @ x); dw = y * (x - (w.T @ x) * w); dg = g * (1 - y * y)",
    "power": SUBSPACE + "y = W.T @ x; dW = x @ y.T @ inv(W.T @ W) - W",
}
ENDS = {
    "decay": ("w * w", [2 / 3, 0, 0]),
    "coupled": ("l * w * w", [3, 0, 0]),
    "whitening": ("M @ M", np.diag([3, 2, 1])),
    "autoencoder": ("V @ W.T", np.diag([5 / 6, 3 / 4, 0])),
    "natural gradient": ("B.T @ B", np.diag([1 / 3, 1 / 2, 1])),
    "generalised": ("w * w", [1, 0, 0]),
    "inverse": ("P", np.diag([1 / 3, 1 / 2, 1])),
    "regression": ("w", [3 / 4, 4 / 3, 3 / 2]),
    "gain": ("g * g * w * w", [1 / 3, 0, 0]),
    "power": ("W @ W.T", np.diag([3, 2, 0])),
}


def system(name):
    return hf.System(RULES[name], hf.Gaussian([3, 2, 1]))


@pytest.mark.parametrize("name", RULES)
def test_each_form_reaches_the_known_end(name):
    measure, end = ENDS[name]
    for run in system(name).dct(), system(name).ddt():
        assert run.status == "converged" and run.learned is not False
        assert run.measure(measure)[-1] == pytest.approx(np.array(end), abs=1e-7)
    sampled = system(name).sdt(0.004, 5000).measure(measure)
    assert sampled[-len(sampled) // 4 :].mean(axis=0) == pytest.approx(np.array(end), abs=0.35)


@pytest.mark.parametrize(("name", "varied", "last"), [("decay", "gamma", 3), ("autoencoder", "c", 2)])
def test_a_solution_that_shrinks_to_nothing(name, varied, last):
    branch = system(name).branch(varied, (0.5, 4))
    (point,) = branch.bifurcations
    assert (point.kind, point.turns_back, point.value) == ("branch", True, pytest.approx(last, rel=1e-8))
    assert "does not exist above" in branch.notes[-1] and "turns back, stable" in repr(branch)
    claim = hf.sweep(system(name), {varied: np.linspace(0.1, 4, 12)}, claim=f"{varied} < {last}").claim
    assert claim.sufficient and claim.necessary


def test_the_rates_of_two_states():
    vary = {"tau": np.linspace(0.1, 3, 12), "eta": np.linspace(0.05, 3, 12)}
    claim = hf.sweep(system("coupled"), vary, form="ddt", claim="eta < 2 * tau").claim
    assert (claim.sufficient, claim.necessary) == (False, True)
    assert claim.counterexamples[0].point["eta"] > 2


def test_a_whitening_network_flips_once_for_each_pair_of_inputs():
    pairs = itertools.combinations_with_replacement(np.sqrt([3, 2, 1]), 2)
    branch = system("whitening").branch("eta", (0.1, 2), form="ddt")
    assert [point.value for point in branch.bifurcations] == pytest.approx(
        sorted(2 / (1 / a + 1 / b) for a, b in pairs), rel=1e-9
    )


def test_ica_finds_the_source_whose_kurtosis_has_its_sign():
    flat, peaked = np.array([-1.0, 1]), np.array([-2.0, 0, 0, 0, 0, 0, 0, 2])
    mixing = np.array([[0.6, -0.8], [0.8, 0.6]])
    source = hf.Samples(np.array(list(itertools.product(flat, peaked))) @ mixing.T)
    rule = "s: scalar = 1; y = w.T @ x; dw = s * (y**3 * x - y**4 * w) + 10 * (1 - w.T @ w) * w"
    for sign, column in (-1, 0), (1, 1):
        run = hf.System(rule, source, params={"s": sign}).dct()
        assert run.status == "converged" and abs(run.state["w"] @ mixing[:, column]) == pytest.approx(1)
    (point,) = hf.System(rule, source).branch("s", (1, -1)).bifurcations
    assert (point.kind, point.value) == ("branch", 0)
