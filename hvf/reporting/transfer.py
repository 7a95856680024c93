"""The transfer function of a record with one input, estimated alike from the measured output and from the model's."""

import numpy as np

from hvf.arrays import Array
from hvf.likelihood.channel import Channel
from hvf.likelihood.noise import as_parts
from hvf.likelihood.observations.samples import SeriesChannel
from hvf.likelihood.problem import Experiment
from hvf.reporting.exhibits import Trace, Transfer, View

LEAST_SAMPLES = 256
UNEVEN = 0.01
"""Samples are evenly spaced if their intervals differ by less than this share."""
SEGMENTS, LONGEST_SEGMENT = 4, 2048
"""The record is cut into this many lengths, or more if it is long, and they overlap by three quarters."""
DRIVEN, LEAST_LINES = 1e-3, 16
"""Only lines with this share of the input's highest power are drawn. A slow cycle or one tone has too few."""


def transfer_of(trace: Trace, experiment: Experiment, channel: Channel, predicted: Array) -> Transfer | None:
    """For the ``trace`` of a channel. None where the record cannot show one."""
    from scipy.signal import csd

    record, steps = experiment.history, np.diff(channel.axis)
    if not (record and record.timed and len(record.inputs) == 1 and experiment.simulator.has_memory):
        return None
    if not isinstance(channel, SeriesChannel) or experiment.transforms(channel.name):
        return None
    if len(channel) < LEAST_SAMPLES or np.ptp(steps) > UNEVEN * steps.mean():
        return None
    ((name, signal),) = record.inputs.items()
    drive = np.interp(channel.axis, signal.time, signal.values)
    length = min(len(channel) // SEGMENTS, LONGEST_SEGMENT)
    options = {"fs": 1 / steps.mean(), "nperseg": length, "noverlap": 3 * length // 4}
    lines, cross = csd(drive, np.stack([drive, channel.measured, predicted]), **options)
    power = csd(channel.measured, channel.measured, **options)[1].real
    driven = cross[0].real > DRIVEN * cross[0].real.max()
    responds = (cross[1:] != 0).all(axis=0)
    kept = np.flatnonzero(driven & responds & (lines > 0))
    if len(kept) < LEAST_LINES:
        return None
    lines, (drive_power, measured, best) = lines[kept], cross[:, kept]
    per = signal.unit if trace.unit else None
    return Transfer(
        per=name,
        unit=f"{trace.unit} per {per.text}" if per else "",
        factor=trace.factor / per.factor if per else 1.0,
        view=View(np.repeat(lines, 2), as_parts(measured / drive_power), as_parts(best / drive_power)),
        coherence=np.abs(measured) ** 2 / (drive_power.real * power[kept]),
    )
