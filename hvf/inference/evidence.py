"""The routes to the evidence (eq. 6). Each spends more only when its own checks ask for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import Peak
from hvf.inference.importance import ImportanceRun, defended, importance_sampling
from hvf.inference.laplace import about, laplace_sample, more_peaks, posterior_peaks, with_hessian
from hvf.inference.mixture import Mixture, fit
from hvf.inference.nested import Effort, NestedRun, nested_sampling
from hvf.inference.sample import Sample, effective_size, resample
from hvf.inference.search import basin_leaders
from hvf.inference.target import Target

TARGET_ERROR = 0.01
FIRST_DRAWS, REFIT_DRAWS, MOST_DRAWS = 1536, 8192, 40_960
REFITS = 3
FEW_DRAWS = 320
SMOOTH = 0.35
"""A first pass that is this efficient needs no refit."""
MISSED = 0.003


@dataclass(frozen=True, eq=False)
class Start:
    """What stage 1 hands over: all its prior draws with their log-likelihoods, and the optima that it found.

    ``cheap`` says that simulations cost next to nothing, so that more can be spent on the posterior's quantiles.
    ``allowance`` is the most simulations that a second, longer nested run may take.
    """

    likelihood: Target
    z: Array
    values: Array
    optima: Array
    rng: np.random.Generator
    cheap: bool = False
    allowance: float = np.inf


@dataclass(frozen=True, eq=False)
class Estimate:
    sample: Sample
    method: str
    reliable: bool
    nested: NestedRun | None = None


def by_nested(start: Start) -> Estimate:
    ceiling = start.likelihood(start.optima).max()
    run = nested_sampling(
        start.likelihood, start.z, start.values, Effort.thorough(start.z.shape[1]), start.rng, ceiling
    )
    return Estimate(run, "nested", run.finished, run)


def by_nested_and_importance(start: Start) -> Estimate:
    """Nested sampling finds where the posterior lies, and importance sampling measures it."""
    likelihood, dimension = start.likelihood, start.z.shape[1]
    peaks = more_peaks(likelihood, posterior_peaks(likelihood, start.optima), start.z, start.values)
    scouting = Effort.scouting(np.array([peak.z for peak in peaks]).reshape(-1, dimension))
    scouted = nested_sampling(likelihood, start.z, start.values, scouting, start.rng)
    refined = _first_pass(start, scouted, peaks)
    seen: list[Sample] = [scouted, refined]
    # A posterior far thinner than its envelope is a ridge, whose ends a short run may have lost. In many dimensions
    # a mere skew looks the same.
    thin = refined.efficiency < (0.12 if start.cheap else 0.03) ** max(1, dimension / 6)
    if not thin and not _good(refined, scouted, SMOOTH):
        refined = _refit(start, scouted, peaks, seen)
    if not thin and _good(refined, scouted, 0.08) and _agree(scouted, refined, 0.25 * dimension):
        return _refined(refined, scouted)
    nested, bias = scouted, 0.25 * dimension
    for effort, next_bias in ((Effort.wide(dimension), 0.15), (Effort.thorough(dimension), 0.05)):
        if effort.cost(scouted) > start.allowance:
            if thin and nested is scouted:
                refined = _refit(start, scouted, peaks, seen)
            break
        nested, bias = nested_sampling(likelihood, start.z, start.values, effort, start.rng), next_bias * dimension
        seen.append(nested)
        peaks = posterior_peaks(likelihood, nested.z[basin_leaders(nested.z, nested.log_weight, 32)], peaks)
        refined = _refit(start, nested, peaks, seen)
        if refined.sound and refined.missed(nested) < 0.02 and _agree(nested, refined, bias):
            return _refined(refined, nested)
    return _doubtful(refined, nested, bias)


def _doubtful(refined: ImportanceRun, nested: NestedRun, bias: float) -> Estimate:
    """Neither estimate can be vouched for, so the likelier one is given with a wide error."""
    if refined.effective_size > 20 and _agree(nested, refined, bias):
        error = max(np.hypot(3 * refined.error, 3 * refined.missed(nested)), 0.2)
        return Estimate(replace(refined, error=float(error)), "nested+importance", False, nested)
    return Estimate(replace(nested, error=float(np.hypot(2 * nested.error, bias))), "nested", False, nested)


def _agree(nested: Sample, refined: Sample, bias: float) -> bool:
    """A far higher nested estimate has seen a peak that the other missed. Short chains add up to ``bias`` to it."""
    return nested.log_evidence - refined.log_evidence < bias + 4 * np.hypot(nested.error, refined.error)


def _refined(run: ImportanceRun, nested: NestedRun) -> Estimate:
    return Estimate(
        replace(run, error=float(np.hypot(run.error, run.missed(nested)))), "nested+importance", True, nested
    )


def _good(run: ImportanceRun, nested: Sample, efficiency: float) -> bool:
    return run.sound and run.efficiency > efficiency and run.missed(nested) < MISSED


def _first_pass(start: Start, nested: NestedRun, peaks: list[Peak]) -> ImportanceRun:
    """Enough for smooth peaks: a component on each, and one over the nested points."""
    points, weights = _pooled([nested])
    core = fit(points, weights, 1, start.rng)
    if peaks:
        core = Mixture.blend([(0.7, about(peaks)), (0.3, core)]).reweighted(points, weights)
    run = importance_sampling(start.likelihood, defended(core), FIRST_DRAWS, start.rng)
    return _topped_up(start, run) if _good(run, nested, SMOOTH) else run


def _refit(start: Start, nested: NestedRun, peaks: list[Peak], seen: list[Sample]) -> ImportanceRun:
    """Fit ever more components to all that has been seen. Only draws made after the last fit give the estimate."""
    dimension = start.z.shape[1]
    for attempt in range(REFITS + 1):
        points, weights = _pooled(seen)
        size = effective_size(weights)
        components = int(np.clip(size / (8 * dimension + dimension**2), 1, 12 * (attempt + 1)))
        core = fit(points, weights, components, start.rng)
        if peaks:
            core = Mixture.blend([(0.3, about(peaks)), (0.7, core)]).reweighted(points, weights)
        if components > 1:  # a coarser fit bridges the joints and the ends of the fine one
            core = Mixture.blend([(0.85, core), (0.15, fit(points, weights, components // 3, start.rng))])
        run = importance_sampling(start.likelihood, defended(core), REFIT_DRAWS, start.rng)
        if attempt == REFITS or _good(run, nested, 0.3 - 0.08 * attempt):
            run = _topped_up(start, run)
            if attempt == REFITS or _good(run, nested, 0.1):
                break
        seen.append(run)
    return run


def _pooled(samples: Sequence[Sample], count: int = 4096) -> tuple[Array, Array]:
    """At most ``count`` weighted points of the posterior. No one point may carry a sample alone."""
    parts = [np.minimum(sample.weights, len(sample.z) ** -0.5) for sample in samples]
    weights = np.concatenate([part * part.sum() / (np.sum(part**2) + 1e-300) for part in parts])
    chosen, times = np.unique(resample(weights, count), return_counts=True)
    return np.concatenate([sample.z for sample in samples])[chosen], times / count


def _topped_up(start: Start, run: ImportanceRun) -> ImportanceRun:
    growth = max((run.error / TARGET_ERROR) ** 2, (8000 if start.cheap else 1000) / max(run.effective_size, 1))
    wanted = min(len(run.z) * growth, MOST_DRAWS) - len(run.z)
    if wanted <= 0:
        return run
    return importance_sampling(start.likelihood, run.proposal, 256 * int(np.ceil(wanted / 256)), start.rng, run)


def by_laplace(start: Start) -> Estimate:
    """Beck's asymptotic evidence. Its error is how far a small importance sample lands from it."""
    peaks = [with_hessian(start.likelihood, peak) for peak in _peaks(start)]
    sample = laplace_sample(peaks, start.rng)
    check = importance_sampling(start.likelihood, defended(about(peaks)), FEW_DRAWS // 2, start.rng)
    error = float(np.hypot(check.error, check.log_evidence - sample.log_evidence))
    return Estimate(replace(sample, error=error), "laplace", error < 0.3 and _covers(check, start))


def by_importance(start: Start, budget: Callable[[], float] = lambda: 8 * FEW_DRAWS) -> Estimate:
    """A few hundred draws about the Laplace fit, refitted while they are unsound and ``budget()`` has room."""
    peaks = _peaks(start)
    core, count = about(peaks), int(np.clip(budget(), FEW_DRAWS // 2, FEW_DRAWS))
    seen: list[Sample] = []
    for _ in range(REFITS + 1):
        run = importance_sampling(start.likelihood, defended(core), count, start.rng)
        seen.append(run)
        reliable = run.sound and _covers(run, start)
        count = int(min(2 * count, budget()))
        if reliable or count < FEW_DRAWS // 2 or not run.effective_size:
            break
        points, weights = _pooled([*seen, _prior_sample(start)])
        components = int(effective_size(weights) / (10 * start.z.shape[1]))
        core = Mixture.blend([(0.3, about(peaks)), (0.7, fit(points, weights, components, start.rng))])
    sample = run if reliable else replace(run, error=max(3 * min(run.error, 1.0), 1.0))
    return Estimate(sample, "importance", reliable)


def by_prior_draws(start: Start) -> Estimate:
    """The mean likelihood of the prior draws: all there is when nothing more can be simulated."""
    sample = _prior_sample(start)
    reliable = sample.effective_size > 30
    return Estimate(sample if reliable else replace(sample, error=3 * sample.error), "prior_draws", reliable)


def _peaks(start: Start) -> list[Peak]:
    """If no optimum can be simulated again, the prior itself stands in."""
    dimension = start.z.shape[1]
    return posterior_peaks(start.likelihood, start.optima) or [Peak(np.zeros(dimension), 0.0, np.eye(dimension))]


def _prior_sample(start: Start) -> Sample:
    sample = Sample(start.z, start.values, start.values - np.log(len(start.z)), 0.0)
    return replace(sample, error=float(np.sqrt(max(1 / sample.effective_size - 1 / len(start.z), 0))))


def _covers(run: ImportanceRun, start: Start) -> bool:
    """Whether the prior draws show no real share of the evidence in places that the run overlooked."""
    if not run.effective_size:
        return False
    draws = _prior_sample(start)
    return bool(np.log(run.missed(draws) + 1e-300) + draws.log_evidence < run.log_evidence + np.log(0.05))
