"""Descent and recall, where the minima and the paths are known."""

import numpy as np
import pytest
from scipy.special import expi

import hebbflow as hf

ANGLES = np.linspace(0, 2 * np.pi, 80, endpoint=False)
RING = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
CORNERS = np.array([[0.0, 0], [10, 0], [0, 10]])
UNITS = [(1, 0), (1, 1e6), (1e-9, 0), (1e9, 0)]


@pytest.mark.parametrize(("scale", "offset"), UNITS)
def test_a_ring_has_two_answers(scale, offset):
    recall = hf.potential(RING * scale + offset, 0.3 * scale, 20).recall([0.6 * scale + offset, None])
    found = (recall.recalled - offset) / scale
    np.testing.assert_allclose(found[np.argsort(found[:, 1])], [[0.6, -0.8], [0.6, 0.8]], atol=2e-3)
    assert recall.like_data.all()


def test_recall_lists_the_best_first():
    points = np.repeat([[0, 0, 0], [0, 10, 0], [0, 0, 10]], [1, 3, 2], axis=0)
    recall = hf.potential(points, 1, 0).recall("0,?,?")
    np.testing.assert_allclose(recall.recalled, [[0, 10, 0], [0, 0, 10], [0, 0, 0]], atol=1e-8)
    np.testing.assert_allclose(recall.potential, 1 - 2 * np.array([3, 2, 1]) / 6 + 14 / 36)


def test_recall_misses_no_dip_of_a_fine_scan():
    model = hf.potential(np.random.default_rng(0).uniform(0, 3, (60, 2)), 0.15, 25)
    y = np.linspace(-0.5, 3.5, 8001)
    values = model(np.column_stack([np.full_like(y, 1.5), y]))
    dips = y[1:-1][(values[1:-1] < values[:-2]) & (values[1:-1] < values[2:])]
    assert len(dips) > 2
    np.testing.assert_allclose(np.sort(model.recall("1.5,?").recalled[:, 1]), dips, atol=1e-3)


def test_recall_with_a_polynomial_kernel():
    model = hf.potential(RING * [3, 1], 1, 1, kernel="polynomial", degree=1)  # E = y^2
    np.testing.assert_allclose(model.recall("2,?").recalled, [[2, 0]], atol=1e-8)
    assert any("not unique" in note for note in model.recall("?,?").notes)


def test_a_pattern_unlike_the_data_is_not_passed_off():
    model = hf.potential(RING, 0.3, 20)
    assert len(model.recall("40,?").recalled) == 0
    near = model.recall("1.6,?")
    assert not near.like_data.any()
    assert "unlike the data" in near.notes[-1]


@pytest.mark.parametrize("pattern", ["1", "1,2", "1,x", "?,?,?", "inf,?"])
def test_bad_patterns(pattern):
    with pytest.raises(hf.HebbflowError):
        hf.potential(RING, 0.3, 0).recall(pattern)


@pytest.mark.parametrize(("scale", "offset"), UNITS)
def test_the_path_into_a_single_well(scale, offset):
    # E = 2 - 2 exp(-r^2/2) gives dr/dt = -2 r exp(-r^2/2), so Ei(r^2/2) falls at the rate 4.
    model = hf.potential([[offset, offset]], scale, 0)
    path = model.descend(offset + scale * np.array([1.2, 0.9]), time=1.5 * scale**2)
    r = np.linalg.norm(path.z - offset, axis=1) / scale
    np.testing.assert_allclose(expi(r**2 / 2), expi(1.5**2 / 2) - 4 * path.t / scale**2, atol=1e-6)
    assert path.t[-1] == pytest.approx(1.5 * scale**2, abs=0, rel=1e-12)


@pytest.mark.parametrize(("scale", "offset"), UNITS)
def test_landscape_finds_each_well(scale, offset):
    model = hf.potential(CORNERS * scale + offset, 2 * scale, 0)
    landscape = model.landscape(paths=4)
    minima = (landscape.minima - offset) / scale
    np.testing.assert_allclose(sorted(minima.round(3).tolist()), sorted(CORNERS.tolist()), atol=1e-3)
    assert len(landscape.paths) == 4
    for path in landscape.paths:
        assert np.diff(model(path)).max() < 1e-7 < model(path[0]) - model(path[-1])
