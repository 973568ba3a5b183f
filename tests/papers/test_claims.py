"""A verdict follows from what is computed: change the rule or the step, and it changes."""

import shutil
from dataclasses import replace

import pytest

import hebbflow as hf
from hebbflow.papers import algebra, apex, hoffmann, nonlinear_pca, peng, peng_examples, wsa
from hebbflow.papers.claims import Claim, Evidence, Method


def changed(name, old, new):
    text = hf.rule(name).text
    assert old in text
    return hf.rule(text.replace(old, new))


@pytest.mark.parametrize(
    ("claim", "old", "new", "before"),
    [
        ("apex.lms", "Y_hat = -a * y", "Y_hat = a * y", True),
        ("wsa.exact", "inv(sqrt(D))", "inv(D)", True),
        ("mca.norm", "y * w / (w.T @ w)", "y * w", True),
        ("nlpca.average", "D_note = alpha1 * eye(m) + ", "D_note = alpha1 * eye(m) + 3 * ", False),
        ("kpca.reduced-set", "s * beta.T @ K @ beta", "s * beta0.T @ K @ beta0", False),
    ],
)
def test_a_changed_step_turns_the_verdict(claim, old, new, before, tmp_path, monkeypatch):
    assert algebra.algebra(claim).supports is before
    monkeypatch.setattr(algebra, "FOLDER", shutil.copytree(algebra.FOLDER, tmp_path / "derivations"))
    path = algebra.FOLDER / f"{claim}.derivation"
    path.write_text(path.read_text().replace(old, new))
    assert algebra.algebra(claim).supports is not before


@pytest.mark.parametrize("path", sorted(algebra.FOLDER.iterdir()), ids=lambda path: path.stem)
def test_what_is_not_refuted_is_proved_and_what_is_has_a_correction(path):
    steps = hf.check(path).steps
    for i, step in enumerate(steps):
        if step.verdict != "proved":
            assert (step.verdict, step.is_correction, steps[i + 1].is_correction) == ("refuted", False, True)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (lambda: apex.stable_points("apex"), "holds"),
        (lambda: wsa.exact(changed("brockett", "W @ N @ y", "W @ y")), "fails"),
        (lambda: nonlinear_pca.alpha3_sign(changed("nonlinear-pca", "+ alpha3", "- alpha3")), "fails"),
        (lambda: nonlinear_pca.order_only(alpha3=-0.01), "holds"),
        (lambda: peng.convergence(changed("ojan-adaptive", "-y * ", "y * ")), "fails"),
        (lambda: peng.lemma(changed("ojan-adaptive", "-y * ", "-9 * y * ")), "fails"),
    ],
    ids=["published apex", "wrong brockett", "other sign", "mild cubic", "principal rule", "long steps"],
)
def test_a_changed_rule_turns_the_verdict(claim, verdict):
    assert claim().verdict == verdict


def test_the_true_bound_holds_where_the_notes_fails():
    true = "alpha1 > 0 and alpha3 < 0 and alpha1**2 > -12 * alpha3 * lambda1"
    assert nonlinear_pca.alpha1_bound(true).verdict == "holds"


def test_wrong_coefficients_break_hoffmanns_projection():
    example = hoffmann.Example.draw()
    assert hoffmann.projection(replace(example, alphas=1.001 * example.alphas)).verdict == "fails"


def test_a_tiny_rate_does_not_find_pengs_line(monkeypatch):
    monkeypatch.setattr(peng_examples, "ADAPTIVE", "1e-7")
    assert peng_examples.line().verdict == "fails"


@pytest.mark.parametrize(
    ("findings", "verdict"),
    [([True, True], "holds"), ([True, None], "undecided"), ([None, False], "fails"), ([], "undecided")],
)
def test_a_claim_holds_only_on_all_its_evidence(findings, verdict):
    assert Claim("c", "", [Evidence(Method.EXACT, finding, "") for finding in findings]).verdict == verdict
