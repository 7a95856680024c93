"""The Fourier coefficients x of sensors that were recorded together: complex Gaussian, with the spectral matrix S.

With S = L·Lᴴ and e = L⁻¹x, log L = −Σ (ln Lᵢᵢ² + |eᵢ|²) over lines and sensors. So each sensor is a channel, which
holds what the sensors before it do not already tell.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hvf.arrays import Array, Values
from hvf.language.expressions import Expr, substitute_all
from hvf.likelihood.observations import Observation
from hvf.likelihood.observations.spectrum import Periodogram
from hvf.models.spectra import noise_floor

RAMP = 0.05
"""A record is faded in and out over this share of its length, which costs about 5% of its information."""
LEAK_REACH, LEAK_SHARE = 10, 0.039
"""That taper spreads this share of a line's power about evenly over so many lines on each side, and next to none
beyond."""


@dataclass(frozen=True, eq=False)
class CrossSpectrum(Observation):
    """``roots[rank, sensors, ordinates]`` are vectors x whose Σ x·xᴴ is the mean periodogram matrix of some lines.

    Where an ordinate is one line, the model is run on its neighbours too, for what they leak into it. ``places`` then
    says which of the model's frequencies are compared. ``sigmas`` is empty if the model includes the sensors' noise.
    """

    outputs: tuple[str, ...]
    roots: Array
    places: Array | None
    sigmas: tuple[Expr, ...]
    dt: float

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(sigma.names for sigma in self.sigmas))

    def bound(self, bindings: Mapping[str, Expr]) -> "CrossSpectrum":
        return replace(self, sigmas=tuple(substitute_all(self.sigmas, bindings)))

    def transforms(self, output: str) -> bool:
        return output in self.outputs

    def expected(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        """S by columns, each from the diagonal down: ``[n, sensors − j, ordinates]``."""
        factors = [outputs[name] for name in self.outputs]
        columns = []
        for j, factor in enumerate(factors):
            sources = np.flatnonzero(factor.any(axis=(0, 2))).max(initial=0) + 1  # the later ones add only zeros
            own = factor[:, :sources].conj()
            column = self._leaked(np.stack([(other[:, :sources] * own).sum(axis=1) for other in factors[j:]], axis=1))
            if self.sigmas:
                column[:, 0] += noise_floor(self.sigmas[j], self.dt, values)
            columns.append(column)
        return columns

    def _leaked(self, densities: Array) -> Array:
        if self.places is None:
            return densities
        from scipy.ndimage import uniform_filter1d

        spread = uniform_filter1d(densities, 2 * LEAK_REACH + 1, mode="nearest")
        return ((1 - LEAK_SHARE) * densities + LEAK_SHARE * spread).take(self.places, axis=2)

    def predict(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        """Per sensor, end to end: Sᵢᵢ, ln Lᵢᵢ², and the real and imaginary parts of eᵢ."""
        columns = self.expected(outputs, values)
        count = len(columns[0])
        lower: list[Array] = []
        errors: list[Array] = []
        predicted = []
        for j, column in enumerate(columns):
            own = column[:, 0].real.copy()
            error = np.repeat(self.roots[None, :, j], count, axis=0)
            for k in range(j):
                link = lower[k][:, j - k, None]
                column -= lower[k][:, j - k :] * link.conj()
                error -= link * errors[k]
            fresh = column[:, 0].real
            shrink = 1 / np.sqrt(fresh[:, None])
            lower.append(column * shrink)
            errors.append(error * shrink)
            flat = errors[j].reshape(count, -1)
            predicted.append(np.hstack([own, np.log(fresh), flat.real, flat.imag]))
        return predicted


def hermitian(columns: Sequence[Array]) -> Array:
    """``[ordinates, sensors, sensors]`` from the first set's columns."""
    size = len(columns)
    matrices = np.empty((columns[0].shape[2], size, size), dtype=complex)
    for j, column in enumerate(columns):
        matrices[:, j:, j], matrices[:, j, j:] = column[0].T, column[0].T.conj()
    return matrices


@dataclass(frozen=True, eq=False)
class JointPeriodogram(Periodogram):
    """One sensor's part of a `CrossSpectrum` of this ``rank``. ``measured`` is its own periodogram.

    A prediction of the measured values alone is that of a sensor which has nothing in common with the others.
    ``whole`` and ``kept`` tell the observation's ordinates from its own, if it is half a record.
    """

    rank: int = 1
    kept: range | None = None

    has_own_factor = True

    @property
    def width(self) -> int:
        return (2 + 2 * self.rank) * (self.whole or len(self))

    def _blocks(self, predicted: Array) -> Array:
        blocks = predicted.reshape(*predicted.shape[:-1], 2 + 2 * self.rank, -1)
        return blocks if self.kept is None else blocks[..., self.kept.start :: self.kept.step]

    def _stands_alone(self, predicted: Array) -> bool:
        return predicted.shape[-1] == len(self)

    def ratios(self, predicted: Array) -> Array:
        if self._stands_alone(predicted):
            return super().ratios(predicted)
        return np.sum(self._blocks(predicted)[..., 2:, :] ** 2, axis=-2)

    def log_densities(self, predicted: Array) -> Array:
        return np.log(predicted) if self._stands_alone(predicted) else self._blocks(predicted)[..., 1, :]

    def residuals(self, predicted: Array) -> Array:
        return self.measured - (predicted if self._stands_alone(predicted) else self._blocks(predicted)[..., 0, :])

    def features(self, predicted: Array, errors: Array, values: Values) -> Array:
        """The parts of eᵢ hold all the information on how sensors move together, and half of that on their power."""
        if self._stands_alone(predicted):
            return errors
        weights = np.sqrt(self.lines * np.array([0.5] + [2.0] * 2 * self.rank))
        return (self._blocks(predicted)[:, 1:] * weights[:, None]).reshape(len(predicted), -1)

    def scale_feature(self, jacobian: Array) -> Array:
        return np.zeros_like(jacobian)

    def half(self, first: int) -> Self:
        return replace(super().half(first), pick=slice(None), kept=range(first, len(self), 2))
