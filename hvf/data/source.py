"""An opened file, as a study sees it: columns and tables by name or number."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hvf.arrays import Array
from hvf.data import choosing
from hvf.data.contents import Column, Group, Signal
from hvf.data.files import Unreadable, reading
from hvf.data.headings import read_ending, read_heading
from hvf.errors import InputError, clip

TIME_NAMES = ("t", "time")


@dataclass(frozen=True)
class Source:
    path: Path
    format: str
    groups: Sequence[Group]

    @property
    def columns(self) -> list[Column]:
        """Every real signal that can be read. ``load`` says what is wrong with each of the others."""
        return self._readable(signal for group in self.groups for signal in group.signals)

    def times_for(self, group: Group) -> list[Column]:
        """The columns called t or time that may be a group's: a sheet's own, but for a variable any in the file."""
        groups = [group] if group.shape is None else self.groups
        signals = (signal for each in groups for signal in each.signals)
        return self._readable(signal for signal in signals if split_unit(signal.name)[0].lower() in TIME_NAMES)

    def group_of(self, selector: str | int | None, variable: str | None = None) -> Group:
        """The sheet, group or variable that holds a `column`."""
        with reading(self.path):
            return choosing.located(self.groups, selector, variable).group

    def _readable(self, signals: Iterable[Signal]) -> list[Column]:
        found = []
        for signal in (signal for signal in signals if signal.numeric):
            try:
                column = self.load(signal)
            except InputError:
                continue
            if not np.iscomplexobj(column.values):
                found.append(column)
        return found

    def column(self, selector: str | int | None, variable: str | None = None) -> Column:
        """The real signal with this name or number from 1, in the matrix, sheet or group ``variable`` if given."""
        column = self.complex_column(selector, variable)
        with reading(self.path):
            return replace(column, values=_real(column.values, column.name))

    def labels(self, selector: str | int, variable: str | None = None) -> list[str]:
        """A column's cells as text, whether they are words or numbers. A missing one is empty."""
        with reading(self.path):
            cells = choosing.located(self.groups, selector, variable).signal.cells
        if cells is not None:
            return [cell.strip() for cell in cells.split("\n")]
        return ["" if np.isnan(value) else f"{value:.15g}" for value in self.column(selector, variable).values]

    def complex_column(self, selector: str | int | None, variable: str | None = None) -> Column:
        """As ``column``, but the values keep any imaginary part. A real signal stays real, so that callers can tell."""
        with reading(self.path):
            signal = choosing.located(self.groups, selector, variable).signal
        return self.load(signal)

    def table(self, selector: str | None) -> Array:
        """A variable as it was saved, or the numeric columns of a text file or sheet, as real ``[rows, columns]``."""
        values = self.complex_table(selector)
        with reading(self.path):
            return _real(values, selector or self.groups[0].name or self.path.name)

    def complex_table(self, selector: str | None) -> Array:
        """As ``table``, but the values keep any imaginary part."""
        with reading(self.path):
            group = choosing.group_named(self.groups, selector)
            if group.block:
                block = group.block()
                _refuse_infinite(block, group.name)
                return block
            columns = [self.load(signal).values for signal in group.signals if signal.numeric]
            if len({len(values) for values in columns}) != 1:
                raise Unreadable("The signals differ in length, so they are not one table. Choose single columns.")
            return np.column_stack(columns)

    def load(self, signal: Signal) -> Column:
        """The signal as it is stored, real or complex, with the unit that its name ends in if it has no other."""
        with reading(self.path):
            column = signal.load()
            _refuse_infinite(column.values, column.name)
        if column.unit or column.possible_unit:
            return column
        heading = read_ending(column.name)
        return replace(column, unit=heading.unit, possible_unit=heading.possible_unit)


def split_unit(name: str) -> tuple[str, str | None]:
    """A heading as its stem and the unit that it surely states."""
    heading = read_heading(name)
    return heading.stem, heading.unit


def _real(values: Array, name: str) -> Array:
    if np.iscomplexobj(values) and np.nan_to_num(values.imag).any():
        cause = (
            f"'{clip(name)}' is complex, as an FRF, a spectrum or a complex mode shape is, and real values are needed."
        )
        raise Unreadable(f"{cause} Give a time history, or real normal modes with their signs.")
    return values.real


def _refuse_infinite(values: Array, name: str) -> None:
    if np.isinf(values).any():
        row = np.argwhere(np.isinf(values))[0, 0] + 1
        raise Unreadable(f"Row {row} of '{clip(name)}' is infinite. Correct it, or make it NaN if it is missing.")
