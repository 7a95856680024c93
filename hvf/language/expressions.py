"""Expressions as immutable graphs: building, folding, substitution, derivatives, and evaluation with NumPy.

Equal sub-expressions are equal nodes, and every traversal is a loop over `walk`, so shared terms cost once and
depth costs no stack.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from hvf.arrays import Array


def _comparison(test: np.ufunc) -> Callable[..., Any]:
    return lambda left, right: test(left, right).astype(float)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "neg": np.negative,
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
    "==": _comparison(np.equal),
    "!=": _comparison(np.not_equal),
    "abs": np.abs,
    "sign": np.sign,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "min": np.minimum,
    "max": np.maximum,
    "where": lambda condition, yes, no: np.where(condition != 0, yes, no),
}
"""What each operation means. Compiled code must agree, on NaN too."""

_ALWAYS_DEFINED = {"number", "name", "+", "-", "*", "neg", "abs", "sign", "sin", "cos", "tanh", "min", "max"}


class Expr:
    """A node: ``op`` is "number" (see ``value``), "name" (see ``name``), or a key of `OPERATIONS` applied to ``args``.

    Arithmetic and the inequalities build folded nodes. ``==`` compares structure.
    """

    def __init__(self, op: str, args: tuple["Expr", ...] = (), value: float = 0.0, name: str = "") -> None:
        self.op, self.args, self.value, self.name = op, args, value, name
        content = f"{op}|{value!r}|{name}|".encode() + b"".join(arg.digest for arg in args)
        self.digest: bytes = hashlib.blake2b(content, digest_size=16).digest()
        whole_power = op == "^" and args[1].is_number and args[1].value >= 0 and args[1].value.is_integer()
        self.always_defined: bool = (op in _ALWAYS_DEFINED or whole_power) and all(arg.always_defined for arg in args)

    @property
    def is_number(self) -> bool:
        return self.op == "number"

    @cached_property
    def nodes(self) -> list["Expr"]:
        return walk([self])

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(node.name for node in self.nodes if node.op == "name")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return self.name or (repr(self.value) if self.is_number else f"Expr({self.op}, {len(self.nodes)} nodes)")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a flat list, because a long sum is deeper than pickle can recurse."""
        index = {node: i for i, node in enumerate(self.nodes)}
        return _unflatten, ([(n.op, [index[arg] for arg in n.args], n.value, n.name) for n in self.nodes],)

    def __add__(self, other: "Operand") -> "Expr":
        return call("+", self, other)

    def __radd__(self, other: float) -> "Expr":
        return call("+", other, self)

    def __sub__(self, other: "Operand") -> "Expr":
        return call("-", self, other)

    def __rsub__(self, other: float) -> "Expr":
        return call("-", other, self)

    def __mul__(self, other: "Operand") -> "Expr":
        return call("*", self, other)

    def __rmul__(self, other: float) -> "Expr":
        return call("*", other, self)

    def __truediv__(self, other: "Operand") -> "Expr":
        return call("/", self, other)

    def __rtruediv__(self, other: float) -> "Expr":
        return call("/", other, self)

    def __pow__(self, other: "Operand") -> "Expr":
        return call("^", self, other)

    def __neg__(self) -> "Expr":
        return call("neg", self)

    def __abs__(self) -> "Expr":
        return call("abs", self)

    def __lt__(self, other: "Operand") -> "Expr":
        return call("<", self, other)

    def __le__(self, other: "Operand") -> "Expr":
        return call("<=", self, other)

    def __gt__(self, other: "Operand") -> "Expr":
        return call(">", self, other)

    def __ge__(self, other: "Operand") -> "Expr":
        return call(">=", self, other)


Operand = Expr | float


def _unflatten(rows: list[tuple[str, list[int], float, str]]) -> Expr:
    nodes: list[Expr] = []
    for op, args, value, name in rows:
        nodes.append(Expr(op, tuple(nodes[i] for i in args), value, name))
    return nodes[-1]


@lru_cache(maxsize=4096)
def _number(value: float) -> Expr:
    return Expr("number", value=value)


def number(value: float) -> Expr:
    return _number(float(value) + 0.0)


@lru_cache(maxsize=4096)
def symbol(name: str) -> Expr:
    return Expr("name", name=name)


ZERO, ONE, TIME = number(0), number(1), symbol("t")


def call(op: str, *operands: Operand) -> Expr:
    """Apply an operation, folding constants and identities. ``0 * x`` vanishes only where x cannot be NaN."""
    args = tuple(arg if isinstance(arg, Expr) else number(arg) for arg in operands)
    if op in OPERATIONS and all(arg.is_number for arg in args):
        with np.errstate(all="ignore"):
            return number(OPERATIONS[op](*(np.float64(arg.value) for arg in args)))
    first, last = args[0], args[-1]
    if (op in ("+", "-") and last == ZERO) or (op in ("*", "/", "^") and last == ONE):
        return first
    if (op == "+" and first == ZERO) or (op == "*" and first == ONE):
        return last
    if op == "-" and first == ZERO:
        return -last
    if op == "*" and ZERO in args and first.always_defined and last.always_defined:
        return ZERO
    if op == "^" and last == ZERO:
        return ONE
    if op == "neg" and first.op == "neg":
        return first.args[0]
    if op == "where" and first.is_number:
        return args[1] if first.value else args[2]
    return Expr(op, args)


def where(condition: Operand, yes: Operand, no: Operand) -> Expr:
    return call("where", condition, yes, no)


def minimum(first: Operand, second: Operand) -> Expr:
    return call("min", first, second)


def maximum(first: Operand, second: Operand) -> Expr:
    return call("max", first, second)


def walk(roots: Iterable[Expr]) -> list[Expr]:
    """Every distinct node under the roots, each after its arguments."""
    done: dict[bytes, Expr] = {}
    stack = [(root, False) for root in roots][::-1]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            done[node.digest] = node
        elif node.digest not in done:
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))
    return list(done.values())


def substitute_all(roots: Iterable[Expr], bindings: Mapping[str, Expr]) -> list[Expr]:
    """Replace names by expressions, once, and fold what that makes constant."""
    roots = list(roots)
    new: dict[bytes, Expr] = {}
    for node in walk(roots):
        if node.args:
            new[node.digest] = call(node.op, *(new[arg.digest] for arg in node.args))
        else:
            new[node.digest] = bindings.get(node.name, node) if node.op == "name" else node
    return [new[root.digest] for root in roots]


def rewrite_all(roots: Iterable[Expr], rule: Callable[[Expr, list[Expr]], Expr]) -> list[Expr]:
    """Replace each operation by ``rule(node, its new arguments)``."""
    roots = list(roots)
    new: dict[bytes, Expr] = {}
    for node in walk(roots):
        new[node.digest] = rule(node, [new[arg.digest] for arg in node.args]) if node.args else node
    return [new[root.digest] for root in roots]


def substitute(root: Expr, bindings: Mapping[str, Expr]) -> Expr:
    return substitute_all([root], bindings)[0]


def evaluate_nodes(nodes: Iterable[Expr], values: Mapping[str, Any]) -> dict[bytes, Any]:
    """The value of each node of a `walk`, by digest. Values broadcast, and what is undefined is NaN."""
    known: dict[bytes, Any] = {}
    with np.errstate(all="ignore"):
        for node in nodes:
            if node.args:
                known[node.digest] = OPERATIONS[node.op](*(known[arg.digest] for arg in node.args))
            else:
                known[node.digest] = np.float64(node.value) if node.is_number else values[node.name]
    return known


def evaluate(root: Expr, values: Mapping[str, Any]) -> Array:
    if root.is_number:
        return np.asarray(root.value)
    if root.op == "name":
        return np.asarray(values[root.name], dtype=float)
    return np.asarray(evaluate_nodes(root.nodes, values)[root.digest], dtype=float)


def derivative(root: Expr, rates: Mapping[str, Expr]) -> Expr:
    """The rate of ``root`` by the chain rule, given the rates of names; other names are constant."""
    known: dict[bytes, Expr] = {}
    for node in root.nodes:
        inner = [known[arg.digest] for arg in node.args]
        if node.op == "name":
            known[node.digest] = rates.get(node.name, ZERO)
        else:
            known[node.digest] = ZERO if all(rate == ZERO for rate in inner) else _chain(node, inner)
    return known[root.digest]


def partials(node: Expr) -> tuple[Expr, ...]:
    """The slope of an operation in each of its arguments."""
    x, y = node.args[0], node.args[-1]
    rules: dict[str, Callable[[], tuple[Expr, ...]]] = {
        "+": lambda: (ONE, ONE),
        "-": lambda: (ONE, -ONE),
        "*": lambda: (y, x),
        "/": lambda: (1 / y, -node / y),
        # A power of 0 stays 0 as its exponent moves, though 0 times log 0 is NaN.
        "^": lambda: (y * x ** (y - 1), where(node, node * call("log", x), 0)),
        "neg": lambda: (-ONE,),
        "abs": lambda: (call("sign", x),),
        "sqrt": lambda: (0.5 / node,),
        "exp": lambda: (node,),
        "log": lambda: (1 / x,),
        "sin": lambda: (call("cos", x),),
        "cos": lambda: (-call("sin", x),),
        "tanh": lambda: (1 - node * node,),
        "min": lambda: (x <= y, x > y),
        "max": lambda: (x >= y, x < y),
        "where": lambda: (ZERO, call("!=", x, 0), call("==", x, 0)),
    }
    if node.op not in rules:  # signs and comparisons are flat wherever they have a slope at all
        return (ZERO,) * len(node.args)
    return rules[node.op]()


def _chain(node: Expr, inner: list[Expr]) -> Expr:
    x, y = node.args[0], node.args[-1]
    if node.op in ("min", "max"):
        return call("where", call("<=" if node.op == "min" else ">=", x, y), *inner)
    if node.op == "where":
        return call("where", x, *inner[1:])
    slopes = partials(node)
    if all(slope == ZERO for slope in slopes):
        return ZERO
    can_be_vertical = node.op == "sqrt" or (node.op == "^" and not (y.is_number and y.value >= 1))
    total = ZERO
    for rate, partial in zip(inner, slopes, strict=True):
        if rate != ZERO:
            # The root of max(x, 0) is flat where x is negative, though 0 times the root's own slope is NaN.
            total += where(rate, rate * partial, 0) if can_be_vertical else rate * partial
    return total
