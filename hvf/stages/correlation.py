"""Between stages 1 and 2: the factor that divides each channel's log-likelihood, alike for every class.

The errors are those of the best model of all classes. Every class that goes on says where its parameters act.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference import tempering
from hvf.inference.correlation import CLEARLY_CORRELATED, LAGS, whiteness
from hvf.likelihood.channel import Channel
from hvf.likelihood.problem import ModelClass
from hvf.running.objective import Scorer
from hvf.stages.falsify import Screening, screened_problem
from hvf.stages.line_factor import line_factors
from hvf.stages.record_slopes import are_jointly_white, channel_slopes
from hvf.stages.run import Failure, Job, Run, Work, tallied

LEAST_FACTOR = 2.0
"""A smaller τ is within its own scatter."""
BLOCKS_PREVAIL = 2.0
"""The blocks' τ rests on only eight numbers, so it counts where it is this many times the spectral one."""
LEAST_LEFT = 10
"""A fit that leaves fewer degrees of freedom has no residuals to show a spectrum."""
LEAST_OVERLAP = 0.8
"""Channels of a record are taken together if each has this share of their instants."""


@dataclass(frozen=True, eq=False)
class Group:
    """Channels that were sampled together, by their index, with the ``places`` of each one's samples among all."""

    members: list[int]
    places: list[Array]
    length: int

    def stacked(self, parts: Sequence[Array], excess: Array) -> Array:
        """``[N, C, ...]`` from one array per channel of the problem, over its s, and with zeros in the gaps."""
        whole = np.zeros((self.length, len(self.members), *parts[self.members[0]].shape[1:]))
        for column, (k, places) in enumerate(zip(self.members, self.places, strict=True)):
            whole[places, column] = parts[k] / np.sqrt(excess[k])
        return whole


@dataclass(frozen=True, eq=False)
class GroupErrors:
    """The best model's on one group. ``white`` says that each channel, taken alone, looks so."""

    lines: Array
    leverage: Array
    white: bool
    by_blocks: float


@dataclass(frozen=True, eq=False, kw_only=True)
class BestErrors(Work):
    """``excess`` is each channel's s². There are no ``groups`` where many channels are all white."""

    excess: Array
    groups: list[GroupErrors]


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassFactors(Work):
    """Per group: one class's τₛ, and how high white errors could take it, where that is in question."""

    spectral: list[float]
    by_chance: list[float]


@dataclass(frozen=True, eq=False)
class Tempering:
    """``screenings`` count the simulations that it took, and a class that could not give them has failed."""

    factors: Array
    screenings: dict[str, Screening | Failure]


def temper(run: Run, screenings: Mapping[str, Screening | Failure]) -> Tempering:
    settings, found = run.study.settings, dict(screenings)
    screened = {name: s for name, s in sorted(screenings.items()) if isinstance(s, Screening)}
    if not screened:
        return Tempering(np.zeros(0), found)
    problems = {each.name: (each, screened_problem(each, settings)) for each in run.study.classes}
    leader = max(screened, key=lambda name: screened[name].max_log_likelihood)
    channels = problems[leader][1].channels
    groups = _groups(channels)
    factors = line_factors(problems[leader][1], screened[leader].optima[0], screened[leader].level)
    weighed = [name for name, screening in screened.items() if screening.stands or settings.select_all]
    if not groups or not weighed:
        return Tempering(factors, found)

    def at_best(model_class: ModelClass, evaluator: Scorer) -> BestErrors:
        return _best_errors(evaluator, screened[leader], groups)

    job = Job(*problems[leader], (screened[leader].optima[0], screened[leader].level))
    best = run.per_class("residuals", BestErrors, [job], at_best)[leader]
    found[leader] = _charged(found[leader], best)
    if isinstance(best, Failure):
        return temper(run, found)
    if not best.groups:
        return Tempering(factors, found)

    def of_class(model_class: ModelClass, evaluator: Scorer) -> ClassFactors:
        return _class_factors(evaluator, screened[model_class.name], groups, best, run.random(model_class, "white"))

    jobs = [Job(*problems[name], (screened[name].optima[0], screened[name].level, best)) for name in weighed]
    own = run.per_class("correlation", ClassFactors, jobs, of_class)
    found |= {name: _charged(found[name], work) for name, work in own.items()}
    sound = [work for work in own.values() if isinstance(work, ClassFactors)]
    for k, group in enumerate(groups):
        readings = group.length * len(group.members)  # which are worth at least one
        factors[group.members] = best.excess[group.members] * min(_factor(best.groups[k], sound, k), readings)
    return Tempering(np.array([float(f"{factor:.3g}") for factor in factors]), found)


def _charged(screening: Screening | Failure, work: Work) -> Screening | Failure:
    spent = screening.evaluations + work.evaluations
    return replace(work if isinstance(work, Failure) else screening, evaluations=spent)


def _groups(channels: Sequence[Channel]) -> list[Group]:
    """Of those that have an order, and whose correlation the study leaves open."""
    by_record: dict[str, list[int]] = {}
    for k, channel in enumerate(channels):
        is_open = channel.noise.correlation is None and not channel.has_own_factor
        if channel.sequence and is_open and len(channel) > LAGS:
            by_record.setdefault(channel.record, []).append(k)
    groups = []
    for left in by_record.values():
        while left:
            members = [k for k in left if _overlap(channels[left[0]].axis, channels[k].axis)]
            left = [k for k in left if k not in members]
            groups.append(_group(members, [channels[k].axis for k in members]))
    return groups


def _overlap(one: Array, other: Array) -> bool:
    if np.array_equal(one, other):
        return True
    rising = (np.diff(one) > 0).all() and (np.diff(other) > 0).all()
    return bool(rising and min(len(one), len(other)) >= LEAST_OVERLAP * len(np.union1d(one, other)))


def _group(members: list[int], axes: list[Array]) -> Group:
    if all(np.array_equal(axis, axes[0]) for axis in axes):
        return Group(members, [np.arange(len(axes[0]))] * len(axes), len(axes[0]))
    instants = np.unique(np.concatenate(axes))
    return Group(members, [np.searchsorted(instants, axis) for axis in axes], len(instants))


def _best_errors(evaluator: Scorer, screening: Screening, groups: list[Group]) -> BestErrors:
    model = channel_slopes(evaluator, screening.optima[0], screening.level)
    excess = np.ones(len(model.errors))
    if are_jointly_white([model.errors[k] for group in groups for k in group.members]):
        return BestErrors(excess=excess, groups=[], **tallied(evaluator))
    for k in (k for group in groups for k in group.members):
        excess[k] = tempering.excess_variance(model.errors[k])
    informations = model.informations(excess)
    found = []
    for group in groups:
        whole = informations[group.members[0]]
        errors, slopes = group.stacked(model.errors, excess), group.stacked(model.slopes, excess)
        leverage = tempering.leverages(tempering.lines_of(slopes), whole) if len(whole) else np.zeros(group.length)
        white = all(whiteness(model.errors[k]) > CLEARLY_CORRELATED for k in group.members)
        # An eighth of a band may hold a whole mode, and a fit without it says nothing of the errors.
        in_blocks = len(whole) and not evaluator.problem.channels[group.members[0]].is_over_frequency
        by_blocks = tempering.block_factor(errors, slopes) if in_blocks else 1.0
        found.append(GroupErrors(tempering.lines_of(errors), leverage, white, by_blocks))
    return BestErrors(excess=excess, groups=found, **tallied(evaluator))


def _class_factors(
    evaluator: Scorer, screening: Screening, groups: list[Group], best: BestErrors, rng: np.random.Generator
) -> ClassFactors:
    spectral, by_chance = [1.0] * len(groups), [0.0] * len(groups)
    if evaluator.problem.dimension:
        model = channel_slopes(evaluator, screening.optima[0], screening.level)
        for k, (group, errors) in enumerate(zip(groups, best.groups, strict=True)):
            slopes = tempering.lines_of(group.stacked(model.slopes, best.excess))
            if not slopes.shape[2]:
                continue
            spectral[k] = tempering.spectral_factor(errors.lines, slopes, errors.leverage)
            if errors.white and spectral[k] >= LEAST_FACTOR:
                by_chance[k] = tempering.white_limit(slopes, errors.leverage, rng)
    return ClassFactors(spectral=spectral, by_chance=by_chance, **tallied(evaluator))


def _factor(errors: GroupErrors, classes: list[ClassFactors], group: int) -> float:
    if np.sum(1 - errors.leverage) < LEAST_LEFT:
        return 1.0
    spectral = max((each.spectral[group] for each in classes), default=1.0)
    if spectral < LEAST_FACTOR or spectral < max(each.by_chance[group] for each in classes):
        return 1.0
    return errors.by_blocks if errors.by_blocks > BLOCKS_PREVAIL * spectral else spectral
