"""An element in its place: what `structure` and `matrices` both assemble."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hvf.kernel import State, substituted
from hvf.language.expressions import ONE, ZERO, Expr, derivative, substitute, substitute_all, symbol
from hvf.language.syntax import probe
from hvf.models import Gauge, Loop
from hvf.models.structure.bearings import Bearing
from hvf.models.structure.element import Element
from hvf.models.structure.laws import Response
from hvf.models.structure.local import LOCAL, RATES, STRETCHES, relaxes
from hvf.models.structure.series import Series
from hvf.models.structure.vectors import Vector

Device = Element | Series | Bearing


@dataclass(frozen=True)
class Action:
    """A member in motion: its force along each axis, and its states, named as probes."""

    forces: tuple[Expr, ...]
    states: tuple[State, ...]


@dataclass(frozen=True)
class Member:
    """``axes`` has a vector for each of the device's stretches: two for a bearing, and one for the rest."""

    name: str
    device: Device
    axes: tuple[Vector, ...]

    @property
    def labels(self) -> tuple[str, ...]:
        """What `force(...)` calls each axis."""
        return (self.name,) if len(self.axes) == 1 else (f"{self.name}.x", f"{self.name}.y")

    @property
    def probes(self) -> tuple[str, ...]:
        """Of its states."""
        return tuple(probe("state", self.name, state) for state in self.device.state_names)

    def responses(self, bindings: Mapping[str, Expr]) -> tuple[Response, ...]:
        """One for each axis, in the device's own names. The first has the states."""
        if isinstance(self.device, Bearing):
            return self.device.respond(bindings)
        return (self.device.respond(bindings),)

    def act(self, bindings: Mapping[str, Expr], stretches: Sequence[Expr], rates: Sequence[Expr]) -> Action:
        responses = self.responses(bindings)
        states = responses[0].states
        local = {state.name: symbol(probe("state", self.name, state.name.removeprefix(LOCAL))) for state in states}
        local |= dict(zip(STRETCHES, stretches, strict=False))
        local |= dict(zip(RATES, rates, strict=False))
        forces = substitute_all([response.force for response in responses], local)
        return Action(tuple(forces), substituted(states, local))

    def stiffnesses(self, bindings: Mapping[str, Expr]) -> list[Expr]:
        """At rest, along each axis."""
        return [at_rest(response.stiffness, bindings) for response in self.responses(bindings)]

    def dashpots(self, bindings: Mapping[str, Expr]) -> list[Expr]:
        """The slope of each force in its own rate, at rest."""
        responses = self.responses(bindings)
        rest = dict.fromkeys((*STRETCHES, *RATES), ZERO) | {state.name: state.initial for state in responses[0].states}
        slopes = [derivative(response.force, {rate: ONE}) for response, rate in zip(responses, RATES, strict=False)]
        return [at_rest(slope, bindings) for slope in substitute_all(slopes, rest)]

    def relaxes(self, bindings: Mapping[str, Expr]) -> bool:
        """Whether its force may change while it is held still, as behind a spring and dashpot in series."""
        return any(relaxes(state) for state in self.responses(bindings)[0].states)

    def loops(self, bindings: Mapping[str, Expr]) -> list[Loop]:
        if self.device.is_straight(bindings):
            return []
        stretches = [axis.reading("displacement") for axis in self.axes]
        if isinstance(self.device, Element):
            return [replace(self.device.loop(self.name, bindings), stretch=stretches[0])]
        forces = [symbol(probe("force", label)) for label in self.labels]
        return [Loop(*parts, elastic=False) for parts in zip(self.labels, stretches, forces, strict=True)]


def at_rest(expr: Expr, bindings: Mapping[str, Expr]) -> Expr:
    """A written law may name time or an input, and at rest those are 0."""
    signals = expr.names.difference(*(bound.names for bound in bindings.values()))
    return substitute(expr, dict.fromkeys(signals, ZERO))


def loops_of(members: Sequence[Member], bindings: Mapping[str, Expr]) -> list[Loop]:
    """Those with memory first."""
    ordered = sorted(members, key=lambda member: not member.device.state_names)
    return [loop for member in ordered for loop in member.loops(bindings)]


def gauges_of(members: Sequence[Member], unit: str) -> dict[str, Gauge]:
    gauges = {}
    for member in members:
        for label, axis in zip(member.labels, member.axes, strict=True):
            gauges[f"the stretch of {label}"] = Gauge(axis.reading("displacement"), unit)
    return gauges
