"""Work on a Dask cluster. Its workers need hvf and the solver's programs, but none of the study's files."""

import hashlib
import pickle
import re
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from hvf import stopping
from hvf.errors import Fault, InputError, clip
from hvf.running.execute import LONGEST_WAIT, Executor, Limit, timed
from hvf.running.limits import Limits
from hvf.stopping import ClassFailed, Stopped
from hvf.storage.fingerprint import method_version

R = TypeVar("R")

MOST_IN_FLIGHT = 4096
MOST_CLASSES = 64
CONNECT_TIME = 10.0
LOOK_AGAIN = 1.0
"""Seconds for which a count of the workers' threads is believed."""


class Cluster(Executor):
    """Each simulation in flight has a thread here that waits for it. ``jobs``, if given, caps their number.

    Workers may come and go. Dask runs again what a lost one had in hand.
    """

    grain = 1_000_000

    def __init__(self, address: str, jobs: int | None, limits: Limits, say: Callable[[str], None]) -> None:
        super().__init__(jobs or MOST_CLASSES, limits)
        self._address, self._say, self._most = address, say, jobs or MOST_IN_FLIGHT
        self._client = _connected(address)
        self._pool = ThreadPoolExecutor(self._most)
        self._run = uuid.uuid4().hex
        self._lock, self._free = threading.Lock(), threading.Condition()
        self._shipped: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        self._threads = -1  # not yet known
        self._looked = time.monotonic() - 2 * LOOK_AGAIN
        self._busy = 0

    @property
    def width(self) -> int:
        return min(max(self._worker_threads(), 1), self._most)

    def _worker_threads(self) -> int:
        with self._lock, self._reaching():
            if time.monotonic() - self._looked > LOOK_AGAIN:
                before, self._threads = self._threads, sum(self._client.nthreads().values())
                self._looked = time.monotonic()
                if before and not self._threads:
                    self._say(f"The scheduler at {self._address} has no workers; waiting for one.")
            return self._threads

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            if self._client.status != "running":
                raise CancelledError
            yield
        except _breaks():
            raise ConnectionError(f"The Dask scheduler at {self._address} was lost") from None

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Work queues here and not in the scheduler, so that a limit holds back all that has not started."""
        with self._free:
            while self._busy >= self.width:
                self.check()
                self._free.wait(LOOK_AGAIN)
            self._busy += 1
        try:
            yield
        finally:
            with self._free:
                self._busy -= 1
                self._free.notify()

    def spread(
        self, work: Callable[..., R], shared: Any, parts: Sequence[Any], effort: int = 0, limit: Limit = None
    ) -> list[R]:
        if effort < self.grain:
            return [self._here(work, shared, part, limit) for part in parts]
        futures = [self._pool.submit(self._call, work, shared, part, limit) for part in parts]
        return [future.result()[0] for future in futures]

    def _call(self, work: Callable[..., R], shared: Any, part: Any, limit: Limit = None) -> tuple[R, float]:
        from distributed import KilledWorker

        with self._reaching():
            parcel, task = self._ship(shared), pickle.dumps((work, part))
            future = self._client.submit(_perform, self._run, method_version(), parcel, task, pure=False)
            done = threading.Event()
            future.add_done_callback(lambda _: done.set())
            try:
                while not done.wait(LONGEST_WAIT):
                    self.check()
                    if limit:
                        limit()
                    if not self._worker_threads():
                        self.limits.check()
                return future.result()
            except KilledWorker:
                raise ClassFailed("One simulation took down several workers in turn. Give them more memory.") from None
            finally:
                future.release()

    def _ship(self, shared: Any) -> Any:
        """Once per problem, and as a task: the scheduler can then make it again for a worker that is new."""
        with self._lock:
            if shared not in self._shipped:
                content = pickle.dumps(shared)
                with warnings.catch_warnings(action="ignore"):  # Dask's advice against large tasks does not apply
                    key = f"hvf-problem-{hashlib.sha256(content).hexdigest()}"
                    self._shipped[shared] = self._client.submit(bytes, content, key=key)
            return self._shipped[shared]

    def close(self) -> None:
        super().close()
        with suppress(Exception):  # a cluster that is gone has nothing left to stop
            if self._client.status == "running":
                self._client.run(_finish, self._run, on_error="ignore", callback_timeout=CONNECT_TIME)
        with suppress(Exception):
            self._client.close(timeout=2)


def _breaks() -> tuple[type[Exception], ...]:
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    return CancelledError, ConnectionError, TimeoutError, ClosedClientError, CommClosedError


def _connected(address: str) -> Any:
    """A client only connects: it listens on no port."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            Fault("This needs Dask. Install it with: pip install 'dask[distributed]'", "--scheduler")
        ) from None
    try:
        if not re.fullmatch(r"((tcp|tls|ucx|wss?)://)?[^\s/]+:[0-9]{1,5}", address):  # Dask hangs on some others
            raise ValueError("that is not a host and a port")
        return Client(address, timeout=CONNECT_TIME, set_as_default=False, direct_to_workers=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        fix = "Start one with `dask scheduler`, and give its address, as tcp://127.0.0.1:8786."
        message = f"Cannot reach a Dask scheduler at '{clip(address)}': {error}. {fix}"
        raise InputError(Fault(message, "--scheduler")) from None


# What follows runs on the workers.

_stops: dict[str, threading.Event] = {}
_unpacked = lru_cache(maxsize=MOST_CLASSES)(pickle.loads)


def _perform(run: str, version: bytes, parcel: bytes, task: bytes) -> tuple[Any, float]:
    """Nothing is unpickled until the code is known to be the same."""
    if version != method_version():
        message = "A worker has another version of hvf. Install the same one everywhere, and restart the workers."
        raise InputError(Fault(message, "--scheduler"))
    work, part = pickle.loads(task)
    stop = _stops.setdefault(run, threading.Event())
    if stop.is_set():
        raise Stopped
    return timed(stop, work, _unpacked(parcel), part)


def _finish(run: str) -> None:
    _stops.setdefault(run, threading.Event()).set()
    for release in stopping.at_close:
        release()
