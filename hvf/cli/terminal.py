"""Rich consoles and tables in which the user's text stays text."""

import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from hvf.errors import visible

if TYPE_CHECKING:
    from hvf.results.table import ResultTable

PIPE_WIDTH = 80
SHORT_TEXT = 12
"""A column of names that are no longer than this is never folded."""


def console(stderr: bool = False) -> Console:
    """Markup, emoji codes and highlighting are off. NO_COLOR and pipes are respected."""
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not (sys.stderr if stderr else sys.stdout).isatty():
        made.width = max(made.width, PIPE_WIDTH)
    return made


def text(content: object, style: str = "", lines: bool = False) -> Text:
    """Control characters are spelt out, so none can act on the terminal. With ``lines``, line breaks are kept."""
    return Text(visible(str(content), "\n" if lines else ""), style)


def warning(message: str) -> Text:
    return text("Warning: ", "bold yellow") + text(message)


def print_answer(lines: Iterable[RenderableType], details: Iterable[RenderableType]) -> None:
    """Its lines, which a pipe gets unbroken; and then its tables, each after a blank line."""
    terminal = console()
    for line in lines:
        terminal.print(line, soft_wrap=not terminal.is_terminal)
    for part in details:
        terminal.print()
        terminal.print(part)


def headed(sentences: Sequence[str]) -> list[Text]:
    """With the first in bold."""
    return [text(sentences[0], "bold"), *map(text, sentences[1:])]


def table(left: Iterable[str], right: Iterable[str] = (), title: str | None = None) -> Table:
    """Columns of names, which fold rather than lose characters, and then columns of numbers."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, padding=(0, 0, 0, 1))
    made.title, made.title_justify = title and text(title, "bold"), "left"
    for heading in left:
        made.add_column(text(heading), overflow="fold")
    for heading in right:
        made.add_column(text(heading, lines=True), justify="right", no_wrap=True)
    return made


def drawn(
    source: "ResultTable", title: str | None = None, status_styles: Mapping[str, str] | None = None
) -> RenderableType:
    """A table of results, with its note below. No number is ever cut short: names fold instead."""
    made, keys, texts = table((), title=title), source.shown, source.texts
    made.min_width = min(len(title or ""), PIPE_WIDTH // 2)
    for key in keys:
        heading, width = source.columns[key], max(len(row[key].text) for row in source.rows)
        if key in texts:
            made.add_column(text(heading), overflow="fold", no_wrap=width <= SHORT_TEXT)
        else:
            made.add_column(text(_stacked(heading, width), lines=True), justify="right", no_wrap=True)
    styles = status_styles or {}
    for row in source.rows:
        made.add_row(*(text(row[key].text, styles.get(row[key].text, "") if key == "status" else "") for key in keys))
    return Group(made, text(source.note, "dim")) if source.note else made


def _stacked(heading: str, width: int) -> str:
    """On as many lines as keep it to the width of its numbers, or of its longest word."""
    longest = max(map(len, heading.replace("-", "- ").split()))
    return textwrap.fill(heading, max(width, longest))
