"""The kernel potential against explicit feature maps, differences, PyOD and published numbers."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hebbflow.dynamics.kernel import compiled, expansion, potential
from hebbflow.dynamics.tables import read_table
from hebbflow.errors import HebbflowError

X, Z = np.split(np.random.default_rng(0).normal(size=(100, 3)) * [1, 0.7, 0.4] + 0.3, [80])
KERNELS = [{}, {"kernel": "polynomial", "degree": 3}, {"kernel": "polynomial", "degree": 1}]


def gram(a, b, sigma):
    return np.exp(-cdist(a, b, "sqeuclidean") / (2 * sigma**2))


def centred_spectrum(x, sigma):
    centring = np.eye(len(x)) - 1 / len(x)
    return np.linalg.eigvalsh(centring @ gram(x, x, sigma) @ centring)[::-1]


@pytest.mark.parametrize("q", [0, 1, 4])
def test_polynomial_potential_is_the_reconstruction_error_of_its_features(q):
    def features(points):
        lifted = np.column_stack([points / 1.5, np.full(len(points), np.sqrt(2))])
        return np.einsum("pi,pj->pij", lifted, lifted).reshape(len(points), -1)

    mean = features(X).mean(axis=0)
    axes = np.linalg.svd(features(X) - mean)[2][q:]
    expected = np.sum(((features(Z) - mean) @ axes.T) ** 2, axis=1)
    model = potential(X, 1.5, q, kernel="polynomial", coef0=2, center=False)
    np.testing.assert_allclose(model(Z), expected, rtol=1e-10)


@pytest.mark.parametrize("register", [2, 8])
@pytest.mark.parametrize(("rows", "dimension", "columns"), [(1, 1, 1), (64, 3, 13), (131, 9, 51)])
def test_compiled_sums_are_those_of_the_gram_matrix(rows, dimension, columns, register, monkeypatch):
    monkeypatch.setattr(compiled, "register_width", lambda: register)
    rng = np.random.default_rng(rows)
    centres, weights = rng.normal(size=(rows, dimension)), rng.normal(size=(rows, columns))
    z = np.vstack([rng.normal(size=(35, dimension)), np.full((2, dimension), [[40], [1e200]])])
    expected = gram(z, centres, 1) @ weights
    np.testing.assert_allclose(compiled.GaussianSums(centres, weights)(z), expected, rtol=0, atol=1e-13)


def test_scores_do_not_depend_on_whether_they_are_compiled(monkeypatch):
    expected = potential(X, 0.8, 5)(Z)
    monkeypatch.setattr(expansion, "WORTH_COMPILING", 0)
    monkeypatch.delattr(expansion.Expansion, "_sums")
    np.testing.assert_allclose(potential(X, 0.8, 5)(Z), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize(("rows", "q"), [(80, 0), (80, 7), (1300, 9)])
def test_mean_over_the_data_is_the_dropped_variance(rows, q):
    x = np.random.default_rng(1).normal(size=(rows, 2))
    model, spectrum = potential(x, 0.8, q), centred_spectrum(x, 0.8)
    assert model(x).mean() == pytest.approx(spectrum[q:].sum() / rows, rel=1e-11)
    assert model.explained == pytest.approx(spectrum[:q].sum() / spectrum.sum(), rel=1e-11)


@pytest.mark.parametrize("options", KERNELS)
@pytest.mark.parametrize("reduced", [None, 12])
def test_derivatives(options, reduced):
    model, steps = potential(X, 1.3, 2, reduced=reduced, **options), 1e-5 * np.eye(3)
    slopes = (model(Z[:, None] + steps) - model(Z[:, None] - steps)) / 2e-5
    np.testing.assert_allclose(model.gradient(Z), slopes, rtol=1e-6, atol=1e-8)
    bends = (model.gradient(Z[0] + steps) - model.gradient(Z[0] - steps)) / 2e-5
    np.testing.assert_allclose(
        model.expansion.hessian(model.scaled(Z[0])) / 1.3**2, bends, rtol=1e-6, atol=1e-8
    )


@pytest.mark.parametrize("options", KERNELS[:2])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e6), (1e-9, 0), (1e9, 0)])
def test_defaults_do_not_depend_on_units_origin_or_axes(options, scale, offset):
    turn = scale * np.linalg.qr(np.random.default_rng(2).normal(size=(3, 3)))[0]
    plain, moved = potential(X, **options), potential(X @ turn + offset, **options)
    assert moved.q == plain.q > 0
    np.testing.assert_allclose(moved(Z @ turn + offset), plain(Z), rtol=1e-7)


def test_clusters_far_apart_lose_no_accuracy():
    x, z = np.vstack([X, X[:30] + 1e6]), Z + 1e6
    expected = 1 - 2 * gram(z, x, 0.5).mean(axis=1) + gram(x, x, 0.5).mean()
    np.testing.assert_allclose(potential(x, 0.5, 0)(z), expected, atol=1e-10)


def test_lost_digits_are_noted():
    assert "rounding" in potential(X + 1e6, q=0, kernel="polynomial", center=False).notes[-1]


def test_default_q_is_the_fewest_that_hold_95_percent():
    shares = np.cumsum(spectrum := centred_spectrum(X, 1.0)) / spectrum.sum()
    assert potential(X, 1.0).q == 1 + np.sum(shares < 0.95)


@pytest.mark.parametrize(
    ("data", "options", "usable"),
    [
        (X[:10], {}, 8),
        (np.tile(X[:5], (4, 1)), {}, 3),
        (X, {"kernel": "polynomial"}, 8),  # 10 monomials, less the constant, less one to measure
        (X, {"kernel": "polynomial", "coef0": -1}, 5),  # only the 6 quadratic ones count positively
    ],
)
def test_too_large_a_q_names_the_largest_usable(data, options, usable):
    for q in (usable + 1, len(data) - 2, 500):
        if q > usable:
            with pytest.raises(HebbflowError, match=f"largest usable q is {usable},"):
                potential(data, 1.0, q, **options)
    assert np.abs(potential(data, 1.0, usable, **options)(data)).max() > 1e-6


def test_a_split_tie_is_noted_and_never_the_default():
    angles = np.arange(40) * np.pi / 20
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    assert "not unique" in potential(ring, 0.5, 3).notes[-1]
    assert potential(ring, 0.5).q % 2 == 0


def test_reduced_set_is_the_corrected_formula():
    full = potential(X, 1.0, 4)
    small = full.reduce(20)
    y = small.expansion.centres + small.origin
    alphas = full.expansion.weights
    betas = np.linalg.solve(gram(y, y, 1), gram(y, X, 1) @ alphas)
    mean, k = betas[:, 0], gram(Z, y, 1)
    f = k @ betas[:, 1:] - mean @ gram(y, y, 1) @ betas[:, 1:]
    expected = 1 - 2 * k @ mean + mean @ gram(y, y, 1) @ mean - np.sum(f**2, axis=1)
    np.testing.assert_allclose(small(Z), expected, atol=1e-10)

    def residual(rows):
        products = gram(X[rows], X, 1) @ alphas
        return -np.sum(products * np.linalg.solve(gram(X[rows], X[rows], 1), products))

    chosen = cdist(y, X).argmin(axis=1).tolist()
    for j in range(3):
        assert chosen[j] == min(set(range(80)) - set(chosen[:j]), key=lambda i: residual([*chosen[:j], i]))
    assert np.abs(small(X) - full(X)).max() <= small.reduction.largest_error + 1e-12
    assert full.reduce(80).reduction.largest_error < 1e-7 < full.reduce(50).reduction.rms_error


def test_scoring_needs_no_gram_matrix():
    rng = np.random.default_rng(3)
    model, points = potential(rng.normal(size=(1000, 2)), 1.0, 0), rng.normal(size=(30_000, 2))
    tracemalloc.start()
    values = model(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1000 * 30_000 / 2
    np.testing.assert_allclose(values[-5:], model(points[-5:]), rtol=1e-12)


def test_points_are_matched_to_columns_by_name(tmp_path):
    np.savez(tmp_path / "data.npz", a=X[:, 0], b=X[:, 1])
    np.savez(tmp_path / "at.npz", B=Z[:, 1], extra=Z[:, 2], a=Z[:, 0])
    np.savez(tmp_path / "other.npz", b=Z[:, 1], c=Z[:, 0])
    model = potential(tmp_path / "data.npz", 1.0, 3)
    assert np.array_equal(model.score(tmp_path / "at.npz").potential, model(Z[:, :2]))
    with pytest.raises(HebbflowError, match="no column a"):
        model.score(tmp_path / "other.npz")


@pytest.mark.parametrize(
    "options",
    [
        {"sigma": 0},
        {"sigma": np.nan},
        {"sigma": 1e-300},
        {"q": -1},
        {"q": 1.5},
        {"kernel": "sigmoid"},
        {"degree": 3},
        {"center": False},
        {"kernel": "polynomial", "degree": 0},
        {"kernel": "polynomial", "degree": 20, "sigma": 1e-20},
        {"reduced": 0},
        {"reduced": 81},
    ],
)
def test_bad_options(options):
    with pytest.raises(HebbflowError):
        potential(X, **options)


def test_agrees_with_pyod():
    kpca = pytest.importorskip("pyod.models.kpca")
    peer = kpca.KPCA(n_components=10, gamma=1 / (2 * 0.9**2), eigen_solver="dense").fit(X)
    np.testing.assert_allclose(potential(X, 0.9, 10)(Z), peer.decision_function(Z), rtol=0, atol=1e-13)


def test_ring_line_square(public_data):
    assert potential(public_data / "ring-line-square.dat", 0.3, 40).explained == pytest.approx(
        0.94528, abs=5e-6
    )
    scores = potential(public_data / "ring-line-square.dat", 0.1, 2).score().potential
    np.testing.assert_allclose(scores, np.loadtxt(public_data / "ring-line-square.out"), rtol=0, atol=5e-5)


def test_wisconsin(public_data):
    from sklearn.metrics import roc_auc_score

    rows = read_table(public_data / "breast-cancer-wisconsin.data", columns="1-10", drop_missing=True).values
    scores, malignant = rows[:, :9] / rows[:, :9].std(axis=0), rows[:, 9] == 4
    scores += np.random.default_rng(0).uniform(-0.05, 0.05, scores.shape)
    train = np.flatnonzero(~malignant)[:200]
    values = potential(scores[train], 2, 190)(np.delete(scores, train, axis=0))
    assert roc_auc_score(np.delete(malignant, train), values) == pytest.approx(0.997, abs=5e-4)
