"""Figures of frequency response functions. Their traces hold the real and the imaginary part of each line in turn."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from hvf.arrays import Array
from hvf.likelihood.noise import as_complex
from hvf.reporting.exhibits import Trace, Transfer, View
from hvf.reporting.figures import (
    DATA,
    GREY,
    MODEL,
    NOISE_BAND,
    Legend,
    few_ticks,
    key,
    new,
    plain_ticks,
    residual_scale,
    titled,
)

WIDE_BAND = 100
"""A band whose ends differ by more than this factor is drawn on a log scale, if its lines are spaced so."""
DEPTH = 1e-3
"""A size is drawn down to this share of the median, so that one deep valley does not flatten the rest."""


def _curves(view: View, factor: float) -> tuple[Array, Array, Array]:
    """The frequencies, and the measured and the best model's values in the unit of this factor."""
    return view.axis[::2], as_complex(view.measured) / factor, as_complex(view.best) / factor


def _along_frequency(axes: Axes, lines: Array) -> None:
    if lines[-1] > WIDE_BAND * lines[0] and np.median(lines) < lines[-1] / 4:
        axes.set_xscale("log")
        plain_ticks(axes.xaxis)
    axes.margins(x=0)


def size(axes: Axes, trace: Trace) -> Legend:
    return _size(axes, trace.whole, trace.unit, trace.factor)


def _size(axes: Axes, view: View, unit: str, factor: float) -> Legend:
    lines, measured, best = _curves(view, factor)
    entries = Legend()
    (entries["measured"],) = axes.plot(lines, np.abs(measured), color=DATA, linewidth=0.6)
    (entries["best model"],) = axes.plot(lines, np.abs(best), color=MODEL, linewidth=1, alpha=0.85)
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if view.noise_band is not None:
        reach = np.ptp(view.noise_band, axis=0).reshape(-1, 2).mean(axis=1) / (2 * factor)
        edges = np.maximum(np.abs(best) - reach, low), np.abs(best) + reach
        entries["90% with noise"] = axes.fill_between(lines, *edges, color=NOISE_BAND, linewidth=0)
    axes.set_ylim(max(low, DEPTH * float(np.median(np.abs(measured)))), high)
    axes.yaxis.set_major_locator(LogLocator(subs=(1.0,) if high > 30 * low else (1.0, 2.0, 5.0), numticks=7))
    plain_ticks(axes.yaxis)
    axes.set(xlabel="Frequency (Hz)", ylabel=titled("Size", unit))
    _along_frequency(axes, lines)
    return entries


def _phase(axes: Axes, view: View) -> None:
    """The model's is unbroken, and each measured one is drawn in the same turn."""
    lines, measured, best = _curves(view, 1.0)
    model = np.unwrap(np.angle(best))
    if np.ptp(model) > 6 * np.pi:  # so many turns would hide every detail
        model = np.angle(best)
    axes.plot(lines, np.degrees(model + np.angle(measured * best.conj())), ".", color=DATA, markersize=1.5)
    axes.plot(lines, np.degrees(model), color=MODEL, linewidth=1, alpha=0.85)
    low, high = axes.get_ylim()
    if high - low > 170:
        step = 180 if high - low > 400 else 90
        axes.set_yticks(np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step)
    axes.set_ylabel("Phase (°)")


def _nyquist(axes: Axes, trace: Trace) -> None:
    _, measured, best = _curves(trace.whole, trace.factor)
    axes.axhline(0, color=GREY, linewidth=0.4)
    axes.axvline(0, color=GREY, linewidth=0.4)
    axes.plot(best.real, best.imag, ".-", color=MODEL, linewidth=0.6, markersize=2)
    axes.plot(measured.real, measured.imag, "o", color=DATA, markersize=2.5, markerfacecolor="none", mew=0.5)
    axes.set(xlabel=titled("Real", trace.unit), ylabel=titled("Imaginary", trace.unit))
    axes.set_aspect("equal", adjustable="datalim")
    few_ticks(axes.xaxis, 4)
    few_ticks(axes.yaxis, 5)


def _residuals(axes: Axes, trace: Trace) -> None:
    residual_scale(axes, trace.errors)
    axes.plot(trace.error_axis, trace.errors, ".", color=DATA, markersize=1.5)
    axes.set(xlabel="Frequency (Hz)", xlim=trace.whole.axis[[0, -1]])


def bode_and_nyquist(trace: Trace) -> Figure:
    figure = new(4.0)
    grid = figure.add_gridspec(3, 2, height_ratios=[2, 1.2, 1], width_ratios=[2.1, 1])
    bottom = figure.add_subplot(grid[2, 0])
    top, middle = (figure.add_subplot(grid[row, 0], sharex=bottom) for row in (0, 1))
    entries = size(top, trace)
    _phase(middle, trace.whole)
    _residuals(bottom, trace)
    for axes in (top, middle):
        axes.set_xlabel("")
        axes.tick_params(labelbottom=False)
    _nyquist(figure.add_subplot(grid[:, 1]), trace)
    figure.align_ylabels([top, middle, bottom])
    key(figure, entries)
    return figure


def transfer_row(row: Sequence[Axes], transfer: Transfer) -> None:
    """Its size, its phase and the measured coherence, side by side."""
    _size(row[0], transfer.view, "", transfer.factor)
    row[0].set_title(titled(f"Per {transfer.per}", transfer.unit), fontsize=7.5)
    _phase(row[1], transfer.view)
    row[2].plot(transfer.view.axis[::2], transfer.coherence, color=DATA, linewidth=0.6)
    row[2].set(ylabel="Coherence", ylim=(0, 1.05))
    for axes in row[1:]:
        axes.sharex(row[0])
        axes.set_xlabel("Frequency (Hz)")
