"""The singular values of a record's spectral matrix, measured and predicted."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec import Struct, field

from hvf.arrays import Array
from hvf.likelihood.observations.cross_spectrum import CrossSpectrum, JointPeriodogram, hermitian
from hvf.likelihood.problem import ModelClass
from hvf.results.result import ClassResult

MOST_VALUES, MOST_POINTS, LEAST_POINTS = 3, 300, 20
LINES_PER_SENSOR = 2
"""A mean of fewer periodogram matrices than sensors is singular, and one of few more has its least values too low."""


class SingularValues(Struct, frozen=True, kw_only=True):
    """``measured`` and ``best`` are ``[points, values]``, the largest first. Each point is a mean over ``lines``."""

    class_name: str = field(name="class")
    record: str
    held_out: bool
    lines: int
    frequencies: Array
    measured: Array
    best: Array


def singular_values(model_class: ModelClass, entry: ClassResult) -> Iterator[SingularValues]:
    for experiment in model_class.experiments:
        record, held = experiment.record, entry.holdout or {}
        spectra = [each for each in experiment.observations if isinstance(each, CrossSpectrum)]
        if not spectra or len(spectra[0].outputs) < 2 or (record.use != "fit" and record.name not in held):
            continue
        best: Mapping[str, float] = {name: parameter.best for name, parameter in entry.sampled.items()}
        if record.name in held:
            best = {**best, **held[record.name].parameters}
        values = {name: np.array([value]) for name, value in best.items()}
        spectrum, channel = spectra[0], experiment.channels[0]
        assert isinstance(channel, JointPeriodogram)
        expected = hermitian(spectrum.expected(experiment.simulator.run(values, 1, 0).outputs, values))
        measured = np.einsum("rik,rjk->kij", spectrum.roots, spectrum.roots.conj())
        for_full_rank = math.ceil(LINES_PER_SENSOR * len(spectrum.outputs) / channel.lines)
        size = max(for_full_rank, math.ceil(len(channel) / MOST_POINTS))
        size = min(size, max(len(channel) // LEAST_POINTS, 1))
        yield SingularValues(
            class_name=model_class.name,
            record=record.name,
            held_out=record.use != "fit",
            lines=size * channel.lines,
            frequencies=_means(channel.axis, size),
            measured=_largest(_means(measured, size)),
            best=_largest(_means(expected, size)),
        )


def _means(values: Array, size: int) -> Array:
    return values[: len(values) // size * size].reshape(-1, size, *values.shape[1:]).mean(axis=1)


def _largest(matrices: Array) -> Array:
    return np.linalg.eigvalsh(matrices)[:, ::-1][:, :MOST_VALUES].copy()
