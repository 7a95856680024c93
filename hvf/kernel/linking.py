"""A system's callable machine code: from the disk cache or the compiler, joined to the routines it calls."""

import ctypes
import hashlib
import json
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from hvf import expressions
from hvf.kernel import cache as disk
from hvf.kernel import machine
from hvf.kernel.codegen import Source, generate
from hvf.kernel.maths import LIBRARY, routine
from hvf.kernel.system import System

_ADDRESS = ctypes.c_void_p
_ENTRY = ctypes.CFUNCTYPE(None, _ADDRESS, _ADDRESS, _ADDRESS, _ADDRESS, ctypes.c_int64, _ADDRESS)


class Kernel:
    """The function of a `Source`. ctypes releases the GIL while it runs. Build one at a time."""

    def __init__(self, system: System) -> None:
        address, self.scratch, routines = _load(system.digest, partial(generate, system, machine.host()))
        self.entry = _ENTRY(address)
        addresses = [*_library(), *(_routine(name, lanes) for name, lanes in routines)]
        self.links = (_ADDRESS * len(addresses))(*addresses)


@cache
def _routine(name: str, lanes: int) -> int:
    """Routines are objects of their own, so that systems share the cost of compiling them."""
    return _load(f"{name} {lanes}", lambda: Source(routine(name, lanes, machine.host().has_fma), 0, []))[0]


@cache
def _library() -> list[int | None]:
    library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    return [ctypes.cast(library[name], _ADDRESS).value for name in LIBRARY]


def _load(name: str, source: Callable[[], Source]) -> tuple[int, int, list[tuple[str, int]]]:
    key = hashlib.blake2b(f"{name} {_toolchain()}".encode(), digest_size=16).hexdigest()
    entry = disk.read(key)
    if entry is None:
        text, *needs = source()
        entry = json.dumps(needs).encode() + b"\n" + machine.compile_object(str(text), machine.host())
        disk.write(key, entry)
    header, _, code = entry.partition(b"\n")
    scratch, routines = json.loads(header)
    return machine.load(code), scratch, routines


@cache
def _toolchain() -> str:
    """All that object code depends on, besides the system."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(expressions.__file__)]
    sources = hashlib.blake2b(b"".join(file.read_bytes() for file in files)).hexdigest()
    return f"{sources} {machine.VERSION} {machine.host()}"
