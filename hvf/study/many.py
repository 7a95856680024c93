"""One entry of `data` that stands for many records: one for each value of a column, or for each file of a pattern."""

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePosixPath

from hvf.errors import clip
from hvf.results.parts import counting_order
from hvf.study.columns import chosen_rows, source_of
from hvf.study.context import Context, Refused, typed_path
from hvf.study.nodes import Node

KEYS = ("split_by", "files")
MAX_RECORDS = 2000
_NAMED_PARTS = ("inputs", "outputs", "parameters")


def names_a_made_record(root: Node, path: str) -> bool:
    """Whether a `--set` is for one of the records that an entry is still to make."""
    entries = root["data"].entries
    if any(f"{path}.".startswith(f"data.{name}.") for name in entries):
        return False
    return any(path.startswith(f"data.{name}_") for name, node in entries.items() if _makes_many(node))


def _makes_many(node: Node) -> bool:
    return any(node[key] for key in KEYS)


def expanded(root: Node, context: Context) -> Node:
    """With plain records only. An entry that has the name of a made record changes it, or with null removes it."""
    entries = root["data"].entries
    if not any(map(_makes_many, entries.values())):
        return root
    made: dict[str, dict[str, Node]] = {}
    for name, node in entries.items():
        with suppress(Refused):
            made[name] = _records(context, name, node) if _makes_many(node) else {}
    context.faults.raise_any()
    records: dict[str, Node] = {}
    for name, node in entries.items():
        if not _makes_many(node) and not any(name in each for each in made.values()):
            records[name] = node
        for label, record in made[name].items():
            if label in records or _makes_many(root["data"][label]):
                context.faults.add(node, f"This makes a record '{clip(label)}', and so does another entry. Rename one.")
            elif label not in entries or entries[label]:
                records[label] = _changed(record, root["data"][label])
    return root.holding(root.entries | {"data": root["data"].holding(records)})


def _changed(record: Node, changes: Node) -> Node:
    """A signal or a parameter is replaced by name, and any other key whole."""
    if changes and not isinstance(changes.value, dict):
        return changes
    entries = record.entries | changes.entries
    for key in _NAMED_PARTS:
        if record[key].entries and changes[key].entries:
            merged = record[key].entries | changes[key].entries
            entries[key] = changes[key].holding({name: node for name, node in merged.items() if node})
    return record.holding(entries)


def _records(context: Context, name: str, entry: Node) -> dict[str, Node]:
    common = entry.without(*KEYS)
    found = _by_file(context, name, entry["files"], common) if entry["files"] else iter([(name, common)])
    if entry["split_by"]:
        found = (part for label, whole in found for part in _by_value(context, label, entry["split_by"], whole))
    records: dict[str, Node] = {}
    for label, record in found:
        if label in records:
            raise context.refuse(entry, f"Two of its records would be named '{clip(label)}'. Rename a file or a label.")
        if len(records) == MAX_RECORDS:
            raise context.refuse(entry, f"This makes over {MAX_RECORDS:,} records. Check the column or the pattern.")
        records[label] = replace(record, key=f"data.{label}")
    return records


def _by_file(context: Context, name: str, pattern: Node, common: Node) -> Iterator[tuple[str, Node]]:
    if common["file"]:
        raise context.refuse(common["file"], "Both `file` and `files` are given. Keep one.")
    if not isinstance(pattern.value, str):
        raise context.refuse(pattern, "Give one pattern of file names, such as tests/*.csv.")
    text = typed_path(pattern.text).as_posix()
    matches = [Path(match).as_posix() for match in glob.glob(text, root_dir=context.folder)]
    matches = [match for match in matches if (context.folder / match).is_file()]
    if not matches:
        fix = "* stands for any part of a name, and paths are relative to the study's folder."
        raise context.refuse(pattern, f"No file matches '{clip(pattern.text)}'. {fix}")
    for match in sorted(matches, key=counting_order):
        file = replace(pattern, value=match, text=match)
        yield _named(name, _varying_part(text, match)), common.holding(common.entries | {"file": file})


def _varying_part(pattern: str, match: str) -> str:
    """What the wildcards stand for: run_*.csv makes 12 of run_12.csv. With none, it is the file's stem."""
    fixed = re.split(r"\*+|\?|\[[^]]+\]", pattern)
    part = match.removeprefix(fixed[0]).removesuffix(fixed[-1]) if len(fixed) > 1 else ""
    return part or PurePosixPath(match).stem


def _named(name: str, label: str) -> str:
    """Safe inside a key of `--set` and a parameter's brackets."""
    return name + "_" + re.sub(r"[^\w+-]+", "_", label).strip("_")


def _by_value(context: Context, name: str, column: Node, whole: Node) -> Iterator[tuple[str, Node]]:
    if not whole["file"]:
        raise context.refuse(column, "`split_by` names a column of the record's own `file`. Give `file` beside it.")
    if not column.is_scalar:
        raise context.refuse(column, "Give one column's name, or its number from 1.")
    _check_rows(context, whole)
    source = source_of(context, whole)
    with context.about_file(column):
        labels = source.labels(
            column.value if type(column.value) is int else column.text, whole["variable"].text or None
        )
    rows = chosen_rows(context, whole, len(labels))
    first, seen = rows.start + 1, set()
    for label, run in groupby(labels[rows]):
        if not label:
            raise context.refuse(column, f"Data row {first:,} has nothing in this column. Give every row its label.")
        if label in seen:
            cause = f"The rows of '{clip(label)}' are not together: it comes again at data row {first:,}."
            raise context.refuse(column, f"{cause} Sort the table by this column.")
        seen.add(label)
        last = first + len(list(run)) - 1
        span = replace(column, value=[replace(column, value=row, text=str(row)) for row in (first, last)], text="")
        yield _named(name, label), whole.holding(whole.entries | {"rows": span})
        first = last + 1


def _check_rows(context: Context, whole: Node) -> None:
    ends = [end.value for end in whole["rows"]]
    if whole["rows"] and not (len(ends) == 2 and all(type(end) is int and end > 0 for end in ends)):
        raise context.refuse(whole["rows"], "Give [first, last]: data rows from 1, inclusive.")
    for signal in (*whole["inputs"].entries.values(), *whole["outputs"].entries.values()):
        for key in ("file", "rows", "values"):
            if signal[key]:
                cause = f"With `split_by`, every signal takes its rows from the record's table, so it has no `{key}`."
                raise context.refuse(signal[key], f"{cause} Remove this, or write the records out one by one.")
