import math
import threading

import pytest
import sympy

import hebbflow as hf

NAMES = """
A: matrix(n, n); B: matrix(n, n); C: matrix(n, n); S: symmetric(n); W: matrix(n, m); V: matrix(n, m)
U: orthonormal(n, m); R: orthonormal(n, n); M: matrix(m, m); K: matrix(m, m); L: strictly_lower(m)
D: diagonal(m); N: diagonal(m); Lambda: diagonal(m); u: vector(n); v: vector(n); w: vector(n); y: vector(m)
a: scalar; b: scalar; G: matrix(2, 2)
I = eye(n)
"""


def step(text, **options):
    """Assumptions and then one step, parted by semicolons."""
    *assumptions, last = text.split("; ")
    lines = [f"assume({assumption})" for assumption in assumptions] + [f"assert {last}"]
    return hf.check(NAMES + "\n".join(lines), **options)[0]


@pytest.mark.parametrize(
    "text",
    [
        "Q @ (w + v) - Q @ v - Q @ w == 0",
        "sqrt(a**2 + 2 * a * b + b**2) == abs(a + b)",
        "maximum(y, 0) * maximum(-y, 0) == 0",
        "abs(w.T @ Q @ w) == w.T @ Q @ w",
        "tanh(y) == (exp(2 * y) - 1) / (exp(2 * y) + 1)",
        "exp(log(a) + log(b)) == a * b",
        "1 / (1 + sqrt(2)) == sqrt(2) - 1",
        "trace(inv(D + N) @ D) + trace(inv(D + N) @ N) == m",
        "B @ inv(A + u @ v.T) @ u == B @ inv(A) @ u / (1 + v.T @ inv(A) @ u)",
        "inv(A) - inv(A + A @ inv(B) @ A) == inv(A + B)",
        "inv(a * I + b * U @ U.T) == (I - b / (a + b) * U @ U.T) / a",
        "triu(M @ tril(K)) == triu(triu(M) @ tril(K))",
        "tril(L @ L, -2) == L @ L",
        "triu(W, -2) + tril(W, -3) == W",
        "sum(arange(m)) == m * (m - 1) / 2",
        "(M @ K)[0, -1] == M[0, :] @ K[:, -1]",
        "E(x @ tanh(W.T @ x).T) == Q @ W @ diag(E(1 - tanh(W.T @ x)**2))",
        "E(x @ maximum(W.T @ x, 0).T) == Q @ W / 2",
        "E(tanh(W.T @ x) @ (tanh(W.T @ x)**2).T) == 0",
        "E(abs(w.T @ x)**3) == 2 * (w.T @ Q @ w) * E(abs(w.T @ x))",
        "series(inv(I + a * A), a, 2) == I - a * A + a**2 * A @ A",
        "series(E((w.T @ x)**2) * tanh(x), x, 1) == (w.T @ Q @ w) * x",
        "norm(w) == 1; series((w + a * u) / norm(w + a * u), a, 1) == w + a * (u - (w.T @ u) * w)",
        "E(W.T @ x * tanh(W.T @ x)) == diag(W.T @ Q @ W) @ E(1 - tanh(W.T @ x)**2)",
        "norm(W - V)**2 == 0; W == V",
        "G @ G - trace(G) * G + (G[0, 0] * G[1, 1] - G[0, 1] * G[1, 0]) * eye(2) == 0",
        "A @ B == B @ A; inv(A) @ B == B @ inv(A)",
        "A @ B == I; B @ A == I",
        "A.T == -A; x.T @ A @ x == 0",
        "a * A == 0; a > 0; A == 0",
        "a**2 == 2; a**4 == 4",
        "a > b > 0; abs(a - b) == sqrt(a * a) - b",
        "Q @ W == W @ Lambda; Q @ W @ inv(W.T @ W) @ W.T == W @ inv(W.T @ W) @ W.T @ Q",
        "triu(W.T @ Q @ W, 1) == 0; W @ triu(W.T @ Q @ W) == W @ W.T @ Q @ W",
        "Q @ u == a * u; Q @ v == b * v; a > b; u.T @ v == 0",
        "a**2 + b**2 == 1; [[a, -b], [b, a]].T @ [[a, -b], [b, a]] == eye(2)",
        "Q @ U == U @ triu(U.T @ Q @ U); U.T @ Q @ U == triu(U.T @ Q @ U)",
        "S @ S == Q; inv(S) @ Q @ inv(S) == I",
    ],
)
def test_proved(text):
    assert step(text).verdict == "proved"


@pytest.mark.parametrize(
    "text",
    [
        "A @ B == B @ A",
        "trace(A @ B @ C) == trace(A @ C @ B)",
        "sqrt(a**2) == a",
        "sqrt(D @ D) == D",
        "sign(a)**2 == 1",
        "maximum(a, 1000) == 1000",
        "norm(u + v) == norm(u) + norm(v)",
        "tanh(a + b) == tanh(a) + tanh(b)",
        "a * 1e-40 == 0",
        "U @ U.T == I",
        "triu(M, 7) == 0",
        "L @ L @ L == 0",
        "y[0] == y[-1]",
        "y[6] == 0",
        "sign(m - 1) == 1",
        "E((w.T @ x)**4) == (w.T @ Q @ w)**2",
        "E(sign(w.T @ x)**2) == 1",
        "E(x * (w.T @ x) / abs(w.T @ x)) == 0",
        "E(x @ tanh(W.T @ x).T) == Q @ W",
        "E(tanh(W.T @ x) @ tanh(W.T @ x).T) == diag(E(tanh(W.T @ x)**2))",
        "sqrt(E(tanh(w.T @ x)**2)) == 1",
        "a * A == 0; A == 0",
        "a**2 == 2; a == sqrt(2)",
        "A @ A == A; A.T == A",
        "L > 0; L == 0",
        "a > 1000000; a < 1000001; a == 0",
        "Q @ u == a * u; Q @ v == b * v; u.T @ v == 0",
        "m < n; U @ U.T == I",
    ],
)
def test_refuted(text):
    found = step(text).counterexample
    assert found.difference == found.lhs - found.rhs
    assert not found.difference.evalf().is_zero_matrix


@pytest.mark.parametrize(
    ("text", "zeros"),
    [
        (
            "Q @ W == W @ Lambda; W.T @ W == eye(m); W @ Lambda @ W.T == Q",
            lambda Q, W, Lambda: [Q * W - W * Lambda, W.T * W - sympy.eye(W.cols)],
        ),
        ("Q @ W == W @ Lambda; W.T @ Q @ W == Lambda", lambda Q, W, Lambda: [Q * W - W * Lambda]),
        ("W.T @ Q @ W == eye(m); W.T @ W == diag(W.T @ W)", lambda Q, W: [W.T * Q * W - sympy.eye(W.cols)]),
        (
            "norm(w) == 1; norm(v) == 2; w.T @ v == 0; w.T @ Q @ v == 0",
            lambda Q, v, w: [w.T * w - sympy.eye(1), v.T * v - 4 * sympy.eye(1), w.T * v],
        ),
        ("D > 0; U.T @ Q @ U == D", lambda D, Q, U: [U.T * U - sympy.eye(U.cols), abs(D) - D, D.inv() * 0]),
        (
            "Q @ w == a * w; norm(w) == 1; a == trace(Q)",
            lambda Q, a, w: [Q * w - w * a, w.T * w - sympy.eye(1)],
        ),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_a_counterexample_meets_the_assumptions(text, zeros, seed):
    values = step(text, rng=seed).counterexample.values
    assert all(sympy.simplify(zero).is_zero_matrix for zero in zeros(**values))
    assert values["Q"].is_symmetric()
    assert sympy.Matrix(values["Q"]).is_positive_semidefinite


def test_what_is_true_only_at_small_sizes_is_never_proved():
    result = step("L @ L @ L @ L @ L @ L == 0")
    assert result.verdict == "verified"
    assert [sizes["m"] for sizes in result.sizes] == [1, 2, 3, 4, 5]
    assert "m = 1, 2, 3, 4, 5" in result.evidence


def test_an_integral_in_a_counterexample_is_shown_rounded():
    found = step("E(abs(w.T @ x)) == sqrt(w.T @ Q @ w)").counterexample
    shown = found.to_dict()["lhs"]
    assert shown.startswith("~")
    assert float(shown[1:]) == pytest.approx(math.sqrt(2 / math.pi) * float(found.rhs[0]), rel=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "E(1 / (1 + exp(-w.T @ x))) == 1/2",
        "E(1 - tanh(w.T @ x + 15)**2) == E(4 / (exp(w.T @ x + 15) + exp(-w.T @ x - 15))**2)",
        "E(tanh(w.T @ x)**2) == E(tanh(w.T @ x)**2 * sign(w.T @ x)**2) + 1e-12 * (n - 1)",
    ],
)
def test_what_lies_within_an_integrals_error_is_neither_refuted_nor_verified(text):
    assert step(text, time_limit=1).verdict in ("proved", "undecided")


def test_a_proof_lists_what_it_inverts():
    result = step("inv(A @ B) / a == inv(B) @ inv(A) / a")
    assert set(result.invertible) == {"A @ B", "A", "B", "a"}
    assert step("sqrt(D) @ sqrt(D) == D").nonnegative == ("D",)
    roots = step("D > 0; inv(sqrt(D)) @ inv(inv(D))**-1 == D**-1.5")
    assert (roots.invertible, roots.evidence) == (("D",), "True for every size, assuming D > 0.")


def test_a_step_says_when_it_needed_more_than_the_second_moment():
    assert not step("E((w.T @ x)**2) == w.T @ Q @ w").gaussian
    assert "Gaussian" in step("E((w.T @ x)**4) == 3 * (w.T @ Q @ w)**2").evidence


def test_the_x_in_an_average_is_not_the_x_outside_it():
    assert not step("E(tanh(w.T @ x)**2 * (v.T @ x)**2) == E(tanh(w.T @ x)**2) * (v.T @ x)**2").holds


def test_an_assumption_holds_from_its_line_on():
    checked = hf.check("a: scalar\nassert abs(a) == a\nassume(a > 0)\nassert abs(a) == a")
    assert [one.verdict for one in checked.steps] == ["refuted", "proved"]


@pytest.mark.parametrize(
    "assumptions",
    [
        "1 == 2",
        "a > 1; a < 0",
        "a == 1; a == 2",
        "a != 0; a == 0",
        "w.T @ Q @ w == -1",
        "trace(Q) < 0",
        "norm(w) == 1; w.T @ w == 2",
        "norm(w) == 1; w == 0",
        "U.T @ U == 2 * eye(m)",
        "D > 0; trace(D) == 0",
        "D > 0; D == 0",
    ],
)
def test_contradictory_assumptions_are_an_error(assumptions):
    with pytest.raises(hf.HebbflowError, match=r"can never hold|contradicts"):
        step(f"{assumptions}; a == b")


@pytest.mark.parametrize(
    "text",
    [
        "a > 0; b > 0; a * a + b * b < a * b; a == b",
        "a * a + b * b < a * b; a == b; a == b",
        "inv(L) @ L == eye(m)",
        "sqrt(-1 - a**2) == a",
    ],
)
def test_nothing_holds_where_there_is_no_instance(text):
    try:
        assert step(text, time_limit=2).verdict == "undecided"
    except hf.HebbflowError as error:
        assert "contradicts" in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "((((a + b)**100)**100)**100)**100 == a",
        "exp(exp(exp(exp(a**2 + 9)))) == a",
        "(sum(tanh(A @ B @ C @ S)) + norm(u + v) + a + b)**100 * tanh(a)**2 == (tanh(b) + sum(tanh(A)))**99",
        "E((x.T @ A @ x + x.T @ B @ x + w.T @ x)**30) == 0",
    ],
)
def test_a_hard_step_ends_from_any_thread(text):
    found = []
    worker = threading.Thread(target=lambda: found.append(step(text, time_limit=0.2)), daemon=True)
    worker.start()
    worker.join(60)
    assert found[0].verdict in ("undecided", "refuted")


def test_a_number_that_sympy_cannot_factor_is_passed_over():
    assert not hf.check("b: scalar\nassert E(norm(x)**b) == trace(Q)**2 + 2 * trace(1e-300 * Q)").holds


def test_the_time_limit_has_an_effect():
    text = "inv(A) - inv(A + A @ inv(B) @ A) == inv(A + B)"
    assert "time limit" in step(text, time_limit=1e-5).evidence
