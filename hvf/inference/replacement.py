"""New live points for nested sampling: draws from the prior, given that their log-likelihood is above a floor."""

from dataclasses import dataclass, field

import numpy as np

from hvf.arrays import Array
from hvf.inference.distributions import special
from hvf.inference.families import squares
from hvf.inference.target import Likelihood

LEAST_ACCEPTANCE = 0.05
PAUSE = 3
"""Rounds of chains after an ellipsoid has proved wasteful, before another is tried."""
FIRST_ACCEPTANCE = 0.4
WORTHWHILE = 1.3
"""An ellipsoid is kept while it yields this many times the points that chains would for the same simulations."""
ELLIPSOID_POINTS = 6
"""Live points per axis that an ellipsoid needs."""
ELLIPSOID_VOLUME = 1.4
"""Its volume, over that of the least one of its shape that holds the points."""
SPARE_DRAWS = 8
"""Draws in the ellipsoid for each one wanted, as most of it may lie outside the unit cube."""
ENOUGH = 1 / 3
"""A round goes on with this share of the points that it wanted."""
CHAIN_REACH, CHAIN_ACCEPTANCE, MOST_SCALE = 1.7, 0.35, 2.0
"""A move starts at 1.7/√d of the live points' spread. It is scaled, to at most twice that, until 35% are accepted."""
HOPS = 0.2
"""The share of moves between live points that go the whole way, and so can cross to another peak."""
BATCH = 8
"""Batches are multiples of this, which fills a kernel's lanes."""


@dataclass
class Replacer:
    """By rejection while that accepts over 5%, and then by chains of ``chain_steps``.

    Given the posterior's ``peaks``, rejection is from an ellipsoid round them and the live points, while that is
    cheaper than chains. It can clip a contour's corners, so it serves only where importance sampling follows.
    """

    likelihood: Likelihood
    rng: np.random.Generator
    chain_steps: int
    peaks: Array | None = None
    _scales: Array = field(default_factory=lambda: np.ones(2))
    _acceptance: float = FIRST_ACCEPTANCE
    _pause: int = 0

    def __call__(self, live: Array, values: Array, floor: float, volume: float, wanted: int) -> tuple[Array, Array]:
        """About ``wanted`` points and their log-likelihoods. ``volume`` is the prior mass above the floor."""
        self._pause -= 1
        if self.peaks is not None and self._pause < 0 and len(live) > ELLIPSOID_POINTS * live.shape[1]:
            z = self._in_ellipsoid(live, self.peaks, _whole_batches(wanted / self._acceptance))
            found = self._above(floor, z) if len(z) >= wanted else (z[:0], values[:0])
            self._acceptance = max(len(found[0]) / max(len(z), 1), WORTHWHILE / self.chain_steps)
            if len(found[0]) < WORTHWHILE * len(z) / self.chain_steps or len(z) < wanted:
                self._pause = PAUSE
            if len(found[0]) > ENOUGH * wanted:
                return found
        if volume > LEAST_ACCEPTANCE:
            return self._above(floor, self.rng.standard_normal((_whole_batches(wanted / volume), live.shape[1])))
        return self._by_chains(live, values, floor, wanted)

    def _above(self, floor: float, z: Array) -> tuple[Array, Array]:
        """Every such draw is a fair live point, so all are kept, however many they are."""
        values = self.likelihood(z)
        return z[values > floor], values[values > floor]

    def _in_ellipsoid(self, live: Array, held: Array, count: int) -> Array:
        """Up to ``count`` prior draws inside an ellipsoid round the live points that takes in ``held`` too.

        It is fitted to Φ of the coordinates along the live points' axes. There the prior is uniform, and its tails,
        where few live points lie but the posterior may, are close by.
        """
        dimension = live.shape[1]
        axes = np.linalg.svd(live - live.mean(axis=0), full_matrices=False)[2]
        axes *= np.where(axes @ live.mean(axis=0) > 0, -1, 1)[:, None]  # to the lower tail, where Φ keeps its digits
        u = special().ndtr(np.vstack([live, held]) @ axes.T)
        centre, scale = u[: len(live)].mean(axis=0), u[: len(live)].std(axis=0) + 1e-300
        standard, spreads, turn = np.linalg.svd((u - centre) / scale, full_matrices=False)
        radius = np.sqrt(squares(standard).max()) * ELLIPSOID_VOLUME ** (1 / dimension)
        ball = self.rng.standard_normal((SPARE_DRAWS * count, dimension))
        ball *= (radius * self.rng.random(len(ball)) ** (1 / dimension) / np.sqrt(squares(ball)))[:, None]
        u = centre + (ball * spreads) @ turn * scale
        return special().ndtri(u[((u > 0) & (u < 1)).all(axis=1)][:count]) @ axes

    def _by_chains(self, live: Array, live_values: Array, floor: float, wanted: int) -> tuple[Array, Array]:
        """Modified Metropolis (Algorithm 2) along the live points' principal axes, where the prior is still a product.

        Every third move follows the difference of two live points instead, which crosses between separate peaks.
        """
        (count, dimension), rng = live.shape, self.rng
        spreads, axes = np.ones(dimension), np.eye(dimension)
        if count > 2 * dimension + 2:
            _, singular, axes = np.linalg.svd(live - live.mean(axis=0), full_matrices=False)
            spreads = np.maximum(singular, 1e-9 * singular[0] + 1e-14) / np.sqrt(count)
        start = rng.permutation(max(count, wanted))[:wanted] % count
        others = live @ axes.T
        x, values = others[start], live_values[start]
        for step in range(self.chain_steps):
            kind = int(step % 3 == 1 and count > 3)
            reach = self._scales[kind] * CHAIN_REACH / np.sqrt(dimension)
            if kind:
                pairs = rng.integers(count, size=(2, wanted))
                hop = rng.random(wanted) < HOPS
                trial = x + np.where(hop, 1.0, reach)[:, None] * (others[pairs[0]] - others[pairs[1]])
                likely = 2 * rng.standard_exponential(wanted) > np.sum(trial * trial - x * x, axis=1)
            else:
                trial = x + reach * spreads * rng.standard_normal(x.shape)
                trial = np.where(2 * rng.standard_exponential(x.shape) > trial * trial - x * x, trial, x)
                likely = np.any(trial != x, axis=1)
            tried = np.flatnonzero(likely)
            if tried.size:
                new = self.likelihood(trial[tried] @ axes)
                taken = tried[new > floor]
                x[taken], values[taken] = trial[taken], new[new > floor]
                self._scales[kind] = min(
                    self._scales[kind] * np.exp(len(taken) / wanted - CHAIN_ACCEPTANCE), MOST_SCALE
                )
        return x @ axes, values


def _whole_batches(count: float) -> int:
    return BATCH * int(np.ceil(count / BATCH))
