"""A prior whose numbers are expressions of uncertain parameters, such as the mean and scatter of some specimens."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference.distributions import Dependent, Distribution, special
from hvf.inference.priors import Parameter, Prior
from hvf.language.expressions import Expr, evaluate, substitute

DRAWS = 2048
"""Of it and its parents, from which it is drawn in figures and checked when the study is read."""
SCORES = np.linspace(-3.0, 3.0, 25)


@dataclass(frozen=True)
class Family:
    """``positive`` has the keys that must be above 0."""

    name: str
    make: Callable[..., Distribution] = field(compare=False)
    positive: tuple[str, ...]


@dataclass(frozen=True)
class Hierarchical(Dependent):
    """Where its numbers are impossible, as with a negative sd, its value is NaN and so the model fails.

    Over its parents' priors, ``impossible`` is the share of such numbers, and it has these ``quantiles`` at `SCORES`.
    """

    family: Family
    numbers: tuple[tuple[str, Expr], ...]
    quantiles: tuple[float, ...] = field(default=(), compare=False)
    impossible: float = field(default=0.0, compare=False)

    @cached_property
    def parents(self) -> frozenset[str]:
        return frozenset().union(*(expr.names for _, expr in self.numbers))

    @property
    def support(self) -> tuple[float, float]:
        """As far as it is certain."""
        fixed = {key: expr.value for key, expr in self.numbers if expr.is_number}
        is_positive = bool({"mean", "low"} & set(self.family.positive))
        return fixed.get("low", 0.0 if is_positive else -math.inf), fixed.get("high", math.inf)

    def alone(self, z: Array) -> Array:
        return np.interp(z, SCORES, self.quantiles)

    def transform(self, z: Array, known: Values) -> Array:
        with np.errstate(all="ignore"):
            return self._given(known).transform(z)

    def score(self, x: Array, known: Values) -> Array:
        with np.errstate(all="ignore"):
            return self._given(known).score(x)

    def _given(self, known: Values) -> Distribution:
        numbers = {key: evaluate(expr, known) for key, expr in self.numbers}
        possible = np.less(numbers.get("low", -math.inf), numbers.get("high", math.inf))
        for key in self.family.positive:
            possible = possible & (numbers[key] > 0)
        if not possible.all():
            numbers = {key: np.where(possible, value, np.nan) for key, value in numbers.items()}
        return self.family.make(**numbers)

    def renamed(self, names: Mapping[str, Expr]) -> "Hierarchical":
        return replace(self, numbers=tuple((key, substitute(expr, names)) for key, expr in self.numbers))

    def among(self, sampled: Mapping[str, Parameter]) -> "Hierarchical":
        """With its `quantiles` and `impossible` share, unless it rests on a name that only some records define."""
        others = Prior(tuple(sampled.values()))
        above = others.part(others.with_parents(self.parents))
        if not self.parents.union(*(each.parents for each in above.parameters)) <= set(sampled):
            return self
        z = np.random.default_rng(0).standard_normal((DRAWS, len(above) + 1))
        values = self.transform(z[:, 0], above.transform(z[:, 1:]))
        possible = values[np.isfinite(values)]
        quantiles = np.quantile(possible, special().ndtr(SCORES)).tolist() if possible.size else ()
        return replace(self, quantiles=tuple(quantiles), impossible=1 - possible.size / DRAWS)
