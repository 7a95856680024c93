"""The channels of a record of series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from hvf.arrays import Array
from hvf.inference import patterns
from hvf.inference.distributions import Distribution, Normal
from hvf.language.expressions import Expr
from hvf.likelihood.channel import Abscissa, Channel, Pattern
from hvf.likelihood.observations.colour import EDGE, Colour, Spread
from hvf.models import Simulator
from hvf.models.records import Record, SeriesRecord, Signal

SMOOTH = 0.5
"""An input whose neighbouring rows are this correlated is a loading history, and not separate tests."""
STEADY = 0.1
"""Readings whose scatter is under this share of their mean may be repeats of one value."""
WANDER = 25
"""Steady readings vary by under this many times what they do from one to the next. More is a smooth signal."""
MOST_SORTS = 4
"""The inputs by which residuals are sorted, in search of a pattern."""


def _input_at(channel: Channel, signal: Signal) -> Array:
    return np.interp(channel.axis, signal.time, signal.values)


def _is_monotonic(values: Array) -> bool:
    steps = np.diff(values)
    return bool(steps.any() and (steps.min() >= 0 or steps.max() <= 0))


def _is_history(values: Array) -> bool:
    centred = values - values.mean()
    return _is_monotonic(values) or bool(centred[1:] @ centred[:-1] > SMOOTH * (centred @ centred))


@dataclass(frozen=True, eq=False)
class Samples(Channel):
    """Readings, of one sensor or of several. They have a ``colour`` if the study filters them."""

    colour: Colour | None = None

    @cached_property
    def flat(self) -> Distribution:
        return Normal(float(np.median(self.measured)), float(np.ptp(self.measured)) or 1e-12)

    def sort_keys(self, predicted: Array, record: Record) -> list[Array]:
        """What else its errors may follow than their own order."""
        return []

    def pattern(self, predicted: Array, scores: Array, record: Record, level: float) -> Pattern | None:
        """A wrong law under a random input errs at random in time, so residuals are also sorted by `sort_keys`."""
        if len(self) < patterns.LEAST_SAMPLES or not self.size:
            return None
        orders = self._other_orders(predicted, record)
        in_own_order = self.sequence or not orders
        each = level / (len(orders) + in_own_order)
        residuals = self.residuals(predicted)
        telling = [order for order in orders if patterns.has_pattern(scores[order], each, even=False)]
        floors = [patterns.white_floor(residuals[order]) for order in telling]
        if in_own_order and self._has_pattern_in_order(scores, each):
            filtered = self._spread.floor(residuals) if self._spread else 0.0
            floors.append(max(patterns.white_floor(residuals), filtered))
        if not floors:
            return Pattern()
        return Pattern(patterns.patterned_rms(residuals, min(floors)) / self.size_under(predicted), min(floors))

    @cached_property
    def _spread(self) -> Spread | None:
        if self.colour is None or len(self) < 2 * EDGE + patterns.LEAST_SAMPLES:
            return None
        spread = self.colour.spread(self.ordinal)
        return spread if len(spread.equalised(self.measured)) >= patterns.LEAST_SAMPLES else None

    def _other_orders(self, predicted: Array, record: Record) -> list[Array]:
        """Of samples whose noise is independent. An order that is tested already would only dilute the level."""
        rows = np.arange(0, len(self), self._spread.stride if self._spread else 1)
        known = [rows] if self.sequence else []
        for key in self.sort_keys(predicted, record):
            if np.ptp(key) > 0 and not any(_is_monotonic(key[order]) for order in known):
                known.append(rows[np.argsort(key[rows], kind="stable")])
        return known[self.sequence :]

    def _has_pattern_in_order(self, scores: Array, level: float) -> bool:
        """The noise may have come before the study's filter or after it, so errors that fit either have none."""
        if not patterns.has_pattern(scores, level, even=self.noise.clipped is None):
            return False
        spread = self._spread
        return spread is None or spread.leaks(scores) or patterns.has_pattern(spread.equalised(scores), level)


@dataclass(frozen=True, eq=False)
class SeriesChannel(Samples):
    """One sensor's samples."""

    kind = "series"
    is_signal = True

    @cached_property
    def size(self) -> float:
        """The rms about the mean, or about 0 where the mean is all there is."""
        varies = self.rms > 1e-12 * np.abs(self.measured).max()
        return self.rms if varies else float(np.abs(self.measured).max())

    def is_steady(self, predicted: Array) -> bool:
        level = abs(self.measured.mean())
        if np.ptp(predicted) > 1e-9 * level or self.rms >= STEADY * level:
            return False
        moved = self.measured - self.measured[0]  # exactly 0 for readings that never change
        return bool(len(self) * moved.var() <= WANDER * np.sum(np.diff(moved) ** 2) / 2)

    def bound(self, bindings: Mapping[str, Expr], simulator: Simulator) -> Self:
        record = simulator.record
        assert isinstance(record, SeriesRecord)
        ordered = record.timed or simulator.has_memory or not record.inputs
        ordered = ordered or any(_is_history(signal.values) for signal in record.inputs.values())
        return replace(super().bound(bindings, simulator), sequence=ordered)

    def sort_keys(self, predicted: Array, record: Record) -> list[Array]:
        return [predicted, *(_input_at(self, signal) for signal in list(record.inputs.values())[:MOST_SORTS])]

    def abscissa(self, record: Record) -> Abscissa:
        assert isinstance(record, SeriesRecord)
        if record.timed:
            return Abscissa(self.axis, "Time (s)")
        if len(record.inputs) != 1:
            return Abscissa(self.axis + 1, "Row")
        ((name, signal),) = record.inputs.items()
        values = _input_at(self, signal)
        if self.sequence and not _is_monotonic(values):
            return Abscissa(self.axis + 1, "Row")
        if signal.unit is None:
            return Abscissa(values, name)
        return Abscissa(values / signal.unit.factor, f"{name} ({signal.unit.text})")


@dataclass(frozen=True, eq=False)
class StackChannel(Samples):
    """Several sensors' samples end to end. ``ends`` has the ordinal that follows each one's last."""

    ends: tuple[int, ...] = ()

    kind = "stack"

    @staticmethod
    def of(parts: Sequence[Channel]) -> "StackChannel":
        measured = np.concatenate([part.measured for part in parts])
        axis = np.concatenate([part.axis for part in parts])
        name = "+".join(part.name for part in parts)
        missing = sum(part.missing for part in parts)
        ends = tuple(accumulate(len(part) for part in parts))
        return StackChannel(parts[0].record, name, measured, axis, np.arange(len(axis)), missing=missing, ends=ends)

    def pattern(self, predicted: Array, scores: Array, record: Record, level: float) -> Pattern | None:
        """The worst sensor's, as a share of its own signal: beside a large signal, a small one's error would vanish."""
        found = []
        for rows in np.split(np.arange(len(self)), np.searchsorted(self.ordinal, self.ends[:-1])):
            part = SeriesChannel(self.record, self.name, self.measured[rows], self.axis[rows], rows, sequence=True)
            found.append(part.pattern(predicted[rows], scores[rows], record, level / len(self.ends)))
        tested = [pattern for pattern in found if pattern]
        if not tested:
            return super().pattern(predicted, scores, record, level)
        return max(tested, key=lambda pattern: pattern.share)
