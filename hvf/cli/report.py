"""`hvf report`, and the report that `hvf run` writes."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hvf.cli import options
from hvf.errors import InputError, visible

if TYPE_CHECKING:
    from hvf.cli.progress import Display
    from hvf.stages.findings import Findings
    from hvf.stages.session import Session
    from hvf.storage.folder import Folder

_EXAMPLES = """SOURCE is a study that has been run, or its result folder. No stage is run.

\b
Examples:
  hvf report study.yaml
  hvf report study.out --figures pdf --figures png"""


@click.command(epilog=_EXAMPLES)
@click.argument("source", type=click.Path(path_type=Path))
@click.option(
    "--figures", multiple=True, type=click.Choice(["pdf", "png", "svg"]), help="Also save each figure. Repeatable."
)
@options.out
@options.overrides
@options.as_json
def report(source: Path, figures: tuple[str, ...], out: Path | None, overrides: tuple[str, ...], as_json: bool) -> None:
    """Remake report.html from a run's artifacts."""
    from hvf.cli.progress import Display
    from hvf.reporting.artifacts import locate
    from hvf.reporting.publish import remake

    path, doubt = locate(source, overrides, out)
    written = remake(path, figures, lambda: Display(False).waiting(path))
    warnings = [doubt, *written.troubles] if doubt else written.troubles
    for message in warnings:
        warn(message)
    if as_json:
        document = {"report": str(written.page), "figures": list(map(str, written.figures)), "warnings": warnings}
        click.echo(json.dumps(document, indent=1))
    else:
        list_files([written.page, *written.figures])


def list_files(files: list[Path]) -> None:
    for file in files:
        click.echo(visible(str(file)))


def warn(message: str) -> None:
    from hvf.cli.terminal import console, warning

    console(stderr=True).print(warning(message), soft_wrap=True)


def tell_of(folder: "Folder") -> None:
    """What became of the files that someone had changed, each once."""
    for notice in folder.notices.values():
        warn(notice)
    folder.notices.clear()


def draw_after(session: "Session", findings: "Findings", display: "Display") -> None:
    """The result is already printed and saved, so no fault here may change it or the exit code."""
    try:
        from hvf.reporting.publish import refresh

        # The findings' study has each large model on the basis that the stages settled on.
        written = refresh(session.folder, replace(session.run, study=findings.study))
        tell_of(session.folder)
        for trouble in written.troubles:
            warn(trouble)
        display.say(f"The report is {written.page}")
    except Exception as error:
        cause = str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}."
        warn(f"The result stands, but its report could not be made. {cause}")
        if os.environ.get("HVF_TRACEBACK") and not isinstance(error, InputError | OSError):
            import traceback

            traceback.print_exc()
