"""Nothing proved is false, and every counterexample is one.

The judge is a second implementation of the language: Python evaluates the generated text on exact matrices of
its own, and takes E(...) from Gaussian moments.
"""

import contextlib
import itertools
import math
import os
import random
import re
from fractions import Fraction

import numpy as np
import pytest

import hebbflow as hf
from hebbflow.symbolic.averaging import average
from hebbflow.symbolic.evaluation import exact as exact_values
from hebbflow.symbolic.language import Source
from hebbflow.symbolic.proof.derivation import Derivation
from hebbflow.symbolic.proof.prover import attempts
from hebbflow.symbolic.proof.statements import Identity
from hebbflow.symbolic.proof.writing import collected

SEED = int(os.environ.get("HEBBFLOW_TEST_SEED", "0"))

KINDS = {
    "a": ("scalar", "11"), "b": ("scalar", "11"), "w": ("vector(n)", "n1"), "v": ("vector(m)", "m1"),
    "W": ("matrix(n, m)", "nm"), "U": ("orthonormal(n, m)", "nm"), "A": ("matrix(m, m)", "mm"),
    "S": ("symmetric(m)", "mm"), "D": ("diagonal(m)", "mm"), "N": ("diagonal(m)", "mm"),
    "L": ("strictly_lower(m)", "mm"), "H": ("hollow_symmetric(m)", "mm"), "R": ("orthonormal(m, m)", "mm"),
}  # fmt: skip
DECLARATIONS = "".join(f"{name}: {kind}\n" for name, (kind, _) in KINDS.items())


def inverse(matrix):
    size = len(matrix)
    rows = np.hstack([matrix, np.eye(size, dtype=int)]) * Fraction(1)
    for k in range(size):
        pivots = [r for r in range(k, size) if rows[r, k]]
        if not pivots:
            raise ZeroDivisionError
        rows[[k, pivots[0]]] = rows[[pivots[0], k]]
        rows[k] = rows[k] / rows[k, k]
        for r in set(range(size)) - {k}:
            rows[r] = rows[r] - rows[r, k] * rows[k]
    return rows[:, size:]


def root(value):
    """Only exact roots are taken. An instance with any other is passed over."""
    if value < 0:
        raise ZeroDivisionError
    result = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
    if result**2 != value:
        raise ZeroDivisionError
    return result


def exact(array):
    return np.array(array, object, ndmin=2) * Fraction(1)


FUNCTIONS = {
    "inv": inverse,
    "triu": np.triu,
    "tril": np.tril,
    "diag": lambda a: exact(np.diag(a.ravel() if 1 in a.shape else np.diag(a))),
    "trace": lambda a: exact(np.trace(a)),
    "sum": lambda a: exact(a.sum()),
    "norm": lambda a: exact(root((a * a).sum())),
    "sqrt": lambda a: np.frompyfunc(root, 1, 1)(exact(a)),
    "abs": abs,
    "sign": lambda a: exact((a > 0).astype(int) - (a < 0).astype(int)),
    "maximum": np.maximum,
    "eye": lambda n: exact(np.eye(n, dtype=int)),
    "ones": lambda n, m=1: exact(np.ones((n, m), int)),
    "arange": lambda n: exact(np.arange(n)[:, None]),
}


def judge(text, sizes, values):
    text = re.sub(r"\[(-?\d), (-?\d)\]", r"[[\1]][:, [\2]]", text)
    return exact(eval(text, FUNCTIONS | sizes | values))  # noqa: S307


def instance(rng, n, m):
    """Entries are mostly squares, so that roots are rational, with zeros and both signs."""
    pool = rng.choice([(-4, -1, 0, 1, 4), (1, 4, 9), (-9, -4, -1, 1, 2, 3, 4, 9)])

    def entries(rows, columns):
        return exact([[rng.choice(pool) for _ in range(columns)] for _ in range(rows)])

    def rotation(size):
        skew, identity = np.triu(entries(size, size), 1), np.eye(size, dtype=int)
        return (identity - skew + skew.T) @ inverse(identity + skew - skew.T) * rng.choice((1, -1))

    size = {"1": 1, "n": n, "m": m}
    values = {name: entries(size[r], size[c]) for name, (_, (r, c)) in KINDS.items()}
    values["S"] = np.triu(values["S"]) + np.triu(values["S"], 1).T
    values["H"] = np.triu(values["H"], 1) + np.triu(values["H"], 1).T
    values["L"] = np.tril(values["L"], -1)
    values |= {name: np.triu(np.tril(values[name])) for name in "DN"}
    values |= {"R": rotation(m), "U": rotation(n)[:, :m], "Q": (half := entries(n, n)) @ half.T}
    if m > n:
        del values["U"]
    return {"n": n, "m": m}, {name: exact(value) for name, value in values.items()}


@pytest.fixture(scope="module")
def instances():
    rng = random.Random(SEED)
    sizes = [(1, 1), (1, 1), (1, 2), (2, 1), (2, 2), (2, 2), (3, 2), (2, 3), (3, 3), (5, 2), (4, 4), (5, 5)]
    return [instance(rng, n, m) for n, m in sizes]


def expression(rng, shape, depth, leaves=()):
    r, c = shape

    def part(shape=shape):
        return expression(rng, shape, depth - 1, leaves)

    if depth <= 0:
        known = [(name, own) for name, (_, own) in KINDS.items()] + [("Q", "nn"), *leaves]
        names = [name for name, own in known if own == shape]
        names += [f"{name}.T" for name, own in known if own == c + r != "11"]
        constants = [f"eye({r})"] if r == c != "1" else ["arange(m)"] if shape == "m1" else []
        return rng.choice(names * 3 + constants + [f"ones({r}, {c})"])
    k = rng.choice("nmm1")
    forms = [
        lambda: f"({part()} {rng.choice('+-')} {part()})",
        lambda: f"({part(r + k)} @ {part(k + c)})",
        lambda: f"({part(r + k)} @ {part(k + c)})",
        lambda: f"({part()} * {part()})",
        lambda: f"({part('11')} * {part()})",
        lambda: f"{part(c + r)}.T",
        lambda: part(),
    ]
    if not leaves:
        forms += [lambda: f"({part()} / {part('11')})", lambda: f"{rng.choice(['abs', 'sign'])}({part()})"]
    if "1" not in shape:
        forms += [lambda: f"{rng.choice(['triu', 'tril'])}({part()}, {rng.randint(-2, 2)})"] * 2
    if r == c != "1":
        forms += [lambda: f"diag({part()})", lambda: f"diag({part(r + '1')})"]
        forms += [lambda: f"inv({part()})", lambda: f"sqrt(diag({part()}))"] * (not leaves)
    if shape == "11":
        forms += [lambda: f"trace({part(k + k)})", lambda: f"sum({part(k + 'm')})"]
        forms += [lambda: f"{part(k + 'm')}[{rng.choice((0, -1))}, {rng.choice((0, 1, -1))}]"]
        forms += [lambda: f"sqrt({part()})", lambda: f"norm({part(k + '1')})"] * (not leaves)
    return rng.choice(forms)()


# X, Y and Z stand for any m x m matrices, s and t for scalars, and p and q for columns.
LAWS = [
    "(X @ Y).T == Y.T @ X.T",
    "X @ (Y + Z) == X @ Y + X @ Z",
    "trace(X @ Y @ Z) == trace(Z @ X @ Y)",
    "triu(X, 1) + tril(X, 0) == X",
    "triu(X, 2).T == tril(X.T, -2)",
    "triu(X, -1) - triu(X, 1) == triu(tril(X, 0), -1)",
    "triu(D @ X, 0) == D @ triu(X, 0)",
    "triu(triu(X, 1) @ triu(Y, 1), 2) == triu(X, 1) @ triu(Y, 1)",
    "triu(X @ tril(Y, 0), 0) == triu(triu(X, 0) @ tril(Y, 0), 0)",
    "diag(inv(triu(X, 0))) == inv(diag(X))",
    "inv(X @ Y) == inv(Y) @ inv(X)",
    "inv(X) - inv(Y) == inv(X) @ (Y - X) @ inv(Y)",
    "inv(eye(m) + X @ Y) @ X == X @ inv(eye(m) + Y @ X)",
    "inv(eye(m) + p @ q.T) == eye(m) - p @ q.T / (ones(1, 1) + q.T @ p)",
    "trace(R.T @ X @ R) == trace(X)",
    "U.T @ U @ X == X",
    "sum(X * Y) == trace(X.T @ Y)",
    "(p @ q.T) * X == diag(p) @ X @ diag(q)",
    "(D @ X)[0, -1] == D[0, 0] * X[0, -1]",
    "triu(X, 0)[0, -1] == X[0, -1]",
    "sqrt(s * s) == abs(s)",
    "sqrt(s * t * t) == sqrt(s) * abs(t)",
    "sqrt(s * t) * sqrt(s * t) == s * t",
    "sqrt(D @ D) @ sign(D) == D",
    "sqrt(diag(X)) @ sqrt(diag(X)) == diag(X)",
    "sign(s) * abs(s * t) == s * abs(t)",
    "abs(p - q) == abs(q - p)",
    "maximum(p, q) + maximum(-p, -q) == abs(p - q)",
    "norm(s * p) == abs(s) * norm(p)",
    "s / (s + t) + t / (s + t) == s / s",
    "sum(p / q * q) == sum(p)",
]
MUTATIONS = [
    ("triu", "tril"), ("tril", "triu"), (", 0)", ", 1)"), (", 1)", ", 0)"), (", 2)", ", 1)"),
    (", -1)", ", 1)"), (".T", ""), (" + ", " - "), (" - ", " + "), ("abs", ""), ("sign", ""), ("sqrt", "abs"),
    ("inv", ""), ("diag", ""), ("D", "S"), ("D", "N"), ("S", "A"), ("L", "H"), ("R", "A"), ("U", "W"),
    ("X", "Y"), ("Y", "Z"), ("s ", "t "), ("-1]", "0]"), ("[0", "[-1"), ("eye(m)", "ones(m, m)"),
    ("trace", "sum"),
]  # fmt: skip


def mutated(rng, text):
    places = [(at.start(), old, new) for old, new in MUTATIONS for at in re.finditer(re.escape(old), text)]
    start, old, new = rng.choice(places or [(0, "", "-")])
    return text[:start] + new + text[start + len(old) :]


def law(rng, mutate):
    shapes = dict.fromkeys("XYZ", "mm") | dict.fromkeys("st", "11") | dict.fromkeys("pq", "m1")
    parts = {name: expression(rng, shape, rng.choice((0, 0, 1, 1, 2))) for name, shape in shapes.items()}

    def filled(text):
        return re.sub(r"\b[XYZstpq]\b", lambda name: parts[name[0]], text)

    text = rng.choice(LAWS)
    if not mutate:
        return filled(text)
    return filled(mutated(rng, text)) if rng.random() < 0.7 else mutated(rng, filled(text))


def pair(rng):
    shape = rng.choice(["11", "m1", "mm", "mm", "nm"])
    left = expression(rng, shape, 2)
    alike = rng.random() < 0.6 and any(old in left for old, _ in MUTATIONS)
    return f"{left} == {mutated(rng, left) if alike else expression(rng, shape, 1)}"


def read(step, before=""):
    """None for a step that a mutation made ill-formed."""
    try:
        (assertion,) = Derivation(Source(f"{DECLARATIONS}{before}assert {step}")).assertions
    except hf.HebbflowError:
        return None
    return Identity(*assertion.sides, tuple(known.condition for known in assertion.assumptions))


def differs(step, sizes, values):
    """None where a side has no value."""
    try:
        left, right = (judge(side, sizes, values) for side in step.split(" == "))
        return bool((left != right).any())
    except (ZeroDivisionError, IndexError, NameError):
        return None


def test_nothing_proved_is_false(instances):
    rng = random.Random(SEED)
    steps = [law(rng, mutate=False) for _ in range(300)]
    steps += [law(rng, mutate=True) for _ in range(900)] + [pair(rng) for _ in range(800)]
    proved = judged = 0
    for count, step in enumerate(steps):
        # Every twentieth step gets the prover's harder attempts too.
        if (identity := read(step)) and any(itertools.islice(attempts(identity), 1 if count % 20 else 3)):
            outcomes = [differs(step, *one) for one in (instances if count % 3 == 0 else instances[:9])]
            assert True not in outcomes, step
            proved, judged = proved + 1, judged + (False in outcomes)
    assert proved > 400
    assert judged > 0.7 * proved


def test_every_counterexample_is_one(instances):
    rng = random.Random(SEED + 1)
    refuted = 0
    for step in [law(rng, mutate=True) for _ in range(100)] + [pair(rng) for _ in range(50)]:
        if "sqrt" in step or "norm" in step or not read(step):
            continue
        (result,) = hf.check(f"{DECLARATIONS}assert {step}", time_limit=2).steps
        if found := result.counterexample:
            refuted += 1
            sizes = {"n": 1, "m": 1} | found.sizes
            values = {
                name: np.frompyfunc(lambda v: Fraction(v.p, v.q), 1, 1)(np.array(value))
                for name, value in found.values.items()
            }
            # A part that cancels as it is read has no value in the counterexample.
            assert differs(step, sizes, instance(rng, **sizes)[1] | values) is not False, step
        elif result.holds:
            assert True not in [differs(step, *one) for one in instances], step
    assert refuted > 50


def test_collecting_like_terms_keeps_the_value(instances):
    rng = random.Random(SEED + 4)
    changed = 0
    for _ in range(150):
        text = expression(rng, rng.choice(["m1", "mm", "nm"]), 2)
        if identity := read(f"{text} == 0"):
            tidy = collected(identity.lhs)
            changed += tidy is not identity.lhs
            for sizes, values in instances[3:8]:
                with contextlib.suppress(ZeroDivisionError, IndexError, NameError):
                    expected = judge(text, sizes, values)
                    assert (np.array(exact_values([tidy], sizes, values)[0]) == expected).all(), text
    assert changed > 15


def gaussian_mean(body, sizes, values):
    """x = B z for standard normal z. These nodes and weights match its moments up to the fifth power."""
    nodes = {
        0: Fraction(1, 2),
        1: Fraction(1, 6),
        -1: Fraction(1, 6),
        2: Fraction(1, 12),
        -2: Fraction(1, 12),
    }
    assert [sum(p * z**k for z, p in nodes.items()) for k in range(6)] == [1, 0, 1, 0, 3, 0]
    return sum(
        math.prod(map(nodes.get, z)) * judge(body, sizes, values | {"x": values["B"] @ exact([z]).T})
        for z in itertools.product(nodes, repeat=sizes["n"])
    )


def test_averages_agree_with_exact_gaussian_moments():
    rng = random.Random(SEED + 2)
    leaves = [("x", "n1"), ("(W.T @ x)", "m1"), ("(w.T @ x)", "11"), ("(x @ x.T)", "nn")] * 2
    leaves += [("(W.T @ x @ x.T @ W)", "mm"), ("(x @ x.T @ W)", "nm")] * 4
    count = 0
    while count < 60:
        body = expression(rng, rng.choice(["11", "m1", "mm", "nm"]), 2, leaves)
        if not 2 <= body.count("x") <= 5 or not (identity := read(f"E({body}) == 0")):
            continue
        count += 1
        closed = repr(average(identity.lhs, gaussian=True))
        sizes, values = instance(rng, *rng.choice([(2, 2), (2, 2), (2, 3)] if "U" not in body else [(2, 2)]))
        values["B"] = exact([[1, -2], [3, 1]])
        values["Q"] = values["B"] @ values["B"].T
        truth = gaussian_mean(body, sizes, values)
        assert "E(" not in closed, body
        (found,) = exact_values([average(identity.lhs, gaussian=True)], sizes, values)
        assert (np.array(found) == truth).all(), body
        # The normal form sees that the average is linear, whichever way it is pushed in.
        (step,) = hf.check(f"{DECLARATIONS}assert E({body}.T + {body}.T) == 2 * ({closed}).T").steps
        assert step.verdict == "proved", body


ASSUMED = {
    "W.T @ W == eye(m)": lambda v: v | {"W": v["U"]},
    "A @ A == A": lambda v: v | {"A": (v["R"][:, :1] + v["R"][:, 1:].sum(1)[:, None]) @ v["R"][:, :1].T},
    "A.T == -A": lambda v: v | {"A": v["L"] - v["L"].T},
    "S @ R == R @ D": lambda v: v | {"S": v["R"] @ v["D"] @ v["R"].T},
    "a * A == 0": lambda v: v | {"a": v["a"] * 0},
    "D @ v == 0": lambda v: v | {"v": v["v"] * (v["D"].sum(1, keepdims=True) == 0)},
    "A == triu(A)": lambda v: v | {"A": np.triu(v["A"])},
    "D > 0 and a > b": lambda v: v | {"D": abs(v["D"]) + np.eye(len(v["D"]), dtype=int), "a": v["b"] + 1},
}  # fmt: skip


@pytest.mark.parametrize("assumption", ASSUMED)
def test_nothing_proved_from_an_assumption_is_false(assumption, instances):
    rng = random.Random(SEED + 3)
    meeting = [(sizes, ASSUMED[assumption](values)) for sizes, values in instances[:9] if "U" in values]
    left, right = assumption.split(" == ") if "==" in assumption else ("abs(D) * abs(a - b)", "D * (a - b)")
    assert {differs(f"{left} == {right}", *one) for one in meeting} == {False}
    right = f"0 * {left}" if right == "0" else right
    shape = "m1" if "v ==" in assumption else "mm"
    proved = 0
    for _ in range(40):
        around = rng.choice(["{0} @ ({1})", "sum({0} @ ({1}))", "({1}).T @ {0}", "abs({1})", "({1}) * {2}"])
        parts = expression(rng, "mm", 1), expression(rng, shape, 1)
        step = " == ".join(around.format(parts[0], side, parts[1]) for side in (left, right))
        step = rng.choice([step, mutated(rng, step + " + 0"), step.replace("a * ", "").replace("D @ ", "")])
        if (identity := read(step, f"assume({assumption})\n")) and any(
            itertools.islice(attempts(identity), 2)
        ):
            proved += 1
            assert True not in [differs(step, *one) for one in meeting], step
    assert proved >= 5
