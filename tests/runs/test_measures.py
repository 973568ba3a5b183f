"""What a run says it has learned."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles

import hebbflow as hf

ROTATION = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]


def gaussian(*spectrum):
    return hf.Gaussian(ROTATION @ np.diag(spectrum) @ ROTATION.T)


def test_the_measures_against_their_definitions():
    source = gaussian(3, 2, 1)
    run = hf.System("gha", source).dct(time=6)
    W = run["W"]
    lengths = np.linalg.norm(W, axis=1)
    assert run.norms == pytest.approx(lengths)
    assert run.direction_cosine == pytest.approx(np.abs((W * ROTATION[:, :2]).sum(axis=1)) / lengths)
    assert run.output_variances == pytest.approx(np.einsum("tij,ik,tkj->tj", W, source.Q, W))
    angles = [subspace_angles(weights, ROTATION[:, :2])[::-1] for weights in W]
    assert run.principal_angles == pytest.approx(np.array(angles), abs=1e-7)
    assert run.measure("trace(W.T @ Q @ W)") == pytest.approx(run.output_variances.sum(axis=1))
    assert run.measure("W - W0") == pytest.approx(W - W[0])


def test_the_sign_is_no_error():
    system = hf.System("oja", gaussian(3, 2, 1))
    one, other = (system.ddt(0.1, 9, start=sign * np.array([0.1, 0.2, 0.3])) for sign in (1, -1))
    assert (one.direction_cosine == other.direction_cosine).all()


def test_an_exact_answer_has_no_angle():
    turn = np.array([[0.6, -0.8], [0.8, 0.6]])
    run = hf.System("subspace", gaussian(3, 2, 1)).dct(start=ROTATION[:, :2] @ turn)
    assert run.status == "converged" and run.learned and run.principal_angles.max() < 1e-14


def test_the_wrong_triangle_shows_in_what_was_found():
    rule = 'learns = "principal components"; y = W.T @ x; dW = x @ y.T - W @ tril(y @ y.T)'
    run = hf.System(rule, gaussian(3, 2, 1)).dct()
    assert run.found.tolist() == [2, 1] and "out of order" in repr(run)


def test_coming_to_rest_is_not_learning():
    copies = hf.System("apex-sanger", hf.Samples.read("iris")).dct()
    assert (copies.status, copies.learned) == ("converged", False)
    mixed = hf.System("nonlinear-pca", gaussian(3, 2, 1), params={"alpha3": 0.1}).dct()
    assert (mixed.status, mixed.learned) == ("converged", False)
    rule = 'learns = "principal subspace"; y = W.T @ x; dW = x @ y.T - W @ diag(y @ y.T)'
    alike = hf.System(rule, gaussian(3, 2, 1)).dct()
    assert (alike.status, alike.found.tolist(), alike.learned) == ("converged", [1, 1], False)


@pytest.mark.parametrize(
    ("rule", "spectrum", "found"),
    [
        ("oja", (1, 1, 1), [1]),
        ("oja", (2, 2, 1), [1]),
        ("gha", (2, 2, 1), [1, 2]),
        ("gha", (3, 1, 1), [1, 2]),
        ("subspace", (3, 1, 1), None),
        ("ojan", (3, 0, 0), [3]),
    ],
)
def test_ties_are_measured_against_the_eigenspace(rule, spectrum, found):
    run = hf.System(rule, gaussian(*spectrum)).dct()
    assert (run.status, run.learned) == ("converged", True)
    assert run.direction_cosine[-1].min() > 1 - 1e-12 and run.principal_angles[-1].max() < 1e-6
    assert found is None or run.found.tolist() == found
    assert "not unique" in repr(run)


def test_a_tie_does_not_excuse_a_missing_component():
    run = hf.System("subspace", hf.Gaussian([3, 1, 1])).dct(start=np.eye(3)[:, 1:])
    assert (run.status, run.learned) == ("stalled", False)


def test_the_minor_component_of_digits_is_not_unique():
    run = hf.System("ojan", hf.Samples.read("digits")).dct()
    assert (run.status, run.learned) == ("converged", True)
    assert "lambda62 to lambda64 are equal (0)" in repr(run)


def test_the_mean_is_not_the_first_component():
    rows = [[-1, 10], [1, 10]]
    assert np.abs(hf.System("oja", hf.Samples(rows)).dct().state["w"]) == pytest.approx([1, 0], abs=1e-8)
    raw = hf.System("oja", hf.Samples(rows, center=False)).dct()
    assert np.abs(raw.state["w"]) == pytest.approx([0, 1], abs=1e-8)


@pytest.mark.parametrize("form", ["dct", "ddt"])
@pytest.mark.parametrize(("spectrum", "m"), [([2], 1), ([3, 2, 1], 1), ([3, 2, 1], 3)])
def test_the_smallest_and_the_fullest_sizes(spectrum, m, form):
    run = getattr(hf.System("gha", hf.Gaussian(spectrum), m=m), form)()
    assert (run.status, run.learned, run.found.tolist()) == ("converged", True, list(range(1, m + 1)))


def test_a_rule_with_no_input_has_no_directions():
    run = hf.System("a: scalar = 2; da = 1 - a").dct()
    assert (run.status, run.learned, run.found) == ("converged", None, None)
    assert run.measure("2 * a")[-1] == pytest.approx(2)
    with pytest.raises(hf.HebbflowError, match="no weights"):
        _ = run.direction_cosine


def test_a_slow_decay_on_stiff_data_is_not_learning():
    run = hf.System("oja-mca", hf.Samples.read("wine")).dct()
    assert (run.status, run.learned, run.found.tolist()) == ("converged", False, [13])


@pytest.mark.parametrize("form", ["dct", "ddt"])
def test_bcm_becomes_selective(form):
    patterns = np.array([[1, 0.2], [0.3, 1]])
    run = getattr(hf.System("bcm", hf.Samples(patterns)), form)()
    assert (run.status, run.learned) == ("converged", None)
    assert np.sort(patterns @ run.state["w"]) == pytest.approx([0, 2], abs=1e-7)


@pytest.mark.parametrize("form", ["dct", "ddt", "sdt"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_units_of_the_data_change_nothing(form, scale):
    plain, scaled = (getattr(hf.System("apex", gaussian(3 * s, 2 * s, s)), form)() for s in (1, scale))
    assert (scaled.status, scaled.learned) == (plain.status, True)
    assert scaled.last == pytest.approx(plain.last, abs=1e-2 if form == "sdt" else 1e-8)
