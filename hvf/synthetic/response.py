"""One class's response on one record of a study, whose measured outputs need not exist yet.

The study is read twice with stand-in outputs: first to find the response, and then with that response in place, so
that a noise such as `20% rms` is a share of the noise-free signal.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hvf.arrays import Array
from hvf.errors import Fault, InputError, suggest
from hvf.observations.channel import Channel
from hvf.problem import Experiment, ModelClass, Problem
from hvf.stages.step import finest_level
from hvf.study import Study, read_study
from hvf.study.context import Context, Refused
from hvf.study.loader import load_tree
from hvf.study.nodes import Faults, Node, keys_of
from hvf.study.noise import read_noise
from hvf.study.records import OUTPUTS_ONLY, read_test
from hvf.study.scope import Scope
from hvf.study.signals import with_defaults
from hvf.study.specs import SharedSignalSpec
from hvf.synthetic.noise import draw_errors
from hvf.units import PURE, Unit, parse_unit

MAX_SAMPLES = 2_000_000
ACCURACY = 1e-6


@dataclass(frozen=True)
class Request:
    """``values`` are as typed. ``ground`` is a generated input: its name, its step, and its values in m/s²."""

    class_name: str | None = None
    record: str | None = None
    values: Mapping[str, str] = field(default_factory=dict)
    noise: str | None = None
    dt: float | None = None
    duration: float | None = None
    ground: tuple[str, float, Array] | None = None


@dataclass(frozen=True, eq=False)
class Simulated:
    """``columns`` has, under the name that the study will look for, each column in the study's unit for it."""

    class_name: str
    parameters: dict[str, float]
    columns: dict[str, Array]


def refusal(option: str, message: str) -> InputError:
    return InputError(Fault(message, option))


def pick(option: str, name: str | None, known: Sequence[str], nouns: str) -> str:
    if name is None and len(known) == 1:
        return known[0]
    if name is None or name not in known:
        cause = f"The study has several {nouns}, so name one." if name is None else f"There is no '{name}'."
        raise refusal(option, f"{cause} {suggest(name or '', known, nouns)}")
    return name


def simulate(path: Path, overrides: Sequence[str], request: Request, rng: np.random.Generator) -> Simulated:
    context = Context(path.parent, Faults())
    root = load_tree(path, overrides, context.faults)
    records = root["data"].entries
    name = pick("--record", request.record, list(records), "records")
    if not records[name]["outputs"].entries:
        raise InputError(records[name].fault("There is nothing to simulate here. Name the record's `outputs`."))
    drafts = {}
    for label, node in records.items():
        with suppress(Refused):
            drafts[label] = _Draft(context, label, node, request) if node["outputs"].entries else None
    context.faults.raise_any()

    def read(outputs: Mapping[str, Array]) -> Study:
        data = {n: d.with_outputs(outputs if n == name else {}) if (d := drafts[n]) else r for n, r in records.items()}
        return read_study(root.holding(root.entries | {"data": root["data"].holding(data)}), context, path)

    classes = {each.name: each for each in read({}).classes}
    chosen = pick("--class", request.class_name, list(classes), "classes")
    values = _values(context, classes[chosen], request.values)
    outputs = _response(_experiment(classes[chosen], name), values)
    if request.noise != "0":
        channels = _experiment(next(each for each in read(outputs).classes if each.name == chosen), name).channels
        for channel in _with_sigma(context, channels, request.noise) if request.noise else channels:
            parts = [channel.name] if channel.name in outputs else channel.name.split("+")
            for part, errors in zip(parts, np.split(draw_errors(channel, values, rng), len(parts)), strict=True):
                outputs[part] = outputs[part] + errors
    draft = drafts[name]
    assert draft is not None
    return Simulated(chosen, {n: float(v[0]) for n, v in values.items()}, draft.columns(outputs, classes[chosen]))


def _node(value: Any, file: str) -> Node:
    if isinstance(value, dict):
        return Node({key: _node(part, file) for key, part in value.items()}, file)
    if isinstance(value, np.ndarray):
        return Node([Node(number, file) for number in value.tolist()], file)
    return Node(value, file, text=str(value))


def _with_sigma(context: Context, channels: Sequence[Channel], sigma: str) -> list[Channel]:
    """White Gaussian noise of this scale in place of the study's."""
    node, scope = _node({"sigma": sigma}, "--noise"), Scope(context, {}, {}, {})
    with suppress(Refused):
        channels = [replace(channel, noise=read_noise(scope, node, channel)) for channel in channels]
    context.faults.raise_any()
    return list(channels)


class _Draft:
    """A record with its real inputs, and the times at which its outputs are to be made."""

    def __init__(self, context: Context, name: str, node: Node, request: Request) -> None:
        self.node = node
        shared = {key: node[key] for key in keys_of(SharedSignalSpec) if node[key] and key not in OUTPUTS_ONLY}
        self.inputs = {label: with_defaults(context, part, shared) for label, part in node["inputs"].entries.items()}
        if request.ground:
            label, dt, values = request.ground
            self.inputs[label] = _node({"values": values, "dt": dt, "unit": "m/s^2"}, "--kanai-tajimi")
        self.timed = True
        if request.dt is None and not request.ground and (times := self._measured_times(context, name)):
            self.time = np.unique(np.concatenate(times))
        elif self.inputs:
            driven = node.holding({"use": _node("predict", node.file), "inputs": node["inputs"].holding(self.inputs)})
            record = read_test(context, name, driven).record
            end = min(signal.time[-1] for signal in record.inputs.values())
            finest = max((signal.time for signal in record.inputs.values()), key=len)
            if request.duration and record.start + request.duration > end * (1 + 1e-9):
                raise refusal("--duration", f"The inputs last only {end - record.start:g} s. Give a shorter one.")
            end = record.start + request.duration if request.duration else end
            self.timed = record.timed
            self.time = (
                grid(record.start, end, request.dt)
                if request.dt
                else finest[(finest >= record.start) & (finest <= end)]
            )
        elif request.dt and request.duration:
            self.time = grid(0.0, request.duration, request.dt)
        else:
            raise refusal("--dt", f"Record '{name}' has no samples to follow. Give --dt and --duration.")

    def _measured_times(self, context: Context, name: str) -> list[Array]:
        with suppress(Refused):
            record = read_test(Context(context.folder, Faults()), name, self.node).record
            self.timed = record.timed
            return list(record.times.values())
        return []

    def with_outputs(self, outputs: Mapping[str, Array]) -> Node:
        stand_in = 1.0 + np.arange(len(self.time)) % 2
        time = {"time": _node(self.time, self.node.file)} if self.timed else {}
        signals = {
            name: part.holding(time | {"values": _node(outputs.get(name, stand_in), part.file)})
            for name, part in self.node["outputs"].entries.items()
        }
        sides = {"inputs": self.node["inputs"].holding(self.inputs), "outputs": self.node["outputs"].holding(signals)}
        return self.node.holding(sides | {"parameters": self.node["parameters"]})

    def columns(self, outputs: Mapping[str, Array], model_class: ModelClass) -> dict[str, Array]:
        signals = self.node["outputs"].entries
        time = next(iter(signals.values()))["time"] or self.node["time"]
        columns = {time.text if isinstance(time.value, str) else "t": self.time} if self.timed else {}
        for name, part in signals.items():
            dimension, unit = model_class.outputs.get(name), Unit("", 1.0, PURE)
            with suppress(ValueError):
                unit = parse_unit(part["unit"].text or (str(dimension) if dimension else ""))
            label = part["column"].text if isinstance(part["column"].value, str) else name
            columns[f"{label} ({unit.text})" if unit.text not in ("", "1") and "(" not in label else label] = (
                outputs[name] / unit.factor
            )
        return columns


def grid(start: float, end: float, dt: float) -> Array:
    if (count := int((end - start) / dt * (1 + 1e-9)) + 1) > MAX_SAMPLES:
        raise refusal("--dt", f"That is {count:,} samples, and the limit is {MAX_SAMPLES:,}. Give a longer step.")
    return start + np.arange(count) * dt


def _experiment(model_class: ModelClass, record: str) -> Experiment:
    return next(e for e in model_class.problem.experiments if e.record.name == record)


def _values(context: Context, model_class: ModelClass, typed: Mapping[str, str]) -> dict[str, Array]:
    """A parameter that is not chosen takes its prior's median."""
    prior = model_class.problem.prior
    values = prior.transform(np.zeros((1, len(prior))))
    for name, text in typed.items():
        node = Node(text, "--value", None, name, text)
        meant = [known for known in prior.names if name in (known, known.partition("[")[0])]
        if not meant:
            mend = (
                "Change it with --set." if name in model_class.dimensions else suggest(name, prior.names, "parameters")
            )
            context.faults.add(node, f"'{name}' is not an uncertain parameter of this class. {mend}")
        with suppress(Refused):
            number = context.constant(node, model_class.dimensions.get(name.partition("[")[0]))[0]
            values |= dict.fromkeys(meant, np.array([number]))
    context.faults.raise_any()
    return values


def _response(experiment: Experiment, values: Mapping[str, Array]) -> dict[str, Array]:
    """The step is halved until that changes nothing in the first six digits, or until the cap."""
    before: dict[str, Array] = {}
    with np.errstate(all="ignore"):
        for level in range(finest_level(Problem(experiment.prior, (experiment,)), 7, 1 << 20) + 1):
            prediction = experiment.simulator.run(values, 1, level)
            outputs = {name: np.array(prediction.outputs[name][0]) for name in experiment.record.times}
            if before and all(np.std(outputs[n] - before[n]) <= ACCURACY * np.std(outputs[n]) for n in outputs):
                break
            before = outputs
    if not all(np.isfinite(output).all() for output in outputs.values()):
        said = " ".join(prediction.complaints.values())
        raise refusal("--value", f"With these values the model gives no finite response. Check them. {said}".strip())
    return outputs
