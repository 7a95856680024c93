"""Checks of the elementary functions against the C library, which is within one unit in the last place."""

import math

import numpy as np

from tests.kernel.systems import formulas

RANDOM, SIZE = np.random.default_rng(0), 6000


def _spread(low, high):
    return np.exp(RANDOM.uniform(math.log(low), math.log(high), SIZE))


def _signed(low, high):
    return _spread(low, high) * RANDOM.choice([-1, 1], SIZE)


_ANGLES = [_signed(1e-10, 1e6), _signed(1e5, 1e300), RANDOM.integers(600_000, size=SIZE) * (math.pi / 2)]
ARGUMENTS = {
    "exp": [[RANDOM.uniform(-707, 709.78, SIZE), _signed(1e-20, 3)]],
    "log": [[_spread(3e-308, 1e308), 1 + _signed(1e-16, 0.5)]],
    "tanh": [[_signed(1e-300, 1e3), _signed(0.01, 20)]],
    "sin": [_ANGLES],
    "cos": [_ANGLES],
    "pow": [
        [_spread(1e-30, 1e30), _spread(0.5, 2), _spread(1e-300, 1e300)],
        [RANDOM.uniform(-10, 10, SIZE), RANDOM.uniform(-100, 100, SIZE), RANDOM.uniform(-1, 1, SIZE)],
    ],
}


def worst_error(name):
    """In units in the last place."""
    columns = [np.concatenate(parts) for parts in ARGUMENTS[name]]
    expected = np.array(list(map(getattr(math, name), *columns)))
    (result,) = formulas(["a^b" if name == "pow" else f"{name}(a)"], *columns)
    return np.max(np.abs(result - expected) / np.spacing(np.abs(expected)))
