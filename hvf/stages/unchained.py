"""Coordinates in which each found frequency stands by itself.

The prior places each frequency above the one before, so a loose low mode bends the posterior of every sharp mode over
it. The same prior is n! times n independent uniform ones, wherever they are in order.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import Peak
from hvf.inference.distributions import special
from hvf.inference.priors import Prior
from hvf.inference.sample import Sample
from hvf.inference.target import Likelihood
from hvf.study.finding.prior import NextUp

DIFFERENCE = 1e-7


@dataclass(frozen=True, eq=False)
class Unchained:
    """Its points ``u`` are the ``prior``'s own ``z`` on every axis but the frequencies'."""

    prior: Prior
    likelihood: Likelihood

    @cached_property
    def _links(self) -> list[tuple[int, str, NextUp]]:
        parameters = enumerate(self.prior.parameters)
        return [(k, each.name, each.distribution) for k, each in parameters if isinstance(each.distribution, NextUp)]

    @property
    def _log_orders(self) -> float:
        return math.lgamma(len(self._links) + 1)

    def _chained(self, u: Array) -> Array:
        """NaN where the frequencies are out of order."""
        z = u.copy()
        known = {name: link.alone(u[:, k]) for k, name, link in self._links}
        with np.errstate(all="ignore"):
            for k, name, link in self._links:
                z[:, k] = link.score(known[name], known)
        return z

    def __call__(self, u: Array) -> Array:
        z = self._chained(u)
        ordered = np.isfinite(z).all(axis=1)
        values = np.full(len(u), -np.inf)
        values[ordered] = self.likelihood(z[ordered]) + self._log_orders
        return values

    def peak(self, chained: Peak) -> Peak:
        z, u, values = chained.z, chained.z.copy(), self.prior.matrix(chained.z[None])[0]
        for k, _, link in self._links:
            u[k] = special().ndtri((values[k] - link.low) / (link.high - link.low))
        identity = np.eye(len(u))
        slopes = (self._chained(u + DIFFERENCE * identity) - self._chained(u[None])) / DIFFERENCE
        curvature = slopes @ (chained.curvature - identity) @ slopes.T + identity
        return Peak(u, chained.value + (z @ z - u @ u) / 2 + self._log_orders, curvature)

    def restored(self, sample: Sample) -> Sample:
        """In the prior's own coordinates."""
        z = self._chained(sample.z)
        ordered = np.isfinite(z).all(axis=1)
        values = sample.log_likelihood[ordered] - self._log_orders
        return Sample(z[ordered], values, sample.log_weight[ordered], sample.error)
