"""What `structure` and `matrices` share in reading their damping, and in checking a record of FRFs or spectra."""

from collections.abc import Collection, Iterable, Mapping

from hvf.errors import clip
from hvf.language.expressions import Expr, symbol
from hvf.language.units import PURE, Dimension
from hvf.models.records import ModesRecord, SeriesRecord
from hvf.models.spectra import DensityRecord
from hvf.models.structure.element import Element
from hvf.models.structure.members import Member
from hvf.models.structure.series import Series
from hvf.study.kinds import Output
from hvf.study.nodes import Node
from hvf.study.records import Test
from hvf.study.records.frf import FrfTest
from hvf.study.scope import Scope


def damping_ratio(scope: Scope, node: Node) -> Expr:
    ratio = scope.expr(node, PURE)
    if not 0 <= (scope.constant(ratio) or 0) < 1:
        scope.context.faults.add(node, "A damping ratio lies from 0 to under 1. For 3% write 3% or 0.03.")
    return ratio


def modal_ratios(scope: Scope, model: Node) -> tuple[Expr, ...]:
    """Empty if there is no `modal_damping`."""
    node = model["modal_damping"]
    if node and model["rayleigh"]:
        raise scope.context.refuse(model["rayleigh"], "Both `modal_damping` and `rayleigh` are given. Keep one.")
    return tuple(damping_ratio(scope, item) for item in list(node) or [node]) if node else ()


def loss_factor(scope: Scope, node: Node) -> Expr:
    factor = scope.expr(node, PURE)
    if not 0 <= (scope.constant(factor) or 0) < 2:
        fix = "It is twice the damping ratio: for 4% write 4% or 0.04."
        scope.context.faults.add(node, f"A loss factor lies from 0 to under 2. {fix}")
    return factor


def check_response(
    scope: Scope,
    model: Node,
    test: Test,
    outputs: Mapping[str, Output],
    causes: Iterable[tuple[Expr, Dimension | None]],
    members: Collection[Member],
) -> None:
    """``causes`` are the loads, ground accelerations and imposed motions, each with its dimension."""
    faults = scope.context.faults
    if isinstance(test.record, SeriesRecord) and model["loss_factor"]:
        cause = f"Hysteretic damping has no time history, which record '{test.record.name}' needs."
        faults.add(model["loss_factor"], f"{cause} Use `modal_damping` with half this value, or remove that record.")
    if isinstance(test.record, ModesRecord) and test.record.damped:
        _check_linear_dampers(scope, model, members)
        for member in (member for member in members if member.relaxes({})):
            cause = f"'{clip(member.name)}' damps through a state, so the model's modes have no damping ratios."
            faults.add(test.node["modes"]["damping"], f"{cause} Remove these, or give it a spring and a dashpot.")
    if not isinstance(test, FrfTest) and not isinstance(test.record, DensityRecord):
        return
    _check_linear_dampers(scope, model, members)
    for name in set(test.asked or outputs) & set(outputs):
        part = model["outputs"][name]
        if any(read.startswith("state(") for read in scope.names_in(part)):
            faults.add(part, "An element's state has no FRF or spectrum. Read a motion or a force.")
    if isinstance(test, FrfTest):
        _check_per(scope, test, outputs, list(causes))
    elif not test.node["spectrum"]["white"].entries:
        faults.add(test.node["spectrum"], "Say what shook the structure: give `white`, as {ag: level}.")


def _check_linear_dampers(scope: Scope, model: Node, members: Collection[Member]) -> None:
    """At rest a power of the velocity has no slope or an infinite one, and neither is what a test saw."""
    for member in members:
        parts = member.device.parts if isinstance(member.device, Series) else (member.device,)
        dampers = [part for part in parts if isinstance(part, Element) and part.law in ("viscous", "maxwell")]
        if any(scope.constant(damper.properties["alpha"]) != 1 for damper in dampers):
            cause = (
                f"The damping of '{clip(member.name)}' depends on the amplitude, so a linear analysis cannot tell it."
            )
            node = model["elements"][member.name] or model["storeys"]
            scope.context.faults.add(node, f"{cause} Give `alpha: 1`, or fit time histories.")


def _check_per(
    scope: Scope, test: FrfTest, outputs: Mapping[str, Output], causes: list[tuple[Expr, Dimension | None]]
) -> None:
    per = symbol(test.record.per)
    if not any(per.name in cause.names for cause, _ in causes):
        fix = "Name it in `loads`, or as the `ground_acceleration`."
        scope.context.faults.add(test.node["frf"]["per"], f"'{clip(per.name)}' does not move the structure. {fix}")
    dimension = next((dimension for cause, dimension in causes if cause in (per, -per)), None)
    if dimension is None:
        return
    for name, output in outputs.items():
        test.check_per(scope.context, name, output.dimension, dimension)
