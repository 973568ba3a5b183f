import numpy as np
import pytest

import hebbflow as hf

THREE = hf.Gaussian([3, 2, 1])


@pytest.mark.parametrize(
    ("covariance", "words"),
    [
        ([[1, 2], [2, 1]], "eigenvalue -1"),
        ([[1, 0.5], [0, 1]], "not symmetric"),
        ([[1, np.nan], [np.nan, 1]], r"NaN at \[0, 1\]"),
        ([2, -1], "negative"),
        ([0, 0], "no variance"),
        ([], "spectrum"),
        (np.ones((5, 2)), "Samples"),
        ([1, "a"], "real numbers"),
        ([1e200, 1], "rescale"),
    ],
)
def test_what_is_no_covariance(covariance, words):
    with pytest.raises(hf.HebbflowError, match=words):
        hf.Gaussian(covariance)


def test_iris():
    np.testing.assert_allclose(
        hf.Samples("iris").eigenvalues, [4.200053, 0.241053, 0.077688, 0.023676], atol=1e-6
    )


def test_centring_follows_the_user_and_then_the_rule():
    rows = [[-1, 10], [1, 10]]
    assert hf.System("oja", hf.Samples(rows)).source.eigenvectors[:, 0].tolist() == [1, 0]
    assert hf.System("oja", hf.Samples(rows, center=False)).source.eigenvectors[:, 0].tolist() == [0, 1]
    assert "the data are not centred" in hf.System("bcm", hf.Samples(rows)).notes
    assert "the data are centred" in hf.System("bcm", hf.Samples(rows, center=True)).notes


def test_an_offset_costs_no_accuracy():
    rows = np.random.default_rng(0).normal(size=(200, 3))
    np.testing.assert_allclose(hf.Samples(rows + 1e6).Q, np.cov(rows.T, bias=True), atol=1e-9)


@pytest.mark.parametrize(
    "source", [hf.Gaussian([[2, 1], [1, 1]]), hf.Samples([[1, 0], [0, 2]], [0.2, 0.8], False)]
)
def test_draws_have_the_second_moment(source):
    for drawn in source, source.with_eigenvalues(source.eigenvalues * [2, 1]):
        x = drawn.draw(np.random.default_rng(0), 100_000)
        np.testing.assert_allclose(x.T @ x / len(x), drawn.Q, atol=0.06)


def test_default_starts():
    system = hf.System(
        "W: matrix(n, m)\nM: symmetric(m)\nL: strictly_lower(m)\na: scalar\ndW = W\ndM = M\ndL = L\nda = a",
        THREE,
    )
    start = system.layout.unpack(system.start(0))
    np.testing.assert_allclose(np.linalg.norm(start["W"], axis=0), 0.5)
    assert (start["M"].tolist(), start["L"].tolist(), start["a"]) == ([[1, 0], [0, 1]], [[0, 0], [0, 0]], 1)
    assert system.layout.size == 6 + 3 + 1 + 1
    np.testing.assert_array_equal(system.start(0, runs=5)[0], system.start(0))


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, [1, 2]),
        ({"D": [3, 4]}, [3, 4]),
        ({"D": "[3, 4]"}, [3, 4]),
        ({"D": np.diag([3, 4])}, [3, 4]),
        ({"D": "lambda1 / m"}, [1.5, 1.5]),
        ({"D[1, 1]": 5}, [1, 5]),
        ({"D[0]": "1/4", "D": 2}, [0.25, 2]),
    ],
)
def test_ways_to_set_a_parameter(params, expected):
    np.testing.assert_array_equal(hf.System("wsa", THREE, params=params).params["D"], np.diag(expected))


@pytest.mark.parametrize(
    ("rule", "options", "words"),
    [
        ("wsa", {"params": {"D": [1, 2, 3]}}, "2 x 2 at m = 2"),
        ("wsa", {"params": {"D": [[1, 2], [3, 4]]}}, "not of that kind"),
        ("wsa", {"params": {"D[0, 1]": 1}}, "always 0"),
        ("wsa", {"params": {"D[2, 2]": 1}}, "out of range"),
        ("wsa", {"params": {"D": "2 * D"}}, "itself"),
        ("apex", {"params": {"nu": 1}}, "no parameter"),
        ("apex", {"params": {"mu": [1, 2]}}, "one value"),
        ("apex", {"params": {"mu": np.nan}}, "NaN"),
        ("apex", {"params": {"mu": "1 / (lambda1 - 3)"}}, "inf"),
        ("apex", {"params": {"eta": 1}}, "--eta"),
        ("similarity-matching", {"params": {"M": 2}}, r"eye\(m\)"),
        ("oja", {"params": {"w": [1, 0]}}, "3 x 1"),
        ("oja", {"params": {"w": "[1, 0]"}}, "3 x 1"),
        ("oja", {"m": 2}, "does not use m"),
        ("gha", {"m": 4}, "at most n"),
        ("gha", {"m": 0}, "whole number"),
        ("dw = -gamma * w", {}, "--set gamma="),
        ("dw = -lambda4 * w", {}, "no lambda4"),
        ("dw = -w[3] * w", {}, "out of range"),
    ],
)
def test_bad_settings(rule, options, words):
    with pytest.raises(hf.HebbflowError, match=words):
        hf.System(rule, THREE, **options)


def test_a_state_comes_back_in_the_form_that_it_went_in():
    system = hf.System("gha", THREE)
    W = np.arange(6.0).reshape(3, 2)
    expected = THREE.Q @ W - W @ np.triu(W.T @ THREE.Q @ W)
    np.testing.assert_allclose(system.field({"W": W})["W"], expected)
    np.testing.assert_allclose(system.field(W), expected)
    np.testing.assert_allclose(system.field(W.ravel()), expected.ravel())


def test_a_batch_of_values_is_each_of_its_members():
    system = hf.System("wsa", hf.Gaussian([[3, 1], [1, 2]]))
    z, first, entries = system.start(0), np.array([4.0, 5, 6]), np.array([2.0, 3])
    batch = system.vary({"lambda1": first[:, None], "D[1, 1]": entries})
    vectors = system.source.eigenvectors
    Q = vectors @ np.diag([5, system.eigenvalues[1]]) @ vectors.T
    member = hf.System("wsa", hf.Gaussian(Q), params={"D": [1, 3]})
    np.testing.assert_allclose(batch.jacobian(z)[1, 1], member.jacobian(z))
    np.testing.assert_allclose(batch.select(3).field(z), member.field(z))
    np.testing.assert_allclose(batch.select(np.array([0, 3])).field(z)[1], member.field(z))


def test_what_is_learned_is_the_map_to_y():
    system = hf.System("apex", THREE, params={"L[1, 0]": 2})
    z = system.start(0)
    np.testing.assert_allclose(system.weights(z), system.layout.unpack(z)["W"] @ [[1, 2], [0, 1]])


def test_a_rule_needs_no_input():
    system = hf.System("w: vector(n) = [1, 0]\nA: matrix(n, n) = [[0, 1], [-1, 0]]\ndw = A @ w")
    assert system.field(system.start()).tolist() == [0, -1]
    with pytest.raises(hf.HebbflowError, match="needs an input"):
        hf.System("oja")


def test_slips_in_python_get_their_mend():
    source = hf.Gaussian([3, 2, 1])
    with pytest.raises(hf.HebbflowError, match="by name"):
        hf.System("apex", source, params=[0.5])
    with pytest.raises(hf.HebbflowError, match="a list of 2"):
        hf.System("oja", source).dct(start=[1, 2])
    with pytest.raises(hf.HebbflowError, match="as text"):
        hf.System("oja", source).ddt(eta=lambda k: 1 / k)
