"""A test is simulated under each class in turn, and each time all the classes are weighed on its readings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.reweighing import Pool, Tests
from hvf.inference.sample import log_sum_exp
from hvf.planning.document import Score
from hvf.planning.outlook import Outlook
from hvf.study.candidates import Setup

LEAST_TESTS = 20
"""Under each class, however improbable."""
MISSED = 2.0
"""A climb ended on a false peak if another finds a log evidence so much higher. Less may be sampling error."""


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """Of the tests under one true class: the class that then ranks first, and the information gained."""

    winners: Array
    about_classes: Array
    about_parameters: Array


def score(outlooks: Sequence[Outlook], chances: Array, tests: int, setup: Setup, rng: np.random.Generator) -> Score:
    counts = np.maximum(np.ceil(tests * chances), LEAST_TESTS).astype(int)
    outcomes = [_under(true, outlooks, chances, count, rng) for true, count in enumerate(counts)]
    right = _mean([each.winners == true for true, each in enumerate(outcomes)], chances)
    about_classes = _mean([each.about_classes for each in outcomes], chances)
    about_parameters = _mean([each.about_parameters for each in outcomes], chances)
    names = [outlook.name for outlook in outlooks]
    confusion = {
        true: {name: float(np.mean(each.winners == k)) for k, name in enumerate(names)}
        for true, each in zip(names, outcomes, strict=True)
    }
    return Score(
        amplitude=setup.amplitude,
        added=list(setup.added),
        right_class=right.value,
        right_class_error=right.error,
        class_information=about_classes.value,
        class_information_error=about_classes.error,
        parameter_information=max(about_parameters.value, 0.0),
        parameter_information_error=about_parameters.error,
        confusion=confusion,
        tests=sum(len(each.winners) for each in outcomes),
    )


def _under(true: int, outlooks: Sequence[Outlook], chances: Array, count: int, rng: np.random.Generator) -> _Outcomes:
    pool, scales = outlooks[true].pool, outlooks[true].scales
    rows = np.flatnonzero(np.isfinite(pool.predicted + scales).all(axis=1))[:count]
    errors = rng.standard_normal(scales[rows].shape)
    readings = pool.predicted[rows] + scales[rows] * errors
    tests = Tests(readings, scales[rows] ** -2.0, -0.5 * np.sum(errors**2, axis=1))
    evidences = [
        _own_log_evidences(pool, tests, rows, rng) if k == true else each.pool.log_evidences(tests, None, rng)
        for k, each in enumerate(outlooks)
    ]
    log_odds = np.log(chances) + np.column_stack(evidences)
    log_after = log_odds - log_sum_exp(log_odds)[:, None]
    about_classes = np.nansum(np.exp(log_after) * (log_after - np.log(chances)), axis=1)
    return _Outcomes(log_odds.argmax(axis=1), about_classes, tests.true_log_likelihood - evidences[true])


def _own_log_evidences(pool: Pool, tests: Tests, rows: Array, rng: np.random.Generator) -> Array:
    """Of the class whose draws ``rows`` gave the tests.

    Where a test's own draw outweighs all the others together, none of those may be near enough to climb to its peak.
    So that test is weighed again with its own draw, from which the climb then starts.
    """
    found = pool.log_evidences(tests, rows, rng)
    sharp = np.flatnonzero(tests.true_log_likelihood - found > np.log(len(pool.x)))
    if sharp.size:
        again = pool.log_evidences(tests.at(sharp), None, rng)
        found[sharp] = np.where(again > found[sharp] + MISSED, again, found[sharp])
    return found


@dataclass(frozen=True)
class _Mean:
    """With its standard error."""

    value: float
    error: float


def _mean(by_class: list[Array], chances: Array) -> _Mean:
    finite = [values[np.isfinite(values)] for values in by_class]
    means, variances = np.array([(values.mean(), values.var() / len(values)) for values in finite]).T
    return _Mean(float(chances @ means), float(np.sqrt(chances**2 @ variances)))
