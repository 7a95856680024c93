"""A small writer of LLVM's textual form. Plain strings are several times quicker to make than `llvmlite.ir` objects."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

_REAL_TESTS = {"<": "olt", "<=": "ole", ">": "ogt", ">=": "oge", "==": "oeq", "!=": "une", "nan": "uno", "<>": "one"}
_ATTRIBUTES = "nounwind noinline alignstack(64)"  # so that no spilled register straddles two cache lines
_WHOLE_TESTS = {"<": "slt", "==": "eq", "!=": "ne"}


class Type(NamedTuple):
    element: str
    lanes: int = 0
    """Zero for a scalar."""

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element


REAL, WHOLE, SHORT, POINTER = Type("double"), Type("i64"), Type("i32"), Type("ptr")


@dataclass(slots=True)
class Value:
    """A register or a constant. Its operators write instructions that round as IEEE 754 says, one by one."""

    code: "Function"
    type: Type
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    @property
    def is_real(self) -> bool:
        return self.type.element == "double"

    def like(self, other: "Operand") -> "Value":
        return other if isinstance(other, Value) else self.code.constant(self.type, other)

    def apply(self, instruction: str, other: "Operand") -> "Value":
        return self.code.assign(self.type, f"{instruction} {self}, {self.like(other).text}")

    def __add__(self, other: "Operand") -> "Value":
        return self.apply("fadd" if self.is_real else "add", other)

    def __sub__(self, other: "Operand") -> "Value":
        return self.apply("fsub" if self.is_real else "sub", other)

    def __mul__(self, other: "Operand") -> "Value":
        return self.apply("fmul" if self.is_real else "mul", other)

    def __truediv__(self, other: "Operand") -> "Value":
        return self.apply("fdiv", other)

    def __and__(self, other: "Operand") -> "Value":
        return self.apply("and", other)

    def __or__(self, other: "Operand") -> "Value":
        return self.apply("or", other)

    def __neg__(self) -> "Value":
        return self.code.assign(self.type, f"fneg {self}")

    def __abs__(self) -> "Value":
        return self.intrinsic("fabs")

    def test(self, relation: str, other: "Operand") -> "Value":
        """A mask. Besides the usual relations, "nan" says that either is NaN and "<>" is "!=" but false on NaN."""
        instruction = f"fcmp {_REAL_TESTS[relation]}" if self.is_real else f"icmp {_WHOLE_TESTS[relation]}"
        return self.code.assign(Type("i1", self.type.lanes), f"{instruction} {self}, {self.like(other).text}")

    def select(self, yes: "Operand", no: "Operand") -> "Value":
        """Choose by this mask. Two plain numbers are taken as reals."""
        typed = yes if isinstance(yes, Value) else no
        kind = typed if isinstance(typed, Value) else self.code.constant(Type("double", self.type.lanes), 0)
        return self.code.assign(kind.type, f"select {self}, {kind.like(yes)}, {kind.like(no)}")

    def at_least(self, bound: "Operand") -> "Value":
        """NaN stays NaN here, but a NaN bound is ignored."""
        return self.test("<", bound).select(bound, self)

    def at_most(self, bound: "Operand") -> "Value":
        return self.like(bound).test("<", self).select(bound, self)

    def convert(self, instruction: str, element: str) -> "Value":
        result = Type(element, self.type.lanes)
        return self.code.assign(result, f"{instruction} {self} to {result}")

    def reinterpreted(self) -> "Value":
        """The bits of a real, or the real that has these bits."""
        return self.convert("bitcast", "i64" if self.is_real else "double")

    def intrinsic(self, name: str, *others: "Operand") -> "Value":
        args = [self, *map(self.like, others)]
        symbol = f"@llvm.{name}.{f'v{self.type.lanes}' if self.type.lanes else ''}f64"
        self.code.declarations.add(f"declare {self.type} {symbol}({', '.join([str(self.type)] * len(args))})")
        return self.code.assign(self.type, f"call {self.type} {symbol}({', '.join(map(str, args))})")

    def spread(self, lanes: int) -> "Value":
        """This scalar in every lane."""
        vector = Type(self.type.element, lanes)
        first = self.code.assign(vector, f"insertelement {vector} poison, {self}, i32 0")
        return self.code.assign(vector, f"shufflevector {first}, {vector} poison, <{lanes} x i32> zeroinitializer")

    def offset(self, element: Type, index: "Value | int") -> "Value":
        position = index if isinstance(index, Value) else f"i64 {index}"
        return self.code.assign(POINTER, f"getelementptr {element}, {self}, {position}") if index else self

    def load(self, element: Type, index: "Value | int" = 0, volatile: bool = False) -> "Value":
        """Item ``index`` of the array at this address. A 32-bit integer comes widened to 64."""
        instruction, alignment = "load volatile" if volatile else "load", 4 if element == SHORT else 8
        value = self.code.assign(element, f"{instruction} {element}, {self.offset(element, index)}, align {alignment}")
        return value.convert("sext", "i64") if element == SHORT else value

    def store(self, value: "Value", index: "Value | int" = 0) -> None:
        self.code.write(f"store {value}, {self.offset(value.type, index)}, align 8")


Operand = Value | float


class Function:
    """A function that returns nothing. ``fma`` says that the target multiplies and adds in one rounding."""

    def __init__(self, name: str, *arguments: Type, fma: bool, exported: bool = False) -> None:
        self.name, self.has_fma, self.exported = name, fma, exported
        self.arguments = [Value(self, kind, f"%a{index}") for index, kind in enumerate(arguments)]
        self.declarations: set[str] = set()
        self._lines: list[str] = []

    def write(self, line: str) -> None:
        self._lines.append(line)

    def assign(self, kind: Type, instruction: str) -> Value:
        register = f"%v{len(self._lines)}"
        self._lines.append(f"{register} = {instruction}")
        return Value(self, kind, register)

    def constant(self, kind: Type, number: float) -> Value:
        text = f"0x{struct.pack('>d', number).hex()}" if kind.element == "double" else str(int(number))
        return Value(self, kind, f"splat ({kind.element} {text})" if kind.lanes else text)

    def call(self, callee: "Function | Value", *args: Value) -> None:
        target = f"@{callee.name}" if isinstance(callee, Function) else callee.text
        self.write(f"call void {target}({', '.join(map(str, args))})")

    @contextmanager
    def loop(
        self, start: Value | int, stop: Value | int, stride: int = 1, carried: list[Value] | None = None
    ) -> Iterator[Value]:
        """Like ``range``. The body may replace the items of ``carried``, which go round in registers."""
        label, whole = f"loop{len(self._lines)}", self.constant(WHOLE, 0)
        first, end = whole.like(start), whole.like(stop)
        carried = carried or []
        initial = list(carried)
        self.write(f"br label %{label}.enter\n{label}.enter:")
        self.write(f"br {first.test('<', end)}, label %{label}, label %{label}.done\n{label}:")
        index = self.assign(WHOLE, f"phi i64 [{first.text}, %{label}.enter], [%{label}.next, %{label}.again]")
        heads = len(self._lines)
        carried[:] = [self.assign(value.type, "") for value in initial]
        yield index
        self.write(f"br label %{label}.again\n{label}.again:\n%{label}.next = add {index}, {stride}")
        more = Value(self, WHOLE, f"%{label}.next").test("<", end)
        self.write(f"br {more}, label %{label}, label %{label}.done\n{label}.done:")
        for k, (before, after) in enumerate(zip(initial, carried, strict=True)):
            either = f"phi {before.type} [{before.text}, %{label}.enter], [{after.text}, %{label}.again]"
            self._lines[heads + k] += either
            carried[k] = self.assign(before.type, either)

    def copy(self, element: Type, source: Value, destination: Value, count: Value | int) -> None:
        with self.loop(0, count) as index:
            destination.store(source.load(element, index), index)

    def clear(self, element: Type, destination: Value, count: Value | int) -> None:
        with self.loop(0, count) as index:
            destination.store(self.constant(element, 0.0), index)

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        label = f"when{len(self._lines)}"
        self.write(f"br {condition}, label %{label}, label %{label}.done\n{label}:")
        yield
        self.write(f"br label %{label}.done\n{label}.done:")

    def __str__(self) -> str:
        arguments = ", ".join(map(str, self.arguments))
        head = f"define {'' if self.exported else 'internal '}void @{self.name}({arguments}) {_ATTRIBUTES} {{"
        return "\n".join([head, *self._lines, "ret void\n}"])


def module(*functions: Function) -> str:
    declarations = sorted({line for function in functions for line in function.declarations})
    return "\n".join([*declarations, *map(str, functions)])


def fma(left: Value, right: Operand, addend: Operand) -> Value:
    """left * right + addend, in one rounding where the target has that."""
    return left.intrinsic("fma", right, addend) if left.code.has_fma else left * right + addend
