"""The figure of a predicted output."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hvf.arrays import Array
from hvf.prediction.document import OutputForecast, RecordForecast
from hvf.prediction.measured import FILTERED, TRANSFORMED
from hvf.prediction.output import Version
from hvf.prediction.response import thinned
from hvf.reporting.artifacts import Artifacts
from hvf.reporting.figures import (
    BAND,
    BOUND,
    DATA,
    GREEN,
    GREY,
    MODEL,
    NOISE_BAND,
    SERIES,
    Legend,
    few_ticks,
    key,
    new,
    plain_ticks,
    titled,
    whole_ticks,
)
from hvf.reporting.text import label

POINTS, FEW = 1600, 12
MOST_CLASSES = 3

Lookup = Callable[..., Array | None]
"""An output's stored array, by the rest of its name."""


def forecast(stored: Artifacts, record: str, name: str) -> Figure:
    """Bands over time, and the probability that the peak passes each value."""
    prediction = stored.prediction
    assert prediction is not None
    whole = prediction.records[record]
    output = whole.outputs[name]
    unit, factor = output.shown
    array = partial(stored.array, "predict", record, name)
    weights = {each: entry.weight for each, entry in prediction.classes.items()}
    if output.along:
        return _curve(name, output, whole, weights, array)
    figure = new(2.6)
    left, right = figure.subplots(1, 2, width_ratios=[1.9, 1])
    entries = _bands(left, output, whole) | _measurement(left, right, output, array, whole)
    left.set_ylabel(titled(name, unit))
    _peaks(right, weights, output, array)
    right.set_xlabel(titled(f"Peak of |{label(name, 14)}|", unit, 30))
    style: dict[str, Any] = {"color": BOUND, "linestyle": "--", "linewidth": 0.8}
    for limit in output.average.limits:
        entries["limit"] = left.axhline(limit.value / factor, **style)
        if limit.side == "size":
            right.axvline(limit.value / factor, **style)
        if limit.side == "size" and any(low is not None and low < 0 for low in output.bands.q05):
            left.axhline(-limit.value / factor, **style)
    key(figure, entries)
    return figure


def _curve(
    name: str, output: OutputForecast, record: RecordForecast, weights: dict[str, float], array: Lookup
) -> Figure:
    """Of an FRF, a spectrum or modes. One that has a peak is a size, and is drawn on a log scale."""
    figure, unit = new(2.6), output.shown[0]
    if output.average.peak:
        left, right = figure.subplots(1, 2, width_ratios=[1.9, 1])
        _peaks(right, weights, output, array)
        right.set_xlabel(titled(f"Peak of |{label(name, 14)}|", unit, 30))
    else:
        left = figure.subplots()
    entries = _bands(left, output, record)
    for limit in output.average.limits:
        entries["limit"] = left.axhline(limit.value / output.shown[1], color=BOUND, linestyle="--", linewidth=0.8)
    if output.average.peak and output.average.peak.q50:
        left.set_yscale("log")
        plain_ticks(left.yaxis)
    if "Hz" not in output.along:
        whole_ticks(left.xaxis, 8)
    left.set(xlabel=output.along, ylabel=titled(name, unit))
    key(figure, entries)
    return figure


def _along(record: RecordForecast, time: Array) -> Array:
    """In the study's unit, or as rows from 1."""
    return time / record.time_shown[1] if record.timed else time + 1


def _bands(axes: Axes, output: OutputForecast, record: RecordForecast) -> Legend:
    bands = output.bands
    kept = thinned([np.array(edge, dtype=float) for edge in (bands.q05, bands.q95)], POINTS)
    time = _along(record, np.array(bands.time)[kept])
    few = len(time) <= FEW

    def shown(values: list[float | None]) -> Array:
        return np.array(values, dtype=float)[kept] / output.shown[1]

    entries: Legend = {}
    for band, text, colour, width in ((bands.with_noise, "with", NOISE_BAND, 9), (bands, "without", BAND, 4)):
        if band is None:
            continue
        draw = partial(axes.vlines, linewidth=width) if few else partial(axes.fill_between, linewidth=0)
        entries[f"90% {text} noise"] = draw(time, shown(band.q05), shown(band.q95), color=colour)
    (entries["median"],) = axes.plot(time, shown(bands.q50), "_" if few else "-", color=MODEL, linewidth=0.6, ms=9)
    axes.set_xlabel(titled("Time", record.time_shown[0]) if record.timed else "Row")
    axes.margins(x=0.1 if few else 0)
    if not record.timed:
        whole_ticks(axes.xaxis, 8)
    return dict(reversed(entries.items()))


def _measurement(left: Axes, right: Axes, output: OutputForecast, array: Lookup, record: RecordForecast) -> Legend:
    """A filtered or transformed signal is not the output that is drawn here, so only the table compares it."""
    measured, factor = output.average.measured, output.shown[1]
    time, values = array("measured", "time"), array("measured", "values")
    if measured is None or time is None or values is None or {FILTERED, TRANSFORMED} & set(measured.treatment):
        return {}
    time, values = _along(record, time), values / factor
    top = int(np.abs(values).argmax())
    joined = record.timed and len(time) > FEW
    (signal,) = left.plot(time, values, "-" if joined else ".", color=DATA, linewidth=0.4, markersize=3)
    (peak,) = left.plot(time[top], values[top], "o", color=GREEN, markerfacecolor="none", clip_on=False)
    right.axvline(measured.peak / factor, color=GREEN, linewidth=1)
    return {"measured": signal, "measured peak": peak}


def _exceedance(array: Lookup, version: Version, weights: Mapping[str, float]) -> tuple[Array, Array]:
    """Draws that failed stay in the probability, at the top."""
    peaks = [np.asarray(array("classes", name, "peaks" + version)) for name in weights]
    counts = [len(each) for each in peaks]
    values = np.concatenate(peaks)
    shares = np.repeat(np.array(list(weights.values())) / counts, counts)
    order = np.argsort(values)
    below = np.cumsum(shares[order])
    kept = np.unique(np.minimum(np.searchsorted(below, np.linspace(0.0005, 0.9995, 400)), len(below) - 1))
    return values[order][kept], 1 - below[kept]


def _peaks(axes: Axes, weights: dict[str, float], output: OutputForecast, array: Lookup) -> None:
    average, curves = output.average, Legend()

    def curve(text: str, version: Version, among: dict[str, float], **style: Any) -> None:
        values, chances = _exceedance(array, version, among)
        (curves[text],) = axes.plot(values / output.shown[1], chances, **style)

    if average.peak and len(weights) == 1:
        curve("without noise", Version.RESPONSE, weights, color=MODEL, linewidth=1.5, zorder=3)
    elif average.peak:
        curve("average", Version.RESPONSE, weights, color=DATA, linewidth=1.5, zorder=3)
        for name, colour in zip(weights, SERIES[:MOST_CLASSES], strict=False):
            curve(f" {label(name, 16)}", Version.RESPONSE, {name: 1.0}, color=colour, linewidth=0.8)
    if average.peak_with_noise:
        curve("with noise", Version.WITH_NOISE, weights, color=GREY, linestyle=":", linewidth=1.3)
    if average.peak_without_model_error:
        curve("no model error", Version.WITHOUT_MODEL_ERROR, weights, color=GREY, linewidth=0.6)
    axes.set(ylabel="Probability of passing", ylim=(0, 1.02))
    few_ticks(axes.xaxis, 4)
    if curves:
        axes.legend(list(curves.values()), list(curves), fontsize=7, loc="best", handlelength=1.2)
