"""What a simulator can take over of a record's observations, so that long outputs need never be written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference.families import LOG_ROOT_TWO_PI
from hvf.kernel import Finish
from hvf.likelihood.channel import Channel
from hvf.likelihood.noise import column
from hvf.likelihood.observations import Observation


@dataclass(frozen=True, eq=False)
class Finished(Observation):
    """An output that its simulator has already brought to the form of the measurement."""

    output: str

    def predict(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        return [outputs[self.output]]


@dataclass(frozen=True, eq=False)
class Misfit(Channel):
    """Under white Gaussian noise, the rms of the residuals is all that the likelihood needs of a prediction."""

    @staticmethod
    def of(channel: Channel) -> "Misfit":
        return Misfit(channel.record, channel.name, channel.measured, channel.axis, channel.ordinal, channel.noise)

    @property
    def width(self) -> int:
        return 1

    def whiten(self, predicted: Array, values: Values) -> tuple[Array, Array]:
        """One error, as long as all of them together."""
        sigma = column(self.noise.sigma, values)
        return predicted * (np.sqrt(len(self)) / sigma), -len(self) * np.log(sigma[:, 0])

    def density(self, errors: Array, values: Values) -> Array:
        return -0.5 * errors[:, 0] ** 2 - len(self) * LOG_ROOT_TWO_PI


@dataclass(frozen=True, eq=False)
class HandedOver:
    """The ``finishes`` for the simulator, and what is left of the observations and channels."""

    finishes: dict[str, Finish]
    observations: tuple[Observation, ...]
    channels: tuple[Channel, ...]


def handed_over(observations: Sequence[Observation], channels: Sequence[Channel], summing: bool) -> HandedOver:
    """Of a record of series, whose observations have a channel each. With ``summing``, each `Misfit` that will do."""
    finishes: dict[str, Finish] = {}
    left, compared = list(observations), list(channels)
    for k, (observation, channel) in enumerate(zip(observations, channels, strict=True)):
        found = observation.finish()
        if found is None:
            continue
        output, finish = found
        if summing and channel.noise.is_white_gaussian:
            finish = replace(finish, picks=_picked(finish, channel), target=channel.measured)
            compared[k] = Misfit.of(channel)
        finishes[output], left[k] = finish, Finished(output)
    return HandedOver(finishes, tuple(left), tuple(compared))


def _picked(finish: Finish, channel: Channel) -> Array:
    samples = np.arange(channel.whole or len(channel)) if finish.picks is None else finish.picks
    return samples[channel.pick]
