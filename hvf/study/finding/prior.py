"""The priors of found modes, under which no two sets of parameters are the same model.

Frequencies are uniform over the band and numbered upwards, so modes cannot swap. A shape is uniform over all
directions, whichever sensor is its pivot, so it has no sign or scale to choose.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference.distributions import Dependent, Width, special
from hvf.inference.priors import Prior

FARTHEST = 6.0
"""In prior sd: where a start is put that lies at or beyond an end of its prior."""


@dataclass(frozen=True)
class MostlySmall:
    """``scale``·sinh(``growth``·z): about normal near 0, with tails that reach many times as far."""

    scale: float
    growth: float

    @property
    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    def width(self) -> Width:
        return Width(0.0, self.scale * math.sqrt(math.expm1(2 * self.growth**2) / 2))

    def transform(self, z: Array) -> Array:
        return self.scale * np.sinh(self.growth * z)

    def score(self, x: Array) -> Array:
        return np.arcsinh(x / self.scale) / self.growth

    def log_kernel(self, x: Array) -> Array:
        return -0.5 * self.score(x) ** 2 - 0.5 * np.log1p((x / self.scale) ** 2)


@dataclass(frozen=True)
class NextUp(Dependent):
    """The lowest of the ``left`` uniform values that lie between the one named ``below``, or ``low``, and ``high``.

    It leaves a share of that range above it whose ``left``-th power is uniform.
    """

    low: float
    high: float
    left: int
    below: str | None

    @property
    def parents(self) -> frozenset[str]:
        return frozenset([self.below] if self.below else [])

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def _room(self, known: Values) -> Array | float:
        return self.high - (known[self.below] if self.below else self.low)

    def alone(self, z: Array) -> Array:
        return self.low + (self.high - self.low) * special().ndtr(z)

    def transform(self, z: Array, known: Values) -> Array:
        return self.high - self._room(known) * np.exp(special().log_ndtr(-z) / self.left)

    def score(self, x: Array, known: Values) -> Array:
        return -special().ndtri(((self.high - x) / self._room(known)) ** self.left)


@dataclass(frozen=True)
class ShapeEntry(Dependent):
    """``scale`` times the ratio of a standard normal value to the pivot's.

    Given the ``earlier`` entries, each with its own scale, that ratio is Student's t.
    """

    scale: float
    earlier: tuple[tuple[str, float], ...]

    @property
    def parents(self) -> frozenset[str]:
        return frozenset(name for name, _ in self.earlier)

    @property
    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf

    def _spread(self, known: Values) -> Array:
        length = 1 + sum((known[name] / scale) ** 2 for name, scale in self.earlier)
        return self.scale * np.sqrt(length / (1 + len(self.earlier)))

    def alone(self, z: Array) -> Array:
        return self.scale * _student(1, z)

    def transform(self, z: Array, known: Values) -> Array:
        return self._spread(known) * _student(1 + len(self.earlier), z)

    def score(self, x: Array, known: Values) -> Array:
        return special().ndtri(special().stdtr(1 + len(self.earlier), x / self._spread(known)))


def _student(freedom: int, z: Array) -> Array:
    return -np.sign(z) * special().stdtrit(freedom, special().ndtr(-np.abs(z)))


def place_in(prior: Prior, values: Mapping[str, float]) -> Array:
    """The ``z`` of one model. A parameter that has no value is at its prior's centre."""
    known = {name: np.array([value]) for name, value in values.items()}
    z = np.zeros(len(prior))
    for k, parameter in enumerate(prior.parameters):
        if parameter.name in known:
            z[k] = parameter.score(np.clip(known[parameter.name], *parameter.distribution.support), known)[0]
    return np.clip(np.nan_to_num(z, nan=-FARTHEST), -FARTHEST, FARTHEST)
