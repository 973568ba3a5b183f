"""The cobweb, against maps of one variable written out by hand."""

import numpy as np
import pandas
import pytest

import hebbflow as hf

OJA = hf.System("oja", hf.Gaussian([2, 1]))


@pytest.mark.parametrize(("axis", "u"), [("v1", 1.2), ("v2", 0.6)])
def test_ojas_map_on_an_axis(axis, u):
    web = OJA.cobweb(0.6, 20, start=0.3, axis=axis, limits=(-1.5, 1.5))
    assert web.image == pytest.approx(web.x + u * web.x * (1 - web.x**2))
    assert web.orbit[0] == 0.3
    assert web.orbit[1:] == pytest.approx((web.orbit + u * web.orbit * (1 - web.orbit**2))[:20])
    assert web.fixed_points == pytest.approx([-1, 0, 1])
    assert web.slopes == pytest.approx([1 - 2 * u, 1 + u, 1 - 2 * u])


def test_an_orbit_that_escapes_is_cut_short():
    web = OJA.cobweb(1.1, start=0.7, axis="v1")
    assert web.escaped
    assert np.isfinite(web.orbit).all()


def test_a_pole_is_no_fixed_point():
    web = hf.System("u: scalar = 2\ndu = 1 / u - u").cobweb(0.1, limits=(-2, 3))
    assert web.orbit[0] == 2
    assert web.fixed_points == pytest.approx([-1, 1])


def test_on_a_line_of_fixed_points_the_map_is_the_diagonal():
    web = hf.System("ojan", hf.Gaussian([[2, 0.3], [0.3, 1]])).cobweb(0.1, limits=(0.1, 2))
    assert web.image == pytest.approx(web.x)
    assert web.notes == ("Every point of this axis is fixed.",)


def test_an_axis_that_the_map_leaves_is_refused():
    with pytest.raises(hf.HebbflowError, match="does not keep to"):
        hf.System("oja", hf.Gaussian([[2, 1], [1, 2]])).cobweb(0.1, axis="w[0]")


def test_the_command(cli, tmp_path):
    files = "--plot", tmp_path / "c.pdf", "--out", tmp_path / "c.csv"
    found = cli(
        "cobweb", "oja", "--spectrum", 1, "--eta", 0.5, "--start", 0.5, "--steps", 9, "--json", *files
    ).json
    assert found["orbit"][:2] == [0.5, 0.6875]
    assert pandas.read_csv(tmp_path / "c.csv")["value"].tolist() == pytest.approx(found["orbit"])
    assert (tmp_path / "c.pdf").read_bytes().startswith(b"%PDF")
