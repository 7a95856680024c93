"""A search from end to end. It gives stage 1 of its finalists, and all that it found of the other classes.

Stage 1 has the last word on each class that it sees. Where it finds a higher peak, a finer time step or other
correlation factors than the search went by, the search is made again.
"""

from dataclasses import replace

import numpy as np

from hvf.models.records import Interpolation
from hvf.stages.interpolation import interpolated
from hvf.stages.reduction.checks import Reduction
from hvf.stages.run import Run
from hvf.stages.screened import Screened, screened, with_interpolation_settled
from hvf.stages.search.atlas import Atlas
from hvf.stages.search.finalists import Finalists, budgets, choose
from hvf.stages.search.outcome import Explored
from hvf.stages.search.remainder import Proposal, sample_remainder, sampling_error
from hvf.stages.search.visits import Request, Visitor
from hvf.stages.search.walk import Walk
from hvf.stages.search.waves import Likelihood
from hvf.study.space import Point

ROUNDS = 3
PILOTS = 2
"""The top classes of the first climb, whose stage 1 sets the terms of the search."""
CARRIED = 8
"""Top classes whose peaks are carried into a search on other terms."""
OPTIMA = 4
SAME_FACTOR = 1.5
"""Correlation factors within this ratio of each other are within their own scatter."""
SLIGHT = 1e-3
"""A class with less of the probability is not worth another round."""
SAMPLES, COSTLY_SAMPLES = (150, 300, 600, 1200), (16, 32)
SAMPLES_IN_ROOM = 4
SAMPLING_ERROR, COSTLY_SAMPLING_ERROR = 0.01, 0.03
"""Ever larger samples of the unvisited classes are fitted, until one has no more than this error."""


def search(run: Run) -> tuple[Screened, Explored | None]:
    """If none of the classes that it starts from can be simulated, there is only their stage 1."""
    anchors = screened(run, Reduction(run))
    if not anchors.fitted:
        return anchors, None
    return _Searcher(run, anchors).search()


class _Searcher:
    def __init__(self, run: Run, anchors: Screened) -> None:
        self._run, self._space = run, run.study.space
        self._anchors = [self._space[name] for name in anchors.screenings]
        self._interpolation: Interpolation | None = None
        # Factors found at a poor model would be so large as to hide the better ones, so the first climb has none.
        untempered = Likelihood(_level(anchors), np.ones(len(anchors.factors)))
        self._atlas = Atlas(Visitor(run, untempered, None))
        self._factors = np.ones(len(anchors.factors))
        self._walk = Walk(self._atlas)
        self._adopt(anchors)

    def search(self) -> tuple[Screened, Explored]:
        self._climb()
        pilots = self._atlas.ranked()[:PILOTS] or self._anchors
        settled = with_interpolation_settled(replace(self._run, study=self._run.study.at(pilots)))
        self._interpolation = settled.interpolation
        found = self._stage_one(pilots)
        self._take_terms(found, 1.0)
        finalists = Finalists(tuple(pilots))
        for rounds_left in reversed(range(ROUNDS) if self._atlas.ranked() else ()):
            self._explore()
            finalists = choose(self._atlas)
            found = self._stage_one([*finalists.needed, *finalists.empty])
            if not rounds_left or not self._take_terms(found, SAME_FACTOR):
                break
        judged = [point for point in finalists.empty if self._space.name(point) in found.fitted]
        names = [self._space.name(point) for point in (*finalists.needed, *judged)]
        found = replace(found, factors=self._factors, interpolation=settled.interpolation, notices=settled.notices)
        found = replace(found, budgets=budgets(self._atlas, finalists))
        return found.only(names), Explored.of(self._atlas, finalists, self._walk.cut_short)

    def _stage_one(self, points: list[Point]) -> Screened:
        """With the anchors, which have their say in the correlation factors."""
        study = self._run.study.at([*points, *self._anchors])
        study = interpolated(study, self._interpolation) if self._interpolation else study
        run = replace(self._run, study=study)
        return screened(run, Reduction(run))

    def _take_terms(self, found: Screened, leeway: float) -> bool:
        """Go by what stage 1 has found. Returns whether that changes anything."""
        if not found.fitted:
            return False
        before = self._atlas.visitor
        # A class that the search could not simulate may only need a finer step.
        missed = [each for name, each in found.fitted.items() if each.stands and not self._is_fitted(name)]
        level = max(_level(found), before.likelihood.level, *(each.level for each in missed))
        ratios = np.maximum(found.factors / self._factors, self._factors / found.factors)
        reads_alike = (before.interpolation or "linear") == (self._interpolation or "linear")
        if (ratios <= leeway).all() and level == before.likelihood.level and reads_alike:
            return self._adopt(found)
        old, self._factors = self._atlas, found.factors
        self._atlas = Atlas(Visitor(self._run, Likelihood(level, 1 / found.factors), self._interpolation))
        self._atlas.visitor.evaluations = before.evaluations
        self._walk = Walk(self._atlas)
        self._atlas.visit([Request(point, [old.visits[point].peak]) for point in old.ranked()[:CARRIED]])
        self._adopt(found)
        self._climb()
        return True

    def _adopt(self, found: Screened) -> bool:
        """Fit each class from stage 1's optima. Returns whether any is other than the search had it."""
        atlas, requests, verdicts = self._atlas, [], {}
        for model_class in found.study.classes:
            screening = found.fitted.get(model_class.name)
            if screening:
                point, names = self._space[model_class.name], model_class.problem.prior.names
                places = [dict(zip(names, z.tolist(), strict=True)) for z in screening.optima[:OPTIMA]]
                requests.append(Request(point, places))
                verdicts[point] = screening.stands
        before = self._standing(list(verdicts))
        improved = atlas.visit(requests)
        for point, stands in verdicts.items():
            atlas.settle(point, stands and bool(atlas.ranked([point])))
        after = self._standing(list(verdicts))
        return before != after or not after.isdisjoint(improved)

    def _is_fitted(self, name: str) -> bool:
        point = self._space[name]
        return point not in self._atlas.visits or bool(self._atlas.ranked([point]))

    def _standing(self, points: list[Point]) -> set[Point]:
        """Of these, the ones that stand and have some of the probability."""
        shares = self._atlas.shares()
        return {point for point in points if shares.get(point, 0.0) > SLIGHT}

    def _climb(self) -> None:
        self._run.progress.searching(self._run.study.settings.visits)
        for anchor in self._anchors:
            if anchor in self._atlas.visits:
                self._walk.climb(anchor)
        self._run.progress.searched()

    def _explore(self) -> None:
        atlas, settings, costly = self._atlas, self._run.study.settings, self._atlas.visitor.costly
        self._run.progress.searching(self._run.study.settings.visits)
        atlas.retest()
        for count in COSTLY_SAMPLES if costly else SAMPLES:
            self._walk.open_best()
            atlas.weigh()
            room = settings.visits - len(atlas.visits)
            if not atlas.shares() or room <= 0:
                break
            # Each sample takes the place of the one before, so the last must not be a small one.
            count = room if room < SAMPLES_IN_ROOM * count else count
            rng = np.random.default_rng([settings.seed, len(atlas.visits)])
            sample_remainder(atlas, Proposal(self._space, atlas.shares()), count, rng)
            atlas.retest()
            atlas.weigh()
            error = sampling_error(atlas.shares(), atlas.stands_for)
            is_enough = error < (COSTLY_SAMPLING_ERROR if costly else SAMPLING_ERROR) and not self._walk.unopened()
            if is_enough or count == room:
                break
        self._run.progress.searched()


def _level(found: Screened) -> int:
    """The time step of the class that fits best."""
    return max(found.fitted.values(), key=lambda each: each.max_log_likelihood).level
