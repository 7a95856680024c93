"""Distributions, as maps from standard normal ``z`` to values that stay exact far into both tails."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from hvf.arrays import Array, Values

Number = Any
"""A float; or, where it follows from other parameters, an array with one for each row of ``z``."""


def special() -> ModuleType:
    """``scipy.special``, on first use: a run that is fully cached never needs it."""
    import scipy.special

    return scipy.special


@dataclass(frozen=True)
class Width:
    """A prior's mean and sd, on the scale on which it is widened: the ``logarithmic`` one, or the parameter's own."""

    mean: float
    sd: float
    logarithmic: bool = False
    flat: bool = False

    def scaled(self, x: Array) -> Array:
        return np.log(x) if self.logarithmic else x

    def log_widened(self, scaled: Array, times: float) -> Array:
        """The log of the widened density over the prior's own, inside the prior."""
        standard = (scaled - self.mean) / self.sd
        return (0.0 if self.flat else 0.5) * standard**2 * (1 - 1 / times**2) - math.log(times)


class Distribution(Protocol):
    @property
    def width(self) -> Width: ...

    @property
    def support(self) -> tuple[float, float]:
        """The lowest and the highest value."""

    def transform(self, z: Array) -> Array:
        """The quantile at Φ(z)."""

    def score(self, x: Array) -> Array:
        """The inverse of `transform`. It may be infinite far out in a tail, and NaN outside the support."""

    def log_kernel(self, x: Array) -> Array:
        """The log density in the parameter's own units, up to a constant."""


class Dependent:
    """A prior that changes with the values of other parameters."""

    @property
    def parents(self) -> frozenset[str]:
        """The parameters without which it has no value."""
        return frozenset()

    @property
    def support(self) -> tuple[float, float]:
        raise NotImplementedError

    def alone(self, z: Array) -> Array:
        """Its quantile at Φ(z) where nothing is known of the others."""
        raise NotImplementedError

    def transform(self, z: Array, known: Values) -> Array:
        """Its quantile at Φ(z), given the ``known`` values."""
        raise NotImplementedError

    def score(self, x: Array, known: Values) -> Array:
        """The inverse of `transform`."""
        raise NotImplementedError

    def log_kernel(self, x: Array) -> Array:
        """NaN, as its own value alone does not fix its density."""
        return np.full_like(x, np.nan)


@dataclass(frozen=True)
class Normal:
    mean: Number
    sd: Number
    low: Number = -math.inf
    high: Number = math.inf

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    @cached_property
    def _is_whole(self) -> bool:
        return bool(np.all(np.isinf(self.low) & np.isinf(self.high)))

    @property
    def width(self) -> Width:
        return Width(self.mean, self.sd)

    def transform(self, z: Array) -> Array:
        if self._is_whole:
            return self.mean + self.sd * z
        log_cdf = special().log_ndtr
        a, b = (self.low - self.mean) / self.sd, (self.high - self.mean) / self.sd
        under, over = log_cdf(z), log_cdf(-z)
        below = np.logaddexp(log_cdf(a) + over, log_cdf(b) + under)
        above = np.logaddexp(log_cdf(-a) + over, log_cdf(-b) + under)
        standard = special().ndtri_exp(np.minimum(below, above)) * np.where(below < above, 1, -1)
        return np.clip(self.mean + self.sd * standard, self.low, self.high)

    def score(self, x: Array) -> Array:
        standard = (x - self.mean) / self.sd
        if self._is_whole:
            return standard
        below = _normal_mass((self.low - self.mean) / self.sd, standard)
        above = _normal_mass(standard, (self.high - self.mean) / self.sd)
        return _score_between(below, above)

    def log_kernel(self, x: Array) -> Array:
        return -0.5 * ((x - self.mean) / self.sd) ** 2


def _normal_mass(low: Array, high: Array) -> Array:
    """Φ(high) − Φ(low), from whichever tail keeps its digits."""
    cdf = special().ndtr
    return np.where(low > 0, cdf(-low) - cdf(-high), cdf(high) - cdf(low))


def _score_between(below: Array, above: Array) -> Array:
    """The normal score of a point that has these masses on its two sides."""
    return special().ndtri(np.minimum(below, above) / (below + above)) * np.where(below < above, 1, -1)


@dataclass(frozen=True)
class LogNormal:
    """``mean`` and ``sd`` are the parameter's own, not its logarithm's."""

    mean: Number
    sd: Number

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    @cached_property
    def log_moments(self) -> tuple[Number, Number]:
        variance = np.log1p((self.sd / self.mean) ** 2)
        return np.log(self.mean) - variance / 2, np.sqrt(variance)

    @property
    def width(self) -> Width:
        return Width(*self.log_moments, logarithmic=True)

    def transform(self, z: Array) -> Array:
        centre, spread = self.log_moments
        return np.exp(centre + spread * z)

    def score(self, x: Array) -> Array:
        return Normal(*self.log_moments).score(np.log(x))

    def log_kernel(self, x: Array) -> Array:
        return Normal(*self.log_moments).log_kernel(np.log(x)) - np.log(x)


@dataclass(frozen=True)
class Uniform:
    low: Number
    high: Number

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def width(self) -> Width:
        return Width((self.low + self.high) / 2, (self.high - self.low) / math.sqrt(12), flat=True)

    def transform(self, z: Array) -> Array:
        inset = (self.high - self.low) * special().ndtr(-np.abs(z))
        return np.where(z < 0, self.low + inset, self.high - inset)

    def score(self, x: Array) -> Array:
        return _score_between(x - self.low, self.high - x)

    def log_kernel(self, x: Array) -> Array:
        return np.zeros_like(x)


@dataclass(frozen=True)
class LogUniform:
    low: Number
    high: Number

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def width(self) -> Width:
        return replace(Uniform(math.log(self.low), math.log(self.high)).width, logarithmic=True)

    def transform(self, z: Array) -> Array:
        return np.exp(Uniform(np.log(self.low), np.log(self.high)).transform(z))

    def score(self, x: Array) -> Array:
        return _score_between(np.log(x / self.low), np.log(self.high / x))

    def log_kernel(self, x: Array) -> Array:
        return -np.log(x)


@dataclass(frozen=True)
class Gamma:
    mean: Number
    sd: Number

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    @property
    def width(self) -> Width:
        return LogNormal(self.mean, self.sd).width

    def transform(self, z: Array) -> Array:
        shape, tail = (self.mean / self.sd) ** 2, special().ndtr(-np.abs(z))
        standard = np.where(z < 0, special().gammaincinv(shape, tail), special().gammainccinv(shape, tail))
        return standard * self.mean / shape

    def score(self, x: Array) -> Array:
        shape = (self.mean / self.sd) ** 2
        standard = x * shape / self.mean
        return _score_between(special().gammainc(shape, standard), special().gammaincc(shape, standard))

    def log_kernel(self, x: Array) -> Array:
        shape = (self.mean / self.sd) ** 2
        return (shape - 1) * np.log(x) - x * shape / self.mean
