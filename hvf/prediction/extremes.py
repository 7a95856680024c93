"""Each draw's lowest and highest value on a record, with the model's error: all that a suite or a plan's risk needs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.models.response import Response
from hvf.prediction import crests
from hvf.prediction.model_error import ModelError
from hvf.prediction.no_answer import NoPrediction
from hvf.prediction.response import batch_of, batches
from hvf.prediction.step import PROBES, Stepping, choose_step, level_for
from hvf.running.evaluator import Evaluator


@dataclass(frozen=True, eq=False)
class Extremes:
    """``simulated[output]`` is ``[n, 2]``, and NaN where a draw failed."""

    simulated: dict[str, Array]
    stepping: Stepping

    def with_errors(self, errors: Mapping[str, ModelError], scores: Mapping[str, Array]) -> dict[str, Array]:
        """``scores[output]`` has each draw's error in sds. It takes both of that draw's extremes outward."""
        found = {}
        for name, extremes in self.simulated.items():
            error = errors[name].plus(self.stepping.outputs[name].numerical_error)
            found[name] = extremes + np.outer(scores[name] * error.sd(extremes), [-1, 1])
        return found


def extremes_of(evaluator: Evaluator[Response], sets: Array, longest_step: float, where: str) -> Extremes | None:
    """At a time step that is chosen for this record alone; or None if no set can be simulated.

    Raises `NoPrediction`, which names ``where``, if no step is accurate or the samples hide a peak.
    """
    stepping = choose_step(evaluator, sets[:PROBES], longest_step, where)
    if stepping is None:
        survivors = _those_that_run(evaluator, sets[PROBES:], longest_step)
        stepping = choose_step(evaluator, survivors[:PROBES], longest_step, where) if len(survivors) else None
    if stepping is None:
        return None
    for name, probed in stepping.outputs.items():
        if probed.hides_peak:
            cause = f"'{name}' of {where} swings too fast for its samples to show its peak."
            raise NoPrediction(f"{cause} Sample the record more finely.")
    fine = evaluator.of(stepping.response)
    parts: dict[str, list[Array]] = {name: [] for name in stepping.outputs}
    for rows in batches(fine.problem, len(sets)):
        for name, histories in zip(parts, batch_of(fine, sets[rows], stepping.level), strict=True):
            between_samples = stepping.outputs[name].hidden > 0
            parts[name].append(crests.extremes(histories) if between_samples else crests.at_samples(histories))
    return Extremes({name: np.vstack(found) for name, found in parts.items()}, stepping)


def _those_that_run(evaluator: Evaluator[Response], sets: Array, longest_step: float) -> Array:
    level = level_for(evaluator.problem.forward, longest_step)
    ran = np.zeros(len(sets), dtype=bool)
    for rows in batches(evaluator.problem, len(sets)):
        ran[rows] = np.isfinite(batch_of(evaluator, sets[rows], level)[0][:, 0])
    return sets[ran]
