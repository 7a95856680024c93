"""The time step of a prediction. A new record has its own sampling and strength, so the fit's step proves nothing."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hvf.arrays import Array
from hvf.language.expressions import TIME
from hvf.models.forward import Forward
from hvf.models.records import SeriesRecord
from hvf.models.response import Response
from hvf.prediction import crests
from hvf.prediction.no_answer import NoPrediction
from hvf.prediction.response import batch_of, batches, histories
from hvf.running.evaluator import Evaluator
from hvf.running.step import PULSE_STEPS, Cap, control, reference_level

PROBES = 16
"""The draws that choose the time step."""
SHARE_OF_SPREAD = 0.05
SHARE_OF_SIZE = 1e-4
"""An error counts as small under the sum of these shares of the posterior's spread and of the response itself."""
MOST_PROBES = 0.9
"""The share of the probes that must be accurate. The odd one may be on the brink of collapse."""
MOST_STEP_ERROR = 0.05
"""As a share of the peak. Up to this, what the finest step leaves is added to the model's error."""
QUARTILES_APART = 1.35
"""In standard deviations of a normal distribution."""
FINEST = Cap(8, 1 << 18)
USUAL_PARTS = 32
"""Parts to an interval that catch the crest of any swing which the samples can show. A pulse may need more."""
MOST_SAMPLES = 1 << 20
"""In one simulation, so that a batch of them fits in memory."""


@dataclass(frozen=True, eq=False)
class Probed:
    """What the probes showed of one output. ``typical`` is an ordinary draw of it, at the record's samples.

    As shares of its peak: ``step_error`` is what the finest step leaves, if that was not fine enough, and ``hidden``
    what may lie between samples, if no finer samples could be had.
    """

    typical: Array
    step_error: float
    hidden: float

    @property
    def hides_peak(self) -> bool:
        return self.hidden > crests.MOST_HIDDEN

    @property
    def numerical_error(self) -> float:
        """What the finest step and the finest samples still leave, which is an error of the model too."""
        crest_error = 0.0 if self.hides_peak else crests.parabola_error(self.hidden)
        return float(np.hypot(self.step_error, crest_error))


@dataclass(frozen=True, eq=False)
class Stepping:
    """``response`` cuts each interval between samples into ``parts``, so that no peak hides between two samples."""

    response: Response
    level: int
    parts: int
    outputs: dict[str, Probed]

    @property
    def steps(self) -> int:
        return self.response.forward.steps(self.level)


def step_length(forward: Forward, level: int) -> float:
    """The shortest mean step among the records that run in time."""
    shortest = np.inf
    for simulator in forward.simulators:
        record, steps = simulator.record, simulator.steps(level)
        if isinstance(record, SeriesRecord) and record.timed and record.times and steps:
            end = max(times[-1] for times in record.times.values())
            shortest = min(shortest, (end - record.start) / steps)
    return shortest


def level_with(forward: Forward, steps: int) -> int:
    """The coarsest level that takes at least so many steps."""
    level = 0
    while forward.steps(level) < steps:
        level += 1
    return level


def level_for(forward: Forward, longest: float) -> int:
    """The coarsest level whose step is no longer than this, but for rounding. It leaves room for one finer level."""
    level = 0
    while level < FINEST.level(forward) - 1 and np.inf > step_length(forward, level) > 1.01 * longest:
        level += 1
    return level


def choose_step(evaluator: Evaluator[Response], probes: Array, longest: float, where: str) -> Stepping | None:
    """The step and the parts that these probes need, or None if none can be run. No step is over ``longest``.

    Raises `NoPrediction`, which names ``where``, if no step is accurate.
    """
    response = evaluator.problem
    level, drawn, step_errors = _settled(evaluator, probes, longest)
    ran = np.isfinite(drawn[0][:, 0])
    if not ran.any():
        return None
    typical = {name: typical_of(part[ran]) for name, part in zip(response.record.times, drawn, strict=True)}
    del drawn
    _check_accurate(dict(zip(typical, step_errors, strict=True)), where)
    most = _most_parts(response)
    parts = _parts_needed(evaluator, probes[ran], level, most) if most > 1 else 1
    may_hide = parts == most and response.record.timed and response.forward.simulators[0].has_memory
    outputs = {
        name: Probed(signal, error, crests.hidden_share(signal) / parts**2 if may_hide else 0.0)
        for (name, signal), error in zip(typical.items(), step_errors, strict=True)
    }
    if most == 1 and not response.forward.stepped:
        return Stepping(response, level, 1, outputs)
    sizes = {name: float(np.abs(signal).max()) for name, signal in typical.items()}
    fine = replace(response.subdivided(parts), sizes=sizes)
    return Stepping(fine, level_with(fine.forward, response.forward.steps(level)), parts, outputs)


def _check_accurate(step_errors: dict[str, float], where: str) -> None:
    for name, error in step_errors.items():
        if error > MOST_STEP_ERROR:
            raise NoPrediction(
                f"Even at the finest time step, a finer one moves '{name}' of {where} by over "
                f"{MOST_STEP_ERROR:.0%} of its peak, so it is not predicted. The model may be chaotic or stiff "
                "there, or have a jump such as sign(v). Smooth the jump, make the record shorter or weaker, or ask "
                "for other outputs."
            )


def _settled(evaluator: Evaluator[Response], probes: Array, longest: float) -> tuple[int, list[Array], list[float]]:
    """The level; and per output, the probes at that level and the error that it leaves."""
    forward = evaluator.problem.forward

    @lru_cache(maxsize=2)
    def at(level: int) -> list[Array]:
        return histories(evaluator, probes, level)

    def errors(level: int) -> list[float]:
        return list(map(_step_error, at(level), at(reference_level(forward, level))))

    def needed(level: int) -> int:
        return level + 1 if any(errors(level)) else level

    step = control(forward, level_for(forward, longest), needed, FINEST)
    drawn = at(step.level)
    left = [0.0] * len(drawn) if step.converged else errors(step.level)
    at.cache_clear()
    return step.level, drawn, left


def typical_of(histories: Array) -> Array:
    # A copy, since a view would keep all the others in memory.
    return histories[np.argsort(histories.std(axis=1))[len(histories) // 2]].copy()


def _rms(rows: Array) -> Array:
    return np.sqrt(np.mean(rows**2, axis=1))


def _peak_tolerance(peaks: Array) -> float:
    # The spread is between quartiles, so that one wild probe cannot excuse the errors of the others.
    low, middle, high = np.quantile(peaks, (0.25, 0.5, 0.75))
    return float(SHARE_OF_SPREAD * (high - low) / QUARTILES_APART + SHARE_OF_SIZE * middle)


def _step_error(coarse: Array, fine: Array) -> float:
    """How far the finer step moves the probes, as a share of their peak; or 0 if that is too little to matter."""
    ran = np.isfinite(fine[:, 0])
    if (ran != np.isfinite(coarse[:, 0])).any():
        return np.inf
    if not ran.any():
        return 0.0
    coarse, fine = coarse[ran], fine[ran]
    peaks = np.abs(fine).max(axis=1)
    spread = np.median(_rms(fine - np.median(fine, axis=0)))
    tolerance = SHARE_OF_SPREAD * spread + SHARE_OF_SIZE * np.median(_rms(fine))
    history_moves = np.quantile(_rms(fine - coarse), MOST_PROBES)
    peak_moves = np.quantile(np.abs(peaks - np.abs(coarse).max(axis=1)), MOST_PROBES)
    if history_moves <= tolerance and peak_moves <= _peak_tolerance(peaks):
        return 0.0
    return float(max(history_moves, peak_moves) / np.median(peaks))


def _most_parts(response: Response) -> int:
    """A power of 2. It is 1 for a user's solver, whose samples are its own affair, and for a formula of inputs."""
    forward = response.forward
    formulas = response.model.formulas
    wanted = [formulas[name] for name in response.record.times if name in formulas]
    of_time = response.record.timed and any(TIME.name in formula.names for formula in wanted)
    if not (forward.stepped or of_time):
        return 1
    most = USUAL_PARTS
    if forward.may_pulse or of_time:
        most = max(most, PULSE_STEPS // response.lengths[0])
    most = max(min(most, MOST_SAMPLES // response.size), 1)
    return 1 << (most.bit_length() - 1)


def _parts_needed(evaluator: Evaluator[Response], probes: Array, level: int, most: int) -> int:
    """The fewest parts to each interval that catch the highest and lowest values of every output."""
    choices = [1 << k for k in range(most.bit_length())]
    dense = evaluator.of(evaluator.problem.subdivided(most))
    dense_level = level_with(dense.problem.forward, evaluator.problem.forward.steps(level))

    def reached(fine: Array) -> Array:
        """How far up and how far down each probe is seen to go: ``[choices, 2, n]``."""
        thinner = (fine[:, :: most // parts] for parts in choices)
        return np.array([(kept.max(axis=1), -kept.min(axis=1)) for kept in thinner])

    def fewest(seen: Array) -> int:
        seen = seen[:, :, np.isfinite(seen[-1, 0])]
        if not seen.size:  # as for a formula that holds at its samples only
            return 1
        lost = np.quantile((seen[-1] - seen).max(axis=1), MOST_PROBES, axis=1)
        return choices[int(np.argmax(lost <= _peak_tolerance(seen[-1].max(axis=0))))]

    found = []
    for rows in batches(dense.problem, len(probes)):
        found.append([reached(output) for output in batch_of(dense, probes[rows], dense_level)])
    return max(map(fewest, np.concatenate(found, axis=-1)))
