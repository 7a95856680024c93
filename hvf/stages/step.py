"""What a fit needs of the time step: in the prior, at the best model, and over the posterior."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import Peak
from hvf.inference.sample import Sample, resample
from hvf.likelihood.problem import Problem
from hvf.models import Status
from hvf.running.objective import Scorer
from hvf.running.queries import ObjectiveQuery
from hvf.running.step import USUAL, Cap, control

TOLERANCE = 0.05
"""How far a finer step may move the best fit's log-likelihood."""
SURVEY = Cap(3, 1 << 15)
SURVEY_DRAWS = 16
STIFF, STIFF_DRAWS = Cap(5, 1 << 24), 8
"""A few failed sets are tried at up to this many more halvings, to learn why they failed."""
ROUGH, MOST_ROUGH = 0.05, 0.2
"""A prior draw is rough if a finer step moves it by this share of its error, and this share of them may be."""
HOPELESS = 20
"""A model whose gap to its bound is this many times what a finer step could give is falsified at any step."""
FOLLOWED, ALWAYS_FOLLOWED, NEAR_THE_TOP = 32, 4, 30.0
"""Of this many optima, the first few and those this near the best are polished when the step changes."""
SCATTER = 0.4
"""How much a finer step's effect on the log-likelihood may vary over the posterior."""
EFFECT_POINTS, EFFECT_POINTS_PER_AXIS, EFFECT_BATCH = 16, 2, 8
"""Points of the posterior that are run at a finer step, in whole batches: well over the terms of their regression."""


def survey(evaluator: Scorer, z: Array) -> int:
    """The coarsest level at which most prior draws are roughly right.

    A coarser step damps fast modes away, and a search could then miss the true model without ever noticing.
    """
    problem = evaluator.problem

    def needed(level: int) -> int:
        size, change, _ = evaluator.halving(z[:SURVEY_DRAWS], level).rows.T
        ran = np.isfinite(size)
        rough = ran & ~(change <= ROUGH * np.maximum(size, np.sqrt(problem.size)))
        return level + int(rough.sum() > MOST_ROUGH * ran.sum())

    return control(problem.forward, 0, needed, SURVEY).level


@dataclass(frozen=True, eq=False)
class Settled:
    """The optima, best first, at a level that is fine enough for the best."""

    peaks: list[Peak]
    level: int
    error: float = 0.0
    """If even the finest step is not, the rms change of its errors at a finer one, in units of the noise."""


def settle(
    evaluator: Scorer,
    peaks: list[Peak],
    level: int,
    shortfall: Callable[[Array, int], float] | None = None,
    polish: bool = True,
) -> Settled:
    """Halve the step until that no longer moves the best fit, and ``polish`` the optima again each time.

    ``shortfall`` says how far a model is under its bound: a step that cannot close that gap is fine enough.
    """
    forward, first, change = evaluator.problem.forward, level, 0.0

    def needed(level: int) -> int:
        nonlocal peaks, change
        if polish and level > first:
            floor = peaks[0].value - NEAR_THE_TOP
            near = [peak for k, peak in enumerate(peaks[:FOLLOWED]) if k < ALWAYS_FOLLOWED or peak.value > floor]
            peaks = evaluator.objective(level).climb(np.array([peak.z for peak in near])) or peaks
        answer = evaluator.halving(peaks[0].z[None], level)
        size, change, gain = answer.rows[0]
        # The errors' own change is tested too, as the two terms of the gain can cancel by chance.
        moved = max(abs(gain), change**2 / 2) if np.isfinite(gain) else np.inf
        retried = answer.level[0] > level and level < USUAL.level(forward)
        if moved < TOLERANCE and not retried:
            return level
        if shortfall and HOPELESS * change * (size + change) < shortfall(peaks[0].z, level):
            return level
        return max(level + 1, answer.level[0])

    step = control(forward, level, needed)
    error = np.nan_to_num(change / np.sqrt(evaluator.problem.size), nan=np.inf)
    return Settled(peaks, step.level, 0.0 if step.converged else float(error))


@dataclass(frozen=True)
class StepEffect:
    """What a finer step adds to the log evidence, and the standard error of that."""

    shift: float = 0.0
    doubt: float = 0.0
    slight: bool = True


def step_effect_cost(problem: Problem) -> int:
    """The most simulations that `step_effect` takes. Each point runs twice."""
    return 2 * (EFFECT_POINTS + EFFECT_POINTS_PER_AXIS * problem.dimension) if problem.forward.stepped else 0


def step_effect(evaluator: Scorer, sample: Sample, level: int, weights: Array) -> StepEffect:
    if not evaluator.problem.forward.stepped:
        return StepEffect()
    dimension = sample.z.shape[1]
    count = (EFFECT_POINTS + EFFECT_POINTS_PER_AXIS * dimension) // EFFECT_BATCH * EFFECT_BATCH
    z = sample.z[resample(sample.weights, count if dimension else 1)]
    gains = np.nan_to_num(evaluator.halving(z, level, weights).rows[:, 2], nan=0.0, neginf=0.0, posinf=0.0)
    # Most of the scatter is a tilt, which shifts the parameters and not the evidence. Regression takes it out.
    basis = np.column_stack([np.ones(len(z)), z - sample.weights @ sample.z])
    slopes = np.linalg.lstsq(basis, gains)[0]
    shift = float(slopes[0] + gains.var() / 2)
    doubt = float(np.sqrt(np.sum((gains - basis @ slopes) ** 2) / max(len(z) - dimension - 1, 1) / len(z)))
    return StepEffect(shift, doubt, bool(abs(shift) + doubt < 2 * TOLERANCE and gains.std() < SCATTER))


def stiff_models(evaluator: Scorer, failed: Array, level: int) -> Array:
    """The log-likelihoods of those of a few failed sets that run at a step still finer than their retries.

    If there are any, the model is stiff and the fault is ours.
    """
    forward = evaluator.problem.forward
    if not forward.stepped or not len(failed):
        return np.zeros(0)
    last = forward.last_retry(level)
    finer = min(last + STIFF.halvings, forward.level_within(STIFF.steps))
    if finer <= last:
        return np.zeros(0)
    answer = evaluator.ask(ObjectiveQuery(finer, retry=False), failed[:STIFF_DRAWS])
    return answer.rows[answer.status == Status.OK, 0]
