"""The exponential of a matrix in each lane, by Taylor's series and squaring.

It is kept as exp(M) − I, which loses no digits however small the part of a step that the series is summed for.
"""

from hvf.kernel.ir import POINTER, WHOLE, Function, Type, Value, fma, module
from hvf.kernel.target import Target

BLOCK = 4
"""So many sums of a product run side by side. A matrix's size is a multiple of it."""
COPIES = 3
"""The matrix, and room for two more."""


def exponential(lanes: int, target: Target) -> str:
    """The module of ``entry(matrix, size, halvings)``, which replaces M by exp(M) − I."""
    code = Function("entry", POINTER, WHOLE, WHOLE, fma=target.has_fma, exported=True)
    matrix, size, halvings = code.arguments
    vector, entries = Type("double", lanes), size * size
    series, spare = matrix.offset(vector, entries), matrix.offset(vector, entries * 2)
    multiply = _multiplier(vector, target)

    def number(value: float) -> Value:
        return code.constant(Type("double"), value)

    # 2^-halvings, written straight into a double's exponent field.
    shrink = (halvings.like(1023) - halvings).apply("shl", 52).reinterpreted().spread(lanes)
    with code.loop(0, entries) as k:
        small = matrix.load(vector, k) * shrink
        matrix.store(small, k)
        spare.store(small * (1 / 4), k)
    # Horner's rule for M + M²/2 + M³/6 + M⁴/24.
    code.call(multiply, matrix, spare, series, size, number(1.0), number(1 / 3))
    code.call(multiply, matrix, series, spare, size, number(1.0), number(1 / 2))
    code.call(multiply, matrix, spare, series, size, number(1.0), number(1.0))
    # If E is exp(M) − I, then 2E + E² is exp(2M) − I.
    places = [series, spare]
    with code.loop(0, halvings, carried=places):
        code.call(multiply, places[0], places[0], places[1], size, number(2.0), number(1.0))
        places.reverse()
    code.copy(vector, places[0], matrix, entries)
    return module(code, multiply)


def _multiplier(vector: Type, target: Target) -> Function:
    """A function of ``(A, B, C, size, own, scale)`` that sets C to scale·(own·A + A·B)."""
    code = Function("part0", *[POINTER] * 3, WHOLE, Type("double"), Type("double"), fma=target.has_fma)
    left, right, result, size = code.arguments[:4]
    own, scale = (factor.spread(vector.lanes) for factor in code.arguments[4:])
    with code.loop(0, size) as row, code.loop(0, size, BLOCK) as column:
        line, start = left.offset(vector, row * size), row * size + column
        sums = [own * left.load(vector, start + k) for k in range(BLOCK)]
        with code.loop(0, size, carried=sums) as inner:
            factor, others = line.load(vector, inner), right.offset(vector, inner * size + column)
            sums[:] = [fma(factor, others.load(vector, k), total) for k, total in enumerate(sums)]
        for k, total in enumerate(sums):
            result.store(total * scale, start + k)
    return code
