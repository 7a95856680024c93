"""Code that reads the time and the inputs from a timeline's plan."""

from collections.abc import Callable, Iterable

from hvf.kernel.drives import AT_ORIGIN, COLUMNS, CONSTANT, ORIGIN
from hvf.kernel.equations import Equations
from hvf.kernel.ir import POINTER, REAL, SHORT, Function, Operand, Value, fma
from hvf.kernel.layout import PLAN
from hvf.kernel.program import Program
from hvf.language.expressions import Expr, walk

Reader = Callable[[Value, Operand], list[Value]]
"""Vectors of t and the inputs, at a time and a side: 1 for after a jump, -1 for before it, and 0 for an output."""


def field(plan: Value, name: str) -> Value:
    return plan.load(POINTER, PLAN.index(name))


class Clock:
    """``delays`` gives the slot that the caller fills with each delayed input's delay."""

    def __init__(self, program: Program, equations: Equations) -> None:
        self.program, self.names = program, [name.name for name in equations.clock]
        self.delays = dict(zip(equations.delays, program.reserve(len(equations.delays)), strict=True))
        self._slots, self._result = program.house(equations.clock), program.reserve(1).start
        self._reader = self._delayed_reader() if self.delays else None

    def at_node(self, code: Function) -> tuple[Value, Reader]:
        """The time of the node that ``code`` is called for, and a reader for the interval after it."""
        scratch, links, plan, node = code.arguments[:4]
        inputs, program = len(self.names) - 1, self.program
        table, rows = field(plan, "table"), field(plan, "rows").offset(SHORT, node * inputs)
        pieces = [table.offset(REAL, rows.load(SHORT, column) * COLUMNS) for column in range(inputs)]

        def read(time: Value, side: Operand) -> list[Value]:
            values = [time.spread(program.lanes)]
            for column, piece in enumerate(pieces):
                if self._reader and column in self.delays:
                    span = field(plan, "spans").offset(REAL, 4 * column)
                    delay, result = (scratch.offset(program.vector, at) for at in (self.delays[column], self._result))
                    code.call(self._reader, scratch, links, plan, span, delay, result, time, time.like(side))
                    values.append(result.load(program.vector))
                else:
                    reach = field(plan, "tolerance").load(REAL) if side == 0 else None
                    values.append(_value(piece, time, reach).spread(program.lanes))
            return values

        return field(plan, "nodes").load(REAL, node), read

    def read_for(self, code: Function, values: Iterable[Expr]) -> None:
        """Give ``t`` and the inputs what an output reads at the node, if any of these values names them."""
        if any(node.name in self.names for node in walk(values)):
            time, read = self.at_node(code)
            self.store(read(time, 0.0))

    def store(self, values: list[Value]) -> None:
        """Make what a reader gave the values of ``t`` and the inputs."""
        for slot, value in zip(self._slots, values, strict=True):
            value.code.arguments[0].store(value, slot)

    def _delayed_reader(self) -> Function:
        """Each lane is at its own place in the table, which even spacing lets it find by division."""
        code = self.program.function(POINTER, POINTER, POINTER, POINTER, REAL, REAL)
        plan, span, delays, results, time, side = code.arguments[2:]
        first_row, samples, start, spacing = (span.load(REAL, index) for index in range(4))
        table = field(plan, "table").offset(REAL, first_row.convert("fptosi", "i64") * COLUMNS)
        tolerance = field(plan, "tolerance").load(REAL)
        reach = side.test("==", 0.0).select(tolerance, -1.0)
        rate = spacing.like(1.0) / spacing
        shift = side.test("<", 0.0).select(-tolerance, tolerance) - start
        earliest, latest = start - spacing, fma(samples, spacing, start)
        with code.loop(0, self.program.lanes) as lane:
            when = (time - delays.load(REAL, lane)).at_least(earliest).at_most(latest)
            position = fma(when + shift, rate, 1.0).at_most(samples)
            row = position.test(">", 0.0).select(position, 0.0).convert("fptosi", "i64")  # also 0 for NaN
            results.store(_value(table.offset(REAL, row * COLUMNS), when, reach), lane)
        return code


def _value(piece: Value, time: Value, reach: Value | None) -> Value:
    """A piece's polynomial, or within ``reach`` of its origin what an output reads there."""
    elapsed = time - piece.load(REAL, ORIGIN)
    value = piece.load(REAL, COLUMNS - 1)
    for column in reversed(range(CONSTANT, COLUMNS - 1)):
        value = fma(value, elapsed, piece.load(REAL, column))
    return value if reach is None else abs(elapsed).test("<=", reach).select(piece.load(REAL, AT_ORIGIN), value)
