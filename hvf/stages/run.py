"""What the stages of one run share: the study, the cores, the cache, and who is told of progress."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypedDict, TypeVar

import numpy as np

from hvf.likelihood.problem import ModelClass, Problem
from hvf.models.batched import Batched
from hvf.results.parts import FailedSet, Notice, Reason
from hvf.running.calls import Health, Overdue
from hvf.running.evaluator import Evaluator, Tally
from hvf.running.execute import Executor
from hvf.running.objective import Scorer
from hvf.stages.memory import Memory
from hvf.stages.workload import Workload
from hvf.stopping import ClassFailed
from hvf.storage.fingerprint import fingerprint
from hvf.storage.quota import Dropped
from hvf.storage.store import Cache
from hvf.study import Study

R = TypeVar("R", bound="Work")
P = TypeVar("P", bound=Batched)

CROWD = 256
"""A class's draws and posterior take up to 2 MB."""


class Progress:
    """Hears what a run is doing, from any thread. This one keeps silent."""

    def stage(self, name: str, classes: int, expected: int, later: int) -> None:
        """A stage starts. It should take ``expected`` simulations in all, and the next stage ``later`` per class."""

    def revised(self, left: int) -> None:
        """The stage now expects so many more simulations."""

    def searching(self, most: int) -> None:
        """A leg of a search starts. The whole may visit so many classes."""

    def visited(self, count: int) -> None:
        """The search has visited so many classes in all."""

    def searched(self) -> None: ...

    def waiting(self, folder: Path) -> None:
        """Another run holds the result folder."""

    def simulated(self, count: int) -> None: ...

    def called(self, count: int, seconds: float | None, width: int) -> None:
        """A solver took ``seconds`` for ``count`` sets, or None if they were saved. ``width`` calls run at once."""

    def overdue(self, name: str, call: Overdue) -> None:
        """A solver's call is taking far longer than the others."""

    def dropped(self, dropped: Dropped) -> None:
        """The cache was over its limit."""

    def cache_full(self, limit: int) -> None:
        """This stage alone has filled the cache, so calls that are quick to repeat are no longer saved."""

    def failed(self, name: str, message: str) -> None:
        """A class could not be simulated. The others go on."""

    def finished(self, name: str, reused: bool) -> None: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Work:
    """What every stage's result for one class has. ``failures`` has the first few failed simulations.

    One with ``lost`` simulations is never cached, since another try may well finish them.
    """

    evaluations: int = 0
    warnings: list[Notice] = field(default_factory=list)
    failures: list[FailedSet] = field(default_factory=list)
    lost: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Failure(Work):
    message: str
    failed_fraction: float | None = None
    reason: Reason = Reason.SIMULATION_FAILED


@dataclass(frozen=True, eq=False)
class Job:
    """A stage's work on one class. ``depends_on`` has all but the ``problem`` that its result depends on."""

    model_class: ModelClass
    problem: Problem
    depends_on: object

    @property
    def name(self) -> str:
        return self.model_class.name


class Tallied(TypedDict):
    """The fields of `Work` that the evaluator knows."""

    evaluations: int
    failures: list[FailedSet]
    lost: int


def tallied(evaluator: Scorer) -> Tallied:
    tally = evaluator.tally
    return {"evaluations": tally.evaluations, "failures": tally.failures, "lost": len(tally.lost)}


@dataclass(frozen=True)
class _Watched:
    """One class's ``tally``, and those who hear of its simulations."""

    tally: Tally
    workload: Workload
    progress: Progress

    def simulated(self, count: int) -> None:
        self.tally.done += count
        self.progress.simulated(count)
        self.workload.count()


@dataclass(frozen=True, eq=False)
class Run:
    study: Study
    executor: Executor
    cache: Cache | None = None
    progress: Progress = field(default_factory=Progress)
    _memories: dict[Cache | None, Memory] = field(default_factory=dict, repr=False)

    @property
    def is_crowded(self) -> bool:
        """Whether the classes are so many that each may keep only a little. A refit needs all its draws."""
        return len(self.study.classes) > CROWD and not self.study.settings.refit

    def random(self, model_class: ModelClass, purpose: str) -> np.random.Generator:
        """Each class and purpose has a stream of its own, so no other class or setting can disturb it."""
        name = hashlib.sha256(f"{purpose}|{model_class.name}".encode(errors="surrogatepass")).digest()
        return np.random.default_rng([self.study.settings.seed, int.from_bytes(name)])

    def per_class(
        self,
        stage: str,
        kind: type[R],
        jobs: Sequence[Job],
        work: Callable[[ModelClass, Scorer], R | Failure],
        usual: Callable[[Problem], int] = lambda problem: 0,
        later: int = 0,
        announced: bool = True,
    ) -> dict[str, R | Failure]:
        """``work`` for each job, unless the cache has its result.

        A stage that gives no ``usual`` simulations for a class gets no forecast. One that is not ``announced`` is a
        small part of something that tells of its own progress.
        """
        healths = {job.name: Health() for job in jobs}
        leaders = _leaders(jobs)
        expected = {job.name: usual(job.problem) for job in jobs}
        listener = self.progress if announced else Progress()
        workload = Workload(expected, listener.revised)

        def one(job: Job) -> R | Failure:
            name = job.name
            try:
                if leaders[name] != name:
                    healths[leaders[name]].settled.wait()
                    healths[name].suspect = healths[leaders[name]].broken
                tally = Tally(health=healths[name])
                workload.start(name, tally)
                result = self._work(stage, kind, job, work, _Watched(tally, workload, self.progress), listener)
                workload.end(name, result.evaluations)
                return result
            finally:
                healths[name].settled.set()

        listener.stage(stage, len(jobs), sum(expected.values()), later)
        ordered = sorted(jobs, key=lambda job: leaders[job.name] != job.name)
        results = dict(zip((job.name for job in ordered), self.executor.each(one, ordered), strict=True))
        self._end_stage(all(_is_final(result) for result in results.values()))
        return {name: results[name] for name in healths}

    @contextmanager
    def evaluator(self, purpose: str, problem: P) -> Iterator[Evaluator[P]]:
        """For work outside the stages. It shares their saved calls, and that of a costly built-in model is saved too.

        The kernel redoes whole histories faster than a disk gives them back.
        """
        journal = self.memory.journal(fingerprint(purpose)) if problem.forward.costly else None
        overdue = partial(self.progress.overdue, purpose)
        with np.errstate(all="ignore"):
            yield Evaluator(
                problem, self.executor, journal, self.progress.simulated, saved=self.memory.calls, on_overdue=overdue
            )
        self._end_stage(finished=False)

    def files_read(self) -> list[Path]:
        """The user's files that solvers read for the results so far, beyond those in the study's own `files`."""
        return self.memory.calls.files_read()

    @property
    def memory(self) -> Memory:
        """One for each cache, which the copies of a run share."""
        if self.cache not in self._memories:
            self._memories[self.cache] = Memory(self.cache, self.executor, self.progress.cache_full)
        return self._memories[self.cache]

    def __post_init__(self) -> None:
        _ = self.memory  # before any thread can ask for it

    def _work(
        self,
        stage: str,
        kind: type[R],
        job: Job,
        work: Callable[[ModelClass, Scorer], R | Failure],
        watched: _Watched,
        listener: Progress,
    ) -> R | Failure:
        name, problem, memory = job.name, job.problem, self.memory
        seed = name, self.study.settings.seed
        key = fingerprint(stage, seed, (problem, job.depends_on))
        result: R | Failure | None = memory.load(key, kind, problem, self.is_crowded)
        self.executor.check()
        if result is not None:
            listener.finished(name, True)
            return result
        journal = memory.journal(fingerprint(stage, seed, problem))
        overdue = partial(self.progress.overdue, name)
        evaluator = Scorer(
            problem, self.executor, journal, watched.simulated, watched.tally, self._called, memory.calls, overdue
        )
        try:
            with np.errstate(all="ignore"):
                result = work(job.model_class, evaluator)
        except ClassFailed as error:
            result = Failure(message=str(error), failed_fraction=error.failed_fraction, **tallied(evaluator))
        finally:
            if journal:
                journal.close()
        if isinstance(result, Failure):
            listener.failed(name, result.message)
        if _is_final(result):
            memory.save(key, result, problem, self.is_crowded)
            if journal and self.is_crowded:
                journal.discard()
        listener.finished(name, False)
        return result

    def _called(self, count: int, seconds: float | None) -> None:
        self.progress.called(count, seconds, self.executor.width)

    def _end_stage(self, finished: bool) -> None:
        dropped = self.memory.end_stage(finished)
        if dropped:
            self.progress.dropped(dropped)


def _is_final(result: Work) -> bool:
    return not isinstance(result, Failure) and not result.lost


def _leaders(jobs: Sequence[Job]) -> dict[str, str]:
    """Of the classes that share a solver, the first by name tries it for all, so that a broken one costs few calls."""
    first: dict[str, str] = {}
    leaders = {}
    for job in sorted(jobs, key=lambda job: job.name):
        solver = job.problem.experiments[0].simulator.solver
        leaders[job.name] = job.name if solver is None else first.setdefault(fingerprint(solver), job.name)
    return leaders
