"""The evidence (eq. 6) by the method that a study asks for, or by the best that its budget affords."""

from dataclasses import replace

import numpy as np

from hvf.inference.budget import Budgeted, OutOfBudget
from hvf.inference.ladder import AGREEMENT, Estimate, Ladder
from hvf.inference.landscape import Landscape, Start
from hvf.inference.laplace import laplace_sample, with_hessian
from hvf.inference.nested import THOROUGH, nested_sampling
from hvf.inference.rungs import FRUGAL, FULL, LAST
from hvf.inference.sample import Sample, resample

FULL_LADDER = 15_000
"""With fewer simulations than this to spend, `auto` takes the frugal rungs alone."""
ASKED_SHARE, KEPT_FOR_RUNGS = 0.9, 160
"""What `nested` may take of a budget, and what `laplace` must leave of it. The rest serves if they run out."""
LAPLACE_TOLERANCE = 0.3
"""The asymptotic evidence is reliable if importance sampling lands this near it."""
FOLD_CHECKS, FOLD_TOLERANCE = 16, 0.05
"""Points of the unfolded posterior that are simulated, to see that the symmetry holds wherever the posterior is."""


def estimate(
    likelihood: Budgeted, start: Start, method: str, rng: np.random.Generator, precise: bool = False
) -> Estimate:
    """With ``precise``, even a small budget is spent on lessening the error of an estimate that already stands."""
    if not start.dimension:
        return Estimate(Sample(start.z, start.values, start.values, 0.0), "exact", True)
    landscape = Landscape(likelihood.keeping(FOLD_CHECKS), start, rng)
    found = _by_method(landscape, method, precise)
    if not landscape.fold:
        return found
    if _symmetry_holds(likelihood, found):
        return replace(found, like_parts=tuple(landscape.fold.families))
    return _by_method(Landscape(likelihood, start, rng, folding=False), method, precise)


def _by_method(landscape: Landscape, method: str, precise: bool) -> Estimate:
    if method == "importance":
        return Ladder(landscape).climb(FRUGAL if landscape.likelihood.costly else [*FRUGAL, *LAST])
    if method == "laplace":
        return _by_laplace(landscape)
    nested = _by_nested(landscape) if method == "nested" else None
    if nested:
        return nested
    if landscape.likelihood.left < FULL_LADDER:
        return Ladder(landscape, precise).climb([*FRUGAL, *LAST])
    return Ladder(landscape, precise=True).climb([*FULL, *FRUGAL, *LAST])


def _by_nested(landscape: Landscape) -> Estimate | None:
    """Algorithm 1 alone, or None if the budget does not afford it."""
    start, likelihood = landscape.start, landscape.likelihood.share(ASKED_SHARE)
    cost = THOROUGH.cost(start.dimension, landscape.information)
    if cost > likelihood.left:
        return None
    likelihood.expect(cost)
    try:
        run = nested_sampling(likelihood, start.z, start.values, THOROUGH, landscape.rng, landscape.highest)
    except OutOfBudget:
        return None
    # One that stopped short has not reached the top, where any share of the evidence may lie.
    error = run.error if run.finished else float(np.hypot(run.error, landscape.highest - run.log_likelihood.max()))
    # Among many peaks, chains scatter more than the run's own error shows.
    check = Ladder(landscape).climb(FRUGAL[:1])
    gap = abs(check.sample.log_evidence - run.log_evidence)
    contradicted = check.reliable and gap > AGREEMENT * np.hypot(error, check.sample.error)
    sample = landscape.fold.unfolded(replace(run, error=gap if contradicted else error), landscape.rng)
    return Estimate(sample, "nested", run.finished and not contradicted, run)


def _by_laplace(landscape: Landscape) -> Estimate:
    """Beck's asymptotic evidence. Its error is how far a small importance sample lands from it."""
    likelihood = landscape.likelihood.keeping(KEPT_FOR_RUNGS)
    dimension = landscape.start.dimension
    if not landscape.peaks or len(landscape.peaks) * dimension * (dimension + 1) > likelihood.left:
        return Ladder(landscape).climb(FRUGAL)
    landscape.peaks = [with_hessian(likelihood, peak) for peak in landscape.peaks]
    sample = laplace_sample(landscape.peaks, landscape.rng)
    sample = replace(sample, log_weight=sample.log_weight + landscape.fold.log_gain(sample.z))
    check = Ladder(landscape).climb(FRUGAL[:1])
    error = float(np.hypot(check.sample.error, check.sample.log_evidence - sample.log_evidence))
    sample = landscape.fold.unfolded(replace(sample, error=error), landscape.rng)
    return Estimate(sample, "laplace", check.reliable and error < LAPLACE_TOLERANCE)


def _symmetry_holds(likelihood: Budgeted, found: Estimate) -> bool:
    """A Laplace sample's likelihoods are only implied, so they cannot be checked."""
    sample = found.sample
    if found.method == "laplace" or not sample.effective_size or likelihood.left < FOLD_CHECKS:
        return True
    rows = resample(sample.weights, FOLD_CHECKS)
    return np.allclose(likelihood(sample.z[rows]), sample.log_likelihood[rows], rtol=0, atol=FOLD_TOLERANCE)
