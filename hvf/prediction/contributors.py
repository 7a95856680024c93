"""The classes that take part in a prediction, each with what the stages found of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hvf.arrays import Array
from hvf.errors import Fault, InputError
from hvf.inference.priors import Prior
from hvf.inference.sample import effective_size
from hvf.likelihood.problem import Experiment, ModelClass
from hvf.prediction.request import refusal
from hvf.prediction.response import equally_likely
from hvf.prediction.step import step_length
from hvf.results.parts import ChannelFit
from hvf.stages.findings import Findings
from hvf.stages.interpolation import interpolated
from hvf.stages.postcheck import Verdict
from hvf.stages.run import Failure, Run
from hvf.stages.select import select
from hvf.stages.weighing import Weighing


@dataclass(frozen=True, eq=False)
class Contributor:
    """``weight`` is its share of the average. ``fits`` has its best model's fit to every channel, held out or not."""

    model_class: ModelClass
    posterior: Weighing
    weight: float
    fits: Sequence[ChannelFit]

    @property
    def name(self) -> str:
        return self.model_class.name

    @property
    def fitted_step(self) -> float:
        """The time step of its fit, which no new record's may exceed."""
        return step_length(self.model_class.problem.forward, self.posterior.level)

    def draw(self, experiment: Experiment, count: int, rng: np.random.Generator) -> dict[str, Array]:
        """Equally likely parameter sets for a record, in random order."""
        rows = equally_likely(self.posterior.values, self.posterior.weights, count)[rng.permutation(count)]
        values = dict(zip(self.posterior.best, rows.T, strict=True))
        for prior in (self.model_class.problem.prior, experiment.prior):
            values = with_fresh(values, prior, count, rng)
        return values

    def independent(self, count: int) -> float:
        """How many independent draws so many are worth."""
        return min(count, effective_size(self.posterior.weights)) if self.posterior.z.size else count


def with_fresh(values: dict[str, Array], prior: Prior, count: int, rng: np.random.Generator) -> dict[str, Array]:
    """Parameters that no fitted record has informed, such as a new record's own, come from their priors."""
    return prior.transform(rng.standard_normal((count, len(prior))), values) | values


def contributors(
    run: Run, findings: Findings, names: Sequence[str], shares: Mapping[str, float] | None = None
) -> list[Contributor]:
    """The classes named, the most probable first. ``run`` has the outputs to predict.

    They are weighted by their evidence, unless ``shares`` are given.
    """
    fitted = {each.name: each.model for each in findings.study.classes}
    study = interpolated(run.study, findings.interpolation) if findings.interpolation else run.study
    classes = [each for each in study.classes if each.name in names]
    weighings = _weighings(run, findings, names)
    posteriors = [_posterior(run, each, weighings.get(each.name)) for each in classes]
    log_odds = np.log([each.weight for each in classes]) + [posterior.log_evidence for posterior in posteriors]
    odds = np.array([shares[each.name] for each in classes]) if shares else np.exp(log_odds - log_odds.max())
    found = []
    for each, posterior, weight in zip(classes, posteriors, odds / odds.sum(), strict=True):
        reduced = replace(each, model=each.model.reduced_like(fitted[each.name]))
        found.append(
            Contributor(reduced, posterior, float(weight), all_fits(posterior, findings.verdicts.get(each.name)))
        )
    return sorted(found, key=lambda contributor: (-contributor.weight, contributor.name))


def _weighings(run: Run, findings: Findings, names: Sequence[str]) -> Mapping[str, Weighing | Failure]:
    """A falsified class has no posterior until it is named."""
    assert findings.selection is not None
    known = findings.selection.weighings
    lacking = tuple(each for each in findings.study.classes if each.name in names and each.name not in known)
    if not lacking:
        return known
    study = replace(findings.study, classes=lacking, settings=replace(findings.study.settings, select_all=True))
    return {**known, **select(replace(run, study=study), findings.screenings, findings.factors).weighings}


def _posterior(run: Run, model_class: ModelClass, weighing: Weighing | Failure | None) -> Weighing:
    if not isinstance(weighing, Weighing):
        cause = f"Class '{model_class.name}' could not be simulated, so it has no posterior."
        raise refusal("--class", f"{cause} Name another.")
    if not model_class.model.runs_new_sets:
        cause = f"Class '{model_class.name}' is a table of results, which hvf cannot run on anything new."
        fix = "Take its weighted parameter sets from postcheck.npz, and run those in the solver."
        raise InputError(Fault(f"{cause} {fix}", str(run.study.path)))
    return weighing


def all_fits(posterior: Weighing, verdict: Verdict | Failure | None) -> list[ChannelFit]:
    """Of the fitted channels, and of the held-out ones if stage 3 came to them."""
    holdouts = verdict.holdouts.values() if isinstance(verdict, Verdict) else ()
    return [*posterior.fit, *(fit for held_out in holdouts for fit in held_out.fit)]
