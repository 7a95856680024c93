"""A model on a small basis V (Rayleigh-Ritz): each part is projected once, and a solve is a small dense problem."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hvf.arrays import Array
from hvf.models.matrices.full import FullSolve
from hvf.models.matrices.pencil import SMALL, ModeCounts, ModesNeeded, Pencil, Sparse

MASSLESS = 1e-14
"""A mode whose 1/(ω² + σ) is under this share of the first's has no mass."""
NEGATIVE_MASS = 1e-10
"""An eigenvalue of the mass that is under 0 by this share of its largest entry is no rounding."""
RIGID_ROUNDING, ROUNDING = 1e-2, 1e-12
"""How far under 0 an ω² may lie, as a share of the shift: with rigid-body modes, and without."""
FEW_MODES = 4
"""Finding under one in this many of the modes is quicker than finding them all."""
NEW_DIRECTION, ANY_DIRECTION, EVERY_DIRECTION = 1e-11, 1e-13, 1e-15
"""The least share of a vector's energy that is kept: to enrich a basis, to span a full solve, and in a small model."""
UNCHECKED_REACH = 4
"""Where no check finds how many modes a coupled model needs, it takes those up to this many times the cutoff."""
MOSTLY_KEPT = 0.1
"""A unit vector that a second pass leaves with less energy than this was only rounding."""


class Solved(NamedTuple):
    """One set's modes, slowest first: ``mu`` is 1/(ω² + σ), and ``vectors[r, modes]`` have φᵀ(K + σM)φ = 1."""

    mu: Array
    vectors: Array


@dataclass(frozen=True, eq=False)
class Projection:
    """``parts[p, r, r]`` are VᵀMᵢV, ``masses`` of them, and then VᵀKⱼV.

    ``rows[dofs, r]`` are V's rows at ``need.dofs``, and ``inertia[masses, influences, r]`` are VᵀMᵢr.
    ``stretches[elements, r]`` are bᵀV, and ``damping[parts, r, r]`` are VᵀCᵢV.
    """

    parts: Array
    masses: int
    rows: Array
    inertia: Array
    stretches: Array
    damping: Array
    need: ModesNeeded
    counts: ModeCounts

    @property
    def size(self) -> int:
        return self.parts.shape[1]

    def at(self, dofs: Sequence[int]) -> Array:
        return self.rows[[self.need.dofs.index(dof) for dof in dofs]]

    def onto(self, basis: Array) -> "Projection":
        """The same model on the smaller basis V·``basis``."""
        return replace(
            self,
            parts=basis.T @ self.parts @ basis,
            rows=self.rows @ basis,
            inertia=self.inertia @ basis,
            stretches=self.stretches @ basis,
            damping=basis.T @ self.damping @ basis,
        )

    @cached_property
    def _mass_terms(self) -> Array:
        """M per unit of each factor of mass, as flat rows."""
        return self.parts.reshape(len(self.parts), -1)[: self.masses]

    @cached_property
    def _shifted_terms(self) -> Array:
        """K + σM per unit of each factor, as flat rows."""
        stiffness_terms = self.parts.reshape(len(self.parts), -1)[self.masses :]
        return np.vstack([self.counts.shift * self._mass_terms, stiffness_terms])

    def solve(self, factors: Array, count: int) -> Solved | None:
        """One set's lowest ``count`` modes, from Mφ = μ(K + σM)φ.

        That form takes massless DOFs (μ = 0) and rigid-body modes alike. None if the set is unstable.
        """
        from scipy.linalg.lapack import dsygvd, dsygvx

        size, count = self.size, min(count, self.size)
        if not np.isfinite(factors).all():
            return None
        mass = (factors[: self.masses] @ self._mass_terms).reshape(size, size).T
        shifted = (factors @ self._shifted_terms).reshape(size, size).T
        if factors[: self.masses].min() < 0 and np.linalg.eigvalsh(mass)[0] < -NEGATIVE_MASS * np.abs(mass).max():
            return None
        if FEW_MODES * count < size:
            mu, vectors, _, _, failed = dsygvx(mass, shifted, range="I", il=size - count + 1, overwrite_b=True)
            mu = mu[:count]
        else:
            mu, vectors, failed = dsygvd(mass, shifted, overwrite_b=True)
        # ω² is under 0 where μσ is over 1. A rigid-body mode may be so by its rounding.
        if failed or not 0 < mu[-1] * self.counts.shift < 1 + (RIGID_ROUNDING if self.counts.rigid else ROUNDING):
            return None
        mu = mu[::-1][:count]
        return Solved(np.where(mu > MASSLESS * mu[0], mu, 0.0), np.ascontiguousarray(vectors[:, ::-1][:, :count]))

    def by_factor(self, by_mass: Array, by_shifted: Array) -> Array:
        """From one set's slopes in M and in K + σM, its slope in each factor."""
        slopes = self._shifted_terms @ by_shifted.ravel()
        slopes[: self.masses] += self._mass_terms @ by_mass.ravel()
        return slopes

    def loads(self, factors: Array, loaded: Sequence[int]) -> Array:
        """The right side of eq. 22 for a unit of each ground acceleration, and then of each force: ``[loads, r]``."""
        inertia = factors[: self.masses] @ self.inertia.swapaxes(0, 1)
        return np.concatenate([-inertia, self.at(loaded)])


def project(pencil: Pencil, basis: Array, need: ModesNeeded, counts: ModeCounts) -> Projection:
    inertia = np.array([[(part.matrix @ r) @ basis for r in pencil.influences] for part in pencil.mass])
    return Projection(
        parts=_projected(pencil.parts, basis),
        masses=len(pencil.mass),
        rows=basis[list(need.dofs)],
        inertia=inertia.reshape(len(pencil.mass), len(pencil.influences), basis.shape[1]),
        stretches=pencil.stretches @ basis,
        damping=_projected(pencil.damping, basis),
        need=need,
        counts=counts,
    )


def _projected(parts: Sequence[Sparse], basis: Array) -> Array:
    size = basis.shape[1]
    products = np.array([basis.T @ (part.matrix @ basis) for part in parts]).reshape(len(parts), size, size)
    return (products + products.swapaxes(1, 2)) / 2


def energy_metric(pencil: Pencil, factors: Array, counts: ModeCounts) -> Any:
    mass, stiffness = pencil.sums(factors)
    return stiffness + counts.shift * mass


def beyond(basis: Array, vectors: Array, metric: Any, least: float = NEW_DIRECTION) -> Array:
    """What ``vectors[N, k]`` add to ``basis[N, r]``. Both that and the result are orthonormal in the metric.

    A direction with under the share ``least`` of a vector's energy is dropped.
    """
    energies = (vectors * (metric @ vectors)).sum(axis=0)
    vectors = vectors[:, energies > 0] / np.sqrt(energies[energies > 0])
    for floor in (least, MOSTLY_KEPT):  # the second pass removes the rounding that the first one magnified
        vectors = vectors - basis @ (basis.T @ (metric @ vectors))
        sizes, axes = np.linalg.eigh(vectors.T @ (metric @ vectors))
        vectors = vectors @ (axes[:, sizes > floor] / np.sqrt(sizes[sizes > floor]))
    return vectors


def spanning(pencil: Pencil, vectors: Array, factors: Array, counts: ModeCounts) -> Array:
    """A basis for the vectors of full solves, with nothing lost."""
    metric = energy_metric(pencil, factors, counts)
    return beyond(vectors[:, :0], vectors, metric, EVERY_DIRECTION if pencil.size <= SMALL else ANY_DIRECTION)


def exactly(pencil: Pencil, factors: Array, need: ModesNeeded, rigid: int | None = None) -> Projection:
    """On the modes of a full solve, where it is exact for these factors. A small model's is exact for all."""
    alone = pencil.without_elements(factors)
    wider = replace(need, cutoff=UNCHECKED_REACH * need.cutoff) if pencil.coupled else need
    full = FullSolve(pencil, alone, wider, rigid)
    under_cutoff = int(np.sum(full.squared < (2 * np.pi * need.cutoff) ** 2))
    most = max(pencil.most_modes, under_cutoff, full.counts.rigid + need.count)
    counts = replace(full.counts, slots=min(full.counts.slots, most))
    if not np.array_equal(alone, factors):
        del full  # its factorisation is most of the memory
        full = FullSolve(pencil, factors, need, counts.rigid)
    basis = spanning(pencil, full.vectors, factors, counts)
    if pencil.size <= SMALL:
        counts = replace(counts, slots=basis.shape[1])
    return project(pencil, basis, need, counts)
