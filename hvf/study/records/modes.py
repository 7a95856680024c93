"""A record's `modes`: measured frequencies, and shapes at sensors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.language.units import FREQUENCY, PURE, Unit, parse_unit, power_of_cycles
from hvf.likelihood.channel import Channel
from hvf.likelihood.observations.conditioning import Conditioning
from hvf.likelihood.observations.modes import (
    MAC,
    SPARE_MODES,
    DampingChannel,
    FrequencyChannel,
    MacChannel,
    Modes,
    ShapeChannel,
    mac,
)
from hvf.models.records import DAMPING, FREQUENCIES, SHAPES, ModesRecord
from hvf.study.columns import chosen_rows
from hvf.study.conditioning import read_transform
from hvf.study.context import Context
from hvf.study.nodes import DIALECT_KEYS, Node, keys_of
from hvf.study.noise import read_noise
from hvf.study.records.base import Comparison, Test, each
from hvf.study.records.shapes import chosen_shapes, is_universal, universal
from hvf.study.scope import Scope
from hvf.study.signals import Samples, read_samples
from hvf.study.specs import (
    DampingSpec,
    FrequenciesSpec,
    ListSpec,
    ModesSpec,
    RecordSpec,
    ShapesSpec,
    SharedSignalSpec,
    Spec,
)

MAX_MODES = 100
MAX_ENTRIES = 20_000
"""Sensors times the modes that are searched, as a batch holds that many numbers for each of its sets."""
_DEFAULTS = ("file", "variable", "rows", *DIALECT_KEYS)
HEAVY_DAMPING = 0.3
"""No test finds a mode with a higher damping ratio, so such a number is in percent."""


@dataclass(frozen=True, eq=False)
class ModesTest(Test):
    """``channels`` has all that could be compared, but for their noise."""

    record: ModesRecord
    observation: Modes
    channels: Mapping[str, Channel]

    key = "modes"
    not_given = "This kind of model has no modes to compare. Use `kind: structure` or `matrices`."

    @property
    def noise_names(self) -> set[str]:
        return set(self.channels)

    def compared(self, scope: Scope, noise: Node) -> Comparison:
        """Shapes with no noise model serve only to pair the modes."""
        if self.record.use == "predict":
            return Comparison(self.record)
        if not noise[FREQUENCIES]:
            fix = "Add one to `noise`, such as frequencies: {sigma: 2% each}."
            raise scope.context.refuse(self.node["modes"], f"The frequencies have no noise model. {fix}")
        if DAMPING in self.channels and not noise[DAMPING]:
            fix = "Add one to `noise`, such as damping: {sigma: 25% each}."
            raise scope.context.refuse(self.node["modes"]["damping"], f"The damping ratios have no noise model. {fix}")
        stated = {name: channel for name, channel in self.channels.items() if noise[name]}
        if MAC in stated and SHAPES in stated:
            raise scope.context.refuse(noise[SHAPES], "`mac` and `shapes` would count the same shapes twice. Keep one.")
        for name in stated:
            if noise[name]["clipped"]:
                message = "Only the readings of a sensor can be clipped, not modes. Remove this."
                raise scope.context.refuse(noise[name]["clipped"], message)
        channels = each(stated, lambda name, channel: replace(channel, noise=read_noise(scope, noise[name], channel)))
        if DAMPING in channels:
            _check_damping_noise(scope, noise[DAMPING], channels[DAMPING])
        compared = next((name for name in stated if name in (MAC, SHAPES)), None)
        return Comparison(self.record, (replace(self.observation, compared=compared),), tuple(channels.values()))

    def check_count(self, context: Context, available: int) -> None:
        if available < self.record.least:
            cause = f"The model has {available} mode(s) of vibration, and this record needs {self.record.least}."
            context.faults.add(self.node["modes"], f"{cause} Choose fewer with `keep`, or give the model more masses.")


def _check_damping_noise(scope: Scope, node: Node, channel: Channel) -> None:
    sigma = scope.constant(channel.noise.sigma)
    scales = np.ones(1) if channel.noise.scales is None else channel.noise.scales
    if sigma and channel.noise.covariance is None and sigma * np.median(scales) > 3 * channel.measured.max():
        fix = "It is a plain ratio: for 0.3 percentage points write 0.003."
        scope.context.faults.add(node["sigma"], f"This sigma is far larger than the damping ratios themselves. {fix}")


def read_modes(context: Context, name: str, record: Node, whole: RecordSpec) -> ModesTest:
    node = record["modes"]
    spec = context.spec(node, ModesSpec)
    for key in ("inputs", "outputs", "window", "start", "spectrum", *keys_of(SharedSignalSpec)):
        if record[key] and key not in _DEFAULTS:
            raise context.refuse(record[key], f"A record of modes has no `{key}`. Remove it, or make two records.")
    defaults = {key: owner[key] for owner in (record, node) for key in _DEFAULTS if owner[key]}
    if spec.count:
        return _modes_to_come(context, name, record, defaults, spec.count)
    if not node["frequencies"] and not is_universal(context, node.holding(defaults)):
        raise context.refuse(node, "'frequencies' is missing. Give a list in Hz, or a column of a file.")
    listed = _table_node(context, node["frequencies"], defaults, FrequenciesSpec)
    frequencies, total = _frequencies(context, listed)
    rows = np.arange(total)[chosen_rows(context, listed, total)]
    places = _places(context, node["numbers"], spec.numbers, frequencies)
    kept = np.array(spec.keep or range(1, len(rows) + 1)) - 1
    if kept.max() >= len(rows) or len(set(kept)) < len(kept):
        raise context.refuse(node["keep"], f"{len(rows)} modes were read. List some, once each, counted from 1.")
    if places[kept].max() >= MAX_MODES:
        raise context.refuse(node, f"A record may reach mode {MAX_MODES}. Choose lower ones with `keep`.")
    frequencies, places = frequencies[kept], places[kept]
    # A sigma per mode may be listed for all the rows of the file, as the frequencies are.
    source = total, rows[kept]
    channels: dict[str, Channel] = {
        FREQUENCIES: _channel(name, FrequencyChannel, frequencies, source, parse_unit("Hz"), places + 1.0)
    }
    shapes, sensors = None, tuple[str, ...]()
    if node["shapes"]:
        table = _table_node(context, node["shapes"], defaults, ShapesSpec)
        sensors = _sensors(context, node, defaults)
        shapes, (entries, index) = chosen_shapes(context, table, len(sensors), (total, rows), kept)
        seen, filled = np.flatnonzero(np.isfinite(shapes.T)), np.nan_to_num(shapes)
        channels[SHAPES] = ShapeChannel(
            record=name,
            name=SHAPES,
            measured=shapes.T.ravel()[seen],
            axis=np.tile(places + 1.0, len(sensors))[seen],
            ordinal=seen,
            unit=context.unit(table["unit"]) if table["unit"] else None,
            missing=shapes.size - len(seen),
            source=(entries, index[seen]),
            modes=len(kept),
        )
        channels[MAC] = _channel(name, MacChannel, mac(filled, filled).ravel(), _square(total, rows[kept]))
    ratios = _damping(context, node["damping"], defaults, total)[rows[kept]] if node["damping"] else np.zeros(0)
    damped = np.flatnonzero(np.isfinite(ratios))
    if damped.size:
        source = total, rows[kept][damped]
        channels[DAMPING] = _channel(name, DampingChannel, ratios[damped], source, axis=places[damped] + 1.0)
    reach = int(places.max()) + 1
    least, count = (len(kept), reach + SPARE_MODES) if sensors else (reach, reach)
    _check_entries(context, node, count, sensors)
    band = float(frequencies.min()), float(frequencies.max())
    wanted = ModesRecord(name, whole.use, {}, count, least, sensors, *band, reach, bool(damped.size))
    observation = Modes(frequencies, places, shapes, damped=damped if damped.size else None)
    return ModesTest(record, wanted, {}, {}, observation, channels)


def _square(total: int, chosen: Array) -> tuple[int, Array]:
    return total**2, (chosen[:, None] * total + chosen).ravel()


def _channel(
    record: str,
    kind: type[Channel],
    values: Array,
    source: tuple[int, Array],
    unit: Unit | None = None,
    axis: Array | None = None,
) -> Channel:
    ordinal = np.arange(len(values))
    axis = ordinal + 1.0 if axis is None else axis
    return kind(record, kind.kind, values, axis, ordinal, unit=unit, source=source)


def _table_node(context: Context, node: Node, defaults: dict[str, Node], spec: type[Spec]) -> Node:
    """With the record's defaults. A bare list stands for its `values`."""
    if isinstance(node.value, list):
        return node.holding({"values": node})
    context.spec(node, spec)
    if node["values"] and node["column"]:
        raise context.refuse(node["column"], "Both `values` and `column` are given. Keep one.")
    return node.holding(defaults | {key: child for key, child in node.entries.items() if child})


def _frequencies(context: Context, node: Node) -> tuple[Array, int]:
    """In Hz, and how many rows there were before `rows` chose."""
    if is_universal(context, node):
        values = universal(context, node).frequencies
    else:
        values = _in_hertz(context, node, read_samples(context, node.without("rows")))
    chosen = values[chosen_rows(context, node, len(values))]
    sound = np.isfinite(chosen) & (chosen > 0)
    if not sound.all():
        message = f"Frequency {sound.argmin() + 1} is missing or not above 0."
        raise context.refuse(node, f"{message} Leave gaps and rigid-body modes out, with `rows`.")
    return chosen, len(values)


def _in_hertz(context: Context, node: Node, samples: Samples) -> Array:
    """From frequencies or their squares. A `transform` is taken to give frequencies."""
    values, unit = samples.values, samples.unit
    if node["transform"]:
        factor = unit.factor if unit and unit.dimension == FREQUENCY else 1.0
        transformed = Conditioning(values, transform=read_transform(context, node["transform"]))
        values = transformed(values / factor) * factor
    if unit is None:
        return values
    if unit.dimension == FREQUENCY**2:
        with np.errstate(invalid="ignore"):
            roots = values if node["transform"] else np.sqrt(values)
        return roots if power_of_cycles(unit) else roots / (2 * np.pi)
    if unit.angular is None:
        message = f"Frequencies cannot be in {unit.text}. Give `unit` as Hz, rad/s, or rad^2/s^2 for eigenvalues."
        raise context.refuse(node["unit"] or node, message)
    return values * (unit.to_hertz / unit.factor)


def _places(context: Context, node: Node, given: list[int] | None, frequencies: Array) -> Array:
    """Each measured mode's place among the model's, from 0."""
    if given is None:
        return np.argsort(np.argsort(frequencies, kind="stable"), kind="stable")
    if len(given) != len(frequencies) or len(set(given)) < len(given) or max(given) > MAX_MODES:
        message = f"Give each of the {len(frequencies)} measured modes a number of its own, from 1 to {MAX_MODES}."
        raise context.refuse(node, message)
    return np.array(given) - 1


def _sensors(context: Context, modes: Node, defaults: dict[str, Node]) -> tuple[str, ...]:
    node = modes["sensors"]
    if node.entries:
        values = read_samples(context, _table_node(context, node, defaults, ListSpec)).values
        return tuple(f"{value:.12g}" for value in values)
    items = list(node)
    if not items or not all(item.text for item in items):
        raise context.refuse(node, "Shapes need `sensors`. List a mass name or a DOF number for each of their rows.")
    return tuple(item.text for item in items)


def _damping(context: Context, node: Node, defaults: dict[str, Node], total: int) -> Array:
    """A ratio for each row that the frequencies were read from, or NaN."""
    if isinstance(node.value, list):
        read = [context.constant(item, PURE) if item else (np.nan, None) for item in node]
        ratios, stated = np.array([ratio for ratio, _ in read]), np.array([unit is not None for _, unit in read])
    else:
        listed = _table_node(context, node, defaults, DampingSpec)
        samples = read_samples(context, listed.without("rows"))
        context.check_dimension(node, samples.unit and samples.unit.dimension, PURE, "This")
        ratios, stated = samples.values, np.full(len(samples.values), samples.unit is not None)
    if len(ratios) != total:
        raise context.refuse(node, f"There are {len(ratios)} damping ratios for {total} frequencies. Give one each.")
    if ((ratios > HEAVY_DAMPING) & ~stated).any():
        cause = f"A damping ratio of {np.nanmax(ratios):g} is more likely in percent."
        raise context.refuse(node, f"{cause} Say so, as 2% in a list or `unit: '%'` for a column.")
    if ((ratios <= 0) | (ratios >= 1)).any():
        raise context.refuse(node, "A damping ratio lies above 0 and under 1. Leave one that is not known empty.")
    return ratios


def _modes_to_come(context: Context, name: str, record: Node, defaults: dict[str, Node], count: int) -> ModesTest:
    node = record["modes"]
    if record["use"].text != "predict" or set(node.entries) - {"count", "sensors"} or count > MAX_MODES:
        fix = "Give it with `use: predict` and at most `sensors`. To choose among measured modes, use `keep`."
        raise context.refuse(node["count"], f"`count` is how many modes to predict, up to {MAX_MODES}. {fix}")
    sensors = _sensors(context, node, defaults) if node["sensors"] else ()
    _check_entries(context, node, count, sensors)
    wanted = ModesRecord(name, "predict", {}, count, count, sensors, 0.0, reach=count)
    return ModesTest(record, wanted, {}, {}, Modes(np.zeros(0), np.arange(count)), {})


def _check_entries(context: Context, node: Node, count: int, sensors: tuple[str, ...]) -> None:
    if count * len(sensors) > MAX_ENTRIES:
        message = f"With {count} modes of the model to pair with, a record may have {MAX_ENTRIES // count:,} sensors."
        raise context.refuse(node["sensors"], f"{message} Keep a spread of the {len(sensors):,}.")
