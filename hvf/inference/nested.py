"""Nested sampling (Algorithm 1), with half the live points replaced at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.sample import Sample, log_sum_exp

LEAST_ACCEPTANCE = 0.05
MAX_ROUNDS = 1500

Likelihood = Callable[[Array], Array]


@dataclass(frozen=True)
class Effort:
    """The run stops when max L·χ/E falls under ``remainder``."""

    live: int
    chain_steps: int
    remainder: float

    @staticmethod
    def scouting(dimension: int) -> "Effort":
        """Enough to find where the posterior lies, when importance sampling will measure it."""
        return Effort(32 * int(np.clip(dimension // 2, 4, 12)), dimension + 5, 0.5)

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
    scales = np.array([1.0, 1.0])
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
            if np.exp(log_volume) > LEAST_ACCEPTANCE:
                new_z, new_values = _by_rejection(likelihood, floor, wanted, z.shape[1], np.exp(log_volume), rng)
            else:
                new_z, new_values, scales = _by_chains(likelihood, floor, wanted, z, values, effort, scales, rng)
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


def _by_rejection(
    likelihood: Likelihood, floor: float, wanted: int, dimension: int, volume: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Every prior draw above the floor is a fair live point, so all are kept, however many they are."""
    z = rng.standard_normal((16 * int(np.ceil(wanted / volume / 16)), dimension))
    values = likelihood(z)
    return z[values > floor], values[values > floor]


def _by_chains(
    likelihood: Likelihood,
    floor: float,
    wanted: int,
    live: Array,
    live_values: Array,
    effort: Effort,
    scales: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Modified Metropolis (Algorithm 2) along the live points' principal axes, where the prior is still a product.

    Every third move follows the difference of two live points instead, which crosses between separate peaks.
    ``scales`` holds the size of each kind of move, and comes back tuned.
    """
    count, dimension = live.shape
    spreads, axes = np.ones(dimension), np.eye(dimension)
    if count > 2 * dimension + 2:
        _, singular, axes = np.linalg.svd(live - live.mean(axis=0), full_matrices=False)
        spreads = np.maximum(singular, 1e-9 * singular[0] + 1e-14) / np.sqrt(count)
    start = rng.permutation(max(count, wanted))[:wanted] % count
    others = live @ axes.T
    x, values, scales = others[start], live_values[start], scales.copy()
    for step in range(effort.chain_steps):
        kind = int(step % 3 == 1 and count > 3)
        reach = scales[kind] * 1.7 / np.sqrt(dimension)
        if kind:
            pairs = rng.integers(count, size=(2, wanted))
            hop = rng.random(wanted) < 0.2
            trial = x + np.where(hop, 1.0, reach)[:, None] * (others[pairs[0]] - others[pairs[1]])
            likely = 2 * rng.standard_exponential(wanted) > np.sum(trial * trial - x * x, axis=1)
        else:
            trial = x + reach * spreads * rng.standard_normal(x.shape)
            trial = np.where(2 * rng.standard_exponential(x.shape) > trial * trial - x * x, trial, x)
            likely = np.any(trial != x, axis=1)
        if (tried := np.flatnonzero(likely)).size:
            new = likelihood(trial[tried] @ axes)
            taken = tried[new > floor]
            x[taken], values[taken] = trial[taken], new[new > floor]
            scales[kind] = min(scales[kind] * np.exp(len(taken) / wanted - 0.35), 2.0)
    return x @ axes, values, scales
