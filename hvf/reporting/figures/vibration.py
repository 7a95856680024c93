"""The figure of a calibrated structure's mode shapes."""

from itertools import groupby

import numpy as np
from matplotlib.figure import Figure

from hvf.reporting.exhibits import CalibratedModes
from hvf.reporting.figures import BAND, GREY, MODEL, WIDTH, Legend, key, new
from hvf.reporting.text import label

MOST_SHAPES, MOST_NAMED = 6, 18


def shapes(modes: CalibratedModes) -> Figure:
    """The masses go up the page in the order of their names. In plan, each direction has its own line."""
    count, places = min(len(modes.periods.best), MOST_SHAPES), np.arange(len(modes.dofs))
    named = places[:: -(-len(places) // MOST_NAMED)]
    directions = [list(group) for _, group in groupby(places, lambda k: modes.dofs[k].partition(".")[2])]
    figure = new(1.5 + 0.16 * max(len(named), 4), min(1.6 + 1.2 * count, WIDTH))
    all_axes = figure.subplots(1, count, sharey=True, squeeze=False)[0]
    entries: Legend = {}
    for k, axes in enumerate(all_axes):
        axes.axvline(0, color=GREY, linewidth=0.4)
        for rows in directions:
            style = "o-" if len(places) <= MOST_NAMED else "-"
            (entries["best model"],) = axes.plot(modes.shapes.best[k, rows], rows, style, color=MODEL, markersize=2.5)
        if modes.shapes.band is not None:
            bars = axes.hlines(places, *modes.shapes.band[:, k], color=BAND, linewidth=4, zorder=1)
            entries["90% of the posterior"] = bars
        axes.set_title(f"{k + 1}: {modes.periods.best[k]:.3g} s")
        axes.update_datalim([(-1.05, 0), (1.05, 0)])
        axes.set_xticks([-1, 0, 1])
    all_axes[0].set_yticks(named, [label(modes.dofs[k], 18) for k in named])
    key(figure, entries)
    return figure
