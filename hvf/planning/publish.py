"""A plan from end to end: the request checked, the stages brought up to date, and `plan.json` written."""

from collections.abc import Mapping, Sequence

import hvf
from hvf.errors import InputError, clip, suggest
from hvf.likelihood.problem import ModelClass
from hvf.planning.beliefs import from_posteriors, from_priors
from hvf.planning.document import Plan, plan_json
from hvf.planning.planner import Planner
from hvf.prediction.document import Caution, repeated
from hvf.prediction.no_answer import NoPrediction, NothingValidated
from hvf.prediction.request import Limit, check_limit, lacks_input, refusal, unit_of
from hvf.results.verdict import headline
from hvf.stages.session import Session
from hvf.storage.store import FORMAT
from hvf.study import Study
from hvf.study.candidates import Proposed


def check(study: Study, limits: Sequence[Limit]) -> None:
    """Raises `InputError` before anything is simulated."""
    candidates = study.space.candidates
    if not candidates:
        fix = "Add a record with `use: candidate`, its `inputs`, and the outputs that it would `measure`."
        raise InputError(study.root["data"].fault(f"The study has no test to plan. {fix}"))
    if limits and not any(each.has_history for each in candidates.values()):
        raise refusal("--limit", "A limit is on a time history or a loading, and no candidate has one. Remove it.")
    for limit in limits:
        for each in study.classes:
            if each.outputs and limit.output not in each.outputs:
                near = suggest(limit.output, each.outputs, "outputs")
                raise refusal("--limit", f"Class '{each.name}' has no output '{clip(limit.output)}'. {near}")
            check_limit(limit, unit_of(each, limit.output))
            _check_inputs(each, limit.output, candidates)


def _check_inputs(model_class: ModelClass, output: str, candidates: Mapping[str, Proposed]) -> None:
    formula = model_class.model.formulas.get(output)
    if formula is None:
        return
    inputs = {name for experiment in model_class.experiments for name in experiment.record.inputs}
    inputs |= {name for candidate in candidates.values() for name in candidate.inputs}
    for name, candidate in candidates.items():
        if candidate.has_history and (formula.names & inputs) - set(candidate.inputs):
            raise lacks_input("--limit", output, name)


def plan_into(session: Session, limits: Sequence[Limit], priors: bool) -> Plan:
    """From the ``priors`` if asked, or if nothing is fitted. Raises `NothingValidated` or `NoPrediction`."""
    run, interpolation = session.run, None
    cautions: list[Caution] = []
    session.folder.check_free(["plan.json"])
    priors = priors or not run.study.classes[0].problem.experiments
    if priors:
        beliefs = from_priors(run.study)
    else:
        findings, result = session.advance("postcheck")
        if not result.validated:
            error = NothingValidated if result.complete else NoPrediction
            raise error(f"{headline(result)} So there is nothing to plan with. To plan from the priors, give --priors.")
        beliefs, interpolation = from_posteriors(findings, result), findings.interpolation
        cautions += repeated(result, [each.name for each in beliefs.classes])
    planners = [Planner(run, beliefs, name, limits, interpolation) for name in run.study.space.candidates]
    scores = {}
    for planner in planners:
        run.progress.stage(f"plan {planner.name}", len(beliefs.classes), 0, 0)
        scores[planner.name] = planner.best()
        cautions += planner.cautions
        for belief in beliefs.classes:
            run.progress.finished(belief.name, False)
    plan = Plan(
        format=FORMAT,
        hvf_version=hvf.__version__,
        basis="priors" if priors else "posterior",
        classes={each.name: each.probability for each in beliefs.classes},
        candidates=dict(sorted(scores.items(), key=lambda item: item[1].merit, reverse=True)),
        warnings=list(dict.fromkeys(cautions)),
    )
    session.folder.write("plan.json", plan_json(plan).encode())
    return plan
