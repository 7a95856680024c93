"""FRFs that could be measured."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Values
from hvf.likelihood.noise import Noise
from hvf.likelihood.observations.frf import Frf, FrfChannel
from hvf.study.candidates.base import Proposed, Setup, as_candidate, made_up, named, placeholder, read_sensors
from hvf.study.context import Context
from hvf.study.nodes import Node
from hvf.study.noise import read_noise
from hvf.study.records.base import Asked, Comparison, Test
from hvf.study.records.frf import FrfTest, MeasuredFrf, read_frf
from hvf.study.scope import Scope
from hvf.study.specs import RecordSpec


@dataclass(frozen=True, eq=False, kw_only=True)
class FrfCandidate(Proposed, FrfTest):
    @property
    def asked(self) -> Mapping[str, Asked]:
        return {name: Asked(node) for name, node in self.offered.items()}

    @property
    def noise_names(self) -> set[str]:
        return {*self.offered, *map(self.own_noise_name, self.offered)}

    def own_noise_name(self, output: str) -> str:
        """By the record, so that stating it leaves the noise of every fitted FRF as it is."""
        return f"{output}/{self.record.name}"

    def compared(self, scope: Scope, noise: Node) -> Comparison:
        for name, node in self.offered.items():
            if not self.noise_of(noise, name)["sigma"]:
                fix = f"Add to `noise` what you expect, such as {self.own_noise_name(name)}: {{sigma: 2% each}}."
                raise scope.context.refuse(node, f"The noise of an FRF to come cannot be inferred. {fix}")
        channels = []
        for name in self.in_use if self.setup else ():
            channel = self.frfs[name].channel
            channels.append(replace(channel, noise=read_noise(scope, self.noise_of(noise, name), channel)))
        lines = np.arange(len(self.record.frequencies))
        return Comparison(self.record, tuple(Frf(channel.name, lines) for channel in channels), tuple(channels))

    def as_if_run(self, context: Context, others: Mapping[str, Test], setup: Setup, typical: Values) -> Test:
        lines, frfs = self.record.frequencies, {}
        alike = [test for test in others.values() if isinstance(test, FrfTest) and test.record.per == self.record.per]
        for name, node in self.offered.items():
            channel = FrfChannel(
                record=self.record.name,
                name=name,
                measured=typical.get(name, placeholder(2 * len(lines))),
                axis=np.repeat(lines, 2),
                ordinal=np.repeat(np.arange(len(lines)), 2),
                noise=Noise(parts=2),
                unit=next((test.frfs[name].channel.unit for test in alike if name in test.frfs), None),
            )
            frfs[name] = MeasuredFrf(node.holding({"real": made_up(node)}), channel, None)
        return replace(self, record=replace(self.record, use="holdout"), frfs=frfs, setup=setup, typical=typical)


def frf_candidate(context: Context, name: str, node: Node, spec: RecordSpec) -> Test:
    sensors = read_sensors(context, node, spec, named(context, node["measure"]))
    offered = sensors["sensors"] | sensors["could_add"]
    for sensor in offered.values():
        if sensor.entries:
            message = "An FRF is recorded at the lines of `frf`, and takes no keys. Give a list of names."
            raise context.refuse(sensor, message)
    return FrfCandidate(**as_candidate(read_frf(context, name, node, spec), outputs=tuple(offered)), **sensors)
