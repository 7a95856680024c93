"""What a file holds, and how a study picks from it. Values are converted only when they are asked for."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hvf.arrays import Array
from hvf.data.files import Unreadable, reading
from hvf.errors import InputError, clip, suggest

_BRACKETS = str.maketrans("（）［］", "()[]")


@dataclass(frozen=True, eq=False)
class Column:
    """One signal: float64 ``values [N]`` in the file's own ``unit``, NaN where a cell is missing.

    ``dt`` is in seconds, and only what the file states. ``lines [N]`` is each row's line in the file.
    A ``clock`` column held dates or times of day, and its values are seconds since its first row.
    """

    name: str
    values: Array
    unit: str | None = None
    dt: float | None = None
    lines: Array | None = None
    clock: bool = False


@dataclass(frozen=True, eq=False)
class Modes:
    """``frequencies [m]`` in Hz, ``nodes [k]`` by number, and ``shapes [k, components, m]``."""

    frequencies: Array
    nodes: Array
    shapes: Array


@dataclass(frozen=True)
class Signal:
    """A column that is not converted yet. One that is not ``numeric`` holds labels, or nothing."""

    name: str
    load: Callable[[], Column]
    numeric: bool = True

    @staticmethod
    def of(column: Column) -> "Signal":
        if column.dt is not None and not 0 < column.dt < np.inf:
            raise Unreadable(f"The file gives a time step of {column.dt:g} s. Correct its header.")
        return Signal(column.name, lambda: column)


@dataclass(frozen=True)
class Group:
    """Signals that are numbered together: a text file, a sheet, a TDMS group, or a variable.

    Only a variable has a ``shape``, a dense ``block``, and its array as ``stored``, which may be sparse.
    """

    name: str
    signals: Sequence[Signal]
    shape: tuple[int, ...] | None = None
    block: Callable[[], Array] | None = None
    stored: Callable[[], Any] | None = None
    fault: Unreadable | None = None

    def checked(self) -> "Group":
        """A sheet that cannot be read keeps its ``fault`` until it is asked for."""
        if self.fault:
            raise self.fault
        return self


@dataclass(frozen=True)
class Source:
    path: Path
    format: str
    groups: Sequence[Group]

    @property
    def columns(self) -> list[Column]:
        """Every signal that can be read. ``load`` says what is wrong with each of the others."""
        found = []
        for signal in (signal for group in self.groups for signal in group.signals if signal.numeric):
            try:
                found.append(self.load(signal))
            except InputError:
                continue
        return found

    def column(self, selector: str | int | None, variable: str | None = None) -> Column:
        """The signal with this name or number from 1, in the matrix, sheet or group ``variable`` if given."""
        with reading(self.path):
            groups = self.groups if variable is None else [self._group(variable)]
            signal = _named(groups, selector) if isinstance(selector, str) else _numbered(groups, selector)
        return self.load(signal)

    def load(self, signal: Signal) -> Column:
        with reading(self.path):
            column = signal.load()
            _refuse_infinite(column.values, column.name)
            return column

    def table(self, selector: str | None) -> Array:
        """A variable as it was saved, or the numeric columns of a text file or sheet, as ``[rows, columns]``."""
        with reading(self.path):
            group = _only(self.groups) if selector is None else self._group(selector)
            if group.block:
                block = group.block()
                _refuse_infinite(block, group.name)
                return block
            columns = [self.load(signal).values for signal in group.signals if signal.numeric]
            if len({len(values) for values in columns}) != 1:
                raise Unreadable("The signals differ in length, so they are not one table. Choose single columns.")
            return np.column_stack(columns)

    def _group(self, name: str) -> Group:
        names = [group.name for group in self.groups]
        if names == [""]:
            raise Unreadable(f"The file has no variables or sheets, so there is no '{clip(name)}'. Leave it out.")
        return self.groups[choose(name, names, "variables")].checked()


def choose(name: str, names: Sequence[str], noun: str) -> int:
    found = _matches(name, [(known,) for known in names])
    if len(found) != 1:
        raise Unreadable(f"There is no variable '{clip(name)}'. {suggest(name, names, noun)}")
    return found[0]


def split_unit(name: str) -> tuple[str, str | None]:
    """``Force [kN]`` as its two parts. ``Temp(2)`` has an index, not a unit."""
    found = re.search(r"(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\])$", name[-80:].translate(_BRACKETS))
    inside = (found[1] or found[2] or "").strip() if found else ""
    if not found or not inside or re.fullmatch(r"[\d, ]+", inside):
        return name, None
    return name[: -len(found[0])].strip(), None if inside == "-" else inside


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def _matches(wanted: str, aliases: Sequence[tuple[str, ...]]) -> list[int]:
    """Exact matches, or else ever looser ones. A unit in ``wanted`` is never ignored: x (mm) is not x (m)."""
    loose = _folded(wanted)
    tests: list[Callable[[str], bool]] = [
        lambda name: name == wanted,
        lambda name: split_unit(name)[0] == wanted,
        lambda name: loose.lstrip("/") in (_folded(name), _folded(split_unit(name)[0])),
        lambda name: _folded(name).replace("[", "(").replace("]", ")") == loose.replace("[", "(").replace("]", ")"),
        lambda name: name.replace(".", "/") == wanted.replace(".", "/").lstrip("/"),
    ]
    for test in tests:
        if found := [index for index, names in enumerate(aliases) if any(map(test, names))]:
            return found
    return []


def _named(groups: Sequence[Group], name: str) -> Signal:
    # A matrix answers to its own name, so that the message can say how to reach into it.
    places: list[tuple[Group, int | None]] = [(group, None) for group in groups if group.shape is not None]
    places += [(group, i) for group in groups if group.shape is None for i in range(len(group.signals))]
    aliases = [(g.name,) if i is None else (g.signals[i].name, f"{g.name}/{g.signals[i].name}") for g, i in places]
    found = [places[index] for index in _matches(name, aliases)]
    if len(found) == 1:
        group, index = found[0]
        return _numbered([group], None) if index is None else group.signals[index]
    if found:
        listed = ", ".join(g.name if i is None else f"column {i + 1}{_inside(g)}" for g, i in found[:6])
        raise Unreadable(f"'{clip(name)}' fits more than one signal: {listed}. Give the exact name, or the number.")
    if part := re.fullmatch(r"(.+)\[([0-9]{1,9})\]", name):
        return _numbered([groups[choose(part[1], [group.name for group in groups], "variables")]], int(part[2]))
    if re.fullmatch(r"[0-9]{1,9}", name):
        return _numbered(groups, int(name))
    for group in groups:
        group.checked()
    known = [names[0] for names in aliases]
    if all(re.fullmatch(r"column \d+", known_name) for known_name in known):
        mend = f"No row of names fits the {len(known)} columns, so give a number from 1."
    else:
        mend = suggest(name, known, "signals")
    raise Unreadable(f"There is no signal '{clip(name)}'. {mend}")


def _numbered(groups: Sequence[Group], number: int | None) -> Signal:
    group = _only(groups)
    count = len(group.signals)
    if number is not None:
        if not 1 <= number <= count:
            raise Unreadable(f"There is no column {number}{_inside(group)}. Give a number from 1 to {count}.")
        return group.signals[number - 1]
    signals = [signal for signal in group.signals if signal.numeric] or group.signals
    if len(signals) == 1:
        return signals[0]
    if group.shape is not None:
        mend = f"Give `variable: {group.name}`, and a `column` from 1 to {count}."
    else:
        mend = f"Choose one with `column`: {clip(', '.join(signal.name for signal in signals), 200)}."
    raise Unreadable(f"There are {len(signals)} signals{_inside(group)}. {mend}")


def _only(groups: Sequence[Group]) -> Group:
    if len(groups) > 1:
        names = clip(", ".join(group.name for group in groups), 200)
        raise Unreadable(f"The file has {len(groups)} variables, sheets or groups. Name one of them: {names}.")
    return groups[0].checked()


def _inside(group: Group) -> str:
    return f" in '{clip(group.name)}'" if group.name else ""


def _refuse_infinite(values: Array, name: str) -> None:
    if np.isinf(values).any():
        row = np.argwhere(np.isinf(values))[0, 0] + 1
        raise Unreadable(f"Row {row} of '{clip(name)}' is infinite. Correct it, or make it NaN if it is missing.")
