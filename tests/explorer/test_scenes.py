"""What the page shows for a scene, without a browser or a worker."""

from dataclasses import replace

import numpy as np
import pytest

import hebbflow as hf
from hebbflow.explorer import markup, pictures, recipes, verdict
from hebbflow.explorer.outline import opening, settle
from hebbflow.explorer.scene import Data, Scene

FORMS = ("dct", "ddt", "sdt")
LORENZ = """
a: scalar = 1
b: scalar = 1
c: scalar = 1
rho: scalar = 10
da = 10 * (b - a)
db = a * (rho - c) - b
dc = a * b - 8 / 3 * c
"""


def finding(scene):
    scene = settle(scene).scene
    return verdict.find(*recipes.verdict_question(scene))


def edited(outline, **fields):
    return settle(replace(outline.scene, **fields), outline.scene)


def sliders(outline):
    return {slider.name: slider for slider in outline.sliders}


@pytest.mark.parametrize(("index", "name"), list(enumerate(hf.catalogue())))
def test_every_rule_has_every_view(index, name, monkeypatch):
    monkeypatch.setattr(recipes, "CELLS", 3)
    outline = settle(Scene(name, (1.5, 0.5), form=FORMS[index % 3]))
    entries = {
        label
        for entry in hf.rule(name).parameters
        for label in entry.kind.labels(entry.name, {"n": 2, "m": 2})
    }
    assert sliders(outline).keys() == entries | {"lambda1", "lambda2", "eta"}
    assert all(slider.low <= slider.value <= slider.high for slider in outline.sliders)
    assert "<math" in outline.rule.averaged

    # With the present point in the middle of the map, that cell is the verdict.
    about = {
        name: (0.9 * value, 1.1 * value)[:: int(np.sign(value))] for name, value in outline.variables.items()
    }
    outline = edited(outline, ranges=about)
    call = recipes.portrait(outline).call
    portrait = pictures.result_of(call)
    place = tuple((portrait.radius * portrait.limits @ [0.3, 0.7]).tolist())
    outline = settle(outline.scene.clicked(place, pictures.start_at(call, place)))
    results = {
        view: recipe(outline).call.result() for view, recipe in recipes.VIEWS.items() if view != "portrait"
    }
    assert results["stability"].stability[1, 1] == finding(outline.scene).stability
    assert results["convergence"].form == outline.scene.form
    assert portrait.section.project(results["convergence"].first) == pytest.approx(place, rel=1e-5, abs=1e-9)
    assert (results["fixed-points"].eta is None) == (outline.scene.form == "dct")


def test_it_opens_where_a_slider_reaches_the_fold():
    outline, fold = opening(None), -1 / 36
    assert sliders(outline)["alpha3"].low < fold
    assert outline.scene.axes == ("alpha1", "alpha3")
    verdicts = [
        finding(outline.scene.moved({"alpha3": value})) for value in (0.999 * fold, 1.001 * fold, 0.01)
    ]
    assert [found.stability for found in verdicts] == ["stable", "none", "unstable"]


def test_it_opens_on_a_file(tmp_path):
    (tmp_path / "mine.rule").write_text(LORENZ)
    assert opening(str(tmp_path / "mine.rule")).rule.text == LORENZ


def test_the_rates_slider_reaches_the_flip():
    outline = settle(Scene("oja", form="ddt"))
    assert sliders(outline)["eta"].value < 1 / 3 < sliders(outline)["eta"].high
    assert outline.scene.axes == ("lambda1", "eta")
    assert [finding(outline.scene.moved({"eta": eta})).stability for eta in (0.33, 0.34)] == [
        "stable",
        "unstable",
    ]
    assert sliders(edited(outline, form="dct"))["eta"].unused


def test_a_rules_own_rate_can_be_set_aside():
    own = settle(Scene("ojan-adaptive", (4.0, 2.0, 1.0), form="ddt"))
    assert sliders(own)["eta"].unused
    assert finding(own.scene).stability == "unstable"  # the multiplier is 1 - 3
    assert finding(edited(own, own_rate=False).scene.moved({"eta": 0.5})).stability == "stable"


def test_a_falling_rate_is_judged_by_the_flow():
    outline = settle(Scene(hf.rule("oja").text + "eta = 10 / k", form="sdt"))
    assert finding(outline.scene).headline == "The learned solution is stable under the averaged flow"
    assert recipes.fixed_points(outline).call.result().counts == {"stable": 2, "unstable": 5}


def test_a_large_system_has_a_coarser_map():
    cells = [
        recipes.stability(settle(Scene("gha", m=3).resized(n))).call.vary["lambda1"].cells for n in (3, 12)
    ]
    assert cells[0] == recipes.CELLS > 2 * cells[1]


def test_a_diagonal_parameter_has_a_slider_for_each_unit():
    outline = edited(settle(Scene("wsa").moved({"D[1,1]": 0.5})), m=3)
    assert [sliders(outline)[f"D[{i},{i}]"].value for i in range(3)] == [1, 0.5, 3]
    assert finding(outline.scene).stability == "unstable"
    smaller = settle(outline.scene.moved({"D[2,2]": 5}).resized(1), outline.scene)
    assert (smaller.m, list(sliders(smaller))) == (1, ["D[0,0]", "lambda1", "eta"])


def test_an_eigenvalue_pushes_its_neighbours():
    assert Scene().moved({"lambda2": 5}).spectrum == (5, 5, 1)
    assert Scene().moved({"lambda1": 1.5}).spectrum == (1.5, 1.5, 1)


def test_a_value_past_a_sliders_end_widens_it():
    slider = sliders(settle(opening(None).scene.moved({"alpha1": 50})))["alpha1"]
    assert slider.value == 50 < slider.high


def test_editing_a_rule_keeps_only_the_sliders_that_still_fit():
    text = "a: scalar = 1\nb: scalar = 2\nc: scalar = 3\ndw = a * Q @ w - (b + c * w.T @ w) * w"
    outline = settle(Scene(text).moved({"a": 1.5, "b": 2.5, "c": 3.5}))
    after = edited(
        outline, rule=text.replace("= 2", "= 7").replace("c: scalar = 3\n", "").replace("c *", "g *")
    )
    assert {name: after.variables[name] for name in "abg"} == {"a": 1.5, "b": 7, "g": 1}
    assert "gives g no value" in after.notes[0]


def test_a_rule_may_be_written_for_the_present_m():
    text = hf.rule("wsa").text.replace("diag(arange(1, m + 1))", "[1, 2, 4]")
    assert edited(settle(Scene("gha", m=3)), rule=text).variables["D[2,2]"] == 4


def test_a_rule_without_input():
    outline = settle(Scene(LORENZ))
    assert (list(outline.variables), outline.rule.has_input) == (["rho"], False)
    assert finding(outline.scene).stability == "stable"
    with pytest.raises(hf.HebbflowError, match="nothing to vary"):
        recipes.stability(settle(Scene("u: scalar\ndu = -u")))


def test_data_set_the_sizes_and_the_average():
    outline = edited(opening(None), data=Data("iris"))
    assert (outline.n, list(sliders(outline))) == (4, ["alpha1", "alpha3", "eta"])
    assert outline.variables["lambda1"] == pytest.approx(4.2, abs=1e-3)
    assert outline.rule.averaged != opening(None).rule.averaged


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda scene: scene.moved({"lambda3": -1}), "cannot be negative"),
        (lambda scene: scene.moved({"eta": 0}), "above 0"),
        (lambda scene: scene.moved({"alpha1": 1e308}), "too large"),
        (lambda scene: scene.ranged("alpha1", 2, 1), "lower value"),
        (lambda scene: scene.resized(1000), "from 1 to"),
        (lambda scene: replace(scene, m=4), "at most n"),
    ],
)
def test_a_bad_edit_names_its_cause(edit, cause):
    scene = opening(None).scene
    with pytest.raises(hf.HebbflowError, match=cause):
        settle(edit(scene), scene)


def test_typed_text_is_never_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "secret", "a=b":
        (tmp_path / name).write_text("dw = Q @ w  # private")
        for text in name, str(tmp_path / name):
            with pytest.raises(hf.HebbflowError) as refusal:
                settle(Scene(text))
            assert "private" not in str(refusal.value)


def test_a_users_words_stay_text():
    assert "<b>" not in markup.error("<b>") + markup.error("<b>\n ^") + markup.notes(["<b>"])


@pytest.mark.parametrize(
    ("scene", "view", "place"),
    [
        (Scene("oja", (2.0, 1.0)), "portrait", (0.5, -0.75)),
        (Scene("oja", (2.0,)), "portrait", (0.5,)),
        (Scene("yuille", (4.0, 2.0, 1.0)), "portrait", (4 / 3, 2 / 3, 4 / 3)),  # on the sphere of radius 2
        (Scene(), "stability", (2.5, -0.02)),
    ],
)
def test_a_click_on_a_drawn_mark_gives_its_place(scene, view, place):
    """The mark is found by its colour in the picture, so this holds the frame against what is seen."""
    scene = settle(scene).scene
    scene = (
        scene.clicked(place, {})
        if view == "portrait"
        else scene.moved(dict(zip(scene.axes, place, strict=True)))
    )
    shown = pictures.picture(recipes.VIEWS[view](settle(scene)))
    ax = pictures._canvas.figure.axes[0]
    mark = next(
        line
        for line in ax.lines
        if line.get_label() == "start" or (view == "stability" and line.get_marker() == ".")
    )
    mark.set(color="magenta", zorder=100, alpha=1)
    ax.figure.set_layout_engine("none")
    pictures._canvas.draw()
    pixels = np.asarray(pictures._canvas.buffer_rgba())
    rows, columns = np.nonzero((pixels == (255, 0, 255, 255)).all(-1))
    across, up = (columns.mean() + 0.5) / pixels.shape[1], 1 - (rows.mean() + 0.5) / pixels.shape[0]
    assert shown.frame.place(across, up) == pytest.approx(place, rel=0.02)
    assert shown.frame.place(0.001, 0.5) is None
