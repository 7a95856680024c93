"""One signal of a record: its samples in SI units and their times, from a file or from the study."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hvf import data
from hvf.arrays import Array
from hvf.errors import Fault
from hvf.language.units import DURATION, PURE, Unit, is_weight_of, parse_unit
from hvf.study.columns import chosen_rows, column_of, numbers, stated_unit, time_columns
from hvf.study.context import Context, Refused
from hvf.study.nodes import Node
from hvf.study.sentinels import matching, sentinels
from hvf.study.specs import SignalSpec

PLACES_SHOWN = 8
TYPED = 0.01
"""A factor or a step that someone typed, such as 9.8 for g, is within this share of the exact one."""
SAME_STEP = 1e-3
"""The share by which a stated step may differ from that in a file's header, which may be rounded."""
USUAL_TIME_UNITS = (1, 1e-3, 1e-6, 60, 3600)
"""In seconds: what a time column that states no unit may be in."""


@dataclass(frozen=True, eq=False)
class Samples:
    """``node`` has the signal's keys with its record's defaults. ``time`` is None where there are only rows.

    They start at ``first_row``, from 0, of the column called ``heading``. ``clocked`` says that the times are from a
    clock, and count from the file's first row. ``note`` is what the file's reader has to say of them.
    ``time_unit`` is what the times were written in, and ``factor`` what the values were multiplied by.
    """

    node: Node
    values: Array
    time: Array | None = None
    unit: Unit | None = None
    path: Path | None = None
    heading: str = ""
    first_row: int = 0
    lines: Array | None = None
    clocked: bool = False
    note: str = ""
    time_unit: Unit | None = None
    factor: float = 1.0

    def at(self, row: int, message: str) -> Fault:
        """A fault in one sample, at its line of the data file if that is known."""
        if self.lines is not None:
            return Fault(message, str(self.path), int(self.lines[row]), self.node.key)
        return self.node.fault(f"Sample {self.first_row + row + 1}: {message}")

    def refuse(self, context: Context, row: int, message: str) -> Refused:
        context.faults.include(self.at(int(row), message))
        return Refused()

    def places(self, rows: Array) -> str:
        """Such as "lines 7, 12"."""
        places = self.first_row + rows + 1 if self.lines is None else self.lines[rows]
        listed = ", ".join(map(str, places[:PLACES_SHOWN]))
        more = f" and {len(rows) - PLACES_SHOWN:,} more" if len(rows) > PLACES_SHOWN else ""
        return f"{'sample' if self.lines is None else 'line'}{'s' * (len(rows) > 1)} {listed}{more}"

    def cut(self, part: slice) -> "Samples":
        time = None if self.time is None else self.time[part]
        lines = None if self.lines is None else self.lines[part]
        first_row = self.first_row + (part.start or 0)
        return replace(self, values=self.values[part], time=time, lines=lines, first_row=first_row)


def with_defaults(context: Context, node: Node, defaults: dict[str, Node]) -> Node:
    if not isinstance(node.value, dict):
        raise context.refuse(node, "Give a signal, such as {file: test.csv, time: t, column: x} or {values: [1, 2]}.")
    context.spec(node, SignalSpec)
    own = {key: child for key, child in node.entries.items() if child}
    if "time" in own and "dt" in own:
        raise context.refuse(node["dt"], "Both `time` and `dt` are given. Keep one.")
    overridden = set()
    if "dt" in own:
        overridden = {"time", "time_unit"}
    elif "time" in own:
        overridden = {"dt"}
    return node.holding({key: child for key, child in defaults.items() if key not in overridden} | own)


def read_samples(context: Context, node: Node) -> Samples:
    column = _column(context, node)
    path = None if node["values"] else context.path(node["file"])
    factor, unit = scale_of(context, node, column)
    if unit:
        context.units[node] = unit
    elif column.unit:
        context.unknown_units[node] = column.unit
    rows = chosen_rows(context, node, len(column.values))
    samples = Samples(node, column.values, None, unit, path, column.name, lines=column.lines, note=column.note or "")
    samples = _without_codes(context, samples.cut(rows))
    samples = replace(samples, values=samples.values * factor, time=_time(context, node, column, rows))
    time_unit = context.unit(node["time_unit"]) if node["time_unit"] else context.units.get(node["time"])
    samples = replace(samples, time_unit=time_unit, factor=factor)
    if path and node["time"] and node["time"].is_scalar and not column.dt:
        samples = replace(samples, clocked=column_of(context, node, node["time"]).clock)
    present = np.flatnonzero(~np.isnan(samples.values))
    if not present.size:
        raise context.refuse(node, "This signal has no numbers. Check `column` and `rows`.")
    if samples.time is None:
        return samples
    if np.isnan(samples.time[present[-1] + 1 :]).all():
        samples = samples.cut(slice(present[-1] + 1))  # a column that is shorter than its neighbours
    _check_time_order(context, samples)
    return samples


def _column(context: Context, node: Node) -> data.Column:
    if not node["values"]:
        return column_of(context, node, node["column"])
    if node["column"]:
        raise context.refuse(node["column"], "Both `values` and `column` are given. Keep one.")
    values = numbers(context, node["values"])
    if values.ndim != 1:
        raise context.refuse(node["values"], "Give one flat list of numbers.")
    return data.Column("values", values)


def _without_codes(context: Context, samples: Samples) -> Samples:
    """The codes in `missing` become gaps, and one that it does not list is refused. The values are the file's own."""
    key = samples.node["missing"]
    if key.value == [] or samples.node["values"].is_made_up:
        return samples
    listed = numbers(context, key.holding([key]) if key.is_scalar else key).ravel() if key else np.empty(0)
    values = np.where(matching(samples.values, listed), np.nan, samples.values)
    rows = np.flatnonzero(sentinels(values))
    if not rows.size:
        return replace(samples, values=values)
    found = [f"{code:.10g}" for code in np.unique(values[rows])[:PLACES_SHOWN]]
    codes = ", ".join([*(f"{code:.10g}" for code in listed), *found])
    cause = f"{' or '.join(found)} looks like a logger's code for no reading ({samples.places(rows)})."
    fix = f"Mark it with `missing: [{codes}]` on the signal or its record. If it was measured, write `missing: []`."
    raise samples.refuse(context, rows[0], f"{cause} {fix}")


def _same(one: float, other: float, tolerance: float = 1e-6) -> bool:
    return abs(one - other) <= tolerance * abs(other)


def scale_of(context: Context, node: Node, column: data.Column) -> tuple[float, Unit | None]:
    """The factor to SI, and the unit. The study's `unit` is that of the scaled numbers."""
    scale, per = context.constant(node["scale"]) if node["scale"] else (1.0, None)
    if not scale:
        raise context.refuse(node["scale"], "A scale of 0 wipes the signal out. Give the real factor.")
    stated = stated_unit(context, node["unit"], column)
    unit = context.unit(node["unit"]) if node["unit"] else stated
    if stated and unit and not _agree(unit, stated):
        converts = stated.dimension != unit.dimension or _same(abs(scale) * unit.factor, stated.factor, TYPED)
        if not (node["scale"] and converts and not per):
            cause = f"The file says '{column.name}' is in {stated.text}, not {unit.text}."
            raise context.refuse(node["unit"], f"{cause} Remove `unit`, as hvf converts; or fix the file's heading.")
    if stated and not node["unit"] and not per and stated.is_scaled and _same(abs(scale), stated.factor, TYPED):
        cause = f"The file says '{column.name}' is in {stated.text}, and hvf converts that itself"
        fix = f"Remove `scale`; or, if it is a calibration, add `unit: {stated.text}`."
        raise context.refuse(node["scale"], f"{cause}, so this would convert it twice. {fix}")
    if not per or per.dimension == PURE:
        return scale * (unit.factor if unit else 1.0), unit
    if not unit:
        raise context.refuse(node["scale"], f"A scale in {per.text} needs the unit of the numbers too. Give `unit`.")
    return scale * unit.factor, _calibrated(unit, per)


def _agree(unit: Unit, stated: Unit) -> bool:
    """A load is often headed lb or kg, for lbf or kgf."""
    return (unit.dimension == stated.dimension and _same(unit.factor, stated.factor)) or is_weight_of(unit, stated)


def _calibrated(unit: Unit, per: Unit) -> Unit:
    """Volts times kN/V are shown in kN."""
    dimension = unit.dimension * per.dimension
    try:
        above = parse_unit(per.text.rpartition("/")[0])
    except ValueError:
        above = None
    return above if above and above.dimension == dimension else Unit(str(dimension), 1.0, dimension)


def _time(context: Context, node: Node, column: data.Column, rows: slice) -> Array | None:
    count = rows.stop - rows.start
    is_records_default = not node["time"].key.startswith(node.key)
    if node["time"] and not (column.dt and is_records_default):
        time = _listed_time(context, node, len(column.values), rows)
        step = float(np.nanmedian(np.diff(time))) if column.dt and count > 1 else None
    else:
        step = context.constant(node["dt"], DURATION)[0] if node["dt"] else column.dt
        if step is None:
            return None
        if step <= 0:
            raise context.refuse(node["dt"], "The time between samples must be above 0. Check it.")
        time = column.start + np.arange(count) * step
        if node["dt"] and not node["values"]:
            _check_against_time_column(context, node, step, rows)
    if column.dt and step and not _same(step, column.dt, SAME_STEP):
        cause = f"The file says its samples are {column.dt:g} s apart, not {step:g} s."
        raise context.refuse(node["dt"] or node["time"], f"{cause} Remove this, or fix the file's header.")
    return time


def _listed_time(context: Context, node: Node, count: int, rows: slice) -> Array:
    listed = not node["time"].is_scalar
    column = data.Column("time", numbers(context, node["time"])) if listed else column_of(context, node, node["time"])
    if column.values.shape != (count,):
        message = f"There are {column.values.size:,} times for {count:,} values. Give one each."
        raise context.refuse(node["time"], message)
    stated = stated_unit(context, node["time_unit"], column, is_time=True)
    unit = context.unit(node["time_unit"]) if node["time_unit"] else stated
    if unit and unit.dimension != DURATION:
        message = f"'{column.name}' is in {unit.text}, which is no time. Check `time` and `time_unit`."
        raise context.refuse(node["time_unit"] or node["time"], message)
    if stated and unit and not _same(stated.factor, unit.factor):
        raise context.refuse(node["time_unit"], f"The file says its time is in {stated.text}. Remove `time_unit`.")
    if unit:
        context.units[node["time"]] = unit
    return column.values[rows] * (unit.factor if unit else 1.0)


def _check_against_time_column(context: Context, node: Node, step: float, rows: slice) -> None:
    for column in time_columns(context, node):
        spacing = np.diff(column.values[rows])
        if not spacing.size or not (spacing > 0).all():
            continue
        stated = stated_unit(context, node["dt"], column)
        factors = (stated.factor,) if stated else USUAL_TIME_UNITS
        if not any(_same(step, spacing.mean() * factor, TYPED) for factor in factors):
            cause = f"The file's column '{column.name}' steps by {spacing.mean():g}, which is not this `dt`."
            raise context.refuse(node["dt"], f"{cause} Write `time: {column.name}` instead, or fix the file.")


def _check_time_order(context: Context, samples: Samples) -> None:
    assert samples.time is not None
    known = np.isfinite(samples.time)
    if not known.all():
        message = "The time is missing. Fill it in; or, if the samples are evenly spaced, give `dt` instead."
        raise samples.refuse(context, int(known.argmin()), message)
    backwards = np.flatnonzero(np.diff(samples.time) < 0)
    if backwards.size:
        before, after = samples.time[backwards[0] : backwards[0] + 2]
        cause = f"Time runs backwards, from {before:g} s to {after:g} s."
        fix = "If another run starts here, give each run a record, with `rows`. If these are replicates, sort by time."
        raise samples.refuse(context, backwards[0] + 1, f"{cause} {fix}")
