"""Code for the steps of the classical Runge-Kutta method from one node to the next, in two forms.

For a position x whose rate is a velocity v with the stage rates a₁ to a₄, both write the stages out as Nyström did:
x + h v / 2, x + h v / 2 + h² a₁ / 4, x + h v + h² a₂ / 2, and at the end x + h v + h² (a₁ + a₂ + a₃) / 6.
The method is the same, but x needs no rates of its own and does not wait for v.

Every stage computes the updates of the states with memory, from their committed values. The first stage's are
committed, since it sees the states as the step before left them. So memory costs no fifth evaluation.
"""

from collections.abc import Callable
from itertools import product

from hvf.kernel.clock import Clock
from hvf.kernel.equations import Equations, symbols
from hvf.kernel.ir import Function, Value, fma
from hvf.kernel.program import Program
from hvf.kernel.relaxing import Relaxing
from hvf.kernel.step import Length, Moment, Step, each_step, length_of_step, take_at_once, take_in_parts
from hvf.language.expressions import ZERO, Expr, substitute_all, walk

UNROLL_LIMIT = 140
"""Up to this many operations in a stage, four copies of it are quick to compile and mostly fit the registers."""

_LENGTHS = (1 / 2, 1), (1.0, 1), (1 / 6, 1), (1 / 4, 2), (1 / 2, 2), (1 / 6, 2)
"""The factor and the power of each multiple of the step's length that the stages use."""

Changes = Callable[[Value], tuple[Value, Value]]
"""For an index among the rates: the slope of that state, and what accelerates its position."""


def advance(code: Function, program: Program, equations: Equations, clock: Clock) -> None:
    repeated = {*walk(equations.rates + equations.updates + equations.limited)} - {*walk(equations.hoisted)}
    work = sum(bool(node.args) for node in repeated) + 2 * len(equations.states)
    if not equations.states or (equations.own_slopes and work > UNROLL_LIMIT):
        take_in_parts(code, program, clock, whole_step(equations))
    elif work <= UNROLL_LIMIT:
        take_at_once(code, program, clock, whole_step(equations))
    else:
        _looped(code, program, equations, clock)


def whole_step(equations: Equations) -> Step:
    """As one expression per state. With no rates there are no stages."""
    states, pairs, rates = equations.states, equations.pairs, equations.rates[equations.pairs :]
    begin, middle, end = (symbols(prefix, len(equations.clock)) for prefix in ("begin", "middle", "end"))
    half, whole, sixth, quarter_square, half_square, sixth_square = names = symbols("step", len(_LENGTHS))
    order: list[Expr] = []
    memory = equations.memory

    def at(roots: list[Expr], moment: list[Expr], stage: list[Expr]) -> list[Expr]:
        bindings = zip(equations.clock + states + equations.memory, moment + stage + memory, strict=True)
        results = substitute_all(roots, {name.name: value for name, value in bindings})
        order.extend(results)
        return results

    def moved(length: Expr, slopes: list[Expr], coasting: Expr, square: Expr, pushes: list[Expr]) -> list[Expr]:
        positions = [states[i] + coasting * states[pairs + i] for i in range(pairs)]
        if pushes:
            positions = [position + square * push for position, push in zip(positions, pushes, strict=False)]
        return positions + [state + length * slope for state, slope in zip(states[pairs:], slopes, strict=True)]

    def added(left: list[Expr], right: list[Expr]) -> list[Expr]:
        return [one + other for one, other in zip(left, right, strict=True)]

    def relaxed(classical: list[Expr], *stages: list[Expr]) -> list[Expr]:
        own = {i: each.after([stage[i - pairs] for stage in stages]) for i, each in relaxing.items()}
        return [own.get(i, value) for i, value in enumerate(classical)]

    first = at(rates, begin, states)
    slopes = zip(equations.own_slopes, at(list(equations.own_slopes.values()), begin, states), strict=True)
    relaxing = {i: Relaxing(states[i], slope, whole) for i, slope in slopes}
    memory = at(equations.updates, begin, states)
    if not states:
        return Step(equations.memory, memory, order, [Moment(0.0, begin)])
    second = at(rates, middle, relaxed(moved(half, first, half, ZERO, []), first))
    third = at(rates, middle, relaxed(moved(half, second, half, quarter_square, first), first, second))
    inner = added(second, third)
    three = added(first, inner)
    five = added(three, inner)
    order += five
    fourth = at(rates, end, relaxed(moved(whole, third, whole, half_square, second), first, second, third))
    ends = moved(sixth, added(five, fourth), whole, sixth_square, three)
    new = at(equations.limited, end, relaxed(ends, first, second, third, fourth))
    moments = Moment(0.0, begin), Moment(0.5, middle), Moment(1.0, end)
    lengths = [Length(name, *multiple) for name, multiple in zip(names, _LENGTHS, strict=True)]
    return Step(states + equations.memory, new + memory, order, moments, lengths)


def _looped(code: Function, program: Program, equations: Equations, clock: Clock) -> None:
    """A loop over the stages, so that the rates are compiled once. The stages pass their values on in memory."""
    scratch, node, vector, lanes = code.arguments[0], code.arguments[3], program.vector, program.lanes
    step, count, pairs = length_of_step(code), len(equations.states), equations.pairs
    size, trial = count - pairs, symbols("stage", count)
    bindings = {state.name: value for state, value in zip(equations.states, trial, strict=True)}
    row = size + len(equations.memory)  # what a stage computes: the rates, and then the updates
    rates = list(zip(substitute_all(equations.rates[pairs:] + equations.updates, bindings), range(row), strict=True))
    starts = (program.homes[equations.states[0].digest], program.house(trial).start, program.reserve(4 * row).start)
    states, stages, slopes = (scratch.offset(vector, start) for start in starts)

    def move(length: Value, coasting: Value, square: Value, changes: Changes, *places: Value) -> None:
        length, coasting, square = (factor.spread(lanes) for factor in (length, coasting, square))
        for first, stop, paired in ((0, pairs, True), (pairs, size, False)):
            with code.loop(first, stop) as index:
                (slope, push), state = changes(index), states.load(vector, index + pairs)
                moved = [(fma(length, slope, state), index + pairs)]
                if paired:
                    moved.append((fma(square, push, fma(coasting, state, states.load(vector, index))), index))
                for (value, position), place in product(moved, places):
                    place.store(value, position)

    def weighted(index: Value) -> tuple[Value, Value]:
        first, second, third, fourth = (slopes.load(vector, index + stage * row) for stage in range(4))
        inner = second + third
        three = first + inner
        return three + inner + fourth, three

    with code.when(node.test("==", 0)):
        code.copy(vector, states, stages, count)
    with each_step(code, clock) as (time, read):
        with code.loop(0, 4) as stage:
            opening, closing = stage.test("==", 0), stage.test("==", 3)
            now = fma(step, opening.select(0.0, closing.select(1.0, 0.5)), time)
            clock.store(read(now, closing.select(-1.0, 1.0)))
            latest, before = (slopes.offset(vector, which * row) for which in (stage, (stage - 1).at_least(0)))
            program.assign(code, rates, into=latest)
            if equations.memory:
                with code.when(opening):
                    code.copy(vector, latest.offset(vector, size), states.offset(vector, count), len(equations.memory))
            with code.when(stage.test("<", 3)):
                length = step * stage.test("<", 2).select(0.5, 1.0)
                square = length * step * opening.select(0.0, 0.5)
                move(length, length, square, lambda i: (latest.load(vector, i), before.load(vector, i)), stages)
        move(step * (1 / 6), step, step * step * (1 / 6), weighted, states, stages)
        limited = [(value, i) for i, value in enumerate(equations.limited) if value.args]
        program.assign(code, [(value, start + i) for value, i in limited for start in starts[:2]])
