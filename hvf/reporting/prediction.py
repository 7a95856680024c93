"""A whole prediction, of records and of suites, as the terminal, the report, a notebook and the exports take it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hvf.prediction.document import Forecast
from hvf.reporting import forecast_tables, suite_tables
from hvf.results.table import ResultTable


@dataclass(frozen=True)
class PredictionTable:
    """``make`` takes the classes that it is limited to, or None. A suite's tables are of all classes together."""

    title: str
    make: Callable[[Forecast, Sequence[str] | None], ResultTable]


SHOWN = {
    "peaks": PredictionTable("Peaks", forecast_tables.peaks),
    "measured": PredictionTable("Measured peaks", forecast_tables.measured),
    "limits": PredictionTable("Limits", forecast_tables.limits),
    "suite": PredictionTable("Suites", lambda prediction, _: suite_tables.pooled(prediction)),
    "fragility": PredictionTable("Fragility", lambda prediction, _: suite_tables.fragility(prediction)),
}
"""In the report and in a notebook, by their names in `hvf export --table`."""
BY_NAME = SHOWN | {"motions": PredictionTable("Motions", lambda prediction, _: suite_tables.by_motion(prediction))}


def sentences(prediction: Forecast) -> list[str]:
    """All but its warnings."""
    return forecast_tables.headline(prediction) + suite_tables.sentences(prediction)
