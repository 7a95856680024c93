"""The figure of one output on a suite of motions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hvf.prediction.document import SuiteForecast, SuiteOutput
from hvf.reporting.figures import BOUND, GREY, MODEL, NOISE_BAND, SERIES, Legend, key, new, titled
from hvf.reporting.forecast_tables import event
from hvf.reporting.text import label


def suite_figure(suite: SuiteForecast, name: str) -> Figure:
    """Peaks against intensity, and the fragility curve of each limit."""
    output, figure = suite.outputs[name], new(3.0)
    panels = figure.subplots(1, 2 if output.limits else 1, squeeze=False)[0]
    entries = _peaks(panels[0], suite, output)
    panels[0].set_ylabel(titled(f"Peak of |{label(name, 14)}|", output.shown[0], 30))
    for axes in panels[1:]:
        entries |= _fragility(axes, suite, name)
    for axes in panels:
        axes.set_xlabel(titled(suite.measure, suite.shown[0], 30))
        axes.set_xlim(left=0)
    key(figure, entries)
    return figure


def _peaks(axes: Axes, suite: SuiteForecast, output: SuiteOutput) -> Legend:
    levels, factor = np.divide(suite.levels, suite.shown[1]), output.shown[1]
    low, median, high = np.array([output.q05, output.q50, output.q95], dtype=float) / factor
    motions = np.array(list(output.by_motion.values()), dtype=float) / factor
    band = axes.fill_between(levels, low, high, color=NOISE_BAND, linewidth=0)
    lines = axes.plot(levels, motions.T, color=GREY, linewidth=0.4, marker="." if len(levels) == 1 else "")
    found: Legend = {"each motion": lines[0], "median": axes.plot(levels, median, "o-", color=MODEL, markersize=3)[0]}
    if output.tested_peak is not None:
        found["most in the tests"] = axes.axhline(output.tested_peak / factor, color=BOUND, linestyle=":")
    axes.set_ylim(bottom=0)
    return found | {"90% of all": band}


def _fragility(axes: Axes, suite: SuiteForecast, name: str) -> Legend:
    output, levels = suite.outputs[name], np.divide(suite.levels, suite.shown[1])
    entries: Legend = {}
    for limit, colour in zip(output.limits, SERIES[1:], strict=False):
        style = "-" if limit.tested else "--"
        axes.fill_between(levels, limit.q05, limit.q95, color=colour, alpha=0.25, linewidth=0)
        line = axes.plot(levels, limit.probability, style, color=colour, marker="o", markersize=3)[0]
        entries[label(event(name, limit, output.shown), 30)] = line
    axes.set(ylim=(-0.02, 1.02), ylabel="Probability of passing")
    return entries
