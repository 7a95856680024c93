"""A system of differential equations and updates, as the kernel takes it."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

from hvf.language.expressions import ZERO, Expr, call, substitute_all, walk


@dataclass(frozen=True)
class State:
    """d(name)/dt = rate; or, for a state with memory, name ← update once a step.

    In an update, the name of a state with memory means its value as last committed. In a rate or an output it means
    what the update gives just then. The initial value and the limits may use parameters, inputs and ``t``, but no
    states.
    """

    name: str
    initial: Expr
    rate: Expr = ZERO
    low: Expr | None = None
    high: Expr | None = None
    update: Expr | None = None

    @property
    def change(self) -> Expr:
        """Its update if it has one, or else its rate."""
        return self.rate if self.update is None else self.update

    @property
    def parts(self) -> dict[str, Expr]:
        """All its expressions, by the name of their field."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {key: value for key, value in values.items() if isinstance(value, Expr)}

    @cached_property
    def names(self) -> frozenset[str]:
        """The names that it depends on."""
        return frozenset(node.name for node in walk(self.parts.values()) if node.op == "name")

    def limited(self, value: Expr) -> Expr:
        if self.low is not None:
            value = call("max", value, self.low)
        return value if self.high is None else call("min", value, self.high)


def substituted(states: Sequence[State], bindings: Mapping[str, Expr]) -> tuple[State, ...]:
    """The states with names replaced in all their expressions. One whose own name is bound to a symbol is renamed."""
    new = iter(substitute_all((part for state in states for part in state.parts.values()), bindings))
    results = []
    for state in states:
        parts: dict[str, Any] = {key: next(new) for key in state.parts}
        name = bindings[state.name].name if state.name in bindings else state.name
        results.append(replace(state, name=name, **parts))
    return tuple(results)


def needed(states: Sequence[State], outputs: Iterable[Expr]) -> tuple[State, ...]:
    """The states that the outputs depend on: a law's dissipated energy, say, only if something degrades with it."""
    by_name = {state.name: state for state in states}
    found: set[str] = set()
    pending = [name for output in outputs for name in output.names]
    while pending:
        name = pending.pop()
        if name in by_name and name not in found:
            found.add(name)
            pending += by_name[name].names
    return tuple(state for state in states if state.name in found)


@dataclass(frozen=True)
class Input:
    """A signal that is read at ``t - delay``. The delay is an expression of parameters."""

    name: str
    delay: Expr | None = None


@dataclass(frozen=True)
class System:
    """Expressions name parameters, inputs, states and ``t``."""

    parameters: tuple[str, ...]
    inputs: tuple[Input, ...]
    states: tuple[State, ...]
    outputs: tuple[Expr, ...]

    @cached_property
    def digest(self) -> str:
        """Equal for equal systems, in any process."""

        def mark(expression: Expr | None) -> bytes | None:
            return None if expression is None else expression.digest

        inputs = [(signal.name, mark(signal.delay)) for signal in self.inputs]
        states = [(state.name, {key: part.digest for key, part in state.parts.items()}) for state in self.states]
        content = ascii((self.parameters, inputs, states, [mark(output) for output in self.outputs]))
        return hashlib.blake2b(content.encode(), digest_size=16).hexdigest()


class Method(Enum):
    """How a system is stepped."""

    CLASSICAL = auto()
    """Fourth-order Runge-Kutta."""
    RELAXING = auto()
    """The same, but stable however quickly an inner state relaxes."""
    EXACT = auto()
    """For a linear system on even nodes."""


@dataclass(frozen=True)
class Variant:
    """How a system is compiled. Exact steps need the inputs' ``degrees``. One that ``reverses`` finds gradients."""

    method: Method = Method.CLASSICAL
    degrees: tuple[int, ...] = ()
    reverses: bool = False


PLAIN = Variant()
