"""A visit to a class: its peak, and a first estimate of its evidence. `Visitor` makes them, a wave at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from hvf.arrays import Array
from hvf.inference.priors import Z_RANGE
from hvf.likelihood.problem import ModelClass
from hvf.models.records import Interpolation
from hvf.running.objective import Scorer
from hvf.stages.interpolation import interpolated
from hvf.stages.reduction.checks import Reduction
from hvf.stages.run import Job, Run, Work
from hvf.stages.search import waves
from hvf.stages.search.switched import Switched
from hvf.stages.search.waves import FitOrder, Fitted, Likelihood, Weighable, Weighed, WeighOrder
from hvf.storage.fingerprint import lasting_fingerprint
from hvf.study.space import Point

R = TypeVar("R", bound=Work)
Place = Mapping[str, float]
"""Some parameters' ``z``, by name."""

DRAWN_STARTS, COSTLY_DRAWN_STARTS = 10, 0
"""Prior draws of a class's new parameters, beside their medians and the values most like leaving them out."""
SHARPENING = 100.0
"""Under this weight on the likelihood, the posterior's peak is the likeliest model."""
FIT_SHARE = 0.25
"""Of a class's budget, the most for one fit. It may be fitted again from another side, and weighed."""


@dataclass(frozen=True, eq=False)
class Visit:
    """``height`` is the log-likelihood less z²/2 at the ``peak``. It is −inf if no simulation of the class ran.

    ``stands`` is None while no model has passed stage 1, but the likeliest has not been tried. One that was weighed
    by so many ``draws`` has ``values``: equally likely points of its posterior.
    """

    peak: Place = field(default_factory=dict)
    height: float = -np.inf
    curvature: Array = field(default_factory=lambda: np.zeros((0, 0)))
    log_evidence: float = -np.inf
    stands: bool | None = False
    hindered: bool = False
    draws: int = 0
    values: Mapping[str, Array] = field(default_factory=dict)

    @property
    def log_likelihood(self) -> float:
        return self.height + 0.5 * sum(z * z for z in self.peak.values())


@dataclass(frozen=True, eq=False)
class Request:
    """To fit a class from near these ``places``. It would matter at the log evidence ``goal``."""

    point: Point
    places: Sequence[Place]
    goal: float = -np.inf


@dataclass(frozen=True, eq=False)
class _Shared:
    """The fullest of the classes that one compiled model serves."""

    model_class: ModelClass
    problem: Switched


class Visitor:
    """``evaluations`` counts the simulations that its visits needed, and ``effort`` the steps and samples of one."""

    def __init__(self, run: Run, likelihood: Likelihood, interpolation: Interpolation | None) -> None:
        self.run, self.likelihood, self.interpolation = run, likelihood, interpolation
        forwards = [each.problem.forward for each in run.study.classes]
        self.costly = any(each.costly for each in forwards)
        self.budget = run.study.settings.budget or np.inf
        self.effort = max(each.steps(likelihood.level) + each.width for each in forwards)
        self.evaluations = 0
        self._shared: dict[Point, _Shared | None] = {}

    def fit(self, requests: Sequence[Request]) -> dict[Point, Visit]:
        return self._fit(requests, self.likelihood, waves.REACH)

    def stand(self, visits: Mapping[Point, Visit]) -> dict[Point, bool]:
        """Whether each class's likeliest model passes stage 1."""
        sharp = Likelihood(self.likelihood.level, np.full(len(self.likelihood.weights), SHARPENING))
        found = self._fit([Request(point, [visit.peak]) for point, visit in visits.items()], sharp, Z_RANGE)
        return {point: bool(visit.stands) for point, visit in found.items()}

    def weigh(self, visits: Mapping[Point, Visit]) -> dict[Point, Visit]:
        """Each by its ``draws``."""
        groups = self._grouped(visits)

        def order(problem: Switched, points: list[Point]) -> WeighOrder:
            return WeighOrder(self.likelihood, [_weighable(problem, point, visits[point]) for point in points])

        results = self._waves(Weighed, groups, order, waves.weigh)
        found = dict(visits)
        for shared, weighed in results.items():
            for point, log_evidence, z in zip(groups[shared], weighed.log_evidence, weighed.z, strict=True):
                if np.isfinite(log_evidence):
                    columns = np.flatnonzero(shared.problem.free(point.included))
                    values = shared.problem.values(shared.problem.embedded(z, columns))
                    own = {name: values[name] for name in point.included if name in values}
                    found[point] = replace(visits[point], log_evidence=float(log_evidence), values=own)
        return found

    def _fit(self, requests: Sequence[Request], likelihood: Likelihood, reach: float) -> dict[Point, Visit]:
        asked = {request.point: request for request in requests}
        groups, criterion = self._grouped(asked), self.run.study.settings.criteria[0]

        def order(problem: Switched, points: list[Point]) -> FitOrder:
            rng = self._random(points)
            starts = [self._starts(problem, asked[point], rng) for point in points]
            goals = np.array([asked[point].goal for point in points])
            return FitOrder(likelihood, criterion, starts, goals, FIT_SHARE * self.budget, reach)

        found = dict.fromkeys(asked, Visit())
        for shared, fitted in self._waves(Fitted, groups, order, waves.fit).items():
            found |= {point: _visit(shared.problem, point, fitted, k) for k, point in enumerate(groups[shared])}
        return found

    def _starts(self, problem: Switched, request: Request, rng: np.random.Generator) -> Array:
        free, rows = problem.free(request.point.included), []
        for place in request.places:
            known = np.array([place.get(name, np.nan) for name in problem.prior.names])
            guesses = problem.nearest[None]
            if np.isnan(known[free]).any():
                drawn = rng.standard_normal((COSTLY_DRAWN_STARTS if self.costly else DRAWN_STARTS, len(known)))
                guesses = np.vstack([guesses, np.zeros(len(known)), drawn])
            rows.append(np.where(np.isnan(known), guesses, known))
        return np.where(free, np.vstack(rows), np.nan)

    def _random(self, points: Sequence[Point]) -> np.random.Generator:
        """A wave's own stream, which no other wave or number of jobs can disturb."""
        return np.random.default_rng([self.run.study.settings.seed, int(lasting_fingerprint(repr(points)), 16)])

    def _waves(
        self,
        kind: type[R],
        groups: Mapping[_Shared, list[Point]],
        order: Callable[[Switched, list[Point]], Any],
        work: Callable[[Scorer, Any, np.random.Generator], R],
    ) -> dict[_Shared, R]:
        """A wave that failed as a whole is left out."""
        by_name = {shared.model_class.name: shared for shared in groups}
        orders = {name: order(shared.problem, groups[shared]) for name, shared in by_name.items()}
        jobs = [Job(each.model_class, each.problem, (kind.__name__, orders[name])) for name, each in by_name.items()]

        def one(model_class: ModelClass, evaluator: Scorer) -> R:
            rng = self._random(groups[by_name[model_class.name]]).spawn(1)[0]
            return work(evaluator, orders[model_class.name], rng)

        results = self.run.per_class("search", kind, jobs, one, announced=False) if jobs else {}
        self.evaluations += sum(result.evaluations for result in results.values())
        return {by_name[name]: result for name, result in results.items() if isinstance(result, kind)}

    def _grouped(self, points: Iterable[Point]) -> dict[_Shared, list[Point]]:
        groups: dict[_Shared, list[Point]] = {}
        for point in points:
            shared = self._shared_by(point)
            if shared:
                groups.setdefault(shared, []).append(point)
        return groups

    def _shared_by(self, point: Point) -> _Shared | None:
        """None if a large model has no basis that can be trusted."""
        family = self.run.study.space.family(point.options)
        switched = [each.name for each in family.optional if each.fixed is not None]
        fullest = family.point([*point.included, *switched])
        if fullest not in self._shared:
            study = self.run.study.at([fullest])
            study = interpolated(study, self.interpolation) if self.interpolation else study
            reduction = Reduction(replace(self.run, study=study))
            model_class = reduction.classes[0]
            shared = _Shared(model_class, Switched.of(model_class.problem, family))
            self._shared[fullest] = None if reduction.failures else shared
        return self._shared[fullest]


def _visit(problem: Switched, point: Point, fitted: Fitted, row: int) -> Visit:
    names = [name for name, free in zip(problem.prior.names, problem.free(point.included), strict=True) if free]
    if not np.isfinite(fitted.log_evidence[row]):
        return Visit()
    return Visit(
        peak=dict(zip(names, fitted.z[row].tolist(), strict=False)),
        height=float(fitted.value[row]),
        curvature=fitted.curvature[row, : len(names), : len(names)].copy(),
        log_evidence=float(fitted.log_evidence[row]),
        stands=True if fitted.passes[row] else None,
        hindered=bool(fitted.hindered[row]),
    )


def _weighable(problem: Switched, point: Point, visit: Visit) -> Weighable:
    columns = np.flatnonzero(problem.free(point.included))
    return Weighable(columns, np.array(list(visit.peak.values())), visit.curvature, visit.draws)
