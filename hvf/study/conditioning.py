"""The keys that condition a signal, and a measured output with what the model's must go through too."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hvf.arrays import Array
from hvf.language.expressions import Expr
from hvf.language.syntax import FUNCTIONS
from hvf.language.units import DURATION, FREQUENCY, Dimension, Unit
from hvf.likelihood.observations.colour import Colour
from hvf.likelihood.observations.conditioning import FILTER_SAMPLES, Conditioning, bridged
from hvf.likelihood.observations.samples import SeriesChannel
from hvf.likelihood.observations.series import Series, Shift
from hvf.study.context import Context
from hvf.study.nodes import Node
from hvf.study.saturation import Limits, limits_reached
from hvf.study.signals import Samples
from hvf.study.timing import Span, check_replicates, evenly_spaced, ordinals, read_clock, shortest_step

OVERRUN = 0.1
"""How far past its last sample an output with an uncertain clock rate is simulated, as a share of its length."""
FILTER_JITTER = 0.6
"""How far a filter's steps may differ, as a share of their mean. Rounded times pass, and an absent row does not."""


@dataclass(frozen=True, eq=False)
class Measured:
    """An output, but for its noise. ``dimension`` is what the model must give, before any transform.

    The ``rows`` of the ``samples`` are compared. The model is asked for each ``time``, which is that of the samples
    ``time_rows``.
    """

    samples: Samples
    rows: Array
    time: Array
    time_rows: Array
    series: Series
    channel: SeriesChannel
    dimension: Dimension | None

    @property
    def node(self) -> Node:
        return self.samples.node

    @cached_property
    def readings(self) -> Array:
        """The samples as they were read, from the first that is compared to the last, without the gaps."""
        values = self.samples.values[self.rows[0] : self.rows[-1] + 1]
        return values[~np.isnan(values)]

    @cached_property
    def limits(self) -> Limits:
        return limits_reached(self.readings)

    @property
    def is_as_read(self) -> bool:
        conditioning = self.series.conditioning
        return not (conditioning.joins_samples or conditioning.transform or self.node["derivative"].value)


def frequency(context: Context, node: Node) -> float:
    """In Hz."""
    value, unit = context.constant(node, FREQUENCY)
    return value * (unit.to_hertz / unit.factor if unit else 1.0)


def read_transform(context: Context, node: Node) -> Expr:
    expr = context.value(node.holding(f"{node.text}(x)") if node.text in FUNCTIONS else node).expr
    if expr.names != {"x"}:
        raise context.refuse(node, "Give a function such as sqrt or log, or an expression of x alone, such as x^2.")
    return expr


def every_of(node: Node) -> int:
    return int(float(node["every"].value or 1))


def read_conditioning(context: Context, node: Node, time: Array, derivative: int = 0) -> Conditioning:
    replicates = _replicates(context, node["band"], time) if node["band"] else 1
    if derivative and len(time) < 3:
        raise context.refuse(node["derivative"], "A derivative needs samples at 3 or more times. Give more.")
    band = _band(context, node["band"], time[::replicates]) if node["band"] else None
    transform = read_transform(context, node["transform"]) if node["transform"] else None
    return Conditioning(time, node["remove"].value, band, derivative, transform, replicates)


def _replicates(context: Context, node: Node, time: Array) -> int:
    """A filter or a derivative takes the first readings as one signal, the second as another, and so on."""
    counts = np.unique(time, return_counts=True)[1]
    if counts.min() != counts.max():
        cause = f"This needs as many rows at each time, and there are {counts.min()} to {counts.max()}."
        raise context.refuse(node, f"{cause} Add rows with the time and an empty reading.")
    return int(counts[0])


def _band(context: Context, node: Node, time: Array) -> tuple[float | None, float | None]:
    if len(time) < FILTER_SAMPLES:
        raise context.refuse(node, f"A filter needs {FILTER_SAMPLES} or more samples, and there are {len(time)}.")
    if not evenly_spaced(time, FILTER_JITTER):
        fix = "If rows are absent, add them with an empty reading. If the times are only rounded, give `dt`."
        raise context.refuse(node, f"A filter needs evenly spaced samples. {fix}")
    edges = [frequency(context, edge) if edge else 0.0 for edge in node]
    low, high = edges[0] or None, edges[1] or None
    nyquist = 0.5 / np.diff(time).mean()
    if not (low or high) or not 0 <= (low or 0) < (high or nyquist) or (high or 0) >= nyquist:
        message = f"Give [low, high] with low under high, and both under half the sampling rate, {nyquist:g} Hz."
        raise context.refuse(node, f"{message} Write null for an open side.")
    return low, high


def differentiated(unit: Unit | None, order: int) -> Unit | None:
    if not unit or not order:
        return unit
    return Unit(f"{unit.text}/s{'^2' * (order - 1)}", unit.factor, unit.dimension / DURATION**order)


def check_defined(context: Context, node: Node, values: Array) -> None:
    count = np.sum(~np.isfinite(values))
    if count:
        message = f"This is undefined for {count:,} samples. Give a transform that holds for all of them."
        raise context.refuse(node["transform"] or node, message)


def measured_output(
    context: Context, record: str, name: str, samples: Samples, time: Array, inside: Array, span: Span
) -> Measured:
    """``inside`` marks the samples in the window."""
    node = samples.node
    check_replicates(context, samples, time)
    order = int(node["derivative"].value or 0)
    values = _derivative(context, samples, time, order)
    present = ~np.isnan(values)
    clock = read_clock(context, node, float(time[0]))
    asked = clock.model_time(time)
    covered = span.covers(asked, 1e-3 * shortest_step(time, 1e-6))
    if clock.shifts:
        inside = inside & covered
    part = _compared_part(context, samples, time, inside & present, covered, span)

    instants = np.unique(time[part], return_inverse=True)[1]
    chosen = np.flatnonzero(instants % every_of(node) == 0)
    found = present[part][chosen]
    counted = chosen[found]
    rows = part.start + counted

    series = Series(name, read_conditioning(context, node, time[part]))
    if series.conditioning.joins_samples:
        needed = np.arange(part.start, part.stop)
        series = replace(
            series,
            present=None if present[part].all() else present[part],
            counted=None if len(counted) == len(needed) else counted,
        )
        measured = series.condition(bridged(time[part], values[part], present[part]))
    else:  # only what is compared need be simulated
        needed = rows
        measured = series.condition(values[rows])
    check_defined(context, node, measured)

    if clock.known:
        wanted = np.clip(asked[needed], span.start, span.end)
        simulated, first, picks = np.unique(wanted, return_index=True, return_inverse=True)
        series = replace(series, picks=None if len(simulated) == len(needed) else picks)
        time_rows = needed[first]
    else:
        simulated, time_rows = _times_around(context, node, time, covered, span)
        series = replace(series, shift=Shift(simulated, time[needed], clock.origin))

    unit = differentiated(samples.unit, order)
    channel = SeriesChannel(
        record,
        name,
        measured,
        time[rows],
        ordinals(time[part][chosen])[found],
        unit=None if node["transform"] else unit,
        missing=int(np.sum(inside & ~present) if every_of(node) == 1 else np.sum(~found)),
        source=(len(time), rows),
        colour=_colour(series.conditioning, order, every_of(node)),
    )
    return Measured(samples, rows, simulated, time_rows, series, channel, unit and unit.dimension)


def _colour(conditioning: Conditioning, order: int, every: int) -> Colour | None:
    time = conditioning.time
    if not (conditioning.band or order) or len(time) < FILTER_SAMPLES or not evenly_spaced(time, FILTER_JITTER):
        return None
    return Colour(Conditioning(time, band=conditioning.band, derivative=order), every)


def _derivative(context: Context, samples: Samples, time: Array, order: int) -> Array:
    if not order:
        return samples.values
    key = samples.node["derivative"]
    replicates = _replicates(context, key, time)
    if len(time) < 3 * replicates:
        raise context.refuse(key, "A derivative needs samples at 3 or more times. Give more.")
    return Conditioning(time, derivative=order, replicates=replicates)(samples.values)


def _compared_part(context: Context, samples: Samples, time: Array, wanted: Array, covered: Array, span: Span) -> slice:
    """All the rows from the first time that is compared to the last."""
    stray = np.flatnonzero(wanted & ~covered)
    if stray.size:
        raise samples.refuse(context, stray[0], span.explain(time[stray[0]]))
    if not wanted.any():
        message = "No sample of this output is in the window and covered by the inputs. Check `window` and `delay`."
        raise context.refuse(samples.node, message)
    first, last = time[wanted][[0, -1]]
    return slice(int(np.searchsorted(time, first)), int(np.searchsorted(time, last, side="right")))


def _times_around(context: Context, node: Node, time: Array, covered: Array, span: Span) -> tuple[Array, Array]:
    """With an uncertain clock, the model is needed outside the window too. Returns its times, and their rows."""
    simulated, first = np.unique(np.clip(time[covered], span.start, span.end), return_index=True)
    rows = np.flatnonzero(covered)[first]
    if len(simulated) < 4:
        message = "An uncertain clock needs samples at 4 or more times. Give more."
        raise context.refuse(node["delay"] or node["clock_rate"], message)
    if not node["clock_rate"]:
        return simulated, rows
    extra = np.arange(1, int(OVERRUN * len(simulated)) + 2)
    later = simulated[-1] + extra * np.diff(simulated).mean()
    reached = later <= span.end
    return np.append(simulated, later[reached]), np.append(rows, rows[-1] + extra[reached])
