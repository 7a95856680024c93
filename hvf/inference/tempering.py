"""The correlation factor τ: by how much a white likelihood overstates what a record says of the parameters.

It looks only at errors that lie where the parameters act. Errors are ``[N, C]`` for a record's C channels, and slopes
``[N, C, d]`` are theirs in the standard normal coordinates. *Lines* are those of the cosine transform along N.
"""

import numpy as np

from hvf.arrays import Array

SMOOTHING = 3
"""The sd, in lines, of the Gaussian window over which the errors' spectrum is averaged."""
OFFSETS = np.arange(-4 * SMOOTHING, 4 * SMOOTHING + 1)
WINDOW = np.exp(-0.5 * (OFFSETS / SMOOTHING) ** 2)
WINDOW /= WINDOW.sum()
LEAST_FREEDOM = 0.1
"""A fit can take nearly all the error out of a line. Its spectrum is then raised tenfold at most."""
BLOCKS = 8
BLOCK_NUMBERS = 1 << 18
"""Lines are taken in runs whose cross-spectra fit a core's cache."""
WHITE_TRIALS, WHITE_QUANTILE, WHITE_LINES = 300, 0.99, 200
"""White errors are tried this often to find how high their τ can be, on the lines where the parameters act most."""


def excess_variance(errors: Array) -> float:
    """s²: the mean square of one channel's errors, if it is clearly over 1."""
    found = float(np.mean(errors**2))
    return found if found > 1 + 2 * np.sqrt(2 / len(errors)) else 1.0


def lines_of(samples: Array) -> Array:
    from scipy.fft import dct

    return dct(samples, axis=0, norm="ortho")


def information(slopes: Array) -> Array:
    """H = ΣAᵀA + I, which is the same for samples and for lines."""
    flat = slopes.reshape(slopes.shape[0] * slopes.shape[1], -1)
    return flat.T @ flat + np.eye(flat.shape[1])


def leverages(slope_lines: Array, whole: Array) -> Array:
    """Per line, the share of its error that the fit takes out. ``whole`` is the information in all records."""
    return np.minimum(np.einsum("kci,kci->k", slope_lines @ np.linalg.inv(whole), slope_lines), 1.0)


def _neighbours(lines: Array, count: int) -> Array:
    """``[offsets, lines]``, reflected at the ends."""
    places = lines + OFFSETS[:, None]
    places = np.where(places < 0, -1 - places, places)
    return np.where(places >= count, 2 * count - 1 - places, places)


def _scatter(error_lines: Array, slope_lines: Array, leverage: Array, neighbours: Array) -> Array:
    """ΣAₖᵀSₖAₖ, where Sₖ is the errors' cross-spectrum, smoothed over ``neighbours`` and restored for the fit."""
    freedom = np.maximum(WINDOW @ (1 - leverage[neighbours]), LEAST_FREEDOM)
    total = np.zeros((slope_lines.shape[2],) * 2)
    size = max(1, BLOCK_NUMBERS // (error_lines.shape[1] * max(error_lines.shape[1], len(WINDOW))))
    for first in range(0, len(freedom), size):
        lines = slice(first, first + size)
        near, slopes = error_lines[neighbours[:, lines].T], slope_lines[lines]
        spectra = (near.swapaxes(1, 2) * WINDOW) @ near / freedom[lines, None, None]
        total += np.tensordot(slopes, spectra @ slopes, axes=((0, 1), (0, 1)))
    return total


def _worst_ratio(matrix: Array, against: Array) -> float:
    """The largest generalised eigenvalue."""
    whitener = np.linalg.inv(np.linalg.cholesky(against))
    return float(np.linalg.eigvalsh(whitener @ matrix @ whitener.T)[-1])


def spectral_factor(error_lines: Array, slope_lines: Array, leverage: Array) -> float:
    """τₛ: the true variance over the claimed one, for the mix of parameters in which that is largest."""
    count, _, dimension = slope_lines.shape
    scatter = _scatter(error_lines, slope_lines, leverage, _neighbours(np.arange(count), count))
    return _worst_ratio(scatter + np.eye(dimension), information(slope_lines))


def white_limit(slope_lines: Array, leverage: Array, rng: np.random.Generator) -> float:
    """The τₛ that white errors pass once in a hundred times."""
    count, channels, _ = slope_lines.shape
    whole = information(slope_lines)
    chosen = np.argsort(-leverages(slope_lines, whole), kind="stable")[:WHITE_LINES]
    used, neighbours = np.unique(_neighbours(chosen, count), return_inverse=True)
    neighbours = neighbours.reshape(len(OFFSETS), -1)
    others = whole - information(slope_lines[chosen]) + np.eye(len(whole))
    left = np.sqrt(1 - leverage[used, None])
    factors = []
    for _ in range(WHITE_TRIALS):
        errors = left * rng.standard_normal((len(used), channels))
        factors.append(_worst_ratio(others + _scatter(errors, slope_lines[chosen], leverage[used], neighbours), whole))
    return float(np.quantile(factors, WHITE_QUANTILE))


def block_factor(errors: Array, slopes: Array) -> float:
    """τ_b: how far the fit moves when each eighth of the record is left out, against its claimed variance.

    A parameter may act in one eighth alone, as a post-peak slope does in a cyclic test. Without that eighth it is
    merely unknown, which says nothing of the errors. So the rest counts for at least `LEAST_FREEDOM` of the whole.
    """
    from scipy.linalg import eigh

    whole = information(slopes)
    shifts = []
    for block in np.array_split(np.arange(len(errors)), BLOCKS):
        without = whole - information(slopes[block]) + np.eye(len(whole))
        left, mixes = eigh(without, whole)
        pulls = np.einsum("kc,kci->i", errors[block], slopes[block]) @ mixes
        shifts.append(mixes @ (pulls / np.maximum(left, LEAST_FREEDOM)))
    return float(np.max((BLOCKS - 1) * np.var(shifts, axis=0) / np.diag(np.linalg.inv(whole))))
