"""The search that keeps a class from being falsified by bad luck, and a peak from being missed."""

from typing import NamedTuple

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import Peak, climb, distinct, usual_cost
from hvf.inference.distributions import special
from hvf.inference.priors import Z_RANGE
from hvf.inference.target import Target, expect


class Round(NamedTuple):
    """So many further prior ``draws``, and then climbs from the ``best`` draws and from leaders of other ``basins``."""

    draws: int
    best: int
    basins: int

    def cost(self, dimension: int, costly: bool) -> int:
        return self.draws + usual_cost(self.best + self.basins, dimension, costly)


ROUNDS = Round(0, 8, 8), Round(4_000, 12, 12), Round(16_000, 32, 32)
COSTLY_ROUNDS = Round(0, 3, 5), Round(0, 8, 8)
POOL_PER_LEADER, POOL = 16, (256, 1024)
"""Leaders are picked from this many of the best points."""
EVENING = 0.8
"""tanh of this times z is about uniform under the prior, so that its tails do not look like gaps."""
SAME_TOP, SHARE_OF_GAP = 0.1, 2e-3
"""Optima within this of the best count as the best. Far under the goal, a share of that gap is added."""
AGREEING_SHARE, AGREEING_STARTS = 0.75, 8
"""The search ends if this share of the starts reach the best, or this many do and a round has not bettered it."""
HOPS, COSTLY_HOPS = (48, 16), (8, 3)
"""Values tried on each axis, evenly through its prior, and the most starts taken from them."""
LEAST_HOP = 0.3
"""In prior sd. A shorter hop would only climb back."""


def basin_leaders(z: Array, values: Array, count: int) -> Array:
    """Indices of the good points that lie farthest from any better point: each likely leads a basin of its own."""
    order = np.argsort(-values, kind="stable")[: np.clip(POOL_PER_LEADER * count, *POOL)]
    order = order[np.isfinite(values[order])]
    even = np.tanh(EVENING * z[order])
    lengths = np.sum(even**2, axis=1)
    distances = lengths[:, None] + lengths - 2 * even @ even.T
    nearest_better = np.min(distances, axis=1, initial=np.inf, where=np.tri(len(order), k=-1, dtype=bool))
    return order[np.argsort(-nearest_better, kind="stable")[:count]]


def first_round_cost(dimension: int, costly: bool) -> int:
    return (COSTLY_ROUNDS if costly else ROUNDS)[0].cost(dimension, costly)


def search(
    target: Target, z: Array, values: Array, goal: float, rng: np.random.Generator, cheap: bool = False
) -> list[Peak]:
    """The optima inside the prior's central 99.99% range on every axis, best first, starting from prior draws.

    Where starts from separate basins mostly agree on the best value, one round is enough. Where they do not, the
    likelihood is rough and a narrow peak may hide between the draws, so the search widens until the best repeats.
    Where simulations are ``cheap`` it always widens once, as a narrow peak can also stand beside a smooth one.
    """
    peaks: list[Peak] = []
    unused = np.isfinite(values)
    dimension = z.shape[1]
    for this_round in COSTLY_ROUNDS if target.costly else ROUNDS:
        expect(target, this_round.cost(dimension, target.costly))
        if this_round.draws:
            extra = rng.standard_normal((this_round.draws, dimension))
            z, values = np.concatenate([z, extra]), np.concatenate([values, target(extra)])
            unused = np.concatenate([unused, np.isfinite(values[-len(extra) :])])
        best = np.argsort(-np.where(unused, values, -np.inf), kind="stable")[: this_round.best]
        chosen = np.union1d(best, basin_leaders(z, values, this_round.basins + 1))
        chosen = chosen[unused[chosen]]
        unused[chosen] = False
        before = peaks[0].value if peaks else -np.inf
        if len(chosen):
            peaks = distinct([*peaks, *climb(target, z[chosen], Z_RANGE, max(goal, before))])
        must_widen = cheap and not this_round.draws
        if not dimension or (peaks and not must_widen and _settled(peaks, before, goal)):
            break
    if dimension < 2 or not peaks or _most_agree(peaks, goal):
        return peaks
    worth_hops = not target.costly or peaks[0].value < goal
    return _after_hops(target, peaks, goal, rng) if worth_hops else peaks


def _after_hops(target: Target, peaks: list[Peak], goal: float, rng: np.random.Generator) -> list[Peak]:
    """Redraw one parameter of the best model at a time, and climb from there, for as long as that betters it.

    In a sum of pulses or modes, a start seldom places every part, but an optimum often has just one misplaced.
    """
    dimension = len(peaks[0].z)
    draws, most_starts = COSTLY_HOPS if target.costly else HOPS
    axes = np.arange(dimension)
    for _ in range(dimension):
        best = peaks[0]
        hops = np.tile(best.z, (dimension, draws, 1))
        hops[axes, :, axes] = special().ndtri((np.arange(draws) + rng.random((dimension, 1))) / draws)
        values = target(hops.reshape(-1, dimension)).reshape(dimension, draws)
        values[np.abs(hops - best.z).max(axis=2) < LEAST_HOP] = -np.inf
        chosen = np.argsort(-values.max(axis=1), kind="stable")[:most_starts]
        starts = hops[chosen, values[chosen].argmax(axis=1)]
        peaks = distinct([*peaks, *climb(target, starts, Z_RANGE, max(goal, best.value))])
        if peaks[0].value < best.value + _slack(best.value, goal):
            break
    return peaks


def _settled(peaks: list[Peak], before: float, goal: float) -> bool:
    top = peaks[0].value
    if top < goal and not peaks[0].curvature.any():  # all on a plateau, where a start learns nothing
        return False
    repeated = _on_top(peaks, goal) >= AGREEING_STARTS and top < before + _slack(top, goal)
    return repeated or _most_agree(peaks, goal)


def _most_agree(peaks: list[Peak], goal: float) -> bool:
    return _on_top(peaks, goal) >= AGREEING_SHARE * sum(peak.hits for peak in peaks)


def _on_top(peaks: list[Peak], goal: float) -> int:
    """How many starts reached the best value."""
    top = peaks[0].value
    return sum(peak.hits for peak in peaks if peak.value > top - _slack(top, goal))


def _slack(top: float, goal: float) -> float:
    return SAME_TOP + SHARE_OF_GAP * max(goal - top, 0)
