"""Nested sampling (Algorithm 1), with half the live points replaced at once."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.replacement import Likelihood, Replacer
from hvf.inference.sample import Sample, log_sum_exp

MAX_ROUNDS = 1500


@dataclass(frozen=True)
class Effort:
    """The run stops when max L·χ/E falls under ``remainder``."""

    live: int
    chain_steps: int
    remainder: float
    peaks: Array | None = None

    def cost(self, like: "NestedRun") -> float:
        """About how many simulations it takes to go as deep into the prior as that run went."""
        depth = like.log_likelihood[-1] - like.log_weight[-1] - np.log(self.live)
        return float(max(depth, 1) / np.log(2) * self.live / 2 * self.chain_steps)

    @staticmethod
    def scouting(peaks: Array) -> "Effort":
        """Enough to find where the posterior lies, given its known peaks, when importance sampling will measure it."""
        dimension = peaks.shape[1]
        return Effort(32 * int(np.clip(dimension // 2, 4, 12)), dimension + 5, 0.2, peaks)

    @staticmethod
    def wide(dimension: int) -> "Effort":
        """Enough live points to keep every peak and the far ends of a thin ridge."""
        return Effort(1000, 2 * dimension + 12, 0.1)

    @staticmethod
    def thorough(dimension: int) -> "Effort":
        """Chains long enough to forget their start, so that the estimate can stand alone."""
        return Effort(1000, 12 + 6 * dimension, 0.01)


@dataclass(frozen=True, eq=False)
class NestedRun(Sample):
    """``birth`` is the log-likelihood that each point had to beat; ``finished`` is false at the cap on rounds."""

    birth: Array
    finished: bool


def nested_sampling(
    likelihood: Likelihood, z: Array, values: Array, effort: Effort, rng: np.random.Generator, ceiling: float = -np.inf
) -> NestedRun:
    """Start from *all* the prior draws ``z``, failed ones too. ``ceiling`` is a log-likelihood known to be reached."""
    birth = np.full(len(z), -np.inf)
    dead: list[tuple[Array, ...]] = []
    log_volume, log_evidence, finished = 0.0, -np.inf, False
    replacer = Replacer(likelihood, rng, effort.chain_steps, effort.peaks)
    for _ in range(MAX_ROUNDS):
        order = np.argsort(values, kind="stable")
        z, values, birth = z[order], values[order], birth[order]
        count = _to_remove(values, effort.live // 2)
        finished = not count or max(values[-1], ceiling) + log_volume < log_evidence + np.log(effort.remainder)
        if finished:
            break
        live = len(z) - np.arange(count)
        before = log_volume - np.cumsum(1 / live) + 1 / live
        log_weight = values[:count] + before + np.log(-np.expm1(-1 / live))
        dead.append((z[:count], values[:count], birth[:count], log_weight, live, before - 1 / live))
        log_volume = before[-1] - 1 / live[-1]
        log_evidence = float(np.logaddexp(log_evidence, log_sum_exp(log_weight)))
        floor, z, values, birth = values[count - 1], z[count:], values[count:], birth[count:]
        if (wanted := effort.live - len(z)) > 0:
            new_z, new_values = replacer(z, values, floor, np.exp(log_volume), wanted)
            z, values = np.concatenate([z, new_z]), np.concatenate([values, new_values])
            birth = np.concatenate([birth, np.full(len(new_z), floor)])
    # The last live points share what volume is left, and add no error of shrinkage.
    share = values + log_volume - np.log(len(z))
    dead.append((z, values, birth, share, np.full(len(z), np.inf), np.full(len(z), log_volume)))
    z, values, birth, log_weight, live, volumes = map(np.concatenate, zip(*dead, strict=True))
    return NestedRun(z, values, log_weight, _error(values, log_weight, live, volumes), birth, bool(finished))


def _to_remove(values: Array, keep: int) -> int:
    """How many of the sorted live points go. Ties go together, and a plateau at the top stays."""
    floor = values[max(len(values) - keep, len(values) // 8, 1) - 1]
    return int(np.searchsorted(values, floor, side="right" if floor < values[-1] else "left"))


def _error(values: Array, log_weight: Array, live: Array, volumes: Array) -> float:
    """Each shrinkage has log variance 1/n², and scales all the evidence that lies above its own contour."""
    total = log_sum_exp(log_weight)
    above = 1 - np.cumsum(np.exp(log_weight - total)) - np.exp(values + volumes - total)
    return float(np.sqrt(np.sum((above / live) ** 2)))
