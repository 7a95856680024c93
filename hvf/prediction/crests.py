"""Peaks between samples, for a model that cannot be asked for more samples."""

import numpy as np

from hvf.arrays import Array

MOST_HIDDEN = 0.15
"""At about six samples to a swing, a parabola misses the crest by 3%. With fewer, no peak is given."""


def hidden_share(signal: Array) -> float:
    """The share by which its peak may pass its largest sample.

    A smooth crest rises above its nearest sample by at most an eighth of the second difference.
    """
    size = np.abs(signal)
    if not size.max():
        return 0.0
    is_crest = (size[1:-1] >= size[:-2]) & (size[1:-1] >= size[2:])
    tops = size[1:-1] + np.abs(np.diff(signal, 2)) / 8
    return float(tops[is_crest].max(initial=size.max()) / size.max() - 1)


def parabola_error(hidden: float) -> float:
    """The most by which `extremes` misses a sine's crest, as a share of it, given its `hidden_share`."""
    return 1.5 * hidden**2


def at_samples(histories: Array) -> Array:
    """The lowest and highest sample of each row."""
    return np.column_stack([histories.min(axis=1), histories.max(axis=1)])


def extremes(histories: Array) -> Array:
    """The lowest and highest value of each row, with a parabola through every crest and its two neighbours."""
    return np.column_stack([-_highest(-histories), _highest(histories)])


def _highest(histories: Array) -> Array:
    highest = histories.max(axis=1)
    rise = histories[:, 1:-1] - histories[:, :-2]
    fall = histories[:, 1:-1] - histories[:, 2:]
    rows, places = np.nonzero((rise > 0) & (fall >= 0))
    rise, fall = rise[rows, places], fall[rows, places]
    np.maximum.at(highest, rows, histories[rows, places + 1] + (rise - fall) ** 2 / (8 * (rise + fall)))
    return highest
