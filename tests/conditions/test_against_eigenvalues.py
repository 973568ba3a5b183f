"""Each printed condition, read back, against the numerical spectrum at random parameters of either sign."""

import numpy as np
import pytest

import hebbflow as hf
from hebbflow.dynamics.points import learned_solutions
from hebbflow.dynamics.points.verdict import judge
from hebbflow.symbolic.operations import symbol

POINTS = 100
CLEAR = 1e-6
"""How far from 0 the growth rate must be for a point to count as off the boundary."""

OWN = {
    "weight decay": "y = w.T @ x; dw = y * (x - y * w) - gamma * w",
    "two gains": "y = w.T @ x; dw = a * y * x - b * y**2 * w",
    "coupled eigenvalue": "w: vector(n); l: scalar; y = w.T @ x\n"
    "dw = (y * x - y**2 * w) / l + (w.T @ w - 1) * w / 2; dl = c * (y**2 - l * (w.T @ w))",
    "whitening": "learns = 'principal subspace'; W: matrix(n, m); M: symmetric(m); y = inv(M) @ W.T @ x\n"
    "dW = 2 * (x @ y.T - W); dM = (y @ y.T - eye(m)) / tau",
    "autoencoder": "learns = 'principal subspace'; A: matrix(m, n); B: matrix(n, m); y = A @ x\n"
    "e = x - B @ y; dA = B.T @ e @ x.T - g * A; dB = e @ y.T - g * B",
    "kurtosis": "y = w.T @ x; dw = a * y**3 * x + b * (1 - w.T @ w) * w",
    "cubed norm": "y = w.T @ x; dw = norm(w)**2 * (y * x - a * norm(w)**3 * w)",
    "root of a parameter": "y = w.T @ x; dw = y * (x - y * w) - sqrt(abs(b)) * w",
    "momentum": "w: vector(n); v: vector(n); y = w.T @ x; dw = v; dv = y * (x - y * w) - b * v",
    "homeostasis": "w: vector(n); g: scalar; y = w.T @ x\n"
    "dw = y * x - g * w - a * y**2 * w; dg = (w.T @ w - 1) / tau",
    "third order": "w: vector(n); v: vector(n); u: vector(n); y = w.T @ x\n"
    "dw = v; dv = u; du = y * (x - y * w) - a * u - b * v",
    "deflation": "u: vector(n); v: vector(n); y = [u.T @ x, v.T @ x]\n"
    "du = y[0] * (x - y[0] * u); dv = y[1] * (x - y[1] * v - a * y[0] * u)",
    "several minor": "learns = 'minor components'; y = W.T @ x\n"
    "dW = -x @ y.T + W @ triu(y @ y.T) + a * W @ triu(eye(m) - W.T @ W)",
    "uneven": "y = w.T @ x; dw = y * x - c * w - a * (w.T @ w) * w + b * w**2",
}
CLOSED = [name for name in hf.catalogue() if name != "nonlinear-pca-tanh"]


def random_models(source, result, rng):
    rule = hf.rule(source)
    rule = rule if rule.learns else hf.rule(f"{rule.text}\nlearns = {result.learns!r}")
    unset = {p.name: 1 for p in rule.parameters if p.default is None}
    m = result.m if "m" in rule.size_names else None
    model = hf.System(rule, hf.Gaussian(np.arange(result.n, 0, -1.0)), m=m, params=unset)
    spectrum = np.cumsum(np.exp(rng.normal(-0.7, 0.8, (result.n, POINTS))), axis=0)[::-1]
    values = {f"lambda{i}": row for i, row in enumerate(spectrum, 1)}
    for label in (label for p in rule.parameters for label in p.kind.labels(p.name, model.sizes)):
        values[label] = rng.choice([1, -1], POINTS, p=[0.6, 0.4]) * np.exp(rng.normal(-0.3, 1.8, POINTS))
    return model.vary(values)


def check(source, result):
    rng = np.random.default_rng(0)
    model = random_models(source, result, rng)
    eta = np.exp(rng.normal(-1.5, 1.3, POINTS))
    rate = eta if result.form == "ddt" else None
    found, verdict = learned_solutions(model).best(rate)
    first = model.layout.matrices(found)[model.rule.states[0].name]
    others = {"eta": eta, "r": np.linalg.norm(first, axis=(-2, -1)), "s": rng.normal(size=POINTS)}

    def read(text, condition=False):
        expr = model.expression(text, condition=condition, names={name: symbol(name) for name in others})
        return model.evaluate(expr, found, **others)

    stable, unclear = verdict.stable, abs(verdict.growth) < CLEAR
    for solution in result.solutions:
        states = (read(solution.state[n].text)[:, *model.layout.entries[n]] for n in model.layout.names)
        z = np.concatenate(list(states), axis=1)
        real = np.isfinite(z).all(1)
        z[~real] = 1
        jacobian = model.jacobian(z)
        assert (abs(model.field(z)).max(1) < 1e-9 * (1 + abs(jacobian).max((1, 2)) * abs(z).max(1)))[
            real
        ].all()
        printed = np.prod([read(block.polynomial.text)[:, 0, 0] for block in solution.blocks], axis=0)
        shifted = others["s"][:, None, None] * np.eye(z.shape[1]) - jacobian
        np.testing.assert_allclose(printed[real], np.linalg.det(shifted[real]), rtol=1e-6)
        # The numerical search may miss a solution, so the printed one, now seen to be at rest, counts too.
        stable = stable | (real & judge(model, z, rate).stable)

    claimed = read(result.condition, condition=True)[:, 0, 0]
    assert ((claimed == stable) | unclear).all(), result
    assert stable.any() or result.condition == "False"


@pytest.mark.parametrize("form", ["dct", "ddt"])
@pytest.mark.parametrize("name", CLOSED)
def test_catalogue(derived, name, form):
    check(name, derived(name, form=form))


@pytest.mark.parametrize("name", OWN)
def test_other_flows(derived, name):
    check(OWN[name], derived(OWN[name]))


@pytest.mark.parametrize("name", ["weight decay", "whitening", "momentum", "cubed norm", "kurtosis"])
def test_other_maps(derived, name):
    check(OWN[name], derived(OWN[name], n=2, form="ddt"))


@pytest.mark.parametrize(
    ("name", "n", "m", "form"),
    [
        ("nonlinear-pca", 2, 1, "dct"),
        ("nonlinear-pca", 1, 1, "ddt"),
        ("foldiak", 3, 3, "dct"),
        ("wsa", 4, 3, "dct"),
        ("apex", 2, 2, "ddt"),
        ("douglas", 5, 1, "ddt"),
    ],
)
def test_other_sizes(derived, name, n, m, form):
    check(name, derived(name, n, m, form))
