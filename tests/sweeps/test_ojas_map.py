"""What is known of Oja's map. On the axis of v1 it is w + u w (1 - w^2), with u = eta lambda1."""

import numpy as np
import pytest

import hebbflow as hf

FOUR = np.sqrt(5) - 1


def on_axis(rates, measure, scale=1, **options):
    system = hf.System("oja", hf.Gaussian([scale, scale / 2]))
    return hf.sweep(system, {"eta": np.array(rates) / scale}, measure, form="ddt", start=[0.7, 0], **options)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_from_the_flip_to_escape(scale):
    found = on_axis(
        [0.5, 0.999, 1.001, FOUR - 1e-3, FOUR + 1e-3, 1.295, 1.31, 1.999, 2.001], "outcome", scale
    )
    periods = ["period 2", "period 2", "period 4", "period 8"]
    assert found.kinds.tolist() == ["converged"] * 2 + periods + ["chaotic"] * 2 + ["diverged"]
    assert found.counts == {"converged": 2, "oscillating": 6, "diverged": 1}
    np.testing.assert_equal(found.period, [1, 1, 2, 2, 4, 8, np.nan, np.nan, np.nan])


def test_exponents():
    values = on_axis([0.2, 0.9, 1.05, 1.3, 1.3035, 1.5, 2.1], "lyapunov").values
    w, total = 0.7, 0.0
    for step in range(4000):
        total += np.log(abs(1 + 1.05 * (1 - 3 * w * w))) * (step >= 2000)
        w += 1.05 * w * (1 - w * w)
    assert values[:3] == pytest.approx([np.log(1 - 0.2 / 2), np.log(2 * 0.9 - 1), total / 2000], abs=1e-6)
    assert values[3] < 0 < values[4]
    assert values[5] == pytest.approx(0.49, abs=0.015)
    assert np.isnan(values[6])


def test_an_orbit_is_successive_values_of_the_map():
    rates = np.array([0.5, 1.1, 1.5, 2.1])
    w = on_axis(rates, "orbit", points=9).values
    assert w.shape == (4, 9)
    assert w[:3, 1:] == pytest.approx((w + rates[:, None] * w * (1 - w * w))[:3, :-1])
    assert [len(np.unique(row.round(6))) for row in w[:3]] == [1, 2, 9]
    assert np.isnan(w[3]).all()
    assert on_axis(rates, "orbit", points=9, observe="w.T @ w").values[:3] == pytest.approx(w[:3] ** 2)


def test_the_orbit_diagram_does_not_stick_on_the_unstable_point():
    rates = np.linspace(0.05, 0.5, 46)
    found = hf.sweep(hf.System("oja", hf.Gaussian([3, 2, 1])), {"eta": rates}, "orbit", form="ddt")
    assert found.period[np.isclose(rates, 0.35)] == [2]
    assert np.array_equal(np.ptp(found.values, axis=1) > 0.01, rates > 1 / 3)


def test_outcomes_over_two_values_agree_with_the_stability_map_and_with_numpy():
    system, start = hf.System("oja", hf.Gaussian([3, 2, 1])), np.array([0.3, 0.2, 0.1])
    grid = {"lambda1": np.linspace(3.1, 8, 15), "eta": np.linspace(0.011, 0.5, 17)}
    converged = hf.sweep(system, grid, "outcome", form="ddt", start=start).status == "converged"
    assert np.array_equal(converged, np.outer(*grid.values()) < 1)
    assert np.array_equal(converged, hf.sweep(system, grid, form="ddt").stable)

    w, spectrum = start, np.stack(np.broadcast_arrays(grid["lambda1"][:, None], 2, 1), axis=-1)
    for _ in range(4):
        w = w + grid["eta"][:, None] * (spectrum - (spectrum * w * w).sum(axis=-1, keepdims=True)) * w
    assert hf.sweep(system, grid, "w[1]", form="ddt", steps=4, start=start).values == pytest.approx(w[..., 1])
