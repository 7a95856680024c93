"""Rich consoles and tables in which the user's text stays text."""

import sys
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hvf.errors import visible

PIPE_WIDTH = 80


def console(stderr: bool = False) -> Console:
    """Markup, emoji codes and highlighting are off. NO_COLOR and pipes are respected."""
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not (sys.stderr if stderr else sys.stdout).isatty():
        made.width = max(made.width, PIPE_WIDTH)
    return made


def text(content: object, style: str = "", lines: bool = False) -> Text:
    """Control characters are spelt out, so none can act on the terminal. With ``lines``, line breaks are kept."""
    return Text(visible(str(content), "\n" if lines else ""), style)


def table(left: Iterable[str], right: Iterable[str] = (), title: str | None = None) -> Table:
    """Columns of names, which fold rather than lose characters, and then columns of numbers."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, padding=(0, 0, 0, 1))
    made.title, made.title_justify = title and text(title, "bold"), "left"
    for heading in left:
        made.add_column(text(heading), overflow="fold")
    for heading in right:
        made.add_column(text(heading, lines=True), justify="right", no_wrap=True)
    return made
