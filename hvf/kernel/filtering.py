"""The kernel's filter, for signals that were made elsewhere; and its transpose, for gradients."""

import numpy as np

from hvf.arrays import Array
from hvf.kernel.integration import treating_code
from hvf.kernel.readout import Filter, Finish, Readout

_LANES = 8


def filtered(design: Filter, signals: Array) -> Array:
    """Of ``signals[n, N]``. A row's result depends on that row alone, bit for bit."""
    treat = treating_code(_LANES)
    readout = Readout([signals.shape[1]], [Finish(filter=design)])
    history = np.zeros((readout.room, _LANES))
    inner, results = history[design.pad : -design.pad], np.empty(signals.shape)
    for first in range(0, len(signals), _LANES):
        rows = signals[first : first + _LANES]
        inner[:, : len(rows)] = rows.T
        treat(readout.address, inner.ctypes.data)
        results[first : first + _LANES] = inner[:, : len(rows)].T
    return results


def transposed(design: Filter, slopes: Array) -> Array:
    """From some quantity's slopes in the filtered signals ``[n, N]``, its slopes in the signals themselves."""
    from scipy.signal import sosfilt

    pad = design.pad
    slopes = np.pad(slopes, ((0, 0), (pad, pad)))
    settling = sosfilt(design.sections, np.zeros(slopes.shape[1]), zi=design.steady)[0]
    for _ in range(2):  # each pass comes back in the direction that it did not go
        by_first_sample = np.einsum("ij,j->i", slopes, settling[::-1])
        slopes = sosfilt(design.sections, slopes)[:, ::-1].copy()
        slopes[:, 0] += by_first_sample
    before, inner, after = slopes[:, :pad], slopes[:, pad:-pad], slopes[:, -pad:]
    inner[:, 1 : pad + 1] -= before[:, ::-1]
    inner[:, -pad - 1 : -1] -= after[:, ::-1]
    inner[:, 0] += 2 * before.sum(axis=1)
    inner[:, -1] += 2 * after.sum(axis=1)
    return inner
