"""Code for the steps of the classical Runge-Kutta method from one node to the next, in two forms."""

from hvf.expressions import Expr, substitute_all
from hvf.kernel.clock import Clock, Reader, field
from hvf.kernel.collecting import operations
from hvf.kernel.equations import Equations, symbols
from hvf.kernel.ir import REAL, WHOLE, Function, Value, fma
from hvf.kernel.program import Program

UNROLL_LIMIT = 80
"""Up to this many operations in a stage, four copies of it are quick to compile and mostly fit the registers."""

_LENGTHS = symbols("step", 6)


def advance(code: Function, program: Program, equations: Equations, clock: Clock) -> None:
    scratch, _, plan, node = code.arguments
    time, read = clock.at_node(code)
    count, step = field(plan, "counts").load(WHOLE, node), field(plan, "lengths").load(REAL, node)
    work = operations(equations.rates + equations.limited, {parameter.name for parameter in equations.parameters})
    small = work + 2 * len(equations.states) <= UNROLL_LIMIT
    if small:
        square = step * step
        lengths = (step * 0.5, step, step * (1 / 6), square * 0.25, square * 0.5, square * (1 / 6))
        for slot, length in zip(program.house(_LENGTHS), lengths, strict=True):
            scratch.store(length.spread(program.lanes), slot)
    with code.loop(0, count) as index:
        begin = fma(index.convert("sitofp", "double"), step, time)
        if small:
            _unrolled(program, equations, read, begin, step)
        else:
            _looped(program, equations, clock, read, begin, step)


def _unrolled(program: Program, equations: Equations, read: Reader, time: Value, step: Value) -> None:
    """The whole step as one expression per state, so that the stages pass their values on in registers.

    Where a state's rate is another state, that one's stages are written out (Nyström's form). The method is the same,
    but a displacement then needs no sum of its own, and does not wait for its velocity.
    """
    states = equations.states
    begin, middle, end = (symbols(prefix, len(equations.clock)) for prefix in ("begin", "middle", "end"))
    half, whole, sixth, quarter_square, half_square, sixth_square = _LENGTHS
    speeds = [states.index(rate) if rate in states else None for rate in equations.rates]
    order: list[Expr] = []

    def at(roots: list[Expr], clock: list[Expr], stage: list[Expr]) -> list[Expr]:
        pairs = zip(equations.clock + states, clock + stage, strict=True)
        results = substitute_all(roots, {name.name: value for name, value in pairs})
        order.extend(results)
        return results

    def moved(length: Expr, rates: list[Expr], coasting: Expr, square: Expr, pushes: list[Expr]) -> list[Expr]:
        return [
            state + length * rate if speed is None else state + coasting * states[speed] + square * pushes[speed]
            for state, rate, speed in zip(states, rates, speeds, strict=True)
        ]

    def added(left: list[Expr], right: list[Expr]) -> list[Expr]:
        return [one + other for one, other in zip(left, right, strict=True)]

    first = at(equations.rates, begin, states)
    second = at(equations.rates, middle, added(states, [half * rate for rate in first]))
    third = at(equations.rates, middle, moved(half, second, half, quarter_square, first))
    inner = added(second, third)
    three = added(first, inner)
    five = added(three, inner)
    order += [total for total, speed in zip(five, speeds, strict=True) if speed is None]
    fourth = at(equations.rates, end, moved(whole, third, whole, half_square, second))
    new = at(equations.limited, end, moved(sixth, added(five, fourth), whole, sixth_square, three))

    values = [*read(time, 1.0), *read(fma(step, 0.5, time), 1.0), *read(time + step, -1.0)]
    known = {name.digest: value for name, value in zip(begin + middle + end, values, strict=True)}
    updates = [(value, program.homes[state.digest]) for value, state in zip(new, states, strict=True)]
    program.assign_at_once(time.code, updates, order, known)


def _looped(program: Program, equations: Equations, clock: Clock, read: Reader, time: Value, step: Value) -> None:
    """A loop over the stages, so that the rates are compiled once. The stages pass their values on in memory."""
    code, count, vector = time.code, len(equations.states), program.vector
    trial = symbols("stage", count)
    bindings = {state.name: value for state, value in zip(equations.states, trial, strict=True)}
    rate_slots, state_slots = program.reserve(count), [program.homes[state.digest] for state in equations.states]
    starts = (state_slots[0], program.house(trial).start, rate_slots.start, program.reserve(count).start)
    states, stages, rates, sums = (code.arguments[0].offset(vector, start) for start in starts)

    with code.loop(0, count) as index:
        stages.store(states.load(vector, index), index)
    with code.loop(0, 4) as stage:
        first, last, early = stage.test("==", 0), stage.test("==", 3), stage.test("<", 2)
        clock.store(read(fma(step, first.select(0.0, last.select(1.0, 0.5)), time), last.select(-1.0, 1.0)))
        program.assign(code, list(zip(substitute_all(equations.rates, bindings), rate_slots, strict=True)))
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
    program.assign(code, [(value, slot) for value, slot in limited if value.args])
