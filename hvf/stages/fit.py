"""How well one model fits, channel by channel, and the bound that a whole class is held to."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.bounds import Criterion
from hvf.inference.families import GAUSSIAN
from hvf.inference.patterns import LEVEL, SUSPECT, are_too_many
from hvf.inference.priors import Z_RANGE
from hvf.likelihood.channel import Channel, Pattern
from hvf.likelihood.problem import Problem
from hvf.models.batched import Batch
from hvf.models.records import Record
from hvf.results.parts import ChannelFit, Notice

WILD_SAMPLE = 10.0
"""A sample that misses by this many times the noise, and by more than all others together, is likely a glitch."""
LEAST_FOR_A_GLITCH = 20
"""Among fewer samples, one may well miss by more than all the others."""
BOUND_WIDTHS, BOUND_POINTS = (2 * Z_RANGE, 2 * Z_RANGE, 2.0, 0.5, 0.1), 9
"""The lowest bound is sought along each noise axis in turn, at so many points within each of these distances."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """One model on one channel. ``scores`` are its errors, which are standard normal if all is right."""

    channel: Channel
    record: Record
    predicted: Array
    scores: Array

    @property
    def residuals(self) -> Array:
        return self.channel.residuals(self.predicted)

    @property
    def steady(self) -> bool:
        return self.channel.is_steady(self.predicted)

    def pattern(self, level: float) -> Pattern | None:
        return self.channel.pattern(self.predicted, self.scores, self.record, level)


def comparisons(problem: Problem, batch: Batch) -> list[Comparison]:
    """For the batch's one model."""
    records = [experiment.record for experiment in problem.experiments for _ in experiment.channels]
    return [
        Comparison(channel, record, predicted[0], channel.normal_scores(predicted, batch.values)[0])
        for channel, record, predicted in zip(problem.channels, records, batch.predicted, strict=True)
    ]


def _patterns(compared: list[Comparison]) -> list[Pattern | None]:
    """The channels share the level. But many short records can each be only suspect, and together leave no doubt."""
    per_record = Counter(each.channel.record for each in compared)
    lenient = [each.pattern(SUSPECT / per_record[each.channel.record]) for each in compared]
    tested = [(each.channel.record, found.share) for each, found in zip(compared, lenient, strict=True) if found]
    suspects = {record for record, share in tested if share}
    if are_too_many(len(suspects), len({record for record, _ in tested})):
        return lenient
    strict = LEVEL / len(compared)
    return [
        each.pattern(strict) if found and found.share else found for each, found in zip(compared, lenient, strict=True)
    ]


def describe(problem: Problem, batch: Batch) -> list[ChannelFit]:
    """Per channel, for the batch's one model."""
    whitened = problem.whiten(batch)
    scores = problem.score(batch, whitened=whitened)
    fits = []
    every = comparisons(problem, batch)
    for k, (compared, pattern) in enumerate(zip(every, _patterns(every), strict=True)):
        channel = compared.channel
        rms_error = float(np.sqrt(np.mean(compared.residuals**2)))
        fit = ChannelFit(
            record=channel.record,
            name=channel.name,
            samples=len(channel),
            missing=channel.missing,
            misfit=float(np.sqrt(np.mean(whitened[k][0] ** 2))),
            rms_error=rms_error,
            unit=channel.unit.si if channel.unit else "",
            shown=(channel.unit.text, channel.unit.factor) if channel.unit else ("", 1.0),
            residual_share=rms_error / channel.size_under(compared.predicted) if channel.size else None,
            log_likelihood=float(scores.density[0, k] + scores.jacobian[0, k]),
            inferred=channel.noise.inferred,
            structured_error=None if pattern is None else pattern.share,
        )
        fits.append(fit)
    return fits


def class_bound(problem: Problem, best: Array, batch: Batch, criterion: Criterion) -> float:
    """The log bound of eq. 4. Where the noise is inferred, its lowest over the prior's central 99.99% range."""

    def at(z: Array) -> Array:
        values = problem.values(z)
        predicted = [np.broadcast_to(part, (len(z), part.shape[1])) for part in batch.predicted]
        jacobians = [
            np.broadcast_to(j, len(z)) for _, j in problem.whiten(replace(batch, values=values, predicted=predicted))
        ]
        bounds = (problem.density_bounds(values, criterion) + np.stack(jacobians, axis=1)).sum(axis=1)
        return np.where(np.isnan(bounds), np.inf, bounds)

    z = np.clip(best, -Z_RANGE, Z_RANGE)
    for width in BOUND_WIDTHS:
        for axis in problem.noise_axes:
            line = np.tile(z, (BOUND_POINTS, 1))
            line[:, axis] = np.clip(z[axis] + width * np.linspace(-1, 1, BOUND_POINTS), -Z_RANGE, Z_RANGE)
            z = line[at(line).argmin()]
    return float(at(z[None])[0])


def outlier_warnings(problem: Problem, batch: Batch) -> list[Notice]:
    """One wild sample, such as a logger's -9999, can sink every class under Gaussian noise."""
    for channel, (errors, _) in zip(problem.channels, problem.whiten(batch), strict=True):
        squared = errors[0] ** 2
        worst = int(squared.argmax())
        lone = len(channel) >= LEAST_FOR_A_GLITCH and squared[worst] > max(0.5 * squared.sum(), WILD_SAMPLE**2)
        if lone and channel.is_signal and channel.noise.family is GAUSSIAN:
            value = channel.measured[worst] / (channel.unit.factor if channel.unit else 1)
            row = (channel.source[1][channel.pick][worst] if channel.source else worst) + 1
            message = (
                f"Sample {row:,} of '{channel.name}' in record '{channel.record}', with the value {value:.4g}, is "
                f"{squared[worst] / squared.sum():.0%} of that channel's misfit. If it is a glitch, empty it."
            )
            return [Notice("one_sample_dominates", message)]
    return []
