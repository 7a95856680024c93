"""Priors that are the posterior of an earlier study: `{posterior: device.yaml}`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.errors import clip, suggest
from hvf.inference.carried import Carried, Joint, Reshaped, fit_marginal
from hvf.inference.priors import Parameter
from hvf.inference.sample import effective_size
from hvf.language.expressions import ONE
from hvf.language.units import Unit, Value, parse_unit
from hvf.results.wording import listed
from hvf.study.context import Context, Refused, typed_path
from hvf.study.earlier import SAMPLES, VERDICT, Earlier, open_earlier, result_folder
from hvf.study.nodes import Node
from hvf.study.priors import StatedPrior
from hvf.study.specs import PosteriorSpec

POSTERIOR = "posterior"
LEAST_EFFECTIVE_SIZE = 50
MOST_EXCESS = 0.03
"""The most by which a smooth marginal may miss the sample's distribution function, beyond sampling error."""
NOTABLY_WIDER, FAR_WIDER = 1.25, 3.0
"""A curved tie is carried over as a straight and wider one. The first is warned of, and the second refused."""


@dataclass(frozen=True, eq=False)
class _Wanted:
    """The parameter ``name`` here is the ``parameter`` of a class of an earlier study."""

    name: str
    node: Node
    earlier: Earlier
    class_name: str
    parameter: Parameter


def read_carried(context: Context, nodes: Mapping[str, Node]) -> dict[str, StatedPrior]:
    """Those of the parameters that have such a prior, and no fault. Those from one posterior keep its correlations."""
    by_posterior: dict[tuple[Earlier, str], list[_Wanted]] = {}
    for name, node in nodes.items():
        if POSTERIOR in node.entries:
            with suppress(Refused):
                wanted = _wanted(context, name, node)
                by_posterior.setdefault((wanted.earlier, wanted.class_name), []).append(wanted)
    context.together.add(frozenset(earlier for earlier, _ in by_posterior))
    found: dict[str, StatedPrior] = {}
    for (earlier, class_name), group in by_posterior.items():
        key = POSTERIOR, earlier, class_name, *((each.name, each.parameter.name) for each in group)
        with suppress(Refused):
            _check_one_class(context, group, [name for other, name in by_posterior if other is earlier])
            if key not in context.cache:
                context.cache[key] = _joint(context, group)
            for index, each in enumerate(group):
                found[each.name] = StatedPrior.of(each.name, Carried(context.cache[key], index), _unit(context, each))
    return found


def _wanted(context: Context, name: str, prior: Node) -> _Wanted:
    for key, other in prior.entries.items():
        if key != POSTERIOR and other:
            fix = "For records that scatter, carry over the mean and the scatter, and name those in a prior."
            raise context.refuse(
                other, f"`{key}` cannot stand beside `posterior`. {fix if key == 'per_record' else 'Remove one.'}"
            )
    node = prior[POSTERIOR]
    if not node.is_scalar:
        context.spec(node, PosteriorSpec)
    earlier = _earlier(context, node if node.is_scalar else node["of"])
    class_name = _class(context, node, earlier)
    with earlier.study.space.checked():
        point = earlier.study.space.find(class_name)
        assert point is not None
        parameters = {each.name: each for each in earlier.study.space.build(point).problem.prior.parameters}
    source = node["parameter"].text or name
    if source not in parameters:
        cause = f"Class '{class_name}' of {earlier.name} has no uncertain parameter '{clip(source)}'."
        fix = f"{suggest(source, parameters, 'parameters')} Name one as `parameter`."
        if source in (earlier.result.classes[class_name].derived or {}):
            fix = "It is derived there: carry over those that it is made of, and repeat its expression here."
        raise context.refuse(node["parameter"] or node, f"{cause} {fix}")
    return _Wanted(name, node, earlier, class_name, parameters[source])


def _earlier(context: Context, node: Node) -> Earlier:
    if not node:
        raise context.refuse(node, "Give an earlier study or its result folder, as in {posterior: device.yaml}.")
    path = context.folder / typed_path(node.text)
    if not os.path.isdir(path):
        path = context.find(node, context.folder, node.text)
    folder = result_folder(path.resolve())
    with context.about_file(node):
        earlier = context.once(open_earlier, folder)
    context.earlier.setdefault(earlier, node)
    context.rest_on(node, folder / SAMPLES, folder / VERDICT)
    return earlier


def _class(context: Context, node: Node, earlier: Earlier) -> str:
    validated, named = earlier.result.validated or [], node["class"].text
    if not validated:
        raise context.refuse(node, f"{earlier.name} validated no class, so it has no posterior to build on.")
    if not named and len(validated) > 1:
        cause = f"{earlier.name} validated {listed(validated)}."
        raise context.refuse(node, f"{cause} Say which is meant, as in {{of: {earlier.name}, class: {validated[0]}}}.")
    if named and named not in validated:
        cause = f"{earlier.name} did not validate a class '{clip(named)}'."
        raise context.refuse(node["class"], f"{cause} Name one that it did: {listed(validated)}.")
    return named or validated[0]


def _check_one_class(context: Context, group: list[_Wanted], classes: list[str]) -> None:
    if group[0].class_name != classes[0]:
        cause = f"'{classes[0]}' and '{group[0].class_name}' are rival accounts of the data of {group[0].earlier.name}."
        raise context.refuse(group[0].node, f"{cause} Take one of them in each class here.")


def _unit(context: Context, wanted: _Wanted) -> Unit | None:
    """The checks of units then see this prior as a quantity in that unit."""
    unit = parse_unit(wanted.parameter.shown_unit) if wanted.parameter.shown_unit else None
    context.stand_ins[wanted.node] = Value(ONE, unit)
    if unit:
        context.units[wanted.node] = unit
    return unit


def _joint(context: Context, group: list[_Wanted]) -> Joint:
    earlier, class_name, node = group[0].earlier, group[0].class_name, group[0].node
    _check_each_once(context, group)
    values, weights = earlier.sample(class_name)
    columns = list(earlier.result.classes[class_name].sampled)
    values = values[:, [columns.index(each.parameter.name) for each in group]]
    remarks = {each.code for each in earlier.result.warnings if each.class_name == class_name}
    if "evidence_unreliable" in remarks or effective_size(weights) < LEAST_EFFECTIVE_SIZE:
        cause = f"The posterior of {earlier.name} is too rough to build on."
        raise context.refuse(node, f"{cause} Run it with `method: auto` and a larger `budget`, or none.")
    marginals = tuple(_marginal(context, each, column, weights) for each, column in zip(group, values.T, strict=True))
    joint = Joint.of(tuple(each.name for each in group), marginals, values, weights)
    widenings = joint.widenings(values, weights)
    worst, times = group[int(np.argmax(widenings))], float(widenings.max())
    tie = f"In {earlier.name}, '{worst.parameter.name}' is tied to the others along a curve."
    cause = f"{tie} As a prior that tie would be straight, and {times:.2g} times as wide."
    fix = "To keep it, define the parameters there so that the data fix each, or fit both studies' records in one."
    if times > FAR_WIDER:
        raise context.refuse(worst.node, f"{cause} {fix}")
    if times > NOTABLY_WIDER:
        context.warn(worst.node, "posterior_widened", f"{cause} {fix}")
    return joint


def _check_each_once(context: Context, group: list[_Wanted]) -> None:
    first: dict[str, str] = {}
    for each in group:
        other = first.setdefault(each.parameter.name, each.name)
        if other != each.name:
            cause = f"'{other}' is already the '{each.parameter.name}' of {each.earlier.name}."
            fix = f"Write `{each.name}: {other}`; or, if they differ, give this a prior whose mean is {other}."
            raise context.refuse(each.node, f"{cause} {fix}")


def _marginal(context: Context, wanted: _Wanted, values: Array, weights: Array) -> Reshaped:
    fit = fit_marginal(values, weights, wanted.parameter.distribution.support)
    if fit.excess > MOST_EXCESS:
        cause = f"In {wanted.earlier.name}, the posterior of '{wanted.parameter.name}' has several peaks, or a shape"
        fix = "Narrow its prior there to one peak, or fit both studies' records in one."
        raise context.refuse(wanted.node, f"{cause} that no smooth prior with one peak can follow. {fix}")
    return fit.marginal
