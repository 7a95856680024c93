"""From what a solver gave to the samples that are compared. Nothing is ever extrapolated or padded."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.models.external.worker import Failed

ROUNDED_STEP, ROUNDED_INSTANT = 1e-3, 1e-9
"""Printed times are rounded, so output may fall short by this share of a step; a lone time, by these seconds."""


@dataclass(frozen=True, eq=False)
class Wanted:
    """An output's ``times``. They are the ``rows`` of a measured signal that has ``total``, where that is known."""

    name: str
    times: Array
    rows: Array | None = None
    total: int | None = None

    def take(self, time: Array | None, values: Array, told: bool) -> Array:
        """``told`` says whether the solver was given the times."""
        if values.size != max(values.shape, default=1):
            raise Failed(f"'{self.name}' has the shape {values.shape}, but one value per time is needed.")
        values = values.ravel()
        taken = self._by_row(values, told) if time is None else self._by_time(time.ravel(), values)
        finite = np.isfinite(taken)
        if not finite.all():
            raise Failed(f"'{self.name}' is not a finite number at sample {finite.argmin() + 1} of {len(taken)}.")
        return taken

    def _by_row(self, values: Array, told: bool) -> Array:
        # Unless the solver knew which rows are wanted, as many rows as that may be a run that stopped early.
        leading = self.rows is None or self.rows[-1] == len(self.rows) - 1
        if len(values) == len(self.times) and (told or leading):
            return values
        if self.rows is not None and len(values) == self.total:
            return values[self.rows]
        count = len(self.times) if told else self.total or len(self.times)
        fix = " If they are on another grid, give their times." if len(values) > count else ""
        raise Failed(f"'{self.name}' has {len(values):,} of {count:,} values.{fix}")

    def _by_time(self, time: Array, values: Array) -> Array:
        if len(time) != len(values) or not len(time):
            raise Failed(f"'{self.name}' has {len(values):,} values at {len(time):,} times.")
        steps = np.diff(time)
        if not np.isfinite(time).all() or (steps <= 0).any():
            raise Failed(f"The times of '{self.name}' do not rise from row to row. Write them with more digits.")
        early, late = ROUNDED_STEP * steps[[0, -1]] if len(steps) else (ROUNDED_INSTANT, ROUNDED_INSTANT)
        if self.times[0] < time[0] - early or self.times[-1] > time[-1] + late:
            raise Failed(
                f"'{self.name}' covers {time[0]:g} to {time[-1]:g} s, but {self.times[0]:g} to {self.times[-1]:g} s "
                "are compared. Output is never extrapolated."
            )
        return np.interp(self.times, time, values)


@dataclass(frozen=True)
class Conversion:
    """How a column of numbers becomes a signal: its ``rows`` from 1, a ``factor`` to SI, and any step ``dt``."""

    rows: tuple[int, int] | None = None
    factor: float = 1.0
    dt: float | None = None

    def signal(self, name: str, time: Array | None, values: Array) -> tuple[Array | None, Array]:
        if self.rows:
            if len(values) < self.rows[1]:
                raise Failed(f"'{name}' has {len(values):,} rows, but `rows` goes up to {self.rows[1]:,}.")
            part = slice(self.rows[0] - 1, self.rows[1])
            time, values = None if time is None else time[part], values[part]
        if self.dt:
            time = np.arange(len(values)) * self.dt
        return time, values * self.factor
