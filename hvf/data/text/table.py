"""The rows of a table, cut into columns. No row is dropped or moved unless it plainly is not a sample."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat, zip_longest

import numpy as np

from hvf.arrays import Array
from hvf.data.contents import Column
from hvf.data.files import MAX_COLUMNS, MAX_VALUES, Unreadable, within
from hvf.data.text.bounds import NOT_DATA, TableBounds
from hvf.data.text.cells import SPACES, VALUES, Kind, is_comment, kind_of, split
from hvf.data.text.clock import to_seconds
from hvf.data.text.header import NO_HEADER, is_ruler
from hvf.data.text.numbers import marks_in, to_numbers
from hvf.errors import clip

_CHUNK_CELLS = 2_000
_LOST_ROW = 1.5
"""In usual time steps: halfway between no row lost and one."""
_END_LENGTH, _CELLS_JUDGED = 3_000, 30
"""A column's kind is judged on so many cells, from so many characters at each end."""
_NOT_A_ROW = re.compile(r'\s*"?(?:[#%/!=_]|---)')
_NUMBER_AND_MORE = re.compile(r"[-+]?\d*[.,]\d|[-+]?\d+ [^\W\d]{1,3}$")


@dataclass(frozen=True)
class Cells:
    """A column as one string, a cell to a line: a tenth of the memory that a list of cells takes."""

    name: str
    unit: str | None
    text: str
    lines: Array

    @cached_property
    def sample(self) -> list[str]:
        """The cells at its two ends; or all, if it is short or its ends are empty."""
        if len(self.text) > 2 * _END_LENGTH:
            ends = self.text[:_END_LENGTH].split("\n")[:-1] + self.text[-_END_LENGTH:].split("\n")[1:]
            filled = [cell.strip() for cell in ends if cell.strip()]
            if filled:
                return filled
        return [cell.strip() for cell in self.text.split("\n") if cell]

    @property
    def _spread(self) -> list[str]:
        return self.sample[:: 1 + len(self.sample) // _CELLS_JUDGED]

    @cached_property
    def kind(self) -> Kind:
        kinds = [kind_of(cell) for cell in self._spread]
        if any(kind in VALUES for kind in kinds):
            return max(VALUES, key=kinds.count)
        # Numbers with their unit in the cell are to be refused, not passed over as labels.
        if Kind.TEXT in kinds and not any(map(_NUMBER_AND_MORE.match, self.sample[:_CELLS_JUDGED])):
            return Kind.TEXT
        return Kind.NUMBER if any(self.sample) else Kind.MISSING

    @cached_property
    def marks(self) -> set[str]:
        if "," not in self.text and "." not in self.text:
            return set()
        return marks_in(self._spread) or marks_in(self.text.split("\n"))


@dataclass(frozen=True)
class TextTable:
    columns: Sequence[Cells]
    separator: str
    decimal: str | None
    dt: float | None = None

    def load(self, index: int) -> Column:
        cells = self.columns[index]
        if cells.kind is Kind.MISSING:
            raise Unreadable(f"'{clip(cells.name)}' is empty. Choose another column.", cells.lines[0])
        if cells.kind is Kind.CLOCK:
            return Column(cells.name, to_seconds(cells.text, cells.name, cells.lines), "s", self.dt, cells.lines, True)
        values = to_numbers(cells.text, self._mark(cells), cells.name, cells.lines)
        return Column(cells.name, values, cells.unit, self.dt, cells.lines)

    @cached_property
    def _marks(self) -> set[str]:
        return {mark for cells in self.columns if cells.kind is Kind.NUMBER for mark in cells.marks}

    def _mark(self, cells: Cells) -> str | None:
        """The decimal mark that the column proves, or else the file. Semicolons hint that 1.234 may be 1234."""
        if self.decimal:
            return self.decimal
        if "," not in cells.text and (self.separator == "," or "." not in cells.text):
            return "."
        if cells.marks:
            return max(sorted(cells.marks), key=cells.text.count)
        if len(self._marks) == 1:
            return min(self._marks)
        return None if "," in cells.text or self.separator == ";" or self._marks else "."


def table_of(lines: Sequence[str], bounds: TableBounds, decimal: str | None) -> TextTable:
    separator, header = bounds.pattern.separator, bounds.header
    rows, empty = _rows(lines, bounds)
    width = max(bounds.pattern.width, len(header.names))
    if header is NO_HEADER and separator != SPACES:
        width = max(width, min(len(split([lines[row]], separator)[0]) for row in rows[[0, len(rows) // 2, -1]]))
    within(width, MAX_COLUMNS, "columns")
    within(width * len(rows), MAX_VALUES, "cells")
    texts, counts = cut(lines, rows, separator, width)
    numbers = rows + 1
    columns = [Cells(*header.describe(index), text, numbers) for index, text in enumerate(texts)]
    while columns and columns[-1].kind is Kind.MISSING and not any(header.names[len(columns) - 1 :]):
        columns.pop()
    _check_short_rows(counts, columns, separator)
    return _with_empty_rows(TextTable(columns, separator, decimal), empty)


def _rows(lines: Sequence[str], bounds: TableBounds) -> tuple[Array, Array]:
    """The indices of the lines that hold something, and of those that may be rows of missing samples."""
    separator, header = bounds.pattern.separator, bounds.header
    first = bounds.start
    while header is not NO_HEADER and not lines[first - 1].strip(' "' + separator):
        first -= 1
    keep, empty = np.ones(bounds.end, bool), []
    keep[: bounds.start] = False
    for index in [i for i, line in enumerate(lines[first : bounds.end], first) if not "0" <= line < ":"]:
        line = lines[index]
        if not line.strip(' \t\xa0"' + separator):
            keep[index] = False
            if bounds.pattern.width == 1 or (separator != SPACES and separator in line):
                empty.append(index)
        elif _NOT_A_ROW.match(line) and (is_comment(line) or (len(line) > 4 and is_ruler(line))):
            keep[index] = False
    rows = np.flatnonzero(keep)
    if not len(rows):
        raise Unreadable("There are no rows of data in the file. Check that it is the right one.")
    double_spaced = len(rows) > 3 and (np.diff(rows) == 2).all()
    return rows, np.array([] if double_spaced else empty, int)


def cut(lines: Sequence[str], rows: Array, separator: str, width: int) -> tuple[list[str], Array]:
    """Each column's text, and each row's number of cells."""
    pieces: list[list[str]] = [[] for _ in range(width)]
    counts: list[int] = []
    size = max(50, _CHUNK_CELLS // width)
    for start in range(0, len(rows), size):
        indices = rows[start : start + size].tolist()
        columns, found = _cut_chunk([lines[index] for index in indices], indices, separator, width)
        counts += found
        columns += ["\n" * (len(indices) - 1)] * (width - len(columns))
        for piece, text in zip(pieces, columns, strict=True):
            piece.append(text)
    return ["\n".join(piece) for piece in pieces], np.array(counts)


def _cut_chunk(chunk: list[str], indices: list[int], separator: str, width: int) -> tuple[list[str], list[int]]:
    text = separator.join(chunk)
    if separator != SPACES and '"' not in text and set(map(str.count, chunk, repeat(separator))) == {width - 1}:
        # The usual case, three times as fast without a list for each row.
        flat = text.split(separator)
        return ["\n".join(flat[column::width]) for column in range(width)], [width] * len(chunk)
    rows = split(chunk, separator)
    if max(map(len, rows)) > width:
        rows = [_trimmed(row, width, index + 1) for row, index in zip(rows, indices, strict=True)]
    return ["\n".join(column) for column in zip_longest(*rows, fillvalue="")], list(map(len, rows))


def _trimmed(row: list[str], width: int, line: int) -> list[str]:
    """A note beside the table is harmless. One number too many means that the others may have moved."""
    extra = next((cell.strip() for cell in row[width:] if cell.strip()), "")
    if kind_of(extra) not in (Kind.TEXT, Kind.MISSING):
        cause = f"This row has {len(row)} cells, and the table has {width} columns."
        raise Unreadable(f"{cause} Look for a stray separator, or one inside a number. {NOT_DATA}", line)
    return row[:width]


def _check_short_rows(counts: Array, columns: Sequence[Cells], separator: str) -> None:
    """A row may stop early only where the columns that it lacks are notes, mostly empty, or have ended."""
    short = counts < max((i + 1 for i, cells in enumerate(columns) if cells.kind in VALUES), default=0)
    if not short.any():
        return
    if separator != SPACES:
        ended = counts == np.maximum.accumulate(counts[::-1])[::-1]
        if len(counts) > 1 and counts[-1] < counts[-2]:
            ended[-1] = False
        filled = [sum(bool(cell.strip()) for cell in cells.text.split("\n")) for cells in columns]
        dense = [i + 1 for i, cells in enumerate(columns) if cells.kind in VALUES and 2 * filled[i] >= len(counts)]
        short = (counts < max(dense, default=0)) & ~ended
    if short.any():
        row = int(np.argmax(short))
        cause = f"This row has {counts[row]} of the {len(columns)} cells, so it is cut short or its cells have moved."
        raise Unreadable(f"{cause} Write NaN for each missing cell. {NOT_DATA}", columns[0].lines[row])


def _with_empty_rows(table: TextTable, empty: Array) -> TextTable:
    """An empty row is a row of missing samples, unless a time column runs on across it without a gap."""
    if not len(empty):
        return table
    lines = table.columns[0].lines
    places = np.searchsorted(lines, empty + 1)
    steps = _time_steps(table)
    if steps is not None:
        lost = (places > 0) & (steps[places - 1] > _LOST_ROW * np.median(steps))
        empty, places = empty[lost], places[lost]
    elif places[0] == 0:
        cause = "The empty row under the names may be a missing first sample, or only a space."
        raise Unreadable(f"{cause} Write NaN in it, or delete it.", empty[0] + 1)
    if not len(empty):
        return table
    lines = np.insert(lines, places, empty + 1)
    texts = ("\n".join(np.insert(np.array(c.text.split("\n"), object), places, "")) for c in table.columns)
    return replace(table, columns=[replace(c, text=t, lines=lines) for c, t in zip(table.columns, texts, strict=True)])


def _time_steps(table: TextTable) -> Array | None:
    """The steps of the first column of values, if it only rises and is not the only one."""
    numeric = [index for index, cells in enumerate(table.columns) if cells.kind in VALUES]
    try:
        steps = np.diff(table.load(numeric[0]).values) if len(numeric) > 1 else np.empty(0)
    except Unreadable:
        return None
    return steps if len(steps) and (steps > 0).all() else None
