"""Where a study's numbers come from: a list in it, or a column of a file with the unit that the file gives."""

import numpy as np

from hvf import data
from hvf.arrays import Array
from hvf.errors import clip
from hvf.language.units import DURATION, AmbiguousUnit, Unit, in_usual_case, parse_unit
from hvf.study.context import Context
from hvf.study.nodes import DIALECT_KEYS, Node


def numbers(context: Context, node: Node) -> Array:
    """A list in the study, or a list of such lists. An empty item is a gap."""
    rows = [numbers(context, item) for item in node if not item.is_scalar]
    if rows and (len(rows) < len(node.value) or len({row.shape for row in rows}) > 1):
        raise context.refuse(node, "Every row must be a list of the same length. Check the brackets.")
    for item in () if rows else node:
        if isinstance(item.value, str | bool) and item.text.lower() not in ("nan", "na"):
            raise context.refuse(
                item, f"'{clip(item.text)}' is not a number. Give plain numbers, and any unit in `unit`."
            )
    if not isinstance(node.value, list) or not node.value:
        raise context.refuse(node, "Give a list of numbers, such as [0.1, 0.2].")
    if rows:
        return np.array(rows)
    return np.array([np.nan if isinstance(item.value, str) else item.value for item in node], dtype=float)


def source_of(context: Context, node: Node) -> data.Source:
    if not node["file"]:
        raise context.refuse(node, "There are no data here. Give `file` and `column`, or `values`.")
    with context.about_file(node["file"]):
        return context.once(data.read, context.path(node["file"]), dialect_of(context, node))


def dialect_of(context: Context, node: Node) -> data.Dialect:
    """What the keys beside `file` say of how it is written."""
    stated = {key: node[key].text for key in DIALECT_KEYS if node[key]}
    for key, text in stated.items():
        try:
            data.Dialect(**{key: text})
        except ValueError as error:
            raise context.refuse(node[key], str(error)) from None
    return data.Dialect(**stated)


def column_of(context: Context, node: Node, selector: Node, keep_complex: bool = False) -> data.Column:
    if not selector.is_scalar:
        raise context.refuse(selector, "Give a column's name, or its number from 1.")
    source = source_of(context, node)
    chosen, variable = _name_or_number(selector), node["variable"].text or None
    key = "column", id(source), chosen, variable, keep_complex  # many records may each take a few rows of it
    if key not in context.cache:
        with context.about_file(selector or node):
            read = source.complex_column if keep_complex else source.column
            context.cache[key] = read(chosen, variable)
    return context.cache[key]


def time_columns(context: Context, node: Node) -> list[data.Column]:
    """The file's own that may go with the signal in `column`."""
    source = source_of(context, node)
    with context.about_file(node["column"] or node):
        return source.times_for(source.group_of(_name_or_number(node["column"]), node["variable"].text or None))


def _name_or_number(selector: Node) -> str | int | None:
    return selector.value if type(selector.value) is int or not selector else selector.text


def chosen_rows(context: Context, node: Node, count: int) -> slice:
    if not node["rows"]:
        return slice(0, count)
    first, last = (int(float(item.value)) for item in node["rows"])
    if not first <= last <= count:
        raise context.refuse(node["rows"], f"The data have rows 1 to {count:,}. Give [first, last] within them.")
    return slice(first - 1, last)


def stated_unit(context: Context, node: Node, column: data.Column, is_time: bool = False) -> Unit | None:
    """The unit that the file gives, if we know it. ``node`` is where the study gives one, which settles any doubt.

    Headings put all sorts of things in brackets, so an unknown word is only warned of, unless it must be a unit.
    """
    if is_time and not node:
        column = data.as_time(column)
        if column.possible_unit and not column.unit:
            cause = f"The file's column '{clip(column.name)}' may not be in seconds."
            raise context.refuse(node, f"{cause} Give `time_unit`, such as s, min or day.")
    if not column.unit:
        return _possible_unit(context, node, column) if column.possible_unit and not node else None
    try:
        return parse_unit(in_usual_case(column.unit))
    except ValueError as error:
        if node:
            return None
        key = "`time_unit`" if is_time else "`unit`"
        if is_time or isinstance(error, AmbiguousUnit):
            raise context.refuse(node, f"The file's column '{clip(column.name)}': {error} Give {key}.") from None
        message = f"the file's unit '{column.unit}' is not known, so the numbers are used as they are. Give {key}."
        context.warn(node, "unit_unknown", message)
        return None


def _possible_unit(context: Context, node: Node, column: data.Column) -> Unit | None:
    """The end of a heading such as floor_g may be a unit or a subscript. Where that matters, the study must say."""
    assert column.possible_unit is not None
    try:
        unit = parse_unit(in_usual_case(column.possible_unit))
    except ValueError:
        unit = None
    if unit and (unit.dimension == DURATION or not unit.is_scaled):
        return None
    cause = f"The file's column '{clip(column.name)}' may or may not be in {clip(column.possible_unit)}."
    raise context.refuse(node, f"{cause} Give `unit`: the one that it is in, or 1 for a pure number.")
