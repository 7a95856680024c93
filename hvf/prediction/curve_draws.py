"""The classes' draws on a record of FRFs, spectra or modes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hvf.arrays import Array
from hvf.likelihood.problem import ModelClass
from hvf.models.records import DAMPING, ModesRecord
from hvf.prediction.contributors import Contributor
from hvf.prediction.curves import HERTZ, Curve, Vibration, vibration
from hvf.prediction.document import Caution
from hvf.prediction.draws import RecordDraws
from hvf.prediction.ensemble import Ensemble, Paths
from hvf.prediction.model_error import Allowance, ModelError, allowance
from hvf.prediction.no_answer import NoPrediction
from hvf.prediction.output import OutputDraws, Version
from hvf.prediction.request import Request, check_limit, experiments_of, outputs_for
from hvf.prediction.response import as_rows, batch_of, batches, histories, thinned
from hvf.prediction.step import PROBES
from hvf.running.evaluator import Evaluator
from hvf.stages.run import Run

KEPT_NUMBERS = 1 << 24
"""Draws times curves times lines that one class may hold. A finer record has bands at fewer lines."""
LEAST_KEPT = 400
MOST_LINES = 50_000
"""In one simulation, once the intervals between a record's lines are cut."""
SUFFIXES = (".phase", ".rms")
"""Of the curves that come with an output."""


@dataclass(eq=False)
class _Gathered:
    """One class's draws of one curve, with the model's error and without."""

    allowed: Allowance
    erring: list[Paths] = field(default_factory=list)
    exact: list[Paths] = field(default_factory=list)
    hides_peak: bool = False

    def add(self, curve: Curve, scores: Array, kept: Array) -> None:
        self.erring.append(Paths.of(curve.with_errors(self.allowed.error.share * scores), kept))
        self.exact.append(Paths.of(curve.values, kept))
        self.hides_peak = self.hides_peak or curve.hides_peak


class CurveDraws:
    """Gathers them class by class. Each interval between the record's ``lines`` is simulated in so many ``parts``."""

    def __init__(self, run: Run, classes: Sequence[ModelClass], record: str, request: Request) -> None:
        self.run, self.request, self.draws = run, request, RecordDraws(record, [])
        self.reference: list[Array] = []
        self.probed: dict[str, Curve] = {}
        self.parts, self.lines = 1, 0
        self.outputs: list[str] = []
        if not isinstance(experiments_of(classes[0])[record].record, ModesRecord):
            limits = tuple(replace(limit, output=_stem(limit.output)) for limit in request.limits)
            of_model = replace(request, outputs=tuple(map(_stem, request.outputs)), limits=limits)
            self.outputs = outputs_for(classes, record, of_model)

    def add(self, contributor: Contributor, count: int) -> None:
        draws, model_class = self.draws, contributor.model_class
        experiment = experiments_of(model_class)[draws.record]
        rng = self.run.random(model_class, f"predict {draws.record}")
        values = contributor.draw(experiment, count, rng)
        sets = as_rows(values, count)
        problem = vibration(tuple(values), model_class.model, experiment.record, experiment.bindings, self.outputs)
        scores = rng.standard_normal(count)
        with self.run.evaluator(f"predict {contributor.name}", problem) as evaluator:
            if not self.reference:
                self._plan(evaluator, sets[:PROBES], contributor, count)
            finer = evaluator.of(problem.subdivided(self.parts))
            gathered = {name: _Gathered(self._allowance(contributor, curve)) for name, curve in self.probed.items()}
            for rows in batches(finer.problem, count):
                for name, curve in finer.problem.curves(batch_of(finer, sets[rows], 0), self.reference).items():
                    gathered[name].add(curve, scores[rows], draws.kept[name] * self._stride(curve))
        draws.classes[contributor.name] = {name: self._output(contributor, name, gathered[name]) for name in gathered}

    def _plan(self, evaluator: Evaluator[Vibration], probes: Array, contributor: Contributor, count: int) -> None:
        """The first class settles the lines, which are cut until they show its peaks, and then once more."""
        draws = self.draws
        while self._probe(evaluator, probes, contributor) and self.parts * self.lines <= MOST_LINES // 4:
            self.parts *= 2
        if self.parts > 1:
            self.parts *= 2
            self._probe(evaluator, probes, contributor)
        most = max(KEPT_NUMBERS // (count * len(self.probed)), LEAST_KEPT)
        for name, curve in self.probed.items():
            stride = self._stride(curve)
            draws.kept[name] = thinned([np.nanmedian(curve.values[:, ::stride], axis=0)], most)
            draws.times[name] = curve.axis[::stride][draws.kept[name]]
            draws.along[name] = curve.along
            draws.units[name] = evaluator.problem.unit(contributor.model_class, name)

    def _probe(self, evaluator: Evaluator[Vibration], probes: Array, contributor: Contributor) -> bool:
        """Returns whether a peak is hidden between the lines."""
        finer = evaluator.of(evaluator.problem.subdivided(self.parts))
        signals = histories(finer, probes, 0)
        ran = np.flatnonzero(np.isfinite(signals[0][:, 0]))
        if not ran.size:
            raise NoPrediction(_all_failed(contributor.name, self.draws.record))
        self.reference = [signal[ran[0]] for signal in signals]
        self.probed = finer.problem.curves(signals, self.reference)
        self.lines = self.lines or max(len(curve.axis) for curve in self.probed.values())
        return any(curve.hides_peak for curve in self.probed.values())

    def _stride(self, curve: Curve) -> int:
        return self.parts if curve.along == HERTZ else 1

    def _allowance(self, contributor: Contributor, curve: Curve) -> Allowance:
        share = allowance(contributor, self.draws.record, curve.errs_like).error.share
        return Allowance(ModelError(share if curve.power else 0.0), 1.0)

    def _output(self, contributor: Contributor, name: str, gathered: _Gathered) -> OutputDraws:
        erring, exact = Paths.joined(gathered.erring), Paths.joined(gathered.exact)
        count, failed = len(exact.samples), int(np.isnan(exact.samples[:, 0]).sum())
        if failed == count:
            raise NoPrediction(_all_failed(contributor.name, self.draws.record))
        if failed:
            message = f"On record '{self.draws.record}', {failed:,} of {count:,} draws are unstable, and are left out."
            self.draws.cautions.append(Caution("simulations_failed", contributor.name, message, self.draws.record))
        versions = {Version.RESPONSE: erring, Version.WITHOUT_MODEL_ERROR: exact}
        weight, size = contributor.weight, contributor.independent(count)
        ensembles = {version: Ensemble.of(paths, weight, size) for version, paths in versions.items()}
        no_peak = None
        if gathered.hides_peak:
            cause = f"On record '{self.draws.record}', '{name}' has a peak too sharp for its lines to show."
            no_peak = f"{cause} So none is given: predict a narrower band."
            self.draws.cautions.append(Caution("peak_between_samples", contributor.name, no_peak, self.draws.record))
        return OutputDraws(ensembles, gathered.allowed, None, no_peak, self.probed[name].has_peak)

    def finished(self) -> RecordDraws:
        """Damping ratios are left out unless every class gives them."""
        draws = self.draws
        draws.outputs = list(draws.kept)
        of_modes = not self.outputs
        if of_modes:
            ratios = [own[DAMPING].versions[Version.RESPONSE].peaks for own in draws.classes.values()]
            if not all(np.nanmax(each) for each in ratios):
                draws.outputs.remove(DAMPING)
        for limit in self.request.limits:
            check_limit(limit, draws.units.get(limit.output))
        return draws


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(SUFFIXES) else name


def _all_failed(class_name: str, record: str) -> str:
    cause = f"No draw of class '{class_name}' could be simulated on record '{record}'."
    return f"{cause} It may be unstable there, or have fewer modes than were asked for."
