"""Whether residuals are white, and how many independent ones they are worth."""

import numpy as np

from hvf.arrays import Array
from hvf.inference.distributions import special

LAGS = 20
ROUNDING = 0.02
"""Residuals under this share of the noise are rounding and the time step's error, whose pattern says nothing."""
CLEARLY_CORRELATED = 0.001
"""Residuals whose `whiteness` is under this are not taken for white in the correlation factor."""
QUIET = 1.5
"""A window of squared autocorrelations is sampling noise if it is under this many times its expectation."""


def autocorrelation(residuals: Array) -> Array:
    """At lags 0 to N − 1, about the mean."""
    size = 1 << (2 * len(residuals) - 1).bit_length()
    power = np.abs(np.fft.rfft(residuals - residuals.mean(), size)) ** 2
    covariance = np.fft.irfft(power, size)[: len(residuals)]
    return covariance / (covariance[0] or 1.0)


def is_negligible(whitened: Array) -> bool:
    return bool(np.mean(whitened**2) < max(1 / len(whitened), ROUNDING**2))


def whiteness(whitened: Array, even: bool = True) -> float:
    """The p-value of the Ljung-Box test, about zero, over 20 lags or a quarter of the samples.

    Unless their size is ``even`` along the sequence, each lag is scaled by its own products, so that a loud stretch
    does not pass for correlation.
    """
    count = len(whitened)
    lags = np.arange(1, min(LAGS, count // 4) + 1)
    if not lags.size or is_negligible(whitened):
        return 1.0
    squared = whitened**2
    products = np.array([whitened[lag:] @ whitened[:-lag] for lag in lags])
    if even:
        variances = squared.sum() ** 2 * (count - lags) / (count * (count + 2))
    else:
        variances = np.array([squared[lag:] @ squared[:-lag] for lag in lags]) + 1e-300
    return float(special().chdtrc(len(lags), np.sum(products**2 / variances)))


def smoothness(whitened: Array) -> float:
    """The p-value of Neyman's smooth test: whether a polynomial takes more of them than chance would give it.

    Of N white errors' sum of squares, k terms take a share that is Beta(k/2, (N − k)/2). k is 2, 4, 8, ... up to N/2.
    """
    count = len(whitened)
    if is_negligible(whitened):
        return 1.0
    terms = 2 << np.arange(int(np.log2(count / 2)))
    basis = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, count), terms[-1] - 1))[0]
    taken = np.cumsum((whitened @ basis) ** 2)[terms - 1] / (whitened @ whitened)
    return float(len(terms) * special().betainc((count - terms) / 2, terms / 2, np.clip(1 - taken, 0, 1)).min())


def independent_squares(whitened: Array) -> float:
    """The degrees of freedom of their mean square: N / (1 + 2Σρₖ²), summed until ρ has died into sampling noise."""
    count = len(whitened)
    if count <= LAGS:
        return float(count)
    # Past lag k, sampling alone gives ρ² the mean τₖ/N (Bartlett). A whole window must be that quiet, since an
    # oscillating ρ passes through zero long before it dies.
    total = np.concatenate([[0.0], np.cumsum(autocorrelation(whitened)[1:] ** 2)])
    window = min(LAGS, count // 4)
    factor = 1 + 2 * total[:-window]
    quiet = (total[window:] - total[:-window]) / window <= QUIET * factor / count
    quiet[min(count // 2, len(quiet) - 1)] = True
    return float(count / factor[np.argmax(quiet)])
