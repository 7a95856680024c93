"""A class on a record that it never saw. Only that record's own parameters are fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference import patterns
from hvf.inference.climb import Peak, climb, posterior
from hvf.inference.distributions import special
from hvf.inference.sample import resample
from hvf.inference.search import search
from hvf.likelihood.problem import Experiment, Problem
from hvf.models import Status
from hvf.models.batched import Batch
from hvf.results.parts import HeldOut, Reason
from hvf.running.objective import Scorer
from hvf.stages.checks import Objection
from hvf.stages.checks.channels import failing_channels
from hvf.stages.checks.constant import LEAST_SAMPLES, holds_signal
from hvf.stages.checks.scatter import Standing, standing
from hvf.stages.fit import Comparison, comparisons, describe
from hvf.stages.step import settle
from hvf.stages.weighing import Weighing
from hvf.stopping import ClassFailed
from hvf.study.settings import Settings

OWN_DRAWS, COSTLY_OWN_DRAWS = 256, 32
RIVAL_DRAWS, COSTLY_RIVAL_DRAWS = 64, 12
"""Other models of the posterior that may pass for the class: a new record can show what the fitted ones left open."""
FAR = 40.0
"""How far out in its prior, in standard deviations, a record's own parameter is followed."""
STRONG = 0.25
"""A signal is strong where its running power is over this share of its highest."""
STRETCHES = 50
"""The running power is over one of this many stretches of the record, or over `LEAST_SAMPLES`."""


@dataclass(frozen=True)
class Standard:
    """What a held-out record is held to. ``records`` is how many share the chance of failing by bad luck.

    ``own_noise`` says that the record's noise is fitted to it alone, and so grows with any error.
    """

    settings: Settings
    records: int
    own_noise: bool = False

    def level(self, tests: int) -> float:
        return patterns.LEVEL / self.records / tests


def holdout_objection(holdouts: Mapping[str, HeldOut]) -> Objection | None:
    for record, held in holdouts.items():
        if held.objection:
            detail = f"Record '{record}' was held out, and its best model {held.objection}."
            return Objection(Reason.HOLDOUT_MISFIT, detail)
    return None


def hold_out(
    fitted: Scorer, experiment: Experiment, weighing: Weighing, standard: Standard, rng: np.random.Generator
) -> HeldOut:
    problem = fitted.problem.on(experiment, weighing.best_z)
    standard = replace(standard, own_noise=bool(problem.noise_axes))
    evaluator = fitted.scoring(problem)
    peaks = _own_optima(evaluator, weighing.level, rng)
    if not peaks:
        if evaluator.tally.lost:
            cause = f"Its simulation of record '{experiment.record.name}' timed out or was lost."
            raise ClassFailed(f"{cause} Raise `timeout`.")
        return HeldOut("cannot be simulated on it", [], {})
    settled = settle(evaluator, peaks, weighing.level)
    likeliest = settled.peaks[0].z
    objective = evaluator.objective(settled.level)
    if any(parameter.parents for parameter in problem.prior.parameters):  # the best model's scatter is only one of many
        likeliest = next((peak.z for peak in climb(objective, likeliest[None], FAR)), likeliest)
    probable = climb(posterior(objective), likeliest[None], FAR)
    among_others = standing(fitted, experiment, likeliest, weighing, settled.level)
    implausible = _abnormal(among_others, standard)
    if probable and not implausible:
        implausible = _implausible(problem, probable[0].z, standard)
    batch = evaluator.batch(likeliest[None], settled.level)
    miss = _miss(problem, batch, standard)
    if miss and not implausible and _another_passes(fitted, problem, likeliest, weighing, settled.level, standard):
        miss = None
    own = {name: float(batch.values[name][0]) for name in problem.prior.names}
    probability = among_others.probability if among_others else None
    return HeldOut(implausible or miss, describe(problem, batch), own, probability)


def _own_optima(evaluator: Scorer, level: int, rng: np.random.Generator) -> list[Peak]:
    problem = evaluator.problem
    count = COSTLY_OWN_DRAWS if problem.forward.costly else OWN_DRAWS
    z = rng.standard_normal((count if problem.dimension else 1, problem.dimension))
    objective = evaluator.objective(level)
    values = objective(z)
    return search(objective, z, values, -np.inf, rng) if np.isfinite(values).any() else []


def _abnormal(among_others: Standing | None, standard: Standard) -> str | None:
    if among_others is None or among_others.probability >= standard.level(1):
        return None
    side = "high" if among_others.is_high else "low"
    chance = f"{100 * among_others.probability:.2g}%" if among_others.probability > 1e-5 else "under 0.001%"
    cause = f"fits it only with {among_others.parameter} too {side} for the scatter of the fitted records"
    return f"{cause}: {chance} of new records would lie as far out"


def _implausible(problem: Problem, z: Array, standard: Standard) -> str | None:
    """A free offset can fit a damaged structure too, but only far out in its prior."""
    stated = [k for k, parameter in enumerate(problem.prior.parameters) if not parameter.parents]
    if not stated:
        return None
    worst = max(stated, key=lambda k: abs(z[k]))
    if 2 * special().ndtr(-abs(z[worst])) >= standard.level(len(stated)):
        return None
    side = "high" if z[worst] > 0 else "low"
    return f"fits it only with {problem.prior.names[worst]} too {side} for its prior, by {abs(z[worst]):.2g} sd"


def _another_passes(
    fitted: Scorer, held: Problem, own: Array, weighing: Weighing, level: int, standard: Standard
) -> bool:
    prior = fitted.problem.prior
    if not len(prior):
        return False
    count = COSTLY_RIVAL_DRAWS if held.forward.costly else RIVAL_DRAWS
    z = weighing.z[np.unique(resample(weighing.weights, count))]
    problem = replace(held, prior=prior, fixed={name: held.named(own)[name] for name in held.prior.names})
    for first in range(0, len(z), COSTLY_RIVAL_DRAWS):
        batch = fitted.scoring(problem).batch(z[first : first + COSTLY_RIVAL_DRAWS], level)
        if any(not _miss(problem, batch.one(int(row)), standard) for row in np.flatnonzero(batch.status == Status.OK)):
            return True
    return False


def _miss(problem: Problem, batch: Batch, standard: Standard) -> str | None:
    """How the batch's one model fails on the record, if it does."""
    compared = comparisons(problem, batch)
    falsified = failing_channels(problem, batch, standard.settings.criteria[0])
    level = standard.level(2 * len(compared))  # each is tested whole, and in its strong part
    for k, each in enumerate(compared):
        miss = _misses_noise(each, level, k in falsified)
        if each.channel.noise.inferred:
            too_large = _misses_tolerance(each, level, standard, miss is not None)
            held_to_noise = each.channel.flat is None or each.steady
            miss = (miss if held_to_noise else None) or too_large
        peak = each.channel.missed_peak(each.predicted)
        miss = miss or _loses_to_constant(each, batch, len(compared)) or (peak and f"lacks {peak}")
        if miss:
            return miss
    return None


def _strong_part(compared: Comparison) -> Array | None:
    """Where the measurement or the model is strong, as a mask. None if it is about evenly so, or has no order."""
    channel = compared.channel
    if not (channel.is_signal and channel.sequence) or len(channel) < 2 * LEAST_SAMPLES:
        return None
    width = max(len(channel) // STRETCHES, LEAST_SAMPLES)
    power = sum((signal - np.median(signal)) ** 2 for signal in (channel.measured, compared.predicted))
    total = np.cumsum(np.pad(power, (width // 2 + 1, width - width // 2 - 1)))
    running = total[width:] - total[:-width]
    strong = running >= STRONG * running.max()
    return None if strong.all() else strong


def _misses_noise(compared: Comparison, level: float, falsified: bool) -> str | None:
    name, scores = compared.channel.name, compared.scores
    if falsified or (compared.channel.noise_adds and patterns.misses_noise(scores, level)):
        return f"misses '{name}' by {np.sqrt(np.mean(scores**2)):.3g} times the noise"
    strong = _strong_part(compared)
    if strong is not None and patterns.misses_noise(scores[strong], level):
        return f"misses the strong part of '{name}' by {np.sqrt(np.mean(scores[strong] ** 2)):.3g} times the noise"
    return None


def _misses_tolerance(compared: Comparison, level: float, standard: Standard, over_noise: bool) -> str | None:
    """Inferred noise shrinks as the fit improves, so a test against it would punish the better class."""
    channel, residuals, tolerance = compared.channel, compared.residuals, standard.settings.tolerance
    size = channel.size_under(compared.predicted) or np.finfo(float).tiny
    whole = float(np.sqrt(np.mean(residuals**2))) / size
    pattern = compared.pattern(level)
    what = f"'{channel.name}'"
    if pattern is None:  # too few readings to tell an error from noise, unless it is larger than the noise was
        share = whole if over_noise or standard.own_noise else 0.0
    else:
        # An error may be white too, as under a random input. It is then what the noise does not account for.
        excess = whole * np.sqrt(max(1 - 1 / np.mean(compared.scores**2), 0)) if over_noise else 0.0
        share, strong = max(pattern.share, excess), _strong_part(compared)
        if pattern.share and share <= tolerance and strong is not None:
            strength = np.sqrt(np.mean((channel.measured[strong] - channel.measured.mean()) ** 2))
            share = patterns.patterned_rms(residuals[strong], pattern.floor) / max(strength, size)
            what = f"the strong part of {what}"
    if share <= tolerance:
        return None
    return f"leaves an error of {share:.0%} of {what}, where `postcheck.tolerance` is {100 * tolerance:g}%"


def _loses_to_constant(compared: Comparison, batch: Batch, channels: int) -> str | None:
    channel = compared.channel
    if not channel.is_signal or compared.steady or len(channel) < LEAST_SAMPLES:
        return None
    level = np.full(len(channel), channel.measured.mean())
    constant = replace(compared, predicted=level, scores=channel.normal_scores(level[None], batch.values)[0])
    if np.sum(compared.scores**2) < np.sum(constant.scores**2) or not holds_signal(constant, channels):
        return None
    return f"predicts '{channel.name}' no better than a constant does"
