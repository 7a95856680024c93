"""Filters and transforms of signals ``[..., N]``. One object serves a measurement and its prediction alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from hvf.arrays import Array
from hvf.kernel import Filter
from hvf.kernel.filtering import filtered, transposed
from hvf.language.expressions import ONE, Expr, derivative, evaluate

FILTER_ORDER = 4
FILTER_SAMPLES = 32
"""The fewest samples that a filter takes."""


@dataclass(frozen=True, eq=False)
class Conditioning:
    """Applied in the order of the fields. ``band`` is in Hz, with None for an open side; ``transform`` names ``x``.

    With ``replicates``, each time comes that often, and each of the interleaved signals is filtered by itself.
    """

    time: Array
    remove: Literal["mean", "trend"] | None = None
    band: tuple[float | None, float | None] | None = None
    derivative: int = 0
    transform: Expr | None = None
    replicates: int = 1

    @property
    def joins_samples(self) -> bool:
        """Whether a sample's result depends on other samples."""
        return bool(self.remove or self.band or self.derivative)

    @property
    def is_compiled(self) -> bool:
        """Whether `removed` and `filter` are all that it does."""
        return not self.derivative and self.transform is None and self.replicates == 1

    @cached_property
    def removed(self) -> Array | None:
        """Orthonormal rows: a constant, and for a trend a ramp."""
        if not self.remove:
            return None
        rows = [np.ones(len(self.time))]
        if self.remove == "trend" and self.time[-1] > self.time[0]:
            rows.append(self.time - self.time.mean())
        return np.array([row / np.linalg.norm(row) for row in rows])

    @cached_property
    def filter(self) -> Filter | None:
        if self.band is None:
            return None
        from scipy.signal import butter, sosfilt_zi

        low, high = self.band
        kind = "lowpass" if low is None else "highpass" if high is None else "bandpass"
        rate = (len(self.time) // self.replicates - 1) / (self.time[-1] - self.time[0])
        sections = butter(FILTER_ORDER, self.band if low and high else low or high, kind, fs=rate, output="sos")
        return Filter(sections, sosfilt_zi(sections), pad=3 * (2 * len(sections) + 1))

    def __call__(self, signal: Array) -> Array:
        signal = self._linear(signal)
        return signal if self.transform is None else evaluate(self.transform, {"x": signal})

    def pulled_back(self, signal: Array, slopes: Array) -> Array:
        """From some quantity's slopes in the conditioned ``signal``, its slopes in that signal itself."""
        assert not self.derivative  # a model gives a derivative itself
        if self.transform is not None:
            rate = evaluate(derivative(self.transform, {"x": ONE}), {"x": self._linear(signal)})
            slopes = np.where(slopes == 0, 0.0, slopes * rate)
        if self.filter:
            slopes = self._together(transposed(self.filter, self._apart(slopes)), slopes.shape)
        return self._without_trend(slopes)

    def _linear(self, signal: Array) -> Array:
        signal = self._without_trend(signal)
        if not (self.band or self.derivative):
            return signal
        apart = filtered(self.filter, self._apart(signal)) if self.filter else self._apart(signal)
        for _ in range(self.derivative):
            apart = np.gradient(apart, self.time[:: self.replicates], axis=-1, edge_order=2)
        return self._together(apart, signal.shape)

    def _without_trend(self, signal: Array) -> Array:
        if self.removed is None:
            return signal
        signal = signal - signal.mean(axis=-1, keepdims=True)  # which leaves exactly nothing of a constant
        for ramp in self.removed[1:]:
            signal = signal - np.einsum("...j,j->...", signal, ramp)[..., None] * ramp
        return signal

    def _apart(self, signal: Array) -> Array:
        """A row for each replicate of each signal."""
        samples = len(self.time) // self.replicates
        return signal.reshape(-1, samples, self.replicates).swapaxes(1, 2).reshape(-1, samples)

    def _together(self, apart: Array, shape: tuple[int, ...]) -> Array:
        return apart.reshape(-1, self.replicates, apart.shape[1]).swapaxes(1, 2).reshape(shape)


def scattered(slopes: Array, picks: Array, length: int) -> Array:
    """The transpose of picking: ``[n, length]``, where those of ``slopes[n, M]`` that share a pick add up."""
    places = np.arange(len(slopes))[:, None] * length + picks
    return np.bincount(places.ravel(), slopes.ravel(), len(slopes) * length).reshape(-1, length)


def bridged(time: Array, signal: Array, present: Array) -> Array:
    """The signal with straight lines across the samples that are not present."""
    if present.all():
        return signal
    left, right, share = _bridges(time, present)
    return np.where(present, signal, signal[..., left] * (1 - share) + signal[..., right] * share)


def transposed_bridges(time: Array, slopes: Array, present: Array) -> Array:
    left, right, share = _bridges(time, present)
    return scattered(slopes * (1 - share), left, len(time)) + scattered(slopes * share, right, len(time))


def _bridges(time: Array, present: Array) -> tuple[Array, Array, Array]:
    """For each sample, the present ones on either side, and how far along it lies between them."""
    known = np.flatnonzero(present)
    place = np.interp(time, time[known], np.arange(len(known)))
    left = place.astype(int)
    return known[left], known[np.minimum(left + 1, len(known) - 1)], place - left


def resampled(time: Array, signals: Array, wanted: Array) -> Array:
    """Each row of ``signals[n, N]`` at its times ``wanted[n, M]``, by local cubics, and held at the ends."""
    wanted = np.clip(wanted, time[0], time[-1])
    first = np.clip(np.searchsorted(time, wanted) - 2, 0, len(time) - 4)
    result = np.zeros((len(signals), wanted.shape[1]))
    for k in range(4):
        term = np.take_along_axis(signals, first + k, axis=1)
        for other in sorted({0, 1, 2, 3} - {k}):
            term = term * (wanted - time[first + other]) / (time[first + k] - time[first + other])
        result += term
    return result
