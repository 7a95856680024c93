"""An input's samples, made ready to drive a model."""

import numpy as np

from hvf.arrays import Array
from hvf.language.units import DURATION
from hvf.likelihood.observations.conditioning import bridged
from hvf.models.records import Interpolation, Signal
from hvf.study.conditioning import check_defined, differentiated, every_of, read_conditioning
from hvf.study.context import Context
from hvf.study.signals import Samples
from hvf.study.thinning import LOSSLESS, with_corners
from hvf.study.timing import Clock, evenly_spaced, is_uncertain, known_rate

SAMPLED = 20
"""A signal with fewer samples is taken to be drawn as straight lines, and not measured."""
LOST_ROW = 1.8
"""A step of so many usual ones has lost a row: one lost row makes 2, less the rounding of its times."""
JITTER, MOSTLY = 0.1, 0.9
"""Sampling is even if that share of its steps is within this share of the usual one."""


def input_signal(context: Context, samples: Samples, time: Array, until: float) -> Signal:
    """``until`` is the last time at which the record is simulated. An uncertain delay is left for the class."""
    node = samples.node
    clock = _clock(context, samples, float(time[0]))
    time = Clock(clock.origin, rate=clock.rate).model_time(time)
    time, values = _one_value_a_time(context, samples, time, until)
    order = int(node["derivative"].value or 0)
    values = read_conditioning(context, node, time, order)(values)
    check_defined(context, node, values)
    interpolation: Interpolation = node["interpolation"].value or "linear"
    time, values = _thinned(context, samples, time, values, interpolation)
    if not clock.known and not evenly_spaced(time, 1e-3):
        message = "An uncertain delay on an input needs evenly spaced samples. Put it on the outputs instead."
        raise context.refuse(node["delay"], message)
    if clock.delay > 0:  # until the delayed signal arrives, its first value holds
        time, values = np.concatenate([time[:1], time + clock.delay]), np.concatenate([values[:1], values])
    elif clock.delay:
        time = time + clock.delay
    assumed = not node["interpolation"] and len(time) >= SAMPLED
    unit = None if node["transform"] else differentiated(samples.unit, order)
    return Signal(time, values, unit, interpolation, assumed=assumed)


def _clock(context: Context, samples: Samples, origin: float) -> Clock:
    node = samples.node
    if is_uncertain(context, node["clock_rate"]):
        message = "The inputs' clock is the model's, so its rate cannot be uncertain. Put `clock_rate` on the outputs."
        raise context.refuse(node["clock_rate"], message)
    rate = known_rate(context, node["clock_rate"])
    if is_uncertain(context, node["delay"]):
        return Clock(origin, rate=rate, known=False)
    return Clock(origin, context.constant(node["delay"], DURATION)[0] if node["delay"] else 0.0, rate)


def _one_value_a_time(context: Context, samples: Samples, time: Array, until: float) -> tuple[Array, Array]:
    """Replicates of an output repeat the input's value beside them, or leave it empty."""
    instants, first = np.unique(time, return_index=True)
    values = np.fmax.reduceat(samples.values, first)
    unlike = np.flatnonzero(values > np.fmin.reduceat(samples.values, first))
    if unlike.size:
        cause = f"An input has one value at a time, but this has several at {instants[unlike[0]]:g} s."
        fix = "If the times are rounded, give `dt` in place of `time`. If the rows are separate tests, give no time."
        raise samples.refuse(context, first[unlike[0]] + 1, f"{cause} {fix}")
    values = _bridged_if_asked(context, samples, instants, values)
    gaps = np.isnan(values)
    end = int(gaps.argmax()) if gaps.any() else len(values)
    if end < len(values) and (not end or instants[end - 1] < until):
        fix = "Restore the reading, or keep clear of it with `rows`."
        if samples.node["missing"] and end and not gaps[-1]:
            fix += " To accept a straight line across it, write `interpolation: linear`."
        raise samples.refuse(context, first[end], f"The input has a gap here, and an input is never guessed. {fix}")
    _check_no_rows_lost(context, samples, instants[:end], first, until)
    return instants[:end], values[:end]


def _bridged_if_asked(context: Context, samples: Samples, time: Array, values: Array) -> Array:
    """A study that marks gaps with `missing`, and states an `interpolation`, knows of them and accepts that."""
    node, present = samples.node, ~np.isnan(values)
    if not (node["missing"] and node["interpolation"]) or present.all():
        return values
    known = np.flatnonzero(present)
    inner = slice(known[0], known[-1] + 1)
    filled = values.copy()
    if node["interpolation"].value == "hold":
        filled[inner] = values[np.maximum.accumulate(np.where(present, np.arange(len(values)), 0))][inner]
    else:
        filled[inner] = bridged(time, values, present)[inner]
    count = np.sum(~present[inner])
    if count:
        context.warn(node, "missing_samples", f"{count:,} missing samples of this input are bridged.")
    return filled


def _check_no_rows_lost(context: Context, samples: Samples, time: Array, rows: Array, until: float) -> None:
    """A jump in otherwise even sampling is a gap too, unless the study says how to interpolate."""
    if samples.path is None or samples.node["interpolation"] or len(time) < SAMPLED:
        return
    steps = np.diff(time)
    usual = np.median(steps)
    jumps = np.flatnonzero((steps > LOST_ROW * usual) & (time[:-1] < until - 1e-3 * usual))
    if jumps.size and np.mean(np.abs(steps - usual) < JITTER * usual) > MOSTLY:
        cause = f"The input has a gap: time jumps by {steps[jumps[0]]:g} s, where it steps by {usual:g} s."
        fix = "Restore the rows, avoid them with `rows`, or accept a straight line with `interpolation: linear`."
        raise samples.refuse(context, rows[jumps[0] + 1], f"{cause} {fix}")


def _thinned(
    context: Context, samples: Samples, time: Array, values: Array, interpolation: Interpolation
) -> tuple[Array, Array]:
    """Every n-th sample, but only if the others follow from those: the structure felt them all.

    A filter would stop aliasing too, but it would drive the model with another input than the test had.
    """
    node, every = samples.node, every_of(samples.node)
    if every == 1:
        return time, values
    kept = np.unique(np.append(np.arange(0, len(time), every), len(time) - 1))
    if interpolation == "hold":
        rebuilt = values[kept[np.searchsorted(kept, np.arange(len(time)), side="right") - 1]]
    else:
        rebuilt = np.interp(time, time[kept], values[kept])
    stays_even = not is_uncertain(context, node["delay"]) or (len(time) - 1) % every == 0
    if stays_even and np.abs(rebuilt - values).max() <= LOSSLESS * values.std():
        return time[kept], values[kept]
    if node["interpolation"].value == "linear" and not is_uncertain(context, node["delay"]):
        corners = with_corners(time, values, every)
        if corners is not None:
            return time[corners], values[corners]
    message = f"one sample in {every} would not describe this input, so all of them drive the model."
    context.warn(node["every"], "input_kept_whole", message)
    return time, values
