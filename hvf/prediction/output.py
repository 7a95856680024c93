"""One class's draws of one output: as simulated, with the model's error, and as a sensor would read them."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from hvf.arrays import Array, Values
from hvf.prediction import crests
from hvf.prediction.ensemble import Ensemble, Paths
from hvf.prediction.measured import Measurement
from hvf.prediction.model_error import Allowance
from hvf.prediction.noise import Sensor


class Version(StrEnum):
    """The value ends the names of its arrays."""

    RESPONSE = ""
    WITH_NOISE = "_with_noise"
    WITHOUT_MODEL_ERROR = "_without_model_error"
    AS_MEASURED = "_as_measured"


@dataclass(frozen=True, eq=False)
class OutputDraws:
    """``no_peak`` says why its peak cannot be known, if so. A phase or a list of frequencies ``has_peak`` False."""

    versions: dict[Version, Ensemble]
    allowance: Allowance
    measurement: Measurement | None
    no_peak: str | None
    has_peak: bool = True


@dataclass(frozen=True, eq=False)
class Collector:
    """Keeps of each batch only the extremes, and the samples ``kept`` for the bands.

    The output is simulated at ``time``, which has ``parts`` for each of the record's samples. ``scores`` has each
    draw's model error, in sds. With ``fit_crests``, peaks are sought between those times too.
    """

    time: Array
    parts: int
    kept: Array
    fit_crests: bool
    allowance: Allowance
    scores: Array
    sensor: Sensor | None
    measurement: Measurement | None
    rng: np.random.Generator
    measured_rng: np.random.Generator
    found: dict[Version, list[Paths]] = field(default_factory=lambda: defaultdict(list))

    def add(self, histories: Array, values: Values, rows: slice) -> None:
        """``histories`` and ``values`` are those of the draws ``rows``."""
        simulated = Paths.of(histories, self.kept * self.parts)
        if self.fit_crests:
            simulated = Paths(simulated.samples, crests.extremes(histories))
        errors = self.scores[rows] * self.allowance.error.sd(simulated.extremes)
        self.found[Version.RESPONSE].append(simulated.with_errors(errors))
        if self.allowance.error.share:
            self.found[Version.WITHOUT_MODEL_ERROR].append(simulated)
        if self.sensor:
            readings = Paths.of(self.sensor.read(histories[:, :: self.parts], values, self.rng), self.kept)
            self.found[Version.WITH_NOISE].append(readings.with_errors(errors).within(self.sensor.noise.clipped))
        if self.measurement:
            self.found[Version.AS_MEASURED].append(self._as_measured(self.measurement, histories, values, rows))

    def _as_measured(self, measurement: Measurement, histories: Array, values: Values, rows: slice) -> Paths:
        channel = measurement.channel
        compared = measurement.counterpart(self.time, histories, values)
        error = self.allowance.error.centred_on(channel)
        errors = self.scores[rows] * error.sd(crests.at_samples(compared))
        readings = Sensor(channel.noise, factor=self.allowance.noise_factor).read(compared, values, self.measured_rng)
        first = slice(1)  # no band is made of these, so one sample is enough to keep
        return Paths.of(readings, first).with_errors(errors).within(channel.noise.clipped)

    def ensembles(self, weight: float, size: float) -> dict[Version, Ensemble]:
        """It is empty afterwards, so that no more than one version is held twice."""
        versions = {}
        for version in list(self.found):
            versions[version] = Ensemble.of(Paths.joined(self.found.pop(version)), weight, size)
        versions.setdefault(Version.WITHOUT_MODEL_ERROR, versions[Version.RESPONSE])
        return versions
