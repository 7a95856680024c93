"""Where the table is among titles, preambles and footers. A line that may or may not be data is refused."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hvf.data.files import MAX_COLUMNS, NoNumbers, Unreadable, within
from hvf.data.headings import split_brackets
from hvf.data.text.cells import SPACES, VALUES, Kind, cells_of, is_comment, kind_of
from hvf.data.text.header import NO_HEADER, Header, header_above, is_ruler, is_units, names_in
from hvf.errors import clip

MAX_PREAMBLE = 10_000
NOT_DATA = "If it is not data, start it with # or delete it."

_NO_TABLE_FIX = "If it has rows of data, give `separator`, or take any units out of the cells."
_MISTYPED = re.compile(r"[-+]?\d(?:\S*(?: \S{1,5})?|[-+\d.,;eE\s]*)")
_DASHES = {"-", "--", "–", "—"}
_TOTAL = r"(?:grand |sub)?totals?|sum|mean|average|avg"
_SUMMARY = rf"{_TOTAL}|median|max(?:imum)?|min(?:imum)?|std(?:ev)?|rms|peak|count"
_SETTING = r"samples?|sampling|rate|freq\w*|fs|dt|step|interval|npts|points|rows|channels?|gain|scale|date|run|test"
_KEY = re.compile(rf".*[:=]|.*\b(?:{_SUMMARY}|{_SETTING})\b.*", re.IGNORECASE)


@dataclass(frozen=True)
class RowPattern:
    """What a usual row looks like: the kind of each cell, with missing cells taken for numbers."""

    separator: str
    kinds: tuple[Kind, ...]

    @property
    def width(self) -> int:
        return len(self.kinds)

    def tally(self, line: str) -> tuple[int, int]:
        """How many of the cells that should be values are values, and how many are words."""
        if is_comment(line) or is_ruler(line):
            return 0, 0
        cells = cells_of(line, self.separator)
        pairs = [(kind_of(cell), usual) for cell, usual in zip(cells, self.kinds, strict=False) if usual in VALUES]
        values = sum(kind in (usual, Kind.SPOILT) for kind, usual in pairs)
        words = sum(kind not in (usual, Kind.SPOILT, Kind.MISSING) for kind, usual in pairs)
        return values, words

    def is_data(self, line: str) -> bool:
        """Values and no words, or nothing but marks such as NaN. A row of dashes stands for no units."""
        values, words = self.tally(line)
        if words or is_comment(line) or is_ruler(line):
            return False
        cells = cells_of(line, self.separator)
        if self.separator == SPACES and len(cells) > self.width and kind_of(cells[self.width]) is Kind.TEXT:
            return values == self.width and is_comment(cells[self.width])
        marks = [cell for cell, usual in zip(cells, self.kinds, strict=False) if cell and usual in VALUES]
        return bool(values or set(marks) - _DASHES)

    def is_names(self, line: str) -> bool:
        names = [name for name in names_in(line, self.separator, self.width) if name]
        return len(set(names)) >= max(self.width - 1, 2) and all(kind_of(name) is Kind.TEXT for name in names)


@dataclass(frozen=True)
class TableBounds:
    """The data are ``lines[start:end]``."""

    pattern: RowPattern
    header: Header
    start: int
    end: int


def pattern_of(sample: Sequence[str], separator: str) -> RowPattern:
    scores: dict[tuple[Kind, ...], float] = defaultdict(float)
    for weight, line in enumerate(sample, 1):
        cells = cells_of(line, separator)
        within(len(cells), MAX_COLUMNS, "columns")
        kinds = [kind_of(cell) for cell in cells]
        values = sum(kind in VALUES for kind in kinds)
        while kinds and not cells[len(kinds) - 1]:
            kinds.pop()
        if values:
            usual = tuple(kind if kind in (Kind.CLOCK, Kind.TEXT) else Kind.NUMBER for kind in kinds)
            scores[usual] += weight * values**2 / (values + kinds.count(Kind.TEXT))
    if not scores:
        raise NoNumbers(f"There is no table of numbers in the file. {_NO_TABLE_FIX}")
    return RowPattern(separator, max(scores, key=scores.__getitem__))


def bounds_of(lines: Sequence[str], pattern: RowPattern) -> TableBounds:
    start = _first_data(lines, pattern)
    for above in _filled_above(lines, start):
        if not _is_spoilt_row(lines, above, pattern):
            break
        start = above
    header = header_above(lines, start, pattern.separator, pattern.width)
    return TableBounds(pattern, header, start, _end(lines, start, pattern))


def _filled_above(lines: Sequence[str], end: int) -> Iterator[int]:
    """The lines before this one that are neither empty nor comments, from the nearest up."""
    return (index for index in reversed(range(end)) if lines[index].strip(' \t,;|"') and not is_comment(lines[index]))


def _first_data(lines: Sequence[str], pattern: RowPattern) -> int:
    """The first row of data. One lone row of numbers above the names is a setting."""
    first = None
    for index in range(min(len(lines), MAX_PREAMBLE)):
        if pattern.is_data(lines[index]):
            if first is not None:
                return first
            first = index
        elif first is not None and pattern.is_names(lines[index]) and not is_comment(lines[index]):
            # No count or rate is zero, and the time of a first row often is.
            began = lines[index] in lines[:first] or re.match(r"\s*0(?:[.,]0+)?(?:[\s,;|]|$)", lines[first])
            if not began and any(map(pattern.is_data, lines[index + 1 : index + 30])):
                first = None
    if first is None:
        raise Unreadable(f"There is no table of numbers in the first {MAX_PREAMBLE:,} lines. Delete what is above it.")
    return first


def _is_spoilt_row(lines: Sequence[str], index: int, pattern: RowPattern) -> bool:
    """Whether a line just above the data, with both values and words, is its first row."""
    values, words = pattern.tally(lines[index])
    cells = cells_of(lines[index], pattern.separator)
    if pattern.width == len(cells) == 1 and _may_be_a_sample(lines, index, cells[0]):
        fix = "If it is a missing sample, write NaN. If it or the line above is a title, start that with #."
        raise Unreadable(f"'{clip(cells[0])}' may be a heading, or the first sample. {fix}", index + 1)
    named = header_above(lines, index, pattern.separator, pattern.width) is not NO_HEADER
    if named and len(cells) == 1 < pattern.width and _MISTYPED.fullmatch(cells[0][:80]):
        return True
    if not values or is_units(cells) or _KEY.fullmatch(cells[0][:80]):
        return False
    misfit = len(cells) < pattern.width or (pattern.separator == SPACES and len(cells) > pattern.width)
    if words and misfit and not (named and kind_of(cells[0]) in VALUES):
        return False
    if kind_of(cells[0]) is not Kind.TEXT or pattern.kinds[0] is Kind.TEXT:
        if named:
            return True
    elif values > 1:
        # Columns may be named by node or channel numbers.
        numbered = all(cell.isdigit() for cell in cells if kind_of(cell) is Kind.NUMBER)
        if named != numbered:
            return named
    raise _unclear(lines, index)


def _may_be_a_sample(lines: Sequence[str], index: int, cell: str) -> bool:
    """In a file of one column, nothing but its looks tells a spoilt first sample from a name under a title."""
    if cell in _DASHES:
        return True
    above = lines[index - 1].strip(' ",;') if index else ""
    if not above or is_comment(above) or is_ruler(cell) or is_units([cell]) or _KEY.fullmatch(cell[:80]):
        return False
    one_word = all(len(split_brackets(text)[0].split()) == 1 and not split_brackets(cell)[1] for text in (above, cell))
    return one_word or (len(cell.split()) < 3 and bool(re.search(r"\d[.,]\d", cell)))


def _end(lines: Sequence[str], start: int, pattern: RowPattern) -> int:
    """The index after the last row of data, above any footer of words or of labelled totals."""
    for last in _filled_above(lines, len(lines)):
        cells = cells_of(lines[last], pattern.separator)
        label = next(filter(None, cells), "")[:80]
        if pattern.is_data(lines[last]):
            apart = last > start and not lines[last - 1].strip(" \t,;|")
            if apart and not cells[0] and cells_of(lines[start], pattern.separator)[0]:
                cause = "This last row stands apart and has no first cell, as a row of totals does."
                raise Unreadable(f"{cause} {NOT_DATA} If it is, delete the empty row above it.", last + 1)
            if not re.fullmatch(rf"(?:{_TOTAL}):?", label, re.IGNORECASE):
                return last + 1
        elif label in _DASHES or (len(cells) == 1 and _MISTYPED.fullmatch(label)):
            return last + 1
        elif pattern.tally(lines[last])[0] and not _KEY.fullmatch(label):
            if kind_of(label) is not Kind.TEXT or pattern.kinds[0] is Kind.TEXT:
                return last + 1
            if pattern.is_data(lines[last - 1]) and (pattern.separator != SPACES or len(cells) == pattern.width):
                raise _unclear(lines, last)
    return 0


def _unclear(lines: Sequence[str], index: int) -> Unreadable:
    cause = f"'{clip(lines[index].strip())}' has both words and numbers, so it may or may not be a row of data."
    return Unreadable(f"{cause} {NOT_DATA} If it is, correct it.", index + 1)
