"""From the classes' draws to a prediction's typed values, and to the arrays beside them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.language.units import Unit
from hvf.likelihood.problem import ModelClass
from hvf.prediction.document import Band, Bands, LimitChance, Measured, OutputForecast, RecordForecast, Summary
from hvf.prediction.draws import RecordDraws
from hvf.prediction.ensemble import Mixture
from hvf.prediction.measured import Measurement
from hvf.prediction.no_answer import NoPrediction
from hvf.prediction.output import OutputDraws, Version
from hvf.prediction.request import Limit, experiments_of, shown, unit_of
from hvf.prediction.response import thinned, throughout
from hvf.storage.store import array_key, plain

BANDED = (Version.RESPONSE, Version.WITH_NOISE, Version.WITHOUT_MODEL_ERROR)
MEASURED_SAMPLES = 2000
"""Enough of a measurement to draw it."""


@dataclass(frozen=True, eq=False)
class _Average:
    """One output, over some classes."""

    parts: Sequence[OutputDraws]

    def of(self, version: Version) -> Mixture | None:
        """None unless every class has that version, and it says something new."""
        if any(version not in part.versions for part in self.parts):
            return None
        if version is Version.WITHOUT_MODEL_ERROR and not any(part.allowance.error.share for part in self.parts):
            return None
        return Mixture([part.versions[version] for part in self.parts])

    def bands(self) -> dict[Version, dict[str, Array]]:
        mixtures = {version: self.of(version) for version in BANDED}
        return {version: mixture.bands() for version, mixture in mixtures.items() if mixture}

    def summary(self, limits: Sequence[Limit], samples: int) -> Summary:
        response = Mixture([part.versions[Version.RESPONSE] for part in self.parts])
        noisy, exact = self.of(Version.WITH_NOISE), self.of(Version.WITHOUT_MODEL_ERROR)
        has_peak = all(part.has_peak and not part.no_peak for part in self.parts)
        shares = np.array([part.allowance.error.share for part in self.parts])
        factors = np.array([part.allowance.noise_factor for part in self.parts])
        return Summary(
            peak=response.peak() if has_peak else None,
            peak_with_noise=noisy.peak() if noisy else None,
            limits=[_limit_chance(limit, response, noisy, exact) for limit in limits],
            peak_without_model_error=exact.peak() if exact and has_peak else None,
            model_error=float(np.sqrt(response.weights @ shares**2)),
            noise_factor=1 + float(response.weights @ (factors - 1)),
            measured=self._measured(samples),
        )

    def _measured(self, samples: int) -> Measured | None:
        measurement, readings = self.parts[0].measurement, self.of(Version.AS_MEASURED)
        if measurement is None or readings is None:
            return None
        # Just under the peak, so that a reading which is clipped at the same value counts as reaching it.
        reached = Limit(measurement.channel.name, "size", measurement.peak * (1 - 1e-6))
        return Measured(measurement.peak, measurement.treatment(samples), readings.peak(), readings.chance(reached))


def _limit_chance(limit: Limit, response: Mixture, noisy: Mixture | None, exact: Mixture | None) -> LimitChance:
    chance = response.chance(limit)
    return LimitChance(
        probability=chance.probability,
        error=chance.error,
        resolution=chance.resolution,
        side=limit.side,
        value=limit.value,
        with_noise=noisy.chance(limit) if noisy else None,
        without_model_error=exact.chance(limit) if exact else None,
    )


def summarise(
    draws: RecordDraws, model_class: ModelClass, limits: Sequence[Limit], time_unit: Unit
) -> tuple[RecordForecast, dict[str, Array]]:
    """``model_class`` is any of those that took part. The arrays are named as in docs/predict.md."""
    experiment = experiments_of(model_class)[draws.record]
    record = experiment.history
    outputs, arrays = {}, {}
    for name in draws.outputs:
        classes = {each: found[name] for each, found in draws.classes.items()}
        own_limits = [limit for limit in limits if limit.output == name]
        for part in classes.values():
            if part.no_peak and own_limits:
                raise NoPrediction(part.no_peak)
        average = _Average(list(classes.values()))
        bands = average.bands()
        samples = throughout(record, [name]).width if record else 0
        unit = unit_of(model_class, name) if record else draws.units[name]
        unit = unit or next((limit.unit for limit in own_limits if limit.unit), None)
        outputs[name] = OutputForecast(
            unit=unit.si if unit else "",
            shown=shown(unit),
            average=average.summary(own_limits, samples),
            classes={each: _Average([part]).summary(own_limits, samples) for each, part in classes.items()},
            bands=_bands(draws.times[name], bands),
            along=draws.along.get(name, ""),
        )
        for path, array in _arrays(draws.times[name], bands, classes).items():
            arrays[array_key(draws.record, name, *path)] = array
    if record is None:
        return RecordForecast(experiment.record.use, True, outputs, ("", 1.0)), arrays
    return RecordForecast(record.use, record.timed, outputs, shown(time_unit)), arrays


def _bands(time: Array, bands: dict[Version, dict[str, Array]]) -> Bands:
    others = {version: Band(**plain(band)) for version, band in bands.items() if version is not Version.RESPONSE}
    return Bands(
        **plain(bands[Version.RESPONSE]),
        time=plain(time),
        with_noise=others.get(Version.WITH_NOISE),
        without_model_error=others.get(Version.WITHOUT_MODEL_ERROR),
    )


def _arrays(
    time: Array, bands: dict[Version, dict[str, Array]], classes: dict[str, OutputDraws]
) -> dict[tuple[str, ...], Array]:
    arrays: dict[tuple[str, ...], Array] = {("time",): time}
    for version, mixed in bands.items():
        for key, band in mixed.items():
            arrays["average", key + version] = band
        for name, part in classes.items():
            ensemble = part.versions[version]
            for key, array in (ensemble.bands | {"peaks": ensemble.peaks}).items():
                arrays["classes", name, key + version] = array
    measurement = next(iter(classes.values())).measurement
    return arrays | _measured_arrays(measurement) if measurement else arrays


def _measured_arrays(measurement: Measurement) -> dict[tuple[str, ...], Array]:
    channel = measurement.channel
    kept = thinned([channel.measured], MEASURED_SAMPLES)
    return {("measured", "time"): channel.axis[kept], ("measured", "values"): channel.measured[kept]}
