"""A result as tables, which the terminal, the report and the exports all take.

Each is a list of columns over one kind of row. New columns go last, as scripts may count them.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from hvf.results import presence, verdict, wording
from hvf.results.parts import PriorEffect, counting_order
from hvf.results.result import (
    AtPhi,
    ClassResult,
    ParameterSummary,
    PlacedChannel,
    ReductionResult,
    Spread,
    Status,
    StudyResult,
)
from hvf.results.table import BLANK, Cell, ResultTable, number, share, tabled, words

T = TypeVar("T")
Names = Sequence[str] | None
"""The classes that a table is limited to, or None for all."""

AMONG_THE_OFFERED = "Probabilities are among the classes offered."


@dataclass(frozen=True)
class Column(Generic[T]):
    """One with no ``heading`` is for programs only."""

    key: str
    heading: str
    cell: Callable[[T], Cell]


def _field(key: str, heading: str = "", form: str = ".3g") -> Column:
    """A number that the row has under the column's own key."""
    return Column(key, heading, lambda row: number(getattr(row, key), form))


def _by_class(columns: Sequence[Column[T]], rows: Iterable[tuple[str, T]], note: str = "") -> ResultTable:
    """Each row starts with the name of its class."""
    headings = {"class": "Class"} | {column.key: column.heading for column in columns}
    cells = ([words(name), *(column.cell(row) for column in columns)] for name, row in rows)
    return tabled(headings, cells, note)


def _entries(result: StudyResult, names: Names) -> list[tuple[str, ClassResult]]:
    return [(name, result.classes[name]) for name in result.ranked if names is None or name in names]


def _evidence_columns(result: StudyResult) -> list[Column[ClassResult]]:
    def probability(entry: ClassResult) -> Cell:
        text = wording.probability(entry.probability, entry.probability_error)
        return Cell(entry.probability, text if result.has_rivals else "")

    return [
        Column("log_evidence", "Log evidence", lambda entry: Cell(entry.log_evidence, wording.evidence(entry))),
        _field("log_evidence_error"),
        Column("probability", "Probability", probability),
        _field("probability_error"),
    ]


def _probability_note(result: StudyResult) -> str:
    weighed = any(entry.probability is not None for entry in result.classes.values())
    if not (weighed and result.has_rivals):
        return ""
    return AMONG_THE_OFFERED if result.complete else "Probabilities leave out the classes that failed."


def _unfalsified(entry: ClassResult) -> Cell:
    found_by_search = entry.unfalsified_fraction == 0 and entry.status not in (Status.FALSIFIED, Status.FAILED)
    return Cell(entry.unfalsified_fraction, "by search") if found_by_search else share(entry.unfalsified_fraction)


def _structure(error: float | None) -> Cell:
    return Cell(error, "none") if error == 0 else share(error)


_GRADE_COLUMNS: list[Column[ClassResult]] = [
    Column("residual_share", "Residual share", lambda entry: share(entry.residual_share)),
    Column("structured_error", "Structured error", lambda entry: _structure(entry.structured_error)),
    Column("grade", "Grade", lambda entry: words(entry.grade)),
]


def classes(result: StudyResult, names: Names = None) -> ResultTable:
    columns: list[Column[ClassResult]] = [
        Column("status", "Status", lambda entry: words(entry.status)),
        _field("misfit", "Misfit", ".2f"),
        Column("unfalsified_fraction", "Unfalsified", _unfalsified),
        _field("log_bound", form=".1f"),
        *_evidence_columns(result),
        Column("reason", "", lambda entry: words(entry.reason)),
        Column("detail", "", lambda entry: words(verdict.why_it_fell(entry))),
        *_GRADE_COLUMNS,
        _field("relative_log_evidence", form=".2f"),
    ]
    note = _probability_note(result)
    if len(result.validated or ()) > 1 and not verdict.is_by_parts(result):
        note += " The data cannot tell the validated ones apart."
    return _by_class(columns, _entries(result, names), note)


def evidence(result: StudyResult, names: Names = None) -> ResultTable:
    """Evidence as fit plus Ockham factor, beside the criteria that approximate it."""
    columns: list[Column[ClassResult]] = [
        _field("max_log_likelihood", "Max log-likelihood", ".1f"),
        _field("log_ockham_factor", "Log Ockham factor", ".1f"),
        *_evidence_columns(result),
        _field("log_evidence_bound", "Stage 3 bound", ".1f"),
        _field("information_gain", "Information gain", ".1f"),
        _field("aic", "AIC", ".1f"),
        _field("bic", "BIC", ".1f"),
        Column("evidence_method", "", lambda entry: words(entry.evidence_method)),
        _field("relative_log_evidence", form=".2f"),
    ]
    weighed = [(name, entry) for name, entry in _entries(result, names) if entry.log_evidence is not None]
    return _by_class(columns, weighed, _probability_note(result))


@dataclass(frozen=True)
class _NamedParameter:
    name: str
    summary: ParameterSummary


def _statistic(key: str, heading: str) -> Column[_NamedParameter]:
    return Column(key, heading, lambda row: Cell(getattr(row.summary, key), wording.statistic(row.summary, key)))


def parameters(result: StudyResult, names: Names = None) -> ResultTable:
    """The sampled parameters, then those that are expressions of them, and last each record's own."""
    columns: list[Column[_NamedParameter]] = [
        Column("parameter", "Parameter", lambda row: words(row.name)),
        Column("unit", "Unit", lambda row: Cell(row.summary.unit, row.summary.shown_unit)),
        _statistic("mean", "Mean"),
        _statistic("sd", "SD"),
        _statistic("q05", "5%"),
        _statistic("q50", "Median"),
        _statistic("q95", "95%"),
        _statistic("most_probable", "Most probable"),
        _statistic("best", "Best fit"),
    ]
    rows = []
    for name, entry in _entries(result, names):
        every = entry.sampled | (entry.derived or {})
        rows += [(name, _NamedParameter(key, every[key])) for key in sorted(every, key=lambda key: "[" in key)]
    return _by_class(columns, rows)


def _rms_error(channel: PlacedChannel) -> Cell:
    fit = channel.fit
    return Cell(fit.rms_error, wording.figure(fit.rms_error / fit.shown[1], ".4g"))


def channels(result: StudyResult, names: Names = None) -> ResultTable:
    columns: list[Column[PlacedChannel]] = [
        Column("record", "Record", lambda each: words(each.record)),
        Column("channel", "Channel", lambda each: words(each.name)),
        Column("use", "Use", lambda each: words("holdout" if each.held_out else "fit")),
        Column("samples", "Samples", lambda each: number(each.fit.samples, ",d")),
        Column("misfit", "Misfit", lambda each: number(each.fit.misfit, ".2f")),
        Column("rms_error", "RMS error", _rms_error),
        Column("unit", "Unit", lambda each: Cell(each.fit.unit, each.fit.shown[0])),
        Column("residual_share", "Residual share", lambda each: share(each.fit.residual_share)),
        Column("correlation_factor", "Correlation factor", lambda each: number(each.fit.correlation_factor)),
        Column("structured_error", "Structured error", lambda each: _structure(each.fit.structured_error)),
    ]
    rows = [(name, channel) for name, entry in _entries(result, names) for channel in _in_order(entry)]
    inferred = any(channel.fit.noise_inferred for _, channel in rows)
    note = "Inferred noise brings any misfit to about 1: go by the residual share." if inferred else ""
    return _by_class(columns, rows, note)


def _in_order(entry: ClassResult) -> list[PlacedChannel]:
    return sorted(entry.all_channels, key=lambda each: (each.held_out, counting_order(each.record)))


def choices(result: StudyResult, names: Names = None) -> ResultTable:
    axes = result.choices if result.choices and result.has_rivals else {}
    rows = (
        [words(axis), words(option), Cell(chance, wording.probability(chance))]
        for axis, options in axes.items()
        for option, chance in options.items()
    )
    return tabled({"choice": "Choice", "option": "Option", "probability": "Probability"}, rows)


def inclusion(result: StudyResult, names: Names = None) -> ResultTable:
    """Each optional parameter, and then each group that the data cannot tell apart."""
    statistics = {"mean": "Mean", "sd": "SD", "q05": "5%", "q50": "Median", "q95": "95%"}

    def row(label: str, chance: float, size: Spread | None) -> list[Cell]:
        size = size or Spread(unit="")
        values = [Cell(getattr(size, key), wording.statistic(size, key)) for key in statistics]
        return [words(label), Cell(chance, wording.probability(chance)), Cell(size.unit, size.shown_unit), *values]

    rows = [row(name, chance, result.if_present.get(name)) for name, chance in (result.inclusion or {}).items()]
    rows += [row(presence.either(group), group.probability, None) for group in result.alternatives]
    note = "The probability that each is present, over all classes, and its size if it is."
    if not result.complete or result.validated == []:
        note += " No class is validated, so these are no findings."
    return tabled({"parameter": "Parameter", "probability": "Probability", "unit": "Unit", **statistics}, rows, note)


def visited(result: StudyResult, names: Names = None) -> ResultTable:
    """The most probable classes of a search, whether they were judged in full or not."""
    rows = (
        [
            words(each.name),
            number(each.log_evidence, ".2f"),
            Cell(each.probability, wording.probability(each.probability)),
        ]
        for each in (result.search.leading if result.search else ())
        if names is None or each.name in names
    )
    return tabled({"class": "Class", "log_evidence": "Log evidence", "probability": "Probability"}, rows)


def priors(result: StudyResult, names: Names = None) -> ResultTable:
    """How the odds move with each prior that only one of two rivals has."""

    def row(effect: PriorEffect) -> list[Cell]:
        both = [Cell(value, wording.odds(value)) for value in (effect.log_odds, effect.log_odds_if_wider)]
        return [*map(words, (effect.leader, effect.rival, effect.parameter, effect.owner)), *both]

    effects = [each for each in result.prior_effects if names is None or each.leader in names or each.rival in names]
    effects.sort(key=lambda effect: effect.log_odds_if_wider)
    headings = {"leader": "Leader", "rival": "Rival", "parameter": "Prior of", "owner": "In"}
    headings |= {"log_odds": "Odds", "log_odds_if_wider": "If wider"}
    return tabled(headings, map(row, effects), "The leader's odds, and with that prior ten times as wide.")


def phi(result: StudyResult, names: Names = None) -> ResultTable:
    columns: list[Column[AtPhi]] = [
        _field("phi", "φ", "g"),
        _field("log_bound", "Log bound", ".1f"),
        Column("unfalsified_fraction", "Unfalsified", lambda at: share(at.unfalsified_fraction)),
    ]
    return _by_class(columns, [(name, at) for name, entry in _entries(result, names) for at in entry.by_phi or ()])


def _basis_error(place: str, heading: str) -> Column[ReductionResult]:
    def cell(basis: ReductionResult) -> Cell:
        check = getattr(basis, place)
        return number(check.error, ".4f") if check else BLANK

    return Column(f"{place}_error", heading, cell)


def reduction(result: StudyResult, names: Names = None) -> ResultTable:
    columns: list[Column[ReductionResult]] = [
        _field("dofs", "DOFs", ",d"),
        _field("vectors", "Basis vectors", ",d"),
        _field("full_solves", "Full solves", ",d"),
        _basis_error("prior", "In the prior"),
        _basis_error("best", "At the best model"),
        _basis_error("posterior", "In the posterior"),
    ]
    return _by_class(columns, [(name, entry.reduction) for name, entry in _entries(result, names) if entry.reduction])


def _outcome(result: StudyResult) -> str:
    if result.validated is None:
        return "incomplete"
    return "validated" if result.validated else "none validated"


def runs(result: StudyResult, names: Names = None) -> ResultTable:
    """One row: the verdict, and the best supported class."""
    top_name, top = _entries(result, names)[0]
    validated = result.validated or []
    rest = ["..."] if len(validated) > verdict.MOST_NAMED else []
    either = " or ".join(validated[: verdict.MOST_NAMED] + rest)
    columns: list[Column[ClassResult]] = [
        Column("verdict", "Verdict", lambda _: words(_outcome(result))),
        Column("validated", "Validated", lambda _: Cell("; ".join(validated), either)),
        Column("falsified", "Falsified", lambda _: number(len(result.with_status(Status.FALSIFIED)), "d")),
        Column("top_class", "Top class", lambda _: words(top_name)),
        _field("misfit", "Misfit", ".2f"),
        *_evidence_columns(result),
        Column("warnings", "Warnings", lambda _: number(len(verdict.warnings(result)), "d")),
        *_GRADE_COLUMNS,
    ]
    return tabled({each.key: each.heading for each in columns}, [[each.cell(top) for each in columns]])


_TABLES = classes, evidence, parameters, channels, choices, inclusion, visited, priors, phi, reduction, runs
BY_NAME: dict[str, Callable[[StudyResult, Names], ResultTable]] = {build.__name__: build for build in _TABLES}
