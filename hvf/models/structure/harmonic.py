"""A structure's FRFs and spectra: (s²M + sC + K + iD)·x = loads, linearised at rest. D is the hysteretic damping."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hvf.arrays import Array, Values
from hvf.language.expressions import ZERO, Expr, evaluate, substitute, symbol
from hvf.language.syntax import probe
from hvf.models import Prediction, Simulator
from hvf.models.harmonic import HarmonicRecord, LinearOutput, in_blocks, named_in, slope_at_rest, sources_of, table
from hvf.models.receptance import Coupled, with_attached
from hvf.models.structure.damping import ViscousDamping
from hvf.models.structure.impedance import Impedance, SpringAndDashpot, impedances, springs_and_dashpots
from hvf.models.structure.lumped import Coupling, Lumped, undamped_modes
from hvf.models.structure.vectors import Vector

if TYPE_CHECKING:
    from hvf.models.structure.model import Structure


@dataclass(frozen=True)
class Link:
    """One axis of an element. ``in_matrices`` is the part of its impedance that K and C hold, and ``loss`` is D's."""

    axis: Vector
    impedance: Impedance
    in_matrices: SpringAndDashpot
    loss: Expr

    @property
    def relaxes(self) -> bool:
        return self.impedance != self.in_matrices


@dataclass(frozen=True, eq=False)
class LumpedHarmonic(Simulator):
    """``lumped`` has the DOFs with mass, and then the imposed ones with none.

    ``loads`` has a row for each of the former and ``imposed`` for each of the latter, with an entry per source.
    """

    record: HarmonicRecord
    lumped: Lumped
    damping: ViscousDamping
    links: Mapping[str, Link]
    loads: tuple[tuple[Expr, ...], ...]
    imposed: tuple[tuple[Expr, ...], ...]
    places: Mapping[str, Vector]
    outputs: tuple[LinearOutput, ...]

    def run(self, values: Values, count: int, level: int) -> Prediction:
        sides = 2 * len(sources_of(self.record)) + sum(link.relaxes for link in self.links.values())
        return in_blocks(self.record, self._solve, values, count, max(len(self.loads), 1) * sides)

    def _solve(self, values: Values, count: int) -> list[Array]:
        s = 2j * np.pi * self.record.frequencies
        read = named_in(self.outputs, forces=True)
        vectors = [*self.places.values(), *(self.links[label].axis for label in read)]
        moved = self._motions(vectors, s, values, count).swapaxes(0, 1)
        forces = {}
        for label, stretch in zip(read, moved[len(self.places) :], strict=True):
            link = self.links[label]
            loss = evaluate(link.loss, values).reshape(-1, 1)
            forces[label] = (link.impedance.at(s, values, count) + 1j * loss)[:, None] * stretch
        motions = dict(zip(self.places, moved, strict=False))
        return [output.response(motions, forces, s, values) for output in self.outputs]

    def _motions(self, vectors: list[Vector], s: Array, values: Values, count: int) -> Array:
        """``[n, vectors, sources, lines]``."""
        size, sources = len(self.loads), len(sources_of(self.record))
        relaxing = [link for link in self.links.values() if link.relaxes]
        rows = self.lumped.rows([*vectors, *(link.axis for link in relaxing)], values, count)
        imposed = table(self.imposed, sources, values, count)
        given = (rows[:, :, size:] @ imposed)[..., None]
        if not size:
            return np.repeat(given[:, : len(vectors)], len(s), axis=3)

        mass, damping, stiffness = self._matrices(values, count)
        loads = table(self.loads, sources, values, count) - stiffness[:, :size, size:] @ imposed
        dragged = -damping[:, :size, size:] @ imposed if self.imposed else loads[:, :, :0]
        sides = np.concatenate([loads.swapaxes(1, 2), dragged.swapaxes(1, 2), rows[:, len(vectors) :, :size]], axis=1)
        scale = 1 / np.sqrt(mass[:, None])
        both = scale * scale.swapaxes(1, 2)
        unit_mass = np.broadcast_to(np.eye(size), both.shape)
        system = Coupled(unit_mass, damping[:, :size, :size] * both, stiffness[:, :size, :size] * both)
        found = system.receptance(rows[:, :, :size] * scale, sides * scale, s)

        free = found[:, :, :sources]
        if self.imposed:
            free = free + s * found[:, :, sources : 2 * sources] + given
        beyond = np.empty((count, len(relaxing), len(s)), dtype=complex)
        for k, link in enumerate(relaxing):
            beyond[:, k] = link.impedance.at(s, values, count) - link.in_matrices.at(s, values, count)
        return with_attached(free, found[:, :, sources + dragged.shape[2] :], beyond)[:, : len(vectors)]

    def _matrices(self, values: Values, count: int) -> tuple[Array, Array, Array]:
        """The masses, C, and K + iD. An unstable set has no steady response, so its masses are NaN."""
        lumped, size = self.lumped, len(self.loads)
        mass = lumped.mass(values, count)[:, :size]
        stiffness = lumped.matrix(lumped.springs, values, count)
        omega = undamped_modes(mass, stiffness[:, :size, :size]).omega
        losses = [Coupling(link.axis, link.loss) for link in self.links.values() if link.loss != ZERO]
        stiffness = stiffness + 1j * lumped.matrix(losses, values, count)
        return np.where(np.isnan(omega), np.nan, mass), self.damping.matrix(lumped, values, count), stiffness


def harmonic(structure: "Structure", record: HarmonicRecord, bindings: Mapping[str, Expr]) -> LumpedHarmonic:
    sources = sources_of(record)

    def per_source(expr: Expr) -> tuple[Expr, ...]:
        return tuple(slope_at_rest(expr, source, bindings) for source in sources)

    lumped = structure.lumped(bindings)
    loads = [
        structure.loads.get(dof, ZERO) - structure.masses[dof] * structure.ground_along(dof) for dof in lumped.masses
    ]
    relative = _in_relative_terms(structure)
    outputs = [
        LinearOutput.of(substitute(structure.outputs[name], relative), sources, bindings) for name in record.outputs
    ]
    return LumpedHarmonic(
        record=record,
        lumped=Lumped({**lumped.masses, **dict.fromkeys(structure.imposed, ZERO)}, lumped.springs),
        damping=structure.viscous_damping(bindings),
        links=_links(structure, bindings),
        loads=tuple(map(per_source, loads)),
        imposed=tuple(map(per_source, structure.imposed.values())),
        places={name: structure.sensors[name].bound(bindings) for name in named_in(outputs, forces=False)},
        outputs=tuple(outputs),
    )


def _in_relative_terms(structure: "Structure") -> dict[str, Expr]:
    """Each absolute acceleration."""
    readings = {}
    for name, vector in structure.sensors.items():
        ground = sum((weight * structure.ground_along(dof) for dof, weight in vector.terms), ZERO)
        readings[probe("absolute_acceleration", name)] = symbol(probe("relative_acceleration", name)) + ground
    return readings


def _links(structure: "Structure", bindings: Mapping[str, Expr]) -> dict[str, Link]:
    links = {}
    for name, member in sorted(structure.members.items()):
        loss_factor = substitute(structure.loss_factors.get(name, ZERO), bindings)
        parts = member.labels, member.axes, impedances(member, bindings), springs_and_dashpots(member, bindings)
        for label, axis, whole, plain in zip(*parts, strict=True):
            loss = ZERO if loss_factor == ZERO else loss_factor * plain.stiffness
            links[label] = Link(axis.bound(bindings), whole, plain, loss)
    return links
