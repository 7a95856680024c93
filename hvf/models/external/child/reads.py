"""Notes what a user's function reads, so that a saved call is used only while all of that is unchanged.

Each note is a line of JSON in the scratch folder, and so survives a crash: [kind, path or name, identity]. The kinds
are "file", "folder" (a listing), "library" (an installed file), "own" (it wrote that) and "name" (it looked that up).
"""

import hashlib
import importlib.util
import json
import os
import site
import stat
import sys
import sysconfig
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

LOG = "reads"
ABSENT = "absent"
EVERY_NAME, RECORD_NAME = "*", "record.name"
LIBRARY_END = 1 << 18
"""An installed file is known by this many bytes at each end: all of nearly any module, and a binary's build id."""
MOST_HASHED = 1 << 28
"""A larger file is known by its size and date, since every worker would have to read it through."""
SYSTEM = ("/dev/fd/", "/dev/std", "/proc/", "/sys/")
HERE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "")
"""A traceback reads the code in this folder, which is no part of the solver."""
_WRITES = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL


@cache
def library_roots() -> tuple[str, ...]:
    """In the order in which Python searches them."""
    own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return tuple(os.path.join(root, "") for root in (*own, *site.getsitepackages()))


def identity(kind: str, path: str) -> str:
    """What stands for the present content of a file, a folder or an installed file."""
    try:
        if kind == "folder":
            return hashlib.sha256(json.dumps(sorted(os.listdir(path))).encode()).hexdigest()
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return ABSENT
        return _content(kind, path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except (OSError, ValueError):
        return ABSENT


@lru_cache(maxsize=4096)
def _content(kind: str, path: str, size: int, modified: int, changed: int) -> str:
    with open(path, "rb") as file:
        if kind == "library":
            head = file.read(LIBRARY_END)
            file.seek(max(size - LIBRARY_END, len(head)))
            return f"{size} {hashlib.sha256(head + file.read()).hexdigest()[:16]}"
        return f"{size} {modified}" if size > MOST_HASHED else hashlib.file_digest(file, "sha256").hexdigest()


class Recorder:
    """An audit hook. It hears of what Python opens, but not of what native code or another program opens by itself."""

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._noted: set[tuple[str, str, str]] = set()
        self._inside = threading.local()
        standard = (os.path.join(sysconfig.get_path(name), "") for name in ("stdlib", "platstdlib"))
        self._skipped = (os.path.join(scratch, ""), *standard, *SYSTEM)
        self.begin()
        self._read(os.path.join(os.path.dirname(sys.modules["numpy"].__file__ or ""), "version.py"))
        sys.addaudithook(self._hear)

    def begin(self) -> None:
        """A call starts. Its folder has just been made, which gives the time by the file system's own clock."""
        self._began = os.stat(self._scratch).st_mtime_ns

    def look_up(self, name: str) -> None:
        self._note("name", name)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or getattr(self._inside, "hook", False):
            return
        self._inside.hook = True
        try:
            for action, path in _touched(event, arguments):
                if isinstance(path, str | bytes | os.PathLike):
                    self._take(action, os.path.abspath(os.fsdecode(path)))
        except FileNotFoundError:  # the function has removed its own working folder
            pass
        finally:
            self._inside.hook = False

    def _take(self, action: str, path: str) -> None:
        if action == "read":
            self._read(_source_of(path))
        elif os.path.join(path, "").startswith(self._skipped + library_roots()):
            return
        elif action == "write":
            self._note("own", path)
        elif path not in map(os.path.abspath, sys.path) and not self._is_own(path):  # imports list those on the path
            self._note("folder", path, identity("folder", path))

    def _read(self, path: str) -> None:
        if path.startswith(HERE):
            return
        root = next((root for root in library_roots() if path.startswith(root)), None)
        if root:
            self._note("library", path.removeprefix(root), identity("library", path))
        elif not path.startswith(self._skipped) and "__pycache__" not in path and not self._is_own(path):
            self._note("file", path, identity("file", path))

    def _is_own(self, path: str) -> bool:
        """What changed during the call is taken for the work of its native code, or of a program that it ran."""
        if ("own", path, "") in self._noted:
            return True
        try:
            return self._began <= os.stat(path).st_ctime_ns <= self._now()
        except (OSError, ValueError):
            return False

    def _now(self) -> int:
        """A file server whose clock is ahead must not make an older file look new."""
        log = os.path.join(self._scratch, "stdout")
        os.utime(log)
        return os.stat(log).st_mtime_ns

    def _note(self, kind: str, name: str, content: str = "") -> None:
        if (kind, name, content) in self._noted:
            return
        with open(os.path.join(self._scratch, LOG), "a") as log:
            log.write(json.dumps([kind, name, content]) + "\n")
        self._noted.add((kind, name, content))


_EVENTS = {"open", "import", "ctypes.dlopen", "subprocess.Popen", "os.listdir", "os.scandir", "os.remove", "os.rename"}


def _touched(event: str, arguments: tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
    """The paths of an audit event, each with "read", "write" or "list"."""
    if event == "open":
        yield "write" if arguments[2] & _WRITES else "read", arguments[0]
    elif event == "import":
        yield "read", arguments[1]  # only a compiled module has a path here
    elif event == "ctypes.dlopen":
        yield "read", arguments[0]
    elif event == "subprocess.Popen":  # a program, or an interpreter and its script
        words = arguments[1][:2] if isinstance(arguments[1], list | tuple) else []
        yield from (("read", word) for word in words if os.path.isfile(word))
    elif event in ("os.listdir", "os.scandir"):
        yield "list", arguments[0]
    elif event == "os.rename":
        yield "write", arguments[1]
    else:
        yield "write", arguments[0]


def _source_of(path: str) -> str:
    """Python may open a module's bytecode in place of the module."""
    try:
        return importlib.util.source_from_cache(path) if path.endswith(".pyc") else path
    except ValueError:
        return path
