"""The keys of a study, apart from the model kinds'. Each description completes the sentence "Give ..."."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SkipValidation, WithJsonSchema

from hvf.inference.bounds import Correction, Kind
from hvf.models.records import Interpolation, Use

MAX_DRAWS = 1_000_000

T = TypeVar("T")


def _no_boolean(raw: Any) -> Any:
    """Pydantic would take true for 1."""
    if isinstance(raw, bool):
        raise ValueError
    return raw


def _percentage(raw: Any) -> Any:
    if isinstance(raw, str) and raw.endswith("%"):
        return float(raw[:-1]) / 100
    return _no_boolean(raw)


Nested = Annotated[T, SkipValidation]
"""Checked by whoever builds that part, so that a fault in one part hides none in another."""
Quantity = Annotated[Any, WithJsonSchema({"type": ["number", "string"]})]
Name = Annotated[str, WithJsonSchema({"type": ["string", "number"]})]
ColumnName = Annotated[Any, WithJsonSchema({"type": ["string", "integer"]})]
"""A name, or a number from 1."""
Selector = Annotated[Any, WithJsonSchema({"type": ["string", "integer", "array"]})]
"""The same, or a list."""
Share = Annotated[float, BeforeValidator(_percentage), WithJsonSchema({"type": ["number", "string"]})]
Count = Annotated[int, BeforeValidator(_no_boolean), Field(ge=1)]
Pair = Annotated[list[T], Field(min_length=2, max_length=2)]


def key(holds: str, default: Any = ..., **options: Any) -> Any:
    return Field(default, description=holds, **options)


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)


class MomentsSpec(Spec):
    mean: Quantity = key("the mean, in the parameter's own units")
    sd: Quantity = key("the standard deviation, in the parameter's own units")


class NormalSpec(MomentsSpec):
    low: Quantity = key("where to cut the distribution off below", None)
    high: Quantity = key("where to cut the distribution off above", None)


class RangeSpec(Spec):
    low: Quantity = key("the lowest value")
    high: Quantity = key("the highest value")


class PosteriorSpec(Spec):
    of: Name = key("an earlier study, or its result folder")
    class_name: Name | None = key("the class, if several were validated", None, alias="class")
    parameter: Name | None = key("its name in that study, if that differs", None)


class PriorSpec(Spec):
    normal: Nested[NormalSpec] | None = key("mean and sd, and optionally low and high", None)
    lognormal: Nested[MomentsSpec] | None = key("mean and sd", None)
    uniform: Nested[RangeSpec | MomentsSpec] | None = key("low and high, or mean and sd", None)
    loguniform: Nested[RangeSpec] | None = key("low and high", None)
    gamma: Nested[MomentsSpec] | None = key("mean and sd", None)
    posterior: Nested[Name | PosteriorSpec] | None = key("an earlier study, whose posterior is this prior", None)
    per_record: bool = key("true for a value of its own in each record", False)
    count: Count | None = key("a whole number n, to make the parameters name1 to namen", None)
    otherwise: Quantity = key("its value when it is left out, which makes it optional", None)
    chance: Share | None = key("the prior probability that it is included, between 0 and 1", None, gt=0, lt=1)


Parameters = dict[str, Nested[Quantity | PriorSpec | None]]


class DialectSpec(Spec):
    """How a text file is written, where that cannot be told from it."""

    separator: Name | None = key("the one character between a text file's columns, or tab or space", None)
    decimal: Literal[".", ","] | None = key("a text file's decimal mark, in quotes: '.' or ','", None)
    encoding: Name | None = key("a text file's encoding, such as cp1252 or shift_jis", None)


class SharedSignalSpec(DialectSpec):
    """What a record may state once for all its signals."""

    file: Name | None = key("a path, relative to the study", None)
    variable: Name | None = key("the matrix, sheet or group that holds the column", None)
    time: Selector = key("a column or a list", None)
    time_unit: str | None = key("the unit of `time`, such as ms", None)
    dt: Quantity = key("the time between samples", None)
    rows: Pair[Count] | None = key("[first, last]: data rows from 1, inclusive", None)
    interpolation: Interpolation | None = key("linear, cubic or hold", None)
    remove: Literal["mean", "trend"] | None = key("mean or trend", None)
    band: Pair[Quantity] | None = key("[low, high] in Hz, with null or 0 for an open side", None)
    every: Count | None = key("a whole number n, to keep every n-th sample", None)
    delay: Quantity = key("a time, or an expression of parameters", None)
    clock_rate: Quantity = key("how fast the signal's clock runs: a number near 1, or a parameter", None)
    missing: Annotated[Any, WithJsonSchema({"type": ["number", "array"]})] = key(
        "the logger's codes for no reading, such as [-9999]; or [] if there are none", None
    )


class SignalSpec(SharedSignalSpec):
    column: ColumnName = key("a name, or a number from 1", None)
    values: list[Any] | None = key("a list of numbers", None)
    unit: str | None = key("a unit such as m/s^2", None)
    scale: Quantity = key("a factor, which may have a unit, as 35 N/V", None)
    derivative: Literal[0, 1, 2] = key("1 or 2, to differentiate the samples in time", 0)
    transform: str | None = key("a function such as sqrt, or an expression of x", None)


class ListSpec(DialectSpec):
    """Numbers in a file or in the study."""

    file: Name | None = key("a path, relative to the study", None)
    variable: Name | None = key("the matrix, sheet or group that holds them", None)
    column: Selector = key("a name, or a number from 1; for shapes also a list with one for each mode", None)
    values: list[Any] | None = key("a list of numbers; for shapes, one such list for each sensor", None)
    rows: Pair[Count] | None = key("[first, last]: data rows from 1, inclusive", None)


class FrequenciesSpec(ListSpec):
    unit: str | None = key("Hz or rad/s, or rad^2/s^2 for eigenvalues", None)
    scale: Quantity = key("a factor", None)
    transform: str | None = key("a function such as sqrt, or an expression of x, whose result is in `unit`", None)


class ShapesSpec(ListSpec):
    unit: str | None = key("the unit of the entries, if their sigma has one", None)
    scale: Quantity = key("a factor", None)
    imag: Selector = key("the imaginary parts of complex shapes, given as the real parts are", None)
    points: list[Name] | None = key("for a universal file, each sensor's node and direction, as [12x, 14-z]", None)


class DampingSpec(ListSpec):
    unit: str | None = key("'%' in quotes, if they are in percent", None)
    scale: Quantity = key("a factor", None)


class ModesSpec(DialectSpec):
    file: Name | None = key("a path, relative to the study", None)
    frequencies: Nested[FrequenciesSpec | list[Any]] | None = key("a list in Hz, or a column of a file", None)
    shapes: Nested[ShapesSpec | list[Any]] | None = key("a table with a row per sensor and a column per mode", None)
    sensors: Nested[ListSpec | list[Name]] | None = key("mass names, or DOF numbers from 1", None)
    damping: Nested[DampingSpec | list[Any]] | None = key("a list of damping ratios, or a column of a file", None)
    count: Count | None = key("how many modes to predict, where none was measured", None)
    numbers: list[Count] | None = key("each measured mode's number in the model, if some were missed", None)
    keep: list[Count] | None = key("which of the measured modes this record holds, counted from 1", None)


class SpectrumSpec(Spec):
    band: Pair[Quantity] | list[Pair[Quantity]] = key("[low, high] in Hz, or a list of such: what is compared")
    exclude: list[Any] = key("tones to leave out, each a frequency or [low, high] in Hz", [])
    white: dict[str, Quantity] = key("for each unmeasured input, its one-sided spectral density per Hz", {})


class ColumnSpec(DialectSpec):
    file: Name | None = key("a path, relative to the study", None)
    variable: Name | None = key("the matrix, sheet or group that holds the column", None)
    column: ColumnName = key("a name, or a number from 1", None)
    values: list[Any] | None = key("a list of numbers", None)
    unit: str | None = key("Hz or rad/s for frequencies, deg or rad for a phase, dB for a size", None)


Numbers = Nested[Selector | ColumnSpec]


class FrfSpec(Spec):
    per: Name = key("the name of the model's input that the outputs are per unit of, such as force")
    frequencies: Numbers = key("a column or a list in Hz, or {column, unit}", None)
    step: Quantity = key("the spacing of lines that start at 0 Hz", None)
    band: Pair[Quantity] | None = key("[low, high] in Hz: the lines that are compared", None)
    exclude: list[Any] = key("a list of [low, high] in Hz: lines to leave out, as at the mains frequency", [])


class FrfOutputSpec(DialectSpec):
    file: Name | None = key("a path, relative to the study", None)
    variable: Name | None = key("the matrix, sheet or group that holds the column", None)
    rows: Pair[Count] | None = key("[first, last]: data rows from 1, inclusive", None)
    column: ColumnName = key("a complex column", None)
    real: Numbers = key("the column of the real part", None)
    imag: Numbers = key("the column of the imaginary part", None)
    size: Numbers = key("the column of the size, or {column, unit: dB}", None)
    phase: Numbers = key("the column of the phase, as {column, unit: deg}", None)
    coherence: Numbers = key("the column of the coherence, from 0 to 1", None)
    unit: str | None = key("the output's unit over the input's, such as g/N", None)
    scale: Quantity = key("a factor", None)
    conjugate: bool = key("true if the file is for exp(-iwt), so that a lag is a positive phase", False)


class MeasureSpec(Spec):
    """How a candidate would record one output."""

    dt: Quantity = key("the time between samples", None)
    every: Count | None = key("a whole number n, to keep every n-th sample", None)
    remove: Literal["mean", "trend"] | None = key("mean or trend", None)
    band: Pair[Quantity] | None = key("[low, high] in Hz, with null or 0 for an open side", None)


Sensors = Nested[Name | list[Name] | dict[str, MeasureSpec | None]]


class SuiteSpec(Spec):
    scales: list[Quantity] | None = key("a list of factors on the inputs", None)
    peaks: list[Quantity] | None = key("a list of peaks to scale each motion to, such as [0.1 g, 0.2 g]", None)
    spectral: list[Quantity] | None = key("a list of spectral accelerations to scale each motion to", None)
    period: Quantity = key("the period of the spectral acceleration", None)
    damping: Quantity = key("the damping ratio of the spectral acceleration, if not 5%", None)
    input: Name | None = key("the input whose size is meant, if there are several", None)


class RecordSpec(SharedSignalSpec):
    use: Use = key("fit, holdout, predict or candidate", "fit")
    inputs: dict[str, Nested[SignalSpec]] = key("named signals", {})
    outputs: dict[str, Nested[SignalSpec | FrfOutputSpec]] = key("named signals", {})
    frf: Nested[FrfSpec] | None = key("per and frequencies, if the outputs are frequency response functions", None)
    modes: Nested[ModesSpec] | None = key("measured frequencies, and perhaps shapes and sensors", None)
    spectrum: Nested[SpectrumSpec] | None = key("a band, to compare the output's spectrum and not its samples", None)
    start: Quantity = key("the time at which the model's initial values hold", None)
    window: Pair[Quantity] | None = key("[from, to]: the times between which samples are compared", None)
    parameters: Parameters = key("values or priors that hold for this record alone", {})
    split_by: ColumnName = key("a column, to make a record for each of its values", None)
    files: Name | None = key("a pattern such as tests/*.csv, to make a record for each file", None)
    suite: Nested[SuiteSpec] | None = key("the intensities at which a motion is predicted", None)
    measure: Sensors | None = key("the outputs that a candidate would record", None)
    could_add: Sensors | None = key("further outputs or sensors of a candidate, to choose among", None)
    add: Count | None = key("how many of `could_add` to choose", None)
    amplitudes: Nested[list[Quantity] | dict[str, list[Quantity]]] | None = key(
        "factors on a candidate's inputs, to choose among", None
    )


class ComponentSpec(Spec):
    weight: Quantity = key("the component's share; shares are scaled to sum to 1")
    mean: Quantity = key("its mean error, measured less predicted", 0)
    sigma: Quantity = key("its standard deviation")


class TableSpec(DialectSpec):
    file: Name | None = key("a path, relative to the study", None)
    values: list[Any] | None = key("a list of numbers, or for a covariance a list of rows", None)
    variable: Name | None = key("the variable or sheet that holds it", None)
    column: ColumnName = key("a name, or a number from 1", None)
    unit: str | None = key("the unit of the numbers, or for a covariance of their square roots", None)


class NoiseSpec(Spec):
    sigma: Nested[Quantity | list[Any] | TableSpec] = key(
        "the noise's scale: a value, `20% rms`, `2% each`, or a list or file with one per sample", None
    )
    averages: Annotated[Count, Field(ge=2)] | None = key(
        "how many hits or blocks an FRF averages, 2 or more, to take its sigma from its coherence", None
    )
    floor: Quantity = key("the least that any sample's sigma may be", None)
    family: Literal["gaussian", "laplace", "student_t", "mixture"] = key(
        "gaussian, laplace, student_t or mixture", "gaussian"
    )
    dof: Quantity = key("the degrees of freedom of student_t", None)
    components: list[Nested[ComponentSpec]] | None = key("a list of {weight, mean, sigma}", None)
    correlation: Quantity = key("the lag-one correlation, between -1 and 1", None)
    covariance: Nested[list[list[float]] | TableSpec] | None = key("a matrix as a list of rows, or its file", None)
    clipped: Pair[Quantity] | None = key("[low, high]: the sensor's limits, with null for an open side", None)


class PatchSpec(Spec):
    weight: Quantity = key("the prior weight, above 0", None)
    parameters: Parameters = key("named values or priors", {})
    noise: dict[str, Nested[NoiseSpec | None]] = key("a noise model per output", {})
    model: dict[str, Any] = key("the keys of the model that differ", {})


Phi = Annotated[Share, Field(gt=0, lt=1)]


class FalsifySpec(Spec):
    phi: Phi | Annotated[list[Phi], Field(min_length=1, max_length=20)] = key(
        "a probability between 0 and 1 such as 0.95, or a list whose first decides the verdict", 0.95
    )
    draws: Annotated[Count, Field(le=MAX_DRAWS)] | Literal["auto"] = key(
        f"a whole number from 1 to {MAX_DRAWS:,}, or auto", 1000
    )
    test: Kind = key("likelihood, residuals or chi_square", "likelihood")
    correction: Correction = key("benjamini_hochberg, bonferroni or sidak", "benjamini_hochberg")
    refit: bool = key("true to falsify on the odd samples, refit the priors, and select on the even ones", False)


class SelectSpec(Spec):
    method: Literal["auto", "nested", "laplace", "importance"] = key("auto, nested, laplace or importance", "auto")
    classes: Literal["unfalsified", "all"] = key("unfalsified or all", "unfalsified")
    keep_probability: Share = key("a probability above 0 and at most 1", 0.95, gt=0, le=1)
    budget: Count | None = key("the simulations that a class may take after stage 1, 250 or more", None, ge=250)
    search: bool | Literal["auto"] = key("true to search the classes, false to judge every one, or auto", "auto")
    visits: Count = key("the most classes that a search may visit, 10 or more", 20_000, ge=10)


class GammaSpec(Spec):
    gamma: Share = key("a share of the highest likelihood, above 0 and at most 1", gt=0, le=1)


class PostcheckSpec(Spec):
    bound: Literal["likelihood"] | GammaSpec = key("likelihood, or {gamma: 0.5} with gamma from 0 to 1", "likelihood")
    tolerance: Share = key("the most structured error to accept under inferred noise, such as 25%", 0.25, gt=0, le=1)


class StudySpec(Spec):
    """A study for hvf."""

    seed: Annotated[int, BeforeValidator(_no_boolean)] = key("a whole number, 0 or more", 0, ge=0)
    data: dict[str, Nested[RecordSpec]] = key("named records, each with its inputs and outputs", min_length=1)
    noise: dict[str, Nested[NoiseSpec]] = key("a noise model per output, such as y: {sigma: 5% rms}", {})
    parameters: Parameters = key("named values or priors", {})
    model: dict[str, Any] = key("the model's kind and that kind's keys", {})
    classes: dict[str, Nested[PatchSpec | None]] = key("named candidates, each a patch", {})
    choices: dict[str, dict[str, Nested[PatchSpec | None]]] = key("named axes, each of named patches", {})
    falsify: Nested[FalsifySpec] | None = key("the settings of stage 1", None)
    select: Nested[SelectSpec] | None = key("the settings of stage 2", None)
    postcheck: Nested[PostcheckSpec] | None = key("the settings of stage 3", None)
