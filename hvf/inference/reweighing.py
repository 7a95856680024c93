"""The evidence that each of many simulated tests would add to one class, all at once.

What is known so far is standard normal in ``x``. A test that teaches little is weighed on a pool of draws. One that
teaches much leaves too few of those with any weight, so its own peak is climbed, and sampled about.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.families import squares
from hvf.inference.sample import log_sum_exp

LEAST_EFFECTIVE = 20
DIFFERENCE = 1e-4
MOST_STEPS, SETTLED = 15, 0.1
HOPELESS, GAINS_TO_COME = 30.0, 10
"""A climb ends if it would stay this far under the true model's log-likelihood, even with ten times its next gain."""
SHORTENING = 3
"""A step that fails is divided by this."""
SHORT = 5.0
"""A peak this far under the true model's log-likelihood may be a side peak. The true class's own seldom is so low."""
ANOTHER_PEAK = 2.0
"""A climb that ends this much higher than an earlier one has found another peak."""
MOST_STARTS = 24
DRAWS = 16
NUMBERS_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class Tests:
    """Simulated ``readings[n, N]``, whose errors are independent and normal with the inverse variances ``weights``."""

    readings: Array
    weights: Array
    true_log_likelihood: Array

    def at(self, rows: Array) -> "Tests":
        return Tests(self.readings[rows], self.weights[rows], self.true_log_likelihood[rows])

    def log_likelihood(self, predicted: Array) -> Array:
        """Of ``predicted[n, models, N]``, but for a term that is the same for all models."""
        errors = predicted - self.readings[:, None]
        return np.nan_to_num(-0.5 * np.einsum("nmk,nmk,nk->nm", errors, errors, self.weights), nan=-np.inf)


@dataclass(frozen=True, eq=False)
class _Peaks:
    """One for each test: at ``x[n, d]``, the log posterior has these ``heights`` and ``curvatures``."""

    x: Array
    heights: Array
    curvatures: Array

    def take(self, rows: Array, others: "_Peaks", chosen: Array) -> None:
        """Put the ``chosen`` of the others in these rows."""
        self.x[rows] = others.x[chosen]
        self.heights[rows] = others.heights[chosen]
        self.curvatures[rows] = others.curvatures[chosen]


@dataclass(frozen=True, eq=False)
class Pool:
    """Draws ``x[m, d]``, with what each has ``predicted[m, N]``: NaN if it failed. ``respond`` predicts for new x."""

    x: Array
    predicted: Array
    respond: Callable[[Array], Array]

    def log_evidences(self, tests: Tests, own_rows: Array | None, rng: np.random.Generator) -> Array:
        """``own_rows`` has the draw that each test was made from, if it is of this pool. That draw has no say."""
        values = self._log_likelihoods(tests)
        count, dimension = self.x.shape
        if own_rows is not None and dimension:
            values[np.arange(len(values)), own_rows] = -np.inf
        total = log_sum_exp(values)
        found = total - np.log(count)
        if not dimension:
            return found
        log_effective_size = 2 * total - log_sum_exp(2 * values)
        unsure = np.flatnonzero(~(log_effective_size > np.log(LEAST_EFFECTIVE)))
        size = max(NUMBERS_AT_ONCE // (self.predicted.shape[1] * max(dimension + 1, DRAWS)), 1)
        for first in range(0, len(unsure), size):
            rows = unsure[first : first + size]
            some = tests.at(rows)
            peaks = self._highest_peaks(some, values[rows] - 0.5 * squares(self.x))
            found[rows] = self._about_peaks(some, peaks, rng)
        return found

    def _log_likelihoods(self, tests: Tests) -> Array:
        """``[tests, draws]``. The square is expanded, so that it is two matrix products."""
        ran: Array = np.asarray(np.isfinite(self.predicted).all(axis=1))
        centre = self.predicted[ran].mean(axis=0)
        predicted, readings = np.where(ran[:, None], self.predicted - centre, 0.0), tests.readings - centre
        weighted = readings * tests.weights
        total = np.sum(weighted * readings, axis=1)[:, None] - 2 * weighted @ predicted.T
        total += tests.weights @ (predicted**2).T
        return np.where(ran, -0.5 * total, -np.inf)

    def _responses(self, x: Array) -> Array:
        """From ``[n, models, d]`` to ``[n, models, N]``."""
        return self.respond(x.reshape(-1, x.shape[2])).reshape(*x.shape[:2], -1)

    def _highest_peaks(self, tests: Tests, log_posteriors: Array) -> _Peaks:
        """From each test's best draw by ``log_posteriors[tests, draws]``; where that falls short, from the next best.

        A class that is simply wrong falls short from every start. So the search ends once as many climbs in a row as
        there are tests have found no higher peak.
        """
        untried = log_posteriors.copy()

        def next_starts(rows: Array) -> Array:
            best = untried[rows].argmax(axis=1)
            untried[rows, best] = -np.inf
            return self.x[best]

        peaks = self._climbed(tests, next_starts(np.arange(len(untried))))
        fruitless = 0
        for _ in range(MOST_STARTS - 1):
            short = np.flatnonzero(peaks.heights < tests.true_log_likelihood - SHORT)
            if not short.size or fruitless >= len(untried):
                break
            again = self._climbed(tests.at(short), next_starts(short))
            matters = again.heights > tests.true_log_likelihood[short] - HOPELESS
            higher = matters & (again.heights > peaks.heights[short] + ANOTHER_PEAK)
            peaks.take(short[higher], again, higher)
            fruitless = 0 if higher.any() else fruitless + short.size
        return peaks

    def _about_peaks(self, tests: Tests, peaks: _Peaks, rng: np.random.Generator) -> Array:
        """By importance sampling from each peak's Gaussian. A hopeless peak keeps its Laplace estimate."""
        roots = np.linalg.cholesky(peaks.curvatures)
        log_widths = -np.log(np.einsum("nii->ni", roots)).sum(axis=1)
        found = peaks.heights + log_widths
        rows = np.flatnonzero(peaks.heights > tests.true_log_likelihood - HOPELESS)
        if rows.size:
            standard = rng.standard_normal((len(rows), peaks.x.shape[1], DRAWS))
            x = peaks.x[rows, None] + np.linalg.solve(roots[rows].swapaxes(1, 2), standard).swapaxes(1, 2)
            log_ratios = tests.at(rows).log_likelihood(self._responses(x))
            log_ratios += 0.5 * (np.sum(standard**2, axis=1) - np.sum(x**2, axis=2))
            found[rows] = log_sum_exp(log_ratios) - np.log(DRAWS) + log_widths[rows]
        return found

    def _climbed(self, tests: Tests, starts: Array) -> _Peaks:
        """By Gauss-Newton, with shorter steps where one fails."""
        count, dimension = starts.shape
        identity = np.eye(dimension)
        peaks, heights, curvatures = starts.copy(), np.full(count, -np.inf), np.tile(identity, (count, 1, 1))
        steps, gains, active = np.zeros(starts.shape), np.zeros(count), np.arange(count)
        for _ in range(MOST_STEPS):
            x, some = peaks[active] + steps[active], tests.at(active)
            near = self._responses(x[:, None] + DIFFERENCE * np.vstack([np.zeros(dimension), identity]))
            reached = some.log_likelihood(near[:, :1])[:, 0] - 0.5 * squares(x)
            better = (reached > heights[active]) & np.isfinite(near).all(axis=(1, 2))
            moved, near = active[better], near[better]
            slopes = (near[:, 1:] - near[:, :1]) / DIFFERENCE
            weighted = slopes * some.weights[better, None]
            gradients = np.einsum("nik,nk->ni", weighted, some.readings[better] - near[:, 0]) - x[better]
            peaks[moved], heights[moved] = x[better], reached[better]
            curvatures[moved] = weighted @ slopes.swapaxes(1, 2) + identity
            steps[moved] = np.linalg.solve(curvatures[moved], gradients[:, :, None])[:, :, 0]
            gains[moved] = 0.5 * np.sum(steps[moved] * gradients, axis=1)
            steps[active[~better]] /= SHORTENING
            gains[active[~better]] /= SHORTENING
            hopeful = heights + GAINS_TO_COME * gains > tests.true_log_likelihood - HOPELESS
            active = np.flatnonzero((gains > SETTLED) & hopeful)
            if not active.size:
                break
        return _Peaks(peaks, heights, curvatures)
