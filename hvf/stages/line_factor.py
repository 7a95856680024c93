"""The correlation factor of a joint spectrum, and of found modes: by how much runs of its lines scatter beyond chance.

A mode's parameters rest on a run of neighbouring lines. If those err together, as when the excitation was unsteady
or the model is only roughly right, the run is worth fewer lines than it has.
"""

import numpy as np

from hvf.arrays import Array
from hvf.inference.correlation import CLEARLY_CORRELATED, whiteness
from hvf.inference.tempering import excess_variance
from hvf.likelihood.channel import Channel
from hvf.likelihood.problem import Problem

RUNS, LEAST_RUNS = (4, 16, 64), 6
"""The lengths that are tried, in lines, of which a channel must hold so many."""


def line_factors(problem: Problem, z: Array, level: int) -> Array:
    """From the errors of the model ``z``. It is 1 for each channel that does not find its own factor."""
    factors = np.ones(len(problem.channels))
    own = [k for k, each in enumerate(problem.channels) if each.has_own_factor and each.noise.correlation is None]
    if own:
        batch = problem.simulate(problem.values(z[None]), 1, level)
        for k in own:
            channel = problem.channels[k]
            factors[k] = run_variance(channel, channel.normal_scores(batch.predicted[k], batch.values)[0])
    return factors.round(2)


def run_variance(channel: Channel, scores: Array) -> float:
    """The variance of a sum of neighbouring lines over that of independent ones, for the run at which it is most."""
    factor = excess_variance(scores)
    if whiteness(scores) > CLEARLY_CORRELATED:
        return factor
    lines = channel.by_line(scores)
    for run in (run for run in RUNS if LEAST_RUNS * run <= len(lines)):
        sums = np.convolve(lines, np.ones(run), mode="valid")
        factor = max(factor, float(np.mean(np.abs(sums) ** 2)) / run)
    return factor
