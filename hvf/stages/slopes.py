"""A model's errors, and how they change with its parameters, for any kind of model."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import inwards
from hvf.models import Status
from hvf.running.objective import Scorer

STEP = 1e-3
"""In prior standard deviations: clear of a solver's rounding, and small enough for the response to be straight."""
ROWS_PER_PARAMETER = 8
"""A table's slopes are fitted to this many of its nearest rows."""


@dataclass(frozen=True, eq=False)
class Linearised:
    """Per channel: the errors ``[N]`` as normal scores, and their ``slopes[N, d]`` in ``z`` with the noise held."""

    errors: list[Array]
    slopes: list[Array]


def errors_near(evaluator: Scorer, z: Array, others: Array, level: int) -> list[Array]:
    """Per channel ``[n, N]``: the errors of other models under the noise of the model ``z``. NaN if one failed."""
    problem = evaluator.problem
    batch, held = evaluator.batch(others, level), problem.values(z[None])
    ran = (batch.status == Status.OK)[:, None]
    pairs = zip(problem.channels, batch.predicted, strict=True)
    return [np.where(ran, channel.normal_scores(predicted, held), np.nan) for channel, predicted in pairs]


def nearest_rows(table: Array, z: Array, count: int) -> Array:
    """Of a table's draws, not counting ``z`` itself."""
    distances = np.sum((table - z) ** 2, axis=1)
    order = np.argsort(distances, kind="stable")
    return table[order[distances[order] > 0][:count]]


def linearised(evaluator: Scorer, z: Array, level: int) -> Linearised:
    """By d + 1 simulations. An axis on which the model fails is tried from the other side, and else left flat."""
    table = evaluator.problem.given_draws
    if table is not None:
        rows = nearest_rows(table, z, ROWS_PER_PARAMETER * len(z))
        found = errors_near(evaluator, z, np.vstack([z, rows]), level)
        slopes = [np.linalg.lstsq(rows - z, np.nan_to_num(part[1:] - part[0]))[0].T for part in found]
        return Linearised([part[0] for part in found], slopes)
    steps = inwards(STEP, z)
    found = errors_near(evaluator, z, np.vstack([z, z + np.diag(steps)]), level)
    failed = np.flatnonzero(np.isnan(found[0][1:, 0]))
    if failed.size:
        steps[failed] *= -1
        for whole, part in zip(found, errors_near(evaluator, z, (z + np.diag(steps))[failed], level), strict=True):
            whole[1 + failed] = part
    slopes = [np.nan_to_num(part[1:] - part[0], posinf=0.0, neginf=0.0).T / steps for part in found]
    return Linearised([part[0] for part in found], slopes)
