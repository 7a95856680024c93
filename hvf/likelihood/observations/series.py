"""Samples of an output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array, Values
from hvf.kernel import Finish
from hvf.language.expressions import ONE, ZERO, Expr, substitute
from hvf.language.reverse import summed
from hvf.likelihood.noise import column
from hvf.likelihood.observations import Observation
from hvf.likelihood.observations.conditioning import Conditioning, bridged, resampled, scattered, transposed_bridges


@dataclass(frozen=True, eq=False)
class Shift:
    """An uncertain clock. The model gives its output at ``time``, and the samples were ``stamped`` by that clock.

    A sample stamped s was taken at the model's time ``origin + (s - origin) / rate - delay``.
    """

    time: Array
    stamped: Array
    origin: float
    delay: Expr = ZERO
    rate: Expr = ONE

    def model_time(self, values: Values) -> Array:
        """``[n, samples]``."""
        gained = (self.stamped - self.origin) * (1 - 1 / column(self.rate, values))
        return self.stamped - gained - column(self.delay, values)

    def bound(self, bindings: Mapping[str, Expr]) -> "Shift":
        return replace(self, delay=substitute(self.delay, bindings), rate=substitute(self.rate, bindings))


@dataclass(frozen=True, eq=False)
class Series(Observation):
    """The model's ``output`` is brought to the measured samples and conditioned, and those ``counted`` are compared.

    The model is asked for each time once, so where there are replicates ``picks`` has each sample's. With a ``shift``
    that does the picking. Gaps are bridged in the prediction just as they were in the measurement before a filter.
    """

    output: str
    conditioning: Conditioning
    present: Array | None = None
    counted: Array | None = None
    picks: Array | None = None
    shift: Shift | None = None

    def predict(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        signal = outputs[self.output]
        if self.shift is not None:
            signal = resampled(self.shift.time, signal, self.shift.model_time(values))
        elif self.picks is not None:
            signal = signal.take(self.picks, axis=-1)
        return [self.condition(signal)]

    @property
    def has_gradient(self) -> bool:
        return self.shift is None

    def pulled_back(self, outputs: Mapping[str, Array], by_channel: Sequence[Array]) -> dict[str, Array]:
        output, time, (slopes,) = outputs[self.output], self.conditioning.time, by_channel
        signal = output if self.picks is None else output.take(self.picks, axis=-1)
        if self.counted is not None:
            slopes = scattered(slopes, self.counted, len(time))
        if self.present is None:
            slopes = self.conditioning.pulled_back(signal, slopes)
        else:
            slopes = self.conditioning.pulled_back(bridged(time, signal, self.present), slopes)
            slopes = transposed_bridges(time, slopes, self.present)
        return {self.output: slopes if self.picks is None else scattered(slopes, self.picks, output.shape[1])}

    def finish(self) -> tuple[str, Finish] | None:
        conditioning = self.conditioning
        if self.shift is not None or not conditioning.is_compiled:
            return None
        if conditioning.joins_samples and not (self.present is None and self.picks is None):
            return None
        picks = self.picks
        if self.counted is not None:
            picks = self.counted if picks is None else picks[self.counted]
        return self.output, Finish(conditioning.removed, conditioning.filter, picks)

    @property
    def names(self) -> frozenset[str]:
        return self.shift.delay.names | self.shift.rate.names if self.shift else frozenset()

    def bound(self, bindings: Mapping[str, Expr]) -> "Series":
        return replace(self, shift=self.shift and self.shift.bound(bindings))

    def transforms(self, output: str) -> bool:
        return output == self.output and self.conditioning.transform is not None

    def condition(self, signal: Array) -> Array:
        if self.present is not None:
            signal = bridged(self.conditioning.time, signal, self.present)
        signal = self.conditioning(signal)
        return signal if self.counted is None else signal.take(self.counted, axis=-1)


@dataclass(frozen=True, eq=False)
class Stack(Observation):
    """Several outputs end to end as one channel, so that one covariance matrix can span them (eq. 3)."""

    parts: tuple[Series, ...]

    def predict(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        return [np.hstack([part.predict(outputs, values)[0] for part in self.parts])]

    @property
    def has_gradient(self) -> bool:
        return all(part.has_gradient for part in self.parts)

    def pulled_back(self, outputs: Mapping[str, Array], by_channel: Sequence[Array]) -> dict[str, Array]:
        lengths = [len(part.conditioning.time if part.counted is None else part.counted) for part in self.parts]
        pieces = np.hsplit(by_channel[0], np.cumsum(lengths)[:-1])
        return summed(part.pulled_back(outputs, [piece]) for part, piece in zip(self.parts, pieces, strict=True))

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(part.names for part in self.parts))

    def bound(self, bindings: Mapping[str, Expr]) -> "Stack":
        return Stack(tuple(part.bound(bindings) for part in self.parts))
