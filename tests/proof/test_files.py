import pytest

import hebbflow as hf

TEXT = '''"""A <b>title</b> for $5."""
w: vector(n)
R = w.T @ Q @ w
assert E((w.T @ x)**2) == R, "variance"
assert E((w.T @ x)**4) == R**2, "50% of \\\\input{x} <script>"
'''


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("assert A == A", "A is not declared"),
        ("A: matrix(n, m)", "has no step"),
        ("A: matrix(n, m)\nassert A == A.T", "transpose one"),
        ("A: matrix(n, n)\nassert A == 1", r"eye\(n\)"),
        ("a: scalar\nassert a > 0", "a step is an equation"),
        ("a: scalar\nassert (a == a, 'label')", "a step is an equation"),
        ("a: scalar\nassert a == a, 3", "a label is text"),
        ("a: scalar\na == a", "write assert"),
        ("a: scalar\na = 2\nassert a == a", "assigned twice"),
        ("a: scalar = 1\nassert a == a", "takes no value"),
        ("Q: diagonal(n)\nassert Q == Q", "reserved"),
        ("A: matrix(p, p)\np: scalar\nassert A == A", "p is a size"),
        ("U: orthonormal(2, 3)\nassert U == U", "cannot be orthonormal"),
        ("w: vector(n)\nassume(w != 0)\nassert w == w", "two meanings"),
        ("assume(norm(x) == 1)\nassert E(x.T @ x) == 1", "Gaussian"),
        ("import os\nassert 1 == 1", "not part of a derivation"),
        ("assert print(1) == 1", "not a function"),
        ("missing.derivation", "cannot read"),
    ],
)
def test_bad_files_are_refused(text, words):
    with pytest.raises(hf.HebbflowError, match=words):
        hf.check(text)


@pytest.mark.parametrize("options", [{"time_limit": 0}, {"time_limit": float("nan")}, {"rng": -1}])
def test_bad_options_are_refused(options):
    with pytest.raises(hf.HebbflowError):
        hf.check(TEXT, **options)


def test_names_that_sympy_reserves_are_ordinary():
    text = "N: matrix(k, k); S: matrix(k, k); I: matrix(k, k); gamma: scalar"
    assert (
        hf.check(f"{text}\nassert gamma * N @ S == gamma * S @ N\nassert I @ N == N").tally()
        == "2 steps: 2 refuted"
    )


def test_a_chain_is_a_step_for_each_link():
    steps = hf.check("a: scalar\nassert a + a == 2 * a == a, 'twice'").steps
    assert [(step.label, step.verdict) for step in steps] == [
        ("twice (1)", "proved"),
        ("twice (2)", "refuted"),
    ]


def test_a_users_words_stay_text():
    checked = hf.check(TEXT)
    assert "<script>" not in checked._repr_html_() and "<b>" not in checked._repr_html_()
    assert r"50\% of \textbackslash{}input\{x\}" in checked.latex()
    assert r"\ne R^{2}" in checked.latex()


def test_typeset_steps_follow_their_definitions():
    checked = hf.check("w: vector(n)\ny_hat = w.T @ x\nDelta_w = y_hat * x\nassert E(Delta_w) == Q @ w")
    lines = r"\hat{y} &= w^{\top} x \\ \Delta w &= \hat{y} \, x"
    assert lines in checked.definitions()
    assert checked.latex().startswith(rf"\[ {checked.definitions()} \]")
    assert hf.check("assert 1 == 1").definitions() == ""


def test_the_seed_fixes_the_counterexample():
    found = [hf.check(TEXT, rng=seed)[1].counterexample.text() for seed in (0, 0, 1, 2)]
    assert found[0] == found[1] and len(set(found)) > 1


def test_the_command(cli, tmp_path):
    path = tmp_path / "moments.derivation"
    path.write_text(TEXT)
    finished = cli("check", path, "--json")
    first, second = finished.json["steps"]
    assert (finished.code, first["label"], first["verdict"], second["verdict"]) == (
        1,
        "variance",
        "proved",
        "refuted",
    )
    assert int(second["counterexample"]["lhs"]) == 3 * int(second["counterexample"]["rhs"])
    assert "difference" in cli("check", path).out
    assert r"\[" in cli("check", path, "--latex").out
    assert "undecided" in cli("check", path, "--time-limit", "1e-9").out
    assert cli("check", path, "--latex", "--json").code == cli("check", tmp_path / "none").code == 2
    path.write_text(TEXT.replace("R**2", "3 * R**2"))
    assert cli("check", path).code == 0
