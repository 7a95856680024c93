"""A child process as hvf sees it, and the idle ones that wait for another call."""

import atexit
import errno
import os
import pickle
import queue
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from hvf import stopping
from hvf.models.external.launch import launch, nursery
from hvf.models.external.reads import ReadLog
from hvf.stopping import SolverBroken

LEAK = 256 << 20
"""The bytes by which a worker may grow after its first call, before it is replaced."""
LEAST_FREE = 1 << 20
"""A disk with fewer free bytes than this counts as full."""
TAIL = 1500
"""The bytes at the end of what a solver printed that go into a message."""
END_TIME = 10.0
"""The seconds that a worker gets to end with all that it started."""
POLL_TIME = 0.05
"""The seconds between looks at whether the run was stopped, while a call lasts."""
FROM_OUTSIDE = ("SIGHUP", "SIGINT", "SIGKILL", "SIGTERM", "SIGXCPU", "SIGXFSZ")
"""Signals that a person, a scheduler or the system sends. A solver's own crash raises others."""
_DISK_FULL = re.compile("No space left on device|Disk quota exceeded|File too large")


class Failed(Exception):
    """The solver gave no result for these parameters."""


class Lost(Exception):
    """The call ended for a reason that says nothing about its parameters."""


class Crashed(Failed):
    """The solver took a worker down that had made other calls, so those may be to blame."""


class _Reply(NamedTuple):
    """An ``outcome`` with its ``content``, as in `child/tasks.py`, and the worker's peak ``memory`` in bytes."""

    outcome: str
    content: Any
    memory: int


class Worker:
    """``purpose`` tells which function it has loaded, if any, and ``fit`` whether it can make another call.

    Messages leave out the ``hidden`` paths, so that they are the same wherever the solver ran.
    """

    def __init__(self, purpose: object) -> None:
        self.purpose, self.calls, self.fit = purpose, 0, True
        self.scratch = Path(tempfile.gettempdir()).resolve() / f"hvf-{uuid.uuid4().hex}"
        self.hidden = [self.scratch]
        self.log = ReadLog(self.scratch)
        self._first_memory = 0
        self._replies: queue.SimpleQueue[_Reply] = queue.SimpleQueue()
        asked, requests = os.pipe()
        replies, answering = os.pipe()
        watched, lifeline = os.pipe()
        self._requests, self._lifeline = os.fdopen(requests, "wb"), os.fdopen(lifeline, "wb")
        self._listener = threading.Thread(target=self._listen, args=[os.fdopen(replies, "rb")], daemon=True)
        try:
            self._process = launch(self.scratch, asked, answering, watched)
        finally:
            for theirs in (asked, answering, watched):
                os.close(theirs)
        self._listener.start()

    def _listen(self, replies: BinaryIO) -> None:
        """Until the worker's keeper has gone, which it does last."""
        with replies:
            with suppress(Exception):  # a reply that is cut short can fail in any way
                while True:
                    self._replies.put(_Reply(*pickle.load(replies)))
            self._replies.put(_Reply("gone", None, 0))
            replies.read()

    def ask(self, task: str, *arguments: object, timeout: float | None = None) -> Any:
        """The content of the task's reply. Raises `Failed`, `Lost` or `SolverBroken`, or OSError on a full disk."""
        self.fit = False
        with suppress(BrokenPipeError):
            self._requests.write(pickle.dumps((task, arguments)))
            self._requests.flush()
        outcome, content, memory = self._reply(timeout)
        if self.calls and not self._first_memory:
            self._first_memory = memory
        has_leaked = self._first_memory > 0 and memory >= self._first_memory + LEAK
        self.fit = outcome in ("done", "failed", "died") and not has_leaked
        if outcome == "done":
            return content
        if outcome == "disk":
            raise OSError(content, os.strerror(content), str(self.scratch.parent))
        if outcome == "gone":
            raise Lost("Its worker was killed.")
        if outcome == "crashed":
            raise _ending(content, "", Crashed if self.calls > 1 else Failed)
        if outcome == "died":
            code, said = content
            raise _ending(code, said, Failed)
        raise {"failed": Failed, "lost": Lost, "broken": SolverBroken}[outcome](content)

    def _reply(self, timeout: float | None) -> _Reply:
        waited = 0.0
        while timeout is None or waited < timeout:
            stopping.check()
            before = time.monotonic()
            with suppress(queue.Empty):
                return self._replies.get(timeout=POLL_TIME)
            waited += min(time.monotonic() - before, 1.0)  # a job that was suspended has not used its time
        raise Lost(f"It did not end within the `timeout` of {timeout:g} s.")

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A fresh folder for one call, and empty logs."""
        self.calls += 1
        folder = self.scratch / f"call-{self.calls}"
        self.hidden.append(folder)
        try:
            for name in ("stdout", "stderr"):
                os.truncate(self.scratch / name, 0)
            folder.mkdir()
        except FileNotFoundError:
            self.fit = False
            raise Lost("Its worker was killed.") from None
        try:
            yield folder
        except (Failed, Lost, SolverBroken) as error:
            self.explain(error)
            raise
        else:
            self.check_disk()
        finally:
            self.hidden.remove(folder)
            shutil.rmtree(folder, ignore_errors=True)

    def explain(self, error: Exception) -> None:
        """Add what the solver printed to the error."""
        # A function's stdout is left out: native code buffers it, so it may be that of an earlier call.
        said = self._tail("stderr") or ("" if self.purpose else self._tail("stdout"))
        message = f"{error}\nIt printed:\n{said}" if said else str(error)
        self.check_disk(message)
        for path in sorted(map(str, self.hidden), key=len, reverse=True):
            message = message.replace(path + os.sep, "").replace(path, ".")
        error.args = (message,)

    def check_disk(self, said: str = "") -> None:
        """On a full disk, neither a failure nor an output that may be cut short is an answer."""
        if _DISK_FULL.search(said) or shutil.disk_usage(self.scratch.parent).free < LEAST_FREE:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.scratch.parent))

    def _tail(self, name: str) -> str:
        with suppress(FileNotFoundError), (self.scratch / name).open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - TAIL, 0))
            return log.read(TAIL).decode(errors="replace").replace("\r\n", "\n").strip()
        return ""

    def end(self) -> None:
        """End it with all that it started, and remove its folder."""
        with suppress(OSError), self._lifeline:
            self._lifeline.write(b".")  # closing is not enough if a fork of this process holds it too
        if sys.platform == "win32" and self._process:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self._process.pid)], capture_output=True)
        with suppress(OSError):
            self._requests.close()
        self._listener.join(END_TIME)
        if self._process:
            self._process.wait()
        shutil.rmtree(self.scratch, ignore_errors=True)


def _ending(code: int, more: str, kind: type[Failed]) -> Exception:
    """A shell gives its child's signal as 128 plus the number."""
    number = -code if code < 0 else code - 128
    name = signal.Signals(number).name if number in set(signal.Signals) else ""
    how = f"It was ended by {name}." if code < 0 and name else f"It ended with exit code {code}."
    return (Lost if name in FROM_OUTSIDE else kind)(more or how)


_idle: list[Worker] = []
_lock = threading.Lock()


def _take_worker(purpose: object, fresh: bool) -> Worker:
    """An idle worker for this purpose, or else a new one in place of an idle one, so that their number is bounded."""
    with _lock:
        suited = [worker for worker in _idle if worker.purpose == purpose and not fresh]
        if suited:
            _idle.remove(suited[-1])
            return suited[-1]
        replaced = _idle.pop(0) if _idle else None
    if replaced:
        replaced.end()
    return Worker(purpose)


@contextmanager
def borrowed_worker(purpose: object, most_calls: int, fresh: bool = False) -> Iterator[Worker]:
    """Afterwards it waits for another call, unless it is unfit or has made its ``most_calls``."""
    worker = _take_worker(purpose, fresh)
    try:
        yield worker
    finally:
        if worker.fit and 0 < worker.calls < most_calls:
            with _lock:
                _idle.append(worker)
        else:
            worker.end()


def dismiss_idle() -> None:
    with _lock:
        workers = _idle.copy()
        _idle.clear()
    for worker in workers:
        worker.end()
    nursery.close()


stopping.at_close.append(dismiss_idle)
atexit.register(dismiss_idle)
