"""A result in the terminal: the verdict first, and then as much of each table as fits 80 columns."""

import math
from collections.abc import Iterator
from dataclasses import replace

from rich.console import RenderableType

from hvf.cli.terminal import drawn, text, warning
from hvf.results import found, tables, verdict
from hvf.results.result import FINALISTS, Status, StudyResult
from hvf.results.table import ResultTable

MOST_ROWS = 40
MOST_WARNINGS = 12
MOST_DETAILED = 3
MOST_PRIORS = 6
SAFE_LOG_ODDS = math.log(1000)
"""A prior that leaves the leader better odds than these is left to the report."""

_STYLES: dict[str, str] = {Status.REJECTED: "red", Status.FAILED: "bold red"}
_STANDING_STYLES: dict[str, str] = {
    Status.VALIDATED: "bold green",
    Status.SELECTED: "green",
    Status.UNFALSIFIED: "green",
}


def headline(result: StudyResult) -> Iterator[RenderableType]:
    first, *rest = verdict.sentences(result)
    yield text(first, "bold green" if result.succeeded else "bold red")
    for line in rest:
        yield text(line, lines=True)
    warnings = verdict.warnings(result)
    for line in warnings[:MOST_WARNINGS]:
        yield warning(line)
    if len(warnings) > MOST_WARNINGS:
        yield text(f"{len(warnings) - MOST_WARNINGS} more warnings are in the JSON result.", "yellow")


def details(result: StudyResult) -> Iterator[RenderableType]:
    if not result.classes:
        return
    styles = _STYLES | _STANDING_STYLES if result.complete else _STYLES
    yield from _titled(_inclusion(result), None)
    yield drawn(_cut(_classes(result)), status_styles=styles)
    if len(result.classes[result.ranked[0]].by_phi or ()) > 1:
        yield from _titled(_cut(tables.phi(result)), "Unfalsified draws at each phi")
    yield from _titled(_cut(tables.choices(result)), None)
    by_parts = verdict.is_by_parts(result)
    if not by_parts:
        yield from _titled(_priors(result), "Priors that only one rival has")
    yield from _titled(_cut(tables.reduction(result)), "Reduced against full solves: error over noise")
    for name in (result.with_status(*FINALISTS) or result.ranked[:1])[: 1 if by_parts else MOST_DETAILED]:
        yield from _titled(_channels(result, name), f"Best fit of {name}")
        if found.modes_of(result.classes[name]):
            yield from _titled(found.modes(result, [name]).without("class"), f"Modes of {name}")
            yield from _titled(_cut(found.shapes(result, [name]).without("class")), f"Shapes of {name}")
            continue
        yield from _titled(_parameters(result, name), f"Parameters of {name}")
        remarks = verdict.parameter_remarks(result.classes[name])
        if remarks:
            yield text(" ".join(remarks))


def criteria(result: StudyResult) -> Iterator[RenderableType]:
    table = tables.evidence(result).without("probability", "log_evidence_bound")
    return _titled(_cut(replace(table, note="")), None)


def _titled(table: ResultTable, title: str | None) -> Iterator[RenderableType]:
    if table.rows:
        yield drawn(table, title)


def _cut(table: ResultTable, most: int = MOST_ROWS) -> ResultTable:
    if len(table.rows) <= most:
        return table
    note = f"{table.note} {len(table.rows) - most:,} more rows are in the JSON result."
    return replace(table.first(most), note=note.strip())


def _classes(result: StudyResult) -> ResultTable:
    table = tables.classes(result).without("structured_error", "grade")
    if "log_evidence" not in table.shown:
        return table.headed(log_bound="Log bound")
    # The residual share takes the place of what tells least.
    return table.without("unfalsified_fraction") if "residual_share" in table.shown else table


def _inclusion(result: StudyResult) -> ResultTable:
    table = tables.inclusion(result).without("q50")
    if len(table.rows) > MOST_ROWS:
        table = replace(table, rows=sorted(table.rows, key=lambda row: -float(row["probability"].value or 0)))
    return _cut(table)


def _priors(result: StudyResult) -> ResultTable:
    telling = [effect for effect in result.prior_effects if effect.log_odds_if_wider < SAFE_LOG_ODDS]
    return _cut(tables.priors(replace(result, prior_effects=telling)), MOST_PRIORS)


def _channels(result: StudyResult, name: str) -> ResultTable:
    table = tables.channels(result, [name]).without("class", "samples")
    if not result.classes[name].holdout:
        table = table.without("use")
    if all(row["correlation_factor"].value in (1, None) for row in table.rows):
        table = table.without("correlation_factor")
    if len(table.rows) > MOST_ROWS:
        worst_first = sorted(table.rows, key=lambda row: -float(row["misfit"].value or 0))
        table = replace(table, rows=worst_first)
    return _cut(table.headed(correlation_factor="Corr. factor") if "correlation_factor" in table.shown else table)


def _parameters(result: StudyResult, name: str) -> ResultTable:
    table = tables.parameters(result, [name]).without("class", "q50")
    return table.without("best") if "mean" in table.shown else table
