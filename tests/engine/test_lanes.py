"""How lanes stop, and that they are independent."""

import dataclasses
import math
import pickle
import signal
import threading

import numpy as np
import pytest
from scipy.linalg import expm

import hebbflow as hf
from hebbflow.dynamics import engine
from hebbflow.dynamics.engine import Stop, elementary, job
from hebbflow.dynamics.engine.code import Code
from hebbflow.dynamics.engine.eigenbasis import eigenbasis
from hebbflow.dynamics.engine.machine import Kernel
from hebbflow.dynamics.engine.stream import Stream
from hebbflow.dynamics.model import Model

Q = np.array([[2.0, 0.5], [0.5, 1.0]])
DIAGONAL = hf.Gaussian([2, 1])
# The same flows as oja and oja-mca. With sqrt(...) they are no polynomials, and take the other method.
OJA = ["oja", "dw = Q @ w - sqrt((w.T @ Q @ w)**2) * w"]
OJA_MCA = ["oja-mca", "dw = sqrt((w.T @ Q @ w)**2) * w - Q @ w"]

JOBS = {
    "taylor": lambda z: engine.flow(Model(OJA_MCA[0], hf.Gaussian(Q)), z, 3.0, record=[0.3], bound=1e6),
    "dop853": lambda z: engine.flow(Model(OJA_MCA[1], hf.Gaussian(Q)), z, 3.0, record=[0.3], bound=1e6),
    "ddt": lambda z: engine.iterate(Model("oja", hf.Gaussian(Q)), z, 0.3, 700, record=[5, 99], rest=1e-13),
    "sdt": lambda z: engine.iterate(
        Model("oja", hf.Gaussian(Q)), z, 0.01, 9000, record=[5, 8999], seeds=np.arange(len(z))
    ),
}


def assert_identical(a, b, lanes=slice(None)):
    for field in dataclasses.fields(a):
        if getattr(a, field.name) is not None:
            np.testing.assert_array_equal(getattr(a, field.name)[lanes], getattr(b, field.name)[lanes])


@pytest.mark.parametrize("form", JOBS)
def test_a_lane_depends_on_no_other_and_on_no_chunk(form):
    z = np.random.default_rng(0).uniform(-0.5, 0.5, (45, 2))
    whole = JOBS[form](z)
    calm = whole.run()
    assert (calm.stop != Stop.DIVERGED).all()
    chunks = [whole.take(slice(0, 1)), whole.take(slice(1, 20)), whole.take(np.arange(20, 45))]
    assert_identical(calm, engine.Lanes.join([pickle.loads(pickle.dumps(part)).run() for part in chunks]))
    z[[3, 17]] = [[90, 70], [np.nan, 0]]
    wild = JOBS[form](z).run()
    assert list(np.flatnonzero(wild.stop == Stop.DIVERGED)) == [3, 17]
    assert np.isfinite(wild.state[3]).all()
    assert np.isnan(wild.path[3]).all()
    assert_identical(calm, wild, wild.stop != Stop.DIVERGED)


@pytest.mark.parametrize("rule", OJA)
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_ojas_closed_form_in_any_units(rule, scale):
    starts, fractions = np.array([[0.6, 0.3], [-2.0, 1e-3]]), np.array([0.1, 0.5, 1])
    lanes = engine.flow(Model(rule, hf.Gaussian(scale * Q)), starts, 4 / scale, record=fractions).run()
    for w0, path in zip(starts, lanes.path, strict=True):
        grown = np.array([expm(4 * Q * fraction) @ w0 for fraction in fractions])
        exact = grown / np.sqrt(1 - w0 @ w0 + (grown**2).sum(1, keepdims=True))
        np.testing.assert_allclose(path, exact, atol=1e-7)
    np.testing.assert_allclose(lanes.path_t, [4 / scale * fractions] * 2)


@pytest.mark.parametrize("rule", OJA_MCA)
@pytest.mark.parametrize("bound", [1e6, 1e50])
def test_the_escape_time(rule, bound):
    lanes = engine.flow(Model(rule, DIAGONAL), np.array([[0, 2.0], [0, 3.0]]), 1.0, bound=bound).run()
    assert (lanes.stop == Stop.DIVERGED).all()
    np.testing.assert_allclose(lanes.t, np.log([4 / 3, 9 / 8]) / 2, rtol=1e-6)


@pytest.mark.parametrize("rule", OJA)
def test_a_flow_comes_to_rest_far_below_its_tolerance(rule):
    starts = np.array([[0.6, 0.3], [1, 0], [0, 0]])
    lanes = engine.flow(
        Model(rule, DIAGONAL), starts, 1e9, record=[1], rtol=1e-4, atol=1e-4, rest=1e-12
    ).run()
    assert (lanes.stop == Stop.REST).all()
    assert lanes.t[0] < 100
    np.testing.assert_allclose(lanes.path[:, 0], [[1, 0], [1, 0], [0, 0]], atol=2e-12)


@pytest.mark.parametrize("follower", ["s", "abs(s)"])
def test_a_stiff_lane_is_handed_back_where_it_got_to(follower):
    model = Model(f"s: scalar\nr: scalar\nc: scalar = 1\nds = -s\ndr = c * ({follower} - r)")
    lanes = engine.flow(model.vary({"c": np.array([2, 1e7])}), np.array([1, 0.3]), 5.0, budget=500).run()
    assert list(lanes.stop) == [Stop.END, Stop.UNFINISHED]
    assert 0 < lanes.t[1] < 1e-3
    np.testing.assert_allclose(lanes.state[1], np.exp(-lanes.t[1]), atol=2e-7)


def test_a_map_names_the_step_that_escaped():
    model = Model("hebb", hf.Gaussian([1]))
    lanes = engine.iterate(model, np.array([[1.0], [2.0**-70]]), 1, 200, record=[99, 100], bound=1e30).run()
    assert list(lanes.k) == [100, 170]
    assert list(lanes.state[:, 0]) == [2.0**99] * 2
    np.testing.assert_array_equal(lanes.path[..., 0], [[2.0**99, np.nan], [2.0**29, 2.0**30]])


def test_a_map_rests_neither_on_a_cycle_nor_beside_a_saddle():
    starts, rates = np.array([[0.6, 0.3], [0.6, 0.3], [1e-100, 1]]), np.array([0.2, 0.55, 0.2])
    model = Model("oja", DIAGONAL)
    lanes = engine.iterate(model, starts, rates, 4096, record=[4096], rest=1e-14).run()
    assert list(lanes.stop) == [Stop.REST, Stop.END, Stop.REST]
    np.testing.assert_allclose(lanes.path[::2, 0], [[1, 0], [1, 0]], atol=1e-13)
    np.testing.assert_allclose(lanes.path_t[:, 0], 4096 * rates)


def test_lyapunov_exponents():
    logistic = Model("s: scalar\nr: scalar = 4\nds = r * s * (1 - s) - s").vary({"r": np.array([2.5, 4, 2])})
    exponents = engine.iterate(logistic, np.array([0.3]), 1, 20_000, lyapunov=100).run().exponent
    np.testing.assert_allclose(exponents[:2], np.log([0.5, 2]), atol=1e-3)
    assert exponents[2] < -30  # superstable
    oja = Model("oja", hf.Gaussian(Q))
    lanes = engine.flow(oja, np.array([0.6, 0.3]), 40.0, record=[0, 1], lyapunov=0.5).run()
    np.testing.assert_allclose(lanes.exponent, -np.sqrt(2), rtol=1e-6)  # lambda2 - lambda1
    np.testing.assert_allclose(lanes.path[0], [[0.6, 0.3], oja.source.eigenvectors[:, 0]], atol=1e-8)


@pytest.mark.parametrize(
    "source", [hf.Gaussian(Q), hf.Samples(Q), hf.Samples(Q, [0.2, 0.8])], ids=["noise", "rows", "weighted"]
)
def test_samples_do_not_depend_on_how_they_are_batched(source, monkeypatch):
    stream = Stream(source, 7)
    parts = np.concatenate([stream.raw(count) for count in (1, 2, 97, 5)])
    np.testing.assert_array_equal(parts, Stream(source, 7).raw(105))
    np.testing.assert_array_equal(parts[3:], Stream(source, 7, first=3).raw(102))
    model, z = Model("oja", source), np.array([0.6, 0.3])
    whole = engine.iterate(model, z, 0.01, 500, record=[0, 64, 65, 500], seeds=7).run()
    monkeypatch.setattr(job, "DRAWS_AT_ONCE", 1)
    assert_identical(whole, engine.iterate(model, z, 0.01, 500, record=[0, 64, 65, 500], seeds=7).run())
    rest = engine.iterate(model, whole.path[0, 2], 0.01, 435, first=65, seeds=7).run()
    np.testing.assert_array_equal(rest.state, whole.state)


@pytest.mark.parametrize("seeds", [None, 1])
def test_an_endless_job_can_be_stopped(seeds):
    endless = engine.iterate(Model("oja", DIAGONAL), np.array([0.6, 0.3]), 0.001, 10**15, seeds=seeds)
    endless.compile()
    cancel = engine.Cancel()
    threading.Timer(0.05, cancel.set).start()
    with pytest.raises(engine.Cancelled):
        endless.run(cancel)
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless.run()


def test_rules_that_differ_in_one_number_do_not_share_a_kernel():
    ends = [engine.iterate(Model(f"s: scalar\nds = {c} * s"), np.ones(1), 1, 1).run().state for c in (2, 3)]
    assert np.ravel(ends).tolist() == [3, 4]


@pytest.mark.parametrize(
    ("update", "commutes"),
    [
        ("Q @ W - W @ triu(W.T @ Q @ W)", True),
        ("inv(Q + eye(n)) @ W / norm(W) - W @ tanh(W.T @ Q @ W) + B @ B.T @ W", True),
        ("Q @ W - W * W * W", False),
        ("Q @ W - triu(W @ W.T) @ W", False),
        ("Q @ W - sum(W) * W", False),
        ("Q @ W - W[0, 0] * W", False),
        ("Q @ W + ones(n, m)", False),
        ("Q @ W - diag(Q) @ W", False),
    ],
)
def test_the_eigenbasis_is_used_only_where_it_is_the_same_flow(update, commutes):
    declared = "B: matrix(n, m) = triu(ones(n, m))\n" * ("B" in update)
    model = Model(f"{declared}dW = {update}", hf.Gaussian(Q))
    basis, z = eigenbasis(model), model.start(0, runs=3)
    assert (basis is not None) == commutes
    if basis:
        np.testing.assert_allclose(basis.leave(basis.field(basis.enter(z))), model.field(z), atol=1e-14)
        np.testing.assert_allclose(engine.iterate(model, z, 1, 1).run().state, z + model.field(z), atol=1e-14)


@pytest.mark.parametrize("name", ["exp", "log", "tanh", "sign"])
def test_elementary_functions_to_the_last_digit(name):
    scales = np.array([1e-200, 1e-5, 1, 10, 300, 1e100])[:, None]
    special = [0, 1, -1, 709.7, 1e-305, math.inf, -math.inf, math.nan]
    x = np.append(scales * np.random.default_rng(0).normal(size=400), special)
    code, y = Code(4, unrolled=True), np.empty_like(x)
    for i in code.loop(0, len(x) // 4):
        code.array("y", code.real)[i] = getattr(elementary, name)(code.array("x", code.real)[i])
    Kernel(code)({"x": x, "y": y})
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(y, getattr(np, name)(x), rtol=1e-15, atol=1e-307)
