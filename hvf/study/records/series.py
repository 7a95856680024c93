"""A record of series: inputs and outputs over time, or row by row."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.errors import clip
from hvf.language.expressions import Expr
from hvf.language.units import DURATION
from hvf.likelihood.channel import Channel
from hvf.likelihood.observations import Observation
from hvf.likelihood.observations.samples import StackChannel
from hvf.likelihood.observations.series import Stack
from hvf.models.records import SeriesRecord, Signal
from hvf.study.clipping import check_not_clipped, with_clipping
from hvf.study.conditioning import Measured, measured_output
from hvf.study.context import Context
from hvf.study.inputs import input_signal
from hvf.study.nodes import Node, keys_of
from hvf.study.noise import outputs_in, read_noise
from hvf.study.records.base import Comparison, Test, each
from hvf.study.records.clocks import with_clock
from hvf.study.scope import Scope
from hvf.study.signals import Samples, read_samples, with_defaults
from hvf.study.specs import RecordSpec, SharedSignalSpec
from hvf.study.timing import Span, check_bare_times, in_window, is_uncertain, may_count_from_zero, read_clock

OUTPUTS_ONLY = ("band", "every", "delay", "clock_rate")
"""On a record these pass over its inputs: the structure felt them whole, and a model would be filtered twice."""
NEED_TIME = ("band", "derivative", "delay", "clock_rate", "time_unit")


@dataclass(frozen=True, eq=False)
class SeriesTest(Test):
    record: SeriesRecord

    key = "outputs"
    not_given = "This kind of model gives no time history. Give the record a `spectrum`, or use another kind."

    def check_driven(self, scope: Scope, names: frozenset[str], needs_time: Node | None) -> None:
        faults = scope.context.faults
        for name in sorted(names & set(scope.inputs) - set(self.record.inputs)):
            faults.add(self.node, f"The model takes the input '{name}', which this record lacks. Add it to `inputs`.")
        uses_time = "t" in names and "t" in scope.timely and "t" not in scope.inputs
        if not self.record.timed and (needs_time or uses_time):
            cause = f"The model runs in time ({needs_time.key if needs_time else 'its use of t'})"
            fix = _give_time(output.samples for output in self.outputs.values())
            faults.add(self.node, f"{cause}, but this record has only rows. {fix}")
        elif needs_time:
            self._check_start(scope.context)

    def compared(self, scope: Scope, noise: Node) -> Comparison:
        inputs = {
            name: replace(signal, delay=_uncertain_delay(scope, self.input_nodes[name]))
            for name, signal in self.record.inputs.items()
        }
        record = replace(self.record, inputs=inputs)
        if record.use == "predict":
            return Comparison(record)
        joined = {name: key for key in noise.entries for name in outputs_in(key)} | {key: key for key in noise.entries}
        keys = {name: joined.get(name, name) for name in self.outputs}
        groups = {key: [name] if key == name else outputs_in(key) for name, key in keys.items()}
        channels = each(groups, lambda key, group: self._channel(scope, noise, key, group))
        observations = tuple(self._observation(scope, group) for group in groups.values())
        return Comparison(record, observations, tuple(channels.values()))

    def _channel(self, scope: Scope, noise: Node, key: str, group: list[str]) -> Channel:
        if key not in noise.entries:
            message = f"The output '{clip(key)}' has no noise model. Add one to `noise`, such as {{sigma: 5% rms}}."
            raise scope.context.refuse(self.outputs[key].node, message)
        missing = set(group) - set(self.outputs)
        if missing:
            message = f"Record '{self.record.name}' lacks '{min(missing)}'. Joined outputs go together."
            raise scope.context.refuse(noise[key], message)
        outputs = [self.outputs[name] for name in group]
        if len(outputs) == 1:
            alone = outputs[0].channel
            unclipped = read_noise(scope, noise[key], alone)
            return replace(alone, noise=with_clipping(scope, noise[key], unclipped, outputs[0]))
        whole = StackChannel.of([output.channel for output in outputs])
        joint = read_noise(scope, noise[key], whole, len(group))
        _check_joint_unit(scope.context, noise[key]["covariance"]["unit"], outputs)
        for output in outputs:
            check_not_clipped(scope, noise[key], output)
        return replace(whole, noise=joint)

    def _observation(self, scope: Scope, group: list[str]) -> Observation:
        parts = [with_clock(scope, self.record.name, self.outputs[name]) for name in group]
        return parts[0] if len(parts) == 1 else Stack(tuple(parts))

    def _check_start(self, context: Context) -> None:
        """Initial values are as often meant for t = 0 as for the first sample."""
        if _any_varies(self.record.inputs) or self.node["start"] or not self.outputs:
            return
        first = self.record.start
        last = max(output.channel.axis[-1] for output in self.outputs.values())
        if may_count_from_zero(first, last):
            cause = f"The first sample is at {first:g} s. Do the model's initial values hold then, or at 0 s?"
            context.faults.add(self.node, f"{cause} Give the record `start: 0 s` or `start: {first:.12g} s`.")


def _check_joint_unit(context: Context, node: Node, outputs: list[Measured]) -> None:
    """Outputs of several quantities have no one unit for their covariance to be checked against."""
    dimensions = {output.channel.unit and output.channel.unit.dimension for output in outputs}
    if node and len(dimensions) == 1:
        context.check_dimension(node, context.unit(node).dimension, dimensions.pop(), "This")


def _any_varies(inputs: Mapping[str, Signal]) -> bool:
    """An input that never changes says nothing of when the test began."""
    return any(np.ptp(signal.values) > 0 for signal in inputs.values())


def _uncertain_delay(scope: Scope, node: Node) -> Expr | None:
    return scope.expr(node["delay"], DURATION) if is_uncertain(scope.context, node["delay"]) else None


def read_series(context: Context, name: str, node: Node, spec: RecordSpec) -> SeriesTest:
    if node["time"] and node["dt"]:
        raise context.refuse(node["dt"], "Both `time` and `dt` are given. Keep one.")
    if not spec.outputs and (spec.use != "predict" or not spec.inputs):
        fix = "Give its `inputs`." if spec.use == "predict" else "Give `outputs` or `modes`, or write `use: predict`."
        raise context.refuse(node, f"This record has nothing to compare or predict. {fix}")
    read = _read_signals(context, node)
    times, timed = _times(context, node, read, bool(spec.inputs))
    check_bare_times(context, node, read.values())
    inputs = {label: signal.key for label, signal in sorted(node["inputs"].entries.items())}
    outputs = {label: signal.key for label, signal in sorted(node["outputs"].entries.items())}
    inside = {key: in_window(context, node["window"], times[key]) for key in outputs.values()}

    def last_asked(key: str, _: object) -> float:
        clock = read_clock(context, read[key].node, float(times[key][0]))
        return float(clock.model_time(times[key][inside[key]]).max(initial=-np.inf))

    until = max(each(inside, last_asked).values(), default=np.inf)
    signals = each(inputs, lambda _, key: input_signal(context, read[key], times[key], until))
    span = _span(context, node, signals, min(time[0] for time in times.values()))
    signals = {label: _reaching_back(signal, span.start) for label, signal in signals.items()}
    measured = each(outputs, lambda label, k: measured_output(context, name, label, read[k], times[k], inside[k], span))
    for output in measured.values():
        if output.channel.missing:
            context.warn(output.node, "missing_samples", f"{output.channel.missing:,} missing samples are left out.")
    wanted = {label: output.time for label, output in measured.items()}
    record = SeriesRecord(name, spec.use, signals, wanted, span.start, timed)
    return SeriesTest(node, record, {label: read[key].node for label, key in inputs.items()}, measured)


def _read_signals(context: Context, node: Node) -> dict[str, Samples]:
    """The inputs and the outputs, by their key in the study."""
    shared = {key: node[key] for key in keys_of(SharedSignalSpec) if node[key]}
    for_inputs = {key: value for key, value in shared.items() if key not in OUTPUTS_ONLY}
    inputs = {signal.key: signal for signal in node["inputs"].entries.values()}
    outputs = {signal.key: signal for signal in node["outputs"].entries.values()}

    def read(key: str, signal: Node) -> Samples:
        return read_samples(context, with_defaults(context, signal, for_inputs if key in inputs else shared))

    return each(inputs | outputs, read)


def _span(context: Context, node: Node, inputs: Mapping[str, Signal], first_sample: float) -> Span:
    begin = float(max((signal.time[0] for signal in inputs.values()), default=first_sample))
    end = float(min((signal.time[-1] for signal in inputs.values()), default=np.inf))
    if begin > end:
        raise context.refuse(node["inputs"], "These inputs do not overlap in time. Check their `time` and `time_unit`.")
    if not node["start"]:
        return Span(begin, end)
    start = context.constant(node["start"], DURATION)[0]
    if math.isclose(start, begin, rel_tol=1e-11):
        start = begin
    if start > end or (start < begin and _any_varies(inputs)):
        cause = f"The inputs cover only {begin:g} to {end:g} s, and are never extrapolated."
        raise context.refuse(node["start"], f"{cause} Give a `start` within that, or inputs that reach it.")
    return Span(start, end, stated=True)


def _reaching_back(signal: Signal, start: float) -> Signal:
    """A constant input has held since the record's `start`."""
    if signal.time[0] <= start:
        return signal
    return replace(signal, time=np.append(start, signal.time), values=np.append(signal.values[0], signal.values))


def _times(context: Context, node: Node, read: dict[str, Samples], driven: bool) -> tuple[dict[str, Array], bool]:
    """Each signal's times, and whether they are times at all. One that has none is matched with the others by row."""
    clocked = [samples for samples in read.values() if samples.clocked]
    for other in clocked:
        if other.path != clocked[0].path:
            cause = "Clock times count from each file's own first row, so those of two files may not line up."
            fix = "Put the signals in one file, or give `dt` and any `delay`."
            raise context.refuse(other.node["time"], f"{cause} {fix}")
    timed = [samples.time for samples in read.values() if samples.time is not None]
    if not timed:
        return _row_numbers(context, node, read, driven), False

    def time_of(_: str, samples: Samples) -> Array:
        if samples.time is not None:
            return samples.time
        alike = [time for time in timed if len(time) == len(samples.values)]
        if not alike or not all(np.array_equal(time, alike[0]) for time in alike):
            message = "This signal has no time, and its rows match no one timed signal's. Give it `time` or `dt`."
            raise context.refuse(samples.node, f"{message} {samples.note}".rstrip())
        return alike[0]

    return each(read, time_of), True


def _row_numbers(context: Context, node: Node, read: dict[str, Samples], driven: bool) -> dict[str, Array]:
    keys = [node["window"], node["start"], *(samples.node[key] for samples in read.values() for key in NEED_TIME)]
    for key in keys:
        if key:
            raise context.refuse(key, f"This needs times, and the record has only rows. {_give_time(read.values())}")
    lengths = {key: len(samples.values) for key, samples in read.items()}
    if driven and len(set(lengths.values())) > 1:
        counts = ", ".join(f"{key.rpartition('.')[2]} has {count:,}" for key, count in lengths.items())
        cause = f"Signals with no time are matched row by row, but {counts}."
        raise context.refuse(node, f"{cause} {_give_time(read.values())}")
    return {key: np.arange(float(count)) for key, count in lengths.items()}


def _give_time(signals: Iterable[Samples]) -> str:
    """The fix, with what a file's reader says of why it gives no time."""
    note = next((samples.note for samples in signals if samples.note), "")
    return f"Give `time` or `dt`. {note}".rstrip()
