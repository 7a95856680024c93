"""The likeliest model of a class, and Beck's most probable one."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.budget import Budgeted
from hvf.inference.climb import TOLERANCE, Peak, Tilted, climb
from hvf.inference.priors import Z_RANGE, Prior
from hvf.inference.sample import Sample
from hvf.inference.target import Target
from hvf.stopping import ClassFailed

BULK = 1e-3
"""The posterior reaches as far as its points that have this share of the heaviest one's weight."""
ITERATIONS, COSTLY_ITERATIONS = 150, 12
CLIMBS_COST = 24
"""In all, the climbs take about this many steps, of d + 5 simulations each."""
DID_NOT_RUN_AGAIN = "Its best model did not run again. Raise `timeout`, or fix a solver that fails at random."


@dataclass(frozen=True, eq=False)
class Optima:
    """The peak of the likelihood, and that of the posterior density in the parameters' own units."""

    best: Peak
    most_probable: Array


def optima_cost(dimension: int) -> int:
    return CLIMBS_COST * (dimension + 5)


def optima(likelihood: Budgeted, prior: Prior, sample: Sample, known: Array) -> Optima:
    """Both lie in the prior's central 99.99% range, widened to wherever the posterior is.

    ``known`` is stage 1's best model. A climb that the budget does not afford leaves its start as the answer.
    """
    bulk = sample.z[sample.weights >= BULK * sample.weights.max()]
    reach = np.maximum(np.abs(np.vstack([bulk, known])).max(axis=0), Z_RANGE)
    centre = sample.weights @ sample.z

    def top(target: Target, *starts: Array) -> Peak | None:
        peaks = climb(target, np.array(starts), reach, iterations=COSTLY_ITERATIONS if target.costly else ITERATIONS)
        return peaks[0] if peaks else None

    starts = _run_again(likelihood, known, sample.z[sample.log_likelihood.argmax()])
    climbed = starts[:1] if likelihood.costly else starts
    best = top(likelihood.share(1 / 2), *(start.z for start in climbed)) or starts[0]
    # Where the data say nothing the likelihood is flat, and a held-out record must not meet a value drawn by chance.
    best = _preferring(top(likelihood.share(1 / 2), centre), best)

    density = np.nan_to_num(sample.log_likelihood + prior.log_kernels(sample.z).sum(axis=1), nan=-np.inf)
    densest = sample.z[density.argmax()]
    own_units = Tilted(likelihood, prior.log_kernels)
    probable = top(own_units, densest)
    if probable is None:
        return Optima(best, densest)
    if not likelihood.costly:
        # Of peaks that are equally high, as those of like parts are, it is the one that goes with the best model.
        probable = _preferring(top(own_units, best.z), probable)
        probable = _preferring(top(own_units, centre), probable)
    return Optima(best, probable.z)


def _run_again(likelihood: Budgeted, *models: Array) -> list[Peak]:
    """Best first."""
    values = likelihood(np.array(models))
    if not np.isfinite(values).any():
        raise ClassFailed(DID_NOT_RUN_AGAIN)
    return [Peak(models[k], float(values[k]), np.zeros(0)) for k in np.argsort(-values, kind="stable")]


def _preferring(preferred: Peak | None, other: Peak) -> Peak:
    return preferred if preferred and preferred.value > other.value - 2 * TOLERANCE else other
