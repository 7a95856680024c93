"""How parts in series share a stretch, so that all carry the same force.

Every state of every part becomes a state with memory, which moves along a straight path from the last step. The shares
then follow from a fixed number of secant iterations. What those leave unbalanced is taken up in the next step, so the
error does not add up, and it falls with the step like any other.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from hvf.kernel import State
from hvf.language.expressions import (
    ONE,
    ZERO,
    Expr,
    maximum,
    minimum,
    number,
    substitute,
    substitute_all,
    symbol,
    where,
)
from hvf.models.structure.laws import Response
from hvf.models.structure.local import LOCAL, RATE, STRETCH, relaxes

ITERATIONS = 6
"""Enough to pass a kink and land on the line behind it."""
SOFTENING = 100.0
"""A slope may fall by this factor in one iteration, so that a flat stretch of a law throws no trial far away."""
SLACK = 1e-9
"""The slope of an open gap, as a share of all the parts' slopes."""
RESOLUTION = 1e-10
"""A change of stretch under this share of the stretch is too near rounding to give a slope."""
TINY = 1e-30
"""Keeps a time, a stretch or a slope that is divided by above 0."""

U = symbol(STRETCH)
FORCE = symbol(f"{LOCAL}common force")
CLOCK, LAST_TIME = symbol(f"{LOCAL}clock"), symbol(f"{LOCAL}last time")


@dataclass(frozen=True)
class _Point:
    stretch: Expr
    force: Expr


@dataclass(frozen=True)
class _Part:
    """``last`` is its stretch after the last step, which was ``elapsed`` ago."""

    response: Response
    last: Expr
    elapsed: Expr

    def states_at(self, stretch: Expr) -> dict[str, Expr]:
        """Those with a rate by the midpoint rule, and those with memory by their own updates."""
        moving = [state for state in self.response.states if state.update is None]
        rate = {RATE: (stretch - self.last) / self.elapsed}
        halfway = _stepped(moving, {STRETCH: self.last, **rate}, self.elapsed / 2)
        moved = _stepped(moving, {STRETCH: (self.last + stretch) / 2, **rate, **halfway}, self.elapsed)
        updates = {s.name: s.limited(s.update) for s in self.response.states if s.update is not None}
        updated = substitute_all(updates.values(), {STRETCH: stretch, **rate, **moved})
        return moved | dict(zip(updates, updated, strict=True))

    def at(self, stretch: Expr) -> _Point:
        return _Point(stretch, substitute(self.response.force, {STRETCH: stretch, **self.states_at(stretch)}))

    def steepest(self, start: _Point, reach: Expr) -> Expr:
        """Of loading, unloading and rest. From the steepest slope, a trial falls short and not far beyond."""
        pushed = self.at(start.stretch + reach).force - start.force
        pulled = start.force - self.at(start.stretch - reach).force
        return maximum(maximum(abs(pushed), abs(pulled)) / reach, self.response.stiffness)


def _stepped(states: Sequence[State], standing: Mapping[str, Expr], duration: Expr) -> dict[str, Expr]:
    rates = substitute_all([state.rate for state in states], standing)
    return {s.name: s.limited(symbol(s.name) + duration * rate) for s, rate in zip(states, rates, strict=True)}


def balanced(responses: Mapping[Expr, Response]) -> Response:
    """The parts as one law, but for its stiffness at rest. Each is given by the symbol for its own stretch.

    No force may depend on the rate, other than through states.
    """
    own_stretch, first = next(iter(responses.items()))
    if len(responses) == 1:
        return Response(first.force, ZERO, (*first.states, State(own_stretch.name, ZERO, update=U)))
    states: list[State] = []
    elapsed = ONE
    if any(relaxes(state) for response in responses.values() for state in response.states):
        states += [State(CLOCK.name, ZERO, ONE), State(LAST_TIME.name, ZERO, update=CLOCK)]
        elapsed = maximum(CLOCK - LAST_TIME, TINY)
    parts = [_Part(response, last, elapsed) for last, response in responses.items()]
    points, force = _shares(parts)
    for part, point in zip(parts, points, strict=True):
        values = part.states_at(point.stretch)
        states.append(State(part.last.name, ZERO, update=point.stretch))
        states += [replace(state, rate=ZERO, update=values[state.name]) for state in part.response.states]
    return Response(FORCE, ZERO, (*states, State(FORCE.name, ZERO, update=force)))


def _shares(parts: Sequence[_Part]) -> tuple[list[_Point], Expr]:
    """Where each part stands, and their force. A trial that balances worse than the best only corrects the slopes."""
    best = [part.at(part.last) for part in parts]
    finest = RESOLUTION * sum((abs(part.last) for part in parts), abs(U)) + TINY
    reach = abs(U - sum((part.last for part in parts), ZERO)) + finest
    slopes = [part.steepest(point, reach) for part, point in zip(parts, best, strict=True)]
    least = SLACK * sum(slopes, ZERO) + TINY
    slopes = [maximum(slope, least) for slope in slopes]
    unbalance = number(math.inf)
    for _ in range(ITERATIONS):
        trials = [part.at(stretch) for part, stretch in zip(parts, _on_lines(best, slopes), strict=True)]
        slopes = [_secant(*known, finest) for known in zip(best, trials, slopes, strict=True)]
        found = sum((abs(one.force - other.force) for one, other in pairwise(trials)), ZERO)
        worse = found > unbalance
        best = [_chosen(worse, old, new) for old, new in zip(best, trials, strict=True)]
        unbalance = minimum(found, unbalance)
    return best, best[0].force + _gain(best, slopes)


def _gain(points: Sequence[_Point], slopes: Sequence[Expr]) -> Expr:
    """The common force less the first part's, if each part follows a straight line through its point."""
    missing = U - sum((point.stretch for point in points), ZERO)
    excess = [(point.force - points[0].force) / slope for point, slope in zip(points, slopes, strict=True)]
    return sum(excess, missing) / sum((1 / slope for slope in slopes), ZERO)


def _on_lines(points: Sequence[_Point], slopes: Sequence[Expr]) -> list[Expr]:
    """The stretches at which those lines balance."""
    gain = _gain(points, slopes)
    lines = zip(points[:-1], slopes, strict=False)
    stretches = [point.stretch + (gain - (point.force - points[0].force)) / slope for point, slope in lines]
    return [*stretches, U - sum(stretches, ZERO)]


def _secant(old: _Point, new: _Point, slope: Expr, finest: Expr) -> Expr:
    moved = new.stretch - old.stretch
    secant = maximum((new.force - old.force) / moved, slope / SOFTENING)
    return where(abs(moved) > finest, secant, slope)


def _chosen(condition: Expr, yes: _Point, no: _Point) -> _Point:
    return _Point(where(condition, yes.stretch, no.stretch), where(condition, yes.force, no.force))
