"""Figures of a sensor's samples against a model, and of their residuals."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.ticker import MaxNLocator

from hvf.arrays import Array
from hvf.reporting.exhibits import Trace, View
from hvf.reporting.figures import (
    DATA,
    GREY,
    MODEL,
    NOISE_BAND,
    NORMAL_95,
    Legend,
    bands_of,
    few_ticks,
    key,
    new,
    residual_scale,
    titled,
)
from hvf.reporting.figures.frf import transfer_row
from hvf.reporting.text import label

FEW, DOTTED = 12, 450
"""Up to so many samples, each has a bar of its own; and each is a dot."""


def _counts(trace: Trace) -> bool:
    return trace.along in ("Row", "Sample")


def _dots(count: int) -> dict[str, Any]:
    return {"linestyle": "", "marker": "o", "markersize": 3.5 if count < 50 else 2.0, "mew": 0}


def _compare(axes: Axes, trace: Trace, view: View) -> Legend:
    order = np.argsort(view.axis, kind="stable")
    x, measured, best = view.axis[order], view.measured[order] / trace.factor, view.best[order] / trace.factor
    apart = len(x) <= FEW or (_counts(trace) and not trace.ordered and len(x) <= DOTTED)
    bands: Legend = {}
    for band in bands_of(view):
        low, high = band.edges[:, order] / trace.factor
        if apart:
            bands[band.name] = axes.vlines(x, low, high, color=band.colour, linewidth=band.width * min(1, 40 / len(x)))
        else:
            bands[band.name] = axes.fill_between(x, low, high, color=band.colour, linewidth=0)
    dotted = len(x) <= DOTTED or not trace.ordered
    style = _dots(len(x)) if dotted else {"linewidth": 0.5, "alpha": 0.75}
    (data,) = axes.plot(x, measured, color=DATA, zorder=4 if dotted else 2, **style)
    (model,) = axes.plot(x, best, "_" if apart else "-", color=MODEL, zorder=3, linewidth=1 if dotted else 0.7, ms=9)
    axes.set(xlabel=label(trace.along, 40), ylabel=titled(trace.channel, trace.unit, 16))
    _span(axes, trace, x, apart)
    few_ticks(axes.yaxis, 4)
    return {"measured": data, "best model": model} | dict(reversed(bands.items()))


def closest_view(axes: Axes, trace: Trace) -> Legend:
    return _compare(axes, trace, trace.detail or trace.whole)


def _span(axes: Axes, trace: Trace, x: Array, apart: bool) -> None:
    if _counts(trace):
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        axes.set_xlim(x.min() - 0.6, x.max() + 0.6)
    elif not apart and trace.ordered:
        axes.margins(x=0)


def _residuals(axes: Axes, trace: Trace) -> None:
    x, errors = trace.error_axis, trace.errors
    residual_scale(axes, errors)
    if len(x) > DOTTED and trace.ordered:
        axes.plot(x, errors, color=DATA, linewidth=0.4)
    else:
        axes.plot(x, errors, color=DATA, **_dots(len(x)))
    axes.set_xlabel(label(trace.along, 40))
    _span(axes, trace, x, len(x) <= FEW)
    few_ticks(axes.yaxis, 4)


def lower_row(figure: Figure, grid: GridSpec, trace: Trace) -> Axes:
    """The axes for the residuals. Their autocorrelation, if they have one, is drawn beside them."""
    found = trace.autocorrelation
    if found is None:
        return figure.add_subplot(grid[-1, :])
    left, right = figure.add_subplot(grid[-1, :2]), figure.add_subplot(grid[-1, 2])
    limit = NORMAL_95 / np.sqrt(trace.samples)
    right.axhspan(-limit, limit, color=NOISE_BAND, linewidth=0)
    right.vlines(np.arange(1, len(found) + 1), 0, found, DATA, linewidth=1.2)
    reach = 1.1 * max(np.abs(found).max(), 0.3, limit)
    right.set(xlabel="Lag (samples)", ylabel="Autocorrelation", xlim=(0, len(found) + 1), ylim=(-reach, reach))
    few_ticks(right.yaxis, 4)
    return left


def with_residuals(trace: Trace) -> Figure:
    """The whole record, a few swings about its peak, its transfer function, and the residuals."""
    heights = [1.3, 1.3, 1] if trace.detail else [1.8, 1]
    if trace.transfer:
        heights.insert(-1, 1.3)
    figure = new(0.5 + 1.1 * sum(heights))
    grid = figure.add_gridspec(len(heights), 3, height_ratios=heights)
    top = figure.add_subplot(grid[0, :])
    entries = _compare(top, trace, trace.whole)
    if trace.detail:
        top.axvspan(*trace.detail.axis[[0, -1]], color=GREY, alpha=0.15, linewidth=0, zorder=0)
        entries = _compare(figure.add_subplot(grid[1, :]), trace, trace.detail)
    if trace.transfer:
        transfer_row([figure.add_subplot(grid[-2, column]) for column in range(3)], trace.transfer)
    _residuals(lower_row(figure, grid, trace), trace)
    key(figure, entries)
    figure.align_ylabels()
    return figure


def caption(trace: Trace) -> str:
    parts = []
    if trace.detail:
        parts.append("The second panel enlarges the grey stretch.")
    if trace.transfer:
        parts.append(
            "The row of three is the transfer function, estimated alike from the measured output and the best model's; "
            "a low coherence marks noise or a nonlinear response."
        )
    if trace.whole.band is None:
        parts.append("The band is about the best model alone.")
    also = "" if trace.autocorrelation is None else ", as does 95% of the autocorrelation of white noise"
    parts.append(
        f"Last come the best model's whitened residuals; 90% of Gaussian noise lies in the shaded range{also}."
    )
    if len(trace.whole.axis) < trace.samples:
        parts.append("Long signals are thinned, keeping their peaks.")
    return " ".join(parts)
