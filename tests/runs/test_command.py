"""`hebbflow run`, the exports and the convergence figure."""

import csv
import pickle
import subprocess
import sys

import numpy as np
import pytest

import hebbflow as hf
from hebbflow.figures import figure

OJA = ("run", "oja", "--spectrum", "2,1")
GHA = hf.System("gha", hf.Gaussian([3, 2, 1]))


@pytest.mark.parametrize("data", ["iris", "wine", "digits"])
def test_gha_converges_on_the_embedded_data(cli, data):
    answer = cli("run", "gha", "--data", data, "-m", 3, "--json").json
    assert (answer["status"], answer["learned"], answer["found"]) == ("converged", True, [1, 2, 3])
    assert min(answer["direction_cosine"]) > 1 - 1e-12


def test_divergence_is_an_answer(cli):
    done = cli("run", "oja-mca", "--spectrum", "2,1", "--set", "w=[0, 2]", "--json")
    assert (done.code, done.json["status"]) == (0, "diverged")
    assert done.json["t"] == pytest.approx(np.log(4 / 3) / 2, rel=1e-6)


def test_each_option_reaches_the_run(cli):
    def answer(*options):
        return cli(*OJA, *options, "--json").json

    assert answer("--time", 1.5)["t"] == 1.5
    stepped = answer("--form", "ddt", "--eta", "0.5/k", "--steps", 2)
    assert (stepped["k"], stepped["t"], stepped["eta"]) == (2, 0.75, "0.5/k")
    variants = [(), ("--seed", 1), ("--method", "RK23"), ("--rtol", 1e-3), ("--atol", 1e-2), ("--budget", 3)]
    assert len({str(answer("--time", 1, *options)["state"]) for options in variants}) == len(variants)
    assert answer("--measure", "w.T @ Q @ w")["measures"] == {"w.T @ Q @ w": pytest.approx(2)}
    assert answer("--runs", 5)["statuses"] == {"converged": 5}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--eta", 0.1), "--form ddt"),
        (("--steps", 10), "--form ddt"),
        (("--form", "sdt", "--rtol", 0.1), "--form dct"),
        (("--form", "ode"), "no form"),
        (("--measure", "norms"), "--plot"),
        (("--measure", "norm(v)"), "v"),
        (("--time", -1), "time"),
        (("--runs", 0), "runs"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cli, options, words):
    done = cli(*OJA, *options)
    assert done.code == 2 and words in done.err and not done.out


def test_files(cli, tmp_path):
    table, archive, picture = (tmp_path / name for name in ("run.csv", "run.npz", "run.png"))
    cli(*OJA, "--points", 20, "--measure", "2 * w", "--out", table, "--plot", picture)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert 10 <= len(rows) <= 20 and picture.read_bytes().startswith(b"\x89PNG")
    assert float(rows[-1]["2 * w[0]"]) == 2 * float(rows[-1]["w[0]"]) == pytest.approx(2)
    cli(*OJA, "--form", "ddt", "--steps", 7, "--out", archive)
    with np.load(archive) as arrays:
        assert arrays["w"].shape == (8, 2) and arrays["status"] == "running"


@pytest.mark.parametrize("form", [(), ("--form", "sdt", "--steps", "500")])
def test_a_small_run_loads_no_compiler_or_algebra(form):
    command = [sys.executable, "-X", "importtime", "-c", "from hebbflow.cli import main; main()", *OJA, *form]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded and not loaded & {"numba", "llvmlite", "sympy", "matplotlib", "sklearn"}


def test_an_ensemble_has_a_leading_axis():
    starts = np.array([[0.5, 0.5], [0, 0.5], [0, 2]])
    run = hf.System("oja-mca", hf.Gaussian([2, 1])).dct(30, start=starts)
    assert run.status.tolist() == ["converged", "converged", "diverged"]
    assert run["w"].shape == (*run.t.shape, 2) and run.direction_cosine.shape == (*run.t.shape, 1)
    assert run.select(2).status == "diverged" and run.select(2).t[-1] == pytest.approx(0.1438, abs=1e-4)
    assert len(run.to_pandas()) == run.t.size and run.to_dict()["found"] == [[2], [2], [2]]
    assert "Medians" in repr(run)


def test_xarray_and_pickle():
    run = GHA.ddt(0.1, 5).with_measures("trace(W.T @ W)")
    data = run.to_xarray()
    assert data["W"].dims == ("time", "W_row", "W_column") and data["k"].values.tolist() == list(range(6))
    assert data["trace(W.T @ W)"].values == pytest.approx((data["norms"] ** 2).sum("unit").values)
    assert pickle.loads(pickle.dumps(run)).to_dict() == run.to_dict()


def test_a_state_may_share_a_name_with_a_column():
    columns = hf.System("t: scalar = 3; dt = -t").dct(1).columns()
    assert (columns["t"][0], columns["state.t"][0]) == (0, 3)


def test_the_three_forms_share_one_axis():
    runs = GHA.dct(5), GHA.ddt(0.05, time=5), GHA.sdt(0.01, time=5)
    (ax,) = figure(*runs, unit="worst").axes
    assert ax.get_yscale() == "log" and len({line.get_color() for line in ax.lines}) == 3
    for line, run in zip(ax.lines, runs, strict=True):
        assert line.get_xdata()[-1] == pytest.approx(5) and run.form.upper() in line.get_label()
        assert line.get_ydata() == pytest.approx(1 - run.direction_cosine.min(axis=1))


def test_each_option_of_the_figure():
    run = GHA.ddt(0.05, 40)
    options = {"measure": "norms", "unit": 2, "x": "k", "label": "$a_", "color": "red", "log_time": True}
    (ax,) = figure(run, **options).axes
    (line,) = ax.lines
    assert (line.get_xdata() == run.k).all() and (line.get_ydata() == run.norms[:, 1]).all()
    assert (line.get_label(), line.get_color(), ax.get_xscale()) == (r"\$a_: unit 2", "red", "log")
    assert len(figure(run, measure="W.T @ W").axes[0].lines) == 4
    for bad in ({"unit": 3}, {"x": "s"}, {"measure": "norms", "unit": "worst"}):
        with pytest.raises(hf.HebbflowError):
            figure(run, **bad)


def test_an_escape_is_drawn_as_its_norm_with_one_row_in_the_legend():
    run = hf.System("oja-mca", hf.Gaussian([2, 1])).dct(start=[0, 2])
    (ax,) = figure(run, label="mine").axes
    (line,) = ax.lines
    assert (line.get_ydata() == run.norms[: len(line.get_ydata()), 0]).all() and line.get_marker() == "x"
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["mine"]


def test_overlaid_runs_share_a_measure_and_keep_their_own_names():
    escape = hf.System("hebb", hf.Gaussian([2, 1])).dct()
    copies = hf.System("apex-sanger", hf.Samples.read("iris")).dct()
    (ax,) = figure(GHA.dct(1), GHA.dct(2), escape, copies, unit=1).axes
    first, second, third, fourth = (text.get_text() for text in ax.get_legend().get_texts())
    assert first != second and "diverges" in third and "does not learn" in fourth
    assert "direction error" in ax.get_ylabel()


def test_a_measure_is_typeset():
    assert figure(GHA.dct(1), measure="trace(W.T @ Q @ W)").axes[0].get_ylabel().startswith(r"$\mathrm{tr}")


def test_a_large_ensemble_that_is_drawn_keeps_its_paths(cli, tmp_path):
    cli(*OJA, "--runs", 1001, "--time", 5, "--plot", tmp_path / "runs.png", "--out", tmp_path / "runs.npz")
    with np.load(tmp_path / "runs.npz") as arrays:
        assert arrays["w"].shape == (1001, 51, 2)


def test_a_count_may_have_an_exponent(cli):
    assert cli(*OJA, "--form", "ddt", "--steps", "1e3", "--json").json["k"] == 1000
    done = cli(*OJA, "--form", "ddt", "--steps", "2.5")
    assert done.code == 2 and "not a whole number" in done.err


def test_an_output_that_cannot_be_written_leaves_no_other(cli, tmp_path):
    (tmp_path / "folder.csv").mkdir()
    done = cli(*OJA, "--out", tmp_path / "folder.csv", "--plot", tmp_path / "run.png")
    assert done.code == 2 and "is a folder" in done.err
    assert [path.name for path in tmp_path.iterdir()] == ["folder.csv"]


def test_whitening_is_drawn_as_its_state_and_states_no_m():
    rule = "V: symmetric(n); y = inv(V) @ x; dV = y @ y.T - eye(n)"
    run = hf.System(rule, hf.Gaussian([3, 2, 1])).dct()
    assert run.summary().facts["sizes"] == {"n": 3}
    assert figure(run).axes[0].get_ylabel() == "entries of the state"


@pytest.mark.parametrize("form", ["dct", "ddt"])
def test_a_run_that_stops_beside_a_singular_matrix_says_so(cli, form):
    answer = cli("run", "similarity-matching", "--spectrum", "3,0", "--form", form, "--json").json
    assert answer["status"] == "running" and "singular matrix" in answer["notes"][0]
