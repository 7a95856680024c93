"""A prediction as tables and sentences, the same in the terminal, the report and the exports."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hvf.planning.document import Plan
from hvf.prediction.document import Chance, Forecast, Fragility, LimitChance, OutputForecast, Statistics, Summary
from hvf.prediction.ensemble import BANDS, UNSEEN
from hvf.prediction.measured import TRANSFORMED
from hvf.reporting.artifacts import Artifacts
from hvf.results import wording
from hvf.results.table import BLANK, Cell, ResultTable, number, tabled, words

AVERAGE = "(average)"
MOST_DIGITS = 7
LEAST_SHOWN = 0.001
"""Probabilities have three decimals."""
_STATISTICS = dict(zip(BANDS, ("Mean", "SD", "5%", "Median", "95%"), strict=True))
_PLACE = {"record": "Record", "output": "Output", "class": "Class"}


@dataclass(frozen=True)
class _Entry:
    """One class's summary of one output, or the average's."""

    record: str
    name: str
    label: str
    output: OutputForecast
    summary: Summary

    @property
    def place(self) -> list[Cell]:
        return [words(self.record), words(self.name), words(self.label)]


def _entries(prediction: Forecast, names: Sequence[str] | None) -> Iterator[_Entry]:
    """Per output, the average and then each class. One class is its own average."""
    for record, name, output in prediction.outputs():
        if len(output.classes) > 1:
            yield _Entry(record, name, AVERAGE, output, output.average)
        for label, summary in output.classes.items():
            if names is None or label in names:
                yield _Entry(record, name, label, output, summary)


def _digits(found: Statistics) -> int:
    size, sd = abs(found.mean or 0), found.sd or 0
    is_rounding = sd <= 1e-9 * size
    return min(wording.digits(size, 0 if is_rounding else sd), MOST_DIGITS)


def _value(value: float | None, factor: float, digits: int) -> Cell:
    """A quantile that lies among failed draws is unbounded."""
    return Cell(value, "unbounded" if value is None else f"{value / factor:.{digits}g}")


def _statistics(found: Statistics, output: OutputForecast) -> list[Cell]:
    digits = _digits(found)
    return [_value(getattr(found, key), output.shown[1], 3 if key == "sd" else digits) for key in BANDS]


def _noise(noisy: bool) -> Cell:
    return words("with" if noisy else "without")


def _unit(output: OutputForecast) -> Cell:
    return Cell(output.unit, output.shown[0])


def _share(share: float) -> str:
    return f"{100 * share:.{2 if share < 1 else 3}g}%"


def peaks(prediction: Forecast, names: Sequence[str] | None = None) -> ResultTable:
    rows = []
    for entry in _entries(prediction, names):
        summary = entry.summary
        error = Cell(summary.model_error, _share(summary.model_error) if summary.model_error else "")
        for noisy, peak in ((False, summary.peak), (True, summary.peak_with_noise)):
            if peak:
                rows.append([*entry.place, _noise(noisy), _unit(entry.output), *_statistics(peak, entry.output), error])
    return tabled({**_PLACE, "noise": "Noise", "unit": "Unit", **_STATISTICS, "model_error": "Model error"}, rows)


def measured(prediction: Forecast, names: Sequence[str] | None = None) -> ResultTable:
    """Each measured peak, beside what the draws give when they are measured in the same way."""
    rows = []
    for entry in _entries(prediction, names):
        found = entry.summary.measured
        if found is None:
            continue
        transformed = TRANSFORMED in found.treatment
        unit, factor = (words(""), 1.0) if transformed else (_unit(entry.output), entry.output.shown[1])
        values = found.peak, found.predicted.q05, found.predicted.q50, found.predicted.q95
        cells = [_value(value, factor, _digits(found.predicted)) for value in values]
        rows.append([*entry.place, words(", ".join(found.treatment)), unit, *cells, _probability(found.exceeded)])
    columns = {**_PLACE, "treatment": "Signal", "unit": "Unit", "measured": "Measured"}
    columns |= {"q05": "5%", "q50": "Median", "q95": "95%", "exceeded": "Chance of as much"}
    return tabled(columns, rows, "The prediction has noise, and is treated as the measurement was.")


def chance(found: Chance) -> str:
    """So many draws cannot show that something is impossible, or certain."""
    least, value = max(found.resolution, LEAST_SHOWN), found.probability
    one_draw = least / UNSEEN
    if least >= 0.5:
        return f"{value:.3f} ± {max(found.error, one_draw):.3f}"
    if one_draw <= value <= 1 - one_draw:
        return f"{value:.3f} ± {max(found.error, LEAST_SHOWN):.3f}"
    bound = math.ceil(1000 * least) / 1000
    return f"<{bound:.3f}" if value < 0.5 else f">{1 - bound:.3f}"


def _probability(found: Chance | None) -> Cell:
    return Cell(found.probability, chance(found)) if found else BLANK


def event(name: str, limit: LimitChance | Fragility, shown: tuple[str, float]) -> str:
    unit, factor = shown
    value = f"{limit.value / factor:.6g} {unit}".strip()
    return {"size": f"|{name}| > {value}", "above": f"{name} > {value}", "below": f"{name} < {value}"}[limit.side]


def limits(prediction: Forecast, names: Sequence[str] | None = None) -> ResultTable:
    rows = []
    for entry in _entries(prediction, names):
        for limit in entry.summary.limits:
            side = Cell(limit.side, event(entry.name, limit, entry.output.shown))
            head = [*entry.place, side, number(limit.value), _unit(entry.output)]
            exact = _probability(limit.without_model_error)
            rows.append([*head, _noise(False), _probability(limit), number(limit.error), exact])
            if limit.with_noise:
                noisy = limit.with_noise
                rows.append([*head, _noise(True), _probability(noisy), number(noisy.error), BLANK])
    columns = {**_PLACE, "output": "", "side": "Limit", "limit": "", "unit": "", "noise": "Noise"}
    columns |= {"probability": "Probability", "probability_error": "", "without_model_error": "Without model error"}
    return tabled(columns, rows)


def bands(stored: Artifacts, names: Sequence[str] | None = None) -> ResultTable:
    """The average's bands, or those of the classes named. A record with no times has row numbers, from 1."""
    prediction = stored.prediction
    assert prediction is not None
    rows = []
    for record, name, output in prediction.outputs():
        first = 0 if prediction.records[record].timed else 1
        time = [number(first + at, ".8g") for at in output.bands.time]
        for label, path in _band_paths(output, names).items():
            for noisy in (False, True):
                head = [words(record), words(name), words(label), _noise(noisy), _unit(output)]
                stored_bands = _stored_bands(stored, (record, name, *path), noisy)
                rows += [[*head, at, *_statistics(band, output)] for at, band in zip(time, stored_bands, strict=False)]
    along = dict.fromkeys(output.along or "Time or row" for _, _, output in prediction.outputs())
    return tabled({**_PLACE, "noise": "Noise", "unit": "Unit", "time": ", or ".join(along), **_STATISTICS}, rows)


def _band_paths(output: OutputForecast, names: Sequence[str] | None) -> dict[str, tuple[str, ...]]:
    if names:
        return {name: ("classes", name) for name in names if name in output.classes}
    return {AVERAGE if len(output.classes) > 1 else next(iter(output.classes)): ("average",)}


def _stored_bands(stored: Artifacts, path: tuple[str, ...], noisy: bool) -> list[Statistics]:
    """Empty if there are none."""
    found = [stored.array("predict", *path, f"{key}_with_noise" if noisy else key) for key in BANDS]
    columns = [column.tolist() for column in found if column is not None]
    return [Statistics(*values) for values in zip(*columns, strict=True)]


def headline(prediction: Forecast) -> list[str]:
    lines = [_source(prediction)]
    if prediction.left_out >= LEAST_SHOWN:
        left_out = wording.probability(prediction.left_out)
        lines.append(f"Among the classes offered, those that are left out have the probability {left_out}.")
    lines += _allowances(prediction)
    warned = {(warning.code, warning.record) for warning in prediction.warnings}
    for record, name, output in prediction.outputs():
        # A draw that failed counts as passing, though it may not have.
        verb = "is at most" if ("simulations_failed", record) in warned else "is"
        proviso = ", if the model holds beyond what was tested" if ("extrapolation", record) in warned else ""
        for limit in output.average.limits:
            asked = event(name, limit, output.shown)
            lines.append(f"In record '{record}', the probability of {asked} {verb} {chance(limit)}{proviso}.")
    return lines


def _source(prediction: Forecast) -> str:
    classes = prediction.classes
    draws = f", from {wording.counted(prediction.draws, 'draw')}" if prediction.records else ""
    if len(classes) == 1:
        return f"Predicted by {next(iter(classes))}{draws}."
    each = f"{draws} each" if draws else ""
    shown = [f"{name} (weight {wording.probability(entry.weight)})" for name, entry in classes.items()]
    return f"Predicted by the average of {wording.listed(shown, 4)}{each}."


def _allowances(prediction: Forecast) -> list[str]:
    averages = [output.average for _, _, output in prediction.outputs()]
    errors = [average.model_error for average in averages]
    lines = []
    if any(errors):
        most = _share(max(errors))
        size = most if _share(min(errors)) == most else f"up to {most}"
        whole = "each value" if all(output.along for _, _, output in prediction.outputs()) else "the peak"
        lines.append(f"All numbers allow for the model's error, with an sd of {size} of {whole}.")
    factor = max((average.noise_factor for average in averages if average.peak_with_noise), default=1.0)
    if round(factor, 1) > 1:
        lines.append(f"Readings are given up to {factor:.1f} times the stated noise, as the residuals show.")
    return lines


def warnings(answer: Forecast | Plan) -> list[str]:
    """Each once. Going beyond the data is the record's doing, so the most probable class speaks for all."""
    owners: dict[str, list[str]] = {}
    untested = set()
    for warning in answer.warnings:
        if warning.code == "extrapolation":
            if warning.record in untested:
                continue
            untested.add(warning.record)
        names = owners.setdefault(warning.message, [])
        if warning.class_name and len(answer.classes) > 1 and warning.code != "classes_indistinguishable":
            names.append(warning.class_name)
    return [f"{wording.listed(names, 4)}: {message}" if names else message for message, names in owners.items()]
