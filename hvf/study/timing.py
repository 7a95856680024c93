"""When a signal's samples were taken: its clock, its replicates, and the rows that are absent from it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.language.units import DURATION, PURE
from hvf.study.context import Context
from hvf.study.nodes import Node
from hvf.study.signals import Samples

CLOCK_KEYS = ("delay", "clock_rate")
CLOCK_RATES = (0.5, 2.0)
"""A rate outside these is a sampling rate or a drift that was given in its place."""
RATE_MEANS = "A `clock_rate` is near 1: at 1.001 the signal's clock gains 1 ms in each second."
LATE_CLOCK = 100
"""A first sample more than this many record lengths from 0 is on a clock that was running long before the test."""
EPOCH = 6e8
"""Seconds. A time past 19 years is a date, counted from 1970, 1904 or the like."""
LEAST_REPEATS = 8
"""With fewer times that repeat, a pattern among them may be chance."""
SIGNIFICANT = 5.0
"""Standard errors by which readings at one time must follow the signal's slope for their time to count as rounded."""
LEAST_RISE = 0.35
"""The share of that slope that they must follow: rounded times give a half or more, and replicates none."""
SHORT_QUANTILE, SINGLE_STEP = 0.1, 1.5
"""A step skips no row if it is within this factor of that quantile of all steps."""
OFF_GRID, MOSTLY = 0.25, 0.9
"""Sampling is even, but for absent rows, if that share of its steps is this near to a whole number of single steps."""


@dataclass(frozen=True)
class Clock:
    """A signal's clock shows ``origin + rate * (t + delay - origin)`` at the model's time t.

    One that is not ``known`` names parameters. It shifts nothing here, and is left to each class.
    """

    origin: float
    delay: float = 0.0
    rate: float = 1.0
    known: bool = True

    @property
    def shifts(self) -> bool:
        return (self.delay, self.rate) != (0, 1)

    def model_time(self, time: Array) -> Array:
        steady = time if self.rate == 1 else self.origin + (time - self.origin) / self.rate
        return steady - self.delay


@dataclass(frozen=True)
class Span:
    """The time over which a record can be simulated. ``stated`` says that the study gave its `start`."""

    start: float
    end: float
    stated: bool = False

    def covers(self, time: Array, slack: float) -> Array:
        return (time >= self.start - slack) & (time <= self.end + slack)

    def explain(self, stray: float) -> str:
        """The fault of an output at a time that is not covered."""
        if self.stated and stray < self.start:
            cause = f"This output is at {stray:g} s, before the record's `start` at {self.start:g} s."
            return f"{cause} Compare only the later samples, with `window: [{self.start:g} s, null]`."
        cause = f"This output is at {stray:g} s, but the inputs cover only {self.start:g} to {self.end:g} s."
        fix = "Inputs are never extrapolated: check each `dt` and `time_unit`, or limit the record with `window`."
        return f"{cause} {fix}"


def may_count_from_zero(first: float, last: float) -> bool:
    """Whether a test whose samples span these times may have begun at 0, and not at the first of them."""
    return 0 < abs(first) < EPOCH and (abs(first) <= LATE_CLOCK * (last - first) or first == last)


def check_bare_times(context: Context, record: Node, signals: Collection[Samples]) -> None:
    """Beside a time in minutes, `window: [2, 30]` may be in minutes or in seconds, unless the length tells."""
    units = (samples.time_unit for samples in signals)
    unit = next((unit for unit in units if unit and unit.is_scaled), None)
    if unit is None:
        return
    end = max((samples.time[-1] for samples in signals if samples.time is not None), default=np.inf)
    bounds = [*record["window"], record["start"]]
    of_signals = [samples.node[key] for samples in signals for key in ("delay", "dt")]
    for node in filter(None, (*bounds, *of_signals)):
        if is_uncertain(context, node):
            continue
        value, stated = context.constant(node, DURATION)
        only_seconds_fit = value * unit.factor > 2 * end if unit.factor > 1 else value <= end
        if value and not stated and not (only_seconds_fit and any(node is bound for bound in bounds)):
            cause = f"This record's time is in {unit.text}, but a plain number is in seconds."
            raise context.refuse(node, f"{cause} Write `{value:g} {unit.text}` or `{value:g} s`.")


def is_uncertain(context: Context, node: Node) -> bool:
    return bool(node and context.value(node).expr.names)


def read_clock(context: Context, node: Node, origin: float) -> Clock:
    if any(is_uncertain(context, node[key]) for key in CLOCK_KEYS):
        return Clock(origin, known=False)
    delay = context.constant(node["delay"], DURATION)[0] if node["delay"] else 0.0
    return Clock(origin, delay, known_rate(context, node["clock_rate"]))


def known_rate(context: Context, node: Node) -> float:
    rate, unit = context.constant(node) if node else (1.0, None)
    if (unit and unit.dimension != PURE) or not CLOCK_RATES[0] <= rate <= CLOCK_RATES[1]:
        raise context.refuse(node, RATE_MEANS)
    return rate


def shortest_step(time: Array, default: float) -> float:
    steps = np.diff(time)
    return float(steps[steps > 0].min()) if (steps > 0).any() else default


def in_window(context: Context, window: Node, time: Array) -> Array:
    """Which times a record's `window` takes in. One that misses an edge by rounding is inside."""
    low, high = -np.inf, np.inf
    if window:
        first, last = window
        low = context.constant(first, DURATION)[0] if first else low
        high = context.constant(last, DURATION)[0] if last else high
    if low > high:
        raise context.refuse(window, "The window ends before it starts. Give [from, to].")
    slack = 1e-6 * shortest_step(time, 1e-3)
    return (time >= low - slack) & (time <= high + slack)


def evenly_spaced(time: Array, tolerance: float) -> bool:
    return len(time) > 1 and bool(np.ptp(np.diff(time)) <= tolerance * np.diff(time).mean())


def ordinals(time: Array) -> Array:
    """Each sample's count from 0, with absent rows counted too. Replicates follow each other like any samples."""
    steps = np.diff(time)
    moving = steps[steps > 0]
    if not moving.size:
        return np.arange(len(time))
    short = np.quantile(moving, SHORT_QUANTILE)
    usual = np.median(moving[moving <= SINGLE_STEP * short])
    on_grid = np.abs(moving / usual - np.round(moving / usual)) < OFF_GRID
    if on_grid.mean() < MOSTLY:  # uneven sampling has no rows to miss, but a long pause is still a gap
        usual = np.median(moving)
    lags = np.maximum(np.round(steps / usual), 1).astype(np.int64)
    return np.concatenate([[0], np.cumsum(lags)])


def check_replicates(context: Context, samples: Samples, time: Array) -> None:
    """Readings at one time are replicates, unless they are copies of one reading or their times were rounded."""
    rows = np.flatnonzero(~np.isnan(samples.values))
    if (np.diff(time[rows]) > 0).all():
        return
    values = samples.values[rows]
    _, first, counts = np.unique(time[rows], return_index=True, return_counts=True)
    repeated = counts > 1
    if repeated.sum() < LEAST_REPEATS:
        return
    row = rows[first[repeated][0] + 1]
    if np.array_equal(np.maximum.reduceat(values, first), np.minimum.reduceat(values, first)):
        cause = f"At each of {repeated.sum():,} times the readings are all equal, so they are copies of one reading."
        raise samples.refuse(context, row, f"{cause} They would count as separate evidence: leave the copies empty.")
    rise = (values[first + counts - 1] - values[first])[repeated]
    slope = np.gradient(np.add.reduceat(values, first) / counts)[repeated]
    if _follows(rise, slope):
        cause = f"The readings at {time[row]:g} s move on with the signal, as at other times, so the times are rounded."
        raise samples.refuse(context, row, f"{cause} Give `dt` in place of `time`, or write times with more digits.")


def _follows(rise: Array, slope: Array) -> bool:
    """Samples spread evenly over a step rise by half of its slope or more. Replicates rise by none of it."""
    if not slope.any():
        return False
    share = (rise @ slope) / (slope @ slope)
    error = np.sqrt(np.sum((rise - share * slope) ** 2) / (len(rise) - 1) / (slope @ slope))
    return bool(share > max(LEAST_RISE, SIGNIFICANT * error))
