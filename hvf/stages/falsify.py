"""Stage 1 (section 2.1): drop each class of which no model can explain the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hvf.arrays import Array
from hvf.inference.bounds import Criterion
from hvf.inference.climb import Peak, climb, distinct
from hvf.inference.cross_entropy import highest_near
from hvf.inference.families import GAUSSIAN
from hvf.inference.priors import Z_RANGE
from hvf.inference.sample import resample
from hvf.inference.search import first_round_cost
from hvf.likelihood.problem import ModelClass, Problem, Scores
from hvf.models import Status
from hvf.results.parts import ChannelFit, Notice, Reason
from hvf.running.evaluator import Tally
from hvf.running.objective import Scorer
from hvf.stages.doubts import TOO_STIFF, Outcome, doubt
from hvf.stages.fit import class_bound, describe, outlier_warnings
from hvf.stages.run import Failure, Job, Run, Work, tallied
from hvf.stages.step import SURVEY_DRAWS, Settled, settle, stiff_models, survey
from hvf.study.settings import Settings

BLOCK = 1000
MOST_AUTO_DRAWS = 64_000
THINNED_DRAWS = 16
MANY_FAILED = 0.05
LAST_DRAWS = 21_000
STEADY, LEAST_PASSED = 0.01, 10
"""`draws: auto` wants the unfalsified fraction to within this, from at least so many draws that pass."""
ENOUGH_WITHOUT_PASSES = 4 * BLOCK
"""From so many draws on, a fraction near 0 is known well enough."""
RETRIED_OPTIMA = 8
"""Where no draw passes, so many of the best optima are put to the test."""
KEPT_OPTIMA, FAR_BELOW = 64, 1000.0
"""Stage 2 gets this many optima. One this far under the best has no share of the evidence, however it is tempered."""
USUAL_DRAWS = 1500
"""For the forecast: the simulations of `draws: auto`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Screening(Work):
    """The prior draws ``z`` with each channel's log-likelihood, and the optima found, the best model first.

    ``passed`` has a column per φ, and ``fractions`` and ``log_bounds`` an entry. ``stands`` is the verdict at the first
    φ. In a study of very many classes, only a few of the ``draws`` are kept.
    """

    stands: bool
    level: int
    draws: int
    fractions: list[float]
    z: Array
    values: Array
    log_likelihoods: Array
    passed: Array
    failed_fraction: float
    lost_fraction: float
    log_bounds: list[float | None]
    optima: Array
    best: dict[str, float]
    fit: list[ChannelFit]

    @property
    def max_log_likelihood(self) -> float:
        return sum(fit.log_likelihood for fit in self.fit)


def screened_problem(model_class: ModelClass, settings: Settings) -> Problem:
    return model_class.problem.half(0) if settings.refit else model_class.problem


def falsify(run: Run) -> dict[str, Screening | Failure]:
    settings = run.study.settings
    depends = settings.criteria, settings.draws, run.is_crowded
    jobs = [Job(each, screened_problem(each, settings), depends) for each in run.study.classes]

    def usual(problem: Problem) -> int:
        return (settings.draws or USUAL_DRAWS) + first_round_cost(problem.dimension, problem.forward.costly)

    return run.per_class("falsify", Screening, jobs, partial(_screen, run), usual, settings.selection_cost)


def prior_scores(evaluator: Scorer, z: Array, level: int, criterion: Criterion | None = None) -> tuple[Scores, Array]:
    """The scores and status of prior draws, in blocks, so that more draws reuse the journal of fewer."""
    blocks = [evaluator.scores(z[k : k + BLOCK], level, criterion) for k in range(0, len(z), BLOCK)]
    parts = [np.concatenate([getattr(s, name) for s, _ in blocks]) for name in ("density", "jacobian", "log_p")]
    return Scores(*parts), np.concatenate([answer.status for _, answer in blocks])


@dataclass(frozen=True, eq=False)
class Draws:
    """Models from the prior, with their scores and each one's `Status`. ``passed`` has a column per φ (eq. 2)."""

    z: Array
    scores: Scores
    status: Array
    passed: Array

    @property
    def failed(self) -> Array:
        return self.status == Status.FAILED


def _draw(run: Run, model_class: ModelClass, evaluator: Scorer, level: int) -> Draws:
    """`draws: auto` doubles them until the unfalsified fraction has settled."""
    problem, settings = evaluator.problem, run.study.settings
    count, before = settings.draws or BLOCK, evaluator.tally.evaluations
    while True:
        evaluator.tally.evaluations = before  # the earlier draws are among these
        z = prior_draws(run, model_class, problem, "falsify", count)
        scores, status = prior_scores(evaluator, z, level, settings.criteria[0])
        passed = np.column_stack([problem.margin(z, scores, criterion) >= 0 for criterion in settings.criteria])
        if len(z) == count < LAST_DRAWS and _all_failed_cheaply(problem, status):
            count = LAST_DRAWS
        elif settings.draws or len(z) != count or count >= MOST_AUTO_DRAWS or _is_steady(passed[:, 0]):
            return Draws(z, scores, status, passed)
        else:
            count *= 2


def _is_steady(passed: Array) -> bool:
    fraction, count = passed.mean(), len(passed)
    drift = abs(passed[: count // 2].mean() - fraction)
    error = np.sqrt(fraction * (1 - fraction) / count)
    return max(drift, error) < STEADY and (passed.sum() >= LEAST_PASSED or count >= ENOUGH_WITHOUT_PASSES)


def _all_failed_cheaply(problem: Problem, status: Array) -> bool:
    """A model that runs on only a sliver of its prior gets as many draws as the search would have made."""
    return bool((status == Status.FAILED).all()) and problem.forward.is_trivial(0)


def prior_draws(run: Run, model_class: ModelClass, problem: Problem, purpose: str, count: int) -> Array:
    """A class with nothing uncertain has just one model, and a table has only its own rows."""
    if problem.given_draws is not None:
        return problem.given_draws
    return run.random(model_class, purpose).standard_normal((count if len(problem.prior) else 1, len(problem.prior)))


@dataclass(frozen=True, eq=False)
class Search:
    """All that was tried of a class, at the step that its best model needs."""

    draws: Draws
    settled: Settled
    stands: bool


def _screen(run: Run, model_class: ModelClass, evaluator: Scorer) -> Screening | Failure:
    found = _search(run, model_class, evaluator)
    if isinstance(found, Failure):
        return found
    criteria, settled = run.study.settings.criteria, found.settled
    stiff = stiff_models(evaluator, found.draws.z[found.draws.failed], settled.level)
    shortfall = None if found.stands else max(_shortfall(evaluator, criteria[0], settled.peaks[0].z, settled.level), 0)
    message = doubt(evaluator, Outcome(settled, shortfall, bool(found.draws.failed.any()), stiff))
    if message:
        share = float(found.draws.failed.mean())
        return Failure(message=message, failed_fraction=share, reason=Reason.NOT_JUDGED, **tallied(evaluator))
    screening = _screening(evaluator, found, criteria, bool(stiff.size))
    return _thinned(screening) if run.is_crowded else screening


def _thinned(screening: Screening) -> Screening:
    """With a few of the draws that ran, at even steps from the least likely to the likeliest."""
    totals = screening.log_likelihoods.sum(axis=1)
    order = np.argsort(totals, kind="stable")
    order = order[np.isfinite(totals[order])]
    rows = np.unique(order[resample(np.ones(len(order)), THINNED_DRAWS)])
    arrays = {name: getattr(screening, name)[rows] for name in ("z", "values", "log_likelihoods", "passed")}
    return replace(screening, **arrays)


def with_all_draws(run: Run, model_class: ModelClass, evaluator: Scorer, screening: Screening) -> Screening:
    """With the ``z`` and the log-likelihoods that were thinned made again. Stage 1 has already counted them."""
    if len(screening.z) == screening.draws:
        return screening
    z = prior_draws(run, model_class, evaluator.problem, "falsify", screening.draws)
    uncounted = replace(evaluator, tally=Tally(health=evaluator.tally.health))
    scores = prior_scores(uncounted, z, screening.level)[0]
    return replace(screening, z=z, log_likelihoods=scores.density + scores.jacobian)


def _shortfall(evaluator: Scorer, criterion: Criterion, z: Array, level: int) -> float:
    """How far a model's log-likelihood is under the bound."""
    if criterion.kind == "residuals":  # which has no bound of its own
        criterion = replace(criterion, kind="chi_square" if _all_gaussian(evaluator.problem) else "likelihood")
    scores = evaluator.scores(z[None], level)[0]
    return -float(evaluator.problem.margin(z[None], scores, criterion)[0])


def _all_gaussian(problem: Problem) -> bool:
    return all(channel.noise.family is GAUSSIAN for channel in problem.channels)


def _search(run: Run, model_class: ModelClass, evaluator: Scorer) -> Search | Failure:
    """Draw, climb and settle the time step, again from the draws whenever the step changes."""
    problem, criterion = evaluator.problem, run.study.settings.criteria[0]
    rng = run.random(model_class, "search")
    level = survey(evaluator, prior_draws(run, model_class, problem, "falsify", SURVEY_DRAWS))
    known: list[Peak] = []
    shortfall = partial(_shortfall, evaluator, criterion)
    while True:
        draws = _draw(run, model_class, evaluator, level)
        if not np.isfinite(draws.scores.log_likelihood()).any():
            return _nothing_ran(evaluator, draws.status, bool(stiff_models(evaluator, draws.z, level).size))
        peaks = _optima(evaluator, level, draws.z, draws.scores, known, rng)
        stands = bool(draws.passed[:, 0].any()) or _rescued(evaluator, peaks, level, criterion, rng)
        settled = settle(evaluator, peaks, level, None if stands else shortfall)
        if settled.level == level:
            return Search(draws, settled, stands)
        level = settled.level
        known = settled.peaks if stands else []


def _screening(evaluator: Scorer, found: Search, criteria: Sequence[Criterion], stiff: bool) -> Screening:
    problem, draws = evaluator.problem, found.draws
    peaks, level = found.settled.peaks, found.settled.level
    best = peaks[0].z
    batch = evaluator.batch(best[None], level)
    warnings = outlier_warnings(problem, batch) + _numerical_warnings(found, stiff)
    return Screening(
        stands=found.stands,
        level=level,
        draws=len(draws.z),
        fractions=draws.passed.mean(axis=0).tolist(),
        z=draws.z,
        values=problem.prior.matrix(draws.z),
        log_likelihoods=draws.scores.density + draws.scores.jacobian,
        passed=draws.passed,
        failed_fraction=float(draws.failed.mean()),
        lost_fraction=float(np.mean(draws.status == Status.LOST)),
        log_bounds=[None if c.kind == "residuals" else class_bound(problem, best, batch, c) for c in criteria],
        optima=np.array([peak.z for peak in peaks[:KEPT_OPTIMA] if peak.value > peaks[0].value - FAR_BELOW]),
        best=problem.named(best),
        fit=describe(problem, batch),
        warnings=warnings,
        **tallied(evaluator),
    )


def _optima(
    evaluator: Scorer, level: int, z: Array, scores: Scores, known: list[Peak], rng: np.random.Generator
) -> list[Peak]:
    """Best first. Where a search at a coarser step has left ``known`` optima, only the best draw is added to them."""
    problem, likelihood, values = evaluator.problem, evaluator.objective(level), scores.log_likelihood()
    top, starts = int(values.argmax()), problem.forward.simulators[0].starts
    if problem.given_draws is not None:
        peaks = []
    elif starts is not None:
        peaks = climb(likelihood, starts, Z_RANGE, iterations=1)  # more would leave the posterior's peak
    elif known:
        peaks = distinct([*known, *likelihood.climb(z[[top]], known[0].value)])
    else:
        # The goal only sets tolerances. Fixing its φ lets the search be replayed for any other.
        goal = values[top] - problem.margin(z, scores, Criterion())[top]
        peaks = likelihood.search(z, values, goal, rng)
    if peaks and peaks[0].value >= values[top]:
        return peaks
    return [Peak(z[top], values[top], np.zeros((z.shape[1],) * 2)), *peaks]  # it may lie outside the range searched


def _rescued(evaluator: Scorer, peaks: list[Peak], level: int, criterion: Criterion, rng: np.random.Generator) -> bool:
    """Whether some model passes, though no draw did. It need not be the likeliest one."""
    problem = evaluator.problem

    def margin(z: Array) -> Array:
        return problem.margin(z, evaluator.scores(z, level, criterion)[0], criterion)

    peaks = peaks[:RETRIED_OPTIMA]
    z = np.array([peak.z for peak in peaks])
    margins = margin(z)
    if margins.max() < 0 and problem.noise_axes:  # more noise than is likeliest may let it pass
        smooth = replace(criterion, kind="likelihood") if criterion.kind == "residuals" else criterion
        peaks = evaluator.objective(level, criterion=smooth).climb(z, 0.0) or peaks
        margins = margin(np.array([peak.z for peak in peaks]))
    if margins.max() < 0 and criterion.kind == "residuals":  # least squares is not least worst residual
        return highest_near(margin, peaks[margins.argmax()], Z_RANGE, rng) >= 0
    return bool(margins.max() >= 0)


def _nothing_ran(evaluator: Scorer, status: Array, stiff: bool) -> Failure:
    failures = evaluator.tally.failures
    cause = f"The first said: {failures[0].message}" if failures else (
        "Each gave a result that is not a number: look for a root or logarithm of a negative value, a division by "
        "zero, a sigma under 0, or a response that grows without end."
    )  # fmt: skip
    message = f"None of its {len(status):,} prior draws could be simulated. {TOO_STIFF if stiff else cause}"
    return Failure(message=message, failed_fraction=float(np.mean(status != Status.LOST)), **tallied(evaluator))


def _numerical_warnings(found: Search, stiff: bool) -> list[Notice]:
    """Of what is too slight to withhold the verdict."""
    warnings, failed = [], found.draws.failed.mean()
    if found.settled.error:
        cause = f"A finer time step still moves its best model by {found.settled.error:.2g} times the noise."
        warnings.append(Notice("step_not_converged", f"{cause} The error of its evidence allows for that."))
    if stiff:
        cause = "Part of its prior is too stiff for the finest time step."
        warnings.append(Notice("too_stiff", f"{cause} The models tried there fit far worse than its best."))
    if failed > MANY_FAILED:
        message = f"{failed:.0%} of its prior draws could not be simulated, and count against its evidence."
        warnings.append(Notice("simulations_failed", message))
    lost = np.sum(found.draws.status == Status.LOST)
    if lost:
        message = f"{lost:,} prior draws timed out or were lost, even when tried again."
        warnings.append(Notice("simulations_lost", message))
    return warnings
