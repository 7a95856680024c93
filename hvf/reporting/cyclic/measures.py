"""Simulates a class on its cyclic tests, and takes the same measures of the data and of the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np

from hvf.arrays import Array
from hvf.language.units import PURE, Unit, parse_unit
from hvf.likelihood.problem import Experiment, ModelClass, Problem
from hvf.prediction.response import batch_of, batches, thinned
from hvf.reporting.artifacts import Artifacts
from hvf.reporting.best_model import best_values, posterior_draws, run_best
from hvf.reporting.cyclic.pairs import Pair, pairs
from hvf.reporting.exhibits import Compared, CyclicTest, Scale, central_band
from hvf.running.evaluator import Evaluator
from hvf.running.recalled import already_solved
from hvf.stages.run import Run

LOOP_POINTS = 4000
LEAST_SOLVED = 0.9
"""The share of the posterior's draws that a solver must have run already, for an interval to be taken from those."""


@dataclass(frozen=True, eq=False)
class Measures:
    """Of ``n`` histories, with the meanings of the same fields of a `CyclicTest`."""

    peaks: Array
    backbone: Array
    highest: Array
    lowest: Array
    energy: Array
    cumulative: Array


def measures(pair: Pair, outputs: Array) -> Measures:
    stretch, force = pair.stretch_and_force(outputs)
    cumulative = pair.cycles.work(stretch, force)
    return Measures(
        peaks=np.column_stack([outputs.max(axis=1), outputs.min(axis=1)]),
        backbone=outputs[:, pair.cycles.tips],
        highest=np.column_stack([outputs[:, part].max(axis=1) for part in pair.cycles.parts]),
        lowest=np.column_stack([outputs[:, part].min(axis=1) for part in pair.cycles.parts]),
        energy=np.diff(cumulative, axis=1, prepend=0),
        cumulative=cumulative,
    )


def cyclic_tests(run: Run, stored: Artifacts, model_class: ModelClass, bands: bool = True) -> Iterator[CyclicTest]:
    """On its fitted and its held-out records."""
    entry = stored.result.classes[model_class.name]
    posterior = stored.posterior(model_class.name) if bands else None
    for experiment in model_class.experiments:
        found = list(pairs(experiment))
        if not found:
            continue
        if experiment.record.use != "fit" and experiment.record.name not in (entry.holdout or {}):
            continue  # only the classes that reach stage 3 meet it
        names, best = best_values(entry, experiment.record.name)
        with run.evaluator("report", Problem.by_value(names, experiment)) as evaluator:
            best_run = run_best(evaluator, best, entry)
            draws = best[:0]
            if posterior and posterior.values.size:
                draws = _affordable(evaluator, posterior_draws(evaluator, best, posterior))
            drawn: list[list[Measures]] = [[] for _ in found]
            for rows in batches(evaluator.problem, len(draws)):
                outputs = batch_of(evaluator, draws[rows], best_run.level)
                for pair, parts in zip(found, drawn, strict=True):
                    parts.append(measures(pair, outputs[pair.index]))
        for pair, parts in zip(found, drawn, strict=True):
            yield _test(model_class.name, experiment, pair, best_run.predicted[pair.index], parts)


def _affordable(evaluator: Evaluator, draws: Array) -> Array:
    """A costly model is never run for an interval. A solver has usually run its posterior's points in stage 2."""
    if not evaluator.problem.forward.costly:
        return draws
    solved = already_solved(evaluator, draws)
    return draws[solved] if solved.mean() >= LEAST_SOLVED else draws[:0]


def _scale(unit: Unit | None) -> Scale:
    return Scale(unit.text, unit.factor, unit.si) if unit and unit.text != "1" else Scale()


def _energy_scale(pair: Pair) -> Scale:
    """The force's unit times the displacement's. A rotation, a drift or a strain counts as a pure number."""
    units = pair.unit, pair.channel.unit
    force, motion = units if pair.by_force else reversed(units)
    if force is None or motion is None:
        return Scale()
    named = [unit.text for unit in (force, motion) if unit.dimension != PURE]
    return _scale(parse_unit("*".join(named)))


def _test(class_name: str, experiment: Experiment, pair: Pair, best: Array, drawn: Sequence[Measures]) -> CyclicTest:
    channel, cycles = pair.channel, pair.cycles
    of_data, of_best = measures(pair, channel.measured[None]), measures(pair, best[None])
    compared = {}
    for name in (each.name for each in fields(Measures)):
        band = central_band(np.vstack([getattr(part, name) for part in drawn])) if drawn else None
        compared[name] = Compared(getattr(of_data, name)[0], getattr(of_best, name)[0], band)
    kept = thinned([pair.drive, channel.measured, best], LOOP_POINTS)
    return CyclicTest(
        class_name=class_name,
        record=channel.record,
        held_out=experiment.record.use != "fit",
        input=pair.name,
        output=channel.name,
        input_scale=_scale(pair.unit),
        output_scale=_scale(channel.unit),
        energy_scale=_energy_scale(pair),
        by_force=pair.by_force,
        drive=pair.drive[kept],
        loops=Compared(channel.measured[kept], best[kept]),
        edges=np.searchsorted(kept, cycles.edges),
        tips=pair.drive[cycles.tips],
        swings=np.array([[pair.drive[part].max(), pair.drive[part].min()] for part in cycles.parts]).T,
        **compared,
    )
