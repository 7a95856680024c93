"""The modes of a `matrices` model, for a record of modes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array, Values, of_sets
from hvf.language.reverse import Slopes, slopes_of
from hvf.models import Prediction
from hvf.models.eigen import Pairs, slopes_in_matrices
from hvf.models.matrices.losses import Losses
from hvf.models.matrices.projection import Projection
from hvf.models.matrices.simulator import MatrixSimulator
from hvf.models.records import DAMPING, FREQUENCIES, SHAPES, ModesRecord


@dataclass(frozen=True, eq=False)
class MatrixModes(MatrixSimulator):
    """The elastic modes, with shapes of unit modal mass. One that the model lacks has no frequency and no shape."""

    record: ModesRecord
    losses: Losses | None = None

    def run(self, values: Values, count: int, level: int) -> Prediction:
        wanted, dofs = self.record.count, self._dofs
        frequencies, shapes = np.full((count, wanted), np.nan), np.zeros((count, wanted, len(dofs)))
        factors, ratios = self.factor_rows(values, count), np.full((count, wanted), np.nan)
        for projection, sets in self.projections(factors):
            counts, sensors = projection.counts, projection.at(dofs)
            mu: Array = np.zeros((len(sets), wanted))
            for k, row in enumerate(sets):
                found = projection.solve(factors[row], counts.rigid + wanted)
                if found is None:
                    continue
                free = _still_free(projection, found.mu)
                elastic = found.mu[free : free + wanted]
                mu[k, : len(elastic)] = elastic
                shapes[row, : len(elastic)] = (sensors @ found.vectors).T[free : free + wanted]
                if self.losses:
                    own = of_sets(values, slice(row, row + 1))
                    vectors = found.vectors[:, free : free + wanted]
                    ratios[row, : len(elastic)] = self.losses.ratios(projection, factors[row], elastic, vectors, own)
            inverse = np.divide(1, mu, out=np.full_like(mu, np.nan), where=mu > 0)
            frequencies[sets] = np.sqrt(np.maximum(inverse - counts.shift, 0)) / (2 * np.pi)
            shapes[sets] *= np.nan_to_num(np.sqrt(inverse))[:, :, None]
        return Prediction({FREQUENCIES: frequencies, SHAPES: shapes} | ({DAMPING: ratios} if self.losses else {}))

    @property
    def _dofs(self) -> list[int]:
        return [int(sensor) - 1 for sensor in self.record.sensors]

    def has_gradient(self, level: int) -> bool:
        return self.losses is None and not self.costly

    def gradient(self, values: Values, count: int, level: int, by_output: Mapping[str, Array]) -> Slopes:
        factors = self.factor_rows(values, count)
        by_factor = np.zeros(factors.shape)
        for projection, sets in self.projections(factors):
            for row in sets:
                slopes = Pairs(by_output[FREQUENCIES][row], projection.at(self._dofs).T @ by_output[SHAPES][row].T)
                by_factor[row] = _by_factor(projection, factors[row], slopes)
        return slopes_of(self.factors, list(by_factor.T), values)


def _by_factor(projection: Projection, factors: Array, slopes: Pairs) -> Array | float:
    """For one set, from slopes in its frequencies and its vectors of unit modal mass, as `MatrixModes.run` has them."""
    counts = projection.counts
    found = projection.solve(factors, counts.rigid + len(slopes.values))
    every = projection.solve(factors, projection.size)
    if found is None or every is None:
        return 0.0
    free = _still_free(projection, found.mu)
    elastic = free + np.flatnonzero(found.mu[free : free + len(slopes.values)])
    mu, vectors = found.mu[elastic], found.vectors[:, elastic]
    by_vectors = slopes.vectors[:, : len(mu)] / np.sqrt(mu)
    by_mu = -slopes.values[: len(mu)] / (4 * np.pi * mu**2 * np.sqrt(1 / mu - counts.shift))
    by_mu -= (by_vectors * vectors).sum(axis=0) / (2 * mu)
    by_mass, by_shifted = slopes_in_matrices(
        every=Pairs(every.mu[None], every.vectors[None]),
        chosen=Pairs(mu[None], vectors[None]),
        slopes=Pairs(by_mu[None], by_vectors[None]),
    )
    return projection.by_factor(by_mass, by_shifted)


def _still_free(projection: Projection, mu: Array) -> int:
    """The rigid-body modes of the matrices that no element holds."""
    counts = projection.counts
    if not len(projection.stretches):
        return counts.rigid
    return int(np.sum(mu[: counts.rigid] * (counts.free_below + counts.shift) > 1))
