"""What the user asks to have predicted, checked against the study before anything is simulated."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.errors import Fault, InputError, clip, suggest
from hvf.language.expressions import evaluate
from hvf.language.units import PURE, Dimension, Unit, parse_value
from hvf.likelihood.observations.samples import SeriesChannel
from hvf.likelihood.problem import Experiment, ModelClass
from hvf.models.records import Record
from hvf.prediction.document import Side
from hvf.results.result import Shown
from hvf.study import Study

SIDES: dict[str, Side] = {"=": "size", ">": "above", "<": "below"}


@dataclass(frozen=True)
class Limit:
    """``side`` is "size" for |x| > value, or else "above" or "below". ``value`` is in SI units."""

    output: str
    side: Side
    value: float
    unit: Unit | None = None

    def passed(self, extremes: Array) -> Array:
        """For each row of lowest and highest values. A draw that could not be simulated counts as passing."""
        low, high = extremes.T
        if self.side == "below":
            return ~(low >= self.value)
        farthest = high if self.side == "above" else np.maximum(high, -low)
        return ~(farthest <= self.value)


@dataclass(frozen=True)
class Request:
    """What is left empty takes its default. ``draws`` is per class."""

    records: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()
    draws: int | None = None


def refusal(option: str, message: str) -> InputError:
    return InputError(Fault(message, key=option))


def pick(noun: str, name: str | None, known: Collection[str]) -> str:
    """The name that the option ``--noun`` gave. It may be left out where there is no choice."""
    if name is None and len(known) == 1:
        return next(iter(known))
    if name is None or name not in known:
        nouns = f"{noun}es" if noun.endswith("s") else f"{noun}s"
        cause = f"There is no {noun} '{clip(name)}'." if name else f"The study has several {nouns}, so name one."
        raise refusal(f"--{noun}", f"{cause} {suggest(name or '', known, nouns)}")
    return name


def parse_limit(text: str) -> Limit:
    parts = re.fullmatch(r"\s*(.+?)\s*(=|>=?|<=?)\s*([^<>=]+)", text, re.DOTALL)
    if not parts:
        raise refusal("--limit", f"Cannot read '{clip(text)}'. Write an output and a value, as in 'travel=300 mm'.")
    try:
        value = parse_value(parts[3])
    except ValueError as error:
        raise refusal("--limit", str(error)) from None
    if value.expr.names:
        raise refusal("--limit", f"'{clip(parts[3])}' is not a number or a quantity. Write it like 300 mm.")
    side = SIDES[parts[2][0]]
    number = float(evaluate(value.expr, {}))
    if side == "size" and number <= 0:
        fix = f"For one side only, write '{parts[1]}<{parts[3]}' or '{parts[1]}>{parts[3]}'."
        raise refusal("--limit", f"A limit with = is on the size, either way, so it must be above 0. {fix}")
    return Limit(parts[1], side, number, value.unit)


def experiments_of(model_class: ModelClass) -> dict[str, Experiment]:
    return {e.record.name: e for e in model_class.experiments}


def records_for(study: Study, request: Request) -> list[str]:
    """Those named; or else those marked `use: predict`; or else all that have outputs over time; or else all."""
    experiments = experiments_of(study.classes[0])
    if request.records:
        named = [pick("record", name, [*study.suites, *experiments]) for name in dict.fromkeys(request.records)]
        return [name for name in named if name not in study.suites]
    in_suites = {name for suite in study.suites.values() for name in suite.sizes}
    marked = [name for name, each in experiments.items() if each.record.use == "predict"]
    if marked:
        return [name for name in marked if name not in in_suites]
    return [name for name, each in experiments.items() if each.history] or list(experiments)


def suites_for(study: Study, request: Request) -> list[str]:
    return [name for name in study.suites if name in request.records or not request.records]


def offered(model_class: ModelClass, record: Record | None = None) -> list[str]:
    """The outputs that a class is known to give; on a record, only those for which it has the inputs."""
    experiments = model_class.experiments
    simulated = [name for each in experiments if each.history for name in each.history.times]
    names = list(dict.fromkeys(model_class.outputs or simulated))
    if record is None:
        return names
    lacking = {name for each in experiments for name in each.record.inputs} - set(record.inputs)
    undefined = {name for name, formula in model_class.model.formulas.items() if formula.names & lacking}
    return [name for name in names if name not in undefined]


def outputs_for(classes: Sequence[ModelClass], record: str, request: Request) -> list[str]:
    """Those named, or else all that every class gives; and those that have a limit."""
    limited = [limit.output for limit in request.limits]
    given = [offered(each, experiments_of(each)[record].record) for each in classes]
    for each, own in zip(classes, given, strict=True):
        if not each.outputs:
            continue  # only a run can tell what a solver gives
        for name in (*request.outputs, *limited):
            option = "--output" if name in request.outputs else "--limit"
            if name not in each.outputs:
                near = suggest(name, each.outputs, "outputs")
                fix = f"{near} To define one, give --output 'NAME=EXPRESSION'."
                raise refusal(option, f"Class '{each.name}' has no output '{clip(name)}'. {fix}")
            if name not in own:
                raise lacks_input(option, name, record)
    common = [name for name in given[0] if all(name in own for own in given)]
    outputs = list(dict.fromkeys([*(request.outputs or common), *limited]))
    if not outputs:
        raise refusal("--output", f"The classes share no output on record '{record}'. Define one as 'NAME=EXPRESSION'.")
    return outputs


def lacks_input(option: str, output: str, record: str) -> InputError:
    return refusal(option, f"'{output}' takes an input that record '{record}' lacks. Add it to its `inputs`.")


def in_si(model_class: ModelClass) -> bool:
    """A study whose signals state no unit may be in consistent units of its own, and is not labelled as SI."""
    experiments = experiments_of(model_class).values()
    outputs = [channel.unit for experiment in experiments for channel in experiment.channels]
    inputs = [signal.unit for experiment in experiments for signal in experiment.record.inputs.values()]
    return any(outputs + inputs)


def unit_of(model_class: ModelClass, output: str) -> Unit | None:
    """That of its measurements, or else the SI unit of its expression."""
    for experiment in experiments_of(model_class).values():
        for channel in experiment.channels:
            if channel.name == output and isinstance(channel, SeriesChannel) and channel.unit:
                return channel.unit
    dimension: Dimension | None = model_class.outputs.get(output) if in_si(model_class) else None
    return None if dimension is None else Unit("" if dimension == PURE else str(dimension), 1.0, dimension)


def shown(unit: Unit | None) -> Shown:
    return (unit.text, unit.factor) if unit else ("", 1.0)


def check(study: Study, request: Request) -> None:
    """All that can be told before the stages have run."""
    for name in request.classes:
        pick("class", name, [each.name for each in study.including([name]).classes])
    experiments = experiments_of(study.classes[0])
    records = records_for(study, request)
    records += [next(iter(study.suites[name].sizes)) for name in suites_for(study, request)]
    histories = [name for name in records if experiments[name].history]
    if not histories:
        return  # the curves of FRFs, spectra and modes have names and units of their own
    for name in (*request.outputs, *(limit.output for limit in request.limits)):
        if all(each.outputs and name not in each.outputs for each in study.classes):
            outputs_for(study.classes[:1], histories[0], request)
    for limit in request.limits:
        for each in study.classes:
            check_limit(limit, unit_of(each, limit.output))


def check_limit(limit: Limit, unit: Unit | None) -> None:
    """``unit`` is that of its output."""
    if unit and limit.unit and unit.dimension != limit.unit.dimension:
        cause = f"'{limit.output}' is {unit.dimension.described}"
        raise refusal("--limit", f"{cause}, but its limit is {limit.unit.dimension.described}. Check its unit.")
    if unit and limit.unit and {unit.angular, limit.unit.angular} == {True, False}:
        raise refusal("--limit", f"'{limit.output}' is in {unit.text}. Give its limit in that unit too.")
    if unit and unit.factor != 1 and not limit.unit and limit.value:
        cause = f"'{limit.output}' is measured in {unit.text}, so a bare {limit.value:g} could be read two ways."
        raise refusal("--limit", f"{cause} Give its unit.")
