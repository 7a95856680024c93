"""Where work runs: on this machine's cores, for as long as the run may last."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

from hvf import stopping
from hvf.running.limits import Limits
from hvf.stopping import LimitReached, Stopped

T = TypeVar("T")
R = TypeVar("R")
Limit = Callable[[], None] | None

LONGEST_WAIT = 0.2
"""Seconds at a time, since a signal that another thread took does not end a wait."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Executor:
    """Threads, as the kernel, NumPy and child processes all work without the GIL.

    Classes run side by side. When fewer are left than there are jobs, each spreads its batches over the rest.
    """

    grain = 100_000
    """Steps and samples, summed over a batch, under which handing half to another core costs more than it saves."""

    def __init__(self, jobs: int | None = None, limits: Limits | None = None) -> None:
        self.jobs = jobs or core_count()
        self.limits = limits or Limits()
        self.stop = threading.Event()
        self._pool = ThreadPoolExecutor(self.jobs)
        self._unfinished = 0

    @property
    def width(self) -> int:
        """The simulations that can run at once just now."""
        return self.jobs

    @property
    def share(self) -> int:
        """The cores that one class has to itself just now."""
        return max(self.width // max(self._unfinished, 1), 1)

    def check(self) -> None:
        if self.stop.is_set():
            raise Stopped
        stopping.check()

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Do one class's stage per item. The first exception, or an interrupt, stops them all.

        A limit is gentler: each class comes to it by itself, having saved the calls that it had in flight.
        """
        self._unfinished = len(items)
        limit: LimitReached | None = None
        lock = threading.Lock()

        def counted(item: T) -> R:
            try:
                with stopping.heeding(self.stop, self.limits.interrupt):
                    return work(item)
            finally:
                with lock:
                    self._unfinished -= 1

        with ThreadPoolExecutor(self.jobs) as drivers:
            try:
                futures = [drivers.submit(counted, item) for item in items]
                pending = set(futures)
                while pending:
                    done, pending = wait(pending, LONGEST_WAIT, FIRST_EXCEPTION)
                    for future in done:
                        try:
                            future.result()
                        except LimitReached as reached:
                            limit = reached
            except BaseException:
                self.stop.set()
                drivers.shutdown(cancel_futures=True)
                raise
        if limit:
            raise limit
        return [future.result() for future in futures]

    def spread(
        self, work: Callable[..., R], shared: Any, parts: Sequence[Any], effort: int = 0, limit: Limit = None
    ) -> list[R]:
        """``work(shared, part)`` for a few short parts, the first of them in this thread. ``effort`` is as `grain`.

        They are given up when the run is stopped, or when ``limit`` raises.
        """
        futures = [self._pool.submit(self._call, work, shared, part, limit) for part in parts[1:]]
        first = self._here(work, shared, parts[0], limit)
        return [first, *(future.result()[0] for future in futures)]

    def beside_solver(self, work: Callable[..., R], shared: Any, part: Any) -> R:
        """``work(shared, part)`` on a machine that solvers run on."""
        return self._call(work, shared, part)[0]

    def submit(
        self,
        work: Callable[..., R],
        shared: Any,
        part: Any,
        count: int,
        exempt: bool = False,
        on_start: Callable[[], None] = lambda: None,
    ) -> Future[tuple[R, float]]:
        """``work(shared, part)`` for a slow part of ``count`` simulations, with the seconds that it took.

        When its turn comes it raises `LimitReached` if the run may start no more, unless it is ``exempt``.
        """

        def task() -> tuple[R, float]:
            with self._turn():
                self.check()
                self.limits.start(count, exempt)
                try:
                    on_start()
                    return self._call(work, shared, part)
                finally:
                    self.limits.end()

        return self._pool.submit(task)

    def _here(self, work: Callable[..., R], shared: Any, part: Any, limit: Limit) -> R:
        return timed(self.stop, work, shared, part, limit)[0]

    def _turn(self) -> AbstractContextManager[None]:
        return nullcontext()

    def _call(self, work: Callable[..., R], shared: Any, part: Any, limit: Limit = None) -> tuple[R, float]:
        return timed(self.stop, work, shared, part, limit)

    def close(self) -> None:
        self.stop.set()
        self._pool.shutdown(cancel_futures=True)
        for release in stopping.at_close:
            release()


def timed(
    stop: threading.Event, work: Callable[..., R], shared: Any, part: Any, limit: Limit = None
) -> tuple[R, float]:
    began = time.monotonic()
    with stopping.heeding(stop, limit):
        return work(shared, part), time.monotonic() - began
