"""A sketch of a structure: its nodes from the ground up, and the elements between them. It is not to scale."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from hvf.models.structure.vectors import GROUND
from hvf.reporting.exhibits import Link
from hvf.reporting.figures import DATA, MODEL, NOISE_BAND, new
from hvf.reporting.text import label

MOST_NODES, MOST_SIDE_BY_SIDE = 20, 4


@dataclass(frozen=True)
class _Placed:
    """An element's lower and upper floor, and the first column that is free between them."""

    link: Link
    low: int
    high: int
    column: int


def _floors(links: Sequence[Link]) -> list[str]:
    """The nodes, the nearest to the ground first."""
    nodes = dict.fromkeys(node for link in links for node in (link.start, link.end))
    order = [GROUND if GROUND in nodes else links[0].start]
    for node in order:  # it grows as neighbours are found
        joined = (each for link in links if node in (link.start, link.end) for each in (link.start, link.end))
        order += [each for each in dict.fromkeys(joined) if each not in order]
    return order + [node for node in nodes if node not in order]


def _placed(links: Sequence[Link]) -> list[_Placed]:
    floors, taken, placed = _floors(links), Counter[int](), []
    for link in links:
        low, high = sorted(floors.index(node) for node in (link.start, link.end))
        column = max((taken[gap] for gap in range(low, high)), default=0)
        taken.update({gap: column + 1 - taken[gap] for gap in range(low, high)})
        placed.append(_Placed(link, low, high, column))
    return placed


def fits(links: Sequence[Link]) -> bool:
    if not 0 < len(links) <= MOST_NODES * MOST_SIDE_BY_SIDE or len(_floors(links)) > MOST_NODES:
        return False
    return all(each.column < MOST_SIDE_BY_SIDE for each in _placed(links))


def sketch(links: Sequence[Link]) -> Figure:
    floors, placed = _floors(links), _placed(links)
    columns = 1 + max(each.column for each in placed)
    figure = new(0.2 + 0.55 * len(floors), 1.2 + 1.5 * columns)
    axes = figure.subplots()
    for height, node in enumerate(floors):
        slab = axes.fill_between([0, columns], height - 0.1, height + 0.1, edgecolor=DATA, linewidth=0.6, zorder=3)
        slab.set(facecolor="white" if node == GROUND else NOISE_BAND, hatch="////" if node == GROUND else "")
        axes.text(-0.05, height, label(node, 16), ha="right", va="center")
    for each in placed:
        heights = np.concatenate([[each.low], each.low + np.linspace(0.25, 0.75, 8), [each.high]])
        axes.plot(each.column + 0.15 + 0.05 * np.array([0, 0, 1, -1, 1, -1, 1, -1, 0, 0]), heights, color=MODEL)
        name = f"{label(each.link.name, 18)}\n{each.link.law}"
        axes.text(each.column + 0.26, each.low + 0.5, name, va="center", fontsize=7)
    axes.set(xlim=(-0.05, columns + 0.05), ylim=(-0.2, len(floors) - 0.8))
    axes.set_axis_off()
    return figure
