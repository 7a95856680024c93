"""Figures of data against a model: series, their residuals, and the loops of elements."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hvf.arrays import Array
from hvf.report.figures import BAND, BOUND, DATA, GREY, MODEL, NOISE_BAND, SERIES, few_ticks, key, new, panels, titled
from hvf.report.figures.modal import DRAWN, ratios
from hvf.report.text import label

Trace = Mapping[str, Any]

FEW, DOTTED = 12, 450
BAND_NAMES = {"noise_band": "90% with noise", "band": "90% without noise"}


def _counts(trace: Trace) -> bool:
    return trace["along"] in ("Row", "Sample")


def compare(axes: Axes, trace: Trace, view: str) -> dict[str, Any]:
    """One view of a channel, and what the legend should say of it."""
    if trace["kind"] in DRAWN:
        return DRAWN[trace["kind"]](axes, trace)
    order = np.argsort(trace[view]["axis"], kind="stable")
    x, entries = trace[view]["axis"][order], dict[str, Any]()
    found = {name: part[..., order] / trace["factor"] for name, part in trace[view].items()}
    apart = len(x) <= FEW or (_counts(trace) and not trace["ordered"] and len(x) <= DOTTED)
    for name, colour, width in (("noise_band", NOISE_BAND, 9), ("band", BAND, 4)):
        if name in found and apart:
            entries[BAND_NAMES[name]] = axes.vlines(
                x, *found[name], color=colour, linewidth=width * min(1, 40 / len(x))
            )
        elif name in found:
            entries[BAND_NAMES[name]] = axes.fill_between(x, *found[name], color=colour, linewidth=0)
    dots = len(x) <= DOTTED or not trace["ordered"]
    marks: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 3.5 if len(x) < 50 else 2.0, "mew": 0}
    line: dict[str, Any] = {"linewidth": 0.5, "alpha": 0.75}
    (data,) = axes.plot(x, found["measured"], color=DATA, zorder=4 if dots else 2, **(marks if dots else line))
    (best,) = axes.plot(
        x, found["best"], "_" if apart else "-", color=MODEL, zorder=3, linewidth=1 if dots else 0.7, ms=9
    )
    axes.set(xlabel=label(trace["along"], 40), ylabel=titled(trace["channel"], trace["unit"], 16))
    _span(axes, trace, x, apart)
    few_ticks(axes.yaxis, 4)
    return {"measured": data, "best model": best} | dict(reversed(entries.items()))


def _span(axes: Axes, trace: Trace, x: Array, apart: bool) -> None:
    if _counts(trace):
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        axes.set_xlim(x.min() - 0.6, x.max() + 0.6)
    elif not apart and trace["ordered"]:
        axes.margins(x=0)


def residuals(axes: Axes, trace: Trace) -> None:
    x, errors = trace["error_axis"], trace["errors"]
    axes.axhspan(-1.645, 1.645, color=NOISE_BAND, linewidth=0)
    if len(x) > DOTTED and trace["ordered"]:
        axes.plot(x, errors, color=DATA, linewidth=0.4)
    else:
        axes.plot(x, errors, "o", color=DATA, markersize=3.5 if len(x) < 50 else 2.0, mew=0)
    reach = 1.1 * max(np.abs(errors).max(), 2.5)
    axes.set(xlabel=label(trace["along"], 40), ylabel="Residual (σ)", ylim=(-reach, reach))
    _span(axes, trace, x, len(x) <= FEW)
    few_ticks(axes.yaxis, 4)


def _autocorrelation(axes: Axes, trace: Trace) -> None:
    found, limit = trace["autocorrelation"], 1.96 / np.sqrt(trace["samples"])
    axes.axhspan(-limit, limit, color=NOISE_BAND, linewidth=0)
    axes.vlines(np.arange(1, len(found) + 1), 0, found, DATA, linewidth=1.2)
    reach = 1.1 * max(np.abs(found).max(), 0.3, limit)
    axes.set(xlabel="Lag (samples)", ylabel="Autocorrelation", xlim=(0, len(found) + 1), ylim=(-reach, reach))
    few_ticks(axes.yaxis, 4)


def channel(trace: Trace) -> Figure:
    """The whole record, a few swings about its peak, and the residuals."""
    views = [view for view in ("whole", "detail") if view in trace]
    heights = [*[1.3 if len(views) > 1 else 1.8] * len(views), 1]
    figure = new(0.5 + 1.1 * sum(heights))
    grid = figure.add_gridspec(len(heights), 3, height_ratios=heights)
    for row, view in enumerate(views):
        entries = compare(axes := figure.add_subplot(grid[row, :]), trace, view)
        if view == "whole" and "detail" in trace:
            axes.axvspan(*trace["detail"]["axis"][[0, -1]], color=GREY, alpha=0.15, linewidth=0, zorder=0)
    below = figure.add_subplot(grid[-1, : 2 if "autocorrelation" in trace else 3])
    (ratios if trace["kind"] == "spectrum" else residuals)(below, trace)
    if "autocorrelation" in trace:
        _autocorrelation(figure.add_subplot(grid[-1, 2]), trace)
    key(figure, entries)
    figure.align_ylabels()
    return figure


def rivals(traces: Sequence[Trace], classes: Mapping[str, Any]) -> Figure:
    figure, all_axes = panels(len(traces), 2, 1.55)
    entries: dict[str, Any] = {}
    for axes, trace in zip(all_axes, traces, strict=True):
        entries |= compare(axes, trace, "detail" if "detail" in trace else "whole")
        status = f"{classes[trace['class']]['status']}, misfit {trace['misfit']:.3g}"
        several = len(classes[trace["class"]]["channels"]) > 1
        axes.set_title(
            f"{label(trace['class'], 22)}: {status}" + several * f"\nin {label(trace['record'])}", fontsize=8
        )
    key(figure, entries)
    return figure


def _in_handy_unit(signals: list[Array], units: Mapping[str, float]) -> tuple[str, float]:
    size = max(np.abs(signal).max() for signal in signals)
    return next(((unit, factor) for unit, factor in units.items() if size >= factor), list(units.items())[-1])


def loops(found: Sequence[Trace]) -> Figure:
    """A panel per element and class, so that no loop hides another; elastic curves share their element's."""
    elements, names = (list(dict.fromkeys(loop[part] for loop in found)) for part in ("element", "class"))
    groups: dict[tuple[str, str | None], list[Trace]] = {}
    for loop in sorted(found, key=lambda loop: elements.index(loop["element"])):
        groups.setdefault((loop["element"], None if loop["elastic"] else loop["class"]), []).append(loop)
    degrading = [loop for loop in found if "nu" in loop or "eta" in loop]
    count = len(groups) + len(degrading)
    figure, all_axes = panels(count, 2 if count in (1, 2, 4) else 3, 2.1 if count in (1, 2, 4) else 1.75)
    entries = {}
    for axes, ((element, owner), group) in zip(all_axes, groups.items(), strict=False):
        alike, factors = [other for other in found if other["element"] == element], []
        for name, units, axis in (
            ("stretch", {"m": 1.0, "mm": 1e-3}, axes.xaxis),
            ("force", {"MN": 1e6, "kN": 1e3, "N": 1.0}, axes.yaxis),
        ):
            unit, factor = _in_handy_unit([other[name] for other in alike], units if group[0]["si"] else {"": 1.0})
            axis.set_label_text(titled(name.title(), unit))
            few_ticks(axis, 5)
            factors.append(factor)
        for loop in alike:
            points = np.column_stack([loop["stretch"], loop["force"]]) / factors
            axes.update_datalim(points)
            if any(loop is member for member in group):
                points = points[np.argsort(points[:, 0])] if loop["elastic"] else points
                colour, width = SERIES[names.index(loop["class"])], 1.2 if loop["elastic"] else 0.6
                (entries[label(loop["class"])],) = axes.plot(*points.T, color=colour, linewidth=width)
        axes.set_title(label(element, 14) + (f" in {label(owner, 16)}" if owner else ""), fontsize=8)
    if any(loop["elastic"] for loop in found):
        key(figure, entries)
    for axes, loop in zip(all_axes[len(groups) :], degrading, strict=True):
        for name, text, style in (("nu", "ν, strength", "-"), ("eta", "η, stiffness", "--")):
            if name in loop:
                axes.plot(loop["time"], loop[name], style, color=BOUND if name == "nu" else DATA, label=text)
        axes.set(xlabel="Time (s)" if loop["timed"] else "Row", ylabel="Degradation factor")
        axes.set_title(f"{label(loop['element'], 14)} in {label(loop['class'], 16)}", fontsize=8)
        axes.legend()
    return figure
