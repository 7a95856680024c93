"""A suite of motions in words and tables."""

from collections.abc import Iterator

import numpy as np

from hvf.prediction.document import Forecast, Fragility, SuiteForecast, SuiteOutput
from hvf.reporting.forecast_tables import event
from hvf.results.table import Cell, ResultTable, number, tabled, words
from hvf.results.wording import counted

_PLACE = {"suite": "Suite", "output": "Output"}
_QUANTILES = {"q05": "5%", "q50": "Median", "q95": "95%"}
BEYOND = "beyond the tests"
MOST_RISE = 0.6
"""A curve that rises by more from one level to the next cannot be read between them."""


def _outputs(prediction: Forecast) -> Iterator[tuple[list[Cell], SuiteForecast, SuiteOutput]]:
    for name, suite in prediction.suites.items():
        for label, output in suite.outputs.items():
            yield [words(name), words(label)], suite, output


def _in_unit(value: float | None, shown: tuple[str, float]) -> Cell:
    """A quantile that lies among failed draws is unbounded."""
    return Cell(value, "unbounded" if value is None else f"{float(f'{value / shown[1]:.3g}'):g} {shown[0]}".strip())


def _range(peak: float | None, output: SuiteOutput) -> Cell:
    return words("" if peak is not None and peak <= (output.tested_peak or 0) else BEYOND)


def _level_heading(prediction: Forecast) -> str:
    return ", or ".join(dict.fromkeys(suite.measure for suite in prediction.suites.values()))


def pooled(prediction: Forecast) -> ResultTable:
    rows = []
    for place, suite, output in _outputs(prediction):
        for level, *peaks in zip(suite.levels, output.q05, output.q50, output.q95, strict=True):
            cells = [_in_unit(peak, output.shown) for peak in peaks]
            rows.append([*place, _in_unit(level, suite.shown), words(output.unit), *cells, _range(peaks[1], output)])
    columns = {**_PLACE, "level": _level_heading(prediction), "unit": "", **_QUANTILES, "range": "Range"}
    return tabled(columns, rows, "The peak, over all the motions and draws.")


def by_motion(prediction: Forecast) -> ResultTable:
    rows = [
        [*place, words(motion), _in_unit(level, suite.shown), words(output.unit), _in_unit(peak, output.shown)]
        for place, suite, output in _outputs(prediction)
        for motion, peaks in output.by_motion.items()
        for level, peak in zip(suite.levels, peaks, strict=True)
    ]
    return tabled({**_PLACE, "motion": "Motion", "level": _level_heading(prediction), "unit": "", "peak": "Peak"}, rows)


def fragility(prediction: Forecast) -> ResultTable:
    rows = []
    for place, suite, output in _outputs(prediction):
        for limit in output.limits:
            head = [*place, Cell(limit.side, event(place[1].text, limit, output.shown)), number(limit.value)]
            beyond = words("" if limit.tested else BEYOND)
            for level, *chances in zip(suite.levels, limit.probability, limit.q05, limit.q95, strict=True):
                rows.append([*head, _in_unit(level, suite.shown), *(number(each, ".2f") for each in chances), beyond])
    columns = {**_PLACE, "output": "", "side": "Limit", "limit": "", "level": _level_heading(prediction)}
    columns |= {"probability": "Probability", "q05": "5%", "q95": "95%", "range": "Range"}
    return tabled(
        columns, rows, "The band allows for the parameters, the class, the model's error and the suite's size."
    )


def sentences(prediction: Forecast) -> list[str]:
    lines = []
    for name, suite in prediction.suites.items():
        motions = counted(len(next(iter(suite.outputs.values())).by_motion), "motion")
        lines.append(f"Suite '{name}' has {motions} at {counted(len(suite.levels), 'level')}, on {suite.draws} draws.")
        for label, output in suite.outputs.items():
            lines += [_even_odds(event(label, limit, output.shown), limit, suite) for limit in output.limits]
    return lines


def _even_odds(asked: str, limit: Fragility, suite: SuiteForecast) -> str:
    first = _first_at_half(limit.probability)
    if first and limit.probability[first] - limit.probability[first - 1] > MOST_RISE:
        below, above = (_in_unit(level, suite.shown).text for level in suite.levels[first - 1 : first + 1])
        where = f"between {below} and {above}"
    else:
        middle, low, high = (_where_half(curve, suite) for curve in (limit.probability, limit.q95, limit.q05))
        where = middle if low == high else f"{middle} (90% from {low} to {high})"
    proviso = "" if limit.tested else f", if the model holds {BEYOND}"
    return f"Half the motions give {asked} where {suite.measure} is {where}{proviso}."


def _first_at_half(curve: list[float]) -> int | None:
    return next((k for k, chance in enumerate(curve) if chance >= 0.5), None)


def _where_half(curve: list[float], suite: SuiteForecast) -> str:
    first = _first_at_half(curve)
    if not first:
        side, level = ("over", suite.levels[-1]) if first is None else ("at most", suite.levels[0])
        return f"{side} {_in_unit(level, suite.shown).text}"
    pair = slice(first - 1, first + 1)
    return _in_unit(float(np.interp(0.5, curve[pair], suite.levels[pair])), suite.shown).text
