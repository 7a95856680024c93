"""A test as a model sees it: the inputs that drove it, and what is wanted of the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from hvf.arrays import Array
from hvf.expressions import Expr
from hvf.units import Unit

Use = Literal["fit", "holdout", "predict"]
Interpolation = Literal["linear", "cubic", "hold"]

FREQUENCIES, SHAPES = "frequencies", "shapes"
"""A simulator's outputs for a record of modes: ``[n, modes]`` in Hz, rising, and ``[n, modes, sensors]``."""


@dataclass(frozen=True, eq=False)
class Signal:
    """Samples in SI units. A fixed delay is already in ``time``; ``delay`` is one that depends on parameters.

    ``assumed`` marks a sampled signal whose interpolation the study left to the default.
    """

    time: Array
    values: Array
    unit: Unit | None = None
    interpolation: Interpolation = "linear"
    delay: Expr | None = None
    assumed: bool = False


@dataclass(frozen=True)
class WantedModes:
    """The lowest ``count`` elastic modes at the ``sensors``, or all that a model has if it has ``least`` or more.

    ``lowest`` is the lowest measured frequency in Hz, which helps to tell a rigid-body mode from a soft one.
    """

    count: int
    least: int
    sensors: tuple[str, ...]
    lowest: float


@dataclass(frozen=True, eq=False)
class WantedSpectrum:
    """The expected periodogram of ``samples`` values ``dt`` apart, at the frequencies ``bins / (samples * dt)``."""

    dt: float
    samples: int
    bins: Array


@dataclass(frozen=True, eq=False)
class Record:
    """It wants outputs at ``times``, or ``modes``, or the ``spectra`` of outputs: only one of the three.

    ``start`` is when the simulation starts. Where ``timed`` is false, times are row numbers from 0.
    """

    name: str
    use: Use
    inputs: Mapping[str, Signal]
    times: Mapping[str, Array]
    start: float = 0.0
    timed: bool = True
    modes: WantedModes | None = None
    spectra: Mapping[str, WantedSpectrum] = field(default_factory=dict)

    def smoothed(self) -> "Record":
        """The same record with cubic interpolation wherever linear was assumed."""
        cubic = {n: replace(s, interpolation="cubic") for n, s in self.inputs.items() if s.assumed}
        return replace(self, inputs={**self.inputs, **cubic})
