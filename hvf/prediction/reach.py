"""Whether a prediction goes well beyond the range over which the data have tested its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hvf.arrays import Array, Values, of_sets
from hvf.likelihood.problem import Experiment, ModelClass
from hvf.models.records import SeriesRecord
from hvf.models.response import Response
from hvf.prediction import crests
from hvf.prediction.contributors import Contributor
from hvf.prediction.request import in_si, offered, unit_of
from hvf.prediction.response import as_rows, histories
from hvf.prediction.step import level_with
from hvf.running.evaluator import MEMORY_NUMBERS, Evaluator

BEYOND = 0.25
"""As a share of the tested range. For a response that swings evenly about 0, it is 1.5 times the tested peak."""
PROBES = 8
"""The draws whose median is taken. A user's solver runs one."""


@dataclass(frozen=True)
class Span:
    low: float
    high: float

    @staticmethod
    def typical(extremes: Array, probes: int) -> "Span | None":
        """The medians of the first rows of lowest and highest values that could be simulated, if any could."""
        ran = extremes[np.isfinite(extremes[:, 0])][:probes]
        return Span(*np.median(ran, axis=0).tolist()) if len(ran) else None

    @property
    def peak(self) -> float:
        return max(abs(self.low), abs(self.high))

    def joined(self, other: "Span") -> "Span":
        return Span(min(self.low, other.low), max(self.high, other.high))


@dataclass(frozen=True)
class Reach:
    """How far a record takes one gauge, against how far the fitted records did."""

    gauge: str
    predicted: Span
    tested: Span

    @property
    def farthest(self) -> float:
        upward = self.predicted.high - self.tested.high > self.tested.low - self.predicted.low
        return self.predicted.high if upward else self.predicted.low

    @property
    def excess(self) -> float:
        """As a share of the tested range, which is given a little width so that rounding is no excess."""
        low, high = self.tested.low, self.tested.high
        width = high - low + 1e-6 * self.tested.peak + 1e-300
        return max(self.farthest - high, low - self.farthest) / width

    @property
    def growth(self) -> float:
        """How many times as far from the middle of the tested range it goes; or 1 if it stays within it."""
        return 1 + 2 * max(self.excess, 0.0)


@dataclass(frozen=True)
class Extrapolation:
    """``growth`` has that of each output, where it is known."""

    warning: str | None = None
    growth: Mapping[str, float] = field(default_factory=dict)


def probe_count(response: Response) -> int:
    return 1 if response.forward.costly else PROBES


@dataclass(frozen=True, eq=False)
class Gauges:
    """The outputs that ``evaluator`` predicts and the model's own gauges, in the first draws of ``values``."""

    evaluator: Evaluator[Response]
    contributor: Contributor
    values: Values

    @property
    def _outputs(self) -> list[str]:
        return list(self.evaluator.problem.record.times)

    def tested(self, experiments: Sequence[Experiment]) -> dict[str, Span]:
        """The whole range of each over these records, at the time step of the fit."""
        level = self.contributor.posterior.level
        whole: dict[str, Span] = {}
        for experiment in experiments:
            if experiment.history:
                for gauge, span in self._spans(experiment, experiment.history, level).items():
                    whole[gauge] = span.joined(whole.get(gauge, span))
        return whole

    def beyond_the_data(self, experiment: Experiment, steps: int) -> Extrapolation:
        """Of the record that ``evaluator`` predicts, which needs so many ``steps``."""
        model_class, record = self.contributor.model_class, experiment.record.name
        fitted = model_class.problem.experiments
        if not any(each.history for each in fitted):
            cause = "Only modes or spectra were fitted"
            return Extrapolation(f"{cause}, so nothing has tested the model at the amplitudes of record '{record}'.")
        tested = self.tested(fitted)
        response = self.evaluator.problem
        predicted = self._spans(experiment, response.record, level_with(response.forward, steps))
        reaches = [Reach(gauge, span, tested[gauge]) for gauge, span in predicted.items() if gauge in tested]
        growth = {reach.gauge: reach.growth for reach in reaches if reach.gauge in self._outputs}
        beyond = [reach for reach in reaches if reach.excess > BEYOND]
        if not beyond:
            return Extrapolation(None, growth)
        asked = [reach for reach in beyond if reach.gauge in self._outputs]
        farthest = max(asked or beyond, key=lambda reach: (reach.excess, reach.gauge))
        return Extrapolation(_sentence(model_class, record, farthest), growth)

    def _probes(self, experiment: Experiment, count: int) -> dict[str, Array]:
        """A parameter of the record's own that nothing has informed is at the middle of its prior."""
        drawn = of_sets(self.values, slice(count))
        return drawn | experiment.prior.transform(np.zeros((count, len(experiment.prior))), drawn)

    def _spans(self, experiment: Experiment, history: SeriesRecord, level: int) -> dict[str, Span]:
        model_class = self.contributor.model_class
        inner = {name: gauge.reading for name, gauge in model_class.model.gauges.items()}
        model = model_class.model.with_outputs(inner)
        given = offered(model_class, experiment.record)
        outer = [name for name in self._outputs if name in given or not model_class.outputs]
        record = history.wanting([*outer, *inner])
        if not record.times:
            return {}
        count = min([probe_count(self.evaluator.problem), *map(len, self.values.values())])
        probes = self._probes(experiment, count)
        # A structure has a gauge per element, which on a long record are too many to simulate at once.
        gauges = list(record.times)
        size = max(MEMORY_NUMBERS // 2 // (count * len(record.times[gauges[0]])), 1)
        spans = {}
        for first in range(0, len(gauges), size):
            some = replace(record, times={name: record.times[name] for name in gauges[first : first + size]})
            problem = Response(tuple(probes), model, some, experiment.bindings)
            simulated = histories(self.evaluator.of(problem), as_rows(probes, count), level)
            for name, found in zip(some.times, simulated, strict=True):
                span = Span.typical(crests.at_samples(found), count)
                if span:
                    spans[name] = span
        if not problem.forward.simulators[0].has_memory:
            for name, signal in record.inputs.items():
                spans[f"the input {name}"] = Span(signal.values.min(), signal.values.max())
        return spans


def _sentence(model_class: ModelClass, record: str, reach: Reach) -> str:
    unit, gauge = unit_of(model_class, reach.gauge), model_class.model.gauges.get(reach.gauge)
    text, factor = "", 1.0
    if unit:
        text, factor = unit.text, unit.factor
    elif gauge and in_si(model_class):
        text = gauge.unit

    def shown(value: float) -> str:
        return f"{value / factor:.3g} {text}".strip()

    return (
        f"In record '{record}', {reach.gauge} reaches {shown(reach.farthest)}, but the fitted records took it only "
        f"from {reach.tested.low / factor:.3g} to {shown(reach.tested.high)}. The data have not tested the model "
        "there, so its error may be larger than is allowed for."
    )
