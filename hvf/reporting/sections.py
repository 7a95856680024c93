"""What the report says, in order: its sections, each a list of sentences, tables and figures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from hvf.reporting import engineering, forecast_tables, found, presence
from hvf.reporting import prediction as predicted
from hvf.reporting.artifacts import Artifacts
from hvf.reporting.blocks import MOST_ROWS, Alert, Block, Heading, Plot, first_rows
from hvf.reporting.exhibits import Definition, Exhibits, Trace
from hvf.reporting.figures import kinds, loops, posterior, sketch, stages
from hvf.reporting.figures.forecast import forecast
from hvf.reporting.figures.suite import suite_figure
from hvf.reporting.text import record_called
from hvf.results import tables, verdict, wording
from hvf.results.found import modes_of
from hvf.results.result import Status, StudyResult
from hvf.results.table import ResultTable, number, tabled, words

MOST_FORECASTS = 12
LEADING_ROWS = 20
"""Of a table of classes that is too long for the top of the page, and is given whole at its end."""


def blocks(stored: Artifacts, exhibits: Exhibits) -> Iterator[Block]:
    result = stored.result
    yield from presence.blocks(result)
    yield from _path(stored)
    yield from _falsification(stored)
    yield from _selection(result)
    for name in stored.featured:
        yield Heading(f"Class {name}: {_standing(result, name)}")
        yield from _one_class(stored, name, exhibits)
    yield from _fallen(result, exhibits)
    if exhibits.loops:
        yield Heading("Hysteresis and degradation")
        yield Plot(("hysteresis",), loops.caption(exhibits.loops), partial(loops.loops, exhibits.loops))
    yield from _prediction(stored)
    if len(result.classes) > MOST_ROWS:
        yield Heading("All the classes")
        yield _classes(result)


def _classes(result: StudyResult) -> ResultTable:
    table = tables.classes(result).without("detail", "grade")
    columns = {"rank": "Rank" if len(table.rows) > MOST_ROWS else "", **table.columns, "why": "Why"}
    rows = [{"rank": number(rank, "d"), **row, "why": row["detail"]} for rank, row in enumerate(table.rows, 1)]
    return replace(table, columns=columns, rows=rows)


def _path(stored: Artifacts) -> Iterator[Block]:
    yield Heading("The path of the classes")
    caption = (
        "Stage 1 drops each class of which no model can explain the data. Stage 2 ranks the rest by their evidence. "
        "Stage 3 tests the winners on the whole, on each channel, and on any held-out records."
    )
    yield Plot(("path",), caption, partial(stages.path, stored))
    table = _classes(stored.result)
    yield from first_rows(table, "under “All the classes”", MOST_ROWS if len(table.rows) <= MOST_ROWS else LEADING_ROWS)
    notes = {
        "misfit": "Misfit is the RMS residual of the class's best model, in units of the noise: about 1 is a full fit.",
        "residual_share": "Inferred noise brings any misfit to about 1: go by the residual's share of the signal.",
        "structured_error": "The structured error is the residual that has a pattern, as a share of the signal.",
        "unfalsified_fraction": "Unfalsified is the share of its prior draws that passed stage 1.",
    }
    yield " ".join(note for key, note in notes.items() if key in table.shown)


def _falsification(stored: Artifacts) -> Iterator[Block]:
    screened = [entry for entry in stored.screening.classes.values() if entry.max_log_likelihood is not None]
    if not screened:
        return
    yield Heading("Stage 1: log-likelihoods against the bound")
    caption = (
        "Each class's prior draws (the central 50% and 90% of those that ran), and the best model found by search."
    )
    bounds = [entry.log_bound for entry in screened if entry.log_bound is not None]
    by_phi = screened[0].by_phi or []
    if bounds:
        span = " to ".join(dict.fromkeys(wording.figure(edge, ".1f") for edge in (min(bounds), max(bounds))))
        caption += f" Models left of the line are falsified. The log bound is {span} at φ = {by_phi[0].phi:g}."
        if any(entry.residual_share is not None for entry in screened):
            caption += " It is the lowest over the noise's prior, and each model must pass its own."
    else:
        caption += " This study tests each residual, so there is no bound on the log-likelihood."
    yield Plot(("likelihoods",), caption, partial(stages.likelihoods, stored))
    reduced = tables.reduction(stored.result)
    if reduced.rows:
        yield "Large models ran on a reduced basis. These are its worst errors against full solves, over the noise:"
        yield from first_rows(reduced, "in hvf export --table reduction")
    if len(by_phi) > 1:
        yield from first_rows(tables.phi(stored.result), "in hvf export --table phi", 3 * MOST_ROWS)


def _selection(result: StudyResult) -> Iterator[Block]:
    table = tables.evidence(result)
    if not table.rows:
        return
    yield Heading("Stage 2: evidence")
    yield (
        "The log evidence is the fit (the highest log-likelihood) plus the log Ockham factor (the price of tuning). "
        "It cannot be compared with that of a run on other samples, or with other correlation factors."
    )
    if len(table.rows) > 1:
        caption = "Evidence, split into fit and Ockham factor. A bar to the left is a loss against the top class."
        if len(table.rows) > stages.MOST_WEIGHED:
            caption += f" Only the first {stages.MOST_WEIGHED} classes are shown."
        yield Plot(("evidence",), caption, partial(stages.evidence, result))
    yield from first_rows(table, "in hvf export --table evidence", stages.MOST_WEIGHED)
    if result.choices and result.has_rivals:
        caption = "The probability of each option among those offered, summed over the classes that have it."
        if len(result.choices) > stages.MOST_AXES or max(map(len, result.choices.values())) > stages.MOST_OPTIONS:
            caption += " Not all fit: see hvf export --table choices."
        yield Plot(("choices",), caption, partial(stages.choices, result.choices))
    effects = tables.priors(result)
    if effects.rows:
        yield Heading("Priors that only one rival has", 3)
        yield "A wider prior costs its class evidence. If that turns the odds, the ranking rests on that prior."
        yield from first_rows(effects, "in hvf export --table priors")


def _standing(result: StudyResult, name: str) -> str:
    status, validated = result.classes[name].status, result.validated or []
    if status is Status.SELECTED and not result.complete:
        return "no verdict"
    if status is Status.VALIDATED and len(validated) > 1:
        return f"one of {len(validated)} that the data cannot tell apart"
    return status


def _one_class(stored: Artifacts, name: str, exhibits: Exhibits) -> Iterator[Block]:
    entry = stored.result.classes[name]
    if entry.detail:
        yield entry.detail
    if entry.grade:
        yield f"It {verdict.graded_as(entry)}."
    for record, held in (entry.holdout or {}).items():
        if held.objection and held.objection not in (entry.detail or ""):
            yield f"Record '{record}' was held out, and its best model {held.objection}."
    if name in exhibits.definitions:
        yield from _definition(name, exhibits.definitions[name])
    if modes_of(entry):
        yield from found.modes(stored.result, name)
    elif entry.parameters:
        yield from _parameters(stored, name, exhibits)
    yield from engineering.modes(exhibits.modes.get(name, []))
    yield Heading("Data against prediction", 3)
    yield from found.spectra(stored.result, name, exhibits.singular)
    table = tables.channels(stored.result, [name]).without("class")
    traces = [trace for trace in exhibits.traces if trace.class_name == name]
    if 0 < len(traces) < len(table.rows):
        yield f"The figures show {len(traces)} of the {len(table.rows)} channels: those that fit worst."
    if entry.reason:  # the channel that it fits worst is the likeliest cause
        traces.sort(key=lambda trace: -(trace.misfit or 0))
    yield from map(_trace, traces)
    yield table
    yield from engineering.cyclic_tests(exhibits.cyclic.get(name, []), with_cycles=name == stored.featured[0])


def _definition(name: str, definition: Definition) -> Iterator[Block]:
    yield Heading("The model", 3)
    if sketch.fits(definition.links):
        caption = "The nodes, and the elements that join them. This is not to scale."
        yield Plot(("sketch", name), caption, partial(sketch.sketch, definition.links))
    rows = (list(map(words, row)) for row in definition.rows)
    yield from first_rows(tabled({"key": "Key", "name": "Name", "value": "Is"}, rows), "in the resolved study")


def _parameters(stored: Artifacts, name: str, exhibits: Exhibits) -> Iterator[Block]:
    entry, sample = stored.result.classes[name], stored.posterior(name)
    yield Heading("Parameters", 3)
    yield tables.parameters(stored.result, [name]).without("class", "q50")
    yield from verdict.parameter_remarks(entry)
    priors = [prior for prior in exhibits.priors if prior.class_name == name]
    if priors:
        caption = "The study's prior against the posterior, each scaled to the same height."
        if sample is None:
            caption = "The prior, and the best model. This class has no posterior, as it was not weighed."
        if len(priors) > posterior.MOST_PARAMETERS:
            caption += f" The first {posterior.MOST_PARAMETERS} are shown."
        yield Plot(("posterior", name), caption, partial(posterior.marginals, entry.sampled, priors, sample))
    count = len(entry.sampled)
    if sample and count > 1:
        caption = "The posterior, pair by pair. A slanted cloud means that one parameter can make up for the other."
        if count > posterior.MOST_PAIRED:
            caption += f" These are the {posterior.MOST_PAIRED} most correlated of {count}."
        yield Plot(("pairs", name), caption, partial(posterior.pairs, entry.sampled, sample.values, sample.weights))


def _trace(trace: Trace) -> Plot:
    kind = kinds.BY_KIND[trace.kind]
    name = ("holdout" if trace.held_out else "fit", trace.class_name, trace.record, trace.channel)
    caption = f"'{trace.channel}' in {record_called(trace.record, trace.held_out)}. {kind.caption(trace)}"
    return Plot(name, caption, partial(kind.alone, trace))


def _fallen(result: StudyResult, exhibits: Exhibits) -> Iterator[Block]:
    if not exhibits.rivals:
        return
    yield Heading("How the other classes miss")
    caption = "The best model of each close class that fell, on the channel that it fits worst."
    if any(trace.detail for trace in exhibits.rivals):
        caption += " Long records are shown about their peak."
    yield Plot(("fallen",), caption, partial(kinds.rivals, exhibits.rivals, result.classes))
    yield from engineering.rival_loops(exhibits.rival_loops, result)


def _prediction(stored: Artifacts) -> Iterator[Block]:
    prediction = stored.prediction
    if prediction is None:
        return
    yield Heading("Prediction")
    yield from predicted.sentences(prediction)
    yield from map(Alert, forecast_tables.warnings(prediction))
    if prediction.defined:
        yield f"Outputs defined for this prediction: {'; '.join(prediction.defined)}."
    for name, kind in predicted.SHOWN.items():
        table = kind.make(prediction, None)
        if table.rows:
            yield Heading(kind.title, 3)
            yield from first_rows(table, f"in hvf export --table {name}")
    for record, name, output in list(prediction.outputs())[:MOST_FORECASTS]:
        peak = ", and the probability that its peak passes each value" if output.average.peak else ""
        caption = f"'{name}' in record '{record}': its bands{peak}."
        yield Plot(("predict", record, name), caption, partial(forecast, stored, record, name))
    for record, suite in prediction.suites.items():
        for name in list(suite.outputs)[:MOST_FORECASTS]:
            caption = f"'{name}' on suite '{record}'."
            if suite.outputs[name].limits:
                caption += " Each fragility curve has its 90% band, and is dashed if its limit lies beyond the tests."
            yield Plot(("suite", record, name), caption, partial(suite_figure, suite, name))
