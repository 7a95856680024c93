"""Sentences and tables as the HTML that a notebook shows."""

from collections.abc import Iterable
from html import escape

from hvf.errors import visible
from hvf.results.table import ResultTable

MOST_ROWS = 40


def as_html(sentences: Iterable[str], tables: Iterable[tuple[str, ResultTable]]) -> str:
    """The class keeps a notebook from reading dollar signs in users' names as mathematics."""
    parts = [_tag("p", line) for line in sentences] + [_table(*each) for each in tables if each[1].rows]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(visible(text))}</{name}>"


def _table(title: str, table: ResultTable) -> str:
    head = "".join(_tag("th", table.columns[key]) for key in table.shown)
    rows = ("".join(_tag("td", row[key].text) for key in table.shown) for row in table.rows[:MOST_ROWS])
    body = "".join(f"<tr>{row}</tr>" for row in (head, *rows))
    hidden = len(table.rows) - MOST_ROWS
    note = f"{hidden:,} more rows are not shown. {table.note}" if hidden > 0 else table.note
    return f"<table>{_tag('caption', title)}{body}</table>{_tag('p', note)}"
