"""The own optima at some shared values, from which they are followed to others."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.blocks.layout import ByRecord
from hvf.inference.blocks.own import Goal, OwnOptima, climb_own, heights, solved
from hvf.inference.climb import FIRST_DIFFERENCE, differences, inwards
from hvf.inference.target import Slope

HELD = 1e12
"""The curvature that keeps an own parameter at the end of its range."""


@dataclass(frozen=True, eq=False)
class Anchors:
    """At each row of ``shared[n, s]``: own optima ``own[n, R, k]``, and their ``drift[n, R, k, s]`` with it."""

    shared: Array
    own: Array
    drift: Array

    def __getitem__(self, rows: Array | slice) -> "Anchors":
        return Anchors(self.shared[rows], self.own[rows], self.drift[rows])

    def joined(self, other: "Anchors") -> "Anchors":
        shared, own = np.concatenate([self.shared, other.shared]), np.concatenate([self.own, other.own])
        return Anchors(shared, own, np.concatenate([self.drift, other.drift]))

    def drifted(self, shared: Array) -> Array:
        """To first order, each one's optima at its row of other shared values."""
        return self.own + np.einsum("nrks,ns->nrk", self.drift, shared - self.shared)


def nearest(among: Array, shared: Array) -> Array:
    """For each row of ``shared``, the last of the rows ``among`` that are nearest to it."""
    distances = np.sum((shared[:, None] - among[::-1]) ** 2, axis=2)
    return len(among) - 1 - distances.argmin(axis=1)


def anchored(
    target: ByRecord, goal: Goal, shared: Array, found: OwnOptima, steps: Array | None = None
) -> tuple[Anchors, Slope]:
    """Also the slope in the shared axes as the own optima follow them, by the Schur complement of the curvature."""
    blocks, s = target.blocks, shared.shape[1]
    steps = np.full(shared.shape, FIRST_DIFFERENCE) if steps is None else steps
    own_steps = inwards(differences(found.curvature), found.z)
    slope = target.record_slopes(blocks.joined(shared, found.z), blocks.joined(steps, own_steps), with_shared=True)
    own_gradient = slope.gradient[..., s:] - goal.pull * found.z
    held = (np.abs(found.z) >= goal.reach) & (own_gradient * found.z > 0)
    own_curvature = slope.curvature[..., s:, s:] + (goal.pull + HELD * held)[..., None] * np.eye(blocks.depth)
    across = slope.curvature[..., s:, :s]
    drift = -solved(own_curvature, across)
    gradient = slope.gradient[..., :s].sum(axis=1) + np.einsum("nrks,nrk->ns", drift, own_gradient)
    curvature = slope.curvature[..., :s, :s].sum(axis=1) + np.einsum("nrki,nrkj->nij", across, drift)
    curvature = (curvature + curvature.transpose(0, 2, 1)) / 2
    bends, axes = np.linalg.eigh(curvature)  # rounding can leave a flat direction slightly negative
    curvature = (axes * np.maximum(bends, 0)[:, None]) @ axes.transpose(0, 2, 1)
    return Anchors(shared.copy(), found.z, drift), Slope(slope.value.sum(axis=1), gradient, curvature)


def followed(target: ByRecord, goal: Goal, anchors: Anchors, shared: Array, iterations: int) -> OwnOptima:
    """The own optima at each row of ``shared``, from the anchor in the same row.

    Each record climbs from the best of a few guesses. Where the data pin a hierarchical parameter down, its value
    stays put and its ``z`` moves. Where they do not, its ``z`` stays put.
    """
    guesses = [anchors.own, anchors.drifted(shared)]
    if not target.prior.is_independent:
        guesses.append(_at_the_same_values(target, anchors, shared))
    stacked = np.clip(np.stack(guesses, axis=1), -goal.reach, goal.reach)
    best = heights(target, goal, shared, stacked).argmax(axis=1)
    starts = np.take_along_axis(stacked, best[:, None, :, None], axis=1)[:, 0]
    return climb_own(target, goal, shared, starts, iterations)


def _at_the_same_values(target: ByRecord, anchors: Anchors, shared: Array) -> Array:
    blocks, prior = target.blocks, target.prior
    before = prior.transform(blocks.joined(anchors.shared, anchors.own))
    known = before | prior.part(blocks.shared).transform(shared)
    own = anchors.own.copy()
    for record, place in np.argwhere(blocks.real):
        parameter = prior.parameters[blocks.own[record, place]]
        if parameter.parents:
            own[:, record, place] = parameter.score(before[parameter.name], known)
    return np.where(np.isfinite(own), own, anchors.own)
