"""Figures of one class's parameters."""

from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from hvf.arrays import Array
from hvf.inference.sample import effective_size, moments, quantiles, resample
from hvf.reporting.artifacts import Posterior
from hvf.reporting.exhibits import PriorCurve
from hvf.reporting.figures import BAND, GREY, MODEL, WIDTH, Legend, few_ticks, key, new, panels, plain_ticks, titled
from hvf.results.result import ParameterSummary

MOST_PARAMETERS, MOST_PAIRED = 24, 5
POINTS = 1000
WIDE, CROWDED = 30, 0.15
"""A prior gets a log scale if it spans such a factor, and half of it lies in such a share of its range."""


def _density(values: Array, weights: Array) -> tuple[Array, Array]:
    """A histogram's edges, and its heights with the highest at 1."""
    low, high = quantiles(values, weights, (0.0005, 0.9995))
    bins = int(np.clip(np.sqrt(effective_size(weights)) / 1.5, 8, 40))
    pad = 0 if high > low else 1e-9 * (abs(low) or 1)
    heights, edges = np.histogram(values, bins, (low - pad, high + pad), weights=weights)
    return edges, heights / heights.max()


def marginals(
    parameters: Mapping[str, ParameterSummary], priors: Sequence[PriorCurve], posterior: Posterior | None
) -> Figure:
    priors = priors[:MOST_PARAMETERS]
    across = 4 if len(priors) in (4, 7, 8) or len(priors) > 9 else 3
    figure, all_axes = panels(len(priors), across, 1.35)
    entries: Legend = {}
    for axes, prior in zip(all_axes, priors, strict=True):
        parameter, z = parameters[prior.name], prior.z
        factor = parameter.shown_factor
        x, best = prior.values / factor, parameter.best / factor
        low, high = np.interp((-3, 3), z, x)
        crowded_low = np.interp(0, z, x) - low < CROWDED * (high - low)
        logarithmic = low > 0 and crowded_low and high > WIDE * low
        forth, back = (np.log10, lambda t: 10**t) if logarithmic else (np.asarray, np.asarray)
        span: list[Any] = [low, high, best]
        if posterior:
            values = posterior.values[:, list(parameters).index(prior.name)] / factor
            edges, heights = _density(forth(values), posterior.weights)
            entries["posterior"] = axes.stairs(heights, back(edges), fill=True, facecolor=BAND, edgecolor=MODEL, lw=0.8)
            span += [back(edges[0]), back(edges[-1])]
        else:
            entries["best model"] = axes.axvline(best, color=MODEL, linewidth=1.5)
        with np.errstate(all="ignore"):
            density = np.exp(-0.5 * z**2) / np.gradient(forth(x), z)
        # Near a hard edge the quantiles differ by rounding alone.
        sound = np.isfinite(density) & ((np.abs(z) < 4.5) | (density < 1e-3 * density[np.abs(z) < 1].max()))
        x, density = x[sound], density[sound] / density[sound & (np.abs(z) < 3)].max()
        entries["prior"] = axes.fill_between(x, density, facecolor="#e9e9e9", edgecolor=GREY, linewidth=0.8, zorder=0)
        ends = forth(np.array([min(span), max(span)]))
        if logarithmic:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(numticks=4))
            plain_ticks(axes.xaxis)
        else:
            few_ticks(axes.xaxis)
        axes.set(xlim=back(ends + 0.05 * np.ptp(ends) * np.array([-1, 1])), ylim=(0, 1.08), yticks=[])
        axes.set_xlabel(titled(prior.name, parameter.shown_unit, 18))
        axes.spines["left"].set_visible(False)
    key(figure, dict(reversed(entries.items())))
    return figure


def paired(values: Array, weights: Array) -> list[int]:
    """The columns that are tied most closely to another."""
    covariance = moments(values, weights)[1]
    sd = np.sqrt(np.diag(covariance)) + 1e-300
    ties = np.abs(covariance / sd / sd[:, None] - np.eye(len(sd))).max(axis=1)
    return sorted(np.argsort(-ties, kind="stable")[:MOST_PAIRED].tolist())


def pairs(parameters: Mapping[str, ParameterSummary], values: Array, weights: Array) -> Figure:
    columns, every = paired(values, weights), list(parameters)
    chosen = {every[k]: parameters[every[k]] for k in columns}
    size = len(columns)
    names = [titled(name, parameter.shown_unit, 14) for name, parameter in chosen.items()]
    values = values[:, columns] / [parameter.shown_factor for parameter in chosen.values()]
    points, side = values[resample(weights, POINTS)], min(0.6 + 1.35 * size, WIDTH)
    densities = [_density(column, weights) for column in values.T]
    figure = new(0.85 * side, side)
    grid = figure.add_gridspec(size, size)
    for j, i in combinations_with_replacement(range(size), 2):
        axes: Axes = figure.add_subplot(grid[i, j])
        if i == j:
            axes.stairs(densities[i][1], densities[i][0], fill=True, facecolor=BAND, edgecolor=MODEL, linewidth=0.8)
            axes.spines["left"].set_visible(False)
        else:
            # As a picture, since so many marks would make the page large and slow.
            axes.plot(points[:, j], points[:, i], ".", color=MODEL, markersize=3, mew=0, alpha=0.35, rasterized=True)
            axes.set_ylim(*densities[i][0][[0, -1]])
        axes.set_xlim(*densities[j][0][[0, -1]])
        for axis, name, labelled in ((axes.xaxis, names[j], i == size - 1), (axes.yaxis, names[i], j == 0 < i)):
            if labelled:
                axis.set_label_text(name)
                few_ticks(axis)
            else:
                axis.set_ticks([])
        axes.tick_params("x", labelrotation=30)
    return figure
