"""Basins, against symmetry and against boundaries that are known."""

import numpy as np
import pytest

import hebbflow as hf
from hebbflow.figures import figure, save

OJA = hf.System("oja", hf.Gaussian([2, 1]))


def names(basins):
    return np.array(list(basins.shares))[basins.labels]


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("form", ["dct", "ddt"])
def test_oja_ends_on_the_side_that_it_starts_on(form, scale):
    basins = hf.System("oja", hf.Gaussian([2 * scale, scale])).basins(form=form, resolution=12)
    assert basins.shares == {"+v1": 0.5, "-v1": 0.5}
    assert np.array_equal(names(basins) == "+v1", basins.starts[..., 0] > 0)
    assert all(attractor.learned for attractor in basins.attractors)


def test_far_starts_do_not_blur_the_attractors_into_the_origin():
    assert OJA.basins(limits=(-1e9, 1e9), resolution=4).shares == {"+v1": 0.5, "-v1": 0.5}


def test_starts_on_a_stable_manifold_stall():
    basins = OJA.basins(limits=(-2.5, 2.5), resolution=5)
    counts = {attractor.name: attractor.count for attractor in basins.attractors}
    assert counts == {
        "+v1": 10,
        "-v1": 10,
        "stalled at +v2": 2,
        "stalled at -v2": 2,
        "stalled at the origin": 1,
    }


def test_oja_mca_escapes_from_outside_the_unit_circle():
    basins = hf.System("oja-mca", hf.Gaussian([2, 1])).basins(limits=(-2, 2), resolution=24)
    outside = np.linalg.norm(basins.starts, axis=-1) > 1
    assert np.array_equal(names(basins), np.where(outside, "diverged", "the origin"))


def test_random_starts_share_the_signs_of_gha_evenly():
    basins = hf.System("gha", hf.Gaussian([3, 2, 1])).basins(runs=2000)
    assert basins.shares == pytest.approx({f"{a}v1, {b}v2": 0.25 for a in "+-" for b in "+-"}, abs=0.04)


def test_the_subspace_rule_keeps_the_orientation_of_its_start():
    basins = hf.System("subspace", hf.Gaussian([3, 2, 1])).basins(runs=200)
    assert [(attractor.kind, attractor.dimension) for attractor in basins.attractors] == [("set", 1)] * 2
    turns = np.linalg.det(basins.starts.reshape(-1, 3, 2)[:, :2]) > 0
    assert np.array_equal(basins.labels == basins.labels[0], turns == turns[0])


@pytest.mark.parametrize(("eta", "kind", "period"), [(0.55, "cycle", 2), (0.75, "aperiodic", None)])
def test_the_two_oscillations_of_ojas_map_mirror_each_other(eta, kind, period):
    basins = OJA.basins(form="ddt", eta=eta, limits=(-0.6, 0.6), resolution=10)
    assert [(a.kind, a.period, a.share) for a in basins.attractors] == [(kind, period, 0.5)] * 2
    assert np.array_equal(basins.labels, 1 - basins.labels[::-1])


def test_an_unstable_cycle_parts_a_point_from_a_stable_cycle():
    rule = (
        "u: scalar\nv: scalar\ns = u * u + v * v\nr = (s - 1) * (4 - s) / 4\ndu = r * u - v\ndv = r * v + u"
    )
    basins = hf.System(rule).basins(limits=(-3, 3), resolution=24)
    outside = np.linalg.norm(basins.starts, axis=-1) > 1
    assert np.array_equal(names(basins), np.where(outside, "period 6.283", "the origin"))


def test_noise_takes_some_runs_across_the_boundary():
    def crossed(eta):
        basins = OJA.basins(form="sdt", eta=eta, time=6, limits=(-0.5, 0.5), resolution=16)
        return ((names(basins) == "+v1") != (basins.starts[..., 0] > 0)).mean()

    assert crossed(1e-3) < crossed(0.05) < 0.4


def test_a_costly_rule_gets_a_coarser_plane_by_default():
    rows = hf.Samples(np.random.default_rng(0).laplace(size=(1500, 2)))
    costly = hf.System("y = w.T @ x; dw = y**3 * (x - y * w)", rows)
    assert costly.basins(time=1e-3, limits=(-1, 1)).labels.size < 64**2
    assert OJA.basins().labels.shape == (128, 128)


def test_a_plane_passes_through_the_state_given():
    basins = hf.System("gha", hf.Gaussian([3, 2, 1])).basins(
        plane=("W[0,1]", "W[1,1]"), through={"W": -np.eye(3, 2)}, limits=((0, 1), (-1, 3)), resolution=4
    )
    assert basins.shares == {"-v1, +v2": 0.75, "-v1, -v2": 0.25}
    assert basins.axes["W[1,1]"] == pytest.approx([-0.5, 0.5, 1.5, 2.5])
    assert basins.to_xarray()["shares"].sel(attractor="-v1, +v2") == 0.75
    assert (basins.to_pandas()["start W[0,0]"] == -1).all()


@pytest.mark.parametrize("options", [{"resolution": 6}, {"runs": 20}, {"plane": "v1", "resolution": 6}])
def test_the_figure_names_each_attractor(options, tmp_path):
    save(page := figure(OJA.basins(**options)), tmp_path / "basins.png")
    words = " ".join(text.get_text() for text in page.findobj(lambda artist: hasattr(artist, "get_text")))
    assert "$+v_{1}$" in words
    assert "$-v_{1}$" in words


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": 5, "resolution": 4}, "resolution has no effect"),
        ({"runs": 5, "through": [1, 2]}, "none is left to draw"),
        ({"through": [1, 2]}, "through has no effect"),
        ({"limits": (-1e300, 1e300)}, "must lie within"),
        ({"limits": (1, -1)}, "low under high"),
        ({"eta": 0.1}, "eta has no effect on dct"),
        ({"resolution": 10**6}, "lower resolution"),
        ({"form": "sdt", "eta": 1e-6}, "very long for so many"),
        ({"form": "ddt", "eta": [0.1, 0.2]}, "one value"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(hf.HebbflowError, match=message):
        OJA.basins(**options)


def test_the_command(cli, tmp_path):
    files = "--plot", tmp_path / "b.svg", "--out", tmp_path / "b.npz"
    found = cli(
        "basins", "oja", "--spectrum", "2,1", "--limits=-1:3,0:1", "--resolution", 4, "--json", *files
    ).json
    assert {a["name"]: a["share"] for a in found["attractors"]} == {"+v1": 0.75, "-v1": 0.25}
    assert np.load(tmp_path / "b.npz")["labels"].tolist() == found["labels"]
    assert "<svg" in (tmp_path / "b.svg").read_text()
    assert cli("basins", "oja", "--spectrum", "2,1", "--runs", 9, "--time", 0.1, "--json").json["counts"] == {
        "running": 9
    }
