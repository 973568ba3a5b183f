"""The solver, the criteria and the simplifier, each against floating point."""

import itertools
import math

import numpy as np
import pytest
import sympy

from hebbflow.symbolic.conditions.blocks import hurwitz, jury
from hebbflow.symbolic.conditions.simplifying import simplify
from hebbflow.symbolic.conditions.solving import solve
from hebbflow.symbolic.conditions.space import Space

a, b, x, y, l1, l2 = sympy.symbols("a b x y lambda1 lambda2")


@pytest.mark.parametrize("degree", [1, 2, 3, 4, 5])
def test_criteria_agree_with_the_roots(degree):
    rng, symbols = np.random.default_rng(degree), sympy.symbols(f"c:{degree}")
    tests = [sympy.Tuple(*values) for values in (hurwitz([1, *symbols]), jury([1, *symbols], sympy.S.Half))]
    seen = set()
    for _ in range(30):
        matrix = rng.normal(size=(degree, degree)) * 0.7 - rng.uniform(-0.5, 4) * np.eye(degree)
        roots, point = np.linalg.eigvals(matrix), dict(zip(symbols, np.poly(matrix)[1:], strict=True))
        truth = (roots.real < 0).all(), (abs(1 + roots / 2) < 1).all()
        assert tuple(all(value > 0 for value in test.xreplace(point)) for test in tests) == truth
        seen.add(truth)
    assert len(seen) == 3


@pytest.mark.parametrize(
    ("equations", "count"),
    [
        ([x**2 + y**2 - a, x * y - b], 4),
        ([x * (x * y - 1), y * (x - a)], 1),  # x = 0 is excluded
        ([(x - 1) * y - (x - 1), x**2 - 1, y**2 - a], 2),  # only where the leading coefficient vanishes
        ([x**2 - a, y**2 - 4 * a], 4),
        ([x**3 - a, y - x**2], 1),
        ([x - a, x - b, y], 0),
    ],
)
def test_solver_finds_every_real_root(equations, count):
    point, found = {a: sympy.Integer(5), b: sympy.Integer(2)}, set()
    for root in solve(equations, [x], [x, y]):
        for signs in itertools.product(*([1] if r.degree % 2 else [1, -1] for r in root.tower)):
            values = dict(point)
            for sign, r in zip(signs, root.tower, strict=True):
                values[r.symbol] = sign * sympy.root(r.radicand.xreplace(values), r.degree).evalf(30)
            values |= {unknown: root.values[unknown].xreplace(values) for unknown in (x, y)}
            assert all(abs(equation.xreplace(values)) < 1e-20 for equation in equations)
            found.add((round(float(values[x]), 9), round(float(values[y]), 9)))
    assert len(found) == count


def test_simplifying_keeps_the_region():
    rng = np.random.default_rng(0)
    atoms = [a, b, a - b, a - l1, a - l2, a + l2, a**2 - l1 * b, a * b - 1, l1 - 2 * l2]
    columns = {a: rng.normal(size=500) * 3, b: rng.normal(size=500) * 3, l2: rng.exponential(size=500)}
    columns[l1] = columns[l2] + rng.exponential(size=500)

    def at_points(value):
        terms = sympy.Poly(value, *columns).terms()
        return sum(float(c) * math.prod(map(np.power, columns.values(), powers)) for powers, c in terms)

    def inside(union):
        return sum(math.prod(at_points(value) > 0 for value in cell) for cell in union) + np.zeros(500) > 0

    space = Space([l1, l2], [], {}, math.inf)
    for _ in range(25):
        union = [
            [rng.choice([1, -1]) * math.prod(rng.choice(atoms, rng.integers(1, 3))) for _ in range(3)]
            for _ in range(rng.integers(1, 4))
        ]
        cells = simplify([frozenset(map(space.inequality, cell)) for cell in union], space)
        assert (inside([[i.sign * math.prod(i.factors) for i in c] for c in cells]) == inside(union)).all()


def test_a_region_too_thin_to_sample_is_not_taken_for_empty():
    space = Space([], [], {}, math.inf)
    cell = frozenset(map(space.inequality, [a - 1, 1 + sympy.Rational(1, 10**12) - a]))
    assert simplify([cell], space) == [cell]


def test_with_no_time_for_proofs_nothing_is_dropped():
    space = Space([], [], {}, 0)
    cell = frozenset(map(space.inequality, [a - 1, a - 2]))
    assert simplify([cell], space) == [cell]
    assert space.gave_up
