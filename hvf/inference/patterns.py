"""Tests of what a fitted model leaves over: its size against the noise, and any pattern in it."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.correlation import LAGS, independent_squares, smoothness, whiteness
from hvf.inference.distributions import special

LEVEL = 0.01
"""The share of true models that fail each test, over all the channels that take it."""
LEEWAY = 1.25
"""A stated sigma is seldom known to better than a fifth."""
LEAST_SAMPLES = 8
"""Fewer residuals than this show no pattern that chance could not."""
SUSPECT = 0.05
"""A pattern at this level counts if more records show one than chance allows."""
BANDS = 16
PEAK_LEVEL, PEAK_LEEWAY = 0.001, 1.5
"""A spectrum lacks a peak if some run of lines stands, at this level, over this many times the model."""
NARROWEST_PEAK = 2


def misses_noise(scores: Array, level: float = LEVEL) -> bool:
    """Whether errors that should be standard normal are too large: m²/1.25² > χ²(ν)/ν."""
    excess = np.mean(scores**2) / LEEWAY**2
    if not excess > 1:
        return False
    freedom = independent_squares(scores)
    return bool(excess > special().chdtri(freedom, level) / freedom)


def has_pattern(scores: Array, level: float, even: bool = True) -> bool:
    """By Ljung and Box's test. It has little power on few samples, so there it shares the level with Neyman's."""
    if len(scores) < LEAST_SAMPLES:
        return False
    if len(scores) >= 4 * LAGS:
        return whiteness(scores, even) < level
    return min(whiteness(scores, even), smoothness(scores)) < level / 2


def are_too_many(suspects: int, records: int) -> bool:
    """Whether so many records would hardly be `SUSPECT` by chance."""
    return suspects > 1 and bool(special().bdtrc(suspects - 1, records, SUSPECT) < LEVEL / 2)


def white_floor(residuals: Array) -> float:
    """The power of the white part: from the lower quartile of equal bands of their spectrum, which a pattern spares."""
    from scipy.fft import dct

    count = int(np.clip(len(residuals) // 4, 3, BANDS))
    bands = [band.mean() for band in np.array_split(dct(residuals, norm="ortho") ** 2, count)]
    lines = len(residuals) / count
    return float(np.quantile(bands, 0.25) * lines / special().chdtri(lines, 0.75))


def patterned_rms(residuals: Array, floor: float) -> float:
    return float(np.sqrt(max(np.mean(residuals**2) - floor, 0.0)))


def flatness(ratios: Array, lines: int = 1) -> float:
    """The p-value of Kolmogorov and Smirnov's test on the running sum of a periodogram over its model.

    Each ratio is the mean of so many ``lines``.
    """
    count = len(ratios) * lines - 1
    running = np.cumsum(ratios)[:-1] / ratios.sum()
    gap = np.abs(running - (lines * np.arange(1, len(ratios)) - 0.5) / count).max() + 0.5 / count
    return float(special().kolmogorov(gap * np.sqrt(count)))


@dataclass(frozen=True)
class Excess:
    """A run of spectral lines about ``line`` whose mean is ``ratio`` times the model's."""

    line: int
    ratio: float


def missed_peak(ratios: Array, lines: int = 1) -> Excess | None:
    """The run of lines that stands out most, if chance cannot explain it. The sum over w true lines is Gamma(w)."""
    total = np.concatenate([[0.0], np.cumsum(ratios)])
    narrowest = max(NARROWEST_PEAK // lines, 1)
    widths = narrowest << np.arange(int(np.log2(len(ratios) / narrowest)))
    found, least = None, PEAK_LEVEL
    for width in widths:
        sums = total[width:] - total[:-width]
        first = int(sums.argmax())
        tries = len(widths) * len(ratios) / width
        chance = tries * special().gammaincc(width * lines, sums[first] * lines / PEAK_LEEWAY)
        if chance < least:
            found, least = Excess(first + int(ratios[first : first + width].argmax()), sums[first] / width), chance
    return found
