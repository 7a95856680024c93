"""Sees to it that no process and no scratch folder outlives hvf, however hvf ends.

The keeper is a process apart from the solver's, since a solver that hangs in native code lets no thread run.
"""

import ctypes
import os
import select
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

SET_DEATH_SIGNAL, ADOPT_ORPHANS = 1, 36
"""PR_SET_PDEATHSIG and PR_SET_CHILD_SUBREAPER of Linux's prctl."""


def watch(scratch: str, lifeline: int, requests: int, report_death: Callable[[int], None]) -> None:
    """Fork, and return in the solver's process only. ``lifeline`` is a pipe that stirs when hvf lets go or dies.

    Windows has neither a fork nor such a pipe. There ``lifeline`` is hvf's process id, and a thread waits on that.
    """
    if sys.platform == "win32":
        threading.Thread(target=_watch_on_windows, args=(lifeline,), daemon=True).start()
        return
    _control(ADOPT_ORPHANS, 1)
    solver = os.fork()
    if not solver:
        os.close(lifeline)
        _control(SET_DEATH_SIGNAL, signal.SIGKILL)
        return
    try:
        os.close(requests)  # or a long request to a dead solver would block
        _wait(solver, lifeline, report_death)
    finally:
        _end_descendants()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def leave(scratch: str) -> None:
    """End the solver's process, without waiting for threads or exit handlers of the user's."""
    if sys.platform == "win32":
        os.chdir(os.path.dirname(scratch))
        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def _control(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def _wait(solver: int, lifeline: int, report_death: Callable[[int], None]) -> None:
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    poller = select.poll()
    for pipe in (lifeline, signals):
        poller.register(pipe, select.POLLIN)
    while True:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == solver:
                    _end_descendants()
                    report_death(os.waitstatus_to_exitcode(ended[1]))
        if lifeline in dict(poller.poll()) or set(os.read(signals, 256)) != {signal.SIGCHLD}:
            return


def _end_descendants() -> None:
    """Orphans come to the keeper, so even a daemon in a session of its own is found."""
    with suppress(ChildProcessError):
        while True:
            parents, family = _parents(), [os.getpid()]
            for member in family:
                family += [pid for pid, parent in parents.items() if parent == member]
            for pid in family[1:]:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            os.wait()
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _parents() -> dict[int, int]:
    if sys.platform != "linux":
        listing = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True).stdout
        return {int(pid): int(parent) for pid, parent in map(bytes.split, listing.splitlines())}
    parents = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            parents[int(pid)] = int(file.read().rpartition(b")")[2].split()[1])
    return parents


def _watch_on_windows(parent: int) -> None:
    if sys.platform == "win32":
        import _winapi

        _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE)
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(os.getpid())])
