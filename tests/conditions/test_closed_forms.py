"""The conditions that are known from the literature or by hand, and the cases with no closed form."""

import math

import pytest

import hebbflow as hf

OJA = "y = w.T @ x; dw = y * (x - y * w)"


@pytest.mark.parametrize(
    ("name", "form", "condition"),
    [
        ("nonlinear-pca", "dct", "alpha1 > 0 and alpha3 < 0 and alpha1**2 > -12*alpha3*lambda1"),
        ("apex-sanger", "dct", "mu > (lambda1 - lambda2)/lambda2"),
        ("apex", "dct", "mu > (lambda1 - lambda2)/(lambda1 + lambda2)"),
        ("wsa", "dct", "D[0, 0] > 0 and D[0, 0] < D[1, 1]"),
        ("brockett", "dct", "N[1, 1] > 0 and N[0, 0] > N[1, 1]"),
        (
            "similarity-matching",
            "dct",
            "tau > 0 and tau < (lambda1**2 + lambda2**2)/(2*(lambda1 - lambda2)**2)",
        ),
        ("oja-plus", "dct", "lambda3 < 1"),
        ("gha", "dct", "True"),
        ("oja-mca", "dct", "False"),
        ("oja", "ddt", "eta < 1/lambda1"),
        ("ojan", "ddt", "eta < 2/(lambda1 - lambda3)"),
        ("luo", "ddt", "eta < 2/(r**2*(lambda1 - lambda3))"),
    ],
)
def test_known_conditions(derived, name, form, condition):
    assert derived(name, form=form).condition == condition


def test_one_nonlinear_unit_needs_no_sign_of_alpha3(derived):
    condition = "alpha3 > 0 or (alpha1 > 0 and alpha1**2 > -12*alpha3*lambda1)"
    assert derived("nonlinear-pca", 2, 1).condition == condition


def test_each_of_several_solutions_has_its_own_condition(derived):
    """With p = 0 nothing moves, so every w is at rest."""
    result = derived(
        "w: vector(n); p: scalar; y = w.T @ x; dw = p * y * (x - y * w); dp = g * p * (1 - p * y**2)"
    )
    found = {s.state["p"].text: (s.condition.text, s.dimension) for s in result.solutions}
    assert found == {"0": ("g < 0", 3), "1/lambda1": ("g > 0", 0)}
    assert "r" in result.symbols


def test_gaussian_input_is_assumed_only_where_needed(derived):
    assert derived("nonlinear-pca").gaussian
    assert "Gaussian" in derived("nonlinear-pca").notes[0]
    assert not derived("gha").gaussian
    assert not derived("gha").notes


def test_sets_of_fixed_points(derived):
    assert [solution.dimension for solution in derived("foldiak", 3, 3).solutions] == [3]
    assert "nothing moves" in derived("luo", 1).notes[0]
    assert derived("luo").symbols == {"r": "the norm of w, which is free"}


@pytest.mark.parametrize("order", [3, 9])
@pytest.mark.parametrize("sign", "+-")
def test_a_zero_root_without_a_set_decides_nothing(derived, order, sign):
    result = derived(f"y = w.T @ x; dw = y * (x - y * w / (w.T @ w)) {sign} (1 - w.T @ w)**{order} * w")
    assert result.condition is None
    assert "zero root" in result.reason


def test_a_defective_zero_root_on_a_set_decides_nothing(derived):
    """Every g is at rest when h = 0, but any other h makes g drift for ever."""
    assert derived(f"w: vector(n); g: scalar; h: scalar; {OJA}; dg = h; dh = h**2").condition is None


def test_an_undecided_root_does_not_hide_an_unstable_one(derived):
    rule = "y = w.T @ x; dw = -y * (x - y * w / (w.T @ w)) + (1 - w.T @ w)**3 * w"
    assert derived(rule).condition == "False"


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("nonlinear-pca-tanh", "integral"),
        (f"{OJA} - a * sign(w)", "no derivative"),
        ("y = w.T @ x; dw = y * x - exp(w.T @ w) * w", "exp"),
        ("y = w.T @ x; dw = y * x - (a * y**2 + b * y**4 + c * y**6) * w", "degree 6"),
        ("w: vector(n); v: vector(n); y = w.T @ x; dw = v; dv = y * (x - y * w)", "border"),
    ],
)
def test_no_closed_form_has_a_reason(derived, rule, reason):
    result = derived(rule)
    assert result.condition is None
    assert reason in result.reason
    assert reason in repr(result)


def test_sign_and_rectifier_have_closed_means(derived):
    """E[sign(y) x] = sqrt(2/pi) Q w / sqrt(w'Qw), and a rectifier halves Oja's field."""
    result = derived("y = w.T @ x; dw = sign(y) * x - a * w + b * y * x", 2)
    assert result.condition == "a > 0 and a > b*lambda1"
    (solution,) = derived("y = w.T @ x; dw = sign(y) * x - w", 2).solutions
    assert solution.state["w"].text == f"[{math.sqrt(2 / math.pi)}*sqrt(lambda1), 0]"
    assert derived("y = maximum(w.T @ x, 0); dw = y * (x - y * w)", form="ddt").condition == "eta < 2/lambda1"


def test_a_rule_that_does_not_commute_with_rotations_says_so(derived):
    assert "rotations" in derived(f"{OJA} - a * w**3").notes[0]
    assert "rotations" in derived(f"{OJA} - a * w**3", lambda1=1e12, a=1e-12).notes[0]


def test_other_states_need_not_lie_along_the_eigenvectors(derived):
    """v = 0 is unstable and v = (1, 1) is stable."""
    result = derived(f"w: vector(n); v: vector(n); {OJA}; dv = v * (ones(n) - v)", 2)
    assert result.condition == "True"
    assert result.solutions[0].state["v"].text == "[1, 1]"


def test_values_that_are_set(derived):
    assert derived("nonlinear-pca", alpha1=1, lambda1=3).condition == "alpha3 < 0 and alpha3 > -1/36"
    assert derived("apex-sanger", mu=1).condition == "lambda1 < 2*lambda2"
    assert derived("wsa", D=(2, 1)).condition == "False"
    assert derived("wsa", **{"D[0, 0]": 0.1}).condition == "D[1, 1] > 1/10"
    assert derived("wsa", D="[D[1, 1] / 2, 2]").condition == "True"
    assert derived("wsa", D="eye(m)").solutions[0].dimension == 1
    assert derived("oja", form="ddt", eta="sqrt(2)/lambda1").condition == "False"
    assert derived(f"{OJA} * a - log(2) * w", a=1, lambda1=1).condition == "True"


@pytest.mark.parametrize("scale", ["1e-9", "1e9"])
def test_the_scale_of_q_changes_nothing(derived, scale):
    spectrum = {f"lambda{i}": f"{4 - i} * {scale}" for i in (1, 2, 3)}
    assert derived("foldiak", **spectrum).condition == "mu > 1/13"
    assert derived("similarity-matching", **spectrum).condition == "tau > 0 and tau < 13/2"


def test_learns_picks_the_solution(derived):
    assert derived("oja", learns="minor components").condition == "False"


def test_names_that_the_result_uses_stay_the_rules_own(derived):
    result = derived("y = w.T @ x; dw = r * s * ((w.T @ w) * y * x - y**2 * w)", 2, form="ddt", s=1)
    assert result.condition == "r > 0 and eta < 2/(r*r_**2*(lambda1 - lambda2))"
    assert result.solutions[0].blocks[0].polynomial.text == "s_"


def test_a_series_has_a_closed_form(derived):
    assert derived(hf.rule("nonlinear-pca-tanh").series(3)).condition == "lambda1 < 1/4"
