"""The priors of a class's parameters, each a map from its own standard normal axis of ``z``."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference.distributions import Dependent, Distribution, Gamma, LogNormal, LogUniform, Uniform

Z_RANGE = 3.890591886413094
"""The central 99.99% of a standard normal lies within this."""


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
