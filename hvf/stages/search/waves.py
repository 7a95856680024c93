"""The simulating that a search does: a wave of classes on one compiled model, fitted or weighed together."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from hvf.arrays import Array
from hvf.inference.bounds import Criterion
from hvf.inference.families import squares
from hvf.inference.priors import Z_RANGE
from hvf.inference.sample import resample
from hvf.running.objective import Objective, Scorer
from hvf.stages.run import Work, tallied
from hvf.stages.search.peaks import Ascent
from hvf.stages.search.sampling import sample_about
from hvf.stages.search.switched import Switched

STEPS = 30
REACH = 8.0
"""A posterior may lie far out in a prior's tail."""
LAST_DRAWS = 32
"""From the prior, for a class that runs at none of its starts."""
KEPT_DRAWS = 200


@dataclass(frozen=True, eq=False)
class Likelihood:
    """What is climbed: the log-likelihood at a ``level`` of the time step, with a weight on each channel."""

    level: int
    weights: Array

    def of(self, evaluator: Scorer) -> Objective:
        """A model that blows up is not retried at finer steps: that would cost more than all the rest."""
        objective = evaluator.objective(self.level, self.weights)
        return replace(objective, query=replace(objective.query, retry=False))


@dataclass(frozen=True, eq=False)
class FitOrder:
    """Per class: its ``starts[k, D]``, with NaN for what it leaves out, and the log evidence at which it would matter.

    A class may take ``budget`` simulations.
    """

    likelihood: Likelihood
    criterion: Criterion
    starts: list[Array]
    goals: Array
    budget: float
    reach: float = REACH


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted(Work):
    """Per class: as `Peaks`, with ``z`` and ``curvature`` padded to the most parameters that any of them samples.

    ``passes`` says that the model at the peak passes stage 1, and ``hindered`` that simulations were lost.
    """

    z: Array
    value: Array
    curvature: Array
    log_evidence: Array
    passes: Array
    hindered: Array


def fit(evaluator: Scorer, order: FitOrder, rng: np.random.Generator) -> Fitted:
    problem = cast(Switched, evaluator.problem)
    likelihood = order.likelihood.of(evaluator)
    whole, value = _best_starts(likelihood, order.starts, rng)
    free = ~np.isnan(whole)
    sizes, widest = free.sum(axis=1), free.sum(axis=1).max()
    z, curvature = np.zeros((len(whole), widest)), np.zeros((len(whole), widest, widest))
    log_evidence = np.empty(len(whole))
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        columns = np.nonzero(free[rows])[1].reshape(len(rows), size)
        starts = np.take_along_axis(whole[rows], columns, axis=1)
        steps = int(np.clip(order.budget / (size + 4), 1, STEPS))
        peaks = Ascent(likelihood, problem, columns, starts, value[rows], order.goals[rows]).climb(steps, order.reach)
        z[rows, :size], curvature[rows, :size, :size] = peaks.z, peaks.curvature
        value[rows], log_evidence[rows] = peaks.value, peaks.log_evidence
        whole[rows] = problem.embedded(peaks.z, columns)
    scores = evaluator.scores(whole, order.likelihood.level, order.criterion)[0]
    passes = (problem.margin(whole, scores, order.criterion) >= 0) & (np.abs(z) <= Z_RANGE).all(axis=1)
    lost = {tuple(~np.isnan(row)) for row in evaluator.tally.lost}
    return Fitted(
        z=z,
        value=value,
        curvature=curvature,
        log_evidence=log_evidence,
        passes=passes,
        hindered=np.array([tuple(row) in lost for row in free]),
        **tallied(evaluator),
    )


def _best_starts(likelihood: Objective, starts: list[Array], rng: np.random.Generator) -> tuple[Array, Array]:
    """Each class's, with its log posterior density."""
    z, value = _best_of(likelihood, starts)
    failed = np.flatnonzero(~np.isfinite(value))
    if failed.size:
        draws = [np.where(np.isnan(z[k]), np.nan, rng.standard_normal((LAST_DRAWS, z.shape[1]))) for k in failed]
        z[failed], value[failed] = _best_of(likelihood, draws)
    return z, value


def _best_of(likelihood: Objective, starts: list[Array]) -> tuple[Array, Array]:
    rows = np.vstack(starts)
    values = likelihood(rows) - 0.5 * squares(np.nan_to_num(rows))
    ends = np.cumsum([len(own) for own in starts])
    best = [end - len(own) + values[end - len(own) : end].argmax() for own, end in zip(starts, ends, strict=True)]
    return rows[best], values[best]


@dataclass(frozen=True, eq=False)
class Weighable:
    """A class's peak on its ``columns`` of the switched problem, and the ``draws`` to make about it."""

    columns: Array
    z: Array
    curvature: Array
    draws: int


@dataclass(frozen=True, eq=False)
class WeighOrder:
    likelihood: Likelihood
    classes: list[Weighable]


@dataclass(frozen=True, eq=False, kw_only=True)
class Weighed(Work):
    """Per class, with equally likely points ``z`` of its posterior."""

    log_evidence: Array
    z: list[Array]


def weigh(evaluator: Scorer, order: WeighOrder, rng: np.random.Generator) -> Weighed:
    """By importance sampling about each Laplace fit. However few the draws, the evidence is right on average."""
    problem = cast(Switched, evaluator.problem)
    likelihood = order.likelihood.of(evaluator)
    log_evidence, points = [], []
    for each in order.classes:

        def of_class(z: Array, columns: Array = each.columns) -> Array:
            return likelihood(problem.embedded(z, columns))

        parameters = [problem.prior.parameters[k] for k in each.columns]
        run = sample_about(of_class, parameters, each.z, each.curvature, each.draws, rng)
        log_evidence.append(run.log_evidence)
        points.append(run.z[resample(run.weights, min(each.draws // 2, KEPT_DRAWS))])
    return Weighed(log_evidence=np.array(log_evidence), z=points, **tallied(evaluator))
