"""The learned solutions in closed form: the fixed points whose unit i lies along v_i."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import sympy

from hebbflow.symbolic.conditions.algebra import NoClosedForm, Radical, Scalar, normal, numerator
from hebbflow.symbolic.conditions.field import Field
from hebbflow.symbolic.conditions.solving import Root, solve
from hebbflow.symbolic.operations import Abs, Div, Inv, Maximum, Pow, Sign, sub, value_of
from hebbflow.symbolic.tree import Expr, Size, dimensions, walk


@dataclass(frozen=True)
class Learned:
    """Learned solutions that differ only by the signs of the radicals and of the free norms."""

    point: Sequence[Scalar]
    jacobian: sympy.Matrix
    tower: tuple[Radical, ...]
    positive: Sequence[Scalar]
    """What must be positive for the rule to be defined there, as the value of a norm must."""
    free: Sequence[Scalar]
    """The coordinates that may take any value."""
    norms: Mapping[Scalar, Scalar]
    """Those of them that are a unit's only entry, each with a symbol for its size."""
    eta: Scalar
    functions: Mapping[Scalar, Scalar]
    """Symbols that stand for functions of the parameters, such as exp(beta)."""


def learned_solutions(field: Field, weights: Expr, minor: bool) -> list[Learned]:
    """`weights` is the learned map, n x units."""
    n, units = dimensions(weights.shape, field.sizes)
    targets = [n - 1 - i if minor else i for i in range(units)]
    # The symmetry of a rule that commutes with rotations says which entries are 0. Else each is sought.
    if field.commutes_with_rotations and (
        found := list(_solutions(field, weights, targets, _aligned(field, targets)))
    ):
        return found
    symbols = [c.symbol for c in field.coordinates]
    _, across = _parts(field, weights, targets, symbols)
    return list(_solutions(field, weights, targets, [symbol not in across for symbol in symbols]))


def _parts(
    field: Field, weights: Expr, targets: Sequence[int], z: Sequence[Scalar]
) -> tuple[list[Scalar], list[Scalar]]:
    """The learned map's entries along each unit's eigenvector, and those across it."""
    (learned,) = field.evaluate([weights], z)
    along = [(row, unit) for unit, row in enumerate(targets)]
    return [learned[place] for place in along], [
        v for place, v in learned.todok().items() if place not in along
    ]


def _aligned(field: Field, targets: Sequence[int]) -> tuple[bool, ...]:
    """Which coordinates stay as they are when an eigenvector and its unit both change sign."""
    vectors = [name for name, kind in field.states.items() if set(kind.shape) == {"n", 1}]

    def eigenvector(name: str, size: Size, index: int) -> int | None:
        if name in vectors and size == 1:
            return targets[min(vectors.index(name), len(targets) - 1)]
        return index if size == "n" else targets[index] if size != 1 and index < len(targets) else None

    sides = (
        {
            eigenvector(c.name, size, index)
            for size, index in zip(c.kind.shape, (c.row, c.column), strict=True)
        }
        for c in field.coordinates
    )
    return tuple(len(side - {None}) < 2 for side in sides)


def _solutions(
    field: Field, weights: Expr, targets: Sequence[int], pattern: Sequence[bool]
) -> Iterator[Learned]:
    z = [c.symbol if sought else sympy.S.Zero for c, sought in zip(field.coordinates, pattern, strict=True)]
    unknowns = [value for value in z if value != 0]
    rational = _Rational(unknowns)
    try:
        along, across = _parts(field, weights, targets, z)
        equations = [rational(value) for value in (*field(z), *across)]
        poles, kinks = ([rational(value) for value in values] for values in _hazards(field, z))
        nonzero = [*poles, *map(rational, along)]
        jacobian = field.jacobian(z).applyfunc(rational)
        eta = rational(field.constants["eta"][0])
        if 0 in kinks:
            raise ZeroDivisionError
        # The first state comes last, so that a free norm is one of its entries.
        roots = solve([*equations, *rational.relations], nonzero, [*rational.roots.values(), *unknowns[::-1]])
        entries = jacobian.todok().items()
        for root in roots:
            if any(root.at(value) == 0 for value in kinks):
                raise ZeroDivisionError
            point, free = [root.at(value) for value in z], _free(root, unknowns, rational)
            positive = [root.at(value) for value in (*rational.roots.values(), *rational.positive)]
            yield Learned(
                point,
                sympy.SparseMatrix(*jacobian.shape, {place: root.at(value) for place, value in entries}),
                root.tower,
                [value for value in positive if value != 0],
                free,
                _norms(field, point, free, len(targets)),
                root.at(eta),
                {symbol: function for function, symbol in rational.functions.items()},
            )
    except ZeroDivisionError:
        raise NoClosedForm(
            "the rule has no value or no derivative where its units lie along the eigenvectors"
        ) from None


def _free(root: Root, unknowns: Sequence[Scalar], rational: _Rational) -> list[Scalar]:
    if any(symbol not in root.values for symbol in rational.roots.values()):
        raise NoClosedForm("the learned solutions form a set that no entry of a state runs along")
    return [unknown for unknown in unknowns if unknown not in root.values]


def _norms(field: Field, point: Sequence[Scalar], free: Sequence[Scalar], units: int) -> dict[Scalar, Scalar]:
    first = next(iter(field.states))
    entries = [c for c, value in zip(field.coordinates, point, strict=True) if c.name == first and value != 0]
    return {
        c.symbol: field.unused("r" if units == 1 else f"r{c.unit + 1}")
        for c in entries
        if c.symbol in free and "n" in c.kind.shape and [other.unit for other in entries].count(c.unit) == 1
    }


def _hazards(field: Field, z: Sequence[Scalar]) -> tuple[list[Scalar], list[Scalar]]:
    """The values at whose zeros the field has a pole, and those at whose zeros it has a kink."""
    divisors, inverted, kinks = [], [], []
    for node in walk(*field.updates.values()):
        if not node.symbols & field.states.keys():
            continue
        match node.op:
            case Div():
                divisors.append(node.args[1])
            case Pow() if (value_of(node.args[1]) or 0) < 0:
                divisors.append(node.args[0])
            case Inv():
                inverted.append(node.args[0])
            case Abs() | Sign():
                kinks.append(node.args[0])
            case Maximum():
                kinks.append(sub(*node.args))
    poles = [value for matrix in field.evaluate(divisors, z) for value in matrix]
    poles += [matrix.det(method="berkowitz") for matrix in field.evaluate(inverted, z)]
    return poles, [value for matrix in field.evaluate(kinks, z) for value in matrix]


class _Rational:
    """Makes expressions rational: a root becomes a new unknown, and a function of parameters a symbol."""

    def __init__(self, unknowns: Sequence[Scalar]) -> None:
        self.unknowns = unknowns
        self.roots: dict[tuple[Scalar, int], Scalar] = {}
        self.functions: dict[Scalar, Scalar] = {}
        self.positive: list[Scalar] = []

    @property
    def relations(self) -> list[Scalar]:
        return [numerator(symbol**degree - base) for (base, degree), symbol in self.roots.items()]

    def __call__(self, value: Scalar) -> Scalar:
        if value in (sympy.zoo, sympy.nan):
            raise ZeroDivisionError
        if value.is_Symbol or value.is_Rational:
            return value
        if value.is_Add or value.is_Mul:
            return value.func(*map(self, value.args))
        if value.is_Pow and value.exp.is_Rational:
            return self._root(self(value.base), value.exp.q) ** value.exp.p
        match value.func:
            case sympy.Abs:
                return self._size(self(value.args[0]))
            case sympy.sign:
                return self(value.args[0]) / self._size(self(value.args[0]))
            case sympy.Max:
                a, b = self(value.args[0]), self(sympy.Max(*value.args[1:]))
                return (a + b + self._size(a - b)) / 2
        if value.has(*self.unknowns):
            raise NoClosedForm(f"the learned solution solves an equation that holds {value}")
        if value.has(sympy.I):
            raise NoClosedForm("the rule is not real at these values")
        if value not in self.functions:
            self.functions[value] = sympy.Symbol(f"function {len(self.functions)}")
            if value.func is sympy.log or value.is_Pow:
                self.positive.append(self(value.args[0]))
        return self.functions[value]

    def _size(self, value: Scalar) -> Scalar:
        return self._root(value**2, 2)

    def _root(self, base: Scalar, degree: int) -> Scalar:
        if degree == 1:
            return base
        return self.roots.setdefault((normal(base), degree), sympy.Symbol(f"a root ({len(self.roots) + 1})"))
