"""Sweeps of flows and of per-sample runs, their exports, their figures and the command."""

import numpy as np
import pandas
import pytest

import hebbflow as hf
from hebbflow.figures import figure, save

OJA = hf.System("oja", hf.Gaussian([3, 2, 1]))
HOPF = """
u: scalar = 0.1
v: scalar = 0
a: scalar = 1
r = a - u * u - v * v
du = r * u - 2 * v
dv = r * v + 2 * u
"""
LORENZ = """
u: scalar = 1
v: scalar = 1
h: scalar = 1
rho: scalar = 28
du = 10 * (v - u)
dv = u * (rho - h) - v
dh = u * v - 8 / 3 * h
"""
GRID = {"lambda1": [1.5, 3, 4], "eta": [0.1, 0.3, 0.9, 1.1]}


def test_a_hopf_bifurcation():
    system, a = hf.System(HOPF), np.array([-1, -0.05, 0.05, 1, 4])
    orbits = hf.sweep(system, {"a": a}, "orbit", observe="u", points=3)
    assert orbits.status.tolist() == ["converged"] * 2 + ["oscillating"] * 3
    assert orbits.period[2:] == pytest.approx(np.pi, rel=1e-5)
    assert orbits.values == pytest.approx(np.tile(np.sqrt(np.maximum(a, 0))[:, None], 3), abs=1e-5)
    assert hf.sweep(system, {"a": a}, "lyapunov").values == pytest.approx(np.minimum(a, 0), abs=2e-3)


def test_lorenzs_chaos():
    found = hf.sweep(hf.System(LORENZ), {"rho": [0.5, 28, 350]}, "lyapunov")
    assert found.status.tolist() == ["converged", "oscillating", "oscillating"]
    assert found.kinds[1] == "chaotic"
    assert found.values[0] == pytest.approx((np.sqrt(101) - 11) / 2)
    assert found.values[1] == pytest.approx(0.906, abs=0.06)
    assert found.period[2] > 0


def test_a_slow_passage_past_a_fold_is_not_rest():
    system = hf.System("u: scalar = -1\na: scalar = 1\ndu = a + u * u")
    found = hf.sweep(system, {"a": [-1e-4, 1e-8, 1e-4]}, "outcome", time=2000)
    assert found.status.tolist() == ["converged", "running", "diverged"]
    assert "longer time" in found.notes[0]


@pytest.mark.parametrize("form", ["dct", "ddt"])
def test_each_cell_is_the_single_run(form):
    system, rate = hf.System("apex-sanger", hf.Gaussian([3, 2, 1])), {"eta": 0.01} if form == "ddt" else {}
    values, start = [2.5, 3.5, 8], system.start(0)
    found = hf.sweep(system, {"lambda1": values}, "outcome", form=form, start=start, **rate)
    assert found.kinds.tolist() == ["converged", "converged", "converged, not learned"]
    for index, value in enumerate(values):
        run = getattr(system.vary({"lambda1": value}), form)(start=start, **rate)
        assert (found.status[index], found.learned[index]) == (run.status, run.learned)
        assert found.state["W"][index] == pytest.approx(run.state["W"], abs=1e-5)


def test_an_entry_and_a_start_can_be_varied():
    wsa = hf.System("wsa", hf.Gaussian([3, 2, 1]))
    found = hf.sweep(wsa, {"D[1, 1]": [2, 4, 9]}, "abs(W[1, 1])")
    assert found.values == pytest.approx(np.array([2, 4, 9]) ** -0.5)
    assert hf.sweep(OJA, {"w[0]": [-0.1, 0.1]}, "w[0]").values == pytest.approx([-1, 1])


def test_per_sample_noise_grows_with_the_rate():
    rates = np.linspace(0.002, 0.004, 600)
    found = hf.sweep(OJA, {"eta": rates}, "w[2] ** 2", form="sdt", steps=4000, start=[1, 0, 0])
    assert (found.values / rates).mean() == pytest.approx(3 * 1 / (2 * (3 - 1)), rel=0.2)


def test_exports_keep_each_cell_with_its_values():
    found = hf.sweep(OJA, GRID, "abs(w[0])", form="ddt")
    assert found.counts == {"converged": 3, "oscillating": 1, "diverged": 4, "masked": 4}
    data, table = found.to_xarray(), found.to_pandas().set_index(["lambda1", "eta"])
    assert data["w"].shape == (3, 4, 3)
    for cell, status in [((3, 0.3), "converged"), ((4, 0.3), "oscillating"), ((1.5, 0.1), "masked")]:
        assert data["status"].loc[cell] == table.loc[cell, "status"] == status
    assert data["values"].loc[4, 0.1] == table.loc[(4, 0.1), "values"] == pytest.approx(1)
    assert table.loc[1.5, "values"].isna().all()

    orbits = hf.sweep(OJA, GRID, "orbit", form="ddt", points=5)
    rows = orbits.to_pandas().query("lambda1 == 4 and eta == 0.3")
    assert rows["values"].tolist() == orbits.to_xarray()["values"].loc[4, 0.3].values.tolist()
    assert rows["values"].tolist() == orbits.values[2, 1].tolist()


@pytest.mark.parametrize("measure", ["outcome", "lyapunov", "orbit", "norm(w)"])
@pytest.mark.parametrize("names", [["eta"], ["eta", "lambda1"]])
def test_figures_label_their_axes_and_show_escape(measure, names, tmp_path):
    page = figure(hf.sweep(OJA, {name: GRID[name] for name in names}, measure, form="ddt"))
    save(page, tmp_path / "sweep.png")
    assert page.axes[0].get_xlabel() == r"$\eta$"
    assert "diverged" in [text.get_text() for text in page.findobj(lambda part: hasattr(part, "get_text"))]


@pytest.mark.parametrize(
    ("vary", "measure", "options", "message"),
    [
        ({"eta": [0.1]}, "outcome", {}, "the flow has no rate"),
        ({"lambda1": [4]}, "lyapunow", {}, "Did you mean lyapunov"),
        ({"lambda1": [4]}, "w", {}, "one number"),
        ({"lambda1": [4]}, "outcome", {"observe": "w[0]"}, "only to the measure orbit"),
        ({"lambda1": [4]}, "outcome", {"claim": "lambda1 > 2"}, "measure stability"),
        ({"lambda1": [4]}, "stability", {"time": 3}, "time has no effect"),
        ({"lambda1": [4]}, "outcome", {"steps": 3}, "steps has no effect"),
        ({"lambda1": [1]}, "outcome", {}, "out of order"),
        ({"lambda1": [4, 4]}, "outcome", {}, "rise or fall"),
        ({"lambda1": [4], "lambda_max": [5]}, "outcome", {}, "same thing"),
        ({"lambda1": [np.nan]}, "outcome", {}, "lambda1"),
        ({"eta": [0.1]}, "outcome", {"form": "sdt"}, "give steps"),
        ({"eta": [0.1]}, "orbit", {"form": "ddt", "points": 10**10}, "fewer points"),
    ],
)
def test_bad_questions_are_refused(vary, measure, options, message):
    with pytest.raises(hf.HebbflowError, match=message):
        hf.sweep(OJA, vary, measure, **options)


def test_the_command(cli, tmp_path):
    command = "sweep", "oja", "--spectrum", "1,0.5", "--form", "ddt", "--vary", "eta=0.4:2.5:4"
    files = "--plot", tmp_path / "s.png", "--out", tmp_path / "s.csv"
    found = cli(*command, "--measure", "orbit", "--points", 2, "--observe", "norm(w)", "--json", *files).json
    assert found["counts"] == {"converged": 1, "oscillating": 2, "diverged": 1}
    assert found["values"][0] == pytest.approx([1, 1])
    assert found["values"][3] == [None, None]
    assert pandas.read_csv(tmp_path / "s.csv")["period"].tolist()[:4] == [1, 1, 2, 2]
    assert (tmp_path / "s.png").read_bytes().startswith(b"\x89PNG")
    assert "period 2" in cli(*command, "--measure", "outcome").out


def test_the_command_marks_a_point_on_a_stability_map(cli, tmp_path):
    command = "sweep", "oja", "--spectrum", "3,2", "--vary", "lambda1=3:5:4"
    for name, options in ("plain", []), ("marked", ["--mark", "lambda1=4"]):
        assert cli(*command, "--plot", tmp_path / f"{name}.png", *options).code == 0
    assert (tmp_path / "plain.png").read_bytes() != (tmp_path / "marked.png").read_bytes()
    assert "--plot" in cli(*command, "--mark", "lambda1=4").err
