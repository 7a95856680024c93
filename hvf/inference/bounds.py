"""Falsification tests: the paper's likelihood bound (eq. 4, A.2, A.3), and those of error-domain falsification."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from hvf.arrays import Array
from hvf.inference.distributions import special
from hvf.inference.families import LOG_ROOT_TWO_PI, Family

Kind = Literal["likelihood", "residuals", "chi_square"]
Correction = Literal["benjamini_hochberg", "bonferroni", "sidak"]

_NODES = 192


@dataclass(frozen=True)
class Criterion:
    """A test at level ``alpha`` = 1 − φ."""

    alpha: float = 0.05
    kind: Kind = "likelihood"
    correction: Correction = "benjamini_hochberg"

    def levels(self, ranks: Array, count: int) -> Array:
        """The level of each of ``count`` residuals, by its rank from 1 (eq. A.2)."""
        if self.correction == "benjamini_hochberg":
            return ranks * self.alpha / count
        each = self.alpha / count if self.correction == "bonferroni" else -np.expm1(np.log1p(-self.alpha) / count)
        return np.full(len(ranks), each)

    def log_bound(self, family: Family, shape: Array, count: int) -> Array:
        """Eq. 4 for ``count`` whitened residuals: one value per row of ``shape``, or one if all rows agree."""
        if self.kind == "chi_square":
            return np.array([-0.5 * special().chdtri(count, self.alpha) - count * LOG_ROOT_TWO_PI])
        if np.all(shape == shape[0]):
            return np.array([_log_bound(self, family, tuple(shape[0]), count)])
        # An inferred shape needs a bound per draw. The terms are smooth in log rank, so a few stand for all.
        ranks, weights = _thinned_ranks(count)
        return (family.log_density_at_edge(self.levels(ranks, count), shape) * weights).sum(axis=1)


@lru_cache(maxsize=256)
def _log_bound(criterion: Criterion, family: Family, shape: tuple[float, ...], count: int) -> float:
    levels = criterion.levels(np.arange(1.0, count + 1), count)
    return float(family.log_density_at_edge(levels, np.array([shape])).sum())


@lru_cache(maxsize=16)
def _thinned_ranks(count: int) -> tuple[Array, Array]:
    """Ranks, and weights that sum a function over all ranks by interpolating it linearly in log rank."""
    every = np.arange(1.0, count + 1)
    if count <= _NODES:
        return every, np.ones(count)
    ranks = np.unique(np.geomspace(1, count, _NODES).round())
    place = np.interp(np.log(every), np.log(ranks), np.arange(len(ranks)))
    left = np.minimum(place.astype(int), len(ranks) - 2)
    weights = np.bincount(left, 1 - (place - left), len(ranks)) + np.bincount(left + 1, place - left, len(ranks))
    return ranks, weights


def log_adjusted_p(p_values: Array, correction: Correction) -> Array:
    """Per row, the log of the smallest α at which some residual falls outside its own error bounds."""
    count = p_values.shape[1]
    if correction == "benjamini_hochberg":
        adjusted = (np.sort(p_values, axis=1) * count / np.arange(1, count + 1)).min(axis=1)
    elif correction == "bonferroni":
        adjusted = count * p_values.min(axis=1)
    else:
        adjusted = -np.expm1(count * np.log1p(-p_values.min(axis=1)))
    return np.log(np.maximum(adjusted, 1e-300))
