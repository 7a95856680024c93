"""What can be asked of a problem about a batch of models. Each answer is one row of numbers per model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hvf.arrays import Array, of_sets
from hvf.inference.bounds import Criterion
from hvf.inference.families import squares
from hvf.likelihood.finishing import Wanted
from hvf.likelihood.problem import Problem, finite_or_impossible
from hvf.models import Status
from hvf.models.batched import Batch, Batched
from hvf.running.step import reference_level


@dataclass(frozen=True, eq=False)
class Answer:
    """``table`` has the columns: `Status`, halvings of the step, and then the query's own."""

    table: Array
    complaints: dict[int, str]

    @property
    def status(self) -> Array:
        return self.table[:, 0]

    @property
    def level(self) -> Array:
        return self.table[:, 1].astype(int)

    @property
    def rows(self) -> Array:
        return self.table[:, 2:]


@dataclass(frozen=True)
class Query:
    """The prediction of every signal, end to end, after ``level`` halvings of the step."""

    level: int
    retry: bool = field(default=True, kw_only=True)

    copies = 1
    """About how many times the usual memory a set takes, so that a long record's chunks can be that much smaller."""

    def subject(self, problem: Any) -> Batched:
        """The cheapest form of the problem that answers it."""
        return problem.finished(Wanted()) if isinstance(problem, Problem) else problem

    def columns(self, problem: Any, batch: Batch) -> list[Array]:
        """``[n]`` or ``[n, k]`` each. ``problem`` is what was simulated. A set whose first is not finite has failed."""
        rows = np.hstack(batch.predicted)
        rows[~np.isfinite(rows).all(axis=1), 0] = np.nan
        return [rows]

    def __call__(self, problem: Batched, z: Array) -> Answer:
        with np.errstate(all="ignore"):
            return self.answer(problem, problem.simulate(problem.values(z), len(z), self.level, self.retry))

    def answer(self, problem: Batched, batch: Batch) -> Answer:
        table = np.column_stack([batch.status, batch.level, *self.columns(problem, batch)])
        table = np.ascontiguousarray(table)  # the last bit of a sum along a row depends on the layout
        table[(batch.status == Status.OK) & ~np.isfinite(table[:, 2]), 0] = Status.FAILED
        return Answer(table, batch.complaints)


@dataclass(frozen=True)
class ScoreQuery(Query):
    """Each channel's density, each one's Jacobian, and log p. None of them depends on the criterion's α."""

    criterion: Criterion | None = None

    def subject(self, problem: Problem) -> Problem:
        return problem.finished(Wanted(sums=self.criterion is None))

    def columns(self, problem: Problem, batch: Batch) -> list[Array]:
        scores = problem.score(batch, self.criterion)
        return [scores.density, scores.jacobian, scores.log_p]


@dataclass(frozen=True)
class ObjectiveQuery(Query):
    """The log-likelihood with a weight on each channel; or, given a criterion, the margin over the bound.

    With ``features`` there follow the softened errors and the Jacobians, whose slopes give the Fisher information.
    """

    weights: tuple[float, ...] | None = None
    criterion: Criterion | None = None
    features: bool = False

    def subject(self, problem: Problem) -> Problem:
        return problem.finished(Wanted(sums=not self.features, total=self.criterion is None))

    def columns(self, problem: Problem, batch: Batch) -> list[Array]:
        whitened = problem.whiten(batch)
        scores = problem.score(batch, whitened=whitened)
        weights = problem.weights(self.weights)
        if self.criterion is None:
            value = scores.log_likelihood(weights)
        else:
            bounds = problem.density_bounds(batch.values, self.criterion)
            value = finite_or_impossible((scores.density - bounds).sum(axis=1))
        if not self.features:
            return [value]
        features, scales = [], []
        for k, (channel, root) in enumerate(zip(problem.channels, np.sqrt(weights), strict=True)):
            softened = channel.features(batch.predicted[k], whitened[k][0], batch.values)
            features.append(softened if root == 1 else root * softened)
            scales.append(root * channel.scale_feature(scores.jacobian[:, k]) * (self.criterion is None))
        return [value, *features, *scales]


@dataclass(frozen=True)
class HalvingQuery(Query):
    """What the reference step does to each set.

    The columns: the norm of the whitened errors, the norm of their change, and the change of the log-likelihood.
    """

    weights: tuple[float, ...] | None = None

    copies = 4

    def columns(self, problem: Problem, batch: Batch) -> list[Array]:
        weights = problem.weights(self.weights)
        rows = np.full((len(batch.status), 3), np.nan)
        coarse = problem.whiten(batch)
        before = problem.score(batch, whitened=coarse).log_likelihood(weights)
        rows[:, 0] = np.sqrt(sum(w * squares(errors) for w, (errors, _) in zip(weights, coarse, strict=True)))
        ran = batch.status == Status.OK  # the others have been retried already, at great cost
        for level in np.unique(batch.level[ran]):
            sets = np.flatnonzero(ran & (batch.level == level))
            reference = reference_level(problem.forward, int(level))
            finer = problem.simulate(of_sets(batch.values, sets), len(sets), reference)
            fine = problem.whiten(finer)
            moves = (w * squares(new[0] - old[0][sets]) for w, new, old in zip(weights, fine, coarse, strict=True))
            rows[sets, 1] = np.sqrt(sum(moves))
            rows[sets, 2] = problem.score(finer, whitened=fine).log_likelihood(weights) - before[sets]
        return [rows]
