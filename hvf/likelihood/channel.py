"""A channel: measured values with their noise model. Each kind of observation has its own subclass."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference.distributions import Distribution
from hvf.language.expressions import Expr
from hvf.language.units import Dimension, Unit
from hvf.likelihood.noise import Lags, Noise
from hvf.models import Simulator
from hvf.models.records import Record


@dataclass(frozen=True, eq=False)
class Abscissa:
    """What a channel is drawn against."""

    values: Array
    title: str


@dataclass(frozen=True)
class Pattern:
    """The structured error as a ``share`` of the signal, which is 0 for none; and the power of the white rest."""

    share: float = 0.0
    floor: float = 0.0


@dataclass(frozen=True, eq=False)
class Channel:
    """``axis`` is each value's time, row or frequency, and ``ordinal`` its count in samples, gaps included.

    ``sequence`` says that their order is that of time, of loading or of frequency, so that correlation along it has a
    meaning. ``missing`` counts the samples left out as gaps. ``source`` is how many values the signal had as it was
    read, and which of them these are. Half a channel is a ``pick`` of the ``whole`` number that its observation gives.
    """

    record: str
    name: str
    measured: Array
    axis: Array
    ordinal: Array
    noise: Noise = field(default_factory=Noise)
    unit: Unit | None = None
    sequence: bool = False
    missing: int = 0
    source: tuple[int, Array] | None = None
    pick: slice = field(default_factory=lambda: slice(None))
    whole: int = 0

    kind: ClassVar[str]
    """Under this name the report stores it, and finds its figure."""
    is_signal: ClassVar[bool] = False
    """Whether its values are one sensor's samples of the output of that name."""
    is_table: ClassVar[bool] = False
    """Whether its values are a flattened table, as a sigma for each then is."""
    is_over_frequency: ClassVar[bool] = False
    """Whether its values are the lines of a spectrum or an FRF."""
    takes_percent: ClassVar[bool] = False
    """Whether a bare percentage is a clear sigma for it."""
    may_be_thinned: ClassVar[bool] = True
    """Whether a figure may leave out some of its values."""
    has_own_factor: ClassVar[bool] = False
    """True where its errors' slopes are not its likelihood's, so that no correlation factor can rest on them."""
    noise_adds: ClassVar[bool] = True
    """False where the scatter is a multiple of the prediction."""

    def __len__(self) -> int:
        return len(self.measured)

    @property
    def readings(self) -> tuple[str, str, Array, Array, Array]:
        """The arguments for another kind of channel with the same values."""
        return self.record, self.name, self.measured, self.axis, self.ordinal

    @property
    def width(self) -> int:
        """The numbers that its observation predicts. The first are the counterparts of the measured values."""
        return len(self)

    @cached_property
    def rms(self) -> float:
        """Of the measured values, about their mean."""
        return float(self.measured.std())

    @cached_property
    def size(self) -> float:
        """Of the signal."""
        return float(np.sqrt(np.mean(self.measured**2)))

    @cached_property
    def flat(self) -> Distribution | None:
        """Where the constant lies that best fits these values; None if a constant is no rival, as for modes."""
        return None

    def bound(self, bindings: Mapping[str, Expr], simulator: Simulator) -> Self:
        """As one class sees it."""
        return replace(self, noise=self.noise.bound(bindings))

    def is_steady(self, predicted: Array) -> bool:
        """Whether these are repeated readings of one value, which is all that the model predicts."""
        return False

    def size_under(self, predicted: Array) -> float:
        """What one model's residuals are a share of."""
        return float(np.abs(self.measured.mean())) if self.is_steady(predicted) else self.size

    def bare_scales(self) -> Array | None:
        """What one sigma with no unit is a share of at each value, where the values' own scale is arbitrary."""
        return None

    def sigma_factor(self, unit: Unit) -> float:
        """What takes a sigma in this unit to that of the measured values."""
        return unit.factor

    def sigma_dimension(self, unit: Unit | None) -> Dimension | None:
        """What a list of sigmas in this unit must be."""
        return self.unit and self.unit.dimension

    def sigmas(self, listed: Array, unit: Unit | None) -> Array:
        """From a list in the study, which may be for all the rows that were read."""
        if self.source is not None and len(listed) == self.source[0]:
            listed = listed[self.source[1]]
        return listed * (self.sigma_factor(unit) if unit else 1.0)

    def abscissa(self, record: Record) -> Abscissa:
        return Abscissa(np.arange(1.0, len(self) + 1), "Sample")

    def whiten(self, predicted: Array, values: Values) -> tuple[Array, Array]:
        """Errors ``[n, N]`` that are independent and of unit scale, and the log Jacobian of making them so."""
        return self.noise.whiten(self.measured, predicted, values, self._lags)

    def density(self, errors: Array, values: Values) -> Array:
        """The log density ``[n]`` of whitened errors."""
        return self.noise.family.total(errors, self.noise.shape_of(values))

    def features(self, predicted: Array, errors: Array, values: Values) -> Array:
        """``[n, at most width]``, whose slopes J give the Fisher information as JᵀJ."""
        return self.noise.family.soften(errors, self.noise.shape_of(values))

    def scale_feature(self, jacobian: Array) -> Array:
        """``[n]``: what the size of its noise adds to the `features`."""
        return jacobian / np.sqrt(len(self))

    def normal_scores(self, predicted: Array, values: Values) -> Array:
        """Errors ``[n, N]`` that are independent and standard normal if the model and the noise are right."""
        return self.noise.family.normal_scores(self.whiten(predicted, values)[0], self.noise.shape_of(values))

    def by_line(self, scores: Array) -> Array:
        """One model's scores as a real or complex value of mean square 1 per line, if it `has_own_factor`."""
        return scores

    def residuals(self, predicted: Array) -> Array:
        """Measured less predicted. A clipped reading has none where the model too is beyond the limit."""
        residuals = self.measured - predicted
        return np.where(residuals * self.noise.beyond(self.measured) < 0, 0.0, residuals)

    @property
    def noise_is_stated(self) -> bool:
        """Whether the study says how large its errors should be."""
        return not self.noise.inferred

    def pattern(self, predicted: Array, scores: Array, record: Record, level: float) -> Pattern | None:
        """What one model leaves that noise would not, tested at this level. None if its values cannot show that."""
        return None

    def missed_peak(self, predicted: Array) -> str | None:
        """In words, a peak in the data that one model lacks."""
        return None

    @cached_property
    def _lags(self) -> Lags | None:
        return Lags.of(self.ordinal) if self.noise.correlated else None

    def half(self, first: int) -> Self:
        """Every other value, from index ``first``: 0 gives the paper's odd samples and 1 its even ones."""
        pick = slice(first, None, 2)
        measured, axis, ordinal = self.measured[pick], self.axis[pick], self.ordinal[pick]
        half = replace(self, measured=measured, axis=axis, ordinal=ordinal, noise=self.noise.at(pick))
        return replace(half, pick=pick, whole=len(self))
