"""A prediction as typed values, which are `predict.json` key for key. Values are in SI units."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from hvf.models.records import Use
from hvf.results.result import StudyResult
from hvf.storage.store import plain, to_json

Side = Literal["size", "above", "below"]


class Statistics(Struct, frozen=True):
    """Of one number over the draws. A quantile that lies among failed draws is None."""

    mean: float | None
    sd: float | None
    q05: float | None
    q50: float | None
    q95: float | None


class Chance(Struct, frozen=True):
    """A probability, with its standard ``error`` from sampling. The draws could miss one under ``resolution``."""

    probability: float
    error: float
    resolution: float


class LimitChance(Chance, frozen=True):
    """That the response passes a limit. ``without_model_error`` is None where there is no such error."""

    side: Side
    value: float
    with_noise: Chance | None
    without_model_error: Chance | None = None


class Measured(Struct, frozen=True):
    """A record's measured ``peak``, beside that of draws which were given noise and treated as the measurement was.

    ``treatment`` has what sets it apart from the output's own peak. ``exceeded`` is the chance of as high a reading.
    """

    peak: float
    treatment: list[str]
    predicted: Statistics
    exceeded: Chance


class Summary(Struct, frozen=True):
    """Of one class, or of the average. ``peak`` is None where the samples are too coarse to show it.

    ``model_error`` is a share of the peak, and ``noise_factor`` is what the stated noise was multiplied by.
    """

    peak: Statistics | None
    peak_with_noise: Statistics | None
    limits: list[LimitChance]
    peak_without_model_error: Statistics | None = None
    model_error: float = 0.0
    noise_factor: float = 1.0
    measured: Measured | None = None


class Band(Struct, frozen=True):
    """The `Statistics` at each time."""

    mean: list[float | None]
    sd: list[float | None]
    q05: list[float | None]
    q50: list[float | None]
    q95: list[float | None]


class Bands(Band, frozen=True):
    time: list[float]
    with_noise: Band | None
    without_model_error: Band | None = None


class OutputForecast(Struct, frozen=True):
    """``unit`` is the SI unit, and ``shown`` has the study's unit and its factor.

    For FRFs, spectra and modes, ``along`` says what the bands have in place of times.
    """

    unit: str
    shown: tuple[str, float]
    average: Summary
    classes: dict[str, Summary]
    bands: Bands
    along: str = ""


class RecordForecast(Struct, frozen=True):
    """``time_shown`` has the study's unit of time for it, and its factor."""

    use: Use
    timed: bool
    outputs: dict[str, OutputForecast]
    time_shown: tuple[str, float] = ("s", 1.0)


class Fragility(Struct, frozen=True):
    """At each level, the ``probability`` that a motion passes the limit, and its 90% band over the draws.

    It is ``tested`` if a record that was fitted or held out passed it too.
    """

    side: Side
    value: float
    probability: list[float]
    q05: list[float]
    q95: list[float]
    tested: bool = False


class SuiteOutput(Struct, frozen=True):
    """Its peak at each level: pooled over motions and draws, and each motion's median.

    ``tested_peak`` is the highest in the records that were fitted or held out.
    """

    unit: str
    shown: tuple[str, float]
    q05: list[float | None]
    q50: list[float | None]
    q95: list[float | None]
    by_motion: dict[str, list[float | None]]
    tested_peak: float | None
    limits: list[Fragility]


class SuiteForecast(Struct, frozen=True):
    """``measure`` says what the ``levels`` are of. ``failed`` is the share of the simulations that did."""

    measure: str
    unit: str
    shown: tuple[str, float]
    levels: list[float]
    draws: int
    failed: float
    outputs: dict[str, SuiteOutput]


class ClassShare(Struct, frozen=True):
    status: str
    weight: float


class Caution(Struct, frozen=True, omit_defaults=True):
    """A warning, with the class and the record that it is about, if any."""

    code: str
    class_name: str | None = field(name="class")
    message: str = ""
    record: str | None = None


def repeated(result: StudyResult, names: Collection[str]) -> list[Caution]:
    """The verdict's warnings that bear on these classes, and so on whatever is done with them."""
    bearing = (each for each in result.warnings if each.class_name is None or each.class_name in names)
    return [Caution(each.code, each.class_name, each.message) for each in bearing]


class Forecast(Struct, frozen=True, kw_only=True):
    """``result`` is the digest of the verdict that it rests on. ``left_out`` is the other classes' probability."""

    format: int
    hvf_version: str
    stage: str = "predict"
    complete: bool
    result: str
    draws: int
    classes: dict[str, ClassShare]
    left_out: float
    warnings: list[Caution]
    records: dict[str, RecordForecast]
    defined: list[str] = []
    suites: dict[str, SuiteForecast] = {}

    def outputs(self) -> Iterator[tuple[str, str, OutputForecast]]:
        """Each with the name of its record, and its own."""
        for record, entry in self.records.items():
            for name, output in entry.outputs.items():
                yield record, name, output


def forecast_json(forecast: Forecast) -> str:
    return to_json(msgspec.to_builtins(forecast, enc_hook=plain))


def read_forecast(document: Mapping[str, Any]) -> Forecast:
    """From parsed JSON. Raises `msgspec.ValidationError` if that is damaged."""
    return msgspec.convert(document, Forecast)
