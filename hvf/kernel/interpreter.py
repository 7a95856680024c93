"""The kernel's meaning in plain NumPy: the slow reference that compiled code is tested against."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hvf.arrays import Array
from hvf.kernel.drives import AT_ORIGIN, CONSTANT, ORIGIN, polynomial
from hvf.kernel.system import System
from hvf.kernel.timeline import Timeline
from hvf.language.expressions import evaluate, evaluate_nodes, symbol, walk

Scope = dict[str, Any]


def interpret(system: System, timeline: Timeline, parameters: Array, level: int) -> list[Array]:
    """What `integrate` returns, up to rounding."""
    run = _Run(system, timeline, np.asarray(parameters, dtype=float))
    results = [np.empty((len(parameters), length)) for length in timeline.lengths]
    with np.errstate(all="ignore"):
        scope = run.scope(0, timeline.nodes[0], side=0)
        states = run.stack(evaluate(state.limited(state.initial), scope) for state in system.states)
        for node, count in enumerate(timeline.counts(level)):
            time = timeline.nodes[node]
            for output, sample in timeline.samples[timeline.due[node] : timeline.due[node + 1]]:
                scope = run.with_states(states, run.scope(node, time, side=0))
                results[output][:, sample] = evaluate(system.outputs[output], scope)
            for index in range(count):
                step = (timeline.nodes[node + 1] - time) / count
                states = run.advance(states, node, time + index * step, step)
    return results


class _Run:
    def __init__(self, system: System, timeline: Timeline, parameters: Array) -> None:
        self.system, self.timeline, self.sets = system, timeline, len(parameters)
        self.parameters = dict(zip(system.parameters, parameters.T, strict=True))
        self.names = [state.name for state in system.states]
        self.limited = [state.limited(symbol(state.name)) for state in system.states]
        self.rate_nodes = walk(state.rate for state in system.states)
        self.updated = [state.limited(state.update or symbol(state.name)) for state in system.states]
        self.update_nodes = walk(self.updated)
        self.remembered = np.array([state.update is not None for state in system.states], dtype=bool)[:, None]

    def advance(self, states: Array, node: int, time: float, step: float) -> Array:
        """One step of the classical Runge-Kutta method."""
        begin, middle = self.scope(node, time, side=1), self.scope(node, time + step / 2, side=1)
        end = self.scope(node, time + step, side=-1)
        first = self.rates(states, begin)
        states = np.where(self.remembered, self.read(states, begin), states)
        second = self.rates(states + step / 2 * first, middle)
        third = self.rates(states + step / 2 * second, middle)
        fourth = self.rates(states + step * third, end)
        return self.limit(states + step / 6 * (first + 2 * second + 2 * third + fourth), end)

    def rates(self, states: Array, scope: Scope) -> Array:
        known = evaluate_nodes(self.rate_nodes, self.with_states(states, scope))
        return self.stack(known[state.rate.digest] for state in self.system.states)

    def limit(self, states: Array, scope: Scope) -> Array:
        scope = scope | dict(zip(self.names, states, strict=True))
        return np.where(self.remembered, states, self.stack(evaluate(limited, scope) for limited in self.limited))

    def read(self, states: Array, scope: Scope) -> Array:
        """Each state as a rate or an output sees it: within its limits, and updated if it has memory."""
        known = evaluate_nodes(self.update_nodes, scope | dict(zip(self.names, self.limit(states, scope), strict=True)))
        return self.stack(known[value.digest] for value in self.updated)

    def with_states(self, states: Array, scope: Scope) -> Scope:
        return scope | dict(zip(self.names, self.read(states, scope), strict=True))

    def stack(self, values: Iterable[Array]) -> Array:
        stacked = np.empty((len(self.names), self.sets))
        for index, value in enumerate(values):
            stacked[index] = value
        return stacked

    def scope(self, node: int, time: float, side: int) -> Scope:
        """Parameters, inputs and t. At a jump, ``side`` is 1 for after it, -1 for before, and 0 for an output."""
        scope: Scope = self.parameters | {"t": np.float64(time)}
        table, tolerance = self.timeline.table, self.timeline.tolerance
        for column, signal in enumerate(self.system.inputs):
            when, row = scope["t"], self.timeline.rows[node, column]
            if signal.delay is not None:
                first, samples = self.timeline.spans[column, :2].astype(int)
                knots = table[first + 1 : first + 1 + samples, ORIGIN]
                when = np.clip(time - evaluate(signal.delay, self.parameters), knots[0] - 1, knots[-1] + 1)
                row = first + np.searchsorted(knots, when + (side or 1) * tolerance, side="right")
            elapsed = when - table[row, ORIGIN]
            on_sample = (side == 0) & (abs(elapsed) <= tolerance)
            scope[signal.name] = np.where(on_sample, table[row, AT_ORIGIN], polynomial(table[row, CONSTANT:], elapsed))
        return scope
