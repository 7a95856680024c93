"""Runs a problem's simulations: in chunks of bounded memory, on the executor, through the journal, and counted."""

import hashlib
import json
import math
import struct
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from hvf import stopping
from hvf.arrays import Array
from hvf.models import Status
from hvf.models.batched import Batch, Batched
from hvf.results.parts import FailedSet
from hvf.running.calls import Health, Overdue
from hvf.running.execute import Executor
from hvf.running.parts import solvers_of
from hvf.running.queries import Answer, Query
from hvf.running.saved import SavedCalls
from hvf.running.solving import Block
from hvf.stopping import ClassFailed, LimitReached, SolverBroken
from hvf.storage.fingerprint import fingerprint
from hvf.storage.journal import Journal

P = TypeVar("P", bound=Batched)
LANES = 16
"""A multiple of every kernel's lanes, so that chunks of it leave none empty."""
CHUNK_NUMBERS = 1 << 18
"""A chunk's predictions fit a core's cache, unless one set per lane is already more."""
MEMORY_NUMBERS = 1 << 23
"""The most predicted numbers in one batch: 64 MiB."""
JOURNAL_BYTES = 1 << 20
"""An answer this large is simulated again, and not kept."""
MOST_TOGETHER = 8192
STRETCH_EFFORT = 1 << 19
"""Steps and samples per core in a first stretch: a second or so, even if every set has to be retried."""
STRETCH_SECONDS = 0.5
"""A stretch of a batch that took this long is followed by no longer one."""
STRETCH_GROWTH = 4
"""A quicker one is followed by one so many times as long."""
KEPT_FAILURES = 10
_SHAPE = struct.Struct("<QQ")
"""A journal entry is an answer's shape, its table, and then any complaints as JSON."""


@dataclass
class Tally:
    """``evaluations`` counts the simulations that a result needed, whether they ran now or were saved.

    ``expected`` is how many it will need in all, as far as is known yet.
    """

    evaluations: int = 0
    expected: int = 0
    done: int = 0
    """Of the ``evaluations``, which are counted as they are asked for, those that have ended."""
    failures: list[FailedSet] = field(default_factory=list)
    lost: list[list[float]] = field(default_factory=list)
    health: Health = field(default_factory=Health)


@dataclass(frozen=True, eq=False)
class Evaluator(Generic[P]):
    """``on_simulated`` hears of each batch that really ran.

    ``on_call`` hears of a solver's sets: how many, and the seconds that they took, or None if they were saved.
    The ``journal`` keeps a built-in model's answers, and ``saved`` a solver's outputs.
    """

    problem: P
    executor: Executor
    journal: Journal | None = None
    on_simulated: Callable[[int], None] = lambda count: None
    tally: Tally = field(default_factory=Tally)
    on_call: Callable[[int, float | None], None] = lambda count, seconds: None
    saved: SavedCalls | None = None
    on_overdue: Callable[[Overdue], None] = lambda call: None

    def of(self, problem: P) -> "Evaluator[P]":
        """For a variant of the problem, with the same journal and tally."""
        return replace(self, problem=problem)

    def batch(self, z: Array, level: int) -> Batch:
        """Whole predictions of models that a verdict rests on."""
        answer = self.ask(Query(level), z)
        if (answer.status == Status.LOST).any():
            raise ClassFailed(f"A simulation that it cannot do without was lost. {answer.complaints.get(0, '')}")
        return self.unpack(z, answer)

    def unpack(self, z: Array, answer: Answer) -> Batch:
        predicted = np.hsplit(answer.rows, np.cumsum(self.problem.lengths)[:-1])
        return Batch(self.problem.values(z), predicted, answer.status, answer.level, answer.complaints)

    def ask(self, query: Query, z: Array, remember: bool = True) -> Answer:
        self.tally.evaluations += len(z)
        if self._calls_solver:
            answer = self._by_solver(query, z)
        elif self.problem.forward.costly:
            answer = self._one_by_one(query, z)
        else:
            size = max(LANES, min(MEMORY_NUMBERS // self.problem.width, MOST_TOGETHER) // LANES * LANES)
            answer = _joined([self._together(query, z[k : k + size], remember) for k in range(0, len(z), size)])
        self.tally.done = self.tally.evaluations
        if answer.complaints:
            self._note(z, answer.status, answer.complaints)
        return answer

    def _together(self, query: Query, z: Array, remember: bool) -> Answer:
        """Under a time limit a batch is saved in stretches, so that the limit can hold soon, and costs little."""
        limits = self.executor.limits
        size = len(z)
        if limits.timed and self.journal:
            size = LANES * self.executor.share * (1 + STRETCH_EFFORT // (LANES * self._effort(query)))
        answers, first = [], 0
        while first < len(z):
            self.executor.check()
            key = self.key(query, z[first:])
            answer = self.recall(key)
            if answer is None:
                began = time.monotonic()
                answer = self._simulate(query, z[first : first + size])
                is_slow = time.monotonic() - began > STRETCH_SECONDS
                if (remember or (is_slow and limits.timed)) and answer.table.nbytes < JOURNAL_BYTES:
                    self.keep(key, answer)
                self.on_simulated(len(answer.table))
                if not is_slow:
                    size *= STRETCH_GROWTH
            answers.append(answer)
            first += len(answer.table)
        return _joined(answers)

    def _simulate(self, query: Query, z: Array) -> Answer:
        """Work that no journal keeps is not held to the limits, as the next run would get no further."""
        executor, limits = self.executor, self.executor.limits
        effort = len(z) * self._effort(query)
        threads = min(executor.share, 1 + effort // executor.grain, self._affordable_threads)
        size = LANES // 2 * math.ceil(len(z) / (threads * LANES // 2))
        parts = [(query, z[k : k + size]) for k in range(0, len(z), size)]
        limits.start(len(z), exempt=self.journal is None)
        try:
            limit = limits.interrupt if self.journal else None
            return _joined(executor.spread(_in_chunks, self.problem, parts, effort, limit))
        finally:
            limits.end()

    def _effort(self, query: Query) -> int:
        """The steps and samples of one set."""
        return (self.problem.forward.coarsest_steps << query.level) + self.problem.width

    def _one_by_one(self, query: Query, z: Array) -> Answer:
        """For a built-in model of which each set is worth saving."""
        self.executor.check()
        keys = [self.key(query, row) for row in z]
        found = [self.recall(key) for key in keys]
        answers = {row: answer for row, answer in enumerate(found) if answer is not None}
        self.on_call(len(answers), None)
        waiting = deque(row for row in range(len(z)) if row not in answers)
        flying: dict[Future[tuple[Answer, float]], int] = {}
        refusal: LimitReached | None = None
        while flying or (waiting and not refusal):
            while waiting and not refusal and len(flying) <= self.executor.width:
                row = waiting.popleft()
                flying[self.executor.submit(_in_chunks, self.problem, (query, z[[row]]), 1)] = row
            for future in wait(flying, return_when=FIRST_COMPLETED).done:
                row = flying.pop(future)
                try:
                    answers[row], seconds = future.result()
                except LimitReached as reached:
                    refusal = reached
                    continue
                self.keep(keys[row], answers[row])
                self._ran(1, seconds)
        if refusal:
            raise refusal
        return _joined([answers[row] for row in range(len(z))])

    def _by_solver(self, query: Query, z: Array) -> Answer:
        """In blocks whose outputs fit in memory, unless that would leave workers idle."""
        self.executor.check()
        fitting = max(MEMORY_NUMBERS // self.problem.width, 1)
        group = min(fitting, *(simulator.group for simulator in self.problem.forward.simulators))
        size = group * max(min(fitting, MOST_TOGETHER) // group, self.executor.width)
        return _joined([self._solved(query, z[k : k + size], group) for k in range(0, len(z), size)])

    def _solved(self, query: Query, z: Array, group: int) -> Answer:
        saved = self.saved or SavedCalls(self.executor)
        with np.errstate(all="ignore"):
            block = Block(self.problem, z, group, self.executor, saved, self.tally.health, self._ran, self.on_overdue)
            try:
                self.on_call(block.solve(), None)
            except SolverBroken:
                if self.tally.health.solved is None:  # the failures that it was judged by
                    tried = block.simulated(block.finished)
                    self._note(z[block.finished], tried.status, tried.complaints)
                raise
            return query.answer(self.problem, self.problem.observe(block.simulated(block.finished), block.values))

    def _ran(self, count: int, seconds: float) -> None:
        self.on_call(count, seconds)
        self.on_simulated(count)

    def _note(self, z: Array, status: Array, complaints: dict[int, str]) -> None:
        self.tally.lost += z[status == Status.LOST].tolist()
        for row, message in sorted(complaints.items())[: KEPT_FAILURES - len(self.tally.failures)]:
            self.tally.failures.append(FailedSet(self.problem.named(z[row]), message))

    @cached_property
    def set_by_set(self) -> bool:
        """Whether each set is saved by itself."""
        return self.problem.forward.costly or self._calls_solver

    @cached_property
    def _calls_solver(self) -> bool:
        return bool(solvers_of(self.problem))

    @cached_property
    def _affordable_threads(self) -> int:
        return max(2, 8 * MEMORY_NUMBERS // (self.problem.width * LANES))

    @cached_property
    def _fingerprint(self) -> bytes:
        return fingerprint(self.problem).encode()

    def key(self, query: Query, z: Array) -> bytes:
        if self.journal is None:
            return b""
        return hashlib.sha256(self._fingerprint + f"{query}{z.shape}".encode() + z.tobytes()).digest()[:16]

    def keep(self, key: bytes, answer: Answer) -> None:
        """A lost simulation is no answer, and is never kept."""
        if self.journal is not None and not (answer.status == Status.LOST).any():
            complaints = json.dumps(answer.complaints).encode() if answer.complaints else b""
            payload = _SHAPE.pack(*answer.table.shape) + answer.table.tobytes() + complaints
            self.journal.put(key, payload)
            self.executor.limits.saved()

    def recall(self, key: bytes) -> Answer | None:
        payload = self.journal.get(key) if self.journal else None
        if payload is None:
            return None
        count, width = _SHAPE.unpack_from(payload)
        table = np.frombuffer(payload, float, count * width, _SHAPE.size).reshape(count, width).copy()
        complaints = json.loads(payload[_SHAPE.size + table.nbytes :] or b"{}")
        return Answer(table, {int(row): message for row, message in complaints.items()})


def _in_chunks(problem: Batched, part: tuple[Query, Array]) -> Answer:
    query, z = part
    subject = query.subject(problem)
    size = max(LANES, CHUNK_NUMBERS // subject.at_a_time // LANES * LANES)
    if problem.width * LANES > MEMORY_NUMBERS:
        size = LANES // 2 // query.copies
    answers = []
    for first in range(0, len(z), size):
        stopping.check()
        answers.append(query(subject, z[first : first + size]))
    return _joined(answers)


def _joined(answers: list[Answer]) -> Answer:
    if len(answers) == 1:
        return answers[0]
    complaints, first = {}, 0
    for answer in answers:
        complaints.update({first + row: message for row, message in answer.complaints.items()})
        first += len(answer.table)
    return Answer(np.concatenate([answer.table for answer in answers]), complaints)
