"""One step as expressions, and the code that takes it. A gradient goes back through the same expressions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from hvf.kernel.clock import Clock, Reader, field
from hvf.kernel.ir import REAL, WHOLE, Function, Value, fma
from hvf.kernel.program import Assignment, Program
from hvf.language.expressions import Expr


class Moment(NamedTuple):
    """The ``names`` that t and the inputs have at a ``share`` of the way through a step."""

    share: float
    names: Sequence[Expr]


class Length(NamedTuple):
    """The ``name`` of a ``factor`` times a ``power`` of the step's length."""

    name: Expr
    factor: float
    power: int


@dataclass(frozen=True)
class Step:
    """Each of the ``states`` takes its ``new`` value. Terms are best computed in the given ``order``."""

    states: list[Expr]
    new: list[Expr]
    order: list[Expr]
    moments: Sequence[Moment]
    lengths: Sequence[Length] = ()


def length_of_step(code: Function) -> Value:
    plan, node = code.arguments[2:4]
    return field(plan, "lengths").load(REAL, node)


@contextmanager
def each_step(code: Function, clock: Clock) -> Iterator[tuple[Value, Reader]]:
    """The loop over an interval's steps, giving the time at which each begins."""
    plan, node, first, stop = code.arguments[2:]
    length = length_of_step(code)
    time, read = clock.at_node(code)
    with code.loop(first, field(plan, "counts").load(WHOLE, node).at_most(stop)) as index:
        yield fma(index.convert("sitofp", "double"), length, time), read


@contextmanager
def _with_moments(code: Function, program: Program, clock: Clock, step: Step) -> Iterator[dict[Expr, Value]]:
    """`each_step`, with the lengths in their slots, giving the value of each name of the moments."""
    length = length_of_step(code)
    for each, slot in zip(step.lengths, program.house([each.name for each in step.lengths]), strict=True):
        power = length if each.power == 1 else length * length
        code.arguments[0].store((power * each.factor).spread(program.lanes), slot)
    with each_step(code, clock) as (time, read):
        known: dict[Expr, Value] = {}
        for share, names in step.moments:
            values = read(fma(length, share, time) if share else time, -1.0 if share == 1 else 1.0)
            known.update(zip(names, values, strict=True))
        yield known


def take_at_once(code: Function, program: Program, clock: Clock, step: Step, held: Sequence[Expr] = ()) -> None:
    """In one block of code, which passes its values on in registers. The ``held`` names are loaded only once."""
    updates = [(new, program.homes[state.digest]) for state, new in zip(step.states, step.new, strict=True)]
    with _with_moments(code, program, clock, step) as known:
        known |= {name: code.arguments[0].load(program.vector, program.homes[name.digest]) for name in held}
        program.assign_at_once(code, updates, step.order, {name.digest: value for name, value in known.items()})


def take_in_parts(code: Function, program: Program, clock: Clock, step: Step, also: Sequence[Assignment] = ()) -> None:
    """For a step of any size, whose states have neighbouring slots. It can ``also`` assign what nothing else reads."""
    waiting = program.reserve(len(step.states))
    with _with_moments(code, program, clock, step) as known:
        for value, slot in zip(known.values(), program.house(list(known)), strict=True):
            code.arguments[0].store(value, slot)
        program.assign(code, [*zip(step.new, waiting, strict=True), *also])
        program.copy(code, waiting, program.slots_of(step.states))
