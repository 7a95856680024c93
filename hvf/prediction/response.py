"""Whole histories of many parameter sets, in batches of bounded memory."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from hvf.arrays import Array, Values
from hvf.inference.sample import resample
from hvf.likelihood.problem import Experiment, ModelClass
from hvf.models import Status
from hvf.models.batched import Batched
from hvf.models.records import SeriesRecord
from hvf.models.response import Response
from hvf.running.evaluator import LANES, MEMORY_NUMBERS, Evaluator
from hvf.running.queries import Query

SAME_TIME = 1e-9
"""In seconds. Samples of two signals that are closer than this differ by rounding alone."""


def response_of(
    model_class: ModelClass, experiment: Experiment, names: Iterable[str], outputs: Iterable[str]
) -> Response:
    """These ``outputs`` `throughout` a record of series, for sets that have the parameters ``names``."""
    assert experiment.history is not None
    return Response(tuple(names), model_class.model, throughout(experiment.history, outputs), experiment.bindings)


def throughout(record: SeriesRecord, outputs: Iterable[str]) -> SeriesRecord:
    """With these outputs wanted for as long as its inputs last. The structure feels them outside a window too."""
    if not record.inputs:
        return record.wanting(outputs)
    finest = record.wanting([""]).times[""]
    driven = replace(record, times={}).wanting([""]).times[""]
    time = np.concatenate([driven[driven < finest[0] - SAME_TIME], finest, driven[driven > finest[-1] + SAME_TIME]])
    return replace(record, times=dict.fromkeys(outputs, time))


def histories(evaluator: Evaluator, values: Array, level: int) -> list[Array]:
    """Per channel ``[n, N]``. A set that could not be simulated has NaN throughout."""
    whole = [np.empty((len(values), length)) for length in evaluator.problem.lengths]
    for rows in batches(evaluator.problem, len(values)):
        for channel, part in zip(whole, batch_of(evaluator, values[rows], level), strict=True):
            channel[rows] = part
    return whole


def batches(problem: Batched, count: int) -> list[slice]:
    """Runs of sets whose histories fit in memory. They fill the kernel's lanes, unless a record is too long for it."""
    size = MEMORY_NUMBERS // problem.width // LANES * LANES
    if not size:
        fitting = [lanes for lanes in (LANES, LANES // 2, LANES // 4) if lanes * problem.size <= MEMORY_NUMBERS]
        size = max(fitting, default=2)
    return [slice(first, first + size) for first in range(0, count, size)]


def batch_of(evaluator: Evaluator, values: Array, level: int) -> list[Array]:
    """The `histories` of one of the `batches`."""
    back: Array | slice = slice(None)
    if evaluator.problem.forward.costly:  # a resampled posterior repeats its heaviest points
        _, first, back = np.unique([row.tobytes() + b"." for row in values], return_index=True, return_inverse=True)
        values = values[first]
    batch = evaluator.unpack(values, evaluator.ask(Query(level), values))
    for part in batch.predicted:
        part[batch.status != Status.OK] = np.nan
    return [part[back] for part in batch.predicted]


def as_rows(values: Values, count: int) -> Array:
    """A row for each parameter set."""
    return np.array(list(values.values())).reshape(len(values), count).T


def equally_likely(values: Array, weights: Array, count: int) -> Array:
    """Rows of a weighted sample. In order along one axis, even steps through the weights cover that axis evenly too."""
    order = np.argsort(values[:, :1].sum(axis=1), kind="stable")
    return values[order[resample(weights[order], count)]]


def thinned(signals: Sequence[Array], most: int) -> Array:
    """At most about ``most`` indices, among them each signal's highest and lowest value in every short stretch."""
    size = len(signals[0])
    if size <= most:
        return np.arange(size)
    width = -(-size // max(most // (2 * len(signals)), 1))
    starts = np.arange(0, size, width)
    kept = [np.array([0, size - 1])]
    for signal in signals:
        rows = np.pad(np.nan_to_num(signal), (0, -size % width), "edge").reshape(-1, width)
        kept += [starts + rows.argmin(axis=1), starts + rows.argmax(axis=1)]
    return np.unique(np.concatenate(kept))
