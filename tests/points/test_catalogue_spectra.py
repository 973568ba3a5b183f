"""Every catalogue rule's learned solution, and the Jacobian's spectrum there, against closed forms."""

import itertools

import numpy as np
import pytest
from scipy import integrate, optimize

import hebbflow as hf

LAMBDA = np.array([4.3, 3.1, 1.7, 0.6])
V = np.linalg.qr(np.random.default_rng(1).normal(size=(4, 4)))[0]
M, R, MU, TAU, A1, A3 = 3, 0.7, 1.3, 0.4, 1.2, -0.02
L1, LN, TOP = LAMBDA[0], LAMBDA[-1], LAMBDA[:M]
D, N = np.arange(1.0, M + 1), 1 / np.arange(1.0, M + 1)
MINOR = LN - LAMBDA[:-1]


def base(m=M, radial=None, rate=None):
    """A root for each unit's length, and one for its tilt towards each eigenvector that no unit takes."""
    rate = np.ones(m) if rate is None else rate
    radial = -2 * LAMBDA[:m] if radial is None else radial
    return [*(rate * radial), *(rate[i] * (LAMBDA[k] - LAMBDA[i]) for i in range(m) for k in range(m, 4))]


def pairs(roots):
    return [s for i, j in itertools.combinations(range(M), 2) for s in roots(LAMBDA[i], LAMBDA[j], i, j)]


def weighted(d):
    def roots(a, b, i, j):
        p = d[i] / d[j]
        return np.roots([1, a / p + b * p, (a - b) * (1 - p) * (a / p + b)])

    return pairs(roots)


def lateral(block):
    """The roots for a pair, from the matrix that moves (v_j' w_i, v_i' w_j, the lateral weight)."""
    return pairs(lambda a, b, i, j: np.linalg.eigvals(block(a, b)))


def nonlinear(slope):
    """Lengths and spectrum of the weighted subspace rule whose d_i is slope(the output's variance)."""
    squares = np.array(
        [
            optimize.brentq(lambda t, a=a: t * slope(a * t) - 1, 0.1, top, xtol=1e-14)
            for a, top in slope.brackets
        ]
    )
    change = np.array([(slope(v * 1.00001) - slope(v * 0.99999)) / 2e-5 for v in TOP * squares])
    return np.sqrt(squares), base(radial=-2 * TOP * (1 + squares * change)) + weighted(1 / squares)


def cubic(variance):
    return A1 + 3 * A3 * variance


def tanh(variance):
    def integrand(u):
        return np.exp(-(u**2) / 2) * (1 - np.tanh(np.sqrt(variance) * u) ** 2)

    return 2 * integrate.quad(integrand, 0, 12, epsabs=1e-13, epsrel=1e-13)[0] / np.sqrt(2 * np.pi)


cubic.brackets = [(a, -A1 / (6 * A3 * a)) for a in TOP]  # up to the top of the parabola
tanh.brackets = [(a, 100) for a in TOP]

GHA = base() + pairs(lambda a, b, i, j: [b - a, -b])
MATCHING = [s for a in TOP for s in np.roots([1, 3 / TAU, 4 / TAU])]
MATCHING += [2 * (LN / a - 1) for a in TOP]
MATCHING += lateral(
    lambda a, b: [
        [2 * (b / a - 1), 0, -2 * b / a],
        [0, 2 * (a / b - 1), -2 * a / b],
        [b / a / TAU, a / b / TAU, -(1 + b / a + a / b) / TAU],
    ]
)

# name: (parameters, each unit's length, the dimension of the set, the spectrum)
PRINCIPAL = {
    "oja": ({}, [1], 0, base(1)),
    "yuille": ({}, [np.sqrt(L1)], 0, base(1)),
    "krasulina": ({}, [R], 1, base(1, radial=np.zeros(1))),
    "subspace": ({}, [1] * M, 3, base() + pairs(lambda a, b, i, j: [0, -a - b])),
    "gha": ({}, [1] * M, 0, GHA),
    "eigengame": ({}, [1] * M, 0, GHA),
    "sga": ({}, [1] * M, 0, base() + pairs(lambda a, b, i, j: [b - a, -a - b])),
    "wsa": ({}, D**-0.5, 0, base() + weighted(D)),
    "brockett": (
        {},
        [1] * M,
        0,
        base(rate=N) + pairs(lambda a, b, i, j: [-(N[i] - N[j]) * (a - b), -(N[i] * a + N[j] * b)]),
    ),
    "lmser": ({}, [1] * M, 3, base(radial=-4 * TOP) + pairs(lambda a, b, i, j: [0, -2 * (a + b)])),
    "nonlinear-pca": ({"alpha1": A1, "alpha3": A3}, nonlinear(cubic)[0], 0, nonlinear(cubic)[1]),
    "nonlinear-pca-tanh": ({}, nonlinear(tanh)[0], 0, nonlinear(tanh)[1]),
    "apex": ({}, [1] * M, 0, GHA + pairs(lambda a, b, i, j: [-b])),
    "apex-sanger": (
        {},
        [1] * M,
        0,
        base() + pairs(lambda a, b, i, j: [b - a, *np.roots([1, 2 * b - a, a * a - a * b + b * b])]),
    ),
    "rubner-tavan": (
        {"mu": MU},
        [1] * M,
        0,
        base() + lateral(lambda a, b: [[b - a, 0, 0], [0, a - b, a], [-MU * b, -MU * a, -MU * a]]),
    ),
    "foldiak": (
        {"mu": MU},
        [1] * M,
        3,
        base() + lateral(lambda a, b: [[b - a, 0, b], [0, a - b, a], [-MU * b, -MU * a, -MU * (a + b)]]),
    ),
    "similarity-matching": ({"tau": TAU}, TOP, 3, MATCHING),
}
MINORS = {
    "oja-mca": ({}, [1], 0, [2 * LN, *MINOR]),
    "ojan": ({}, [R], 1, [0, *MINOR]),
    "ojan-adaptive": ({}, [R], 1, [0, *MINOR]),
    "oja-plus": ({}, [1], 0, [2 * (LN - 1), *MINOR]),
    "luo": ({}, [R], 1, [0, *(R**2 * MINOR)]),
    "exin": ({}, [R], 1, [0, *(MINOR / R**2)]),
    "douglas": ({}, [1], 0, [-2 * LN, *MINOR]),
}


def assert_same_spectrum(found, expected):
    distance = np.abs(np.subtract.outer(found, np.array(expected, dtype=complex)))
    assert distance.shape[0] == distance.shape[1]
    # A defective root has half the digits.
    assert distance[optimize.linear_sum_assignment(distance)].max() < 1e-6


def test_the_table_covers_the_catalogue():
    assert {*PRINCIPAL, *MINORS, "hebb", "bcm"} == set(hf.catalogue())


@pytest.mark.parametrize("name", [*PRINCIPAL, *MINORS])
def test_learned_solution_and_spectrum(name):
    params, lengths, dimension, spectrum = (PRINCIPAL | MINORS)[name]
    units = len(lengths)
    system = hf.System(name, hf.Gaussian(V * LAMBDA @ V.T), m=units if units > 1 else None, params=params)
    z, verdict = system.learned_solutions(start=None if units > 1 else np.full(4, R / 2)).best()

    weights = system.layout.matrices(z)[system.layout.names[0]]
    assert np.abs(V.T @ weights)[:: -1 if name in MINORS else 1] == pytest.approx(
        np.eye(4, units) * lengths, abs=1e-8
    )
    assert_same_spectrum(verdict.eigenvalues, spectrum)
    assert verdict.dimension == dimension
    assert verdict.stability == ("stable" if np.real(spectrum).max() < 1e-9 else "unstable")


def test_hebb_has_only_the_origin():
    system = hf.System("hebb", hf.Gaussian(V * LAMBDA @ V.T))
    assert not system.learned_solutions().exists.any()
    (origin,) = system.fixed_points()
    assert_same_spectrum(origin.eigenvalues, LAMBDA)


def test_bcm_selects_one_pattern():
    patterns, p = np.array([[2.0, 0.0], [0.0, 1.0]]), np.array([0.25, 0.75])
    system = hf.System("bcm", hf.Samples(patterns, probabilities=p))
    z, verdict = system.learned_solutions(start={"w": [1.0, 0.1], "theta": 1.0}).best()
    state = system.layout.unpack(z)
    assert [*patterns @ state["w"], state["theta"]] == pytest.approx([4, 0, 4], abs=1e-10)
    # On orthogonal patterns y1 and theta move together, and y2 decays at p2 |x2|^2 theta.
    assert_same_spectrum(verdict.eigenvalues, [*np.linalg.eigvals([[4, -4], [20, -10]]), -3])
