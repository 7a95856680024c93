"""Dates and times of day to seconds since the first row."""

import re
from datetime import date

import numpy as np

from hvf.arrays import Array
from hvf.data.files import Unreadable
from hvf.data.text.numbers import MISSING
from hvf.errors import clip

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|\d\d?[- ]{_MONTH}[- ](?:\d{{4}}|\d\d)|{_MONTH} \d\d?,? \d{{4}}"
)
_CLOCK = re.compile(
    rf"(?P<date>{_DATE})?(?:(?(date)(?:,? +|[T_]))"
    r"(?P<first>\d{1,4}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d|60))?(?P<fraction>[.,]\d+)?"
    r"\s?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_DAY = 86400
_FIX = "Write it like 2024-02-01 13:45:30.25."


def is_clock(cell: str) -> bool:
    return bool(cell and _CLOCK.fullmatch(cell))


def to_seconds(text: str, name: str, lines: Array) -> Array:
    """The cells of a column, one to a line of ``text``."""
    # Whole seconds and fractions are kept apart: as one float, a date loses its microseconds.
    whole, fraction = np.full(len(lines), np.nan), np.zeros(len(lines))
    dates: dict[str | None, list[int]] = {}
    for row, cell in enumerate(map(str.strip, text.split("\n"))):
        found = _CLOCK.fullmatch(cell) if cell else None
        if found:
            whole[row], fraction[row] = _time_of_day(found, lines[row])
            dates.setdefault(found["date"], []).append(row)
        elif cell.casefold() not in MISSING:
            raise Unreadable(f"'{clip(cell)}' in '{clip(name)}' is not a date or a time. {_FIX}", lines[row])
    known = np.flatnonzero(~np.isnan(whole))
    if list(dates) == [None]:
        whole[known[1:]] += _DAY * np.cumsum(np.diff(whole[known]) < -_DAY / 2)
    elif None in dates:
        raise Unreadable(f"This time in '{clip(name)}' has no date, and others do. {_FIX}", lines[dates[None][0]])
    else:
        days = _days({str(day): lines[rows[0]] for day, rows in dates.items()})
        for day, rows in zip(days, dates.values(), strict=True):
            whole[rows] += _DAY * day
    return np.round(whole - whole[known[0]] + (fraction - fraction[known[0]]), 9)


def _time_of_day(found: re.Match[str], line: int) -> tuple[int, float]:
    day, first, second, third, decimals, half, zone = found.groups()
    if first is None:
        return 0, 0.0
    fraction = float("." + decimals[1:]) if decimals else 0.0
    if third is None and not day and not half:
        if not decimals:
            raise Unreadable(f"'{found[0]}' may be hours and minutes, or minutes and seconds. Write hh:mm:ss.", line)
        return 60 * int(first) + int(second), fraction
    hours = int(first) % 12 + 12 * (half.lower() == "pm") if half else int(first)
    offset = _zone_offset(zone) if zone else 0
    return 3600 * hours + 60 * int(second) + int(third or 0) - offset, fraction


def _zone_offset(zone: str) -> int:
    """In seconds, of +01, -0330 or +05:45."""
    hours, minutes = int(zone[1:3]), int(zone[3:].lstrip(":") or 0)
    seconds = 3600 * hours + 60 * minutes
    return -seconds if zone.startswith("-") else seconds


def _days(lines: dict[str, int]) -> list[int]:
    """Days since the first date. Day first and month first must agree, or one of them be impossible."""
    readings, wrong = [], []
    for day_first in (True, False):
        days = [_ordinal(text, day_first) for text in lines]
        if all(days):
            readings.append([day - days[0] for day in days])
        else:
            wrong.append(days.index(0))
    if not readings:
        text = list(lines)[max(wrong)]
        raise Unreadable(f"'{text}' is not a date, or not in the order of the others. {_FIX}", lines[text])
    if readings[0] != readings[-1]:
        text = next(iter(lines))
        raise Unreadable(f"The date '{text}' is ambiguous: the day or the month may be first. {_FIX}", lines[text])
    return readings[0]


def _ordinal(text: str, day_first: bool) -> int:
    """The day's number, or 0 if there is no such day."""
    parts = re.findall(r"\d+", text)
    if month_name := re.search("[a-z]{3}", text.lower()):
        day, month, year = int(parts[0]), _MONTHS.index(month_name[0]) + 1, int(parts[1])
    elif len(parts[0]) == 4:
        year, month, day = map(int, parts)
    elif day_first or "." in text:
        day, month, year = map(int, parts)
    else:
        month, day, year = map(int, parts)
    try:
        return date(year if year > 99 else year + (2000 if year < 69 else 1900), month, day).toordinal()
    except ValueError:
        return 0
