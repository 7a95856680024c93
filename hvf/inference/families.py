"""Noise families, on whitened errors ``r[n, N]`` (measured less predicted) with shape parameters ``shape[n, k]``."""

import math

import numpy as np

from hvf.arrays import Array
from hvf.inference.distributions import special

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
TINY = 1e-300


def squares(rows: Array) -> Array:
    """Each row's sum of squares. Unlike a BLAS product, it gives a row the same bits in any batch."""
    return np.einsum("ij,ij->i", rows, rows)


class Family:
    """A density of unit scale. ``name`` is what the study calls it."""

    name: str

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name.upper()

    def log_density(self, r: Array, shape: Array) -> Array:
        raise NotImplementedError

    def quantile(self, p: Array, shape: Array) -> Array:
        raise NotImplementedError

    def cdf(self, r: Array, shape: Array) -> Array:
        raise NotImplementedError

    def log_cdf(self, r: Array, shape: Array) -> Array:
        return np.log(np.maximum(self.cdf(r, shape), TINY))

    def quantile_of_log(self, log_p: Array, shape: Array) -> Array:
        return self.quantile(np.exp(log_p), shape)

    def draw(self, size: tuple[int, ...], shape: Array, rng: np.random.Generator) -> Array:
        return self.quantile(rng.random(size), shape)

    def normal_scores(self, r: Array, shape: Array) -> Array:
        """The standard normal values with the same tail probabilities, so that Gaussian tests apply."""
        size = -special().ndtri(np.maximum(self.p_values(r, shape) / 2, TINY))
        return size * np.sign(self.cdf(r, shape) - 0.5)

    def total(self, r: Array, shape: Array) -> Array:
        return self.log_density(r, shape).sum(axis=1)

    def soften(self, r: Array, shape: Array) -> Array:
        """Residuals whose half squares grow as minus the log density does, so that least squares can steer."""
        return r

    def p_values(self, r: Array, shape: Array) -> Array:
        """Two-sided, as in the paper's footnote 2."""
        return 2 * self.cdf(-np.abs(r), shape)

    def log_density_at_edge(self, levels: Array, shape: Array) -> Array:
        """At the less likely end of each central ``1 - level`` interval (eq. A.3)."""
        return self.log_density(self.quantile(levels[None] / 2, shape), shape)


class Gaussian(Family):
    name = "gaussian"

    def log_density(self, r: Array, shape: Array) -> Array:
        return -0.5 * r * r - LOG_ROOT_TWO_PI

    def total(self, r: Array, shape: Array) -> Array:
        return -0.5 * squares(r) - r.shape[1] * LOG_ROOT_TWO_PI

    def quantile(self, p: Array, shape: Array) -> Array:
        return special().ndtri(p)

    def cdf(self, r: Array, shape: Array) -> Array:
        return special().ndtr(r)

    def log_cdf(self, r: Array, shape: Array) -> Array:
        return special().log_ndtr(r)

    def quantile_of_log(self, log_p: Array, shape: Array) -> Array:
        return special().ndtri_exp(log_p)

    def draw(self, size: tuple[int, ...], shape: Array, rng: np.random.Generator) -> Array:
        return rng.standard_normal(size)

    def normal_scores(self, r: Array, shape: Array) -> Array:
        return r


class Laplace(Family):
    name = "laplace"

    def log_density(self, r: Array, shape: Array) -> Array:
        return -np.abs(r) - math.log(2)

    def quantile(self, p: Array, shape: Array) -> Array:
        return np.sign(p - 0.5) * -np.log(2 * np.minimum(p, 1 - p))

    def cdf(self, r: Array, shape: Array) -> Array:
        tail = 0.5 * np.exp(-np.abs(r))
        return np.where(r < 0, tail, 1 - tail)

    def soften(self, r: Array, shape: Array) -> Array:
        return r / np.sqrt(0.3 + 0.5 * np.abs(r))


class StudentT(Family):
    """The shape is the degrees of freedom."""

    name = "student_t"

    def log_density(self, r: Array, shape: Array) -> Array:
        peak = -special().betaln(0.5, shape / 2) - 0.5 * np.log(shape)
        return peak - (shape + 1) / 2 * np.log1p(r * r / shape)

    def quantile(self, p: Array, shape: Array) -> Array:
        return special().stdtrit(shape, p)

    def cdf(self, r: Array, shape: Array) -> Array:
        return special().stdtr(shape, r)

    def draw(self, size: tuple[int, ...], shape: Array, rng: np.random.Generator) -> Array:
        return rng.standard_t(shape, size)

    def soften(self, r: Array, shape: Array) -> Array:
        return np.sign(r) * np.sqrt((shape + 1) * np.log1p(r * r / shape))


class Mixture(Family):
    """Gaussians, for skewed or multimodal errors (Figure 3). The shape is (weight, mean, sd) of each in turn."""

    name = "mixture"

    @staticmethod
    def components(shape: Array) -> Array:
        return shape.T.reshape(-1, 3, len(shape), 1)

    def log_density(self, r: Array, shape: Array) -> Array:
        terms = [np.log(w) - np.log(sd) - 0.5 * ((r - mean) / sd) ** 2 for w, mean, sd in self.components(shape)]
        return np.logaddexp.reduce(terms) - LOG_ROOT_TWO_PI

    def cdf(self, r: Array, shape: Array) -> Array:
        return np.sum([w * special().ndtr((r - mean) / sd) for w, mean, sd in self.components(shape)], axis=0)

    def quantile(self, p: Array, shape: Array) -> Array:
        """By bisection between the components' own quantiles, which bracket it."""
        own = [mean + sd * special().ndtri(p) for _, mean, sd in self.components(shape)]
        low, high = np.min(own, axis=0), np.max(own, axis=0)
        for _ in range(40):
            middle = (low + high) / 2
            under = self.cdf(middle, shape) < p
            low, high = np.where(under, middle, low), np.where(under, high, middle)
        return (low + high) / 2

    def draw(self, size: tuple[int, ...], shape: Array, rng: np.random.Generator) -> Array:
        left, standard, errors = rng.random(size), rng.standard_normal(size), np.zeros(size)
        for weight, mean, sd in self.components(shape):
            errors = np.where(left >= 0, mean + sd * standard, errors)
            left = left - weight
        return errors

    def p_values(self, r: Array, shape: Array) -> Array:
        below = self.cdf(r, shape)
        return 2 * np.minimum(below, 1 - below)

    def log_density_at_edge(self, levels: Array, shape: Array) -> Array:
        ends = [self.log_density(self.quantile(p[None], shape), shape) for p in (levels / 2, 1 - levels / 2)]
        return np.minimum(*ends)


GAUSSIAN, LAPLACE, STUDENT_T, MIXTURE = Gaussian(), Laplace(), StudentT(), Mixture()
FAMILIES = {family.name: family for family in (GAUSSIAN, LAPLACE, STUDENT_T, MIXTURE)}
