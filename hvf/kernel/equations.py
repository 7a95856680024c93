"""A system as the code generator wants it: lowered, under names of our own, with its limits written in."""

from dataclasses import dataclass
from itertools import islice

from hvf.expressions import TIME, Expr, substitute_all, symbol, walk
from hvf.kernel.collecting import collect
from hvf.kernel.lowering import invariants, lower
from hvf.kernel.system import System


def symbols(prefix: str, count: int) -> list[Expr]:
    return [symbol(f"{prefix}{index}") for index in range(count)]


@dataclass(frozen=True)
class Equations:
    """
    Attributes:
        clock: What changes with time alone: ``t``, then the inputs.
        delays: By the index of each delayed input.
        limited: Each state within its limits.
        hoisted: The largest terms of rates, limits and outputs that depend on parameters alone.
    """

    parameters: list[Expr]
    clock: list[Expr]
    states: list[Expr]
    delays: dict[int, Expr]
    initial: list[Expr]
    rates: list[Expr]
    limited: list[Expr]
    outputs: list[Expr]
    hoisted: list[Expr]


def prepare(system: System) -> Equations:
    count = len(system.states)
    parameters, inputs = symbols("p", len(system.parameters)), symbols("u", len(system.inputs))
    states = symbols("x", count)
    names = [*system.parameters, *(signal.name for signal in system.inputs), *(state.name for state in system.states)]
    renamed = dict(zip(names, parameters + inputs + states, strict=True))
    delays = {index: signal.delay for index, signal in enumerate(system.inputs) if signal.delay is not None}

    limited = substitute_all([state.limited(symbol(state.name)) for state in system.states], renamed)
    reading = renamed | {state.name: value for state, value in zip(system.states, limited, strict=True)}
    roots = [*delays.values(), *(state.limited(state.initial) for state in system.states)]
    roots = substitute_all([*roots, *(state.rate for state in system.states), *system.outputs], reading)
    fixed = {parameter.name for parameter in parameters}
    lowered = iter(lower(roots + limited, fixed))
    lags, initial, rates, outputs, limited = (
        list(islice(lowered, size)) for size in (len(delays), count, count, len(system.outputs), count)
    )

    rates = collect(rates, states, fixed)
    repeated = rates + limited + outputs
    nodes = walk(repeated)
    constant = invariants(nodes, fixed)
    read = [*repeated, *(arg for node in nodes if node.digest not in constant for arg in node.args)]
    hoisted = list(dict.fromkeys(node for node in read if node.args and node.digest in constant))
    lag_of = dict(zip(delays, lags, strict=True))
    return Equations(parameters, [TIME, *inputs], states, lag_of, initial, rates, limited, outputs, hoisted)
