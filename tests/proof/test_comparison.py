import numpy as np
import pytest

import hebbflow as hf

SOURCE = hf.Gaussian([3, 2, 1])
OJA = "y = w.T @ x; dw = {} * y * (x - y * w)"


def test_wsa_is_brockett_with_a_rate_a_column_after_the_root_of_d():
    found = hf.compare(hf.rule("wsa").substitute("W = V @ inv(sqrt(D))"), "brockett", {"N": "inv(D)"})
    assert (found.relation, found.rates, found.remainder) == ("rescaled", {"V": "D"}, None)
    assert "the rate is positive where D > 0." in found.notes


def test_the_notes_substitution_leaves_a_remainder():
    found = hf.compare(hf.rule("wsa").substitute("W = V @ inv(D)"), "brockett", {"N": "inv(D)"})
    assert (found.relation, found.rates) == ("different", None)
    expected = "Q @ V - V @ N @ N @ V.T @ Q @ V @ D - (Q @ V @ N - V @ N @ V.T @ Q @ V)"
    text = f"V: matrix(n, m); D: diagonal(m); N = inv(D)\nassert {found.remainder['V']} == {expected}"
    assert hf.check(text)[0].verdict == "proved"


@pytest.mark.parametrize(("text", "power"), [("W = V @ inv(D)", 1), ("W = V @ inv(sqrt(D))", 0.5)])
def test_paths_coincide_under_the_map(text, power):
    start, scale = np.array([[0.3, -0.2], [0.1, 0.4], [0.5, 0.2]]), np.diag([1.0, 2.0]) ** power
    old = hf.System(hf.rule("wsa"), SOURCE).ddt(eta=0.02, steps=200, start={"W": start})
    new = hf.System(hf.rule("wsa").substitute(text), SOURCE).ddt(
        eta=0.02, steps=200, start={"V": start @ scale}
    )
    np.testing.assert_allclose(new["V"], old["W"] @ scale, atol=1e-12)


def test_the_flows_coincide_too():
    start, scale = np.array([[0.3, -0.2], [0.1, 0.4], [0.5, 0.2]]), np.sqrt(np.diag([1.0, 2.0]))
    old = hf.System(hf.rule("wsa"), SOURCE).dct(time=1.5, start={"W": start})
    new = hf.System(hf.rule("wsa").substitute("W = V @ inv(sqrt(D))"), SOURCE).dct(
        time=1.5, start={"V": start @ scale}
    )
    np.testing.assert_allclose(new["V"][-1], old["W"][-1] @ scale, atol=1e-6)


def test_a_substitution_carries_the_rate_the_starts_and_new_parameters():
    w = np.array([0.3, 0.4, 0.5])
    old = hf.System(hf.rule("ojan-adaptive"), SOURCE).ddt(steps=5, start={"w": w})
    changed = hf.rule("ojan-adaptive").substitute("c: scalar = 4; w = c * v + 1")
    new = hf.System(changed, SOURCE).ddt(steps=5, start={"v": (w - 1) / 4})
    np.testing.assert_allclose(4 * new["v"] + 1, old["w"], atol=1e-12)
    halved = hf.rule("similarity-matching").substitute("M = 2 * S")
    np.testing.assert_allclose(hf.System(halved, SOURCE).ddt(eta=0.01, steps=1)["S"][0], np.eye(2) / 2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("w = c * v", "only one can be the new state"),
        ("w = v * v", "just once"),
        ("w = tanh(v)", "cannot be solved"),
        ("w = x * v", "not a constant"),
        ("w = 2 * w", "a name of its own"),
        ("v = 2 * w", "one of the states"),
        ("w = 3", "no new state"),
        ("", "changes no state"),
    ],
)
def test_bad_substitutions_are_refused(text, words):
    with pytest.raises(hf.HebbflowError, match=words):
        hf.rule("oja").substitute(text)


@pytest.mark.parametrize(
    ("first", "second", "params", "relation", "answer"),
    [
        ("wsa", "subspace", {"D": 1}, "same", "1"),
        ("nonlinear-pca", "subspace", {"alpha1": 1, "alpha3": 0}, "same", "1"),
        ("dw = Q @ w - (w.T @ Q @ w) * w", "oja", {}, "same", "1"),
        (OJA.format(2), "oja", {}, "rescaled", "2"),
        ("luo", "ojan", {}, "rescaled", "w.T @ w"),
        ("exin", "ojan", {}, "rescaled", "1 / (w.T @ w)"),
        ("gha", "subspace", {}, "different", "W @ tril(W.T @ Q @ W, -1)"),
        ("gha", "sga", {}, "different", "W @ triu(W.T @ Q @ W, 1)"),
        ("oja", "oja-mca", {}, "different", None),
        (OJA.format("(1 - w.T @ w)"), "oja", {}, "different", None),
        (OJA.format("c"), "oja", {"c": 0}, "different", None),
        ("gha", "apex", {}, "different", None),
        ("y = maximum(w.T @ x, 0); dw = y * (x - y * w)", "oja", {}, "rescaled", "0.5"),
        ("nonlinear-pca-tanh", "subspace", {}, "different", None),
        (
            hf.rule("nonlinear-pca-tanh").series(3),
            "nonlinear-pca",
            {"alpha1": 1, "alpha3": -1 / 3},
            "same",
            "1",
        ),
        ("dw = Q @ w - lambda1 * w", "dw = Q @ w - lambda_max * w", {}, "same", "1"),
        ("dw = abs(lambda2 - lambda_min) * w", "dw = (lambda2 - lambda_min) * w", {}, "same", "1"),
    ],
)
def test_relations(first, second, params, relation, answer):
    found = hf.compare(first, second, params)
    assert found.relation == relation
    assert answer is None or list((found.rates or found.remainder).values()) == [answer]


def test_the_eigenvalues_in_a_counterexample_are_those_of_q():
    values = hf.compare("dw = Q @ w - lambda1 * w", "dw = Q @ w - lambda3 * w").counterexample.values
    spectrum = np.linalg.eigvalsh(np.array(values["Q"], float))[::-1]
    np.testing.assert_allclose(spectrum[[0, 2]], [float(values[f"lambda{i}"][0]) for i in (1, 3)], atol=1e-12)


def test_a_rate_that_stops_the_flow_in_a_region_is_not_positive():
    assert hf.compare(OJA.format("maximum(w[0], 0)"), "oja").relation in ("different", "undecided")


def test_it_says_when_the_answer_needs_gaussian_input():
    found = hf.compare("dw = (w.T @ x)**3 * x", "dw = 3 * (w.T @ Q @ w) * Q @ w")
    assert found.relation == "same"
    assert any("Gaussian" in note for note in found.notes)


@pytest.mark.parametrize(
    ("params", "words"),
    [({"M": 1}, "neither rule"), ({"N": "D", "D": "2 * N"}, "itself"), ({"N": [1, 2]}, "every size")],
)
def test_bad_parameters_are_refused(params, words):
    with pytest.raises(hf.HebbflowError, match=words):
        hf.compare("wsa", "brockett", params)


def test_the_command(cli):
    arguments = "compare", "wsa", "brockett", "--set", "N=inv(D)"
    assert cli(*arguments, "--json").json["relation"] == "different"
    changed = *arguments, "--substitute", "W = V @ inv(sqrt(D))"
    assert cli(*changed, "--json").json["rates"] == {"V": "D"}
    assert r"F_{V} &= G_{V} \, D" in cli(*changed, "--latex").out
    assert cli(*changed, "--time-limit", "1e-9", "--json").json["relation"] == "undecided"
