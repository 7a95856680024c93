"""Code for one step of the classical Runge-Kutta method, in two forms."""

from collections.abc import Callable

from hvf.expressions import Expr, substitute_all, walk
from hvf.kernel.equations import Equations, symbols
from hvf.kernel.ir import Operand, Value, fma
from hvf.kernel.program import Assignment, Program

Reader = Callable[[Value, Operand], list[Value]]
"""Gives t and the inputs at a time and a side, as `Clock.read` does."""

UNROLL = 100


def is_small(equations: Equations) -> bool:
    """Whether all four stages are quick to compile, and mostly fit the registers."""
    operations = sum(bool(node.args) for node in walk(equations.rates)) - len(walk(equations.hoisted))
    return operations + 2 * len(equations.states) <= UNROLL


def unrolled(program: Program, equations: Equations, read: Reader, time: Value, step: Value) -> None:
    """The whole step as one expression per state, so that the stages pass their values on in registers."""
    states = equations.states
    begin, middle, end = (symbols(prefix, len(equations.clock)) for prefix in ("begin", "middle", "end"))
    half, whole, sixth = symbols("step", 3)
    values = [*read(time, 1.0), *read(fma(step, 0.5, time), 1.0), *read(time + step, -1.0)]
    values += [length.spread(program.lanes) for length in (step * 0.5, step, step * (1 / 6))]
    names = [*begin, *middle, *end, half, whole, sixth]

    def at(roots: list[Expr], clock: list[Expr], stage: list[Expr]) -> list[Expr]:
        pairs = zip(equations.clock + states, clock + stage, strict=True)
        return substitute_all(roots, {name.name: value for name, value in pairs})

    order: list[Assignment] = []
    stage, sums = states, at(equations.rates, begin, states)
    rates = sums
    for clock, length, weight in ((middle, half, 2), (middle, half, 2), (end, whole, 1)):
        stage = [state + length * rate for state, rate in zip(states, rates, strict=True)]
        order += [(value, None) for pair in zip(sums, stage, strict=True) for value in pair]
        rates = at(equations.rates, clock, stage)
        sums = [so_far + weight * rate for so_far, rate in zip(sums, rates, strict=True)]
    new = at(equations.limited, end, [state + sixth * total for state, total in zip(states, sums, strict=True)])
    order += [(value, program.homes[state.digest]) for value, state in zip(new, states, strict=True)]
    program.inline(time.code, order, {name.digest: value for name, value in zip(names, values, strict=True)})


def looped(program: Program, equations: Equations, read: Reader, time: Value, step: Value) -> None:
    """A loop over the stages, so that the rates are compiled once. The stages pass their values on in memory."""
    code, count, vector = time.code, len(equations.states), program.vector
    scratch = code.arguments[0]
    trial = symbols("stage", count)
    bindings = {state.name: value for state, value in zip(equations.states, trial, strict=True)}
    rate_slots, state_slots = program.reserve(count), [program.homes[state.digest] for state in equations.states]
    starts = (state_slots[0], program.house(trial).start, rate_slots.start, program.reserve(count).start)
    states, stages, rates, sums = (scratch.offset(vector, start) for start in starts)

    with code.loop(0, count) as index:
        stages.store(states.load(vector, index), index)
    with code.loop(0, 4) as stage:
        first, last, early = stage.test("==", 0), stage.test("==", 3), stage.test("<", 2)
        now = fma(step, first.select(0.0, last.select(1.0, 0.5)), time)
        for name, value in zip(equations.clock, read(now, last.select(-1.0, 1.0)), strict=True):
            scratch.store(value, program.homes[name.digest])
        program.outline(code, list(zip(substitute_all(equations.rates, bindings), rate_slots, strict=True)))
        weight = (step * (first | last).select(1 / 6, 1 / 3)).spread(program.lanes)
        with code.when(stage.test("<", 3)):
            length, so_far = (step * early.select(0.5, 1.0)).spread(program.lanes), first.select(states, sums)
            with code.loop(0, count) as index:
                rate = rates.load(vector, index)
                sums.store(fma(weight, rate, so_far.load(vector, index)), index)
                stages.store(fma(length, rate, states.load(vector, index)), index)
        with code.when(last), code.loop(0, count) as index:
            states.store(fma(weight, rates.load(vector, index), sums.load(vector, index)), index)
    limited = zip(equations.limited, state_slots, strict=True)
    program.outline(code, [(value, slot) for value, slot in limited if value.args])
