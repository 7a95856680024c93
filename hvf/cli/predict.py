"""`hvf predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hvf.cli import options
from hvf.cli.afterwards import answering, opened
from hvf.cli.outcome import Exit
from hvf.cli.report import draw_after

if TYPE_CHECKING:
    from rich.console import RenderableType

    from hvf.prediction.document import Forecast
    from hvf.reporting.artifacts import Artifacts

FEW_SAMPLES = 12
MOST_CLASSES = 6

_EXAMPLES = """The three stages are brought up to date first, and finished work is reused.

\b
Examples:
  hvf predict study.yaml
  hvf predict study.yaml --output 'travel=displacement(base)' \\
                         --limit 'travel=300 mm'
  hvf predict study.yaml --class bilinear --record aftershock --json"""


@click.command(epilog=_EXAMPLES)
@options.study
@click.option(
    "--record", "records", multiple=True, metavar="NAME", help="Repeatable [default: `use: predict`, or all]."
)
@click.option(
    "--output",
    "outputs",
    multiple=True,
    metavar="NAME[=EXPR]",
    help="An output, or a new one. Repeatable [default: all].",
)
@click.option(
    "--limit",
    "limits",
    multiple=True,
    metavar="NAME=VALUE",
    help="The probability that |NAME| passes it; also > and <.",
)
@click.option("--class", "classes", multiple=True, metavar="NAME", help="Repeatable [default: the validated ones].")
@click.option(
    "--draws", type=click.IntRange(20, 100_000), metavar="N", help="Per class [default: 4000; 200 for your own solver]."
)
@options.out
@options.overrides
@options.jobs
@options.scheduler
@options.as_json
@options.quiet
@click.option("--no-report", is_flag=True, help="Do not add the prediction to report.html.")
def predict(
    study: Path,
    records: tuple[str, ...],
    outputs: tuple[str, ...],
    limits: tuple[str, ...],
    classes: tuple[str, ...],
    draws: int | None,
    out: Path | None,
    overrides: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    quiet: bool,
    no_report: bool,
) -> None:
    """Predict a response, averaged over the validated classes."""
    from hvf.cli.progress import Display
    from hvf.prediction.document import forecast_json
    from hvf.prediction.publish import checked, predict_into
    from hvf.prediction.request import Request, parse_limit
    from hvf.study import load_study

    loaded = load_study(study, overrides)
    order = checked(loaded, Request(records, outputs, classes, tuple(map(parse_limit, limits)), draws))
    display = Display(quiet)
    with opened(loaded, out, jobs, scheduler, display) as current:
        with answering(study, as_json, display):
            findings, prediction = predict_into(current, order)
        if as_json:
            click.echo(forecast_json(prediction))
        else:
            _show(current.folder.path, prediction, quiet)
        if not no_report:
            draw_after(current, findings, display)
    sys.exit(Exit.DONE if prediction.complete else Exit.FAILURE)


def _show(folder: Path, prediction: "Forecast", quiet: bool) -> None:
    from hvf.cli.terminal import headed, print_answer, warning
    from hvf.reporting import forecast_tables
    from hvf.reporting.artifacts import Artifacts
    from hvf.reporting.prediction import sentences

    lines = [*headed(sentences(prediction)), *map(warning, forecast_tables.warnings(prediction))]
    details = [] if quiet else [*_of_records(Artifacts.at(folder), prediction), *_of_suites(prediction)]
    print_answer(lines, details)


def _of_records(stored: "Artifacts", prediction: "Forecast") -> Iterator["RenderableType"]:
    """The tables of each output in turn."""
    from hvf.cli.terminal import drawn
    from hvf.reporting import forecast_tables

    names = list(prediction.classes)[:MOST_CLASSES]
    hidden = ["record", "output", "unit"] + (["class"] if len(names) == 1 else [])
    peaks = forecast_tables.peaks(prediction, names)
    measured = forecast_tables.measured(prediction, names)
    limits = forecast_tables.limits(prediction, names)
    for record, name, output in prediction.outputs():
        where = f"in record '{record}'"
        unit = output.shown[0] and f", in {output.shown[0]}"
        tables = {}
        if len(output.bands.time) <= FEW_SAMPLES:
            bands = forecast_tables.bands(stored).without(*hidden)
            tables[f"{name} {where}{unit}"] = bands.headed(time=output.along or "Time or row")
        if len(output.bands.time) > 1:
            tables[f"Peak of |{name}| {where}{unit}"] = peaks.without(*hidden)
        tables[f"Measured peak of |{name}| {where}"] = measured.without(*hidden).headed(unit="Unit")
        tables[f"Limits on {name} {where}"] = limits.without(*hidden)
        for title, whole in tables.items():
            own = whole.where("record", record).where("output", name)
            if own.rows:
                yield drawn(own, title)


def _of_suites(prediction: "Forecast") -> Iterator["RenderableType"]:
    from hvf.cli.terminal import drawn
    from hvf.reporting import suite_tables

    pooled, fragility = suite_tables.pooled(prediction), suite_tables.fragility(prediction)
    for record, suite in prediction.suites.items():
        for name in suite.outputs:
            for title, whole in ((f"Peak of |{name}|", pooled), (f"Limits on {name}", fragility)):
                own = whole.where("suite", record).where("output", name).without("suite", "output")
                if own.rows:
                    yield drawn(own.headed(level=suite.measure), f"{title} in suite '{record}'")
