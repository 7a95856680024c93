"""The damping matrix of a structure at rest."""

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from hvf.arrays import Array, Values
from hvf.language.expressions import Expr
from hvf.language.reverse import Slopes, slopes_of, summed
from hvf.models.eigen import Pairs
from hvf.models.equations import Linearised
from hvf.models.harmonic import table
from hvf.models.structure.lumped import Coupling, Lumped, UndampedModes

MASS_TERM, STIFFNESS_TERM = "rayleigh mass term", "rayleigh stiffness term"


def modal_term(dof: str, other: str) -> str:
    """The name of the force on one DOF per unit velocity of another."""
    return f"modal damping of {dof} by {other}"


@dataclass(frozen=True)
class ModalDamping:
    """C = MΦ·diag(2ζω)·ΦᵀM. ``ratios`` are those of the elastic modes, the last standing for all higher ones."""

    lumped: Lumped
    ratios: tuple[Expr, ...]
    rigid: int

    def matrix(self, values: Values, count: int) -> Array:
        """``[n, m, m]``, and NaN for a set with a ratio under 0."""
        omega, shapes = self.lumped.modes(values, count)
        inertia = self.lumped.mass(values, count)[:, :, None] * shapes
        return (inertia * (2 * self._ratios(values, count) * omega)[:, None]) @ inertia.swapaxes(1, 2)

    @property
    def _by_mode(self) -> list[Expr]:
        return [self.ratios[min(max(k - self.rigid, 0), len(self.ratios) - 1)] for k in range(len(self.lumped.masses))]

    def _ratios(self, values: Values, count: int) -> Array:
        ratios = table([self._by_mode], len(self.lumped.masses), values, count)[:, 0]
        return np.where(ratios >= 0, ratios, np.nan)

    def __call__(self, values: Values, count: int) -> dict[str, Array]:
        """Its entries, as parameters of the kernel."""
        matrix, dofs = self.matrix(values, count), list(enumerate(self.lumped.masses))
        return {modal_term(dof, other): matrix[:, i, j] for i, dof in dofs for j, other in dofs}

    def has_gradient(self) -> bool:
        return True

    def linearised(self, values: Values, count: int) -> Linearised:
        return Linearised(self(values, count), partial(self._pulled_back, values, count))

    def _pulled_back(self, values: Values, count: int, by_derived: Slopes) -> Slopes:
        lumped, ratios = self.lumped, self._ratios(values, count)
        entries = [by_derived.get(modal_term(*dofs), np.zeros(count)) for dofs in product(lumped.masses, repeat=2)]
        by_matrix = np.column_stack(entries).reshape(count, len(lumped.masses), -1)
        modes = lumped.modes(values, count)
        omega, shapes = modes
        mass = lumped.mass(values, count)[:, :, None]
        pushed = (by_matrix + by_matrix.swapaxes(1, 2)) @ (mass * shapes)
        by_product = (pushed * mass * shapes).sum(axis=1)  # the slope in ζω
        by_inertia = pushed * (2 * ratios * omega)[:, None]
        weights = [*(by_product * omega).T, *(by_inertia * shapes).sum(axis=2).T]
        direct = slopes_of([*self._by_mode, *lumped.masses.values()], weights, values)
        by_modes = Pairs(by_product * ratios, by_inertia * mass)
        return summed([direct, lumped.gradient(values, modes, slice(None), by_modes)])


@dataclass(frozen=True)
class RayleighTerms:
    """C = β₁M + β₂K per unit of damping ratio, so that two modes (counted from 1) have that ratio."""

    substructure: Lumped
    modes: tuple[int, int]

    def __call__(self, values: Values, count: int) -> dict[str, Array]:
        lumped = self.substructure
        squared = np.vstack([lumped.squared_frequencies(*block) for block in lumped.blocks(values, count)])
        with np.errstate(all="ignore"):
            return self._terms(np.sqrt(squared))

    @property
    def _columns(self) -> list[int]:
        return [mode - 1 for mode in self.modes]

    def _terms(self, omega: Array) -> dict[str, Array]:
        first, second = omega[:, self._columns].T
        return {MASS_TERM: 2 * first * second / (first + second), STIFFNESS_TERM: 2 / (first + second)}

    def has_gradient(self) -> bool:
        return True

    def linearised(self, values: Values, count: int) -> Linearised:
        modes = self.substructure.modes(values, count)
        return Linearised(self._terms(modes.omega), partial(self._pulled_back, values, modes))

    def _pulled_back(self, values: Values, modes: UndampedModes, by_derived: Slopes) -> Slopes:
        omega, unmoved = modes.omega[:, self._columns], np.zeros(len(modes.omega))
        by_mass, by_stiffness = (by_derived.get(name, unmoved)[:, None] for name in (MASS_TERM, STIFFNESS_TERM))
        by_omega = 2 * (by_mass * omega[:, ::-1] ** 2 - by_stiffness) / omega.sum(axis=1, keepdims=True) ** 2
        by_shapes = np.zeros_like(modes.shapes[:, :, self._columns])
        return self.substructure.gradient(values, modes, self._columns, Pairs(by_omega, by_shapes))


@dataclass(frozen=True)
class ViscousDamping:
    """The ``dashpots`` include Rayleigh's, whose coefficients name the `RayleighTerms`."""

    dashpots: tuple[Coupling, ...]
    rayleigh: RayleighTerms | None = None
    modal: ModalDamping | None = None

    def matrix(self, over: Lumped, values: Values, count: int) -> Array:
        """On the DOFs of ``over``, of which the structure's masses come first."""
        terms = self.rayleigh(values, count) if self.rayleigh else {}
        matrix = over.matrix(self.dashpots, {**values, **terms}, count)
        if self.modal:
            size = len(self.modal.lumped.masses)
            matrix[:, :size, :size] += self.modal.matrix(values, count)
        return matrix
