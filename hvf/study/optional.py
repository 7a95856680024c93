"""A prior's `otherwise` and `chance`: a parameter that is free in some classes, and fixed in the rest."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hvf.language.expressions import symbol
from hvf.language.units import PURE
from hvf.likelihood.problem import ModelClass
from hvf.study.context import Context, Refused
from hvf.study.nodes import Node
from hvf.study.scope import Scope, numbers_of

KEYS = ("otherwise", "chance")
MAX_OPTIONAL = 200


@dataclass(frozen=True)
class OptionalParameter:
    """``fixed`` is its `otherwise` in SI units, if one compiled model can run with and without it."""

    name: str
    otherwise: Node
    chance: float | None
    fixed: float | None = None


def read_optional(context: Context, parameters: Node) -> list[OptionalParameter]:
    """In the study's order."""
    found = []
    for name, node in parameters.entries.items():
        if node["otherwise"]:
            found.append(OptionalParameter(name, node["otherwise"], _chance(context, node["chance"])))
        elif "otherwise" in node.entries or node["chance"]:
            context.faults.add(node, "Give `otherwise`: the value that this parameter has when it is left out.")
    if len(found) > MAX_OPTIONAL:
        cause = f"A class may have {MAX_OPTIONAL} optional parameters, and this has {len(found):,}."
        raise context.refuse(parameters, f"{cause} Let one parameter serve a group of elements.")
    return found


def _chance(context: Context, node: Node) -> float | None:
    if not node:
        return None
    chance = context.constant(node, PURE)[0]
    if not 0 < chance < 1:
        raise context.refuse(node, "A chance lies between 0 and 1. If it is certain, remove `otherwise` and `chance`.")
    return chance


def with_only(parameters: Node, left_out: Collection[OptionalParameter]) -> Node:
    """Plain values for those that are left out, and plain priors for the rest."""
    entries = dict(parameters.entries)
    for name, node in entries.items():
        if not node.entries.keys().isdisjoint(KEYS):
            entries[name] = node.without(*KEYS)
    entries |= {each.name: each.otherwise for each in left_out}
    return parameters.holding(entries) if entries else parameters


def log_prior(optional: Sequence[OptionalParameter], included: Collection[str]) -> float:
    """Of including just these. Among those with no `chance`, every number of included ones is equally likely."""
    total, pooled, chosen = 0.0, 0, 0
    for each in optional:
        if each.chance is None:
            pooled, chosen = pooled + 1, chosen + (each.name in included)
        else:
            total += math.log(each.chance if each.name in included else 1 - each.chance)
    return total - math.log((pooled + 1) * math.comb(pooled, chosen))


def settled(optional: OptionalParameter, scope: Scope, fullest: ModelClass) -> OptionalParameter:
    """Checked against its prior, and with its ``fixed`` value."""
    with suppress(Refused):
        _check_unit(optional, scope)
        value = scope.constant(scope.context.value(optional.otherwise).expr)
        return replace(optional, fixed=value if _is_plain(optional.name, scope, fullest) else None)
    return optional


def _check_unit(optional: OptionalParameter, scope: Scope) -> None:
    context, node = scope.context, optional.otherwise
    value = context.value(node)
    context.check_dimension(node, value.unit and value.unit.dimension, scope.dimensions[optional.name])
    if value.unit or isinstance(node.value, str) or not node.value:
        return
    for part in numbers_of(scope.shared[optional.name]):
        unit = context.units.get(part)
        if unit and unit.factor != 1 and not unit.is_ratio:
            raise context.refuse(node, f"The prior is in {unit.text}. Give this its unit too.")


def _is_plain(name: str, scope: Scope, fullest: ModelClass) -> bool:
    """Whether it is one sampled value, the same in every record, on which no other prior depends."""
    problem = fullest.problem
    if name not in problem.prior.names:
        return False
    if any(each.bindings.get(name, symbol(name)) != symbol(name) for each in problem.experiments):
        return False
    priors = [node for owner in (scope.shared, *scope.own.values()) for node in owner.values() if node.entries]
    named = set[str]().union(*map(scope.names_in, priors))
    return not any(name in scope.reached(named, record) for record in scope.own)
