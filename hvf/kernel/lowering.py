"""Rewrites expressions into the cheaper ones that are compiled.

Besides those of `OPERATIONS`, the result has "pow" (of a base that is not negative), "copysign", and "if<" and its kin,
which compare their first two arguments to choose between the other two. It has no "^" and no "where".
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import reduce
from operator import mul

from hvf.language.expressions import ONE, ZERO, Expr, call, number, partials, walk, where

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_LARGEST_POWER = 16  # beyond it repeated products lose more digits than "pow" does
_MOST_FACTORS = 8


def invariants(nodes: Sequence[Expr], parameters: Collection[str]) -> set[bytes]:
    """The digests of those nodes of a `walk` that depend on parameters alone."""
    found: set[bytes] = set()
    for node in nodes:
        if node.name in parameters if node.op == "name" else all(arg.digest in found for arg in node.args):
            found.add(node.digest)
    return found


def lower(roots: Sequence[Expr], parameters: Collection[str]) -> list[Expr]:
    """Products are regrouped so that their factors of parameters alone form one term, which can leave the loop."""
    nodes = walk(roots)
    fixed = invariants(nodes, parameters)
    uses = Counter(arg.digest for arg in [*roots, *(arg for node in nodes for arg in node.args)])
    lowered: dict[bytes, Expr] = {}
    products: dict[bytes, tuple[Expr, list[Expr]]] = {}

    def factors(node: Expr) -> tuple[Expr, list[Expr]]:
        if node.digest in fixed:
            return lowered[node.digest], []
        if node.digest in products and uses[node.digest] == 1 and len(products[node.digest][1]) < _MOST_FACTORS:
            return products[node.digest]
        return ONE, [lowered[node.digest]]

    for node in nodes:
        args = [lowered[arg.digest] for arg in node.args]
        if node.digest not in fixed:
            if node.op == "*":
                (first, left), (second, right) = map(factors, node.args)
                products[node.digest] = first * second, left + right
            elif node.op == "/" and node.args[1].digest in fixed:
                coefficient, varying = factors(node.args[0])
                products[node.digest] = coefficient / args[1], varying
            elif node.op == "^" and _is_simple(args[1]) and args[1].value > 1:
                products[node.digest] = ONE, [args[0], _power(args[0], args[1] - 1)]
        lowered[node.digest] = _product(*products[node.digest]) if node.digest in products else _rebuilt(node, args)
    return [lowered[root.digest] for root in roots]


def lowered_partials(node: Expr) -> tuple[Expr, ...]:
    """`partials`, for the operations of a lowered expression too."""
    first, last = node.args[0], node.args[-1]
    if node.op == "pow":  # a power of 0 stays 0 as its exponent moves
        return where(first, last * node / first, call("==", last, 1)), where(node, node * call("log", first), 0)
    if node.op == "copysign":
        return Expr("copysign", (ONE, last)), ZERO
    if node.op.startswith("if"):
        chosen = call(node.op[2:], *node.args[:2])
        return ZERO, ZERO, chosen, 1 - chosen
    return partials(node)


def _rebuilt(node: Expr, args: list[Expr]) -> Expr:
    if node.op == "^":
        return _power(*args)
    if node.op == "where":
        return _where(*args)
    return call(node.op, *args) if args else node


def _product(coefficient: Expr, factors: list[Expr]) -> Expr:
    """sign(u) |u| is u, which spares a power law its sign."""
    factors = list(factors)
    for sign in [factor for factor in factors if factor.op == "sign"]:
        if (size := abs(sign.args[0])) in factors:
            factors[factors.index(size)] = sign.args[0]
            factors.remove(sign)
    return reduce(mul, factors, coefficient)


def _where(condition: Expr, yes: Expr, no: Expr) -> Expr:
    if condition.is_number:
        return yes if condition.value else no
    if condition.op in COMPARISONS:
        return Expr(f"if{condition.op}", (*condition.args, yes, no))
    return Expr("if!=", (condition, ZERO, yes, no))


def _is_simple(exponent: Expr) -> bool:
    return exponent.is_number and abs(exponent.value) <= _LARGEST_POWER and (2 * exponent.value).is_integer()


def _power(base: Expr, exponent: Expr) -> Expr:
    if base.is_number and exponent.is_number:
        return base**exponent
    if _is_simple(exponent):
        return _simple_power(base, exponent.value)
    size = Expr("pow", (base if base.op == "abs" else abs(base), exponent))
    if base.op in ("abs", "exp") or (base.is_number and base.value >= 0):
        return size
    signed = _where(is_whole(exponent / 2), size, Expr("copysign", (size, base)))
    undefined = _where(call("==", base, -math.inf), size, number(math.nan))
    return _where(is_whole(exponent), signed, _where(call("<", base, 0), undefined, size))


def _simple_power(base: Expr, exponent: float) -> Expr:
    if not exponent.is_integer():
        root = call("sqrt", base)
        # The root of -0 is -0, and no power of zero with a half exponent is negative.
        return _simple_power(base, exponent - 0.5) * root if exponent > 0 else 1 / abs(_simple_power(base, -exponent))
    if exponent < 0:
        return 1 / _simple_power(base, -exponent)
    if exponent < 2:
        return base if exponent else ONE
    if exponent % 2:
        return base * _simple_power(base, exponent - 1)
    half = _simple_power(base.args[0] if base.op == "abs" else base, exponent / 2)
    return half * half


def is_whole(value: Expr) -> Expr:
    """Adding 2^52 rounds to a whole number, and all larger doubles are whole."""
    size = call("min", abs(value), 2.0**52)
    return call("==", size + 2.0**52 - 2.0**52, size)
