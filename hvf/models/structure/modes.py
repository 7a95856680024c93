"""A structure's modes at rest, for a record of modes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array, Values
from hvf.language.reverse import Slopes
from hvf.models import Prediction, Simulator
from hvf.models.eigen import Pairs
from hvf.models.records import DAMPING, FREQUENCIES, SHAPES, ModesRecord
from hvf.models.structure.damping import ViscousDamping
from hvf.models.structure.lumped import Coupling, Lumped, damping_ratios
from hvf.models.structure.vectors import Vector


@dataclass(frozen=True, eq=False)
class LumpedModes(Simulator):
    """K·φ = ω²·M·φ, without the lowest ``rigid`` modes. An unstable set gives NaN.

    With ``damping``, to which the hysteretic ``losses`` add, it gives the damping ratios too.
    """

    record: ModesRecord
    lumped: Lumped
    sensors: tuple[Vector, ...]
    rigid: int
    damping: ViscousDamping | None = None
    losses: tuple[Coupling, ...] = ()

    def run(self, values: Values, count: int, level: int) -> Prediction:
        parts = [self._solve(*block) for block in self.lumped.blocks(values, count)]
        return Prediction({name: np.vstack([part[name] for part in parts]) for name in parts[0]})

    def _solve(self, values: Values, count: int) -> dict[str, Array]:
        lumped = self.lumped
        omega, vectors = lumped.modes(values, count)
        omega, vectors = omega[:, self._wanted], vectors[:, :, self._wanted]
        shapes = np.einsum("nsi,nik->nks", lumped.rows(self.sensors, values, count), vectors)
        found = {FREQUENCIES: omega / (2 * np.pi), SHAPES: shapes}
        if self.damping:
            matrices = self.damping.matrix(lumped, values, count), lumped.matrix(self.losses, values, count)
            found[DAMPING] = damping_ratios(omega, vectors.swapaxes(1, 2), *matrices)
        return found

    @property
    def _wanted(self) -> slice:
        return slice(self.rigid, self.rigid + self.record.count)

    def has_gradient(self, level: int) -> bool:
        return self.damping is None and not any(sensor.names for sensor in self.sensors)

    def gradient(self, values: Values, count: int, level: int, by_output: Mapping[str, Array]) -> Slopes:
        lumped = self.lumped
        by_vectors = np.einsum("nsi,nks->nik", lumped.rows(self.sensors, values, count), by_output[SHAPES])
        slopes = Pairs(by_output[FREQUENCIES] / (2 * np.pi), by_vectors)
        return lumped.gradient(values, lumped.modes(values, count), self._wanted, slopes)
