"""Figures of modes and spectra."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from hvf.arrays import Array
from hvf.reporting.exhibits import Trace
from hvf.reporting.figures import (
    BAND,
    DATA,
    GREY,
    MODEL,
    NOISE_BAND,
    Legend,
    bands_of,
    few_ticks,
    key,
    new,
    panels,
    plain_ticks,
    whole_ticks,
)
from hvf.reporting.figures.series import lower_row
from hvf.reporting.text import label

MOST_SHAPES, MOST_LABELLED = 12, 10


def _by_mode(axes: Axes, count: int, name: str = "Measured mode") -> None:
    axes.set(xlabel=name, xlim=(0.4, count + 0.6))
    whole_ticks(axes.xaxis, 12)


def frequency_errors(axes: Axes, trace: Trace) -> Legend:
    found = trace.whole
    modes, entries = np.arange(1, trace.samples + 1), Legend()

    def error(values: Array) -> Array:
        return 100 * (values / found.measured - 1)

    for band in bands_of(found):
        entries[band.name] = axes.vlines(modes, *error(band.edges), color=band.colour, linewidth=band.width)
    zero = axes.axhline(0, color=DATA, linewidth=0.7)
    (best,) = axes.plot(modes, error(found.best), "x", color=MODEL)
    axes.set_ylabel("Frequency error (%)")
    _by_mode(axes, len(modes))
    few_ticks(axes.yaxis, 5)
    return {"measured": zero, "best model": best} | dict(reversed(entries.items()))


def frequencies(trace: Trace) -> Figure:
    figure, found = new(2.6), trace.whole
    left, right = figure.subplots(1, 2)
    modes = np.arange(1, trace.samples + 1)
    left.plot(modes, found.measured, "_", color=DATA, markersize=14)
    left.plot(modes, found.best, "x", color=MODEL)
    left.set(ylabel="Frequency (Hz)", ylim=(0, 1.08 * max(found.measured.max(), found.best.max())))
    _by_mode(left, len(modes))
    key(figure, frequency_errors(right, trace))
    return figure


def damping_ratios(axes: Axes, trace: Trace) -> Legend:
    found, bands = trace.whole, Legend()
    for band in bands_of(found):
        bands[band.name] = axes.vlines(found.axis, *(100 * band.edges), color=band.colour, linewidth=band.width)
    (measured,) = axes.plot(found.axis, 100 * found.measured, "_", color=DATA, markersize=14)
    (best,) = axes.plot(found.axis, 100 * found.best, "x", color=MODEL)
    axes.set(ylabel="Damping ratio (%)", ylim=(0, None))
    _by_mode(axes, int(found.axis.max()), "Mode")
    return {"measured": measured, "best model": best} | dict(reversed(bands.items()))


def damping(trace: Trace) -> Figure:
    figure, (axes,) = panels(1, 2, 2.2)
    key(figure, damping_ratios(axes, trace))
    return figure


def mac_diagonal(axes: Axes, trace: Trace) -> Legend:
    size = round(trace.samples**0.5)
    modes, diagonal = np.arange(1, size + 1), trace.whole.best[:: size + 1]
    perfect = axes.axhline(1, color=DATA, linewidth=0.7)
    (best,) = axes.plot(modes, diagonal, "x", color=MODEL)
    axes.set_ylabel("MAC of the pair")
    _by_mode(axes, size)
    return {"measured": perfect, "best model": best}


def _label_cells(axes: Axes, matrix: Array) -> None:
    size = min(8, 55 / len(matrix))
    for (i, j), value in np.ndenumerate(matrix):
        colour = "white" if value > 0.55 else DATA
        axes.text(j + 1, i + 1, f"{value:.2f}", ha="center", va="center", fontsize=size, color=colour)


def mac(trace: Trace) -> Figure:
    size, figure = round(trace.samples**0.5), new(3.1)
    both = figure.subplots(1, 2)
    sides = [
        (trace.whole.best, "Paired model mode", "Measured against the best model"),
        (trace.whole.measured, "Measured mode", "Measured against itself"),
    ]
    for axes, (values, across, title) in zip(both, sides, strict=True):
        matrix, edges = values.reshape(size, size), np.arange(size + 1) + 0.5
        mesh = axes.pcolormesh(edges, edges, matrix, cmap="Blues", vmin=0, vmax=1, rasterized=size > 2 * MOST_LABELLED)
        if size <= MOST_LABELLED:
            _label_cells(axes, matrix)
        _by_mode(axes, size, across)
        whole_ticks(axes.yaxis, 12)
        axes.set(ylabel="Measured mode", xlim=(0.5, size + 0.5), ylim=(size + 0.5, 0.5))
        axes.set_title(title)
    figure.colorbar(mesh, ax=both, label="MAC", shrink=0.8)
    return figure


def shape_entries(axes: Axes, trace: Trace) -> Legend:
    found = trace.whole
    line = axes.axline((0, 0), slope=1, color=DATA, lw=0.7)
    (best,) = axes.plot(found.measured, found.best, "x", color=MODEL)
    axes.set(xlabel="Measured entry of a shape", ylabel="Model's entry")
    few_ticks(axes.xaxis, 5)
    return {"measured": line, "best model": best}


def shapes(trace: Trace) -> Figure:
    found, count = trace.whole, trace.modes or 1

    def by_sensor(entries: Array) -> Array:
        """``[sensors, modes]``, with NaN where a sensor missed a mode."""
        table = np.full(-(-int(found.axis.max()) // count) * count, np.nan)
        table[found.axis.astype(int) - 1] = entries
        return table.reshape(-1, count)

    measured, best = by_sensor(found.measured), by_sensor(found.best)
    sensors = len(best)
    figure, all_axes = panels(min(count, MOST_SHAPES), 4 if count % 3 else 3, 1.7)
    places, entries = np.arange(1, sensors + 1), Legend()
    for k, axes in enumerate(all_axes):
        axes.axhline(0, color=GREY, linewidth=0.5)
        (entries["measured"],) = axes.plot(places, measured[:, k], "o", color=DATA, ms=3, mew=0, zorder=4)
        (entries["best model"],) = axes.plot(places, best[:, k], "_-", color=MODEL)
        if found.noise_band is not None:
            low, high = (by_sensor(edge)[:, k] for edge in found.noise_band)
            entries["90% with noise"] = axes.fill_between(places, low, high, color=NOISE_BAND, lw=0)
        axes.set(xlabel="Sensor", title=f"Mode {k + 1}")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        few_ticks(axes.yaxis)
    figure.supylabel("Shape, in its measured scale", fontsize=8)
    key(figure, entries)
    return figure


def _decades(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(numticks=6))
    plain_ticks(axes.yaxis)
    axes.set_xlabel("Frequency (Hz)")
    axes.margins(x=0)


def spectrum(axes: Axes, trace: Trace) -> Legend:
    found, entries = trace.whole, Legend()
    (entries["periodogram"],) = axes.plot(found.axis, found.measured, color=GREY, linewidth=0.5)
    (entries["best model"],) = axes.plot(found.axis, found.best, color=MODEL, linewidth=1.2, zorder=4)
    if found.band is not None:
        entries["90% of the posterior"] = axes.fill_between(found.axis, *found.band, color=BAND, lw=0, zorder=3)
    _decades(axes)
    axes.set_ylim(bottom=max(found.measured.min(), 0.01 * min(found.best.min(), np.median(found.measured))))
    axes.set_ylabel(f"Density ({label(trace.unit)})" if trace.unit else "Spectral density")
    return entries


def _ratios(axes: Axes, trace: Trace) -> None:
    """About its expectation a periodogram is exponential, and so is 90% of the time from 0.051 to 3.0 times it."""
    found = trace.whole
    axes.axhspan(-np.log(0.95), -np.log(0.05), color=NOISE_BAND, linewidth=0)
    axes.plot(found.axis, found.measured / found.best, color=DATA, linewidth=0.4)
    _decades(axes)
    axes.set_ylabel("Measured / model")


def spectrum_with_ratios(trace: Trace) -> Figure:
    figure = new(3.58)
    grid = figure.add_gridspec(2, 3, height_ratios=[1.8, 1])
    entries = spectrum(figure.add_subplot(grid[0, :]), trace)
    _ratios(lower_row(figure, grid, trace), trace)
    key(figure, entries)
    figure.align_ylabels()
    return figure
