"""Which optional parameters are present, and how large if so. For storeys that is the damage profile."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hvf.reporting.figures import BOUND, DATA, GREY, MODEL, WIDTH, few_ticks, new, titled
from hvf.reporting.text import label
from hvf.results import presence, wording
from hvf.results.result import StudyResult

CAPTION = (
    "The probability that each parameter is present, over all classes. Beside it is its size if it is present: the "
    "median and the 90% interval, which are faint where it is probably absent."
)
MOST_LABELS = 40
ROW_HEIGHT, TALLEST = 0.19, 8.0
LEAST_LABELLED = 0.02


def profile(result: StudyResult, names: Sequence[str], stem: str | None) -> Figure:
    """Numbered parameters share a ``stem`` and a scale, and rise from the bottom as storeys do."""
    chances = [(result.inclusion or {})[name] for name in names]
    figure = new(min(0.75 + ROW_HEIGHT * len(names), TALLEST), WIDTH if stem else 4.5)
    left = figure.add_subplot(1, 2 if stem else 1, 1)
    _chances(left, chances)
    every = -(-len(names) // MOST_LABELS)
    left.set_yticks(range(0, len(names), every), [label(name, 20) for name in names[::every]])
    left.set_ylim((-0.6, len(names) - 0.4) if stem else (len(names) - 0.4, -0.6))
    if stem:
        _sizes(figure.add_subplot(1, 2, 2, sharey=left), result, names, stem)
    return figure


def _chances(axes: Axes, chances: list[float]) -> None:
    colours = [BOUND if chance >= presence.PRESENT else MODEL for chance in chances]
    bars = axes.barh(range(len(chances)), chances, 0.65, color=colours)
    texts = [wording.probability(chance) if chance >= LEAST_LABELLED else "" for chance in chances]
    axes.bar_label(bars, texts, padding=3, fontsize=7.5, color=DATA)
    axes.set(xlim=(0, 1.2), xticks=[0, 0.5, 1], xlabel="Probability of being present")
    axes.spines["bottom"].set_bounds(0, 1)
    axes.tick_params("y", length=0)


def _sizes(axes: Axes, result: StudyResult, names: Sequence[str], stem: str) -> None:
    sizes = {row: result.if_present[name] for row, name in enumerate(names) if name in result.if_present}
    first = next(iter(sizes.values()), None)
    for row, size in sizes.items():
        assert first is not None
        low, median, high = ((value or 0.0) / first.shown_factor for value in (size.q05, size.q50, size.q95))
        chance = (result.inclusion or {})[names[row]]
        colour = BOUND if chance >= presence.PRESENT else MODEL
        faint = chance < presence.POSSIBLE
        axes.plot([low, high], [row, row], color=colour, alpha=0.3 if faint else 1, linewidth=2)
        axes.plot(median, row, "o", color=colour, alpha=0.3 if faint else 1, markersize=4.5, markeredgewidth=0)
    axes.set_xlabel(f"{titled(stem, first.shown_unit if first else '')}, if present")
    axes.grid(axis="y", color=GREY, alpha=0.2, linewidth=0.5)
    axes.tick_params("y", length=0, labelleft=False)
    few_ticks(axes.xaxis, 6)
