"""Elementary functions on vectors, without branches or tables. LLVM would call the scalar ones lane by lane.

Each reduces its argument to a short interval and sums a polynomial there. Subnormal numbers count as zero.
"""

import math
import sys
from collections.abc import Callable
from fractions import Fraction

from hvf.kernel.ir import POINTER, REAL, Function, Type, Value, fma, module
from hvf.kernel.layout import LIBRARY, LINKS
from hvf.kernel.series import economised, split, total
from hvf.kernel.target import Target

_LN2 = Fraction("0.69314718055994530941723212145817656807550013436")
_HALF_PI = Fraction("1.5707963267948966192313216916397514420985846996875529")
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, which then stands in the low bits of the sum
_ROOT_HALF_BITS, _ONE_BITS = 0x3FE6A09E667F3BCD, 0x3FF << 52
_LARGEST_ANGLE = 1e6


def routine(name: str, lanes: int, target: Target) -> str:
    """The module of ``entry(values, links)``, which replaces ``lanes`` values by their images.

    The exponents of "pow" follow its bases.
    """
    code = Function("entry", POINTER, POINTER, fma=target.has_fma, exported=True)
    values, links = code.arguments
    vector = Type("double", lanes)
    x = values.load(vector)
    if name in LIBRARY:
        _periodic(x, name, values, links)
    elif name == "pow":
        values.store(_pow(x, values.offset(REAL, lanes).load(vector)))
    else:
        unary: dict[str, Callable[[Value], Value]] = {"exp": _exp, "log": _log, "tanh": _tanh}
        values.store(unary[name](x))
    return module(code)


def _exp_parts(x: Value, tail: Value | None = None) -> tuple[Value, Value]:
    """(s, q) with exp(x + tail) = 2 s (1 + q). s is half the power of two, as 2^1024 itself overflows."""
    rounded = fma(x, float(1 / _LN2), _ROUNDER + 1022)
    count = rounded - (_ROUNDER + 1022)
    high, low = split(_LN2, 2)
    rest = fma(count, -high, x)
    rest = fma(count, -low, rest) if tail is None else rest + fma(count, -low, tail)
    series = economised([Fraction(1, math.factorial(k + 2)) for k in range(14)], -0.347, 0.347, degree=9)
    return rounded.reinterpreted().apply("shl", 52).reinterpreted(), fma(rest * rest, total(series, rest), rest)


def _exp(x: Value, tail: Value | None = None) -> Value:
    # At these bounds the scale's exponent field is just 0 and 2046, so that results underflow and overflow unaided.
    scale, excess = _exp_parts(x.at_least(-708.4).at_most(710.0), tail)
    return fma(excess, 2.0, 2.0) * scale


def _tanh(x: Value) -> Value:
    scale, excess = _exp_parts(abs(x).at_most(20.0) * 2.0)
    half = fma(scale, excess, scale - 0.5)  # of exp(2|x|) - 1, without cancellation near zero
    return (half / (half + 1.0)).intrinsic("copysign", x)


def _log_parts(x: Value) -> tuple[Value, Value]:
    """log x as a rounded sum and its remainder, for normal x > 0.

    With x = 2^k (1 + f) and s = f / (2 + f), log x = k log 2 + 2 s + 2 s³/3 + 2 s⁵/5 + ...
    """
    shifted = x.reinterpreted() + (_ONE_BITS - _ROOT_HALF_BITS)
    k = (shifted.apply("lshr", 52) | (1075 << 52)).reinterpreted() - (2.0**52 + 1023)
    f = ((shifted & (2**52 - 1)) + _ROOT_HALF_BITS).reinterpreted() - 1.0
    twice = f / fma(f, 0.5, 1.0)
    square = twice * twice
    # The quotient's rounding error, enlarged by the slope of the series, is remainder * (1 - s) / (1 - s²).
    half = f * 0.5
    product = twice * half
    remainder = (f - twice - product) - _product_error(twice, half, product)
    error = remainder * fma(twice, fma(twice, 0.25, -0.5), 1.0)
    series = economised([Fraction(1, (2 * j + 3) * 4 ** (j + 1)) for j in range(12)], 0, 0.118, degree=6)
    high, low = split(_LN2, 2)
    whole = k * high
    head = whole + twice
    tail = fma(square * twice, total(series, square), fma(k, low, error) + (whole - head + twice))
    rounded = head + tail
    return rounded, head - rounded + tail


def _with_ends(x: Value, logarithm: Value) -> Value:
    """Fix log x where x is zero, infinite or NaN."""
    return x.test("<", math.inf).select(x.test("<", sys.float_info.min).select(-math.inf, logarithm), x)


def _log(x: Value) -> Value:
    return x.test("<", 0.0).select(math.nan, _with_ends(x, _log_parts(x)[0]))


def _pow(x: Value, y: Value) -> Value:
    """x^y for x ≥ 0. An error in y log x is the result's relative error, so that product needs extra digits."""
    logarithm, remainder = _log_parts(x)
    logarithm = _with_ends(x, logarithm)
    product = y * logarithm
    tail = abs(product).test("<", 710.0).select(fma(y, remainder, _product_error(y, logarithm, product)), 0.0)
    return (x.test("==", 1.0) | y.test("==", 0.0)).select(1.0, _exp(product, tail))


def _product_error(left: Value, right: Value, product: Value) -> Value:
    """left * right - product, exactly; without a fused multiply-add, by Dekker's splitting."""
    if left.code.has_fma:
        return fma(left, right, -product)

    def halves(value: Value) -> tuple[Value, Value]:
        spread = value * (2.0**27 + 1)
        high = spread - (spread - value)
        return high, value - high

    (a, b), (c, d) = halves(left), halves(right)
    return a * c - product + a * d + b * c + b * d


def _periodic(x: Value, name: str, values: Value, links: Value) -> None:
    rounded = fma(x, float(1 / _HALF_PI), _ROUNDER)
    count, rest = rounded - _ROUNDER, x
    for part in split(_HALF_PI, 4):
        rest = fma(count, -part, rest)
    square = rest * rest

    def series(first: int) -> Value:
        terms = [Fraction((-1) ** j, math.factorial(2 * j + first)) for j in range(10)]
        return total(economised(terms, 0, 0.62, degree=5), square)

    sine = fma(square * -rest, series(3), rest)
    cosine = fma(square, fma(square, series(4), -0.5), 1.0)
    quadrant = rounded.reinterpreted() + int(name == "cos")
    magnitude = (quadrant & 1).test("==", 0).select(sine, cosine)
    values.store(magnitude.reinterpreted().apply("xor", (quadrant & 2).apply("shl", 62)).reinterpreted())

    # Reducing a huge angle takes hundreds of digits of pi. It is rare, so those lanes go to the C library.
    code, lanes = x.code, x.type.lanes
    huge = abs(x).test(">", _LARGEST_ANGLE)
    mask = code.assign(Type(f"i{lanes}"), f"bitcast {huge} to i{lanes}")
    with code.when(mask.test("!=", 0)), code.loop(0, lanes) as lane:
        angle = code.assign(REAL, f"extractelement {x}, {lane}")
        with code.when(abs(angle).test(">", _LARGEST_ANGLE)):
            function = links.load(POINTER, LINKS.index(name))
            values.store(code.assign(REAL, f"call double {function.text}({angle})"), lane)
