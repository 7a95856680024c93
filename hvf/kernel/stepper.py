"""A system on a timeline, stepped by the method that suits each level and each set."""

from collections.abc import Sequence

import numpy as np

from hvf.arrays import Array
from hvf.kernel import linear
from hvf.kernel.equations import may_relax
from hvf.kernel.integration import has_slopes, integrate, slopes
from hvf.kernel.readout import Readout
from hvf.kernel.system import Method, System
from hvf.kernel.timeline import Timeline

WORTH = 2
"""Exact steps may cost this many times as much as classical ones, which might still have to be halved."""
STIFF_LEVEL = 3
"""From this level on, a set that overflows is given relaxing stages. At a coarser one they could be far off."""


class Stepper:
    def __init__(self, system: System, timeline: Timeline) -> None:
        self.system, self.timeline = system, timeline
        self._exact_cost = linear.relative_cost(system, timeline)
        self._relaxes = may_relax(system)

    def methods(self, level: int) -> tuple[Method, ...]:
        """The first is for all sets, and a second for those that overflow."""
        if self._exact_cost <= WORTH * 2**level:
            return (Method.EXACT,)
        return (Method.CLASSICAL, Method.RELAXING) if self._relaxes and level >= STIFF_LEVEL else (Method.CLASSICAL,)

    def integrate(self, parameters: Array, level: int, readout: Readout | None = None) -> list[Array]:
        first, *others = self.methods(level)
        results = integrate(self.system, self.timeline, parameters, level, first, readout)
        for method in others:
            sets = _overflowed(np.hstack([result[:, -1:] for result in results]))
            if sets.size:
                again = integrate(self.system, self.timeline, parameters[sets], level, method, readout)
                for result, rows in zip(results, again, strict=True):
                    result[sets] = rows
        return results

    def has_slopes(self, level: int) -> bool:
        return has_slopes(self.system, self.timeline, level, self.methods(level)[0])

    def slopes(self, parameters: Array, level: int, by_output: Sequence[Array]) -> Array:
        first, *others = self.methods(level)
        found = slopes(self.system, self.timeline, parameters, level, by_output, first)
        for method in others:
            sets = _overflowed(found)
            if sets.size:
                given = [each[sets] for each in by_output]
                found[sets] = slopes(self.system, self.timeline, parameters[sets], level, given, method)
        return found


def _overflowed(rows: Array) -> Array:
    return np.flatnonzero(~np.isfinite(rows).all(axis=1))
