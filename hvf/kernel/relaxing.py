"""The stages of a state that may relax within a step, as the force in a friction contact or a braced damper does.

They are those of Cox and Matthews (2002), "Exponential time differencing for stiff systems", J. Comput. Phys. 176,
with the slope of the state's rate in the state itself as the linear part. Where that is 0 they are the classical ones.
"""

import math
from collections.abc import Sequence
from functools import cache

from hvf.kernel.lowering import lower
from hvf.language.expressions import ZERO, Expr, call, number, substitute_all, symbol, where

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
        move = ZERO
        rests: list[Expr] = []  # each stage's rate, less its linear part
        for stage, rate in enumerate(rates):
            rests.append(rate - self.slope * move if stage else rate)
            if stage < 2:
                move = self.reach * rests[stage]
            elif stage == 2:
                move = self.reach * (2 * rests[2] - self.lost * rests[0])
            else:
                move = self.first * rests[0] + self.middle * (rests[1] + rests[2]) + self.last * rests[3]
        return self.state + move


@cache
def _factors() -> list[Expr]:
    """The slope that is used; the share that half a step loses, and what a rate adds in it; and the final weights.

    A slope that is not negative and finite counts as 0. With z = h·slope, φ₀ = exp z and φₖ₊₁ = (φₖ − 1/k!)/z.
    """
    slope = where((_SLOPE < 0) * (-math.inf < _SLOPE), _SLOPE, 0)
    z = slope * _LENGTH
    kept = call("exp", z / 2)
    inverse = 1 / z
    near = z > -SERIES_REACH
    series = number(1 / math.factorial(SERIES_TERMS + 2))
    for k in reversed(range(SERIES_TERMS - 1)):
        series = 1 / math.factorial(k + 3) + z * series
    phi1 = where(near, 1 + z * (0.5 + z * series), (kept * kept - 1) * inverse)
    phi2 = where(near, 0.5 + z * series, (phi1 - 1) * inverse)
    phi3 = where(near, series, (phi2 - 0.5) * inverse)
    weights = phi1 - 3 * phi2 + 4 * phi3, 2 * phi2 - 4 * phi3, 4 * phi3 - phi2
    return lower([slope, 1 - kept, _LENGTH * phi1 / (1 + kept), *(_LENGTH * weight for weight in weights)], ())
