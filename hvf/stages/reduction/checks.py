"""Automatic reduction: each large `matrices` class runs on a small basis, which full solves check and enrich.

It is checked at the prior's extremes before stage 1, at the best model after it, and in the posterior after stage 2.
A point that enriched the basis never vouches for it. Each class has its own basis, so no class disturbs another.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np

from hvf.arrays import Array
from hvf.inference.sample import resample
from hvf.likelihood.problem import ModelClass
from hvf.models.matrices.pencil import SMALL, ModeCounts, Unsolvable
from hvf.models.matrices.projection import beyond, exactly, project
from hvf.results.parts import BasisCheck, ReductionReport
from hvf.running.objective import Scorer
from hvf.stages.falsify import Screening
from hvf.stages.reduction.basis import TOLERANCE, ReducibleClass
from hvf.stages.reduction.points import Points
from hvf.stages.run import Failure, Job, Run, Work
from hvf.stages.weighing import Weighing
from hvf.stopping import ClassFailed

ROUNDS = 6
"""How often a basis may be enriched at each kind of point."""
PRIOR_DRAWS, TRAINING_DRAWS = 2000, 96
"""Draws among which the prior's extremes are sought, and draws that a basis is trimmed to fit."""
POINTS_PER_CHECK = ((3000, 16), (30_000, 6), (math.inf, 2))
"""Up to so many DOFs, so many points: each costs a full solve."""

_UNSOLVABLE = (
    "At the median of its priors, its matrices have no modes of vibration. Look for a factor of 0 or less, a mass or "
    "stiffness that is not positive semidefinite, or massless DOFs that nothing holds."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Check(Work):
    """The worst ``error`` of the last ``points`` checked, in units of the noise, and the basis from here on.

    That is the pool so far with ``added`` beside it, times ``trim``. ``anchors`` are points that it is trimmed to fit.
    """

    added: Array
    trim: Array
    anchors: Array
    counts: list[Any]
    points: int
    error: float
    full_solves: int


@dataclass(eq=False)
class _Basis:
    reducible: ReducibleClass
    pool: Array
    last: Check | None = None
    report: ReductionReport | None = None
    misses: dict[str, int] = field(default_factory=dict)


def _points_per_check(size: int) -> int:
    return next(points for most, points in POINTS_PER_CHECK if size <= most)


class Reduction:
    """The classes of a run as they are simulated just now. One in ``failures`` has no basis that can be trusted."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._classes = {each.name: each for each in run.study.classes}
        self._bases: dict[str, _Basis] = {}
        self.failures: dict[str, Failure] = {}
        for name, each in self._classes.items():
            model = each.model.reducible
            if model is None:
                continue
            reducible = ReducibleClass(each, model)
            if reducible.pencil.size > SMALL:
                self._bases[name] = _Basis(reducible, np.zeros((reducible.pencil.size, 0)))
                continue
            try:
                factors = reducible.factors(reducible.centre)[0, 0]
                self._classes[name] = reducible.on(exactly(reducible.pencil, factors, reducible.need, model.rigid))
            except Unsolvable:
                self.failures[name] = Failure(message=_UNSOLVABLE)
        self._check("prior", {name: self._prior_points(state.reducible) for name, state in self._bases.items()})

    @property
    def classes(self) -> tuple[ModelClass, ...]:
        return tuple(self._classes.values())

    @property
    def reports(self) -> dict[str, ReductionReport]:
        return {name: state.report for name, state in self._bases.items() if state.report}

    def holds_at_best(self, screenings: Mapping[str, Screening | Failure]) -> bool:
        """If not, some basis has changed, and stage 1 is out of date."""
        points = {}
        for name, state in self._bases.items():
            screening = screenings[name]
            if isinstance(screening, Screening):
                best = _best(state.reducible, screening)
                points[name] = best, [best]
        return self._check("best", points)

    def holds_in_posterior(self, weighings: Mapping[str, Weighing | Failure]) -> bool:
        """If not, some basis has changed, and stages 1 and 2 are out of date."""
        points = {}
        for name, state in self._bases.items():
            weighing = weighings.get(name)
            if isinstance(weighing, Weighing):
                reducible = state.reducible
                draws = reducible.given(weighing.values[resample(weighing.weights, TRAINING_DRAWS)])
                points[name] = draws, [reducible.farthest(draws, _points_per_check(reducible.pencil.size))]
        return self._check("posterior", points)

    def _prior_points(self, reducible: ReducibleClass) -> tuple[Points, list[Points]]:
        rng, each = self._run.random(reducible.model_class, "reduce"), _points_per_check(reducible.pencil.size)
        draws = reducible.drawn(rng.standard_normal((PRIOR_DRAWS, len(reducible.problem.prior))))
        far = reducible.farthest(draws, each * ROUNDS)
        return draws[:TRAINING_DRAWS] + far, [far[k : k + each] for k in range(0, len(far), each)]

    def _check(self, where: str, points: Mapping[str, tuple[Points, list[Points]]]) -> bool:
        """``points`` has, per class, points to trim the basis to, and rounds of points to check it at."""
        if not points:
            return True

        def work(model_class: ModelClass, evaluator: Scorer) -> Check:
            def solving() -> None:
                evaluator.on_simulated(1)
                evaluator.executor.check()

            return _refine(self._bases[model_class.name], *points[model_class.name], where != "prior", solving)

        states = {name: self._bases[name] for name in points}
        jobs = [
            Job(s.reducible.model_class, s.reducible.problem, (s.reducible.need, s.last, points[name]))
            for name, s in states.items()
        ]
        checks = self._run.per_class(f"full solves ({where})", Check, jobs, work)
        held = [self._adopt(name, where, check) for name, check in checks.items()]
        return all(held)

    def _adopt(self, name: str, where: str, check: Check | Failure) -> bool:
        state = self._bases[name]
        if isinstance(check, Failure):
            self.failures[name] = check
            return False
        reducible, held = state.reducible, check.error < TOLERANCE
        if state.last is None or not held:
            state.pool, state.last = np.hstack([state.pool, check.added]), check
            projection = project(reducible.pencil, state.pool @ check.trim, reducible.need, ModeCounts(*check.counts))
            self._classes[name] = reducible.on(projection)
        earlier = state.report
        state.report = ReductionReport(
            dofs=reducible.pencil.size,
            vectors=check.trim.shape[1],
            rigid_modes=ModeCounts(*check.counts).rigid,
            full_solves=(earlier.full_solves if earlier else 0) + check.full_solves,
            tolerance=TOLERANCE,
            checks=(earlier.checks if earlier else {}) | {where: BasisCheck(check.points, check.error)},
        )
        state.misses[where] = state.misses.get(where, 0) + (not held)
        if state.misses[where] >= ROUNDS:
            message = (
                f"Its reduced model still differs from full solves by {check.error:.2g} times the noise, after "
                f"{ROUNDS} enrichments. Check for a noise near rounding error, or factors that can be 0 or less."
            )
            self.failures[name] = Failure(message=message)
        return held


def _best(reducible: ReducibleClass, screening: Screening) -> Points:
    return reducible.given(np.array([[screening.best[name] for name in reducible.model_class.problem.prior.names]]))


def _refine(state: _Basis, training: Points, rounds: list[Points], strict: bool, solving: Callable[[], None]) -> Check:
    """Check round by round, and enrich where that fails, until one passes.

    Unless ``strict``, a point that has no full solution is passed over: a prior may well reach unstable sets.
    """
    reducible, pool, solves = state.reducible, state.pool, 0
    if state.last is None:
        try:
            pool, counts = reducible.first_pool()
        except Unsolvable:
            raise ClassFailed(_UNSOLVABLE) from None
        solving()
        _check_room(reducible, counts)
        anchors, solves = training, 1
        trim = reducible.trimmed(project(reducible.pencil, pool, reducible.need, counts), anchors)
    else:
        counts, trim = ModeCounts(*state.last.counts), state.last.trim
        anchors = replace(training, table=state.last.anchors) + training
    for points in rounds:
        lean = project(reducible.pencil, pool @ trim, reducible.need, counts)
        errors = np.full(len(points), np.inf if strict else 0.0)
        for k in range(len(points)):
            solves += 1
            with suppress(Unsolvable):
                found = reducible.compare(lean, points[[k]], counts, strict, solving)
                if strict:
                    _check_room(reducible, found.counts)
                errors[k] = found.error
                if found.error >= TOLERANCE / 2:
                    pool = np.hstack([pool, beyond(pool, found.vectors, reducible.metric(counts))])
                    counts = found.counts
        if errors.max() < TOLERANCE:
            pool, counts = pool[:, : len(trim)], lean.counts
            break
        anchors += points
        trim = reducible.trimmed(project(reducible.pencil, pool, reducible.need, counts), anchors)
    return Check(
        added=pool[:, state.pool.shape[1] :],
        trim=trim,
        anchors=anchors.table,
        counts=list(astuple(counts)),
        points=len(points),
        error=float(errors.max()),
        full_solves=solves,
    )


def _check_room(reducible: ReducibleClass, counts: ModeCounts) -> None:
    pencil, cutoff = reducible.pencil, reducible.need.cutoff
    if not cutoff or counts.slots < pencil.most_modes:
        return
    if reducible.need.harmonic:
        cause = f"It has {pencil.most_modes} or more modes under {cutoff:.3g} Hz, which is too many."
        raise ClassFailed(f"{cause} Lower the top of the `band`; for a time history, give `highest_frequency`.")
    fix = "Give `highest_frequency`, a few times the highest that matters in the record"
    if pencil.coupled:
        cause = f"It needs {pencil.most_modes} or more modes, too many to integrate."
        raise ClassFailed(f"{cause} {fix}, if that is under {cutoff:.3g} Hz. Or soften the stiffest contact or joint.")
    raise ClassFailed(f"It has {pencil.most_modes} or more modes under {cutoff:.3g} Hz, too many to integrate. {fix}.")
