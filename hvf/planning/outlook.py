"""What one class expects a test to read."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hvf.arrays import Array
from hvf.inference.priors import Prior
from hvf.inference.reweighing import Pool
from hvf.language.expressions import ONE
from hvf.likelihood.channel import Channel
from hvf.likelihood.problem import Experiment, Problem
from hvf.planning.beliefs import Belief
from hvf.prediction.no_answer import NoPrediction
from hvf.prediction.response import histories
from hvf.prediction.step import PROBES, typical_of
from hvf.running.evaluator import Evaluator
from hvf.running.step import Step, control, reference_level

STEP_ERROR = 0.3
"""The most that a finer time step may move a probe, in standard deviations of the whole test's noise."""
STRAIGHT = 0.25
"""A response is taken as linear in the parameters if that leaves this χ² over the whole test."""
COSTLY_DRAWS, COSTLY_DRAWS_EACH = 60, 4
"""A user's solver runs the first number of times, or the second for each parameter if that is more."""


@dataclass(frozen=True, eq=False)
class PosedTest:
    """One class on a candidate. ``draws`` are equally likely ``z`` of the ``prior`` of all the class's parameters.

    Its `problem` and `z` have only those that the test depends on.
    """

    experiment: Experiment
    prior: Prior
    draws: Array

    @staticmethod
    def of(belief: Belief, experiment: Experiment, count: int, rng: np.random.Generator) -> "PosedTest":
        own = [each for each in experiment.prior.parameters if each.name not in belief.prior.columns]
        return PosedTest(experiment, Prior((*belief.prior.parameters, *own)), belief.draw(count, len(own), rng))

    @cached_property
    def _axes(self) -> list[int]:
        return sorted({*self.prior.with_parents(self.experiment.names), *self.prior.correlated})

    @cached_property
    def problem(self) -> Problem:
        return Problem(self.prior.part(self._axes), (self.experiment,))

    @cached_property
    def z(self) -> Array:
        return self.draws[:, self._axes]

    def values(self, count: int) -> dict[str, Array]:
        """Of all the parameters, in the first draws."""
        return self.prior.transform(self.draws[:count])


@dataclass(frozen=True, eq=False)
class Outlook:
    """``z`` are equally likely draws, and ``factors`` has each channel's correlation factor."""

    name: str
    evaluator: Evaluator[Problem]
    z: Array
    factors: list[float]

    @property
    def _problem(self) -> Problem:
        return self.evaluator.problem

    @cached_property
    def step(self) -> Step:
        probes = self.z[:PROBES]

        def needed(level: int) -> int:
            coarse = self._run(probes, level)
            fine = self._run(probes, reference_level(self._problem.forward, level))
            moves = np.sum(((coarse - fine) / self._scales(fine, probes)) ** 2, axis=1)
            ran = np.isfinite(fine).all(axis=1)
            accurate = not ran.any() or np.median(moves[ran]) < STEP_ERROR**2
            return level if accurate else level + 1

        return control(self._problem.forward, 0, needed)

    def _run(self, z: Array, level: int) -> Array:
        return np.hstack(histories(self.evaluator, z, level))

    def _by_channel(self, predicted: Array) -> list[tuple[Channel, Array]]:
        parts = np.hsplit(predicted, np.cumsum(self._problem.lengths)[:-1])
        return list(zip(self._problem.channels, parts, strict=True))

    def _scales(self, predicted: Array, z: Array) -> Array:
        """A correlation factor is as much noise as would leave the same information."""
        values = self._problem.values(z)
        scales = [np.broadcast_to(c.noise.scale(part, values), part.shape) for c, part in self._by_channel(predicted)]
        return np.hstack([np.sqrt(factor) * scale for factor, scale in zip(self.factors, scales, strict=True)])

    def _decorrelated(self, predicted: Array) -> Array:
        """So that a stated correlation or covariance leaves independent errors."""
        if not any(c.noise.correlation is not None or c.noise.covariance is not None for c in self._problem.channels):
            return predicted
        values, parts = self._problem.values(np.median(self.z, axis=0)[None]), []
        for channel, part in self._by_channel(predicted):
            noise = replace(channel.noise, sigma=ONE, scales=None, share=None, clipped=None)
            parts.append(replace(channel, noise=noise, measured=np.zeros(len(channel))).whiten(part, values)[0])
        return np.hstack(parts)

    @cached_property
    def _simulated(self) -> Array:
        costly = max(COSTLY_DRAWS, COSTLY_DRAWS_EACH * self.z.shape[1])
        predicted = self._run(self.z[: costly if self._problem.forward.costly else None], self.step.level)
        if not np.isfinite(predicted).all(axis=1).any():
            record = self._problem.experiments[0].record.name
            raise NoPrediction(f"No draw of class '{self.name}' could be simulated on '{record}'. Check its inputs.")
        return predicted

    @cached_property
    def _line(self) -> Array:
        """The response as a constant and a slope on each axis, by least squares."""
        ran = np.flatnonzero(np.isfinite(self._simulated).all(axis=1))
        return np.linalg.pinv(_with_ones(self.z[ran])) @ self._simulated[ran]

    @cached_property
    def is_straight(self) -> bool:
        z, predicted = self.z[: len(self._simulated)], self._simulated
        errors = (predicted - _with_ones(z) @ self._line) / self._scales(predicted, z)
        return bool(np.sum(errors**2) < STRAIGHT * len(z))

    @property
    def is_on_a_line(self) -> bool:
        """A costly model is not run again for every simulated test."""
        return self.is_straight or self._problem.forward.costly

    @cached_property
    def _predicted(self) -> Array:
        return _with_ones(self.z) @ self._line if self.is_on_a_line else self._simulated

    @cached_property
    def scales(self) -> Array:
        """Of each draw's noise, at each sample."""
        return self._scales(self._predicted, self.z)

    @cached_property
    def pool(self) -> Pool:
        mean = self.z.mean(axis=0)
        variances, axes = np.linalg.eigh((self.z - mean).T @ (self.z - mean) / len(self.z))
        sds = np.sqrt(np.maximum(variances, 1e-24))

        def respond(x: Array) -> Array:
            z = mean + (x * sds) @ axes.T
            predicted = _with_ones(z) @ self._line if self.is_on_a_line else self._run(z, self.step.level)
            return self._decorrelated(predicted)

        return Pool((self.z - mean) @ axes / sds, self._decorrelated(self._predicted), respond)


def _with_ones(z: Array) -> Array:
    return np.column_stack([np.ones(len(z)), z])


def typical_readings(evaluator: Evaluator[Problem], z: Array) -> dict[str, Array]:
    """Of a draw of middling size, by channel. They stand in for the measurement where the noise is a share of that."""
    found = {}
    for channel, part in zip(evaluator.problem.channels, histories(evaluator, z[:PROBES], 0), strict=True):
        ran = part[np.isfinite(part).all(axis=1)]
        if len(ran):
            found[channel.name] = typical_of(ran)
    return found
