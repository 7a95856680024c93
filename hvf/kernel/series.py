"""Polynomials and constants for the elementary functions, derived in exact arithmetic."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

from hvf.kernel.ir import Operand, Value, fma


def economised(series: Sequence[Fraction], low: float, high: float, degree: int) -> list[float]:
    """Shorten a power series on [low, high], cancelling each top term with a Chebyshev polynomial."""
    start, end = Fraction(low).limit_denominator(1000), Fraction(high).limit_denominator(1000)
    slope, intercept = 2 / (end - start), (start + end) / (start - end)
    zero, chebyshev = Fraction(0), [[Fraction(1)], [intercept, slope]]
    while len(chebyshev) < len(series):
        before, last = chebyshev[-2:]
        columns = zip([*last, zero], [zero, *last], [*before, zero, zero], strict=True)
        chebyshev.append([2 * (intercept * same + slope * lower) - older for same, lower, older in columns])
    terms = list(series)
    while len(terms) > degree + 1:
        cancelling = chebyshev[len(terms) - 1]
        weight = terms.pop() / cancelling[-1]
        terms = [term - weight * other for term, other in zip(terms, cancelling, strict=False)]
    return [float(term) for term in terms]


def split(constant: Fraction, count: int) -> list[float]:
    """Doubles that sum to the constant. All but the last have 32 bits, so their small multiples are exact."""
    parts = []
    for _ in range(count - 1):
        fraction, exponent = math.frexp(constant)
        parts.append(math.ldexp(round(fraction * 2**32), exponent - 32))
        constant -= Fraction(parts[-1])
    return [*parts, float(constant)]


def total(coefficients: Sequence[float], x: Value) -> Value:
    """The polynomial at x by Horner's rule in x², whose chain of dependent operations is half as long."""
    pairs: list[Operand] = [fma(x, odd, even) for even, odd in zip(coefficients[::2], coefficients[1::2], strict=False)]
    terms, square = [*pairs, *coefficients[2 * len(pairs) :]], x * x
    return x.like(reduce(lambda high, low: fma(square, high, low), reversed(terms)))
