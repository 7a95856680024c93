"""Stage 3 (section 2.3): whether the classes that won can explain the data on the whole, and on every channel."""

from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.likelihood.problem import Experiment, ModelClass
from hvf.results.parts import Grade, HeldOut, Reason
from hvf.running.objective import Scorer
from hvf.stages.checks.channels import bound_objection, noise_objection, spectrum_objection, tolerance_objection
from hvf.stages.checks.constant import constant_objection
from hvf.stages.checks.evidence import evidence_objection
from hvf.stages.checks.holdout import Standard, hold_out, holdout_objection
from hvf.stages.fit import class_bound, comparisons
from hvf.stages.run import Failure, Job, Run, Work, tallied
from hvf.stages.select import Selection
from hvf.stages.weighing import Weighing


@dataclass(frozen=True, eq=False, kw_only=True)
class Verdict(Work):
    """A validated class has a ``grade``, and any other a ``reason``. ``holdouts`` are by record."""

    reason: Reason | None
    grade: Grade | None
    detail: str | None
    log_evidence_bound: float
    holdouts: dict[str, HeldOut]


def postcheck(run: Run, selection: Selection, highest: float) -> dict[str, Verdict | Failure]:
    """``highest`` is the highest log-likelihood seen in any class."""
    settings = run.study.settings
    floor = None if settings.gamma is None else float(np.log(settings.gamma) + highest)
    shared = settings.criteria[0], settings.tolerance, floor, selection.factors
    weighings, jobs = {}, []
    for each in run.study.classes:
        weighing = selection.weighings.get(each.name)
        if each.name in selection.kept and isinstance(weighing, Weighing):
            weighings[each.name] = weighing
            own = _holdouts(each), weighing.best_z, weighing.level, weighing.log_evidence
            jobs.append(Job(each, selection.problems[each.name], (shared, own)))

    def work(model_class: ModelClass, evaluator: Scorer) -> Verdict:
        return _judge(run, model_class, evaluator, weighings[model_class.name], 1 / selection.factors, floor)

    return run.per_class("postcheck", Verdict, jobs, work)


def _holdouts(model_class: ModelClass) -> list[Experiment]:
    return [experiment for experiment in model_class.unfitted if experiment.record.use == "holdout"]


def _judge(
    run: Run, model_class: ModelClass, evaluator: Scorer, weighing: Weighing, weights: Array, floor: float | None
) -> Verdict:
    problem, settings = evaluator.problem, run.study.settings
    best, fits, criterion = weighing.best_z, weighing.fit, settings.criteria[0]
    batch = evaluator.batch(best[None], weighing.level)
    compared = comparisons(problem, batch)
    # Eq. 7 sets the evidence against a likelihood bound; the other tests leave no room for the Ockham factor.
    lenient = replace(criterion, kind="likelihood")
    bound = floor
    if bound is None:
        # The factors shrink the best fit's log-likelihood, but not what each parameter costs, so its margin is kept.
        by_channel = np.array([fit.log_likelihood for fit in fits])
        margin = by_channel.sum() - class_bound(problem, best, batch, lenient)
        bound = float(by_channel @ weights - margin - weighing.scatter_information)
    standard = Standard(settings, len(_holdouts(model_class)))
    holdouts = {}
    for experiment in _holdouts(model_class):
        rng = run.random(model_class, f"holdout {experiment.record.name}")
        holdouts[experiment.record.name] = hold_out(evaluator, experiment, weighing, standard, rng)
    objection = (
        bound_objection(problem, batch, criterion, fits)
        or constant_objection(evaluator, best, compared, fits, 1 / weights)
        or noise_objection(compared, fits)
        or tolerance_objection(compared, fits, settings.tolerance)
        or spectrum_objection(compared, fits)
        or holdout_objection(holdouts)
        or evidence_objection(weighing, bound, floor is not None)
    )
    structured = any(fit.structured_error for fit in fits) or any(held.structured_error for held in holdouts.values())
    grade = Grade.STRUCTURED if structured else Grade.EXPLAINS
    return Verdict(
        reason=objection.reason if objection else None,
        grade=None if objection else grade,
        detail=objection.detail if objection else None,
        log_evidence_bound=bound,
        holdouts=holdouts,
        **tallied(evaluator),
    )
