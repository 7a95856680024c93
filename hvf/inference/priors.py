"""Priors, as maps from standard normal ``z`` to parameters that stay exact far into both tails."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from graphlib import TopologicalSorter
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from hvf.arrays import Array, Values

Z_RANGE = 3.890591886413094
"""The central 99.99% of a standard normal lies within this."""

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


@dataclass(frozen=True)
class Parameter:
    """A sampled parameter. ``unit`` is its SI unit; tables show it in ``shown_unit``, which is ``shown_factor`` SI.

    A prior refitted to stage 1's survivors is the original at ``centre + spread * z``, so a lognormal stays lognormal.
    """

    name: str
    distribution: Distribution | Dependent
    unit: str = field(default="", compare=False)
    shown_unit: str = field(default="", compare=False)
    shown_factor: float = field(default=1.0, compare=False)
    centre: float = 0.0
    spread: float = 1.0

    @property
    def stem(self) -> str:
        """Its name in the study, which a record's own parameter has before the record's."""
        return self.name.partition("[")[0]

    @property
    def is_dependent(self) -> bool:
        return isinstance(self.distribution, Dependent)

    @property
    def parents(self) -> frozenset[str]:
        return self.distribution.parents if isinstance(self.distribution, Dependent) else frozenset()

    def transform(self, z: Array, known: Values | None = None) -> Array:
        """With no ``known`` values, a dependent one is taken alone."""
        z = z if self.spread == 1 else self.centre + self.spread * z
        if not isinstance(self.distribution, Dependent):
            return self.distribution.transform(z)
        return self.distribution.alone(z) if known is None else self.distribution.transform(z, known)

    def score(self, values: Array, known: Values) -> Array:
        """The inverse of `transform`, in closed form."""
        if isinstance(self.distribution, Dependent):
            return (self.distribution.score(values, known) - self.centre) / self.spread
        return (self.distribution.score(values) - self.centre) / self.spread

    def standardise(self, values: Array) -> Array:
        """The inverse of `transform`, by bisection, within 8 standard deviations."""
        z = np.zeros(len(values))
        for halving in range(56):
            z += np.sign(values - self.transform(z)) * 4 / 2**halving
        return z

    def log_kernel(self, z: Array) -> Array:
        """The log density in its own units, up to a constant.

        A dependent one has that of ``z``: in its own units it would grow without end as a scatter shrinks.
        """
        if isinstance(self.distribution, Dependent):
            return -0.5 * z**2
        refit = 0.5 * ((self.centre + self.spread * z) ** 2 - z**2)
        return self.distribution.log_kernel(self.transform(z)) + refit


_STACKED = LogNormal, Uniform, LogUniform, Gamma
"""These take the same steps whatever their numbers are, so that stacking them changes no bit."""


@dataclass(frozen=True, eq=False)
class _Alike:
    """Parameters with one kind of prior, as one ``distribution`` with a row for each. NumPy takes them in one go."""

    names: list[str]
    columns: list[int]
    distribution: Distribution

    @staticmethod
    def of(parameters: Sequence[Parameter], columns: list[int]) -> "_Alike":
        each: list[Any] = [parameters[k].distribution for k in columns]
        numbers = np.array([astuple(distribution) for distribution in each], dtype=float)
        stacked = type(each[0])(*numbers.T[:, :, None])
        return _Alike([parameters[k].name for k in columns], columns, stacked)

    def transform(self, by_column: Array) -> dict[str, Array]:
        """From ``z`` as ``[d, n]``."""
        return dict(zip(self.names, self.distribution.transform(by_column[self.columns]), strict=True))


@dataclass(frozen=True)
class Prior:
    """A parameter per column of ``z[n, d]``. The columns are independent, though the parameters need not be."""

    parameters: tuple[Parameter, ...]

    def __len__(self) -> int:
        return len(self.parameters)

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: k for k, name in enumerate(self.names)}

    @cached_property
    def is_independent(self) -> bool:
        return not any(parameter.is_dependent for parameter in self.parameters)

    @cached_property
    def correlated(self) -> list[int]:
        """The columns that come from an earlier posterior. They depend on each other, but name no parents."""
        return [k for k, parameter in enumerate(self.parameters) if parameter.is_dependent and not parameter.parents]

    @cached_property
    def _order(self) -> list[int]:
        """The columns, each after its parents'. Those with none keep their order, on which correlated ones depend."""
        needs = {p.name: sorted(name for name in p.parents if name in self.columns) for p in self.parameters}
        order = [self.columns[name] for name in TopologicalSorter(needs).static_order()]
        first = [k for k, parameter in enumerate(self.parameters) if not parameter.parents]
        return first + [k for k in order if self.parameters[k].parents]

    @cached_property
    def _alike(self) -> list[_Alike]:
        kinds: dict[type, list[int]] = {}
        for k, parameter in enumerate(self.parameters):
            if isinstance(parameter.distribution, _STACKED) and parameter.spread == 1:
                kinds.setdefault(type(parameter.distribution), []).append(k)
        return [_Alike.of(self.parameters, columns) for columns in kinds.values() if len(columns) > 1]

    def with_parents(self, names: Iterable[str]) -> list[int]:
        """The columns of those of these names that it has, and of all that their priors rest on."""
        found: set[int] = set()
        pending = list(names)
        while pending:
            column = self.columns.get(pending.pop())
            if column is not None and column not in found:
                found.add(column)
                pending += self.parameters[column].parents
        return sorted(found)

    def part(self, columns: Iterable[int]) -> "Prior":
        return Prior(tuple(self.parameters[k] for k in columns))

    def transform(self, z: Array, given: Values | None = None) -> dict[str, Array]:
        """Values that are ``given`` are kept, and the priors that depend on them follow them."""
        known, columns = dict(given or {}), z.T.copy()
        for alike in self._alike:
            known = alike.transform(columns) | known
        for k in self._order:
            parameter = self.parameters[k]
            if parameter.name not in known:
                known[parameter.name] = parameter.transform(columns[k], known)
        return {name: known[name] for name in self.columns}

    def matrix(self, z: Array) -> Array:
        """The parameters as ``[n, d]``."""
        return np.array(list(self.transform(z).values())).reshape(z.shape[::-1]).T

    def log_kernels(self, z: Array) -> Array:
        """Each parameter's `log_kernel`: ``[n, d]``."""
        terms = np.empty_like(z)
        for k, parameter in enumerate(self.parameters):
            terms[:, k] = parameter.log_kernel(z[:, k])
        return terms

    def refitted(self, survivors: Array) -> "Prior":
        """Section 3.1.6: each prior fitted to the unfalsified draws by maximum likelihood."""
        fits = zip(self.parameters, survivors.mean(axis=0), survivors.std(axis=0), strict=True)
        return Prior(tuple(replace(p, centre=float(centre), spread=float(spread)) for p, centre, spread in fits))
