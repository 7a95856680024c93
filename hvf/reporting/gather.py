"""Makes the exhibits. This is the only step of a report that simulates."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

import numpy as np

from hvf.language.units import FORCE, LENGTH, Dimension
from hvf.likelihood.problem import Experiment, ModelClass
from hvf.models.response import Response
from hvf.prediction.request import in_si, shown
from hvf.prediction.response import histories, thinned
from hvf.reporting.artifacts import Artifacts
from hvf.reporting.best_model import best_values
from hvf.reporting.cyclic.measures import cyclic_tests
from hvf.reporting.definition import definition
from hvf.reporting.exhibits import Definition, ElementLoop, Exhibits, PriorCurve
from hvf.reporting.singular import singular_values
from hvf.reporting.traces import traces
from hvf.reporting.vibration import calibrated_modes
from hvf.results.result import ClassResult, Shown, Status
from hvf.running.execute import Stopped
from hvf.stages.run import Progress, Run

T = TypeVar("T")

PRIOR_GRID = np.linspace(-8, 8, 321)
MOST_CHANNELS, MOST_OTHER_CHANNELS = 12, 3
MOST_RIVALS, MOST_LOOPED_CLASSES, MOST_LOOPS = 6, 3, 6
LOOP_SAMPLES, FACTOR_POINTS = 4096, 600


def gather(run: Run, stored: Artifacts) -> Exhibits:
    """A user's own solver is asked only for the best model of the best class, which the stages have usually saved."""
    run = replace(run, progress=Progress())
    classes, entries = {each.name: each for each in run.study.classes}, stored.result.classes
    found = Exhibits(result=stored.digest)

    def tried(what: str, name: str, items: Iterator[T]) -> list[T]:
        """``items`` must be lazy, so that its work is done here."""
        try:
            return list(items)
        except (Stopped, OSError):
            raise
        except Exception as error:  # one figure's fault must not cost the others
            found.troubles.append(f"The {what} of {name} are not shown. {type(error).__name__}: {error}")
            return []

    for place, name in enumerate(stored.featured):
        found.definitions.update(tried("model's keys", name, _definition(run, name)))
        found.priors.extend(tried("priors", name, _priors(classes[name])))
        found.modes[name] = tried("modes", name, calibrated_modes(stored, classes[name]))
        if place == 0 or not classes[name].problem.forward.costly:
            chosen = _channels(entries[name], MOST_OTHER_CHANNELS if place else MOST_CHANNELS)
            found.traces.extend(tried("traces", name, traces(run, stored, classes[name], chosen)))
            found.singular.extend(tried("spectra", name, singular_values(classes[name], entries[name])))
            found.cyclic[name] = tried("cycles", name, cyclic_tests(run, stored, classes[name]))
    if not any(each.problem.forward.costly for each in run.study.classes):
        for name in _rivals(stored):
            worst = traces(run, stored, classes[name], _channels(entries[name], 1), bands=False)
            found.rivals.extend(tried("misses", name, worst))
            first_test = islice(cyclic_tests(run, stored, classes[name], bands=False), 1)
            found.rival_loops.extend(tried("cycles", name, first_test))
    weighed = [name for name in stored.result.ranked if entries[name].probability is not None]
    for name in (weighed or stored.featured)[:MOST_LOOPED_CLASSES]:
        found.loops.extend(tried("loops", name, _widest_loops(run, classes[name], entries[name])))
    return found


def _definition(run: Run, name: str) -> Iterator[tuple[str, Definition]]:
    yield name, definition(run.study, name)


def _channels(entry: ClassResult, most: int) -> set[tuple[str, str]]:
    """The worst, with up to a third of the places kept for held-out records."""
    worst_first = sorted(entry.all_channels, key=lambda each: (-each.fit.misfit, each.record, each.name))
    held = [each for each in worst_first if each.held_out][: most // 3]
    others = [each for each in worst_first if each not in held]
    return {(each.record, each.name) for each in [*held, *others][:most]}


def _rivals(stored: Artifacts) -> list[str]:
    """The best of the classes that fell in stage 2, and of those that fell in stage 1."""
    outranked, falsified = (
        [name for name in stored.result.with_status(status) if name not in stored.featured]
        for status in (Status.OUTRANKED, Status.FALSIFIED)
    )
    outranked = outranked[: max(MOST_RIVALS - len(falsified), 2)]
    return [*outranked, *falsified][:MOST_RIVALS]


def _priors(model_class: ModelClass) -> Iterator[PriorCurve]:
    for parameter in model_class.problem.prior.parameters:
        with np.errstate(all="ignore"):
            values = parameter.transform(PRIOR_GRID)
        yield PriorCurve(class_name=model_class.name, name=parameter.name, z=PRIOR_GRID, values=values)


def _widest_loops(run: Run, model_class: ModelClass, entry: ClassResult) -> Iterator[ElementLoop]:
    """Each nonlinear element of the best model, on the fitted record that stretches it most."""
    widest: dict[str, ElementLoop] = {}
    for experiment in model_class.problem.experiments:
        for loop in _loops(run, model_class, experiment, entry):
            known = widest.get(loop.element)
            if np.abs(loop.stretch).max() > (np.abs(known.stretch).max() if known else 0):
                widest[loop.element] = loop
    yield from widest.values()


def _shown(run: Run, dimension: Dimension) -> Shown:
    unit = run.study.units.of(dimension)
    return (unit.text, unit.factor) if unit else (str(dimension), 1.0)


def _loops(run: Run, model_class: ModelClass, experiment: Experiment, entry: ClassResult) -> Iterator[ElementLoop]:
    loops = model_class.model.loops(experiment.bindings)[:MOST_LOOPS]
    if not (loops and experiment.history):
        return
    names, best = best_values(entry)
    readings = {loop.element: {"stretch": loop.stretch, "force": loop.force, **loop.factors} for loop in loops}
    outputs = {f"{key} of {element}": expr for element, own in readings.items() for key, expr in own.items()}
    record = experiment.history.wanting(outputs)
    response = Response(tuple(names), model_class.model.with_outputs(outputs), record, experiment.bindings)
    with run.evaluator("report", response) as evaluator:
        found = dict(zip(outputs, histories(evaluator, best, entry.step_halvings or 0), strict=True))
    time = next(iter(record.times.values()))
    kept = thinned([time], FACTOR_POINTS)
    clock = run.study.units.of_time(record.name)
    for loop in loops:
        signals = {key: found[f"{key} of {loop.element}"][0] for key in readings[loop.element]}
        # Thinning would cut the corners off a loop, so of a long record the part about its widest one is kept.
        middle = int(np.abs(signals["stretch"]).argmax())
        first = max(min(middle - LOOP_SAMPLES // 2, len(time) - LOOP_SAMPLES), 0)
        part = slice(first, first + LOOP_SAMPLES)
        yield ElementLoop(
            class_name=model_class.name,
            element=loop.element,
            record=record.name,
            timed=record.timed,
            elastic=loop.elastic,
            whole=len(time) <= LOOP_SAMPLES,
            si=in_si(model_class),
            stretch=signals["stretch"][part],
            force=signals["force"][part],
            stretch_unit=_shown(run, LENGTH),
            force_unit=_shown(run, FORCE),
            time=time[kept],
            time_unit=shown(clock),
            factors={key: signals[key][kept] for key in loop.factors},
        )
