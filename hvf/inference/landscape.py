"""The posterior's peaks: from stage 1's optima, from further climbs, and with the copies of each folded into one."""

from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.budget import Budgeted
from hvf.inference.climb import Peak, climb, distinct, posterior, usual_cost
from hvf.inference.families import squares
from hvf.inference.importance import ImportanceRun
from hvf.inference.laplace import log_mass
from hvf.inference.priors import Prior
from hvf.inference.sample import Sample, log_sum_exp, mean_of_ratios
from hvf.inference.search import basin_leaders
from hvf.inference.symmetry.detection import like_parts
from hvf.inference.symmetry.fold import Fold

REACH = 1e4
"""In effect no bound: a posterior may lie far out in a prior's tail."""
ITERATIONS = 60
NEGLIGIBLE = 12.0
"""A peak whose log evidence is this far under the best one's is left out."""
FURTHER_STARTS = (48, 192)
"""Where there are several peaks there may be many, so these rounds follow for as long as they find new ones."""
FRESH_STARTS, LEAST_FRESH_STARTS = 64, 24
"""Starts that test whether the peaks are all known."""
FEW_PEAKS, HEAVY = 3, 0.01
"""Stage 1's starts are enough to find this many peaks, counting those with this share of the heaviest's evidence."""
FRESH_ROUNDS, HITS_PER_PEAK, ENOUGH_HITS = 12, 6, 150
"""Among more, fresh starts must reach each this often on average, or this often in all."""
UNTESTED = 0.25
"""The share that is taken to be unseen where a budget affords too few fresh starts."""
DRAWS_PER_START = 4
"""More prior draws are made if there are not this many to pick each start from."""
POLISH_STEPS, CLIMB_STEPS = 3, 12
"""About how many slopes a climb takes from an optimum, and from a prior draw. A budget is shared out by them."""
CLIMBING_SHARE, SYMMETRY_SHARE = 0.4, 0.25
"""Of what is left of a budget, the most for one round of climbs, and for one search for like parts."""


@dataclass(frozen=True, eq=False)
class Start:
    """What stage 1 hands over: all its prior draws ``z`` with their log-likelihoods, and the optima that it found.

    ``cheap`` says that simulations cost next to nothing, so that more can be spent on the posterior's quantiles.
    """

    prior: Prior
    z: Array
    values: Array
    optima: Array
    cheap: bool = False

    @property
    def dimension(self) -> int:
        return self.z.shape[1]

    @property
    def draws(self) -> Sample:
        """The prior draws as a sample of the posterior. Their mean likelihood is eq. 6 as it stands."""
        return mean_of_ratios(self.z, self.values, self.values)


class Landscape:
    """``peaks`` are those that hold a share of the evidence, the heaviest first.

    ``rough`` says that climbs have ended on more than one peak, however light, and so may have passed others by.
    ``unsought`` is the share of the evidence that the last test for unseen peaks had too few starts to rule out.
    """

    def __init__(self, likelihood: Budgeted, start: Start, rng: np.random.Generator, folding: bool = True) -> None:
        self.likelihood, self.start, self.rng = likelihood, start, rng
        self.peaks: list[Peak] = []
        self.fold = Fold()
        self.unsought = 0.0
        self._folding = folding and start.prior.is_independent
        self._unused = start.z, start.values
        self._optima = start.optima[: max(likelihood.share(SYMMETRY_SHARE).afford(len(start.optima)), 1)]
        self._fits = likelihood(self._optima) if likelihood.left >= 1 else np.full(1, -np.inf)
        polished = max(self._affordable(len(self._optima), POLISH_STEPS), 1)
        self._unpolished = np.arange(polished, len(self._optima))
        self.rough = bool(self._unpolished.size)
        self.climb_from(self._optima[:polished])

    @property
    def highest(self) -> float:
        """The highest log-likelihood known."""
        return float(self._fits.max())

    @property
    def log_mass(self) -> float:
        """The log evidence by Laplace fits, or with no peak by the prior draws."""
        return float(log_sum_exp(self._log_masses(self.peaks))) if self.peaks else self.start.draws.log_evidence

    @property
    def information(self) -> float:
        """Roughly, −ln of the share of the prior that the posterior takes up."""
        return self.highest - self.log_mass

    def folded_peaks(self) -> list[Peak]:
        """With their heights under the folded prior. If no optimum ran again, the prior itself stands in."""
        if not self.peaks:
            return [Peak(np.zeros(self.start.dimension), 0.0, np.eye(self.start.dimension))]
        gains = self.fold.log_gain(np.array([peak.z for peak in self.peaks]))
        return [replace(peak, value=peak.value + gain) for peak, gain in zip(self.peaks, gains, strict=True)]

    def search_further(self, widely: bool) -> None:
        known = 1
        for count in FURTHER_STARTS if widely else FURTHER_STARTS[:1]:
            if len(self.peaks) <= known:
                break
            known = len(self.peaks)
            self.climb_from(self._new_starts(count))

    def climb_from(self, starts: Array) -> list[Peak]:
        """Add the peaks that these starts lead to, and return those of them that are not negligible."""
        floor = max((peak.value for peak in self.peaks), default=-np.inf)
        found = self._climb(starts, floor)
        self.rough |= len(distinct([*self.peaks, *found])) > 1
        found = self._gathered(found)
        before = len(self.peaks)
        heaviest_before = self.peaks[0].value if self.peaks else -np.inf
        self.peaks = self._heavy([*self.peaks, *found])
        if self._folding and self.peaks and (len(self.peaks) > before or self.peaks[0].value > heaviest_before + 1):
            self._refold(found)
        return found

    def unseen(self, run: ImportanceRun, afresh: bool) -> float:
        """The share of the evidence in peaks that the run overlooks, as far as climbs can tell.

        With ``afresh`` that is judged by new climbs, whose ends are a fair sample of the peaks.
        """
        if not self.peaks:
            return 0.0
        if afresh and self._affordable(FRESH_STARTS, CLIMB_STEPS) < LEAST_FRESH_STARTS:
            return UNTESTED
        found = self._climb_afresh() if afresh else []
        found += self._unpolished_peaks()
        if not found:
            return 0.0
        z = np.array([peak.z for peak in found])
        log_likelihood = np.array([peak.value for peak in found]) + squares(z) / 2
        overlooked = run.overlooks(run.fold.gathered(z, self.rng), log_likelihood)
        shares = np.exp(self._log_masses(found) - self._log_masses(self.peaks[:1])) * [peak.hits for peak in found]
        return float(shares[overlooked].sum() / max(shares.sum(), 1))

    def _climb_afresh(self) -> list[Peak]:
        """Where the peaks are many, go on until enough starts have reached one, or there are no more starts."""
        found: list[Peak] = []
        for _ in range(FRESH_ROUNDS):
            starts = self._new_starts(FRESH_STARTS)
            found += self.climb_from(starts)
            least = self._log_masses(self.peaks[:1])[0] + np.log(HEAVY)
            count = int(np.sum(self._log_masses(self.peaks) > least))
            hits = sum(peak.hits for peak, mass in zip(found, self._log_masses(found), strict=True) if mass > least)
            enough = count <= FEW_PEAKS or hits >= min(HITS_PER_PEAK * count, ENOUGH_HITS)
            self.unsought = 0.0 if enough else min(2 / (hits + 1), 1.0)
            if enough or len(starts) < FRESH_STARTS:
                break
        return found

    def _unpolished_peaks(self) -> list[Peak]:
        """The optima that a budget left no climb for, taken to be as wide as the heaviest peak."""
        z = self.fold.gathered(self._optima[self._unpolished], self.rng)
        heights = self._fits[self._unpolished] - squares(z) / 2
        return [Peak(point, height, self.peaks[0].curvature) for point, height in zip(z, heights, strict=True)]

    def _affordable(self, count: int, steps: int) -> int:
        return self.likelihood.share(CLIMBING_SHARE).afford(count, steps * (self.start.dimension + 2))

    def _new_starts(self, count: int) -> Array:
        """Prior draws that lead their basins, and that no climb has yet started from."""
        count = self._affordable(count, CLIMB_STEPS)
        self.likelihood.expect(usual_cost(count, self.start.dimension, self.likelihood.costly))
        z, values = self._unused
        wanted = self.likelihood.share(CLIMBING_SHARE).afford(max(DRAWS_PER_START * count - len(z), 0))
        if wanted > 0:
            more = self.rng.standard_normal((wanted, self.start.dimension))
            z, values = np.vstack([z, more]), np.concatenate([values, self.likelihood(more)])
        chosen = basin_leaders(z, values, count)
        self._unused = np.delete(z, chosen, axis=0), np.delete(values, chosen)
        return z[chosen]

    def _climb(self, starts: Array, floor: float) -> list[Peak]:
        if not len(starts):
            return []
        return climb(posterior(self.likelihood.share(CLIMBING_SHARE)), starts, REACH, floor, ITERATIONS)

    def _log_masses(self, peaks: list[Peak]) -> Array:
        z = np.array([peak.z for peak in peaks]).reshape(len(peaks), self.start.dimension)
        return np.array([log_mass(peak) for peak in peaks]) + self.fold.log_gain(z)

    def _heavy(self, peaks: list[Peak]) -> list[Peak]:
        peaks = distinct(peaks)
        if not peaks:
            return []
        masses = self._log_masses(peaks)
        return [peaks[k] for k in np.argsort(-masses, kind="stable") if masses[k] > masses.max() - NEGLIGIBLE]

    def _gathered(self, peaks: list[Peak]) -> list[Peak]:
        """Each peak, or in its place the copy of it that the fold favours."""
        if not self.fold or not peaks:
            return peaks
        z = np.array([peak.z for peak in peaks])
        copies = self.fold.gathered(z, self.rng)
        moved = (copies != z).any(axis=1)
        stayed = [peak for peak, has_moved in zip(peaks, moved, strict=True) if not has_moved]
        # A symmetry keeps the likelihood, so only the prior can make a copy any higher.
        heights = np.array([peak.value for peak in peaks]) + (squares(z) - squares(copies)) / 2
        floor = max(heights.max(), *(peak.value for peak in self.peaks))
        starts = copies[moved & (heights > floor - 2 * NEGLIGIBLE)]
        return stayed + self._climb(starts[: self._affordable(len(starts), 1)], floor)

    def _refold(self, found: list[Peak]) -> None:
        """Look for like parts, and fold on to the heaviest peak, unless that would fold less than before."""
        ends = np.array([peak.z for peak in [*self.peaks, *found]])
        fits = np.array([peak.value for peak in [*self.peaks, *found]]) + squares(ends) / 2
        optima, fits = np.vstack([self._optima, ends]), np.concatenate([self._fits, fits])
        if not self.rough:
            optima, fits = optima[:1], fits[:1]
        likelihood = self.likelihood.share(SYMMETRY_SHARE)
        families = like_parts(likelihood, self.start.prior, self.peaks, optima, fits, self.rng)
        families = max(families, self.fold.families, key=lambda each: sum(parts.log_copies for parts in each))
        if families:
            self.fold = Fold.onto(self.peaks[0], self.start.prior, families)
            self.peaks = self._heavy([self.peaks[0], *self._gathered(self.peaks[1:])])
