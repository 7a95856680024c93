"""Where work runs: on this machine's cores, for as long as the run may last."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Stopped(Exception):
    """The run must end before its work does. What was finished is kept."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Executor:
    """Threads, as the kernel, NumPy and child processes all work without the GIL.

    Classes run side by side. When fewer are left than there are jobs, each spreads its batches over the rest.
    """

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs or core_count()
        self.stop = threading.Event()
        self._pool = ThreadPoolExecutor(self.jobs)
        self._unfinished = 0

    @property
    def share(self) -> int:
        """The cores that one class has to itself just now."""
        return max(self.jobs // max(self._unfinished, 1), 1)

    def check(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Do one class's stage per item. The first exception, or an interrupt, stops them all."""
        self._unfinished = len(items)
        with ThreadPoolExecutor(self.jobs) as drivers:
            futures = [drivers.submit(work, item) for item in items]
            try:
                for future in as_completed(futures):
                    self._unfinished -= 1
                    future.result()
            except BaseException:
                self.stop.set()
                drivers.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]

    def spread(self, work: Callable[..., R], shared: Any, parts: Sequence[Any]) -> list[R]:
        """``work(shared, part)`` for a few short parts, the first of them in this thread."""
        futures = [self._pool.submit(work, shared, part) for part in parts[1:]]
        return [work(shared, parts[0]), *(future.result() for future in futures)]

    def stream(self, work: Callable[..., R], shared: Any, parts: Sequence[Any]) -> Iterator[tuple[int, R]]:
        """``work(shared, part)`` for slow parts: each part's index and result, as it ends."""
        futures: dict[Future[R], int] = {self._pool.submit(work, shared, part): k for k, part in enumerate(parts)}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            for future in futures:
                future.cancel()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
