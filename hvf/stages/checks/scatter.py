"""Whether a new record lies within the scatter that the fitted ones have shown."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.blocks.anchors import Anchors, followed
from hvf.inference.blocks.layout import Blocks
from hvf.inference.blocks.own import POSTERIOR, SEARCH_ITERATIONS, conditioned
from hvf.inference.distributions import special
from hvf.inference.priors import Prior
from hvf.inference.sample import resample
from hvf.likelihood.problem import Experiment, Problem
from hvf.running.by_record import RecordTerms
from hvf.running.objective import Scorer
from hvf.stages.weighing import Weighing

DRAWS, COSTLY_DRAWS = 1024, 32
"""Of the posterior. The chance of a record far out rests on the few that have the widest scatter."""
LEAST_LEARNT = 1e-6
"""A record that narrows a parameter's variance by under this share says nothing of it."""


@dataclass(frozen=True)
class Standing:
    """The ``probability`` that a new record lies as far out as this one, which its ``parameter`` does most."""

    probability: float
    parameter: str
    is_high: bool


def standing(fitted: Scorer, held: Experiment, likeliest: Array, weighing: Weighing, level: int) -> Standing | None:
    """Under the posterior predictive: over what is still unknown of the scatter, and with the record's own noise.

    ``likeliest`` has the record's own ``z`` under the best model. None if no prior of those is hierarchical.
    """
    tested = [k for k, parameter in enumerate(held.prior.parameters) if parameter.parents]
    if not tested:
        return None
    count = COSTLY_DRAWS if fitted.problem.forward.costly else DRAWS
    rows, repeats = np.unique(resample(weighing.weights, count), return_counts=True)
    deviates = _deviates(fitted, held, likeliest, weighing.best_z, weighing.z[rows], level)[:, tested]
    ran = np.isfinite(deviates).all(axis=1)
    if not ran.any():
        return None
    lower = np.average(special().ndtr(deviates[ran]), axis=0, weights=repeats[ran])
    higher = np.average(special().ndtr(-deviates[ran]), axis=0, weights=repeats[ran])
    both_sides = 2 * np.minimum(lower, higher)
    worst = int(both_sides.argmin())
    # Of several parameters, one is likelier to lie far out.
    probability = -np.expm1(len(tested) * np.log1p(-min(both_sides[worst], 1.0)))
    return Standing(float(probability), held.prior.names[tested[worst]], bool(higher[worst] < lower[worst]))


def _deviates(fitted: Scorer, held: Experiment, likeliest: Array, best: Array, draws: Array, level: int) -> Array:
    """``[n, k]``, standard normal for a record that is like the others, if that row of ``draws`` is the truth.

    Each is the posterior peak of an own ``z`` over the sd that such peaks have from record to record, which is the
    root of what the record takes off the prior's variance of 1.
    """
    prior = Prior((*fitted.problem.prior.parameters, *held.prior.parameters))
    axes = np.arange(len(prior))
    blocks = Blocks(len(prior), axes[: len(best)], axes[None, len(best) :])
    terms = RecordTerms(fitted.scoring(Problem(prior, (held,))), blocks, level)
    at_best = Anchors(best[None], likeliest[None, None], np.zeros((1, 1, len(likeliest), len(best))))
    peaks = followed(terms, POSTERIOR, at_best[np.zeros(len(draws), int)], draws, SEARCH_ITERATIONS)
    variances = np.diagonal(np.linalg.inv(conditioned(peaks.curvature[:, 0])), axis1=1, axis2=2)
    deviates = peaks.z[:, 0] / np.sqrt(np.maximum(1 - variances, LEAST_LEARNT))
    return np.where(np.isfinite(peaks.height), deviates, np.nan)
