"""Code that reads the time and the inputs from a timeline's plan."""

from hvf.kernel.drives import AT_ORIGIN, COLUMNS, CONSTANT, ORIGIN
from hvf.kernel.equations import Equations
from hvf.kernel.ir import POINTER, REAL, SHORT, Function, Operand, Value, fma
from hvf.kernel.program import Program
from hvf.kernel.timeline import PLAN


def field(plan: Value, name: str) -> Value:
    return plan.load(POINTER, PLAN.index(name))


class Clock:
    """``delays`` gives the slot that the caller fills with each delayed input's delay."""

    def __init__(self, program: Program, equations: Equations, plan: Value) -> None:
        self.program, self.plan, self.inputs = program, plan, len(equations.clock) - 1
        self.delays = dict(zip(equations.delays, program.reserve(len(equations.delays)), strict=True))
        self._reader = self._delayed_reader() if self.delays else None
        self._result = program.reserve(1).start

    def pieces(self, node: Value) -> list[Value]:
        """The address of each input's piece at a node."""
        table, rows = field(self.plan, "table"), field(self.plan, "rows").offset(SHORT, node * self.inputs)
        return [table.offset(REAL, rows.load(SHORT, column) * COLUMNS) for column in range(self.inputs)]

    def read(self, pieces: list[Value], time: Value, side: Operand) -> list[Value]:
        """Vectors of t and the inputs. At a jump, ``side`` is 1 for after it, -1 for before, and 0 for an output."""
        code, program = time.code, self.program
        scratch, links = code.arguments[:2]
        values = [time.spread(program.lanes)]
        for column, piece in enumerate(pieces):
            if self._reader and column in self.delays:
                span = field(self.plan, "spans").offset(REAL, 4 * column)
                delay, result = (scratch.offset(program.vector, slot) for slot in (self.delays[column], self._result))
                code.call(self._reader, scratch, links, self.plan, span, delay, result, time, time.like(side))
                values.append(result.load(program.vector))
            else:
                reach = field(self.plan, "tolerance").load(REAL) if side == 0 else None
                values.append(_value(piece, time, reach).spread(program.lanes))
        return values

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
