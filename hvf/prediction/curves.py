"""What is predicted of a record of FRFs, spectra or modes: curves along frequency, mode or sensor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hvf.arrays import Array, Values
from hvf.language.expressions import Expr
from hvf.language.units import DURATION, PURE, Unit, parse_unit
from hvf.likelihood.noise import as_complex, as_parts
from hvf.likelihood.observations.frf import FrfChannel
from hvf.likelihood.observations.modes import unit_rows
from hvf.likelihood.problem import ModelClass
from hvf.models import Model
from hvf.models.batched import Batched
from hvf.models.forward import Forward, Simulated, Trial
from hvf.models.records import DAMPING, FREQUENCIES, SHAPES, FrfRecord, ModesRecord, Record
from hvf.models.spectra import DensityRecord, PeriodogramRecord
from hvf.prediction.request import unit_of

HERTZ = "Frequency (Hz)"
FEW_LINES = 12
ROUND_TOP = 0.92
"""Where its neighbours average this share of the highest line, the peak is at most 2% above that."""


@dataclass(frozen=True, eq=False)
class Curve:
    """One predicted output: ``values[n, N]`` in SI units at the ``axis``, which ``along`` names.

    ``errs_like`` is the measured channel whose error it shares. That error is raised to its ``power``, or is added to
    it if it is an ``angle``.
    """

    values: Array
    axis: Array
    along: str
    errs_like: str
    power: float = 1.0
    angle: bool = False
    has_peak: bool = False

    @property
    def hides_peak(self) -> bool:
        """Whether some draw's peak may lie well above its highest line. A few lines are taken as all that matter."""
        if not self.has_peak or len(self.axis) <= FEW_LINES:
            return False
        values = self.values[np.isfinite(self.values[:, 0])]
        tops = values.argmax(axis=1)
        inside = np.flatnonzero((tops > 0) & (tops < len(self.axis) - 1))
        before, top, after = (values[inside, tops[inside] + side] for side in (-1, 0, 1))
        return bool((before + after < 2 * ROUND_TOP * top).any())

    def with_errors(self, shares: Array) -> Array:
        """``shares[n]`` are each draw's relative error."""
        return self.values + shares[:, None] if self.angle else self.values * np.exp(self.power * shares[:, None])


@dataclass(frozen=True, eq=False)
class Vibration(Batched):
    """A row has the values of the parameters ``names``. A subclass turns its kind of record into curves."""

    names: tuple[str, ...]
    model: Model
    record: Record
    bindings: Mapping[str, Expr]

    @cached_property
    def forward(self) -> Forward:
        return Forward((Trial(self.model.bind(self.record, self.bindings)),))

    @property
    def dimension(self) -> int:
        return len(self.names)

    def values(self, z: Array) -> dict[str, Array]:
        return dict(zip(self.names, z.T.copy(), strict=True))

    def curves(self, signals: Sequence[Array], reference: Sequence[Array]) -> dict[str, Curve]:
        """``reference`` has one draw's signals, ``[N]``. It settles the turn of a phase and the sign of a shape."""
        raise NotImplementedError

    def subdivided(self, parts: int) -> "Vibration":
        """With each interval between its lines cut into equal parts, if it has lines."""
        record = self.record
        if not isinstance(record, FrfRecord | DensityRecord):
            return self
        lines = record.frequencies
        finer = np.interp(np.arange((len(lines) - 1) * parts + 1) / parts, np.arange(len(lines)), lines)
        return replace(self, record=replace(record, frequencies=finer))

    def unit(self, model_class: ModelClass, name: str) -> Unit | None:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Frfs(Vibration):
    """Each output's size, and its phase."""

    record: FrfRecord

    @property
    def lengths(self) -> list[int]:
        return [2 * len(self.record.frequencies)] * len(self.record.outputs)

    def signals(self, simulated: Simulated, values: Values) -> list[Array]:
        return [as_parts(simulated.outputs[0][name]) for name in self.record.outputs]

    def curves(self, signals: Sequence[Array], reference: Sequence[Array]) -> dict[str, Curve]:
        lines, curves = self.record.frequencies, {}
        for name, signal, one in zip(self.record.outputs, signals, map(as_complex, reference), strict=True):
            frf = as_complex(signal)
            curves[name] = Curve(np.abs(frf), lines, HERTZ, name, has_peak=True)
            phase = np.unwrap(np.angle(one)) + np.angle(frf * one.conj())
            curves[f"{name}.phase"] = Curve(phase, lines, HERTZ, name, angle=True)
        return curves

    def unit(self, model_class: ModelClass, name: str) -> Unit | None:
        """A size is in the unit of its measurements, if it has any."""
        if name not in self.record.outputs:
            return parse_unit("deg")
        for experiment in model_class.experiments:
            if not (isinstance(experiment.record, FrfRecord) and experiment.record.per == self.record.per):
                continue
            for channel in experiment.channels:
                if isinstance(channel, FrfChannel) and channel.name == name and channel.unit:
                    return channel.unit
        return None


@dataclass(frozen=True, eq=False)
class Spectra(Vibration):
    """Each output's own spectral density without its sensor's noise, and its rms over the band."""

    record: DensityRecord

    @property
    def lengths(self) -> list[int]:
        return [len(self.record.frequencies)] * len(self.record.outputs)

    def signals(self, simulated: Simulated, values: Values) -> list[Array]:
        return [(np.abs(simulated.outputs[0][name]) ** 2).sum(axis=1) for name in self.record.outputs]

    def curves(self, signals: Sequence[Array], reference: Sequence[Array]) -> dict[str, Curve]:
        lines, curves = self.record.frequencies, {}
        for name, density in zip(self.record.outputs, signals, strict=True):
            curves[name] = Curve(density, lines, HERTZ, name, power=2.0, has_peak=True)
            power = (density[:, 1:] + density[:, :-1]) @ np.diff(lines) / 2
            curves[f"{name}.rms"] = Curve(np.sqrt(power)[:, None], lines[-1:], "Up to (Hz)", name)
        return curves

    def unit(self, model_class: ModelClass, name: str) -> Unit | None:
        if name not in self.record.outputs:
            return unit_of(model_class, name.removesuffix(".rms"))
        unit = unit_of(model_class, name)
        return unit and Unit(str(unit.dimension**2 * DURATION), 1.0, unit.dimension**2 * DURATION)


@dataclass(frozen=True, eq=False)
class NaturalModes(Vibration):
    """The lowest modes in their own order, each shape with a largest entry of about 1."""

    record: ModesRecord

    @property
    def lengths(self) -> list[int]:
        count = self.record.count
        shapes = [len(self.record.sensors)] * count if self.record.sensors else []
        return [count, count, *shapes]

    def signals(self, simulated: Simulated, values: Values) -> list[Array]:
        outputs = simulated.outputs[0]
        ratios = outputs.get(DAMPING, np.zeros_like(outputs[FREQUENCIES]))
        shapes = unit_rows(outputs[SHAPES]).swapaxes(0, 1) if self.record.sensors else ()
        return [outputs[FREQUENCIES], np.nan_to_num(ratios), *shapes]

    def curves(self, signals: Sequence[Array], reference: Sequence[Array]) -> dict[str, Curve]:
        modes, sensors = np.arange(1.0, self.record.count + 1), np.arange(1.0, len(self.record.sensors) + 1)
        curves = {
            FREQUENCIES: Curve(signals[0], modes, "Mode", FREQUENCIES),
            DAMPING: Curve(signals[1], modes, "Mode", DAMPING),
        }
        for number, (shapes, one) in enumerate(zip(signals[2:], reference[2:], strict=True), 1):
            largest = one[np.abs(one).argmax()] or 1.0
            aligned = shapes * np.where(shapes @ one < 0, -1.0, 1.0)[:, None] / largest
            curves[f"shape{number}"] = Curve(aligned, sensors, "Sensor", SHAPES, power=0.0)
        return curves

    def unit(self, model_class: ModelClass, name: str) -> Unit | None:
        return {FREQUENCIES: parse_unit("Hz"), DAMPING: Unit("%", 0.01, PURE)}.get(name)


def vibration(
    names: tuple[str, ...], model: Model, record: Record, bindings: Mapping[str, Expr], outputs: Sequence[str]
) -> Vibration:
    """With these of the model's ``outputs`` wanted, unless the record is of modes."""
    if isinstance(record, ModesRecord):
        return NaturalModes(names, model, replace(record, count=record.reach, damped=True), bindings)
    if isinstance(record, FrfRecord):
        return Frfs(names, model, replace(record, outputs=tuple(outputs)), bindings)
    if isinstance(record, PeriodogramRecord):
        record = DensityRecord(record.name, record.use, {}, (), record.bins / (record.samples * record.dt), {})
    assert isinstance(record, DensityRecord)
    return Spectra(names, model, replace(record, outputs=tuple(outputs)), bindings)
