"""A structure's equations of motion on one record (eq. 8, 15), written for the kernel."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hvf.kernel import State, needed
from hvf.language.expressions import ONE, TIME, ZERO, Expr, derivative, number, substitute, substitute_all, symbol
from hvf.language.syntax import probe
from hvf.models.equations import Derived, KernelSimulator, for_kernel, rate_of
from hvf.models.records import SeriesRecord
from hvf.models.structure.damping import MASS_TERM, STIFFNESS_TERM, RayleighTerms, modal_term
from hvf.models.structure.links import Links
from hvf.models.structure.members import Action
from hvf.models.structure.pull import Pull, at_release, pulled
from hvf.models.structure.vectors import MINUS_ONE, MOTIONS

if TYPE_CHECKING:
    from hvf.models.structure.model import Rayleigh, Structure


class History:
    """Builds one simulator. ``readings`` has all that an output may name, as far as it is known yet."""

    def __init__(self, structure: "Structure", record: SeriesRecord, bindings: Mapping[str, Expr]) -> None:
        self.structure, self.record = structure, record
        self.names = for_kernel(record, bindings)
        self.parameters = {name: self.names[name] for name in bindings}
        """Without the inputs, which are 0 at rest."""
        self.points = structure.geometry.sensors
        self.given = [dof for dof in structure.sensors if dof not in structure.masses and dof not in self.points]
        self.readings = self._motions()
        self.links = Links(self.readings)
        self.derived: list[Derived] = []

    def simulator(self) -> KernelSimulator:
        structure = self.structure
        actions = [self._act(name) for name in sorted(structure.members)]
        slowing = self._damp(structure.rayleigh) if structure.rayleigh else {}
        slowing = self._with_modal_damping(slowing)
        inner = [state for action in actions for state in action.states]
        states = self._released(inner) + self._accelerate(slowing)
        for dof in self.given:
            relative = self.readings[probe("relative_acceleration", dof)]
            self.readings[probe("absolute_acceleration", dof)] = relative + self._bound(structure.ground_along(dof))
        for name, vector in self.points.items():
            self.readings |= {probe(kind, name): vector.bound(self.names).dot(kind, self.readings) for kind in MOTIONS}
        outputs = substitute_all((structure.outputs[name] for name in self.record.times), self.names | self.readings)
        return KernelSimulator(self.record, needed(states, outputs), tuple(outputs), tuple(self.derived))

    def _bound(self, expr: Expr) -> Expr:
        return substitute(expr, self.names)

    def _motions(self) -> dict[str, Expr]:
        """Each DOF's displacement and velocity, and its acceleration where its motion is given."""
        readings: dict[str, Expr] = {}
        for dof in self.structure.masses:
            readings |= {probe(kind, dof): symbol(probe(kind, dof)) for kind in ("displacement", "velocity")}
        rates = {TIME.name: ONE}
        for name in self.record.inputs:
            rates |= {rate_of(f"input {name}", order): symbol(rate_of(f"input {name}", order + 1)) for order in (0, 1)}
        for dof in self.given:
            motion = self._bound(self.structure.imposed.get(dof, ZERO))
            for kind in ("displacement", "velocity", "relative_acceleration"):
                readings[probe(kind, dof)] = motion
                motion = derivative(motion, rates)
        return readings

    def _act(self, name: str) -> Action:
        member = self.structure.members[name]
        axes = [axis.bound(self.names) for axis in member.axes]
        stretches = [axis.dot("displacement", self.readings) for axis in axes]
        rates = [axis.dot("velocity", self.readings) for axis in axes]
        action = member.act(self.names, stretches, rates)
        for label, axis, force in zip(member.labels, axes, action.forces, strict=True):
            self.readings[probe("force", label)] = force
            self.links.add(axis, force)
        return action

    def _damp(self, rayleigh: "Rayleigh") -> dict[str, Expr]:
        """Add the Rayleigh forces. The mass term acts between each mass and the support (eq. 15).

        Where no element joins the two, it is cheaper as each DOF's deceleration, and is returned so.
        """
        structure = self.structure
        terms = RayleighTerms(structure.lumped(self.parameters, rayleigh), rayleigh.modes)
        if terms.substructure.names:
            self.derived.append(terms)
            factors = {name: symbol(name) for name in (MASS_TERM, STIFFNESS_TERM)}
        else:
            factors = {name: number(value[0]) for name, value in terms({}, 1).items()}
        per_mass = self._bound(rayleigh.ratio) * factors[MASS_TERM]
        per_stiffness = self._bound(rayleigh.ratio) * factors[STIFFNESS_TERM]
        for name in sorted(rayleigh.elements):
            member = structure.members[name]
            for written, stiffness in zip(member.axes, member.stiffnesses(self.parameters), strict=True):
                axis = written.bound(self.names)
                self.links.add(axis, per_stiffness * stiffness * axis.dot("velocity", self.readings))
        slowing: dict[str, Expr] = {}
        for dof, mass in terms.substructure.masses.items():
            axis = structure.geometry.relative(rayleigh.support, dof).bound(self.names)
            relative = axis.dot("velocity", self.readings)
            if self.links.joins(axis):
                self.links.add(axis, per_mass * mass * relative)
                continue
            slowing[dof] = per_mass * relative
            for under, weight in axis.terms:
                if under != dof and under in structure.masses:
                    reaction = per_mass * mass / self._bound(structure.masses[under]) * relative
                    before = slowing.get(under, ZERO)
                    slowing[under] = before - reaction if weight == MINUS_ONE else before + weight * reaction
        return slowing

    def _with_modal_damping(self, slowing: dict[str, Expr]) -> dict[str, Expr]:
        modal = self.structure.modal(self.parameters)
        if modal is None:
            return slowing
        self.derived.append(modal)
        masses, slowed = modal.lumped.masses, {}
        for dof, mass in masses.items():
            drags = (symbol(modal_term(dof, other)) * self.readings[probe("velocity", other)] for other in masses)
            slowed[dof] = slowing.get(dof, ZERO) + sum(drags, ZERO) / mass
        return slowed

    def _accelerate(self, slowing: Mapping[str, Expr]) -> list[State]:
        structure, net, states = self.structure, self.links.net(), []
        for dof in sorted(structure.masses):
            force = net.get(dof, ZERO) + self._bound(structure.loads.get(dof, ZERO))
            pushed, slowed = force / self._bound(structure.masses[dof]), slowing.get(dof, ZERO)
            relative = pushed - (slowed + self._bound(structure.ground_along(dof)))
            self.readings[probe("absolute_acceleration", dof)] = pushed - slowed
            self.readings[probe("relative_acceleration", dof)] = relative
            displacement = self._bound(structure.initial.displacements.get(dof, ZERO))
            velocity = self._bound(structure.initial.velocities.get(dof, ZERO))
            states.append(State(probe("displacement", dof), displacement, self.readings[probe("velocity", dof)]))
            states.append(State(probe("velocity", dof), velocity, relative))
        return states

    def _released(self, states: list[State]) -> list[State]:
        """The elements' states, where those at a displaced mass start as its slow pull from rest leaves them."""
        structure, displaced = self.structure, self.structure.initial.displacements
        if not displaced:
            return states
        start = self.record.start
        names = {TIME.name: number(start)} | self.names
        for name, signal in self.record.inputs.items():
            names[name] = number(float(np.interp(start, signal.time, signal.values)))
        places = {**structure.imposed, **displaced}
        readings = {probe("displacement", dof): substitute(places.get(dof, ZERO), names) for dof in structure.sensors}
        pulling: list[State] = []
        for member in structure.members.values():
            if any(dof in displaced for axis in member.axes for dof in axis.dofs):
                stretches = [axis.bound(names).dot("displacement", readings) for axis in member.axes]
                pulling += pulled(member, names, stretches)
        if pulling:
            self.derived.append(Pull.of(pulling))
        moved = {state.name for state in pulling}
        return [replace(s, initial=symbol(at_release(s.name))) if s.name in moved else s for s in states]
