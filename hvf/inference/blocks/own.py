"""The optima of the records' own parameters, with the shared ones held. Every record climbs at once, and by itself."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.blocks.layout import ByRecord
from hvf.inference.climb import FIRST_DIFFERENCE, LEAST_BEND, differences, inwards
from hvf.inference.priors import Z_RANGE
from hvf.inference.search import EVENING

EASING, RETREAT = 0.2, 6.0
"""What a record's stride is divided by after a step that gained, and after one that did not."""
LONGEST_STRIDE = 3.0
"""In prior standard deviations. A longer step could leave the basin of a model that is not linear."""
OVERSHOT = 0.25
"""A step that gains under this share of its promise was too long, though it is taken."""
DRAWS, COSTLY_DRAWS, DRAWS_AT_ONCE = 512, 24, 128
STARTS, COSTLY_STARTS = 8, 2
"""Prior draws of each record's own parameters, and the climbs from them."""
APART = 0.3
"""Starts are this far apart for each own axis, on a scale that is even under the prior, so that they lead basins."""
SEARCH_ITERATIONS = 40


@dataclass(frozen=True)
class Goal:
    """What is climbed: the log-likelihood less ``pull`` × z²/2, within ``|z| <= reach``, to within ``tolerance``."""

    pull: float
    reach: float
    tolerance: float

    def height(self, terms: Array, own: Array) -> Array:
        return terms - 0.5 * self.pull * np.sum(own**2, axis=-1)


LIKELIHOOD = Goal(LEAST_BEND, Z_RANGE, 1e-4)
POSTERIOR = Goal(1.0, 1e4, 0.01)


@dataclass(frozen=True, eq=False)
class OwnOptima:
    """Per row of shared values and per record: ``z[n, R, k]``, the goal's ``height[n, R]``, and its ``curvature``."""

    z: Array
    height: Array
    curvature: Array


def climb_own(target: ByRecord, goal: Goal, shared: Array, starts: Array, iterations: int) -> OwnOptima:
    """Gauss-Newton steps from ``starts[n, R, k]``, each record with its own stride. A step costs k + 1 simulations."""
    blocks, identity = target.blocks, np.eye(starts.shape[2])
    z = np.clip(starts, -goal.reach, goal.reach)
    trial, steps = z.copy(), np.full(z.shape, FIRST_DIFFERENCE)
    height, promised = np.full(z.shape[:2], -np.inf), np.zeros(z.shape[:2])
    gradient, curvature = np.zeros(z.shape), np.zeros((*z.shape, z.shape[2])) + identity
    stride = np.ones(z.shape[:2])
    rows = np.arange(len(z))
    for _ in range(iterations):
        all_steps = blocks.joined(shared[rows], inwards(steps[rows], trial[rows]))
        slope = target.record_slopes(blocks.joined(shared[rows], trial[rows]), all_steps, with_shared=False)
        reached = goal.height(slope.value, trial[rows])
        gain = reached - height[rows]
        gained = np.nonzero(gain > 0)
        moved = rows[gained[0]], gained[1]
        z[moved], height[moved] = trial[moved], reached[gained]
        gradient[moved] = slope.gradient[gained] - goal.pull * z[moved]
        curvature[moved] = slope.curvature[gained] + goal.pull * identity
        steps[moved] = differences(curvature[moved])
        as_hoped = gain > OVERSHOT * promised[rows]
        stride[rows] = np.minimum(stride[rows] / np.where(as_hoped, EASING, RETREAT), 1.0)

        move, promised[rows] = _step(goal, z[rows], gradient[rows], curvature[rows], stride[rows])
        trial[rows] = np.clip(z[rows] + move, -goal.reach, goal.reach)
        rows = rows[(promised[rows] > goal.tolerance).any(axis=1)]
        if not rows.size:
            break
    return OwnOptima(z, height, curvature)


def _step(goal: Goal, z: Array, gradient: Array, curvature: Array, stride: Array) -> tuple[Array, Array]:
    """The move of each record, and what that should gain. A short stride also turns it towards the gradient."""
    free = ~((np.abs(z) >= goal.reach) & (gradient * z > 0))
    gradient = gradient * free
    curvature = curvature * free[..., None] * free[..., None, :]
    damping = np.linalg.norm(gradient, axis=-1) / LONGEST_STRIDE * (stride < 1) + LEAST_BEND
    move = solved(curvature + damping[..., None, None] * np.eye(z.shape[-1]), gradient[..., None])[..., 0]
    length = np.linalg.norm(move, axis=-1)
    move *= (stride * np.minimum(1, LONGEST_STRIDE / (length + 1e-300)))[..., None]
    pushed_back = np.einsum("...ij,...j->...i", curvature, move)
    return move, np.sum(move * (gradient - pushed_back / 2), axis=-1)


def solved(matrices: Array, sides: Array) -> Array:
    """For many small positive definite matrices. Most records have one axis, which needs only a division."""
    if matrices.shape[-1] == 1:
        return sides / matrices
    return np.linalg.solve(conditioned(matrices), sides)


def conditioned(matrices: Array) -> Array:
    """With a diagonal that keeps rounding from making them singular."""
    return matrices * (1 + 1e-12 * np.eye(matrices.shape[-1]))


def heights(target: ByRecord, goal: Goal, shared: Array, own: Array) -> Array:
    """``[n, m, R]``, for m sets of own values ``[n, m, R, k]`` at each row of shared ones."""
    z = target.blocks.joined(np.repeat(shared, own.shape[1], axis=0), own.reshape(-1, *own.shape[2:]))
    return goal.height(target.terms(z).reshape(own.shape[:3]), own)


def search_own(target: ByRecord, goal: Goal, shared: Array, known: Array, rng: np.random.Generator) -> OwnOptima:
    """Where climbs end, a row each, from ``known[m, R, k]`` and from the best of many draws, at one ``shared[s]``."""
    blocks = target.blocks
    count = COSTLY_DRAWS if target.costly else DRAWS
    draws = rng.standard_normal((count, *blocks.own.shape)) * blocks.real
    parts = [draws[None, first : first + DRAWS_AT_ONCE] for first in range(0, count, DRAWS_AT_ONCE)]
    values = np.vstack([heights(target, goal, shared[None], part)[0] for part in parts])
    starts = np.concatenate([known, _leaders(draws, values, COSTLY_STARTS if target.costly else STARTS)])
    return climb_own(target, goal, np.tile(shared, (len(starts), 1)), starts, SEARCH_ITERATIONS)


def _leaders(draws: Array, values: Array, count: int) -> Array:
    """Per record, the best draws that are not near a better leader. The first few need be only a little apart."""
    even, records = np.tanh(EVENING * draws), np.arange(draws.shape[1])
    nearest = np.full(values.shape, np.inf)
    leaders = []
    for number in range(count):
        apart = APART * np.sqrt(draws.shape[2]) * (number + 1) / count
        best = np.where(nearest > apart, values, -np.inf).argmax(axis=0)
        leaders.append(draws[best, records])
        nearest = np.minimum(nearest, np.linalg.norm(even - even[best, records], axis=2))
    return np.array(leaders)
