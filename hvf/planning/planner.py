"""One candidate's ways of being run: each amplitude, each further sensor, and the best set of those."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from hvf.arrays import Array
from hvf.likelihood.problem import Experiment
from hvf.models.records import Interpolation
from hvf.planning.beliefs import Belief, Beliefs
from hvf.planning.document import CandidateScore, Score
from hvf.planning.outlook import Outlook, PosedTest, typical_readings
from hvf.planning.risk import Risk, risk
from hvf.planning.scoring import score
from hvf.prediction.document import Caution
from hvf.prediction.request import Limit, experiments_of
from hvf.stages.run import Run
from hvf.study.candidates import Setup

EFFORT, TESTS = 2_000_000, (300, 8000)
"""Steps and samples of all the simulated tests of a setup, and the fewest and most of those."""
POOL_NUMBERS, POOL_DRAWS = 1 << 22, (300, 4000)
"""Samples in all of a class's draws, and the fewest and most of those."""


@dataclass(frozen=True, eq=False)
class Planner:
    """Every setup sees the same draws and the same random numbers, so that chance does little to their order."""

    run: Run
    beliefs: Beliefs
    name: str
    limits: Sequence[Limit]
    interpolation: Interpolation | None
    cautions: list[Caution] = field(default_factory=list)
    _scores: dict[Setup, Score] = field(default_factory=dict)
    _risks: dict[float, Risk] = field(default_factory=dict)
    _typicals: dict[float, dict[str, Array]] = field(default_factory=dict)

    def best(self) -> CandidateScore:
        candidate = self.run.study.space.candidates[self.name]
        offered = tuple(candidate.could_add)
        at_first = () if candidate.sensors else offered
        amplitudes = [self._score(Setup(factor, at_first)) for factor in candidate.amplitudes]
        amplitude = _best(amplitudes).amplitude if amplitudes else 1.0
        alone = [self._score(Setup(amplitude, (name,))) for name in offered]
        chosen: tuple[str, ...] = ()
        for _ in range(candidate.add):  # the best to add to those so far
            larger = [Setup(amplitude, (*chosen, name)) for name in offered if name not in chosen]
            chosen = tuple(_best([self._score(setup) for setup in larger]).added)
        found = self._score(Setup(amplitude, chosen))
        warning = self._risks[amplitude].extrapolation if amplitude in self._risks else None
        if warning:
            self.cautions.append(Caution("extrapolation", self.beliefs.classes[0].name, warning, self.name))
        alone.sort(key=lambda each: each.merit, reverse=True)
        return CandidateScore(**structs.asdict(found), amplitudes=amplitudes, sensors=alone)

    def _score(self, setup: Setup) -> Score:
        if setup not in self._scores:
            self._scores[setup] = self._simulate(setup)
        return self._scores[setup]

    @property
    def _chances(self) -> Array:
        return np.array([each.probability for each in self.beliefs.classes])

    def _simulate(self, setup: Setup) -> Score:
        classes = self.beliefs.classes
        posed = self._posed(classes, setup, self._typical(setup.amplitude))
        has_limits = bool(self.limits) and posed[0].experiment.history is not None
        chance_of_passing = self._risk(posed, setup.amplitude).probability if has_limits else None
        with ExitStack() as stack:
            outlooks = []
            for belief, test in zip(classes, posed, strict=True):
                evaluator = stack.enter_context(self.run.evaluator(f"plan {belief.name}", test.problem))
                factors = [self.beliefs.factor(test.experiment, channel) for channel in test.problem.channels]
                outlooks.append(Outlook(belief.name, evaluator, test.z, factors))
            effort = max(test.problem.forward.coarsest_steps + test.problem.width for test in posed)
            tests = int(np.clip(EFFORT // (effort * len(classes)), *TESTS))
            found = score(outlooks, self._chances, tests, setup, self.run.random(classes[0].model_class, "plan tests"))
            for outlook in outlooks:
                self._check(outlook)
        return structs.replace(found, risk=chance_of_passing)

    def _risk(self, posed: Sequence[PosedTest], amplitude: float) -> Risk:
        """It is the same whichever sensors are added. The most probable class says how far the test goes."""
        if amplitude not in self._risks:
            pairs = zip(self.beliefs.classes, posed, strict=True)
            risks = [risk(self.run, belief, test, self.limits, amplitude) for belief, test in pairs]
            probability = float(self._chances @ [each.probability for each in risks])
            self._risks[amplitude] = Risk(min(probability, 1.0), risks[0].extrapolation)
        return self._risks[amplitude]

    def _typical(self, amplitude: float) -> dict[str, Array]:
        if amplitude not in self._typicals:
            everything = Setup(amplitude, tuple(self.run.study.space.candidates[self.name].could_add))
            leader = self.beliefs.classes[0]
            (test,) = self._posed([leader], everything, {})
            with self.run.evaluator(f"plan {leader.name}", test.problem) as evaluator:
                self._typicals[amplitude] = typical_readings(evaluator, test.z)
        return self._typicals[amplitude]

    def _posed(self, classes: Sequence[Belief], setup: Setup, typical: Mapping[str, Array]) -> list[PosedTest]:
        study, found = self.run.study, []
        with study.space.checked():
            space = study.space.as_if_run(self.name, setup, typical)
            for belief in classes:
                point = space.find(belief.name)
                assert point is not None
                built = space.build(point)
                experiment = self._interpolated(experiments_of(built)[self.name])
                model = built.model.reduced_like(belief.model_class.model)
                experiment = replace(experiment, simulator=model.bind(experiment.record, experiment.bindings))
                samples = sum(map(len, experiment.channels))
                count = int(np.clip(POOL_NUMBERS // samples, *POOL_DRAWS))
                found.append(PosedTest.of(belief, experiment, count, self.run.random(belief.model_class, "plan")))
        return found

    def _interpolated(self, experiment: Experiment) -> Experiment:
        chosen = self.interpolation
        return experiment.with_assumed(lambda signal: replace(signal, interpolation=chosen)) if chosen else experiment

    def _check(self, outlook: Outlook) -> None:
        if outlook.is_on_a_line and not outlook.is_straight:
            message = (
                f"Each run of its solver is costly, so its response to '{self.name}' was taken as linear in the "
                "parameters. It is not, so these figures are rough."
            )
            self.cautions.append(Caution("plan_linearised", outlook.name, message, self.name))
        if not outlook.step.converged:
            message = (
                f"Even at the finest time step, a finer one moves its response to '{self.name}' by more than the noise "
                "would hide. So that test may tell less than these figures say."
            )
            self.cautions.append(Caution("step_not_converged", outlook.name, message, self.name))


def _best(scores: Sequence[Score]) -> Score:
    """If none is safe, the best of the mildest."""
    mildest = min(each.amplitude for each in scores)
    return max((each for each in scores if each.is_safe or each.amplitude == mildest), key=lambda each: each.merit)
