"""How much certainty a white likelihood invents when the residuals are correlated."""

import numpy as np

from hvf.arrays import Array
from hvf.inference.priors import special

LAGS = 20
LEVEL = 0.001


def autocorrelation(residuals: Array) -> Array:
    """At lags 0 to N − 1, about the mean."""
    size = 1 << (2 * len(residuals) - 1).bit_length()
    power = np.abs(np.fft.rfft(residuals - residuals.mean(), size)) ** 2
    covariance = np.fft.irfft(power, size)[: len(residuals)]
    return covariance / (covariance[0] or 1.0)


def correlation_factor(whitened: Array) -> float:
    """τ = 1 + 2Σρₖ² if the Ljung-Box test finds clear correlation, and otherwise exactly 1."""
    count = len(whitened)
    # All that is left of noise-free data is rounding and the time step's error, whose pattern says nothing.
    if count <= LAGS or whitened.var() < max(1 / count, 0.02**2):
        return 1.0
    squared = autocorrelation(whitened)[1:] ** 2
    ljung_box = count * (count + 2) * np.sum(squared[:LAGS] / (count - np.arange(1, LAGS + 1)))
    if special().chdtrc(LAGS, ljung_box) >= LEVEL:
        return 1.0
    # Past lag k, sampling alone gives ρ² the mean τₖ/N (Bartlett). A whole window must be that quiet, since an
    # oscillating ρ passes through zero long before it dies.
    total = np.concatenate([[0.0], np.cumsum(squared)])
    window = min(LAGS, count // 4)
    factor = 1 + 2 * total[:-window]
    quiet = (total[window:] - total[:-window]) / window <= 1.5 * factor / count
    quiet[0] = False
    quiet[min(count // 2, len(quiet) - 1)] = True
    return float(f"{factor[np.argmax(quiet)]:.3g}")
