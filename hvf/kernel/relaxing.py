"""The stages of a state that may relax within a step, as the force in a friction contact or a braced damper does.

They are those of Cox and Matthews (2002), "Exponential time differencing for stiff systems", J. Comput. Phys. 176,
with the slope of the state's rate in the state itself as the linear part. Where that is 0 they are the classical ones.
"""

import math
from collections.abc import Sequence
from functools import cache

from hvf.kernel.lowering import lower
from hvf.language.expressions import ZERO, Expr, call, substitute_all, symbol, where

SERIES_REACH, SERIES_TERMS = 0.1, 6
"""Nearer to 0 than this, the closed forms of the weights would lose more digits than so many terms of their series."""

_SLOPE, _LENGTH = symbol("own slope"), symbol("length")


class Relaxing:
    """One state in one step of this ``length``, given its ``slope`` at the start."""

    def __init__(self, state: Expr, slope: Expr, length: Expr) -> None:
        factors = substitute_all(_factors(), {_SLOPE.name: slope, _LENGTH.name: length})
        self.state = state
        self.slope, self.lost, self.reach, self.first, self.middle, self.last = factors

    def after(self, rates: Sequence[Expr]) -> Expr:
        """Its value in the stage that follows these rates; after all four, its value at the end."""
        moves, rests = [ZERO], []
        for stage, rate in enumerate(rates):
            rests.append(rate - self.slope * moves[-1] if stage else rate)
            if stage < 2:
                moves.append(self.reach * rests[-1])
            elif stage == 2:
                moves.append(self.reach * (2 * rests[2] - self.lost * rests[0]))
            else:
                moves.append(self.first * rests[0] + self.middle * (rests[1] + rests[2]) + self.last * rests[3])
        return self.state + moves[-1]


@cache
def _factors() -> list[Expr]:
    """The slope that is used; the share that half a step loses, and what a rate adds in it; and the final weights.

    A slope that is not negative and finite counts as 0. With z = h·slope, φ₀ = exp z and φₖ₊₁ = (φₖ − 1/k!)/z.
    """
    slope = where((_SLOPE < 0) * (-math.inf < _SLOPE), _SLOPE, 0)
    z = slope * _LENGTH
    kept, inverse, near = call("exp", z / 2), 1 / z, z > -SERIES_REACH
    series = ZERO
    for k in reversed(range(SERIES_TERMS)):
        series = 1 / math.factorial(k + 3) + (ZERO if series == ZERO else z * series)
    one = where(near, 1 + z * (0.5 + z * series), (kept * kept - 1) * inverse)
    two = where(near, 0.5 + z * series, (one - 1) * inverse)
    three = where(near, series, (two - 0.5) * inverse)
    weights = one - 3 * two + 4 * three, 2 * two - 4 * three, 4 * three - two
    return lower([slope, 1 - kept, _LENGTH * one / (1 + kept), *(_LENGTH * weight for weight in weights)], ())
