"""Whether a system's rates are linear in its states and inputs, so that it can be stepped exactly."""

import math
from collections.abc import Sequence

from hvf.kernel.system import System
from hvf.kernel.timeline import Timeline
from hvf.language.expressions import ONE, ZERO, Expr, call, symbol, walk

Row = dict[Expr, Expr]
"""The coefficient of each state and input in a rate. That of `ONE` is the constant term."""

HALVINGS = 10
"""An exact step is 2^(this + level) steps of Taylor's series of degree 4, joined by squaring their matrix."""
_SERIES_PRODUCTS = 3
MOST_STATES = 64
"""An exact step couples every state to every other. With more, it is slow to compile and seldom pays."""


def rows_of(rates: Sequence[Expr], parameters: set[str], variables: set[Expr]) -> list[Row] | None:
    """None unless each rate is a sum of the ``variables`` times terms of the parameters alone."""
    rows: dict[Expr, Row] = {}
    for node in walk(rates):
        if node in variables:
            rows[node] = {node: ONE}
        elif node.op == "name" and node.name not in parameters:
            return None
        elif any(arg in rows for arg in node.args):
            row = _combined(node, [rows.get(arg) for arg in node.args])
            if row is None:
                return None
            rows[node] = row
    return [rows.get(rate, {ONE: rate} if rate != ZERO else {}) for rate in rates]


def _combined(node: Expr, rows: list[Row | None]) -> Row | None:
    """An argument with no row depends on the parameters alone."""
    first, last = rows[0], rows[-1]
    if node.op in ("+", "-"):
        left, right = first or {ONE: node.args[0]}, last or {ONE: node.args[1]}
        return {key: call(node.op, left.get(key, ZERO), right.get(key, ZERO)) for key in left | right}
    if node.op == "neg" and first:
        return {key: -value for key, value in first.items()}
    if node.op in ("*", "/") and first and not last:
        return {key: call(node.op, value, node.args[1]) for key, value in first.items()}
    if node.op == "*" and last and not first:
        return {key: node.args[0] * value for key, value in last.items()}
    return None


def relative_cost(system: System, timeline: Timeline) -> float:
    """Of exact steps, over that of the classical steps of level 0. It is infinite if there are none."""
    states = system.states
    if not 0 < len(states) <= MOST_STATES or not timeline.is_even:
        return math.inf
    if any(state.low or state.high or state.update for state in states) or any(each.delay for each in system.inputs):
        return math.inf
    rates = [state.rate for state in states]
    variables = {symbol(state.name) for state in states} | {symbol(signal.name) for signal in system.inputs}
    if rows_of(rates, set(system.parameters), variables) is None:
        return math.inf
    size = len(states) + sum(timeline.degrees) + len(timeline.degrees)
    exact_step = len(states) * size
    exponential = (HALVINGS + _SERIES_PRODUCTS) * size**3
    classical_step = 4 * (sum(bool(node.args) for node in walk(rates)) + 2 * len(states))
    steps = timeline.steps(0)
    return (steps * exact_step + exponential) / (steps * classical_step)
