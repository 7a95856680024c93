"""The `table` kind: parameter sets and their predictions, computed elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from hvf.arrays import Array, Values
from hvf.language.expressions import Expr
from hvf.models import Model, Prediction, Simulator
from hvf.models.records import SeriesRecord

SAME_SET = 1e-13
"""Sets this near, in shares of each parameter's largest value, differ only by rounding."""


@dataclass(frozen=True, eq=False)
class Table(Model):
    """``draws`` has each sampled parameter's ``z``, and ``values`` what that maps to; ``outputs`` is by record."""

    draws: Mapping[str, Array]
    values: Mapping[str, Array]
    outputs: Mapping[str, Mapping[str, Array]]

    runs_new_sets: ClassVar[bool] = False

    def bind(self, record: SeriesRecord, bindings: Mapping[str, Expr]) -> "TableSimulator":
        return TableSimulator(record, self.draws, self.values, self.outputs.get(record.name, {}))


@dataclass(frozen=True, eq=False)
class TableSimulator(Simulator):
    """Looks sets up. One that is not in the table has no prediction."""

    record: SeriesRecord
    draws: Mapping[str, Array]
    values: Mapping[str, Array]
    outputs: Mapping[str, Array]

    @property
    def given_draws(self) -> Mapping[str, Array]:
        return self.draws

    @property
    def has_memory(self) -> bool:
        return False

    def _points(self, values: Values, count: int) -> Array:
        columns = [values[name] / (np.abs(known).max() or 1.0) for name, known in self.values.items()]
        return np.nan_to_num(np.column_stack([np.zeros(count), *columns]), nan=1e9, posinf=1e9, neginf=-1e9)

    @cached_property
    def _index(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._points(self.values, len(next(iter(self.outputs.values())))))

    def run(self, values: Values, count: int, level: int) -> Prediction:
        if not self.outputs:
            return Prediction({name: np.full((count, len(times)), np.nan) for name, times in self.record.times.items()})
        distances, rows = self._index.query(self._points(values, count))
        known = np.where(distances < SAME_SET, 1.0, np.nan)[:, None]
        return Prediction({name: table[rows] * known for name, table in self.outputs.items()})
