"""The compiled function of a system: loops over batches of lanes, nodes and steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from hvf.kernel.clock import Clock, field
from hvf.kernel.equations import prepare
from hvf.kernel.ir import POINTER, REAL, SHORT, WHOLE, Function, Value, fma, module
from hvf.kernel.program import Program
from hvf.kernel.stepping import is_small, looped, unrolled
from hvf.kernel.system import System
from hvf.kernel.target import Target

_FLUSH_SUBNORMALS = 0x8040  # x86's flush-to-zero and denormals-are-zero bits


class Source(NamedTuple):
    """The module of ``entry(scratch, links, plan, parameters, sets, results)``.

    Attributes:
        scratch: How many doubles it needs for its own use.
        routines: The name and width of each routine whose address follows the C library's in ``links``.
    """

    text: str
    scratch: int
    routines: list[tuple[str, int]]


def choose_lanes(target: Target, states: int) -> int:
    """Two registers per value hide the latency of a small system. A large one has work enough, and fills the cache."""
    return target.width if states > 24 or target.width == 8 else 2 * target.width


def generate(system: System, target: Target) -> Source:
    writer = _Writer(system, target)
    writer.write()
    program = writer.program
    return Source(module(*program.functions), program.slots * program.lanes, program.routines)


class _Writer:
    def __init__(self, system: System, target: Target) -> None:
        self.equations = equations = prepare(system)
        self.program = program = Program(target, choose_lanes(target, len(system.states)))
        self.code = program.function(POINTER, POINTER, WHOLE, POINTER, exported=True)
        self.scratch, _, self.plan, self.parameters, self.sets, self.results = self.code.arguments
        self.parameter_slots = program.house(equations.parameters)
        self.clock_slots = program.house(equations.clock)
        self.state_slots = program.house(equations.states)
        self.output_slots = program.reserve(len(equations.outputs))
        self.set_slot = program.reserve(1).start
        self.clock = Clock(program, equations, self.plan)

    def write(self) -> None:
        code, equations = self.code, self.equations
        with _without_subnormals(code, self.program.target), code.loop(0, self.sets, self.program.lanes) as first:
            self.load_parameters(first)
            self.hoist()
            with code.loop(0, self.plan.load(WHOLE)) as node:
                time, pieces = field(self.plan, "nodes").load(REAL, node), self.clock.pieces(node)
                for slot, value in zip(self.clock_slots, self.clock.read(pieces, time, 0.0), strict=True):
                    self.scratch.store(value, slot)
                with code.when(node.test("==", 0)):
                    self.program.outline(code, list(zip(equations.initial, self.state_slots, strict=True)))
                self.record(node)
                if equations.states:
                    self.advance(node, time, pieces)

    def load_parameters(self, first: Value) -> None:
        """Lanes beyond the last set repeat it, and so write the same results to the same place."""
        count, lanes = len(self.parameter_slots), self.program.lanes
        slots = self.scratch.offset(self.program.vector, self.parameter_slots.start)
        with self.code.loop(0, lanes) as lane:
            row = (first + lane).at_most(self.sets - 1)
            self.scratch.offset(self.program.vector, self.set_slot).store(row, lane)
            with self.code.loop(0, count) as column:
                slots.store(self.parameters.load(REAL, row * count + column), column * lanes + lane)

    def hoist(self) -> None:
        terms, program = self.equations.hoisted, self.program
        slots = dict(zip(terms, program.reserve(len(terms)), strict=True))
        delays = [(delay, self.clock.delays[index]) for index, delay in self.equations.delays.items()]
        program.outline(self.code, [*slots.items(), *delays])
        program.homes.update({term.digest: slot for term, slot in slots.items()})

    def record(self, node: Value) -> None:
        """The results hold one block ``[sets, samples]`` per output."""
        code, program, due = self.code, self.program, field(self.plan, "due")
        first, stop = due.load(WHOLE, node), due.load(WHOLE, node + 1)
        with code.when(first.test("<", stop)):
            program.outline(code, list(zip(self.equations.outputs, self.output_slots, strict=True)))
            with code.loop(first, stop) as index:
                sample = field(self.plan, "samples").offset(SHORT, index * 2)
                output, bounds = sample.load(SHORT), field(self.plan, "bounds")
                before = bounds.load(WHOLE, output)
                length = bounds.load(WHOLE, output + 1) - before
                column = self.results.offset(REAL, before * self.sets + sample.load(SHORT, 1))
                values = self.scratch.offset(program.vector, output + self.output_slots.start)
                rows = self.scratch.offset(program.vector, self.set_slot)
                for lane in range(program.lanes):
                    column.store(values.load(REAL, lane), rows.load(WHOLE, lane) * length)

    def advance(self, node: Value, time: Value, pieces: list[Value]) -> None:
        count = field(self.plan, "counts").load(WHOLE, node)
        with self.code.when(count.test("!=", 0)):
            step = (field(self.plan, "nodes").load(REAL, node + 1) - time) / count.convert("sitofp", "double")
            with self.code.loop(0, count) as index:
                begin = fma(index.convert("sitofp", "double"), step, time)
                form = unrolled if is_small(self.equations) else looped
                form(self.program, self.equations, partial(self.clock.read, pieces), begin, step)


@contextmanager
def _without_subnormals(code: Function, target: Target) -> Iterator[None]:
    """A response that has decayed to subnormal numbers can be a hundred times slower on x86. Others take them in stride."""
    if not target.is_x86:
        yield
        return
    code.declarations.update(f"declare void @llvm.x86.sse.{name}(ptr)" for name in ("stmxcsr", "ldmxcsr"))
    saved, flushing = (code.assign(POINTER, "alloca i64") for _ in range(2))
    code.write(f"call void @llvm.x86.sse.stmxcsr({saved})")
    flushing.store(saved.load(SHORT) | _FLUSH_SUBNORMALS)
    code.write(f"call void @llvm.x86.sse.ldmxcsr({flushing})")
    yield
    code.write(f"call void @llvm.x86.sse.ldmxcsr({saved})")
