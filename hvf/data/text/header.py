"""The lines above a table: names, units, and a stated sampling rate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hvf.data.headings import split_brackets
from hvf.data.text.cells import SPACES, UNSPLIT, cells_of, is_comment, uncommented
from hvf.data.text.numbers import is_number, marks_in
from hvf.language.units import parse_unit

_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_OTHER_UNITS = re.compile(r"-|1|units?:?|ts|rn|counts?|mg|[°º]\s?[cf]|deg ?[cf]|[µμu][eε]|hh:mm:ss", re.IGNORECASE)
_RULER = re.compile(r"[\s,;|+]*+(?:[-=_]{3,}+[\s,;|+]*+)++")
_RATE = r"sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|fs"
_STEP = r"sampl(?:e|ing)[ _]?(?:interval|period)|time[ _]?step|delta[ _]?t|dt"
_NUMBER = r"[0-9]*[.,]?[0-9]+(?:e[-+]?[0-9]{1,2})?"
_BETWEEN = r"\s;:/'’\""
"""What may part the values of several channels, or the pieces of 1/200 and 1 000."""
_SAMPLING = re.compile(
    rf"\b(?:(?P<rate>{_RATE})|{_STEP})\s*(?:[(\[](?P<before>\w+)[)\]])?(?P<gap>[\s:=,;\"]+)"
    rf"(?P<numbers>{_NUMBER}(?:[{_BETWEEN},]+{_NUMBER})*)[\s,;\"]*(?P<after>[^\W\d]*)",
    re.IGNORECASE,
)
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6}
_HERTZ = {"hz": 1.0, "khz": 1e3}
_THOUSANDS = "k"


@dataclass(frozen=True)
class Header:
    """``index`` is that of the line of names."""

    index: int
    names: list[str]
    units: list[str]

    def describe(self, column: int) -> tuple[str, str | None]:
        name, unit = ("".join(row[column : column + 1]) for row in (self.names, self.units))
        unit = unit[1:-1].strip() if _BRACKETED.fullmatch(unit) else unit
        stated = unit if unit not in ("", "-") and not unit.lower().startswith("unit") else None
        return name or f"column {column + 1}", stated or split_brackets(name)[1]


NO_HEADER = Header(-1, [], [])


def is_ruler(line: str) -> bool:
    return bool(_RULER.fullmatch(uncommented(line)))


def names_in(line: str, separator: str, width: int) -> list[str]:
    """The line as one name for each column, or nothing if it does not fit them."""
    text = uncommented(line)
    if separator == SPACES:
        words = re.findall(r'"[^"]*"|[^\s(\[]+(?:\s*(?:\([^()]*\)|\[[^\[\]]*\]))?|\([^()]*\)|\[[^\[\]]*\]', text)
        labelled = words[1:] if words and words[0].endswith(":") else words
        ways = [labelled, re.split(r"\s{2,}|\t", text.strip()), text.split(","), text.split()]
        return next(([name.strip(' "') for name in way] for way in ways if len(way) == width), [])
    names = cells_of(text, separator)
    if len(names) == 1 < width and is_comment(line):
        return names_in(line, SPACES, width)
    filled = sum(map(bool, names))
    return names if len(names) >= width and filled >= 1 and (filled >= width / 2 or not names[0]) else []


def is_units(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    known = [cell for cell in filled if _BRACKETED.fullmatch(cell) or _is_unit(cell)]
    return 2 * len(known) > len(filled) and cells[0] != "t" and not all(map(is_number, filled))


def _is_unit(text: str) -> bool:
    if _OTHER_UNITS.fullmatch(text):
        return True
    # V1 and m2 are far more often names than powers.
    if len(text) > 20 or re.fullmatch(r"[A-Za-z]*[-\d.]+", text):
        return False
    try:
        parse_unit(text)
    except ValueError:
        return False
    return True


def header_above(lines: Sequence[str], start: int, separator: str, width: int) -> Header:
    """The nearest line that names the columns, or the one above it if that holds units."""
    rows = []
    for index in range(start - 1, max(start - 30, -1), -1):
        line = lines[index]
        if line.strip(' \t,;|"#') and not is_ruler(line) and not _SAMPLING.search(line[:200]):
            if names := names_in(line, separator, width):
                rows.append((index, names))
            elif not is_comment(line):
                break
    for (_, units), (index, names) in zip(rows[:3], rows[1:], strict=False):
        if is_units(units) and (separator == UNSPLIT or sum(map(bool, names)) >= sum(map(bool, units)) - 1):
            return Header(index, names, units)
    rows = [row for row in rows if not is_comment(lines[row[0]])] or rows
    return Header(*rows[0], []) if rows else NO_HEADER


def stated_step(preamble: Sequence[str]) -> float | None:
    """The time step from a line like ``Sample rate: 100 Hz``, if it has a unit and there is no other."""
    statements = [found for line in preamble for found in _SAMPLING.finditer(line[:200])]
    steps = {step for step in map(_step_in, statements) if step}
    return steps.pop() if len(steps) == 1 else None


def _step_in(statement: re.Match[str]) -> float | None:
    number = _only_number(statement)
    factor = _only_factor(statement)
    if not number or not factor:
        return None
    step = 1 / (number * factor) if statement["rate"] else number * factor
    return float(f"{step:.15g}")


def _only_number(statement: re.Match[str]) -> float | None:
    """A row may repeat it for each channel. Where commas part the cells, 50,50 is twice 50, and not 50.5."""
    commas_part_cells = "," in statement["gap"] and not statement["gap"].endswith('"')
    between = f"[{_BETWEEN},]+" if commas_part_cells else f",?[{_BETWEEN}][{_BETWEEN},]*"
    cells = set(re.split(between, statement["numbers"]))
    if len(cells) > 1:
        return None
    text = cells.pop()
    if not re.fullmatch(_NUMBER, text, re.IGNORECASE) or not (text.isdigit() or marks_in([text])):
        return None
    return float(text.replace(",", "."))


def _only_factor(statement: re.Match[str]) -> float | None:
    """To Hz or to seconds. None if the unit after the number is not the one before it."""
    factors = _HERTZ if statement["rate"] else _SECONDS
    after = statement["after"].lower()
    factor = factors.get((statement["before"] or after).lower())
    return None if after == _THOUSANDS or factors.get(after, factor) != factor else factor
