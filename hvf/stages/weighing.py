"""One class's evidence (eq. 6) and posterior, within the study's budget."""

from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.blocks.evidence import Integrated, Means, estimate_by_record
from hvf.inference.blocks.profile import climb_by_record
from hvf.inference.budget import Budgeted
from hvf.inference.climb import Peak
from hvf.inference.evidence import estimate
from hvf.inference.ladder import LEAST_DOUBT, Estimate, by_prior_draws
from hvf.inference.landscape import Start
from hvf.inference.priors import Z_RANGE, Prior
from hvf.inference.sample import Sample
from hvf.likelihood.problem import ModelClass, Problem, finite_or_impossible
from hvf.results.parts import ChannelFit, Notice
from hvf.running.objective import RecordObjective, Scorer
from hvf.running.step import control
from hvf.stages.circles import CIRCLE_COST, circles, unwrapped
from hvf.stages.falsify import Screening, prior_draws, prior_scores
from hvf.stages.fit import describe
from hvf.stages.lost import check_lost
from hvf.stages.optima import DID_NOT_RUN_AGAIN, Optima, optima, optima_cost
from hvf.stages.posterior import Posterior
from hvf.stages.run import Run, Work, tallied
from hvf.stages.step import TOLERANCE, StepEffect, settle, step_effect, step_effect_cost
from hvf.stopping import ClassFailed

LEAST_SURVIVORS = 20
RESERVED_SHARE = 0.15
"""The most of a budget for each of three things: the optima, the check of the step, and the other stages."""
DRAWS_SHARE = 0.25
"""Of what is left, the most for prior draws that must be simulated anew."""
LEAST_FOR_A_REPEAT = 250
"""With fewer simulations left, an estimate is corrected for a finer step in place of being made again."""
SHIFT_DOUBT = 1 / 3
"""The correction for a finer step is itself uncertain by this share."""
SLIGHT_WEIGHT = 1e-9
"""Points under this share of the heaviest are not kept."""
LEAST_BUDGET, FEW_AXES = 20_000, 24
"""Integrating by record takes the first for each own axis and one more. If it fails, so few axes are tried together."""
RECORD_EFFORT = 60
"""What the arithmetic on one own parameter costs, in steps and samples."""
SAME_FIT = 0.05


@dataclass(frozen=True, eq=False, kw_only=True)
class Weighing(Work):
    """The evidence, with the posterior as weighted points: ``z``, and ``values`` in the parameters' own units.

    ``nested`` has a row for each point of the nested run: the parameters, the log-likelihood, and that at its birth.
    An evidence that is not ``reliable`` failed its own checks, and has a wide ``error``. A parameter that goes round,
    as a phase does, has its values in one piece, though some then lie past an end of its prior.
    """

    log_evidence: float
    error: float
    reliable: bool
    method: str
    level: int
    z: Array
    values: Array
    weights: Array
    log_likelihood: Array
    nested: Array
    best_z: Array
    best: dict[str, float]
    most_probable: dict[str, float]
    max_log_likelihood: float
    fit: list[ChannelFit]
    uninformed: list[str]
    inseparable: list[list[str]]
    scatter_information: float = 0.0
    """What the evidence pays for the records' scatter under a hierarchical prior. No narrower prior saves it."""


def weigh(run: Run, model_class: ModelClass, evaluator: Scorer, screening: Screening, weights: Array) -> Weighing:
    """``weights`` temper each channel's log-likelihood."""
    weigher = _Weigher(run, model_class, evaluator, screening, weights)
    measured = weigher.at_a_fine_step()
    check_lost(evaluator, measured.estimate.sample)
    return weigher.report(measured)


@dataclass(frozen=True, eq=False)
class _Measured:
    """An estimate at one ``level`` of the time step, and what a finer one would do to it."""

    level: int
    estimate: Estimate
    effect: StepEffect
    integrated: Integrated | None = None

    @property
    def error(self) -> float:
        """A correction that is not slight may go on growing at steps finer still."""
        effect = self.effect
        of_shift = SHIFT_DOUBT * effect.shift if effect.slight else max(abs(effect.shift), LEAST_DOUBT)
        return float(np.linalg.norm([self.estimate.sample.error, of_shift, effect.doubt]))

    @property
    def reliable(self) -> bool:
        return bool(self.estimate.reliable and self.effect.slight)


@dataclass(frozen=True, eq=False)
class _Weigher:
    run: Run
    model_class: ModelClass
    evaluator: Scorer
    screening: Screening
    weights: Array

    @property
    def problem(self) -> Problem:
        return self.evaluator.problem

    @property
    def known(self) -> Array:
        """Stage 1's optima, in the coordinates of a prior that may have been refitted since."""
        parameters = self.problem.prior.parameters
        return (self.screening.optima - [p.centre for p in parameters]) / [p.spread for p in parameters]

    @property
    def budget(self) -> float:
        return self.run.study.settings.budget or np.inf

    @property
    def left(self) -> float:
        """The correlation factor takes up to two slopes of the budget, and the best model is run twice more."""
        elsewhere = self._reserve(2 * (self.problem.dimension + 1)) + 2
        return self.budget - elsewhere - self.evaluator.tally.evaluations

    @property
    def spare(self) -> float:
        """What is left for an estimate, which the check of the step and the search for the optima must follow."""
        check = step_effect_cost(self.problem) if self._affords_step_check else 0
        return self.left - check - self._reserve(optima_cost(self.problem.dimension) + CIRCLE_COST)

    @property
    def _affords_step_check(self) -> bool:
        return step_effect_cost(self.problem) <= RESERVED_SHARE * self.budget

    def _reserve(self, cost: int) -> int:
        return int(min(cost, RESERVED_SHARE * self.budget))

    def _likelihood(self, level: int, prior: Prior | None = None) -> Budgeted:
        """With all that is left of the budget."""
        evaluator = self.evaluator if prior is None else self.evaluator.scoring(replace(self.problem, prior=prior))
        return Budgeted(evaluator.objective(level, self.weights), self.left)

    def at_a_fine_step(self) -> _Measured:
        """Estimate the evidence, again at a finer step for as long as that would change it."""
        level = self.screening.level
        if not self.screening.stands:  # its step was only fine enough to falsify it
            best = Peak(self.known[0], 0.0, np.zeros(0))
            level = settle(self.evaluator, [best], level, polish=np.isinf(self.budget)).level
        tried: dict[int, _Measured] = {}

        def needed(level: int) -> int:
            tried[level] = self._measure(level)
            return level if tried[level].effect.slight or self.spare < LEAST_FOR_A_REPEAT else level + 1

        level = control(self.problem.forward, level, needed).level
        return tried.get(level) or self._measure(level)

    def _measure(self, level: int) -> _Measured:
        integrated = self._by_record(level)
        found = integrated.estimate if integrated else self._all_together(level)
        if not np.isfinite(found.sample.log_evidence):
            raise ClassFailed("No simulation near its best model succeeded, so it has no evidence.")
        if not self._affords_step_check:  # stage 1's test at the best model must do
            return _Measured(level, found, StepEffect(doubt=TOLERANCE), integrated)
        return _Measured(level, found, step_effect(self.evaluator, found.sample, level, self.weights), integrated)

    def _all_together(self, level: int) -> Estimate:
        start = self._start(level)
        if self.problem.given_draws is not None:
            return by_prior_draws(start.draws)
        likelihood = Budgeted(self.evaluator.objective(level, self.weights), self.spare)
        return estimate(likelihood, start, self.run.study.settings.method, self.run.random(self.model_class, "select"))

    def _by_record(self, level: int) -> Integrated | None:
        """None if the records have few parameters of their own, or if sampling all together is the better way."""
        objective = self.evaluator.objective(level, self.weights)
        if not isinstance(objective, RecordObjective):
            return None
        terms, rng = objective.by_record, self.run.random(self.model_class, "select")
        if self.spare < LEAST_BUDGET * (terms.blocks.depth + 1):
            return None
        effort = self.problem.forward.steps(level) + 2 * self.problem.width + RECORD_EFFORT * terms.blocks.own.size
        means = Means(effort, lambda: self.spare)
        found = estimate_by_record(terms, self.known, self.run.study.settings.method, means, rng)
        return found if found.estimate.reliable or self.problem.dimension > FEW_AXES else None

    def _optima(self, measured: _Measured, sample: Sample) -> Optima:
        objective = self.evaluator.objective(measured.level, self.weights)
        if not (measured.integrated and isinstance(objective, RecordObjective)):
            return optima(self._likelihood(measured.level), self.problem.prior, sample, self.known[0])
        # The likelihood is flat in a scatter and its mean, so those stay near their most probable values.
        probable = measured.integrated.most_probable
        reach = max(Z_RANGE, np.abs(probable).max())
        peaks = [
            peak for z in (probable, self.known[0]) for peak in climb_by_record(objective.by_record, z[None], reach)
        ]
        if not peaks:
            raise ClassFailed(DID_NOT_RUN_AGAIN)
        highest = max(peak.value for peak in peaks)
        return Optima(next(peak for peak in peaks if peak.value > highest - SAME_FIT), probable)

    def _start(self, level: int) -> Start:
        """Stage 1's draws serve, unless the prior or the step has changed since."""
        problem, refit = self.problem, self.run.study.settings.refit
        z, by_channel = self.screening.z, self.screening.log_likelihoods
        if refit:
            z = prior_draws(self.run, self.model_class, problem, "refit", len(z))
        if refit or level != self.screening.level:
            z = z[: int(min(len(z), DRAWS_SHARE * self.spare))]
            scores = prior_scores(self.evaluator, z, level)[0]
            by_channel = scores.density + scores.jacobian
        values = finite_or_impossible((by_channel * self.weights).sum(axis=1))
        if not np.isfinite(values).any():
            raise ClassFailed("None of its prior draws could be simulated in stage 2.")
        return Start(problem.prior, z, values, self.known, problem.forward.is_trivial(level))

    def report(self, measured: _Measured) -> Weighing:
        problem, level, found, shift = self.problem, measured.level, measured.estimate, measured.effect.shift
        prior, sample = problem.prior, _trimmed(found.sample)
        round_ones = []
        if problem.given_draws is None:
            round_ones = circles(lambda under: self._likelihood(level, under).share(1 / 2), prior, sample)
        peaks = self._optima(measured, sample)
        best, most_probable = unwrapped(prior.matrix(np.array([peaks.best.z, peaks.most_probable])), round_ones)
        posterior = Posterior(
            prior, sample, unwrapped(prior.matrix(sample.z), round_ones), round_ones, found.like_parts, problem.blocks
        )
        scatters = any(parameter.parents for parameter in prior.parameters)
        return Weighing(
            log_evidence=found.sample.log_evidence + shift,
            error=measured.error,
            reliable=measured.reliable,
            method=found.method,
            level=level,
            z=sample.z,
            values=posterior.values,
            weights=sample.weights,
            log_likelihood=sample.log_likelihood + shift,
            nested=_nested_rows(prior, found),
            best_z=peaks.best.z,
            best=dict(zip(prior.names, best.tolist(), strict=True)),
            most_probable=dict(zip(prior.names, most_probable.tolist(), strict=True)),
            max_log_likelihood=peaks.best.value + shift,
            fit=describe(problem, self.evaluator.batch(peaks.best.z[None], level)),
            uninformed=posterior.uninformed(),
            inseparable=posterior.inseparable(),
            scatter_information=measured.integrated.own_information if measured.integrated and scatters else 0.0,
            warnings=self._warnings(measured) + posterior.remarks(most_probable),
            **tallied(self.evaluator),
        )

    def _warnings(self, measured: _Measured) -> list[Notice]:
        problem, settings, found = self.problem, self.run.study.settings, measured.estimate
        warnings = []
        if settings.refit and problem.dimension and problem.prior == self.model_class.problem.prior:
            cause = f"Under {LEAST_SURVIVORS} draws survived, too few to refit to, so it keeps its priors."
            warnings.append(Notice("priors_not_refitted", f"{cause} Raise `draws`."))
        sampled = problem.dimension and problem.given_draws is None
        if sampled and settings.budget and settings.method not in ("auto", found.method):
            cause = f"A budget of {settings.budget:,} does not afford `method: {settings.method}`"
            warnings.append(Notice("method_not_afforded", f"{cause}, so its evidence is by '{found.method}'."))
        if not measured.reliable:
            size = f"may be off by {2 * measured.error:.2g} or more in the log"
            cause = f"Its evidence could not be pinned down, and {size}. Its intervals are rough too."
            warnings.append(Notice("evidence_unreliable", f"{cause} {self._fix(measured)}"))
        return warnings

    def _fix(self, measured: _Measured) -> str:
        settings = self.run.study.settings
        if self.problem.given_draws is not None:
            return "Add rows to its table, or narrow the priors."
        if measured.estimate.reliable and self.spare >= LEAST_FOR_A_REPEAT:
            return "It still moves at the finest time step: smooth any jump such as sign(v), or narrow the priors."
        if settings.method != "auto":
            return "Use `method: auto`" + (", with a larger `budget`." if settings.budget else ".")
        return "Raise the `budget`." if settings.budget else "Narrower priors or fewer parameters would help."


def _trimmed(sample: Sample) -> Sample:
    keep = sample.weights > SLIGHT_WEIGHT * sample.weights.max()
    return Sample(sample.z[keep], sample.log_likelihood[keep], sample.log_weight[keep], sample.error)


def _nested_rows(prior: Prior, found: Estimate) -> Array:
    run = found.nested
    return np.column_stack([prior.matrix(run.z), run.log_likelihood, run.birth]) if run else np.zeros(0)
