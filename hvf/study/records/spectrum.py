"""A record's `spectrum`: its outputs by their Fourier coefficients, over some bands."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from hvf.arrays import Array
from hvf.errors import clip, suggest
from hvf.language.expressions import Expr
from hvf.language.units import DURATION, Unit
from hvf.likelihood.channel import Channel
from hvf.likelihood.noise import Noise
from hvf.likelihood.observations.cross_spectrum import CrossSpectrum, JointPeriodogram
from hvf.likelihood.observations.spectrum import Periodogram, Spectrum
from hvf.models.spectra import DensityRecord, PeriodogramRecord
from hvf.study.clipping import check_not_clipped
from hvf.study.conditioning import Measured, frequency
from hvf.study.context import Context
from hvf.study.nodes import Node
from hvf.study.noise import read_noise
from hvf.study.records import fourier
from hvf.study.records.base import Comparison, Test, each
from hvf.study.records.fourier import Lines
from hvf.study.records.series import read_series
from hvf.study.scope import Scope
from hvf.study.specs import RecordSpec, SpectrumSpec

LEAST_LINES, MOST_LINES = 20, 200_000
MOST_ENTRIES = 20_000_000
"""Of the spectral matrices at all lines together."""
LEAST_OWN_POWER = 1e-12
"""A sensor that the others predict to within this share of its power is a copy or a sum of them."""


@dataclass(frozen=True, eq=False)
class SpectrumTest(Test):
    """``lines`` are of the tapered record.

    One output in one band, with no named input, also has a ``periodogram``: the plain one, but where leakage would
    flood that. A `modal` model predicts it exactly, however short the record is.
    """

    record: DensityRecord | PeriodogramRecord
    lines: Lines
    periodogram: Array | None

    key = "spectrum"
    not_given = (
        "This kind of model gives no such spectrum. Use `kind: modal`; or `structure` or `matrices`, with the "
        "unmeasured inputs in `spectrum.white`."
    )

    def check_driven(self, scope: Scope, names: frozenset[str], needs_time: Node | None) -> None:
        white, faults = self.node["spectrum"]["white"], scope.context.faults
        taken = sorted(names & set(scope.inputs))
        for name in taken:
            if not white[name]:
                faults.add(white, f"The model takes the input '{name}'. Give its spectral density here.")
        for name, node in white.entries.items():
            if name not in taken:
                fix = suggest(name, taken, "inputs") if taken else "Name it in the model, or remove it."
                faults.add(node, f"The model takes no input '{clip(name)}'. {fix}")

    def compared(self, scope: Scope, noise: Node) -> Comparison:
        white = {name: scope.positive(node) for name, node in self.node["spectrum"]["white"].entries.items()}
        if self.record.use == "predict":
            return Comparison(
                replace(self.record, white=white) if isinstance(self.record, DensityRecord) else self.record
            )
        sensors = each(self.outputs, lambda name, output: _sensor_noise(scope, noise[name], output))
        if self.periodogram is None:
            return self.jointly(1, white, sensors)
        ((name, sensor),) = sensors.items()
        bins, unit = self.lines.bins, _density_unit(self.outputs[name].channel)
        own_noise = Noise(correlation=sensor.correlation)
        channel = Periodogram(
            self.record.name, name, self.periodogram, bins * self.lines.spacing, bins, own_noise, unit
        )
        return Comparison(self.record, (Spectrum(self.periodogram, sensor.sigma, self.lines.dt),), (channel,))

    def jointly(self, pooled: int, white: Mapping[str, Expr], sensors: Mapping[str, Noise]) -> Comparison:
        """With so many lines ``pooled`` in each ordinate. With no ``sensors``, the model must include their noise."""
        lines, names = self.lines, tuple(self.outputs)
        ordinates = lines.pooled(pooled)
        wanted, places = ordinates.centres, None
        if pooled == 1:
            wanted, places = lines.with_neighbours, np.searchsorted(lines.with_neighbours, lines.bins)
        record = DensityRecord(self.record.name, self.record.use, {}, names, wanted * lines.spacing, white)
        sigmas = tuple(sensors[name].sigma for name in names) if sensors else ()
        channels = []
        for name, power in zip(names, ordinates.power, strict=True):
            channel = JointPeriodogram(
                record=record.name,
                name=name,
                measured=power,
                axis=ordinates.centres * lines.spacing,
                ordinal=ordinates.centres,
                noise=Noise(correlation=sensors[name].correlation if sensors else None),
                unit=_density_unit(self.outputs[name].channel),
                lines=pooled,
                rank=len(ordinates.roots),
            )
            channels.append(channel)
        return Comparison(record, (CrossSpectrum(names, ordinates.roots, places, sigmas, lines.dt),), tuple(channels))


def _sensor_noise(scope: Scope, node: Node, output: Measured) -> Noise:
    if not node:
        cause = f"The output '{clip(output.channel.name)}' has no noise model."
        fix = "Add its sensor's to `noise`, such as {sigma: 5% rms}, or name a parameter as sigma."
        raise scope.context.refuse(output.node, f"{cause} {fix}")
    sensor = read_noise(scope, node, output.channel)
    check_not_clipped(scope, node, output)
    if not sensor.is_white_gaussian:
        raise scope.context.refuse(node, "A spectrum takes white Gaussian sensor noise. Give only one `sigma`.")
    return sensor


def _density_unit(series: Channel) -> Unit | None:
    dimension = series.unit and series.unit.dimension**2 * DURATION
    return Unit(str(dimension), 1.0, dimension) if dimension else None


def _bands(context: Context, spectrum: Node, highest: float) -> list[tuple[float, float]]:
    """In Hz. An open side is 0 or the ``highest``."""
    node = spectrum["band"]
    pairs = [node] if all(edge.is_scalar for edge in node) else list(node)
    bands = [_range(context, pair, highest) for pair in pairs]
    if any(upper[0] < lower[1] for lower, upper in pairwise(bands)):
        raise context.refuse(node, "Give the bands from the lowest up, with no overlap.")
    return bands


def _range(context: Context, pair: Node, highest: float) -> tuple[float, float]:
    edges = [frequency(context, edge) if edge else end for edge, end in zip(pair, (0, highest), strict=False)]
    if len(list(pair)) != 2 or not 0 <= edges[0] < edges[1] <= highest * (1 + 1e-6):
        message = f"Give [low, high] with low under high, up to half the sampling rate, {highest:g} Hz."
        raise context.refuse(pair, message)
    return edges[0], edges[1]


def read_spectrum(context: Context, name: str, record: Node, spec: RecordSpec) -> SpectrumTest:
    node, sampled = record["spectrum"], read_series(context, name, record, spec)
    if not sampled.record.timed or not sampled.outputs:
        raise context.refuse(node, "A spectrum needs an output in time. Give one, with `time` or `dt`.")
    context.spec(node, SpectrumSpec)
    if record["inputs"]:
        raise context.refuse(node, "A spectrum is for a record whose input was not measured. Remove it, or `inputs`.")
    outputs = {label: sampled.outputs[label] for label in record["outputs"].entries}
    dt = _common_step(context, list(outputs.values()))
    samples = np.column_stack([output.channel.measured for output in outputs.values()])
    bands = _bands(context, node, 0.5 / dt)
    bins = _bins_in(bands, len(samples), dt)
    _check_size(context, node, bins, len(outputs))
    samples = fourier.without_drift(samples, bins)
    tapered = fourier.coefficients(samples, dt, tapered=True)
    _check_alive(context, list(outputs.values()), tapered[bins])
    bins = _clear_bins(context, node, bins, tapered, len(samples) * dt)
    _check_size(context, node, bins, len(outputs))
    lines = Lines(bins, tapered[bins], len(samples), dt)
    if len(outputs) > 1 or len(bands) > 1 or list(node["exclude"]) or node["white"].entries:
        density = DensityRecord(name, spec.use, {}, tuple(outputs), bins * lines.spacing, {})
        return SpectrumTest(record, density, {}, outputs, lines, None)
    power = np.abs(tapered[:, 0]) ** 2
    plain = np.abs(fourier.coefficients(samples, dt, tapered=False)[:, 0]) ** 2
    flooded = fourier.flooded(power, bins, len(samples))
    periodogram = np.where(flooded, power[bins], plain[bins])
    wanted = PeriodogramRecord(name, spec.use, {}, next(iter(outputs)), dt, len(samples), bins, ~flooded)
    return SpectrumTest(record, wanted, {}, outputs, lines, periodogram)


def _common_step(context: Context, outputs: list[Measured]) -> float:
    first = outputs[0].channel
    for output in outputs:
        for name in ("band", "every", "delay", "clock_rate", "derivative", "transform"):
            if output.node[name]:
                fix = f"Remove `{name}`; `spectrum.band` picks the range."
                raise context.refuse(output.node[name], f"A spectrum is taken of the samples as they are. {fix}")
        series = output.channel
        steps = np.diff(series.axis)
        if series.missing or not steps.size or not steps.all() or np.ptp(steps) > 0.5 * steps.mean():
            fix = "Choose such a stretch with `window` or `rows`."
            raise context.refuse(output.node, f"A spectrum needs evenly spaced samples with no gaps. {fix}")
        if len(series) != len(first) or np.abs(series.axis - first.axis).max() > 0.01 * steps.mean():
            fix = "Choose a stretch that all have with `window`; sensors that ran apart go in records of their own."
            raise context.refuse(output.node, f"This was not sampled at the same instants as '{first.name}'. {fix}")
    return float(np.diff(first.axis).mean())


def _bins_in(bands: list[tuple[float, float]], samples: int, dt: float) -> Array:
    # The lines at 0 and at half the sampling rate are not complex, so they are left out.
    bins, duration = np.arange(1, (samples + 1) // 2), samples * dt
    inside = [(bins >= low * duration - 1e-6) & (bins <= high * duration + 1e-6) for low, high in bands]
    return bins[np.any(inside, axis=0)]


def _clear_bins(context: Context, node: Node, bins: Array, values: Array, duration: float) -> Array:
    """Without the tones that the study excludes, and without the roll-off of an anti-alias filter."""
    highest = (len(values) - 1) / duration
    for tone in node["exclude"]:
        if not tone.is_scalar:
            low, high = _range(context, tone, highest + 1 / duration)
            bins = bins[(bins < low * duration) | (bins > high * duration)]
        elif 0 < frequency(context, tone) < highest:
            bins = np.setdiff1d(bins, fourier.tone_lines(values, frequency(context, tone) * duration))
        else:
            raise context.refuse(tone, f"Give a frequency above 0 and under half the sampling rate, {highest:g} Hz.")
    passed = bins <= fourier.FILTER_EDGE * len(values)
    if passed.all() or passed.sum() < LEAST_LINES or not fourier.rolls_off(np.abs(values) ** 2):
        return bins
    edge = f"{fourier.FILTER_EDGE * highest:.3g} Hz"
    message = f"The record falls away as an anti-alias filter makes it, so the lines above {edge} are left out."
    context.warn(node["band"], "band_in_roll_off", message)
    return bins[passed]


def _check_size(context: Context, node: Node, bins: Array, sensors: int) -> None:
    most = min(MOST_LINES, MOST_ENTRIES // sensors**2)
    if not LEAST_LINES <= len(bins) <= most:
        message = f"This band holds {len(bins):,} lines of the spectrum, and {LEAST_LINES} to {most:,} will do."
        raise context.refuse(node["band"], f"{message} Change the band, or the length of the record.")


def _check_alive(context: Context, outputs: list[Measured], values: Array) -> None:
    for output, column in zip(outputs, values.T, strict=True):
        if not np.ptp(output.channel.measured) or not np.abs(column).all():
            raise context.refuse(output.node, "This signal has no power in the band. Check that its sensor worked.")
    own = np.abs(np.diag(np.linalg.qr(values / np.linalg.norm(values, axis=0), mode="r"))) ** 2
    for output, share in zip(outputs, own, strict=False):
        if share < LEAST_OWN_POWER:
            message = "This signal is a copy or a sum of the ones before it, and would count twice. Remove it."
            raise context.refuse(output.node, message)
