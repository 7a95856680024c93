"""Whether it matters how an input is drawn between its samples, where the study does not say."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hvf.likelihood.problem import ModelClass
from hvf.models.records import Interpolation, Record, SeriesRecord, Signal
from hvf.results.parts import Notice
from hvf.running.objective import Scorer
from hvf.stages.falsify import Screening, screened_problem
from hvf.stages.run import Job, Run, Work, tallied
from hvf.study import Study

MATTERS = 2.0
"""Interpolation matters if it moves the best model by this many standard deviations of the whole record's noise."""
WORDS = {"linear": "straight lines", "cubic": "smooth curves"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Shift(Work):
    """The length of the change in a model's whitened errors."""

    length: float


def interpolated(study: Study, interpolation: Interpolation) -> Study:
    """With that between the samples of each input that states none."""
    change = partial(_drawn, interpolation)
    return replace(study, classes=tuple(_changed(each, change) for each in study.classes))


def _drawn(interpolation: Interpolation, signal: Signal) -> Signal:
    return replace(signal, interpolation=interpolation)


def _changed(model_class: ModelClass, change: Callable[[Signal], Signal]) -> ModelClass:
    return model_class.with_experiments(lambda experiment: experiment.with_assumed(change))


def _bulged(signal: Signal) -> Signal:
    """Straight lines lower a smooth signal by a twelfth of its second difference. This undoes that, with no spline."""
    return replace(signal, values=signal.values - np.pad(np.diff(signal.values, 2), 1) / 12)


def _reads_between(record: Record, stepped: bool) -> bool:
    """A formula reads an input only at the outputs' times, which are often the input's own."""
    assumed = [signal for signal in record.inputs.values() if signal.assumed]
    if stepped or not (assumed and isinstance(record, SeriesRecord)):
        return stepped and bool(assumed)
    wanted = record.times.values()
    return any(signal.delay or not np.isin(times, signal.time).all() for signal in assumed for times in wanted)


def matters(run: Run, model_class: ModelClass, screening: Screening) -> bool:
    """Whether smooth curves in place of straight lines would move this class's best model."""
    settings = run.study.settings
    problem = screened_problem(model_class, settings)
    forward = problem.forward
    if forward.costly or not any(_reads_between(each.record, forward.stepped) for each in problem.experiments):
        return False
    curved = _changed(model_class, _bulged if forward.stepped else partial(_drawn, "cubic"))

    def work(_: ModelClass, evaluator: Scorer) -> Shift:
        other = evaluator.scoring(screened_problem(curved, settings))
        before, after = (
            problem.whiten(each.batch(screening.optima[:1], screening.level)) for each in (evaluator, other)
        )
        squares = sum(np.sum((old[0] - new[0]) ** 2) for old, new in zip(before, after, strict=True))
        return Shift(length=float(np.sqrt(squares)), **tallied(evaluator))

    job = Job(model_class, problem, (screening.optima[0], screening.level))
    shift = run.per_class("interpolation", Shift, [job], work)[model_class.name]
    return isinstance(shift, Shift) and shift.length > MATTERS


def is_pinned(model_class: ModelClass) -> bool:
    """A study that states each `correlation` has fixed its likelihood. Only a wrong verdict overrules that."""
    return all(channel.noise.correlation is not None for channel in model_class.problem.channels)


def _favoured(chosen: Interpolation, lead: float) -> str:
    """``lead`` is its log odds over the other."""
    other = WORDS["cubic" if chosen == "linear" else "linear"]
    margin = "by far" if lead > np.log(1000) else f"by {np.exp(lead):.3g} to 1"
    return f"Between the samples of the inputs, the data favour {WORDS[chosen]} over {other} {margin}."


def notice(chosen: Interpolation, lead: float) -> Notice:
    done = f"So every class was run with `interpolation: {chosen}`. If you know which is right, state it."
    return Notice("interpolation_matters", f"{_favoured(chosen, lead)} {done}")


def advice(lead: float) -> Notice:
    done = "The verdict is the same with either, so this study keeps the straight lines of its stated likelihood."
    fix = "For the parameters that go with the curves, state `interpolation: cubic`."
    return Notice("interpolation_matters", f"{_favoured('cubic', lead)} {done} {fix}")
