"""The elements of a structure, and the short form that makes a shear building's."""

from functools import cache
from typing import Any, Literal

from pydantic import create_model

from hvf.errors import clip, suggest
from hvf.language.expressions import ZERO
from hvf.language.units import DAMPING, FORCE, LENGTH, VELOCITY, Dimension
from hvf.models.structure.element import Element
from hvf.models.structure.laws import LAWS
from hvf.models.structure.vectors import GROUND
from hvf.study.context import Context
from hvf.study.counted import is_per_storey
from hvf.study.kinds.equations import DynamicsSpec, read_dynamics
from hvf.study.kinds.properties import read_properties
from hvf.study.nodes import Node
from hvf.study.scope import Scope, names_of
from hvf.study.specs import Count, Name, Nested, Pair, Quantity, Spec, key

WRITTEN = "equations"
MAX_STOREYS = 500


class EndsSpec(Spec):
    start: Name = key("the node where the element starts: a mass, or ground", alias="from")
    to: Name = key("the node where it ends")
    c: Quantity = key("a dashpot in parallel", None)


class WrittenSpec(EndsSpec, DynamicsSpec):
    law: Literal["equations"] = key("equations")
    force: Quantity = key("the force, as an expression of the stretch u, its rate v, and the states")


class StoreysSpec(Spec):
    """Beside these go the keys of a law. Each value may be a list, from the lowest storey up."""

    count: Count = key(f"the number of storeys, up to {MAX_STOREYS}", le=MAX_STOREYS)
    mass: Any = key("each floor's mass, or a list from the lowest floor up")
    base: Name = key("the node under the first storey", GROUND)


@cache
def spec_of(law: str) -> type[Spec]:
    if law == WRITTEN:
        return WrittenSpec
    fields: dict[str, Any] = {"law": (Literal[law], key(law))}
    for name, item in LAWS[law].properties.items():
        holds = item.dimension.described if isinstance(item.dimension, Dimension) else "the coefficient"
        fields[name] = (Quantity, key(holds, ... if item.default is None else item.default))
    for name, options in LAWS[law].options.items():
        fields[name] = (Literal[options], key(f"one of {', '.join(options)}", ... if name == "rule" else options[0]))
    if LAWS[law].backbone_points:
        points = Nested[list[Pair[Quantity]]]
        fields["backbone"] = (points, key("points of stretch and force, as [[5 mm, 100 kN], [20 mm, 130 kN]]"))
        fields["negative_backbone"] = (points, key("the points of the other side, if it is not the mirror image", None))
    return create_model(law, __base__=EndsSpec, **fields)


def read_element(scope: Scope, node: Node, nodes: list[str]) -> tuple[Element, frozenset[str]]:
    """The element, and the parameters and inputs that it takes."""
    context, law, laws = scope.context, node["law"].text, [*LAWS, WRITTEN]
    if law not in laws:
        example = "Give an element, as {from: ground, to: floor1, law: linear, k: 1}."
        cause = f"'{clip(law)}' is not a law." if law else example
        raise context.refuse(node["law"] or node, f"{cause} {suggest(law, laws, 'laws')}")
    spec = context.spec(node, spec_of(law))
    start, end = node["from"].text, node["to"].text
    for end_node in (node["from"], node["to"]):
        if end_node.text not in nodes:
            context.faults.add(
                end_node, f"'{clip(end_node.text)}' is not a node. {suggest(end_node.text, nodes, 'nodes')}"
            )
    if start == end:
        context.faults.add(node["to"], "The element joins a node to itself. Check `from` and `to`.")
    dashpot = scope.expr(node["c"], DAMPING) if node["c"] else ZERO
    if law == WRITTEN:
        given = scope.timely | {"u": LENGTH, "v": VELOCITY}
        dynamics = read_dynamics(scope, node, {"force": node["force"]}, given, {"u": "the stretch", "v": "its rate"})
        force, output = dynamics.results["force"]
        context.check_dimension(node["force"], output.dimension, FORCE)
        names = (dynamics.names | output.names) - {"u", "v"} | dashpot.names
        return Element(start, end, law, {"force": force}, dashpot, states=dynamics.states), names
    exprs = read_properties(scope, node, LAWS[law])
    options = {name: getattr(spec, name) for name in LAWS[law].options}
    return Element(start, end, law, exprs, dashpot, options), names_of([*exprs.values(), dashpot])


def storeys(context: Context, node: Node) -> tuple[dict[str, Node], dict[str, Node]]:
    """The masses floor1, floor2, ... and the elements storey1, storey2, ... that the short form stands for."""
    if not node:
        return {}, {}
    own = {name: part for name, part in node.entries.items() if name in StoreysSpec.model_fields}
    spec = context.spec(node.holding(own) if node.entries else node, StoreysSpec)
    listed = {name: part for name, part in node.entries.items() if is_per_storey(name, part)}
    for part in listed.values():
        if len(part.value) != spec.count:
            raise context.refuse(part, f"There are {len(part.value)} values for {spec.count} storeys. Give one each.")

    def named(text: str) -> Node:
        return Node(text, node.file, node.line, node.key, text)

    masses, elements = {}, {}
    for k in range(spec.count):
        entries = node.entries | {name: part.value[k] for name, part in listed.items()}
        ends = {"from": named(f"floor{k}" if k else spec.base), "to": named(f"floor{k + 1}"), "law": named("linear")}
        masses[f"floor{k + 1}"] = entries["mass"]
        law = LAWS.get(entries["law"].text) if "law" in entries else None
        keys = {name: part for name, part in entries.items() if name not in own}
        if law and "mass" in law.properties:
            keys["mass"] = entries["mass"]
        elements[f"storey{k + 1}"] = node.holding(ends | keys)
    return masses, elements
