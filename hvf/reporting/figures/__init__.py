"""One function per figure, and the style that they share. Nothing here touches pyplot or a screen."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from hvf.arrays import Array
from hvf.reporting.exhibits import View
from hvf.reporting.text import label
from hvf.results.result import Status

Legend = dict[str, Any]
"""What was drawn, by its name in the key."""

WIDTH = 7.2
HANDLE, ROW_PER_INCH, COLUMNS_PER_INCH = 7, 17.5, 16.5
"""In characters of a key: an entry's symbol and gap, and what an inch holds in one row and in aligned columns."""
NORMAL_90, NORMAL_95 = 1.645, 1.96
"""Standard deviations within which these percentages of a normal distribution lie."""
DATA, MODEL, BAND, NOISE_BAND, BOUND = "#333333", "#0072b2", "#79b4dc", "#d9e9f5", "#c44800"
GREEN, GREY = "#00865f", "#8f8f8f"
SERIES = (MODEL, "#e69f00", "#cc79a7", GREEN, BOUND, "#56b4e9")
STATUS = {
    Status.VALIDATED: GREEN,
    Status.SELECTED: GREEN,
    Status.UNFALSIFIED: GREEN,
    Status.OUTRANKED: MODEL,
    Status.REJECTED: BOUND,
    Status.FALSIFIED: GREY,
    Status.FAILED: "#a0478a",
}

STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a name may hold dollar signs
    "text.hinting": "no_hinting",  # so that text is laid out at the width that a browser gives it
    "svg.fonttype": "none",
    "svg.hashsalt": "hvf",
    "pdf.fonttype": 42,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "figure.constrained_layout.wspace": 0.05,
    "lines.linewidth": 1.0,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.handlelength": 1.5,
    "legend.columnspacing": 1.3,
}


@dataclass(frozen=True)
class Band:
    """``width`` is that of its bars, where the samples stand apart."""

    name: str
    edges: Array
    colour: str
    width: float


def bands_of(view: View) -> list[Band]:
    """The wider one first, so that it is drawn behind."""
    both = [("90% with noise", view.noise_band, NOISE_BAND, 9), ("90% without noise", view.band, BAND, 4)]
    return [Band(name, edges, colour, width) for name, edges, colour, width in both if edges is not None]


def new(height: float, width: float = WIDTH) -> Figure:
    return Figure((width, height), layout="constrained")


def panels(count: int, across: int, height: float) -> tuple[Figure, list[Axes]]:
    """``height`` is that of one row. A few panels keep the width that they would have among many."""
    columns, rows = min(count, across), -(-count // across)
    figure = new(rows * height + 0.3, WIDTH * max(columns / across, 0.62))
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[divmod(k, columns)]) for k in range(count)]


def key(figure: Figure, entries: Legend) -> None:
    """One legend, above the panels. A leading underscore would hide a name, so a space goes before it."""
    names = [f" {name}" if name.startswith("_") else name for name in entries]
    widths = [len(name) + HANDLE for name in names]
    fits_one_row = sum(widths) < figure.get_figwidth() * ROW_PER_INCH
    across = len(names) if fits_one_row else max(int(figure.get_figwidth() * COLUMNS_PER_INCH // max(widths)), 1)
    figure.legend(list(entries.values()), names, loc="outside upper center", ncols=across)


def titled(name: str, unit: str, width: int = 24) -> str:
    return f"{label(name, width)} ({label(unit, 20)})" if unit else label(name, width)


def few_ticks(axis: Axis, most: int = 3) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))


def whole_ticks(axis: Axis, most: int) -> None:
    axis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1))


def residual_scale(axes: Axes, errors: Array) -> None:
    """For whitened residuals: even about 0, with the range shaded in which 90% of Gaussian noise lies."""
    axes.axhspan(-NORMAL_90, NORMAL_90, color=NOISE_BAND, linewidth=0)
    reach = 1.1 * max(abs(errors).max(), 2.5)
    axes.set(ylabel="Residual (σ)", ylim=(-reach, reach))


def plain_ticks(axis: Axis) -> None:
    """For log scales, whose own labels are written in mathtext."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}".replace("-", "−").replace("e+0", "e")))
    axis.set_minor_locator(NullLocator())


def rendered(draw: Callable[[], Figure], formats: list[str]) -> dict[str, bytes]:
    """The figure in each format, with no date in it, and whatever the user's own matplotlibrc says."""
    undated: dict[str, Any] = {
        "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
        "pdf": {"CreationDate": None},
    }
    files = {}
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw()
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
        for form in formats:
            buffer = io.BytesIO()
            figure.savefig(buffer, format=form, dpi=200, metadata=undated.get(form))
            files[form] = buffer.getvalue()
    return files
