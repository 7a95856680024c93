"""The gradient of the log-likelihood: back through the noise, the observations, the model and the priors.

The model's slopes are compiled. What acts on each number by itself, as a prior or a noise family does, is
differenced for all numbers at once, which needs no simulation and no rule for each kind.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from hvf.arrays import Array, Values, of_sets
from hvf.language.reverse import Slopes, summed
from hvf.likelihood.channel import Channel
from hvf.likelihood.noise import Lags, column
from hvf.likelihood.problem import Experiment, Problem
from hvf.models import Simulator, Status
from hvf.models.batched import Batch
from hvf.models.forward import Simulated

STEP = 1e-5
"""Of central differences, in units of order 1: it balances their own error against rounding."""


def has_gradient(problem: Problem, level: int) -> bool:
    return problem.given_draws is None and all(_is_covered(experiment, level) for experiment in problem.experiments)


def _is_covered(experiment: Experiment, level: int) -> bool:
    return (
        all(observation.has_gradient for observation in experiment.observations)
        and not any(channel.noise.clipped for channel in experiment.channels)
        and experiment.simulator.has_gradient(level)
    )


def log_likelihood_gradient(
    problem: Problem, z: Array, level: int, simulated: Simulated, batch: Batch, weights: Array
) -> Array:
    """``[n, d]``, for sets that have been simulated. ``weights`` temper each channel."""
    compared = zip(problem.channels, batch.predicted, weights, strict=True)
    by_channel = (_by_counterpart(channel, predicted, batch.values, weight) for channel, predicted, weight in compared)
    by_parameter = []
    for experiment, outputs in zip(problem.experiments, simulated.outputs, strict=True):
        by_output = summed(
            observation.pulled_back(outputs, list(islice(by_channel, observation.channel_count)))
            for observation in experiment.observations
        )
        by_parameter.append(_through_model(experiment.simulator, batch, level, by_output))
    return _through_priors(problem, z, summed(by_parameter)) + _of_noise_parameters(problem, z, batch, weights)


def _through_model(simulator: Simulator, batch: Batch, level: int, by_output: Mapping[str, Array]) -> Slopes:
    """A set that was retried goes back through the finer steps, since those of ``level`` blew up."""
    slopes = simulator.gradient(batch.values, len(batch.level), level, by_output)
    retried = (batch.level > level) & (batch.status == Status.OK)
    for finer in np.unique(batch.level[retried]).tolist():
        sets = np.flatnonzero(retried & (batch.level == finer))
        found: Slopes = {}
        if simulator.has_gradient(finer):
            found = simulator.gradient(of_sets(batch.values, sets), len(sets), finer, of_sets(by_output, sets))
        for name in slopes:
            slopes[name] = slopes[name].copy()  # two parameters may share one array
            slopes[name][sets] = found.get(name, np.nan)
    return slopes


def _by_counterpart(channel: Channel, predicted: Array, values: Values, weight: float) -> Array:
    """In all that the observation gives, of which a channel may have picked every other value."""
    slopes = _through_noise(channel, predicted, values)
    slopes *= weight
    if not channel.whole:
        return slopes
    whole = np.zeros((len(slopes), channel.whole))
    whole[:, channel.pick] = slopes
    return whole


def _slope(function: Callable[[Array], Array], at: Array, step: Array | float = STEP) -> Array:
    return (function(at + step) - function(at - step)) / (2 * step)


def _through_noise(channel: Channel, predicted: Array, values: Values) -> Array:
    """The slope of a channel's log-likelihood in each predicted value: `Noise.whiten`, backwards."""
    noise, shape = channel.noise, channel.noise.shape_of(values)
    if noise.is_white_gaussian:
        return (channel.measured - predicted) * column(noise.sigma, values) ** -2
    errors = channel.whiten(predicted, values)[0]
    slopes = _slope(lambda moved: noise.family.log_density(moved, shape), errors, STEP * (1 + np.abs(errors)))
    if noise.correlation is not None and noise.correlated:
        lags = Lags.of(channel.ordinal)
        carried = (column(noise.correlation, values) ** lags.gaps)[:, lags.which]
        slopes[:, 1:] /= np.sqrt(1 - carried**2)
        slopes[:, :-1] -= carried * slopes[:, 1:]
    if noise.covariance is not None:
        slopes = np.matmul(slopes[:, None, :], noise.whitener.T)[:, 0]
    scale = noise.scale(predicted, values)
    if noise.share is None:
        return -slopes / scale
    growth = _slope(lambda moved: noise.scale(moved, values), predicted, STEP * scale)
    return -(slopes + growth * (1 + slopes * (channel.measured - predicted) / scale)) / scale


def _through_priors(problem: Problem, z: Array, by_parameter: Mapping[str, Array]) -> Array:
    """A parameter that no other's prior rests on moves alone with its axis, so all such axes are moved at once."""
    prior = problem.prior
    parents = {name for parameter in prior.parameters for name in parameter.parents}
    linked = [k for k, name in enumerate(prior.names) if name in parents or k in prior.correlated]
    slopes = np.column_stack([by_parameter.get(name, np.zeros(len(z))) for name in prior.names])

    def along(direction: Array) -> Array:
        values = problem.values(np.vstack([z + STEP * direction, z - STEP * direction]))
        above, below = np.vsplit(np.column_stack([values[name] for name in prior.names]), 2)
        return slopes * (above - below) / (2 * STEP)

    gradient = along(np.isin(np.arange(len(prior)), linked, invert=True))
    for axis in linked:
        gradient[:, axis] = along(np.arange(len(prior)) == axis).sum(axis=1)
    return gradient


def _of_noise_parameters(problem: Problem, z: Array, batch: Batch, weights: Array) -> Array:
    """What each axis does to the noise, with the predictions held."""
    gradient = np.zeros(z.shape)
    axes, correlated = set(problem.noise_axes), problem.prior.correlated
    if not axes.isdisjoint(correlated):  # a carried parameter moves with the axes of the others
        axes.update(correlated)
    for axis in sorted(axes):
        step = STEP * (np.arange(z.shape[1]) == axis)
        above, below = (problem.score(replace(batch, values=problem.values(moved))) for moved in (z + step, z - step))
        gradient[:, axis] = (above.log_likelihood(weights) - below.log_likelihood(weights)) / (2 * STEP)
    return gradient
