"""A class's best model and its posterior, made ready to be simulated on one of its records."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import Peak
from hvf.prediction.response import equally_likely, histories
from hvf.reporting.artifacts import Posterior
from hvf.results.result import ClassResult
from hvf.running.evaluator import Evaluator
from hvf.running.objective import Scorer
from hvf.stages.step import settle

DRAWS, FEWER_DRAWS = 384, 96
LONG_RECORD = 50_000
"""The numbers in one simulation from which the fewer draws are taken."""


class NotSimulated(Exception):
    """A best model failed on one of its records."""


@dataclass(frozen=True, eq=False)
class BestRun:
    """``predicted`` has each channel's samples, at a ``level`` that is fine enough for this record."""

    predicted: list[Array]
    level: int


def best_values(entry: ClassResult, record: str = "") -> tuple[list[str], Array]:
    """The names and values ``[1, d]`` of the best model, with a held-out record's own parameters last."""
    values = {name: parameter.best for name, parameter in entry.sampled.items()}
    if entry.holdout and record in entry.holdout:
        values |= entry.holdout[record].parameters
    return list(values), np.array([list(values.values())], dtype=float)


def run_best(evaluator: Evaluator, best: Array, entry: ClassResult) -> BestRun:
    """On the one record of ``evaluator``. Raises `NotSimulated`."""
    record, level = evaluator.problem.experiments[0].record, entry.step_halvings or 0
    if record.use != "fit":  # it may have needed a finer step than the fitted ones
        scorer = Scorer(evaluator.problem, evaluator.executor, saved=evaluator.saved)
        level = settle(scorer, [Peak(best[0], 0.0, np.zeros(0))], level, polish=False).level
    predicted = [rows[0] for rows in histories(evaluator, best, level)]
    if not np.isfinite(predicted[0]).all():
        raise NotSimulated(f"Its best model could not be simulated on record '{record.name}'.")
    return BestRun(predicted, level)


def posterior_draws(evaluator: Evaluator, best: Array, posterior: Posterior) -> Array:
    """Equally likely sets. A held-out record's own parameters stay at their best fit."""
    count = DRAWS if evaluator.problem.width < LONG_RECORD else FEWER_DRAWS
    values = equally_likely(posterior.values, posterior.weights, count)
    return np.hstack([values, np.tile(best[:, values.shape[1] :], (count, 1))])
