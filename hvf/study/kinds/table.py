"""`kind: table`."""

from pathlib import Path
from typing import Literal

import numpy as np

from hvf.arrays import Array
from hvf.data import Column
from hvf.errors import Fault
from hvf.inference.distributions import special
from hvf.inference.priors import Parameter
from hvf.language.units import Dimension
from hvf.models.records import SeriesRecord
from hvf.models.table import Table
from hvf.study.columns import source_of, stated_unit
from hvf.study.context import Context, Refused
from hvf.study.kinds import Built
from hvf.study.nodes import Node
from hvf.study.records import Test
from hvf.study.scope import Scope
from hvf.study.specs import MAX_DRAWS, DialectSpec, Name, key

PRINTED = 1e-5
"""A value that was printed to six digits may lie outside its prior by this share."""
CHANCE_GAP, HARMLESS_GAP = 2.5, 0.02
"""True draws exceed a Kolmogorov distance of the first over √n once in 100,000. The second is always allowed."""


class TableModelSpec(DialectSpec):
    kind: Literal["table"] = key("table")
    file: Name = key("the table: a row per model, with its parameters and predictions")
    variable: Name | None = key("the sheet that holds it", None)


SPEC = TableModelSpec


class Drafting(Context):
    """Reads a study whose tables are yet to be made."""


def prediction_columns(record: SeriesRecord, output: str, several_records: bool) -> list[str]:
    """The name of each sample's column: y, or y_1, y_2, ...; with the record's name first if there are several."""
    name, count = f"{record.name}.{output}" if several_records else output, len(record.times[output])
    return [name] if count == 1 else [f"{name}_{k}" for k in range(1, count + 1)]


def build(scope: Scope, node: Node) -> Built:
    context, names = scope.context, frozenset(scope.dimensions)
    context.spec(node, TableModelSpec)
    if isinstance(context, Drafting):
        return Built(Table({}, {}, {}), None, names)
    parameters = {each.name: each for record in scope.own for each in scope.bind(record, names).parameters}
    draws = {name: _draws(scope, node, parameter) for name, parameter in sorted(parameters.items())}
    outputs: dict[str, dict[str, Array]] = {}

    def read_predictions(test: Test) -> None:
        record = test.record
        assert isinstance(record, SeriesRecord)
        if record.use == "candidate":
            context.faults.add(test.node["use"], "A table of results cannot be run on a new test. Remove this record.")
        if record.use == "holdout" and scope.bind(record.name, names).own:
            context.faults.add(test.node, "A table cannot fit a held-out record's own parameters. Make them shared.")
        for output, measured in test.outputs.items() if record.use != "predict" else ():
            columns = [_column(context, node, name) for name in prediction_columns(record, output, len(scope.own) > 1)]
            factors = [_factor(context, node, column, measured.dimension) for column in columns]
            outputs.setdefault(record.name, {})[output] = np.column_stack([c.values for c in columns]) * factors
        if not parameters and any(len(table) > 1 for table in outputs.get(record.name, {}).values()):
            context.faults.add(node, "The table's rows are draws from priors, but there are none. Give `parameters`.")

    values = {name: parameters[name].transform(z) for name, z in draws.items()}
    return Built(Table(draws, values, outputs), None, names, check=read_predictions)


def _column(context: Context, node: Node, name: str) -> Column:
    source = source_of(context, node)
    with context.about_file(node["file"]):
        return source.column(name, node["variable"].text or None)


def _factor(context: Context, node: Node, column: Column, need: Dimension | None) -> float:
    """A column is in the unit that its heading states, or else in SI units."""
    unit = stated_unit(context, node["unit"], column)
    if unit and need not in (None, unit.dimension):
        raise context.refuse(
            node["file"], f"The column '{column.name}' is in {unit.text}, which is not {need}. Mend it."
        )
    return unit.factor if unit else 1.0


def _draws(scope: Scope, node: Node, parameter: Parameter) -> Array:
    """Each row's ``z``. The evidence is the mean likelihood of the rows, so they must follow the prior."""
    context = scope.context
    if parameter.is_dependent:
        cause = f"A table's columns must have independent priors, and that of '{parameter.name}' depends on others."
        raise context.refuse(
            node["kind"], f"{cause} Give it a prior of plain numbers, or use a model that hvf can run."
        )
    column = _column(context, node, parameter.name)
    values = column.values * _factor(context, node, column, scope.dimensions[parameter.name.partition("[")[0]])
    if len(values) > MAX_DRAWS:
        raise context.refuse(node["file"], f"A table may have {MAX_DRAWS:,} rows. Keep a random part of it.")
    z = parameter.standardise(values)
    is_inside = np.isclose(parameter.transform(z), values, PRINTED, PRINTED * np.nanstd(values))
    if not is_inside.all():
        raise _refuse_row(context, context.path(node["file"]), column, int(is_inside.argmin()), parameter.name)
    if not _is_standard_normal(z):
        message = f"The values of '{parameter.name}' do not follow its prior, so the evidence would be wrong."
        raise context.refuse(node["file"], f"{message} State the prior that they were drawn from, or use `hvf draws`.")
    return z


def _is_standard_normal(z: Array) -> bool:
    levels = special().ndtr(np.sort(z))
    # Between ties, as on a grid, the rows' distribution function is taken at the middle of its step.
    ranks = (np.searchsorted(levels, levels, "left") + np.searchsorted(levels, levels, "right")) / (2 * len(z))
    half_step = 0.5 / len(np.unique(z))
    return bool(np.abs(ranks - levels).max() <= half_step + max(CHANCE_GAP / np.sqrt(len(z)), HARMLESS_GAP))


def _refuse_row(context: Context, path: Path, column: Column, row: int, name: str) -> Refused:
    message = f"'{name}' is missing, or outside its prior, in row {row + 1}. Check its unit and its prior."
    context.faults.include(Fault(message, str(path), None if column.lines is None else int(column.lines[row])))
    return Refused()
