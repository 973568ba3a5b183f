"""Phase portraits and the figure of a spectrum."""

import numpy as np
import pytest

import hebbflow as hf
from hebbflow import figures
from hebbflow.dynamics.portraits import planar_portrait

OJA = hf.System("oja", hf.Gaussian([2, 1]))
GHA = hf.System("gha", hf.Gaussian([3, 2, 1]))


def planar(du, dv):
    return hf.System(f"u: scalar\nv: scalar\ndu = {du}\ndv = {dv}")


def legend(result, **options):
    return [text.get_text() for text in figures.figure(result, **options).axes[0].get_legend().get_texts()]


def test_ojas_nullclines_are_the_axes_and_two_ellipses():
    portrait = OJA.portrait()
    assert sorted(point.stability for point in portrait.fixed_points) == ["stable"] * 2 + ["unstable"] * 3
    for axis, level in enumerate([2, 1]):
        points = np.vstack(portrait.nullclines[axis])
        on_axis, on_ellipse = np.abs(points[:, axis]) < 1e-2, np.abs(points**2 @ [2, 1] - level) < 2e-2
        assert (on_axis | on_ellipse).all()
        assert np.ptp(points[on_axis, 1 - axis]) == pytest.approx(3)
        assert np.ptp(points[on_ellipse, axis]) == pytest.approx(2, abs=1e-2)


def test_nullclines_without_a_change_of_sign_constant_entries_and_poles():
    portrait = planar("1", "v**2").portrait(limits=(-1, 1), starts=0)
    assert portrait.nullclines[0] == ()
    assert np.array_equal(portrait.nullclines[1], [[[-1, 0], [1, 0]]])
    assert portrait.streams
    assert "does not change" in planar("0 * u", "-v").portrait(starts=0).notes[0]
    assert planar("1 / (u - 0.3)", "1").portrait(limits=(-1, 1), starts=0).nullclines[0] == ()


def test_stream_lines_follow_the_flow():
    for line in planar("-v", "u").portrait(limits=(-2, 2), starts=0).streams:
        assert np.ptp(np.hypot(*line.T)) < 1e-2
        assert (np.diff(np.unwrap(np.arctan2(line[:, 1], line[:, 0]))) > 0).all()


def test_a_click_starts_a_path():
    portrait = GHA.portrait(plane="W[2,0],W[1,1]", through={"W": np.ones((3, 2))}, starts=[(0.2, 0.3)])
    assert portrait.state_at(0.2, 0.3)["W"].tolist() == [[1, 1], [1, 0.3], [0.2, 1]]
    assert portrait.paths[0][0] == pytest.approx([0.2, 0.3])
    assert np.abs(portrait.paths[0][-1]) == pytest.approx([0, 1], abs=1e-4)
    assert "projections" in portrait.notes[-1]


def test_paths_in_each_form():
    w, grow = np.array([0.3, 0.4]), np.exp([2, 1])
    (path,) = OJA.portrait(starts=[{"w": w}], time=1).paths
    assert path[-1] == pytest.approx(grow * w / np.sqrt(1 - w @ w + (grow * w) @ (grow * w)), abs=1e-5)
    (path,) = OJA.portrait(starts=[w], eta=0.1, steps=1).paths
    assert path == pytest.approx(np.array([w, w + 0.1 * w * (np.array([2, 1]) - 0.34)]))
    first, second = (
        OJA.portrait(starts=[w], form="sdt", eta=0.01, steps=5, rng=seed).paths[0] for seed in (0, 1)
    )
    assert len(first) == 6
    assert (first[-1] != second[-1]).all()


def test_a_plane_marks_only_the_whole_systems_fixed_points():
    # With unit 2 on v2, unit 1 at v2 rests within the plane, but unit 2 does not.
    portrait = GHA.portrait(starts=0)
    marks = sorted((round(mark.positions[0, 0], 9), mark.point.stability) for mark in portrait.marks)
    assert marks == [(-1, "stable"), (0, "unstable"), (1, "stable")]


def test_a_mixed_set_changes_where_it_should():
    portrait = hf.System("luo", hf.Gaussian([3, 1])).portrait(eta=0.2, limits=(-4, 4), starts=0)
    (mark,) = (mark for mark in portrait.marks if mark.point.stability == "mixed")
    stable = mark.positions[mark.stability == "stable", 1]
    assert [stable.min(), stable.max()] == pytest.approx([-np.sqrt(5), np.sqrt(5)], rel=0.01)
    assert {"stable set", "unstable set"} <= set(legend(portrait))


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_window_fits_the_scale(scale):
    portrait = hf.System("yuille", hf.Gaussian([2 * scale, scale])).portrait(starts=1)
    assert len(portrait.marks) == 5
    assert portrait.limits[0, 1] == pytest.approx(1.5 * np.sqrt(2 * scale))


def test_the_window_holds_a_limit_cycle():
    portrait = planar("v", "(1 - u**2) * v - u").portrait(starts=0)
    assert (portrait.limits[:, 0] < [-2.01, -2.68]).all()
    assert (portrait.limits[:, 1] > [2.01, 2.68]).all()


def test_the_picture_is_continuous_across_a_fold():
    before, after = (
        hf.System("nonlinear-pca", hf.Gaussian([3, 2, 1]), params={"alpha3": -share / 36}).portrait(starts=0)
        for share in (0.9999, 1.0001)
    )
    assert (len(before.marks), len(after.marks)) == (5, 1)
    assert after.limits == pytest.approx(before.limits, rel=0.01)
    assert after.section.origin == pytest.approx(before.section.origin, abs=1e-3)


def test_ties_on_the_sphere():
    stable = hf.System("ojan", hf.Gaussian([3, 1, 1])).portrait(starts=0).marks[0]
    assert (stable.is_curve, np.abs(stable.positions[:, 0]).max()) == (True, pytest.approx(0, abs=1e-9))
    (everywhere,) = hf.System("oja", hf.Gaussian([1, 1, 1])).portrait(starts=0).marks
    assert np.abs(everywhere.positions.mean(0)).max() < 0.01


def test_real_spectra_are_drawn_in_rows():
    ax = figures.figure(GHA.fixed_points(starts=0), most=2).axes[0]
    assert ax.get_yticklabels()[0].get_text() == "W = ($v_{1}$, $v_{2}$)"
    assert ax.lines[0].get_xdata() == pytest.approx([-6, -4, -2, -2, -1, -1])
    assert [text.get_text() for text in ax.texts[:2]] == ["2", "2"]
    with pytest.raises(hf.HebbflowError, match="rows=False"):
        figures.plot(OJA.fixed_points(), ax=ax)


def test_the_sphere_and_the_line():
    sphere = hf.System("yuille", hf.Gaussian([3, 2, 1])).portrait(starts=2)
    assert (sphere.view, len(sphere.marks), len(sphere.paths)) == ("sphere", 6, 2)
    assert np.abs(sphere.paths[0][-1]) == pytest.approx([1, 0, 0], abs=1e-4)
    assert np.abs((sphere.grid * sphere.field).sum(-1)).max() < 1e-12
    assert figures.figure(sphere).axes[0].name == "3d"
    line = hf.System("oja", hf.Gaussian([2])).portrait()
    assert line.field == pytest.approx(2 * line.grid * (1 - line.grid**2))
    assert {"stable", "unstable"} <= set(legend(line))


def test_any_flow_with_two_coordinates():
    class Descent:
        layout = OJA.layout

        def field(self, z):
            return z * [1, -1] - z**3

        def jacobian(self, z):
            return np.eye(2) * ([1, -1] - 3 * z**2)[..., None]

    portrait = planar_portrait(Descent(), (-2, 2))
    assert sorted((round(p.z[0], 9), p.stability) for p in portrait.fixed_points) == [
        (-1, "stable"),
        (0, "unstable"),
        (1, "stable"),
    ]


def test_figure_options():
    portrait = OJA.portrait(starts=0)
    assert "$dw_{2}/dt$ = 0" in legend(portrait)  # subscripts count from 1
    assert "$dw_{2}/dt$ = 0" not in legend(portrait, nullclines=False)
    assert not figures.figure(portrait, streams=False).axes[0].collections
    assert legend(OJA.fixed_points(), most=1, rows=False) == ["stable: w = $v_{1}$", "contracting"]
    drawn = figures.figure(OJA.fixed_points(eta=0.1)[0]).axes[0].lines[0]
    assert drawn.get_xdata() == pytest.approx([0.9, 0.6])


def test_the_command(cli, tmp_path):
    arguments = ["portrait", "gha", "--spectrum", "3,2,1", "--json"]
    files = ["--plot", tmp_path / "p.png", "--out", tmp_path / "p.csv"]
    drawn = cli(
        *arguments, "--plane", "v2:1,v3:1", "--limits", "-2:2,-1:1", "--start", "0.5,0.2", *files
    ).json
    assert (drawn["limits"], drawn["paths"][0][0]) == ([[-2, 2], [-1, 1]], [0.5, 0.2])
    assert (tmp_path / "p.png").stat().st_size
    assert len(cli(*arguments, "--view", "sphere", "--runs", "1").json["paths"]) == 1
    assert len(cli(*arguments, "--through", "W=0", "--runs", "0").json["fixed_points"]) == 5
    assert cli("portrait", "oja", "--spectrum", "2,1", "--set", "w=[1,2]", "--json").json["paths"][0][0] == [
        1,
        2,
    ]


@pytest.mark.parametrize(
    ("system", "options", "words"),
    [
        (OJA, {"view": "sphere"}, "needs n = 3"),
        (OJA, {"view": "cube"}, "no view"),
        (OJA, {"plane": "w[0],w[0]"}, "right angles"),
        (OJA, {"plane": "w[0],w[2]"}, "no axis"),
        (OJA, {"plane": "v1,v3"}, "v1 to v2"),
        (OJA, {"limits": (1, 1)}, "low < high"),
        (OJA, {"limits": (-1e300, 1e300)}, "overflow"),
        (OJA, {"starts": [(1, 2, 3)]}, "this one has 3"),
        (OJA, {"starts": -1}, "count"),
        (OJA, {"steps": 5}, "no steps"),
        (OJA, {"through": [1, 0]}, "every coordinate"),
        (OJA, {"starts": 0, "time": 2}, "no paths"),
        (GHA, {"view": "sphere", "limits": (0, 1)}, "no limits"),
    ],
)
def test_refusals(system, options, words):
    with pytest.raises(hf.HebbflowError, match=words):
        system.portrait(**options)
