"""Sampled inputs as piecewise cubics, so that one loop serves every interpolation and derivative."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hvf.arrays import Array

ORIGIN, AT_ORIGIN, CONSTANT, COLUMNS = 0, 1, 2, 6
"""A piece's row: the time it starts, what an output reads just then, and four coefficients from the constant up."""


@dataclass(frozen=True, eq=False)
class Drive:
    """The samples of one input, which is the ``derivative``-th time derivative of their interpolant.

    Outside its span the interpolant holds its first or last value, so its derivatives are zero there.
    """

    time: Array
    values: Array
    interpolation: Literal["linear", "cubic", "hold"] = "linear"
    derivative: int = 0


def fill_pieces(table: Array, drive: Drive) -> None:
    """Fill zeros ``[samples + 1, COLUMNS]``. Row i is for the times after i samples, so the outer rows are flat."""
    time, values = np.asarray(drive.time, dtype=float), np.asarray(drive.values, dtype=float)
    table[0, ORIGIN], table[1:, ORIGIN] = time[0], time
    inner = table[1:-1, CONSTANT:]
    if len(time) > 1:
        _interpolate(inner, time, values, drive)
    if drive.derivative == 0:
        table[0, CONSTANT], table[-1, CONSTANT] = values[0], values[-1]
        table[1:, AT_ORIGIN] = values
    elif len(time) > 1:
        after, before = inner[:, 0], polynomial(inner, np.diff(time))
        table[1:, AT_ORIGIN] = np.concatenate([after[:1], (before[:-1] + after[1:]) / 2, before[-1:]])
    table[0, AT_ORIGIN] = table[1, AT_ORIGIN]


def polynomial(coefficients: Array, x: Array | float) -> Array:
    constant, linear, square, cube = coefficients.T
    return np.asarray(constant + x * (linear + x * (square + x * cube)))


def _interpolate(coefficients: Array, time: Array, values: Array, drive: Drive) -> None:
    gaps, derivative = np.diff(time), drive.derivative
    if drive.interpolation == "cubic":
        from scipy.interpolate import CubicSpline

        coefficients[:] = CubicSpline(time, values).c[::-1].T
    elif drive.interpolation == "hold":
        coefficients[:, 0] = values[:-1]
    else:
        if derivative == 2 and len(time) > 2:
            # Each kink is an impulse. Spread over its two intervals as a triangle, it keeps its area.
            differences = 2 * np.diff(np.diff(values) / gaps) / (gaps[:-1] + gaps[1:])
            values, derivative = np.pad(differences, 1, mode="edge"), 0
        coefficients[:, 0], coefficients[:, 1] = values[:-1], np.diff(values) / gaps
    for _ in range(derivative):
        coefficients[:, :3] = coefficients[:, 1:] * [1, 2, 3]
        coefficients[:, 3] = 0
