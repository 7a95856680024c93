"""`hvf plan`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from hvf.cli import options
from hvf.cli.afterwards import answering, opened

if TYPE_CHECKING:
    from hvf.planning.document import Plan

_EXAMPLES = """Each record with `use: candidate` is a test that could be run.

\b
Examples:
  hvf plan study.yaml
  hvf plan study.yaml --limit 'drift=40 mm'
  hvf plan study.yaml --priors --json"""


@click.command(epilog=_EXAMPLES)
@options.study
@click.option("--limit", "limits", multiple=True, metavar="NAME=VALUE", help="What the specimen must not pass.")
@click.option("--priors", is_flag=True, help="Plan as if there were no data yet.")
@options.out
@options.overrides
@options.jobs
@options.scheduler
@options.as_json
@options.quiet
def plan(
    study: Path,
    limits: tuple[str, ...],
    priors: bool,
    out: Path | None,
    overrides: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    quiet: bool,
) -> None:
    """Rank the tests that could be run next."""
    from hvf.cli.progress import Display
    from hvf.planning.document import plan_json
    from hvf.planning.publish import check, plan_into
    from hvf.prediction.request import parse_limit
    from hvf.study import load_study

    loaded = load_study(study, overrides)
    parsed = tuple(map(parse_limit, limits))
    check(loaded, parsed)
    display = Display(quiet)
    with opened(loaded, out, jobs, scheduler, display) as current:
        with answering(study, as_json, display):
            found = plan_into(current, parsed, priors)
        if as_json:
            click.echo(plan_json(found))
        else:
            _show(found, quiet)


def _show(found: "Plan", quiet: bool) -> None:
    from hvf.cli.terminal import drawn, headed, print_answer
    from hvf.reporting import plan_tables

    tables = [] if quiet else [drawn(table, title) for title, table in plan_tables.tables(found)]
    print_answer(headed(plan_tables.sentences(found)), tables)
