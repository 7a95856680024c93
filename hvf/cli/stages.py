"""`hvf run`, `falsify`, `select` and `postcheck`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hvf.cli import options
from hvf.cli.outcome import Exit
from hvf.cli.report import draw_after, tell_of

if TYPE_CHECKING:
    from hvf.results.result import StudyResult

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
  hvf {name} study.yaml --set falsify.phi=0.9 --json
  hvf {name} study.yaml --max-time 8h --scheduler tcp://127.0.0.1:8786"""


def _command(name: str) -> click.Command:
    @click.command(name, help=_HELP[name], epilog=_EXAMPLES.format(name=name))
    @options.study
    @options.out
    @options.overrides
    @options.jobs
    @options.scheduler
    @options.max_time
    @options.max_evaluations
    @options.as_json
    @click.option("--force", is_flag=True, help="Simulate everything again, whatever is cached.")
    @options.quiet
    @click.option("--criteria", is_flag=True, help="Also print each class's fit, Ockham factor, AIC and BIC.")
    def command(
        study: Path,
        out: Path | None,
        overrides: tuple[str, ...],
        jobs: int | None,
        scheduler: str | None,
        max_time: float | None,
        max_evaluations: int | None,
        as_json: bool,
        force: bool,
        quiet: bool,
        criteria: bool,
        no_report: bool = False,
    ) -> None:
        from hvf.cli.progress import Display
        from hvf.running.limits import Limits
        from hvf.stages.session import executor_for, session
        from hvf.stopping import LimitReached
        from hvf.study import load_study

        display, last = Display(quiet), "postcheck" if name == "run" else name
        loaded = load_study(study, overrides)
        if scheduler:
            silence_dask()
        executor = executor_for(jobs, scheduler, max_time, max_evaluations, display.say)
        with session(loaded, executor, out, force, display) as current:
            try:
                findings, result = current.advance(last)
            except LimitReached as limit:
                findings, result = None, current.stopped(last, limit)
            finally:
                display.close()
            executor.limits = Limits()  # a report is not held to them
            show(result, as_json, quiet, criteria)
            if name == "run" and findings and not no_report:
                draw_after(current, findings, display)
            tell_of(current.folder)
            display.say(f"Results are in {current.folder.path}")
        sys.exit(exit_code(result))

    if name == "run":
        command.params.append(click.Option(["--no-report"], is_flag=True, help="Do not write report.html."))
    return command


def silence_dask() -> None:
    """Its client logs a traceback for a lost scheduler, of which hvf tells in a line."""
    import logging

    for name in ("distributed.client", "distributed.batched", "distributed.core", "tornado.application"):
        logging.getLogger(name).disabled = True


def show(result: "StudyResult", as_json: bool, quiet: bool, criteria: bool = False) -> None:
    from hvf.cli import tables
    from hvf.cli.terminal import print_answer
    from hvf.results.document import result_json

    if as_json:
        click.echo(result_json(result))
        return
    parts = [] if quiet else list(tables.details(result))
    if criteria:
        parts += tables.criteria(result)
    print_answer(tables.headline(result), parts)


def exit_code(result: "StudyResult") -> Exit:
    if not result.complete:
        return Exit.FAILURE
    return Exit.DONE if result.succeeded else Exit.NONE_STANDS


STAGE_COMMANDS = [_command(name) for name in _HELP]
