"""The damping matrix of a structure at rest."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from hvf.arrays import Array, Values
from hvf.language.expressions import Expr
from hvf.language.reverse import Slopes, slopes_of, summed
from hvf.models.eigen import Pairs
from hvf.models.harmonic import table
from hvf.models.structure.lumped import Coupling, Lumped, RayleighTerms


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

    def gradient(self, values: Values, count: int, by_derived: Slopes) -> Slopes:
        lumped, ratios = self.lumped, self._ratios(values, count)
        entries = [by_derived.get(modal_term(*dofs), np.zeros(count)) for dofs in product(lumped.masses, repeat=2)]
        by_matrix = np.column_stack(entries).reshape(count, len(lumped.masses), -1)
        omega, shapes = lumped.modes(values, count)
        mass = lumped.mass(values, count)[:, :, None]
        pushed = (by_matrix + by_matrix.swapaxes(1, 2)) @ (mass * shapes)
        by_product = (pushed * mass * shapes).sum(axis=1)  # the slope in ζω
        by_inertia = pushed * (2 * ratios * omega)[:, None]
        weights = [*(by_product * omega).T, *(by_inertia * shapes).sum(axis=2).T]
        direct = slopes_of([*self._by_mode, *lumped.masses.values()], weights, values)
        by_modes = Pairs(by_product * ratios, by_inertia * mass)
        return summed([direct, lumped.gradient(values, (omega, shapes), slice(None), by_modes)])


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
