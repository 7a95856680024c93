"""Calls to a solver, and when to believe one that fails.

A lapsed licence, a full disk or a slip in the set-up looks just like a set that does not converge. So a failure is an
answer only once the solver has worked after it: on a later set, or else on one that it had solved before.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from statistics import NormalDist, median

import numpy as np

from hvf.arrays import Array
from hvf.models import Status
from hvf.models.batched import Batched
from hvf.running.execute import Executor
from hvf.running.parts import Made, Part, make
from hvf.stopping import LimitReached, SolverBroken

STREAK = 16
"""Failures in a row after which the solver must show that it still works."""
CHANCES = 3
"""The tries that a solver has to show that, and the retries of each failure if it fails at random."""
RECHECKS = 3
"""The first failures are tried again, to see whether the solver fails at random. If it does, they all are."""
OVERDUE_FACTOR, LEAST_OVERDUE = 10.0, 10.0
"""A call is named once it has taken this many times the usual, and at least these seconds."""
FIRST_OVERDUE = 300.0
"""The seconds after which a call is named while none has ended to compare it with."""
LOOK_AGAIN = 0.5


@dataclass(frozen=True, eq=False)
class SolvedSet:
    problem: Batched
    part: Part


@dataclass
class Health:
    """What one class has learnt of its solver. ``solved`` is a set on which it has worked.

    ``settled`` is set once there is such a set, or will be none. A ``suspect`` solver is broken in another class.
    ``seconds`` has the times of its last calls.
    """

    solved: SolvedSet | None = None
    rechecks: int = 0
    flaky: bool = False
    suspect: bool = False
    broken: bool = False
    settled: threading.Event = field(default_factory=threading.Event)
    seconds: deque[float] = field(default_factory=lambda: deque(maxlen=64))

    def worked_on(self, problem: Batched, part: Part) -> None:
        """A set whose likelihood is zero counts too, as the solver did its part."""
        if self.solved is None:
            self.solved = SolvedSet(problem, part)
            self.settled.set()


@dataclass(frozen=True)
class Overdue:
    """A call that has run for ``seconds``, where they ``usually`` take less. It has ``count`` sets, and this first."""

    parameters: Mapping[str, float]
    count: int
    seconds: float
    usually: float | None


@dataclass(eq=False)
class _Flight:
    """A part that was handed out. ``named`` is how long it had run when it was last said to be overdue."""

    part: Part
    began: float | None = None
    named: float = 0.0

    def start(self) -> None:
        self.began = time.monotonic()


Pending = Future[tuple[Made, float]]


@dataclass
class Calls:
    """Runs ``parts``. ``on_ran`` hears of each as it ends, and ``on_believed`` once it is an answer; with its seconds.

    Until the solver has worked once, only the first few parts may start. So whether it counts as broken depends on
    the study alone, and not on how many ran at once.
    """

    executor: Executor
    problem: Batched
    parts: Sequence[Part]
    health: Health
    on_ran: Callable[[int, Made, float], None]
    on_believed: Callable[[int, Made, float], None]
    on_overdue: Callable[[Overdue], None]

    def __post_init__(self) -> None:
        self._waiting = deque(range(len(self.parts)))
        self._flying: dict[Pending, int] = {}
        self._flights: dict[Pending, _Flight] = {}
        self._doubted: dict[int, tuple[Made, float]] = {}
        self._retries: Counter[int] = Counter()
        self._patience = max(simulator.patience for simulator in self.problem.forward.simulators)
        if self.health.suspect:
            self._patience = min(self._patience, 2)
            self.health.rechecks = RECHECKS

    def run(self) -> None:
        try:
            while self._waiting:
                self._go()
                if self._doubted and self.health.solved:
                    self._repeat(self.health.solved)
                elif self._doubted:
                    self._probe()
                self._believe_before(len(self.parts))
                if self._waiting:
                    self.executor.limits.check()
        finally:
            for future in self._flights:
                future.cancel()

    def _go(self) -> None:
        """Until the parts are done, a limit is reached, or the solver is in doubt; and nothing is in flight."""
        refused = False
        while True:
            # A trial that a limit cut short would save nothing, so once one has failed, it goes on.
            on_trial = self.health.solved is None and bool(self._doubted)
            while self._may_start() and (on_trial or not refused):
                k = self._waiting.popleft()
                self._flying[self._submit(self.problem, self.parts[k], len(self.parts[k].z), on_trial)] = k
            if not self._flying:
                return
            for future in sorted(self._wait(self._flying), key=self._flying.__getitem__):
                k = self._flying.pop(future)
                try:
                    self._take(k, *future.result())
                except LimitReached:
                    refused = True
                    self._waiting = deque(sorted([k, *self._waiting]))

    def _may_start(self) -> bool:
        if not self._waiting or len(self._flying) > self.executor.width:
            return False
        if self.health.solved is None:
            return self._waiting[0] < max(self._patience // 2 // len(self.parts[0].z), 1)
        return len(self._doubted) < STREAK

    def _take(self, k: int, made: Made, seconds: float) -> None:
        health = self.health
        solved = made.rows_with(Status.OK)
        if solved and k in self._retries:
            health.flaky = True
        if made.all_are(Status.FAILED) and self._deserves_retry(k):
            health.rechecks += 1
            self._retries[k] += 1
            self._flying[self._submit(self.problem, self.parts[k])] = k
            return
        self.executor.limits.refund(len(made.rows_with(Status.LOST)))
        if solved:
            self._believe_before(k)
            self.on_believed(k, made, seconds)
            health.seconds.append(seconds)
            health.worked_on(self.problem, _one_of(self.parts[k], solved[0]))
        else:
            self._doubted[k] = made, seconds
        self.on_ran(k, made, seconds)

    def _deserves_retry(self, k: int) -> bool:
        if self.health.flaky:
            return self._retries[k] < CHANCES
        return not self._retries[k] and self.health.rechecks < RECHECKS

    def _believe_before(self, k: int) -> None:
        for earlier in sorted(self._doubted):
            if earlier < k:
                self.on_believed(earlier, *self._doubted.pop(earlier))

    def _submit(self, problem: Batched, part: Part, count: int = 0, exempt: bool = True) -> Pending:
        """By default it is a check on the solver, which no limit counts or holds back."""
        flight = _Flight(part)
        future = self.executor.submit(make, problem, part, count, exempt, flight.start)
        self._flights[future] = flight
        return future

    def _wait(self, futures: Collection[Pending]) -> set[Pending]:
        """For the first of them to end."""
        while True:
            done = wait(futures, LOOK_AGAIN, FIRST_COMPLETED).done
            for future in done:
                del self._flights[future]
            self._name_overdue()
            if done:
                return done

    def _name_overdue(self) -> None:
        """Each again whenever it has run four times as long."""
        usually = median(self.health.seconds) if self.health.seconds else None
        allowed = FIRST_OVERDUE if usually is None else max(OVERDUE_FACTOR * usually, LEAST_OVERDUE)
        for flight in self._flights.values():
            seconds = 0.0 if flight.began is None else time.monotonic() - flight.began
            if seconds > max(allowed, 4 * flight.named) and flight.part.z.shape[1] == self.problem.dimension:
                flight.named = seconds
                self.on_overdue(Overdue(self.problem.named(flight.part.z[0]), len(flight.part.z), seconds, usually))

    def _result(self, future: Pending) -> Made:
        self._wait([future])
        return future.result()[0]

    def _repeat(self, solved: SolvedSet) -> None:
        for _ in range(CHANCES):
            made = self._result(self._submit(solved.problem, solved.part))
            if made.all_are(Status.OK):
                return
        raise SolverBroken(f"The solver now fails on parameters that it had solved. {made.complaint}")

    def _probe(self) -> None:
        """Where the first sets have all failed, look over the whole prior before blaming the solver."""
        failures = [self._doubted[k][0] for k in sorted(self._doubted)]
        all_lost = all(made.all_are(Status.LOST) for made in failures)
        sets = _spread_over_prior(self.problem.dimension, 1 if all_lost else max(self._patience // 2, 1))
        probes = [Part.whole(self.problem, z[None]) for z in sets]
        width = self.executor.width
        for first in range(0, len(probes), width):
            started = [(part, self._submit(self.problem, part)) for part in probes[first : first + width]]
            for part, future in started:
                if self._result(future).all_are(Status.OK):
                    self.health.worked_on(self.problem, part)
                    return
        count = len(probes) + sum(len(made.status) for made in failures)
        fix = "Raise `timeout`" if all_lost else "If it does fail on nearly all of its prior, raise `patience`"
        error = SolverBroken(
            f"The solver failed on all of its first {count} parameter sets. "
            f"{failures[0].complaint}\n{fix} in the model."
        )
        error.failed_fraction = 0.0 if all_lost else 1.0
        self.health.broken = True
        raise error


def _one_of(part: Part, row: int) -> Part:
    return Part(part.z[[row]], [[0] if row in rows else [] for rows in part.rows])


def _spread_over_prior(dimension: int, count: int) -> Array:
    """The median, and then a Latin hypercube. The study's own draws are not disturbed."""
    if not dimension:
        return np.zeros((1, 0))
    quantiles = np.array([NormalDist().inv_cdf(p) for p in np.linspace(0.01, 0.99, count - 1)])
    rng = np.random.default_rng(0)
    return np.vstack([np.zeros(dimension), np.column_stack([rng.permutation(quantiles) for _ in range(dimension)])])
