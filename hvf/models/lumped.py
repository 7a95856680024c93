"""Masses and springs linearised at rest: their matrices, and Rayleigh damping from their modes."""

from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array, Values
from hvf.expressions import Expr, evaluate

MASS_TERM, STIFFNESS_TERM = "rayleigh mass term", "rayleigh stiffness term"


@dataclass(frozen=True)
class Lumped:
    """``springs`` are (from, to, stiffness), by index into ``masses``, with −1 for a fixed node."""

    masses: tuple[Expr, ...]
    springs: tuple[tuple[int, int, Expr], ...]

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(expr.names for expr in (*self.masses, *(k for _, _, k in self.springs))))

    def normalised(self, values: Values, count: int) -> tuple[Array, Array]:
        """M^-½·K·M^-½ ``[n, m, m]``, whose eigenvalues are ω², and M^-½ ``[n, m]``."""
        size = len(self.masses)
        stiffness, masses = np.zeros((count, size + 1, size + 1)), np.empty((count, size))
        for i, j, spring in self.springs:
            k = evaluate(spring, values)
            for row, col, sign in ((i, i, 1), (j, j, 1), (i, j, -1), (j, i, -1)):
                stiffness[:, row, col] += sign * k
        for i, mass in enumerate(self.masses):
            masses[:, i] = evaluate(mass, values)
        with np.errstate(all="ignore"):
            scale = 1 / np.sqrt(masses)
            return stiffness[:, :size, :size] * scale[:, :, None] * scale[:, None, :], scale


@dataclass(frozen=True)
class RayleighTerms:
    """C = β₁M + β₂K per unit of damping ratio, so that two modes (counted from 1) have that ratio."""

    substructure: Lumped
    modes: tuple[int, int]

    def __call__(self, values: Values, count: int) -> dict[str, Array]:
        matrices, _ = self.substructure.normalised(values, count)
        sound = np.isfinite(matrices).all(axis=(1, 2))
        squared = np.full(matrices.shape[:2], np.nan)
        squared[sound] = np.linalg.eigvalsh(matrices[sound])
        squared[np.abs(squared) < 1e-12 * squared[:, -1:]] = 0
        with np.errstate(all="ignore"):
            first, second = np.sqrt(squared[:, [mode - 1 for mode in self.modes]]).T
            return {MASS_TERM: 2 * first * second / (first + second), STIFFNESS_TERM: 2 / (first + second)}
