import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy

import hebbflow as hf
from hebbflow.symbolic import derivative, evaluation
from hebbflow.symbolic import operations as op
from hebbflow.symbolic.language import read_condition, read_expression

OJA = "y = w.T @ x\ndw = y * (x - y * w)\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("dW = (1 - W @ W.T) @ Q @ W", ["n x n", "eye(n)", "ones(n, n)"]),
        ("dW = (I - W @ W.T) @ Q @ W", ["eye(n)"]),
        ("M: symmetric(m) = 1\ndM = -M", ["eye(m)", "ones(m, m)"]),
        ("dw = Q**2 @ w", ["A @ A", "A * A"]),
        ("dw = sqrt(Q) @ w", ["A @ A"]),
        ("dw = exp(Q) @ w", ["not diagonal"]),
        ("dw = (1 / Q) @ w", ["inv(B)"]),
        ("D: diagonal(m)\ndW = W / D", ["inv(B)"]),
        ("dw = eta * Q @ w", ["leave the rate out"]),
        ("L: strictly_lower(m)\ndW = -W\ndl = -L", ["nothing uses dl", "dL"]),
        ("dw = -theta * w\ndtheta = 1 - theta", ["theta: scalar"]),
        ("learn = 1\ndw = -w", ["learns"]),
        ("y = w.T @ x\ndw = y^2 * w", ["**"]),
        ("dw = Q * w", ["n x n", "n x 1", "write @"]),
        ("dw = (w @ x) * x", ["a.T @ b"]),
        ("y = w' * x\ndw = y * x", [".T"]),
        ('"""Oja\'s rule\ndw = -w', ["close the quotes"]),
        ("learns = \u201cminor components\u201d\ndw = -w", ["plain quotes"]),
        ("dw = 2 w", ["* or @"]),
        ("dw = -lambda * w", ["lambda1"]),
        ("dw/dt = -w", ["dw = ..."]),
        ("w += x", ["dw = ..."]),
        ("dw = np.tanh(w)", ["tanh(A)"]),
        ("dw = tahn(w)", ["tanh"]),
        ("y = w.T @ x\ndw = y(x - y * w)", ["* or @"]),
        ("dw = w.T", ["n x 1", "1 x n", "transpose"]),
        ("dW = W + x", ["n x m", "n x 1"]),
        ("L: strictly_lower(m)\ndL = tril(ones(m, m))", ["never projected"]),
        ("M: symmetric(n)\ndM = Q @ M", ["never projected"]),
        ("y = w.T @ x\ny = 2\ndw = y * x", ["twice"]),
        ("dw = y * x\ny = w.T @ x", ["before"]),
        ("a = a + 1\ndw = a * w", ["own definition"]),
        ("Q = 1\ndw = -w", ["reserved"]),
        ("lambda2: scalar\ndw = -w", ["reserved"]),
        ("w0 = 1\ndw = -w", ["start of w"]),
        ("dw = -w / k", ["cannot use k"]),
        ("dw = -w\neta = w.T @ x", ["cannot use x"]),
        ('learns = "pca"\ndw = -w', ["principal components"]),
        ("U: orthonormal(n, m)\ndU = U", ["derivations"]),
        ("w: vector(p)\ndw = -w", ["a size is"]),
        ("dw = w / 0", ["divides by zero"]),
        ("dw = w[0.5] * w", ["whole number"]),
        ("dw = __import__('os').getcwd()", ["bare names"]),
        ("import os", ["NAME = ..."]),
        ("dw = [i for i in w]", ["not part of the language"]),
        ("M: symmetric(20000)\ndM = -M @ M", ["limit"]),
        ("dw = w * 9**9**9", ["limit"]),
        ("dw = w * 1e999999999", ["limit"]),
        ("dw = w * ((2**100)**100)**100", ["limit"]),
        ("dw = " + "tanh(" * 120 + "w" + ")" * 120, ["100 levels"]),
        ("a0 = w\n" + "".join(f"a{i + 1} = a{i} * a{i}\n" for i in range(40)) + "dw = a40", ["written out"]),
        ("y = w.T @ x\ndw = series(abs(y), y, 3) * x", ["corner"]),
        ("y = w.T @ x\ndw = series(1 / y, y, 3) * x", ["no Taylor series"]),
        ("y = W.T @ x\ndW = x @ series(y / norm(y), y, 3).T", ["each element"]),
    ],
)
def test_an_error_has_a_caret_and_names_its_cause(text, words):
    with pytest.raises(hf.HebbflowError) as error:
        hf.rule(text + "\n")
    assert "^" in str(error.value)
    for word in words:
        assert word in str(error.value)


def test_an_apostrophe_in_a_title_is_not_taken_for_a_transpose():
    with pytest.raises(hf.HebbflowError) as error:
        hf.rule('"""Oja\'s rule""" 1982\ndw = -w')
    assert ".T" not in str(error.value)


def test_the_caret_sits_under_the_fault_after_wide_characters():
    with pytest.raises(hf.HebbflowError) as error:
        hf.rule("dw = \N{GREEK SMALL LETTER ALPHA} * w + Q * w")
    _, line, caret, _ = str(error.value).split("\n")
    assert "".join(c for c, mark in zip(line, caret, strict=False) if mark == "^") == "Q * w"


@pytest.mark.parametrize(
    "text", ["dw = -w #" + "x" * 70_000, "dw = " + "-" * 60_000 + "w", "dw = " + "(" * 500 + "w" + ")" * 500]
)
def test_text_past_a_limit_is_refused(text):
    with pytest.raises(hf.HebbflowError, match="limit"):
        hf.rule(text)


def test_a_long_sum_is_not_nesting():
    system = hf.System("w: vector(2)\ndw = " + " + ".join(["w"] * 400))
    assert system.field([1, 2]).tolist() == [400, 800]


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + OJA.encode(),
        OJA.replace("\n", "\r\n").encode(),
        OJA.replace("\n", "\r").encode(),
        ("\n    " + OJA.replace("\n", "  \n    ")).encode(),
        OJA.replace("-", "\N{MINUS SIGN}").replace(" ", "\N{NO-BREAK SPACE}").encode(),
    ],
)
def test_a_file_as_people_save_it(saved, tmp_path):
    (tmp_path / "mine.rule").write_bytes(saved)
    assert hf.rule(tmp_path / "mine.rule").updates == hf.rule("oja").updates


def test_what_is_no_rule(tmp_path):
    (tmp_path / "wide.rule").write_text(OJA, encoding="utf-16")
    for source, words in [(tmp_path / "wide.rule", "UTF-8"), (tmp_path, "cannot read"), ("ghaa", "mean gha")]:
        with pytest.raises(hf.HebbflowError, match=words):
            hf.rule(source)


def test_names_that_sympy_reserves_are_ordinary():
    rule = hf.rule("N: matrix(n, n)\nS: matrix(n, n)\ndw = gamma * (N @ S - S @ N) @ w")
    assert [entry.name for entry in rule.parameters] == ["N", "S", "gamma"]
    assert sympy.expand(rule.averaged.to_sympy(n=2)["w"][0]) != 0


def test_decimals_are_exact():
    assert read_expression("0.1 + 0.2 - 3e-1", {}) is op.ZERO
    assert op.value_of(read_expression("1_0.25", {})) == Fraction(41, 4)


A = np.array([[1.0, 2, 3], [4, 5, 6], [7, 8, 10]])
V = np.array([1.0, 4, 9])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("triu(A, k=1) + 2 * tril(A, -2)", np.triu(A, 1) + 2 * np.tril(A, -2)),
        ("triu(tril(A, 1))", np.triu(np.tril(A, 1))),
        ("diag(A) + diag(v.T)", np.diag(np.diag(A) + V)),
        ("sqrt(diag(v)) + exp(diag(v)) + diag(v)**-1 + 2 / diag(v)", np.diag(V**0.5 + np.exp(V) + 3 / V)),
        ("inv(A) @ v / norm(A)", np.linalg.solve(A, V) / np.linalg.norm(A)),
        ("(v.T @ v) @ v - trace(A) * sum(A)", (V @ V) * V - 16 * 46),
        ("A[1, -1] * v[2] + A[:, 1] + A[0, :].T", 54 + A[:, 1] + A[0]),
        ("arange(1, n + 1) * arange(n, 0, -1) + arange(n) + n", [6, 8, 8]),
        ("maximum(v, 2) * sign(v - 4) * abs(v - 5) + log(v) * tanh(v)", [-8, 0, 36] + np.log(V) * np.tanh(V)),
        ("[[v[0], 2], [3, v[1]]] @ [1, -1]", [-1, -1]),
        ("A * A / A.T - A @ (A * A) @ (2 * A)", A * A / A.T - 2 * A @ (A * A) @ A),
        ("v / (v / 3) - (-v)**2 - -v**2", [3, 3, 3]),
    ],
)
def test_expressions_against_numpy_in_every_form(text, expected):
    system = hf.System("A: matrix(n, n)\nv: vector(n)\ndv = -v", params={"A": A})
    expr = system.expression(text)
    expected = np.reshape(expected, (len(expected), -1))
    np.testing.assert_allclose(system.evaluate(expr, V), expected)
    np.testing.assert_allclose(system.evaluate(system.expression(repr(expr)), V), expected)
    values = {"A": A.astype(int).tolist(), "v": V.astype(int).tolist()}
    (exact,) = evaluation.exact([expr], system.sizes, values)
    np.testing.assert_allclose(np.array(exact.evalf(), float), expected)
    slope = derivative.tangent(expr, {system.rule.names["v"]: system.expression("A[0, :].T")})
    step, near = 1e-6 * A[0], V + 0.1
    difference = system.evaluate(expr, near + step) - system.evaluate(expr, near - step)
    np.testing.assert_allclose(system.evaluate(slope, near), difference / 2e-6, rtol=1e-5, atol=1e-6)


def test_conditions():
    system = hf.System("w: vector(2)\ndw = -w")
    condition = system.expression("0 < w[0] < 2 and not w[1] >= 1 or False", condition=True)
    assert system.evaluate(condition, np.array([[1.0, 0], [3, 0], [1, 1]])).ravel().tolist() == [
        True,
        False,
        False,
    ]
    assert read_condition(repr(condition), system.rule.names).length <= condition.length
    with pytest.raises(hf.HebbflowError, match="condition is expected"):
        system.expression("w[0]", condition=True)


def test_a_title_stays_text_in_a_notebook():
    shown = hf.rule('"""<script>$x$</script>"""\n' + OJA)._repr_markdown_()
    assert "<script>" not in shown
    assert "$x$" not in shown


def test_a_rule_survives_pickling():
    assert pickle.loads(pickle.dumps(hf.rule("apex"))).updates == hf.rule("apex").updates
