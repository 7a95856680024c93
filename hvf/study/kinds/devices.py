"""What may stand between two nodes: an element of one law, several in series, or a bearing that moves both ways."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from hvf.errors import clip, suggest
from hvf.language.expressions import ZERO, Expr, number
from hvf.language.units import DAMPING
from hvf.models.structure.bearings import BEARINGS, COUPLINGS, Bearing
from hvf.models.structure.element import Element
from hvf.models.structure.laws import LAWS
from hvf.models.structure.local import dashpot_of
from hvf.models.structure.members import Device
from hvf.models.structure.series import Series
from hvf.study.kinds.elements import WRITTEN, EndsSpec, read_element
from hvf.study.nodes import Node
from hvf.study.scope import Scope, names_of
from hvf.study.specs import Quantity, Spec, key

SERIES = "series"
MAX_PARTS = 6
_INSTEAD = {
    "viscous": "With an `alpha`, use `maxwell`, whose `k` is the stiffness of the damper's brace.",
    "coulomb": "So give a `slip`.",
}


class SeriesSpec(EndsSpec):
    law: Literal["series"] = key(SERIES)
    parts: Annotated[list[Any], Field(min_length=2, max_length=MAX_PARTS)] = key(
        f"a list of 2 to {MAX_PARTS} parts, each a law and its keys"
    )


@cache
def bearing_spec(law: str) -> type[Spec]:
    fields: dict[str, Any] = {"law": (Literal[law], key(law))}
    for name, item in BEARINGS[law].keys.items():
        fields[name] = (Quantity, key(item.dimension.described, ... if item.default is None else None))
    if BEARINGS[law].hysteretic:
        fields["coupling"] = (Literal[COUPLINGS], key(" or ".join(COUPLINGS), COUPLINGS[0]))
    return create_model(law, __base__=EndsSpec, **fields)


@dataclass(frozen=True)
class ReadDevice:
    """``names`` are the parameters and inputs that it takes. If it ``needs_time``, rows alone cannot drive it."""

    device: Device
    names: frozenset[str]
    needs_time: bool


def read_device(scope: Scope, node: Node, nodes: list[str], in_plan: bool = False) -> ReadDevice:
    """``nodes`` are those that it may join."""
    law = node["law"].text
    if law in BEARINGS:
        if not in_plan:
            fix = "It needs a `structure` with `plan: true`. Along one axis, use `bouc_wen`, `coulomb` or `linear`."
            raise scope.context.refuse(node["law"], f"'{law}' moves in two directions. {fix}")
        return _bearing(scope, node, nodes)
    if law == SERIES:
        return _series(scope, node, nodes)
    laws = [*LAWS, WRITTEN, SERIES, *(BEARINGS if in_plan else ())]
    if law and law not in laws:
        raise scope.context.refuse(node["law"], f"'{clip(law)}' is not a law. {suggest(law, laws, 'laws')}")
    element, names = read_element(scope, node, nodes)
    return ReadDevice(element, names, _needs_time(element))


def _needs_time(element: Element) -> bool:
    return element.dashpot != ZERO or (element.law != WRITTEN and LAWS[element.law].viscous)


def read_ends(scope: Scope, node: Node, nodes: list[str]) -> tuple[str, str]:
    for end in (node["from"], node["to"]):
        if end.text not in nodes:
            raise scope.context.refuse(end, f"'{clip(end.text)}' is not a node. {suggest(end.text, nodes, 'nodes')}")
    if node["from"].text == node["to"].text:
        raise scope.context.refuse(node["to"], "The element joins a node to itself. Check `from` and `to`.")
    return node["from"].text, node["to"].text


def _dashpot(scope: Scope, node: Node) -> Expr:
    return scope.expr(node["c"], DAMPING) if node["c"] else ZERO


def _series(scope: Scope, node: Node, nodes: list[str]) -> ReadDevice:
    context = scope.context
    context.spec(node, SeriesSpec)
    start, end = read_ends(scope, node, nodes)
    dashpot = _dashpot(scope, node)
    parts, names = [], dashpot.names
    for part in node["parts"]:
        if not part["law"] or part["from"] or part["to"] or part["law"].text in (SERIES, *BEARINGS):
            message = "A part is a law along one axis, with its keys and no ends, as {law: linear, k: 8 MN/m}."
            raise context.refuse(part, message)
        with_ends = part.holding({**part.entries, "from": node["from"], "to": node["to"]})
        element, used = read_element(scope, with_ends, nodes)
        if dashpot_of(element.respond({}).force) is None:
            fix = _INSTEAD.get(element.law, "Use a law whose force is a state, as in `dahl` or `maxwell`.")
            raise context.refuse(part, f"In a series, a part's force must be linear in its rate. {fix}")
        parts.append(element)
        names |= used
    needs_time = dashpot != ZERO or any(map(_needs_time, parts))
    return ReadDevice(Series(start, end, tuple(parts), dashpot), names, needs_time)


def _bearing(scope: Scope, node: Node, nodes: list[str]) -> ReadDevice:
    context, law = scope.context, node["law"].text
    context.spec(node, bearing_spec(law))
    start, end = read_ends(scope, node, nodes)
    properties: dict[str, Expr] = {}
    for name, item in BEARINGS[law].keys.items():
        if node[name]:
            properties[name] = (scope.positive if item.positive else scope.expr)(node[name], item.dimension)
        else:
            properties[name] = properties[item.default] if isinstance(item.default, str) else number(item.default or 0)
    _check_bearing(scope, node, properties)
    options = {"coupling": node["coupling"].text or COUPLINGS[0]} if BEARINGS[law].hysteretic else {}
    dashpot = _dashpot(scope, node)
    bearing = Bearing(start, end, law, properties, dashpot, options)
    return ReadDevice(bearing, names_of([*properties.values(), dashpot]), bool(node["c"] or node["friction_slow"]))


def _check_bearing(scope: Scope, node: Node, properties: dict[str, Expr]) -> None:
    faults = scope.context.faults
    if bool(node["friction_slow"]) != bool(node["transition_speed"]):
        given = node["friction_slow"] or node["transition_speed"]
        faults.add(given, "`friction_slow` and `transition_speed` go together. Give both, or neither.")
    for name in ("friction", "friction_slow"):
        if node[name] and (scope.constant(properties[name]) or 0) >= 1:
            faults.add(node[name], "A bearing's coefficient of friction lies under 1. For 6% write 6% or 0.06.")
    if node["k_post"] and (scope.constant(properties["k_post"] - properties["k_pre"]) or 0) > 0:
        faults.add(node["k_post"], "k_post is the slope after yield, so it cannot exceed k_pre. Swap them.")
