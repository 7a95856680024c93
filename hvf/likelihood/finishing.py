"""What a simulator can take over of a record's observations, so that NumPy need not go over its long outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference.families import LOG_ROOT_TWO_PI, squares
from hvf.kernel import Finish
from hvf.likelihood.channel import Channel
from hvf.likelihood.noise import column
from hvf.likelihood.observations import Observation
from hvf.likelihood.observations.spectrum import Periodogram, Spectrum
from hvf.models import Simulator
from hvf.models.spectra import ALIASED, FILTERED, Deviances, PeriodogramSimulator

WORTH_FINISHING = 64
"""Samples in a record. NumPy scores fewer as quickly as the kernel could."""


class Wanted(NamedTuple):
    """Whether each value is wanted, or only ``sums``; and whether only the log-likelihood's ``total``, and no bound."""

    sums: bool = False
    total: bool = False


@dataclass(frozen=True, eq=False)
class Finished(Observation):
    """An output that its simulator has already brought to the form of the measurement."""

    output: str

    def predict(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        return [outputs[self.output]]


@dataclass(frozen=True, eq=False)
class Misfit(Channel):
    """Under white Gaussian noise, the rms of the residuals is all that the likelihood needs of a prediction."""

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
class Closer(Observation):
    """The `Deviances` with an anti-alias filter or without, whichever a `Spectrum` would choose."""

    def predict(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        filtered, aliased = outputs[FILTERED], outputs[ALIASED]
        return [np.where((squares(filtered) < squares(aliased))[:, None], filtered, aliased)]


@dataclass(frozen=True, eq=False)
class Deviance(Channel):
    """Whittle's log-likelihood is a constant less half the sum of squares of the `Deviances`, times the ``lines``."""

    lines: int = 1

    def whiten(self, predicted: Array, values: Values) -> tuple[Array, Array]:
        return predicted * np.sqrt(self.lines * len(self) / predicted.shape[1]), np.zeros(len(predicted))

    def density(self, errors: Array, values: Values) -> Array:
        return self._perfect - 0.5 * squares(errors)

    @cached_property
    def _perfect(self) -> float:
        return -self.lines * float(np.sum(np.log(self.measured) + 1))


@dataclass(frozen=True, eq=False)
class Comparing:
    """How a record is simulated and compared. ``finishes`` are what the simulator does to its outputs."""

    simulator: Simulator
    observations: tuple[Observation, ...]
    channels: tuple[Channel, ...]
    finishes: Mapping[str, Finish] = field(default_factory=dict, kw_only=True)


def finished(plain: Comparing, wanted: Wanted) -> Comparing | None:
    """With all that the simulator can take over; None if that is nothing."""
    if plain.finishes or plain.simulator.record.width < WORTH_FINISHING:
        return None
    if plain.simulator.can_finish:
        return _of_series(plain, wanted.sums)
    return _of_periodogram(plain, wanted.sums) if wanted.total else None


def _of_series(plain: Comparing, sums: bool) -> Comparing:
    finishes: dict[str, Finish] = {}
    observations, channels = list(plain.observations), list(plain.channels)
    for k, (observation, channel) in enumerate(zip(plain.observations, plain.channels, strict=True)):
        found = observation.finish()
        if found is None:
            continue
        output, finish = found
        has_rms = len(channel) > 0  # half of a single reading may be none
        if sums and has_rms and channel.noise.is_white_gaussian:
            samples = np.arange(channel.whole or len(channel)) if finish.picks is None else finish.picks
            finish = replace(finish, picks=samples[channel.pick], target=channel.measured)
            channels[k] = Misfit(*channel.readings, noise=channel.noise)
        finishes[output], observations[k] = finish, Finished(output)
    return Comparing(plain.simulator, tuple(observations), tuple(channels), finishes=finishes)


def _of_periodogram(plain: Comparing, sums: bool) -> Comparing | None:
    match plain:
        case Comparing(PeriodogramSimulator() as simulator, [Spectrum() as spectrum], [Periodogram() as channel]):
            if not channel.whole and channel.measured.all():
                giving = simulator.giving(Deviances(channel.measured, spectrum.sigma, sums))
                return Comparing(giving, (Closer(),), (Deviance(*channel.readings, lines=channel.lines),))
    return None
