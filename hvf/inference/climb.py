"""Bounded Levenberg-Marquardt from many starts at once, so that every call is a batch."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.budget import OutOfBudget
from hvf.inference.target import Differentiable, Slope, Target, has_gradient

TOLERANCE = 1e-3
"""A start has arrived when no step could gain more than this."""
SHARE_OF_GAP = 1e-4
"""A start far under the leader also stops once its gains are this share of that gap."""
TRIALS = [(0.02, 3.5), (0.02, 1), (0.4, 1), (8, 1)]
"""Each step tried: a factor on the damping, and a stretch. Under a poor fit, Gauss-Newton steps fall far short."""
COSTLY_TRIALS = [(0.1, 1)]
STALLS, COSTLY_STALLS = 3, 6
"""Steps in a row without a gain that end a climb. A costly one tries fewer dampings at each."""
RETREAT, LEAST_RETREAT = 300, 1e-3
"""When every trial fails, the highest damping tried is multiplied by the first, and the second is added."""
FIRST_DIFFERENCE, DIFFERENCES = 1e-4, (1e-9, 3e-3)
SHARE_OF_WIDTH = 0.03
"""Differences span this share of the peak's own width: true for a sharp peak, and clear of a solver's rounding."""
USUAL_STEPS = 10
"""About how many a climb from a prior draw takes."""
MANY_AXES = 32
"""From here on, a gradient costs under a fifth of the d + 1 simulations that also give the curvature."""
FORETOLD = 0.25
"""A curvature serves for another step if it foretold the last one's gain to within this share."""
LEAST_BEND = 1e-6
"""Keeps a step finite along a direction in which the objective is flat."""
FLAT_BEND = 10
"""Along a flat direction, two starts count as near within 1/√10 of a prior sd."""
TILT_DIFFERENCE = 1e-3
SLOPE_PER_DROP, WIDEST_SLOPE = 8, 25
"""A point on a Gaussian's slope lies at a squared distance of twice its drop. Four times that is allowed, to 5 sd."""


@dataclass(frozen=True, eq=False)
class Peak:
    """A local optimum, and how many starts ended on it."""

    z: Array
    value: float
    curvature: Array
    hits: int = 1


@dataclass(frozen=True)
class Tilted:
    """A target plus a known log density that is a sum over the axes: ``terms`` maps ``z[n, d]`` to ``[n, d]``."""

    target: Target
    terms: Callable[[Array], Array]

    @property
    def costly(self) -> bool:
        return self.target.costly

    def __call__(self, z: Array) -> Array:
        return self.target(z) + self.terms(z).sum(axis=1)

    def slope(self, z: Array, steps: Array) -> Slope:
        own, added = self.target.slope(z, steps), self._of_terms(z)
        return Slope(own.value + added.value, own.gradient + added.gradient, own.curvature + added.curvature)

    @property
    def has_gradient(self) -> bool:
        return has_gradient(self.target)

    def gradient(self, z: Array) -> tuple[Array, Array]:
        assert isinstance(self.target, Differentiable)
        value, gradient = self.target.gradient(z)
        added = self._of_terms(z)
        return value + added.value, gradient + added.gradient

    def _of_terms(self, z: Array) -> Slope:
        step = TILT_DIFFERENCE
        below, here, above = np.vsplit(self.terms(np.vstack([z - step, z, z + step])), 3)
        bend = np.maximum(2 * here - below - above, 0) / step**2
        return Slope(here.sum(axis=1), (above - below) / (2 * step), bend[:, :, None] * np.eye(z.shape[1]))


def posterior(likelihood: Target) -> Tilted:
    """The log posterior density of ``z``, less the log evidence and (d/2) ln 2π."""
    return Tilted(likelihood, lambda z: -0.5 * z * z)


def differences(curvature: Array) -> Array:
    """The finite difference that suits each axis of ``curvature[..., d, d]``."""
    bends = np.diagonal(curvature, axis1=-2, axis2=-1)
    return np.clip(SHARE_OF_WIDTH / np.sqrt(bends + 1e-9), *DIFFERENCES)


def inwards(steps: Array | float, z: Array) -> Array:
    """The steps, each signed towards the prior's centre, so that none leaves the range that is searched."""
    return steps * np.where(z > 0, -1.0, 1.0)


def usual_cost(starts: int, dimension: int, costly: bool) -> int:
    """The evaluations of climbs from prior draws, roughly."""
    if not dimension:
        return 0
    each_step = dimension + 1 + len(COSTLY_TRIALS if costly else TRIALS)
    return starts * USUAL_STEPS * each_step


def climb(
    target: Target, starts: Array, reach: float | Array, goal: float = -np.inf, iterations: int = 150
) -> list[Peak]:
    """The distinct optima reached from ``starts[n, d]`` within ``|z| <= reach``, best first.

    A start far under the leader, or under ``goal``, stops early. If a budget runs out, all stop where they are.
    """
    count, dimension = starts.shape
    if not dimension:
        return [Peak(starts[0], value, np.zeros((0, 0)), count) for value in target(starts[:1]) if np.isfinite(value)]
    climbers = _Climbers(target, starts, reach, goal)
    with suppress(OutOfBudget):
        for _ in range(iterations):
            climbers.measure_slopes()
            climbers.follow_leaders()
            climbers.step()
            if not climbers.active.any():
                break
    return distinct(climbers.ends())


class _Climbers:
    """The state of every start, a row each."""

    def __init__(self, target: Target, starts: Array, reach: float | Array, goal: float) -> None:
        count, dimension = starts.shape
        self.target, self.reach, self.goal = target, reach, goal
        self.z = np.clip(starts, np.negative(reach), reach)
        self.value = np.full(count, -np.inf)
        self.gradient = np.zeros((count, dimension))
        self.curvature = np.zeros((count, dimension, dimension))
        self.damping = np.full(count, np.nan)
        self.differences = np.full((count, dimension), FIRST_DIFFERENCE)
        self.stalls = np.zeros(count, dtype=int)
        self.needs_slope = np.ones(count, dtype=bool)
        self.active = np.ones(count, dtype=bool)
        self.leader = np.arange(count)
        self.may_keep_curvature = dimension >= MANY_AXES and has_gradient(target)
        self.keeps_curvature = np.zeros(count, dtype=bool)
        """Which of them go on with the curvature of an earlier point."""

    def measure_slopes(self) -> None:
        due = self.active & self.needs_slope
        rows = np.flatnonzero(due & self.keeps_curvature)
        if rows.size:
            assert isinstance(self.target, Differentiable)
            self.value[rows], self.gradient[rows] = self.target.gradient(self.z[rows])
        rows = np.flatnonzero(due & ~self.keeps_curvature)
        if rows.size:
            steps = inwards(self.differences[rows], self.z[rows])
            self.value[rows], self.gradient[rows], self.curvature[rows] = self.target.slope(self.z[rows], steps)
            self.differences[rows] = differences(self.curvature[rows])
        self.active &= np.isfinite(self.value)

    def follow_leaders(self) -> None:
        """Stop each start that has come within a standard deviation of a better one, since both would end alike."""
        rows = np.flatnonzero(self.active)
        gaps = self.z - self.z[rows, None]
        distances = np.sum((gaps @ self.curvature[rows] + FLAT_BEND * gaps) * gaps, axis=2)
        leading = self.leader == np.arange(len(self.z))
        near = (distances < 1) & (self.value > self.value[rows, None]) & leading
        joined = near.any(axis=1)
        self.active[rows[joined]] = False
        if joined.any():
            self.leader[rows[joined]] = near[joined].argmax(axis=1)

    def step(self) -> None:
        """Try each damping from each start that can still gain, and take the best that does."""
        rows = np.flatnonzero(self.active)
        if not rows.size:
            return
        factors, stretches = np.array(COSTLY_TRIALS if self.target.costly else TRIALS).T
        tolerance = TOLERANCE + SHARE_OF_GAP * (max(self.goal, self.value.max()) - self.value[rows])
        fresh = rows[np.isnan(self.damping[rows])]
        self.damping[fresh] = np.linalg.norm(self.gradient[fresh], axis=1)
        moves, promise = self._moves(rows, self.damping[rows, None] * factors)
        arrived = promise < tolerance
        self._stop(rows[arrived])
        rows, moves, tolerance = rows[~arrived], moves[~arrived], tolerance[~arrived]
        if not rows.size:
            return
        trials = np.clip(self.z[rows, None] + moves * stretches[:, None], np.negative(self.reach), self.reach)
        values = self.target(trials.reshape(-1, self.z.shape[1])).reshape(len(rows), -1)
        pick = values.argmax(axis=1)
        gain = values.max(axis=1) - self.value[rows]
        better = gain > 0
        self.needs_slope[rows] = better | self.keeps_curvature[rows]  # an old curvature that failed is measured anew
        if self.may_keep_curvature:
            foretold = self._foretold(rows, trials[np.arange(len(rows)), pick] - self.z[rows])
            self.keeps_curvature[rows] = better & (np.abs(gain - foretold) < FORETOLD * foretold)
        self.z[rows[better]] = trials[better, pick[better]]
        self.value[rows[better]] = values[better, pick[better]]
        damping = self.damping[rows]
        self.damping[rows] = np.where(better, damping * factors[pick], damping * factors[-1] * RETREAT + LEAST_RETREAT)
        self.stalls[rows] = np.where(gain < tolerance, self.stalls[rows] + 1, 0)
        self._stop(rows[self.stalls[rows] >= (COSTLY_STALLS if self.target.costly else STALLS)])

    def _stop(self, rows: Array) -> None:
        """One that has kept an old curvature must first measure its own, which may show that it can go on."""
        goes_on = self.keeps_curvature[rows]
        self.active[rows] = goes_on
        self.needs_slope[rows] = goes_on
        self.keeps_curvature[rows] = False

    def _foretold(self, rows: Array, moves: Array) -> Array:
        """The gain of each move, if the objective were quadratic."""
        bent = np.einsum("nij,nj->ni", self.curvature[rows], moves)
        return np.sum(moves * (self.gradient[rows] - bent / 2), axis=1)

    def _moves(self, rows: Array, damping: Array) -> tuple[Array, Array]:
        """The step for each damping ``[n, trials, d]``, and the most that an undamped step could gain ``[n]``."""
        z, gradient = self.z[rows], self.gradient[rows]
        free = ~((np.abs(z) >= self.reach) & (gradient * z > 0))
        bends, axes = np.linalg.eigh(self.curvature[rows] * free[:, :, None] * free[:, None, :])
        bends = np.maximum(bends, 0) + LEAST_BEND
        along = np.einsum("nij,ni->nj", axes, gradient * free)
        moves = np.einsum("nij,ntj->nti", axes, along[:, None] / (bends[:, None] + damping[:, :, None]))
        return moves, 0.5 * np.sum(along**2 / bends, axis=1)

    def ends(self) -> list[Peak]:
        leader = self.leader
        while (leader != leader[leader]).any():
            leader = leader[leader]
        rows, counts = np.unique(leader[np.isfinite(self.value)], return_counts=True)
        return [
            Peak(self.z[row], float(self.value[row]), self.curvature[row], int(hits))
            for row, hits in zip(rows, counts, strict=True)
        ]


def distinct(peaks: Sequence[Peak]) -> list[Peak]:
    """Best first, with each peak that lies on the slope of a better one merged into it."""
    kept: list[Peak] = []
    for peak in sorted(peaks, key=lambda peak: -peak.value):
        for k, other in enumerate(kept):
            gap = peak.z - other.z
            slope = 1 + min(SLOPE_PER_DROP * (other.value - peak.value), WIDEST_SLOPE)
            if gap @ gap < 1 and gap @ other.curvature @ gap < slope:
                kept[k] = replace(other, hits=other.hits + peak.hits)
                break
        else:
            kept.append(peak)
    return kept
