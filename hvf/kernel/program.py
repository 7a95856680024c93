"""Straight-line code for lowered expressions, whose names and results live in slots of scratch memory."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hvf.kernel.ir import POINTER, WHOLE, Function, Type, Value
from hvf.kernel.layout import LINKS
from hvf.kernel.lowering import COMPARISONS
from hvf.kernel.target import Target
from hvf.language.expressions import Expr, walk

ROUTINES = ("exp", "log", "pow", "tanh", "sin", "cos")
PART_SIZE = 400
"""Operations in one function. LLVM's time grows faster than a function's length, and so would its stack frame."""

GROUP_REGISTERS = 6
"""The most registers that one call of a routine works on."""

_ARITHMETIC = {"+": "fadd contract", "-": "fsub contract", "*": "fmul contract", "/": "fdiv"}

Assignment = tuple[Expr, int]
"""A value and the slot it goes to."""


class Call(NamedTuple):
    """A routine applied to ``size`` neighbouring slots."""

    name: str
    size: int
    slot: int


class Store(NamedTuple):
    """A result's slot counts from the place that its `Program.assign` names, any other from the scratch memory."""

    value: Expr
    slot: int
    is_result: bool = False


Action = Expr | Call | Store


class Program:
    """The functions of one kernel and the layout of their scratch memory. A slot holds one double per lane.

    Attributes:
        homes: The slot of each name, and of each term that is computed once and for all, by digest.
        routines: The name and width of each routine that is called, in the order of the table of links.
    """

    def __init__(self, target: Target, lanes: int) -> None:
        self.target, self.lanes, self.vector = target, lanes, Type("double", lanes)
        self.slots = 0
        self.homes: dict[bytes, int] = {}
        self.routines: list[tuple[str, int]] = []
        self.functions: list[Function] = []

    def function(self, *arguments: Type, name: str = "") -> Function:
        """A new function of the scratch memory, the table of links and then ``arguments``. A name exports it."""
        label, has_fma = name or f"part{len(self.functions)}", self.target.has_fma
        self.functions.append(Function(label, POINTER, POINTER, *arguments, fma=has_fma, exported=bool(name)))
        return self.functions[-1]

    def phase(self, name: str) -> Function:
        """One of those that a driver calls."""
        return self.function(POINTER, WHOLE, WHOLE, WHOLE, name=name)

    def reserve(self, count: int) -> range:
        self.slots += count
        return range(self.slots - count, self.slots)

    def house(self, nodes: Sequence[Expr]) -> range:
        slots = self.reserve(len(nodes))
        self.homes.update(zip((node.digest for node in nodes), slots, strict=True))
        return slots

    def slots_of(self, nodes: Sequence[Expr]) -> range:
        """Of nodes that were housed together."""
        first = self.homes[nodes[0].digest] if nodes else 0
        return range(first, first + len(nodes))

    def copy(self, code: Function, sources: range, destinations: range) -> None:
        source, destination = (code.arguments[0].offset(self.vector, slots.start) for slots in (sources, destinations))
        code.copy(self.vector, source, destination, len(sources))

    def routine(self, code: Function, name: str, width: int) -> Value:
        """Its address, for a call from ``code``."""
        if (name, width) not in self.routines:
            self.routines.append((name, width))
        return code.arguments[1].load(POINTER, len(LINKS) + self.routines.index((name, width)))

    def assign_at_once(
        self, code: Function, updates: Sequence[Assignment], order: Sequence[Expr], known: Mapping[bytes, Value]
    ) -> None:
        """Compute the terms of ``order`` in turn, and only then store those that are ``updates``.

        So new values may replace what they are made of. Names that are ``known`` are in registers.
        """
        homes, values, scratch = dict(self.homes), dict(known), code.arguments[0]
        for value, _ in updates:
            if value.op == "name" and value.digest not in values:  # a plain copy, whose source may be overwritten
                values[value.digest] = scratch.load(self.vector, homes[value.digest])
        actions = self._schedule([(value, None) for value in order], homes) + [Store(*update) for update in updates]
        self._write(code, actions, homes, scratch, values, reload=True)

    def assign(self, code: Function, assignments: Sequence[Assignment], into: Value | None = None) -> None:
        """Compute and store one by one, in as many functions as it takes. Slots count from ``into``, if it is given."""
        homes, into = dict(self.homes), into or code.arguments[0]
        actions = self._schedule(assignments, homes)
        if len(actions) <= PART_SIZE:
            self._write(code, actions, homes, into, {})
            return
        last_use = {arg.digest: index for index, action in enumerate(actions) for arg in _reads(action)}
        for start in range(0, len(actions), PART_SIZE):
            part: list[Action] = []
            for action in actions[start : start + PART_SIZE]:
                part.append(action)
                if isinstance(action, Expr) and last_use.get(action.digest, 0) >= start + PART_SIZE:
                    homes[action.digest] = self.reserve(1).start
                    part.append(Store(action, homes[action.digest]))
            function = self.function(POINTER)
            self._write(function, part, homes, function.arguments[2], {})
            code.call(function, *code.arguments[:2], into)

    def _schedule(self, assignments: Sequence[tuple[Expr, int | None]], homes: dict[bytes, int]) -> list[Action]:
        """Order the work, and give the results of routines their homes."""
        actions: list[Action] = []
        done: set[bytes] = set()

        def compute(root: Expr, slot: int | None, is_result: bool) -> None:
            stack = [(root, False)]
            while stack:
                node, ready = stack.pop()
                if ready:
                    done.add(node.digest)
                    actions.append(node)
                elif node.args and node.digest not in done and node.digest not in homes:
                    stack += [(node, True), *((arg, False) for arg in reversed(node.args))]
            if slot is not None:
                actions.append(Store(root, slot, is_result))

        for group in self._groups([value for value, _ in assignments], homes):
            arguments = [node.args[position] for position in range(len(group[0].args)) for node in group]
            slots = self.reserve(len(arguments))
            for argument, place in zip(arguments, slots, strict=True):
                compute(argument, place, is_result=False)
            actions.append(Call(group[0].op, len(group), slots.start))
            homes.update(zip((node.digest for node in group), slots, strict=False))
        for value, slot in assignments:
            compute(value, slot, is_result=True)
        return actions

    def _groups(self, roots: Sequence[Expr], homes: Mapping[bytes, int]) -> list[list[Expr]]:
        """Independent uses of one routine. Each is a long chain, and several side by side keep the processor busy."""
        nodes = walk(roots)
        needed = {root.digest for root in roots}
        for node in reversed(nodes):
            if node.digest in needed and node.digest not in homes:
                needed.update(arg.digest for arg in node.args)
        depths: dict[bytes, int] = {}
        ranks: dict[tuple[int, str], list[Expr]] = {}
        for node in nodes:
            if node.digest in needed and node.digest not in homes:
                depth = max((depths.get(arg.digest, 0) for arg in node.args), default=0)
                depths[node.digest] = depth + (node.op in ROUTINES)
                if node.op in ROUTINES:
                    ranks.setdefault((depth, node.op), []).append(node)
        size = max(1, GROUP_REGISTERS * self.target.width // self.lanes)
        return [rank[i : i + size] for _, rank in sorted(ranks.items()) for i in range(0, len(rank), size)]

    def _write(
        self,
        code: Function,
        actions: Sequence[Action],
        homes: Mapping[bytes, int],
        into: Value,
        values: dict[bytes, Value],
        reload: bool = False,
    ) -> None:
        """With ``reload``, each use of a slot loads it. Short of registers, LLVM would else copy it to the stack."""
        scratch, links = code.arguments[:2]

        def fetch(node: Expr) -> Value:
            if node.is_number:
                return code.constant(self.vector, node.value)
            if node.digest in values:
                return values[node.digest]
            value = scratch.load(self.vector, homes[node.digest], volatile=reload)
            return value if reload else values.setdefault(node.digest, value)

        for action in actions:
            if isinstance(action, Expr):
                values[action.digest] = _operate(action, [fetch(arg) for arg in action.args])
            elif isinstance(action, Call):
                address = self.routine(code, action.name, action.size * self.lanes)
                code.call(address, scratch.offset(self.vector, action.slot), links)
            else:
                (into if action.is_result else scratch).store(fetch(action.value), action.slot)


def _reads(action: Action) -> Sequence[Expr]:
    if isinstance(action, Store):
        return [action.value]
    return action.args if isinstance(action, Expr) else ()


def _operate(node: Expr, args: list[Value]) -> Value:
    op, first, last = node.op, args[0], args[-1]
    if op in _ARITHMETIC:
        return first.apply(_ARITHMETIC[op], last)
    if op in COMPARISONS:
        return first.test(op, last).select(1.0, 0.0)
    if op.startswith("if"):
        return first.test(op[2:], args[1]).select(*args[2:])
    if op in ("min", "max"):
        result = first.at_most(last) if op == "min" else first.at_least(last)
        never_nan = node.args[1].is_number and not math.isnan(node.args[1].value)
        return result if never_nan else last.test("nan", last).select(last, result)
    if op == "sign":
        return first.test("<>", 0.0).select(first.like(1.0).intrinsic("copysign", first), abs(first))
    if op == "neg":
        return -first
    return first.intrinsic({"abs": "fabs", "sqrt": "sqrt", "copysign": "copysign"}[op], *args[1:])
