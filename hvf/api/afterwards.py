"""What follows a verdict: predictions, the plan of a next test, and the report."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hvf.api.stages import Result, as_study
from hvf.planning.document import plan_json
from hvf.planning.publish import check, plan_into
from hvf.prediction.document import forecast_json
from hvf.prediction.no_answer import NoPrediction, NothingValidated
from hvf.prediction.publish import checked, predict_into
from hvf.prediction.request import Limit, Request, parse_limit
from hvf.reporting import forecast_tables, plan_tables, prediction
from hvf.reporting.notebook import as_html
from hvf.results.table import ResultTable
from hvf.stages.session import Session, executor_for, session
from hvf.study import Study

Names = str | Sequence[str]


class NoAnswer(Exception):
    """No class is validated, or no number could be trusted. The message says which."""


@dataclass(frozen=True, eq=False, repr=False)
class _Answer:
    """``document`` is what the command's `--json` prints."""

    folder: Path
    document: dict[str, Any]
    _sentences: list[str]
    _tables: list[tuple[str, ResultTable]]

    def __repr__(self) -> str:
        return "\n".join(self._sentences)

    def _repr_html_(self) -> str:
        return as_html(self._sentences, self._tables)


class Prediction(_Answer):
    """Of `predict`."""


class Plan(_Answer):
    """Of `plan`."""


def _listed(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _limits(texts: Names) -> tuple[Limit, ...]:
    return tuple(map(parse_limit, _listed(texts)))


@contextmanager
def _session(study: Study, out: str | Path | None, jobs: int | None) -> Iterator[Session]:
    if jobs is not None and jobs < 1:
        raise ValueError("jobs must be 1 or more.")
    with session(study, executor_for(jobs), None if out is None else Path(out)) as current:
        try:
            yield current
        except (NothingValidated, NoPrediction) as error:
            raise NoAnswer(str(error)) from None


def predict(
    study: Study | str | Path,
    *,
    records: Names = (),
    outputs: Names = (),
    limits: Names = (),
    classes: Names = (),
    draws: int | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
) -> Prediction:
    """As `hvf predict`, with limits such as ``"drift=60 mm"``. Raises `NoAnswer` where that gives no number."""
    if draws is not None and not 20 <= draws <= 100_000:
        raise ValueError("draws must be from 20 to 100,000.")
    study = as_study(study)
    asked = Request(_listed(records), _listed(outputs), _listed(classes), _limits(limits), draws)
    order = checked(study, asked)
    with _session(study, out, jobs) as current:
        _, found = predict_into(current, order)
    sentences = prediction.sentences(found) + [f"Warning: {line}" for line in forecast_tables.warnings(found)]
    tables = [(kind.title, kind.make(found, None)) for kind in prediction.SHOWN.values()]
    return Prediction(current.folder.path, json.loads(forecast_json(found)), sentences, tables)


def plan(
    study: Study | str | Path,
    *,
    limits: Names = (),
    priors: bool = False,
    out: str | Path | None = None,
    jobs: int | None = None,
) -> Plan:
    """As `hvf plan`. Raises `NoAnswer` if the study has data and validates no class."""
    study, parsed = as_study(study), _limits(limits)
    check(study, parsed)
    with _session(study, out, jobs) as current:
        found = plan_into(current, parsed, priors)
    document = json.loads(plan_json(found))
    return Plan(current.folder.path, document, plan_tables.sentences(found), list(plan_tables.tables(found)))


def report(source: Result | Prediction | str | Path, figures: Names = ()) -> Path:
    """Write the report of a result, a result folder or a study that has been run, and return the page's path.

    ``figures`` are formats in which to save each figure too. What could not be shown is a Python warning.
    """
    from hvf.reporting.artifacts import locate
    from hvf.reporting.publish import remake

    if not set(_listed(figures)) <= {"pdf", "png", "svg"}:
        raise ValueError("figures may be pdf, png or svg.")
    path, doubt = locate(Path(source) if isinstance(source, str | Path) else source.folder, (), None)
    written = remake(path, _listed(figures), lambda: None)
    for message in filter(None, [doubt, *written.troubles]):
        warnings.warn(message, stacklevel=2)
    return written.page
