"""What the correlation factor needs of a model, at a cost that grows only in step with the records."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import inwards
from hvf.inference.correlation import whiteness
from hvf.inference.distributions import special
from hvf.running.objective import Scorer
from hvf.stages.slopes import STEP, errors_near, linearised

MANY_CHANNELS, LEVEL = 16, 0.01
"""Of so many channels, some look correlated or too loud by chance. They are then tested together, at this level."""


@dataclass(frozen=True, eq=False)
class ChannelSlopes:
    """Per channel: its ``errors`` as normal scores, the ``axes`` of ``z`` that act on it, and its ``slopes``."""

    dimension: int
    errors: list[Array]
    axes: list[Array]
    slopes: list[Array]

    def informations(self, excess: Array) -> list[Array]:
        """Per channel, what all the records tell of its axes. ``excess`` has each channel's s²."""
        whole = np.eye(self.dimension)
        for axes, slopes, variance in zip(self.axes, self.slopes, excess, strict=True):
            whole[np.ix_(axes, axes)] += slopes.T @ slopes / variance
        if all(len(axes) == self.dimension for axes in self.axes):
            return [whole] * len(self.axes)
        covariance = np.linalg.inv(whole)
        return [np.linalg.inv(covariance[np.ix_(axes, axes)]) for axes in self.axes]


def channel_slopes(evaluator: Scorer, z: Array, level: int) -> ChannelSlopes:
    """Where there are many records, one simulation moves an own parameter of each."""
    problem = evaluator.problem
    blocks = problem.blocks
    if blocks is None:
        model = linearised(evaluator, z, level)
        return ChannelSlopes(len(z), model.errors, [np.arange(len(z))] * len(model.errors), model.slopes)
    steps = inwards(STEP, z)
    moves = blocks.moves(with_shared=True) * steps
    found = errors_near(evaluator, z, np.vstack([z, z + moves]), level)
    changes = [part[1:] - part[0] for part in found]
    if any(np.isnan(change).any() for change in changes):  # an axis on which it fails is tried from the other side
        behind = errors_near(evaluator, z, z - moves, level)
        changes = [np.where(np.isnan(c), part[0] - b, c) for c, part, b in zip(changes, found, behind, strict=True)]
    axes = [blocks.axes_of(record) for record, each in enumerate(problem.experiments) for _ in each.channels]
    slopes = [
        np.nan_to_num(change[: len(own)], posinf=0.0, neginf=0.0).T / steps[own]
        for change, own in zip(changes, axes, strict=True)
    ]
    return ChannelSlopes(len(z), [part[0] for part in found], axes, slopes)


def are_jointly_white(errors: list[Array]) -> bool:
    """Whether there are many channels, and neither the worst of them nor all together are beyond chance."""
    if len(errors) < MANY_CHANNELS:
        return False
    loudness = [special().chdtrc(len(each), each @ each) for each in errors]
    return all(_is_chance(np.array(p_values)) for p_values in (loudness, [whiteness(each) for each in errors]))


def _is_chance(p_values: Array) -> bool:
    """By the least of them, and by Stouffer's sum."""
    scores = special().ndtri(np.clip(p_values, 1e-300, 1 - 1e-3))
    together = special().ndtr(scores.sum() / np.sqrt(len(scores)))
    return bool(min(p_values.min() * len(p_values), together) > LEVEL / 4)
