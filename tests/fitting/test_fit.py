"""Fits against Pearson's line, closed forms, and eigenvectors in 80 digits."""

import mpmath
import numpy as np
import pytest

import hebbflow as hf
from hebbflow.dynamics.tables import read_table

PEARSON = np.array(
    [[0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4], [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5]]
).T
CLOUD = np.random.default_rng(0).normal(size=(60, 4)) @ np.random.default_rng(1).normal(size=(4, 4))


def exact(points):
    """The minor eigenvector and the rms residual."""
    with mpmath.workdps(80):
        x = mpmath.matrix(points.tolist())
        x -= mpmath.ones(x.rows, 1) * (mpmath.ones(1, x.rows) * x) / x.rows
        values, vectors = mpmath.eigsy(x.T * x / x.rows)
        return np.array(vectors[:, 0].tolist(), float)[:, 0], float(mpmath.sqrt(values[0]))


def assert_exact(points, rtol=1e-6, **options):
    fit, (normal, residual) = hf.fit(points, **options), exact(points)
    assert fit.status == "converged"
    assert np.linalg.norm(fit.normal - np.sign(fit.normal @ normal) * normal) < rtol
    assert fit.residual == pytest.approx(residual, rel=rtol, abs=0)
    return fit


@pytest.mark.parametrize("form", [None, "ddt", "dct"])
def test_pearsons_line(form):
    fit = hf.fit(PEARSON, form=form)
    assert fit.solved.startswith("y = 5.784044 - 0.545561")
    assert fit.offset / fit.normal[1] == pytest.approx(5.784044, abs=1e-6)
    assert fit.run.form == (form or "ddt")


@pytest.mark.parametrize(
    "points",
    [
        CLOUD * 1e-9,
        CLOUD * 1e9,
        CLOUD + 1e6,
        CLOUD * [1e-9, 1, 1e9, 1e3],
        CLOUD * [1e9, 1, 1, 1e-9],
        CLOUD[:, :2] * [1, 1e-7] @ [[0.6, 0.8], [-0.8, 0.6]],
        np.linspace(100, 110, 30)[:, None] ** [1, 2, 3],
        read_table("wine").values,
    ],
    ids=["tiny", "huge", "offset", "mixed units", "graded", "thin", "powers", "wine"],
)
def test_right_whatever_the_units_or_conditioning(points):
    assert_exact(points)


def test_a_near_tie_still_converges():
    white = np.linalg.qr(CLOUD - CLOUD.mean(axis=0))[0]
    fit = assert_exact(white * [3, 2, 1 + 1e-5, 1] @ np.linalg.qr(CLOUD[:4])[0])
    assert "hardly prefer" in fit.notes[-1]


def test_vertical_line():
    fit = hf.fit([[3, 0], [3, 1], [3, 5]])
    np.testing.assert_allclose([*fit.normal, fit.offset], [1, 0, 3], atol=1e-8)
    assert fit.solved.startswith("x = 3")


def test_terms_recover_an_ellipsoid():
    points = CLOUD[:, :3] / np.sqrt(CLOUD[:, :3] ** 2 @ [2, 0.5, 1])[:, None]
    fit = hf.fit(points, "x**2, y**2, z**2")
    np.testing.assert_allclose(fit.normal / fit.offset, [2, 0.5, 1], rtol=1e-7)
    assert fit.solved == "2 x**2 + 0.5 y**2 + 1 z**2 = 1"


def test_terms_use_column_names(tmp_path):
    rows = "".join(f"{t},{3 * t**2 + 1}\n" for t in range(6))
    (tmp_path / "fall.csv").write_text(f"time (s),lambda\n{rows}")
    fit = hf.fit(tmp_path / "fall.csv", ["maximum(time_s, 0)**2", "lambda_"])
    assert fit.solved == "lambda_ = 1 + 3 maximum(time_s, 0)**2"


def test_without_centring_the_fit_passes_through_the_origin():
    fit, normal = hf.fit(PEARSON, center=False), np.linalg.svd(PEARSON)[2][-1]
    assert (abs(fit.normal @ normal), fit.offset) == pytest.approx((1, 0), abs=1e-12)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_online(scale):
    fit = hf.fit(PEARSON * scale, form="sdt")
    assert (fit.status, fit.run.form) == ("approximate", "sdt")
    assert fit.normal[0] / fit.normal[1] == pytest.approx(0.545561, abs=0.01)


@pytest.mark.parametrize(
    ("points", "options", "status"),
    [
        (CLOUD, {"steps": 3}, "unconverged"),
        (read_table("wine").values, {"form": "sdt", "steps": 2000}, "unconverged"),
        ([[1, 0], [0, 1], [-1, 0], [0, -1]], {}, "not-unique"),
        (np.outer(np.arange(9) / 7, [1, 2, 3]) + 1e6, {}, "not-unique"),
        (CLOUD[:3], {}, "not-unique"),
        ("digits", {}, "not-unique"),
    ],
)
def test_no_answer_is_passed_off_as_a_fit(points, options, status):
    fit = hf.fit(points, **options)
    assert (fit.status, fit.normal, fit.offset, fit.equation) == (status, None, None, None)
    assert repr(fit).startswith("No total least squares fit")


@pytest.mark.parametrize(
    ("points", "terms", "message"),
    [
        (PEARSON, "x, w", "no column w"),
        (PEARSON, "x, y, 1", "constant"),
        (PEARSON, "x, y, x", "repeats"),
        (PEARSON, "x^2, y", r"\*\*"),
        (PEARSON, "log(x), y", "-inf at row 1"),
        (PEARSON, "E(x), y", "one row"),
        (PEARSON, "[x, y], y", "scalar"),
        (PEARSON, "__import__('os'), y", "__import__"),
        (PEARSON, "x", "from 2"),
        ([[1, 2], [1, 2]], None, "one point"),
    ],
)
def test_bad_input(points, terms, message):
    with pytest.raises(hf.HebbflowError, match=message):
        hf.fit(points, terms)


@pytest.mark.parametrize("width", [2, 3, 4])
def test_command(cli, tmp_path, width):
    header = ";".join(["$x_{", "b", "c", "d"][:width])
    np.savetxt(tmp_path / "a.csv", CLOUD[:, :width], delimiter=";", header=header, comments="")
    finished = cli("fit", "--data", tmp_path / "a.csv", "--plot", tmp_path / "a.png", "--json")
    normal, residual = exact(CLOUD[:, :width])
    assert abs(normal @ finished.json["normal"]) == pytest.approx(1, abs=1e-12)
    assert finished.json["residual"] == pytest.approx(residual)
    assert finished.json["offset"] == pytest.approx(CLOUD[:, :width].mean(axis=0) @ finished.json["normal"])
    assert "60 rows" in finished.err
    assert "centred" in finished.err


def test_the_figure_draws_the_fit():
    fit = hf.fit(PEARSON)
    x, y = next(line for line in hf.plot(fit).lines if line.get_label() == "fit").get_data()
    np.testing.assert_allclose(y, 5.784044 - 0.545561 * x, atol=1e-5)


@pytest.mark.parametrize(
    ("header", "terms", "title"),
    [
        ("x,y", None, "${y}$ = 5.784 \u2212 0.5456 ${x}$"),
        ("x,the_y", "x**2, the_y", "${\\mathrm{the\\_y}}$ = 5.061 \u2212 0.06728 ${x}^{2}$"),
        ("$\\alpha$,y", None, "${y}$ = 5.784 \u2212 0.5456 \\$\\alpha\\$"),
    ],
)
def test_the_title_is_typeset_and_names_stay_text(tmp_path, header, terms, title):
    np.savetxt(tmp_path / "points.csv", PEARSON, delimiter=",", header=header, comments="")
    assert hf.plot(hf.fit(tmp_path / "points.csv", terms)).get_title() == title


def test_the_printed_equation_has_digits_enough_far_from_the_origin():
    fit = hf.fit(np.multiply(PEARSON, [1, 1e-7]) + np.array([1e6, 0]))
    _, _, intercept, _, slope, _ = fit.solved.split()
    assert float(intercept) - float(slope) * 1e6 == pytest.approx(5.761185e-7, rel=1e-5)  # least squares in y
