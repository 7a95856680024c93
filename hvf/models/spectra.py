"""What a record whose input was not measured asks of a model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hvf.arrays import Array, Values
from hvf.language.expressions import Expr, evaluate, substitute
from hvf.models import Simulator
from hvf.models.records import Record


@dataclass(frozen=True, eq=False)
class DensityRecord(Record):
    """The one-sided spectral matrix S per Hz of the ``outputs``, at the rising ``frequencies`` in Hz.

    A simulator gives it as a factor: per output a complex ``F[n, sources, lines]``, where Sᵢⱼ = Σ Fᵢ·conj(Fⱼ) over
    independent sources. ``white`` has the density of each unmeasured input that the model names. For such a source,
    F is the output per unit of that input, for exp(+iωt), times the root of its density.
    """

    outputs: tuple[str, ...]
    frequencies: Array
    white: Mapping[str, Expr]

    @property
    def width(self) -> int:
        return 2 * len(self.outputs) ** 2 * len(self.frequencies)

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(density.names for density in self.white.values()))

    def bound(self, bindings: Mapping[str, Expr]) -> Self:
        return replace(self, white={name: substitute(density, bindings) for name, density in self.white.items()})


FILTERED, ALIASED = "filtered", "aliased"
"""A simulator's outputs for a `PeriodogramRecord`: behind an ideal anti-alias filter, and with none."""


@dataclass(frozen=True, eq=False)
class PeriodogramRecord(Record):
    """The expected periodogram of ``samples`` values of ``output``, ``dt`` apart, at ``bins / (samples * dt)`` Hz.

    Those that are not ``plain`` are of the tapered record, and far from any peak. Nothing leaks into them.
    """

    output: str
    dt: float
    samples: int
    bins: Array
    plain: Array

    @property
    def width(self) -> int:
        return 4 * len(self.bins)


def noise_floor(sigma: Expr, dt: float, values: Values) -> Array:
    """``[n or 1, 1]``: the density 2σ²dt of a sensor's white noise."""
    size = evaluate(sigma, values).reshape(-1, 1)
    return 2 * dt * np.where(size >= 0, size**2, np.nan)


@dataclass(frozen=True, eq=False)
class Deviances:
    """In place of each density S, on the floor of a sensor's ``sigma``: how far the ``measured`` I lie from it.

    That is the r for which ln S + I/S = ln I + 1 + r²/2. If ``summed``, only its rms over the lines is given.
    """

    measured: Array
    sigma: Expr
    summed: bool


@dataclass(frozen=True, eq=False)
class PeriodogramSimulator(Simulator):
    def giving(self, deviances: Deviances) -> "PeriodogramSimulator":
        raise NotImplementedError
