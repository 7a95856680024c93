"""What a class's residuals say of its predictions: how far off its model is, and how noisy its sensors really are."""

from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.likelihood.channel import Channel
from hvf.likelihood.observations.frf import FrfChannel
from hvf.likelihood.observations.samples import SeriesChannel
from hvf.prediction.contributors import Contributor
from hvf.results.parts import ChannelFit
from hvf.study.noise import outputs_in

CHANCE = 2
"""Residuals are larger than their noise if their mean square is this many standard errors over what it should be."""
LEAST_LEVELS = 200
"""Quantiles enough to give a noise family's moments."""


@dataclass(frozen=True)
class ModelError:
    """A normal error whose sd is a ``share`` of each draw's peak.

    That share was found against the measured signal's ``size``: as a rule its rms about its mean, the ``origin``. So a
    peak is taken from there too, or else a steady offset such as a dead load would pass for response.
    """

    share: float
    origin: float = 0.0
    size: float = 0.0

    def centred_on(self, channel: Channel) -> "ModelError":
        return replace(self, origin=float(channel.measured.mean()))

    def grown(self, growth: float) -> "ModelError":
        """For a response so many times the tested one, up to the whole peak.

        The mildest term that a law can lack is a square, whose share grows in step with the amplitude.
        """
        return replace(self, share=min(self.share * growth, max(self.share, 1.0)))

    def plus(self, share: float) -> "ModelError":
        """With a further error that is independent of this one."""
        return replace(self, share=float(np.hypot(self.share, share)))

    def sd(self, extremes: Array) -> Array:
        """For each row of lowest and highest values."""
        swing = np.abs(extremes - self.origin).max(axis=1)
        peak = np.abs(extremes).max(axis=1)
        return self.share * np.minimum(np.maximum(swing, self.size), peak)


@dataclass(frozen=True, eq=False)
class Residuals:
    """One channel's, in two parts: the model's error as a ``share`` of the signal's ``size``, and noise."""

    channel: Channel
    share: float
    noise_factor: float = 1.0
    size: float = 0.0


@dataclass(frozen=True)
class Allowance:
    """What is added to the draws of one output."""

    error: ModelError
    noise_factor: float


def allowance(contributor: Contributor, record: str, output: str) -> Allowance:
    """The largest error that the class left on this output in any record, or else the largest that it left at all."""
    everywhere = _residuals(contributor)
    own = [each for each in everywhere if output in (each.channel.name, *outputs_in(each.channel.name))]
    if not own:
        return Allowance(ModelError(max((each.share for each in everywhere), default=0.0)), 1.0)
    worst = max(own, key=lambda each: each.share)
    transformed = any(experiment.transforms(output) for experiment in contributor.model_class.experiments)
    as_measured = isinstance(worst.channel, SeriesChannel) and not transformed
    error = ModelError(worst.share)
    if as_measured:
        error = replace(error, size=worst.size).centred_on(worst.channel)
    sampled = [each for each in own if not isinstance(each.channel, FrfChannel)]
    here = [each for each in sampled if each.channel.record == record]
    return Allowance(error, max((each.noise_factor for each in here or sampled), default=1.0))


def _residuals(contributor: Contributor) -> list[Residuals]:
    fits = {(fit.record, fit.name): fit for fit in contributor.fits}
    best = {name: np.array([value]) for name, value in contributor.posterior.best.items()}
    found = []
    for experiment in contributor.model_class.experiments:
        values = experiment.prior.transform(np.zeros((1, len(experiment.prior))), best) | best
        for channel in experiment.channels:
            fit = fits.get((channel.record, channel.name))
            if fit is not None:
                found.append(_parted(channel, fit, _excess(channel, fit, channel.noise.shape_of(values))))
    return found


def _excess(channel: Channel, fit: ChannelFit, shape: Array) -> float:
    """The residuals' mean square over the noise's, or 1 if that may be chance."""
    count = max(fit.samples, LEAST_LEVELS)
    levels = (np.arange(count) + 0.5) / count
    squares = channel.noise.family.quantile(levels[None], shape) ** 2
    by_chance = squares.mean() + CHANCE * squares.std() / np.sqrt(fit.samples)
    return float(fit.misfit**2 / squares.mean()) if fit.misfit**2 > by_chance else 1.0


def _parted(channel: Channel, fit: ChannelFit, excess: float) -> Residuals:
    if not channel.noise_adds or not fit.residual_share:
        return Residuals(channel, fit.structured_error or 0.0)
    size = fit.rms_error / fit.residual_share
    if fit.structured_error is None:
        # Too few values to tell a pattern from noise, so all that the noise cannot explain is laid on the model.
        return Residuals(channel, fit.residual_share * float(np.sqrt(1 - 1 / excess)), size=size)
    white = excess * (1 - (fit.structured_error / fit.residual_share) ** 2)
    return Residuals(channel, fit.structured_error, float(np.sqrt(max(white, 1.0))), size)
