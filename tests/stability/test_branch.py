"""Continuation against bifurcations that are known in closed form."""

import math

import numpy as np
import pytest

import hebbflow as hf
from hebbflow import HebbflowError

SCALAR = "z: scalar = 1\np: scalar = 1\n"
PLANE = SCALAR + "u: scalar = 0\n"
LORENZ = (
    "a: scalar = 1\nb: scalar = 1\nc: scalar = 1\np: scalar = 2\n"
    "da = 10 * (b - a)\ndb = a * (p - c) - b\ndc = a * b - 8/3 * c"
)
MAP = {"form": "ddt", "eta": 1}


def rotated(spectrum):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(len(spectrum),) * 2))[0]
    return hf.Gaussian(turn @ np.diag(spectrum) @ turn.T)


def assert_met(branch, *expected):
    """Each is (kind, value) or (kind, value, multiplicity)."""
    assert [point.kind for point in branch.bifurcations] == [item[0] for item in expected]
    for point, (_, value, *count) in zip(branch.bifurcations, expected, strict=True):
        assert point.value == pytest.approx(value, rel=1e-9, abs=0 if value else 1e-9)
        assert point.multiplicity == (count[0] if count else 1)


@pytest.mark.parametrize(
    ("text", "span", "options", "expected"),
    [
        (SCALAR + "dz = p - z**2", (1, -1), {}, [("fold", 0)]),
        (SCALAR + "dz = p - 1e6 - z**2", (1e6 + 1, 1e6 - 1), {}, [("fold", 1e6)]),
        (SCALAR + "dz = p + z - z**3", (1, -1), {}, [("fold", -2 / 27**0.5), ("fold", 2 / 27**0.5)]),
        (SCALAR + "dz = p * z - z**3", (-1, 1), {}, [("branch", 0)]),
        (SCALAR + "dz = p * z - z**3", (1, -1), {}, [("branch", 0)]),
        (SCALAR + "dz = (exp(p) - 2) * z - z**2", (2, -1), {}, [("branch", math.log(2))]),
        (PLANE + "r = z**2 + u**2\ndz = p*z - u - z*r\ndu = z + p*u - u*r", (-1, 1), {}, [("hopf", 0)]),
        (LORENZ, (2, 30), {}, [("hopf", 470 / 19)]),
        (LORENZ, (10, 0), {}, [("branch", 1)]),
        (SCALAR + "dz = p * z * (1 - z) - z", (2, 4), MAP | {"start": 0.5}, [("flip", 3)]),
        (SCALAR + "dz = p * z * (1 - z) - z", (2, 0.5), MAP | {"start": 0.5}, [("branch", 1)]),
        (PLANE + "dz = p*z*(1 - u) - z\ndu = z - u", (1.5, 2.5), MAP, [("neimark-sacker", 2)]),
        # Out and back within a small part of one step.
        (SCALAR + "dz = (1e-8 - (p - 0.3)**2) * z", (-1, 1), {}, [("branch", 0.2999), ("branch", 0.3001)]),
        # One leaves as another enters, so the count of unstable ones never changes.
        (PLANE + "dz = (p - 0.3) * z\ndu = (0.3 - p) * u", (-1, 1), {"start": [0, 0]}, [("branch", 0.3, 2)]),
        (
            PLANE + "dz = (p - 0.3) * z\ndu = (0.30001 - p) * u",
            (-1, 1),
            {"start": [0, 0]},
            [("branch", 0.3), ("branch", 0.30001)],
        ),
        # A centre stays on the edge throughout.
        (PLANE + "v: scalar = 0\ndz = p*z\ndu = -v\ndv = u", (-1, 1), {"start": [0, 0, 0]}, [("branch", 0)]),
        # Nothing crosses: a touch, a vertical tangent, and a pitchfork that is only just broken.
        (SCALAR + "dz = -(p - 0.3)**2 * z", (-1, 1), {}, []),
        (SCALAR + "dz = p - z**3", (1, -1), {}, []),
        (SCALAR + "dz = 1e-7 + p * z - z**3", (-1, 1), {}, []),
    ],
)
def test_normal_forms(text, span, options, expected):
    assert_met(hf.System(text).branch("p", span, **options), *expected)


def test_a_defective_triple_root_is_one_point():
    mixing = np.array([[1, 2, 0], [3, 1, 1], [1, 1, 2]])
    nilpotent = mixing @ np.eye(3, k=1) @ np.linalg.inv(mixing)
    rule = "A: matrix(3, 3)\nv: vector(3)\np: scalar = 0\ndv = A @ v + (p - 1/3) * v"
    system = hf.System(rule, params={"A": nilpotent})
    assert_met(system.branch("p", (0, 1), start=[0, 0, 0]), ("branch", 1 / 3, 3))


@pytest.mark.parametrize("c", [1e-9, 1, 1e9])
def test_units_and_rotation_change_nothing(c):
    source = rotated([3 * c, 2 * c, c])
    cubic = hf.System("nonlinear-pca", source)
    assert_met(cubic.branch("alpha3", (-0.01 / c, -0.1 / c)), ("fold", -1 / (36 * c)))
    assert_met(hf.System("apex-sanger", source).branch("lambda1", (2.5 * c, 6 * c)), ("hopf", 4 * c))
    assert_met(hf.System("ojan", source).branch("eta", (0.1 / c, 1.5 / c), form="ddt"), ("flip", 1 / c))


def test_several_crossings_come_in_the_order_met():
    system = hf.System("apex", rotated([4, 3, 2, 1]), m=3)
    pairs = [("hopf", 1 / 3), ("hopf", 1 / 5), ("hopf", 1 / 7)]
    assert_met(system.branch("mu", (1, 0.01)), *pairs)
    assert_met(system.branch("mu", (0.01, 1)), *pairs[::-1])
    # At mu = 1 the root -lambda2 is double and defective, and lambda3 - lambda1 is the same number.
    apex = hf.System("apex", rotated([3, 2, 1])).branch("eta", (0, 1.5), form="ddt")
    assert_met(apex, ("flip", 1 / 3), ("flip", 1 / 2), ("flip", 1, 3))


def test_two_kinds_at_one_value():
    branch = hf.System("rubner-tavan", rotated([3, 2, 1])).branch("eta", (0.1, 0.4), form="ddt")
    assert_met(branch, ("flip", 1 / 3), ("neimark-sacker", 1 / 3))


def test_the_path_through_a_fold_is_the_closed_form():
    branch = hf.System("nonlinear-pca", hf.Gaussian([3, 2, 1])).branch("alpha3", (-0.01, -0.1))
    d = 1 / branch["W"][:, 0, 0] ** 2
    assert d**2 - d == pytest.approx(9 * branch.values, abs=1e-10)
    assert set(branch.stability[d > 0.5 + 1e-6]) == {"stable"}
    assert set(branch.stability[d < 0.5 - 1e-6]) == {"unstable"}
    assert branch.measure("1 / W[0, 0]**2") == pytest.approx(d)
    assert not branch.complete and "turns back" in branch.notes[-1]


def test_a_free_norm_is_the_starts():
    for norm in (2, 4):
        system = hf.System("luo", hf.Gaussian([3, 2, 1]), params={"w": norm * np.array([0.6, 0, 0.8])})
        branch = system.branch("eta", (0.1 / norm**2, 1.5 / norm**2), form="ddt")
        assert_met(branch, ("flip", 1 / norm**2))
        assert branch.dimension == 1 and branch.norms == pytest.approx(norm)


def test_the_rules_own_rate_is_used():
    branch = hf.System("ojan-adaptive", hf.Gaussian([3, 2, 1])).branch("lambda1", (2.5, 5), form="ddt")
    assert_met(branch, ("flip", 3))


def test_any_fixed_point_may_be_followed():
    system = hf.System("yuille", hf.Gaussian([3, 2, 1]))
    saddle = next(point for point in system.fixed_points() if abs(point.z[1]) > 1)
    branch = system.branch("lambda2", (1.2, 2.8), start=saddle)
    assert branch["w"][:, 1] ** 2 == pytest.approx(branch.values)
    assert set(branch.stability) == {"unstable"} and branch.complete
    assert "not at a fixed point" in system.branch("lambda2", (1.2, 2.8), start=[1, 1, 1]).notes[0]


@pytest.mark.parametrize(
    ("rule", "spectrum", "m", "flip"),
    [
        ("oja", [2], None, 0.5),
        ("oja", [2, 2, 2], None, 0.5),
        ("gha", [2, 1], 2, 0.5),
        ("gha", [2, 1, 0], 3, 0.5),
    ],
)
def test_degenerate_sizes_and_spectra(rule, spectrum, m, flip):
    assert_met(
        hf.System(rule, hf.Gaussian(spectrum), m=m).branch("eta", (0.1, 0.6), form="ddt"), ("flip", flip)
    )


def test_a_range_may_begin_at_a_bifurcation():
    source = hf.Gaussian([3, 2, 1])
    assert_met(hf.System("apex-sanger", source).branch("lambda1", (2, 6)), ("hopf", 4))
    assert_met(hf.System("nonlinear-pca", source).branch("alpha3", (0, -0.1)), ("fold", -1 / 36))
    from_fold = hf.System(SCALAR + "dz = p - z**2").branch("p", (0, 1), start=0)
    assert_met(from_fold)
    assert from_fold.complete and "marginal at p = 0" in from_fold.notes[-1]


def test_wine_spans_seven_decades():
    wine = hf.Samples.read("wine")
    first, second = wine.eigenvalues[:2]
    assert_met(hf.System("apex", wine).branch("mu", (2, 0.5)), ("hopf", (first - second) / (first + second)))


def test_it_says_why_it_stops_or_cannot_name():
    escaped = hf.System("wsa", hf.Gaussian([3, 2, 1])).branch("D[0, 0]", (1, -1))
    assert not escaped.complete and "without bound" in escaped.notes[-1]
    ended = hf.System(SCALAR + "dz = sqrt(p) - z").branch("p", (1, -1))
    assert not ended.complete and abs(ended.values[-1]) < 1e-6 and "ends there" in ended.notes[-1]
    pole = hf.System(SCALAR + "dz = z / p").branch("p", (-1, 1))
    assert not pole.bifurcations and "jumps" in pole.notes[-1]


@pytest.mark.parametrize(
    ("name", "span", "options", "words"),
    [
        ("alpha3", (-0.1, -0.01), {}, "no learned solution at alpha3 = -0.1. There is one at -0.01"),
        ("alpha3", (-1, -2), {}, "nor at 32 other values"),
        ("lambda2", (2, 4), {}, "between 1 and 3"),
        ("lambda3", (1, -1), {}, "variance"),
        ("lambda4", (1, 0), {}, "there is no lambda4"),
        ("alpha", (1, 2), {}, "Did you mean"),
        ("W[0,0]", (1, 2), {}, "a state's start"),
        ("alpha1", (1, 1), {}, "two different numbers"),
        ("alpha1", (1, math.nan), {}, "NaN"),
        ("eta", (0.1, 1), {}, "--form ddt"),
        ("eta", (-1, 1), {"form": "ddt"}, "cannot be -1"),
        ("eta", (0.1, 1), MAP, "both varied and given"),
        ("alpha1", (1, 2), {"form": "ddt"}, "give eta"),
        ("alpha1", (1, 2), {"form": "ddt", "eta": "1/k"}, "changes with the step"),
        ("alpha1", (1, 2), {"form": "ddt", "eta": "-alpha1"}, "above 0"),
        ("alpha1", (1, 2), {"form": "sdt"}, "no fixed points"),
    ],
)
def test_refusals(name, span, options, words):
    with pytest.raises(HebbflowError, match=words):
        hf.System("nonlinear-pca", hf.Gaussian([3, 2, 1])).branch(name, span, **options)


def test_the_command(cli, tmp_path):
    table, picture = tmp_path / "branch.csv", tmp_path / "branch.png"
    arguments = ("branch", "oja", "--spectrum", "3,2,1", "--form", "ddt", "--vary", "eta=0.05:0.6")
    (point,) = cli(*arguments, "--json", "--out", table, "--plot", picture).json["bifurcations"]
    assert (point["kind"], point["before"], point["after"]) == ("flip", "stable", "unstable")
    assert point["value"] == pytest.approx(1 / 3, rel=1e-9)
    assert table.read_text().count("flip") == 1 and picture.stat().st_size
    assert cli(*arguments, "--start", "w=[0,1,0]", "--json").json["bifurcations"][0][
        "value"
    ] == pytest.approx(0.5)
    assert "fold" in cli("branch", "z: scalar = 1; dz = p - z**2", "--vary", "p=1:-1").out
    for wrong in ("--vary", "lambda1=3:4"), ("--measure", "w[0]"), ("--set", "eta=1"):
        assert cli(*arguments, *wrong).code == 2
    assert "P=LO:HI" in cli("branch", "oja", "--spectrum", "3,2,1", "--vary", "eta=1").err


def test_a_range_may_begin_at_a_tie_that_is_left_slowly():
    branch = hf.System("nonlinear-pca-tanh", rotated([2, 2, 0.5])).branch("lambda1", (2, 6))
    assert branch.complete and set(branch.stability) == {"stable"} and "just inside" in branch.notes[0]


def test_a_branch_in_the_rate_may_run_down():
    branch = hf.System("oja", rotated([3, 2, 1])).branch("eta", (1.5, 0.1), form="ddt")
    assert_met(branch, ("flip", 1), ("flip", 1 / 3))
    assert (np.diff(branch.values) < 0).all() and branch.values[[0, -1]].tolist() == [1.5, 0.1]
    assert branch.growth == pytest.approx(np.log(np.abs(1 - np.outer(branch.values, [6, 2, 1])).max(axis=1)))


@pytest.mark.parametrize(
    ("span", "expected"),
    [
        ((1e6, -1e6), [("hopf", 0.2), ("branch", 0)]),
        ((0, 1e9), [("hopf", 0.2)]),
        ((1e12, 0.01), [("hopf", 0.2)]),
    ],
)
def test_a_very_wide_range_still_resolves_what_happens_near_zero(span, expected):
    branch = hf.System("apex", hf.Gaussian([3, 2])).branch("mu", span)
    assert_met(branch, *expected)
    assert branch.values[-1] == span[1]


def test_a_mode_that_is_slower_than_rounding_is_not_followed_as_a_set(monkeypatch):
    monkeypatch.setattr("hebbflow.dynamics.stability.continuation.MOST_STEPS", 80)
    with pytest.raises(HebbflowError, match="cannot be told from a set"):
        hf.System("nonlinear-pca", hf.Gaussian([3, 2, 1])).branch("alpha1", (2e5, 0.01))


def test_a_turn_is_noted_at_the_value_that_is_listed():
    assert "turns back at p = 0:" in hf.System(SCALAR + "dz = p * z - z**3").branch("p", (3, -3)).notes[-1]


def test_a_large_jacobian_is_taken_in_blocks():
    source = rotated([9, 6, *np.linspace(3, 1, 14)])
    assert_met(hf.System("apex", source).branch("mu", (1, 0.1)), ("hopf", 3 / 15))
    on_a_set = hf.System("similarity-matching", source).branch("tau", (3, 10))
    assert on_a_set.dimension == 1
    assert_met(on_a_set, ("branch", (81 + 36) / (2 * 3**2)))


def test_a_large_symmetric_state_keeps_its_spectrum_in_the_eigenbasis():
    """At V = sqrt(Q), with roots a and b of Q's eigenvalues, the Jacobian's are -(1/a + 1/b)."""
    roots = np.arange(7.0, 0, -1)
    rule = "V: symmetric(n); y = inv(V) @ x; dV = y @ y.T - eye(n)"
    branch = hf.System(rule, rotated(roots**2)).branch("eta", (0.5, 1.55), form="ddt")
    assert_met(branch, ("flip", 1), ("flip", 4 / 3), ("flip", 3 / 2))
