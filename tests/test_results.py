"""What every result promises: a summary, a notebook display, JSON, a figure, and text that stays text."""

import csv
import functools
import json

import matplotlib
import numpy as np
import pandas
import pytest
from matplotlib import pyplot

import hebbflow as hf
from hebbflow.figures import figure, new_figure, save
from hebbflow.figures.canvas import draw
from hebbflow.results import Result, jsonable

WORDS = r"=<i>$\nosuch{$ & 100%_#"
"""Markup to a browser, bad mathematics to Matplotlib, and a formula to a spreadsheet."""


@functools.cache
def data():
    x = np.linspace(0, 1, 40)
    return pandas.DataFrame({WORDS: x, "b": x / 2 + np.random.default_rng(0).normal(0, 0.05, 40)})


@functools.cache
def system():
    text = f'r"""{WORDS}"""\n' + hf.rule("oja").text.split('"""')[-1]
    return hf.System(text, hf.Samples(data() * 4))


RESULTS = {
    "run": lambda: system().dct(),
    "ensemble": lambda: system().ddt(0.1, 20, runs=3),
    "fixed points": lambda: system().fixed_points(),
    "learned solutions": lambda: system().learned_solutions(),
    "portrait": lambda: system().portrait(),
    "branch": lambda: system().branch("eta", (0.1, 1), form="ddt"),
    "rates": lambda: system().rate_limits(),
    "stability": lambda: hf.sweep(system(), {"eta": np.linspace(0.1, 1, 5)}, form="ddt", claim="eta < 0.2"),
    "outcomes": lambda: hf.sweep(system(), {"eta": np.linspace(0.1, 2, 5)}, "outcome", form="ddt"),
    "basins": lambda: system().basins(resolution=8),
    "spread": lambda: system().spread(0.02, time=5, runs=10),
    "cobweb": lambda: system().cobweb(0.5, axis="v1"),
    "fit": lambda: hf.fit(data()),
    "potential": lambda: hf.potential(data(), 0.3, 3),
    "recall": lambda: hf.potential(data(), 0.3, 3).recall([0.5, None]),
    "conditions": lambda: hf.conditions(system().rule, n=2),
    "check": lambda: hf.check(f'r"""{WORDS}"""\nassert Q == 2 * Q, r"{WORDS}"'),
    "comparison": lambda: hf.compare(system().rule, "yuille"),
}


@pytest.fixture(scope="module", params=RESULTS)
def result(request):
    return RESULTS[request.param]()


def test_it_shows_itself(result, tmp_path):
    assert isinstance(result, Result)
    assert "object at 0x" not in repr(result)
    assert "<i>" not in result._repr_html_()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == jsonable(result.to_dict())

    if draw.dispatch(type(result)) is not draw.dispatch(object):
        style = dict(matplotlib.rcParams)
        save(figure(result), tmp_path / "figure.png")
        assert dict(matplotlib.rcParams) == style
        assert not pyplot.get_fignums()


def test_a_table_is_saved_as_it_is_exported_or_refused(result, tmp_path):
    try:
        result.save(tmp_path / "table.csv")
    except hf.HebbflowError as error:
        assert "not a table" in str(error)
        assert not list(tmp_path.iterdir())
        return
    with open(tmp_path / "table.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert (len(rows) - 1, len(rows[0])) == result.to_pandas().shape
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
    result.save(tmp_path / "arrays.npz")
    with np.load(tmp_path / "arrays.npz", allow_pickle=False) as saved:
        assert len(dict(saved)) > 1


def test_a_plot_goes_into_the_axes_given():
    left, right = new_figure().subplots(1, 2)
    assert hf.plot(system().dct(1), ax=right) is right
    assert right.lines and not left.lines
    with pytest.raises(hf.HebbflowError, match="no option colour"):
        hf.plot(system().dct(1), ax=left, colour="red")


def test_only_results_that_share_an_axis_are_overlaid():
    figure(system().dct(1), system().ddt(0.1, 10), RESULTS["spread"]())
    figure(RESULTS["outcomes"](), RESULTS["branch"]())
    with pytest.raises(hf.HebbflowError, match="different horizontal axes"):
        figure(system().dct(1), RESULTS["branch"]())


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "old.png").write_text("kept")
    broken = new_figure()
    broken.suptitle(r"$\nosuch$")
    with pytest.raises(ValueError, match="nosuch"):
        save(broken, tmp_path / "old.png")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]
