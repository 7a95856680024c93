"""Importance sampling from a mixture, and the checks that say whether its weights can be trusted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hvf.arrays import Array
from hvf.inference.families import LOG_ROOT_TWO_PI, squares
from hvf.inference.mixture import Mixture
from hvf.inference.replacement import Likelihood
from hvf.inference.sample import Sample

MAX_PARETO_K = 0.7
LEAST_EFFECTIVE_SIZE = 100


def log_prior(z: Array) -> Array:
    return -0.5 * squares(z) - z.shape[1] * LOG_ROOT_TWO_PI


def defended(core: Mixture) -> Mixture:
    """Add a wider copy and a component as wide as the prior, which keep the weights bounded."""
    dimension = core.means.shape[1]
    prior = Mixture.of(np.ones(1), np.zeros((1, dimension)), np.eye(dimension)[None])
    return Mixture.blend([(0.88, core), (0.1, core.widened()), (0.02, prior)])


@dataclass(frozen=True, eq=False)
class ImportanceRun(Sample):
    proposal: Mixture

    @property
    def efficiency(self) -> float:
        return self.effective_size / len(self.z)

    @cached_property
    def pareto_k(self) -> float:
        return pareto_k(self.weights)

    @property
    def sound(self) -> bool:
        # A tail fitted to weights that are all about equal means nothing.
        tame = self.weights.max() * len(self.z) < 8 or self.pareto_k < MAX_PARETO_K
        return tame and self.effective_size > LEAST_EFFECTIVE_SIZE

    def missed(self, other: Sample) -> float:
        """The share of another sample's posterior that lies where this proposal would hardly ever look."""
        seen = other.weights > 0
        z = other.z[seen]
        log_ratio = other.log_likelihood[seen] + log_prior(z) - self.proposal.log_density(z) - self.log_evidence
        return float(other.weights[seen][log_ratio > np.log(len(self.z) / 20)].sum())


def importance_sampling(
    likelihood: Likelihood, proposal: Mixture, count: int, rng: np.random.Generator, more: ImportanceRun | None = None
) -> ImportanceRun:
    """Draw ``count`` points, on top of those of ``more``, which came from the same proposal."""
    z = proposal.draw(count, rng)
    values = likelihood(z)
    log_ratio = values + log_prior(z) - proposal.log_density(z)
    if more is not None:
        z, values = np.concatenate([more.z, z]), np.concatenate([more.log_likelihood, values])
        log_ratio = np.concatenate([more.log_weight + np.log(len(more.z)), log_ratio])
    size = Sample(z, values, log_ratio, 0.0).effective_size
    error = np.sqrt(max(1 / size - 1 / len(z), 0)) if size else np.inf
    return ImportanceRun(z, values, log_ratio - np.log(len(z)), float(error), proposal)


def pareto_k(weights: Array) -> float:
    """The shape of a generalised Pareto tail fitted to the largest weights, by Zhang and Stephens's (2009) method.

    The weights have a finite variance under 0.5, and their mean converges usefully under 0.7 (Vehtari et al. 2024).
    """
    count = int(min(len(weights) / 5, 3 * np.sqrt(len(weights))))
    top = np.sort(weights)[-count - 1 :]
    excess = top[1:] - top[0]
    if count < 5 or excess[count // 4] <= 0:
        return np.inf
    nodes = 30 + int(np.sqrt(count))
    rates = 1 / excess[-1] + (1 - np.sqrt(nodes / (np.arange(nodes) + 0.5))) / (3 * excess[count // 4])
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    profile = count * (np.log(-rates / shapes) - shapes - 1)
    odds = np.exp(profile - profile.max())
    return float(np.log1p(-(rates @ odds / odds.sum()) * excess).mean())
