"""What is asked of a simulation, and a record of the study with stand-ins for the outputs that it has yet to get."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hvf.arrays import Array
from hvf.language.units import DURATION, PURE, Dimension, Unit, parse_unit
from hvf.likelihood.problem import ModelClass
from hvf.models.records import SeriesRecord
from hvf.prediction.request import refusal
from hvf.study.context import Context, Refused
from hvf.study.nodes import Faults, Node, keys_of
from hvf.study.records.series import OUTPUTS_ONLY, read_series
from hvf.study.signals import column_of, with_defaults
from hvf.study.specs import RecordSpec, SharedSignalSpec

MAX_SAMPLES = 2_000_000


@dataclass(frozen=True, eq=False)
class Motion:
    """A generated ground acceleration, in m/s², for the input ``name``."""

    name: str
    dt: float
    values: Array


@dataclass(frozen=True)
class Request:
    """``values`` and ``noise`` are as typed."""

    class_name: str | None = None
    record: str | None = None
    values: Mapping[str, str] = field(default_factory=dict)
    noise: str | None = None
    dt: float | None = None
    duration: float | None = None
    ground: Motion | None = None


def node_of(value: Any, file: str) -> Node:
    if isinstance(value, dict):
        return Node({key: node_of(part, file) for key, part in value.items()}, file)
    if isinstance(value, np.ndarray):
        return Node([Node(number, file) for number in value.tolist()], file)
    return Node(value, file, text=str(value))


def _series(context: Context, name: str, node: Node) -> SeriesRecord:
    return read_series(context, name, node, context.spec(node, RecordSpec)).record


class Draft:
    """A record with its real inputs, and the times at which its outputs are to be made."""

    def __init__(self, context: Context, name: str, node: Node, request: Request) -> None:
        self.context, self.node = context, node
        shared = {key: node[key] for key in keys_of(SharedSignalSpec) if node[key] and key not in OUTPUTS_ONLY}
        self.inputs = {label: with_defaults(context, part, shared) for label, part in node["inputs"].entries.items()}
        if request.ground:
            signal = {"values": request.ground.values, "dt": request.ground.dt, "unit": "m/s^2"}
            self.inputs[request.ground.name] = node_of(signal, "--kanai-tajimi")
        self.time, self.timed = self._samples(name, request)

    @property
    def _kept(self) -> dict[str, Node]:
        """The record's keys that bear on the response itself."""
        return {key: self.node[key] for key in ("parameters", "start") if self.node[key]}

    def _samples(self, name: str, request: Request) -> tuple[Array, bool]:
        """The times of the outputs, and whether they are times and not rows."""
        if request.dt is None and not request.ground:
            with suppress(Refused):  # the outputs may not exist yet
                record = _series(Context(self.context.folder, Faults()), name, self.node)
                return np.unique(np.concatenate(list(record.times.values()))), record.timed
        if self.inputs:
            driven = {"use": node_of("predict", self.node.file), "inputs": self.node["inputs"].holding(self.inputs)}
            record = _series(self.context, name, self.node.holding(driven | self._kept))
            return _over_inputs(record, request), record.timed
        if request.dt and request.duration:
            start = self.context.constant(self.node["start"], DURATION)[0] if self.node["start"] else 0.0
            return grid(start, start + request.duration, request.dt), True
        raise refusal("--dt", f"Record '{name}' has no samples to follow. Give --dt and --duration.")

    def with_outputs(self, responses: Mapping[str, Array]) -> Node:
        """Each output is a stand-in for its response, or for any where that is not yet known."""
        unknown = np.arange(1.0, len(self.time) + 1)
        time = {"time": node_of(self.time, self.node.file)} if self.timed else {}
        signals = {
            name: part.holding(time | {"values": node_of(_stand_in(responses.get(name, unknown)), part.file)})
            for name, part in self.node["outputs"].entries.items()
        }
        sides = {"inputs": self.node["inputs"].holding(self.inputs), "outputs": self.node["outputs"].holding(signals)}
        return self.node.holding(sides | self._kept)

    def _inputs_beside_outputs(self) -> dict[str, Array]:
        """Those that the study reads from an output's file, as they stand there, so that it can read the new one."""
        files = {(part["file"] or self.node["file"]).text for part in self.node["outputs"].entries.values()}
        beside = [part for part in self.inputs.values() if part["column"] and part["file"].text in files]
        columns = [column_of(self.context, part, part["column"]) for part in beside]
        found = {}
        for column in columns:
            if len(column.values) == len(self.time):
                lacks_unit = column.unit and column.unit not in column.name
                found[f"{column.name} ({column.unit})" if lacks_unit else column.name] = column.values
        return found

    @property
    def input_files(self) -> list[Path]:
        return [self.context.path(part["file"]) for part in self.inputs.values() if part["file"] and not part["values"]]

    def columns(self, outputs: Mapping[str, Array], model_class: ModelClass) -> dict[str, Array]:
        signals = self.node["outputs"].entries
        time = next(iter(signals.values()))["time"] or self.node["time"]
        columns = {time.text if isinstance(time.value, str) else "t": self.time} if self.timed else {}
        columns |= self._inputs_beside_outputs()
        for name, part in signals.items():
            heading, factor = self._heading(name, part, model_class.outputs.get(name))
            columns[heading] = outputs[name] / factor
        return columns

    def _heading(self, name: str, signal: Node, dimension: Dimension | None) -> tuple[str, float]:
        """An output's heading, and the factor by which the study will take its numbers to SI."""
        scale = self.context.constant(signal["scale"])[0] if signal["scale"] else 1.0
        text = signal["unit"].text or (str(dimension) if dimension and not signal["scale"] else "")
        unit = Unit("", 1.0, PURE)
        with suppress(ValueError):
            unit = parse_unit(text)
        heading = signal["column"].text if isinstance(signal["column"].value, str) else name
        if unit.text not in ("", "1") and "(" not in heading:
            heading = f"{heading} ({unit.text})"
        return heading, scale * unit.factor


def _stand_in(response: Array) -> Array:
    """A ramp with the same rms, which is all that a noise takes from a measurement.

    The response itself might be refused, for sitting on a limit or for passing through 0.
    """
    if not np.ptp(response):
        return response
    ramp = np.linspace(1.0, 2.0, len(response))
    return ramp * response.std() / ramp.std()


def _over_inputs(record: SeriesRecord, request: Request) -> Array:
    end = min(signal.time[-1] for signal in record.inputs.values())
    if request.duration:
        if record.start + request.duration > end * (1 + 1e-9):
            raise refusal("--duration", f"The inputs last only {end - record.start:g} s. Give a shorter one.")
        end = record.start + request.duration
    if request.dt:
        return grid(record.start, end, request.dt)
    finest = max((signal.time for signal in record.inputs.values()), key=len)
    return finest[(finest >= record.start) & (finest <= end)]


def grid(start: float, end: float, dt: float) -> Array:
    count = int((end - start) / dt * (1 + 1e-9)) + 1
    if count > MAX_SAMPLES:
        raise refusal("--dt", f"That is {count:,} samples, and the limit is {MAX_SAMPLES:,}. Give a longer step.")
    return start + np.arange(count) * dt
