"""The measured shapes of a record of modes."""

import re

import numpy as np

from hvf import data
from hvf.arrays import Array
from hvf.errors import clip, suggest
from hvf.study.columns import chosen_rows, column_of, dialect_of, numbers, source_of
from hvf.study.context import Context
from hvf.study.nodes import Node

LEAST_REAL = 0.9
"""A complex shape whose nearest real one holds under this share of its squared length is not that of a normal mode."""
_DIRECTIONS = ("x", "y", "z", "rx", "ry", "rz")
_POINT = re.compile(r"(\d{1,12})\s*:?\s*([-+]?)(r?[xyz])", re.IGNORECASE)


def is_universal(context: Context, node: Node) -> bool:
    return bool(node["file"]) and not node["values"] and source_of(context, node).format == "UFF"


def universal(context: Context, node: Node) -> data.Modes:
    with context.about_file(node["file"]):
        return context.once(data.read_complex_modes, context.path(node["file"]), dialect_of(context, node))


def chosen_shapes(
    context: Context, node: Node, sensors: int, read: tuple[int, Array], kept: Array
) -> tuple[Array, tuple[int, Array]]:
    """``[modes, sensors]`` with NaN for a missing sensor, and where its entries lie in the whole table.

    ``read`` is (all modes, those in `rows`).
    """
    table, (total, rows) = _whole_table(context, node), read
    index = np.arange(table.size).reshape(table.shape)[chosen_rows(context, node, len(table))]
    if index.shape[0] != sensors or index.shape[1] not in (total, len(rows)):
        found = f"The shapes are {index.shape[0]} × {index.shape[1]}, for {sensors} sensors and {len(rows)} modes."
        turned = " This table is the other way round." if index.shape == (len(rows), sensors) else ""
        raise context.refuse(node, f"{found} Give a row per sensor and a column per mode.{turned}")
    index = index[:, rows[kept] if index.shape[1] == total else kept]
    scale = context.constant(node["scale"])[0] if node["scale"] else 1.0
    shapes = table.ravel()[index.T] * scale * (context.unit(node["unit"]).factor if node["unit"] else 1.0)
    for number, shape in zip(kept + 1, shapes, strict=True):
        if np.isfinite(shape).sum() < min(2, sensors):
            fix = "Give it a record of its own, with `numbers` and no shapes."
            raise context.refuse(node, f"Mode {number} has a value at under two sensors, which is no shape. {fix}")
        if not np.nan_to_num(shape).any():
            raise context.refuse(node, f"Mode {number} is 0 at every sensor. Leave it out, with `keep`.")
    if np.iscomplexobj(shapes):
        shapes = _nearest_real(context, node, shapes, kept + 1)
    return np.ascontiguousarray(shapes), (table.size, index.ravel())


def _nearest_real(context: Context, node: Node, shapes: Array, mode_numbers: Array) -> Array:
    """Each is turned in the complex plane until its real part is longest. Its phase is as arbitrary as its scale."""
    turned = shapes * np.exp(-0.5j * np.angle(np.nansum(shapes**2, axis=1, keepdims=True)))
    shares = np.nansum(turned.real**2, axis=1) / np.nansum(np.abs(turned) ** 2, axis=1)
    if shares.min() < LEAST_REAL:
        cause = f"mode {mode_numbers[shares.argmin()]} is only {shares.min():.0%} real, and its real part is compared"
        fix = "Close modes or a strong damper do that: leave it out with `keep`, or fit the FRFs."
        context.warn(node, "shape_complex", f"{cause} with the model's undamped shape. {fix}")
    return np.where(np.isnan(shapes), np.nan, turned.real)


def _whole_table(context: Context, node: Node) -> Array:
    table = _table(context, node)
    if not node["imag"]:
        return table
    key = "values" if node["values"] else "column"
    keys = {name: child for name, child in node.entries.items() if name not in ("column", "values")}
    if key == "column" and not node["column"]:
        keys.pop("variable", None)
    imaginary = _table(context, node.holding(keys | {key: node["imag"]}))
    if imaginary.shape != table.shape or np.iscomplexobj(table) or np.iscomplexobj(imaginary):
        raise context.refuse(node["imag"], "Give real numbers, one for each entry of the shapes' real parts.")
    return table + 1j * imaginary


def _table(context: Context, node: Node) -> Array:
    if node["values"]:
        values = numbers(context, node["values"])
        return values.reshape(len(values), -1)
    if is_universal(context, node):
        return _at_points(context, node["points"], universal(context, node))
    if node["points"]:
        raise context.refuse(node["points"], "Only a universal file has `points`. Choose sensors with `rows`.")
    source, column = source_of(context, node), node["column"]
    if not column or (not node["variable"] and column.text in [group.name for group in source.groups if group.block]):
        with context.about_file(column or node):
            return source.complex_table(column.text or node["variable"].text or None)
    columns = [column_of(context, node, item, keep_complex=True).values for item in list(column) or [column]]
    if len({len(values) for values in columns}) > 1:
        raise context.refuse(column, "These columns differ in length. Give each a row per sensor.")
    return np.column_stack(columns)


def _at_points(context: Context, points: Node, modes: data.Modes) -> Array:
    nodes, directions = {str(node): k for k, node in enumerate(modes.nodes)}, _DIRECTIONS[: modes.shapes.shape[1]]
    if not list(points):
        example = ", ".join(f"{node}x" for node in list(nodes)[:2])
        raise context.refuse(points, f"Give `points`: each sensor's node and direction in the file, as [{example}].")
    rows = []
    for item in points:
        point = _POINT.fullmatch(item.text.strip())
        if not point or point[3].lower() not in directions:
            message = f"'{clip(item.text)}' is not a node and one of the directions {', '.join(directions)}."
            raise context.refuse(item, f"{message} Write it like 12x or 14-z.")
        if point[1] not in nodes:
            raise context.refuse(item, f"The file has no node {point[1]}. {suggest(point[1], nodes, 'nodes')}")
        rows.append(modes.shapes[nodes[point[1]], directions.index(point[3].lower())] * (-1 if point[2] == "-" else 1))
    return np.array(rows)
