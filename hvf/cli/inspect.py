"""``hvf inspect``: what hvf reads from a data file."""

import json
from pathlib import Path
from typing import Any

import click

_TABLES = {
    "signals": ("number", "name", "samples", "missing", "dt", "unit", "peak"),
    "matrices": ("name", "rows", "columns", "entries", "symmetric"),
    "modes": ("mode", "frequency", "nodes", "components"),
}
_OPTIONAL = ("number", "missing")
_HEADINGS = {"number": "#", "dt": "dt (s)", "frequency": "frequency (Hz)"}


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def inspect(file: Path, as_json: bool) -> None:
    """Show the signals, matrices or modes that hvf reads from FILE."""
    from hvf.data.summary import summarise

    summary = summarise(file)
    if as_json:
        click.echo(json.dumps(summary, indent=2, allow_nan=False))
    else:
        _show(file, summary)


def _show(file: Path, summary: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console()
    console.print(_cell(f"{file.name}: {summary['format']}"))
    for title, keys in _TABLES.items():
        if not (rows := summary[title]):
            continue
        # Without its sheet or group, a name or a number may fit several signals.
        grouped = len({row.get("variable") for row in rows}) > 1 and any(map(_is_in_group, rows))
        shown = [key for key in ("variable",) * grouped + keys if key not in _OPTIONAL or any(r[key] for r in rows)]
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for key in shown:
            words = key in ("variable", "name", "unit")
            table.add_column(
                _HEADINGS.get(key, key), justify="left" if words else "right", overflow="fold", no_wrap=not words
            )
        for row in rows:
            table.add_row(*(_cell(row[key]) for key in shown))
        console.print(table)
    for problem in summary["problems"]:
        place = f" (line {problem['line']})" if problem["line"] else ""
        console.print(_cell(f"Not read{place}: {problem['message']}"))


def _is_in_group(row: dict[str, Any]) -> bool:
    return not row["name"].startswith(row["variable"] or "")


def _cell(value: Any) -> Any:
    from rich.text import Text

    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.7g}"
    return Text("-" if value is None else "".join(c if c.isprintable() else "?" for c in str(value)))
