"""Stage 2 (section 2.2): the evidence of each class that stands, and from it the class probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from hvf.arrays import Array
from hvf.inference import ranking
from hvf.inference.sample import log_sum_exp
from hvf.likelihood.problem import ModelClass, Problem
from hvf.results.parts import Notice, PriorEffect, Reason
from hvf.results.wording import listed
from hvf.running.objective import Scorer
from hvf.stages.falsify import Screening, with_all_draws
from hvf.stages.run import Failure, Job, Run
from hvf.stages.summaries import Thinned, thinned
from hvf.stages.weighing import LEAST_SURVIVORS, Weighing, weigh
from hvf.stages.widening import deciding, prior_effects
from hvf.study.settings import Settings

KEPT_WHOLE = 8
"""In a study of very many classes, the top ones that are weighed again to keep their whole posteriors."""
SHORT_ODDS = 3
"""Jeffreys calls odds under this no evidence."""


@dataclass(frozen=True, eq=False)
class Selection:
    """``factors`` divide each channel's log-likelihood. Probabilities are among the classes that stand.

    ``undecided`` has the classes whose evidence is too uncertain for their place in the ranking.
    """

    factors: Array
    problems: Mapping[str, Problem]
    weighings: Mapping[str, Weighing | Failure]
    probabilities: Mapping[str, tuple[float, float]]
    kept: list[str]
    warnings: Mapping[str, list[Notice]]
    prior_effects: tuple[PriorEffect, ...] = ()
    undecided: Mapping[str, Failure] = field(default_factory=dict)
    log_evidence: float = -np.inf
    """Of all the classes that stand, under their prior weights."""


def select(
    run: Run, screenings: Mapping[str, Screening | Failure], factors: Array, budgets: Mapping[str, int] | None = None
) -> Selection:
    """``budgets`` hold for some classes, unless the study has its own or names a method."""
    settings = run.study.settings
    screened = {
        name: s for name, s in screenings.items() if isinstance(s, Screening) and (s.stands or settings.select_all)
    }
    classes = [each for each in run.study.classes if each.name in screened]
    problems = {each.name: _problem(each, screened[each.name], settings) for each in classes}
    limits = budgets if budgets and settings.method == "auto" else {}
    own = {name: replace(settings, budget=settings.budget or limits.get(name)) for name in screened}

    def job(model_class: ModelClass, kind: type[Weighing]) -> Job:
        name, screening = model_class.name, screened[model_class.name]
        start = screening.level, screening.stands, screening.optima, screening.draws
        return Job(model_class, problems[name], (factors, settings.method, own[name].budget, start, kind.__name__))

    def work(model_class: ModelClass, evaluator: Scorer) -> Weighing:
        limited = replace(run, study=replace(run.study, settings=own[model_class.name]))
        screening = with_all_draws(run, model_class, evaluator, screened[model_class.name])
        if model_class.model.finds_its_modes and settings.method == "auto":
            from hvf.stages.found import weigh_found

            return weigh_found(limited, model_class, evaluator, screening, 1 / factors)
        return weigh(limited, model_class, evaluator, screening, 1 / factors)

    def thin_work(model_class: ModelClass, evaluator: Scorer) -> Weighing:
        return thinned(model_class, work(model_class, evaluator))

    kind = Thinned if run.is_crowded else Weighing
    jobs = [job(each, kind) for each in classes]
    each_work = thin_work if run.is_crowded else work
    weighings = run.per_class("select", kind, jobs, each_work, lambda problem: settings.selection_cost)
    if run.is_crowded:
        jobs = [job(each, Weighing) for each in _leaders(classes, weighings)]
        weighings |= run.per_class("select", Weighing, jobs, work, announced=False)
    standing = {name: w for name, w in weighings.items() if isinstance(w, Weighing) and screened[name].stands}
    unranked = Selection(factors, problems, weighings, {}, [], {})
    if not standing:
        return unranked
    return _ranked(unranked, standing, {each.name: each.weight for each in classes}, settings.keep_probability)


def _leaders(classes: list[ModelClass], weighings: Mapping[str, Weighing | Failure]) -> list[ModelClass]:
    odds = {}
    for each in classes:
        weighing = weighings[each.name]
        if isinstance(weighing, Weighing):
            odds[each] = weighing.log_evidence + np.log(each.weight)
    return sorted(odds, key=lambda each: (-odds[each], each.name))[:KEPT_WHOLE]


def _ranked(
    selection: Selection, standing: Mapping[str, Weighing], priors: Mapping[str, float], keep: float
) -> Selection:
    """Eq. 5."""
    odds = {name: weighing.log_evidence + float(np.log(priors[name])) for name, weighing in standing.items()}
    names = sorted(standing, key=lambda name: (-odds[name], name))
    log_odds = np.array([odds[name] for name in names])
    errors = np.array([standing[name].error for name in names])
    chances, doubts = ranking.probabilities(log_odds, errors)
    tied = ranking.inseparable(log_odds, errors, 0)
    own_priors = selection.problems[names[0]].forward.simulators[0].starts is None  # found modes have hvf's
    effects = prior_effects(names, odds, selection.problems, standing) if own_priors else ()
    return replace(
        selection,
        probabilities={name: (float(chances[k]), float(doubts[k])) for k, name in enumerate(names)},
        kept=list(compress(names, ranking.kept(log_odds, errors, keep))),
        warnings={names[0]: _close_calls(names, log_odds, tied) + deciding(effects)},
        prior_effects=effects,
        undecided=_undecided(list(compress(names, tied)), standing),
        log_evidence=float(log_sum_exp(log_odds)),
    )


def _undecided(tied: list[str], standing: Mapping[str, Weighing]) -> dict[str, Failure]:
    """Of the leader and those within sampling error of it, each whose evidence cannot be vouched for.

    Tied classes all go on to stage 3, so an error within odds that mean little changes no claim.
    """
    found = {}
    for name in tied if len(tied) > 1 else ():
        if not standing[name].reliable and 2 * standing[name].error > np.log(SHORT_ODDS):
            rivals = listed([other for other in tied if other != name], 3)
            cause = f"Its evidence is too uncertain to rank it against {rivals}."
            fix = "Use `method: auto` with no `budget`, or narrow the priors."
            found[name] = Failure(message=f"{cause} {fix}", reason=Reason.NOT_JUDGED)
    return found


def _close_calls(names: list[str], log_odds: Array, tied: Array) -> list[Notice]:
    """Rivals of the leader, which comes first: within the sampling error, or at odds too short to mean much."""
    rivals = 1 + np.flatnonzero((tied | (log_odds[0] - log_odds < np.log(SHORT_ODDS)))[1:])
    if not rivals.size:
        return []
    cause = f"the odds are under {SHORT_ODDS} to 1"
    if tied[rivals].all():
        cause = "their evidences differ by less than the sampling error"
    message = f"The data cannot tell {names[0]} from {listed([names[k] for k in rivals], 5)}: {cause}."
    return [Notice("classes_indistinguishable", message)]


def _problem(model_class: ModelClass, screening: Screening, settings: Settings) -> Problem:
    """With `refit` (section 3.1.6), the even samples under priors fitted to the survivors of the odd ones."""
    if not settings.refit:
        return model_class.problem
    problem, survivors = model_class.problem.half(1), screening.z[screening.passed[:, 0]]
    if len(survivors) < LEAST_SURVIVORS or problem.given_draws is not None:
        return problem
    return replace(problem, prior=problem.prior.refitted(survivors))
