"""Parameters that go round, as a phase does: their prior's two ends are the same model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.budget import Budgeted
from hvf.inference.distributions import Uniform
from hvf.inference.priors import Parameter, Prior
from hvf.inference.sample import Sample, resample

TURNS, ROUNDING = (2 * math.pi, 360.0), 0.01
"""A range this close to a whole turn, such as 0 to 6.28, is taken for one."""
GATHERED = 0.5
"""The posterior has a direction if its points, as unit vectors, have a mean of this length."""
NEAR_THE_SEAM, SHARE_NEAR = 0.05, 0.01
"""The seam matters if this share of the posterior lies within a twentieth of the range from it."""
END = 8.0
ENDS_ALIKE, SHARE_OF_DROP = 0.5, 0.2
"""The ends' log-likelihoods may differ by this, and by this share of their drop from the posterior, for rounding."""
POINTS, SAME = 4, 0.05
CIRCLE_COST = 2 + 2 * POINTS


@dataclass(frozen=True)
class Circle:
    """The parameter in ``column`` repeats with this ``period``, and its posterior lies about ``centre``."""

    column: int
    period: float
    centre: float

    def unwrapped(self, values: Array) -> Array:
        """Within half a period of the centre, so that 359° beside 1° becomes −1°."""
        return values - self.period * np.round((values - self.centre) / self.period)


def circles(likelihood_under: Callable[[Prior], Budgeted], prior: Prior, sample: Sample) -> list[Circle]:
    """The parameters whose posterior lies at the seam of a uniform prior, over which the likelihood is periodic."""
    found = []
    for column, parameter in enumerate(prior.parameters):
        circle = _at_seam(column, parameter, sample)
        if circle and likelihood_under(prior).left >= CIRCLE_COST and _repeats(likelihood_under, prior, sample, circle):
            found.append(circle)
    return found


def unwrapped(values: Array, found: list[Circle]) -> Array:
    """``values[n, d]``, with each circle's column in one piece."""
    values = values.copy()
    for circle in found:
        values[:, circle.column] = circle.unwrapped(values[:, circle.column])
    return values


def _at_seam(column: int, parameter: Parameter, sample: Sample) -> Circle | None:
    if not isinstance(parameter.distribution, Uniform):
        return None
    low, span = parameter.distribution.low, parameter.distribution.high - parameter.distribution.low
    turned = (parameter.transform(sample.z[:, column]) - low) / span
    mean = sample.weights @ np.exp(2j * np.pi * turned)
    near = np.minimum(turned, 1 - turned) < NEAR_THE_SEAM
    if abs(mean) < GATHERED or sample.weights[near].sum() < SHARE_NEAR:
        return None
    period = next((turn for turn in TURNS if abs(span / turn - 1) < ROUNDING), span)
    return Circle(column, period, float(low + span * (np.angle(mean) / (2 * np.pi) % 1)))


def _repeats(likelihood_under: Callable[[Prior], Budgeted], prior: Prior, sample: Sample, circle: Circle) -> bool:
    """Only if the prior's ends fit alike is the model run beyond them, to tell a repeat from a mirror image."""
    rows = resample(sample.weights, POINTS)
    z, column = sample.z[rows], circle.column
    ends = np.repeat(z[:1], 2, axis=0)
    ends[:, column] = -END, END
    at_low, at_high = likelihood_under(prior)(ends)
    drop = max(sample.log_likelihood[rows[0]] - max(at_low, at_high), 0)
    if not abs(at_low - at_high) < ENDS_ALIKE + SHARE_OF_DROP * drop:
        return False
    parameter = prior.parameters[column]
    values = parameter.transform(z[:, column])
    beyond = values + np.where(z[:, column] < 0, circle.period, -circle.period)
    wide = Parameter(parameter.name, Uniform(circle.centre - 3 * circle.period, circle.centre + 3 * circle.period))
    both = np.vstack([z, z])
    both[:, column] = wide.standardise(np.concatenate([values, beyond]))
    widened = replace(prior, parameters=(*prior.parameters[:column], wide, *prior.parameters[column + 1 :]))
    here, there = likelihood_under(widened)(both).reshape(2, -1)
    return np.allclose(here, there, rtol=0, atol=SAME)
