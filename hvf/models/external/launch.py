"""Starts a worker's process. It has a session of its own, so Ctrl-C does not reach it and cannot pass for a crash."""

import os
import pickle
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any


def _spawn(*arguments: str, **streams: Any) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", str(Path(__file__).with_name("child") / "__main__.py"), *arguments],
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **streams,
    )


class _Nursery:
    """The process that forks workers. It is started when it is first needed, and again if it was killed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def order(self, scratch: Path, pipes: list[int]) -> None:
        with self._lock:
            if self._running and self._running[0].poll() is not None:
                self._running[1].close()
                self._running = None
            if not self._running:
                ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
                with theirs:
                    self._running = _spawn(stdin=theirs, stdout=subprocess.DEVNULL), ours
            socket.send_fds(self._running[1], [pickle.dumps(str(scratch))], pipes)

    def close(self) -> None:
        """Its workers go on. The next run gets another, and with it the environment as it is by then."""
        with self._lock:
            if self._running:
                (process, orders), self._running = self._running, None
                with orders:
                    orders.shutdown(socket.SHUT_RDWR)  # even if a fork of this process holds it too
                process.wait()


nursery = _Nursery()


def launch(scratch: Path, requests: int, replies: int, lifeline: int) -> subprocess.Popen[bytes] | None:
    """The arguments are the worker's ends of its pipes. A worker from the nursery is no child of ours, and gives None.

    Elsewhere than on Linux it is not safe to fork once NumPy's libraries are loaded.
    """
    if sys.platform == "linux":
        nursery.order(scratch, [requests, replies, lifeline])
        return None
    if sys.platform == "win32":
        return _spawn(str(scratch), str(os.getpid()), stdin=requests, stdout=replies)
    return _spawn(str(scratch), str(lifeline), stdin=requests, stdout=replies, pass_fds=[lifeline])
