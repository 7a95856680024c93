"""Lines to cells: which separator a file uses, and what kind of thing a cell is."""

import csv
import re
from collections.abc import Sequence
from enum import Enum

from hvf.data.text.clock import is_clock
from hvf.data.text.numbers import MISSING, is_number

SPACES = " "
UNSPLIT = "\x1f"
"""The separator of a file with one column: a character that no text has."""
STRAY_TABS = 1.2
"""Tabs are only spacing if they give this many times fewer values than spaces do."""
NEARLY_ALL = 0.9
"""The share of the best separator's rows that a tab, a semicolon or a bar must split."""
TIE_BREAK = 1.01
"""Favours several columns over one, where both read as numbers. Decimal commas are looked for later."""

# What a spreadsheet or a logger writes in place of a number, and a number with a slip in it.
_SPOILT = re.compile(
    r"#[A-Z/0]{3,8}[!?]|[#*]{3,12}|[-+]?(?:inf|infinity|1\.#inf)|err(?:or)?|over(?:flow|load|range)?|ovl|"
    r"[-+<>~(]*[\do]*[.,．]\d\S{0,20}",
    re.IGNORECASE,
)
_SPACED = re.compile(r"[-+]?\d+(?:\s\d+)+")
_COMMENT = re.compile(r'\s*"?(?:#+|%+|//|!)')
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t|])"[^"]*+$')


class Kind(Enum):
    MISSING = 0
    NUMBER = 1
    CLOCK = 2
    SPOILT = 3
    TEXT = 4


VALUES = (Kind.NUMBER, Kind.CLOCK)


def kind_of(cell: str) -> Kind:
    if is_number(cell):
        return Kind.NUMBER
    if cell.casefold() in MISSING:
        return Kind.MISSING
    if is_clock(cell):
        return Kind.CLOCK
    return Kind.SPOILT if _SPOILT.fullmatch(cell) else Kind.TEXT


def is_comment(line: str) -> bool:
    """#N/A and #DIV/0! are cells, not comments."""
    if not _COMMENT.match(line):
        return False
    return kind_of(re.split(r"[\s,;|]", line.strip(), maxsplit=1)[0].strip('"')) is Kind.TEXT


def uncommented(line: str) -> str:
    return re.sub(r'^\s*("?)(?:#+|%+|//|!) *', r"\1", line) if is_comment(line) else line


def split(lines: Sequence[str], separator: str) -> list[list[str]]:
    """One row of cells for each line."""
    if '"' not in "".join(lines):
        return [line.split(None if separator == SPACES else separator) for line in lines]
    if separator == SPACES:
        lines = [" ".join(line.split()) for line in lines]
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    if len(rows) == len(lines):
        return rows
    # A quote that is never closed must not swallow the rows after it.
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def cells_of(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in split([line], separator)[0]]


def join_quoted(lines: list[str]) -> None:
    """Put a quoted cell that has line breaks on its first line, and leave comments in place of the others."""
    for index in [index for index, line in enumerate(lines) if '"' in line and line.count('"') % 2]:
        if not _OPEN_QUOTE.search(lines[index]):
            continue
        for end in range(index + 1, min(index + 10, len(lines))):
            if re.match(r"\s*[-+]?[0-9][-0-9.:/eE+ ]*(?:[,;\t|]|$)", lines[end]):
                break
            if lines[end].count('"') % 2:
                lines[index : end + 1] = [" ".join(lines[index : end + 1]), *["# "] * (end - index)]
                break


def sample_of(lines: Sequence[str]) -> list[str]:
    """Lines from all over the file, in order, and few even if it is wide."""
    count = max(8, min(200, 400_000 // (1 + max(map(len, lines)))))
    # A table may be a small part of its file, as above the empty rows of a spreadsheet.
    for stride in (1 + len(lines) // (20 * count), 1):
        filled = [line for line in lines[::stride] if line.strip(' \t,;|"')]
        if len(filled) >= count:
            break
    return [line for line in filled[:: 1 + len(filled) // count] if not is_comment(line)]


def separator_of(sample: Sequence[str]) -> str:
    """The separator that makes most of the cells values. Late lines weigh most, as preambles are prose."""
    reach, share, rows_of_values = {}, {}, 0
    for separator in ("\t", ";", "|", ",", SPACES, UNSPLIT):
        reach[separator] = share[separator] = 0.0
        for weight, line in enumerate(sample, 1):
            cells = cells_of(line, separator) if len(line) < 100_000 else cells_of(line[:2000], separator)
            # Split at its commas, "0,5 100,5" has the cell "5 100", which must not count as 5100.
            kinds = [Kind.TEXT if separator == "," and _SPACED.fullmatch(cell) else kind_of(cell) for cell in cells]
            values = sum(kind in VALUES for kind in kinds)
            if values and (len(cells) > 1 or separator == UNSPLIT):
                reach[separator] += weight
                share[separator] += weight * values / (len(kinds) - kinds.count(Kind.MISSING))
                rows_of_values += values == len(cells) > 1 and kind_of(line.strip()) not in VALUES
    if rows_of_values > 1:
        reach[UNSPLIT] = share[UNSPLIT] = 0  # The rows with one cell are where the other columns have ended.
    if share[SPACES] == reach[SPACES] >= reach["\t"] > STRAY_TABS * share["\t"]:
        return SPACES
    for separator in ("\t", ";", "|"):
        # These are seldom in a file by chance, unlike commas and spaces.
        if reach[separator] > NEARLY_ALL * max(reach.values()):
            return separator
    return max(share, key=lambda s: share[s] * (1 if s == UNSPLIT else TIE_BREAK))
