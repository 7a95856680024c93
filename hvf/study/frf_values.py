"""The numbers of one measured FRF: complex, or in two parts, with the frequencies and coherence that go with them."""

import re
from dataclasses import dataclass, replace

import numpy as np

from hvf import data
from hvf.arrays import Array
from hvf.errors import clip
from hvf.language.units import Unit, in_usual_case, parse_unit
from hvf.study.columns import column_of, numbers, stated_unit
from hvf.study.conditioning import frequency
from hvf.study.context import Context
from hvf.study.nodes import DIALECT_KEYS, Node
from hvf.study.signals import scale_of
from hvf.study.specs import ColumnSpec

FILE_KEYS = ("file", "variable", *DIALECT_KEYS)
FORMS: tuple[tuple[str, ...], ...] = (("column",), ("real", "imag"), ("size", "phase"))
ANGLES = {"deg": np.pi / 180, "degree": np.pi / 180, "degrees": np.pi / 180, "°": np.pi / 180, "rad": 1.0}
_ENDS_IN_DB = re.compile(r"(?:^|[\W_])db$", re.IGNORECASE)
"""As level_dB. The table of units has no dB, so the file's reader does not see one there."""


@dataclass(frozen=True, eq=False)
class FrfValues:
    """Per row of the file: ``frequencies`` in Hz, complex ``values`` in SI units with NaN for a gap, the coherence."""

    frequencies: Array
    values: Array
    unit: Unit | None
    coherence: Array | None


def read_frf_values(context: Context, node: Node, frf: Node, record: Node) -> FrfValues:
    """``node`` is an output with its ``record``'s defaults."""
    column = _complex_column(context, node)
    factor, unit = scale_of(context, node, column)
    if unit:
        context.units[node] = unit
    elif column.unit:
        context.unknown_units[node] = column.unit
    values = factor * (column.values.conj() if node["conjugate"].value else column.values)
    frequencies = _frequencies(context, frf, record if record["file"] else node, column)
    coherence = _part(context, node, node["coherence"]).values if node["coherence"] else None
    for key, other in ((frf["frequencies"], frequencies), (node["coherence"], coherence)):
        if other is not None and len(other) != len(values):
            cause = f"There are {len(other):,} of these, for {len(values):,} values of the FRF."
            raise context.refuse(key, f"{cause} Give one for each.")
    return FrfValues(frequencies, values, unit, coherence)


def _part(context: Context, owner: Node, node: Node) -> data.Column:
    """A column of the owner's file, a list, or a mapping that says where the numbers are."""
    if node.entries:
        context.spec(node, ColumnSpec)
        inherited = {} if node["file"] else {key: owner[key] for key in FILE_KEYS if owner[key]}
        owner = node.holding(inherited | node.entries)
        node = node["values"] or node["column"]
    if node.is_scalar:
        return column_of(context, owner, node)
    values = numbers(context, node)
    if values.ndim != 1:
        raise context.refuse(node, "Give one flat list of numbers.")
    return data.Column("values", values)


def _complex_column(context: Context, node: Node) -> data.Column:
    given = [form for form in FORMS if any(node[key] for key in form)] or [FORMS[0]]
    if len(given) > 1 or (given[0] != FORMS[0] and not all(node[key] for key in given[0])):
        raise context.refuse(
            node, "Give an FRF as one complex `column`, as `real` and `imag`, or as `size` and `phase`."
        )
    if given[0] == FORMS[0]:
        column = column_of(context, node, node["column"], keep_complex=True)
        if not np.iscomplexobj(column.values):
            cause = f"'{clip(column.name)}' is real, and an FRF is complex."
            raise context.refuse(node["column"] or node, f"{cause} Give `real` and `imag`, or `size` and `phase`.")
        return column
    first, second = (_part(context, node, node[key]) for key in given[0])
    if len(first.values) != len(second.values):
        raise context.refuse(node, f"`{given[0][0]}` and `{given[0][1]}` differ in length. Give both for each line.")
    if node["size"]:
        size = _size(context, node, first)
        return replace(size, values=size.values * np.exp(1j * _phase(context, node["phase"], second)))
    for key in (node["real"]["unit"], node["imag"]["unit"]):
        if key:
            raise context.refuse(key, "Both parts have one unit. Give it beside `real` and `imag`, as `unit`.")
    if first.unit and second.unit and first.unit != second.unit:
        cause = f"The file has the real part in {clip(first.unit)}, and the imaginary part in {clip(second.unit)}."
        raise context.refuse(node["imag"], f"{cause} Check the columns.")
    return replace(first, values=first.values + 1j * second.values, unit=first.unit or second.unit)


def _size(context: Context, node: Node, column: data.Column) -> data.Column:
    stated = node["size"]["unit"]
    if stated and stated.text.lower() != "db":
        raise context.refuse(stated, "Only dB goes here. Give the FRF's own unit beside `size`, as `unit`.")
    in_file = (column.unit or column.possible_unit or "").lower()
    if stated or in_file.startswith("db") or (not in_file and _ENDS_IN_DB.search(column.name)):
        if in_file.startswith("db") and in_file != "db" and not node["unit"]:
            fix = "Give the unit that 0 dB stands for as `unit`, and any factor as `scale`."
            raise context.refuse(node, f"The file has this in '{clip(column.unit or in_file)}'. {fix}")
        return replace(column, values=10 ** (column.values / 20), unit=None, possible_unit=None)
    if (column.values < 0).any():
        fix = "If it is in decibels, write `size: {column: NAME, unit: dB}`."
        raise context.refuse(node["size"], f"A size cannot be under 0, and this is. {fix}")
    return column


def _phase(context: Context, node: Node, column: data.Column) -> Array:
    """In radians."""
    stated = ANGLES.get(node["unit"].text.lower())
    in_file = ANGLES.get((column.unit or column.possible_unit or "").lower())
    if stated and in_file and stated != in_file:
        raise context.refuse(node["unit"], "The file gives this phase another unit. Remove this, or fix its heading.")
    factor = stated if node["unit"] else in_file
    if not factor:
        fix = "Write `phase: {column: NAME, unit: deg}`, or rad."
        raise context.refuse(node["unit"] or node, f"Is this phase in degrees or in radians? {fix}")
    return column.values * factor


def _frequencies(context: Context, frf: Node, owner: Node, column: data.Column) -> Array:
    if frf["frequencies"]:
        return listed_frequencies(context, frf["frequencies"], owner)
    if frf["step"]:
        return frequency_step(context, frf["step"]) * np.arange(len(column.values))
    if column.abscissa is None:
        fix = "Give `frequencies`, as a column or a list; or `step`, if the rows are evenly spaced from 0 Hz."
        raise context.refuse(frf, f"The file does not say at which frequencies the FRF is. {fix}")
    try:
        unit = parse_unit(in_usual_case(column.abscissa.unit or "Hz"))
    except ValueError:
        unit = None
    if unit is None or unit.angular is None:
        cause = f"The file has '{clip(column.name)}' over {clip(column.abscissa.unit or '')}, which is no frequency."
        raise context.refuse(frf, f"{cause} Choose an FRF, or give `frequencies`.")
    return column.abscissa.values * unit.to_hertz


def listed_frequencies(context: Context, node: Node, owner: Node) -> Array:
    """In Hz, which is also what they are taken to be in if nothing says."""
    column = _part(context, owner, node)
    in_file = stated_unit(context, node["unit"], column)
    unit = context.unit(node["unit"]) if node["unit"] else in_file
    if unit and unit.angular is None:
        raise context.refuse(node["unit"] or node, f"Frequencies cannot be in {unit.text}. Give `unit`: Hz or rad/s.")
    if unit and in_file and not np.isclose(unit.to_hertz, in_file.to_hertz):
        raise context.refuse(node["unit"], f"The file says these are in {in_file.text}. Remove `unit`.")
    return column.values * (unit.to_hertz if unit else 1.0)


def frequency_step(context: Context, node: Node) -> float:
    step = frequency(context, node)
    if step <= 0:
        raise context.refuse(node, "The step between lines must be above 0. Check it.")
    return step
