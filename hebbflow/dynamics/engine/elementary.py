"""exp, log, tanh and powers in vector instructions. LLVM's own would call the C library lane by lane."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

from hebbflow.dynamics.engine.values import Real, Value, larger, smaller, where

MANTISSA_BITS, BIAS = 52, 1023
ROUNDER = 1.5 * 2.0**MANTISSA_BITS
"""Adding it rounds a real to a whole number, and leaves that number in the last bits."""
LOG_2_HEAD = 45426 / 2**16
LOG_2_TAIL = 1.4286068203094172321e-06
"""log 2 in two parts. The head has so few bits that its multiples are exact."""
LONGEST_PRODUCT = 1024
"""The largest exponent that is taken by repeated squaring."""


def exp(x: Value) -> Real:
    n, rest = _reduced(smaller(710.0, larger(-746.0, x)))
    half = (0.5 * n + ROUNDER) - ROUNDER  # 2^n alone can overflow where the result does not
    result: Value = (1 + rest) * _two_to(half) * _two_to(n - half)
    return result


def tanh(x: Value) -> Real:
    n, rest = _reduced(2 * smaller(20.0, abs(x)))
    grown: Value = _two_to(n) * rest + (_two_to(n) - 1)  # exp(2|x|) - 1, with no cancellation near 0
    return (grown / (grown + 2)).call("copysign", x)


def log(x: Value) -> Real:
    """With x = 2^n m and m near 1, log x = n log 2 + 2 artanh((m - 1)/(m + 1))."""
    tiny = x < 2.0**-1000
    bits = where(tiny, x * 2.0**100, x).bits()
    exponent = (bits + (_bits_of(1.0) - _bits_of(math.sqrt(0.5)))) >> MANTISSA_BITS
    m = (bits - ((exponent - BIAS) << MANTISSA_BITS)).bits()
    n = (exponent | _bits_of(ROUNDER)).bits() - (ROUNDER + BIAS)
    n = where(tiny, n - 100, n)
    s = (m - 1) / (m + 1)
    series = s * _polynomial(s * s, [2 / (2 * k + 1) for k in range(11)])
    regular = where(x < math.inf, n * LOG_2_HEAD + (n * LOG_2_TAIL + series), x)
    result: Value = where(x.equals(0), -math.inf, where(x < 0, math.nan, regular))
    return result


def rough_log2(x: Value) -> Value:
    """Within 0.09, for x >= 0: a real's bits, read as a number, are nearly its logarithm."""
    upper_half = ((x.bits() >> 32) | _bits_of(ROUNDER)).bits() - ROUNDER
    return upper_half / 2**20 - BIAS


def rough_exp2(x: Value) -> Value:
    """The inverse of `rough_log2`, for |x| < 1000."""
    upper_half: Value = (x + BIAS) * 2.0**20
    return ((upper_half + ROUNDER).bits() << 32).bits()


def power(x: Value, exponent: Real) -> Real:
    if isinstance(exponent, Value) or 2 * exponent % 1 or abs(exponent) > LONGEST_PRODUCT:
        return x.call("pow", exponent)
    if exponent < 0:
        return 1 / power(x, -exponent)
    if exponent < 1:
        return sqrt(x) if exponent else 1.0
    root = power(x, exponent // 2)
    return root * root * (x * power(x, exponent % 1) if exponent % 2 >= 1 else power(x, exponent % 1))


def sqrt(x: Value) -> Value:
    return x.call("sqrt")


def sign(x: Value) -> Real:
    result: Value = where(x > 0, 1.0, where(x < 0, -1.0, x))
    return result


def maximum(a: Value, b: Real) -> Real:
    """NaN if either is, as in NumPy."""
    result: Value = where(a.equals(a), larger(a, b), a)
    return result


def _reduced(x: Value) -> tuple[Value, Value]:
    """n and exp(r) - 1, where x = n log 2 + r and n is whole."""
    n = (x * (1 / math.log(2)) + ROUNDER) - ROUNDER
    r = (x - n * LOG_2_HEAD) - n * LOG_2_TAIL
    return n, r * _polynomial(r, [1 / math.factorial(k) for k in range(1, 14)])


def _two_to(n: Value) -> Value:
    return ((n + (ROUNDER + BIAS)).bits() << MANTISSA_BITS).bits()


def _polynomial(x: Value, coefficients: Sequence[float]) -> Real:
    """Even and odd powers apart, which halves the chain of dependent operations."""
    square = x * x
    parts: list[Real] = [0.0, 0.0]
    for degree, coefficient in reversed(list(enumerate(coefficients))):
        parts[degree % 2] = parts[degree % 2] * square + coefficient
    total: Real = parts[0] + x * parts[1]
    return total


def _bits_of(number: float) -> int:
    return int.from_bytes(struct.pack(">d", number))
