"""Masses and springs linearised at rest: their matrices and their modes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from hvf.arrays import Array, Values, of_sets
from hvf.language.expressions import ZERO, Expr, evaluate
from hvf.language.reverse import Slopes, slopes_of
from hvf.models.eigen import Pairs, slopes_in_matrices
from hvf.models.structure.local import arbitrary
from hvf.models.structure.vectors import Vector

BLOCK_NUMBERS = 1 << 21
"""The most entries of matrices that are held at once."""
ROUNDING = 1e-12
"""An ω² under this share of the highest is 0."""
PARALLEL = 1e-9
"""Axes that differ by less than this hold the same motion."""


class UndampedModes(NamedTuple):
    """``omega[n, modes]``, rising and NaN for an unstable set, and ``shapes[n, m, modes]`` of unit modal mass."""

    omega: Array
    shapes: Array


@dataclass(frozen=True)
class Coupling:
    """A spring or a dashpot, which adds ``coefficient``·b·bᵀ to its matrix."""

    axis: Vector
    coefficient: Expr


@dataclass(frozen=True)
class Lumped:
    """``masses`` are by DOF. Any other DOF that a spring names is fixed."""

    masses: Mapping[str, Expr]
    springs: tuple[Coupling, ...]

    @property
    def names(self) -> frozenset[str]:
        springs = (spring.coefficient.names | spring.axis.names for spring in self.springs)
        return frozenset().union(*(mass.names for mass in self.masses.values()), *springs)

    @property
    def rigid(self) -> int:
        """The independent motions that stretch no element, whatever its stiffness. Each is a rigid-body mode."""
        if not self.springs or not self.masses:
            return len(self.masses)
        axes = [spring.axis for spring in self.springs]
        values = arbitrary(frozenset().union(*(axis.names for axis in axes)), 1)
        return len(self.masses) - int(np.linalg.matrix_rank(self.rows(axes, values, 1)[0], PARALLEL))

    def mass(self, values: Values, count: int) -> Array:
        """The diagonal of M, ``[n, m]``."""
        masses = np.empty((count, len(self.masses)))
        for i, mass in enumerate(self.masses.values()):
            masses[:, i] = evaluate(mass, values)
        return masses

    def matrix(self, couplings: Sequence[Coupling], values: Values, count: int) -> Array:
        """``[n, m, m]``."""
        index = {dof: i for i, dof in enumerate(self.masses)}
        matrix = np.zeros((count, len(index), len(index)))
        for coupling in couplings:
            coefficient = evaluate(coupling.coefficient, values)
            weights = {index[dof]: evaluate(weight, values) for dof, weight in coupling.axis.terms if dof in index}
            for i, one in weights.items():
                for j, other in weights.items():
                    matrix[:, i, j] += coefficient * (one * other)
        return matrix

    def rows(self, vectors: Sequence[Vector], values: Values, count: int) -> Array:
        """``[n, vectors, m]``."""
        index = {dof: i for i, dof in enumerate(self.masses)}
        rows = np.zeros((count, len(vectors), len(index)))
        for k, vector in enumerate(vectors):
            for dof, weight in vector.terms:
                if dof in index:
                    rows[:, k, index[dof]] = evaluate(weight, values)
        return rows

    def blocks(self, values: Values, count: int) -> Iterator[tuple[Values, int]]:
        """The sets in runs whose matrices fit the memory."""
        size = max(1, BLOCK_NUMBERS // len(self.masses) ** 2)
        for first in range(0, count, size):
            yield of_sets(values, slice(first, first + size)), min(size, count - first)

    def squared_frequencies(self, values: Values, count: int) -> Array:
        """ω² ``[n, m]``, rising."""
        matrices, _ = _normalised(self.mass(values, count), self.matrix(self.springs, values, count))
        sound = np.isfinite(matrices).all(axis=(1, 2))
        matrices[~sound] = 0
        squared = np.linalg.eigvalsh(matrices)
        squared[np.abs(squared) < ROUNDING * squared[:, -1:]] = 0
        squared[~sound] = np.nan
        return squared

    def modes(self, values: Values, count: int) -> UndampedModes:
        return undamped_modes(self.mass(values, count), self.matrix(self.springs, values, count))

    def gradient(self, values: Values, modes: UndampedModes, chosen: slice | list[int], slopes: Pairs) -> Slopes:
        """From some quantity's ``slopes`` in ω and in the shapes of the ``chosen`` among the `modes`."""
        omega, shapes = modes
        own = omega[:, chosen]
        by_squared = np.divide(slopes.values, 2 * own, out=np.zeros(own.shape), where=own > 0)
        by_stiffness, by_mass = slopes_in_matrices(
            every=Pairs(omega**2, shapes),
            chosen=Pairs(own**2, shapes[:, :, chosen]),
            slopes=Pairs(by_squared, slopes.vectors),
        )
        weights = [by_stiffness[:, i, j] for i, j in self._entries] + list(np.einsum("nii->in", by_mass))
        return slopes_of([*self._entries.values(), *self.masses.values()], weights, values)

    @cached_property
    def _entries(self) -> dict[tuple[int, int], Expr]:
        """Of K."""
        index = {dof: i for i, dof in enumerate(self.masses)}
        entries: dict[tuple[int, int], Expr] = {}
        for spring in self.springs:
            weights = [(index[dof], weight) for dof, weight in spring.axis.terms if dof in index]
            for (i, one), (j, other) in product(weights, repeat=2):
                entries[i, j] = entries.get((i, j), ZERO) + spring.coefficient * (one * other)
        return entries


def _normalised(mass: Array, stiffness: Array) -> tuple[Array, Array]:
    """M^-½·K·M^-½ ``[n, m, m]``, whose eigenvalues are ω², and M^-½ ``[n, m]``."""
    with np.errstate(all="ignore"):
        scale = 1 / np.sqrt(mass)
        return stiffness * scale[:, :, None] * scale[:, None, :], scale


def undamped_modes(mass: Array, stiffness: Array) -> UndampedModes:
    """From the diagonal of M ``[n, m]``, and K ``[n, m, m]``."""
    matrices, scale = _normalised(mass, stiffness)
    sound = np.isfinite(matrices).all(axis=(1, 2))
    matrices[~sound] = 0
    squared, vectors = np.linalg.eigh(matrices)
    sound &= squared[:, 0] >= -ROUNDING * squared[:, -1]
    omega = np.where(sound[:, None], np.sqrt(np.maximum(squared, 0)), np.nan)
    return UndampedModes(omega, vectors * scale[:, :, None])


def damping_ratios(omega: Array, shapes: Array, damping: Array, loss: Array) -> Array:
    """From ``shapes[n, modes, m]`` of unit modal mass, C and D."""
    viscous, hysteretic = (((shapes @ matrix) * shapes).sum(axis=2) for matrix in (damping, loss))
    return viscous / (2 * omega) + hysteretic / (2 * omega**2)


@dataclass(frozen=True, eq=False)
class NaturalModes:
    """The undamped elastic modes, slowest first. An unstable set has NaN throughout.

    Attributes:
        periods: ``[n, modes]``, in seconds.
        damping_ratios: ``[n, modes]``, φᵀCφ/2ω + φᵀDφ/2ω². That is exact for classical damping, and near it for
            light damping.
        shapes: ``[n, modes, dofs]``, of unit modal mass, and with the entry that holds most of that mass positive.
        undamped: As in `AtRest`.
    """

    dofs: tuple[str, ...]
    periods: Array
    damping_ratios: Array
    shapes: Array
    undamped: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class AtRest:
    """M·ẍ + C·ẋ + (K + iD)·x for small motions of the ``dofs``, in SI units. D is the ``loss``.

    Attributes:
        mass: ``[n, m, m]``, as are the next three.
        rigid: The number of rigid-body modes.
        undamped: The elements whose damping is not in C, as it acts through a state: a `maxwell` damper, say.
    """

    dofs: tuple[str, ...]
    mass: Array
    damping: Array
    stiffness: Array
    loss: Array
    rigid: int
    undamped: tuple[str, ...]

    def modes(self) -> NaturalModes:
        masses = np.diagonal(self.mass, axis1=1, axis2=2)
        omega, vectors = undamped_modes(masses, self.stiffness)
        omega, shapes = omega[:, self.rigid :], vectors.swapaxes(1, 2)[:, self.rigid :]
        heaviest = (shapes**2 * masses[:, None, :]).argmax(axis=2, keepdims=True)
        shapes = shapes * np.sign(np.take_along_axis(shapes, heaviest, axis=2))
        shapes[np.isnan(omega)] = np.nan
        with np.errstate(all="ignore"):
            ratios = damping_ratios(omega, shapes, self.damping, self.loss)
            return NaturalModes(self.dofs, 2 * np.pi / omega, ratios, shapes, self.undamped)
