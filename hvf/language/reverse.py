"""Reverse mode: an expression's slopes in all its names, for a few times the operations of the expression itself."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache

from hvf.arrays import Array, Values
from hvf.language.expressions import ONE, ZERO, Expr, evaluate_nodes, partials, symbol, walk, where

Slopes = dict[str, Array]
"""Those of some quantity in each parameter, for each of n sets."""


def pulled_back(
    terms: Sequence[Expr],
    weights: Sequence[Expr],
    names: Collection[str],
    partials: Callable[[Expr], tuple[Expr, ...]] = partials,
) -> dict[str, Expr]:
    """The slope of Σ weight·term in each of the names that it changes with. The weights count as constants."""
    nodes = walk(terms)
    moving: set[Expr] = set()
    for node in nodes:
        if node.name in names or not moving.isdisjoint(node.args):
            moving.add(node)
    slopes: dict[Expr, Expr] = {}
    for term, weight in zip(terms, weights, strict=True):
        if term in moving:
            slopes[term] = slopes.get(term, ZERO) + weight
    for node in reversed(nodes):
        if node not in slopes or not node.args:
            continue
        for arg, partial in zip(node.args, partials(node), strict=True):
            if arg in moving and partial != ZERO:
                slopes[arg] = _added(slopes.get(arg, ZERO), slopes[node], partial)
    return {node.name: slope for node, slope in slopes.items() if node.op == "name"}


def _added(total: Expr, slope: Expr, partial: Expr) -> Expr:
    if partial == ONE:
        return total + slope
    return total - slope if partial == -ONE else total + _product(slope, partial)


def _product(first: Expr, second: Expr) -> Expr:
    """Zero if either is, even where the other is infinite or NaN.

    So a branch of `where` that is not taken adds nothing, and nor does the root of ``a * t`` at t = 0.
    """
    product = first * second
    for factor, other in ((first, second), (second, first)):
        if not other.always_defined:
            product = where(factor, product, 0)
    return product


def slopes_of(terms: Sequence[Expr], weights: Sequence[Array], values: Values) -> Slopes:
    """`pulled_back` in numbers: the slope of Σ weight·term in each of the ``values`` that it changes with."""
    given = {f"weight {k}": weight for k, weight in enumerate(weights)}
    found, nodes = _pulled_back_once(tuple(terms))
    known = evaluate_nodes(nodes, {**values, **given})
    return {name: known[slope.digest] for name, slope in found.items()}


@lru_cache(maxsize=64)
def _pulled_back_once(terms: tuple[Expr, ...]) -> tuple[dict[str, Expr], list[Expr]]:
    names = {node.name for node in walk(terms) if node.op == "name"}
    found = pulled_back(terms, [symbol(f"weight {k}") for k in range(len(terms))], names)
    return found, walk(found.values())


def summed(parts: Iterable[Slopes]) -> Slopes:
    total: Slopes = {}
    for part in parts:
        for name, slope in part.items():
            total[name] = total[name] + slope if name in total else slope
    return total
