"""The public function and the command: its time limit, output and bad input."""

import concurrent.futures
from xml.etree import ElementTree

import pytest

import hebbflow as hf
from hebbflow.errors import HebbflowError

OJA = "learns = 'principal components'; y = w.T @ x; dw = y * x - {} * y**2 * w"


def test_threads_work_side_by_side_and_each_keeps_its_own_limit():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        hard = pool.submit(hf.conditions, "apex", 12, 12, form="ddt", time_limit=0.3)
        easy = [pool.submit(hf.conditions, "apex", time_limit=600) for _ in range(2)]
    assert "time limit" in hard.result().reason
    assert {one.result().condition for one in easy} == {"mu > (lambda1 - lambda2)/(lambda1 + lambda2)"}


@pytest.mark.parametrize(
    ("factor", "params"),
    [
        ("(((a**100)**100)**100)**100", {"a": 3}),
        ("((a + b)**100)**100", {}),
        ("2**a", {"a": 1e300}),
        ("exp(a * log(2))", {"a": 1e300}),
        ("a * b", {"a": "2**b", "b": 1e300}),
    ],
)
def test_a_power_that_no_time_limit_could_interrupt_is_refused(factor, params):
    with pytest.raises(HebbflowError, match="limit of degree"):
        hf.conditions(OJA.format(factor), params=params)


def test_running_out_of_time_is_an_answer(cli):
    finished = cli("conditions", "apex", "--time-limit", 0.01, "--json")
    assert finished.code == 0
    assert finished.json["condition"] is None
    assert "time limit of 0.01 s" in finished.json["reason"]


def test_command(cli):
    options = "--series 3 -m 1 --spectrum 1/8,1/16 --form ddt --learns".split()  # noqa: SIM905
    result = cli("conditions", "nonlinear-pca-tanh", *options, "principal subspace", "--json").json
    assert (result["n"], result["m"], result["learns"], result["gaussian"]) == (
        2,
        1,
        "principal subspace",
        True,
    )
    # The radial root is -2 lambda1 s/d, with s = sqrt(1 - 4 lambda1) and d = (1 + s)/2.
    assert result["condition"] == "eta < 4/(sqrt(2) - 1)"
    assert result["solutions"][0]["blocks"][1] == {"coordinates": ["W[1, 0]"], "polynomial": "s + 1/16"}


def test_latex(cli):
    finished = cli("conditions", "wsa", "-n", 2, "-m", 1, "--form", "ddt", "--eta", 0.5, "--latex")
    assert r"D_{1,1} > 0 \quad\text{and}\quad \lambda_{1} < 2" in finished.out
    assert "multipliers" in finished.err


def test_a_rules_name_stays_text_in_a_notebook(derived, tmp_path):
    path = tmp_path / "<b>$x.rule"
    path.write_text("y = w.T @ x; dw = y * (x - y * w) - gamma * w")
    page = ElementTree.fromstring(f"<div>{derived(path)._repr_html_()}</div>")
    assert page.find(".//b") is None
    assert r"\gamma < \lambda_{1}" in "".join(page.itertext())


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        ("hebb", {}, "--learns"),
        ("oja", {"learns": "principal"}, "principal"),
        ("oja", {"form": "sdt"}, "dct or ddt"),
        ("oja", {"n": 0}, "from 1 to"),
        (OJA.format("sum(ones(30000, 30000))"), {}, "limit of 20"),
        ("oja", {"n": 2.5}, "whole number"),
        ("oja", {"m": 2}, "does not use m"),
        ("gha", {"n": 2, "m": 3}, "at most n"),
        ("oja", {"time_limit": float("nan")}, "time limit"),
        ("apex", {"params": {"mu_": 1}}, "Did you mean mu"),
        ("apex", {"params": {"mu": float("inf")}}, "finite"),
        ("apex", {"params": {"L": 0}}, "is a state"),
        ("oja", {"params": {"lambda4": 1}}, "not a parameter"),
        ("oja", {"params": {"lambda1": 1, "lambda3": 1}}, "ties"),
        ("oja", {"params": {"eta": 1}}, "no rate"),
        ("oja", {"params": {"eta": -1}, "form": "ddt"}, "positive"),
        ("learns = 'principal components'; dw = Q @ w; eta = 1 / k", {"form": "ddt"}, "step k"),
        ("learns = 'principal components'; z: vector(2); dz = -z", {}, "length n"),
    ],
)
def test_bad_input(rule, options, message):
    with pytest.raises(HebbflowError, match=message):
        hf.conditions(rule, **options)


@pytest.mark.parametrize(
    ("rule", "params", "message"),
    [
        ("nonlinear-pca", {"alpha1": "alpha3", "alpha3": "alpha1"}, "itself"),
        ("nonlinear-pca", {"alpha1": "1 / alpha3", "alpha3": 0}, "real number"),
        ("wsa", {"D": ((1, 2), (3, 4))}, "diagonal"),
        ("wsa", {"D": (1, 2, 3)}, "D is 2 x 2"),
        ("apex", {"mu": "lambda7"}, "no lambda7"),
    ],
)
def test_bad_values(derived, rule, params, message):
    with pytest.raises(HebbflowError, match=message):
        derived(rule, **params)
