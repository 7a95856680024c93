"""A record's `suite`: motions that are each predicted at several intensities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hvf.arrays import Array
from hvf.errors import clip, suggest
from hvf.language.units import ACCELERATION, DURATION, PURE, Unit
from hvf.models.records import SeriesRecord, Signal
from hvf.study.context import Context
from hvf.study.nodes import Node
from hvf.study.records import Test
from hvf.study.specs import SuiteSpec

MEASURES: tuple[Literal["scales", "peaks", "spectral"], ...] = ("scales", "peaks", "spectral")
MOST_LEVELS = 50
USUAL_DAMPING = 0.05
STEPS_A_CYCLE = 100
"""Of the oscillator that gives a spectral acceleration. Its crest is then seen to within 0.05%."""
MOST_STEPS = 10_000_000


@dataclass(frozen=True, eq=False)
class Suite:
    """Each motion is a record, with its own intensity in ``sizes``. All its inputs are scaled to reach each level.

    ``measure`` says in words what the ``levels`` are of. They are in SI units, and were given in ``unit``.
    """

    sizes: dict[str, float]
    levels: Array
    measure: str
    unit: Unit | None


def read_suites(context: Context, records: Node, tests: Mapping[str, Test]) -> dict[str, Suite]:
    """By the name of the entry of `data` that made their records."""
    suites: dict[str, Suite] = {}
    for name, test in tests.items():
        node = records[name]["suite"]
        if node:
            suite = _one_motion(context, node, test)
            entry = node.key.removeprefix("data.").removesuffix(".suite")
            suites.setdefault(entry, suite).sizes.update(suite.sizes)
    return suites


def _one_motion(context: Context, node: Node, test: Test) -> Suite:
    record, stated = test.record, [key for key in MEASURES if node[key]]
    context.spec(node, SuiteSpec)
    if record.use != "predict" or not isinstance(record, SeriesRecord) or not record.inputs or test.outputs:
        raise context.refuse(node, "A suite is of motions to predict. Give it `use: predict` and `inputs` alone.")
    if len(stated) != 1:
        raise context.refuse(node, "Give one of `scales`, `peaks` and `spectral`, as in peaks: [0.1 g, 0.2 g].")
    for key in ("period", "damping"):
        if node[key] and not node["spectral"]:
            raise context.refuse(node[key], f"`{key}` goes with `spectral`. Remove it.")
    if node["scales"]:
        levels, unit = _levels(context, node["scales"], None)
        return Suite({record.name: 1.0}, levels, "Scale", unit)
    name, signal = _measured_input(context, node, record)
    levels, unit = _levels(context, node[stated[0]], signal.unit)
    if node["peaks"]:
        size, measure = float(np.abs(signal.values).max()), f"Peak of {name}"
    else:
        period, ratio = _oscillator(context, node, signal, record)
        size, measure = spectral_acceleration(signal, period, ratio), f"Sa({period:.3g} s, {100 * ratio:g}%)"
    if not size:
        raise context.refuse(node, f"'{name}' of record '{record.name}' is 0 throughout. Leave that record out.")
    return Suite({record.name: size}, levels, measure, unit)


def _measured_input(context: Context, node: Node, record: SeriesRecord) -> tuple[str, Signal]:
    name = node["input"].text or next(iter(record.inputs))
    if len(record.inputs) > 1 and not node["input"]:
        raise context.refuse(node, f"This record has several inputs. Say whose size is meant, as in `input: {name}`.")
    if name not in record.inputs:
        near = suggest(name, record.inputs, "inputs")
        raise context.refuse(node["input"], f"This record has no input '{clip(name)}'. {near}")
    return name, record.inputs[name]


def _levels(context: Context, node: Node, of: Unit | None) -> tuple[Array, Unit | None]:
    found = [context.constant(item, of.dimension if of else PURE) for item in node]
    for item, (_, unit) in zip(node, found, strict=True):
        if of and not unit:
            raise context.refuse(item, f"The input has a unit, so give this one too, as in `{item.text} {of.text}`.")
    levels = np.unique([value for value, _ in found])
    if not 1 <= len(levels) <= MOST_LEVELS or levels[0] <= 0:
        raise context.refuse(node, f"Give a list of 1 to {MOST_LEVELS} values above 0.")
    return levels, found[0][1]


def _oscillator(context: Context, node: Node, signal: Signal, record: SeriesRecord) -> tuple[float, float]:
    if not (record.timed and signal.unit and signal.unit.dimension == ACCELERATION):
        raise context.refuse(node["spectral"], "This needs an acceleration over time. Give its `unit`, or use `peaks`.")
    if not node["period"]:
        raise context.refuse(node, "'period' is missing. Give that of the structure's first mode, such as 0.5 s.")
    period = context.constant(node["period"], DURATION)[0]
    ratio = context.constant(node["damping"], PURE)[0] if node["damping"] else USUAL_DAMPING
    if not period * MOST_STEPS > np.ptp(signal.time) * STEPS_A_CYCLE:
        raise context.refuse(node["period"], "This period is too short. For a rigid structure, use `peaks`.")
    if not 0 <= ratio < 1:
        raise context.refuse(node["damping"], "Give a damping ratio under 1, such as 5%.")
    return period, ratio


def spectral_acceleration(ground: Signal, period: float, ratio: float) -> float:
    """ω² times the peak displacement of a linear oscillator, during the record."""
    from scipy import signal

    sampling = float(np.median(np.diff(ground.time)))
    step, omega = sampling / np.ceil(sampling * STEPS_A_CYCLE / period), 2 * np.pi / period
    fine = np.interp(np.arange(ground.time[0], ground.time[-1] + step / 2, step), ground.time, ground.values)
    fine[0] /= 2  # the filter takes a ramp up to the first sample, where the oscillator is still at rest
    above, below, _ = signal.cont2discrete(([omega**2], [1, 2 * ratio * omega, omega**2]), step, "foh")
    return float(np.abs(signal.lfilter(above[0], below, fine)).max())
