"""Functions (datasets 58 and 58b), by pyuff: time histories, spectra and FRFs."""

import math
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hvf.data.contents import Abscissa, Column, Group, Signal
from hvf.data.files import DataFile, Unreadable, library
from hvf.data.fortran import check_count
from hvf.data.headings import seconds_in
from hvf.data.uff.datasets import MARK, Dataset, datasets_of
from hvf.data.uff.modes import modes_in
from hvf.data.uff.units import UnitSystem, disagree, system_of
from hvf.data.variables import Variable, groups_of
from hvf.language.units import parse_unit

_TIME_RESPONSE = 1
_TIME_AXIS, _FREQUENCY_AXIS = 17, 18


@dataclass(frozen=True)
class _Function:
    """``fields`` are as pyuff names them, and ``system`` is that of the last dataset 164 above."""

    name: str
    fields: dict[str, Any]
    system: UnitSystem | None

    @property
    def is_timed(self) -> bool:
        return self.fields["func_type"] == _TIME_RESPONSE or self.fields["abscissa_spec_data_type"] == _TIME_AXIS

    @property
    def axis_unit(self) -> str | None:
        label = _label(self.fields["abscissa_axis_units_lab"])
        if label:
            return label
        if self.is_timed:
            return "s"
        return "Hz" if self.fields["abscissa_spec_data_type"] == _FREQUENCY_AXIS else None

    @property
    def dt(self) -> float | None:
        step = self.fields["abscissa_inc"] * self._seconds
        return step if self.is_timed and self.fields["abscissa_spacing"] and 0 < step < math.inf else None

    @property
    def first_time(self) -> float:
        return self.fields["abscissa_min"] * self._seconds

    @property
    def abscissa(self) -> Abscissa:
        step = self.fields["abscissa_inc"] if self.fields["abscissa_spacing"] else None
        return Abscissa(self.fields["x"][: self.fields["num_pts"]], self.axis_unit, step)

    @property
    def _seconds(self) -> float:
        return seconds_in(self.axis_unit or "")


def groups(file: DataFile) -> list[Group]:
    datasets = datasets_of(file)
    functions = _functions(datasets)
    if not functions:
        modes = modes_in(datasets)
        if modes is None:
            raise Unreadable("This universal file has no functions or modes. Export them as dataset 58, 55 or 2414.")
        return groups_of([Variable.of("frequencies", modes.frequencies), Variable.of("nodes", modes.nodes)])
    earliest = min((function.first_time for function in functions if function.dt), default=0.0)
    signals = [Signal(function.name, partial(_column, function, earliest)) for function in functions]
    for function in functions:
        axis = function.abscissa
        if axis.step is None:
            signals.append(Signal.of(Column(f"{function.name} abscissa", axis.values, axis.unit)))
    return [Group("", signals)]


def _functions(datasets: list[Dataset]) -> list[_Function]:
    found: list[_Function] = []
    system = None
    for dataset in datasets:
        if dataset.kind == 164:
            system = system_of(dataset)
        elif dataset.kind == 58:
            fields = _fields(dataset)
            found.append(_Function(_label(fields["id1"]) or f"function {len(found) + 1}", fields, system))
    return found


def _fields(dataset: Dataset) -> dict[str, Any]:
    """pyuff reads only files, in UTF-8, whose marks are padded to 80 columns or not at all."""
    pyuff = library("pyuff", "uff")
    text = "\n".join([MARK, *dataset.lines[dataset.start - 1 : dataset.end], ""])
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "function.uff")
        copy.write_bytes(text.encode() + dataset.payload + f"{MARK}\n".encode())
        return pyuff.UFF(str(copy)).read_sets(0)


def _column(function: _Function, earliest: float) -> Column:
    values, count = function.fields["data"], function.fields["num_pts"]
    if 0 < len(values) - count < 6 and not values[count:].any():
        values = values[:count]  # Some programs fill the last line with zeros.
    check_count(len(values), count, None)
    start = round(function.first_time - earliest, 12) if function.dt else 0.0
    column = Column(function.name, np.array(values), dt=function.dt, start=start, abscissa=function.abscissa)
    label = _label(function.fields["ordinate_axis_units_lab"])
    stated = function.system.unit_of(function.fields["ordinate_spec_data_type"]) if function.system else None
    if label and stated and disagree(label, stated):
        # Programs differ on which of the two the numbers follow.
        rival = label if parse_unit(label).factor != 1 else stated
        return replace(column, possible_unit=rival, note=f"labelled {label}, but the file's units are {stated}")
    return replace(column, unit=_over(label or stated, function))


def _over(unit: str | None, function: _Function) -> str | None:
    """A ratio, such as an FRF, is per unit of its reference."""
    data_type = function.fields["orddenom_spec_data_type"]
    below = _label(function.fields["orddenom_axis_units_lab"])
    if function.is_timed or not unit or not (below or data_type):
        return unit
    below = below or (function.system.unit_of(data_type) if function.system else None)
    return f"({unit})/({below})" if below else None


def _label(text: str) -> str | None:
    return None if text.strip().upper() in ("", "NONE") else text.strip()
