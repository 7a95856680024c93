"""The modes that `modes: auto` found, read from a class's parameters, and their tables."""

from dataclasses import dataclass
from itertools import count, takewhile

from hvf.results import wording
from hvf.results.result import ClassResult, ParameterSummary, StudyResult
from hvf.results.table import BLANK, Cell, ResultTable, number, tabled, words


@dataclass(frozen=True)
class FoundMode:
    """``shape`` has every sensor, with None for the one at which it is 1. ``imaginary`` is empty if it is real."""

    label: str
    frequency: ParameterSummary
    damping: ParameterSummary
    shape: dict[str, ParameterSummary | None]
    imaginary: dict[str, ParameterSummary]


def modes_of(entry: ClassResult) -> list[FoundMode]:
    """From the lowest up. Empty for a class whose modes were not found by hvf."""
    sampled = entry.sampled
    sensors = dict.fromkeys(each.name for each in entry.all_channels if not each.held_out)
    modes = []
    for label in takewhile(lambda label: f"{label}.frequency" in sampled, (f"mode{k}" for k in count(1))):
        shape = {sensor: sampled.get(f"{label}.shape.{sensor}") for sensor in sensors}
        names = {sensor: f"{label}.shape_imag.{sensor}" for sensor in sensors}
        imaginary = {sensor: sampled[name] for sensor, name in names.items() if name in sampled}
        modes.append(FoundMode(label, sampled[f"{label}.frequency"], sampled[f"{label}.damping"], shape, imaginary))
    return modes


def _spread(summary: ParameterSummary) -> list[Cell]:
    """Its median, or its best value if it was not weighed, and its 90% interval."""
    keys = ("best" if summary.q50 is None else "q50", "q05", "q95")
    return [Cell(getattr(summary, key), wording.statistic(summary, key)) for key in keys]


def _classes(result: StudyResult, names: list[str] | None) -> list[tuple[str, list[FoundMode]]]:
    return [(name, modes_of(result.classes[name])) for name in result.ranked if names is None or name in names]


def modes(result: StudyResult, names: list[str] | None = None) -> ResultTable:
    columns = {"class": "Class", "mode": "Mode"}
    columns |= {"frequency": "Frequency (Hz)", "frequency_q05": "5%", "frequency_q95": "95%"}
    columns |= {"damping": "Damping (%)", "damping_q05": "5%", "damping_q95": "95%"}
    rows = [
        [words(name), number(k, "d"), *_spread(mode.frequency), *_spread(mode.damping)]
        for name, found in _classes(result, names)
        for k, mode in enumerate(found, 1)
    ]
    return tabled(columns, rows)


def shapes(result: StudyResult, names: list[str] | None = None) -> ResultTable:
    columns = {"class": "Class", "mode": "Mode", "sensor": "Sensor", "shape": "Shape", "q05": "5%", "q95": "95%"}
    columns |= {"imaginary": "Imaginary", "imaginary_q05": "5%", "imaginary_q95": "95%"}
    rows = []
    for name, found in _classes(result, names):
        for k, mode in enumerate(found, 1):
            if len(mode.shape) < 2:
                continue
            for sensor, entry in mode.shape.items():
                real = _spread(entry) if entry else [number(1.0), BLANK, BLANK]
                imaginary = _spread(mode.imaginary[sensor]) if sensor in mode.imaginary else [BLANK] * 3
                rows.append([words(name), number(k, "d"), words(sensor), *real, *imaginary])
    return tabled(columns, rows, "Each shape is 1 at the sensor that moves most, of those that show it clearly.")


BY_NAME = {"modes": modes, "shapes": shapes}
