"""The stability map and claims, against conditions that are known in closed form."""

import pickle

import numpy as np
import pytest

import hebbflow as hf
from hebbflow import HebbflowError, figures
from hebbflow.dynamics.stability import stability_map

SOURCE = hf.Gaussian([3, 2, 1])
ALPHAS = {"alpha1": np.linspace(-3, 30, 41), "alpha3": np.linspace(-20.1, 4, 43)}
RATES = {"eta": np.linspace(0, 1, 61)}


def oja(vary=RATES, **options):
    return stability_map(hf.System("oja", SOURCE), vary, form="ddt", **options)


@pytest.fixture(scope="module")
def alphas():
    return stability_map(hf.System("nonlinear-pca", SOURCE), ALPHAS, claim="alpha1 > -alpha3 * lambda1")


def test_the_parabola(alphas):
    a1, a3 = np.meshgrid(*ALPHAS.values(), indexing="ij")
    truth = np.where(a3 > 0, "unstable", np.where((a1 > 0) & (a1**2 > -36 * a3), "stable", "none"))
    assert (alphas.stability == truth).all()
    assert alphas.counts == {name: (truth == name).sum() for name in ("stable", "unstable", "none")}
    assert (alphas.rate[truth == "stable"] > 0).all() and np.isnan(alphas.rate[truth == "none"]).all()


def test_the_notes_bound_is_neither_sufficient_nor_necessary(alphas):
    assert (alphas.claim.sufficient, alphas.claim.necessary) == (False, False)
    examples = {item.stability: item for item in alphas.claim.counterexamples}
    assert not examples["unstable"].run.learned
    assert examples["stable"].run.status == "converged" and examples["stable"].run.learned
    for item in examples.values():
        a1, a3 = item.point.values()
        assert (a1 > -3 * a3) == (item.refutes == "sufficient") == (not (a3 < 0 and a1**2 > -36 * a3))
    assert examples["stable"].clearance >= 4


def test_a_counterexample_where_the_solution_has_vanished():
    vary = {"alpha1": np.linspace(0.5, 2, 21), "alpha3": np.linspace(-0.2, -0.001, 21)}
    test = stability_map(hf.System("nonlinear-pca", SOURCE), vary, claim="alpha1 > -alpha3 * lambda1").claim
    (example,) = test.counterexamples
    assert (test.sufficient, test.necessary, example.stability) == (False, True, "none")
    assert example.run.status == "diverged" and example.clearance >= 4


def test_the_rate_is_the_slowest_multiplier():
    eta = RATES["eta"][1:]
    exact = -np.log(np.abs(1 + eta[:, None] * [-6, -2, -1]).max(-1))
    assert oja().rate[1:] == pytest.approx(exact, abs=1e-12)


@pytest.mark.parametrize(
    ("claim", "sufficient", "necessary"),
    [
        ("eta < 1/lambda1", True, True),
        ("eta <= 1/lambda1", True, True),  # the cell on the boundary is marginal, and refutes nothing
        ("eta < 1/trace(Q)", True, False),
        ("eta < 2/lambda1", False, True),
        ("eta > 1/lambda1", False, False),
    ],
)
def test_claims(claim, sufficient, necessary):
    test = oja(claim=claim).claim
    assert (test.sufficient, test.necessary) == (sufficient, necessary)
    assert len(test.counterexamples) == 2 - sufficient - necessary
    assert all(abs(item.point["eta"] - 1 / 3) > 0.05 for item in test.counterexamples)


def test_a_claim_may_name_the_free_norm():
    system = hf.System("luo", SOURCE)
    result = stability_map(
        system, RATES, form="ddt", start=[0, 1.2, 1.6], claim="eta*r**2 < 2/(lambda1 - lambda3)"
    )
    assert result.claim.sufficient and result.claim.necessary
    assert RATES["eta"][result.stable].max() == pytest.approx(0.25 - 1 / 60)


def test_a_marginal_region_leaves_a_claim_open():
    system = hf.System("z: scalar = 0\np: scalar = 1\ndz = -p * z**3")
    test = stability_map(system, {"p": [1, 2, 3]}, claim="p > 0").claim
    assert test.sufficient is None and "marginal" in test.notes[0]


def test_past_a_fold_a_rule_without_learns_has_no_solution():
    p = np.linspace(-1, 1, 12)
    result = stability_map(
        hf.System("z: scalar = 1\np: scalar = 1\ndz = p - z**2"), {"p": p}, claim="p > -0.6"
    )
    assert (result.stability == np.where(p > 0, "stable", "none")).all()
    assert result.claim.counterexamples[0].run.status == "diverged"


def test_an_eigenvalue_past_its_neighbour_is_masked():
    result = stability_map(hf.System("gha", SOURCE), {"lambda2": [0.5, 1.5, 2.5, 3.5]}, claim="True")
    assert result.stability.tolist() == ["masked", "stable", "stable", "masked"]
    assert result.claim.sufficient and "2 cells are masked" in result.notes[0]


@pytest.mark.parametrize("c", [1e-9, 1e9])
def test_units_change_nothing(alphas, c):
    system = hf.System("nonlinear-pca", hf.Gaussian([3 * c, 2 * c, c]))
    scaled = stability_map(system, ALPHAS | {"alpha3": ALPHAS["alpha3"] / c})
    assert (scaled.stability == alphas.stability).all()
    assert scaled.rate == pytest.approx(alphas.rate * c, rel=1e-6, abs=0, nan_ok=True)


def test_exports(alphas):
    assert pickle.loads(pickle.dumps(alphas)).to_dict() == alphas.to_dict()
    row = {name: column[43 * 30 + 20] for name, column in alphas.columns().items()}
    assert (row["alpha1"], row["alpha3"]) == (ALPHAS["alpha1"][30], ALPHAS["alpha3"][20])
    assert row["rate"] == alphas.rate[30, 20]
    pytest.importorskip("xarray")
    assert alphas.to_xarray()["W"].dims[:2] == ("alpha1", "alpha3")


@pytest.mark.parametrize(
    ("vary", "options", "words"),
    [
        ({}, {}, "say what to vary"),
        ({"D": [1, 2]}, {}, r"such as D\[0,0\]"),
        ({"D[0,0]": [1, 3, 2]}, {}, "rise or fall"),
        ({"lambda1": [3, 4], "lambda_max": [3, 4]}, {}, "the same thing"),
        ({"lambda1": [0.5, 1]}, {}, "out of order"),
        ({"lambda1": np.linspace(3, 4, 10**5), "D[0,0]": np.linspace(1, 2, 10**5)}, {}, "coarser grid"),
        ({"lambda1": [3, 4]}, {"claim": "eta < 1"}, "the flow has no rate"),
        ({"lambda1": [3, 4]}, {"claim": "lambda1 + 1"}, "compar"),
    ],
)
def test_refusals(vary, options, words):
    with pytest.raises(HebbflowError, match=words):
        stability_map(hf.System("wsa", SOURCE), vary, **options)


def test_the_figure_draws_the_boundary_the_claim_and_a_mark(alphas):
    page = figures.figure(alphas, mark={"$here$": {"alpha1": 20, "alpha3": -2}})
    page.draw_without_rendering()
    ax = page.axes[0]
    boundary, claim = (
        np.vstack(lines.get_segments()) for lines in ax.collections if hasattr(lines, "get_segments")
    )
    a1, a3 = boundary[boundary[:, 1] < -2].T
    assert np.abs(a1 - np.sqrt(-36 * a3)).max() < 0.83  # a cell
    assert np.abs(claim[:, 1] + claim[:, 0] / 3).max() < 0.58
    assert [20, -2] in [line.get_xydata()[0].tolist() for line in ax.lines]
    assert ax.texts[0].get_text() == r"\$here\$" and len(ax.child_axes) == 1
    plain = figures.figure(alphas, colorbar=False, claim_label="the note", boundary_label="the truth").axes[0]
    assert {"the note", "the truth"} <= {text.get_text() for text in plain.get_legend().texts}
    assert not plain.child_axes
    with pytest.raises(HebbflowError, match="alpha1, alpha3"):
        figures.figure(alphas, mark={"alpha1": 1})


def test_the_other_figures():
    figures.figure(oja(claim="eta <= 0.5 and not eta == 0")).draw_without_rendering()
    figures.figure(oja({"lambda1": [3], "eta": [0.9, 1]}, claim="False")).draw_without_rendering()
    branch = hf.System("oja", SOURCE).branch("eta", (0.1, 0.5), form="ddt")
    lines = [
        line for line in figures.figure(branch, measure="growth").axes[0].lines if len(line.get_xdata()) > 2
    ]
    solid, dashed = lines
    assert (solid.get_linestyle(), dashed.get_linestyle()) == ("-", "--")
    assert solid.get_xydata()[-1] == pytest.approx([1 / 3, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("claim", "mend"), [("lamda2 > 1", "did you mean lambda2"), ("lambda1 = 3", "with ==")]
)
def test_a_slip_in_a_claim_gets_its_mend(claim, mend):
    with pytest.raises(hf.HebbflowError, match=mend):
        hf.sweep(hf.System("oja", hf.Gaussian([3, 2])), {"lambda1": [3, 4]}, claim=claim)
