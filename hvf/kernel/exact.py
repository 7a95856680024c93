"""Code for the exact steps of a linear system, x' = A·x + B·u + c, on evenly spaced nodes.

Within a step each input is a polynomial, which its values at a few moments fix. Those values are taken as further
states, whose rates are linear in them too. So the whole is y' = G·y, and a step of length h adds (exp(hG) − I)·y.
"""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from hvf.arrays import Array
from hvf.kernel.clock import Clock, field
from hvf.kernel.equations import Equations, symbols
from hvf.kernel.exponential import BLOCK, COPIES
from hvf.kernel.ir import REAL, WHOLE, Function
from hvf.kernel.linear import rows_of
from hvf.kernel.lowering import lower
from hvf.kernel.program import Program
from hvf.kernel.step import Moment, Step, take_at_once, take_in_parts
from hvf.language.expressions import ONE, ZERO, Expr, number, symbol

AT_ONCE = 16
"""The most states whose step fits the registers."""

Entries = Mapping[tuple[int, int], Expr]
"""Those of a matrix that are not 0, by row and column."""

_SPACING = symbol("spacing")


class _Augmented(NamedTuple):
    """The ``values`` y, the ``generator`` hG, and the ``moments`` at which the inputs among y are read."""

    values: list[Expr]
    generator: Entries
    moments: list[Moment]


def _augmented(equations: Equations, degrees: Sequence[int]) -> _Augmented:
    """y is the states, then each input at its moments, and then 1 if some rate has a constant term."""
    states, inputs = equations.states, equations.clock[1:]
    rows = rows_of(equations.rates, {each.name for each in equations.parameters}, {*states, *inputs})
    assert rows is not None
    values = list(states)
    columns = {state: k for k, state in enumerate(states)}
    moments: dict[float, Moment] = {}
    generator: dict[tuple[int, int], Expr] = {}
    for place, (signal, degree) in enumerate(zip(inputs, degrees, strict=True), start=1):
        first = columns[signal] = len(values)
        shares = np.linspace(0, 1, degree + 1)
        for share in shares.tolist():
            moments.setdefault(share, Moment(share, symbols(f"at {share} ", len(equations.clock))))
            values.append(moments[share].names[place])
        for (i, j), weight in np.ndenumerate(_differentiation(shares)):
            generator[first + i, first + j] = number(weight)
    if any(ONE in row for row in rows):
        columns[ONE] = len(values)
        values.append(ONE)
    for i, row in enumerate(rows):
        for variable, coefficient in row.items():
            generator[i, columns[variable]] = _SPACING * coefficient
    return _Augmented(values, generator, list(moments.values()))


class ExactSteps:
    """``degrees`` are those of the inputs' pieces.

    Attributes:
        generator: hG.
        increments: The names of the entries of exp(hG) − I that the states need.
    """

    def __init__(self, equations: Equations, degrees: Sequence[int]) -> None:
        states = equations.states
        whole = _augmented(equations, degrees)
        self.size = len(whole.values)
        entries = lower(list(whole.generator.values()), ())
        self.generator: Entries = dict(zip(whole.generator, entries, strict=True))
        coupled = np.argwhere(_coupled(self.generator, self.size)[: len(states)]).tolist()
        self.increments: Entries = {(i, j): symbol(f"increment {i} {j}") for i, j in coupled}
        changes = [ZERO] * len(states)
        partial_sums = []
        for j, i in sorted(((j, i) for i, j in coupled), reverse=True):  # by columns, so that the sums run side by side
            changes[i] += self.increments[i, j] * whole.values[j]
            partial_sums.append(changes[i])
        new = [state + change for state, change in zip(states, changes, strict=True)]
        self.step = Step(states, new, partial_sums + new, whole.moments)

    def prepare(self, code: Function, program: Program) -> None:
        """Once for each batch."""
        scratch, _, plan = code.arguments[:3]
        (slot,) = program.house([_SPACING])
        scratch.store(field(plan, "spacing").load(REAL).spread(program.lanes), slot)
        exponentiate(code, program, self.size, self.generator, self.increments)

    def advance(self, code: Function, program: Program, clock: Clock) -> None:
        if len(self.step.states) <= AT_ONCE:
            take_at_once(code, program, clock, self.step, held=self.step.states)
        else:
            take_in_parts(code, program, clock, self.step)


def exponentiate(code: Function, program: Program, size: int, matrix: Entries, names: Entries) -> None:
    """Make these the ``names`` of some entries of exp(matrix) − I."""
    scratch, _, plan = code.arguments[:3]
    size = BLOCK * ceil(size / BLOCK)
    first = program.reserve(COPIES * size**2).start
    block = scratch.offset(program.vector, first)
    code.clear(program.vector, block, size**2)
    program.assign(code, [(value, first + i * size + j) for (i, j), value in matrix.items()])
    halvings = field(plan, "halvings").load(WHOLE)
    code.call(program.routine(code, "exponential", program.lanes), block, halvings.like(size), halvings)
    program.homes |= {name.digest: first + i * size + j for (i, j), name in names.items()}


def _differentiation(shares: Array) -> Array:
    """From a polynomial's values at these points to its slopes there."""
    powers = np.vander(shares, increasing=True)
    slopes = np.hstack([np.zeros((len(shares), 1)), powers[:, :-1] * np.arange(1, len(shares))])
    return slopes @ np.linalg.inv(powers)


def _coupled(matrix: Entries, size: int) -> Array:
    """Which entries of some power of the matrix are not 0. Modes, for one, never reach each other."""
    reached = np.zeros((size, size), dtype=bool)
    for place, value in matrix.items():
        reached[place] = value != ZERO
    for _ in range(size.bit_length()):
        reached |= reached @ reached
    return reached
