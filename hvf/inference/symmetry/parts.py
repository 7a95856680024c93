"""What a symmetry does to the parameters, in their own units, and the priors' densities there."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from hvf.arrays import Array
from hvf.inference.distributions import Uniform
from hvf.inference.priors import Parameter, Prior

REACH = 7.9
"""A copy further than this into a prior's tail counts as outside it. `Parameter.standardise` ends at 8."""


class Flip(IntEnum):
    """Each undoes itself, and keeps lengths. A half turn goes round a uniform prior, as a phase does when the sign of
    its amplitude changes."""

    NONE = 0
    SIGN = 1
    HALF_TURN = 2


@dataclass(frozen=True, eq=False)
class LikeParts:
    """Parts that may take one another's places. ``columns[part, member]`` are the parameters of each, in like order.

    Each row of ``flips[way, member]`` is a way in which any one part may also be flipped; the first flips nothing.
    """

    columns: Array
    flips: Array

    @property
    def log_copies(self) -> float:
        """The log of how many copies they make of a peak."""
        return math.lgamma(len(self.columns) + 1) + len(self.columns) * math.log(len(self.flips))


def flipped(parameter: Parameter, values: Array, flip: int) -> Array:
    """NaN for a half turn of a parameter whose prior is not uniform."""
    if flip == Flip.NONE:
        return values
    if flip == Flip.SIGN:
        return -values
    distribution = parameter.distribution
    if not isinstance(distribution, Uniform):
        return np.full_like(values, np.nan)
    half = (distribution.high - distribution.low) / 2
    return np.where(values < distribution.low + half, values + half, values - half)


def inside(parameter: Parameter, values: Array) -> Array:
    low, high = parameter.transform(np.array([-REACH, REACH]))
    return (values >= low) & (values <= high)


def log_density(parameter: Parameter, values: Array) -> Array:
    """The prior's, in the parameter's own units and up to a constant."""
    with np.errstate(all="ignore"):
        if parameter.spread == 1:
            density = parameter.distribution.log_kernel(values)
        else:  # a refitted prior is known only by way of z
            z = parameter.standardise(values.ravel())
            density = Prior((parameter,)).log_kernels(z[:, None]).reshape(values.shape)
    return np.where(inside(parameter, values), density, -np.inf)


def moved_to(prior: Prior, z: Array, values: Array) -> Array:
    """The points ``z``, changed wherever they do not already have these values."""
    z = z.copy()
    changed = prior.matrix(z) != values
    for k in np.flatnonzero(changed.any(axis=0)):
        z[changed[:, k], k] = prior.parameters[k].standardise(values[changed[:, k], k])
    return z
