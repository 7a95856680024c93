"""The `structure` kind: masses and the elements between them, along one axis or in plan."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from hvf.arrays import Values
from hvf.language.expressions import ONE, ZERO, Expr, substitute, substitute_all, symbol
from hvf.models import Gauge, Loop, Model, Simulator
from hvf.models.harmonic import HarmonicRecord
from hvf.models.records import FrfRecord, ModesRecord, Record, SeriesRecord
from hvf.models.spectra import DensityRecord
from hvf.models.structure.damping import MASS_TERM, STIFFNESS_TERM, ModalDamping, RayleighTerms, ViscousDamping
from hvf.models.structure.element import Element
from hvf.models.structure.geometry import OneAxis, Plan, X
from hvf.models.structure.harmonic import harmonic
from hvf.models.structure.history import History
from hvf.models.structure.lumped import AtRest, Coupling, Lumped, NaturalModes
from hvf.models.structure.members import Device, Member, gauges_of, loops_of
from hvf.models.structure.modes import LumpedModes
from hvf.models.structure.vectors import GROUND, Vector

__all__ = ["GROUND", "Element", "Initial", "Rayleigh", "Structure"]


@dataclass(frozen=True)
class Rayleigh:
    """Damping of the substructure made of ``elements``, taken as fixed at the node ``support``."""

    ratio: Expr
    modes: tuple[int, int]
    elements: tuple[str, ...]
    support: str = GROUND


@dataclass(frozen=True)
class Initial:
    """By DOF, where they are not 0."""

    displacements: Mapping[str, Expr] = field(default_factory=dict)
    velocities: Mapping[str, Expr] = field(default_factory=dict)


@dataclass(frozen=True)
class Structure(Model):
    """Displacements are relative to the ground. ``masses``, ``loads`` and ``imposed`` are by DOF.

    ``imposed`` DOFs move as their expressions of the inputs say, and a DOF that is not there and has no mass is fixed.
    In plan, ``ground_acceleration`` is by direction. ``modal_damping`` has the ratios of the modes at rest, and
    ``loss_factors`` the hysteretic damping of some elements, which has no meaning in time.
    """

    masses: Mapping[str, Expr]
    elements: Mapping[str, Device]
    outputs: Mapping[str, Expr]
    ground_acceleration: Expr | Mapping[str, Expr] = ZERO
    loads: Mapping[str, Expr] = field(default_factory=dict)
    imposed: Mapping[str, Expr] = field(default_factory=dict)
    rayleigh: Rayleigh | None = None
    geometry: OneAxis | Plan = field(default_factory=OneAxis)
    initial: Initial = field(default_factory=Initial)
    modal_damping: tuple[Expr, ...] = ()
    loss_factors: Mapping[str, Expr] = field(default_factory=dict)

    gives: ClassVar[tuple[type[Record], ...]] = (SeriesRecord, ModesRecord, FrfRecord, DensityRecord)
    takes_new_outputs: ClassVar[bool] = True

    @cached_property
    def members(self) -> dict[str, Member]:
        return {name: Member(name, each, self.geometry.axes(name, each)) for name, each in self.elements.items()}

    @cached_property
    def sensors(self) -> dict[str, Vector]:
        """The motions that can be read, by name: each DOF's, be it fixed, and each point's."""
        dofs = [*self.masses, *self.imposed, *self.geometry.dofs(GROUND)]
        points = self.geometry.sensors
        for vector in [*(axis for member in self.members.values() for axis in member.axes), *points.values()]:
            dofs += vector.dofs
        for member in self.members.values():
            dofs += self.geometry.dofs(member.device.start) + self.geometry.dofs(member.device.end)
        return {dof: Vector.of({dof: ONE}) for dof in dofs} | dict(points)

    def ground_along(self, dof: str) -> Expr:
        """The ground's acceleration in the direction of a DOF."""
        ground = self.ground_acceleration
        by_direction = {X: ground} if isinstance(ground, Expr) else ground
        return by_direction.get(self.geometry.direction(dof), ZERO)

    @property
    def formulas(self) -> Mapping[str, Expr]:
        return self.outputs

    def with_outputs(self, outputs: Mapping[str, Expr]) -> "Structure":
        return replace(self, outputs={**self.outputs, **outputs})

    @property
    def gauges(self) -> Mapping[str, Gauge]:
        turning = [member for member in self.members.values() if self.geometry.turns(member.name)]
        return gauges_of(list(self.members.values()), "m") | gauges_of(turning, "rad")

    def loops(self, bindings: Mapping[str, Expr]) -> list[Loop]:
        return loops_of(list(self.members.values()), bindings)

    @property
    def devices(self) -> Mapping[str, Device]:
        return self.elements

    def bind(self, record: SeriesRecord | ModesRecord | HarmonicRecord, bindings: Mapping[str, Expr]) -> Simulator:
        if isinstance(record, SeriesRecord):
            return History(self, record, bindings).simulator()
        if not isinstance(record, ModesRecord):
            return harmonic(self, record, bindings)
        lumped = self.lumped(bindings)
        sensors = tuple(self.sensors[name].bound(bindings) for name in record.sensors)
        if not record.damped or any(member.relaxes(bindings) for member in self.members.values()):
            return LumpedModes(record, lumped, sensors, lumped.rigid)
        losses = tuple(self.hysteretic_damping(bindings))
        return LumpedModes(record, lumped, sensors, lumped.rigid, self.viscous_damping(bindings), losses)

    def masses_of(self, elements: Collection[str], support: str) -> list[str]:
        """The DOFs with mass at the ends of some elements, but for those of the node ``support``."""
        nodes = {node for name in elements for node in (self.elements[name].start, self.elements[name].end)}
        return sorted(dof for node in nodes - {support} for dof in self.geometry.dofs(node) if dof in self.masses)

    def lumped(self, bindings: Mapping[str, Expr], part: Rayleigh | None = None) -> Lumped:
        """Linearised at rest: the whole, or the ``part`` that Rayleigh damping acts on."""
        dofs = self.masses_of(part.elements, part.support) if part else sorted(self.masses)
        springs = []
        for name in sorted(part.elements if part else self.elements):
            member = self.members[name]
            for axis, stiffness in zip(member.axes, member.stiffnesses(bindings), strict=True):
                springs.append(Coupling(axis.bound(bindings), stiffness))
        return Lumped({dof: substitute(self.masses[dof], bindings) for dof in dofs}, tuple(springs))

    def modal(self, bindings: Mapping[str, Expr]) -> ModalDamping | None:
        if not self.modal_damping:
            return None
        lumped = self.lumped(bindings)
        return ModalDamping(lumped, tuple(substitute_all(self.modal_damping, bindings)), lumped.rigid)

    def viscous_damping(self, bindings: Mapping[str, Expr]) -> ViscousDamping:
        dashpots = []
        for member in self.members.values():
            for axis, coefficient in zip(member.axes, member.dashpots(bindings), strict=True):
                dashpots.append(Coupling(axis.bound(bindings), coefficient))
        if self.rayleigh is None:
            return ViscousDamping(tuple(dashpots), None, self.modal(bindings))
        damped = self.lumped(bindings, self.rayleigh)
        ratio = substitute(self.rayleigh.ratio, bindings)
        for spring in damped.springs:
            dashpots.append(Coupling(spring.axis, ratio * symbol(STIFFNESS_TERM) * spring.coefficient))
        for dof, mass in damped.masses.items():
            axis = self.geometry.relative(self.rayleigh.support, dof).bound(bindings)
            dashpots.append(Coupling(axis, ratio * symbol(MASS_TERM) * mass))
        return ViscousDamping(tuple(dashpots), RayleighTerms(damped, self.rayleigh.modes), self.modal(bindings))

    def hysteretic_damping(self, bindings: Mapping[str, Expr]) -> list[Coupling]:
        """D, which makes the stiffness K + iD."""
        losses = []
        for name, factor in sorted(self.loss_factors.items()):
            member = self.members[name]
            for axis, stiffness in zip(member.axes, member.stiffnesses(bindings), strict=True):
                losses.append(Coupling(axis.bound(bindings), substitute(factor, bindings) * stiffness))
        return losses

    def at_rest(self, bindings: Mapping[str, Expr], values: Values, count: int) -> AtRest:
        """The matrices for ``count`` sets of the sampled parameters. Imposed DOFs are held still."""
        lumped = self.lumped(bindings)
        return AtRest(
            dofs=tuple(lumped.masses),
            mass=lumped.mass(values, count)[:, :, None] * np.eye(len(lumped.masses)),
            damping=self.viscous_damping(bindings).matrix(lumped, values, count),
            stiffness=lumped.matrix(lumped.springs, values, count),
            loss=lumped.matrix(self.hysteretic_damping(bindings), values, count),
            rigid=lumped.rigid,
            undamped=tuple(name for name, member in self.members.items() if member.relaxes(bindings)),
        )

    def natural_modes(self, bindings: Mapping[str, Expr], values: Values, count: int) -> NaturalModes | None:
        """Periods, damping ratios and shapes at rest, for ``count`` sets. None if nothing has mass."""
        return self.at_rest(bindings, values, count).modes() if self.masses else None
