"""Measured channels beside a class's predictions, small enough to store and to draw."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
from msgspec.structs import replace

from hvf.arrays import Array
from hvf.inference.correlation import LAGS, autocorrelation
from hvf.likelihood.channel import Abscissa, Channel
from hvf.likelihood.noise import as_complex
from hvf.likelihood.observations.frf import FrfChannel
from hvf.likelihood.observations.modes import FrequencyChannel
from hvf.likelihood.observations.samples import SeriesChannel
from hvf.likelihood.problem import Experiment, ModelClass, Problem
from hvf.prediction.request import unit_of
from hvf.prediction.response import batch_of, batches, thinned
from hvf.reporting.artifacts import Artifacts
from hvf.reporting.best_model import DRAWS, best_values, posterior_draws, run_best
from hvf.reporting.exhibits import Trace, View
from hvf.reporting.transfer import transfer_of
from hvf.results.result import ClassResult
from hvf.running.evaluator import Evaluator
from hvf.stages.run import Run

POINTS, DETAIL_POINTS = 1600, 400
SWINGS, MOST_LAGS = 6, 50
LEAST_FOR_DETAIL, LEAST_DETAIL = 240, 60
"""Samples of a record that gets an enlarged view, and of that view, which is at most a quarter of the whole."""
NOISE_LEVELS = 4 * DRAWS
"""Quantiles of the noise in a band. Every draw gets the same even number of them."""


def traces(
    run: Run, stored: Artifacts, model_class: ModelClass, chosen: Collection[tuple[str, str]], bands: bool = True
) -> Iterator[Trace]:
    """For the ``chosen`` (record, channel) pairs. With `refit`, they show both halves of the data."""
    entry = stored.result.classes[model_class.name]
    posterior = stored.posterior(model_class.name) if bands else None
    for experiment in model_class.experiments:
        wanted = {k: each for k, each in enumerate(experiment.channels) if (each.record, each.name) in chosen}
        if not wanted:
            continue
        names, best = best_values(entry, experiment.record.name)
        with run.evaluator("report", Problem.by_value(names, experiment)) as evaluator:
            best_run = run_best(evaluator, best, entry)
            predicted = best_run.predicted
            picks = {k: _picks(channel, predicted[k][: len(channel)]) for k, channel in wanted.items()}
            draws, drawn = best, {}
            if posterior and posterior.values.size and not evaluator.problem.forward.costly:
                draws = posterior_draws(evaluator, best, posterior)
                drawn = _at(evaluator, draws, best_run.level, picks)
        for k, channel in wanted.items():
            abscissa, views = _abscissa(run, experiment, channel), {}
            for name, kept in picks[k].items():
                views[name] = View(abscissa.values[kept], channel.measured[kept], predicted[k][kept])
                if bands:
                    rows = drawn.get((k, name), predicted[k][None, kept])
                    views[name] = replace(views[name], **_bands(channel, kept, rows, evaluator.problem.values(draws)))
            errors = channel.whiten(predicted[k][None], evaluator.problem.values(best))[0][0]
            trace = _trace(model_class, experiment, channel, entry, abscissa, views, errors)
            yield replace(trace, transfer=transfer_of(trace, experiment, channel, predicted[k])) if bands else trace


def _abscissa(run: Run, experiment: Experiment, channel: Channel) -> Abscissa:
    """Time is in the unit that the record gave it."""
    abscissa = channel.abscissa(experiment.record)
    if not (channel.is_signal and experiment.history and experiment.history.timed):
        return abscissa
    unit = run.study.units.of_time(channel.record)
    return Abscissa(abscissa.values / unit.factor, f"Time ({unit.text})")


def _trace(
    model_class: ModelClass,
    experiment: Experiment,
    channel: Channel,
    entry: ClassResult,
    abscissa: Abscissa,
    views: Mapping[str, View],
    errors: Array,
) -> Trace:
    unit = channel.unit
    if unit is None and isinstance(channel, SeriesChannel) and not experiment.transforms(channel.name):
        unit = unit_of(model_class, channel.name)
    kept = thinned([errors], POINTS if channel.may_be_thinned else len(errors))
    correlations = None
    if channel.sequence and len(errors) > LAGS + 1:
        correlations = autocorrelation(errors)[1 : min(MOST_LAGS, len(errors) // 2) + 1]
    if isinstance(channel, FrfChannel):
        errors = errors * channel.signs
    return Trace(
        class_name=model_class.name,
        record=channel.record,
        channel=channel.name,
        kind=channel.kind,
        held_out=experiment.record.use != "fit",
        unit=unit.text if unit else "",
        factor=unit.factor if unit else 1.0,
        along=abscissa.title,
        samples=len(channel),
        ordered=bool(channel.sequence),
        modes=next((len(each) for each in experiment.channels if isinstance(each, FrequencyChannel)), 0),
        misfit=(entry.channels or {})[channel.record][channel.name].misfit,
        whole=views["whole"],
        detail=views.get("detail"),
        errors=errors[kept],
        error_axis=abscissa.values[kept],
        autocorrelation=correlations,
    )


def _at(
    evaluator: Evaluator, values: Array, level: int, views: dict[int, dict[str, Array]]
) -> dict[tuple[int, str], Array]:
    parts = []
    for rows in batches(evaluator.problem, len(values)):
        found = batch_of(evaluator, values[rows], level)
        parts.append({(k, view): found[k][:, kept] for k in views for view, kept in views[k].items()})
    return {key: np.vstack([part[key] for part in parts]) for key in parts[0]}


def _picks(channel: Channel, best: Array) -> dict[str, Array]:
    """The samples that stand for the whole; and where its swings are too many to see, a few about the peak."""
    size = len(channel)
    if isinstance(channel, FrfChannel):
        lines = thinned([np.abs(channel.values), np.abs(as_complex(best))], POINTS)
        return {"whole": np.column_stack([2 * lines, 2 * lines + 1]).ravel()}
    views = {"whole": thinned([channel.measured, best], POINTS if channel.may_be_thinned else size)}
    swings = channel.is_signal and channel.sequence and size > LEAST_FOR_DETAIL
    period = _period(channel.measured) if swings else size
    if period < size / 4:
        width = int(np.clip(SWINGS * period, LEAST_DETAIL, size / 4))
        middle = int(np.abs(channel.measured - channel.measured.mean()).argmax())
        first = max(min(middle - width // 2, size - width), 0)
        part = slice(first, first + width)
        views["detail"] = first + thinned([channel.measured[part], best[part]], DETAIL_POINTS)
    return views


def _period(signal: Array) -> float:
    """In samples, at the median of its power. It rests on the data alone, so that all classes get the same view."""
    power = np.cumsum(np.abs(np.fft.rfft(signal - signal.mean())) ** 2)
    return len(signal) / max(int(np.searchsorted(power, power[-1] / 2)), 1)


def _bands(channel: Channel, kept: Array, rows: Array, values: Mapping[str, Array]) -> dict[str, Array]:
    """The central 90% of the model alone, and of a measurement of it."""
    ran = np.isfinite(rows[:, 0])
    if not ran.any():
        return {}
    bands = {"band": np.quantile(rows[ran], (0.05, 0.95), axis=0)} if ran.sum() > 1 else {}
    if not channel.noise_adds:
        return bands
    # A band is pointwise, so each draw can keep its errors at all samples, and the edges come out smooth.
    noise, count = channel.noise, len(rows)
    # Each draw's levels come in mirrored pairs, so that the order of the draws cannot tilt the band.
    lower = ((np.arange(NOISE_LEVELS // 2) + 0.5) / NOISE_LEVELS).reshape(-1, count).T
    lower = lower[np.random.default_rng(0).permutation(count)]
    errors = noise.family.quantile(np.hstack([lower, 1 - lower]), noise.shape_of(values))
    scales = np.broadcast_to(noise.at(kept).spread(rows, values), rows.shape)
    read = rows[ran].T[:, :, None] + scales[ran].T[:, :, None] * errors[ran]
    read = np.clip(read, *noise.clipped) if noise.clipped else read
    read = np.sort(read.reshape(len(kept), -1), axis=1)
    return bands | {"noise_band": read[:, [int(0.05 * read.shape[1]), int(0.95 * read.shape[1])]].T}
