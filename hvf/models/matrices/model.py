"""The `matrices` kind: a finite element model whose matrices are sums of parts with factors, and elements on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from hvf.language.expressions import ZERO, Expr, substitute_all
from hvf.models import Gauge, Loop, Model
from hvf.models.matrices.dynamics import Dynamics
from hvf.models.matrices.harmonic import MatrixHarmonic
from hvf.models.matrices.losses import Losses
from hvf.models.matrices.modes import MatrixModes
from hvf.models.matrices.pencil import ModesNeeded, Pencil
from hvf.models.matrices.projection import Projection
from hvf.models.matrices.simulator import MatrixSimulator
from hvf.models.matrices.superposition import Superposition
from hvf.models.records import FrfRecord, ModesRecord, Record, SeriesRecord
from hvf.models.spectra import DensityRecord
from hvf.models.structure.members import Device, gauges_of, loops_of

LEAST_CUTOFF = 1e-9
"""In Hz. Any cutoff above 0 asks for the static deflections."""


@dataclass(frozen=True, eq=False)
class Matrices(Model):
    """``factors`` has one for each part of mass and stiffness. ``rigid`` is their rigid-body modes, if stated.

    Every set is solved at full size, unless a ``projection`` has what the record needs. ``known`` has the needs of
    the study's own records, so that asking for one of them at finer times does not change the modes that it takes.
    """

    pencil: Pencil
    factors: tuple[Expr, ...]
    dynamics: Dynamics
    rigid: int | None = None
    projection: Projection | None = None
    known: Mapping[str, ModesNeeded] = field(default_factory=dict)

    gives: ClassVar[tuple[type[Record], ...]] = (SeriesRecord, ModesRecord, FrfRecord, DensityRecord)

    @property
    def formulas(self) -> Mapping[str, Expr]:
        return self.dynamics.outputs

    def with_outputs(self, outputs: Mapping[str, Expr]) -> "Matrices":
        """They may read the elements, and the DOFs that those join."""
        return replace(self, dynamics=replace(self.dynamics, outputs={**self.dynamics.outputs, **outputs}))

    @property
    def gauges(self) -> Mapping[str, Gauge]:
        return gauges_of(self.dynamics.members, "")  # a DOF may be a rotation

    def loops(self, bindings: Mapping[str, Expr]) -> list[Loop]:
        return loops_of(self.dynamics.members, bindings)

    @property
    def devices(self) -> Mapping[str, Device]:
        return {member.name: member.device for member in self.dynamics.members}

    def factors_alone(self, bindings: Mapping[str, Expr]) -> tuple[Expr, ...]:
        """A row for the pencil that leaves out the elements. In a time history they act as forces on it."""
        return (*substitute_all(self.factors, bindings), *(ZERO for _ in self.dynamics.members))

    def factors_at_rest(self, bindings: Mapping[str, Expr]) -> tuple[Expr, ...]:
        """A row for the pencil with each element's stiffness at rest."""
        springs = (member.stiffnesses(bindings)[0] for member in self.dynamics.members)
        return (*substitute_all(self.factors, bindings), *springs)

    @property
    def reducible(self) -> "Matrices":
        return self

    def reduced_like(self, fitted: Model) -> "Matrices":
        assert isinstance(fitted, Matrices)
        return replace(self, projection=fitted.projection, known=fitted.known)

    def need(self, record: Record) -> ModesNeeded:
        if isinstance(record, SeriesRecord):
            known = self.known.get(record.name)
            return self.dynamics.need(record, known.cutoff if known else None)
        if isinstance(record, FrfRecord | DensityRecord):
            return self.dynamics.harmonic_need(record.frequencies)
        assert isinstance(record, ModesRecord)
        dofs = sorted({int(sensor) - 1 for sensor in record.sensors})
        need = ModesNeeded(record.count, tuple(dofs), lowest=record.lowest)
        if not record.damped:
            return need
        # With elements, the damping is that of other modes than these: those of the matrices alone.
        alone = self.dynamics.harmonic_need(np.array([max(record.highest, LEAST_CUTOFF)]))
        return need | alone if self.dynamics.members else replace(need, count=max(need.count, alone.count))

    def bind(self, record: Record, bindings: Mapping[str, Expr]) -> MatrixSimulator:
        need = self.need(record)
        source = self.projection if self.projection and self.projection.need.covers(need) else self.pencil
        if isinstance(record, SeriesRecord):
            factors = self.factors_alone(bindings)
            return Superposition(record, source, factors, need, self.rigid, self.dynamics, dict(bindings))
        if isinstance(record, FrfRecord | DensityRecord):
            factors = self.factors_alone(bindings)
            return MatrixHarmonic(record, source, factors, need, self.rigid, self.dynamics, dict(bindings))
        assert isinstance(record, ModesRecord)
        members = self.dynamics.members
        losses = None
        if record.damped and not any(member.relaxes(bindings) for member in members):
            dashpots = tuple(member.dashpots(bindings)[0] for member in members)
            losses = Losses(self.dynamics.damping.bound(bindings), dashpots)
        return MatrixModes(record, source, self.factors_at_rest(bindings), need, self.rigid, losses)
