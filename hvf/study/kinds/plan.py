"""A `structure` in plan: where its floors, elements and points are."""

import math
import re
from typing import Literal

from hvf.errors import clip, suggest
from hvf.language.expressions import ZERO, Expr, number
from hvf.language.units import DURATION, FORCE, LENGTH, MASS, PURE
from hvf.models.structure.bearings import BEARINGS
from hvf.models.structure.element import Element
from hvf.models.structure.geometry import ROTATION, Placement, Point, Position, X, Y
from hvf.study.kinds.devices import ReadDevice, read_device, read_ends
from hvf.study.kinds.elements import EndsSpec
from hvf.study.nodes import Node
from hvf.study.scope import Scope, names_of
from hvf.study.specs import Name, Nested, Pair, Quantity, Spec, key

MOMENT = FORCE * LENGTH
ANGLES = {X: ZERO, Y: number(math.pi / 2), ROTATION: None}


class FloorSpec(Spec):
    mass: Quantity = key("its mass")
    inertia: Quantity = key("its moment of inertia about its centre; without one it does not turn", None)
    at: Nested[Pair[Quantity]] | None = key("its centre of mass, as [x, y]", None)


class PointSpec(Spec):
    node: Name = key("the node that it moves with")
    at: Nested[Pair[Quantity]] = key("its position, as [x, y]")


class PlacementSpec(Spec):
    at: Nested[Pair[Quantity]] | None = key("where it acts in plan, as [x, y]", None)
    direction: Literal["x", "y", "rotation"] | None = key("x, y or rotation", None)
    angle: Quantity = key("its angle from x towards y, such as 30 deg", None)


class TorsionSpec(EndsSpec):
    law: Literal["linear"] = key("linear; for another law, place elements away from the centre")
    k: Quantity = key("a moment per radian")


def read_position(scope: Scope, node: Node) -> Position:
    if len(list(node)) != 2:
        raise scope.context.refuse(node, "Give a position as [x, y], such as [4 m, -2.5 m].")
    return Position(*(scope.expr(part, LENGTH) for part in node))


def read_floor(scope: Scope, name: str, node: Node) -> tuple[dict[str, Expr], Position]:
    """The mass at each of its DOFs, and its centre."""
    if node.entries:
        scope.context.spec(node, FloorSpec)
    mass = scope.positive(node["mass"] if node.entries else node, MASS)
    masses = {f"{name}.{X}": mass, f"{name}.{Y}": mass}
    if node["inertia"]:
        masses[f"{name}.{ROTATION}"] = scope.positive(node["inertia"], MASS * LENGTH**2)
    return masses, read_position(scope, node["at"]) if node["at"] else Position()


def read_point(scope: Scope, name: str, node: Node, nodes: list[str]) -> Point:
    context = scope.context
    owner = context.spec(node, PointSpec).node
    if name in nodes:
        raise context.refuse(node, f"'{name}' is already a node. Give the point another name.")
    if owner not in nodes:
        raise context.refuse(node["node"], f"'{clip(owner)}' is not a node. {suggest(owner, nodes, 'nodes')}")
    return Point(owner, read_position(scope, node["at"]))


def read_placed(
    scope: Scope, node: Node, nodes: list[str], centres: dict[str, Position]
) -> tuple[ReadDevice, Placement]:
    """Without `at`, an element acts at the centre of its `to` node, or else at that of its `from` node."""
    bare = node.without(*PlacementSpec.model_fields)
    if node["direction"].text == ROTATION:
        device = _torsion(scope, bare, nodes)
    else:
        device = read_device(scope, bare, nodes, in_plan=True)
    scope.context.spec(node.without(*bare.entries), PlacementSpec)
    centre = centres.get(device.device.end) or centres.get(device.device.start) or Position()
    return device, Placement(read_position(scope, node["at"]) if node["at"] else centre, _angle(scope, node))


def _angle(scope: Scope, node: Node) -> Expr | None:
    context, direction, angle = scope.context, node["direction"], node["angle"]
    if direction and angle:
        raise context.refuse(angle, "Both `direction` and `angle` are given. Keep one.")
    if direction:
        return ANGLES[direction.text]
    if not angle:
        if node["law"].text in BEARINGS:
            return ZERO
        fix = f"Give `direction: x` or `y`, or an `angle`; or use a law that acts both ways: {', '.join(BEARINGS)}."
        raise context.refuse(node, f"In plan, this law acts along one line. {fix}")
    if _may_be_degrees(scope, angle):
        raise context.refuse(angle, "An angle needs its unit. Write it, or its parameter, as 30 deg or 0.52 rad.")
    return scope.expr(angle, PURE)


def _may_be_degrees(scope: Scope, angle: Node) -> bool:
    """Whether nothing shows that it is in radians, as which it would be read."""
    value = scope.context.value(angle)
    known = scope.constant(value.expr)
    if value.unit or known == 0 or re.search(r"\bpi\b", angle.text):
        return False
    if not value.expr.names or abs(known or 0) > 2 * math.pi:
        return True
    return all(scope.dimensions.get(name, PURE) is None for name in value.expr.names)


def _torsion(scope: Scope, node: Node, nodes: list[str]) -> ReadDevice:
    scope.context.spec(node, TorsionSpec)
    stiffness = scope.expr(node["k"], MOMENT)
    dashpot = scope.expr(node["c"], MOMENT * DURATION) if node["c"] else ZERO
    element = Element(*read_ends(scope, node, nodes), "linear", {"k": stiffness}, dashpot)
    return ReadDevice(element, names_of([stiffness, dashpot]), dashpot != ZERO)
