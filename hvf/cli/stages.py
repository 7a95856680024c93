"""`hvf run`, `falsify`, `select` and `postcheck`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from hvf.cli import options
from hvf.cli.outcome import Exit
from hvf.cli.report import report_after_run

_HELP = {
    "run": "Run all three stages, and write the report.",
    "falsify": "Stage 1: drop the classes that cannot explain the data.",
    "select": "Stage 2: rank the classes that stand by their evidence.",
    "postcheck": "Stage 3: test the winners, and give the verdict.",
}
_EXAMPLES = """Earlier stages are brought up to date first, and finished work is reused.

\b
Examples:
  hvf {name} study.yaml
  hvf {name} study.yaml --set falsify.phi=0.9 --json"""


def _command(name: str) -> click.Command:
    @click.command(name, help=_HELP[name], epilog=_EXAMPLES.format(name=name))
    @options.study
    @options.out
    @options.overrides
    @options.jobs
    @options.as_json
    @click.option("--force", is_flag=True, help="Simulate everything again, whatever is cached.")
    @options.quiet
    @click.option("--criteria", is_flag=True, help="Also print each class's fit, Ockham factor, AIC and BIC.")
    def command(study: Path, out: Path | None, overrides: tuple[str, ...], jobs: int | None, **flags: Any) -> None:
        from hvf.cli.progress import Display
        from hvf.execute import Executor
        from hvf.session import session
        from hvf.study import load_study

        display = Display(flags["quiet"])
        with session(load_study(study, overrides), Executor(jobs), out, flags["force"], display) as current:
            try:
                findings, result = current.advance("postcheck" if name == "run" else name)
            finally:
                display.close()
            show(result, flags["as_json"], flags["quiet"], flags["criteria"])
            if name == "run" and not flags["no_report"]:
                report_after_run(current, findings, result, display)
            display.say(f"Results are in {current.folder.path}")
        sys.exit(exit_code(result))

    if name == "run":
        command.params.append(click.Option(["--no-report"], is_flag=True, help="Do not write report.html."))
    return command


def show(result: Mapping[str, Any], as_json: bool, quiet: bool, criteria: bool = False) -> None:
    from hvf.cli import tables
    from hvf.cli.terminal import console
    from hvf.store import to_json

    if as_json:
        click.echo(to_json(result))
        return
    terminal = console()
    for line in tables.headline(result):
        terminal.print(line, soft_wrap=not terminal.is_terminal)
    for part in [*(() if quiet else tables.details(result)), *([tables.beck(result)] if criteria else ())]:
        terminal.print()
        terminal.print(part)


def exit_code(result: Mapping[str, Any]) -> Exit:
    from hvf import wording

    if not result["complete"]:
        return Exit.FAILURE
    return Exit.DONE if wording.with_status(result, *wording.STANDING) else Exit.NONE_STANDS


STAGE_COMMANDS = [_command(name) for name in _HELP]
