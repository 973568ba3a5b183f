import numpy as np
import pytest

import hebbflow as hf

SOURCE = hf.Gaussian([3, 2, 1])


@pytest.mark.parametrize("c", [1e-9, 1, 1e9])
def test_real_eigenvalues(c):
    limits = hf.System("oja", hf.Gaussian([3 * c, 2 * c, c])).rate_limits()
    assert (limits.largest * c, limits.fastest * c, limits.contraction) == pytest.approx(
        (1 / 3, 2 / 7, 5 / 7)
    )
    assert limits.kind == "flip"


def test_a_complex_pair():
    # s^2 + s + 7 = 0, so |1 + eta s|^2 = 1 - eta + 7 eta^2.
    limits = hf.System("apex-sanger", SOURCE).rate_limits()
    assert (limits.largest, limits.fastest) == pytest.approx((1 / 7, 1 / 14))
    assert limits.kind == "neimark-sacker"


def test_runs_agree():
    system = hf.System("gha", SOURCE)
    limits = system.rate_limits()
    start = limits.z + 1e-3 * np.random.default_rng(0).normal(size=6)
    assert system.ddt(0.97 * limits.largest, start=start).status == "converged"
    assert system.ddt(1.03 * limits.largest, start=start).status == "oscillating"
    errors = [
        np.linalg.norm(system.ddt(limits.fastest * share, 40, start=start).z[-1] - limits.z)
        for share in (0.8, 1, 1.1)
    ]
    assert np.argmin(errors) == 1


def test_a_free_norm_is_the_starts():
    limits = hf.System("luo", SOURCE).rate_limits(start=[2, 0, 0])
    assert limits.largest == pytest.approx(1 / 4) and "one of a set" in limits.notes[0]


@pytest.mark.parametrize(("rule", "words"), [("oja-mca", "unstable"), ("hebb", "no learned solution")])
def test_no_stable_rate(cli, rule, words):
    finished = cli("rates", rule, "--spectrum", "3,2,1", "--json")
    assert finished.json["largest"] is None and words in finished.err


def test_the_command(cli):
    assert cli("rates", "ojan", "--spectrum", "5,2,1", "--json").json["largest"] == pytest.approx(2 / (5 - 1))
