"""The chance that a test takes the specimen past a limit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hvf.models.response import Response
from hvf.planning.beliefs import Belief
from hvf.planning.outlook import PosedTest
from hvf.prediction.extremes import extremes_of
from hvf.prediction.model_error import ModelError, allowance
from hvf.prediction.reach import Gauges
from hvf.prediction.request import Limit
from hvf.prediction.response import as_rows, response_of
from hvf.stages.run import Run

DRAWS, COSTLY_DRAWS = 400, 60
"""At the greatest risk that is advised, 400 draws leave a standard error of 0.01."""
LEAD_IN = 256
"""Samples from the release of a free vibration to its first reading. Peaks are sought between them too."""


@dataclass(frozen=True)
class Risk:
    """``extrapolation`` says how the test goes beyond the data, if it goes well beyond."""

    probability: float
    extrapolation: str | None = None


def risk(run: Run, belief: Belief, test: PosedTest, limits: Sequence[Limit], amplitude: float) -> Risk:
    """Under one class, with its model's error. A draw that cannot be simulated counts as passing."""
    experiment, fitted = test.experiment, belief.fitted
    outputs = list(dict.fromkeys(limit.output for limit in limits))
    count = min(COSTLY_DRAWS if test.problem.forward.costly else DRAWS, len(test.z))
    values = test.values(count)
    response = _from_its_start(response_of(belief.model_class, experiment, values, outputs))
    where = f"class '{belief.name}' on '{experiment.record.name}' at {amplitude:g} times its input"
    errors, warning = dict.fromkeys(outputs, ModelError(0.0)), None
    with run.evaluator(f"risk {belief.name}", response) as evaluator:
        extremes = extremes_of(evaluator, as_rows(values, count), fitted.fitted_step if fitted else np.inf, where)
        if extremes is None:
            return Risk(1.0)
        if fitted:
            beyond = Gauges(evaluator, fitted, values).beyond_the_data(experiment, extremes.stepping.steps)
            warning = beyond.warning
            for name in outputs:
                error = allowance(fitted, experiment.record.name, name).error
                errors[name] = error.grown(beyond.growth.get(name, 1.0))
    rng = run.random(belief.model_class, "risk")
    erring = extremes.with_errors(errors, {name: rng.standard_normal(count) for name in outputs})
    passed = np.any([limit.passed(erring[limit.output]) for limit in limits], axis=0)
    return Risk(float(passed.mean()), warning)


def _from_its_start(response: Response) -> Response:
    """A free vibration is widest when it is let go, which may be long before it is first sampled."""
    record = response.record
    time = next(iter(record.times.values()))
    if record.inputs or not response.forward.simulators[0].has_memory or time[0] <= record.start:
        return response
    earlier = np.linspace(record.start, time[0], LEAD_IN, endpoint=False)
    return replace(response, record=replace(record, times=dict.fromkeys(record.times, np.append(earlier, time))))
