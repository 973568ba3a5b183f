"""The leaves of the tree: numbers, names and constant matrices."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import numpy as np

from hebbflow.errors import HebbflowError
from hebbflow.symbolic.kinds import Kind
from hebbflow.symbolic.tree import (
    SCALAR,
    Array,
    Expr,
    Level,
    Operation,
    Printed,
    Printer,
    Shape,
    Size,
    Sizes,
    dimensions,
    extent,
)

NUMBER_BITS = 4096
"""The limit on a numerator or denominator."""
LARGEST_NUMBER = 10**308

_GREEK = frozenset(
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon "  # noqa: SIM905
    "phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split()
)


@dataclass(frozen=True)
class Constant(Operation):
    """A leaf whose value follows from the sizes."""

    def value_at(self, sizes: Sizes) -> Array:
        raise NotImplementedError

    def numpy(self, node: Expr, sizes: Sizes) -> Callable[..., Array]:
        return lambda: self.value_at(sizes).astype(float)

    def sympy(self, node: Expr, sizes: Sizes, *values: Array) -> Array:
        return self.value_at(sizes).astype(object)


@dataclass(frozen=True)
class Number(Constant):
    value: Fraction

    def shape(self, *args: Expr) -> Shape:
        return SCALAR

    def value_at(self, sizes: Sizes) -> Array:
        return np.array([[self.value]], object)

    def _decimal(self) -> str | None:
        """The exact decimal, if there is a short one."""
        if self.value.denominator == 1 and abs(self.value) < 10**9:
            return str(self.value)
        decimal = (Decimal(self.value.numerator) / self.value.denominator).normalize()
        return f"{decimal:g}" if Fraction(decimal) == self.value else None

    def text(self, p: Printer, *args: Expr) -> Printed:
        decimal = self._decimal()
        level = Level.SUM if self.value < 0 else Level.ATOM if decimal else Level.PRODUCT
        return decimal or str(self.value), level

    def latex(self, p: Printer, *args: Expr) -> Printed:
        text, level = self.text(p)
        if "e" in text:
            digits, exponent = text.split("e")
            return rf"{digits} \cdot 10^{{{int(exponent)}}}", min(level, Level.PRODUCT)
        return re.sub(r"(\d+)/(\d+)", r"\\frac{\1}{\2}", text), level


@dataclass(frozen=True)
class SizeOf(Constant):
    """A size, such as n, used as a number."""

    name: str

    def shape(self, *args: Expr) -> Shape:
        return SCALAR

    def value_at(self, sizes: Sizes) -> Array:
        return np.array([[sizes[self.name]]])

    def text(self, p: Printer, *args: Expr) -> Printed:
        return self.name, Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return latex_name(self.name), Level.ATOM


@dataclass(frozen=True)
class Symbol(Operation):
    name: str
    kind: Kind

    def shape(self, *args: Expr) -> Shape:
        return self.kind.shape

    def is_diagonal(self, *args: Expr) -> bool:
        return self.kind.name == "diagonal"

    def symbols(self, *args: Expr) -> frozenset[str]:
        return frozenset({self.name})

    def text(self, p: Printer, *args: Expr) -> Printed:
        return self.name, Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return latex_name(self.name), Level.ATOM


@dataclass(frozen=True)
class Zeros(Constant):
    of: Shape

    def shape(self, *args: Expr) -> Shape:
        return self.of

    def is_diagonal(self, *args: Expr) -> bool:
        return True

    def value_at(self, sizes: Sizes) -> Array:
        return np.zeros(dimensions(self.of, sizes), int)

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f"0 * {p(ones(self.of), Level.ATOM)}", Level.PRODUCT

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return "0", Level.ATOM


@dataclass(frozen=True)
class Ones(Constant):
    of: Shape

    def shape(self, *args: Expr) -> Shape:
        return self.of

    def value_at(self, sizes: Sizes) -> Array:
        return np.ones(dimensions(self.of, sizes), int)

    def text(self, p: Printer, *args: Expr) -> Printed:
        rows, columns = self.of
        return f"ones({rows})" if columns == 1 else f"ones({rows}, {columns})", Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        rows, columns = (latex_name(str(size)) for size in self.of)
        index = rows if columns == "1" else rf"{rows} \times {columns}"
        return rf"\mathbf{{1}}_{{{index}}}", Level.ATOM


@dataclass(frozen=True)
class Eye(Constant):
    size: Size

    def shape(self, *args: Expr) -> Shape:
        return self.size, self.size

    def is_diagonal(self, *args: Expr) -> bool:
        return True

    def value_at(self, sizes: Sizes) -> Array:
        return np.eye(extent(self.size, sizes), dtype=int)

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f"eye({self.size})", Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return "I", Level.ATOM


@dataclass(frozen=True)
class Arange(Constant):
    """The column 0, 1, ..., size - 1."""

    size: Size

    def shape(self, *args: Expr) -> Shape:
        return self.size, 1

    def value_at(self, sizes: Sizes) -> Array:
        return np.arange(extent(self.size, sizes))[:, None]

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f"arange({self.size})", Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return rf"[0, \ldots, {latex_name(str(self.size))} - 1]^{{\top}}", Level.POWER


@dataclass(frozen=True)
class Unit(Constant):
    """A column of the identity."""

    size: Size
    index: int

    def shape(self, *args: Expr) -> Shape:
        return self.size, 1

    def value_at(self, sizes: Sizes) -> Array:
        length = extent(self.size, sizes)
        column = np.zeros((length, 1), int)
        column[checked_index(self.index, length)] = 1
        return column

    def text(self, p: Printer, *args: Expr) -> Printed:
        return f"eye({self.size})[:, {self.index}]", Level.ATOM

    def latex(self, p: Printer, *args: Expr) -> Printed:
        return f"e_{{{latex_index(self.index, self.size)}}}", Level.ATOM


def number(value: int | Fraction) -> Expr:
    value = Fraction(value)
    if abs(value) > LARGEST_NUMBER or value.denominator.bit_length() > NUMBER_BITS:
        raise HebbflowError(f"this number is past the limits of 1e308 in size and {NUMBER_BITS} bits")
    return Expr(Number(value))


def symbol(name: str, kind: Kind | None = None) -> Expr:
    return Expr(Symbol(name, kind or Kind.of("scalar")))


def size_of(size: Size) -> Expr:
    return Expr(SizeOf(size)) if isinstance(size, str) else number(size)


def zeros(shape: Shape) -> Expr:
    return ZERO if shape == SCALAR else Expr(Zeros(shape))


def ones(shape: Shape) -> Expr:
    return ONE if shape == SCALAR else Expr(Ones(shape))


def eye(size: Size) -> Expr:
    return ONE if size == 1 else Expr(Eye(size))


def arange(size: Size) -> Expr:
    return ZERO if size == 1 else Expr(Arange(size))


def unit(size: Size, index: int) -> Expr:
    if isinstance(size, int):
        index = checked_index(index, size)
    return ONE if size == 1 else Expr(Unit(size, index))


def is_zero(expr: Expr) -> bool:
    return expr is ZERO or isinstance(expr.op, Zeros)


def value_of(expr: Expr) -> Fraction | None:
    """The expression's value, if it is a plain number."""
    return expr.op.value if isinstance(expr.op, Number) else None


def checked_index(index: int, length: int) -> int:
    if not -length <= index < length:
        raise HebbflowError(f"index {index} is out of range for a size of {length}: indices start from 0")
    return index % length


def latex_index(index: int, size: Size) -> str:
    """An index as a paper counts it, from 1."""
    if index >= 0:
        return str(index + 1)
    return latex_name(str(size)) + (str(index + 1) if index < -1 else "")


def latex_name(name: str) -> str:
    """alpha3 as a Greek letter with a subscript, y_hat with its accent, and a longer word upright."""
    if name.isdigit():
        return name
    if change := re.fullmatch(r"(Delta)_([A-Za-z](?:\d*|_\w+))", name):
        return rf"\{change[1]} {latex_name(change[2])}"
    if accented := re.fullmatch(r"([^\W\d_]+)(\d*)_(hat|tilde|bar|dot|ddot)(?:_?(\d+))?", name):
        word, before, accent, after = accented.groups("")
        index = ",".join(filter(None, [before, after]))
        return rf"\{accent}{{{_latex_word(word)}}}" + f"_{{{index}}}" * bool(index)
    parts = re.fullmatch(r"([^\W\d_]+)(?:_?(\d+)|_([^\W_]+))", name)
    if parts:
        return f"{_latex_word(parts[1])}_{{{parts[2] or _latex_word(parts[3])}}}"
    return _latex_word(name)


def _latex_word(word: str) -> str:
    if len(word) == 1 and (title := unicodedata.name(word, "")).startswith("GREEK"):
        letter = title.split()[-1].replace("LAMDA", "LAMBDA")
        spelled = letter.title() if word.isupper() else letter.lower()
        word = spelled if spelled in _GREEK else word
    if word in _GREEK:
        return f"\\{word}"
    escaped = word.replace("_", r"\_")
    return escaped if len(word) == 1 else rf"\mathrm{{{escaped}}}"


ZERO = number(0)
ONE = number(1)
X = symbol("x", Kind.of("vector", "n"))
Q = symbol("Q", Kind.of("symmetric", "n"))
