"""Figures that compare the classes."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hvf.arrays import Array
from hvf.reporting.artifacts import Artifacts
from hvf.reporting.figures import (
    BOUND,
    DATA,
    GREEN,
    GREY,
    MODEL,
    STATUS,
    Legend,
    few_ticks,
    key,
    new,
    panels,
    plain_ticks,
)
from hvf.reporting.text import label
from hvf.results import verdict, wording
from hvf.results.result import FINALISTS, Status, StudyResult
from hvf.stages.pipeline import STAGES

MOST_NAMED = 40
MOST_WEIGHED = 20
MOST_DECADES = 5
MOST_AXES, MOST_OPTIONS = 12, 12


def _outcomes(stored: Artifacts) -> list[Counter[Status]]:
    """For each stage that has run, how the classes that entered it left it."""
    result, screened = stored.result, stored.screening.classes
    first = Counter(entry.status for entry in screened.values())
    second, third = Counter[Status](), Counter[Status]()
    for name, entry in result.classes.items():
        if screened[name].status is not Status.UNFALSIFIED:
            continue
        failed_late = entry.status is Status.FAILED and entry.probability is not None and result.stage == "postcheck"
        if entry.status in FINALISTS or failed_late:
            second[Status.SELECTED] += 1
            third[entry.status] += 1
        else:
            second[entry.status] += 1
    return [first, second, third][: STAGES.index(result.stage) + 1]


def path(stored: Artifacts) -> Figure:
    """A bar per stage, as long as the classes that entered it."""
    outcomes = _outcomes(stored)
    figure = new(1.45)
    axes = figure.add_subplot()
    for row in range(len(STAGES)):
        counts = outcomes[row] if row < len(outcomes) else Counter()
        left, notes = 0, []
        for status in (status for status in Status if counts[status]):
            withheld = STAGES[row] == "postcheck" and status is Status.SELECTED
            axes.barh(row, counts[status], 0.62, left, color=GREY if withheld else STATUS[status], linewidth=0)
            words = "with no verdict" if withheld else status.value
            if status is Status.VALIDATED and counts[status] > 1 and not verdict.is_by_parts(stored.result):
                words = "that cannot be told apart"
            notes.append(f"{counts[status]:,} {words}")
            left += counts[status]
        note = ", ".join(notes) or ("no class" if row < len(outcomes) else "not run")
        axes.annotate(note, (left, row), (5, 0), textcoords="offset points", va="center")
    axes.set(xlim=(0, 1.6 * len(stored.result.classes)), ylim=(2.5, -0.5), xticks=[])
    axes.set_yticks(range(len(STAGES)), [f"{k}  {stage.title()}" for k, stage in enumerate(STAGES, 1)])
    axes.tick_params(length=0, labelsize=8.5)
    axes.spines["bottom"].set_visible(False)
    return figure


def _rows(axes: Axes, names: list[str]) -> None:
    axes.set_ylim(len(names) + 0.6 + len(names) / 100, 0.4 - len(names) / 100)
    if len(names) > MOST_NAMED:
        axes.set_ylabel("Class, by its rank in the table")
    else:
        axes.set_yticks(range(1, len(names) + 1), [label(name) for name in names])
        axes.tick_params("y", length=0)


def likelihoods(stored: Artifacts) -> Figure:
    """Stage 1. Without a likelihood bound (`test: residuals`), the zero is the best model of all."""
    screened = stored.screening.classes
    bests = {name: entry.max_log_likelihood for name, entry in screened.items() if entry.max_log_likelihood is not None}
    names = [name for name in stored.result.ranked if name in bests]
    top, bounded = max(bests.values()), screened[names[0]].log_bound is not None
    table = np.empty((len(names), 5))
    for row, name in zip(table, names, strict=True):
        values, bound = stored.array("falsify", name, "log_likelihood"), screened[name].log_bound
        assert values is not None
        row[:] = *np.quantile(values[np.isfinite(values)], (0.05, 0.25, 0.75, 0.95)), bests[name]
        row -= top if bound is None else bound
    q05, q25, q75, q95, highest = table.T
    many, rows = len(names) > MOST_NAMED, np.arange(1, len(names) + 1)
    figure = new(5.5 if many else 1.0 + 0.16 * len(names))
    axes, statuses = figure.add_subplot(), [stored.result.classes[name].status for name in names]
    colours, thick = [STATUS[status] for status in statuses], min(5.0, 330 / len(names))
    axes.hlines(rows, q05, q95, colours, linewidth=thick if many else 0.9, alpha=0.3 if many else 1)
    axes.hlines(rows, q25, q75, colours, linewidth=thick)
    (best,) = axes.plot(highest, rows, "D", color=DATA, markersize=1.3 if many else 3.2, clip_on=False)
    entries: Legend = {status: Patch(color=STATUS[status]) for status in statuses}
    entries["best model"] = best
    if bounded:
        entries["bound"] = axes.axvline(0, color=BOUND, linestyle="--")
    _likelihood_scale(axes, table, highest)
    _rows(axes, names)
    axes.set_xlabel(f"Log-likelihood less {'the log bound' if bounded else 'that of the best model of all'}")
    key(figure, entries)
    return figure


def _likelihood_scale(axes: Axes, drawn: Array, bests: Array) -> None:
    """Wild draws would squeeze all that matters into a corner, so the axis stops a few decades past the best models."""
    low = max(min(drawn.min(), -1.0), -1e3 * max(np.abs(bests).max(), 10.0))
    high = max(drawn.max(), 1.0)
    decades = int(np.ceil(np.log10(max(-low, high))))
    if decades <= 1:
        axes.set_xlim(low - 0.05 * (high - low), high + 0.05 * (high - low))
        return
    # The scale is linear as far as the nearest best model, and logarithmic beyond.
    nearest = int(np.log10(max(abs(bests.max()), 1.0)))
    first = max(decades - MOST_DECADES, 1, min(nearest, decades - 1))
    axes.set_xscale("symlog", linthresh=10.0**first, linscale=1.0)
    marks = 10.0 ** np.arange(first, decades + 1)
    axes.set_xticks([*-marks, 0, *marks])
    plain_ticks(axes.xaxis)
    axes.set_xlim(min(1.5 * low, -0.5 * marks[0]), max(2 * high, 0.5 * marks[0]))


def _difference_scale(axes: Axes, low: float, high: float) -> None:
    """The same in each panel. Past 10 it turns logarithmic if need be, or a far loser would hide a close rival."""
    if high - low < 200:
        axes.set_xlim(low - 0.04 * (high - low), high + 0.04 * (high - low))
        few_ticks(axes.xaxis, 4)
        return
    axes.set_xscale("symlog", linthresh=10)
    decades = int(np.log10(high - low))
    marks = 10.0 ** np.arange(1, decades + 1, -(-decades // 3))
    axes.set_xticks([*-marks, 0, *marks])
    plain_ticks(axes.xaxis)
    axes.set_xlim(1.5 * low - 1, 1.5 * high + 1)


def evidence(result: StudyResult) -> Figure:
    """The first two panels add up to the third."""
    classes = result.classes
    names = [name for name in result.ranked if classes[name].log_evidence is not None][:MOST_WEIGHED]
    fit, ockham, total, error = (
        np.array([getattr(classes[name], term) or 0.0 for name in names])
        for term in ("max_log_likelihood", "log_ockham_factor", "log_evidence", "log_evidence_error")
    )
    figure, rows = new(1.0 + 0.19 * len(names)), np.arange(1, len(names) + 1)
    colours = [STATUS[classes[name].status] for name in names]
    terms = {"Fit": fit - fit[0], "+  Log Ockham factor": ockham - ockham[0], "=  Log evidence": total - total[0]}
    every = np.concatenate([*terms.values(), total - total[0] - 2 * error, total - total[0] + 2 * error])
    low, high = min(every.min(), -0.1), max(every.max(), 0.1)
    for k, (axes, (title, values)) in enumerate(zip(figure.subplots(1, 3), terms.items(), strict=True)):
        axes.barh(rows, values, 0.6, color=colours)
        axes.plot(0, 1, "s", color=colours[0], markersize=3.5)
        axes.axvline(0, color=DATA, linewidth=0.6)
        axes.set_title(title)
        _difference_scale(axes, low, high)
        _rows(axes, names)
        axes.spines["left"].set_visible(False)
        if k:
            axes.set_yticks([])
        if k == 2:
            axes.errorbar(values, rows, xerr=2 * error, fmt="none", ecolor=DATA, capsize=2, linewidth=0.8)
    figure.supxlabel(f"Difference from {label(names[0])}, in natural logs", fontsize=8)
    statuses = [classes[name].status for name in names]
    entries: Legend = {status: Patch(color=STATUS[status]) for status in statuses}
    key(figure, entries | {"± 2 standard errors": Line2D([], [], color=DATA)})
    return figure


def choices(chances_by_axis: Mapping[str, Mapping[str, float]]) -> Figure:
    shown = list(chances_by_axis.items())[:MOST_AXES]
    tallest = min(max(len(options) for _, options in shown), MOST_OPTIONS)
    figure, all_axes = panels(len(shown), 3, 0.55 + 0.2 * tallest)
    for axes, (axis, options) in zip(all_axes, shown, strict=True):
        likeliest = sorted(options, key=lambda option: -options[option])[:MOST_OPTIONS]
        names = [option for option in options if option in likeliest]
        chances = [options[name] for name in names]
        bars = axes.barh(range(len(names)), chances, 0.6, color=[GREEN if p > 0.5 else MODEL for p in chances])
        axes.bar_label(bars, [wording.probability(p) for p in chances], padding=3, fontsize=7.5, color=DATA)
        axes.set_yticks(range(len(names)), [label(name, 16) for name in names])
        axes.set(xlim=(0, 1.4), xticks=[0, 0.5, 1], ylim=(tallest - 0.4, -0.6), xlabel="Probability")
        axes.set_title(label(axis, 24))
        axes.spines["bottom"].set_bounds(0, 1)
        axes.tick_params("y", length=0, color=GREY)
    return figure
