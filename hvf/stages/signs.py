"""When no class is validated: whether one would fit if a sensor had been mounted or wired the other way round."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hvf.arrays import Array
from hvf.inference.climb import climb
from hvf.inference.priors import Z_RANGE
from hvf.likelihood.problem import Experiment, ModelClass, Problem
from hvf.results.parts import Notice
from hvf.running.objective import Scorer
from hvf.stages.checks.channels import noise_objection, tolerance_objection
from hvf.stages.falsify import Screening
from hvf.stages.fit import comparisons, describe
from hvf.stages.postcheck import Verdict
from hvf.stages.run import Failure, Job, Run, Work, tallied

CLASSES, FLIPS = 4, 8
"""How many of the closest classes, and how many signals, are tried."""
DRAWS, STARTS, DRAWS_PER_START = 1000, 8, 16
SAMPLES_IN_ALL, LEAST_DRAWS = 10_000_000, 48
"""Long records get fewer draws and starts, since this is only a hint."""
SIZEABLE = 0.3
"""A flipped sign leaves at least this share of some signal unexplained."""
CLEAR_GAIN = 0.35
"""The log-likelihood that a flip must gain for each sample of one channel: as much as halving its mean square."""


@dataclass(frozen=True)
class Flip:
    """A signal of this name, in one ``record`` or in all."""

    name: str
    is_input: bool
    record: str | None = None

    def __str__(self) -> str:
        return f"'{self.name}'" + (f" in record '{self.record}'" if self.record else "")

    def of(self, experiment: Experiment) -> Experiment:
        record = experiment.record
        if self.record not in (None, record.name):
            return experiment
        if not self.is_input:
            flipped = (replace(c, measured=-c.measured) if c.name == self.name else c for c in experiment.channels)
            return replace(experiment, channels=tuple(flipped))
        inputs = {n: replace(s, values=-s.values) if n == self.name else s for n, s in record.inputs.items()}
        return replace(experiment, simulator=replace(experiment.simulator, record=replace(record, inputs=inputs)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Flipped(Work):
    """The signal whose flip makes the class fit, if there is one."""

    signal: str | None


def flipped_signs(
    run: Run, screenings: Mapping[str, Screening], verdicts: Mapping[str, Verdict | Failure]
) -> tuple[Notice, ...]:
    if any(isinstance(verdict, Verdict) and verdict.grade for verdict in verdicts.values()):
        return ()
    poor = [name for name, each in screenings.items() if any((fit.residual_share or 0) > SIZEABLE for fit in each.fit)]
    closest = sorted(poor, key=lambda name: -screenings[name].max_log_likelihood)[:CLASSES]
    classes = [each for each in run.study.classes if each.name in closest]
    if not classes:
        return ()
    tolerance = run.study.settings.tolerance
    jobs = [Job(each, each.problem, (screenings[each.name].optima[0], tolerance)) for each in classes]
    found = run.per_class("signs", Flipped, jobs, partial(_try_flips, run, screenings))
    for name in closest:
        work = found[name]
        if isinstance(work, Flipped) and work.signal:
            cause = f"Class {name} would fit if {work.signal} had the opposite sign."
            fix = "Check which way each sensor and input points; if one is reversed, give it `scale: -1`."
            return (Notice("sign_flipped", f"{cause} {fix}"),)
    return ()


def _flips(problem: Problem) -> Iterator[Flip]:
    """Outputs first, since their flips need no new simulation of a solver."""
    signals = [channel for channel in problem.channels if channel.is_signal and not channel.noise.clipped]
    names = list(dict.fromkeys(channel.name for channel in signals))
    yield from (Flip(name, False) for name in names)
    if problem.forward.simulators[0].compiled or problem.forward.stepped:
        inputs = dict.fromkeys(name for each in problem.experiments for name in each.record.inputs)
        yield from (Flip(name, True) for name in inputs)
    if len(signals) > len(names):
        yield from (Flip(channel.name, False, channel.record) for channel in signals)


def _try_flips(run: Run, screenings: Mapping[str, Screening], model_class: ModelClass, evaluator: Scorer) -> Flipped:
    screening, problem = screenings[model_class.name], evaluator.problem
    draws = int(np.clip(SAMPLES_IN_ALL // problem.width, LEAST_DRAWS, DRAWS))
    z = np.vstack([screening.optima[:1], screening.z[:draws]])
    before = float(evaluator.objective(screening.level)(z[:1])[0])
    needed = before + CLEAR_GAIN * min(problem.lengths)
    for flip in list(_flips(problem))[:FLIPS]:
        flipped = evaluator.scoring(model_class.with_experiments(flip.of).problem)
        objective = flipped.objective(screening.level)
        values = objective(z)
        best = z[values.argmax()]
        # A solver's days are not spent on a hint, unless its draws already show the flip to be better.
        promising = not problem.forward.costly or values.max() > screening.log_likelihoods.sum(axis=1).max()
        if promising and problem.given_draws is None and np.isfinite(values).any():
            starts = z[np.argsort(-values, kind="stable")[: min(STARTS, draws // DRAWS_PER_START)]]
            peaks = climb(objective, starts, Z_RANGE, needed)
            best = peaks[0].z if peaks else best
        if objective(best[None])[0] > needed and _fits(flipped, best, screening.level, run.study.settings.tolerance):
            return Flipped(signal=str(flip), **tallied(evaluator))
    return Flipped(signal=None, **tallied(evaluator))


def _fits(evaluator: Scorer, z: Array, level: int, tolerance: float) -> bool:
    batch = evaluator.batch(z[None], level)
    compared, fits = comparisons(evaluator.problem, batch), describe(evaluator.problem, batch)
    return not (noise_objection(compared, fits) or tolerance_objection(compared, fits, tolerance))
