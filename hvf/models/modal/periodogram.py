"""The expected periodogram of one output of listed modes, exact for a record of any length."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hvf.arrays import Array, Values
from hvf.kernel import Drive, Finish, Readout, Timeline, integrate
from hvf.models import Prediction
from hvf.models.matrices.simulator import columns
from hvf.models.modal.lines import driving, periodogram_system
from hvf.models.modal.modes import Forces, Modes
from hvf.models.spectra import ALIASED, FILTERED, Deviances, PeriodogramRecord, PeriodogramSimulator, noise_floor


@dataclass(frozen=True, eq=False)
class ModalPeriodogram(PeriodogramSimulator):
    record: PeriodogramRecord
    modes: Modes
    forces: Forces
    deviances: Deviances | None = None

    def giving(self, deviances: Deviances) -> "ModalPeriodogram":
        return replace(self, deviances=deviances)

    @cached_property
    def _lines(self) -> Timeline:
        angles = 2 * np.pi * self.record.bins / self.record.samples
        measured = self.deviances.measured if self.deviances else np.ones(len(angles))
        inputs = np.cos(angles), np.sin(angles), measured, self.record.plain.astype(float)
        drives = [Drive(angles, values, "hold") for values in inputs]
        return Timeline(drives, [angles] * 4, 0.0, stepped=False)

    @cached_property
    def _readout(self) -> Readout:
        """Of the densities or of their deviances."""
        dropped = [Finish(picks=np.zeros(0, dtype=int))] * 2
        if self.deviances is None:
            return Readout(self._lines.lengths, [Finish()] * 2 + dropped)
        target = np.zeros(len(self.record.bins)) if self.deviances.summed else None
        return Readout(self._lines.lengths, dropped + [Finish(target=target)] * 2)

    def run(self, values: Values, count: int, level: int) -> Prediction:
        modes, forces = self.modes, self.forces
        quantity = modes.quantities[self.record.output]
        system = periodogram_system(len(modes.frequencies), quantity, forces.common, forces.correlated)
        results = integrate(system, self._lines, self._parameters(values, count), level=0, readout=self._readout)
        filtered, aliased = results[2:] if self.deviances else results[:2]
        return Prediction({FILTERED: filtered, ALIASED: aliased})

    def _parameters(self, values: Values, count: int) -> Array:
        modes, forces, record = self.modes, self.forces, self.record
        poles, size = modes.poles(values, count), len(modes.frequencies)
        weights = columns(modes.participations[record.output], values, count)[:, :, None]
        weights = weights * forces.factor(size, values, count)
        driven, sources = zip(*driving(size, forces.common, forces.correlated), strict=True)
        weights = weights[:, driven, sources]
        shared = np.empty((count, 3))
        shared[:, 0], shared[:, 1] = np.where(poles.sound, record.dt, np.nan), record.samples
        shared[:, 2:] = noise_floor(self.deviances.sigma, record.dt, values) if self.deviances else 0.0
        parts = [weights.real, weights.imag] if forces.correlated else [weights.real]
        return np.hstack([shared, poles.omega, poles.zeta, *parts])
