"""Nested sampling (Algorithm 1), with half the live points replaced at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hvf.arrays import Array
from hvf.inference.replacement import Replacer
from hvf.inference.sample import Sample, log_sum_exp
from hvf.inference.target import Likelihood

MAX_ROUNDS = 1500
LEAST_REMOVED = 8
"""One in this many live points goes in every round, however few they are."""


@dataclass(frozen=True)
class Effort:
    """How hard a run works in d dimensions.

    It has ``live_per_axis``·d live points, kept within ``live``. Its chains take ``steps`` + ``steps_per_axis``·d
    steps, which leaves its log evidence too high by up to ``bias_per_axis``·d. It stops when max L·χ/E falls under
    ``remainder``.
    """

    live: tuple[int, int]
    steps: int
    steps_per_axis: int
    remainder: float
    bias_per_axis: float
    live_per_axis: int = 16

    def live_points(self, dimension: int) -> int:
        return int(np.clip(self.live_per_axis * dimension, *self.live))

    def chain_steps(self, dimension: int) -> int:
        return self.steps + self.steps_per_axis * dimension

    def cost(self, dimension: int, information: float) -> float:
        """About how many simulations it takes to reach a posterior that holds exp(−information) of the prior."""
        rounds = max(information - np.log(self.remainder), 1) / np.log(2)
        return float(rounds * self.live_points(dimension) / 2 * self.chain_steps(dimension))


SCOUTING = Effort(live=(128, 384), steps=5, steps_per_axis=1, remainder=0.2, bias_per_axis=0.25)
"""Enough to find where the posterior lies, when importance sampling will measure it."""
WIDE = Effort(live=(1000, 1000), steps=12, steps_per_axis=2, remainder=0.1, bias_per_axis=0.15)
"""Enough live points to keep many peaks, and the far ends of a thin ridge."""
THOROUGH = Effort(live=(1000, 1000), steps=12, steps_per_axis=6, remainder=0.01, bias_per_axis=0.05)
"""Chains long enough to forget their start, so that the estimate can stand alone."""


@dataclass(frozen=True, eq=False)
class NestedRun(Sample):
    """``birth`` is the log-likelihood that each point had to beat; ``finished`` is false at the cap on rounds.

    ``bias`` is the most by which its short chains may have raised the log evidence.
    """

    birth: Array
    finished: bool
    bias: float


class _Dead(NamedTuple):
    """Points as they were removed: each from among so many ``live`` ones, leaving ``log_volume`` of the prior."""

    z: Array
    log_likelihood: Array
    birth: Array
    log_weight: Array
    live: Array
    log_volume: Array


def nested_sampling(
    likelihood: Likelihood,
    z: Array,
    values: Array,
    effort: Effort,
    rng: np.random.Generator,
    ceiling: float = -np.inf,
    peaks: Array | None = None,
) -> NestedRun:
    """Start from *all* the prior draws ``z``, failed ones too. ``ceiling`` is a log-likelihood known to be reached.

    Given the posterior's ``peaks``, it takes short cuts that serve only where importance sampling follows.
    """
    dimension = z.shape[1]
    live_points = effort.live_points(dimension)
    birth = np.full(len(z), -np.inf)
    dead: list[_Dead] = []
    log_volume, log_evidence, finished = 0.0, -np.inf, False
    replacer = Replacer(likelihood, rng, effort.chain_steps(dimension), peaks)
    for _ in range(MAX_ROUNDS):
        order = np.argsort(values, kind="stable")
        z, values, birth = z[order], values[order], birth[order]
        count = _to_remove(values, live_points // 2)
        finished = not count or max(values[-1], ceiling) + log_volume < log_evidence + np.log(effort.remainder)
        if finished:
            break
        live = len(z) - np.arange(count)
        before = log_volume - np.cumsum(1 / live) + 1 / live
        log_weight = values[:count] + before + np.log(-np.expm1(-1 / live))
        dead.append(_Dead(z[:count], values[:count], birth[:count], log_weight, live, before - 1 / live))
        log_volume = before[-1] - 1 / live[-1]
        log_evidence = float(np.logaddexp(log_evidence, log_sum_exp(log_weight)))
        floor = values[count - 1]
        z, values, birth = z[count:], values[count:], birth[count:]
        wanted = live_points - len(z)
        if wanted > 0:
            new_z, new_values = replacer(z, values, floor, np.exp(log_volume), wanted)
            z, values = np.concatenate([z, new_z]), np.concatenate([values, new_values])
            birth = np.concatenate([birth, np.full(len(new_z), floor)])
    # The last live points share what volume is left, and add no error of shrinkage.
    share = values + log_volume - np.log(len(z))
    dead.append(_Dead(z, values, birth, share, np.full(len(z), np.inf), np.full(len(z), log_volume)))
    whole = _Dead(*map(np.concatenate, zip(*dead, strict=True)))
    bias = effort.bias_per_axis * dimension
    return NestedRun(whole.z, whole.log_likelihood, whole.log_weight, _error(whole), whole.birth, bool(finished), bias)


def _to_remove(values: Array, keep: int) -> int:
    """How many of the sorted live points go. Ties go together, and a plateau at the top stays."""
    floor = values[max(len(values) - keep, len(values) // LEAST_REMOVED, 1) - 1]
    return int(np.searchsorted(values, floor, side="right" if floor < values[-1] else "left"))


def _error(dead: _Dead) -> float:
    """Each shrinkage has log variance 1/n², and scales all the evidence that lies above its own contour."""
    total = log_sum_exp(dead.log_weight)
    above = 1 - np.cumsum(np.exp(dead.log_weight - total)) - np.exp(dead.log_likelihood + dead.log_volume - total)
    return float(np.sqrt(np.sum((above / dead.live) ** 2)))
