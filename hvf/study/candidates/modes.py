"""Modes that could be identified."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array, Values
from hvf.errors import clip, suggest
from hvf.language.units import parse_unit
from hvf.likelihood.channel import Channel
from hvf.likelihood.observations import Observation
from hvf.likelihood.observations.modes import DampingChannel, FrequencyChannel, ShapeChannel, unit_rows
from hvf.models.records import DAMPING, FREQUENCIES, SHAPES
from hvf.study.candidates.base import Proposed, Setup, as_candidate, named, placeholder, read_sensors
from hvf.study.context import Context
from hvf.study.nodes import Node
from hvf.study.noise import read_noise
from hvf.study.records.base import Comparison, Test
from hvf.study.records.modes import ModesTest, read_modes
from hvf.study.scope import Scope
from hvf.study.specs import RecordSpec


@dataclass(frozen=True, eq=False)
class LowestModes(Observation):
    """The ``measured`` quantities of the lowest ``count`` modes, in their own order, with shapes at some ``sensors``.

    Each shape gets the length and the sign of its ``reference[count, sensors]``, as its scale is arbitrary.
    """

    count: int
    measured: tuple[str, ...]
    sensors: Array
    reference: Array | None

    def predict(self, outputs: Mapping[str, Array], values: Values) -> list[Array]:
        unknown = np.full_like(outputs[FREQUENCIES], np.nan)
        parts = {name: outputs.get(name, unknown)[:, : self.count] for name in self.measured}
        if SHAPES in parts:
            shapes = unit_rows(parts[SHAPES][:, :, self.sensors])
            if self.reference is not None:
                signs = np.where((shapes * self.reference).sum(axis=2, keepdims=True) < 0, -1.0, 1.0)
                shapes = shapes * signs * np.linalg.norm(self.reference, axis=1, keepdims=True)
            parts[SHAPES] = shapes.swapaxes(1, 2).reshape(len(shapes), -1)
        return list(parts.values())


@dataclass(frozen=True, eq=False, kw_only=True)
class ModesCandidate(Proposed, ModesTest):
    measured: tuple[str, ...]

    @property
    def noise_names(self) -> set[str]:
        return set(self.measured)

    def compared(self, scope: Scope, noise: Node) -> Comparison:
        for name in self.measured:
            if not noise[name]:
                fix = f"Add one, such as {name}: {{sigma: {'5%' if name == SHAPES else '2% each'}}}"
                raise scope.context.refuse(self.node["modes"], f"`noise` has no entry for the {name}. {fix}.")
        if self.setup is None:
            return Comparison(self.record)
        places = np.array([self.record.sensors.index(name) for name in self.in_use], dtype=int)
        measured = tuple(name for name in self.measured if name != SHAPES or len(places) > 1)
        channels = [self._channel(name, places) for name in measured]
        shapes = next((channel for channel in channels if channel.name == SHAPES), None)
        reference = shapes.measured.reshape(len(places), -1).T if shapes is not None and self.typical else None
        observation = LowestModes(self.record.reach, measured, places, reference)
        noisy = (replace(channel, noise=read_noise(scope, noise[channel.name], channel)) for channel in channels)
        return Comparison(self.record, (observation,), tuple(noisy))

    def _channel(self, name: str, places: Array) -> Channel:
        count, record = self.record.reach, self.record.name
        numbers = np.arange(count)
        if name == SHAPES:
            whole = self.typical.get(SHAPES, placeholder(count * len(self.record.sensors)))
            entries = whole.reshape(-1, count)[places].ravel()
            axis = np.tile(numbers + 1.0, len(places))
            return ShapeChannel(record, SHAPES, entries, axis, np.arange(len(entries)), modes=count)
        values = self.typical.get(name, placeholder(count))
        if name == DAMPING:
            return DampingChannel(record, name, values, numbers + 1.0, numbers)
        return FrequencyChannel(record, name, values, numbers + 1.0, numbers, unit=parse_unit("Hz"))

    def as_if_run(self, context: Context, others: Mapping[str, Test], setup: Setup, typical: Values) -> Test:
        return replace(self, record=replace(self.record, use="holdout"), setup=setup, typical=typical)


def modes_candidate(context: Context, name: str, node: Node, spec: RecordSpec) -> Test:
    if not node["modes"]["count"]:
        raise context.refuse(node["modes"], "Say how many of the lowest modes this test would find: give `count`.")
    test = read_modes(context, name, node, spec)
    sensors = read_sensors(context, node, spec, dict.fromkeys(test.record.sensors, node["modes"]["sensors"]))
    everywhere = (*sensors["sensors"], *sensors["could_add"])
    stated, known = named(context, node["measure"]), (FREQUENCIES, SHAPES, DAMPING)
    for label, item in stated.items():
        if label not in known:
            raise context.refuse(item, f"Modes have no '{clip(label)}'. {suggest(label, known, 'quantities')}")
    measured = tuple(stated) or ((FREQUENCIES, SHAPES) if everywhere else (FREQUENCIES,))
    if (SHAPES in measured and len(everywhere) < 2) or (sensors["could_add"] and SHAPES not in measured):
        fix = "Give two or more in `sensors` or `could_add`, and have `shapes` in `measure`."
        raise context.refuse(node["modes"], f"Sensors tell of modes by their shapes. {fix}")
    fields = as_candidate(test, sensors=everywhere, damped=DAMPING in measured)
    return ModesCandidate(**fields, **sensors, measured=measured)
