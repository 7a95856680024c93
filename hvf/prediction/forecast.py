"""Beck's robust prediction: each class's posterior, carried to a record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array, of_sets
from hvf.likelihood.problem import Experiment
from hvf.models.response import Response
from hvf.prediction.contributors import Contributor, with_fresh
from hvf.prediction.curve_draws import CurveDraws
from hvf.prediction.document import Caution
from hvf.prediction.draws import RecordDraws
from hvf.prediction.measured import measurement
from hvf.prediction.model_error import allowance
from hvf.prediction.no_answer import NoPrediction
from hvf.prediction.noise import sensor
from hvf.prediction.output import Collector, OutputDraws, Version
from hvf.prediction.reach import Gauges
from hvf.prediction.request import Request, experiments_of, outputs_for, records_for
from hvf.prediction.response import as_rows, batch_of, batches, response_of, thinned
from hvf.prediction.step import PROBES, Probed, Stepping, choose_step
from hvf.running.evaluator import Evaluator
from hvf.stages.run import Run

DRAWS, COSTLY_DRAWS = 4000, 200
KEPT_NUMBERS = 1 << 25
"""Draws times outputs times samples that one class may hold. A longer record has bands at fewer samples."""
BAND_SAMPLES = 1000, 10_000
"""The least and the most that a long record is thinned to."""


def draw_count(chosen: Sequence[Contributor], request: Request) -> int:
    """One for all classes, so that a class's share of the pooled draws is its probability."""
    costly = any(contributor.model_class.problem.forward.costly for contributor in chosen)
    return request.draws or (COSTLY_DRAWS if costly else DRAWS)


def predict(run: Run, chosen: Sequence[Contributor], request: Request) -> list[RecordDraws]:
    classes = [contributor.model_class for contributor in chosen]
    experiments, names = experiments_of(classes[0]), records_for(run.study, request)
    records = [RecordDraws(name, outputs_for(classes, name, request)) for name in names if experiments[name].history]
    curves = [CurveDraws(run, classes, name, request) for name in names if not experiments[name].history]
    count = draw_count(chosen, request)
    run.progress.stage("predict", len(chosen), count * len(chosen) * len(names), 0)
    for contributor in chosen:
        for draws in records:
            _Job(run, contributor, draws, count).add()
        for each in curves:
            each.add(contributor, count)
        run.progress.finished(contributor.name, False)
    records += [each.finished() for each in curves]
    return records


@dataclass(frozen=True, eq=False)
class _Job:
    """``count`` draws of one class on one record."""

    run: Run
    contributor: Contributor
    draws: RecordDraws
    count: int

    @property
    def experiment(self) -> Experiment:
        return experiments_of(self.contributor.model_class)[self.draws.record]

    def add(self) -> None:
        rng = self._random("predict")
        values = self.contributor.draw(self.experiment, self.count, rng)
        sets = as_rows(values, self.count)
        response = response_of(self.contributor.model_class, self.experiment, values, self.draws.outputs)
        with self.run.evaluator(f"predict {self.contributor.name}", response) as evaluator:
            steps = self._stepping(evaluator, sets[:PROBES])
            growth = self._reach(evaluator, values, steps)
            collectors = {name: self._collector(steps, name, growth.get(name, 1.0)) for name in self.draws.outputs}
            for collector in collectors.values():
                if collector.sensor:
                    values = with_fresh(values, collector.sensor.prior, self.count, rng)
            self._simulate(evaluator.of(steps.response), steps.level, sets, values, list(collectors.values()))
            outputs = {name: self._finished(name, each, steps.outputs[name]) for name, each in collectors.items()}
        self.draws.classes[self.contributor.name] = outputs
        self._check_failures(outputs[self.draws.outputs[0]].versions[Version.RESPONSE].peaks)

    def _random(self, purpose: str, *output: str) -> np.random.Generator:
        return self.run.random(self.contributor.model_class, " ".join([purpose, self.draws.record, *output]))

    def _stepping(self, evaluator: Evaluator[Response], probes: Array) -> Stepping:
        where = f"class '{self.contributor.name}' on record '{self.draws.record}'"
        steps = choose_step(evaluator, probes, self.contributor.fitted_step, where)
        if steps is None:
            failures = evaluator.tally.failures
            cause = "Its response grows without end there, or an output is not a number: name others with --output."
            cause = f"The first said: {failures[0].message}" if failures else cause
            raise NoPrediction(f"No draw of {where} could be simulated. {cause}")
        return steps

    def _collector(self, steps: Stepping, name: str, growth: float) -> Collector:
        model_class, probed = self.contributor.model_class, steps.outputs[name]
        time = steps.response.record.times[name]
        if name not in self.draws.kept:
            most = int(np.clip(KEPT_NUMBERS // (self.count * len(self.draws.outputs)), *BAND_SAMPLES))
            self.draws.kept[name] = thinned([probed.typical], most)
            self.draws.times[name] = time[self.draws.kept[name] * steps.parts]
        allowed = allowance(self.contributor, self.draws.record, name)
        allowed = replace(allowed, error=allowed.error.grown(growth).plus(probed.numerical_error))
        found = sensor(self.run.study, model_class, self.experiment, name, probed.typical)
        return Collector(
            time=time,
            parts=steps.parts,
            kept=self.draws.kept[name],
            fit_crests=probed.hidden > 0,
            allowance=allowed,
            scores=self._random("model error", name).standard_normal(self.count),
            sensor=found and replace(found, factor=allowed.noise_factor),
            measurement=measurement(self.run.study, self.experiment, name, found.noise if found else None),
            rng=self._random("noise", name),
            measured_rng=self._random("measurement", name),
        )

    def _simulate(
        self, evaluator: Evaluator, level: int, sets: Array, values: dict[str, Array], collectors: list[Collector]
    ) -> None:
        for rows in batches(evaluator.problem, self.count):
            some = of_sets(values, rows)
            for collector, histories in zip(collectors, batch_of(evaluator, sets[rows], level), strict=True):
                collector.add(histories, some, rows)
            del histories  # a view, which would keep this batch in memory beside the next

    def _finished(self, name: str, collector: Collector, probed: Probed) -> OutputDraws:
        no_peak = None
        if probed.hides_peak:
            no_peak = (
                f"On record '{self.draws.record}', '{name}' swings too fast for its samples to show its peak, so "
                "none is given. Sample the record more finely."
            )
            self._warn("peak_between_samples", no_peak)
        versions = collector.ensembles(self.contributor.weight, self.contributor.independent(self.count))
        return OutputDraws(versions, collector.allowance, collector.measurement, no_peak)

    def _reach(self, evaluator: Evaluator[Response], values: dict[str, Array], steps: Stepping) -> Mapping[str, float]:
        """Warn of going beyond the data. Returns how far each output does, unless its error here was measured."""
        history = self.experiment.history
        assert history is not None
        goes_on = evaluator.problem.record.width > history.wanting(self.draws.outputs).width
        if history.use == "fit" and not goes_on:
            return {}
        found = Gauges(evaluator, self.contributor, values).beyond_the_data(self.experiment, steps.steps)
        if found.warning:
            self._warn("extrapolation", found.warning)
        return found.growth if history.use == "predict" else {}

    def _check_failures(self, peaks: Array) -> None:
        failed = int(np.isnan(peaks).sum())
        if failed:
            self._warn(
                "simulations_failed",
                f"On record '{self.draws.record}', {failed:,} of {len(peaks):,} draws could not be simulated, as when "
                "a structure collapses. They count as passing every limit and as the highest peaks, and are left out "
                "of the bands and means.",
            )

    def _warn(self, code: str, message: str) -> None:
        self.draws.cautions.append(Caution(code, self.contributor.name, message, self.draws.record))
