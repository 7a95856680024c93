"""Answers pickled requests on stdin with pickled replies on stdout.

The arguments are a scratch folder and a lifeline. With none, this is the nursery.
"""

import os
import pickle
import sys
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import BinaryIO


def work(keeper: ModuleType, tasks: ModuleType, scratch: str, lifeline: int) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    try:
        os.mkdir(scratch, 0o700)
        # The solver gets other streams, so that nothing that it prints or reads can touch the protocol.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for stream, name in enumerate(("stdout", "stderr"), 1):
            os.dup2(os.open(os.path.join(scratch, name), os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    except OSError as error:
        return send(replies, ("disk", error.errno, 0))
    keeper.watch(scratch, lifeline, requests.fileno(), lambda code: send(replies, ("crashed", code, 0)))
    with suppress(EOFError):
        while True:
            task, arguments = pickle.load(requests)
            outcome, content = getattr(tasks, task)(*arguments)
            send(replies, (outcome, content, peak_memory()))
    return keeper.leave(scratch)


def send(replies: BinaryIO, reply: tuple[str, object, int]) -> None:
    with suppress(BrokenPipeError):
        replies.write(pickle.dumps(reply))
        replies.flush()


def peak_memory() -> int:
    """In bytes, or 0 where the platform does not tell."""
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    # This folder becomes a package with a name of its own, which no module of the user's can clash with.
    __package__ = "_hvf_child"
    sys.modules[__package__] = package = ModuleType(__package__)
    package.__path__ = [os.path.dirname(__file__)]
    worker = partial(work, import_module(f"{__package__}.keeper"), import_module(f"{__package__}.tasks"))
    if sys.argv[1:]:
        worker(sys.argv[1], int(sys.argv[2]))
    else:
        import_module(f"{__package__}.nursery").serve(worker)
