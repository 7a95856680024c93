"""What is believed before a test: each class's probability, and its posterior or else its prior."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from hvf.arrays import Array
from hvf.errors import InputError
from hvf.inference.priors import Prior
from hvf.inference.sample import resample
from hvf.likelihood.channel import Channel
from hvf.likelihood.problem import Experiment, ModelClass, Problem
from hvf.prediction.contributors import Contributor, all_fits
from hvf.results.result import Status, StudyResult
from hvf.stages.findings import Findings
from hvf.stages.weighing import Weighing
from hvf.study import Study

MOST_CLASSES = 30
LEAST_PROBABILITY = 0.002
"""A class with less could not change a figure of the plan."""


@dataclass(frozen=True, eq=False)
class Belief:
    """``fitted`` has what the stages found of the class. Without that, it has only its prior."""

    model_class: ModelClass
    probability: float
    prior: Prior
    fitted: Contributor | None = None

    @property
    def name(self) -> str:
        return self.model_class.name

    def draw(self, count: int, more: int, rng: np.random.Generator) -> Array:
        """Equally likely ``z``, with ``more`` axes for the test's own parameters."""
        z = rng.standard_normal((count, len(self.prior) + more))
        if self.fitted:
            posterior = self.fitted.posterior
            z[:, : len(self.prior)] = posterior.z[rng.permutation(resample(posterior.weights, count))]
        return z


@dataclass(frozen=True)
class Tempering:
    """A fitted channel's correlation ``factor``, and the ``spacing`` of its samples if that means anything."""

    factor: float
    spacing: float | None

    def carried_to(self, spacing: float | None) -> float:
        """Errors that last as long take in more samples of a finer record."""
        if self.factor == 1 or not (spacing and self.spacing):
            return self.factor
        return max(self.factor * self.spacing / spacing, 1.0)


@dataclass(frozen=True, eq=False)
class Beliefs:
    """``tempering`` has that of the fitted channels, by their kind and name."""

    classes: list[Belief]
    tempering: Mapping[tuple[str, str], list[Tempering]] = field(default_factory=dict)

    def factor(self, experiment: Experiment, channel: Channel) -> float:
        """The largest that the same output had, or else that any of its kind had."""
        if channel.noise.correlation is not None or channel.noise.covariance is not None:
            return 1.0
        alike = [each for (kind, _), found in self.tempering.items() if kind == channel.kind for each in found]
        known = self.tempering.get((channel.kind, channel.name), alike)
        return max((each.carried_to(_spacing(experiment, channel)) for each in known), default=1.0)


def _spacing(experiment: Experiment, channel: Channel) -> float | None:
    is_timed = experiment.history is not None and experiment.history.timed
    return float(np.ptp(channel.axis)) / (len(channel) - 1) if is_timed and len(channel) > 1 else None


def from_priors(study: Study) -> Beliefs:
    if study.searched or len(study.classes) > MOST_CLASSES:
        cause = f"From the priors, a plan can compare {MOST_CLASSES} classes, and this study has more."
        raise InputError(study.root["data"].fault(f"{cause} Offer fewer."))
    total = sum(each.weight for each in study.classes)
    return Beliefs([Belief(each, each.weight / total, each.problem.prior) for each in study.classes])


def from_posteriors(findings: Findings, result: StudyResult) -> Beliefs:
    """The probable classes that stage 3 has not rejected, scaled to hold all the probability."""
    selection = findings.selection
    assert selection is not None and result.validated
    chances = {name: result.classes[name].probability or 0.0 for name in result.ranked}
    standing = result.with_status(Status.VALIDATED, Status.OUTRANKED)
    least = LEAST_PROBABILITY * chances[result.validated[0]]
    names = [name for name in standing if chances[name] >= least][:MOST_CLASSES]
    total = sum(chances[name] for name in names)
    classes = {each.name: each for each in findings.study.classes}
    beliefs = []
    for name in names:
        posterior, probability = selection.weighings[name], chances[name] / total
        assert isinstance(posterior, Weighing)
        fitted = Contributor(classes[name], posterior, probability, all_fits(posterior, findings.verdicts.get(name)))
        beliefs.append(Belief(classes[name], probability, selection.problems[name].prior, fitted))
    return Beliefs(beliefs, _tempering(selection.problems[names[0]], findings.factors))


def _tempering(problem: Problem, factors: Array) -> dict[tuple[str, str], list[Tempering]]:
    channels = [(experiment, channel) for experiment in problem.experiments for channel in experiment.channels]
    found: dict[tuple[str, str], list[Tempering]] = {}
    for (experiment, channel), factor in zip(channels, factors.tolist(), strict=True):
        found.setdefault((channel.kind, channel.name), []).append(Tempering(factor, _spacing(experiment, channel)))
    return found
