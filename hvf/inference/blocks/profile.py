"""The likeliest model: a climb in the shared axes alone, with every record's own parameters at their best."""

import numpy as np

from hvf.arrays import Array
from hvf.inference.blocks.anchors import Anchors, anchored, followed, nearest
from hvf.inference.blocks.layout import ByRecord
from hvf.inference.blocks.own import LIKELIHOOD, SEARCH_ITERATIONS, Goal, OwnOptima, climb_own, search_own
from hvf.inference.climb import FIRST_DIFFERENCE, Peak, climb, differences, distinct, inwards
from hvf.inference.priors import Z_RANGE
from hvf.inference.search import basin_leaders
from hvf.inference.target import Slope

ITERATIONS, FOLLOWING_ITERATIONS = 60, 12
KEPT_ANCHORS = 128
ROUNDS, COSTLY_ROUNDS = ((3, 4), (6, 12), (12, 36)), ((1, 2), (2, 4))
"""Starts from the best prior draws, and from draws that lead other basins."""
SEARCHES = 4
"""At most this often, the own parameters are sought anew at the best shared values, and those climbed again."""
SAME_TOP, SHARE_OF_GAP = 0.5, 0.01
"""Optima within this of the best count as the best. Far under the goal, a share of that gap is added."""
AGREEING_SHARE, AGREEING_STARTS = 0.6, 5
KEPT_PEAKS = 6
"""Each has a curvature of d² numbers."""


class Profile:
    """A `Target` over the shared axes. The own optima are followed from the nearest point where a slope was taken."""

    def __init__(self, target: ByRecord, starts: Array, reach: float) -> None:
        self.target, self.goal = target, Goal(LIKELIHOOD.pull, reach, LIKELIHOOD.tolerance)
        shared, own = target.blocks.split(np.clip(starts, -reach, reach))
        found = climb_own(target, self.goal, shared, own, SEARCH_ITERATIONS)
        self.anchors: Anchors = anchored(target, self.goal, shared, found)[0]

    @property
    def costly(self) -> bool:
        return self.target.costly

    def own_optima(self, shared: Array) -> OwnOptima:
        anchors = self.anchors[nearest(self.anchors.shared, shared)]
        return followed(self.target, self.goal, anchors, shared, FOLLOWING_ITERATIONS)

    def __call__(self, z: Array) -> Array:
        found = self.own_optima(z)
        return np.sum(found.height + 0.5 * self.goal.pull * np.sum(found.z**2, axis=2), axis=1)

    def slope(self, z: Array, steps: Array) -> Slope:
        anchors, slope = anchored(self.target, self.goal, z, self.own_optima(z), steps)
        self.anchors = self.anchors.joined(anchors)[-max(KEPT_ANCHORS, 4 * len(z)) :]
        return slope


def climb_by_record(target: ByRecord, starts: Array, reach: float, goal: float = -np.inf) -> list[Peak]:
    """As `climb`, in all d axes."""
    blocks = target.blocks
    profile = Profile(target, starts, reach)
    if blocks.shared.size:
        ends = climb(profile, profile.anchors.shared, reach, goal, ITERATIONS)[:KEPT_PEAKS]
    else:
        ends = climb(profile, profile.anchors.shared[:1], reach)
    if not ends:
        return []
    shared = np.array([end.z for end in ends]).reshape(len(ends), -1)
    found = profile.own_optima(shared)
    z = blocks.joined(shared, found.z)
    steps = blocks.joined(np.full(shared.shape, FIRST_DIFFERENCE), differences(found.curvature))
    whole = blocks.whole(target.record_slopes(z, inwards(steps, z), with_shared=True))
    peaks = [Peak(z[k], float(whole.value[k]), whole.curvature[k], end.hits) for k, end in enumerate(ends)]
    return distinct([peak for peak in peaks if np.isfinite(peak.value)])


def search_by_record(target: ByRecord, z: Array, values: Array, goal: float, rng: np.random.Generator) -> list[Peak]:
    """As `search`. No prior draw has every record in its right basin, so each record seeks its own."""
    shared = target.blocks.split(z)[0]
    peaks: list[Peak] = []
    unused = np.isfinite(values)
    for best_count, basin_count in COSTLY_ROUNDS if target.costly else ROUNDS:
        best = np.argsort(-np.where(unused, values, -np.inf), kind="stable")[:best_count]
        chosen = np.union1d(best, basin_leaders(shared, values, basin_count + 1)) if shared.size else best[:1]
        chosen = chosen[unused[chosen]]
        if not chosen.size:
            break
        unused[chosen] = False
        starts = np.array([_with_own_sought(target, start, rng) for start in z[chosen]])
        found = climb_by_record(target, starts, Z_RANGE, goal)
        peaks = distinct([*peaks, *found])[:KEPT_PEAKS]
        if not shared.size or (peaks and _agree(peaks, goal, int(np.sum(np.isfinite(values) & ~unused)))):
            break
    for _ in range(SEARCHES if peaks else 0):
        again = climb_by_record(target, _with_own_sought(target, peaks[0].z, rng)[None], Z_RANGE, goal)
        if not again or again[0].value < peaks[0].value + SAME_TOP:
            break
        peaks = distinct([*again, *peaks])
    return peaks


def _with_own_sought(target: ByRecord, z: Array, rng: np.random.Generator) -> Array:
    shared, own = target.blocks.split(z[None])
    ends = search_own(target, LIKELIHOOD, shared[0], own, rng)
    best = ends.z[ends.height.argmax(axis=0), np.arange(own.shape[1])]
    return target.blocks.joined(shared, best[None])[0]


def _agree(peaks: list[Peak], goal: float, starts: int) -> bool:
    top = peaks[0].value
    slack = SAME_TOP + SHARE_OF_GAP * max(goal - top, 0)
    lower = sum(peak.hits for peak in peaks if peak.value <= top - slack)
    on_top = sum(peak.hits for peak in peaks) - lower
    return not lower or on_top >= min(AGREEING_SHARE * starts, AGREEING_STARTS)
