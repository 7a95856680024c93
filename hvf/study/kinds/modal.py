"""`kind: modal`."""

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from hvf.errors import clip, suggest
from hvf.language.expressions import ONE, ZERO, Expr
from hvf.language.units import ACCELERATION, DURATION, FORCE, FREQUENCY, PURE
from hvf.models.modal import Modal
from hvf.models.modal.frf import FrfTerms
from hvf.models.modal.modes import Forces, Modes, Row
from hvf.study.context import Context
from hvf.study.kinds import Built, Output
from hvf.study.kinds.harmonic import loss_factor
from hvf.study.kinds.structure import PROBE_DIMENSIONS
from hvf.study.nodes import Node
from hvf.study.radians import in_hertz
from hvf.study.records import Test
from hvf.study.records.frf import FrfTest
from hvf.study.scope import Scope, names_of
from hvf.study.specs import Count, Nested, Pair, Quantity, Spec, key

MAX_MODES = 30


class ModeSpec(Spec):
    frequency: Quantity = key("the natural frequency, in Hz unless its unit is rad/s")
    damping: Quantity = key("the damping ratio, above 0 and under 1", None)
    participation: Any = key("the mode's factor in the output, or its shape: one for each output by name", 1)
    imaginary: Any = key("for FRFs, the participation's imaginary part, or one for each output by name", 0)
    coherence: list[Quantity] = key("its force's coherence with that of each earlier mode, from -1 to 1", [])
    phase: list[Quantity] = key("by how much its force leads that of each earlier mode, in rad", [])


class ResidualsSpec(Spec):
    lower: Any = key("one over the mass that the modes under the band add, or one for each output by name", 0)
    upper: Any = key("the flexibility that the modes over the band add, or one for each output by name", 0)


class ModalRayleighSpec(Spec):
    ratio: Quantity = key("the damping ratio, such as 3%")
    modes: Pair[Count] = key("the two modes that have it, as [1, 2]", [1, 2])


class ModalSpec(Spec):
    kind: Literal["modal"] = key("modal")
    modes: Annotated[list[Nested[ModeSpec]], Field(min_length=1, max_length=MAX_MODES)] | Literal["auto"] = key(
        f"auto, or a list of 1 to {MAX_MODES} modes, each {{frequency, damping, participation}}"
    )
    most: Annotated[Count, Field(le=MAX_MODES)] | None = key(
        f"with `modes: auto`, the most modes to look for, up to {MAX_MODES}", None
    )
    count: Count | None = key("how many of the listed modes this class has", None)
    intensity: Quantity = key("the white excitation's one-sided spectral density per Hz", 1)
    excitation: Literal["independent", "common"] = key(
        "independent, or common where one signal such as a ground motion drives all the modes", "independent"
    )
    modal_damping: Quantity = key("one damping ratio for all the modes, in place of their own", None)
    rayleigh: Nested[ModalRayleighSpec] | None = key("ratio and modes, in place of the modes' own damping", None)
    loss_factor: Any = key("hysteretic damping in place of the modes' own: one loss factor, or a list", None)
    residuals: Nested[ResidualsSpec] | None = key("for FRFs, lower and upper: the modes outside the band", None)
    delay: Quantity = key("for FRFs, by how long the outputs lag the input", 0)
    outputs: dict[str, str] = key(f"for each output, one of {', '.join(PROBE_DIMENSIONS)}", {})


SPEC = ModalSpec


def build(scope: Scope, node: Node) -> Built:
    context = scope.context
    spec = context.spec(node, ModalSpec)
    if not spec.outputs:
        raise context.refuse(node, "'outputs' is missing. Say what each measures, as {roof: relative_acceleration}.")
    if spec.most:
        raise context.refuse(node["most"], "This goes with `modes: auto`. For listed modes, give `count`.")
    if spec.count and spec.count > len(spec.modes):
        raise context.refuse(node["count"], f"Only {len(spec.modes)} modes are listed. List more, or lower `count`.")
    for part in node["outputs"].entries.values():
        if part.text not in PROBE_DIMENSIONS:
            fix = "Give absolute_acceleration if the ground shakes, and relative_acceleration if forces do."
            fix = fix if part.text == "acceleration" else suggest(part.text, PROBE_DIMENSIONS, "quantities")
            raise context.refuse(part, f"'{clip(part.text)}' will not do. {fix}")
    modes = list(node["modes"])[: spec.count]
    for mode in modes:
        context.spec(mode, ModeSpec)
    frequencies = tuple(_natural_frequency(scope, mode["frequency"]) for mode in modes)
    ratios = _ratios(scope, node, modes, frequencies)
    participations, imaginary, residuals = {}, {}, {}
    context.spec(node["residuals"], ResidualsSpec)
    for name in spec.outputs:
        participations[name] = tuple(_for_output(scope, mode["participation"], name, ONE) for mode in modes)
        imaginary[name] = tuple(_for_output(scope, mode["imaginary"], name, ZERO) for mode in modes)
        residuals[name] = tuple(_for_output(scope, node["residuals"][side], name, ZERO) for side in ("lower", "upper"))
    intensity = scope.positive(node["intensity"]) if node["intensity"] else ONE
    forces = _forces(scope, modes, intensity, spec.excitation == "common")
    delay = scope.expr(node["delay"], DURATION) if node["delay"] else ZERO
    listed = Modes(frequencies, ratios, participations, spec.outputs, hysteretic=bool(node["loss_factor"]))
    outputs = {
        name: Output(PROBE_DIMENSIONS[quantity], names_of([*participations[name], *imaginary[name], *residuals[name]]))
        for name, quantity in spec.outputs.items()
    }
    links = [expr for row in (*forces.coherences, *forces.phases) for expr in row]
    names = names_of([*frequencies, *ratios, intensity, delay, *links])
    model = Modal(listed, forces, FrfTerms(imaginary, residuals, delay))
    return Built(model, outputs, names, check=partial(_check_record, context, node, modes))


def _check_record(context: Context, model: Node, modes: list[Node], test: Test) -> None:
    faults = context.faults
    if isinstance(test, FrfTest):
        for name, quantity in model["outputs"].entries.items():
            unit = test.frfs[name].channel.unit if name in test.frfs else None
            per = PROBE_DIMENSIONS[quantity.text] / unit.dimension if unit else ACCELERATION
            if per != ACCELERATION and quantity.text == "absolute_acceleration":
                faults.add(quantity, "This is for a shaking ground. Under a force, give relative_acceleration.")
            elif per != ACCELERATION:
                test.check_per(context, name, PROBE_DIMENSIONS[quantity.text], FORCE)
        return
    for node in (model["loss_factor"], *(mode["imaginary"] for mode in modes)):
        if node:
            faults.add(node, f"This is for FRFs, and record '{test.record.name}' has none. Remove one of them.")


def _ratios(scope: Scope, model: Node, modes: list[Node], frequencies: Row) -> Row:
    """A law for the whole model takes the place of the modes' own, so that a class can name its law alone."""
    context, losses = scope.context, model["loss_factor"]
    laws = [law for law in ("modal_damping", "rayleigh", "loss_factor") if model[law]]
    if len(laws) > 1:
        raise context.refuse(model[laws[1]], f"Both `{laws[0]}` and `{laws[1]}` are given. Keep one.")
    if model["rayleigh"]:
        return _rayleigh(scope, model["rayleigh"], frequencies)
    if losses:
        factors = [losses] * len(modes) if losses.is_scalar else list(losses)
        if len(factors) < len(modes):
            raise context.refuse(losses, f"Give one loss factor, or a list with one for each of {len(modes)} modes.")
        return tuple(loss_factor(scope, factor) / 2 for factor in factors[: len(modes)])
    for mode in modes:
        if not (model["modal_damping"] or mode["damping"]):
            raise context.refuse(mode, "'damping' is missing. Give this mode's ratio, or the model a `modal_damping`.")
    return tuple(_ratio(scope, model["modal_damping"] or mode["damping"]) for mode in modes)


def _rayleigh(scope: Scope, node: Node, frequencies: Row) -> Row:
    spec = scope.context.spec(node, ModalRayleighSpec)
    if max(spec.modes) > len(frequencies):
        message = f"This class has no mode {max(spec.modes)}. Name two that it has, or one of them twice."
        raise scope.context.refuse(node["modes"] or node, message)
    ratio, (first, second) = _ratio(scope, node["ratio"]), (frequencies[k - 1] for k in spec.modes)
    return tuple(ratio * (first * second / each + each) / (first + second) for each in frequencies)


def _forces(scope: Scope, modes: list[Node], intensity: Expr, common: bool) -> Forces:
    coherences, phases = [], []
    for earlier, mode in enumerate(modes):
        sizes, angles = list(mode["coherence"]), list(mode["phase"])
        if sizes and common:
            raise scope.context.refuse(mode["coherence"], "A common excitation is wholly coherent. Remove one of them.")
        if len(sizes) > earlier:
            raise scope.context.refuse(
                mode["coherence"], f"Give at most {earlier}: one for each mode listed before it."
            )
        if len(angles) > len(sizes):
            raise scope.context.refuse(mode["phase"], "Each phase needs its `coherence`. Give as many of those.")
        coherences.append(tuple(_coherence(scope, size) for size in sizes))
        phases.append(tuple(scope.expr(angle) for angle in angles))
    return Forces(intensity, common, tuple(coherences), tuple(phases))


def _coherence(scope: Scope, node: Node) -> Expr:
    coherence = scope.expr(node, PURE)
    known = scope.constant(coherence)
    if known is not None and not -1 < known < 1:
        scope.context.faults.add(node, "A coherence lies between -1 and 1. For one force, give `excitation: common`.")
    return coherence


def _ratio(scope: Scope, node: Node) -> Expr:
    ratio = scope.expr(node, PURE)
    known = scope.constant(ratio)
    if known is not None and not 0 < known < 1:
        scope.context.faults.add(node, "A mode's damping ratio lies above 0 and under 1. For 3% write 3%.")
    return ratio


def _for_output(scope: Scope, node: Node, output: str, default: Expr) -> Expr:
    """One value for all outputs, or that output's own."""
    if node.entries and not node[output]:
        raise scope.context.refuse(node, f"The output '{clip(output)}' has no value here. Give it one.")
    return scope.expr(node[output] if node.entries else node) if node else default


def _natural_frequency(scope: Scope, node: Node) -> Expr:
    return in_hertz(scope, node, scope.positive(node, FREQUENCY))
