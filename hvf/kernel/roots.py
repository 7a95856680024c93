"""Roots of states that a step carries a little past zero.

A tank with dh/dt = −c·√h empties in a finite time, and any step overshoots: the root of the result is NaN however
fine the step. So such a root reads a negative argument as zero, and the simulation fails only if the argument goes
well below zero. An overshoot shrinks with the step and a true crossing does not, so a retry tells them apart.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from hvf.kernel.lowering import is_whole
from hvf.kernel.system import State, needed
from hvf.language.expressions import ONE, ZERO, Expr, call, maximum, minimum, rewrite_all, symbol, walk, where

OVERSHOOT = 1e-3
"""How far an argument may go below zero, as a share of its highest value. Little enough to leave a fit as it is."""


@dataclass(frozen=True)
class Guarded:
    """``crossed`` is not zero at the end of a simulation that has failed. It is `ZERO` if none can."""

    states: tuple[State, ...]
    outputs: tuple[Expr, ...]
    crossed: Expr


def guard_roots(states: Sequence[State], outputs: Sequence[Expr]) -> Guarded:
    """The roots in an output are judged at each sample, and those in a rate or an update at the end.

    They cannot be judged sooner, because a state that starts from zero has no highest value yet.
    """
    laws = [state.change for state in states]
    roots = _roots_of_states([*laws, *outputs], {state.name for state in states})
    if not roots:
        return Guarded(tuple(states), tuple(outputs), ZERO)
    highest = {root: symbol(f"highest under root {index}") for index, root in enumerate(roots)}

    def clamped(node: Expr, args: list[Expr]) -> Expr:
        if node in highest:
            args[0] = where(_is_fractional(node), maximum(args[0], 0), args[0])
        return call(node.op, *args)

    def judged(node: Expr, args: list[Expr]) -> Expr:
        if node not in highest:
            return call(node.op, *args)
        crossed = _is_fractional(node) * (args[0] < -OVERSHOOT * highest[node])
        return where(crossed, math.nan, clamped(node, args))

    guarded = []
    for state, law in zip(states, rewrite_all(laws, clamped), strict=True):
        guarded.append(replace(state, rate=law) if state.update is None else replace(state, update=law))
    crossed = ZERO
    watchers = []
    in_use = _conditions(laws)
    for index, root in enumerate(roots):
        condition = in_use.get(root, ZERO) * _is_fractional(root)
        argument, condition = rewrite_all([root.args[0], condition], clamped)
        lowest = symbol(f"lowest under root {index}")
        watchers.append(
            State(highest[root].name, ZERO, update=where(argument > highest[root], argument, highest[root]))
        )
        watchers.append(State(lowest.name, ZERO, update=minimum(lowest, where(condition, argument, 0))))
        if root in in_use:
            crossed += lowest < -OVERSHOOT * highest[root]
    results = rewrite_all(outputs, judged)
    return Guarded((*guarded, *needed(watchers, [*results, crossed])), tuple(results), crossed)


def _is_fractional(root: Expr) -> Expr:
    return ONE if root.op == "sqrt" else 1 - is_whole(root.args[1])


def _roots_of_states(expressions: list[Expr], states: Collection[str]) -> list[Expr]:
    """The square roots and powers, not known to be whole, of what depends on a state and can be negative."""
    moving: set[Expr] = set()
    unsigned: set[Expr] = set()
    roots = []
    for node in walk(expressions):
        if node.name in states or not moving.isdisjoint(node.args):
            moving.add(node)
        if _is_never_negative(node, unsigned):
            unsigned.add(node)
        suspect = node.op in ("sqrt", "^") and node.args[0] in moving and node.args[0] not in unsigned
        if suspect and _is_fractional(node) != ZERO:
            roots.append(node)
    return roots


def _is_never_negative(node: Expr, unsigned: set[Expr]) -> bool:
    """``unsigned`` holds those of its arguments that are never negative."""
    known = [arg in unsigned for arg in node.args]
    if node.is_number:
        return node.value >= 0
    if node.op == "^":
        return known[0] or (node.args[1].is_number and node.args[1].value % 2 == 0)
    if node.op == "*" and node.args[0] == node.args[1]:
        return True
    if node.op in ("+", "*", "/", "min"):
        return all(known)
    if node.op == "max":
        return any(known)
    return node.op in ("abs", "sqrt", "exp")


def _conditions(expressions: list[Expr]) -> dict[Expr, Expr]:
    """For each node, what is not zero when its value is used: a `where` uses only one of its branches."""
    used = dict.fromkeys(expressions, ONE)
    for node in reversed(walk(expressions)):
        branches = [ONE] * len(node.args)
        if node.op == "where":
            branches[1:] = call("!=", node.args[0], 0), call("==", node.args[0], 0)
        for arg, branch in zip(node.args, branches, strict=True):
            condition = used[node] * branch
            other = used.get(arg, condition)
            if ONE in (other, condition):
                used[arg] = ONE
            else:
                used[arg] = condition if other == condition else maximum(other, condition)
    return used
