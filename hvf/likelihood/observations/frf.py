"""Frequency response functions. A channel holds the real and the imaginary part of each line in turn."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference import patterns
from hvf.inference.correlation import whiteness
from hvf.inference.distributions import Distribution, Normal
from hvf.language.units import Unit
from hvf.likelihood.channel import Abscissa, Channel, Pattern
from hvf.likelihood.noise import Lags, as_complex, as_parts
from hvf.likelihood.observations import Observation
from hvf.models.records import Record

SCATTER_ORDER, SCATTER_LINES = 3, 65
"""Differences of this order leave little of a smooth FRF, and their median over so many lines passes over its peaks."""
LEAST_SCATTER = 1e-6
"""As a share of the FRF's median size. It keeps a scale for computed data, which have no noise."""
CLEAR_OF_NOISE = 10
"""A line that is this many times the scatter is well measured."""
CLEAR_OF_MISSES = 5
"""A peak that the model lacks stands this far over its residuals nearby."""
PEAK_RATIO = 3
"""A resonance stands this many times over the valleys beside it; a model under it by as much lacks it."""
QUARTER_TURNS = np.array([1.0, -1.0, -1.0, 1.0])
"""With these signs the parts are Re(e·iⁿ), a real sequence with the whole spectrum of the complex errors e.

Tests of real sequences then see all of their correlation, also that of one line's real part with the next one's
imaginary part, which is how a wrong resonance shows.
"""


def _running_sd(errors: Array) -> Array:
    """Of each part of complex errors, from the running median of their size, which is a Rayleigh variable."""
    from scipy.ndimage import median_filter

    return median_filter(np.abs(errors), min(SCATTER_LINES, len(errors)), mode="reflect") / np.sqrt(2 * np.log(2))


def scatter(values: Array) -> Array:
    """About the sd of each part's noise at each line, from how the complex ``values`` jump from line to line.

    Differences are blind to the FRF's own value, so weights that follow them favour no reading for being low.
    """
    from scipy.ndimage import uniform_filter1d

    least = LEAST_SCATTER * np.median(np.abs(values))
    order = min(SCATTER_ORDER, len(values) - 1)
    gain = np.linalg.norm(np.poly(np.ones(order)))
    jumps = np.diff(values, order) / gain
    logs, width = np.log(np.maximum(_running_sd(jumps), least)), min(SCATTER_LINES, len(jumps))
    return np.pad(np.exp(uniform_filter1d(logs, width, mode="reflect")), (order // 2, order - order // 2), "edge")


@dataclass(frozen=True, eq=False)
class Frf(Observation):
    """The model's ``output`` at the ``picks`` among the record's frequencies."""

    output: str
    picks: Array

    def predict(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        return [as_parts(outputs[self.output].take(self.picks, axis=1))]


@dataclass(frozen=True, eq=False)
class FrfChannel(Channel):
    """One output per unit of an input. ``axis`` and ``ordinal`` have each line twice."""

    sequence: bool = True
    pick: Any = field(default_factory=lambda: slice(None))

    kind = "frf"
    is_over_frequency = True
    is_signal = True

    @property
    def lines(self) -> Array:
        """In Hz."""
        return self.axis[::2]

    @cached_property
    def values(self) -> Array:
        """Complex."""
        return as_complex(self.measured)

    @cached_property
    def scatter(self) -> Array:
        return scatter(self.values)

    @cached_property
    def rms(self) -> float:
        """Of the FRF's size."""
        return float(np.sqrt(np.mean(np.abs(self.values) ** 2)))

    @cached_property
    def flat(self) -> Distribution:
        return Normal(0.0, 3 * float(np.median(np.abs(self.values))))

    def sigmas(self, listed: Array, unit: Unit | None) -> Array:
        """A line's sigma serves both its parts."""
        for_all_rows = self.source is not None and len(listed) == self.source[0]
        return super().sigmas(listed if for_all_rows else np.repeat(listed, 2), unit)

    def abscissa(self, record: Record) -> Abscissa:
        return Abscissa(self.axis, "Frequency (Hz)")

    def whiten(self, predicted: Array, values: Values) -> tuple[Array, Array]:
        errors, log_jacobian = super().whiten(predicted, values)
        errors *= self.signs
        return errors, log_jacobian

    @cached_property
    def signs(self) -> Array:
        """Those that `whiten` gives the errors."""
        return np.resize(QUARTER_TURNS, len(self))

    @cached_property
    def _lags(self) -> Lags | None:
        return Lags.of(self.ordinal, 2) if self.noise.correlated else None

    def half(self, first: int) -> Self:
        """Every other line."""
        pick = np.arange(len(self)).reshape(-1, 2)[first::2].ravel()
        measured, axis, ordinal = self.measured[pick], self.axis[pick], self.ordinal[pick]
        return replace(self, measured=measured, axis=axis, ordinal=ordinal, noise=self.noise.at(pick), pick=pick)

    def pattern(self, predicted: Array, scores: Array, record: Record, level: float) -> Pattern | None:
        """The larger of two shares. One is of the whole FRF, as of an impulse response, and the peaks decide it.

        The other takes each line's error against the size there, so that weak modes and valleys count too.
        """
        if len(self) < patterns.LEAST_SAMPLES:
            return None
        if whiteness(scores, even=False) >= level:
            return Pattern()
        power = (np.abs(self.values) ** 2 + np.abs(as_complex(predicted)) ** 2) / 2
        sizes = np.repeat(np.sqrt(power + (CLEAR_OF_NOISE * self._noise_floor(predicted)) ** 2), 2)
        residuals = self.residuals(predicted) * self.signs
        floor = patterns.white_floor(residuals / sizes)
        by_line = patterns.patterned_rms(residuals / sizes, floor) / np.sqrt(np.mean((self.measured / sizes) ** 2))
        plain_floor = floor * float(np.mean(sizes**2))
        return Pattern(max(float(by_line), patterns.patterned_rms(residuals, plain_floor) / self.size), plain_floor)

    def _misses(self, predicted: Array) -> Array:
        """The usual size of each part's residual about each line."""
        return _running_sd(self.values - as_complex(predicted))

    def _noise_floor(self, predicted: Array) -> Array:
        """A window makes noise smooth, which the `scatter` misses. But no model's residuals get under it anywhere."""
        return np.maximum(self.scatter, self._misses(predicted).min())

    def missed_peak(self, predicted: Array) -> str | None:
        """A narrow resonance is too few lines to count in the `pattern`. It takes two, as one may be the mains' hum."""
        measured, model = np.abs(self.values), np.abs(as_complex(predicted))
        least = np.maximum(CLEAR_OF_NOISE * self._noise_floor(predicted), CLEAR_OF_MISSES * self._misses(predicted))
        lacking = (measured > PEAK_RATIO * model) & (measured - model > least)
        missed = [k for k in self._resonances if lacking[k] and (lacking[k - 1] or lacking[k + 1])]
        if not missed:
            return None
        worst = max(missed, key=lambda k: measured[k] / (model[k] + self.scatter[k]))
        return f"a resonance near {self.lines[worst]:.4g} Hz, where the data are over {PEAK_RATIO} times its size"

    @cached_property
    def _resonances(self) -> Array:
        from scipy.signal import find_peaks

        return find_peaks(np.log(np.abs(self.values) + self.scatter), prominence=np.log(PEAK_RATIO))[0]
