"""A posterior sample as a smooth prior: a marginal for each parameter, and correlations between their normal scores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference.distributions import Dependent, Distribution, LogNormal, LogUniform, Normal, special
from hvf.inference.sample import effective_size, moments, quantiles

FITTED_SCORES = np.linspace(-2.5, 2.5, 41)
BY_CHANCE = 0.9
"""Over the root of the effective size: how far sampling alone takes a distribution function from a fitted one."""
FARTHEST = 30.0
"""A score is cut off here, as a value on a bound has an infinite one."""
POINTS_PER_TERM = 10
"""Effective points that the search for a curved tie needs for each term of its regression."""


@dataclass(frozen=True)
class Reshaped:
    """A ``base`` distribution, whose normal score is bent by Jones and Pewsey's sinh-arcsinh map. Its bounds stay."""

    base: Distribution
    centre: float = 0.0
    spread: float = 1.0
    skew: float = 0.0
    tails: float = 1.0

    def base_score(self, z: Array) -> Array:
        return self.centre + self.spread * np.sinh(self.tails * np.arcsinh(z) + self.skew)

    def transform(self, z: Array) -> Array:
        return self.base.transform(self.base_score(z))

    def score(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            bent = (self.base.score(x) - self.centre) / self.spread
            return np.clip(np.sinh((np.arcsinh(bent) - self.skew) / self.tails), -FARTHEST, FARTHEST)


@dataclass(frozen=True)
class MarginalFit:
    """``excess`` is the most by which its distribution function is off, beyond what sampling explains."""

    marginal: Reshaped
    excess: float


def fit_marginal(values: Array, weights: Array, support: tuple[float, float]) -> MarginalFit:
    """The plainest shape that the sample does not contradict, or else the closest."""
    order = np.argsort(values, kind="stable")
    levels = np.cumsum(weights[order]) - weights[order] / 2
    chance = BY_CHANCE / math.sqrt(effective_size(weights))
    fits = []
    for marginal in _shapes(values, weights, support):
        gap = np.abs(special().ndtr(marginal.score(values[order])) - levels).max()
        fits.append(MarginalFit(marginal, float(np.nan_to_num(gap, nan=1.0)) - chance))
        if fits[-1].excess < 0:
            break
    return min(fits, key=lambda fit: fit.excess)


def _shapes(values: Array, weights: Array, support: tuple[float, float]) -> Iterator[Reshaped]:
    low, high = support
    if values.min() < low or values.max() > high:  # a phase that runs on past the end of its prior
        low, high = -math.inf, math.inf
    mean = float(weights @ values)
    sd = math.sqrt(weights @ (values - mean) ** 2)
    bases: list[Distribution] = [Normal(mean, sd, low, high)]
    if low == 0 and math.isinf(high):
        bases.append(LogNormal(mean, sd))
    elif low > 0 and math.isfinite(high):
        bases.append(LogUniform(low, high))
    yield from map(Reshaped, bases)
    for base in bases:
        yield _bent_to(base, quantiles(values, weights, tuple(special().ndtr(FITTED_SCORES))))


def _bent_to(base: Distribution, wanted: Array) -> Reshaped:
    """By least squares on the quantiles at `FITTED_SCORES`, each weighted by how well a sample knows it."""
    from scipy.optimize import least_squares

    scores = Reshaped(base).score(wanted)
    middle, width = float(np.median(scores)), float(scores.std() / FITTED_SCORES.std()) or 1.0

    def shape(x: Array) -> Reshaped:
        return Reshaped(base, middle + width * float(x[0]), width * math.exp(x[1]), float(x[2]), math.exp(x[3]))

    def misses(x: Array) -> Array:
        return (shape(x).base_score(FITTED_SCORES) - scores) / width * np.exp(-(FITTED_SCORES**2) / 4)

    limits = np.array([20.0, 5.0, 3.0, 1.0])
    return shape(least_squares(misses, np.zeros(4), bounds=(-limits, limits)).x)


@dataclass(frozen=True)
class Joint:
    """``correlations`` are those of the normal scores, a row for each of the ``names``."""

    names: tuple[str, ...]
    marginals: tuple[Reshaped, ...]
    correlations: tuple[tuple[float, ...], ...]

    @staticmethod
    def of(names: tuple[str, ...], marginals: tuple[Reshaped, ...], values: Array, weights: Array) -> "Joint":
        covariance = moments(_scores(marginals, values), weights)[1]
        covariance += 1e-12 * np.eye(len(names))
        sds = np.sqrt(np.diag(covariance))
        return Joint(names, marginals, tuple(map(tuple, (covariance / np.outer(sds, sds)).tolist())))

    def widenings(self, values: Array, weights: Array) -> Array:
        """Per parameter, given the others: its sd here over that in the sample. A curved tie makes it over 1."""
        scores, size = _scores(self.marginals, values), effective_size(weights)
        found = []
        for k in range(len(self.names)):
            others = np.delete(scores, k, axis=1).T
            products = [one * other for one, other in combinations_with_replacement(others, 2)]
            curved = products if POINTS_PER_TERM * len(products) < size else others**2
            straight = _left_over(scores[:, k], [*others], weights)
            found.append(math.sqrt(straight / _left_over(scores[:, k], [*others, *curved], weights)))
        return np.array(found)


def _scores(marginals: tuple[Reshaped, ...], values: Array) -> Array:
    return np.column_stack([marginal.score(column) for marginal, column in zip(marginals, values.T, strict=True)])


def _left_over(target: Array, terms: list[Array], weights: Array) -> float:
    """The variance that a regression on these terms leaves, allowing for what it fits by chance."""
    roots = np.sqrt(weights)
    basis = np.column_stack([np.ones(len(target)), *terms]) * roots[:, None]
    residuals = target * roots - basis @ np.linalg.lstsq(basis, target * roots)[0]
    return float(residuals @ residuals + 1e-12) / max(1 - len(terms) / effective_size(weights), 0.01)


@dataclass(frozen=True)
class Carried(Dependent):
    """One parameter of a `Joint`, given whichever of the others are known. So any of them may be left unused."""

    joint: Joint
    index: int

    @property
    def support(self) -> tuple[float, float]:
        return self.joint.marginals[self.index].base.support

    def alone(self, z: Array) -> Array:
        return self.joint.marginals[self.index].transform(z)

    def transform(self, z: Array, known: Values) -> Array:
        joint = self.joint
        others = tuple(k for k, name in enumerate(joint.names) if name in known and k != self.index)
        slopes, spread = _regression(joint.correlations, self.index, others)
        score = spread * z
        for k, slope in zip(others, slopes, strict=True):
            score = score + slope * joint.marginals[k].score(known[joint.names[k]])
        return self.alone(score)


@lru_cache(maxsize=1024)
def _regression(
    correlations: tuple[tuple[float, ...], ...], index: int, others: tuple[int, ...]
) -> tuple[Array, float]:
    """One score's slopes on the others, and the sd that they leave it."""
    matrix, rows = np.array(correlations), list(others)
    slopes = np.linalg.solve(matrix[np.ix_(rows, rows)], matrix[rows, index])
    return slopes, math.sqrt(max(1 - slopes @ matrix[rows, index], 0.0))
