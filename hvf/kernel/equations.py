"""A system as the code generator wants it: lowered, under names of our own, with its limits written in."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from hvf.kernel.lowering import invariants, lower
from hvf.kernel.system import State, System, substituted
from hvf.language.expressions import ONE, TIME, Expr, derivative, substitute_all, symbol, walk


def symbols(prefix: str, count: int) -> list[Expr]:
    return [symbol(f"{prefix}{index}") for index in range(count)]


@dataclass(frozen=True)
class Equations:
    """States come in three runs: ``pairs`` positions, the velocities that are their rates, and all others.

    Attributes:
        clock: What changes with time alone: ``t``, then the inputs.
        states: Those that have a rate.
        memory: Those that have an update. These names stand for the committed values in every expression here.
        delays: By the index of each delayed input.
        initial: Of the states, and then of the memory.
        limited: Each state within its limits.
        own_slopes: Those of some rates in their own states, by the index of the state.
        hoisted: The largest terms of rates, updates, limits and outputs that depend on parameters alone.
    """

    parameters: list[Expr]
    clock: list[Expr]
    states: list[Expr]
    memory: list[Expr]
    pairs: int
    delays: dict[int, Expr]
    initial: list[Expr]
    rates: list[Expr]
    updates: list[Expr]
    limited: list[Expr]
    outputs: list[Expr]
    own_slopes: dict[int, Expr]
    hoisted: list[Expr]


def prepare(system: System, relaxing: bool = False) -> Equations:
    """Only with ``relaxing`` has it ``own_slopes``."""
    moving, pairs = _paired([state for state in system.states if state.update is None])
    remembered = [state for state in system.states if state.update is not None]
    parameters, inputs = symbols("p", len(system.parameters)), symbols("u", len(system.inputs))
    states, memory = symbols("x", len(moving)), symbols("m", len(remembered))
    names = [*system.parameters, *(each.name for each in system.inputs), *(each.name for each in moving + remembered)]
    renamed = dict(zip(names, parameters + inputs + states + memory, strict=True))
    delays = {index: signal.delay for index, signal in enumerate(system.inputs) if signal.delay is not None}

    own = substituted([*moving, *remembered], renamed)
    initial = [state.limited(state.initial) for state in own]
    limited = [state.limited(symbol(state.name)) for state in own[: len(moving)]]
    reading = {name.name: value for name, value in zip(states, limited, strict=True)}
    updates = substitute_all([state.limited(state.update) for state in own if state.update is not None], reading)
    reading |= {name.name: value for name, value in zip(memory, updates, strict=True)}
    rates = substitute_all([state.rate for state in own[: len(moving)]], reading)
    outputs = substitute_all(substitute_all(system.outputs, renamed), reading)
    relaxed = _relaxing(moving, pairs) if relaxing else []
    slopes = [derivative(rates[index], {states[index].name: ONE}) for index in relaxed]

    fixed = {parameter.name for parameter in parameters}
    groups = [substitute_all(delays.values(), renamed), initial, rates, outputs, limited, updates, slopes]
    lowered = iter(lower([root for group in groups for root in group], fixed))
    lags, initial, rates, outputs, limited, updates, slopes = (list(islice(lowered, len(group))) for group in groups)
    return Equations(
        parameters=parameters,
        clock=[TIME, *inputs],
        states=states,
        memory=memory,
        pairs=pairs,
        delays=dict(zip(delays, lags, strict=True)),
        initial=initial,
        rates=rates,
        updates=updates,
        limited=limited,
        outputs=outputs,
        own_slopes=dict(zip(relaxed, slopes, strict=True)),
        hoisted=_hoisted(rates + limited + outputs + updates + slopes, fixed),
    )


def may_relax(system: System) -> bool:
    """Whether it has a state that `Method.RELAXING` would step in its own way."""
    return bool(_relaxing(*_paired([state for state in system.states if state.update is None])))


def _relaxing(ordered: Sequence[State], pairs: int) -> list[int]:
    """The states whose rates depend on themselves. Masses are left out: one that vibrates fast must be followed."""
    return [index for index, state in enumerate(ordered) if index >= 2 * pairs and state.name in state.rate.names]


def _hoisted(repeated: list[Expr], parameters: set[str]) -> list[Expr]:
    nodes = walk(repeated)
    constant = invariants(nodes, parameters)
    read = [*repeated, *(arg for node in nodes if node.digest not in constant for arg in node.args)]
    return list(dict.fromkeys(node for node in read if node.args and node.digest in constant))


def _paired(states: Sequence[State]) -> tuple[list[State], int]:
    """The states in the order of `Equations`, and the number of positions."""
    others = {state.name: state for state in states}
    positions: list[State] = []
    velocities: list[State] = []
    for state in states:
        velocity = others.get(state.rate.name) if state.rate.op == "name" and state.name in others else None
        if velocity and velocity is not state and velocity.low is None and velocity.high is None:
            positions.append(others.pop(state.name))
            velocities.append(others.pop(velocity.name))
    return [*positions, *velocities, *others.values()], len(positions)
