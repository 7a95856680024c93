"""A time history or a loading that could be recorded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array, Values
from hvf.errors import clip, suggest
from hvf.language.units import DURATION, PURE
from hvf.models.records import SeriesRecord
from hvf.study.candidates.base import Proposed, Setup, as_candidate, made_up, named, placeholder, read_sensors
from hvf.study.columns import numbers
from hvf.study.conditioning import Measured, measured_output
from hvf.study.context import Context
from hvf.study.nodes import Node
from hvf.study.noise import outputs_in
from hvf.study.records.base import Asked, Comparison, Test
from hvf.study.records.series import SeriesTest, read_series
from hvf.study.scope import Scope
from hvf.study.signals import Samples
from hvf.study.specs import MeasureSpec, RecordSpec
from hvf.study.timing import Span, in_window

MOST_AMPLITUDES, MOST_SAMPLES = 20, 200_000
OF_THE_RECORD = ("remove", "band", "every")


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesCandidate(Proposed, SeriesTest):
    """``keys`` has how each output would be recorded, and ``scaled`` the inputs that an amplitude multiplies."""

    keys: Mapping[str, Node]
    scaled: tuple[str, ...]

    has_history = True

    @property
    def inputs(self) -> list[str]:
        return list(self.record.inputs)

    @property
    def asked(self) -> Mapping[str, Asked]:
        return super().asked or {name: Asked(node) for name, node in self.offered.items()}

    def compared(self, scope: Scope, noise: Node) -> Comparison:
        if self.setup is None:
            stated = {name for key in noise.entries for name in (key, *outputs_in(key))}
            for name in sorted(set(self.offered) - stated):
                message = f"The output '{clip(name)}' has no noise model. Add one to `noise`, such as {{sigma: 1 mm}}."
                scope.context.faults.add(self.offered[name], message)
        outputs = {name: output for name, output in self.outputs.items() if name in self.in_use}
        return SeriesTest.compared(replace(self, outputs=outputs), scope, noise)

    def as_if_run(self, context: Context, others: Mapping[str, Test], setup: Setup, typical: Values) -> Test:
        inputs = dict(self.record.inputs)
        for name in self.scaled:
            inputs[name] = replace(inputs[name], values=setup.amplitude * inputs[name].values)
        outputs = {name: self._output(context, others, name, typical.get(name)) for name in self.offered}
        times = {name: output.time for name, output in outputs.items()}
        record = replace(self.record, use="holdout", inputs=inputs, times=times)
        return replace(self, record=record, outputs=outputs, setup=setup, typical=typical)

    def _output(self, context: Context, others: Mapping[str, Test], name: str, typical: Array | None) -> Measured:
        """The noise model is of the output as it was measured before, so its unit and its transform carry over."""
        node, time = self.keys[name], self.record.times[name]
        earlier = next((test.outputs[name] for test in others.values() if name in test.outputs), None)
        inherited = {"transform": earlier.node["transform"]} if earlier and earlier.node["transform"] else {}
        node = node.holding(inherited | node.entries | {"values": made_up(node)})
        unit = earlier.channel.unit if earlier else None
        samples = Samples(node, placeholder(len(time)), time, unit)
        end = min((signal.time[-1] for signal in self.record.inputs.values()), default=np.inf)
        inside = in_window(context, self.node["window"], time)
        output = measured_output(context, self.record.name, name, samples, time, inside, Span(self.record.start, end))
        return output if typical is None else replace(output, channel=replace(output.channel, measured=typical))


def series_candidate(context: Context, name: str, node: Node, spec: RecordSpec) -> Test:
    sensors = read_sensors(context, node, spec, named(context, node["measure"]))
    test = read_series(context, name, node, spec) if node["inputs"] else _undriven(context, name, node)
    of_the_record = {key: node[key] for key in OF_THE_RECORD if node[key]}
    keys, times = {}, {}
    for label, own in (sensors["sensors"] | sensors["could_add"]).items():
        if not own.is_scalar:
            context.spec(own, MeasureSpec)
        keys[label] = own.holding(of_the_record | own.entries)
        times[label] = _times(context, test.record, keys[label])
    amplitudes, scaled = _amplitudes(context, node["amplitudes"], list(test.record.inputs))
    return SeriesCandidate(
        **as_candidate(test, times=times), **sensors, amplitudes=amplitudes, keys=keys, scaled=scaled
    )


def _undriven(context: Context, name: str, node: Node) -> SeriesTest:
    """A free vibration, which has no input to say when it is sampled."""
    edges = [context.constant(edge, DURATION)[0] for edge in node["window"] if edge]
    if isinstance(node["time"].value, list):
        unit = context.unit(node["time_unit"]).factor if node["time_unit"] else 1.0
        time = np.unique(numbers(context, node["time"])) * unit
    elif node["dt"] and len(edges) == 2:
        time = _even_times(context, node["dt"], *edges)
    else:
        raise context.refuse(
            node, "Say when it would be sampled: give `inputs`, a list in `time`, or `dt` and `window`."
        )
    start = context.constant(node["start"], DURATION)[0] if node["start"] else 0.0
    if not len(time) or not np.isfinite(time).all() or time[0] < start:
        raise context.refuse(node, f"Give times from {start:g} s on, which is when the model starts.")
    return SeriesTest(node, SeriesRecord(name, "predict", {}, {"": time}, start), {}, {})


def _times(context: Context, record: SeriesRecord, keys: Node) -> Array:
    time = record.wanting([""]).times[""]
    timed_key = keys["dt"] or keys["band"]
    if timed_key and not record.timed:
        message = "This needs times, and the record has only rows. Give its inputs `time` or `dt`."
        raise context.refuse(timed_key, message)
    return _even_times(context, keys["dt"], time[0], time[-1]) if keys["dt"] else time


def _even_times(context: Context, dt: Node, first: float, last: float) -> Array:
    step = context.constant(dt, DURATION)[0]
    if not (step > 0 and 0 <= (last - first) / step < MOST_SAMPLES):
        raise context.refuse(dt, f"This must give from 1 to {MOST_SAMPLES:,} samples. Check it, and the window.")
    return np.minimum(first + step * np.arange(int((last - first) / step * (1 + 1e-9)) + 1), last)


def _amplitudes(context: Context, node: Node, inputs: list[str]) -> tuple[tuple[float, ...], tuple[str, ...]]:
    """The factors, and the inputs that they multiply."""
    if not node:
        return (), ()
    if len(node.entries) == 1:
        ((name, node),) = node.entries.items()
        if name not in inputs:
            raise context.refuse(node, f"This record has no input '{clip(name)}'. {suggest(name, inputs, 'inputs')}")
        inputs = [name]
    factors = sorted({context.constant(item, PURE)[0] for item in node})
    if not 1 <= len(factors) <= MOST_AMPLITUDES or factors[0] <= 0:
        fix = "such as [0.5, 1, 2]; or, for one input of several, {ag: [0.5, 1, 2]}"
        raise context.refuse(node, f"Give up to {MOST_AMPLITUDES} factors above 0, {fix}.")
    return tuple(factors), tuple(inputs)
