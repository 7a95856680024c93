"""From the samples ``[N, sensors]`` of a steady record to the lines of its spectrum that are compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hvf.arrays import Array
from hvf.likelihood.observations.cross_spectrum import LEAK_REACH, RAMP

DRIFT_CYCLES = 4
"""The drift is a spline whose knots are this many cycles of the lowest line apart, so it takes nothing of the band."""
SLIGHT_DRIFT = 0.03
"""A drift with this share of the band's variance leaks into it far less than the band's own modes do."""
TONE_SEARCH, TONE_NEIGHBOURS, LEAST_TONE_REACH = 0.01, 100, 3
"""A tone is sought within this share of its stated frequency, and set against so many lines on each side."""
FILTER_EDGE, FILTER_DROP = 0.8, 10.0
"""Anti-alias filters pass up to about this share of half the sampling rate. One shows as a drop of this much."""
FAR = 4 * LEAK_REACH
"""From so many lines away, a tapered record leaks under 0.5% of what a plain one does."""
SLIGHT_LEAK, CLEAR_LEAK = 0.02, 1.5
"""Far leakage under this share of a line is harmless. So is any that moves all lines by under so many sd."""
STEADY_BLOCKS, CLEAR_CHANGE = 4, 36.0
"""Lines are pooled only if no run of so many pools differs from the next by this χ², which is six sd."""


def without_drift(samples: Array, bins: Array) -> Array:
    """For the lines at ``bins``. A record that does not drift is left as it is, but for its mean."""
    from scipy.interpolate import make_lsq_spline

    pieces = int(bins[0]) // DRIFT_CYCLES
    degree = 3 if pieces else 1
    time = np.linspace(0, 1, len(samples))
    knots = np.pad(np.linspace(0, 1, max(pieces, 1) + 1), degree, "edge")
    centred = samples - samples.mean(axis=0)
    drift = make_lsq_spline(time, centred, knots, degree)(time)
    in_band = 2 * np.sum(np.abs(np.fft.rfft(centred - drift, axis=0)[bins] / len(samples)) ** 2, axis=0)
    return centred - drift if (drift.var(axis=0) > SLIGHT_DRIFT * in_band).any() else centred


def coefficients(samples: Array, dt: float, tapered: bool) -> Array:
    """``[N/2 + 1, sensors]``, scaled so that |x|² is the one-sided periodogram per Hz."""
    count = len(samples)
    window = np.ones(count)
    if tapered:
        inward = np.minimum(np.arange(count) + 0.5, np.arange(count)[::-1] + 0.5) / count
        window = np.sin(0.5 * np.pi * np.minimum(inward / RAMP, 1)) ** 2
    return np.fft.rfft(samples * window[:, None], axis=0) * np.sqrt(2 * dt / np.sum(window**2))


def flooded(power: Array, bins: Array, samples: int) -> Array:
    """Which ``bins`` of the plain periodogram would hold too much leakage from far peaks, by the tapered ``power``.

    Such leakage comes from the jump between the record's ends. That is one random number, so however well its mean is
    predicted, all those lines err together.
    """
    lines = np.arange(samples)
    distances = np.minimum(lines, samples - lines)
    both_sides, is_far = power[distances], distances > FAR
    reaching = is_far / (2 * (samples * np.sin(np.pi * np.maximum(distances, 1) / samples)) ** 2)
    leaked = np.fft.irfft(np.fft.rfft(both_sides) * np.fft.rfft(reaching), samples)[bins]
    near = np.convolve(np.pad(both_sides, FAR, "wrap"), np.ones(2 * FAR + 1), "valid")[bins] / (2 * FAR + 1)
    shares = leaked / (leaked + near)
    return (shares > SLIGHT_LEAK) & (np.linalg.norm(shares) > CLEAR_LEAK)


def tone_lines(values: Array, line: float) -> range:
    """The lines that a tone near this one leaks into, by its height in the tapered ``values[lines, sensors]``.

    That is over the quietest mix of the sensors, which the joint likelihood sees too.
    """
    around = values[max(int(line) - TONE_NEIGHBOURS, 0) : int(line) + TONE_NEIGHBOURS]
    scales = np.median(np.abs(around), axis=0)
    parts = np.array_split(around / scales, max(len(around) // (TONE_NEIGHBOURS // 4 + 3 * len(scales)), 1))
    quietest = min(np.linalg.svd(part, compute_uv=False)[-1] ** 2 / len(part) for part in parts)
    search = max(TONE_SEARCH * line, 1)
    first = max(int(line - search), 0)
    heights = np.sum(np.abs(values[first : int(line + search) + 2] / scales) ** 2, axis=1) / quietest
    # Its skirt falls as the square of the distance, and beyond the taper's reach as the sixth power.
    reach = min(heights.max() ** (1 / 2), (heights.max() * LEAK_REACH**4) ** (1 / 6))
    centre, reach = first + int(heights.argmax()), max(round(reach), LEAST_TONE_REACH)
    return range(centre - reach, centre + reach + 1)


def rolls_off(power: Array) -> bool:
    """Whether every sensor's ``power`` ends far under all that it has just below the edge of a filter."""
    parts = np.array([part.mean(axis=0) for part in np.array_split(power[1:], min(20, len(power) - 1))])
    edge = int(FILTER_EDGE * len(parts))
    return bool((FILTER_DROP * parts[-1] < parts[edge * 3 // 4 : edge].min(axis=0)).all())


@dataclass(frozen=True, eq=False)
class Ordinates:
    """Each pools so many ``lines``, about its own in ``centres``. ``roots`` are those of a `CrossSpectrum`."""

    centres: Array
    lines: int
    roots: Array

    @cached_property
    def power(self) -> Array:
        """``[sensors, ordinates]``."""
        return np.sum(np.abs(self.roots) ** 2, axis=0)

    @cached_property
    def matrices(self) -> Array:
        """The mean periodogram matrices, ``[ordinates, sensors, sensors]``."""
        return np.einsum("rik,rjk->kij", self.roots, self.roots.conj())


@dataclass(frozen=True, eq=False)
class Lines:
    """The ``values[lines, sensors]`` at the ``bins`` that are compared, of a record of so many ``samples``."""

    bins: Array
    values: Array
    samples: int
    dt: float

    @property
    def spacing(self) -> float:
        """In Hz."""
        return 1 / (self.samples * self.dt)

    @cached_property
    def runs(self) -> list[Array]:
        """The indices of each stretch of neighbouring lines."""
        return np.split(np.arange(len(self.bins)), np.flatnonzero(np.diff(self.bins) > 1) + 1)

    @cached_property
    def with_neighbours(self) -> Array:
        """The bins, and those that leak into them."""
        near = np.unique(self.bins[:, None] + np.arange(-LEAK_REACH, LEAK_REACH + 1))
        return near[(near > 0) & (near <= self.samples // 2)]

    def pooled(self, lines: int) -> Ordinates:
        """What is left over at the top of each run is dropped."""
        groups = np.vstack([run[: len(run) // lines * lines].reshape(-1, lines) for run in self.runs])
        vectors = self.values[groups] / np.sqrt(lines)
        if lines > self.values.shape[1]:
            vectors = np.linalg.qr(vectors, mode="r")
        return Ordinates(self.bins[groups].mean(axis=1), lines, np.ascontiguousarray(vectors.transpose(1, 2, 0)))

    def is_smooth_over(self, lines: int) -> bool:
        """Whether pools of so many lines would hide nothing that the periodograms show."""
        width = STEADY_BLOCKS * lines
        for run in self.runs:
            if len(run) < 2 * width:
                return False
            total = np.cumsum(np.abs(self.values[run]) ** 2, axis=0)
            sums = total[width:] - total[:-width]
            before, after = sums[:-width], sums[width:]
            if (-2 * width * np.log(4 * before * after / (before + after) ** 2) > CLEAR_CHANGE).any():
                return False
        return True
