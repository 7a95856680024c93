"""`hvf check`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hvf.cli import options

if TYPE_CHECKING:
    from hvf.study import Study


@dataclass(frozen=True)
class _ClassEntry:
    prior_probability: float
    parameters: list[str]


@dataclass(frozen=True)
class _RecordEntry:
    """``channels`` has the number of values that each compares."""

    use: str
    inputs: list[str]
    channels: dict[str, int]


@click.command(epilog="\b\nExample:\n  hvf check study.yaml")
@options.study
@options.overrides
@options.as_json
def check(study: Path, overrides: tuple[str, ...], as_json: bool) -> None:
    """Check a study and its data, and list its classes.

    Nothing is simulated, and none of the study's own code is run.
    """
    from hvf.storage.store import to_json
    from hvf.study import load_study

    loaded = load_study(study, overrides)
    if not as_json:
        _show(study, loaded)
        return
    document = {
        "classes": {name: asdict(entry) for name, entry in _classes(loaded).items()},
        "records": {name: asdict(entry) for name, entry in _records(loaded).items()},
        "warnings": loaded.warnings,
        "class_count": loaded.space.size,
        "searched": loaded.searched,
        "optional": loaded.space.optional_names,
    }
    click.echo(to_json(document))


def _classes(study: "Study") -> dict[str, _ClassEntry]:
    total = study.space.axes.total_weight
    return {each.name: _ClassEntry(each.weight / total, list(each.problem.prior.names)) for each in study.classes}


def _records(study: "Study") -> dict[str, _RecordEntry]:
    records = {}
    for experiment in study.classes[0].experiments:
        record, channels = experiment.record, {channel.name: len(channel) for channel in experiment.channels}
        records[record.name] = _RecordEntry(record.use, list(record.inputs), channels)
    for name, candidate in study.space.candidates.items():
        records[name] = _RecordEntry("candidate", list(candidate.inputs), {})
    return records


def _show(path: Path, study: "Study") -> None:
    from hvf.cli.terminal import console, table, text, warning
    from hvf.results.presence import count_of
    from hvf.results.wording import counted

    terminal, records, count = console(), _records(study), study.space.size
    offered = f"{count_of(count)} classes to search" if study.searched else counted(count, "class")
    terminal.print(
        text(f"{path} is sound: {offered}, {counted(len(records), 'record')}.", "bold green"), soft_wrap=True
    )
    for each in study.warnings:
        terminal.print(warning(each["message"]))
    listing = table(["Record", "Use", "Inputs", "Compared"])
    for name, record in records.items():
        compared = ", ".join(f"{channel} ({values:,})" for channel, values in record.channels.items())
        listing.add_row(*map(text, (name, record.use, ", ".join(record.inputs), compared)))
    terminal.print("", listing, "")
    listing = table(["The search starts from" if study.searched else "Class", "Uncertain parameters"], ["Prior"])
    for name, entry in _classes(study).items():
        listing.add_row(text(name), text(", ".join(entry.parameters)), f"{entry.prior_probability:.3g}")
    terminal.print(listing)
