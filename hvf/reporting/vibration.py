"""A calibrated structure's periods, damping ratios and mode shapes, with their intervals."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from hvf.arrays import Array
from hvf.likelihood.problem import Experiment, ModelClass
from hvf.models.structure.lumped import NaturalModes
from hvf.prediction.response import equally_likely
from hvf.reporting.artifacts import Artifacts, Posterior
from hvf.reporting.best_model import best_values
from hvf.reporting.cyclic.tables import INTERVALS
from hvf.reporting.exhibits import CalibratedModes, Estimate, central_band
from hvf.results.parts import counting_order
from hvf.results.table import BLANK, Cell, ResultTable, number, tabled, words
from hvf.results.wording import figure, listed

MOST_MODES = 12
MOST_DRAWS, LEAST_DRAWS, BLOCK = 400, 40, 20
FREE = 1e6
"""A period so many times the shortest is a rounding error on a frequency of 0."""
EFFORT = 4e8
"""Draws times the cube of the DOFs, which keeps the eigenproblems to a few seconds."""


def calibrated_modes(stored: Artifacts, model_class: ModelClass) -> Iterator[CalibratedModes]:
    """Once; or for each fitted record, where their own parameters give them other modes."""
    found: list[tuple[Experiment, CalibratedModes]] = []
    for experiment in model_class.problem.experiments:
        if any(experiment.bindings == other.bindings for other, _ in found):
            continue
        modes = _on_record(stored, model_class, experiment)
        if modes and not any(_alike(modes, other) for _, other in found):
            found.append((experiment, modes))
    for experiment, modes in found:
        yield replace(modes, record=experiment.record.name) if len(found) > 1 else modes


def _alike(one: CalibratedModes, other: CalibratedModes) -> bool:
    first, second = (np.append(modes.periods.best, modes.damping.best) for modes in (one, other))
    return np.array_equal(first, second, equal_nan=True)


def _on_record(stored: Artifacts, model_class: ModelClass, experiment: Experiment) -> CalibratedModes | None:
    names, best = best_values(stored.result.classes[model_class.name])

    def modes_of(values: Array) -> NaturalModes | None:
        named = dict(zip(names, values.T, strict=True))
        return model_class.model.natural_modes(experiment.bindings, named, len(values))

    reference = modes_of(best)
    if reference is None:
        return None
    # An element with no stiffness at rest, such as a gap, may leave a motion with no period.
    kept = np.flatnonzero(reference.periods[0] < FREE * reference.periods[0].min(initial=np.inf))[:MOST_MODES]
    if not len(kept):
        return None
    shapes = reference.shapes[0, kept]
    shapes = shapes / np.take_along_axis(shapes, np.abs(shapes).argmax(axis=1, keepdims=True), axis=1)
    periods, damping, drawn_shapes = [], [], []
    draws = _draws(stored.posterior(model_class.name), len(reference.dofs))
    to_modal = np.linalg.pinv(reference.shapes[0])[:, kept]
    for first in range(0, len(draws), BLOCK):
        modes = modes_of(draws[first : first + BLOCK])
        assert modes is not None
        for row in np.flatnonzero(np.isfinite(modes.shapes).all(axis=(1, 2))):
            paired, signs = _paired(modes.shapes[row] @ to_modal)
            sizes = np.linalg.norm(shapes, axis=1) / np.linalg.norm(modes.shapes[row, paired], axis=1)
            signs = signs * np.sign((shapes * reference.shapes[0, kept]).sum(axis=1))
            periods.append(modes.periods[row, paired])
            damping.append(modes.damping_ratios[row, paired])
            drawn_shapes.append(modes.shapes[row, paired] * (signs * sizes)[:, None])
    order = sorted(range(len(reference.dofs)), key=lambda k: _as_counted(reference.dofs[k]))
    return CalibratedModes(
        class_name=model_class.name,
        dofs=[reference.dofs[k] for k in order],
        periods=_estimate(reference.periods[0, kept], periods),
        damping=_estimate(reference.damping_ratios[0, kept], damping),
        shapes=_estimate(shapes[:, order], [each[:, order] for each in drawn_shapes]),
        undamped=list(reference.undamped),
    )


def _draws(posterior: Posterior | None, dofs: int) -> Array:
    if posterior is None or not posterior.values.size:
        return np.zeros((0, 0))
    return equally_likely(*posterior, int(np.clip(EFFORT / dofs**3, LEAST_DRAWS, MOST_DRAWS)))


def _paired(coordinates: Array) -> tuple[Array, Array]:
    """For each of the best model's modes, a draw's most like it, and its sign. Two close modes may change places.

    ``coordinates[i, j]`` is how much of the best model's mode j the draw's mode i holds.
    """
    from scipy.optimize import linear_sum_assignment

    own, paired = linear_sum_assignment(np.abs(coordinates.T), maximize=True)
    return paired, np.sign(coordinates[paired, own])


def _estimate(best: Array, drawn: Sequence[Array]) -> Estimate:
    return Estimate(best, central_band(np.array(drawn)) if drawn else None)


def _as_counted(dof: str) -> list[str | int]:
    """Each direction by itself, and floor2 before floor10."""
    node, _, direction = dof.partition(".")
    return [direction.replace("rotation", "z"), *counting_order(node)]


def _cells(values: Estimate, index: int | tuple[int, int], form: str) -> list[Cell]:
    """The best value and the ends of its interval, which people get in one column."""
    best = float(values.best[index])
    if not np.isfinite(best):
        return [BLANK] * 3
    if values.band is None:
        return [number(best, form), BLANK, BLANK]
    low, high = (float(edge[index]) for edge in values.band)
    return [number(best, form), Cell(low, f"{figure(low, form)} to {figure(high, form)}"), number(high, form)]


def _columns(key: str, heading: str) -> dict[str, str]:
    return {key: heading, f"{key}_q05": "90% interval", f"{key}_q95": ""}


def _place(modes: CalibratedModes, mode: int) -> list[Cell]:
    return [words(modes.class_name), words(modes.record), number(mode + 1, "d")]


_PLACE = {"class": "Class", "record": "Record", "mode": "Mode"}


def periods(found: Sequence[CalibratedModes]) -> ResultTable:
    columns = _PLACE | _columns("period", "Period (s)") | _columns("frequency", "Frequency (Hz)")
    rows = []
    for modes in found:
        band = modes.periods.band
        frequencies = Estimate(1 / modes.periods.best, None if band is None else 1 / band[::-1])
        for k in range(len(modes.periods.best)):
            timing = [*_cells(modes.periods, k, ".4g"), *_cells(frequencies, k, ".4g")]
            rows.append([*_place(modes, k), *timing, *_cells(modes.damping, k, ".2%")])
    notes = ["These are for small motions about rest, so the damping leaves out yielding and friction."]
    undamped = list(dict.fromkeys(name for modes in found for name in modes.undamped))
    if undamped:
        notes.append(f"The damping and stiffness of {listed(undamped)} act through a state, and are left out.")
    if any(not np.isfinite(modes.damping.best).all() for modes in found):
        notes.append("A damper with an exponent under 1 has no damping ratio at rest.")
    if any(modes.periods.band is not None for modes in found):
        notes.append(INTERVALS)
    return tabled(columns | _columns("damping_ratio", "Damping ratio"), rows, " ".join(notes))


def shapes(found: Sequence[CalibratedModes]) -> ResultTable:
    rows = [
        [*_place(modes, k), words(dof), *_cells(modes.shapes, (k, j), ".3f")]
        for modes in found
        for k in range(len(modes.periods.best))
        for j, dof in enumerate(modes.dofs)
    ]
    note = "The largest entry of each shape is 1, with displacements in metres and rotations in radians."
    return tabled(_PLACE | {"dof": "Mass"} | _columns("shape", "Shape"), rows, note)


BY_NAME = {"modes": periods, "shapes": shapes}
