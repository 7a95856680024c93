"""Short ways to write systems in tests."""

from dataclasses import replace

import numpy as np

from hvf.kernel import Drive, Input, State, System, Timeline, integrate
from hvf.language.expressions import ZERO
from hvf.language.syntax import parse


def system(parameters="", inputs=(), states=None, outputs=(), memory=None):
    """``states`` maps a name to (initial, rate, low, high), and ``memory`` to (initial, update, low, high).

    An input is a name or (name, delay).
    """

    def read(table):
        return [State(name, *(part and parse(part) for part in parts)) for name, parts in (table or {}).items()]

    return System(
        tuple(parameters.split()),
        tuple(Input(item) if isinstance(item, str) else Input(item[0], parse(item[1])) for item in inputs),
        (*read(states), *(replace(state, rate=ZERO, update=state.rate) for state in read(memory))),
        tuple(map(parse, outputs)),
    )


def formulas(texts, *columns, run=integrate):
    """The values of expressions in ``a`` and ``b``, given as columns."""
    equations = system(" ".join("ab"[: len(columns)]), outputs=texts)
    timeline = Timeline([], [np.zeros(1)] * len(texts), 0.0, False)
    return [result[:, 0] for result in run(equations, timeline, np.column_stack(columns), 0)]


def building(storeys, power="3"):
    """A shaken chain of hardening springs, with the parameters ``k`` and ``p``."""

    def force(floor):
        below = (f"x{floor - 1}", f"v{floor - 1}") if floor else (0, 0)
        drift = f"(x{floor} - {below[0]})"
        spring = f"40 * {drift} + k * sign({drift}) * abs({drift})^{power} + 0.5 * (v{floor} - {below[1]})"
        return f"({spring})" if floor < storeys else "0"

    states = {f"x{i}": ("0", f"v{i}") for i in range(storeys)}
    states |= {f"v{i}": ("0", f"({force(i + 1)} - {force(i)}) / 1.5 - ag") for i in range(storeys)}
    return system("k p", ["ag"], states, ["x0", f"v{storeys - 1}"])


def chain(storeys):
    """A shaken chain of unit masses and linear springs ``k0``, ``k1``, ..., damped in proportion to their stiffness."""

    def force(floor):
        below = f"- x{floor - 1} - 0.01 * v{floor - 1}" if floor else ""
        return f"k{floor} * (x{floor} + 0.01 * v{floor} {below})" if floor < storeys else "0"

    states = {f"x{i}": ("0", f"v{i}") for i in range(storeys)}
    states |= {f"v{i}": ("0", f"{force(i + 1)} - {force(i)} - ag") for i in range(storeys)}
    return system(" ".join(f"k{i}" for i in range(storeys)), ["ag"], states, ["x0", f"v{storeys - 1}"])


def shaking(seconds=1.0):
    """A timeline for `building`, whose input and outputs have three different rates."""
    time = np.arange(0, seconds + 0.5, 0.02)
    drive = Drive(time, np.random.default_rng(0).normal(0, 3, len(time)))
    return Timeline([drive], [np.arange(0, seconds, 0.05), np.arange(0.013, seconds, 0.1)], 0.0, True)


def springs(sets):
    return np.random.default_rng(1).uniform([100, 1.2], [300, 2.8], (sets, 2))
