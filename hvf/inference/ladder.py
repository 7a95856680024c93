"""Goes up a table of rungs until one passes the acceptance test, or the table or the budget ends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hvf.inference.annealing import AnnealedRun, Way, annealed_sampling, find_way
from hvf.inference.budget import OutOfBudget
from hvf.inference.importance import ImportanceRun, importance_sampling, joined
from hvf.inference.landscape import FEW_PEAKS, Landscape
from hvf.inference.nested import SCOUTING, WIDE, Effort, NestedRun, nested_sampling
from hvf.inference.proposals import propose
from hvf.inference.rungs import Rung, When
from hvf.inference.sample import Sample
from hvf.inference.search import basin_leaders
from hvf.inference.symmetry.parts import LikeParts

TARGET_ERROR = 0.01
EFFECTIVE_SIZE, CHEAP_EFFECTIVE_SIZE = 1000, 8000
"""What a precise rung also reaches, for the sake of the posterior's quantiles."""
LEAST_DRAWS, MOST_DRAWS, BATCH = 64, 40_960, 256
ANNEALING_PER_AXIS = 8000
"""An annealed draw costs dozens of evaluations, so precision is bought with no more than this many for each axis."""
WAY_SHARE, LEAST_FOR_A_WAY = 0.5, 100_000
"""Of what is left of a budget, the most for finding the way to anneal along; and the least that is worth trying."""
SCOUT_SHARE = 0.75
"""Of what is left of a budget, the most for a nested run. Importance sampling must still follow."""
ALLOWANCE, CHEAP_ALLOWANCE = 1_500_000, 15_000_000
"""Without a budget, the most for a nested run after the first."""
DEAR_SCOUT = 300_000
"""A scout that costs this much is in so many dimensions that climbs are the better search for a second peak."""
WITH_ITS_RUNGS = 1.7
"""For the forecast: a scout and the draws that follow it take about this many times its own cost."""
SCOUTED_STARTS = 32
MOST_UNSOUGHT = 0.15
"""An estimate is reliable if the peaks that climbs could not rule out hold under this share."""
LEFTOVER = 0.5
"""A rung takes all of a budget that would leave under this share of its own draws."""
RIDGE, CHEAP_RIDGE, RIDGE_AXES = 0.03, 0.12, 6
"""A posterior that fills less than this of its envelope is a ridge. Past 6 axes a mere skew looks the same."""
AGREEMENT = 4
"""Two estimates agree within this many standard errors."""
SLIGHT_WEIGHT = 1e-9
LEAST_PRIOR_DRAWS = 30
"""The effective size at which the prior draws alone are reliable."""
USABLE_SIZE, USABLE_MISSED = 20, 0.3
"""A failed run is still the better guess if it has this effective size, and overlooks no more than this."""
POOLED_RUNS = 3
"""When every rung has failed, this many of the last runs are pooled, and check one another."""
DOUBT, LEAST_DOUBT, LEAST_UNCHECKED_DOUBT = 3, 0.2, 1.0
"""A failed run's error is multiplied by the first, and is at least the second, or with none to check it the third."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """``method`` is the one that ran. One that is not ``reliable`` failed its checks, and has a wide error."""

    sample: Sample
    method: str
    reliable: bool
    nested: NestedRun | None = None
    like_parts: tuple[LikeParts, ...] = ()


class Ladder:
    """A ``precise`` one draws on until the error is small. Any other stops at the first estimate that stands."""

    def __init__(self, landscape: Landscape, precise: bool = False) -> None:
        self.landscape, self.precise = landscape, precise
        self.likelihood, self.start, self.rng = landscape.likelihood, landscape.start, landscape.rng
        self.draws = self.start.draws
        self.scouts: dict[Effort, NestedRun | None] = {}
        self.nested: NestedRun | None = None
        self.runs: list[ImportanceRun] = []
        self.ridge = False
        self.unseen = 0.0

    def climb(self, rungs: Sequence[Rung]) -> Estimate:
        if self._in_doubt_of_peaks():
            self.landscape.search_further(widely=self.precise)
        for rung in rungs:
            if self.likelihood.left < LEAST_DRAWS or not self._applies(rung.when) or not self._scouted(rung.scout):
                continue
            run = self._anneal(rung) if rung.moves else self._sample(rung)
            if run is None or not self._accepts(run, rung):
                continue
            if self.precise:
                run = self.runs[-1] = self._made_precise(run)
            if self._accepts(run, rung) and self._has_every_peak(run, rung):
                error = float(np.linalg.norm([run.error, self._missed(run), self.unseen, self.landscape.unsought]))
                return self._estimate(run, error, reliable=self.landscape.unsought < MOST_UNSOUGHT)
        return self._best_guess()

    def _accepts(self, run: ImportanceRun, rung: Rung) -> bool:
        """The acceptance test: sound weights, and nothing seen by another sample that this one has overlooked."""
        return (
            run.sound
            and run.efficiency > rung.efficiency
            and self._missed(run) < rung.missed
            and self._agrees(run)
            and not self.ridge
        )

    def _has_every_peak(self, run: ImportanceRun, rung: Rung) -> bool:
        """Nested runs lose peaks by chance, so where there are several, new climbs must find no other."""
        unscouted = self.precise and self.landscape.rough and self.nested is None
        self.unseen = self.landscape.unseen(run, afresh=unscouted or bool(rung.moves) or self._in_doubt_of_peaks())
        if rung.moves and not self._applies(rung.when):  # Laplace fits are no guide to the shares of skewed peaks
            return False
        return self.unseen < rung.missed

    def _in_doubt_of_peaks(self) -> bool:
        return len(self.landscape.peaks) > (1 if self.precise else FEW_PEAKS)

    def _missed(self, run: ImportanceRun) -> float:
        """The evidence that the nested run, or else the prior draws, show in places that the run overlooks.

        It is a share of the run's own. The prior draws may show many times that.
        """
        witness = self.nested or self.draws
        counts = witness.weights > SLIGHT_WEIGHT
        z = run.fold.gathered(witness.z[counts], self.rng)
        share = witness.weights[counts][run.overlooks(z, witness.log_likelihood[counts])].sum()
        excess = witness.log_evidence - run.log_evidence
        if self.nested:  # whose own evidence is too rough to go by, unless it is so low that it lost the main peak
            excess = min(excess + self._slack(self.nested, run), 0)
        return float(np.exp(np.log(share) + excess)) if share else 0.0

    def _agrees(self, run: ImportanceRun) -> bool:
        """A far higher nested estimate has seen a peak that the run missed."""
        return not self.nested or self.nested.log_evidence - run.log_evidence < self._slack(self.nested, run)

    @staticmethod
    def _slack(nested: NestedRun, run: ImportanceRun) -> float:
        return nested.bias + AGREEMENT * float(np.hypot(nested.error, run.error))

    def _applies(self, when: When) -> bool:
        match when:
            case When.ONE_PEAK:
                plain = not self.landscape.rough or self._cost(SCOUTING) > DEAR_SCOUT
                return len(self.landscape.peaks) == 1 and plain
            case When.MANY_AXES:
                alone = len(self.landscape.peaks) == 1 and not self.landscape.fold
                return alone and self._cost(SCOUTING) > DEAR_SCOUT and self.likelihood.has_gradient
            case When.NO_RIDGE:
                return not self.ridge or not self._affords(WIDE)
            case When.UNSCOUTED:
                return self.nested is None
        return True

    def _cost(self, effort: Effort) -> float:
        return effort.cost(self.start.dimension, self.landscape.information)

    def _affords(self, effort: Effort) -> bool:
        if np.isfinite(self.likelihood.left):
            return self._cost(effort) < SCOUT_SHARE * self.likelihood.left
        return effort is SCOUTING or self._cost(effort) < (CHEAP_ALLOWANCE if self.start.cheap else ALLOWANCE)

    def _scouted(self, effort: Effort | None) -> bool:
        """Whether the nested run that a rung needs has been made, or can be now."""
        if effort is None:
            return True
        if effort not in self.scouts:
            self.scouts[effort] = self._scout(effort) if self._affords(effort) else None
        return self.scouts[effort] is not None

    def _scout(self, effort: Effort) -> NestedRun | None:
        landscape, start = self.landscape, self.start
        # An ellipsoid round the peaks saves chains, but would wall a longer run in with what is already known.
        peaks = np.array([peak.z for peak in landscape.folded_peaks()]) if effort is SCOUTING else None
        likelihood = self.likelihood.share(SCOUT_SHARE)
        likelihood.expect(WITH_ITS_RUNGS * self._cost(effort))
        try:
            nested = nested_sampling(likelihood, start.z, start.values, effort, self.rng, peaks=peaks)
        except OutOfBudget:
            return None
        if effort is not SCOUTING or landscape.rough:
            landscape.climb_from(nested.z[basin_leaders(nested.z, nested.log_weight, SCOUTED_STARTS)])
        self.nested, self.ridge = nested, False
        return nested

    def _sample(self, rung: Rung) -> ImportanceRun:
        """Only draws made after the last fit give the estimate."""
        witnesses: list[Sample] = [scout for scout in self.scouts.values() if scout]
        proposal = propose(self.landscape, (witnesses or [self.draws]) + [*self.runs], rung.components)
        left = self.likelihood.left
        count = int(left) if left < (1 + LEFTOVER) * rung.draws else rung.draws
        self.likelihood.expect(count * (1 + self.precise))
        run = importance_sampling(self.likelihood, proposal, count, self.rng, self.landscape.fold)
        self.runs.append(run)
        if rung.scout is SCOUTING and rung.components == 1:
            least = CHEAP_RIDGE if self.start.cheap else RIDGE
            self.ridge = run.efficiency < least ** max(1, self.start.dimension / RIDGE_AXES)
        return run

    @cached_property
    def _way(self) -> Way | None:
        if self.likelihood.left < LEAST_FOR_A_WAY:
            return None
        self.likelihood.expect(ANNEALING_PER_AXIS * self.start.dimension)
        try:
            return find_way(self.likelihood.share(WAY_SHARE), self.landscape.peaks[0], self.rng)
        except OutOfBudget:
            return None

    def _anneal(self, rung: Rung) -> AnnealedRun | None:
        """None if no way was found, or if the draws would cost more than the budget or a scout."""
        way = self._way
        if way is None or rung.draws * way.cost(rung.moves) > min(self._annealing_left, self._cost(SCOUTING)):
            return None
        run = annealed_sampling(self.likelihood, way, rung.moves, rung.draws, self.rng)
        self.runs.append(run)
        return run

    @property
    def _annealing_left(self) -> float:
        """The climbs that look for another peak must still follow."""
        return SCOUT_SHARE * self.likelihood.left

    def _annealed_further(self, run: AnnealedRun) -> AnnealedRun:
        each = run.way.cost(run.moves)
        growth = max((run.error / TARGET_ERROR) ** 2, EFFECTIVE_SIZE / run.effective_size)
        wanted = min(growth * len(run.z), ANNEALING_PER_AXIS * self.start.dimension / each) - len(run.z)
        count = int(min(wanted, self._annealing_left / each))
        return run.extended(self.likelihood, count, self.rng) if count > 0 else run

    def _made_precise(self, run: ImportanceRun) -> ImportanceRun:
        if isinstance(run, AnnealedRun):
            return self._annealed_further(run)
        size = CHEAP_EFFECTIVE_SIZE if self.start.cheap else EFFECTIVE_SIZE
        growth = max((run.error / TARGET_ERROR) ** 2, size / run.effective_size)
        wanted = min(growth * len(run.z), MOST_DRAWS) - len(run.z)
        count = self.likelihood.afford(BATCH * int(np.ceil(wanted / BATCH)))
        return run.extended(self.likelihood, count, self.rng) if count > 0 else run

    def _estimate(self, run: ImportanceRun, error: float, reliable: bool) -> Estimate:
        sample = run.fold.unfolded(Sample(run.z, run.log_likelihood, run.log_weight, error), self.rng)
        method = "annealed" if isinstance(run, AnnealedRun) else "importance"
        return Estimate(sample, f"nested+{method}" if self.nested else method, reliable, self.nested)

    def _best_guess(self) -> Estimate:
        """Nothing can be vouched for, so the likeliest estimate is given, with a wide error."""
        runs = [run for run in self.runs if run.effective_size]
        last = [run for run in runs[-POOLED_RUNS:] if run.fold is runs[-1].fold]
        if not last:
            return self._nested_alone(self.nested) if self.nested else self._prior_draws_alone()
        run = max(joined(last), last[-1], key=lambda run: run.effective_size)
        usable = run.effective_size > USABLE_SIZE
        missed = self._missed(run) + max(self.unseen, self.landscape.unseen(run, afresh=False))
        scatter = float(np.std([each.log_evidence for each in last]))
        error = max(DOUBT * float(np.hypot(run.error, np.log1p(missed))), scatter, LEAST_DOUBT)
        if self.nested and not (usable and missed < USABLE_MISSED and self._agrees(run)):
            return self._nested_alone(self.nested)
        if not self.nested and self.draws.effective_size > max(run.effective_size, 2):
            return self._prior_draws_alone()
        if not self.nested and not (usable and len(last) == POOLED_RUNS):
            error = max(error, LEAST_UNCHECKED_DOUBT)
        return self._estimate(run, error, reliable=False)

    def _prior_draws_alone(self) -> Estimate:
        return by_prior_draws(self.draws, self.landscape.highest)

    def _nested_alone(self, nested: NestedRun) -> Estimate:
        doubted = replace(nested, error=float(np.hypot(2 * nested.error, nested.bias)))
        return Estimate(self.landscape.fold.unfolded(doubted, self.rng), "nested", False, nested)


def by_prior_draws(draws: Sample, highest: float = -np.inf) -> Estimate:
    """The mean likelihood of the prior draws: all there is when nothing more can be simulated.

    If none comes near the ``highest`` log-likelihood that is known, the evidence may be anywhere up to that.
    """
    if draws.effective_size > LEAST_PRIOR_DRAWS:
        return Estimate(draws, "prior_draws", True)
    unreached = max(highest - draws.log_likelihood.max(), 0)
    return Estimate(replace(draws, error=float(np.hypot(DOUBT * draws.error, unreached))), "prior_draws", False)
