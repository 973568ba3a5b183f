"""Values in a kernel. Python's operators on them emit LLVM instructions, so a stepper reads as arithmetic.

A value is a real number in every lane, a truth in every lane, or one integer or truth for all lanes.
Python numbers mix with values and fold away: the zeros of a mask or a diagonal matrix cost nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from llvmlite import ir

REAL, INTEGER = ir.DoubleType(), ir.IntType(64)

Real: TypeAlias = "Value | float"
Index: TypeAlias = "Value | int"

_ON_REALS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
_ON_INTEGERS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "//": "sdiv",
    "&": "and_",
    "|": "or_",
    "^": "xor",
    "<<": "shl",
    ">>": "lshr",
}


class Value:
    """The result of an instruction."""

    def __init__(self, builder: Any, raw: Any) -> None:
        self.builder, self.raw = builder, raw

    @property
    def is_real(self) -> bool:
        return bool(getattr(self.raw.type, "element", self.raw.type) == REAL)

    def like(self, other: Real) -> Any:
        """The raw form of `other`, in this value's type if it is a Python number."""
        if isinstance(other, Value):
            return other.raw
        return ir.Constant(self.raw.type, self._lanes(float(other) if self.is_real else int(other)))

    def _lanes(self, number: float) -> Any:
        kind = self.raw.type
        return [ir.Constant(kind.element, number)] * kind.count if hasattr(kind, "count") else number

    def _typed(self, element: Any) -> Any:
        return ir.VectorType(element, self.raw.type.count) if hasattr(self.raw.type, "count") else element

    def operate(self, sign: str, left: Real, right: Real, *flags: str) -> Value:
        operands = self.like(left), self.like(right)
        if self.is_real:  # a * b + c may fuse; infinities and NaN keep their meaning
            raw = getattr(self.builder, _ON_REALS[sign])(*operands, flags=("contract", *flags))
        else:
            raw = getattr(self.builder, _ON_INTEGERS[sign])(*operands)
        return Value(self.builder, raw)

    def _compare(self, sign: str, other: Real) -> Value:
        compare = self.builder.fcmp_ordered if self.is_real else self.builder.icmp_signed
        return Value(self.builder, compare(sign, self.raw, self.like(other)))

    def call(self, intrinsic: str, *others: Real) -> Value:
        """One of LLVM's functions of reals, by lane."""
        kind, operands = self.raw.type, [self.raw, *map(self.like, others)]
        name = f"llvm.{intrinsic}.v{kind.count}f64" if hasattr(kind, "count") else f"llvm.{intrinsic}.f64"
        return Value(self.builder, call(self.builder, name, kind, operands))

    def bits(self) -> Value:
        """A real's bits as an integer, or the reverse."""
        kind = self._typed(INTEGER if self.is_real else REAL)
        return Value(self.builder, self.builder.bitcast(self.raw, kind))

    def converted(self) -> Value:
        """A real as an integer, or the reverse."""
        if self.is_real:
            return Value(self.builder, self.builder.fptosi(self.raw, self._typed(INTEGER)))
        return Value(self.builder, self.builder.sitofp(self.raw, self._typed(REAL)))

    def any(self) -> Value:
        """Whether a truth holds in some lane."""
        if not hasattr(self.raw.type, "count"):
            return self
        packed = Value(self.builder, self.builder.bitcast(self.raw, ir.IntType(self.raw.type.count)))
        return ~packed.equals(0)

    def lane(self, lane: Index) -> Value:
        if not hasattr(self.raw.type, "count"):
            return self
        return Value(self.builder, self.builder.extract_element(self.raw, integer(lane)))

    def equals(self, other: Real) -> Value:
        return self._compare("==", other)

    def __add__(self, other: Real) -> Value:
        return self if _is(other, 0) else self.operate("+", self, other)

    def __sub__(self, other: Real) -> Value:
        return self if _is(other, 0) else self.operate("-", self, other)

    def __rsub__(self, other: float) -> Value:
        return -self if other == 0 else self.operate("-", other, self)

    def __mul__(self, other: Real) -> Any:
        if isinstance(other, Value) or other not in (-1, 0, 1):
            return self.operate("*", self, other)
        return other if other == 0 else self if other == 1 else -self

    def __truediv__(self, other: Real) -> Value:
        return self if _is(other, 1) else self.operate("/", self, other)

    def __rtruediv__(self, other: float) -> Value:
        return self.operate("/", other, self)

    def __floordiv__(self, other: Index) -> Value:
        return self.operate("//", self, other)

    def __neg__(self) -> Value:
        return Value(self.builder, (self.builder.fneg if self.is_real else self.builder.neg)(self.raw))

    def __abs__(self) -> Value:
        return self.call("fabs")

    def __and__(self, other: Index) -> Value:
        return self.operate("&", self, other)

    def __or__(self, other: Index) -> Value:
        return self.operate("|", self, other)

    def __invert__(self) -> Value:
        return self.operate("^", self, 1)

    def __lshift__(self, other: int) -> Value:
        return self.operate("<<", self, other)

    def __rshift__(self, other: int) -> Value:
        return self.operate(">>", self, other)

    def __lt__(self, other: Real) -> Value:
        return self._compare("<", other)

    def __le__(self, other: Real) -> Value:
        return self._compare("<=", other)

    def __gt__(self, other: Real) -> Value:
        return self._compare(">", other)

    def __ge__(self, other: Real) -> Value:
        return self._compare(">=", other)

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is not known while the kernel is written: use where() or when()")

    __radd__, __rmul__, __rand__, __ror__ = __add__, __mul__, __and__, __or__
    __array_ufunc__ = None  # a NumPy number defers to the operators above


def _is(value: Real, number: float) -> bool:
    return not isinstance(value, Value) and value == number


def integer(index: Index) -> Any:
    return index.raw if isinstance(index, Value) else ir.Constant(INTEGER, index)


def call(builder: Any, name: str, result: Any, operands: Sequence[Any]) -> Any:
    """One of LLVM's own functions. Before LLVM 17 pointers have types, and these take pointers to bytes."""
    operands = [
        builder.bitcast(x, ir.IntType(8).as_pointer()) if isinstance(x.type, ir.PointerType) else x
        for x in operands
    ]
    function = builder.module.globals.get(name) or ir.Function(
        builder.module, ir.FunctionType(result, [operand.type for operand in operands]), name
    )
    return builder.call(function, operands)


def where(condition: Value | bool, then: Real, otherwise: Real) -> Any:
    """`then` in the lanes where the condition holds. At least one of the two is a Value, if it is."""
    if not isinstance(condition, Value):
        return then if condition else otherwise
    model = then if isinstance(then, Value) else otherwise
    assert isinstance(model, Value)
    raw = condition.builder.select(condition.raw, model.like(then), model.like(otherwise))
    return Value(condition.builder, raw)


def larger(a: Real, b: Real) -> Any:
    """The larger of the two; b if either is NaN."""
    return where(a > b, a, b)


def smaller(a: Real, b: Real) -> Any:
    """The smaller of the two; b if either is NaN."""
    return where(a < b, a, b)
