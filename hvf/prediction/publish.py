"""A prediction from end to end: the request checked, the stages brought up to date, and the artifacts written."""

import json
from dataclasses import dataclass, replace

import hvf
from hvf.errors import InputError, clip, suggest
from hvf.prediction import forecast, fragility
from hvf.prediction.contributors import contributors
from hvf.prediction.document import Caution, ClassShare, Forecast, forecast_json, repeated
from hvf.prediction.no_answer import NoPrediction, NothingValidated
from hvf.prediction.request import Request, check, offered, records_for, refusal, suites_for
from hvf.prediction.summary import summarise
from hvf.results import wording
from hvf.results.document import digest, to_document
from hvf.results.result import Status, StudyResult
from hvf.results.verdict import headline
from hvf.stages.findings import Findings
from hvf.stages.session import Session
from hvf.storage.store import FORMAT, to_npz
from hvf.study import Study, load_study


@dataclass(frozen=True, eq=False)
class CheckedRequest:
    """A sound request, by the names of its outputs. ``defined`` has the new ones as typed, and ``study`` has them too.

    Only the prediction sees that study, so the verdict and its folder stay those of the user's own.
    """

    study: Study
    request: Request
    defined: tuple[str, ...]


def checked(study: Study, request: Request) -> CheckedRequest:
    """An output of ``request`` may be NAME=EXPRESSION. Raises `InputError` before anything is simulated."""
    known = {name for each in study.classes for name in offered(each)}
    names, defined, settings = [], [], []
    for text in request.outputs:
        if text in known or "=" not in text:
            names.append(text if text in known else text.strip())
            continue
        name, formula = (part.strip() for part in text.split("=", 1))
        names.append(name)
        if name in known or not name.isidentifier():
            raise refusal("--output", f"'{name}' cannot name a new output. Use a new name of letters, digits and _.")
        if not all(each.model.takes_new_outputs for each in study.classes):
            raise refusal("--output", "Only `equations` and `structure` models take new outputs. Name one that exists.")
        defined.append(text)
        settings.append(f"model.outputs.{name}={json.dumps(formula, ensure_ascii=False)}")
    order = CheckedRequest(_widened(study, settings), replace(request, outputs=tuple(names)), tuple(defined))
    check(order.study, order.request)
    return order


def _widened(study: Study, settings: list[str]) -> Study:
    try:
        return load_study(study.path, [*study.overrides, *settings]) if settings else study
    except InputError as error:
        faults = (replace(f, file="--output", key=None) if f.file == "--set" else f for f in error.faults)
        raise InputError(*faults) from None


def predict_into(session: Session, order: CheckedRequest) -> tuple[Findings, Forecast]:
    """Returns the stages' findings and the prediction. Raises `NothingValidated` or `NoPrediction`."""
    session.folder.check_free(["predict.json", "predict.npz"])
    findings, result = session.advance("postcheck")
    request = order.request
    names = list(request.classes) or _validated(result)
    for name in names:
        if name not in result.classes:
            cause = f"The search did not judge '{name}' in full, so it has no posterior."
            raise refusal("--class", f"{cause} Name one of: {', '.join(result.ranked)}.")
    run = replace(session.run, study=order.study.including(names))
    # After a search, some of the validated classes speak for many that are like them.
    spoken_for = result.search.weights if result.search and not request.classes else {}
    chosen = contributors(run, findings, names, spoken_for)
    drawn = forecast.predict(run, chosen, request) if records_for(run.study, request) else []
    suites = {name: fragility.predict_suite(run, chosen, name, request) for name in suites_for(run.study, request)}
    predicted = [name for each in drawn for name in each.outputs]
    predicted += [name for suite in suites.values() for name in suite.outputs]
    _check_limited(request, predicted)
    records, arrays = {}, {}
    for draws in drawn:
        time_unit = run.study.units.of_time(draws.record)
        records[draws.record], own = summarise(draws, chosen[0].model_class, request.limits, time_unit)
        arrays.update(own)
    cautions = _standing(result, names) + [caution for draws in drawn for caution in draws.cautions]
    cautions += [caution for name, suite in suites.items() for caution in fragility.cautions(name, suite)]
    prediction = Forecast(
        format=FORMAT,
        hvf_version=hvf.__version__,
        complete=result.complete,
        result=digest(to_document(result)),
        draws=forecast.draw_count(chosen, request) if drawn else fragility.draws_in_all(chosen, request),
        classes={each.name: ClassShare(result.classes[each.name].status, each.weight) for each in chosen},
        left_out=_left_out(result, names, spoken_for),
        warnings=list(dict.fromkeys(cautions)),
        records=records,
        defined=list(order.defined),
        suites=suites,
    )
    session.folder.write("predict.npz", to_npz(arrays))
    session.folder.write("predict.json", forecast_json(prediction).encode())
    return findings, prediction


def _check_limited(request: Request, known: list[str]) -> None:
    for limit in request.limits:
        if limit.output not in known:
            near = suggest(limit.output, known, "outputs")
            raise refusal("--limit", f"Nothing called '{clip(limit.output)}' is predicted. {near}")


def _left_out(result: StudyResult, names: list[str], spoken_for: dict[str, float]) -> float:
    """The probability of the classes that have no part in the prediction."""
    own = {name: entry.probability or 0.0 for name, entry in result.classes.items()}
    if result.search:
        return max(1 - sum((own | spoken_for)[name] for name in names), 0.0)
    return sum(probability for name, probability in own.items() if name not in names)


def _validated(result: StudyResult) -> list[str]:
    """While some class could not be judged there are none, since that one might have won."""
    if result.validated:
        return list(result.validated)
    fix = "So there is nothing to predict with. To use a class all the same, name it with --class."
    error = NothingValidated if result.complete else NoPrediction
    raise error(f"{headline(result)} {fix}")


def _standing(result: StudyResult, names: list[str]) -> list[Caution]:
    """What the verdict says against these classes, since it bears on their predictions too."""
    found = []
    failed = result.with_status(Status.FAILED)
    if failed:
        cause = f"{wording.listed(failed)} could not be judged, and might have done better"
        found.append(Caution("incomplete", None, f"The verdict is incomplete: {cause}."))
    for name in names:
        entry = result.classes[name]
        if entry.status != Status.VALIDATED:
            message = f"This class is {entry.status}, not validated. {entry.detail or ''}"
            found.append(Caution("not_validated", name, message.strip()))
    return found + repeated(result, names)
