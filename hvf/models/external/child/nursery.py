"""Forks workers on request, on Linux. NumPy is then imported once, and a worker starts in milliseconds.

No code of the user's ever runs here, so each worker is as clean as one that was started afresh.
"""

import os
import pickle
import signal
import socket
from collections.abc import Callable
from contextlib import suppress


def serve(work: Callable[[str, int], None]) -> None:
    """Stdin is a socket. Each message on it has a scratch folder, with a worker's stdin, stdout and lifeline."""
    import inspect  # noqa: F401

    import numpy  # noqa: F401

    orders = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nobody waits for the workers here
    while True:
        scratch, pipes, _, _ = socket.recv_fds(orders, 1 << 16, 3)
        if not scratch:
            return
        requests, replies, lifeline = pipes
        with suppress(BlockingIOError):  # no process can be had; hvf sees the pipes close
            if not os.fork():
                try:
                    orders.close()
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    os.setsid()
                    for stream, pipe in enumerate((requests, replies)):
                        os.dup2(pipe, stream)
                        os.close(pipe)
                    work(pickle.loads(scratch), lifeline)
                finally:
                    os._exit(0)
        for pipe in pipes:
            os.close(pipe)
