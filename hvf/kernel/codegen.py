"""The compiled functions of one system."""

from typing import NamedTuple

from hvf.kernel import runge_kutta
from hvf.kernel.adjoint import Adjoint
from hvf.kernel.clock import Clock
from hvf.kernel.equations import prepare
from hvf.kernel.exact import ExactSteps
from hvf.kernel.ir import module
from hvf.kernel.layout import FORWARDS, SETS_SLOT
from hvf.kernel.program import Program
from hvf.kernel.system import PLAIN, Method, System, Variant
from hvf.kernel.target import Target
from hvf.language.expressions import walk


class Generated(NamedTuple):
    """The module of a system's functions.

    Attributes:
        slots: The size of its scratch memory.
        routines: The name and width of each routine that it calls, in the order of the table of links.
        operations: About how many there are in a stage.
    """

    text: str
    slots: int
    routines: list[tuple[str, int]]
    operations: int


def choose_lanes(target: Target, system: System) -> int:
    """Two registers per value hide the latency of a small system. A large one has work enough, and fills the cache.

    With AVX-512, one register is enough except for the long chains of an update.
    """
    with_rates = sum(state.update is None for state in system.states)
    has_memory = with_rates < len(system.states)
    if with_rates > 16 or (target.width == 8 and not has_memory):
        return target.width
    return 2 * target.width


def generate(system: System, target: Target, variant: Variant = PLAIN) -> Generated:
    equations = prepare(system, relaxing=variant.method is Method.RELAXING)
    program = Program(target, choose_lanes(target, system))
    program.reserve(SETS_SLOT + 1)
    program.house(equations.parameters)
    output_slots = program.reserve(len(equations.outputs))
    state_slots = program.house(equations.states + equations.memory)
    clock = Clock(program, equations)
    begin, observe, advance = map(program.phase, FORWARDS)

    hoisted = dict(zip(equations.hoisted, program.reserve(len(equations.hoisted)), strict=True))
    delays = [(delay, clock.delays[index]) for index, delay in equations.delays.items()]
    program.assign(begin, [*hoisted.items(), *delays])
    program.homes.update({term.digest: slot for term, slot in hoisted.items()})

    for code, values, slots in ((begin, equations.initial, state_slots), (observe, equations.outputs, output_slots)):
        clock.read_for(code, values)
        program.assign(code, list(zip(values, slots, strict=True)))
    exact = ExactSteps(equations, variant.degrees) if variant.method is Method.EXACT else None
    if exact:
        exact.prepare(begin, program)
        exact.advance(advance, program, clock)
    elif system.states:
        runge_kutta.advance(advance, program, equations, clock)
    if variant.reverses:
        Adjoint(program, equations, clock, exact).write(begin, output_slots)
    operations = len(walk(equations.rates + equations.updates + equations.outputs)) + 1
    return Generated(module(*program.functions), program.slots, program.routines, operations)
