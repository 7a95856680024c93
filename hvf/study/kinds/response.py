"""What a `matrices` model needs in order to respond: excitation, damping, elements and outputs."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hvf.arrays import Array
from hvf.errors import clip
from hvf.language.expressions import ZERO, Expr
from hvf.language.syntax import probe
from hvf.language.units import FORCE, Dimension
from hvf.models.matrices.dynamics import Damping, Dynamics
from hvf.models.matrices.pencil import MOST_MODES
from hvf.models.structure.local import RATE
from hvf.models.structure.members import Member
from hvf.models.structure.vectors import GROUND, MOTIONS, Vector
from hvf.study.conditioning import frequency
from hvf.study.context import Context
from hvf.study.kinds import Output
from hvf.study.kinds.devices import ReadDevice, read_device
from hvf.study.kinds.ground import read_ground
from hvf.study.kinds.harmonic import damping_ratio, loss_factor, modal_ratios
from hvf.study.kinds.structure import PROBE_DIMENSIONS, explain_probe
from hvf.study.nodes import Node
from hvf.study.records import each
from hvf.study.scope import Scope, names_of
from hvf.study.signals import read_samples
from hvf.study.specs import Count, ListSpec, Nested, Quantity, Spec, key

_READING = re.compile(rf"(?:{'|'.join(MOTIONS)})\((.*)\)")
MAX_ELEMENTS = 200


class InfluenceSpec(ListSpec):
    first: Count | None = key("the first DOF that moves with the ground", None)
    every: Count | None = key("the step to each next one: the DOFs of a node", None)


class ModalRayleighSpec(Spec):
    ratio: Quantity = key("the damping ratio, such as 3%")
    modes: Annotated[list[Annotated[Count, Field(le=MOST_MODES // 2)]], Field(min_length=1, max_length=2)] = key(
        f"two mode numbers up to {MOST_MODES // 2}, as [1, 2]", [1, 2]
    )


class ResponseSpec(Spec):
    ground_acceleration: Any = key("an expression of the inputs, or one for each named direction", None)
    influence: Any = key("the DOFs that move with the ground, or those for each named direction", None)
    loads: dict[str, Quantity] = key("a force for some DOFs, by number", {})
    elements: dict[str, Any] = key(
        f"up to {MAX_ELEMENTS} named elements, each with from, to and law", {}, max_length=MAX_ELEMENTS
    )
    modal_damping: Any = key("a damping ratio, or a list from the first mode up", None)
    rayleigh: Nested[ModalRayleighSpec] | None = key("ratio and modes", None)
    loss_factor: Quantity = key("hysteretic damping: twice the damping ratio", None)
    highest_frequency: Quantity = key("the frequency above which modes follow the load statically", None)
    outputs: dict[str, Quantity] = key("an expression for each output, by name", {})


def dof_number(context: Context, node: Node, text: str, used: Array) -> int:
    """The index from 0 of a DOF that the study numbers from 1. ``used`` marks those with mass or stiffness."""
    if not re.fullmatch("[1-9][0-9]{0,9}", text) or int(text) > len(used):
        raise context.refuse(node, f"'{clip(text)}' is not a DOF. Give a whole number from 1 to {len(used):,}.")
    if not used[int(text) - 1]:
        raise context.refuse(node, f"DOF {text} has neither mass nor stiffness. Check the numbering, which is from 1.")
    return int(text) - 1


@dataclass(frozen=True, eq=False)
class ReadResponse:
    """``names`` are the parameters and inputs that drive it. It is ``damped`` if anything in it may lose energy."""

    dynamics: Dynamics
    influences: tuple[Array, ...]
    outputs: dict[str, Output]
    names: frozenset[str]
    damped: bool


def read_response(scope: Scope, node: Node, massive: Array, used: Array, factors: tuple[Expr, ...]) -> ReadResponse:
    """``massive`` and ``used`` mark the DOFs with mass, and with mass or stiffness. ``factors`` are of `damping`."""
    context = scope.context
    grounds, influences = _grounds(scope, node, massive)
    loads = {
        dof_number(context, part, name, used): scope.expr(part, FORCE, scope.timely)
        for name, part in node["loads"].entries.items()
    }
    devices: dict[str, ReadDevice] = each(node["elements"].entries, lambda _, part: _element(scope, part, used))
    members = [
        Member(name, read.device, (Vector.between(read.device.start, read.device.end),))
        for name, read in sorted(devices.items())
    ]
    watched = _named_dofs(context, node["outputs"], used)
    watched |= {int(dof) - 1 for member in members for dof in member.axes[0].dofs if dof != GROUND}
    readings = _readings(watched, members)
    measured = {n: scope.measure(p, scope.timely | readings, explain_probe) for n, p in node["outputs"].entries.items()}
    cutoff = frequency(context, node["highest_frequency"]) if node["highest_frequency"] else None
    if cutoff is not None and cutoff <= 0:
        raise context.refuse(node["highest_frequency"], "This must be above 0. Check its value.")
    damping = _damping(scope, node, int(massive.sum()), factors)
    dynamics = Dynamics(
        outputs={name: expr for name, (expr, _) in measured.items()},
        watched={dof: tuple(float(r[dof]) for r in influences) for dof in sorted(watched)},
        grounds=grounds,
        loads=dict(sorted(loads.items())),
        damping=damping,
        cutoff=cutoff,
        members=tuple(members),
    )
    outputs = {name: Output(dimension, expr.names - set(readings)) for name, (expr, dimension) in measured.items()}
    names = names_of([*grounds, *loads.values(), *damping.ratios, damping.loss_factor, *factors])
    names = names.union(*(read.names for read in devices.values()))
    stated = any(node[name] for name in ("modal_damping", "rayleigh", "damping", "loss_factor"))
    return ReadResponse(dynamics, influences, outputs, names, stated or any(map(_dissipates, members)))


def _dissipates(member: Member) -> bool:
    response = member.responses({})[0]
    return bool(response.states) or RATE in response.force.names


def _element(scope: Scope, node: Node, used: Array) -> ReadDevice:
    for end in (node["from"], node["to"]):
        if end and end.text != GROUND:
            dof_number(scope.context, end, end.text, used)
    return read_device(scope, node, [node["from"].text, node["to"].text])


def _named_dofs(context: Context, outputs: Node, used: Array) -> set[int]:
    dofs = set()
    for part in outputs.entries.values():
        for name in sorted(context.value(part).expr.names):
            reading = _READING.fullmatch(name)
            if reading:
                dofs.add(dof_number(context, part, reading[1], used))
    return dofs


def _readings(dofs: set[int], members: list[Member]) -> dict[str, Dimension | None]:
    readings: dict[str, Dimension | None] = {}
    for dof in dofs:
        readings |= {probe(kind, str(dof + 1)): dimension for kind, dimension in PROBE_DIMENSIONS.items()}
    for member in members:
        readings[probe("force", member.name)] = FORCE
        readings |= dict.fromkeys(member.probes)
    return readings


def _grounds(scope: Scope, node: Node, massive: Array) -> tuple[tuple[Expr, ...], tuple[Array, ...]]:
    context, ground, influence = scope.context, node["ground_acceleration"], node["influence"]
    if bool(ground) != bool(influence):
        fix = "Say which DOFs move with the ground: `influence: all`, a list of them, or {first: 1, every: 3}."
        raise context.refuse(ground or influence, f"`ground_acceleration` and `influence` go together. {fix}")
    if not ground:
        return (), ()
    if not ground.entries:
        return (read_ground(scope, ground),), (_influence(context, influence, massive),)
    if set(ground.entries) != set(influence.entries):
        raise context.refuse(influence, f"Give one for each direction: {', '.join(ground.entries)}.")
    directions = sorted(ground.entries)
    grounds = tuple(read_ground(scope, ground[name]) for name in directions)
    return grounds, tuple(_influence(context, influence[name], massive) for name in directions)


def _influence(context: Context, node: Node, massive: Array) -> Array:
    vector = np.zeros(len(massive))
    if node.text == "all":
        vector[:] = 1
    elif node.entries:
        vector = _patterned_influence(context, node, len(massive))
    else:
        vector = _listed_influence(context, node, len(massive))
    if not vector[massive].any():
        raise context.refuse(node, "None of these DOFs has mass, so the ground would move nothing. Check them.")
    return vector


def _listed_influence(context: Context, node: Node, size: int) -> Array:
    """From the numbers of DOFs. A textbook's vector of ones would list the first alone."""
    vector, every_dof = np.zeros(size), np.ones(size)
    for item in list(node) or [node]:
        dof = dof_number(context, item, item.text, every_dof)
        if vector[dof]:
            fix = "List the numbers of the DOFs that move; or, for a value at each DOF, write {values: [...]}."
            raise context.refuse(item, f"DOF {item.text} is listed twice. {fix}")
        vector[dof] = 1
    return vector


def _patterned_influence(context: Context, node: Node, size: int) -> Array:
    """From `first` and `every`, or from a value for each DOF."""
    spec = context.spec(node, InfluenceSpec)
    if spec.first or spec.every:
        if not (spec.first and spec.every) or len(node.entries) > 2:
            raise context.refuse(node, "Give `first` and `every` together, and nothing else.")
        vector = np.zeros(size)
        vector[spec.first - 1 :: spec.every] = 1
        return vector
    values = read_samples(context, node).values
    if len(values) != size or np.isnan(values).any():
        message = f"There are {np.isfinite(values).sum():,} values here. Give one for each of the {size:,} DOFs."
        raise context.refuse(node, message)
    return values


def _damping(scope: Scope, node: Node, modes: int, factors: tuple[Expr, ...]) -> Damping:
    context, rayleigh = scope.context, node["rayleigh"]
    loss = loss_factor(scope, node["loss_factor"]) if node["loss_factor"] else ZERO
    ratios = modal_ratios(scope, node)
    if not rayleigh:
        return Damping(ratios or (ZERO,), None, factors, loss)
    numbers = context.spec(rayleigh, ModalRayleighSpec).modes if rayleigh["modes"] or modes > 1 else [1]
    if max(numbers) > modes:
        raise context.refuse(rayleigh["modes"], f"The model has only {modes} mode(s). Lower `modes`.")
    return Damping((damping_ratio(scope, rayleigh["ratio"]),), (numbers[0], numbers[-1]), factors, loss)
