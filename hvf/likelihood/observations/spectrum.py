"""The periodogram of an output whose input was not measured, under Whittle's likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference import patterns
from hvf.inference.distributions import Distribution, LogUniform, special
from hvf.inference.families import GAUSSIAN
from hvf.language.expressions import Expr, substitute
from hvf.likelihood.channel import Abscissa, Channel, Pattern
from hvf.likelihood.observations import Observation
from hvf.models.records import Record
from hvf.models.spectra import ALIASED, FILTERED, noise_floor


@dataclass(frozen=True, eq=False)
class Spectrum(Observation):
    """The model's expected periodogram on the floor of the sensor's noise.

    Few files say whether their recorder had an anti-alias filter, so each set is given whichever fits the
    ``measured`` ordinates better.
    """

    measured: Array
    sigma: Expr
    dt: float

    def predict(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        floor = noise_floor(self.sigma, self.dt, values)
        filtered, aliased = outputs[FILTERED] + floor, outputs[ALIASED] + floor
        gain = np.sum(np.log(aliased / filtered) + self.measured * (1 / aliased - 1 / filtered), axis=1)
        return [np.where(gain[:, None] > 0, filtered, aliased)]

    @property
    def names(self) -> frozenset[str]:
        return self.sigma.names

    def bound(self, bindings: Mapping[str, Expr]) -> "Spectrum":
        return replace(self, sigma=substitute(self.sigma, bindings))


@dataclass(frozen=True, eq=False)
class Periodogram(Channel):
    """Each ordinate I is the mean of ``lines`` exponentials about S, so log L = −lines·Σ (ln S + I/S)."""

    sequence: bool = True
    lines: int = 1

    kind = "spectrum"
    is_over_frequency = True
    noise_adds = False

    @property
    def noise_is_stated(self) -> bool:
        return False

    def ratios(self, predicted: Array) -> Array:
        """I/S, which has the mean 1 if the model is right."""
        return self.measured / predicted

    def log_densities(self, predicted: Array) -> Array:
        """ln S."""
        return np.log(predicted)

    def pattern(self, predicted: Array, scores: Array, record: Record, level: float) -> Pattern:
        """Its share is that of the error in amplitude, band by band, beyond each band's own scatter."""
        ratios, densities = self.ratios(predicted), np.exp(self.log_densities(predicted))
        if patterns.flatness(ratios, self.lines) >= level:
            return Pattern()
        error = 0.0
        for band in np.array_split(np.arange(len(self)), min(patterns.BANDS, len(self) // 4)):
            scatter = 0.25 / (len(band) * self.lines)
            error += densities[band].sum() * max((np.sqrt(ratios[band].mean()) - 1) ** 2 - scatter, 0.0)
        return Pattern(float(np.sqrt(error / self.measured.sum())))

    def missed_peak(self, predicted: Array) -> str | None:
        peak = patterns.missed_peak(self.ratios(predicted), self.lines)
        if peak is None:
            return None
        return f"a peak near {self.axis[peak.line]:.3g} Hz, where the data have {peak.ratio:.2g} times its power"

    def abscissa(self, record: Record) -> Abscissa:
        return Abscissa(self.axis, "Frequency (Hz)")

    @cached_property
    def flat(self) -> Distribution:
        """The rival is white noise, whose likeliest level is the mean."""
        return LogUniform(float(self.measured.mean()) / 10, float(self.measured.mean()) * 10)

    def whiten(self, predicted: Array, values: Values) -> tuple[Array, Array]:
        """The standard normal with the same tail probability as I/S, so that the Gaussian bounds hold as they are."""
        ratios = self.ratios(predicted)
        if self.lines == 1:
            errors = -special().ndtri_exp(-np.maximum(ratios, 1e-300))
        else:  # Wilson and Hilferty: the cube root of a gamma variable is all but normal
            errors = (np.cbrt(ratios) - 1 + 1 / (9 * self.lines)) * np.sqrt(9 * self.lines)
        log_likelihood = -self.lines * (self.log_densities(predicted) + ratios).sum(axis=1)
        return errors, log_likelihood - GAUSSIAN.total(errors, np.empty((1, 0)))
