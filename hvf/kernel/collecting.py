"""Collects like terms in rates, so that each becomes one chain of multiply-adds with coefficients fixed in advance.

A structure's rate is a sum of forces over a mass. Collected, it is a row of the matrices M⁻¹K and M⁻¹C and a few
nonlinear terms, which takes fewer operations, and fewer of them one after another.
"""

from collections.abc import Collection, Sequence

from hvf.expressions import ONE, ZERO, Expr, call, walk
from hvf.kernel.lowering import invariants

_MOST_TERMS = 24

Form = dict[Expr, Expr]
"""A sum, as the coefficient of each term. That of the term `ONE` is the constant."""


def collect(rates: Sequence[Expr], states: Sequence[Expr], parameters: Collection[str]) -> list[Expr]:
    """Lowered rates, collected if that saves work. Arguments of nonlinear operations are left as they are."""
    nodes = walk(rates)
    fixed = invariants(nodes, parameters)
    forms: dict[Expr, Form] = {}
    # A velocity is known a whole stage later than a displacement, whose rate is only a name. Late terms go last.
    lateness = {state: 8 if rate.args else 1 for state, rate in zip(states, rates, strict=True)}
    for node in nodes:
        form = {ONE: node} if node.digest in fixed else _combined(node, [forms[arg] for arg in node.args])
        forms[node] = form if len(form) <= _MOST_TERMS else {node: ONE}
        if node.args and node.digest not in fixed:
            lateness[node] = 1 + max(lateness.get(arg, 0) for arg in node.args)
    collected = [_sum(sorted(forms[rate].items(), key=lambda item: lateness.get(item[0], 0))) for rate in rates]
    # Collected rates load more coefficients, which eats up a small saving.
    return collected if operations(collected, parameters) <= 0.8 * operations(rates, parameters) else list(rates)


def operations(roots: Sequence[Expr], parameters: Collection[str]) -> int:
    """How many instructions one evaluation takes, if a sum and one of its products are a single one."""
    nodes = walk(roots)
    fixed = invariants(nodes, parameters)
    work = [node for node in nodes if node.args and node.digest not in fixed]
    products = {node for node in work if node.op == "*"}
    fused = {next((arg for arg in node.args if arg in products), None) for node in work if node.op in "+-"}
    return len(work) - len(fused - {None})


def _combined(node: Expr, args: list[Form]) -> Form:
    if node.op == "neg":
        return {term: -coefficient for term, coefficient in args[0].items()}
    if node.op in ("+", "-"):
        left, right = args
        return left | {term: call(node.op, left.get(term, ZERO), coefficient) for term, coefficient in right.items()}
    if node.op == "*" and args[0].keys() == {ONE}:  # lowering puts a product's coefficient first
        return {term: args[0][ONE] * coefficient for term, coefficient in args[1].items()}
    return {node: ONE}


def _sum(terms: list[tuple[Expr, Expr]]) -> Expr:
    total = ZERO
    for term, coefficient in terms:
        total = total - term if coefficient == -ONE else total + coefficient * term
    return total
