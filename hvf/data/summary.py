"""All that a file holds, as ``hvf inspect`` shows it. The fields' names are the keys of its JSON."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hvf.data.contents import Abscissa, Column, Group, Signal
from hvf.data.dialect import UNSTATED, Dialect
from hvf.data.files import DataFile, reading
from hvf.data.opening import read
from hvf.data.source import Source
from hvf.data.time_headings import as_time
from hvf.data.uff.datasets import datasets_of
from hvf.data.uff.modes import modes_in
from hvf.data.variables import is_sparse
from hvf.errors import Fault, InputError
from hvf.language.units import DURATION, in_usual_case, parse_unit

MAX_LISTED = 32
"""A variable with more signals than this is shown as a matrix only."""
# Solvers write about 15 digits, so the two triangles may differ in the last few.
_SYMMETRY = 1e-10
EVEN = 0.01
"""Printed times are rounded, so those whose steps differ by no more than this share are evenly spaced."""


@dataclass(frozen=True)
class AbscissaSummary:
    first: float
    last: float
    step: float | None
    unit: str | None


@dataclass(frozen=True)
class SignalSummary:
    """``peak`` is the value of largest size: with its sign if it is real, and its size if it is complex.

    ``dt`` is the step that the file states, or else that of an even time column.
    """

    variable: str | None
    number: int | None
    name: str
    samples: int
    missing: int
    dt: float | None
    unit: str | None
    peak: float | None
    possible_unit: str | None
    start: float
    complex: bool
    abscissa: AbscissaSummary | None
    note: str | None


@dataclass(frozen=True)
class MatrixSummary:
    name: str
    rows: int
    columns: int
    entries: int
    symmetric: bool
    complex: bool


@dataclass(frozen=True)
class ModeSummary:
    mode: int
    frequency: float
    nodes: int
    components: int
    complex: bool


@dataclass(frozen=True)
class ReadingProblem:
    line: int | None
    message: str


@dataclass(frozen=True)
class FileSummary:
    format: str
    signals: list[SignalSummary] = field(default_factory=list)
    matrices: list[MatrixSummary] = field(default_factory=list)
    modes: list[ModeSummary] = field(default_factory=list)
    problems: list[ReadingProblem] = field(default_factory=list)


def summarise(path: Path, dialect: Dialect = UNSTATED) -> FileSummary:
    """What cannot be read is listed under ``problems``. If nothing can be, the faults are raised."""
    source = read(path, dialect)
    summary = FileSummary(source.format)
    faults: list[Fault] = []
    for group in source.groups:
        try:
            with reading(path):
                shape = group.checked().shape or ()
                if len(shape) == 2 and min(shape) > 1:
                    summary.matrices.append(_matrix(group))
        except InputError as error:
            faults += error.faults
            if not group.wrapped_only:
                continue
        listed = _listed(source, group)
        times = source.times_for(group) if listed else []
        for number, signal in listed:
            try:
                summary.signals.append(_signal(group, number, source.load(signal), times))
            except InputError as error:
                faults += error.faults
    if source.format == "UFF":
        try:
            summary.modes.extend(_modes(DataFile(path, dialect)))
        except InputError as error:
            faults += error.faults
    if not (summary.signals or summary.matrices or summary.modes):
        raise InputError(*faults or [Fault("The file holds no numbers. Check that it is the right one.", str(path))])
    summary.problems.extend(ReadingProblem(fault.line, fault.message) for fault in faults)
    return summary


def _listed(source: Source, group: Group) -> list[tuple[int | None, Signal]]:
    """The signals to show, each with the number that chooses it if one does."""
    if group.wrapped_only and group.unwrapped:
        return [(None, group.unwrapped)]
    if group.shape is not None:
        square = len(group.shape) == 2 and group.shape[0] == group.shape[1] > 1
        if square or len(group.signals) > MAX_LISTED or source.format == "UFF":
            return []
        if len(group.signals) == 1:
            return [(None, group.signals[0])]
    return [(number, signal) for number, signal in enumerate(group.signals, 1) if signal.numeric]


def _signal(group: Group, number: int | None, column: Column, times: list[Column]) -> SignalSummary:
    known = column.values[~np.isnan(column.values)]
    is_complex = bool(np.iscomplexobj(known))
    if is_complex:
        known = np.abs(known)
    return SignalSummary(
        variable=None if group.name in ("", column.name) else group.name,
        number=number,
        name=column.name,
        samples=len(column.values),
        missing=len(column.values) - len(known),
        dt=column.dt or _step_beside(column, times),
        unit=column.unit,
        peak=float(known[np.argmax(np.abs(known))]) if len(known) else None,
        possible_unit=column.possible_unit,
        start=column.start,
        complex=is_complex,
        abscissa=None if column.dt else _abscissa(column.abscissa),
        note=column.note,
    )


def _step_beside(column: Column, times: list[Column]) -> float | None:
    """In seconds, if just one of the time columns is as long as this one, and is evenly spaced."""
    matching = [time for time in times if len(time.values) == len(column.values)]
    if len(matching) != 1 or len(column.values) < 2:
        return None
    steps, seconds = np.diff(matching[0].values), _seconds_per_unit(as_time(matching[0]))
    is_even = steps.min() > 0 and np.ptp(steps) <= EVEN * steps.mean()
    return float(steps.mean() * seconds) if is_even and seconds else None


def _seconds_per_unit(time: Column) -> float | None:
    """None if its unit is in doubt, or is no time."""
    if not time.unit:
        return None if time.possible_unit else 1.0
    try:
        unit = parse_unit(in_usual_case(time.unit))
    except ValueError:
        return None
    return unit.factor if unit.dimension == DURATION else None


def _abscissa(axis: Abscissa | None) -> AbscissaSummary | None:
    if axis is None or not np.isfinite(axis.values).all():
        return None
    return AbscissaSummary(float(axis.values[0]), float(axis.values[-1]), axis.step, axis.unit)


def _matrix(group: Group) -> MatrixSummary:
    assert group.stored
    matrix = group.stored()
    if is_sparse(matrix):
        matrix = matrix.tocsr()
    rows, columns = matrix.shape
    symmetric = rows == columns and abs(matrix - matrix.T).max() <= _SYMMETRY * abs(matrix).max()
    entries = int((matrix != 0).sum())
    return MatrixSummary(group.name, rows, columns, entries, bool(symmetric), bool(np.iscomplexobj(matrix)))


def _modes(file: DataFile) -> list[ModeSummary]:
    with reading(file.path):
        modes = modes_in(datasets_of(file))
    if modes is None:
        return []
    nodes, components, _ = modes.shapes.shape
    return [
        ModeSummary(index + 1, float(frequency), nodes, components, bool(modes.shapes[..., index].imag.any()))
        for index, frequency in enumerate(modes.frequencies)
    ]
