"""A problem's likelihood through an evaluator: its scores, its slopes, and what a finer step does to it."""

from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.blocks.profile import climb_by_record, search_by_record
from hvf.inference.bounds import Criterion
from hvf.inference.climb import Peak, climb
from hvf.inference.priors import Z_RANGE
from hvf.inference.search import search
from hvf.inference.target import Slope
from hvf.likelihood.gradient import has_gradient
from hvf.likelihood.problem import Problem, Scores
from hvf.running.by_record import LARGEST_SLOPE, RecordTerms
from hvf.running.evaluator import MEMORY_NUMBERS, Evaluator
from hvf.running.gradient import GradientQuery
from hvf.running.queries import Answer, HalvingQuery, ObjectiveQuery, Query, ScoreQuery


@dataclass(frozen=True, eq=False)
class Scorer(Evaluator[Problem]):
    """``weights`` temper each channel's log-likelihood."""

    problem: Problem

    def scoring(self, problem: Problem) -> "Scorer":
        """For a variant of the problem, with the same journal and tally."""
        return replace(self, problem=problem)

    def scores(self, z: Array, level: int, criterion: Criterion | None = None) -> tuple[Scores, Answer]:
        # Scores do not depend on α, so one journal entry serves every α.
        criterion = replace(criterion, alpha=0.0) if criterion and criterion.kind == "residuals" else None
        answer = self.ask(ScoreQuery(level, criterion), z)
        density, jacobian = np.hsplit(answer.rows[:, :-1], 2)
        return Scores(density, jacobian, answer.rows[:, -1]), answer

    def objective(self, level: int, weights: Array | None = None, criterion: Criterion | None = None) -> "Objective":
        kind = Objective if self.problem.blocks is None else RecordObjective
        return kind(self, ObjectiveQuery(level, _tempering(weights), criterion))

    def halving(self, z: Array, level: int, weights: Array | None = None) -> Answer:
        self.tally.evaluations += len(z)  # each set runs twice
        return self.ask(HalvingQuery(level, _tempering(weights)), z)


def _tempering(weights: Array | None) -> tuple[float, ...] | None:
    return None if weights is None or np.all(weights == 1) else tuple(weights.tolist())


@dataclass(frozen=True)
class Objective:
    """A problem's log-likelihood or margin at one time step, as searches and samplers take it."""

    evaluator: Scorer
    query: ObjectiveQuery

    @property
    def costly(self) -> bool:
        return self.evaluator.problem.forward.costly

    def __call__(self, z: Array) -> Array:
        return self.evaluator.ask(self.query, z).rows[:, 0].copy()

    def expect(self, count: float) -> None:
        tally = self.evaluator.tally
        tally.expected = max(tally.expected, tally.evaluations + int(count))

    @property
    def has_gradient(self) -> bool:
        return self.query.criterion is None and has_gradient(self.evaluator.problem, self.query.level)

    def gradient(self, z: Array) -> tuple[Array, Array]:
        rows = self.evaluator.ask(GradientQuery(self.query.level, self.query.weights), z).rows
        return rows[:, 0].copy(), rows[:, 1:].copy()

    def climb(self, starts: Array, goal: float = -np.inf) -> list[Peak]:
        """The optima that these starts lead to, in the range that stage 1 searches."""
        return climb(self, starts, Z_RANGE, goal)

    def search(self, z: Array, values: Array, goal: float, rng: np.random.Generator) -> list[Peak]:
        """The optima in that range, from prior draws and their values."""
        return search(self, z, values, goal, rng, self.evaluator.problem.forward.is_trivial(self.query.level))

    def slope(self, z: Array, steps: Array, columns: Array | None = None) -> Slope:
        """Along each point's own ``columns[n, d]`` of ``z``, if not along all."""
        count, dimension = steps.shape
        columns = np.tile(np.arange(dimension), (count, 1)) if columns is None else columns
        evaluator, query = self.evaluator, replace(self.query, features=True)
        key = evaluator.key(query, np.hstack([z, steps, columns]))
        # The errors of a long record are too many to journal, so it keeps their slopes instead.
        answer = None if evaluator.set_by_set else evaluator.recall(key)
        if answer is not None:
            evaluator.tally.evaluations += count * (dimension + 1)
            rows = answer.rows
        else:
            size = max(1, MEMORY_NUMBERS // (evaluator.problem.width * (dimension + 1)))
            parts = [slice(k, k + size) for k in range(0, count, size)]
            rows = np.vstack([self._slopes(query, z[part], steps[part], columns[part]) for part in parts])
            if not evaluator.set_by_set:
                evaluator.keep(key, Answer(np.hstack([np.zeros((count, 2)), rows]), {}))
        return Slope(rows[:, 0], rows[:, 1 : dimension + 1], rows[:, dimension + 1 :].reshape(count, dimension, -1))

    def _slopes(self, query: Query, z: Array, steps: Array, columns: Array) -> Array:
        """Per point: the value, the gradient, and the curvature JᵀJ of the features."""
        count, dimension = steps.shape
        points = np.repeat(z[:, None], dimension + 1, axis=1)
        points[np.arange(count)[:, None], 1 + np.arange(dimension), columns] += steps
        rows = self.evaluator.ask(query, points.reshape(-1, z.shape[1]), remember=False).rows
        rows = rows.reshape(count, dimension + 1, -1)
        errors = len(rows[0, 0]) - len(self.evaluator.problem.channels)  # where the errors end, and the scales begin
        with np.errstate(all="ignore"):
            changes = rows[:, 1:]
            changes -= rows[:, :1]
            products = changes[:, :, 1:] @ changes[:, :, 1:].transpose(0, 2, 1)
            # The value's own difference is biased at a sharp peak, by half the squared change of the errors.
            squared = np.diagonal(products, axis1=1, axis2=2) - np.sum(changes[:, :, errors:] ** 2, axis=2)
            gradient = (changes[:, :, 0] + 0.5 * squared) / steps
            usable = np.isfinite(gradient)
            curvature = np.where(usable[:, :, None] & usable[:, None], products / steps[:, :, None] / steps[:, None], 0)
        slopes = np.column_stack([np.where(usable, gradient, 0), curvature.reshape(count, -1)])
        slopes[~(np.abs(slopes) < LARGEST_SLOPE).all(axis=1)] = 0
        return np.column_stack([rows[:, 0, 0], slopes])


@dataclass(frozen=True)
class RecordObjective(Objective):
    """Of a problem whose many records have parameters of their own."""

    @property
    def by_record(self) -> RecordTerms:
        blocks, query = self.evaluator.problem.blocks, self.query
        assert blocks is not None
        return RecordTerms(self.evaluator, blocks, query.level, query.weights, query.criterion)

    def climb(self, starts: Array, goal: float = -np.inf) -> list[Peak]:
        return climb_by_record(self.by_record, starts, Z_RANGE, goal)

    def search(self, z: Array, values: Array, goal: float, rng: np.random.Generator) -> list[Peak]:
        return search_by_record(self.by_record, z, values, goal, rng)

    def slope(self, z: Array, steps: Array, columns: Array | None = None) -> Slope:
        if columns is not None:
            return super().slope(z, steps, columns)
        terms = self.by_record
        return terms.blocks.whole(terms.record_slopes(z, steps, with_shared=True))
