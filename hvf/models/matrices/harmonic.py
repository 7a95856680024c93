"""FRFs and spectra of a `matrices` model: every mode of its basis responds, with the elements attached at rest."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hvf.arrays import Array, Values, of_sets
from hvf.language.expressions import ZERO, Expr, substitute_all, symbol
from hvf.language.syntax import probe
from hvf.models import Prediction
from hvf.models.harmonic import HarmonicRecord, LinearOutput, in_blocks, named_in, slope_at_rest, sources_of, table
from hvf.models.matrices.dynamics import Damping, Dynamics
from hvf.models.matrices.modal_form import MASSLESS
from hvf.models.matrices.projection import Projection
from hvf.models.matrices.simulator import MatrixSimulator, columns
from hvf.models.receptance import Coupled, Uncoupled, with_attached
from hvf.models.structure.impedance import Impedance, impedances


@dataclass(frozen=True, eq=False)
class MatrixHarmonic(MatrixSimulator):
    record: HarmonicRecord
    dynamics: Dynamics
    bindings: Mapping[str, Expr]

    @cached_property
    def _outputs(self) -> list[LinearOutput]:
        dynamics, relative = self.dynamics, {}
        for dof, influences in dynamics.watched.items():
            ground = sum((share * each for share, each in zip(influences, dynamics.grounds, strict=True)), ZERO)
            label = str(dof + 1)
            relative[probe("absolute_acceleration", label)] = symbol(probe("relative_acceleration", label)) + ground
        exprs = substitute_all((dynamics.outputs[name] for name in self.record.outputs), relative)
        return [LinearOutput.of(expr, sources_of(self.record), self.bindings) for expr in exprs]

    @cached_property
    def _drives(self) -> list[list[Expr]]:
        """Per source, each ground acceleration and then each force."""
        causes = [*self.dynamics.grounds, *self.dynamics.loads.values()]
        return [[slope_at_rest(cause, name, self.bindings) for cause in causes] for name in sources_of(self.record)]

    @cached_property
    def _damping(self) -> Damping:
        return self.dynamics.damping.bound(self.bindings)

    @cached_property
    def _impedances(self) -> dict[str, Impedance]:
        return {member.name: impedances(member, self.bindings)[0] for member in self.dynamics.members}

    def run(self, values: Values, count: int, level: int) -> Prediction:
        size = self.source.size * (len(self._drives) + len(self._impedances))
        return in_blocks(self.record, self._solve, values, count, size)

    def _solve(self, values: Values, count: int) -> list[Array]:
        s = 2j * np.pi * self.record.frequencies
        places = named_in(self._outputs, forces=False)
        attached = np.empty((count, len(self._impedances), len(s)), dtype=complex)
        for k, impedance in enumerate(self._impedances.values()):
            attached[:, k] = impedance.at(s, values, count)
        sources, factors = len(self._drives), self.factor_rows(values, count)
        shape = count, len(places) + len(self._impedances), sources + len(self._impedances), len(s)
        found = np.full(shape, np.nan, dtype=complex)
        for projection, sets in self.projections(factors):
            own = of_sets(values, sets)
            found[sets] = self._receptance(projection, factors[sets], own, [int(place) - 1 for place in places], s)
        moved = with_attached(found[:, :, :sources], found[:, :, sources:], attached).swapaxes(0, 1)
        motions = dict(zip(places, moved, strict=False))
        forces = {name: attached[:, k, None] * moved[len(places) + k] for k, name in enumerate(self._impedances)}
        return [output.response(motions, forces, s, values) for output in self._outputs]

    def _receptance(self, projection: Projection, factors: Array, values: Values, dofs: list[int], s: Array) -> Array:
        """Of the matrices alone: the ``dofs`` and then the stretches, per source and then per element's force."""
        count, damping = len(factors), self._damping
        mass, vectors = _modes(projection, factors)
        elastic = np.arange(projection.size) >= projection.counts.rigid
        stiffness = np.maximum(1 - projection.counts.shift * mass, 0) * elastic
        # A mode with no mass is given a trace of it, so that Rayleigh's term in the stiffness damps it too.
        least_mass = np.maximum(mass, 1 / (MASSLESS * np.abs(s[-1])) ** 2)
        ratios = columns(damping.ratios, values, count)
        pairs = zip(np.sqrt(stiffness / least_mass), np.where(ratios >= 0, ratios, np.nan), strict=True)
        viscous = least_mass * np.array([damping.modal(omega, projection.counts.rigid, own) for omega, own in pairs])
        stiffness = stiffness * (1 + 1j * columns((damping.loss_factor,), values, count))

        drives = table(self._drives, len(self._drives[0]), values, count)
        loads = drives @ np.array([projection.loads(row, list(self.dynamics.loads)) for row in factors])
        stretches = projection.stretches @ vectors
        left = np.concatenate([projection.at(dofs) @ vectors, stretches], axis=1)
        right = np.concatenate([loads @ vectors, stretches], axis=1)
        if not damping.factors:
            return Uncoupled(mass, viscous, stiffness).receptance(left, right, s)
        matrix = np.einsum("np,pij->nij", columns(damping.factors, values, count), projection.damping)
        unit = np.eye(projection.size)
        coupling = vectors.swapaxes(1, 2) @ matrix @ vectors + viscous[:, None] * unit
        return Coupled(mass[:, None] * unit, coupling, stiffness[:, None] * unit).receptance(left, right, s)


def _modes(projection: Projection, factors: Array) -> tuple[Array, Array]:
    """All that `Projection.solve` finds, for each row, and NaN where it fails. Equal rows share one solve."""
    rows, which = np.unique(factors, axis=0, return_inverse=True)
    mu = np.full((len(rows), projection.size), np.nan)
    vectors = np.full((len(rows), projection.size, projection.size), np.nan)
    for k, row in enumerate(rows):
        found = projection.solve(row, projection.size)
        if found is not None:
            mu[k], vectors[k] = found
    return mu[which.ravel()], vectors[which.ravel()]
