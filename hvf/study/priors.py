"""Priors as the study states them."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hvf.inference.distributions import Dependent, Distribution, Gamma, LogNormal, LogUniform, Normal, Uniform
from hvf.inference.priors import Parameter
from hvf.language.expressions import ZERO, Expr
from hvf.language.syntax import NAME
from hvf.language.units import FREQUENCY, Unit
from hvf.likelihood.hierarchical import Family, Hierarchical
from hvf.study.context import Context, Refused
from hvf.study.nodes import Node
from hvf.study.specs import MomentsSpec, NormalSpec, PriorSpec, RangeSpec, Spec

MOST_IMPOSSIBLE = 0.01
"""The share of its parents' priors under which a hierarchical prior may be impossible. It is lost to the evidence."""

_PRIORS: dict[str, tuple[type[Spec], Family]] = {
    "normal": (NormalSpec, Family("normal", Normal, ("sd",))),
    "lognormal": (MomentsSpec, Family("lognormal", LogNormal, ("mean", "sd"))),
    "uniform": (RangeSpec, Family("uniform", Uniform, ())),
    "loguniform": (RangeSpec, Family("loguniform", LogUniform, ("low", "high"))),
    "gamma": (MomentsSpec, Family("gamma", Gamma, ("mean", "sd"))),
}


@dataclass(frozen=True)
class Number:
    """One of a prior's numbers, in terms of sampled parameters."""

    expr: Expr
    unit: Unit | None


@dataclass(frozen=True)
class StatedPrior:
    parameter: Parameter
    unit: Unit | None
    per_record: bool = False

    @staticmethod
    def of(name: str, prior: Distribution | Dependent, unit: Unit | None, per_record: bool = False) -> "StatedPrior":
        shown = (unit.si, unit.text, unit.factor) if unit else ()
        return StatedPrior(Parameter(name, prior, *shown), unit, per_record)


def read_prior(
    context: Context, name: str, node: Node, number: Callable[[Node], Number], sampled: Mapping[str, Parameter]
) -> StatedPrior:
    """``sampled`` has the uncertain parameters that its numbers may name."""
    before = context.faults.count
    per_record = context.spec(node, PriorSpec).per_record
    kinds = [kind for kind in _PRIORS if kind in node.entries]
    if len(kinds) != 1:
        if context.faults.count == before:
            context.faults.add(node, f"Give a value, or exactly one prior: {', '.join(_PRIORS)}, posterior.")
        raise Refused
    spec, family = _PRIORS[kinds[0]]
    given = node[kinds[0]]
    by_moments = kinds[0] == "uniform" and bool({"mean", "sd"} & set(given.entries))
    context.spec(given, MomentsSpec if by_moments else spec)
    read = {key: number(child) for key, child in given.entries.items() if child}
    unit = _shared_unit(context, given, read)
    numbers = {key: each.expr for key, each in read.items()}
    positive = ("sd",) if by_moments else family.positive
    _check_fixed(context, given, kinds[0], numbers, positive)
    if by_moments:
        half = math.sqrt(3) * numbers["sd"]
        numbers = {"low": numbers["mean"] - half, "high": numbers["mean"] + half}
    if all(expr.is_number for expr in numbers.values()):
        distribution = family.make(**{key: expr.value for key, expr in numbers.items()})
        return StatedPrior.of(name, distribution, unit, per_record)
    hierarchical = Hierarchical(family, tuple(numbers.items())).among(sampled)
    if hierarchical.impossible > MOST_IMPOSSIBLE:
        raise context.refuse(given, _why_impossible(hierarchical, positive, has_range={"low", "high"} <= set(read)))
    return StatedPrior.of(name, hierarchical, unit, per_record)


def _why_impossible(prior: Hierarchical, positive: tuple[str, ...], has_range: bool) -> str:
    rules = []
    if positive:
        rules.append(" and ".join(f"`{key}`" for key in positive) + " must be above 0")
    if has_range:
        rules.append("`low` must be under `high`")
    parents = " and ".join(f"'{parent}'" for parent in sorted(prior.parents))
    cause = f"Here {', and '.join(rules)}, which fails for {prior.impossible:.0%} of the values of {parents}."
    return f"{cause} Give them priors that rule those out, such as lognormal or with `low`."


def without_scatter(node: Node, number: Callable[[Node], Number]) -> Number | None:
    """The mean of a prior whose sd names a parameter that is 0 here, as an optional scatter is when it is left out."""
    for given in node.entries.values():
        sd = given["sd"]
        if given["mean"] and isinstance(sd.value, str) and re.fullmatch(NAME, sd.value) and number(sd).expr == ZERO:
            return number(given["mean"])
    return None


def _check_fixed(context: Context, given: Node, kind: str, numbers: dict[str, Expr], positive: tuple[str, ...]) -> None:
    fixed = {key: expr.value for key, expr in numbers.items() if expr.is_number}
    for key in positive:
        if key in fixed and fixed[key] <= 0:
            fix = "For a known value give a plain value." if key == "sd" else "It is the value itself, not its log."
            raise context.refuse(given[key], f"The {key} of a {kind} prior must be above 0. {fix}")
    if fixed.get("low", -math.inf) >= fixed.get("high", math.inf):
        raise context.refuse(given, "`low` must be under `high`. Swap them, or for a known value give a plain value.")


def _shared_unit(context: Context, given: Node, read: dict[str, Number]) -> Unit | None:
    stated = [each.unit for each in read.values() if each.unit]
    units = [unit for unit in stated if not unit.is_ratio]
    unit = next(iter(units or stated), None)
    for key, each in read.items():
        own = each.unit
        if own and own.text == "%" and key == "sd" and each.expr.is_number and (units or _is_no_share(read["mean"])):
            message = "The sd is in the parameter's own units, not a share of the mean. Give it so."
            raise context.refuse(given[key], message)
        context.check_dimension(given[key], own and own.dimension, unit and unit.dimension)
        if own and unit and unit.dimension == FREQUENCY and {own.angular, unit.angular} == {True, False}:
            raise context.refuse(given[key], "Hz and rad/s differ by 2π. Use one of them throughout this prior.")
        # A bare number beside 8 MN/m would be read as N/m, a million times less than was likely meant.
        is_bare = not isinstance(given[key].value, str) and each.expr.value != 0
        if is_bare and units and unit and unit.factor != 1:
            raise context.refuse(given[key], f"The other numbers here are in {unit.text}. Give this one its unit too.")
    return unit


def _is_no_share(mean: Number) -> bool:
    """Whether an sd in percent beside this mean was likely meant as a share of it."""
    return not mean.unit and (not mean.expr.is_number or abs(mean.expr.value) > 1)
