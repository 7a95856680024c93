"""One class's draws on a suite: every motion at every level, keeping only the extremes of each response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hvf.arrays import Array
from hvf.likelihood.problem import Experiment
from hvf.models.response import Response
from hvf.prediction.contributors import Contributor, with_fresh
from hvf.prediction.extremes import Extremes, extremes_of
from hvf.prediction.model_error import ModelError, allowance
from hvf.prediction.no_answer import NoPrediction
from hvf.prediction.reach import Gauges, Reach, Span, probe_count
from hvf.prediction.request import experiments_of
from hvf.prediction.response import as_rows, response_of
from hvf.stages.run import Run
from hvf.study.suites import Suite


@dataclass(frozen=True, eq=False)
class SuiteDraws:
    """``extremes[outputs, draws, motions, levels, 2]`` include the model's error, and are NaN where a draw failed.

    ``tested`` has the range of each output in the records that were fitted or held out, where they give one.
    """

    weight: float
    extremes: Array
    tested: Mapping[str, Span]

    @property
    def count(self) -> int:
        return self.extremes.shape[1]


@dataclass(frozen=True, eq=False)
class SuiteJob:
    """A draw keeps its parameters and its model's error for all the motions, as one real structure would."""

    run: Run
    contributor: Contributor
    suite: Suite
    outputs: Sequence[str]
    count: int

    def draws(self) -> SuiteDraws:
        rng = self.run.random(self.contributor.model_class, "suite")
        by_motion = [self._motion(motion, rng) for motion in self._motions]
        tested = self._tested(
            [each for each in self.contributor.model_class.experiments if each.record.use != "predict"]
        )
        return SuiteDraws(self.contributor.weight, np.stack(by_motion, axis=2), tested)

    @cached_property
    def _motions(self) -> list[Experiment]:
        experiments = experiments_of(self.contributor.model_class)
        return [experiments[name] for name in self.suite.sizes]

    @cached_property
    def _values(self) -> dict[str, Array]:
        rng = self.run.random(self.contributor.model_class, "suite parameters")
        return self.contributor.draw(self._motions[0], self.count, rng)

    @cached_property
    def _scores(self) -> dict[str, Array]:
        rng = self.run.random(self.contributor.model_class, "suite model error")
        return {name: rng.standard_normal(self.count) for name in self.outputs}

    @cached_property
    def _errors_as_tested(self) -> dict[str, ModelError]:
        record = self._motions[0].record.name
        return {name: allowance(self.contributor, record, name).error for name in self.outputs}

    @cached_property
    def _fitted(self) -> dict[str, Span]:
        return self._tested(self.contributor.model_class.problem.experiments)

    def _tested(self, experiments: Sequence[Experiment]) -> dict[str, Span]:
        model_class = self.contributor.model_class
        response = response_of(model_class, self._motions[0], self._values, self.outputs)
        with self.run.evaluator(f"suite {self.contributor.name}", response) as evaluator:
            return Gauges(evaluator, self.contributor, self._values).tested(experiments)

    def _motion(self, experiment: Experiment, rng: np.random.Generator) -> Array:
        """``[outputs, draws, levels, 2]``. Each level has its own time step, as any may be the one that needs most."""
        values = with_fresh(self._values, experiment.prior, self.count, rng)
        sets = as_rows(values, self.count)
        response = response_of(self.contributor.model_class, experiment, values, self.outputs)
        where = f"class '{self.contributor.name}' on record '{experiment.record.name}'"
        found = np.full((len(self.outputs), self.count, len(self.suite.levels), 2), np.nan)
        with self.run.evaluator(f"suite {self.contributor.name}", response) as evaluator:
            for k, level in enumerate(self.suite.levels):
                scaled = evaluator.of(_scaled(response, level / self.suite.sizes[experiment.record.name]))
                extremes = extremes_of(scaled, sets, self.contributor.fitted_step, f"{where}, {self._at(level)},")
                if extremes:
                    erring = extremes.with_errors(self._errors(extremes), self._scores)
                    found[:, :, k] = [erring[name] for name in self.outputs]
        if np.isnan(found).all():
            raise NoPrediction(f"At no level could {where} be simulated. Check its unit.")
        return found

    def _errors(self, extremes: Extremes) -> dict[str, ModelError]:
        errors = dict(self._errors_as_tested)
        probes = probe_count(extremes.stepping.response)
        for name, simulated in extremes.simulated.items():
            reached = Span.typical(simulated, probes)
            if reached and name in self._fitted:
                errors[name] = errors[name].grown(Reach(name, reached, self._fitted[name]).growth)
        return errors

    def _at(self, level: float) -> str:
        unit = self.suite.unit
        shown = f"{level / unit.factor:.3g} {unit.text}" if unit else f"{level:.3g}"
        return f"where {self.suite.measure} is {shown}"


def _scaled(response: Response, factor: float) -> Response:
    inputs = {name: replace(each, values=factor * each.values) for name, each in response.record.inputs.items()}
    return replace(response, record=replace(response.record, inputs=inputs))
